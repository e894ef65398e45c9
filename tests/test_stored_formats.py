"""What an earlier release stored opens whole, and gives the same lists."""

import json
from zipfile import ZipFile
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, post

import commintent_spark as ci
from commintent_spark import Suggester
from commintent_spark.drafts.constants import Constants
from commintent_spark.text.terms import STOP_WORDS


@pytest.fixture
def stored(tmp_path):
    with ZipFile(DATA / "format-1.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def assert_same_lists(model, stored, method):
    expected = json.loads((stored / "expected.json").read_text())
    for draft, wanted in zip(expected["drafts"], expected["lists"][method], strict=True):
        found = pd.DataFrame(model.suggest(draft, 5)).drop(columns=["reason", "candidate_handle"])
        pd.testing.assert_frame_equal(found, pd.DataFrame(wanted).drop(columns="reason"), atol=1e-6)


@pytest.mark.parametrize("method", ["ranker", "svm"])
def test_a_model_gives_the_same_lists_before_and_after_saving(stored, method):
    model = Suggester.load(stored / method)
    assert_same_lists(model, stored, method)
    model.save(stored / method)
    model = Suggester.load(stored / method)
    assert_same_lists(model, stored, method)

    assert not model.observe(post("user5", "a"))
    assert not model.observe(post("user1", "b", group="Cooking"))
    assert not model.observe(post("user1", "post1197", "2024-02-29"))
    assert model.observe(post("user1", "c"))


def test_a_model_says_to_train_again_for_answers_and_probabilities(spark, command, stored):
    draft = ("--author", "user1", "--text", "pump")
    many = ("--history", stored / "ingested", "--out", stored / "out")
    for call, *options in (("route", *draft), ("route", *many), ("suggest", *draft, "--at-least", 0.1)):
        status, said = command(call, stored / "ranker", *options)
        assert (status, "Train it again" in said) == (2, True)
    drafts = spark.createDataFrame([("d", "user1", "2025-01-01")], ["post_id", "author", "created_at"])
    found = ci.suggest(stored / "ranker", drafts, ci.read(spark, stored / "ingested"), top=2)
    assert (found.count(), "probability" in found.columns) == (2, False)


def test_ingested_tables_open_whole_and_give_the_same_lists(spark, command, stored):
    data = ci.read(spark, stored / "ingested")
    kept = {
        name: table["kept"]
        for name, table in json.loads((stored / "ingested/audit.json").read_text())["tables"].items()
    }
    assert {name: (table.read, table.kept) for name, table in data.audit.tables.items()} == {
        name: (rows, rows) for name, rows in kept.items()
    }

    shown, arguments = pd.read_parquet(stored / "recommended/contacts"), ("--method", "adamic-adar", "--top", 3)
    status, _ = command(
        "recommend", stored / "ingested", "--out", stored / "next", *arguments, "--exclude", stored / "recommended"
    )
    assert status == 0
    assert pd.read_parquet(stored / "next/contacts").merge(shown, on=["user", "candidate"]).empty

    assert command("recommend", stored / "ingested", "--out", stored / "recommended", *arguments)[0] == 0
    again = pd.read_parquet(stored / "recommended/contacts")
    pd.testing.assert_frame_equal(again.drop(columns="reason"), shown.drop(columns="reason"))


def test_a_model_goes_by_its_own_constants_and_not_by_todays(stored, monkeypatch):
    Suggester.load(stored / "ranker").save(stored / "saved")
    changed = {
        "stop_words": ("pump", "valve"),
        "word_hashes": 999,
        "word_half_life_days": (1, 1, 1),
        "half_life_days": {},
    }
    for name, value in changed.items():
        monkeypatch.setattr(Constants.model_fields[name], "default", value)
    Constants.model_rebuild(force=True)
    try:
        assert Constants().word_hashes == 999
        for folder in ("ranker", "saved"):
            assert_same_lists(Suggester.load(stored / folder), stored, "ranker")
    finally:
        monkeypatch.undo()
        Constants.model_rebuild(force=True)


def test_format_1_took_these_stop_words_for_granted():
    assert crc32(" ".join(STOP_WORDS).encode()) == 4056711718


def test_a_namesake_who_stayed_is_not_erased_by_an_update(stored):
    model = Suggester.load(stored / "svm")
    model.update_user({"user": "user6", "name": "Eli Voss"})
    assert model.id_of("Eli Voss") == "user6"


def test_a_method_that_is_not_known_is_blamed_on_a_newer_release(stored):
    with np.load(stored / "svm/model.npz") as saved:
        arrays = dict(saved)
    header = json.dumps(json.loads(arrays["model.json"].tobytes()) | {"method": "oracle"}).encode()
    np.savez(stored / "svm/model.npz", **arrays | {"model.json": np.frombuffer(header, np.uint8)})
    with pytest.raises(ci.UserError, match="made by a newer commintent"):
        Suggester.load(stored / "svm")


def test_a_setting_that_is_no_longer_known_is_named(stored):
    with np.load(stored / "svm/model.npz") as saved:
        arrays = dict(saved)
    header = arrays["model.json"].tobytes().replace(b'"inactive_days"', b'"idle_days"')
    np.savez(stored / "svm/model.npz", **arrays | {"model.json": np.frombuffer(header, np.uint8)})
    with pytest.raises(ci.UserError, match=r"is whole.*suggest\.idle_days"):
        Suggester.load(stored / "svm")

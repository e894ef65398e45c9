import io
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from helpers import contents_of, post, write_tables
from plain_mentions import community, draft_of

import commintent_spark as ci
from commintent_spark import Suggester, UserError
from commintent_spark.drafts import batch, recent_posts, resuming
from commintent_spark.drafts.mentions import METHODS
from commintent_spark.drafts.predictor import TASKS
from commintent_spark.drafts.training import LEARNERS

POSTS, INTERACTIONS = community()
CUT = POSTS[500]["created_at"]
USERS = [{"user": "user1", "name": "Ada Sediment"}, {"user": "user2", "is_bot": True}]
LATER = sorted((row for row in POSTS + INTERACTIONS if row["created_at"] >= CUT), key=lambda row: row["created_at"])
DRAFT = {"author": "user3", "text": "which pump valve?", "group": "drilling", "created_at": "2025-01-01"}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    secret = post(
        "user0", "secret", POSTS[9]["created_at"], text="my password is hunter2 hunter2", thread_id="Q3 layoffs"
    )
    return write_tables(
        tmp_path_factory.mktemp("archive"), posts=[*POSTS, secret], interactions=INTERACTIONS, users=USERS
    )


@pytest.fixture(scope="module")
def folders(spark, archive, tmp_path_factory):
    """A saved model for each method that learns."""
    data, folder = ci.read(spark, archive, settings={"input.until": CUT}), tmp_path_factory.mktemp("models")
    for name in LEARNERS:
        ci.train(data, name).save(folder / name)
    return folder


@pytest.fixture
def model(folders):
    return Suggester.load(folders / "svm")


def using(name, folders):
    if name in LEARNERS:
        return Suggester.load(folders / name)
    base = Suggester.load(folders / "svm")
    predictor = replace(base.model.predictors["mentions"], name=name, method=TASKS["mentions"].method(name)())
    return Suggester(replace(base.model, predictors={"mentions": predictor}), base.memory)


def people_in(suggestions):
    return [each["candidate"] for each in suggestions]


def stored(folder):
    return b"".join(contents_of(folder).values()).lower()


@pytest.mark.parametrize("name", [*LEARNERS, "last-speaker"])
def test_observing_a_community_gives_the_batch_lists(spark, archive, folders, tmp_path, name):
    live, lists = using(name, folders), []
    for number, row in enumerate(LATER):
        # Observed first, so that the draft's own answer and others of its instant are at hand to leak.
        assert live.observe(row)
        if "author" in row and number % 3:
            lists += [{"post_id": row["post_id"], **each} for each in live.suggest(draft_of(row))]
        if number > 200 and row["created_at"] < LATER[(number + 1) % len(LATER)]["created_at"] and number % 20 == 0:
            live.save(tmp_path / "saved")
            live = Suggester.load(tmp_path / "saved")

    drafts = write_tables(
        tmp_path / "drafts", drafts=[draft_of(row) for n, row in enumerate(LATER) if "author" in row and n % 3]
    )
    at_once = ci.suggest(using(name, folders), drafts, ci.read(spark, archive)).toPandas()
    assert (tmp_path / "saved").exists()
    assert len(lists) > 2000
    live_lists = pd.DataFrame(lists).drop(columns="candidate_handle")
    pd.testing.assert_frame_equal(
        *(each.sort_values(["post_id", "rank"], ignore_index=True) for each in (live_lists, at_once)),
        check_dtype=False,
        atol=1e-9,
    )


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(
    "change", [{}, {"author": "stranger"}, {"text": ""}, {"group": "new"}, {"author": "x", "text": None}]
)
def test_every_draft_gets_a_full_and_orderly_list(folders, name, change):
    found = using(name, folders).suggest(DRAFT | change, 30)
    assert [each["rank"] for each in found] == list(range(1, 31))
    assert found == sorted(found, key=lambda each: (-each["score"], each["candidate"]))
    assert all(each["reason"] for each in found)
    assert len(set(people_in(found)) - {"user2", (DRAFT | change)["author"]}) == 30


@pytest.mark.parametrize(
    ("change", "is_resumed"),
    [("none", True), ("deleted", False), ("edited", False), ("observed", False), ("opted out", False)],
)
def test_a_batch_goes_on_from_the_model_only_if_the_history_is_the_one_that_it_learned(
    spark, archive, folders, tmp_path, monkeypatch, change, is_resumed
):
    model, starts = Suggester.load(folders / "ranker"), []
    posts = list(map(json.loads, (archive / "posts.jsonl").read_text().splitlines()))
    if change == "deleted":
        del posts[490]
    elif change == "edited":
        posts[490]["text"] = "something else"
    elif change == "observed":
        model.observe(post("user3", "unseen", CUT, text="pump", mentions=["user4"]))
        model.suggest(DRAFT)
    elif change == "opted out":
        model.opt_out("user5")
    newcomer = post("a newcomer", "new", POSTS[510]["created_at"], text="pump", mentions=["user3"])
    tables = write_tables(tmp_path / "history", posts=[*posts, newcomer], interactions=INTERACTIONS, users=USERS)
    history, drafts = ci.read(spark, tables), write_tables(tmp_path / "drafts", drafts=map(draft_of, POSTS[520:540]))

    def lists(resume):
        monkeypatch.setattr(batch, "resume", resume)
        return ci.suggest(model, drafts, history).toPandas().sort_values(["post_id", "rank"], ignore_index=True)

    found = lists(lambda *given: starts.append(resuming.resume(*given)) or starts[0])
    assert bool(starts[0][0]) == is_resumed
    pd.testing.assert_frame_equal(found, lists(lambda memory, events, people, *_: (None, people)))


def test_a_newcomer_with_an_empty_draft_gets_whoever_is_addressed_most_lately(model):
    for number in range(200):
        model.observe(post(f"fan{number}", created_at="2024-12-30", mentions=["star"]))
    first = model.suggest({"author": "stranger", "created_at": "2025-01-01"})[0]
    assert (first["candidate"], first["reason"]) == ("star", "addressed by 200 people")


@pytest.mark.parametrize(
    ("name", "leaders", "reason"),
    [
        ("most-mentioned", ["often", "lately"], "you mentioned them 2 times, last 11 days ago"),
        ("recently-mentioned", ["lately", "often"], "you mentioned them 1 day ago"),
        ("last-speaker", ["often", "lately"], "posted in this thread 3 hours ago"),
        ("common-neighbors", ["hub", "twin"], "2 contacts in common"),
        ("adamic-adar", ["hub", "twin"], "2 contacts in common"),
        ("jaccard", ["twin", "hub"], "2 contacts in common"),
        ("preferential-attachment", ["hub"], "has 102 connections"),
    ],
)
def test_each_baseline_finds_its_planted_answer(folders, name, leaders, reason):
    model = using(name, folders)
    for row in [
        post("me", "1", "2024-12-20", mentions=["often"]),
        post("me", "2", "2024-12-21", mentions=["often"]),
        post("me", "3", "2024-12-31", mentions=["lately"]),
        post("twin", "4", "2024-12-31", mentions=["often", "lately"]),
        post("hub", "5", "2024-12-31", mentions=["often", "lately", *(f"fan{n}" for n in range(100))]),
        post("often", "6", "2024-12-31T21:00", group="pumps", thread_id="t"),
        post("lately", "7", "2024-12-31T23:00", group="Pumps"),
    ]:
        model.observe(row)
    found = model.suggest({"author": "me", "group": "#pumps", "thread_id": "t", "created_at": "2025-01-01"})
    assert (people_in(found)[: len(leaders)], found[0]["reason"]) == (leaders, reason)


def test_people_named_in_the_draft_are_left_out_and_their_names_are_no_words(model):
    plain = model.suggest(DRAFT, 100)
    named = model.suggest(DRAFT | {"text": "@ada sediment @USER0 which pump valve?"}, 100)
    assert {"user0", "user1"} < set(people_in(plain))
    assert [(e["candidate"], e["score"]) for e in named] == [
        (e["candidate"], e["score"]) for e in plain if e["candidate"] not in ("user0", "user1")
    ]


def test_names_and_parents_are_derived_as_in_a_table(model):
    parent = POSTS[0]
    model.observe(
        post("new", "a", "2024-12-01", text="thanks @Ada Sediment, not `@user5`", reply_to_post=parent["post_id"])
    )
    found = model.suggest(DRAFT | {"author": "new"}, 100)
    assert {each["candidate"] for each in found if each["interaction"]} == {"user1", parent["author"]}


def test_rows_from_pandas_and_spark_are_read_like_dictionaries(spark, folders):
    rows = [row for row in LATER if "author" in row][:50]
    forms = rows, [row for _, row in pd.DataFrame(rows).iterrows()], spark.createDataFrame(pd.DataFrame(rows)).collect()
    results = []
    for form in forms:
        model = using("svm", folders)
        assert all(list(map(model.observe, form)))
        results.append(model.suggest(DRAFT))
    assert results[0] == results[1] == results[2] != using("svm", folders).suggest(DRAFT)


@pytest.mark.parametrize(
    "mark", [{"private": True}, {"visibility": "direct"}, {"Is Public": "no"}, {"deleted_at": "2024-12-02"}]
)
def test_a_private_post_leaves_no_trace(model, tmp_path, mark):
    before = model.suggest(DRAFT, 100)
    assert not model.observe(post("user3", "new", "2024-12-01", mentions=["confidant", "user9"], **mark))
    model.save(tmp_path)
    assert model.suggest(DRAFT, 100) == before
    assert b"confidant" not in stored(tmp_path)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"author": "a"}, "no column 'created_at'"),
        (post("a", created_at="03/04/2024"), "day or the month first"),
        (post("a", created_at="2150-01-01"), "in the future"),
        (post(" "), "author is empty"),
        (post(9.06e17), "rounded"),
        (post("a", visibility="team"), "may mean private"),
        (post("a", text={"id": 1}), "must be text"),
        ("hello", "must be a mapping"),
    ],
)
def test_a_bad_row_is_refused_with_its_cause(model, row, message):
    with pytest.raises(UserError, match=message):
        model.observe(row)


def test_no_post_counts_twice(model, monkeypatch):
    monkeypatch.setattr(recent_posts, "MOST_REMEMBERED", 500)
    later = [row for row in LATER if "author" in row]
    assert [model.observe(row) for row in (POSTS[0], INTERACTIONS[0], later[0], later[0])] == [
        False,
        False,
        True,
        False,
    ]
    assert all(list(map(model.observe, later[1:])))
    assert not any(map(model.observe, POSTS))


def test_a_draft_from_the_models_past_is_refused_but_a_live_one_is_not(model):
    with pytest.raises(UserError, match="give the answer away"):
        model.suggest(DRAFT | {"created_at": model.history_until})
    stamped = datetime.now(UTC)
    model.observe(post("quick", created_at=stamped + timedelta(seconds=2)))
    assert "quick" in people_in(model.suggest({"author": "user3"}, 100))
    assert len(model.suggest({"author": "user3", "created_at": stamped})) == 10


@pytest.mark.parametrize("how", ["call", "row", "setting"])
def test_an_opt_out_is_erased_and_stays_out(model, folders, tmp_path, how):
    assert b"sediment" in stored(folders / "svm")
    model.observe(post("user3", "waiting", "2024-12-01", mentions=["user1", "user9"]))
    if how == "call":
        model.opt_out("ada sediment")
    elif how == "row":
        model.update_user({"user": "user1", "opted_out": True})
    else:
        model = Suggester.load(folders / "svm", settings={"privacy.opt_out": "user1"})
    model.save(tmp_path)
    assert [name for name in (b'"user1"', b"sediment") if name in stored(tmp_path)] == []

    model = Suggester.load(tmp_path)
    assert not model.observe(post("user1", "a", "2024-12-02"))
    assert model.observe(post("user3", "b", "2024-12-02", mentions=["user1"], reply_to_user="user1"))
    assert "user1" not in people_in(model.suggest(DRAFT, 100))
    assert model.suggest(DRAFT | {"author": "user1"}) == []


def test_erasing_someone_gives_the_features_of_an_archive_without_them(spark, archive, model):
    model.opt_out("user0")
    retrained = ci.train(ci.read(spark, archive, settings={"input.until": CUT, "privacy.opt_out": "user0"}), "svm")
    columns = ["ust", "mis", "mmt", "interaction"]
    pd.testing.assert_frame_equal(
        *(
            pd.DataFrame(each.suggest(DRAFT, 100)).set_index("candidate").sort_index()[columns]
            for each in (model, retrained)
        )
    )


def test_allow_lists_and_inactivity_apply_without_retraining(model, tmp_path):
    model.restrict(allow=["Ada Sediment", "USER5", "user2", "joiner"])
    model.save(tmp_path)
    model = Suggester.load(tmp_path)
    assert set(people_in(model.suggest(DRAFT))) == {"user1", "user5"}
    model.observe(post("joiner", created_at="2024-12-25"))
    assert set(people_in(model.suggest(DRAFT, allow=["joiner", "user5", "user7"]))) == {"joiner", "user5"}
    assert model.suggest(DRAFT, allow=[]) == []

    model.restrict(inactive_days=8)
    assert people_in(model.suggest(DRAFT)) == ["joiner"]
    model.update_user({"user": "joiner", "active": False})
    assert model.suggest(DRAFT) == []
    with pytest.raises(UserError, match="fixed at training"):
        Suggester.load(tmp_path, settings={"graph.direction": "out"})


def test_threads_lose_nothing(folders):
    alone, shared = using("svm", folders), using("svm", folders)

    def work(row):
        shared.observe(row)
        return len(shared.suggest({"author": "user3", "text": "rock"}))

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(work, LATER)) == {10}
    assert all(list(map(alone.observe, LATER)))
    assert shared.suggest(DRAFT, 100) == alone.suggest(DRAFT, 100)


def test_a_model_holds_no_pickle_and_no_post_text(folders):
    for name in LEARNERS:
        with np.load(folders / name / "model.npz", allow_pickle=False) as arrays:
            assert not any(arrays[name].dtype.hasobject for name in arrays)
        everything = stored(folders / name)
        assert [
            text
            for text in ("hunter2", "layoffs", *(each["text"] for each in POSTS))
            if text.lower().encode() in everything
        ] == []


def test_a_damaged_or_newer_model_is_refused(folders, tmp_path, command):
    whole = (folders / "svm/model.npz").read_bytes()
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    with np.load(io.BytesIO(whole)) as saved:
        arrays = dict(saved)
    header = json.loads(arrays["model.json"].tobytes()) | {"format_version": 99}
    newer, pickled = io.BytesIO(), io.BytesIO()
    np.savez(newer, **arrays | {"model.json": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    np.savez(pickled, **arrays | {"people.seen": np.array([None])})

    assert "holds no model" in command("suggest", tmp_path, "--author", "a")[1]
    cases = [
        (b"", "damaged"),
        (whole[:-99], "damaged"),
        (flipped, "damaged"),
        (pickled.getvalue(), "damaged"),
        (newer.getvalue(), "newer"),
    ]
    for content, message in cases:
        (tmp_path / "model.npz").write_bytes(content)
        status, printed = command("suggest", tmp_path, "--author", "a")
        assert (status, message in printed) == (2, True)


def test_the_command_prints_one_drafts_list(folders, command):
    status, printed = command(
        "suggest", folders / "svm", "--author", "ada sediment", "--text", "pump", "--top", 2, "--at", "2025-01-01"
    )
    expected = people_in(
        using("svm", folders).suggest({"author": "user1", "text": "pump", "created_at": "2025-01-01"}, 2)
    )
    assert (status, [line.split()[1] for line in printed.splitlines()]) == (0, expected)
    assert "newcomer's list" in command("suggest", folders / "svm", "--author", "nobody")[1]
    for mixed in (("--author", "a", "--out", "x"), ("--drafts", "d"), ()):
        with pytest.raises(SystemExit, match="2"):
            command("suggest", folders / "svm", *mixed)


def test_a_malformed_optional_field_does_not_cost_an_observed_post(model, caplog):
    assert model.observe(post("joiner", created_at=datetime.now(UTC), mentions=[{"id": 1}]))
    assert (model.id_of("joiner"), "Kept without a field" in caplog.text) == ("joiner", True)

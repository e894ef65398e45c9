"""The batch path, against values worked out in other ways."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, lists_of, post, write_tables
from plain_mentions import community, draft_of, plain_features

import commintent_spark as ci
from commintent_spark.drafts.features import PAPER_FEATURES
from commintent_spark.text.terms import Tokenizer


def test_the_worked_example(command, tmp_path):
    model, out = tmp_path / "model", tmp_path / "out"
    status, printed = command("train", DATA / "posts.jsonl", "--out", model, "--method", "svm")
    assert (status, "Topic 18: " in printed) == (0, True)
    drafts = ("--drafts", DATA / "drafts.jsonl", "--history", DATA / "posts.jsonl")
    status, printed = command("suggest", model, *drafts, "--out", out, "--top", 100)
    assert (status, "before the model's training ended" in printed) == (0, True)

    expected = pd.read_csv(DATA / "mention-features.csv", index_col=["post_id", "candidate"]).sort_index()
    actual = pd.read_parquet(out / "suggestions")
    assert list(actual.columns) == ["post_id", "candidate", "rank", "score", "probability", "reason", *PAPER_FEATURES]
    actual = actual.set_index(["post_id", "candidate"]).sort_index()
    pd.testing.assert_frame_equal(actual[expected.columns], expected, check_dtype=False, atol=1e-7)


@pytest.mark.parametrize(("with_follows", "direction"), [(False, "out"), (True, "both")])
def test_features_equal_the_plain_equations(spark, tmp_path, with_follows, direction):
    posts, interactions = community()
    interactions.append({"src": "user0", "dst": "undated", "created_at": None, "kind": "mention", "weight": 2.5})
    follows = [
        (f"user{a}", f"user{a * b % 45}") for a in range(45) for b in (2, 3, 7) if a * b % 45 != a
    ] * with_follows
    followers = {"user1": 12_345, "lurker": 0}
    tables = {"follows": [{"src": a, "dst": b} for a, b in follows]} if follows else {}
    users = [{"user": user, "followers": count} for user, count in followers.items()]
    archive = write_tables(tmp_path / "archive", posts=posts, interactions=interactions, users=users, **tables)
    drafts = [draft_of(each) for each in posts[::60]]
    alpha = {"reaction": 0.25, "reply": 2}

    settings = {"graph.direction": direction, "mentions.alpha": alpha, "evaluate.use_undated": True}
    data = ci.read(spark, archive, settings=settings)
    model = ci.train(data, "svm")
    actual = ci.suggest(model, write_tables(tmp_path / "drafts", drafts=drafts), data, top=100).toPandas()

    @cache
    def mix_of(text, tags):
        return model.model.topics.mixes([text], [Tokenizer().terms(text) + [f"#{tag}" for tag in tags]])[0]

    facts = (
        posts,
        interactions,
        follows,
        followers,
        alpha,
        direction,
        lambda p: mix_of(p["text"], tuple(p["hashtags"])),
    )
    expected = pd.concat(
        {each["post_id"]: pd.DataFrame(plain_features(each, *facts)).T for each in drafts}
    ).sort_index()
    found = actual.set_index(["post_id", "candidate"]).sort_index()
    assert (expected > 0).any().all()
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_names=False, atol=1e-6)
    svm, scored = model.model.predictors["mentions"].method, actual[~actual.score.between(-1e-6, 0)]
    margins = np.log1p(scored[list(svm.weights)]) @ pd.Series(svm.weights) + svm.intercept
    assert list(scored.score) == pytest.approx(list(margins))


def test_neither_the_future_nor_partitions_change_a_list(spark):
    posts = pd.DataFrame(community()[0])
    drafts = posts.iloc[600:]
    now = drafts.created_at.min()
    first = drafts[drafts.created_at == now]
    past = spark.createDataFrame(posts[posts.created_at < now])
    shuffled = spark.createDataFrame(posts.sample(frac=1, random_state=0)).repartition(5)

    alone = ci.suggest(ci.train(past), spark.createDataFrame(first), past).toPandas()
    model = ci.train(shuffled, settings={"input.until": now})
    among_all = ci.suggest(model, spark.createDataFrame(drafts), shuffled).toPandas()
    among_all = among_all[among_all.post_id.isin(first.post_id)]
    assert len(alone) == 10 * len(first)
    pd.testing.assert_frame_equal(
        *(each.sort_values(["post_id", "rank"], ignore_index=True) for each in (alone, among_all))
    )


def test_the_model_keeps_leaving_people_and_groups_out_of_any_history(command, tmp_path):
    posts = [post(author, author, mentions=["ann"], group="open") for author in ("bob", "bot", "shy", "cat")]
    posts.append(post("spy", "5", mentions=["ann"], group="board"))
    users = [{"user": "bot", "is_bot": True}, {"user": "shy", "opted_out": True}]
    archive = write_tables(tmp_path / "archive", posts=posts, users=users)
    options = ("--method", "last-speaker", "--set", "privacy.exclude_groups=Board")
    assert command("train", archive, "--out", tmp_path / "model", *options)[0] == 0

    later = "2024-03-02"
    drafts = [post("ann", "a", later, private=True), post("shy", "b", later), post("new", "c", later, text="hi @BOB")]
    drafts_file = write_tables(tmp_path / "drafts", drafts=[*drafts, post("ann", "d", "never")])
    arguments = ("--drafts", drafts_file, "--history", archive / "posts.jsonl", "--out", tmp_path / "out")
    status, printed = command("suggest", tmp_path / "model", *arguments)
    assert (status, "row 4: created_at is not a date" in printed) == (2, True)

    assert (
        command("suggest", tmp_path / "model", *arguments, "--until", later, "--set", "input.max_rejected_share=1")[0]
        == 0
    )
    assert lists_of(pd.read_parquet(tmp_path / "out/suggestions"), "post_id") == {
        "a": ["bob", "cat"],
        "c": ["ann", "cat"],
    }
    assert pd.read_parquet(tmp_path / "out/rejected").row.tolist() == [4]

    write_tables(drafts_file, drafts=[drafts[0], drafts[0]])
    status, printed = command("suggest", tmp_path / "model", *arguments)
    assert (status, "2 drafts have the post_id 'a'" in printed) == (2, True)


@pytest.mark.parametrize(
    ("text", "message"), [("hello @nobody", "The archive has no mentions"), ("hello @bob", "too little to learn from")]
)
def test_an_archive_that_teaches_nothing_is_told_so(command, tmp_path, text, message):
    archive = write_tables(tmp_path / "archive", posts=[post("ann", text=text), post("bob", text="hi")])
    status, printed = command("train", archive, "--out", tmp_path / "model", "--method", "svm")
    assert (status, message in printed, (tmp_path / "model").exists()) == (2, True, False)

"""Nothing that is learned from may have been gathered after the moment that it is learned for."""

import pytest
from chispa import assert_df_equality
from export_writers import save
from helpers import post, write_tables
from plain_mentions import community

import commintent_spark as ci


def test_what_has_no_time_changes_neither_ranker(spark, tmp_path):
    posts = community(700, 60)[0]
    pairs = [{"src": each["author"], "dst": other} for each in posts for other in each["mentions"]]
    everyone = sorted({each["author"] for each in posts} | {pair["dst"] for pair in pairs})
    users = [{"user": user} for user in everyone]
    counted = [row | {"followers": sum(pair["dst"] == row["user"] for pair in pairs)} for row in users]
    reactions = [pair | {"kind": "reaction"} for pair in pairs]
    plain = ci.read(spark, write_tables(tmp_path / "plain", posts=posts))
    told = ci.read(
        spark, write_tables(tmp_path / "told", posts=posts, follows=pairs, interactions=reactions, users=counted)
    )

    assert_df_equality(ci.recommend(told), ci.recommend(plain), ignore_row_order=True)
    first, second = ci.train(plain), ci.train(told)
    assert first.notes["used"] == "learned"
    assert first.model.predictors == second.model.predictors
    draft = {"author": "user3", "text": "pump", "created_at": "2025-01-01"}
    assert first.suggest(draft) == second.suggest(draft)


def test_a_follow_counts_from_its_time(spark, tmp_path):
    follows = [
        {"src": src, "dst": "hub", "followed_at": day} for src, day in (("a", "2024-01-01"), ("b", "2024-03-05"))
    ]
    posts = [post(author, author) for author in "abc"]
    archive = write_tables(tmp_path / "in", posts=posts, follows=[*follows, {"src": "c", "dst": "hub"}])
    data = ci.read(spark, archive, settings={"input.since": "2024-02-01"})
    assert (data.follows.count(), f"{data.audit.latest:%F}") == (3, "2024-03-01")

    drafts = write_tables(tmp_path / "drafts", drafts=[post("a", day, f"2024-03-0{day}") for day in "46"])
    lists = ci.suggest(ci.train(data, "common-neighbors"), drafts, data).where("score > 0")
    assert [tuple(row) for row in lists.select("post_id", "candidate", "reason").collect()] == [
        ("6", "b", "1 connection in common")
    ]


def test_a_reaction_does_not_take_its_messages_time(spark, tmp_path):
    reacted = {"user": "U1", "ts": "1709287260.000100", "reactions": [{"users": ["U2"]}]}
    save(tmp_path / "slack/channels.json", [{"id": "C1", "name": "rocks"}])
    save(tmp_path / "slack/rocks/2024-03-01.json", [reacted, reacted | {"ts": "1709287320.000100"}])
    times = {"joined": "2024-03-01T10:00:00Z", "timed": "2024-03-01T11:00:00Z"}
    reactions = [{"src": src, "dst": "a", "kind": "reaction", "created_at": time} for src, time in times.items()]
    data = ci.read(spark, tmp_path / "slack", write_tables(tmp_path / "own", posts=[post("a")], interactions=reactions))
    found = sorted((row.src, row.created_at is not None) for row in data.interactions.collect())
    assert found == [("U2", False), ("U2", False), ("joined", False), ("timed", True)]


def test_lists_that_rest_on_undated_ties_are_not_tested_in_time(spark, tmp_path):
    posts = [post(author, author, f"2024-03-0{day}") for day, author in enumerate("abcde", 1)]
    archive = write_tables(tmp_path, posts=posts, interactions=[{"src": "a", "dst": "b"}])
    with pytest.raises(ci.UserError, match="Most contacts in this archive have no time"):
        ci.evaluate_contacts(ci.read(spark, archive), "popular")

"""Every method on one small community whose answers can be worked out by hand.

ann - bob - cat - dan, ann - eve - cat, and eve - bot. `new` is only in the users table.
"""

import math

import pytest
from chispa import assert_df_equality
from helpers import lists_of, post, write_tables

import commintent_spark as ci
from commintent_spark.contacts import METHODS

OLD, NEW = "2023-01-01T00:00:00Z", "2024-03-01T00:00:00Z"
POSTS = [
    post("ann", "1", OLD, mentions=["bob", "eve"], hashtags=["oil", "zzz"], group="geology"),
    post("bob", "2", OLD, mentions=["cat"], reply_to_user="cat"),
    post("eve", "3", OLD, mentions=["cat", "bot", "eve"], group="hidden"),
    post("cat", "4", NEW, mentions=["dan"], hashtags=["Oil"], group="geology"),
    post("cat", "5", NEW, group="hidden"),
    post("bot", "6", NEW),
]
USERS = [{"user": "bot", "is_bot": True}, {"user": "new", "name": "Newcomer"}, {"user": "cat", "name": "Cat"}]
SIGNALS = [{"src": "ann", "dst": "dan", "kind": "reaction"}]
STRANGERS = {
    "ann": {"cat", "dan", "new"},
    "bob": {"dan", "eve", "new"},
    "bot": {"ann", "bob", "cat", "dan", "new"},
    "cat": {"ann", "new"},
    "dan": {"ann", "bob", "eve", "new"},
    "eve": {"bob", "dan", "new"},
    "new": {"ann", "bob", "cat", "dan", "eve"},
}
FIRST_FOR_ANN = {
    "proximity": (
        "cat",
        0.8 * (1 + 0.5) / 4 + 0.2,
        "2 contacts in common; you have both posted in “geology”; you have both used #oil",
    ),
    "shortest-distance": ("cat", 1 / 2, "2 steps from you"),
    "common-neighbors": ("cat", 2, "2 contacts in common"),
    "shared-vocabulary": ("cat", 1 / math.sqrt(2), "you have both used #oil"),
    "adamic-adar": ("cat", 1 / math.log(2) + 1 / math.log(3), "2 contacts in common"),
    "katz": ("cat", 2 * 0.005**2 + 11 * 0.005**4, "2 contacts in common"),
    "jaccard": ("cat", 2 / 3, "2 contacts in common"),
    "preferential-attachment": ("cat", 6, "has 3 contacts"),
    "popular": ("dan", 1, "addressed by 1 person in the 30 days to 1 Mar 2024"),
    "active-in-groups": (
        "cat",
        1 / 2,
        "you have both posted in “geology”; sent 2 messages in the 30 days to 1 Mar 2024",
    ),
    "active": ("cat", 2, "sent 2 messages in the 30 days to 1 Mar 2024"),
}


@pytest.fixture(scope="module")
def data(spark, tmp_path_factory):
    return ci.read(
        spark, write_tables(tmp_path_factory.mktemp("small"), posts=POSTS, users=USERS, interactions=SIGNALS)
    )


@pytest.mark.parametrize("method", METHODS)
def test_everyone_gets_a_full_list_of_strangers(data, method):
    contacts = ci.recommend(data, method).toPandas().sort_values(["user", "rank"])

    assert {user: set(listed) for user, listed in lists_of(contacts).items()} == STRANGERS
    assert contacts.equals(contacts.sort_values(["user", "score", "candidate"], ascending=[True, False, True]))
    assert (contacts["rank"] == contacts.groupby("user").cumcount() + 1).all()
    assert contacts.reason.all()
    assert not contacts[contacts.user == "ann"].reason.str.contains("hidden").any()
    assert set(contacts[contacts.candidate == "new"].candidate_name) == {"Newcomer"}
    if method in FIRST_FOR_ANN:
        candidate, score, reason = FIRST_FOR_ANN[method]
        first = contacts.iloc[0]
        assert (first.candidate, first.score, first.reason) == (
            candidate,
            pytest.approx(score, rel=1e-4 if "groups" in method else 1e-6),
            reason,
        )


def test_a_newcomer_is_shown_recently_popular_people(data):
    contacts = ci.recommend(data, "adamic-adar", users="newcomer", top=2).toPandas()
    assert lists_of(contacts) == {"new": ["dan", "cat"]}
    assert contacts.reason[1] == "addressed by 2 people"


def test_pagerank_follows_recent_edges(spark):
    rows = [("u", "old", OLD), ("u", "recent", NEW), ("old", "a", OLD), ("recent", "b", OLD)]
    messages = spark.createDataFrame(rows, "src string, dst string, created_at string")
    contacts = ci.recommend(messages, "pagerank", users="u", settings={"graph.direction": "out"}).toPandas()
    assert lists_of(contacts) == {"u": ["b", "a"]}
    assert contacts.score[0] / contacts.score[1] == pytest.approx(2 ** (425 / 30), rel=1e-3)


def test_random_lists_follow_the_seed_and_not_the_selection(data):
    everyone = ci.recommend(data, "random").where("user = 'new'")
    assert_df_equality(ci.recommend(data, "random", users=["new"]), everyone, ignore_row_order=True)
    assert ci.recommend(data, "random", users=["new"], settings={"seed": 1}).collect() != everyone.collect()


def test_exclusions_apply_before_the_top_and_change_no_score(spark, data):
    shown = spark.createDataFrame([("ann", "cat"), ("ann", "ghost")], "user string, candidate string")
    contacts = ci.recommend(data, "shortest-distance", top=1, exclude=shown).toPandas().set_index("user")
    assert (contacts.candidate["ann"], contacts.score["ann"]) == ("dan", pytest.approx(1 / 3))
    assert contacts.candidate["cat"] == "ann"


def test_nobody_beyond_the_distance_limit_fills_a_list(data):
    lists = lists_of(ci.recommend(data, "proximity", settings={"proximity.max_distance": 2}).toPandas())
    assert lists["ann"] == ["cat"]
    assert "new" not in lists


def test_a_hub_is_scored_exactly(spark):
    spokes = spark.range(3_000).selectExpr("'hub' AS src", "concat('u', lpad(id, 4, '0')) AS dst")
    contacts = ci.recommend(spokes, "proximity", top=2).toPandas()
    assert len(contacts) == 6_000
    assert (contacts.network == 1).all()
    assert lists_of(contacts)["u0001"] == ["u0000", "u0002"]


def test_asking_about_nobody_gives_no_rows(spark, data):
    assert ci.recommend(data, "proximity", users=[]).isEmpty()
    assert ci.score_pairs(data, spark.createDataFrame([], "user string, candidate string"), "katz").isEmpty()


def test_mistakes_are_named(data):
    with pytest.raises(ci.UserError, match="Did you mean 'common-neighbors'"):
        ci.recommend(data, "common-neighbours")
    with pytest.raises(ci.UserError, match="Nobody in the input has the id or name 'zed'"):
        ci.recommend(data, "popular", users=["zed"])
    with pytest.raises(ci.UserError, match="apply while reading"):
        ci.recommend(data, settings={"privacy.opt_out": ["ann"]})

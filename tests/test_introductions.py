"""``introduce`` and ``followup``, as a community manager uses them."""

import re
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from helpers import lists_of, post, texts_below, write_tables

import commintent_spark as ci
from commintent_spark.evaluation.followup import Followup
from commintent_spark.text.markup import inert

END = datetime(2024, 3, 1, tzinfo=UTC)
PEOPLE = [f"u{number:02}" for number in range(24)]
ZONES = ("Europe/Oslo", "UTC+2", "america/new york")
QUICK = ("--method", "adamic-adar")


def ring(people=PEOPLE, **columns):
    """Each has written to the next."""
    return [
        post(author, f"{author}-1", END - timedelta(hours=number), mentions=[people[number - 1]], **columns)
        for number, author in enumerate(people)
    ]


def pairs_in(table):
    return set(zip(table.user, table.candidate, strict=True))


def test_the_active_are_paired_both_ways_with_strangers(spark):
    data = ci.from_tables(posts=ci.generate(spark, posts=700, users=70))
    found = ci.introduce(data, each=2, settings={"introduce.active_days": 60})
    rows, posts = found.introductions.toPandas().sort_values(["user", "rank"]), data.posts.toPandas()

    active = set(posts.author[posts.created_at > posts.created_at.max() - timedelta(days=60)])
    known = {(row.author, other) for row in posts.itertuples() for other in (*row.mentions, row.reply_to_user)}
    pairs = pairs_in(rows)
    assert set(rows.user) == active < set(posts.author)
    assert pairs == {pair[::-1] for pair in pairs}
    assert pairs.isdisjoint(known)
    assert set(rows.user.value_counts()) == {2}
    assert rows.equals(rows.sort_values(["user", "score", "candidate"], ascending=[True, False, True]))
    assert (rows["rank"] == rows.groupby("user").cumcount() + 1).all()
    assert found.unmatched.isEmpty()
    for user, message in found.messages.collect():
        assert re.findall(r"^• (\w+): ", message, re.MULTILINE) == lists_of(rows)[user]


def test_rules_go_by_a_table_of_users(command, tmp_path):
    users = [
        {"user": user, "Team": f"team {number % 4}", "site": "AB"[number // 12], "timezone": ZONES[number % 3]}
        for number, user in enumerate(PEOPLE)
    ]
    changes = {0: {"capacity": 0}, 1: {"capacity": 1}, 3: {"manager": "u06"}, 4: {"Team": ""}, 5: {"timezone": "Mars"}}
    users = [row | changes.get(number, {}) for number, row in enumerate(users)]
    archive = write_tables(tmp_path / "in", posts=ring(), users=users)
    (tmp_path / "dismissed.csv").write_text("user,candidate\nu09,u03\n")
    rules = ("introduce.same=site", "introduce.different=team", "introduce.hours_apart=1")
    options = (*QUICK, "--exclude", tmp_path / "dismissed.csv", *(f"--set={rule}" for rule in rules))
    assert command("introduce", archive, "--out", tmp_path / "out", *options)[0] == 0

    rows, row_of = pd.read_parquet(tmp_path / "out/introductions"), {row["user"]: row for row in users}
    for one, other in ((row_of[user], row_of[candidate]) for user, candidate in pairs_in(rows)):
        assert (one["site"], one["Team"] == other["Team"]) == (other["site"], False)
        assert (one["timezone"] == ZONES[2]) == (other["timezone"] == ZONES[2])
    assert sorted(lists_of(rows)["u03"]) in (["u01"], ["u10"], ["u01", "u10"])
    why = pd.read_parquet(tmp_path / "out/unmatched").set_index("user").why
    assert set(why.index) == {user for user in PEOPLE if len(lists_of(rows).get(user, ())) < 3}
    assert (why["u00"], why["u01"]) == ("their capacity is 0", "their capacity is 1")
    assert (why["u04"], "'Mars'" in why["u05"]) == ("has no team in users, which a rule needs", True)
    assert why["u02"] == "the rules leave nobody else for them"

    assert command("ingest", archive, "--out", tmp_path / "kept", *(f"--set={rule}" for rule in rules[:2]))[0] == 0
    assert command("introduce", tmp_path / "kept", "--out", tmp_path / "again", *options)[0] == 0
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "again/introductions"), rows)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("introduce.same=teams", "needs the column 'teams' of users.*Did you mean 'team'"),
        ("introduce.hours_apart=2", "needs the column 'timezone'"),
    ],
)
def test_a_rule_for_a_missing_column_is_refused(command, tmp_path, rule, message):
    archive = write_tables(tmp_path / "in", posts=ring(), users=[{"user": "u00", "team": "a"}])
    status, printed = command("introduce", archive, "--out", tmp_path / "out", "--set", rule)
    assert (status, bool(re.search(message, printed)), (tmp_path / "out").exists()) == (2, True, False)


def test_a_rule_takes_values_as_spreadsheets_spell_them(spark, tmp_path):
    floors = {"a": "2", "b": "2.0", "c": "Caf\u00e9", "d": "CAFE\u0301", "e": "#REF!", "f": "#REF!"}
    users = [{"user": user, "Office Floor": floor} for user, floor in floors.items()]
    data = ci.read(spark, write_tables(tmp_path, posts=list(map(post, floors)), users=users))
    found = ci.introduce(data, "random", settings={"introduce.same": "Office Floor"})
    assert pairs_in(found.introductions.toPandas()) == {("a", "b"), ("b", "a"), ("c", "d"), ("d", "c")}


def test_a_newcomer_meets_those_who_share_their_interests_and_answer_newcomers(spark, tmp_path):
    subjects = {"u03": "The sourdough is in the oven", "u09": "The sourdough is in the oven", "u15": "A telescope"}
    posts = [
        post(author, f"{author}{day}", END - timedelta(days=day), text=subjects.get(author), group=f"room{number % 2}")
        for number, author in enumerate(PEOPLE)
        for day in (30, 31)
    ]
    posts += [post("early", "e", END - timedelta(days=1)), post("u09", "welcome", END, reply_to_user="early")]
    users = [
        {"user": "baker", "joined_at": END, "about": "I am into sourdough."},
        {"user": "lurker", "joined_at": END, "groups": ["room0"]},
        {"user": "veteran", "joined_at": "2020-01-01", "about": "Telescope"},
    ]
    data = ci.read(spark, write_tables(tmp_path, posts=posts, users=users))
    rows = ci.introduce(data, "adamic-adar", each=1).introductions.toPandas().set_index("user")
    assert (rows.candidate["baker"], "veteran" in rows.index) == ("u09", False)
    assert (
        rows.reason["baker"]
        == "they have written about sourdough, which is in your profile; they have answered 1 newcomer"
    )
    assert (
        rows.reason["u09"]
        == "their profile mentions sourdough, which you have written about; they are new here, since 1 Mar 2024"
    )
    assert rows.reason["lurker"] == "they have posted in “room0”, which you have joined"


def test_in_a_small_community_the_isolated_are_not_left_to_each_other(spark, tmp_path):
    quiet = [f"q{number}" for number in range(8)]
    posts = [*ring(), *(post(user, user, END - timedelta(days=40)) for user in quiet)]
    lists = lists_of(ci.introduce(ci.read(spark, write_tables(tmp_path, posts=posts))).introductions.toPandas())
    assert [user for user in quiet if set(lists[user]) <= set(quiet)] == []


def test_names_and_terms_stay_text_and_nobody_who_is_barred_appears(command, tmp_path):
    names = [
        "<!channel>",
        "@here",
        "=1+1",
        "[a](http://evil.example)",
        "www.evil.example",
        "*x*\n# y",
        "ann@corp.example",
    ]
    users = [{"user": user, "real_name": name} for user, name in zip(PEOPLE, names, strict=False)]
    users += [{"user": "u10", "is_bot": True}, {"user": "u11", "is_guest": True}, {"user": "u12", "active": False}]
    users += [{"user": "u13", "opted_out": True, "real_name": "Zelda Quist"}, {"user": "u14", "manager": "Zelda Quist"}]
    posts = [*ring(group="@everyone <#C1|x>"), post("u00", "secret", END, group="hideout", private=True)]
    users += [{"user": user, "groups": ["hideout"]} for user in PEOPLE[15:]]
    archive = write_tables(tmp_path / "in", posts=posts, users=users)
    assert command("introduce", archive, "--out", tmp_path / "out", *QUICK)[0] == 0

    messages = pd.read_parquet(tmp_path / "out/messages").message
    assert len(messages) == 20
    assert [each for each in messages if re.search(r"[@<>=*#\[]|\w\.\w|//|corp", each)] == []
    assert re.findall(r"u1[0-3]|zelda|hideout", texts_below(tmp_path / "out")) == []


@pytest.mark.parametrize("name", ["Zoë O'Neil-Smith", "李 明", "Dr. A. Bose", "C++", "ada_l", "مريم"])
def test_an_ordinary_name_is_left_as_it_is(name):
    assert inert(name) == name


def test_followup_sets_shown_pairs_beside_held_out_ones(command, tmp_path):
    archive = write_tables(tmp_path / "in", posts=ring())
    assert command("introduce", archive, "--out", tmp_path / "out", *QUICK, "--set=introduce.held_out=0.3")[0] == 0
    shown, held_out = (pairs_in(pd.read_parquet(tmp_path / "out" / name)) for name in ("introductions", "held_out"))
    assert (len(shown | held_out), len(shown) > len(held_out) > 0) == (72, True)
    assert all(
        other not in message
        for user, message in pd.read_parquet(tmp_path / "out/messages").to_numpy()
        for own, other in held_out
        if own == user
    )

    talks = [*[pair for pair in sorted(shown) if pair[0] < pair[1]][:5], max(held_out)]
    later = ring() + [post(one, f"{one}{other}", END + timedelta(days=1), mentions=[other]) for one, other in talks]
    later_archive = write_tables(tmp_path / "later", posts=later)
    status, printed = command("followup", later_archive, "--shown", tmp_path / "out", "--out", tmp_path / "result")
    counts = pd.read_parquet(tmp_path / "result/followup")[["pairs", "talked"]][:2].to_numpy().tolist()
    assert (status, counts) == (0, [[len(shown) // 2, 5], [len(held_out) // 2, 1]])
    assert "too few to tell" in " ".join(printed.split())

    assert command("introduce", archive, "--out", tmp_path / "next", *QUICK, "--exclude", tmp_path / "out")[0] == 0
    assert pairs_in(pd.read_parquet(tmp_path / "next/introductions")).isdisjoint(shown | held_out)


def test_the_interval_is_newcombes():
    """His worked example of 1998: 56 of 70 against 48 of 80."""
    found = Followup.from_counts((70, 56), (80, 48))
    assert list(found.table.iloc[2][["share", "low", "high"]]) == pytest.approx([0.2, 0.0524, 0.3339], abs=1e-4)
    assert "made more pairs talk" in found.verdict
    assert "too few pairs to tell it from chance" in Followup.from_counts((70, 46), (80, 48)).verdict
    assert "None was held out" in Followup.from_counts((70, 46), (0, 0)).verdict


def test_analyze_finds_the_isolated_and_the_overloaded(spark, tmp_path):
    posts = ring() + [post("u00", f"a{other}", END, reply_to_user=other) for other in PEOPLE[1:]]
    posts += [post(user, f"b{user}", END, reply_to_user="u00") for user in PEOPLE[1:8]]
    posts += [post("alone", "x", END), post("gone", "y", "2020-01-01")]
    people = ci.analyze(ci.read(spark, write_tables(tmp_path, posts=posts))).tables["people"].set_index("user")
    assert (list(people.index[people.is_isolated]), list(people.index[people.is_overloaded])) == (["alone"], ["u00"])
    assert list(people.loc["u00", ["contacts", "answer_share", "last_active"]]) == [23, 23 / 30, END]

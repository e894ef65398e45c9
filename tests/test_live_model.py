"""What a live model makes of rows as a bot gets them: names for ids, wrong clocks, deletions and no end."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from export_writers import save
from helpers import lists_of, post, write_tables
from plain_mentions import community

import commintent_spark as ci
from commintent_spark import Suggester, UserError
from commintent_spark.drafts.events import Event
from commintent_spark.drafts.lists import eligible
from commintent_spark.drafts.mentions.ranker import MentionRanker
from commintent_spark.drafts.model import Memory
from commintent_spark.text.markup import composed

ROOT_TS, REPLY_TS, AT = "1709287260.000000", "1709287320.000000", "2024-03-02"
USERS = [
    {"id": "U1", "name": "ada", "profile": {"real_name": "Jane Kowalski", "email": "ada@example.org"}},
    *({"id": user, "name": name} for user, name in (("U2", "bob"), ("U3", "cy"), ("U4", "Sam Lee"), ("U5", "Sam Lee"))),
]


@pytest.fixture(scope="module")
def slack(tmp_path_factory):
    """Ada asks and Bob answers in one thread. Cy speaks last in that channel, which is later renamed."""
    folder = tmp_path_factory.mktemp("slack")
    days = {
        "old/rocks": [("U1", ROOT_TS, None), ("U2", REPLY_TS, ROOT_TS)],
        "new/geology": [("U3", "1709287380.000000", None)],
        "new/random": [("U4", "1709287440.000000", None), ("U5", "1709287500.000000", None)],
    }
    for place, messages in days.items():
        records = [{"user": user, "ts": ts, "thread_ts": root, "text": "hi"} for user, ts, root in messages]
        save(folder / place / "2024-03-01.json", records)
    save(folder / "old/channels.json", [{"id": "C1", "name": "rocks"}])
    save(folder / "new/channels.json", [{"id": "C1", "name": "geology"}, {"id": "C2", "name": "random"}])
    save(folder / "new/groups.json", [{"id": "G9", "name": "board"}])
    save(folder / "new/users.json", USERS)
    return folder


@pytest.fixture(scope="module")
def folders(spark, slack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    ci.train(ci.read(spark, slack), "last-speaker").save(folder / "slack")
    ci.train(spark.createDataFrame(pd.DataFrame(community()[0][:400]))).save(folder / "ranker")
    return folder


@pytest.fixture
def model(folders):
    return Suggester.load(folders / "slack")


def firsts(model, top=2, **draft):
    return [each["candidate"] for each in model.suggest({"author": "x", "created_at": AT} | draft, top)]


DRAFTS = [
    ({"group": "geology"}, ["U3", "U2"]),
    ({"group": "#Rocks"}, ["U3", "U2"]),
    ({"channel": "C1"}, ["U3", "U2"]),
    ({"group_id": "C1", "group": "renamed again"}, ["U3", "U2"]),
    ({"channel": "C1", "thread_ts": ROOT_TS}, ["U2", "U1"]),
    ({"thread_id": ROOT_TS}, ["U2", "U1"]),
    ({"reply_to_post": f"C1:{REPLY_TS}"}, ["U2", "U1"]),
    ({"group": "geology", "reply_to_post": REPLY_TS}, ["U2", "U1"]),
    ({"group": "geology", "author": "CY"}, ["U2", "U1"]),
    ({"thread_id": ROOT_TS, "author": "Jane Kowalski"}, ["U2", "U3"]),
    ({"thread_id": ROOT_TS, "text": "cc @Jane Kowalski"}, ["U2", "U3"]),
    ({"group": "random", "author": "Sam Lee"}, ["U2", "U1"]),
]


def test_a_draft_may_name_its_author_and_place_in_any_way(spark, slack, model, tmp_path):
    expected = [people for _, people in DRAFTS[:-1]]
    assert [firsts(model, **draft) for draft, _ in DRAFTS[:-1]] == expected
    assert not {"U4", "U5"} & set(firsts(model, 5, **DRAFTS[-1][0]))

    names = {"channel": "group", "thread_ts": "thread_id"}
    rows = [
        post("x", f"{n:02}", AT) | {names.get(k, k): v for k, v in draft.items()}
        for n, (draft, _) in enumerate(DRAFTS[:-1])
    ]
    batch = ci.suggest(model, write_tables(tmp_path, drafts=rows), ci.read(spark, slack), top=2).toPandas()
    assert list(lists_of(batch, "post_id").values()) == expected


def test_an_observed_post_may_too(model):
    assert model.observe(post("Cy", "1709290000.000000", "2024-03-01T12:00", channel="C1", thread_ts=ROOT_TS))
    assert not model.observe(post("U3", "C1:1709290000.000000", "2024-03-01T12:00"))
    assert firsts(model, thread_id=f"C1:{ROOT_TS}") == ["U3", "U2"]
    assert model.observe(post("U4", "later", "2024-03-02T12:00", group_id="C1", group="stones"))
    assert firsts(model, group="stones", created_at="2024-03-03") == ["U4", "U3"]


def test_the_command_tells_of_a_place_that_counts_for_nothing(command, folders):
    assert "no post in that group" in command("suggest", folders / "slack", "--author", "ada", "--group", "rock")[1]
    assert "no post in that" not in command("suggest", folders / "slack", "--author", "ada", "--group", "C1")[1]


def test_a_group_that_training_knew_as_private_stays_closed(spark, model, tmp_path):
    assert [model.observe(post("U1", "p", **place)) for place in ({"group": "#board"}, {"channel": "G9"})] == [
        False
    ] * 2
    assert not model.observe({"src": "U1", "dst": "U2", "group_id": "G9"})

    posts = [
        post("a", "1", group="hr", private=True),
        post("a", "2", group="all", private=True),
        post("b", "3", group="all"),
    ]
    other = ci.train(ci.read(spark, write_tables(tmp_path, posts=posts)), "last-speaker")
    assert [other.observe(post("a", group, AT, group=group)) for group in ("hr", "all")] == [False, True]


def test_an_opt_out_by_id_spares_namesakes_and_one_by_name_does_not(model):
    model.opt_out("U4")
    for user in ("U4", "U5", "U6"):
        model.update_user({"user": user, "name": "Sam Lee"})
    assert {"U4", "U5", "U6"} & set(firsts(model, 9)) == {"U5", "U6"}
    assert [model.observe(post(author, author)) for author in ("U4", "Sam Lee", "U5")] == [False, False, True]

    model.opt_out("Jane K <ADA@example.org>", "Dee Orr", "U2")
    for user, name in (("U7", "dee orr"), ("U8", "U2")):
        model.update_user({"user": user, "name": name})
    assert {"U1", "U2", "U7", "U8"} & set(firsts(model, 9, created_at="2024-03-03")) == {"U8"}


def test_training_into_its_folder_keeps_the_opt_outs_that_a_bot_was_given(command, slack, tmp_path):
    def train(*more):
        assert command("train", slack, "--out", tmp_path, "--method", "last-speaker", *more)[0] == 0
        return Suggester.load(tmp_path)

    bot = train("--set", "privacy.opt_out=U1")
    bot.opt_out("bob")
    bot.save(tmp_path)
    assert sorted(firsts(train(), 9)) == ["U1", "U3", "U4", "U5"]


def test_a_clock_that_runs_ahead_ages_nothing(model, tmp_path):
    now = datetime.now(UTC)
    model.observe(post("U1", "a", now - timedelta(minutes=5), group="g"))
    ahead = post("U2", created_at=now + timedelta(hours=9), group="g")
    assert [model.observe(ahead), model.observe(ahead)] == [True, False]
    with pytest.raises(UserError, match="in the future"):
        model.observe(post("U3", "c", now + timedelta(hours=30)))
    model.save(tmp_path)
    reasons = [each["reason"] for each in Suggester.load(tmp_path).suggest({"author": "x", "group": "g"}, 2)]
    assert reasons == ["posted here just now", "posted here 5 minutes ago"]


def test_nor_does_one_in_the_archive(spark, tmp_path):
    now = datetime.now(UTC)
    posts = [post("a", "1", now - timedelta(minutes=5)), post("b", "2", now + timedelta(hours=9))]
    model = ci.train(ci.read(spark, write_tables(tmp_path, posts=posts)), "last-speaker")
    assert model.suggest({"author": "b"})[0]["reason"] == "posted here 5 minutes ago"


@pytest.mark.parametrize("name", ["Jane Kowalski", "jane kowalski", "sam lee", "Zoë van O'Brien", "J. Smith"])
def test_no_part_of_an_at_name_is_a_term(model, name):
    _, terms = model.model.encoder(model.memory.people).words([Event(0, "x", text=f"@{name} the pump")])
    assert terms == [["pump"]]


def test_piled_up_marks_are_cut_before_they_are_sorted():
    assert len(composed("x" + "\u0316\u0301" * 40_000)) == 31


def described(model, draft):
    """Every feature of the ranker, for its whole shortlist."""
    model.suggest(draft)
    event = model._observations.draft(draft, 0)
    [encoded] = model._encoder.drafts([event])
    shortlist = MentionRanker.shortlist(eligible(model.memory.history, model.memory.people, encoded))
    return pd.DataFrame(
        MentionRanker.features_of(shortlist), [model.memory.people.ids[each] for each in shortlist.own.candidates]
    )


def chatter(count):
    """More people than a word has slots, all using the same few words."""
    rng, start = random.Random(0), datetime(2024, 6, 1, tzinfo=UTC)
    return [
        post(
            f"p{rng.randrange(90)}",
            f"c{number}",
            start + timedelta(seconds=rng.randrange(300) * 600),
            group="drilling",
            thread_id=f"t{number % 9}",
            text=" ".join(rng.sample(["pump", "valve", "rig", "mud"], 2)),
            mentions=[f"p{rng.randrange(90)}"],
        )
        for number in range(count)
    ]


DRAFT = {"author": "p1", "text": "pump valve?", "group": "drilling", "thread_id": "t1", "created_at": "2024-06-04"}


def test_the_order_in_which_posts_arrive_changes_nothing(folders):
    posts, found = chatter(1_000), []
    for order in (sorted(posts, key=lambda each: each["created_at"]), posts):
        model = Suggester.load(folders / "ranker")
        assert all(list(map(model.observe, order)))
        found.append(described(model, DRAFT))
    pd.testing.assert_frame_equal(*found, atol=1e-6)


@pytest.mark.parametrize("mark", [{"deleted": True}, {"private": True}])
@pytest.mark.parametrize("is_saved_between", [False, True])
def test_a_post_that_is_withdrawn_counts_for_nothing(folders, tmp_path, mark, is_saved_between):
    slip = post(
        "p2",
        "slip",
        "2024-06-03T12:00",
        group="drilling",
        thread_id="t1",
        text="pump?",
        mentions=["p1", "user3", "confidant"],
    )
    never, told = Suggester.load(folders / "ranker"), Suggester.load(folders / "ranker")
    for each in [*chatter(20), post("p2", "before", "2024-06-02", group="drilling", thread_id="t1", mentions=["p1"])]:
        assert never.observe(each) == told.observe(each)
    told.observe(slip)
    if is_saved_between:
        told.save(tmp_path)
        told = Suggester.load(tmp_path)
        assert "confidant" in firsts(told, 500, **DRAFT)
    assert [told.observe(slip | mark), told.observe(slip)] == [False, False]
    for author in ("p1", "p2"):
        draft = DRAFT | {"author": author}
        pd.testing.assert_frame_equal(described(told, draft), described(never, draft), atol=1e-5, rtol=1e-9)
    assert "confidant" not in firsts(told, 500, **DRAFT)


def test_old_threads_are_forgotten_however_events_are_batched(folders):
    loaded, lists = Suggester.load(folders / "slack"), []
    small = replace(loaded.model, constants=loaded.model.constants.model_copy(update={"threads_kept": 50}))
    for asks_often in (False, True):
        memory = Suggester.load(folders / "slack").memory
        model = Suggester(small, Memory(memory.people, memory.places, small.empty_history(), memory.recent))
        for number in range(1_020):
            at = datetime(2024, 6, 1) + timedelta(minutes=number)
            model.observe(
                post(f"p{number % 7}", f"n{number}", at, thread_id=f"t{number}" if number % 40 else "lasting")
            )
            if asks_often and number % 11 == 0:
                model.suggest({"author": "x", "created_at": at + timedelta(seconds=1)})
        threads = ("lasting", "t1", "t949", "t951", "t1019")
        lists.append(
            [
                model.unknown_places({"author": "x", "thread_id": each})
                for each in threads
                if model.suggest({"author": "x"})
            ]
        )
        assert len(model.memory.history.threads.index) < 100
    assert lists == [[[], ["thread"], ["thread"], [], []]] * 2

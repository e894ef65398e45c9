"""Who will answer, how likely that is, and which questions are still open."""

import json
import random
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from forum import START, SUBJECTS, forum
from helpers import lists_of, post, write_tables
from hypothesis import given
from hypothesis import strategies as st

import commintent_spark as ci
from commintent_spark import Suggester, UserError
from commintent_spark.contacts.community import Community
from commintent_spark.contacts.proximity.method import Proximity
from commintent_spark.drafts.answers.unanswered import shared_out
from commintent_spark.drafts.constants import Constants
from commintent_spark.drafts.encoder import Encoder
from commintent_spark.drafts.events import Event
from commintent_spark.drafts.history import History
from commintent_spark.drafts.people import FACTS, People
from commintent_spark.drafts.threads import with_threads
from commintent_spark.text.questions import is_a_question
from commintent_spark.text.topics import LearnedTopics

POSTS = forum()
CUT = START + timedelta(hours=4 * 400)
LATER = [row for row in POSTS if row["created_at"] >= CUT]
END = POSTS[-1]["created_at"]
QUESTION = {"author": "asker1", "text": "Why does my pump valve leak?", "group": "help", "created_at": CUT}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return write_tables(tmp_path_factory.mktemp("forum"), posts=POSTS)


@pytest.fixture(scope="module")
def folder(spark, archive, tmp_path_factory):
    place = tmp_path_factory.mktemp("model")
    ci.train(ci.read(spark, archive, settings={"input.until": CUT})).save(place)
    return place


@pytest.fixture
def model(folder):
    return Suggester.load(folder)


def as_draft(row):
    return {name: row[name] for name in ("post_id", "author", "created_at", "text", "group", "reply_to_post")}


@pytest.mark.parametrize("questions", [30, None], ids=["by the guard's rule", "learned"])
def test_an_expert_outranks_someone_who_is_only_busy(spark, model, tmp_path, questions):
    if questions:
        model = ci.train(ci.read(spark, write_tables(tmp_path, posts=forum(questions, seed=1))))
    assert (model.answer_notes["used"] == "learned") == (not questions)
    asking = QUESTION | {"created_at": model.history_until + timedelta(hours=1)}
    for expert, words in SUBJECTS.items():
        first = model.route(asking | {"text": f"What about {words}?"})[0]
        assert (first["candidate"], "similar question" in first["reason"]) == (expert, True)
    if not questions:
        assert model.route(asking | {"author": "asker9"})[0]["candidate"] == "mentor"
    assert model.route(asking | {"text": "Is the printer near the parking?"})[0]["candidate"] == "busy"
    assert not any("similar" in each["reason"] for each in model.route(asking | {"text": "Do otters hibernate?"}))


def test_a_reason_counts_what_the_archive_holds(model):
    earlier = (
        pd.DataFrame(POSTS).query("created_at < @CUT").assign(root=lambda rows: rows.post_id.str.split(".").str[0])
    )
    roots = earlier.drop_duplicates("root").set_index("root")
    recent = earlier[earlier.root.map(roots.created_at) > CUT - timedelta(days=30)]
    first = model.route(QUESTION | {"text": "Do otters hibernate?", "author": "stranger"}, allow=["busy"])[0]
    assert f"answered {recent.author.eq('busy').sum()} questions" in first["reason"]


def test_observing_gives_the_batch_lists_and_the_probabilities_come_true(spark, archive, folder, model, tmp_path):
    live = {"route": [], "suggest": []}
    questions = [as_draft(row) for row in LATER if not row["reply_to_post"]]
    for number, row in enumerate(LATER):
        live["suggest"] += [{"post_id": row["post_id"], **each} for each in model.suggest(as_draft(row), 3)]
        if not row["reply_to_post"]:
            live["route"] += [{"post_id": row["post_id"], **each} for each in model.route(as_draft(row), 3)]
        assert model.observe(row)
        if number == 100:
            model.save(tmp_path / "saved")
            model = Suggester.load(tmp_path / "saved")

    history = ci.read(spark, archive)
    answered = {(row["post_id"].split(".")[0], row["author"]) for row in LATER}
    mentioned = {(row["post_id"], person) for row in LATER for person in row["mentions"]}
    for call, drafts, truth in (("route", questions, answered), ("suggest", list(map(as_draft, LATER)), mentioned)):
        batch = getattr(ci, call)(folder, write_tables(tmp_path / call, drafts=drafts), history, top=3).toPandas()
        tables = pd.DataFrame(live[call])[batch.columns], batch
        ordered = (each.sort_values(["post_id", "rank"], ignore_index=True) for each in tables)
        pd.testing.assert_frame_equal(*ordered, check_dtype=False, atol=1e-6)
        happened = np.array([pair in truth for pair in zip(batch.post_id, batch.candidate, strict=True)])
        assert batch.probability.mean() == pytest.approx(happened.mean(), abs=0.03)
        assert happened[batch.probability >= 0.5].mean() > 0.8
        assert happened[batch.probability < 0.1].mean() < 0.05


def test_at_least_keeps_a_bot_silent(model):
    whole = model.route(QUESTION, 20)
    assert model.route(QUESTION, 2) == whole[:2]
    assert model.route(QUESTION, at_least=0.5) == whole[:1]
    assert [each["probability"] for each in whole] == sorted((each["probability"] for each in whole), reverse=True)
    news = QUESTION | {"text": "Join us for the picnic on Friday", "group": "news"}
    assert model.route(news, at_least=0.2) == model.suggest(news, at_least=0.2) == []
    for wrong in (30, -1, float("nan"), "high"):
        with pytest.raises(UserError, match="from 0 to 1"):
            model.route(QUESTION, at_least=wrong)


def test_neither_a_gap_nor_a_name_already_typed_makes_a_mention_likely(model):
    model.observe(post("asker1", "q", CUT, text="Why does my pump leak?", group="help"))
    model.observe(post("pumps", "a", CUT + timedelta(minutes=10), text="check it", reply_to_post="q"))
    reply = {"author": "asker1", "reply_to_post": "a", "created_at": CUT + timedelta(minutes=20)}
    thanks, gap, named = (model.suggest(reply | {"text": text}) for text in ("thanks", " , thanks  ", "thanks @pumps"))
    assert (thanks[0]["candidate"], thanks[0]["probability"] > 0.5, gap) == ("pumps", True, thanks)
    assert named[0]["probability"] < 0.05


def test_someone_who_opts_out_or_deletes_a_question_leaves_no_precedent(model):
    before = model.memory.history.questions.rows
    assert model.observe(post("asker1", "q", CUT - timedelta(seconds=1), text="Is a narwhal a whale?", group="help"))
    model.route(QUESTION)
    assert len(model.memory.history.questions) == len(before["thread"]) + 1
    model.observe(post("asker1", "q", deleted=True))
    assert model.memory.history.questions.rows["thread"].tolist() == before["thread"].tolist()

    model.opt_out("pumps", "asker2")
    assert "pumps" not in [each["candidate"] for each in model.route(QUESTION, 50)]
    asked = [row for row in POSTS if row["created_at"] < CUT and not row["reply_to_post"] and row["author"] != "asker2"]
    assert len(model.memory.history.questions) == len(asked)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 11)), max_size=40), st.integers(0, 999))
def test_the_answers_are_the_same_however_the_posts_arrive(rows, seed):
    """Posts are 30 hours apart, and only the latest four questions are kept."""
    ids, constants = list("abcde"), Constants(questions_kept=4, word_hashes=16)
    people = People(ids, *[[None] * 5] * 3, {name: np.full(5, blank) for name, blank in FACTS.items()})
    events = [
        Event((number + 1) * 108 * 10**9, ids[author], str(number), thread_id=str(thread))
        for number, (author, thread) in enumerate(rows)
    ]
    firsts = sorted({event.thread_id: event for event in reversed(events)}.values())[-4:]
    expected = {
        (place, ids.index(event.author))
        for place, first in enumerate(firsts)
        for event in events
        if event.thread_id == first.thread_id and event.author != first.author
        if event.micros - first.micros <= 7 * 86_400 * 10**6
    }
    history, encoder = (
        History(ci.Settings(), constants, 0, False, True),
        Encoder(LearnedTopics.none(), people, constants),
    )
    # A post may come late, but not after its thread has been forgotten.
    is_shuffled = len({thread for _, thread in rows}) <= 4
    for event in random.Random(seed).sample(events, len(events)) if is_shuffled else events:
        history.extend(encoder.events([event]))
        history.answers()
    assert set(zip(*history.answers()[:2], strict=True)) == expected


def test_threads_follow_from_replies(spark, tmp_path):
    chain = [
        post("ada", f"c{n}", START + timedelta(minutes=n), reply_to_post=f"c{n - 1}" if n else None) for n in range(12)
    ]
    others = [
        post("ben", "given", thread_id="t"),
        post("cy", "in given", "2024-03-02", reply_to_post="given"),
        post("cy", "orphan", reply_to_post="gone"),
        post("cy", "too early", "2023-01-01", reply_to_post="c5"),
        *(post("dee", own, reply_to_post=other) for own, other in ("xy", "yx")),
    ]
    data = ci.read(spark, write_tables(tmp_path, posts=chain + others))
    threads = dict(with_threads(data, data.scratch).posts.select("post_id", "thread_id").collect())
    assert {threads.pop(name) for name in "xy"} <= {"x", "y"}
    expected = {"given": "t", "in given": "t", "orphan": "gone", "too early": "c5"}
    assert threads == {f"c{n}": "c0" for n in range(12)} | expected


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("Does the export keep reactions ?", True),
        ("Hi all, I\u2019m getting a timeout error on the second sync.", True),
        ("请问怎么安装？", True),
        ("How do I register for the meetup?", True),
        ("See https://example.org/faq?page=2 and `a ? b : c`", False),
        ("Read ?lm first", False),
        ("<!channel> Who is ready for version 2? It is out today", False),
        ("[ANN] Tired of slow joins? fastjoin 1.0", False),
        ("> why so slow?\nFixed in main.", False),
        ("", False),
    ],
)
def test_a_question_is_told_from_an_announcement(text, asks):
    assert is_a_question(text) is asks


def test_open_questions_are_shared_out_under_the_cap(command, folder, tmp_path):
    def later(author, name, minutes, text="Why does the pump valve leak?", **columns):
        return post(author, name, END + timedelta(minutes=minutes), text=text, **{"group": "help"} | columns)

    more = [
        *(later(f"new{number}", f"open{number}", 60 + number) for number in range(5)),
        later("new0", "bump", 70, reply_to_post="open0"),
        later("robot", "auto-reply", 71, reply_to_post="open1"),
        later("robot", "by a bot", 72),
        later("new5", "announcement", 73, "Curious about pumps? Join us on Friday"),
        later("new6", "private", 74, private=True),
        later("new7", "for someone", 75, mentions=["busy"]),
        later("new8", "answered in the channel", 76),
        later("busy", "the answer", 77, "tighten it", mentions=["new8"]),
    ]
    archive = write_tables(tmp_path / "in", posts=POSTS + more, users=[{"user": "robot", "is_bot": True}])
    arguments = ("route", folder, "--history", archive, "--out", tmp_path / "out")
    assert command(*arguments, "--set", "route.most_each=2", "--set", "route.recent_days=0.02", "--top", 2)[0] == 0
    found = pd.read_parquet(tmp_path / "out/answerers")
    assert list(found.columns) == ["post_id", "candidate", "rank", "score", "probability", "reason"]
    assert found.groupby("post_id")["rank"].agg(list).to_dict() == {f"open{number}": [1, 2] for number in range(5)}
    assert (found.candidate.value_counts().max(), found.candidate.eq("pumps").sum()) == (2, 2)

    assert command(*arguments, "--at-least", 1, "--set", "route.recent_days=0.02")[0] == 0
    assert pd.read_parquet(tmp_path / "out/answerers").empty
    status, said = command(*arguments, "--drafts", archive / "posts.jsonl", "--set", "route.most_each=2")
    assert (status, "would ignore the setting route.most_each" in said) == (2, True)


def test_no_question_gets_a_second_person_while_another_could_have_a_first():
    rows = [("q1", "ada", 0.9), ("q1", "ben", 0.8), ("q2", "ada", 0.5), ("q2", "ben", 0.1)]
    offers = pa.table(list(zip(*rows, strict=True)), names=["post_id", "candidate", "probability"])
    assert shared_out(offers, top=2, most_each=1).tolist() == [True, False, False, True]


def test_the_command_routes_one_question(command, folder, model):
    arguments = ("route", folder, "--author", "asker1", "--text", QUESTION["text"], "--group", "help", "--at", CUT)
    assert json.loads(command(*arguments, "--json")[1]) == model.route(QUESTION)
    assert "Nobody has a probability of at least 1" in command(*arguments, "--at-least", 1)[1]


def test_a_model_learns_whichever_task_has_examples_and_says_what_it_lacks(spark, tmp_path):
    unnamed = [row | {"mentions": []} for row in POSTS[:60]]
    unthreaded = [row | {"reply_to_post": None} for row in POSTS[:60]]
    answers, mentions = (
        ci.train(ci.read(spark, write_tables(tmp_path / name, posts=posts)))
        for name, posts in (("unnamed", unnamed), ("unthreaded", unthreaded))
    )
    assert answers.route(QUESTION)[0]["candidate"] == "pumps"
    assert (answers.method, mentions.method, mentions.answer_notes) == (None, "ranker", {})
    with pytest.raises(UserError, match="has no mentions"):
        answers.suggest(QUESTION)
    with pytest.raises(UserError, match="has no answered questions"):
        mentions.route(QUESTION)


def test_evaluation_scores_the_lists_that_route_gives(spark, archive, folder, tmp_path):
    data = ci.read(spark, archive)
    report = ci.evaluate_answers(data, settings={"evaluate.cutoff": CUT})
    figures = report.tables["answer_accuracy"].query("metric == 'MRR@10'").set_index("method")
    assert set(figures.index) == {"ranker", "most-answers", "most-answers-in-group", "similar-questions", "proximity"}
    assert figures.at["ranker", "mean"] > figures.at["most-answers", "mean"] + 0.2

    questions = [row for row in LATER if not row["reply_to_post"] and row["created_at"] <= END - timedelta(days=7)]
    found = ci.route(folder, write_tables(tmp_path, drafts=list(map(as_draft, questions))), data).toPandas()
    answered = {(row["post_id"].split(".")[0], row["author"]) for row in LATER if row["reply_to_post"]}
    found["is_right"] = [pair in answered for pair in zip(found.post_id, found.candidate, strict=True)]
    ranks = found[found.is_right].groupby("post_id")["rank"].min()
    assert (figures.at["ranker", "cases"], figures.at["ranker", "mean"]) == (
        len(ranks),
        pytest.approx((1 / ranks).mean()),
    )
    sure = found.query("rank == 1 and probability >= 0.5")
    row = report.tables["answer_speaking"].set_index("at_least").loc[0.5]
    assert (row.speaks, row.right) == pytest.approx((len(sure) / len(lists_of(found, "post_id")), sure.is_right.mean()))
    assert "When to speak" in report.html()


def test_a_questions_proximity_is_to_earlier_posts_alone(spark, tmp_path):
    posts = [
        post("before", "1", "2024-03-01T00:00", group="help", hashtags=["pump"]),
        post("asker", "2", "2024-03-01T06:00", group="help", hashtags=["pump"]),
        post("at once", "3", "2024-03-01T06:00", group="help", hashtags=["pump"]),
        post("before", "4", "2024-03-01T06:01", group="help", hashtags=["pump"]),
        post("after", "5", "2024-03-01T06:01", group="help", hashtags=["pump"]),
    ]
    data = ci.read(spark, write_tables(tmp_path, posts=posts))
    community, method = Community.build(data, data.settings, data.scratch), Proximity(data.settings)
    method.fit(community)
    scores = method.of_posts(community.numbers_of(["asker"]), np.array([pd.Timestamp("2024-03-01T06:00Z").timestamp()]))
    expected = {"after": 0, "asker": 0, "at once": 0, "before": (1 + 1 + (1 + 0.75) / 2) / 4}
    assert dict(zip(community.ids.to_pylist(), scores[0], strict=True)) == pytest.approx(expected)


def test_an_old_export_ranks_as_a_fresh_one_but_its_reasons_tell_their_age(model):
    fresh, stale = (model.route(QUESTION | {"created_at": CUT + timedelta(days=days)}, 3) for days in (0, 400))
    assert [(each["candidate"], each["score"]) for each in fresh] == [
        (each["candidate"], each["score"]) for each in stale
    ]
    assert "1 year ago" in stale[0]["reason"]
    assert not any("last 30 days" in each["reason"] for each in stale)


def test_an_expert_who_has_long_been_silent_is_not_asked(model):
    model.observe(post("busy", "much later", CUT + timedelta(days=200), text="still here"))
    found = model.route(QUESTION | {"created_at": CUT + timedelta(days=201)})
    assert [each["candidate"] for each in found if each["probability"]] == ["busy"]

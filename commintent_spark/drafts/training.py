"""From an archive to a model, on Spark."""

from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.data.as_of import as_of
from commintent_spark.data.dataset import Dataset
from commintent_spark.data.times import micros
from commintent_spark.drafts import cases
from commintent_spark.drafts.constants import Constants
from commintent_spark.drafts.encoder import Encoder
from commintent_spark.drafts.events import UNDATED
from commintent_spark.drafts.lessons import fit_predictor
from commintent_spark.drafts.mentions.svm_training import train_svm
from commintent_spark.drafts.method import Method
from commintent_spark.drafts.model import NO_EXAMPLES, Memory, Model, terms_of_names
from commintent_spark.drafts.people import People
from commintent_spark.drafts.predictor import ANSWERS, MENTIONS, TASKS, Predictor
from commintent_spark.drafts.recent_posts import RecentPosts, latest_of, no_posts, table_of
from commintent_spark.drafts.resuming import checksum_of
from commintent_spark.drafts.threads import lacks_threads, with_threads
from commintent_spark.drafts.timeline import Timeline, as_events, events_in, logged_events, people_of, places_of
from commintent_spark.engine.branches import both
from commintent_spark.engine.progress import log, step
from commintent_spark.engine.scratch import Scratch
from commintent_spark.engine.storage import read_parquet
from commintent_spark.engine.tasks import run_alone
from commintent_spark.errors import Unsupported
from commintent_spark.kernels.arrays import Arrays
from commintent_spark.settings import Settings
from commintent_spark.text.categories import Categories
from commintent_spark.text.topics import LearnedTopics, Topics

LEARNERS = ("ranker", "svm")
"""The mention methods that learn. Only they use topics."""
_MOST_CHARACTERS_LEARNED_FROM = 5_000


def train(data: Dataset, method_name: str, settings: Settings, scratch: Scratch) -> tuple[Model, Memory]:
    """``method_name`` is for mentions. Answers always get their ranker."""
    TASKS[MENTIONS].method(method_name)
    derives_threads = lacks_threads(data)
    past = as_of(data, None, uses_undated(data, settings), scratch)
    past = with_threads(past, scratch) if derives_threads else past
    questions = training_questions(past, settings, scratch)
    has_answers, has_mentions = not questions.where("size(mentions) > 0").isEmpty(), has_any_mention(past)
    methods = [method_name] if has_mentions or method_name not in LEARNERS else []
    if not (methods or has_answers):
        raise Unsupported(f"There is nothing to learn from. {' '.join(NO_EXAMPLES.values())}")
    if not has_mentions:
        log.warning(NO_EXAMPLES[MENTIONS])
    model, people = untrained(data, settings, scratch, methods, has_answers)
    model = replace(model, derives_threads=derives_threads)
    timeline = timeline_of_the_past(past, model, people, scratch)

    def for_mentions() -> list[Predictor]:
        return [mention_predictor(name, timeline, past, settings, scratch) for name in methods]

    def the_rest() -> tuple[list[Predictor], Memory]:
        routers = [answer_predictor("ranker", timeline, questions, settings, scratch)] if has_answers else []
        return routers, final_memory(timeline, model, people, past, scratch)

    suggesters, rest = both(scratch.engine, for_mentions, the_rest)
    routers, memory = rest
    return replace(model, predictors={each.task: each for each in (*suggesters, *routers)}), memory


def timeline_of_the_past(data: Dataset, model: Model, people: People, scratch: Scratch) -> Timeline:
    """For learning from past posts, and for testing on them."""
    return Timeline.build(
        logged_events(data), model, people if model.uses_undated else people.without_hindsight(), scratch
    )


def has_any_mention(data: Dataset) -> bool:
    return not cases.mentioning(data).isEmpty()


def training_questions(data: Dataset, settings: Settings, scratch: Scratch) -> DataFrame:
    """Those that may yet be answered teach only the ranker, and in a busy community would crowd out the rest."""
    every, most = scratch.materialise(cases.questions(data), "questions"), settings.ranker.training_questions
    unsettled = cases.latest(every.where("weight = 0 AND size(mentions) > 0"), most // 4 + 1)
    return cases.latest(every.where("weight > 0").unionByName(unsettled), most)


def mention_method(name: str, timeline: Timeline, data: Dataset, settings: Settings, scratch: Scratch) -> Method:
    """Any but the ranker, after whatever it learns from ``data``."""
    return (
        train_svm(timeline, cases.mentioning(data), settings, scratch)
        if name == "svm"
        else TASKS[MENTIONS].method(name)()
    )


def mention_predictor(name: str, timeline: Timeline, data: Dataset, settings: Settings, scratch: Scratch) -> Predictor:
    method = None if name == "ranker" else mention_method(name, timeline, data, settings, scratch)
    mentioning = cases.latest(cases.mentioning(data), settings.ranker.training_drafts)
    drafts = cases.with_silent_posts(mentioning, data, 1, settings.seed, scratch)
    replay = timeline.keeping(words=method is None, questions=False)
    return fit_predictor(MENTIONS, name, method, replay, drafts, settings.seed, scratch)


def answer_predictor(
    name: str, timeline: Timeline, questions: DataFrame, settings: Settings, scratch: Scratch
) -> Predictor:
    method = None if name == "ranker" else TASKS[ANSWERS].method(name)()
    return fit_predictor(ANSWERS, name, method, timeline, questions, settings.seed, scratch)


def uses_undated(data: Dataset, settings: Settings) -> bool:
    return settings.evaluate.use_undated or data.audit.latest is None


def untrained(
    data: Dataset, settings: Settings, scratch: Scratch, mention_methods: Collection[str], with_answers: bool = False
) -> tuple[Model, People]:
    """A model with all that these methods need but their own training, and the people of its archive."""
    people, constants = people_of(data, uses_undated(data, settings), scratch), Constants()
    has_topics = not set(LEARNERS).isdisjoint(mention_methods)
    model = Model(
        {},
        _topics(data, people, constants, settings, scratch) if has_topics else LearnedTopics.none(),
        settings.model_copy(update={"input": data.settings.input, "privacy": data.settings.privacy}),
        constants,
        data.suppression,
        micros(min(data.audit.latest, datetime.now(UTC))) if data.audit.latest else UNDATED,
        keeps_words="ranker" in mention_methods or with_answers,
        keeps_questions=with_answers,
        derives_threads=False,
        uses_undated=uses_undated(data, settings),
    )
    return model.without(data.leavers.spellings, data.suppression), people


def final_memory(timeline: Timeline, model: Model, people: People, data: Dataset, scratch: Scratch) -> Memory:
    """The history after the last event. An executor replays it, so that the driver sees no post."""
    size, now = len(people), micros(datetime.now(UTC))

    def replay() -> tuple[dict[str, Arrays], Arrays]:
        history, recent = timeline.shared.load()[0].empty_history(), no_posts()
        for written in timeline.batches():
            # A post from a clock that runs ahead would age all others until its time came.
            events = replace(written, micros=np.minimum(written.micros, now))
            history.extend(events)
            recent = latest_of(recent, table_of(events))
        return history.dump(np.arange(size)), recent

    with step(scratch.engine, "Summing up the history"):
        tables, recent = run_alone(replay, scratch, is_heavy=True).read()
    history = model.empty_history().restore(tables)
    history.checksum = checksum_of(logged_events(data))
    return Memory(people, places_of(data), history, RecentPosts(recent))


def _topics(data: Dataset, people: People, constants: Constants, settings: Settings, scratch: Scratch) -> Topics:
    options = settings.mentions
    if options.topics == "categories":
        return Categories.load(options.embedding_model)
    with step(scratch.engine, "Learning topics"):
        posts = as_events(data.events).where("length(text) > 0 OR size(hashtags) > 0")
        # A share is drawn first, since a top-k of whole posts would pass through one task.
        share = min(1.0, options.topic_posts / max(data.audit.kept("posts"), 1))
        drawn = posts.where(f"pmod(xxhash64({settings.seed}, post_id), 1000000) < {share * 1e6}")
        place = scratch.save(drawn.withColumn("text", F.substring("text", 1, _MOST_CHARACTERS_LEARNED_FROM)), "sample")

        def learn() -> LearnedTopics:
            events = events_in(read_parquet(place).sort_by("post_id"))
            texts, terms = Encoder(LearnedTopics.none(), people, constants).words(events)
            names = terms_of_names(people.spellings(range(len(people))))
            return LearnedTopics.learn(
                [event.author for event in events], texts, terms, options.topic_count, settings.seed, names
            )

        return run_alone(learn, scratch).read()

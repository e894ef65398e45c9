"""From an archive to a model, on Spark."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.errors import Unsupported
from commintent_spark.mentions import METHODS, examples
from commintent_spark.mentions.baselines import LastSpeaker
from commintent_spark.mentions.encoder import Encoder
from commintent_spark.mentions.events import UNDATED
from commintent_spark.mentions.method import Method
from commintent_spark.mentions.model import Memory, Model, terms_of_names
from commintent_spark.mentions.people import People
from commintent_spark.mentions.ranker_training import train_ranker
from commintent_spark.mentions.recent_posts import MOST_REMEMBERED, RecentPosts
from commintent_spark.mentions.suppression import Suppression
from commintent_spark.mentions.svm_training import train_svm
from commintent_spark.mentions.timeline import Timeline, as_events, events_in, people_of
from commintent_spark.progress import log, step
from commintent_spark.readers.dataset import Dataset
from commintent_spark.readers.values import micros
from commintent_spark.registry import class_named
from commintent_spark.scratch import Scratch
from commintent_spark.settings import Settings
from commintent_spark.storage import read_parquet
from commintent_spark.tasks import run_alone
from commintent_spark.text.categories import Categories
from commintent_spark.text.topics import LearnedTopics, Topics

TRAINERS: dict[str, Callable[[Timeline, DataFrame, Settings, Scratch], Method]] = {
    "ranker": train_ranker,
    "svm": train_svm,
}
"""The methods that learn. Only they use topics."""
_NO_MENTIONS = "This archive has no mentions: no post or dated interaction mentions anyone but its author."
_MOST_CHARACTERS_LEARNED_FROM = 5_000


def train(data: Dataset, method_name: str, settings: Settings, scratch: Scratch) -> tuple[Model, Memory]:
    class_named(method_name, METHODS, __package__)
    mentioning = examples.mentioning(data)
    if method_name in TRAINERS:
        check_mentions(data)
    elif mentioning.isEmpty():
        log.warning(_NO_MENTIONS)
    model, people = untrained(data, settings, scratch, [method_name])
    timeline = Timeline.build(data, model, people, scratch)
    model = replace(model, method_name=method_name, method=fitted(method_name, timeline, mentioning, settings, scratch))
    return model, final_memory(timeline, data, scratch)


def check_mentions(data: Dataset) -> None:
    if examples.mentioning(data).isEmpty():
        raise Unsupported(
            f"{_NO_MENTIONS} Check the mentions column, or that the @names in the text are ids or users' names. "
            "`train --method last-speaker` needs none."
        )


def fitted(name: str, timeline: Timeline, mentioning: DataFrame, settings: Settings, scratch: Scratch) -> Method:
    """The method, after whatever it learns from the posts in ``mentioning``."""
    return (
        TRAINERS[name](timeline, mentioning, settings, scratch)
        if name in TRAINERS
        else class_named(name, METHODS, __package__)()
    )


def untrained(data: Dataset, settings: Settings, scratch: Scratch, methods: Collection[str]) -> tuple[Model, People]:
    """A model with all that these methods need but their own training, and the people of its archive."""
    suppression = Suppression().adding(data.opted_out, data.settings.privacy.exclude_groups)
    people = people_of(data, suppression, scratch)
    model = Model(
        "last-speaker",
        LastSpeaker(),
        _topics(data, people, settings, scratch) if TRAINERS.keys() & set(methods) else LearnedTopics.none(),
        settings.model_copy(update={"input": data.settings.input, "privacy": data.settings.privacy}),
        suppression,
        micros(data.audit.latest) if data.audit.latest else UNDATED,
        keeps_words="ranker" in methods,
    )
    return model.without(data.opted_out), people


def final_memory(timeline: Timeline, data: Dataset, scratch: Scratch) -> Memory:
    """The history after the last event. An executor replays it, so that the driver sees no post."""

    def replay() -> tuple[dict, np.ndarray]:
        history = timeline.start()
        posts: np.ndarray = np.zeros((0, 3), np.int64)
        for events in timeline.batches():
            history.extend(events)
            latest = np.stack([events.keys, events.authors, events.micros], axis=1)[events.is_post]
            posts = np.concatenate([posts, latest])[-MOST_REMEMBERED - 1 :]
        return history.dump(np.arange(len(timeline.shared.value[1]))), posts

    with step(data.records.sparkSession, "Summing up the history"):
        tables, posts = run_alone(data.records.sparkSession, replay, scratch)
    model, people = timeline.shared.value
    recent = RecentPosts().restore({"posts": posts, "forgotten_until": np.array(UNDATED)})
    return Memory(people, model.empty_history().restore(tables), recent)


def _topics(data: Dataset, people: People, settings: Settings, scratch: Scratch) -> Topics:
    options, spark = settings.mentions, data.records.sparkSession
    if options.topics == "categories":
        return Categories.load(options.embedding_model)
    with step(spark, "Learning topics"):
        posts = as_events(data.events).where("length(text) > 0 OR size(hashtags) > 0")
        # A share is drawn first, since a top-k of whole posts would pass through one task.
        share = min(1.0, options.topic_posts / max(data.audit.kept("posts"), 1))
        drawn = posts.where(f"pmod(xxhash64({settings.seed}, post_id), 1000000) < {share * 1e6}")
        place = scratch.save(drawn.withColumn("text", F.substring("text", 1, _MOST_CHARACTERS_LEARNED_FROM)), "sample")

        def learn() -> LearnedTopics:
            events = events_in(read_parquet(place).sort_by("post_id"))
            texts, terms = Encoder(LearnedTopics.none(), people).words(events)
            names = terms_of_names(people.spellings(range(len(people))))
            return LearnedTopics.learn(
                [event.author for event in events], texts, terms, options.topic_count, settings.seed, names
            )

        return run_alone(spark, learn, scratch)

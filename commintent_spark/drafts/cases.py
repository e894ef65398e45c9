"""The posts that a model learns from or is tested on.

Each stands as a draft, with the right people in ``mentions``, and in ``weight`` how many drafts it stands for.
"""

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.data.dataset import Dataset
from commintent_spark.data.times import micros
from commintent_spark.drafts.answers import ANSWER_DAYS
from commintent_spark.drafts.encoder import Draft
from commintent_spark.drafts.events import MICROS_PER_DAY, UNDATED, Event
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.history import History
from commintent_spark.drafts.lists import eligible
from commintent_spark.drafts.people import People
from commintent_spark.drafts.timeline import as_events
from commintent_spark.engine.scratch import Scratch
from commintent_spark.kernels.arrays import Mask

_ANSWER_MICROS = ANSWER_DAYS * MICROS_PER_DAY
# Posts without a mention are many and much alike. As many are drawn as there are with one, within these bounds.
_FEWEST_SILENT, _MOST_SILENT = 300, 10_000


def mentioning(data: Dataset) -> DataFrame:
    """The dated posts and interactions that mention someone else."""
    return _with_mentions(data).where("size(mentions) > 0")


def with_silent_posts(drafts: DataFrame, data: Dataset, weight: float, seed: int, scratch: Scratch) -> DataFrame:
    """Drafts with a mention, which each get ``weight``, and a sample of the posts of their time that have none."""
    drafts = scratch.materialise(drafts.withColumn("weight", F.lit(float(weight))), "mentioning")
    first, count = drafts.agg(F.min("micros"), F.count("*")).collect()[0]
    silent = _with_mentions(data).where(f"dst IS NULL AND micros >= {first or UNDATED}")
    silent = silent.where("coalesce(size(mentions), 0) <= 0")
    population = silent.count()
    drawn = min(population, max(_FEWEST_SILENT, min(count, _MOST_SILENT)))
    return drafts.unionByName(sample(silent, drawn, seed).withColumn("weight", F.lit(population / max(drawn, 1))))


def questions(data: Dataset) -> DataFrame:
    """Posts that open a thread and name nobody. One that may yet be answered weighs 0."""
    posts = as_events(data.events).where("dst IS NULL AND thread_id IS NOT NULL")
    firsts = posts.groupBy("thread_id").agg(F.min(F.struct("micros", "post_id")).alias("first"))
    asked = posts.join(firsts.select("first.post_id"), "post_id", how="left_semi").where(
        "coalesce(reply_to_post, reply_to_user) IS NULL AND coalesce(size(array_remove(mentions, author)), 0) <= 0"
    )
    replies = posts.selectExpr("thread_id", "author AS answerer", "micros AS answered")
    answers = (
        asked.select("thread_id", "author", "micros")
        .join(replies, "thread_id", how="inner")
        .where(f"answerer != author AND answered - micros <= {_ANSWER_MICROS}")
        .groupBy("thread_id")
        .agg(F.collect_set("answerer").alias("answerers"))
    )
    end = end_of(data)
    settled = {"mentions": F.col("answerers"), "weight": F.expr(f"IF(micros + {_ANSWER_MICROS} <= {end}, 1D, 0D)")}
    return asked.join(answers, "thread_id", how="left").withColumns(settled).select(posts.columns)


def end_of(data: Dataset) -> int:
    """The time of its last event, in microseconds."""
    return micros(data.audit.latest) if data.audit.latest else UNDATED


def latest(events: DataFrame, most: int) -> DataFrame:
    """Those most like the drafts to come. On earlier windows they trained better than a sample of the whole."""
    return events.orderBy(F.desc("micros"), "post_id", "author", "dst", "weight").limit(most)


def sample(events: DataFrame, most: int, seed: int) -> DataFrame:
    """Up to ``most`` of them, chosen by hash."""
    return events.orderBy(F.xxhash64(F.lit(seed), "post_id", "micros", "author", "dst")).limit(most)


def question(history: History, people: People, draft: Draft, event: Event) -> tuple[Features, Mask]:
    """Everyone who could have been listed before any @name was typed, and which of them were right."""
    features = eligible(history, people, draft._replace(named=[], names_someone=False))
    right = [people.numbers[user] for user in event.mentions or () if user in people.numbers]
    return features, np.isin(features.candidates, right)


def _with_mentions(data: Dataset) -> DataFrame:
    mentioned = F.expr(
        "CASE WHEN kind = 'mention' AND weight > 0 THEN array(dst) ELSE array_remove(mentions, author) END"
    )
    return as_events(data.events).withColumn("mentions", mentioned).where(f"micros > {UNDATED}")

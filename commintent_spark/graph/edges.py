"""Who has addressed whom."""

from typing import TYPE_CHECKING

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from commintent_spark.data.dataset import Dataset
from commintent_spark.data.schema import CONTACT_KINDS
from commintent_spark.data.times import MICROS_PER_DAY, micros
from commintent_spark.settings import Direction

if TYPE_CHECKING:
    from graphframes import GraphFrame

# Older edges weigh the same, which keeps their weights above zero.
_MOST_HALF_LIVES = 500


def age_in_days(data: Dataset) -> Column:
    """Days from ``created_at`` to the end of the history. Null without a time."""
    latest = micros(data.audit.latest) if data.audit.latest else 0
    return (F.lit(latest) - F.unix_micros("created_at")) / MICROS_PER_DAY


def decay(age: Column, half_life: float) -> Column:
    """What is left of an event. ``least`` skips nulls, so one without a time counts as the oldest."""
    return F.pow(0.5, F.least(age / half_life, F.lit(_MOST_HALF_LIVES)))


def is_contact() -> Column:
    """Whether an interaction makes an edge. Reposts, quotes and reactions are only signals."""
    return F.col("kind").isin(*CONTACT_KINDS) & (F.col("weight") > 0)


def addresses(data: Dataset) -> DataFrame:
    """``src, dst, created_at, weight``: a row for each person whom each post or interaction addresses."""
    addressed = data.posts.selectExpr(
        "author AS src", "explode(array_union(mentions, array(reply_to_user))) AS dst", "created_at", "1D AS weight"
    )
    messages = data.interactions.where(is_contact()).select("src", "dst", "created_at", "weight")
    return addressed.where("src != dst").unionByName(messages)


def contact_edges(data: Dataset, half_life_days: float) -> DataFrame:
    """One row for each u who has addressed v, by a reply, a mention or an interaction.

    Returns:
        ``src string, dst string``; ``weight double``, how often; ``decayed_weight double``, the same with each
        time halved for every ``half_life_days`` of its age; ``age double``, days since the latest, or null.
    """
    events = addresses(data).withColumn("age", age_in_days(data))
    return events.groupBy("src", "dst").agg(
        F.sum("weight").alias("weight"),
        F.sum(F.col("weight") * decay(F.col("age"), half_life_days)).alias("decayed_weight"),
        F.min("age").alias("age"),
    )


def steps_along(edges: DataFrame, direction: Direction) -> DataFrame:
    """``src, dst``: each step that a walk in this direction may take, once."""
    forward, backward = edges.select("src", "dst"), edges.selectExpr("dst AS src", "src AS dst")
    return {"out": forward, "in": backward, "both": forward.union(backward).distinct()}[direction]


def graph_of(edges: DataFrame) -> "GraphFrame":
    """The graph of everyone who has an edge."""
    from graphframes import GraphFrame

    return GraphFrame(edges.selectExpr("explode(array(src, dst)) AS id").distinct(), edges)

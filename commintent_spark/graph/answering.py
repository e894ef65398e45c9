"""Who answers whom."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.data.dataset import Dataset
from commintent_spark.graph.edges import addresses, age_in_days

# Someone is new for this long after they first send something. Only so recent a welcome tells of a habit.
_NEW_DAYS, _WELCOME_DAYS = 7, 365


def answers_given(data: Dataset, days: float) -> DataFrame:
    """``user, answers`` in the last ``days``: replies to others or, if there are none, whatever addresses someone."""
    in_posts = data.posts.where("reply_to_user != author").selectExpr("author AS src", "created_at", "1D AS weight")
    replies = in_posts.unionByName(data.interactions.where("kind = 'reply'").select(in_posts.columns))
    answers = addresses(data) if replies.isEmpty() else replies
    recent = answers.where(age_in_days(data) < days) if data.audit.latest else answers
    return recent.groupBy(F.col("src").alias("user")).agg(F.sum("weight").alias("answers"))


def newcomers_answered(data: Dataset) -> DataFrame:
    """``user, newcomers``: how many people each has addressed in their first week, having come before them."""
    ages = data.events.groupBy(F.expr("coalesce(author, src) AS user")).agg(F.max(age_in_days(data)).alias("age"))
    recent = addresses(data).withColumn("age", age_in_days(data)).where(f"age < {_WELCOME_DAYS}")
    joined = recent.join(ages.toDF("dst", "their_age"), "dst", how="inner")
    welcomes = joined.where(f"their_age - age BETWEEN 0 AND {_NEW_DAYS}").join(
        ages.toDF("src", "own_age"), "src", how="inner"
    )
    by_elders = welcomes.where("own_age > their_age")
    return by_elders.groupBy(F.col("src").alias("user")).agg(F.count_distinct("dst").alias("newcomers"))

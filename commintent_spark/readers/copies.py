"""Merging the copies of a row that overlapping exports hold."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from commintent_spark.errors import UserError
from commintent_spark.readers.schema import POSTS, Dropped

_WINNING_RULES = [rule.value for rule in (Dropped.PRIVATE, Dropped.DELETED, Dropped.EXCLUDED_GROUP)]


def has_copies(records: DataFrame) -> bool:
    """Whether any key may repeat. Hashes are cheaper to shuffle, and a collision only costs a needless merge."""
    keys = records.where("key IS NOT NULL").groupBy(F.xxhash64("table", "key")).count()
    return not keys.where("count > 1").isEmpty()


def refuse_reused_ids(records: DataFrame) -> None:
    """Stop if one id stands for different posts, or if the inputs' user ids are different people's."""
    keyed = records.where("key IS NOT NULL AND table IN ('posts', 'users')").withColumn(
        "version",
        F.expr("CASE WHEN table = 'posts' THEN identity WHEN name IS NOT NULL THEN xxhash64(lower(name)) END"),
    )
    place = "concat(file, ', row ', row)"
    shared = keyed.groupBy("table", "key").agg(
        F.expr("count(version) AS copies"),
        F.expr("min(version) != max(version) AS differs"),
        F.expr(f"concat(min_by({place}, version), ' and ', max_by({place}, version)) AS places"),
    )
    totals = shared.where("copies > 1").groupBy("table")
    for table, ids, differing, places in totals.agg(
        F.count("*"), F.count_if("differs"), F.min(F.when(F.col("differs"), F.col("places")))
    ).collect():
        # People change their names, so a few differing names are no sign of different communities.
        if differing > (0 if table == POSTS.name else ids / 2):
            what = "post_id, but differ in author or time" if table == POSTS.name else "user id, but differ in name"
            raise UserError(
                f"{places} have the same {what} (ids like this: {differing:,}). "
                "Give each its own id, or read exports of different communities separately."
            )


def merge_copies(records: DataFrame) -> DataFrame:
    """Keep one copy and mark the rest as repeated. A copy that is private, deleted or opted out wins.

    Equal interactions within one source are separate events, so only their counterparts elsewhere are copies.
    """
    # Rejected rows have no key. Their place keeps them apart, and out of one huge partition.
    keyed = records.withColumn("slot", F.expr("coalesce(key, concat(file, ' ', row))"))
    same_row = Window.partitionBy("table", "slot")
    all_copies = same_row.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    in_source = Window.partitionBy("table", "slot", "source").orderBy("file", "row")
    agreed = keyed.withColumns(
        {
            "occurrence": F.when(F.col("table") == "interactions", F.row_number().over(in_source)).otherwise(1),
            "dropped": F.coalesce(
                F.min(F.when(F.col("dropped").isin(_WINNING_RULES), F.col("dropped"))).over(all_copies), "dropped"
            ),
            "active": F.min("active").over(all_copies),
            **{
                name: F.max(name).over(all_copies)
                for name in ("private", "opted_out", "is_bot", "is_guest", "name", "followers", "category")
            },
        }
    )
    # The fullest copy is kept, whatever the order of the inputs.
    content = F.to_json(F.struct(*POSTS.columns))
    fullest_first = Window.partitionBy("table", "slot", "occurrence").orderBy(F.length(content).desc(), content)
    is_repeat = (F.row_number().over(fullest_first) > 1) & F.col("key").isNotNull()
    merged = agreed.withColumn("dropped", F.when(is_repeat, Dropped.REPEATED.value).otherwise(F.col("dropped")))
    return merged.select(records.columns)

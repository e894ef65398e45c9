"""Merging the copies of a row that overlapping exports hold."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from commintent_spark.data.schema import POSTS, WINNING_RULES, Dropped
from commintent_spark.errors import UserError

_DIGEST = "xxhash64(`table`, key)"


def repeated_keys(records: DataFrame) -> DataFrame:
    """``digest`` of each key that may repeat. Hashes are cheaper to shuffle, and a collision only costs time."""
    return (
        records.where("key IS NOT NULL")
        .groupBy(F.expr(_DIGEST).alias("digest"))
        .count()
        .where("count > 1")
        .drop("count")
    )


def split_by_copies(records: DataFrame, repeated: DataFrame) -> tuple[DataFrame, DataFrame]:
    """The records that may have copies, and the others."""
    has_copies = F.expr(f"key IS NOT NULL AND {_DIGEST} = digest")
    return records.join(repeated, has_copies, how="left_semi"), records.join(repeated, has_copies, how="left_anti")


def refuse_reused_ids(copies: DataFrame) -> None:
    """Stop if one id stands for different posts, or if the inputs' user ids are different people's."""
    place, version = "concat(file, ', row ', row)", "struct(global_id, second, name_hash)"
    shared = (
        copies.where(
            "`table` IN ('posts', 'users') AND coalesce(global_id, string(second), string(name_hash)) IS NOT NULL"
        )
        .groupBy("table", "key")
        .agg(
            F.expr("count(*) AS copies"),
            F.expr("min(global_id) != max(global_id) OR min(second) != max(second) AS clashes"),
            F.expr("min(name_hash) != max(name_hash) AS renamed"),
            F.expr(f"concat(min_by({place}, {version}), ' and ', max_by({place}, {version})) AS places"),
        )
    )
    totals = shared.where("copies > 1").groupBy("table")
    for table, ids, clashing, differing, places in totals.agg(
        F.count("*"),
        F.count_if("clashes"),
        F.expr("count_if(clashes OR renamed)"),
        F.expr("min(IF(clashes OR renamed, places, NULL))"),
    ).collect():
        # People change their names, so a few differing names are no sign of different communities.
        if clashing or differing > (0 if table == POSTS.name else ids / 2):
            what = "post_id, but differ in author or time" if table == POSTS.name else "user id, but differ in name"
            raise UserError(
                f"{places} have the same {what} (ids like this: {differing:,}). "
                "Give each its own id, or read exports of different communities separately."
            )


def withdraw_what_follows(records: DataFrame) -> DataFrame:
    """Drop the interactions and users that come from a message, if a copy of it is private, deleted or newer."""
    rule = F.when(F.col("dropped").isin(WINNING_RULES), F.col("dropped"))
    fates = (
        records.where("`table` = 'posts' AND key IS NOT NULL")
        .select(
            F.col("key").alias("part_of"), rule.alias("rule"), F.expr("IF(dropped IS NULL, revision, NULL) AS last")
        )
        .where("rule IS NOT NULL OR last IS NOT NULL")
        .groupBy("part_of")
        .agg(F.min("rule").alias("rule"), F.max("last").alias("last"))
    )
    is_outdated = F.expr("`table` != 'users' AND platform IS NOT NULL AND coalesce(revision, '') < last")
    fate = F.coalesce("rule", F.when(is_outdated, Dropped.REPEATED.value))
    # Without a key, it cannot take down an equal row that comes from a public message.
    following = (
        records.where("part_of IS NOT NULL")
        .join(fates, "part_of", how="left")
        .withColumns({"dropped": F.coalesce(fate, "dropped"), "key": F.when(fate.isNull(), F.col("key"))})
    )
    return records.where("part_of IS NULL").unionByName(following.select(records.columns))


def merge_copies(copies: DataFrame) -> DataFrame:
    """Keep one copy and mark the rest as repeated. A copy that is private, deleted or opted out wins.

    Equal interactions within one table are separate events, so only their counterparts elsewhere are copies.
    """
    all_copies = Window.partitionBy("table", "key").rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    in_source = Window.partitionBy("table", "key", "source").orderBy("file", "row")
    is_event = F.expr("`table` = 'interactions' AND platform IS NULL")
    agreed = copies.withColumns(
        {
            "occurrence": F.when(is_event, F.row_number().over(in_source)).otherwise(1),
            "dropped": F.coalesce(
                F.min(F.when(F.col("dropped").isin(WINNING_RULES), F.col("dropped"))).over(all_copies), "dropped"
            ),
            "active": F.min("active").over(all_copies),
            **{
                name: F.when(
                    F.col("table") == "users",
                    F.sort_array(F.array_distinct(F.flatten(F.collect_set(name).over(all_copies)))),
                )
                for name in ("name_keys", "groups", "attributes")
            },
            **{name: F.min(name).over(all_copies) for name in ("joined_at", "capacity")},
            # What someone wrote in a table of users overrules an export.
            **{
                name: F.coalesce(
                    F.max(F.expr(f"IF(platform IS NULL, {name}, NULL)")).over(all_copies), F.max(name).over(all_copies)
                )
                for name in ("real_name", "about", "timezone", "manager")
            },
            "created_at": F.when(F.col("table") == "follows", F.min("created_at").over(all_copies)).otherwise(
                F.col("created_at")
            ),
            **{
                name: F.max(name).over(all_copies)
                for name in ("private", "opted_out", "is_bot", "is_guest", "name", "followers", "category")
            },
        }
    )
    # The last edit before --until is kept, or else the fullest copy, whatever the order of the inputs.
    content = F.expr(f"IF(`table` = 'posts', to_json(struct(`{'`, `'.join(POSTS.columns)}`)), '')")
    best_first = Window.partitionBy("table", "key", "occurrence").orderBy(
        F.expr("coalesce(dropped, rejected) IS NOT NULL"), F.desc("revision"), F.length(content).desc(), content
    )
    is_repeat = F.row_number().over(best_first) > 1
    merged = agreed.withColumn("dropped", F.when(is_repeat, Dropped.REPEATED.value).otherwise(F.col("dropped")))
    return merged.select(copies.columns)

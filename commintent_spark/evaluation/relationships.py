"""Jiang, Sha and Wang's Fig. 4: whether people mention strangers, followers, followees or friends."""

import pandas as pd
from pyspark.sql import functions as F

from commintent_spark.data.dataset import Dataset
from commintent_spark.data.rules.names import directory
from commintent_spark.drafts import cases
from commintent_spark.drafts.model import terms_of_names
from commintent_spark.errors import Unsupported

RELATIONSHIPS = ("friend", "followee", "follower", "stranger")
EVERYONE, _REST = "everyone", "the rest"
_MOST_SPLITS = 10
# A smaller split would describe individuals.
_FEWEST_AUTHORS = 5


def mentions_by_relationship(data: Dataset, split_by: str) -> pd.DataFrame:
    """``split, relationship, mentions, share``. A followee is someone whom the author follows."""
    if not data.audit.kept("follows"):
        raise Unsupported(
            "Telling friends from followers and strangers needs a follows table, and this archive has none."
        )
    mentions = cases.mentioning(data).selectExpr(
        "author AS src", "explode(array_distinct(mentions)) AS dst", "`group` AS split"
    )
    if split_by != "group":
        authors = data.users.selectExpr("user AS src", f"CAST({split_by} AS string) AS split")
        mentions = mentions.drop("split").join(authors, "src", how="left")
    forward = data.follows.selectExpr("src", "dst", "true AS follows")
    backward = data.follows.selectExpr("dst AS src", "src AS dst", "true AS followed")
    kind = (
        "CASE WHEN follows AND followed THEN 'friend' WHEN follows THEN 'followee' WHEN followed THEN 'follower' "
        "ELSE 'stranger' END"
    )
    judged = (
        mentions.join(forward, ["src", "dst"], how="left")
        .join(backward, ["src", "dst"], how="left")
        .withColumn("relationship", F.expr(kind))
    )

    sizes = (
        mentions.where("split IS NOT NULL")
        .groupBy("split")
        .agg(F.count("*").alias("mentions"), F.count_distinct("src").alias("authors"))
    )
    largest = [
        row.split
        for row in sizes.where(f"authors >= {_FEWEST_AUTHORS}").orderBy(F.desc("mentions"), "split").take(_MOST_SPLITS)
    ]
    shown = F.when(F.col("split").isin(largest), F.col("split"))
    counts = judged.groupBy(shown.alias("split"), "relationship").count().toArrow().to_pandas()
    if counts.empty:
        raise Unsupported("Nobody mentions anyone in this archive.")

    parts = [(EVERYONE, counts)] + [
        (label, counts[counts.split == name]) for name, label in _labels(data, largest).items()
    ]
    if largest and counts.split.isna().any():
        parts.append((_REST, counts[counts.split.isna()]))
    rows = [
        (label, name, int(part["count"][part.relationship == name].sum()), part["count"].sum())
        for label, part in parts
        for name in RELATIONSHIPS
    ]
    table = pd.DataFrame(rows, columns=["split", "relationship", "mentions", "share"])
    return table.assign(share=table.mentions / table.share)


def _labels(data: Dataset, names: list[str]) -> dict[str, str]:
    """The names themselves, but for any that holds a person's name, as "ada-notes" or a manager's would."""
    people = directory(data.records).toArrow() if names else None
    spellings = [
        *data.leavers.spellings,
        *(each for column in (people.columns if people else ()) for each in column.drop_null().to_pylist()),
    ]
    taken = terms_of_names(spellings) | {EVERYONE, _REST}
    return {
        name: f"unnamed {number}" if terms_of_names([name, name.replace("_", " ")]) & taken else name
        for number, name in enumerate(names, 1)
    }

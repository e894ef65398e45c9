"""The one table of people: everyone whom any record names, and what is known of them."""

from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.engine.scratch import Scratch
from commintent_spark.engine.storage import read_parquet
from commintent_spark.errors import UserError

MOST_USERS = 5_000_000
EVERYONE_NAMED = "explode(concat(array(author, reply_to_user, src, dst, user), coalesce(mentions, array()))) AS user"
_FACTS = {
    "name": "name",
    "real_name": "real_name",
    "followers": "followers",
    "barred": "coalesce(is_bot OR is_guest, false)",
    "departed": "coalesce(NOT active, false)",
    "opted_out": "opted_out",
    # Named by a row without a time, and so known before every post.
    "listed": "created_at IS NULL",
    "has_user_row": "`table` = 'users'",
    # Known from the community itself, and not only from a table that someone made of its users.
    "seen": "`table` != 'users' OR platform IS NOT NULL",
}


def people_in(records: DataFrame) -> DataFrame:
    """``user``, ``name_keys``, and each fact above at its highest over the records that name them."""
    sightings = records.selectExpr(
        EVERYONE_NAMED, "name_keys", *(f"{fact} AS {name}" for name, fact in _FACTS.items())
    ).where("user IS NOT NULL")
    return sightings.groupBy("user").agg(
        F.expr("sort_array(array_distinct(flatten(collect_list(name_keys)))) AS name_keys"),
        *(F.max(name).alias(name) for name in _FACTS),
    )


def name_columns(roles: Sequence[str], has_handles: bool, has_real_names: bool) -> list[str]:
    """Those that a table of results has beside its ids."""
    kinds = ["name"] * (has_handles or has_real_names) + ["handle"] * (has_handles and has_real_names)
    return [f"{role}_{kind}" for kind in kinds for role in roles]


def on_the_driver(people: DataFrame, scratch: Scratch) -> pa.Table:
    """Sorted by id."""
    table = read_parquet(scratch.save(people, "people"))
    check_user_count(len(table))
    return table.sort_by("user")


def check_user_count(users: int) -> None:
    if users > MOST_USERS:
        raise UserError(f"The input has {users:,} users, and the limit is {MOST_USERS:,}. Narrow it with --since.")

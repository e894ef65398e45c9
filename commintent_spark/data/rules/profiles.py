"""Rows of ``users`` that come from another system, such as an HR table beside an export."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.data.directory import Directory
from commintent_spark.data.people import on_the_driver, people_in
from commintent_spark.data.rules.opt_out_lists import ADDRESS
from commintent_spark.data.rules.suppression import Suppression
from commintent_spark.data.schema import NAMES
from commintent_spark.engine.progress import log
from commintent_spark.engine.scratch import Scratch
from commintent_spark.text.keys import name_key
from commintent_spark.text.wording import counted

_IS_FROM_A_TABLE = "`table` = 'users' AND platform IS NULL AND user IS NOT NULL"


def with_matched_users(records: DataFrame, scratch: Scratch) -> DataFrame:
    """A row whose id the archive never shows becomes that of the one person who has its handle or address."""
    table = on_the_driver(people_in(records), scratch)
    people = Directory(*(table[name].to_pylist() for name in ("user", "name", "name_keys")))
    is_seen = table["seen"].to_numpy()
    rows = records.where(_IS_FROM_A_TABLE).select("user", "other_names", "source").toArrow().to_pydict()
    sources: dict[str, set[str]] = {}
    for user, source in zip(rows["user"], rows["source"], strict=True):
        sources.setdefault(user, set()).add(source)

    matches = {}
    for user, other_names in zip(rows["user"], rows["other_names"], strict=True):
        if not is_seen[people.numbers[user]]:
            spellings = (user, *filter(ADDRESS.fullmatch, other_names or ()))
            bearers = {people.ids[number] for spelling in spellings for number in people.bearers(spelling)}
            # Two rows of one table are two people.
            if len(others := [each for each in bearers if sources[user].isdisjoint(sources.get(each, ()))]) == 1:
                matches[user] = others[0]
    # Of two rows that match each other, the lower id stands for both.
    matches = {
        user: match for user, match in matches.items() if match not in matches or (matches[match] == user > match)
    }
    if not matches:
        return records
    log.info("  %s of users matched by a handle or an address", counted(len(matches), "row"))
    keys = pa.array([[name_key(user)] for user in matches], NAMES)
    found = scratch.frame_of(
        pa.table({"user": list(matches), "match": list(matches.values()), "former_keys": keys}), "matches"
    )
    is_matched = F.expr(f"match IS NOT NULL AND {_IS_FROM_A_TABLE}")
    changes = {name: F.when(is_matched, F.col("match")).otherwise(F.col(name)) for name in ("user", "key")}
    # The other system's id goes on serving opt-outs, and its column of managers.
    changes |= {
        "other_names": F.when(
            is_matched, F.expr("concat(array_compact(array(user, name)), coalesce(other_names, array()))")
        ).otherwise(F.col("other_names")),
        "name_keys": F.when(is_matched, F.expr("array_union(coalesce(name_keys, array()), former_keys)")).otherwise(
            F.col("name_keys")
        ),
        "real_name": F.when(is_matched, F.coalesce("real_name", "name")).otherwise(F.col("real_name")),
        **{name: F.when(~is_matched, F.col(name)) for name in ("name", "name_hash")},
    }
    joined = records.join(F.broadcast(found), "user", how="left")
    return scratch.materialise(joined.withColumns(changes).select(records.columns), "matched")


def without_closed_groups(records: DataFrame, suppression: Suppression) -> DataFrame:
    """Nobody is known to have joined a private or an excluded group."""

    def opened(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            lists = batch["groups"].to_pylist()
            closed = set(filter(suppression.has_group, {name for own in lists for name in own}))
            kept = pa.array([[name for name in own if name not in closed] for own in lists], NAMES)
            yield batch.set_column(batch.schema.get_field_index("groups"), "groups", kept)

    members = records.where("size(`groups`) > 0").mapInArrow(opened, records.schema)
    return records.where("NOT coalesce(size(`groups`) > 0, false)").unionByName(members)

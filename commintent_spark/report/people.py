"""``people.html``: anyone's recommendations, by search.

The page parses only a list of names when it opens. The lists lie in compressed shards, each unpacked on demand.
"""

import gzip
import json
from base64 import b64encode
from itertools import groupby

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.report.blocks import template

MOST_SHOWN = 20
_ROWS_IN_A_SHARD = 5_000
_PACKED = "shard int, people string, lists string"


def people_page(contacts: DataFrame, is_synthetic: bool = False) -> str:
    """From the ``contacts`` table. Executors pack the shards."""
    names = {
        f"{role}_name": F.lit(None).cast("string")
        for role in ("user", "candidate")
        if f"{role}_name" not in contacts.columns
    }
    rows = contacts.where(F.col("rank") <= MOST_SHOWN)
    rows = rows.withColumns(names) if names else rows
    count = rows.count() // _ROWS_IN_A_SHARD + 1
    shards = sorted(
        rows.withColumn("shard", F.pmod(F.hash("user"), count)).groupBy("shard").applyInArrow(_pack, _PACKED).collect()
    )
    return template("people.html").render(
        people=[json.loads(shard.people) for shard in shards],
        shards=[shard.lists for shard in shards],
        is_synthetic=is_synthetic,
    )


def _pack(rows: pa.Table) -> pa.Table:
    ordered = rows.sort_by([("user", "ascending"), ("rank", "ascending")]).to_pylist()
    people, lists = [], []
    for person, own in groupby(ordered, lambda row: (row["user"], row["user_name"], row.get("user_handle"))):
        people.append(list(filter(None, person)))
        lists.append([(row["candidate"], row["candidate_name"], row["reason"]) for row in own])
    packed = b64encode(gzip.compress(json.dumps(lists, separators=(",", ":")).encode(), 6, mtime=0)).decode()
    return pa.table({"shard": rows["shard"][:1], "people": [json.dumps(people)], "lists": [packed]})

"""Removing the people who opted out."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.progress import log
from commintent_spark.readers.names import directory, look_up
from commintent_spark.readers.schema import Dropped
from commintent_spark.text.redaction import Redactor


def without_opt_outs(records: DataFrame, names: list[str]) -> tuple[DataFrame, tuple[str, ...]]:
    """Drop their rows, and take them out of other people's mentions, replies and text. Namesakes all go.

    Returns:
        The records, and every id and name that those people go by.
    """
    # Each copy of a user's row may know them by another name.
    other_names = records.selectExpr("user", "explode(other_names) AS name").distinct()
    people = directory(records).unionByName(other_names).distinct()
    ids = {row.user for row in records.where("opted_out").select("user").collect()}
    for name, matches in (look_up(names, people) if names else {}).items():
        ids.update(matches)
        if not matches:
            log.warning("The opt-out %r matches nobody in this input. Check its spelling.", name)

    gone = sorted(ids)
    their_names = sorted(
        row.name for row in people.where(F.col("user").isin(gone) & F.col("name").isNotNull()).collect()
    )
    involved = F.coalesce("author", "user", "src").isin(gone) | F.col("dst").isin(gone)
    consenting = records.withColumns(
        {
            "dropped": F.when(F.col("dropped").isNull() & involved, Dropped.OPTED_OUT.value).otherwise(
                F.col("dropped")
            ),
            "reply_to_user": F.when(~F.col("reply_to_user").isin(gone), F.col("reply_to_user")),
            "mentions": F.filter("mentions", lambda person: ~person.isin(gone)),
        }
    )
    spellings = (*gone, *their_names, *names)
    redactor = Redactor(spellings)
    return consenting.mapInArrow(lambda batches: _redacted(batches, redactor), records.schema), spellings


def _redacted(batches: Iterable[pa.RecordBatch], redactor: Redactor) -> Iterator[pa.RecordBatch]:
    def opaque(link: str) -> str:
        """Bluesky's post ids hold their author's, and a thread's id can be its title."""
        holds_a_name = redactor.redact(link) not in (link, "")
        return blake2b(link.encode(), digest_size=12).hexdigest() if holds_a_name else link

    changes = {
        "text": redactor.redact,
        "hashtags": lambda tags: [tag for tag in tags if redactor.redact(tag) == tag],
        "reply_to_post": opaque,
        "thread_id": opaque,
    }
    for batch in batches:
        for name, change in changes.items():
            changed = pa.array([cell and change(cell) for cell in batch[name].to_pylist()], batch[name].type)
            batch = batch.set_column(batch.schema.get_field_index(name), name, changed)
        yield batch

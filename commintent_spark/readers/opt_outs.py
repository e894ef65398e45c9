"""Removing the people who opted out."""

import re

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.progress import log
from commintent_spark.readers.names import directory, look_up
from commintent_spark.readers.schema import Dropped


def without_opt_outs(records: DataFrame, names: list[str]) -> tuple[DataFrame, tuple[str, ...]]:
    """Drop their rows, and take them out of other people's mentions, replies and @names. Namesakes all go.

    Returns:
        The records, and every id and name that those people go by.
    """
    people = directory(records)
    ids = {row.user for row in records.where("opted_out").select("user").collect()}
    for name, matches in (look_up(names, people) if names else {}).items():
        ids.update(matches)
        if not matches:
            log.warning("The opt-out %r matches nobody in this input. Check its spelling.", name)
    if not ids:
        return records, tuple(names)

    gone = sorted(ids)
    display_names = [row.name for row in people.where(F.col("user").isin(gone) & F.col("name").isNotNull()).collect()]
    spellings = "|".join(
        re.escape(name) for name in sorted({*gone, *display_names}, key=lambda name: (-len(name), name))
    )
    involved = F.coalesce("author", "user", "src").isin(gone) | F.col("dst").isin(gone)
    is_kept = F.col("dropped").isNull()
    consenting = records.withColumns(
        {
            "dropped": F.when(is_kept & involved, Dropped.OPTED_OUT.value).otherwise(F.col("dropped")),
            "reply_to_user": F.when(~F.col("reply_to_user").isin(gone), F.col("reply_to_user")),
            "mentions": F.filter("mentions", lambda person: ~person.isin(gone)),
            "text": F.regexp_replace("text", rf"(?iU)@(\*\*)?(?:{spellings})(?!\w)(\|[^>*\n]*)?(\*\*)?", "@"),
        }
    )
    return consenting, (*gone, *display_names, *names)

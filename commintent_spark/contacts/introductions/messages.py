"""A text for each person, ready to send."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.text.markup import inert

_LONGEST_NAME = 80


def messages_for(introductions: DataFrame) -> DataFrame:
    """``user``, ``message``, and the user's names if ``introductions`` has them."""
    names = [name for name in ("user_name", "user_handle") if name in introductions.columns]
    called = F.col("candidate_name") if names else F.col("candidate")
    entry = F.struct("rank", "candidate", called.alias("name"), "reason")
    lists = introductions.groupBy("user", *names).agg(F.collect_list(entry).alias("entries"))

    def write(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            texts = [_message(row.get("user_name"), row["entries"]) for row in batch.to_pylist()]
            yield batch.drop_columns("entries").add_column(1, "message", pa.array(texts, pa.string()))

    return lists.mapInArrow(write, ", ".join(f"{name} string" for name in ("user", "message", *names)))


def _message(name: str | None, entries: list[dict]) -> str:
    lines = [
        f"• {_called(entry['name']) or _called(entry['candidate']) or 'A member'}: {inert(entry['reason'])}."
        for entry in sorted(entries, key=lambda entry: entry["rank"])
    ]
    who, they = ("is someone", "They are") if len(lines) == 1 else (f"are {len(lines)} people", "Each of them is")
    return "\n".join(
        [
            f"Hi {_called(name) or 'there'},",
            "",
            f"Here {who} in the community whom you might enjoy talking with:",
            "",
            *lines,
            "",
            f"{they} being introduced to you too, so feel free to say hello.",
        ]
    )


def _called(name: str | None) -> str:
    """An address is not for strangers to see, so only its first part is used."""
    return inert((name or "").lstrip("@").partition("@")[0][:_LONGEST_NAME])

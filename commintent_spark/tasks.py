"""Running a planned list of work items as Spark tasks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

Item = TypeVar("Item")


def run_tasks(
    spark: SparkSession, items: Sequence[Item], work: Callable[[Item], Iterable[pa.RecordBatch]], schema: pa.Schema
) -> DataFrame:
    """The rows that ``work`` yields, with one task for each item, started in order.

    A range keeps its partitions. After a shuffle, Spark would merge such tiny rows into one task.
    """

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for number in batch["id"].to_pylist():
                yield from work(items[number])

    return spark.range(len(items), numPartitions=max(len(items), 1)).mapInArrow(run, from_arrow_schema(schema))

"""Running a planned list of work items as Spark tasks."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from commintent_spark.scratch import Scratch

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


def run_alone(spark: SparkSession, work: Callable[[], Item], scratch: Scratch) -> Item:
    """What one task computes from files that the driver should not read. The result must be of bounded size.

    It travels through scratch space, since Spark limits the size of a task's result.
    """

    def run(_: None) -> Iterator[pa.RecordBatch]:
        place = scratch.place("result")
        content = pickle.dumps(work(), pickle.HIGHEST_PROTOCOL)
        with place.create() as file:
            file.write(content)
        yield pa.record_batch({"file": [place.name], "digest": [sha256(content).hexdigest()]})

    [written] = run_tasks(spark, [None], run, pa.schema({"file": pa.string(), "digest": pa.string()})).collect()
    with (scratch.folder / written.file).open() as file:
        content = file.read()
    # Others may be able to write in a shared folder, and unpickling runs code.
    if sha256(content).hexdigest() != written.digest:
        raise OSError(f"{scratch.folder} was changed during the run. Give engine.scratch a folder of its own.")
    return pickle.loads(content)

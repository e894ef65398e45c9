"""Running a planned list of work items as Spark tasks."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from uuid import UUID, uuid4

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from commintent_spark.engine.capabilities import Engine
from commintent_spark.engine.machine import local_cores
from commintent_spark.engine.scratch import Scratch
from commintent_spark.engine.state import State

# The embedded engine starts all of a job's tasks at once, each on a thread, and so would need the memory of them all.
_CORES_OF_JOB: dict[UUID, threading.Semaphore] = {}


def run_tasks[Item](
    spark: SparkSession, items: Sequence[Item], work: Callable[[Item], Iterable[pa.RecordBatch]], schema: pa.Schema
) -> DataFrame:
    """The rows that ``work`` yields, with one task for each item, started in order."""
    job = uuid4()

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return _in_turn(job, work, (items[number] for batch in batches for number in batch["id"].to_pylist()))

    return _numbers(spark, len(items)).mapInArrow(run, from_arrow_schema(schema))


def run_pandas_tasks(
    spark: SparkSession, count: int, work: Callable[[int], Iterable[pd.DataFrame]], schema: pa.Schema
) -> DataFrame:
    """The same as a pandas UDF of plain Python, for the items 0 to ``count`` - 1."""
    job = uuid4()

    def run(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return _in_turn(job, work, (number for frame in frames for number in frame["id"].tolist()))

    return _numbers(spark, count).mapInPandas(Engine(spark).spread(run), from_arrow_schema(schema))


def run_apart[Item, Result](
    items: Sequence[Item], work: Callable[[Item], Result], scratch: Scratch, is_heavy: bool = False
) -> list[State[Result]]:
    """The result of ``work`` for each item, each from a task of its own, for the driver or other tasks to load.

    Args:
        is_heavy: It may need gigabytes, and reads no post. Where tasks have little memory, the driver does it.
    """
    if is_heavy and scratch.engine.has_small_tasks:
        return [State.save(work(item), scratch.folder.new_child("state")) for item in items]
    schema, folder = pa.schema({"number": pa.int64(), "file": pa.string()}), scratch.folder

    def run(number: int) -> Iterator[pa.RecordBatch]:
        state = State.save(work(items[number]), folder.new_child("state"))
        yield pa.record_batch([[number], [state.place.name]], schema)

    written = sorted(run_tasks(scratch.spark, range(len(items)), run, schema).collect())
    return [State(folder / row.file) for row in written]


def run_alone[Result](work: Callable[[], Result], scratch: Scratch, is_heavy: bool = False) -> State[Result]:
    """What one task computes from files that the driver should not read."""
    return run_apart([None], lambda _: work(), scratch, is_heavy)[0]


def _numbers(spark: SparkSession, count: int) -> DataFrame:
    """A range keeps its partitions. After a shuffle, Spark would merge such tiny rows into one task."""
    return spark.range(count, numPartitions=max(count, 1))


def _in_turn[Item, Result](
    job: UUID, work: Callable[[Item], Iterable[Result]], items: Iterable[Item]
) -> Iterator[Result]:
    cores = _CORES_OF_JOB.setdefault(job, threading.Semaphore(local_cores()))
    for item in items:
        with cores:
            results = iter(work(item))
        # A task gives up its core while it waits for its rows to be taken, since that may need another task's.
        while True:
            with cores:
                result = next(results, None)
            if result is None:
                break
            yield result

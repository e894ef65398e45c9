"""What a session's engine can do. Other packages ask here, and never look at the session itself."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

from pyspark.sql import SparkSession

from commintent_spark.engine.classic import is_local_master
from commintent_spark.engine.machine import local_cores
from commintent_spark.engine.workers import INTERPRETERS, on_any_interpreter

Kind = Literal["spark", "connect", "embedded"]

EMBEDDED_HOST = "embedded"
_LOOPBACK = ("localhost", "127.0.0.1", "::1", "[::1]", EMBEDDED_HOST)
# Spark Connect does not tell the size of its cluster.
_CORES_ASSUMED = 8
# LightGBM gains little from more, on lists of our size.
_MOST_THREADS = 8


class Shared[Held](Protocol):
    @property
    def value(self) -> Held: ...


@dataclass(frozen=True)
class _Carried[Value]:
    value: Value


@dataclass(frozen=True)
class Engine:
    """Classic Spark, a Spark Connect server, or the embedded engine, which is a Connect server too."""

    spark: SparkSession

    @property
    def kind(self) -> Kind:
        if not any(base.__module__ == "pyspark.sql.connect.session" for base in type(self.spark).__mro__):
            return "spark"
        return "embedded" if self.spark.client.host == EMBEDDED_HOST else "connect"

    @property
    def has_graphframes(self) -> bool:
        return self.kind == "spark"

    @property
    def has_mllib(self) -> bool:
        return self.kind == "spark"

    @property
    def is_local(self) -> bool:
        """Whether every task runs on this machine."""
        if self.kind == "spark":
            return is_local_master(self.spark.sparkContext.master)
        # There, a server on loopback stands before a cluster.
        return self.spark.client.host in _LOOPBACK and "DATABRICKS_RUNTIME_VERSION" not in os.environ

    @property
    def cores(self) -> int:
        """How many tasks run at once."""
        if self.kind == "spark":
            return self.spark.sparkContext.defaultParallelism
        return local_cores() if self.is_local else _CORES_ASSUMED

    @property
    def python_cores(self) -> int:
        """How many tasks of plain Python run at once."""
        return INTERPRETERS if self.kind == "embedded" else self.cores

    @property
    def runs_jobs_side_by_side(self) -> bool:
        """Whether two at once share the cores without each needing its own workers."""
        return self.kind == "embedded" and self.cores > 1

    def spread[In, Out](self, udf: Callable[[Iterable[In]], Iterator[Out]]) -> Callable[[Iterable[In]], Iterator[Out]]:
        """For a UDF of plain Python that treats each batch apart, so that it gets every core on every engine."""
        return partial(on_any_interpreter, udf) if self.kind == "embedded" else udf

    @property
    def threads_of_a_lone_task(self) -> int:
        """On one machine the other cores would be idle. On a cluster they may be someone else's."""
        if self.is_local:
            return min(self.cores, _MOST_THREADS)
        return int(self.spark.sparkContext.getConf().get("spark.task.cpus", "1")) if self.kind == "spark" else 1

    @property
    def has_small_tasks(self) -> bool:
        """Databricks' serverless compute allows a UDF 1 GB."""
        return self.kind == "connect" and os.environ.get("IS_SERVERLESS", "").lower() == "true"

    def share[Value](self, table: Value) -> Shared[Value]:
        """A small table for tasks to read. Spark Connect has no broadcasts, so there it travels with each job."""
        return self.spark.sparkContext.broadcast(table) if self.kind == "spark" else _Carried(table)

    def tasks_done(self) -> tuple[int, int]:
        """How many tasks of the running stages are done, of how many. Both are 0 where that cannot be asked."""
        if self.kind != "spark":
            return 0, 0
        tracker = self.spark.sparkContext.statusTracker()
        stages = [stage for number in tracker.getActiveStageIds() if (stage := tracker.getStageInfo(number))]
        return sum(stage.numCompletedTasks for stage in stages), sum(stage.numTasks for stage in stages)

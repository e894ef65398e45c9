"""Sharing users out among tasks. A task scores a few of them at a time against everyone, so no pair is shuffled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.contacts.community import Community
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.engine.storage import Location, read_parquet
from commintent_spark.engine.tasks import run_tasks
from commintent_spark.kernels.arrays import Ints

_CELLS_AT_ONCE, _SPARSE_CELLS_AT_ONCE = 4_000_000, 52_000_000
_USERS_IN_LITTLE_MEMORY = 128


@dataclass(frozen=True)
class Plan:
    """Which users each task takes. The data fixes it, not the size of the cluster."""

    community: Community
    tasks: list[Ints]

    @classmethod
    def of(cls, community: Community, reads_posts: bool, users: Ints) -> "Plan":
        engine = community.settings.engine
        users = community.busiest_first(users)
        loads = np.full(len(users), 1 / engine.task_users)
        if reads_posts:
            posts = community.post_counts[users]
            # A user with more posts than a task takes was compared beforehand, in slices.
            loads = np.maximum(loads, np.where(posts > engine.task_posts, 0, posts / engine.task_posts))
        task_of = (np.cumsum(loads) - loads / 2).astype(int)
        return cls(community, [np.sort(task) for task in np.split(users, np.flatnonzero(np.diff(task_of)) + 1)])

    def distribute(self, rows: DataFrame, name: str) -> Location:
        """Save rows that have a ``user``, so that each task can read its own."""
        sizes = [len(task) for task in self.tasks]
        owners = self.community.frame_of(np.concatenate(self.tasks), task=np.repeat(np.arange(len(sizes)), sizes))
        assigned = rows.join(F.broadcast(owners), "user", how="inner").drop("user")
        return self.community.scratch.save(assigned.repartition("task"), name, partition_by="task")

    def run(
        self,
        work: Callable[[Snapshot, Ints, list[pa.Table | None]], dict[str, object]],
        inputs: list[Location],
        schema: pa.Schema,
        is_sparse: bool = False,
    ) -> DataFrame:
        """The rows that ``work`` gives for each batch of users. They are computed whenever they are asked for."""
        state, scratch = self.community.snapshot, self.community.scratch
        most = _USERS_IN_LITTLE_MEMORY if scratch.engine.has_small_tasks else len(self.community.ids)

        def run_task(task: tuple[int, Ints]) -> Iterator[pa.RecordBatch]:
            number, users = task
            snapshot = state.load()
            places = (place / f"task={number}" for place in inputs)
            tables = [read_parquet(place) if place.exists() else None for place in places]
            at_once = int(np.clip((_SPARSE_CELLS_AT_ONCE if is_sparse else _CELLS_AT_ONCE) // len(snapshot), 1, most))
            for start in range(0, len(users), at_once):
                columns = work(snapshot, users[start : start + at_once], tables)
                yield pa.record_batch([columns[name] for name in schema.names], schema)

        return run_tasks(scratch.spark, list(enumerate(self.tasks)), run_task, schema)

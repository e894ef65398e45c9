"""Asking about many drafts on Spark, each as of its own time.

Executors turn the archive into one sorted log of numbers. Drafts are cut into stretches of time, and each task
replays the log up to and through its stretch. That needs no as-of join and no merging of state.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import Broadcast
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from commintent_spark.kernels.arrays import positions
from commintent_spark.mentions.encoder import Draft
from commintent_spark.mentions.events import EVENTS, UNDATED, Event, Events
from commintent_spark.mentions.history import History
from commintent_spark.mentions.model import Model
from commintent_spark.mentions.people import People
from commintent_spark.mentions.suppression import Suppression
from commintent_spark.progress import step
from commintent_spark.readers.dataset import Dataset
from commintent_spark.readers.names import EVERYONE_NAMED, check_user_count
from commintent_spark.scratch import Scratch
from commintent_spark.storage import Location, read_parquet

_EVENTS_AT_ONCE = 65_536
_DRAFTS_AT_ONCE = 1_000
_FEWEST_DRAFTS_IN_A_TASK = 250

Answer = Callable[[History, People, Draft, Event], Mapping[str, Sequence[Any] | np.ndarray]]
"""The rows for one draft, by column. The event is the draft as it was given."""


def as_events(records: DataFrame) -> DataFrame:
    """Posts, interactions or drafts, with the fields of :class:`Event` as columns."""
    renamed = {"micros": f"coalesce(unix_micros(created_at), {UNDATED})", "author": "coalesce(author, src)"}
    return records.select([F.expr(renamed.get(name, f"`{name}`")).alias(name) for name in Event._fields])


def events_in(batch: pa.RecordBatch | pa.Table) -> list[Event]:
    return list(map(Event._make, zip(*(batch[name].to_pylist() for name in Event._fields), strict=True)))


def people_of(data: Dataset, suppression: Suppression, scratch: Scratch) -> People:
    """Everyone whom any table names, less those whom a model leaves out."""
    sightings = data.records.where("rejected IS NULL").selectExpr(
        EVERYONE_NAMED,
        "name",
        "followers",
        "table IN ('users', 'follows') AS listed",
        "coalesce(is_bot OR is_guest OR NOT active, false) AS barred",
    )
    facts = ("listed", "barred", "followers")
    people = (
        sightings.where("user IS NOT NULL").groupBy("user").agg(*(F.max(name).alias(name) for name in ("name", *facts)))
    )
    table = read_parquet(scratch.save(people, "people")).sort_by("user")
    check_user_count(len(table))
    found = People(
        table["user"].to_pylist(), table["name"].to_pylist(), {name: table[name].to_numpy() for name in facts}
    )
    if not suppression.people:
        return found
    return found.only(np.flatnonzero([not suppression.has_person(user) for user in found.ids]))


@dataclass(frozen=True)
class Timeline:
    """It can be sent to executors."""

    shared: "Broadcast[tuple[Model, People]]"
    events: Location
    follows: Location | None

    @classmethod
    def build(cls, data: Dataset, model: Model, people: People, scratch: Scratch) -> "Timeline":
        spark = data.records.sparkSession
        shared = spark.sparkContext.broadcast((model, people))

        def encode(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            model, people = shared.value
            encoder = model.encoder(people)
            for batch in batches:
                yield encoder.events(list(filter(None, map(model.suppression.admit, events_in(batch))))).to_arrow()

        rows = as_events(data.events)
        if model.topics.is_slow:
            # Even a small archive is then worth spreading over every core.
            rows = rows.repartition(4 * spark.sparkContext.defaultParallelism)
        with step(spark, "Turning posts into events"):
            encoded = scratch.materialise(rows.mapInArrow(encode, from_arrow_schema(EVENTS)), "encoded")
            events = scratch.save(encoded.orderBy("micros", "keys"), "events")
            follows = scratch.save(data.follows, "follows") if data.audit.kept("follows") else None
        return cls(shared, events, follows)

    def ask(self, drafts: DataFrame, count: int, answer: Answer, schema: pa.Schema) -> DataFrame:
        """The rows that ``answer`` gives for about ``count`` drafts, made by ``as_events``."""

        def replay(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
            model, people = self.shared.value
            encoder, cursor = model.encoder(people), Cursor(self)
            for frame in frames:
                for first in range(0, len(frame), _DRAFTS_AT_ONCE):
                    events = events_in(pa.Table.from_pandas(frame.iloc[first : first + _DRAFTS_AT_ONCE]))
                    rows = [
                        answer(cursor.history_before(draft.micros), people, draft, event)
                        for event, draft in zip(events, encoder.drafts(events), strict=True)
                    ]
                    columns = [_joined([own[field.name] for own in rows], field.type) for field in schema]
                    yield pa.table(columns, schema).to_pandas()

        # Each task replays from the start, so more tasks than cores would only repeat work.
        tasks = min(drafts.sparkSession.sparkContext.defaultParallelism, count // _FEWEST_DRAFTS_IN_A_TASK + 1)
        stretches = drafts.repartitionByRange(tasks, "micros", "post_id").sortWithinPartitions("micros")
        return stretches.mapInPandas(replay, from_arrow_schema(schema))

    def batches(self) -> Iterator[Events]:
        """The whole log, in order. Spark numbers the files of a sorted table in order."""
        for name in (name for name in self.events.files() if name.startswith("part-")):
            with self.events.filesystem.open_input_file((self.events / name).path) as file:
                yield from map(Events.from_arrow, pq.ParquetFile(file).iter_batches(_EVENTS_AT_ONCE, use_threads=False))

    def start(self) -> History:
        """The history before any event."""
        model, people = self.shared.value
        history = model.empty_history()
        if self.follows:
            follows, ids = read_parquet(self.follows), pa.array(people.ids, pa.string())
            sources, targets = (positions(follows[name], ids) for name in ("src", "dst"))
            are_known = (sources >= 0) & (targets >= 0)
            history.follows.add(sources[are_known], targets[are_known])
        return history


class Cursor:
    """A history that moves forward through the log."""

    def __init__(self, timeline: Timeline) -> None:
        self._history, self._batches = timeline.start(), timeline.batches()
        self._batch, self._done = next(self._batches, None), 0

    def history_before(self, micros: int) -> History:
        while self._batch is not None:
            stop = int(np.searchsorted(self._batch.micros, micros, side="left"))
            if stop > self._done:
                self._history.extend(self._batch.part(self._done, stop))
                self._done = stop
            if stop < len(self._batch):
                break
            self._batch, self._done = next(self._batches, None), 0
        return self._history


def _joined(parts: list[Any], kind: pa.DataType) -> pa.Array:
    if isinstance(parts[0], np.ndarray):
        return pa.array(np.concatenate(parts)).cast(kind)
    return pa.array([value for part in parts for value in part], kind)

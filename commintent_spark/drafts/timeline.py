"""Asking about many drafts on Spark, each as of its own time.

Executors turn the archive into one sorted log of numbers. Drafts are cut into stretches of time, and each task
replays the log up to and through its stretch. That needs no as-of join and no merging of state.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from commintent_spark.data.dataset import Dataset
from commintent_spark.data.people import on_the_driver, people_in
from commintent_spark.drafts.encoder import Draft
from commintent_spark.drafts.events import EVENTS, UNDATED, Event, Events
from commintent_spark.drafts.history import History
from commintent_spark.drafts.model import Model
from commintent_spark.drafts.people import FACTS, People
from commintent_spark.drafts.places import SLACK_TIME, Places
from commintent_spark.drafts.resuming import Resumed
from commintent_spark.engine.ordering import Ordered
from commintent_spark.engine.progress import step
from commintent_spark.engine.scratch import Scratch
from commintent_spark.engine.state import State
from commintent_spark.engine.storage import Location, parquet_dataset, read_parquet
from commintent_spark.engine.tasks import run_pandas_tasks
from commintent_spark.text.keys import group_key
from commintent_spark.text.topics import LearnedTopics, Topics

_EVENTS_AT_ONCE = 65_536
_DRAFTS_AT_ONCE = 1_000
_FEWEST_DRAFTS_IN_A_TASK = 250

Answer = Callable[[History, People, Draft, Event], Mapping[str, Sequence[Any] | np.ndarray]]
"""The rows for one draft, by column. The event is the draft as it was given."""


_COLUMNS = Event._fields[: Event._fields.index("place")]


def as_events(records: DataFrame) -> DataFrame:
    """Posts, interactions, follows or drafts, with the fields of :class:`Event` as columns."""
    renamed = {
        "micros": f"coalesce(unix_micros(created_at), {UNDATED})",
        "author": "coalesce(author, src)",
        "kind": "IF(`table` = 'follows', 'follow', kind)",
    }
    return records.select([F.expr(renamed.get(name, f"`{name}`")).alias(name) for name in _COLUMNS])


def logged_events(data: Dataset) -> DataFrame:
    """All that a history is made from."""
    return as_events(data.records.where("`table` != 'users' AND rejected IS NULL"))


def events_in(batch: pa.RecordBatch | pa.Table) -> list[Event]:
    return list(starmap(Event, zip(*(batch[name].to_pylist() for name in _COLUMNS), strict=True)))


def people_of(data: Dataset, with_followers: bool, scratch: Scratch) -> People:
    """Everyone whom any table names."""
    table = on_the_driver(people_in(data.records.where("rejected IS NULL")), scratch)
    ids, names, keys, real_names = (table[name].to_pylist() for name in ("user", "name", "name_keys", "real_name"))
    facts = {name: table[name].to_numpy() for name in FACTS if with_followers or name != "followers"}
    return People(
        ids, names, [own or None for own in keys], real_names, {"followers": np.full(len(ids), np.nan)} | facts
    )


def places_of(data: Dataset) -> Places:
    """Each group's id and earlier names."""
    is_slacks = F.col("post_id").rlike(f":{SLACK_TIME}$") & F.expr("startswith(post_id, concat(group_id, ':'))")
    posts = data.events.where("`table` = 'posts' AND group_id IS NOT NULL")
    groups = posts.groupBy("group", "group_key", "group_id").agg(F.bool_or(is_slacks).alias("is_slacks"))
    rows = [(group_key(row.group), row) for row in groups.collect()]
    return Places(
        {group_key(row.group_id): key for key, row in rows},
        {row.group_key: key for key, row in sorted(rows)} | {key: key for key, _ in rows},
        {key: row.group_id for key, row in rows if row.is_slacks},
    )


@dataclass(frozen=True)
class SharedModel:
    """A model and its people, for tasks to load. What can be large is in shared state."""

    without_topics: Model
    state: State[tuple[Topics, list[Any]]]

    @classmethod
    def save(cls, model: Model, people: People, scratch: Scratch) -> "SharedModel":
        columns = [*people.columns, people.facts.take(np.arange(len(people)))]
        state = State.save((model.topics, columns), scratch.folder.new_child("model"))
        return cls(replace(model, topics=LearnedTopics.none()), state)

    def load(self) -> tuple[Model, People]:
        topics, columns = self.state.load()
        return replace(self.without_topics, topics=topics), People(*columns)


@dataclass(frozen=True)
class Timeline:
    """It can be sent to executors."""

    shared: SharedModel
    events: Ordered
    start: Resumed | None
    """What came before ``events``, if that is summed up already."""

    @classmethod
    def build(
        cls, events: DataFrame, model: Model, people: People, scratch: Scratch, start: Resumed | None = None
    ) -> "Timeline":
        shared = SharedModel.save(model, people, scratch)

        def encode(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            model, people = shared.load()
            encoder, is_closed = model.encoder(people), cache(model.suppression.has_group)

            def counts(event: Event) -> bool:
                are_known = event.author in people.numbers and (event.dst is None or event.dst in people.numbers)
                return are_known and not is_closed(event.group, event.group_id)

            for batch in batches:
                yield encoder.events(list(filter(counts, events_in(batch)))).to_arrow()

        rows = events.where(f"micros > {start.until}") if start else events
        if model.topics.is_slow:
            # Even a small archive is then worth spreading over every core.
            rows = rows.repartition(4 * scratch.engine.cores)
        with step(scratch.engine, "Turning posts into events"):
            encoded = rows.mapInArrow(scratch.engine.spread(encode), from_arrow_schema(EVENTS))
            return cls(shared, Ordered.save(encoded, ("micros", "keys"), scratch), start)

    def ask(
        self, drafts: DataFrame, answer: Answer, schema: pa.Schema, scratch: Scratch, places: Places | None = None
    ) -> DataFrame:
        """The rows that ``answer`` gives for drafts made by ``as_events``.

        Args:
            places: For drafts that may give their group or thread otherwise than the archive does.
        """

        saved = scratch.save(drafts, "drafts")
        # Each task replays from the start, so more tasks than cores would only repeat work.
        tasks = min(scratch.engine.python_cores, parquet_dataset(saved).count_rows() // _FEWEST_DRAFTS_IN_A_TASK + 1)

        def replay(task: int) -> Iterator[pd.DataFrame]:
            model, people = self.shared.load()
            history = model.empty_history().restore(self.start.tables.load()) if self.start else model.empty_history()
            encoder, cursor = model.encoder(people), Cursor(history, self.batches())
            for events in map(events_in, _stretch(saved, task, tasks).to_batches(_DRAFTS_AT_ONCE)):
                rows = []
                for event, draft in zip(events, encoder.drafts(events), strict=True):
                    history = cursor.history_before(draft.micros)
                    if places:
                        group, thread = places.of(
                            places.with_full_ids(event._replace(post_id=None), history.has_thread)
                        )
                        draft = draft._replace(group=group, thread=thread)
                    rows.append(answer(history, people, draft, event))
                columns = [_joined([own[field.name] for own in rows], field.type) for field in schema]
                # PySpark cannot convert a column of no strings.
                if len(columns[0]):
                    yield pa.table(columns, schema).to_pandas()

        return run_pandas_tasks(scratch.spark, tasks, replay, schema)

    def keeping(self, words: bool, questions: bool) -> "Timeline":
        """It replays faster without the ledgers that will not be asked."""
        model = self.shared.without_topics
        model = replace(model, keeps_words=model.keeps_words and words, keeps_questions=questions)
        return replace(self, shared=replace(self.shared, without_topics=model))

    def batches(self) -> Iterator[Events]:
        """The whole log, in order."""
        return (Events.from_arrow(batch) for part in self.events for batch in part.to_batches(_EVENTS_AT_ONCE))


class Cursor:
    """A history that moves forward through the log."""

    def __init__(self, history: History, batches: Iterator[Events]) -> None:
        self._history, self._batches = history, batches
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


def _stretch(drafts: Location, part: int, parts: int) -> pa.Table:
    """One of some equal parts, in the order of time."""
    order = np.argsort(read_parquet(drafts, ["micros"])["micros"].to_numpy(), kind="stable")
    own = np.array_split(order, parts)[part]
    return parquet_dataset(drafts).take(own, use_threads=False).combine_chunks() if len(own) else pa.table({})


def _joined(parts: list[Any], kind: pa.DataType) -> pa.Array:
    if isinstance(parts[0], np.ndarray):
        return pa.array(np.concatenate(parts)).cast(kind)
    return pa.array([value for part in parts for value in part], kind)

"""Fitting a predictor: past drafts are replayed on Spark, and one task learns from them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from commintent_spark.drafts import cases
from commintent_spark.drafts.encoder import Draft
from commintent_spark.drafts.events import Event
from commintent_spark.drafts.history import History
from commintent_spark.drafts.lists import eligible, ranked
from commintent_spark.drafts.method import Method
from commintent_spark.drafts.people import People
from commintent_spark.drafts.predictor import MENTIONS, TASKS, Calibration, Predictor
from commintent_spark.drafts.ranker import Ranker
from commintent_spark.drafts.timeline import Timeline
from commintent_spark.engine.progress import step
from commintent_spark.engine.scratch import Scratch
from commintent_spark.engine.storage import read_parquet
from commintent_spark.engine.tasks import run_alone
from commintent_spark.kernels.arrays import Floats, Mask
from commintent_spark.kernels.top import best
from commintent_spark.learning.calibration import Checked, Gate, Occasions, Shares
from commintent_spark.learning.columns import as_matrix
from commintent_spark.learning.fitting import LabelledLists, announce, fit
from commintent_spark.learning.metrics import DEPTH

# The guard checks, and probabilities are calibrated, on this share of the drafts: the latest.
_CHECKED_SHARE = 0.2
_LESSONS = pa.schema(
    {
        **dict.fromkeys(("micros", "key", "relevant"), pa.int64()),
        "weight": pa.float64(),
        "is_post": pa.bool_(),
        **dict.fromkeys(("situation", "wording", "labels", "rows"), pa.binary()),
    }
)


def fit_predictor(
    task: str, name: str, method: Method | None, timeline: Timeline, drafts: DataFrame, seed: int, scratch: Scratch
) -> Predictor:
    """Calibrate ``method`` on the cases in ``drafts``. Without one, first fit the task's ranker to them."""
    kind: type[Ranker] = TASKS[task].method("ranker")
    with step(scratch.engine, f"Replaying past {task}"):
        rows = timeline.ask(drafts, partial(_lesson, task, method or kind), _LESSONS, scratch)
        place = scratch.save(rows, "lessons")
    threads, seed = scratch.engine.threads_of_a_lone_task, seed % 2**31

    def learn() -> Predictor:
        table = read_parquet(place)
        order = np.lexsort([table[column].to_numpy() for column in ("key", "micros")])
        relevant, (model, people) = table["relevant"].to_numpy(), timeline.shared.load()
        # An empty draft in an empty history gives the names of the features.
        blank = eligible(model.empty_history(), people, model.encoder(people).drafts([Event(0, "")])[0])
        with_an_answer = order[relevant[order] > 0].tolist()
        cut, situation_names = _cut(with_an_answer), list(TASKS[task].situation(blank))
        if method:
            final, checked = method, with_an_answer[cut:]
            lists = [(rows[:, 0], labels) for rows, labels in _lists(table, checked, 1)]
        else:
            names = list(kind.features_of(kind.shortlist.of(blank)))
            final, trial = _fit_ranker(kind, names, table, with_an_answer, seed, threads)
            # A rule has learned from none of them.
            checked = with_an_answer[cut if trial.is_learned else 0 :]
            lists = [_listed(trial, *own) for own in _lists(table, checked, len(names))]
        situations = _column(table, "situation", checked, np.float32)
        # For answers, to correct the first share by the situation only did harm as a community changed.
        correcting = situation_names if task == MENTIONS else []
        shares = Shares.fit([Checked(*own, each) for own, each in zip(lists, situations, strict=True)], correcting)
        again = (np.count_nonzero(relevant > 1) + 0.5) / (len(with_an_answer) + 1) if task == MENTIONS else None
        return Predictor(task, name, final, Calibration(_fit_gate(table, order, situation_names, seed), shares, again))

    with step(scratch.engine, f"Learning from past {task}"):
        predictor = run_alone(learn, scratch, is_heavy=True).read()
    if predictor.notes:
        announce(predictor.notes, f"The ranker of {task}")
    return predictor


def _lesson(
    task: str, method: Method | type[Ranker], history: History, people: People, draft: Draft, event: Event
) -> dict[str, list[Any]]:
    """``rows`` are the features of a ranker's shortlist, or the strengths of the people whom a method lists."""
    everyone, is_right = cases.question(history, people, draft, event)
    labels: Mask = np.zeros(0, bool)
    rows: Floats = np.zeros(0)
    if is_right.any() and isinstance(method, Method):
        listed, scores, real = ranked(method, everyone, DEPTH)
        labels, rows = np.isin(listed[:real], everyone.candidates[is_right]), method.strengths(scores[:real])
    elif is_right.any() and not isinstance(method, Method):
        shortlist = method.shortlist.of(everyone)
        columns = method.features_of(shortlist)
        labels, rows = is_right[shortlist.places], as_matrix(columns, list(columns))
    situation = np.array(list(TASKS[task].situation(everyone).values()), np.float32)
    arrays = (situation, draft.wording, labels, rows.astype(np.float32, copy=False))
    row = (event.micros, event.key, is_right.sum(), event.weight, event.dst is None, *map(np.ndarray.tobytes, arrays))
    return {name: [value] for name, value in zip(_LESSONS.names, row, strict=True)}


def _fit_ranker(
    kind: type[Ranker], names: list[str], table: pa.Table, rows: list[int], seed: int, threads: int
) -> tuple[Ranker, Ranker]:
    """The one to use, and its like that has not learned from the latest lists."""
    cut, relevant = _cut(rows), table["relevant"].to_numpy()

    def labelled(part: list[int]) -> LabelledLists:
        lists = [(np.zeros((0, len(names)), np.float32), np.zeros(0, bool)), *_lists(table, part, len(names))]
        sizes = np.array([len(labels) for _, labels in lists[1:]], int)
        matrix, labels = map(np.concatenate, zip(*lists, strict=True))
        return LabelledLists.of(matrix, labels, sizes, relevant[part])

    specs = kind.specs(len(rows), seed)
    final, trial = fit(labelled(rows[:cut]), labelled(rows[cut:]), names, kind.rules, specs, threads)
    return kind(*final.fields), kind(*trial.fields)


def _listed(ranker: Ranker, matrix: Floats, labels: Mask) -> tuple[Floats, Mask]:
    scores = ranker.scores(matrix)
    first = best(scores, DEPTH) if len(scores) else np.zeros(0, np.int64)
    return ranker.strengths(scores[first]), labels[first]


def _fit_gate(table: pa.Table, order: np.ndarray, names: list[str], seed: int) -> Gate:
    weights, happened = table["weight"].to_numpy(), table["relevant"].to_numpy() > 0
    order = order[weights[order] > 0]
    # A mention that is given apart from its post has no wording, which would give it away.
    posts = order[table["is_post"].to_numpy()[order]]
    if 2 * happened[posts].sum() < happened[order].sum():
        return Gate.constant(happened[order], weights[order])
    situations = np.array(_column(table, "situation", posts, np.float32)).reshape(-1, len(names))
    occasions = Occasions(situations, _column(table, "wording", posts, np.int64), happened[posts], weights[posts])
    return Gate.fit(occasions, names, _cut(posts), seed)


def _cut(drafts: list[Any] | np.ndarray) -> int:
    return round(len(drafts) * (1 - _CHECKED_SHARE))


def _column(table: pa.Table, name: str, rows: list[int] | np.ndarray, kind: type) -> list[np.ndarray]:
    return [np.frombuffer(table[name][row].as_buffer(), kind) for row in rows]


def _lists(table: pa.Table, rows: list[int], width: int) -> Iterator[tuple[Floats, Mask]]:
    matrices = (own.reshape(-1, width) for own in _column(table, "rows", rows, np.float32))
    return zip(matrices, _column(table, "labels", rows, bool), strict=True)

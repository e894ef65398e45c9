"""What the tests of mentions and of answers share: learn from the past, and rank everyone for later posts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame

from commintent_spark.data.dataset import Dataset
from commintent_spark.drafts import cases, training
from commintent_spark.drafts.encoder import Draft
from commintent_spark.drafts.events import Event
from commintent_spark.drafts.history import History
from commintent_spark.drafts.lists import likeliest
from commintent_spark.drafts.people import People
from commintent_spark.drafts.predictor import Predictor
from commintent_spark.drafts.threads import lacks_threads, with_threads
from commintent_spark.drafts.timeline import Timeline, people_of
from commintent_spark.engine.scratch import Scratch
from commintent_spark.evaluation.metrics import metric_names, ranking_metrics
from commintent_spark.evaluation.splits import TimeSplit
from commintent_spark.learning.metrics import DEPTH
from commintent_spark.settings import Settings

DEPTHS = (1, 5, DEPTH)
THRESHOLDS = np.arange(10) / 10
_LISTS = pa.schema(
    {
        "method": pa.string(),
        "draft": pa.int64(),
        **dict.fromkeys(("weight", "probability"), pa.float64()),
        "first_time": pa.bool_(),
        "relevant": pa.int32(),
        "listed": pa.list_(pa.string()),
        "hits": pa.list_(pa.bool_()),
    }
)


@dataclass(frozen=True)
class Replay:
    whole: Dataset
    past: Dataset
    cutoff: int
    timeline: Timeline
    """Of the whole archive, with topics from the past alone."""
    settings: Settings
    scratch: Scratch

    @classmethod
    def of(cls, split: TimeSplit, mention_methods: Collection[str], settings: Settings, scratch: Scratch) -> "Replay":
        whole, past = split.whole, split.past
        if lacks_threads(past):
            whole, past = with_threads(whole, scratch), with_threads(past, scratch)
        model, _ = training.untrained(past, settings, scratch, mention_methods, with_answers=True)
        timeline = training.timeline_of_the_past(whole, model, people_of(whole, model.uses_undated, scratch), scratch)
        return cls(whole, past, split.cutoff, timeline, settings, scratch)


def lists_of(
    predictors: Mapping[str, Predictor], timeline: Timeline, drafts: DataFrame, scratch: Scratch
) -> pd.DataFrame:
    """A row for each method and case. One for which nobody was right is given only to those with probabilities."""
    lists = timeline.ask(drafts, partial(_lists, predictors), _LISTS, scratch).toArrow().to_pandas()
    return lists.sort_values(["method", "draft"], ignore_index=True)


def scored(lists: pd.DataFrame) -> pd.DataFrame:
    """``method, first_time``, and Hit and MRR at each depth, for the cases in which someone was right."""
    lists = lists[lists.relevant > 0].reset_index(drop=True)
    metrics = ranking_metrics(np.stack(lists.hits), lists.relevant.to_numpy(), DEPTHS)
    kept = [name for name in metric_names(metrics) if name.startswith(("Hit", "MRR"))]
    return lists[["method", "first_time"]].join(metrics[kept])


def speaking(lists: pd.DataFrame) -> pd.DataFrame:
    """For a bot that names its first choice when that is ``at_least`` so likely.

    ``speaks`` is the share of all posts on which it does, ``right`` the share of those where that person was right,
    ``stated`` the share that its probabilities foretold, and ``cases`` how many tested posts those rest on.
    """
    own, rows = lists[lists.probability.notna()], []
    for threshold in THRESHOLDS:
        if len(said := own[own.probability >= threshold]):
            right, stated = (np.average(each, weights=said.weight) for each in (said.hits.str[0], said.probability))
            rows.append(
                (said.method.iloc[0], threshold, said.weight.sum() / own.weight.sum(), right, stated, len(said))
            )
    return pd.DataFrame(rows, columns=["method", "at_least", "speaks", "right", "stated", "cases"])


def _lists(
    predictors: Mapping[str, Predictor], history: History, people: People, draft: Draft, event: Event
) -> dict[str, list[Any]]:
    features, is_right = cases.question(history, people, draft, event)
    wanted, rows = features.candidates[is_right], []
    about = {"draft": event.key, "weight": event.weight, "relevant": len(wanted)}
    about["first_time"] = not features.of(wanted).mentions.any()
    for name, predictor in predictors.items():
        if len(wanted) or predictor.calibration:
            listed, _, _, probabilities = likeliest(predictor, features, DEPTH)
            own: dict[str, Any] = {
                "method": name,
                "probability": probabilities.max(initial=0) if predictor.calibration else None,
            }
            own["hits"] = [person in wanted for person in listed] + [False] * (DEPTH - len(listed))
            rows.append(about | own | {"listed": [people.ids[person] for person in listed]})
    return {column: [row[column] for row in rows] for column in _LISTS.names}

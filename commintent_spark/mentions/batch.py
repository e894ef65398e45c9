"""Suggestions for many drafts, on Spark."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from commintent_spark.mentions import lists
from commintent_spark.mentions.encoder import Draft
from commintent_spark.mentions.events import Event
from commintent_spark.mentions.history import History
from commintent_spark.mentions.model import Memory, Model
from commintent_spark.mentions.people import People
from commintent_spark.mentions.timeline import Timeline, as_events, people_of
from commintent_spark.mentions.training import TRAINERS
from commintent_spark.progress import log, step
from commintent_spark.readers.dataset import Dataset
from commintent_spark.readers.drafts import Drafts
from commintent_spark.readers.values import time_of
from commintent_spark.scratch import Scratch
from commintent_spark.wording import counted


def suggest_for_drafts(
    model: Model, memory: Memory, drafts: Drafts, history: Dataset, top: int, scratch: Scratch
) -> DataFrame:
    """Each draft's list, from the part of ``history`` that is strictly before it."""
    spark = history.records.sparkSession
    model = model.without(history.opted_out)
    people = people_of(history, model.suppression, scratch)
    _carry_over_marks(memory.people, people)
    _warn_of_mismatches(model, memory, drafts, history)
    options = model.settings.suggest
    lists.check_allow_list(people, options.allow)
    allowed = lists.allowed_people(people, options.allow)
    timeline = Timeline.build(history, model, people, scratch)

    def answer(past: History, people: People, draft: Draft, event: Event) -> dict[str, list[Any]]:
        model = timeline.shared.value[0]
        features = lists.eligible(past, people, draft, allowed, options.inactive_days)
        if model.suppression.has_person(event.author):
            features = features.of(np.zeros(0, np.int64))
        columns = lists.suggestions(model.method, features, top)
        return columns | {"post_id": [event.post_id] * len(columns["rank"])}

    schema = pa.schema(
        {
            "post_id": pa.string(),
            "candidate": pa.string(),
            "rank": pa.int32(),
            "score": pa.float64(),
            "reason": pa.string(),
        }
        | dict.fromkeys(model.method.columns, pa.float64())
        | ({"candidate_name": pa.string()} if any(people.names) else {})
    )
    with step(spark, "Ranking people for each draft"):
        return history.scratch.materialise(
            timeline.ask(as_events(drafts.kept), drafts.audit.kept, answer, schema), "suggestions"
        )


def _carry_over_marks(trained: People, people: People) -> None:
    """A history without a ``users`` table must not bring the bots back."""
    for number in np.flatnonzero(trained.facts["barred"]):
        if (same := people.numbers.get(trained.ids[number])) is not None:
            people.facts["barred"][same] = True


def _warn_of_mismatches(model: Model, memory: Memory, drafts: Drafts, history: Dataset) -> None:
    if model.method_name not in TRAINERS:
        return
    if early := drafts.kept.where(f"unix_micros(created_at) <= {model.trained_until}").count():
        log.warning(
            "%s from before the model's training ended (%s). Features use only earlier posts, but the weights and "
            "topics were learned from later ones too. For a fair test, train with --until.",
            counted(early, "draft is", "drafts are"),
            time_of(model.trained_until).isoformat(),
        )
    if bool(len(memory.history.follows)) != bool(history.audit.kept("follows")):
        log.warning("Only one of the training archive and the history has follows, so ust and mis differ in meaning.")

"""Lists for many drafts, on Spark."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from commintent_spark.data.as_of import as_of
from commintent_spark.data.dataset import Dataset
from commintent_spark.data.drafts import Drafts
from commintent_spark.data.people import name_columns
from commintent_spark.data.times import time_of
from commintent_spark.drafts import lists
from commintent_spark.drafts.encoder import Draft
from commintent_spark.drafts.events import UNDATED, Event
from commintent_spark.drafts.history import History
from commintent_spark.drafts.model import Memory, Model
from commintent_spark.drafts.people import People
from commintent_spark.drafts.places import SLACK_TIME
from commintent_spark.drafts.predictor import ANSWERS, MENTIONS, Predictor
from commintent_spark.drafts.resuming import resume
from commintent_spark.drafts.threads import with_threads
from commintent_spark.drafts.timeline import Timeline, as_events, logged_events, people_of, places_of
from commintent_spark.drafts.training import LEARNERS
from commintent_spark.engine.progress import log, step
from commintent_spark.engine.scratch import Scratch
from commintent_spark.text.wording import counted


@dataclass(frozen=True)
class Batch:
    """A model's predictor, with a history to ask it against."""

    model: Model
    predictor: Predictor
    memory: Memory
    past: Dataset
    people: People
    scratch: Scratch

    @classmethod
    def of(cls, model: Model, predictor: Predictor, memory: Memory, history: Dataset, scratch: Scratch) -> "Batch":
        people = _people_of(history, model, memory.people, scratch)
        model = model.without(history.leavers.spellings, model.suppression.joined(history.suppression.of_people()))
        past = as_of(history, None, model.uses_undated, scratch)
        if predictor.task == MENTIONS and predictor.name in LEARNERS:
            _warn_of_other_follows(memory, past)
        lists.check_allow_list(people, model.settings.suggest.allow)
        return cls(
            model, predictor, memory, with_threads(past, scratch) if model.derives_threads else past, people, scratch
        )

    @property
    def schema(self) -> pa.Schema:
        has_names, has_real_names = any(self.people.names), any(self.people.real_names)
        return pa.schema(
            {"post_id": pa.string(), "candidate": pa.string(), "rank": pa.int32(), "score": pa.float64()}
            | ({"probability": pa.float64()} if self.predictor.calibration else {})
            | {"reason": pa.string()}
            | dict.fromkeys(self.predictor.method.columns, pa.float64())
            | dict.fromkeys(name_columns(["candidate"], has_names, has_real_names), pa.string())
        )

    def for_drafts(self, drafts: Drafts, top: int, at_least: float | None) -> DataFrame:
        """Each draft's list, from the part of the history that is strictly before it."""
        if self.predictor.name in LEARNERS:
            _warn_of_early_drafts(self.model, drafts)
        return self.lists(as_events(_beside_their_parents(drafts.kept, self.past)), top, at_least)

    def lists(self, events: DataFrame, top: int, at_least: float | None) -> DataFrame:
        predictor, options = self.predictor, self.model.settings.suggest
        span = events.agg(F.min("micros"), F.max("micros")).collect()[0]
        first, last = (UNDATED if time is None else time for time in span)
        earlier = logged_events(self.past).where(f"micros < {last}")
        start, everyone = resume(self.memory, earlier, self.people, first, self.scratch)
        allowed = lists.allowed_people(everyone, options.allow)
        timeline = Timeline.build(earlier, replace(self.model, predictors={}), everyone, self.scratch, start)
        timeline = timeline.keeping(words=predictor.name == "ranker", questions=predictor.task == ANSWERS)
        light = timeline.shared.without_topics

        def answer(past: History, people: People, draft: Draft, event: Event) -> dict[str, list[Any]]:
            features = lists.eligible(past, people, draft, allowed, options.inactive_days)
            if light.leaves_out(event.author, people):
                features = features.of(np.zeros(0, np.int64))
            columns = lists.suggestions(predictor, features, top, at_least)
            return columns | {"post_id": [event.post_id] * len(columns["rank"])}

        with step(self.scratch.engine, "Ranking people for each draft"):
            rows = timeline.ask(events, answer, self.schema, self.scratch, places_of(self.past))
            return self.past.scratch.materialise(rows, "lists")


def _people_of(history: Dataset, model: Model, trained: People, scratch: Scratch) -> People:
    """Less those whom the model leaves out. A history without a ``users`` table must not bring the bots back."""
    people = people_of(history, model.uses_undated, scratch)
    for fact in ("barred", "departed"):
        for number in np.flatnonzero(trained.facts[fact]):
            if (same := people.numbers.get(trained.ids[number])) is not None:
                people.facts[fact][same] = True
    if not model.suppression.people:
        return people

    def is_out(number: int, user: str) -> bool:
        is_an_alias = not people.facts["listed"][number] and model.leaves_out(user, trained)
        return is_an_alias or model.suppression.has_person(
            None if user in trained.numbers else user, people.names[number]
        )

    return people.only(np.flatnonzero([not is_out(number, user) for number, user in enumerate(people.ids)]))


def _beside_their_parents(drafts: DataFrame, history: Dataset) -> DataFrame:
    """A reply is in its parent's group and thread, unless it says otherwise."""
    if drafts.where("reply_to_post IS NOT NULL").isEmpty():
        return drafts
    ids = F.array_distinct(F.array("post_id", F.regexp_replace("post_id", f".*:({SLACK_TIME})$", "$1")))
    parents = history.posts.select(
        F.explode(ids).alias("parent"), F.struct("created_at", "group", "thread_id").alias("at")
    )
    found = (
        drafts.join(parents, F.expr("reply_to_post = parent AND at.created_at < created_at"), how="inner")
        .groupBy("post_id")
        .agg(F.max("at").alias("at"))
    )
    inherited = {
        "group": F.expr("coalesce(`group`, IF(group_id IS NULL, at.`group`, NULL))"),
        # On most platforms a thread has the id of its first post.
        "thread_id": F.expr("coalesce(thread_id, IF(at IS NULL, reply_to_post, at.thread_id))"),
    }
    return drafts.join(found, "post_id", how="left").withColumns(inherited)


def _warn_of_early_drafts(model: Model, drafts: Drafts) -> None:
    if early := drafts.kept.where(f"unix_micros(created_at) <= {model.trained_until}").count():
        log.warning(
            "%s from before the model's training ended (%s). Features use only earlier posts, but the weights and "
            "topics were learned from later ones too. For a fair test, train with --until.",
            counted(early, "draft is", "drafts are"),
            time_of(model.trained_until).isoformat(),
        )


def _warn_of_other_follows(memory: Memory, history: Dataset) -> None:
    if bool(len(memory.history.follows)) != bool(history.audit.kept("follows")):
        log.warning("Only one of the training archive and the history has follows, so ust and mis differ in meaning.")

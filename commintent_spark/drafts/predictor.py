"""A method for one task, with what turns its scores into probabilities."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from commintent_spark.drafts import answers, mentions
from commintent_spark.drafts.answers.situation import situation as answer_situation
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.mentions.situation import situation as mention_situation
from commintent_spark.drafts.method import Method
from commintent_spark.kernels.arrays import Floats
from commintent_spark.learning.calibration import Gate, shares
from commintent_spark.learning.registry import class_named


class Task(NamedTuple):
    methods: Mapping[str, str]
    package: str
    situation: Callable[[Features], dict[str, float]]
    """The gate's features."""

    def method(self, name: str) -> Any:
        """Its class."""
        return class_named(name, self.methods, self.package)


MENTIONS, ANSWERS = "mentions", "answers"
TASKS = {
    MENTIONS: Task(mentions.METHODS, mentions.__name__, mention_situation),
    ANSWERS: Task(answers.METHODS, answers.__name__, answer_situation),
}


@dataclass(frozen=True)
class Predictor:
    task: str
    name: str
    method: Method
    gate: Gate | None = None
    """None if it gives no probabilities."""
    shares: tuple[float, ...] = ()
    again: float | None = None
    """For mentions, the gate of a draft that already names someone: how often such a post names another."""

    @classmethod
    def from_json(cls, task: str, saved: dict[str, Any]) -> "Predictor":
        method = TASKS[task].method(saved["method"])(**saved["parameters"])
        gate = Gate(**saved["gate"]) if saved["gate"] else None
        return cls(task, saved["method"], method, gate, tuple(saved["shares"]), saved["again"])

    def as_json(self) -> dict[str, Any]:
        parameters, gate = (
            each and {field.name: getattr(each, field.name) for field in fields(each)}
            for each in (self.method, self.gate)
        )
        return {"method": self.name, "parameters": parameters, "gate": gate, "shares": self.shares, "again": self.again}

    @property
    def notes(self) -> dict[str, Any]:
        return getattr(self.method, "notes", {})

    def probabilities(self, features: Features, scores: Floats, real: int) -> Floats:
        """For a list whose first ``real`` people the method chose. A filler's is 0."""
        assert self.gate
        if features.draft.names_someone and self.again is not None:
            anyone = self.again
        else:
            situation = TASKS[self.task].situation(features) if self.gate.features else {}
            anyone = self.gate.chance([situation[name] for name in self.gate.features], features.draft.wording)
        own = anyone * shares(list(self.shares), self.method.strengths(scores[:real]))
        return np.append(own, np.zeros(len(scores) - real))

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
from commintent_spark.learning.calibration import Gate, Shares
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
class Calibration:
    gate: Gate
    shares: Shares
    again: float | None
    """For mentions, the gate of a draft that already names someone: how often such a post names another."""


@dataclass(frozen=True)
class Predictor:
    task: str
    name: str
    method: Method
    calibration: Calibration | None = None
    """None if it gives no probabilities."""

    @classmethod
    def from_json(cls, task: str, saved: dict[str, Any]) -> "Predictor":
        method, own = TASKS[task].method(saved["method"])(**saved["parameters"]), saved["calibration"]
        calibration = own and Calibration(Gate(**own["gate"]), Shares(**own["shares"]), own["again"])
        return cls(task, saved["method"], method, calibration)

    def as_json(self) -> dict[str, Any]:
        own = self.calibration
        calibration = own and {"gate": _fields(own.gate), "shares": _fields(own.shares), "again": own.again}
        return {"method": self.name, "parameters": _fields(self.method), "calibration": calibration}

    @property
    def notes(self) -> dict[str, Any]:
        return getattr(self.method, "notes", {})

    def probabilities(self, features: Features, scores: Floats, real: int) -> Floats:
        """For a list whose first ``real`` people the method chose. A filler's is 0."""
        assert self.calibration
        gate, shares, again = self.calibration.gate, self.calibration.shares, self.calibration.again
        situation = TASKS[self.task].situation(features) if gate.features or shares.features else {}
        if features.draft.names_someone and again is not None:
            anyone = again
        else:
            anyone = gate.chance([situation[name] for name in gate.features], features.draft.wording)
        own = shares.of(self.method.strengths(scores[:real]), [situation[name] for name in shares.features])
        return np.append(anyone * own, np.zeros(len(scores) - real))


def _fields(learned: Any) -> dict[str, Any]:
    return {field.name: getattr(learned, field.name) for field in fields(learned)}

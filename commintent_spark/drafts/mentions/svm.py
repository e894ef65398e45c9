"""Jiang, Sha and Wang's model (Eq. 12), ranking by the margin. ``svm_training.py`` fits it."""

from dataclasses import dataclass

import numpy as np

from commintent_spark.drafts import reasons
from commintent_spark.drafts.features import PAPER_FEATURES, Features
from commintent_spark.drafts.method import Method
from commintent_spark.kernels.arrays import Floats
from commintent_spark.learning.scorer import top_reasons

_PHRASES = {
    "uuim": reasons.shared_interests,
    "ust": reasons.shared_neighbours,
    "mis": reasons.audience,
    "mmt": reasons.mentioned,
    "interaction": reasons.interacted,
}


@dataclass(frozen=True)
class Svm(Method):
    """margin = weights · log1p(the six features) + intercept."""

    weights: dict[str, float]
    intercept: float
    typical: dict[str, float]
    """The mean of log1p of each feature among people who were not mentioned."""

    columns = PAPER_FEATURES
    floor = -np.inf

    def score(self, features: Features) -> Floats:
        if not any(getattr(features, name).any() for name in PAPER_FEATURES if name != "mis"):
            # Fame alone says nothing about this author or draft, and recent popularity is the better guess.
            return np.full(len(features.candidates), self.floor)
        return sum(
            (self.weights[name] * np.log1p(getattr(features, name)) for name in PAPER_FEATURES),
            np.array(self.intercept),
        )

    def strengths(self, scores: Floats) -> Floats:
        return scores

    def explain(self, features: Features) -> list[str]:
        gains = {
            name: self.weights[name] * (np.log1p(getattr(features, name)) - self.typical[name]) for name in _PHRASES
        }
        return top_reasons(gains, lambda name: _PHRASES[name](features))

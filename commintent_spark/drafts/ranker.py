"""What the learned rankers for mentions and for answers share. ``lessons.py`` fits them."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from commintent_spark.drafts.features import Features
from commintent_spark.drafts.method import Method
from commintent_spark.drafts.shortlist import Shortlist
from commintent_spark.kernels.arrays import Arrays, Floats
from commintent_spark.learning.columns import as_matrix
from commintent_spark.learning.fitting import ModelSpec
from commintent_spark.learning.scorer import Scorer
from commintent_spark.learning.signals import Signals


@dataclass(frozen=True)
class Ranker(Scorer, Method):
    shortlist: ClassVar[type[Shortlist]]
    signals: ClassVar[Signals]
    rules: ClassVar[Mapping[str, str]]
    """The features that may rank alone."""
    backups: ClassVar[tuple[str, ...]] = ()
    """Signals whose phrases fill a reason, even if they did not raise the score."""

    @staticmethod
    @abstractmethod
    def specs(lists: int, seed: int) -> list[ModelSpec]:
        """The models to fit to this many lists."""

    @classmethod
    def features_of(cls, shortlist: Shortlist) -> Arrays:
        size = len(shortlist.places)
        return cls.signals.features(shortlist, np.array([0, size]), np.ones(size, bool))

    def score(self, features: Features) -> Floats:
        shortlist, scores = self.shortlist.of(features), np.zeros(len(features.candidates))
        if len(shortlist.places):
            matrix = as_matrix(self.features_of(shortlist), self.features)
            features.memo["shortlisted"] = shortlist.own.candidates, matrix
            scores[shortlist.places] = self.scores(matrix)
        return scores

    def strengths(self, scores: Floats) -> Floats:
        return self.margins_of(scores) if self.is_learned else super().strengths(scores)

    def explain(self, features: Features) -> list[str]:
        if not len(features.candidates):
            return []
        shortlisted, matrix = features.memo["shortlisted"]
        rows = matrix[(features.candidates[:, None] == shortlisted).argmax(axis=1)]
        phrases = partial(self.signals.phrases, listed=features, features=self.features, rows=rows)
        return self.reasons(rows, phrases, self.backups)

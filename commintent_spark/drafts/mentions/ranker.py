"""The learned ranker for mentions. ``ranker_training.py`` fits it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from commintent_spark.drafts.features import Features
from commintent_spark.drafts.mentions.method import Method
from commintent_spark.drafts.mentions.shortlist import Shortlist
from commintent_spark.drafts.mentions.signals import SIGNALS, features_of
from commintent_spark.kernels.arrays import Floats
from commintent_spark.learning.columns import as_matrix
from commintent_spark.learning.scorer import Scorer


@dataclass(frozen=True)
class Ranker(Scorer, Method):
    def score(self, features: Features) -> Floats:
        shortlist, scores = Shortlist(features), np.zeros(len(features.candidates))
        if len(shortlist.places):
            matrix = as_matrix(features_of(shortlist), self.features)
            features.memo["shortlisted"] = shortlist.own.candidates, matrix
            scores[shortlist.places] = self.scores(matrix)
        return scores

    def explain(self, features: Features) -> list[str]:
        if not len(features.candidates):
            return []
        shortlisted, matrix = features.memo["shortlisted"]
        rows = matrix[(features.candidates[:, None] == shortlisted).argmax(axis=1)]
        phrases = partial(SIGNALS.phrases, listed=features, features=self.features, rows=rows)
        return self.reasons(rows, phrases)

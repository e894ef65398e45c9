"""From a list's scores to the chance that each of its people is right.

That is the chance that anyone at all is right (the *gate*), times the chance that it is this one (their *share*).
Each ends in a logistic regression on examples that the models before it did not learn from (Platt scaling).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from commintent_spark.engine.machine import one_blas_thread
from commintent_spark.kernels.arrays import Floats, Ints, Mask
from commintent_spark.learning.fitting import grow
from commintent_spark.learning.forest import Forest
from commintent_spark.learning.metrics import DEPTH

# With fewer examples of either outcome, the gate is the same for every draft.
_FEWEST_OF_EACH = 50
_FEWEST_USES_OF_A_WORD, _FOLDS = 3, 3
# Scales the words' features, and so sets how strongly their weights are held near 0.
_WORD_SCALE = 0.7
_TREES = {
    "objective": "binary",
    "num_leaves": 24,
    "max_depth": 7,
    "min_data_in_leaf": 50,
    "feature_fraction": 0.5,
    "lambda_l2": 5,
    "learning_rate": 0.08,
}
_MOST_TREES, _EXAMPLES_FOR_A_TREE = 150, 60
_MOST_LOG_ODDS = 8
# The situation's many features each correct the first share a little, and only given this many lists.
_FEWEST_TO_CORRECT, _SITUATION_SCALE = 300, 0.1
_SMALL_RATE = 0.07


class Occasions(NamedTuple):
    """Drafts in the order of time, and whether anyone was right for each."""

    situations: Floats
    wordings: list[Ints]
    happened: Mask
    weights: Floats
    """How many drafts each stands for."""


@dataclass(frozen=True)
class Gate:
    """Trees on a draft's situation and on a linear model of its wording. All is plain JSON."""

    features: list[str]
    words: list[int]
    word_weights: list[float]
    forest: list[Any]
    coefficients: list[float]

    @classmethod
    def fit(cls, occasions: Occasions, features: list[str], cut: int, seed: int) -> "Gate":
        """Calibrate what was learned before ``cut`` on the rest, and then learn from all."""
        situations, wordings, happened, weights = occasions
        if min(np.bincount(happened[:cut], minlength=2)) < _FEWEST_OF_EACH:
            return cls.constant(happened, weights)

        def learned(count: int) -> "Gate":
            words, word_weights, unseen_scores = _fit_wording(wordings[:count], happened[:count])
            options = _TREES | {"num_iterations": min(_MOST_TREES, cut // _EXAMPLES_FOR_A_TREE + 10), "seed": seed}
            rows = np.column_stack([situations[:count], unseen_scores]).astype(np.float32)
            forest = [column.tolist() for column in grow(rows, happened[:count], options)]
            return cls(features, words.tolist(), word_weights.tolist(), forest, [])

        margins = learned(cut).margins(situations[cut:], wordings[cut:])
        return replace(learned(len(happened)), coefficients=_logistic(margins, happened[cut:], weights[cut:]))

    @classmethod
    def constant(cls, happened: Mask, weights: Floats) -> "Gate":
        return cls([], [], [], [], _logistic(np.zeros((len(happened), 1)), happened, weights))

    def chance(self, situation: Sequence[float], wording: Ints) -> float:
        return _chances(_log_odds(self.coefficients, self.margins(np.array([situation], np.float32), [wording])))[0]

    def margins(self, situations: Floats, wordings: Sequence[Ints]) -> Floats:
        if not self.forest:
            return np.zeros((len(wordings), 1))
        forest, weights = self._models
        scores = [sum(weights.get(word, 0) for word in own.tolist()) * _word_value(own) for own in wordings]
        return forest.scores(np.column_stack([situations, scores]))[:, None]

    @cached_property
    def _models(self) -> tuple[Forest, dict[int, float]]:
        return Forest.from_lists(self.forest), dict(zip(self.words, self.word_weights, strict=True))


class Checked(NamedTuple):
    """A list for which someone was right, listed or not. It is best first, by models that had not learned from it."""

    strengths: Floats
    labels: Mask
    situation: Floats


@dataclass(frozen=True)
class Shares:
    """A logistic model of each place on a list, and one that corrects the first by the draft's situation."""

    features: list[str]
    coefficients: list[float]
    of_the_first: list[float]

    @classmethod
    def fit(cls, lists: Sequence[Checked], features: list[str]) -> "Shares":
        lists = [each for each in lists if len(each.labels)]
        rows = np.concatenate([_standings(np.zeros(0)), *(_standings(each.strengths) for each in lists)])
        labels = np.concatenate([np.zeros(0, bool), *(each.labels for each in lists)])
        coefficients = _logistic(rows, labels, np.ones(len(rows)))
        if not features or len(lists) < _FEWEST_TO_CORRECT:
            return cls([], coefficients, [])
        is_first = rows[:, 1] == 0
        firsts = _first_rows(_log_odds(coefficients, rows[is_first]), np.array([each.situation for each in lists]))
        freedom = np.append(1, np.full(len(features), _SITUATION_SCALE))
        return cls(features, coefficients, _logistic(firsts, labels[is_first], np.ones(len(lists)), freedom))

    def of(self, strengths: Floats, situation: Sequence[float]) -> Floats:
        """They never rise down the list. ``strengths`` must hold its first ten, if it has so many."""
        log_odds = _log_odds(self.coefficients, _standings(strengths))
        if self.of_the_first and len(log_odds):
            log_odds[:1] = _log_odds(self.of_the_first, _first_rows(log_odds[:1], np.array([situation], np.float32)))
        return np.minimum.accumulate(_chances(log_odds))


def _first_rows(log_odds: Floats, situations: Floats) -> Floats:
    """Rates, counts and ages all go on a scale of logarithms."""
    return np.column_stack([log_odds, np.arcsinh(situations.astype(float) / _SMALL_RATE)])


def _standings(strengths: Floats) -> Floats:
    """Each one's strength, rank, and log odds against the first ten under a soft and a sharp softmax."""
    columns = [strengths.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS), np.log1p(np.arange(len(strengths)))]
    for sharpness in (1, 3):
        odds = np.exp(sharpness * (strengths - strengths[:1]))
        rivals, least = odds[:DEPTH].sum() - odds, np.exp(-_MOST_LOG_ODDS)
        columns.append(np.log((odds + least) / (rivals + least)))
    return np.column_stack(columns)


def _log_odds(coefficients: list[float], rows: Floats) -> Floats:
    return (rows * coefficients[1:]).sum(axis=1) + coefficients[0]


def _chances(log_odds: Floats) -> Floats:
    return (1 + np.tanh(log_odds / 2)) / 2


def _logistic(rows: Floats, labels: Mask, weights: Floats, freedom: Floats | float = 1) -> list[float]:
    """The intercept, and then the weights. Half an average example of each outcome keeps a tiny sample from 0 or 1.

    Args:
        freedom: For each column, how far from 0 its standardised weight is expected to be.
    """
    from sklearn.linear_model import LogisticRegression

    centres, spreads = (rows.mean(axis=0), rows.std(axis=0) + 1e-6) if len(rows) else np.ones((2, rows.shape[1]))
    spreads = spreads / freedom
    standardised = np.vstack([(rows - centres) / spreads, np.zeros((2, rows.shape[1]))])
    weights = np.append(weights * len(weights) / (weights.sum() or 1), [0.5, 0.5])
    with one_blas_thread():
        model = LogisticRegression(solver="newton-cholesky").fit(standardised, [*labels, False, True], weights)
    slopes = model.coef_[0] / spreads
    return [float(model.intercept_[0] - slopes @ centres), *slopes.tolist()]


def _word_value(wording: Ints) -> float:
    """A long text's words count for less."""
    return _WORD_SCALE * max(len(wording), 1) ** -0.25


def _fit_wording(wordings: list[Ints], happened: Mask) -> tuple[Ints, Floats, Floats]:
    """The words, their weights, and each example's score under weights that were learned without it."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold

    sizes = list(map(len, wordings))
    words, columns, uses = np.unique(np.concatenate(wordings), return_inverse=True, return_counts=True)
    is_kept = uses >= min(_FEWEST_USES_OF_A_WORD, uses.max())
    matrix = csr_array((np.repeat(list(map(_word_value, wordings)), sizes), columns, np.cumsum([0, *sizes])))[
        :, is_kept
    ]
    scores, weights = np.zeros(len(wordings)), np.zeros(matrix.shape[1])
    with one_blas_thread():
        for seen, unseen in StratifiedKFold(_FOLDS, shuffle=True, random_state=0).split(scores, happened):
            own = LogisticRegression(tol=1e-3).fit(matrix[seen], happened[seen]).coef_[0]
            scores[unseen], weights = matrix[unseen] @ own, weights + own / _FOLDS
    return words[is_kept], weights.round(4), scores

"""What a ranker has learned."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from commintent_spark.kernels.arrays import Floats
from commintent_spark.kernels.forest import Forest

NO_STRONG_SIGNAL = "the best of the rest, with no strong signal"
_PHRASES_IN_A_REASON = 2


def signal_of(feature: str) -> str:
    """Features are named ``signal.detail``."""
    return feature.partition(".")[0]


@dataclass(frozen=True)
class Scorer:
    """Trees, or the one feature that the guard chose in their place. Every field is plain JSON."""

    features: list[str]
    trees: list[list[Any]] | None
    rule: str
    """The feature that ranks best alone."""
    notes: dict[str, Any]
    """``used`` and ``why`` in words, the numbers behind them, and each signal's ``importance``."""

    def scores(self, rows: Floats) -> Floats:
        """Above 0, or 0 where a rule knows nothing. Those of trees are below 1, but are no probabilities."""
        if self.trees is None:
            return rows[:, self.features.index(self.rule)].astype(float)
        margins = self._forest.scores(rows)
        return (1 + margins / (1 + np.abs(margins))) / 2

    def reasons(self, rows: Floats, phrases: Callable[[str], Sequence[str]], otherwise: str) -> list[str]:
        """For each row, the phrases of the signals that raised its score most.

        Args:
            phrases: For a signal, a phrase for each row, or "" where none is true.
        """
        if self.trees is None:
            return [phrase or otherwise for phrase in phrases(signal_of(self.rule))]
        signals, membership = self._signals
        return strongest(dict(zip(signals, (self._forest.gains(rows) @ membership).T, strict=True)), phrases, otherwise)

    @cached_property
    def _forest(self) -> Forest:
        return Forest.from_lists(self.trees or [])

    @cached_property
    def _signals(self) -> tuple[list[str], Floats]:
        signals, own = np.unique(list(map(signal_of, self.features)), return_inverse=True)
        return signals.tolist(), np.eye(len(signals))[own]


def strongest(gains: Mapping[str, Floats], phrases: Callable[[str], Sequence[str]], otherwise: str) -> list[str]:
    """For each candidate, the true phrases of the two causes with the largest gains above 0."""
    causes, known, sentences = list(gains), {}, []
    for row, own in enumerate(np.stack(list(gains.values()), axis=1).tolist()):
        said: list[str] = []
        for gain, cause in sorted(zip(own, causes, strict=True), reverse=True):
            if gain <= 0 or len(said) == _PHRASES_IN_A_REASON:
                break
            if cause not in known:
                known[cause] = phrases(cause)
            if known[cause][row] and known[cause][row] not in said:
                said.append(known[cause][row])
        sentences.append("; ".join(said) or otherwise)
    return sentences

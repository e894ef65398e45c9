"""What a ranker has learned."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import Any

import numpy as np

from commintent_spark.kernels.arrays import Floats
from commintent_spark.learning.forest import Forest
from commintent_spark.learning.perceptron import Perceptron
from commintent_spark.text.wording import PHRASES_IN_A_REASON

LEARNED = "learned"


def signal_of(feature: str) -> str:
    """Features are named ``signal.detail``."""
    return feature.partition(".")[0]


@dataclass(frozen=True)
class Scorer:
    """Models whose scores are added, or the one feature that the guard chose instead. All is plain JSON."""

    features: list[str]
    forests: list[list[Any]]
    perceptrons: list[list[Any]]
    rule: str
    """The feature that ranks best alone."""
    notes: dict[str, Any]
    """``used`` and ``why`` in words, the numbers behind them, and each signal's ``importance``."""

    @property
    def fields(self) -> tuple[Any, ...]:
        return self.features, self.forests, self.perceptrons, self.rule, self.notes

    @property
    def is_learned(self) -> bool:
        return bool(self.forests or self.perceptrons)

    @staticmethod
    def margins_of(scores: Floats) -> Floats:
        """The sums of the models' scores, from which these learned ones were made."""
        return (2 * scores - 1) / (1 - np.abs(2 * scores - 1))

    def scores(self, rows: Floats) -> Floats:
        """Above 0, or 0 where a rule knows nothing. Learned ones are below 1, but are no probabilities."""
        if not self.is_learned:
            return rows[:, self.features.index(self.rule)].astype(float)
        margins = np.sum([model.scores(rows) for model in self._models], axis=0)
        return (1 + margins / (1 + np.abs(margins))) / 2

    def reasons(self, rows: Floats, phrases: Callable[[str], Sequence[str]], backups: Sequence[str] = ()) -> list[str]:
        """For each row, the phrases of the signals that raised its score most, and then those of ``backups``.

        Args:
            phrases: For a signal, a phrase for each row, or "" where none is true.
        """
        gains = self._gains(rows) if self.is_learned else {signal_of(self.rule): np.ones(len(rows))}
        return top_reasons(gains, phrases, backups)

    def importance(self, rows: Floats) -> dict[str, float]:
        """Each signal's share of what moves these rows' scores, largest first."""
        moves = {signal: float(gains.std()) for signal, gains in self._gains(rows).items()}
        ordered = sorted(moves.items(), key=lambda each: -each[1])
        return {signal: move / sum(moves.values()) for signal, move in ordered if move}

    def _gains(self, rows: Floats) -> dict[str, Floats]:
        signals, membership = self._signals
        return dict(zip(signals, (sum(model.gains(rows) for model in self._models) @ membership).T, strict=True))

    @cached_property
    def _models(self) -> list[Forest | Perceptron]:
        return [*map(Forest.from_lists, self.forests), *map(Perceptron.from_lists, self.perceptrons)]

    @cached_property
    def _signals(self) -> tuple[list[str], Floats]:
        signals, own = np.unique(list(map(signal_of, self.features)), return_inverse=True)
        return signals.tolist(), np.eye(len(signals))[own]


def top_reasons(
    gains: Mapping[str, Floats], phrases: Callable[[str], Sequence[str]], backups: Sequence[str] = ()
) -> list[str]:
    """For each candidate, the first two true phrases: of the causes with gains above 0 by size, then of ``backups``."""
    causes, known, sentences = list(gains), cache(phrases), []
    for row, own in enumerate(np.stack(list(gains.values()), axis=1).tolist()):
        said: list[str] = []
        helpful = (cause for gain, cause in sorted(zip(own, causes, strict=True), reverse=True) if gain > 0)
        for cause in chain(helpful, backups):
            if (phrase := known(cause)[row]) and phrase not in said:
                said.append(phrase)
            if len(said) == PHRASES_IN_A_REASON:
                break
        sentences.append("; ".join(said))
    return sentences

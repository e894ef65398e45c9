"""A signal is one cause of a good match. Its features, its phrase in a reason and its label are declared together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from commintent_spark.kernels.arrays import Arrays, Floats, Ints, Mask
from commintent_spark.learning.columns import leads_of, ranks_of

Details = Callable[[str], Floats]
"""Gives one of a signal's features, of the candidates who were listed."""


@dataclass(frozen=True)
class Signal[Shortlisted, Listed]:
    """A model knows each feature as ``signal.detail``."""

    name: str
    label: str
    """For the report."""
    features: Callable[[Shortlisted], Arrays]
    """By detail, with a value for each shortlisted candidate."""
    phrase: Callable[[Listed, Details], list[str]] | None = None
    """From the candidates who were listed and this signal's features of them: what is true of each, or ""."""
    rules: Mapping[str, str] = field(default_factory=dict)
    """Details that may rank alone when too little can be learned, each with its name in words."""
    ranked: tuple[str, ...] = ()
    """Details that are also given as a rank within the shortlist."""
    standardised: tuple[str, ...] = ()
    """Details that are also given as a z-score within the shortlist."""


class Signals[Shortlisted, Listed]:
    """All those of one task. The first rule of the first is used if nothing is known."""

    def __init__(self, *signals: Signal[Any, Listed]) -> None:
        self._signals = {signal.name: signal for signal in signals}
        self.labels = {signal.name: signal.label for signal in signals}
        self.rules = {f"{signal.name}.{detail}": words for signal in signals for detail, words in signal.rules.items()}
        self._ranked = [f"{each.name}.{detail}" for each in signals for detail in each.ranked]
        self._standardised = [f"{signal.name}.{detail}" for signal in signals for detail in signal.standardised]

    def features(self, shortlisted: Shortlisted, starts: Ints, is_rival: Mask) -> Arrays:
        """Every feature, for shortlists that begin at the rows ``starts``. Ranks count only the ``is_rival`` rows."""
        columns = {
            f"{name}.{detail}": values
            for name, signal in self._signals.items()
            for detail, values in signal.features(shortlisted).items()
        }
        columns |= ranks_of(columns, self._ranked, starts, is_rival) if self._ranked else {}
        return columns | leads_of(columns, self._standardised, starts, is_rival) if self._standardised else columns

    def phrases(self, name: str, listed: Listed, features: Sequence[str], rows: Floats) -> list[str]:
        """One signal's, for candidates who have these ``rows`` of these ``features``."""
        phrase = self._signals[name].phrase
        return (
            phrase(listed, lambda detail: rows[:, features.index(f"{name}.{detail}")]) if phrase else [""] * len(rows)
        )


def where_above(*cases: tuple[str, float, str]) -> Callable[[object, Details], list[str]]:
    """A phrase from ``(detail, floor, words)`` cases: the words of the first whose feature is above its floor."""

    def phrase(_: object, own: Details) -> list[str]:
        holding = zip(*((own(detail) > floor).tolist() for detail, floor, _ in cases), strict=True)
        return [cases[holds.index(True)][2] if any(holds) else "" for holds in holding]

    return phrase


def ignoring_features[Listed](phrase: Callable[[Listed], list[str]]) -> Callable[[Listed, Details], list[str]]:
    return lambda listed, _: phrase(listed)

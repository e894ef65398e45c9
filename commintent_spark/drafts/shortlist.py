"""The few people whom a ranker scores for a draft."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.traces import LAST, NEVER
from commintent_spark.drafts.ledgers.word_users import MEASURES, Likeness
from commintent_spark.kernels.arrays import Floats, Ints, as_longs
from commintent_spark.kernels.compiled import compiled


@dataclass(frozen=True)
class Shortlist(ABC):
    """One draft's shortlist. ``everyone`` is those who are eligible, in the order of their ids."""

    everyone: Features
    _lasts: dict[tuple[str, str], Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, everyone: Features) -> "Shortlist":
        return cls(everyone)

    @abstractmethod
    def sources(self) -> Iterator[Ints]:
        """The places among everyone that each source brings. Each has a fixed budget."""

    @cached_property
    def places(self) -> Ints:
        """Where the shortlisted stand among everyone."""
        return np.bincount(np.concatenate(list(self.sources()))).nonzero()[0]

    def by_traces(self, sources: Iterable[tuple[str, str, int, int]]) -> Iterator[Ints]:
        """Each is a table, its trace, the column that orders it, and a budget."""
        everyone = self.everyone
        for table, trace, column, budget in sources:
            people, rows = (everyone.candidates,) * 2 if table == "people" else everyone.entries(table)
            yield _best(self.place_of, people, everyone.history.columns(table)[trace], rows, column, budget, NEVER)

    def by_words(self, budget: int) -> Iterator[Ints]:
        for people, measures in self.likenesses.values():
            for name in ("share", "these_days"):
                yield _best(self.place_of, people, measures, np.arange(len(people)), MEASURES.index(name), budget, 0.0)

    @cached_property
    def own(self) -> Features:
        return self.everyone.of(self.everyone.candidates[self.places])

    def last(self, table: str, trace: str) -> Floats:
        """Minus the age of each one's latest event, so that more is always more. Several signals read each."""
        if (table, trace) not in self._lasts:
            self._lasts[table, trace] = self.own.traces(table, trace)[:, LAST] - self.everyone.now
        return self._lasts[table, trace]

    def authors_last(self, table: str, trace: str) -> float:
        return self.author.traces(table, trace).item(0, LAST) - self.everyone.now

    @cached_property
    def author(self) -> Features:
        return self.everyone.of(np.array([self.everyone.draft.author]))

    @cached_property
    def likenesses(self) -> dict[str, Likeness]:
        history, words, now = self.everyone.history, self.everyone.draft.words, self.everyone.now
        weights = history.writers.rarity(words) ** 2
        weights /= (weights.sum() + 1) ** 0.5
        return {
            "writes": history.writers.likeness(words, weights, now),
            "called_with": history.addressees.likeness(words, weights, now),
        }

    @cached_property
    def place_of(self) -> Ints:
        places = np.full(len(self.everyone.people), -1)
        places[self.everyone.candidates] = np.arange(len(self.everyone.candidates))
        return places

    def best_of(self, people: Ints, values: Floats, budget: int, above: float = 0) -> Ints:
        """The places of the best of those people who are eligible. Ties go to the lower id."""
        return _best(
            self.place_of,
            as_longs(people),
            np.array(values, float)[:, None],
            np.arange(len(people)),
            0,
            budget,
            float(above),
        )


@compiled
def _best(place_of: Ints, people: Ints, table: Floats, rows: Ints, column: int, budget: int, above: float) -> Ints:
    """By their ``rows`` in one column, and by insertion, since budgets are small. A place below 0 is passed over."""
    kept, kept_values, count = np.empty(budget + 1, np.int64), np.empty(budget + 1), 0
    for entry in range(len(people)):
        place, value, slot = place_of[people[entry]], table[rows[entry], column], count
        if value > above and (count < budget or value >= kept_values[budget - 1]) and place >= 0:
            while slot and (
                value > kept_values[slot - 1] or (value == kept_values[slot - 1] and place < kept[slot - 1])
            ):
                kept[slot], kept_values[slot] = kept[slot - 1], kept_values[slot - 1]
                slot -= 1
            kept[slot], kept_values[slot], count = place, value, min(count + 1, budget)
    return kept[:count]

"""The few people whom a ranker scores for a draft."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.traces import LAST, NEVER
from commintent_spark.drafts.ledgers.word_users import MEASURES, Likeness
from commintent_spark.kernels.arrays import Floats, Ints
from commintent_spark.kernels.compiled import compiled


@dataclass(frozen=True)
class Shortlist(ABC):
    """One draft's shortlist. ``everyone`` is those who are eligible, in the order of their ids."""

    everyone: Features
    _traces: dict[tuple[str, str], Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, everyone: Features) -> "Shortlist":
        return cls(everyone)

    @abstractmethod
    def sources(self) -> Iterator[Ints]:
        """The places among everyone that each source brings. Each has a fixed budget."""

    @cached_property
    def places(self) -> Ints:
        """Where the shortlisted stand among everyone."""
        return np.unique(np.concatenate(list(self.sources())))

    def by_traces(self, sources: Iterable[tuple[str, str, int, int]]) -> Iterator[Ints]:
        """Each is a table, its trace, the column that orders it, and a budget."""
        history = self.everyone.history
        for table, trace, column, budget in sources:
            people, rows = getattr(history, table).index.entries(self.everyone.owner(table))
            yield self.best_of(people, history.columns(table)[trace][rows, column], budget, above=NEVER)

    def by_words(self, budget: int) -> Iterator[Ints]:
        for people, measures in self.likenesses.values():
            for name in ("share", "these_days"):
                yield self.best_of(people, measures[:, MEASURES.index(name)], budget)

    @cached_property
    def own(self) -> Features:
        return self.everyone.of(self.everyone.candidates[self.places])

    def traces(self, table: str, trace: str) -> Floats:
        """As :meth:`Features.traces`, of the shortlisted. Several signals read each."""
        if (table, trace) not in self._traces:
            self._traces[table, trace] = self.own.traces(table, trace)
        return self._traces[table, trace]

    def last(self, table: str, trace: str) -> Floats:
        """Minus the age of each one's latest event, so that more is always more."""
        return self.traces(table, trace)[:, LAST] - self.everyone.now

    def authors_last(self, table: str, trace: str) -> float:
        return self.author.traces(table, trace)[0, LAST] - self.everyone.now

    @cached_property
    def author(self) -> Features:
        return self.everyone.of(np.array([self.everyone.draft.author]))

    @cached_property
    def likenesses(self) -> dict[str, Likeness]:
        history, words, now = self.everyone.history, self.everyone.draft.words, self.everyone.now
        weights = history.writers.rarity(words) ** 2
        weights /= np.sqrt(weights.sum() + 1)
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
        return _best(self.place_of[people], np.array(values, float), budget, float(above))


@compiled
def _best(places: Ints, values: Floats, budget: int, above: float) -> Ints:
    """By insertion, since budgets are small. A place below 0 is passed over."""
    kept, kept_values, count = np.empty(budget + 1, np.int64), np.empty(budget + 1), 0
    for entry in range(len(places)):
        place, value, slot = places[entry], values[entry], count
        if place >= 0 and value > above:
            while slot and (
                value > kept_values[slot - 1] or (value == kept_values[slot - 1] and place < kept[slot - 1])
            ):
                kept[slot], kept_values[slot] = kept[slot - 1], kept_values[slot - 1]
                slot -= 1
            kept[slot], kept_values[slot], count = place, value, min(count + 1, budget)
    return kept[:count]

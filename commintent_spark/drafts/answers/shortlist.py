"""The answer ranker's shortlist."""

from collections.abc import Iterator
from functools import cached_property

from commintent_spark.drafts.answers.precedents import Precedents, Sums
from commintent_spark.drafts.events import SECONDS_PER_DAY
from commintent_spark.drafts.features import Features
from commintent_spark.drafts.ledgers.traces import LAST, NEVER
from commintent_spark.drafts.shortlist import Shortlist
from commintent_spark.kernels.arrays import Ints

# Each source's weighing of the earlier questions, and how many people it brings.
_BY_ANSWERS = (
    ("any", 3, 15),
    ("any", 60, 30),
    ("here", 14, 20),
    ("here", 365, 25),
    ("like3", 365, 20),
    ("like5", 60, 15),
    ("authors", 60, 12),
)
_BY_TRACES = (("groups", "posted", LAST, 10), ("pairs", "heard", LAST, 6), ("pairs", "addressed", LAST, 6))
_LAST_ACTIVE, _BY_WORDS = 10, 8
# Someone who has sent nothing for this long has likely left. On earlier windows, listing them gained nothing.
_SILENT_DAYS = 180


class AnswerShortlist(Shortlist):
    @classmethod
    def of(cls, everyone: Features) -> "AnswerShortlist":
        return cls(everyone.without_gap())

    @cached_property
    def place_of(self) -> Ints:
        """As if those who have long been silent were not eligible."""
        places = super().place_of
        places[self.everyone.candidates[self.everyone.idle > _SILENT_DAYS * SECONDS_PER_DAY]] = -1
        return places

    def sources(self) -> Iterator[Ints]:
        precedents = Precedents.of(self.everyone)
        sums = precedents.answered(precedents.answerers)
        for kind, days, budget in _BY_ANSWERS:
            yield self.best_of(precedents.answerers, sums.count(kind, days), budget)
        yield from self.by_traces(_BY_TRACES)
        yield self.best_of(self.everyone.candidates, -self.everyone.idle, _LAST_ACTIVE, above=NEVER)
        yield from self.by_words(_BY_WORDS)

    @cached_property
    def answered(self) -> Sums:
        return Precedents.of(self.everyone).answered(self.own.candidates)

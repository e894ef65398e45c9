"""The answer ranker's shortlist."""

from collections.abc import Iterator
from functools import cached_property

from commintent_spark.drafts.answers.precedents import Precedents, Sums
from commintent_spark.drafts.ledgers.traces import LAST, NEVER
from commintent_spark.drafts.shortlist import Shortlist
from commintent_spark.kernels.arrays import Ints
from commintent_spark.kernels.top import best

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


class AnswerShortlist(Shortlist):
    def sources(self) -> Iterator[Ints]:
        precedents = Precedents.of(self.everyone)
        sums = precedents.answered(precedents.answerers)
        for kind, days, budget in _BY_ANSWERS:
            yield self.best_of(precedents.answerers, sums.count(kind, days), budget)
        yield from self.by_traces(_BY_TRACES)
        yield best(self.everyone.history.people["sent"][self.everyone.candidates, LAST], _LAST_ACTIVE, above=NEVER)
        yield from self.by_words(_BY_WORDS)

    @cached_property
    def answered(self) -> Sums:
        return Precedents.of(self.everyone).answered(self.own.candidates)

"""The mention ranker's shortlist."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from commintent_spark.drafts.ledgers.traces import HEATS, LAST
from commintent_spark.drafts.shortlist import Shortlist
from commintent_spark.kernels.arrays import Floats, Ints

# Each source: a table, its trace, the column that orders it, and how many people it brings.
_BY_TRACES = (
    ("threads", "posted", LAST, 30),
    ("threads", "addressed", LAST, 10),
    ("groups", "posted", LAST, 20),
    ("groups", "addressed", LAST, 8),
    ("groups", "addressed", HEATS + 1, 25),
    ("groups", "posted", HEATS + 2, 15),
    ("pairs", "addressed", LAST, 15),
    ("pairs", "addressed", HEATS + 2, 35),
    ("pairs", "heard", LAST, 15),
    ("people", "addressed", HEATS + 1, 12),
    ("people", "addressed", HEATS + 2, 12),
)
# The budgets of the other sources.
_BY_WORDS, _BY_NAME = 20, 20


class MentionShortlist(Shortlist):
    def sources(self) -> Iterator[Ints]:
        yield from self.by_traces(_BY_TRACES)
        yield from self.by_words(_BY_WORDS)
        if self.everyone.draft.hinted:
            bearers = np.flatnonzero(self.name_shares > 0)
            yield self.best_of(self.everyone.candidates[bearers], self.name_shares[bearers], _BY_NAME)

    @cached_property
    def name_shares(self) -> Floats:
        """Each term of the draft that is part of a name, shared out among the eligible who bear it."""
        shares = np.zeros(len(self.everyone.candidates))
        for bearers in self.everyone.draft.hinted:
            places = [place for place in map(self.place_of.item, bearers) if place >= 0]
            for place in places:
                shares[place] += 1 / len(places)
        return shares

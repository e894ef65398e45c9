"""The mention ranker's shortlist."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from commintent_spark.drafts.ledgers.traces import HEATS, LAST, NEVER
from commintent_spark.drafts.shortlist import Shortlist
from commintent_spark.kernels.arrays import Floats, Ints
from commintent_spark.kernels.top import best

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
)
# The budgets of the other sources.
_TRENDING, _BY_WORDS, _BY_NAME = 12, 20, 20


class MentionShortlist(Shortlist):
    def sources(self) -> Iterator[Ints]:
        yield from self.by_traces(_BY_TRACES)
        for heat in (HEATS + 1, HEATS + 2):
            yield best(
                self.everyone.history.people["addressed"][self.everyone.candidates, heat], _TRENDING, above=NEVER
            )
        yield from self.by_words(_BY_WORDS)
        yield best(self.name_shares, _BY_NAME)

    @cached_property
    def name_shares(self) -> Floats:
        """Each term of the draft that is part of a name, shared out among the eligible who bear it."""
        shares = np.zeros(len(self.everyone.candidates))
        for places in (self.place_of[bearers] for bearers in self.everyone.draft.hinted):
            shares[places[places >= 0]] += 1 / (np.count_nonzero(places >= 0) or 1)
        return shares

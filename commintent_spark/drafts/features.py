"""The one definition of every feature. u is the draft's author, and v a candidate.

Equations are those of Jiang, Sha and Wang, "Predicting User Mention Behavior in Social Networks".
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from commintent_spark.drafts.encoder import Draft
from commintent_spark.drafts.events import MICROS_PER_DAY, MICROS_PER_SECOND, SECONDS_PER_DAY, UNDATED
from commintent_spark.drafts.history import History
from commintent_spark.drafts.ledgers.growing_graph import GrowingGraph
from commintent_spark.drafts.ledgers.traces import COUNT, FIRST, LAST, log_counts
from commintent_spark.drafts.people import People
from commintent_spark.kernels.arrays import Floats, Ints, inverse

PAPER_FEATURES = ("uuim", "tutm", "ust", "mis", "mmt", "interaction")
_MINUTE_IN_DAYS = 60 / SECONDS_PER_DAY


@dataclass
class Features:
    """One value for each candidate, worked out when asked for. ``history`` must end strictly before the draft."""

    history: History
    people: People
    draft: Draft
    candidates: Ints
    memo: dict[str, Any] = field(default_factory=dict)
    """Work on this draft that is shared with :meth:`of`."""
    _found: dict[str, Ints] = field(default_factory=dict)
    _traces: dict[tuple[str, str], Floats] = field(default_factory=dict)

    def of(self, candidates: Ints) -> "Features":
        """The same question about other people."""
        return Features(self.history, self.people, self.draft, candidates, self.memo)

    def without_gap(self) -> "Features":
        """As if the draft came, at the same hour, within a day of the history's end. That may be an old export's."""
        days = (self.draft.micros - self.history.latest - 1) // MICROS_PER_DAY
        micros = self.draft.micros - (days * MICROS_PER_DAY if self.history.latest > UNDATED else 0)
        return Features(self.history, self.people, self.draft._replace(micros=micros), self.candidates, self.memo)

    @cached_property
    def uuim(self) -> Floats:
        """Eq. 1-2: the cosine of u's and v's counts of posts by topic."""
        return self._topic_cosines(self.history.people["topics"][self.draft.author])

    @cached_property
    def tutm(self) -> Floats:
        """Eq. 3-4: the cosine of the draft's topic mix and v's counts."""
        return self._topic_cosines(self.draft.mix)

    @cached_property
    def ust(self) -> Floats:
        """Eq. 5: Adamic/Adar."""
        return self.graph.adamic_adar(self.draft.author, self.candidates)

    @cached_property
    def mis(self) -> Floats:
        """Eq. 6: v's followers as given, else in ``follows``, else the people who have addressed v."""
        given = self.people.facts["followers"][self.candidates]
        return np.where(np.isnan(given), self.graph.ties["in"].sizes(self.candidates), given)

    @cached_property
    def mmt(self) -> Floats:
        """Eq. 7-10: u's mentions of v, over the days that they span, over the days since the last."""
        mentions = self.traces("pairs", "mentioned")
        span, since = (mentions[:, LAST] - mentions[:, FIRST]) / SECONDS_PER_DAY, self.mention_age / SECONDS_PER_DAY
        return mentions[:, COUNT] / np.maximum(span, 1) / np.maximum(since, _MINUTE_IN_DAYS)

    @cached_property
    def interaction(self) -> Floats:
        """Eq. 11: all that u has sent v, each kind weighted by its alpha."""
        return self.history.pairs.columns["interaction"][self._rows("pairs")]

    @cached_property
    def common_neighbours(self) -> Floats:
        return self.graph.common_neighbours(self.draft.author, self.candidates)

    @property
    def mentions(self) -> Floats:
        """How often u has mentioned v."""
        return self.traces("pairs", "mentioned")[:, COUNT]

    @property
    def mention_age(self) -> Floats:
        return self.age("pairs", "mentioned")

    @property
    def thread_age(self) -> Floats:
        return self.age("threads", "posted")

    @property
    def group_age(self) -> Floats:
        return self.age("groups", "posted")

    @cached_property
    def idle(self) -> Floats:
        """It is asked of everyone, so it reads one column where ``age`` would copy each whole trace."""
        return self.now - self.history.people["sent"][self.candidates, LAST]

    @property
    def popularity(self) -> Floats:
        """log2 of how often v has been addressed, with each time halved for every 30 days of its age."""
        return log_counts(self.traces("people", "addressed"), self.now, self.history.half_lives["people"]["addressed"])[
            :, -1
        ]

    @property
    def now(self) -> float:
        return self.draft.micros / MICROS_PER_SECOND

    @property
    def graph(self) -> GrowingGraph:
        """Follows where there are any, else the contact graph."""
        return self.history.follows if len(self.history.follows) else self.history.contacts

    def traces(self, table: str, trace: str) -> Floats:
        """Each v's trace in a table of the history: overall, with u, or in the draft's group or thread."""
        if (table, trace) not in self._traces:
            self._traces[table, trace] = self.history.columns(table)[trace].take(self._rows(table), axis=0)
        return self._traces[table, trace]

    def age(self, table: str, trace: str) -> Floats:
        """Seconds since the trace's last event."""
        return self.now - self.traces(table, trace)[:, LAST]

    def owner(self, table: str) -> int:
        """Whose rows of that ledger concern this draft."""
        if table not in self.memo:
            place = {"groups": self.draft.group, "threads": self.draft.thread}.get(table)
            self.memo[table] = self.draft.author if place is None else getattr(self.history, table).owner_of(place)
        return self.memo[table]

    def entries(self, table: str) -> tuple[Ints, Ints]:
        """Everyone in that ledger for the draft's author, group or thread, and their rows."""
        if (key := f"{table} entries") not in self.memo:
            self.memo[key] = getattr(self.history, table).index.entries(self.owner(table))
        return self.memo[key]

    def _rows(self, table: str) -> Ints:
        if table == "people":
            return self.candidates
        if table not in self._found:
            self._found[table] = getattr(self.history, table).index.find(self.owner(table), self.candidates)
        return self._found[table]

    @cached_property
    def _topic_counts(self) -> tuple[Floats, Floats]:
        counts = self.history.people["topics"].take(self.candidates, axis=0)
        return counts, inverse(np.sqrt(np.einsum("ij,ij->i", counts, counts)))

    def _topic_cosines(self, other: Floats) -> Floats:
        counts, scales = self._topic_counts
        # Unlike a BLAS product, einsum adds up each row in the same way wherever it stands.
        return np.einsum("ij,j->i", counts, other) * scales / (np.sqrt(other @ other) or 1)

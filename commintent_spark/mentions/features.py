"""The one definition of every feature. u is the draft's author, and v a candidate.

Equations are those of Jiang, Sha and Wang, "Predicting User Mention Behavior in Social Networks".
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from commintent_spark.kernels.arrays import Floats, Ints, inverse
from commintent_spark.kernels.growing_graph import GrowingGraph
from commintent_spark.kernels.ledger import PlaceLedger
from commintent_spark.mentions.encoder import Draft
from commintent_spark.mentions.events import MICROS_PER_SECOND, SECONDS_PER_DAY
from commintent_spark.mentions.history import LATELY, History
from commintent_spark.mentions.people import People

PAPER_FEATURES = ("uuim", "tutm", "ust", "mis", "mmt", "interaction")
_MINUTE_IN_DAYS = 60 / SECONDS_PER_DAY


@dataclass(frozen=True)
class Features:
    """One value for each candidate, worked out when asked for. ``history`` must end strictly before the draft."""

    history: History
    people: People
    draft: Draft
    candidates: Ints

    def of(self, candidates: Ints) -> "Features":
        """The same question about other people."""
        return Features(self.history, self.people, self.draft, candidates)

    def matrix(self, names: tuple[str, ...]) -> Floats:
        """A row for each candidate."""
        return np.stack([getattr(self, name) for name in names], axis=1, dtype=float)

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
        span = (self.pair("last_mention") - self.pair("first_mention")) / SECONDS_PER_DAY
        return (
            self.pair("mentions")
            / np.maximum(span, 1)
            / np.maximum(self.mention_age / SECONDS_PER_DAY, _MINUTE_IN_DAYS)
        )

    @cached_property
    def interaction(self) -> Floats:
        """Eq. 11: all that u has sent v, each kind weighted by its alpha."""
        return self.pair("interaction")

    @cached_property
    def common_neighbours(self) -> Floats:
        return self.graph.common_neighbours(self.draft.author, self.candidates)

    @cached_property
    def mention_age(self) -> Floats:
        """Seconds since u mentioned v. Like every age, it is infinite if that never happened."""
        return self.now - self.pair("last_mention")

    @cached_property
    def thread_age(self) -> Floats:
        """Seconds since v posted in the draft's thread."""
        return self.now - self._last_post(self.history.threads, self.draft.thread)

    @cached_property
    def group_age(self) -> Floats:
        return self.now - self._last_post(self.history.groups, self.draft.group)

    @cached_property
    def idle(self) -> Floats:
        """Seconds since v sent anything."""
        return self.now - self.history.people["last_sent"][self.candidates]

    @cached_property
    def popularity(self) -> Floats:
        """log2 of how often v has been addressed, with each time halved for every 30 days of its age."""
        return self.history.people["addressed_heat"][self.candidates] - self.now / LATELY

    @property
    def now(self) -> float:
        return self.draft.micros / MICROS_PER_SECOND

    @property
    def graph(self) -> GrowingGraph:
        """Follows where there are any, else the contact graph."""
        return self.history.follows if len(self.history.follows) else self.history.contacts

    def pair(self, column: str) -> Floats:
        """A column of ``History.pairs``, from u to each v."""
        return self.history.pairs.columns[column][self._pair_rows]

    @cached_property
    def _pair_rows(self) -> Ints:
        return self.history.pairs.index.find(self.draft.author, self.candidates)

    @cached_property
    def _topic_counts(self) -> tuple[Floats, Floats]:
        counts = self.history.people["topics"].take(self.candidates, axis=0)
        return counts, inverse(np.sqrt(np.einsum("ij,ij->i", counts, counts)))

    def _topic_cosines(self, other: Floats) -> Floats:
        counts, scales = self._topic_counts
        # Unlike a BLAS product, einsum adds up each row in the same way wherever it stands.
        return np.einsum("ij,j->i", counts, other) * scales / (np.sqrt(other @ other) or 1)

    def _last_post(self, ledger: PlaceLedger, place: int) -> Floats:
        return ledger.columns["last_post"][ledger.index.find(ledger.owner_of(place), self.candidates)]

"""A few hundred strangers for each user, and their features. The same rule serves training and prediction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from commintent_spark.contacts.ranker.embedding import unit
from commintent_spark.contacts.ranker.evidence import FAN_OUT, Evidence
from commintent_spark.contacts.ranker.sums import FACETS
from commintent_spark.kernels.arrays import Arrays, Floats, Ints, inverse, row_sizes, unit_rows
from commintent_spark.kernels.network import jaccard_index
from commintent_spark.kernels.sparse import dense_dots, row_dots, strongest, values_at
from commintent_spark.kernels.top import best
from commintent_spark.learning.columns import leads_of, ranks_of

USERS_AT_ONCE = 128
_BUDGETS = {
    "neighbours.walk": 50,
    "neighbours.recent_walk": 30,
    "network.walk": 50,
    "peers.address": 70,
    "peers.met": 40,
    "network.alike": 50,
    "network.factors": 110,
    "group.reach": 70,
    "thread.reach": 40,
    "tag.reach": 30,
    "day.reach": 40,
    "words.reach": 20,
    "words.keywords": 20,
    "together.reach": 30,
    "reacted.to_them": 30,
    "reacted.to_you": 20,
    "follows.them": 30,
    "follows.you": 20,
}
_CROWD_BUDGETS = {
    "meeting.sought_fresh": 25,
    "meeting.sought_lately": 40,
    "active.heat0": 25,
    "active.heat1": 30,
    "popular.degree": 10,
}
_CROWD_POOL = 600
_CONTACTS_WORDS = 600
_FACTOR_POOL = 20_000
_ABOUT_THE_USER = (
    "active.count",
    "active.heat1",
    "active.last",
    "active.first",
    "popular.degree",
    "meeting.seeks_lately",
    "meeting.sought_lately",
)
_RANKED = (
    "network.factors",
    "network.walk",
    "network.alike",
    "peers.address",
    "peers.met",
    "neighbours.adamic_adar",
    "neighbours.incoming",
    "group.lately",
    "thread.lately",
    "day.lately",
    "words.cosine",
    "words.keywords",
    "words.peers",
    "words.vocabulary",
    "words.of_contacts",
    "tag.cosine",
    "together.cosine",
    "meeting.sought_lately",
    "active.heat1",
)
# The user's vector, or its mean over some of their ties, against the candidate's.
_FACTORS: dict[str, tuple[str | None, str, str]] = {
    "network.factors_cosine": (None, "seekers", "sought"),
    "network.factors_back_cosine": (None, "sought", "seekers"),
    "network.seek_alike_cosine": (None, "seekers", "seekers"),
    "network.sought_alike_cosine": (None, "sought", "sought"),
}
_LIKENESS: dict[str, tuple[str | None, str, str]] = {
    "network.recent_factors": (None, "recent_seekers", "recent_sought"),
    "network.like_contacts": ("out_steps", "sought", "sought"),
    "network.like_audience": (None, "seekers", "audience_seekers"),
    "network.overall": (None, "overall", "overall"),
    "network.overall_like_contacts": ("out_steps", "overall", "overall"),
    "network.overall_like_newcomers": (None, "overall", "newcomer_overall"),
    "words.themes": (None, "words", "words"),
    "words.like_contacts": ("out_steps", "words", "words"),
    "words.like_new_contacts": ("new_ties", "words", "words"),
    "words.like_audience": (None, "words", "audience_words"),
    "words.like_newcomers": (None, "words", "newcomer_words"),
}
_PER_DEGREE = {name: f"{name}_per_degree" for name in ("network.walk", "neighbours.walk", "peers.address", "peers.met")}
_TIMES_DEMAND = {
    name: f"{name}_in_demand"
    for name in (
        *(f"{signal}.cosine" for signal in ("words", "tag", "neighbours", "group", "thread")),
        "network.seek_alike_cosine",
    )
}


@dataclass(frozen=True)
class Shortlists:
    evidence: Evidence
    users: Ints
    extra: csr_array | None = None
    """More pairs to describe, which change nothing for the others."""

    @cached_property
    def shortlisted(self) -> csr_array:
        own = csr_array(
            (np.ones(len(self.users), np.float32), self.users, np.arange(len(self.users) + 1)), shape=self._shape
        )
        known, is_open = self._own("known") + own, self.evidence.arrays["open"]
        sources = {**self._spreads, **{name: self._crowd(name) for name in _CROWD_BUDGETS}}
        parts = [
            strongest(sources[name], budget, known, is_open).tocoo()
            for name, budget in (_BUDGETS | _CROWD_BUDGETS).items()
        ]
        rows, columns = (np.concatenate([part.coords[axis] for part in parts]) for axis in (0, 1))
        return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=self._shape)

    @cached_property
    def cells(self) -> csr_array:
        """A stored entry for each pair that is described, in order."""
        cells = self.shortlisted if self.extra is None else self.shortlisted + self.extra
        cells.sort_indices()
        return cells

    @cached_property
    def rows(self) -> Ints:
        return np.repeat(np.arange(len(self.users)), row_sizes(self.cells))

    @cached_property
    def columns(self) -> Arrays:
        """Each feature of each pair, named ``signal.detail``."""
        people, candidates = self.evidence.people, self.cells.indices
        columns = {name: values[candidates] for name, values in people.items()}
        columns |= {
            f"context.{name.replace('.', '_')}": people[name][self.users][self.rows] for name in _ABOUT_THE_USER
        }
        columns |= {
            name: values_at(spread, self.cells) for name, spread in self._spreads.items() if not name.endswith(".reach")
        }
        columns |= self._graph() | self._content() | self._likeness()
        columns |= _balanced(columns)
        lists = self.cells.indptr, values_at(self.shortlisted, self.cells) > 0
        ranked = (*_RANKED, *_LIKENESS, *_PER_DEGREE.values(), *_TIMES_DEMAND.values())
        return columns | ranks_of(columns, ranked, *lists) | leads_of(columns, _RANKED, *lists)

    @cached_property
    def _spreads(self) -> dict[str, csr_array]:
        """Scores that reach out from the user, each in a bounded number of steps."""
        matrices = self.evidence.matrices
        two_steps = self._own("steps") @ matrices["steps"]
        peers = strongest(self._own("profiles_near") @ matrices["profiles_back"], FAN_OUT)
        peers = peers.multiply(peers).tocsr()
        return {
            "neighbours.walk": two_steps,
            "neighbours.recent_walk": self._own("recent_steps") @ matrices["recent_steps"],
            "network.walk": strongest(two_steps, FAN_OUT) @ matrices["steps"],
            "peers.address": peers @ matrices["out_steps"],
            "peers.met": peers @ matrices["new_ties"],
            "network.alike": self._own("profiles_near") @ matrices["alike"],
            "network.factors": self._best_by_factors(),
            **{
                f"{facet}.reach": strongest(self._own(f"{facet}_habits"), 30) @ matrices[f"{facet}_back"]
                for facet in ("group", "thread", "tag", "day", "together")
            },
            "words.reach": strongest(self._own("words"), 50) @ matrices["words_back"],
            "words.peers": strongest(self._own("keywords") @ matrices["keywords_back"], 20) @ matrices["out_steps"],
            "words.keywords": self._own("keywords") @ matrices["keywords_back"],
            "together.peers": strongest(self._own("together_unit") @ matrices["together_back"], 30)
            @ matrices["out_steps"],
            "reacted.to_them": self._own("signal"),
            "reacted.to_you": self._own("signal_back"),
            "follows.them": self._own("follow"),
            "follows.you": self._own("follow_back"),
        }

    def _graph(self) -> Arrays:
        degrees = self.evidence.people["popular.degree"]
        own, shared = degrees[self.users][self.rows], self._dots("known", "known")
        return {
            "neighbours.count": shared,
            "neighbours.eq8": shared * inverse(own),
            "neighbours.jaccard": jaccard_index(shared, own, degrees[self.cells.indices]),
            "neighbours.adamic_adar": self._dots("known_by_rarity", "known"),
            "neighbours.incoming": self._dots("known_by_rarity", "in"),
            "neighbours.cosine": self._dots("profiles", "profiles"),
            "neighbours.same_targets": self._dots("out_unit", "out_unit"),
            "neighbours.same_audience": self._dots("in_unit", "in_unit"),
            "neighbours.via_targets": self._dots("out_unit", "in_unit"),
        }

    def _content(self) -> Arrays:
        """``eq7`` is the paper's Eq. 7 for one facet, where only an exact match counts. The trees weigh the facets."""
        found = {"words.cosine": self._dots("words", "words"), "follows.same": self._dots("follow", "follow")}
        contacts_words = unit_rows(strongest(self._own("out_steps") @ self.evidence.matrices["words"], _CONTACTS_WORDS))
        found["words.of_contacts"] = row_dots(contacts_words, self.evidence.matrices["words"], self.cells)
        found["words.vocabulary"] = self._dots("vocabulary", "vocabulary")
        for facet in FACETS[1:]:
            found[f"{facet}.eq7"] = self._dots(f"{facet}_mix", f"{facet}_any")
            found[f"{facet}.alike"] = self._dots(f"{facet}_habits", f"{facet}_habits")
            found[f"{facet}.cosine"] = self._dots(f"{facet}_unit", f"{facet}_unit")
            if facet != "hour":
                found |= {
                    f"{facet}.{name}": self._dots(f"{facet}_habits", f"{facet}_{name}") for name in ("fresh", "lately")
                }
        return found

    def _best_by_factors(self) -> csr_array:
        arrays = self.evidence.arrays
        if "factor_pool" not in arrays:
            arrays["factor_pool"] = np.sort(
                best(
                    self.evidence.people["popular.people_lately"] + self.evidence.people["popular.degree"] / 10,
                    _FACTOR_POOL,
                )
            )
            pool = arrays["factor_pool"]
            arrays["pool_factors"] = (arrays["sought"][pool].T * arrays["sought_length"][pool]).astype(float)
        # In double precision, the size of a batch cannot change a rounding that matters.
        return self._same_columns(arrays["factor_pool"], arrays["seekers"][self.users] @ arrays["pool_factors"])

    def _likeness(self) -> Arrays:
        arrays, candidates = self.evidence.arrays, self.cells.indices

        def cosines(through: str | None, own: str, theirs: str) -> Floats:
            vectors = unit(self._own(through) @ arrays[own]) if through else arrays[own][self.users]
            return dense_dots(vectors, arrays[theirs], self.rows, candidates)

        found = {name: cosines(*vectors) for name, vectors in (_FACTORS | _LIKENESS).items()}
        for name, (own, theirs) in {"factors": ("seekers", "sought"), "factors_back": ("sought", "seekers")}.items():
            lengths = arrays[f"{own}_length"][self.users][self.rows] * arrays[f"{theirs}_length"][candidates]
            found[f"network.{name}"] = found[f"network.{name}_cosine"] * lengths
        return found

    def _crowd(self, name: str) -> csr_array:
        """The same few hundred people for everyone."""
        arrays, values = self.evidence.arrays, self.evidence.people[name]
        if name not in arrays:
            arrays[name] = best(values * arrays["open"], _CROWD_POOL)
        return self._same_columns(arrays[name], np.tile(values[arrays[name]], (len(self.users), 1)))

    def _same_columns(self, columns: Ints, values: Floats) -> csr_array:
        starts = np.arange(len(self.users) + 1, dtype=np.int32) * len(columns)
        return csr_array(
            (values.astype(np.float32, copy=False).ravel(), np.tile(columns.astype(np.int32), len(self.users)), starts),
            shape=self._shape,
        )

    def _dots(self, own: str, theirs: str) -> Floats:
        return row_dots(self._own(own), self.evidence.matrices[theirs], self.cells)

    def _own(self, name: str) -> csr_array:
        return self.evidence.matrices[name][self.users]

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self.users), len(self.evidence.arrays["open"])


def _balanced(columns: Arrays) -> Arrays:
    """Walks favour the well connected, and likeness ignores who is in demand. Trees cannot divide or multiply."""
    reach, demand = np.sqrt(columns["popular.degree"] + 1), np.sqrt(columns["meeting.sought_lately"] + 0.1)
    found = {name: columns[plain] / reach for plain, name in _PER_DEGREE.items()}
    return found | {name: np.maximum(columns[plain], 0) * demand for plain, name in _TIMES_DEMAND.items()}

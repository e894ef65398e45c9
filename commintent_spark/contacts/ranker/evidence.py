"""Everything that the ranker knows at one cut-off, as matrices. It grows with ties and threads, not posts.

Each matrix has a row for each user, unless it is a transpose (``back``). A *heat* is a count that decays, at the
short (0), middle (1) or long (2) half-life. Ages are in middle half-lives.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from commintent_spark.contacts.ranker.embedding import Embeddings
from commintent_spark.contacts.ranker.standing import Standing, opened
from commintent_spark.contacts.ranker.sums import FACETS, PeriodSums, Totals
from commintent_spark.kernels.arrays import Floats, Mask, inverse, row_sizes, scale_rows, unit_rows
from commintent_spark.kernels.network import adamic_adar_weights
from commintent_spark.kernels.sparse import top_entries
from commintent_spark.text.terms import inverse_frequency

FAN_OUT = 100
"""How many entries of a row a walk follows, so that a hub costs no more than anyone else."""
# What is left of something long past, so that it still outranks what never happened.
_TRACE = 1e-3
_WORDS_OF_A_USER = 300
_USERS_AT_ONCE = 2_000
# A user's vocabulary shrinks where everyone's together would hold more entries than this.
_WORDS_OF_A_VOCABULARY, _WORDS_OF_EVERYONE = 1_500, 30_000_000


@dataclass(frozen=True)
class Graph:
    """Users by users."""

    known: csr_array
    """Ones for a tie in either direction."""
    known_by_rarity: csr_array
    """The same with Adamic and Adar's weights."""
    incoming: csr_array
    out_unit: csr_array
    """Whom each addresses, by strength, as a unit row. ``in_unit`` is the same for who addresses them."""
    in_unit: csr_array
    profiles: csr_array
    """Unit rows of ties in both directions, with hubs discounted."""
    profiles_near: csr_array
    profiles_back: csr_array
    steps: csr_array
    """The transition probabilities of a random walk. ``recent_steps`` favours recent ties."""
    recent_steps: csr_array
    out_steps: csr_array
    new_ties: csr_array
    """Strangers whom each has addressed, by how lately."""
    alike: csr_array
    """Those whom the same people address."""

    @classmethod
    def of(cls, ties: Totals) -> "Graph":
        out = ties.matrix(np.ones(len(ties.rows)))
        known = (out + out.T).sign().tocsr()
        degrees = row_sizes(known)
        strength = ties.matrix(np.log1p(ties.heats[2]) + 0.05)
        both = (strength + strength.T).tocsr()
        recent = ties.matrix(np.sqrt(ties.heats[1]) + _TRACE)
        profiles = unit_rows(_scale_columns(both, 1 / np.sqrt(np.log(2 + degrees))))
        audiences = unit_rows(strength.T.tocsr())
        graph = cls(
            known=known,
            known_by_rarity=_scale_columns(known, adamic_adar_weights(degrees)),
            incoming=out.T.tocsr(),
            out_unit=unit_rows(strength),
            in_unit=audiences,
            profiles=profiles,
            profiles_near=top_entries(profiles, FAN_OUT),
            profiles_back=top_entries(profiles.T.tocsr(), 2 * FAN_OUT),
            steps=top_entries(_shares(both), FAN_OUT),
            recent_steps=top_entries(_shares((recent + recent.T).tocsr()), FAN_OUT),
            out_steps=top_entries(unit_rows(strength), FAN_OUT),
            new_ties=top_entries(ties.matrix(opened(ties) * 0.5 ** (ties.first_age / 2)), FAN_OUT),
            alike=_nearest(top_entries(audiences, FAN_OUT), top_entries(audiences.T.tocsr(), FAN_OUT)),
        )
        return _sorted(graph)


@dataclass(frozen=True)
class Words:
    """Users by hashed terms, as unit rows of tf-idf."""

    profiles: csr_array
    profiles_back: csr_array
    """It favours those who are active."""
    keywords: csr_array
    """The few that set each user most apart."""
    keywords_back: csr_array
    vocabulary: csr_array
    """Many more, with counts damped."""

    @classmethod
    def of(cls, counts: csr_array, activity: Floats) -> "Words":
        users = np.bincount(counts.indices, minlength=counts.shape[1])
        rarity = (users > 1) * (inverse_frequency(users, int(np.count_nonzero(row_sizes(counts)))) - 1)
        weights = _scale_columns(counts.sqrt(), rarity)
        profiles = unit_rows(top_entries(weights, _WORDS_OF_A_USER))
        keywords = unit_rows(top_entries(weights.power(2), _WORDS_OF_A_USER // 8))
        size = int(np.clip(_WORDS_OF_EVERYONE // counts.shape[0], FAN_OUT, _WORDS_OF_A_VOCABULARY))
        words = cls(
            profiles,
            top_entries(scale_rows(profiles, np.log1p(activity) + 0.1).T.tocsr(), FAN_OUT // 2),
            keywords,
            top_entries(keywords.T.tocsr(), FAN_OUT // 2),
            unit_rows(top_entries(_scale_columns(counts.log1p(), rarity), size)),
        )
        return _sorted(words)


@dataclass(frozen=True)
class Uses:
    """Users by the places of one facet, such as groups or threads."""

    mix: csr_array
    """The share of each user's posts that were there."""
    ever: csr_array
    fresh: csr_array
    """Each user's share of what was said there, at the short half-life. ``lately`` is at the middle one."""
    lately: csr_array
    habits: csr_array
    """As ``mix``, but recent."""
    unit: csr_array
    """Unit rows of tf-idf."""
    back: csr_array

    @classmethod
    def of(cls, totals: Totals) -> "Uses":
        def share(heat: Floats) -> csr_array:
            # Of all that was said there, and then some, so that a place that has gone quiet counts for little.
            return totals.matrix(heat / (np.bincount(totals.columns, heat, totals.shape[1]) + 1)[totals.columns])

        counts, (short, middle, long) = totals.matrix(totals.weight), totals.heats
        users = np.bincount(totals.columns, minlength=totals.shape[1])
        rarity, lately = np.log((1 + np.count_nonzero(row_sizes(counts))) / users), share(middle + _TRACE * long)
        uses = cls(
            mix=_shares(counts),
            ever=counts.sign(),
            fresh=share(short),
            lately=lately,
            habits=_shares(totals.matrix(np.sqrt(middle + 1e-2 * long))),
            unit=unit_rows(_scale_columns(totals.matrix(np.log1p(long)), rarity)),
            back=top_entries(lately.T.tocsr(), 2 * FAN_OUT),
        )
        return _sorted(uses)


@dataclass(frozen=True)
class Links:
    """Reactions or follows, from each user and to each."""

    given: csr_array
    received: csr_array

    @classmethod
    def of(cls, totals: Totals) -> "Links":
        given = totals.matrix(totals.heats[2] + _TRACE * totals.weight)
        return _sorted(cls(given, given.T.tocsr()))


@dataclass(frozen=True)
class Evidence:
    standing: Standing
    graph: Graph
    words: Words
    uses: dict[str, Uses]
    """By facet."""
    reactions: Links
    follows: Links
    embeddings: Embeddings
    is_open: Mask
    """Who may be listed."""

    @classmethod
    def at(
        cls, sums: PeriodSums, period: int, suggestible: Mask, seed: int, contacts: Totals | None = None
    ) -> "Evidence":
        """At the end of a period. ``contacts`` stands in for the real ones, when some are hidden."""
        ties = contacts or sums.tie_totals("contact", period)
        reactions, follows = (Links.of(sums.tie_totals(kind, period)) for kind in ("signal", "follow"))
        sent = sums.use_totals("sent", period) if contacts is None else ties
        standing = Standing.of(ties, sent, sums.follower_counts() + row_sizes(follows.received))
        # The words take the most room to work on, so they go first.
        words, graph = Words.of(sums.word_counts(period), standing.active.heat1), Graph.of(ties)
        uses = {facet: Uses.of(sums.use_totals(facet, period)) for facet in FACETS[1:]}
        # Before the last cut-off, someone who has yet to appear must not be listed.
        is_seen = (standing.active.count > 0) | (standing.popular.degree > 0)
        is_open = suggestible & (is_seen | (period == sums.last and contacts is None))
        liking, popular = ties.matrix(np.log1p(ties.heats[2]) + 0.1), standing.popular
        embeddings = Embeddings.of(liking, graph.in_unit, popular.people_lately + popular.degree / 10, seed)
        return cls(standing, graph, words, uses, reactions, follows, embeddings, is_open)


def _sorted[Matrices](matrices: Matrices) -> Matrices:
    """``row_dots`` searches rows."""
    for matrix in vars(matrices).values():
        matrix.sort_indices()
    return matrices


def _shares(matrix: csr_array) -> csr_array:
    return scale_rows(matrix, inverse(matrix.sum(axis=1)))


def _scale_columns(matrix: csr_array, factors: Floats) -> csr_array:
    return csr_array(
        ((matrix.data * factors[matrix.indices]).astype(np.float32), matrix.indices.copy(), matrix.indptr),
        shape=matrix.shape,
    )


def _nearest(left: csr_array, right: csr_array) -> csr_array:
    """The strongest entries of a product that would not fit whole."""
    blocks = (left[first : first + _USERS_AT_ONCE] @ right for first in range(0, left.shape[0], _USERS_AT_ONCE))
    return vstack([top_entries(block, FAN_OUT) for block in blocks], format="csr")

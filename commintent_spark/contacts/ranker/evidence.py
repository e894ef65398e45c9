"""Everything that the ranker knows at one cut-off, as matrices. It grows with ties and threads, not posts."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from commintent_spark.contacts.ranker.embedding import factors, recent_factors, themes, unit
from commintent_spark.contacts.ranker.sums import FACETS, PeriodSums, Totals
from commintent_spark.kernels.arrays import Arrays, Floats, Mask, inverse, row_sizes, scale_rows, unit_rows
from commintent_spark.kernels.network import adamic_adar_weights
from commintent_spark.kernels.sparse import strongest
from commintent_spark.text.terms import inverse_frequency

FAN_OUT = 100
"""How many entries of a row a walk follows, so that a hub costs no more than anyone else."""
_NEVER = 1e4
_WORDS_OF_A_USER = 300
_USERS_AT_ONCE = 2_000
_WORDS_OF_A_VOCABULARY, _WORDS_OF_EVERYONE = 1_500, 30_000_000
_WORD_THEMES, _OVERALL_THEMES = 64, 48


@dataclass
class Evidence:
    people: Arrays = field(default_factory=dict)
    """Features of one person, named ``signal.detail``."""
    matrices: dict[str, csr_array] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)

    @classmethod
    def at(
        cls, sums: PeriodSums, period: int, suggestible: Mask, seed: int, contacts: Totals | None = None
    ) -> "Evidence":
        """At the end of a period. ``contacts`` stands in for the real ones, when some are hidden."""
        evidence = cls()
        ties = contacts or sums.tie_totals("contact", period)
        evidence._add_people(
            ties, sums.use_totals("sent", period) if contacts is None else ties, sums.follower_counts()
        )
        # The words take the most room to work on, so they go first.
        evidence._add_words(sums.word_counts(period))
        evidence._add_graph(ties)
        for facet in FACETS[1:]:
            evidence._add_facet(facet, sums.use_totals(facet, period))
        evidence._add_vectors(ties, seed)
        for kind in ("signal", "follow"):
            totals = sums.tie_totals(kind, period)
            evidence.matrices[kind] = totals.matrix(totals.heats[2] + 1e-3 * totals.weight)
            evidence.matrices[f"{kind}_back"] = evidence.matrices[kind].T.tocsr()
        evidence.people["popular.followers"] += row_sizes(evidence.matrices["follow_back"])
        # Before the last cut-off, someone who has yet to appear must not be listed.
        is_seen = (evidence.people["active.count"] > 0) | (row_sizes(evidence.matrices["known"]) > 0)
        evidence.arrays["open"] = suggestible & (is_seen | (period == sums.last and contacts is None))
        for matrix in evidence.matrices.values():
            matrix.sort_indices()
        return evidence

    def _add_people(self, ties: Totals, sent: Totals, followers: Floats) -> None:
        size = ties.shape[0]

        def add(signal: str, people: np.ndarray, totals: Totals) -> None:
            last, first = np.full(size, _NEVER), np.zeros(size)
            np.minimum.at(last, people, totals.last_age)
            np.maximum.at(first, people, totals.first_age)
            self.people |= {
                f"{signal}.count": np.bincount(people, totals.weight, size),
                f"{signal}.last": -last,
                f"{signal}.first": first,
            }
            self.people |= {
                f"{signal}.heat{number}": np.bincount(people, heat, size) for number, heat in enumerate(totals.heats)
            }

        add("active", sent.rows, sent)
        add("popular", ties.columns, ties)
        opened = _opened(ties)
        for name, speed in (("fresh", 4), ("lately", 0.7), ("ever", 0.12)):
            self.people[f"meeting.sought_{name}"] = np.bincount(
                ties.columns, opened * 0.5 ** (speed * ties.first_age), size
            )
            self.people[f"meeting.seeks_{name}"] = np.bincount(
                ties.rows, opened * 0.5 ** (speed * ties.first_age), size
            )
        self.people |= {
            "popular.in_degree": np.bincount(ties.columns, minlength=size),
            "popular.people_lately": np.bincount(ties.columns, 0.5**ties.last_age, size),
            "popular.followers": followers,
            "popular.once_only": np.bincount(ties.columns, ties.weight <= 1, size)
            / (np.bincount(ties.columns, minlength=size) + 2),
            "active.out_degree": np.bincount(ties.rows, minlength=size),
            "popular.per_post": self.people["popular.heat2"] / (self.people["active.heat2"] + 3),
            "meeting.per_post": self.people["meeting.sought_ever"] / (self.people["active.heat2"] + 3),
            "meeting.share": self.people["meeting.sought_ever"] / (self.people["popular.heat2"] + 3),
        }

    def _add_graph(self, ties: Totals) -> None:
        out = ties.matrix(np.ones(len(ties.rows)))
        known = (out + out.T).sign().tocsr()
        degrees = row_sizes(known)
        strength = ties.matrix(np.log1p(ties.heats[2]) + 0.05)
        both = (strength + strength.T).tocsr()
        recent = ties.matrix(np.sqrt(ties.heats[1]) + 1e-3)
        profiles = unit_rows(_scale_columns(both, 1 / np.sqrt(np.log(2 + degrees))))
        audiences = unit_rows(strength.T.tocsr())
        self.people["popular.degree"] = degrees
        self.matrices |= {
            "known": known,
            "known_by_rarity": _scale_columns(known, adamic_adar_weights(degrees)),
            "in": out.T.tocsr(),
            "out_unit": unit_rows(strength),
            "in_unit": audiences,
            "profiles": profiles,
            "profiles_near": strongest(profiles, FAN_OUT),
            "profiles_back": strongest(profiles.T.tocsr(), 2 * FAN_OUT),
            "steps": strongest(_shares(both), FAN_OUT),
            "recent_steps": strongest(_shares((recent + recent.T).tocsr()), FAN_OUT),
            "out_steps": strongest(unit_rows(strength), FAN_OUT),
            "new_ties": strongest(ties.matrix(_opened(ties) * 0.5 ** (ties.first_age / 2)), FAN_OUT),
            "alike": _nearest(strongest(audiences, FAN_OUT), strongest(audiences.T.tocsr(), FAN_OUT)),
        }

    def _add_vectors(self, ties: Totals, seed: int) -> None:
        seekers, sought = factors(ties.matrix(np.log1p(ties.heats[2]) + 0.1), seed)
        self.arrays["recent_seekers"], self.arrays["recent_sought"] = recent_factors(
            ties.matrix(0.5 ** (ties.last_age / 4)), seed
        )
        vocabulary = self.matrices["vocabulary"]
        words = themes(vocabulary, _WORD_THEMES, seed)
        parts = [self.matrices[f"{name}_unit"] for name in ("thread", "tag", "together", "group")]
        overall = themes(hstack([self.matrices["profiles"], vocabulary, *parts], format="csr"), _OVERALL_THEMES, seed)
        audiences, newcomers = self.matrices["in_unit"], self.matrices["new_ties"].T
        self.arrays |= {
            "seekers": unit(seekers),
            "sought": unit(sought),
            "seekers_length": np.linalg.norm(seekers, axis=1),
            "sought_length": np.linalg.norm(sought, axis=1),
            "audience_seekers": unit(audiences @ unit(seekers)),
            "words": words,
            "audience_words": unit(audiences @ words),
            "newcomer_words": unit(newcomers @ words),
            "overall": overall,
            "newcomer_overall": unit(newcomers @ overall),
        }

    def _add_facet(self, facet: str, totals: Totals) -> None:
        counts = totals.matrix(totals.weight)
        self.matrices |= {f"{facet}_mix": _shares(counts), f"{facet}_any": counts.sign()}
        for name, heat in (("fresh", totals.heats[0]), ("lately", totals.heats[1] + 1e-3 * totals.heats[2])):
            # Of all that was said there, and then some, so that a place that has gone quiet counts for little.
            crowd = np.bincount(totals.columns, heat, totals.shape[1]) + 1
            self.matrices[f"{facet}_{name}"] = totals.matrix(heat / crowd[totals.columns])
        self.matrices[f"{facet}_habits"] = _shares(totals.matrix(np.sqrt(totals.heats[1] + 1e-2 * totals.heats[2])))
        rarity = np.log(
            (1 + np.count_nonzero(row_sizes(counts))) / np.bincount(totals.columns, minlength=totals.shape[1])
        )
        self.matrices[f"{facet}_unit"] = unit_rows(_scale_columns(totals.matrix(np.log1p(totals.heats[2])), rarity))
        self.matrices[f"{facet}_back"] = strongest(self.matrices[f"{facet}_lately"].T.tocsr(), 2 * FAN_OUT)

    def _add_words(self, counts: csr_array) -> None:
        users = np.bincount(counts.indices, minlength=counts.shape[1])
        rarity = (users > 1) * (inverse_frequency(users, int(np.count_nonzero(row_sizes(counts)))) - 1)
        weights = _scale_columns(counts.sqrt(), rarity)
        profiles = unit_rows(strongest(weights, _WORDS_OF_A_USER))
        self.matrices["keywords"] = unit_rows(strongest(weights.power(2), _WORDS_OF_A_USER // 8))
        self.matrices["keywords_back"] = strongest(self.matrices["keywords"].T.tocsr(), FAN_OUT // 2)
        liveliness = np.log1p(self.people["active.heat1"]) + 0.1
        self.matrices |= {
            "words": profiles,
            "words_back": strongest(scale_rows(profiles, liveliness).T.tocsr(), FAN_OUT // 2),
        }
        size = int(np.clip(_WORDS_OF_EVERYONE // counts.shape[0], FAN_OUT, _WORDS_OF_A_VOCABULARY))
        self.matrices["vocabulary"] = unit_rows(strongest(_scale_columns(counts.log1p(), rarity), size))


def _opened(ties: Totals) -> Mask:
    """Whether each edge came no later than its reverse, and so was addressed to a stranger."""
    cells = ties.rows.astype(np.int64) * ties.shape[0] + ties.columns
    reverse = ties.columns.astype(np.int64) * ties.shape[0] + ties.rows
    places = np.searchsorted(cells, reverse) % max(len(cells), 1)
    return (cells[places] != reverse) | (ties.first_age >= ties.first_age[places])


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
    return vstack([strongest(block, FAN_OUT) for block in blocks], format="csr")

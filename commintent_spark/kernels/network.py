"""Scores that come from the contact graph, for some users against everyone.

Each returns a dense array with a row for each of ``users``. Γ(u) is u's neighbours.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from commintent_spark.kernels.arrays import Floats, Ints, inverse, row_sizes, scale_rows
from commintent_spark.kernels.sparse import paired_dots
from commintent_spark.settings import Direction

_REVERSE: dict[Direction, Direction] = {"out": "in", "in": "out", "both": "both"}
# So few walks at once stay in the processor's cache.
_WALKS_AT_ONCE = 32


def adamic_adar_weights(degrees: Ints) -> Floats:
    """1 / ln(degree), and 0 for someone with one neighbour, whom no two people share."""
    return inverse(np.log(np.maximum(degrees, 1)))


def jaccard_index(shared: Floats, first: Ints | int, second: Ints) -> Floats:
    """From the sizes of two sets and of their intersection."""
    return shared / np.maximum(first + second - shared, 1)


@dataclass(frozen=True)
class Network:
    decayed: csr_array
    """From each user to those they addressed, weighted by how often and how lately."""
    ties: dict[Direction, csr_array]
    """Γ in each direction, as ones."""
    direction: Direction
    """The edges that make Γ of a user."""
    candidate_direction: Direction
    """The edges that make Γ of a candidate."""

    @classmethod
    def of(
        cls, decayed: csr_array, direction: Direction = "both", candidate_direction: Direction = "both"
    ) -> "Network":
        out = decayed.sign()
        ties: dict[Direction, csr_array] = {"out": out, "in": out.T.tocsr(), "both": (out + out.T).sign().tocsr()}
        return cls(decayed, ties, direction, candidate_direction)

    def degrees(self, direction: Direction) -> Ints:
        return row_sizes(self.ties[direction])

    def mutual_contacts(self, users: Ints, others: Ints) -> Floats:
        """How many neighbours each pair shares, in either direction."""
        distinct, rows = np.unique(users, return_inverse=True)
        return paired_dots(self._both_sorted[distinct], self._both_sorted, rows, others)

    @cached_property
    def _both_sorted(self) -> csr_array:
        return self.ties["both"].astype(np.float32).sorted_indices()

    def common_neighbours(self, users: Ints, weights: Floats | None = None) -> Floats:
        """|Γ(u) ∩ Γ(v)|, or the sum of ``weights`` over it."""
        own = self.ties[self.direction][users]
        if weights is not None:
            own.data = weights[own.indices]
        return (own @ self.ties[_REVERSE[self.candidate_direction]]).toarray()

    def network_proximity(self, users: Ints) -> Floats:
        """|Γ(u) ∩ Γ(v)| / |Γ(u)|, and 0 if Γ(u) is empty (Chelmis and Prasanna, Eq. 8)."""
        return self.common_neighbours(users) * inverse(self.degrees(self.direction)[users])[:, None]

    def jaccard(self, users: Ints) -> Floats:
        """|Γ(u) ∩ Γ(v)| / |Γ(u) ∪ Γ(v)|."""
        own = self.degrees(self.direction)[users, None]
        return jaccard_index(self.common_neighbours(users), own, self.degrees(self.candidate_direction))

    def adamic_adar(self, users: Ints) -> Floats:
        """The sum of 1 / ln(degree) over shared neighbours, whose degree counts both directions."""
        return self.common_neighbours(users, adamic_adar_weights(self.degrees("both")))

    def preferential_attachment(self, users: Ints) -> Floats:
        """|Γ(u)| · |Γ(v)|."""
        return np.outer(self.degrees(self.direction)[users].astype(float), self.degrees(self.candidate_direction))

    def katz(self, users: Ints, beta: float, steps: int) -> Floats:
        """The sum of beta ** length over the walks from u to v of up to ``steps`` steps."""
        step = beta * self.ties[_REVERSE[self.direction]]
        scores = np.zeros((len(users), step.shape[0]))
        for rows, walks in self._starts(users, np.float64):
            total = np.zeros_like(walks)
            for _ in range(steps):
                walks = step @ walks
                total += walks
            scores[rows] = total.T
        return scores

    def hops(self, users: Ints) -> Floats:
        """The length of the shortest path, or infinity."""
        from scipy.sparse.csgraph import dijkstra

        return dijkstra(self.ties[self.direction], indices=users, unweighted=True)

    def pagerank(self, users: Ints, damping: float, steps: int) -> Floats:
        """Where a walk spends its time if it follows decayed edges, and restarts at u with chance 1 - ``damping``.

        A walk also restarts at a dead end, which comes to rescaling each row to sum to 1.
        """
        step = self._transitions * np.float32(damping)
        scores = np.zeros((len(users), step.shape[0]))
        for rows, visits in self._starts(users, np.float32):
            homes = users[rows], np.arange(visits.shape[1])
            for _ in range(steps):
                visits = step @ visits
                visits[homes] += 1
            scores[rows] = visits.T
        return scores / scores.sum(axis=1, keepdims=True)

    @cached_property
    def _transitions(self) -> csr_array:
        """To each user from each user."""
        weights = {"out": self.decayed, "in": self.decayed.T, "both": self.decayed + self.decayed.T}[
            self.direction
        ].tocsr()
        return scale_rows(weights, inverse(weights.sum(axis=1))).T.tocsr().astype(np.float32)

    def _starts(self, users: Ints, dtype: type) -> Iterator[tuple[slice, Floats]]:
        """A few users at a time, each as a column with a one at their own place."""
        for first in range(0, len(users), _WALKS_AT_ONCE):
            rows = slice(first, first + _WALKS_AT_ONCE)
            columns: Floats = np.zeros((self.decayed.shape[0], len(users[rows])), dtype)
            columns[users[rows], np.arange(columns.shape[1])] = 1
            yield rows, columns

"""Choosing pairs so that nobody has more than their quota. No Spark."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from commintent_spark.contacts.introductions.interests import Interests
from commintent_spark.contacts.introductions.rules import Rules
from commintent_spark.kernels.arrays import Floats, Ints, Mask

AFFINITY_WEIGHT = 0.1
"""Of two people's cosine, beside a method's score of at most 1. On earlier windows, more cost the learned ranker."""
BLOCK = 1_500
"""People who are compared all with all. In a larger pool, those of like interests share a block."""
SHORTLISTS = pa.schema({"user": pa.int32(), "candidate": pa.int32(), "score": pa.float64(), "affinity": pa.float64()})
_PAIRS_AT_ONCE = 10_000
# What a host's habit of answering newcomers multiplies, beside their affinity.
_LEAST_AFFINITY = 0.05


@dataclass(frozen=True)
class Pairs:
    ends: Ints
    """A row of two users for each pair."""
    scores: Floats

    @classmethod
    def none(cls) -> "Pairs":
        return cls(np.zeros((0, 2), np.int64), np.zeros(0))

    @classmethod
    def joined(cls, *parts: "Pairs") -> "Pairs":
        return cls(np.concatenate([part.ends for part in parts]), np.concatenate([part.scores for part in parts]))

    def __getitem__(self, rows: Ints | Mask) -> "Pairs":
        return Pairs(self.ends[rows], self.scores[rows])

    def counts(self, size: int) -> Ints:
        return np.bincount(self.ends.ravel(), minlength=size)

    def matrix(self, size: int) -> csr_array:
        """True for each pair, both ways."""
        return csr_array((np.ones(self.ends.size, bool), (self.ends.ravel(), self.ends[:, ::-1].ravel())), (size, size))


def mutual(lists: pa.Table, best_score: float, size: int) -> Pairs:
    """Each pair that is on a shortlist, once. A direction that is on none scores 0."""
    users, candidates, scores, affinities = (lists[name].to_numpy() for name in SHORTLISTS.names)
    keys = np.minimum(users, candidates).astype(np.int64) * size + np.maximum(users, candidates)
    distinct, first, pair = np.unique(keys, return_index=True, return_inverse=True)
    means = np.bincount(pair, scores, len(distinct)) / 2 / best_score
    return Pairs(np.column_stack(np.divmod(distinct, size)), means + AFFINITY_WEIGHT * affinities[first])


def greedy(candidates: Pairs, room: Ints) -> Pairs:
    """The best pair of two who have room, again and again. It uses up ``room``.

    On earlier windows, a linear program over the same pairs found no more who went on to talk, and took far longer.
    """
    order, chosen = np.argsort(-candidates.scores, kind="stable"), []
    for first in range(0, len(order), _PAIRS_AT_ONCE):
        rows = order[first : first + _PAIRS_AT_ONCE]
        rows = rows[room[candidates.ends[rows]].all(axis=1)]
        for row, (one, other) in zip(rows.tolist(), candidates.ends[rows].tolist(), strict=True):
            if room[one] and room[other]:
                room[one] -= 1
                room[other] -= 1
                chosen.append(row)
    return candidates[np.array(chosen, np.int64)]


def welcome(rules: Rules, interests: Interests, is_new: Mask) -> Pairs:
    """A host for each newcomer, before the best are taken. No host gets two, so a wave of joiners floods nobody."""
    room, found = np.minimum(rules.quota, 1), [Pairs.none()]
    for newcomers, hosts in _blocks(rules, interests, (room > 0) & is_new, (room > 0) & ~is_new):
        found.append(greedy(_by_affinity(rules.allow(newcomers, hosts), interests, is_new, newcomers, hosts), room))
    return Pairs.joined(*found)


def fill(pairs: Pairs, rules: Rules, interests: Interests, is_new: Mask) -> Pairs:
    """With those who still have room paired by what they have in common."""
    room, taken = rules.quota - pairs.counts(len(is_new)), pairs.matrix(len(is_new))
    found = [pairs]
    for people, _ in _blocks(rules, interests, room > 0, room > 0):
        is_free = np.triu(rules.allow(people, people) & ~taken[people][:, people].toarray())
        found.append(greedy(_by_affinity(is_free, interests, is_new, people, people), room))
    return Pairs.joined(*found)


def _by_affinity(is_free: Mask, interests: Interests, is_new: Mask, rows: Ints, columns: Ints) -> Pairs:
    first, second = is_free.nonzero()
    scores = affinity_scores(interests, is_new, rows, columns)[first, second]
    return Pairs(np.column_stack([rows[first], columns[second]]), scores)


def affinity_scores(interests: Interests, is_new: Mask, rows: Ints, columns: Ints) -> Floats:
    habits = [np.log1p(interests.newcomers_answered[people]) for people in (rows, columns)]
    welcomes = np.outer(is_new[rows], habits[1]) + np.outer(habits[0], is_new[columns])
    return AFFINITY_WEIGHT * (interests.affinity(rows, columns) + _LEAST_AFFINITY) * (1 + welcomes)


def _blocks(rules: Rules, interests: Interests, left: Mask, right: Mask) -> Iterator[tuple[Ints, Ints]]:
    """Two sets of people in matching parts. Each part is of one pool, and near in clock and interests."""

    def in_order(is_in: Mask) -> dict[int, Ints]:
        people = np.flatnonzero(is_in)
        people = people[np.lexsort((interests.main(people), rules.clock[people]))]
        return by_pool(rules.pool[people], people)

    others = in_order(right)
    for pool, own in in_order(left).items():
        if pool in others:
            parts = min(-(-max(len(own), len(others[pool])) // BLOCK), len(own), len(others[pool]))
            yield from zip(np.array_split(own, parts), np.array_split(others[pool], parts), strict=True)


def by_pool(pools: Ints, items: Ints) -> dict[int, Ints]:
    """Each keeps their order."""
    order = np.argsort(pools, kind="stable")
    distinct, starts = np.unique(pools[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(items[order], starts)[1:], strict=True))

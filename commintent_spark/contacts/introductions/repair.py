"""Mending what a greedy pairing leaves: short alternating paths, and turns for those who were left out. No Spark."""

from dataclasses import dataclass

import numpy as np

from commintent_spark.contacts.introductions import pairing
from commintent_spark.contacts.introductions.interests import Interests
from commintent_spark.contacts.introductions.pairing import Pairs, affinity_scores, by_pool, fill
from commintent_spark.contacts.introductions.rules import Rules
from commintent_spark.kernels.arrays import Floats, Ints, Mask

_PASSES = 4


def repair(pairs: Pairs, rules: Rules, interests: Interests, is_new: Mask, earlier: Ints) -> Pairs:
    """With pairs taken apart, where that gives a partner to more people, or to someone who is more in need.

    Args:
        earlier: How many introductions each has had before.
    """
    for _ in range(_PASSES):
        before, pairs = pairs, fill(_exchanged(pairs, rules, interests, is_new, earlier), rules, interests, is_new)
        if len(pairs.scores) == len(before.scores):
            break
    return pairs


def _exchanged(pairs: Pairs, rules: Rules, interests: Interests, is_new: Mask, earlier: Ints) -> Pairs:
    """Those who have room are taken a part at a time, each with some of its pool's weakest pairs."""
    size = len(is_new)
    counts, taken, found = pairs.counts(size), pairs.matrix(size), []
    is_owed = earlier < np.median(earlier[rules.quota > 0]) if rules.quota.any() else earlier < 0
    is_kept, weakest_first = np.ones(len(pairs.scores), bool), np.argsort(pairs.scores, kind="stable")
    pairs_of = by_pool(rules.pool[pairs.ends[weakest_first, 0]], weakest_first)
    waiting = np.flatnonzero(counts < rules.quota)
    for pool, short in by_pool(rules.pool[waiting], waiting).items():
        parts, own = -(-len(short) * 3 // pairing.BLOCK), pairs_of.get(pool, short[:0])
        for part in range(parts):
            rows, seekers = own[part::parts][: pairing.BLOCK], short[part::parts]
            people = np.union1d(seekers, pairs.ends[rows])
            is_free = rules.allow(people, people) & ~taken[people][:, people].toarray()
            exchange = _Exchange(
                Pairs(np.searchsorted(people, pairs.ends[rows]), pairs.scores[rows]),
                is_free,
                affinity_scores(interests, is_new, people, people),
                counts[people],
                rules.quota[people],
                earlier[people],
            )
            exchange.serve(np.searchsorted(people, seekers), is_owed[people])
            is_kept[rows], counts[people] = False, exchange.counts
            found.append(Pairs(people[exchange.pairs.ends], exchange.pairs.scores))
    repaired = Pairs.joined(pairs[is_kept], *found)
    # Two parts can each come upon one pair.
    return repaired[np.unique(np.sort(repaired.ends) @ [size, 1], return_index=True)[1]]


@dataclass
class _Exchange:
    """Some people, numbered from 0, and some of their pairs."""

    pairs: Pairs
    is_free: Mask
    scores: Floats
    counts: Ints
    quota: Ints
    earlier: Ints

    def serve(self, seekers: Ints, is_owed: Mask) -> None:
        seekers = seekers[np.lexsort((self.earlier[seekers], self.counts[seekers]))]
        for seeker in seekers:
            while self.counts[seeker] < self.quota[seeker] and self._add(seeker, seekers):
                pass
        for seeker in seekers:
            while self.counts[seeker] < self.quota[seeker] and self._take_over(seeker, is_owed[seeker]):
                pass

    def _add(self, seeker: int, seekers: Ints) -> bool:
        """One more pair: with another who has room, or by sharing out the two ends of a pair with them."""
        room = self.quota - self.counts
        others = seekers[room[seekers] > (seekers == seeker)]
        if len(free := others[self.is_free[seeker, others]]):
            self._change(None, (seeker, free[self.scores[seeker, free].argmax()]))
            return True
        near, far, scores = self._either_way()
        for other in others[:: len(others) // 8 + 1]:
            if len(ways := np.flatnonzero(self.is_free[seeker, near] & self.is_free[other, far])):
                gains = self.scores[seeker, near[ways]] + self.scores[other, far[ways]] - scores[ways]
                way = ways[gains.argmax()]
                self._change(way // 2, (seeker, near[way]), (other, far[way]))
                return True
        return False

    def _take_over(self, seeker: int, is_owed: bool) -> bool:
        """The place of someone who would still have more, or as many after more in the past."""
        near, far, scores = self._either_way()
        spare = self.counts[far] - 1 - self.counts[seeker]
        is_fair = (spare > 0) | ((spare == 0) & is_owed & (self.earlier[far] > self.earlier[seeker]))
        if len(ways := np.flatnonzero(self.is_free[seeker, near] & is_fair)):
            way = ways[(self.scores[seeker, near[ways]] - scores[ways]).argmax()]
            self._change(way // 2, (seeker, near[way]))
        return bool(len(ways))

    def _either_way(self) -> tuple[Ints, Ints, Floats]:
        return self.pairs.ends.ravel(), self.pairs.ends[:, ::-1].ravel(), np.repeat(self.pairs.scores, 2)

    def _change(self, dropped: int | None, *added: tuple[int, int]) -> None:
        if dropped is not None:
            self.counts[self.pairs.ends[dropped]] -= 1
            self.pairs = self.pairs[np.arange(len(self.pairs.scores)) != dropped]
        ends = np.array(added)
        np.add.at(self.counts, ends.ravel(), 1)
        self.is_free[ends[:, 0], ends[:, 1]] = self.is_free[ends[:, 1], ends[:, 0]] = False
        self.pairs = Pairs.joined(self.pairs, Pairs(ends, self.scores[ends[:, 0], ends[:, 1]]))

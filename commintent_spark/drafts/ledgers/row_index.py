"""Row numbers for (owner, key) pairs, in arrays that grow.

Each owner has a hash table of its own in one shared pool. A pair is found at once, and an owner's keys lie
side by side, so listing them is a scan. A full table moves to the end of the pool at twice the size.
"""

from typing import NamedTuple

import numpy as np

from commintent_spark.kernels.arrays import Floats, Ints, as_longs, with_room
from commintent_spark.kernels.compiled import compiled

ABSENT = 0
"""The row of a pair that was never added. Real rows start at 1."""

_FREE = -1
_START, _CAPACITY, _SIZE = range(3)
_SLOTS_USED, _PAIRS = range(2)


class _Pool(NamedTuple):
    tables: Ints
    """For each owner: where its table starts, its capacity and its size."""
    keys: Ints
    rows: Ints
    totals: Ints


class RowIndex:
    """Owners are small whole numbers, and keys are any that are not negative. Negative ones are never present."""

    def __init__(self) -> None:
        self._pool = _Pool(
            np.zeros((0, 3), np.int64), np.full(64, _FREE, np.int64), np.zeros(64, np.int32), np.zeros(2, np.int64)
        )

    def __len__(self) -> int:
        return int(self._pool.totals[_PAIRS])

    def add(self, owners: Ints, keys: Ints) -> Ints:
        """The row of each pair. New pairs are numbered as they come."""
        owners, keys, rows, done = as_longs(owners), as_longs(keys), np.empty(len(keys), np.int64), 0
        if len(owners) and (last := owners.max()) >= len(self._pool.tables):
            self._pool = self._pool._replace(tables=with_room(self._pool.tables, last + 1, 0))
        while (done := _add(self._pool, owners, keys, rows, done)) < len(keys):
            slots = len(self._pool.keys) + 1
            self._pool = self._pool._replace(
                keys=with_room(self._pool.keys, slots, _FREE), rows=with_room(self._pool.rows, slots, ABSENT)
            )
        return rows

    def find(self, owner: int, keys: Ints) -> Ints:
        """The row of ``owner`` with each key, or ``ABSENT``."""
        return _find(self._pool, int(owner), as_longs(keys))

    def entries(self, owner: int) -> tuple[Ints, Ints]:
        """The keys and rows of one owner, in no set order."""
        return _entries(self._pool, int(owner))

    def entries_of(self, owners: Ints) -> tuple[Ints, Ints, Ints]:
        """For each key of each of these owners in turn: the owner's place among them, the key and the row."""
        return _entries_of(self._pool, as_longs(owners))

    def sizes(self, owners: Ints) -> Ints:
        """How many keys each owner has."""
        return _sizes(self._pool, as_longs(owners))

    def pairs(self) -> tuple[Ints, Ints]:
        """Every owner and key, in the order of their rows. Adding them to a new index restores this one."""
        owners, keys = np.empty((2, len(self)), np.int64)
        _list_pairs(self._pool, owners, keys)
        return owners, keys

    def sums_over_shared(self, owners: Ints, keys: Ints, weights: Floats) -> Floats:
        """For each owner, the sum of ``weights`` over those of the distinct ``keys`` that it has."""
        return _sums_over_shared(self._pool, as_longs(owners), as_longs(keys), np.array(weights, float))


@compiled
def _slot(keys: Ints, start: int, capacity: int, key: int) -> int:
    """Where the key is, or where it would go."""
    place = np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & (capacity - 1)
    while keys[start + place] != _FREE and keys[start + place] != key:
        place = (place + 1) & (capacity - 1)
    return start + place  # type: ignore[return-value]


@compiled
def _add(pool: _Pool, owners: Ints, keys: Ints, found: Ints, first: int) -> int:
    """Returns how far it got before the pool ran out."""
    tables, slots, rows, totals = pool
    for pair in range(first, len(keys)):
        owner = owners[pair]
        start, capacity = tables[owner, _START], tables[owner, _CAPACITY]
        if 4 * (tables[owner, _SIZE] + 1) > 3 * capacity:
            new_start, new_capacity = totals[_SLOTS_USED], max(2 * capacity, 4)
            if new_start + new_capacity > len(slots):
                return pair
            for old in range(start, start + capacity):
                if slots[old] != _FREE:
                    new = _slot(slots, new_start, new_capacity, slots[old])
                    slots[new], rows[new] = slots[old], rows[old]
            start, capacity = new_start, new_capacity
            tables[owner, _START], tables[owner, _CAPACITY], totals[_SLOTS_USED] = start, capacity, start + capacity
        slot = _slot(slots, start, capacity, keys[pair])
        if slots[slot] == _FREE:
            tables[owner, _SIZE] += 1
            totals[_PAIRS] += 1
            slots[slot], rows[slot] = keys[pair], totals[_PAIRS]
        found[pair] = rows[slot]
    return len(keys)


@compiled
def _find(pool: _Pool, owner: int, keys: Ints) -> Ints:
    found = np.zeros(len(keys), np.int64)
    if 0 <= owner < len(pool.tables) and pool.tables[owner, _SIZE]:
        start, capacity = pool.tables[owner, _START], pool.tables[owner, _CAPACITY]
        for place in range(len(keys)):
            found[place] = pool.rows[_slot(pool.keys, start, capacity, keys[place])]
    return found


@compiled
def _sizes(pool: _Pool, owners: Ints) -> Ints:
    sizes = np.zeros(len(owners), np.int64)
    for place in range(len(owners)):
        if 0 <= owners[place] < len(pool.tables):
            sizes[place] = pool.tables[owners[place], _SIZE]
    return sizes


@compiled
def _entries(pool: _Pool, owner: int) -> tuple[Ints, Ints]:
    return _entries_of(pool, np.full(1, owner))[1:]


@compiled
def _entries_of(pool: _Pool, owners: Ints) -> tuple[Ints, Ints, Ints]:
    """Every slot is copied and only the taken ones are kept, since a branch on that is hard to predict."""
    size = _sizes(pool, owners).sum()
    places, keys, rows = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
    tables, slots, slot_rows, _ = pool
    found = 0
    for place in range(len(owners) if size else 0):
        start = tables[owners[place], _START]
        for slot in range(start, start + tables[owners[place], _CAPACITY]):
            places[found], keys[found], rows[found] = place, slots[slot], slot_rows[slot]
            found += slots[slot] != _FREE
    return places[:size], keys[:size], rows[:size]


@compiled
def _list_pairs(pool: _Pool, owners: Ints, keys: Ints) -> None:
    for owner in range(len(pool.tables)):
        start = pool.tables[owner, _START]
        for slot in range(start, start + pool.tables[owner, _CAPACITY]):
            if pool.keys[slot] != _FREE:
                owners[pool.rows[slot] - 1], keys[pool.rows[slot] - 1] = owner, pool.keys[slot]


@compiled
def _sums_over_shared(pool: _Pool, owners: Ints, keys: Ints, weights: Floats) -> Floats:
    """Walks the shorter side of each pair, so that a hub on either costs little."""
    sums = np.zeros(len(owners))
    size = 0
    for key in keys:
        size = max(size, key + 1)
    # The last place stays 0, for free slots (-1) and for keys past the end.
    weight_of = np.zeros(size + 1)
    for place in range(len(keys)):
        weight_of[keys[place]] = weights[place]
    for place in range(len(owners)):
        if owners[place] < len(pool.tables):
            start, capacity = pool.tables[owners[place], _START], pool.tables[owners[place], _CAPACITY]
            total = 0.0
            if capacity <= 8 * len(keys):
                for slot in range(start, start + capacity):
                    total += weight_of[min(pool.keys[slot], size)]
            else:
                for key in keys:
                    if pool.rows[_slot(pool.keys, start, capacity, key)] != ABSENT:
                        total += weight_of[key]
            sums[place] = total
    return sums

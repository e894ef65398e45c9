"""Choosing pairs, on made-up rules and scores."""

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from commintent_spark.contacts.introductions import pairing
from commintent_spark.contacts.introductions.interests import Interests
from commintent_spark.contacts.introductions.pairing import Pairs, fill, greedy, welcome
from commintent_spark.contacts.introductions.repair import repair
from commintent_spark.contacts.introductions.rules import Rules
from commintent_spark.kernels.arrays import unit_rows


def rules_for(quota, pool=None, sides=(), clock=None, hours_apart=None, barred=None):
    size = len(quota)
    return Rules(
        np.ones(size, bool),
        np.array(quota),
        pa.nulls(size),
        np.zeros(size, int) if pool is None else pool,
        np.array(sides, int).reshape(-1, size),
        np.zeros(size) if clock is None else clock,
        hours_apart,
        csr_array((size, size), dtype=bool) if barred is None else csr_array(barred | barred.T),
    )


def paired(rules, is_new=None, earlier=None, answered=None, seed=0):
    nobody = np.zeros(size := len(rules.quota), int)
    profiles = unit_rows(csr_array(np.random.default_rng(seed).random((size, 4)) ** 4))
    interests = Interests(None, None, None, None, profiles, nobody, nobody if answered is None else answered, nobody)
    is_new = nobody > 0 if is_new is None else is_new
    pairs = fill(welcome(rules, interests, is_new), rules, interests, is_new)
    return repair(pairs, rules, interests, is_new, nobody if earlier is None else earlier)


@given(st.integers(2, 40), st.integers(0, 2**32))
def test_no_pair_breaks_a_rule_and_none_could_be_added(size, seed):
    rng = np.random.default_rng(seed)
    pool, side, clock = rng.integers(2, size=size), rng.integers(3, size=size), rng.integers(-11, 13, size)
    barred = rng.random((size, size)) < rng.random() / 2
    rules = rules_for(rng.integers(5, size=size), pool, [side], clock, 6, barred)
    pairs = paired(rules, rng.random(size) < 0.2, rng.integers(3, size=size), rng.integers(4, size=size), seed)

    def may_meet(one, other):
        gap = abs(clock[one] - clock[other])
        is_barred = barred[one, other] or barred[other, one]
        return pool[one] == pool[other] and side[one] != side[other] and min(gap, 24 - gap) <= 6 and not is_barred

    chosen = {frozenset(pair) for pair in pairs.ends.tolist()}
    assert len(chosen) == len(pairs.ends)
    assert all(may_meet(*pair) for pair in chosen)
    room = rules.quota - pairs.counts(size)
    assert room.min() >= 0
    waiting = np.flatnonzero(room).tolist()
    assert [(a, b) for a in waiting for b in waiting if may_meet(a, b) and frozenset((a, b)) not in chosen] == []


@given(st.integers(1, 4), st.integers(1, 30))
def test_without_rules_at_most_one_place_stays_empty(each, more):
    size = each + more
    assert paired(rules_for([each] * size), seed=more).counts(size).sum() == size * each // 2 * 2


def test_a_pool_that_is_split_into_blocks_is_filled(monkeypatch):
    monkeypatch.setattr(pairing, "BLOCK", 20)
    assert paired(rules_for([3] * 200, sides=[np.arange(200) % 5])).counts(200).tolist() == [3] * 200


def test_the_odd_one_out_is_not_left_out_again():
    rules = rules_for([1] * 7)
    first = paired(rules).counts(7)
    second = paired(rules, earlier=first).counts(7)
    assert (first.sum(), second.sum(), (first + second).min()) == (6, 6, 1)


def test_a_small_side_is_shared_out_evenly():
    counts = paired(rules_for([3] * 8, sides=[[0, 0, 1, 1, 1, 1, 1, 1]])).counts(8)
    assert counts.tolist() == [3, 3, 1, 1, 1, 1, 1, 1]


def test_the_best_pair_comes_first():
    room = np.array([1, 1, 2, 1])
    chosen = greedy(Pairs(np.array([[0, 1], [1, 2], [2, 3], [0, 3], [0, 2]]), np.array([4.0, 5, 3, 2, 1])), room)
    assert (chosen.ends.tolist(), room.tolist()) == ([[1, 2], [2, 3]], [1, 0, 0, 0])

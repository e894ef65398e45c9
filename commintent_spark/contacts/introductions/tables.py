"""A pairing as tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from commintent_spark.contacts.introductions.messages import messages_for
from commintent_spark.contacts.introductions.pairing import Pairs, by_pool
from commintent_spark.contacts.introductions.rounds import Roster
from commintent_spark.contacts.introductions.rules import Rules
from commintent_spark.engine.progress import log, step
from commintent_spark.engine.state import State
from commintent_spark.engine.tasks import run_tasks
from commintent_spark.kernels.arrays import Arrays, Ints, Mask
from commintent_spark.kernels.top import DECIMALS
from commintent_spark.text.wording import counted

_ROWS_IN_A_TASK = 50_000
# How many of a pool are looked at, to say why someone has too few partners.
_PEOPLE_CHECKED = 5_000
_ROWS = {
    **dict.fromkeys(("user", "candidate"), pa.string()),
    "rank": pa.int32(),
    "score": pa.float64(),
    "reason": pa.string(),
}


@dataclass(frozen=True)
class Introductions:
    introductions: DataFrame
    """``user, candidate, rank, score, reason, held_out``, and names if any are known. Each pair is there both ways."""
    messages: DataFrame
    """``user, message``."""
    unmatched: DataFrame
    """``user, partners, why``: the active people who were given fewer than was asked."""
    held_out: DataFrame
    """As ``introductions``, for the pairs that are not to be shown."""
    counts: dict[str, int]
    """Of ``active`` people, shown ``pairs``, ``held_out`` pairs and ``unmatched`` people."""

    @classmethod
    def of(cls, roster: Roster, pairs: Pairs) -> "Introductions":
        community, results = roster.community, roster.community.data.scratch
        is_held_out = _lots(pairs, community.ids, community.settings.seed) < community.settings.introduce.held_out
        with step(community.engine, "Writing reasons and messages"):
            rows = results.materialise(_rows(roster, pairs, is_held_out), "introductions")
            messages = results.materialise(messages_for(rows.where("NOT held_out")), "messages")
            unmatched = _unmatched(roster, pairs, is_held_out)
        counts = {
            "active": int(np.count_nonzero(roster.state.load()[0].is_active)),
            "pairs": int(np.count_nonzero(~is_held_out)),
            "held_out": int(np.count_nonzero(is_held_out)),
            "unmatched": len(unmatched),
        }
        left = counted(len(unmatched), "person", "people")
        log.info("  %s to show, and %s with fewer than was asked", counted(counts["pairs"], "pair"), left)
        shown, held_out = rows.where("NOT held_out"), rows.where("held_out")
        return cls(shown, messages, results.frame_of(unmatched, "unmatched"), held_out, counts)


def _lots(pairs: Pairs, ids: pa.Array, seed: int) -> np.ndarray:
    """Uniform in [0, 1), and fixed by the seed and the two ids."""
    ends = zip(*(ids.take(end).to_pylist() for end in np.sort(pairs.ends).T), strict=True)
    digests = (blake2b(repr((seed, *pair)).encode(), digest_size=6).digest() for pair in ends)
    return np.array(list(map(int.from_bytes, digests))) / 2**48


def _rows(roster: Roster, pairs: Pairs, is_held_out: Mask) -> DataFrame:
    community, state, snapshot_state = roster.community, roster.state, roster.community.snapshot
    users, candidates = pairs.ends.ravel(), pairs.ends[:, ::-1].ravel()
    scores, held_out = np.repeat(pairs.scores.round(DECIMALS), 2), np.repeat(is_held_out, 2)
    order = np.lexsort((candidates, -scores, held_out, users))
    lists = (users * 2 + held_out)[order]
    columns: Arrays = {"user": users, "candidate": candidates, "score": scores, "held_out": held_out}
    columns = {name: own[order] for name, own in columns.items()}
    columns["rank"] = np.arange(len(lists)) - np.searchsorted(lists, lists) + 1
    saved = State.save(columns, community.scratch.folder.new_child("pairs"))
    schema = pa.schema(_ROWS | {"held_out": pa.bool_()} | dict.fromkeys(community.name_columns, pa.string()))

    def describe(first: int) -> Iterator[pa.RecordBatch]:
        snapshot = snapshot_state.load()
        own = {name: column[first : first + _ROWS_IN_A_TASK] for name, column in saved.load().items()}
        reasons = state.load()[1].reasons(snapshot, own["user"], own["candidate"])
        found = own | snapshot.named(own["user"], own["candidate"]) | {"reason": reasons}
        yield pa.record_batch([found[name] for name in schema.names], schema)

    return run_tasks(community.scratch.spark, range(0, len(users), _ROWS_IN_A_TASK), describe, schema)


def _unmatched(roster: Roster, pairs: Pairs, is_held_out: Mask) -> pa.Table:
    rules, snapshot = roster.state.load()[0], roster.community.snapshot.load()
    given, shown = pairs.counts(len(snapshot)), pairs[~is_held_out].counts(len(snapshot))
    people = np.flatnonzero(rules.is_active & (shown < np.maximum(rules.quota, roster.each)))
    shortages = _shortages(rules, given)
    why = [
        obstacle
        or shortages.get(person)
        or (
            "an introduction is held out"
            if shown[person] < given[person]
            else f"their capacity is {rules.quota[person]}"
        )
        for person, obstacle in zip(people.tolist(), rules.obstacle.take(people).to_pylist(), strict=True)
    ]
    named = snapshot.named(people, people)
    columns = {
        "user": named["user"],
        "partners": pa.array(shown[people], pa.int32()),
        "why": pa.array(why, pa.string()),
    }
    return pa.table(columns | {name: named[name] for name in roster.community.name_columns if name.startswith("user")})


def _shortages(rules: Rules, given: Ints) -> dict[int, str]:
    """Why each of those with room was not given more."""
    taking_part = np.flatnonzero(rules.quota)
    found: dict[int, str] = {}
    for pool in by_pool(rules.pool[taking_part], taking_part).values():
        short, others = pool[given[pool] < rules.quota[pool]], pool[:: len(pool) // _PEOPLE_CHECKED + 1]
        for people in np.array_split(short, len(short) // 1_000 + 1) if len(short) else ():
            agreeing, allowed = (
                check(people, others).sum(axis=1) > given[people] for check in (rules.agree, rules.allow)
            )
            is_ruled = ~agreeing & (len(taking_part) - 1 > given[people])
            causes = {
                "everyone else whom they could meet already has a full list": allowed,
                "they already know, or are kept apart from, everyone else whom they could meet": agreeing,
                "the rules leave nobody else for them": is_ruled,
            }
            why = np.select(list(causes.values()), list(causes), "nobody else is taking part")
            found |= dict(zip(people.tolist(), why.tolist(), strict=True))
    return found

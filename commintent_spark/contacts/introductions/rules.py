"""Who takes part in introductions, and who may meet whom. No Spark."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from commintent_spark.contacts.introductions import MOST_EACH
from commintent_spark.contacts.snapshot import Snapshot
from commintent_spark.data.directory import Directory
from commintent_spark.data.times import MICROS_PER_DAY, hours_ahead, micros, time_of
from commintent_spark.kernels.arrays import Floats, Ints, Mask, positions, row_sizes
from commintent_spark.settings import IntroduceSettings


@dataclass(frozen=True)
class Rules:
    """Each array has an entry for every user."""

    is_active: Mask
    quota: Ints
    """How many partners each should get."""
    obstacle: pa.Array
    """Why no rule can be checked for someone, or null."""
    pool: Ints
    """Only people of one pool agree in every column of ``same``."""
    sides: Ints
    """A row of codes for each column of ``different``."""
    clock: Floats
    """Hours ahead of UTC."""
    hours_apart: float | None
    barred: csr_array
    """Both ways: those who know each other, managers with their reports, and the excluded."""

    @classmethod
    def of(
        cls,
        snapshot: Snapshot,
        users: pa.Table,
        excluded: pa.Table,
        options: IntroduceSettings,
        each: int,
        now: datetime,
    ) -> "Rules":
        """``users`` has a row for each of the snapshot's, with the column of the n-th rule as ``rule_n``."""
        size, end = len(snapshot), snapshot.until or 0
        start = end - options.active_days * MICROS_PER_DAY
        joined = users["joined_at"].cast(pa.int64()).fill_null(-1).to_numpy()
        has_joined = (joined > max(start, 0)) & (joined < micros(now))
        is_active = snapshot.suggestible & (snapshot.has_sent_within(options.active_days) | has_joined)

        obstacle, codes = np.full(size, None, object), np.zeros((len(options.columns), size), np.int64)
        for number, column in enumerate(options.columns):
            codes[number] = _codes(users[f"rule_{number}"].combine_chunks())
            obstacle[codes[number] < 0] = f"has no {column} in users, which a rule needs"
        clock = np.zeros(size)
        if options.hours_apart is not None:
            zones = users["timezone"].fill_null("").to_pylist()
            hours = {zone: hours_ahead(zone, time_of(end) if end else now) for zone in set(zones)}
            clock = np.array([hours[zone] or 0 for zone in zones], float)
            for person, zone in enumerate(zones):
                if hours[zone] is None:
                    obstacle[person] = _no_clock(zone)
        quota = np.minimum(users["capacity"].fill_null(each).to_numpy(), MOST_EACH) * (
            is_active & ~obstacle.astype(bool)
        )

        same, sides = codes[: len(options.same)], codes[len(options.same) :]
        pool = np.unique(same, axis=1, return_inverse=True)[1].ravel() if len(same) else np.zeros(size, np.int64)
        people = Directory(*(column.to_pylist() for column in (snapshot.ids, snapshot.handles, users["name_keys"])))
        reports = pa.table({"user": snapshot.ids, "candidate": users["manager"]}).drop_null()
        apart = _pairs(reports, snapshot, people) + _pairs(excluded, snapshot, people)
        barred = (apart + snapshot.network.ties["both"].astype(bool)).tocsr()
        return cls(is_active, quota, pa.array(obstacle, pa.string()), pool, sides, clock, options.hours_apart, barred)

    def agree(self, rows: Ints, columns: Ints) -> Mask:
        """Whether each of ``rows`` and each of ``columns`` are two people whom the columns of ``users`` let meet."""
        # Few differ in pool or clock, so each such row is worked out once.
        kinds, own = np.unique(np.column_stack([self.pool[rows], self.clock[rows]]), axis=0, return_inverse=True)
        agreed = kinds[:, :1] == self.pool[columns]
        if self.hours_apart is not None:
            clocks, theirs = np.unique(self.clock[columns], return_inverse=True)
            # Around the clock: UTC+12 and UTC-11 are awake together.
            agreed &= (np.abs((kinds[:, 1:] - clocks + 12) % 24 - 12) <= self.hours_apart).take(theirs, axis=1)
        agreed = agreed[own.ravel()]
        for ours, others in ((rows, columns), *((side[rows], side[columns]) for side in self.sides)):
            agreed &= ours.astype(np.int32)[:, None] != others.astype(np.int32)
        return agreed

    def allow(self, rows: Ints, columns: Ints) -> Mask:
        """Whether they may be introduced."""
        allowed = self.agree(rows, columns)
        allowed[self.barred[rows][:, columns].nonzero()] = False
        return allowed


def introductions_so_far(pairs: pa.Table, snapshot: Snapshot) -> Ints:
    """In how many of these pairs each user is."""
    return row_sizes(_pairs(pairs, snapshot))


def _codes(values: pa.Array) -> Ints:
    """Equal for values that differ only in case, width or a ``.0``. A blank or a spreadsheet's error is -1."""
    plain = pc.utf8_lower(pc.utf8_normalize(values.cast(pa.string()), "NFKC"))
    plain = pc.replace_substring_regex(plain, r"^(\d+)[.,]0$", r"\1")
    known = pc.if_else(pc.match_substring_regex(plain, r"^#(n/a|[a-z/0]+[!?])$"), None, plain)
    return known.dictionary_encode().indices.fill_null(-1).to_numpy()


def _pairs(pairs: pa.Table, snapshot: Snapshot, people: Directory | None = None) -> csr_array:
    """Both ways. With ``people``, a handle, a name or an address stands for everyone who has it."""
    first, second = (positions(pairs[role], snapshot.ids) for role in ("user", "candidate"))
    by_id = (first >= 0) & (second >= 0)
    cells = np.column_stack([first[by_id], second[by_id]])
    if people:
        look_up = cache(people.look_up)
        named = zip(*pairs.filter(~by_id).select(["user", "candidate"]).to_pydict().values(), strict=True)
        found = [pair for one, other in named for pair in product(look_up(one), look_up(other))]
        cells = np.vstack([cells, np.array(found, np.int64).reshape(-1, 2)])
    matrix = csr_array((np.ones(len(cells), bool), tuple(cells.T)), shape=(len(snapshot),) * 2)
    return (matrix + matrix.T).tocsr()


def _no_clock(zone: str) -> str:
    if zone:
        return f"has the timezone {zone!r}, which is neither a name like Europe/Oslo nor an offset like UTC+1"
    return "has no timezone in users, which a rule needs"

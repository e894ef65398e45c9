"""Reading the sums of ``periods.py`` as they stood at a cut-off. No Spark."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from commintent_spark.engine.storage import Location, read_parquet
from commintent_spark.kernels.arrays import Floats, Ints

FACETS = ("sent", "group", "thread", "tag", "day", "together")
WORDS = 2**18
_AMOUNTS = ("weight", "heat0", "heat1", "heat2")


class Totals(NamedTuple):
    """One entry for each cell of a matrix, in order. Ages are in units of the middle half-life."""

    rows: Ints
    columns: Ints
    shape: tuple[int, int]
    weight: Floats
    heats: Floats
    """A row for each half-life, shortest first."""
    first_age: Floats
    last_age: Floats

    def matrix(self, values: Floats) -> csr_array:
        starts = np.searchsorted(self.rows, np.arange(self.shape[0] + 1)).astype(np.int32)
        return csr_array((values.astype(np.float32), self.columns.astype(np.int32), starts), shape=self.shape)

    def thinned(self, kept: Floats) -> "Totals":
        """With only this share of each cell's events."""
        stays = kept > 0
        amounts = (self.weight * kept)[stays], (self.heats * kept)[:, stays]
        return Totals(
            self.rows[stays], self.columns[stays], self.shape, *amounts, self.first_age[stays], self.last_age[stays]
        )


@dataclass(frozen=True)
class PeriodSums:
    ties: Location
    uses: Location
    words: Location | None
    followers: Location | None
    users: int
    ends: tuple[float, ...]
    """Of each period, in seconds."""
    half_lives: tuple[float, ...]

    @property
    def last(self) -> int:
        return len(self.ends) - 1

    def tie_totals(self, kind: str, through: int, since: int = 0) -> Totals:
        return self._totals(self.ties, "src", "dst", pc.field("kind") == kind, through, since)

    def use_totals(self, facet: str, through: int) -> Totals:
        return self._totals(self.uses, "user", "key", pc.field("facet") == FACETS.index(facet), through)

    def word_counts(self, through: int) -> csr_array:
        """In how many of each user's latest posts each word occurs. Each period counts a quarter less than the next."""
        counts = csr_array((self.users, WORDS), dtype=np.float32)
        for period in range(through + 1) if self.words else ():
            posts = read_parquet(self.words, rows=pc.field("period") == period)  # type: ignore[arg-type]
            words = pc.list_flatten(posts["words"]).to_numpy()
            users = np.repeat(posts["user"].to_numpy(), pc.list_value_length(posts["words"]).to_numpy())
            counts = counts * np.float32(0.75) + csr_array(
                (np.ones(len(words), np.float32), (users, words)), shape=counts.shape
            )
        return counts

    def follower_counts(self) -> Floats:
        counts = np.zeros(self.users)
        if self.followers:
            table = read_parquet(self.followers)
            counts[table["user"].to_numpy()] = table["followers"].to_numpy()
        return counts

    def _totals(
        self, place: Location, row: str, column: str, wanted: pc.Expression, through: int, since: int = 0
    ) -> Totals:
        in_time = (pc.field("period") <= through) & (pc.field("period") >= since)
        table = read_parquet(place, [row, column, "period", "first", "last", *_AMOUNTS], wanted & in_time)
        rows, columns, periods = (table[name].to_numpy() for name in (row, column, "period"))
        width = self.users
        if column == "key":
            keys, columns = np.unique(columns, return_inverse=True)
            width = len(keys)
        cells = rows.astype(np.int64) * width + columns
        order = np.argsort(cells * len(self.ends) + periods)
        starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
        now = self.ends[through]
        decays = [
            np.ones(len(self.ends)),
            *(0.5 ** ((now - np.minimum(self.ends, now)) / half_life) for half_life in self.half_lives),
        ]
        weight, *heats = (
            np.add.reduceat((table[name].to_numpy() * decay[periods])[order], starts)
            for name, decay in zip(_AMOUNTS, decays, strict=True)
        )
        first, last = (
            extreme.reduceat(table[name].to_numpy()[order], starts)
            for name, extreme in (("first", np.minimum), ("last", np.maximum))
        )
        ages = ((now - time) / self.half_lives[1] for time in (first, last))
        return Totals(rows[order][starts], columns[order][starts], (self.users, width), weight, np.array(heats), *ages)

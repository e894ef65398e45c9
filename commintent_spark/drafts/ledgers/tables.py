"""Tables that grow: numbers for each person, and for each pair that has occurred."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from commintent_spark.drafts.ledgers.row_index import ABSENT, RowIndex
from commintent_spark.kernels.arrays import Arrays, Floats, Ints, with_room


class Columns(dict[str, np.ndarray]):
    """Arrays of one length. A row holds the ``blanks`` until it is written, and the last row always does."""

    def __init__(self, blanks: Mapping[str, Any]) -> None:
        super().__init__({name: np.array([blank]) for name, blank in blanks.items()})
        self.blanks, self._length = blanks, 1

    def reserve(self, rows: int) -> None:
        if rows >= self._length:
            for name, blank in self.blanks.items():
                self[name] = with_room(self[name], rows + 1, blank)
                self._length = len(self[name])

    def take(self, rows: Ints | slice) -> Arrays:
        return {name: column[rows] for name, column in self.items()}

    def put(self, rows: Ints, values: Arrays) -> None:
        self.reserve(rows.max(initial=0) + 1)
        for name, column in self.items():
            column[rows] = values[name]


class Ledger:
    """Columns with a row for each (owner, person). A pair that never occurred reads as the blanks."""

    def __init__(self, blanks: Mapping[str, Any]) -> None:
        self.index, self.columns = RowIndex(), Columns(blanks)

    def rows(self, owners: Ints, people: Ints) -> Ints:
        """Where to write about these pairs. Fetch a column only afterwards, since it may have grown."""
        rows = self.index.add(owners, people)
        self.columns.reserve(len(self.index) + 1)
        return rows

    def dump(self) -> Arrays:
        """A plain table: ``owner``, ``person`` and views of the columns."""
        owners, people = self.index.pairs()
        return {"owner": owners, "person": people, **self.columns.take(slice(1, len(owners) + 1))}

    def restore(self, table: Arrays) -> None:
        self.columns.put(self.rows(table["owner"], table["person"]), table)


class PlaceLedger(Ledger):
    """A ledger whose owners are threads or groups, known by any key that is not negative."""

    def __init__(self, blanks: Mapping[str, Any]) -> None:
        super().__init__(blanks)
        self._places = RowIndex()

    def owner_of(self, place: int) -> int:
        """For ``index``. An unknown place gets an owner that has nobody."""
        return int(self._places.find(0, np.array([place]))[0]) if place >= 0 else ABSENT

    def owners_of(self, places: Ints) -> Ints:
        return self._places.find(0, places)

    def rows(self, owners: Ints, people: Ints) -> Ints:
        return super().rows(self._places.add(np.zeros(len(owners), np.int64), owners), people)

    def dump(self) -> Arrays:
        table = super().dump()
        return table | {"owner": self._places.pairs()[1][table["owner"] - 1]}

    def with_latest(self, most: int, times: Floats) -> "PlaceLedger":
        """With only that many places: those whose rows reach the latest of ``times``, which is a column."""
        if len(self._places) <= most:
            return self
        table = self.dump()
        places, own = np.unique(table["owner"], return_inverse=True)
        latest = np.full(len(places), -np.inf)
        np.maximum.at(latest, own, times[1 : len(own) + 1])
        stays = np.isin(own, np.argsort(latest, kind="stable")[-most:])
        smaller = PlaceLedger(self.columns.blanks)
        smaller.restore({name: column[stays] for name, column in table.items()})
        return smaller

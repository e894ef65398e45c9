"""Counts of names, such as terms, tags or groups, as a sparse matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from commintent_spark.kernels.arrays import Floats, Ints, lists_as_matrix, positions, row_sizes
from commintent_spark.kernels.sparse import top_entries


@dataclass(frozen=True)
class Facet:
    """A row for each post or user, a column for each name."""

    matrix: csr_array
    names: pa.Array
    salience: Floats | None = None
    """How much each name says, if they differ."""

    @classmethod
    def from_lists(
        cls, lists: pa.Array | pa.ChunkedArray, weights: pa.Array | pa.ChunkedArray | None = None
    ) -> "Facet":
        """Count the names in each list, or add up their weights."""
        flat = pc.list_flatten(lists)
        names = pc.unique(flat).sort()
        values = None if weights is None else pc.list_flatten(weights).to_numpy()
        return cls(lists_as_matrix(lists, positions(flat, names), len(names), values), names)

    def take(self, rows: Ints) -> "Facet":
        """These rows, with only the names that they use."""
        matrix = self.matrix[rows]
        used, columns = np.unique(matrix.indices, return_inverse=True)
        return Facet(
            csr_array((matrix.data, columns, matrix.indptr), shape=(len(rows), len(used))), self.names.take(used)
        )

    def shared(self, users: Ints, others: Ints, most: int, fewest_uses: float = 1) -> list[list[str]]:
        """For each pair, the names that both have that often, by how much both use them and how few others do."""
        own, theirs = self.matrix[users], self.matrix[others]
        return self.strongest(own.minimum(theirs), most, fewest_uses)

    def strongest(self, counts: csr_array, most: int, fewest_uses: float = 1) -> list[list[str]]:
        """The names of each row's ``most`` telling columns, best first."""
        weights = np.where(counts.data >= fewest_uses, np.log1p(counts.data) * self.rarity[counts.indices], 0)
        kept = top_entries(csr_array((weights, counts.indices, counts.indptr), shape=counts.shape), most).tocoo()
        order = np.lexsort((kept.col, -kept.data, kept.row))
        starts = np.searchsorted(kept.row[order], np.arange(counts.shape[0] + 1))
        return pa.LargeListArray.from_arrays(starts, self.names.take(kept.col[order])).to_pylist()

    @cached_property
    def rarity(self) -> Floats:
        """Each name's inverse frequency among the rows, times its ``salience``."""
        users = np.bincount(self.matrix.indices, minlength=len(self.names))
        rarity = np.log1p((np.count_nonzero(row_sizes(self.matrix)) or 1) / np.maximum(users, 1))
        return rarity if self.salience is None else rarity * self.salience

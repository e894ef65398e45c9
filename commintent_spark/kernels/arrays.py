"""Array types and conversions that the kernels share."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Arrays = dict[str, np.ndarray]


def with_room(array: np.ndarray, rows: int, blank: object) -> np.ndarray:
    """A longer copy, with at least ``rows`` rows. Growing by a share keeps the cost of many small growths linear."""
    grown = np.full(
        (max(rows, len(array) + min(len(array), len(array) // 4 + 2**16)), *array.shape[1:]), blank, array.dtype
    )
    grown[: len(array)] = array
    return grown


def as_longs(values: Ints) -> Ints:
    return _for_a_kernel(values, np.int64)


def as_singles(values: Floats) -> Floats:
    return _for_a_kernel(values, np.float32)


def _for_a_kernel(values: np.ndarray, kind: type) -> np.ndarray:
    """Numba compiles again for each other type, stride or write flag. ``np.require`` is far slower."""
    own: np.ndarray = np.ascontiguousarray(values, kind)
    return own if own.flags.writeable else own.copy()


def positions(values: pa.Array | pa.ChunkedArray, among: pa.Array) -> Ints:
    """Where each value stands in ``among``, or -1."""
    return pc.index_in(values, value_set=among).fill_null(-1).to_numpy()


def lists_as_matrix(
    lists: pa.Array | pa.ChunkedArray, columns: Ints, width: int, values: Floats | None = None
) -> csr_array:
    """One row for each list, with ``values`` (or ones) at ``columns``. Repeats add up.

    ``columns`` and ``values`` run over the flattened lists.
    """
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    rows = np.repeat(np.arange(len(lists), dtype=np.int32), lengths)
    values = np.ones(len(rows), np.float32) if values is None else values
    return csr_array((values, (rows, columns)), shape=(len(lists), width))


def row_sizes(matrix: csr_array) -> Ints:
    """The number of stored entries in each row."""
    return np.diff(matrix.indptr)


def scale_rows(matrix: csr_array, factors: Floats) -> csr_array:
    """The matrix with each row multiplied by its factor."""
    values = matrix.data * np.repeat(factors, row_sizes(matrix)).astype(matrix.dtype)
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def inverse(values: Ints | Floats) -> Floats:
    """1 / value, and 0 for 0."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values != 0)


def unit_rows(matrix: csr_array) -> csr_array:
    """Rows scaled to length 1, so that their dot products are cosines."""
    return scale_rows(matrix, inverse(np.sqrt(matrix.power(2).sum(axis=1))))

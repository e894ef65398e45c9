"""Sparse rows under a budget: keeping the largest entries, and reading chosen cells."""

import numpy as np
from scipy.sparse import csr_array

from commintent_spark.kernels.arrays import Floats, Ints, Mask, as_singles
from commintent_spark.kernels.compiled import compiled

_Rows = tuple[Ints, Ints, Floats]


def top_entries(
    matrix: csr_array, budget: int, without: csr_array | None = None, allowed: Mask | None = None
) -> csr_array:
    """The ``budget`` largest entries above 0 of each row, in ``allowed`` columns or cells and not in ``without``."""
    without = csr_array(matrix.shape) if without is None else without
    allowed = np.ones(matrix.shape[1], bool) if allowed is None else allowed
    starts, columns, values = _top_entries(_parts(matrix), budget, _parts(without), np.atleast_2d(allowed))
    return csr_array((values, columns, starts), shape=matrix.shape)


def values_at(matrix: csr_array, cells: csr_array) -> Floats:
    """The matrix at each stored entry of ``cells``, which has its shape."""
    return _values_at(_parts(matrix), _parts(cells), matrix.shape[1])


def row_dots(left: csr_array, right: csr_array, cells: csr_array) -> Floats:
    """``left @ right.T`` at each stored entry of ``cells``. The indices of ``right`` must be sorted."""
    own, wanted = _parts(left), _parts(cells)
    return _row_dots(own, _trimmed(_parts(right), wanted[1], own[1], left.shape[1]), wanted, left.shape[1])


def paired_dots(left: csr_array, right: csr_array, rows: Ints, others: Ints) -> Floats:
    """The same for distinct pairs in any order."""
    cells = csr_array((np.ones(len(rows)), (rows, others)), shape=(left.shape[0], right.shape[0]))
    dots = row_dots(left, right, cells)
    return csr_array((dots, cells.indices, cells.indptr), shape=cells.shape)[rows, others] if len(rows) else dots


@compiled
def dense_dots(left: Floats, right: Floats, rows: Ints, columns: Ints) -> Floats:
    """``left @ right.T`` at these cells."""
    found = np.empty(len(rows), np.float32)
    for cell in range(len(rows)):
        first, second, total = left[rows[cell]], right[columns[cell]], np.float32(0)
        for place in range(len(first)):
            total += first[place] * second[place]
        found[cell] = total
    return found


def _parts(matrix: csr_array) -> _Rows:
    """In the one set of types that is compiled."""
    return (
        matrix.indptr.astype(np.int32, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        as_singles(matrix.data),
    )


@compiled
def _top_entries(matrix: _Rows, budget: int, without: _Rows, allowed: Mask) -> _Rows:
    starts, columns, bits = matrix[0], matrix[1], matrix[2].view(np.int32)
    size = min(len(bits), budget * (len(starts) - 1))
    kept_starts, kept_columns, kept_values = (
        np.zeros(len(starts), np.int32),
        np.empty(size, np.int32),
        np.empty(size, np.float32),
    )
    is_open, heap, end = np.ones(allowed.shape[1], np.bool_), np.full(budget + 1, 2**63 - 1), 0
    for row in range(len(starts) - 1):
        barred, is_allowed = without[1][without[0][row] : without[0][row + 1]], allowed[row % len(allowed)]
        for column in barred:
            is_open[column] = False
        # The bits of a positive float sort as it does. Beside them, the column breaks ties towards the lower.
        count, is_a_heap, floor = 0, False, np.int32(1)
        for entry in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            column = np.uint32(columns[entry])
            if bits[entry] >= floor and is_allowed[column] and is_open[column]:
                key = (np.int64(bits[entry]) << 32) + (2**31 - 1 - np.int64(column))
                if count < budget:
                    heap[count] = key
                    count += 1
                    continue
                if not is_a_heap:
                    for place in range(budget // 2 - 1, -1, -1):
                        _sink(heap, place, heap[place])
                    is_a_heap = True
                if key > heap[0]:
                    _sink(heap, 0, key)
                floor = np.int32(heap[0] >> 32)
        for key in heap[:count]:
            kept_columns[end], kept_values[end] = 2**31 - 1 - (key & 2**32 - 1), np.int32(key >> 32).view(np.float32)
            end += 1
        kept_starts[row + 1] = end
        for column in barred:
            is_open[column] = True
    return kept_starts, kept_columns[:end], kept_values[:end]


@compiled
def _sink(heap: Ints, place: int, key: np.integer) -> None:
    """Put a key at or below a place in a heap with the smallest on top. A last entry, above all, only pads it."""
    while 2 * place + 2 < len(heap):
        child = 2 * place + 1 + int(heap[np.uint64(2 * place + 2)] < heap[np.uint64(2 * place + 1)])
        if heap[np.uint64(child)] >= key:
            break
        heap[np.uint64(place)], place = heap[np.uint64(child)], child
    heap[np.uint64(place)] = key


@compiled
def _values_at(matrix: _Rows, cells: _Rows, width: int) -> Floats:
    starts, columns, values = matrix
    found, dense = np.empty(len(cells[1]), np.float32), np.zeros(width, np.float32)
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            dense[columns[entry]] = values[entry]
        for cell in range(cells[0][row], cells[0][row + 1]):
            found[cell] = dense[cells[1][cell]]
        for entry in range(starts[row], starts[row + 1]):
            dense[columns[entry]] = 0
    return found


@compiled
def _trimmed(matrix: _Rows, rows: Ints, columns: Ints, width: int) -> _Rows:
    """With only these rows and columns. A batch of users shares many candidates, and few of their threads or ties."""
    starts, indices, values = matrix
    has_row, has_column, size = np.zeros(len(starts) - 1, np.bool_), np.zeros(width, np.uint8), 1
    for row in rows:
        size += 0 if has_row[row] else starts[row + 1] - starts[row]
        has_row[row] = True
    for column in columns:
        has_column[column] = 1
    kept_starts, kept_indices, kept_values = np.zeros_like(starts), np.empty(size, np.int32), np.empty(size, np.float32)
    end = np.uint64(0)
    for row in range(len(has_row)):
        if has_row[row]:
            # Writing every entry and keeping some is faster than a branch that cannot be foreseen.
            for entry in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
                kept_indices[end], kept_values[end] = indices[entry], values[entry]
                end += has_column[np.uint32(indices[entry])]
        kept_starts[row + 1] = end
    return kept_starts, kept_indices[:end], kept_values[:end]


@compiled
def _row_dots(left: _Rows, right: _Rows, cells: _Rows, width: int) -> Floats:
    """A much longer right row is searched rather than walked, so a hub on every list costs little."""
    found, dense = np.empty(len(cells[1]), np.float32), np.zeros(width, np.float32)
    for row in range(len(left[0]) - 1):
        own, weights = left[1][left[0][row] : left[0][row + 1]], left[2][left[0][row] : left[0][row + 1]]
        for entry in range(len(own)):
            dense[own[entry]] = weights[entry]
        for cell in range(cells[0][row], cells[0][row + 1]):
            first, end = right[0][cells[1][cell]], right[0][cells[1][cell] + 1]
            # In double precision, what else is in the batch cannot change the rounding.
            total = 0.0
            if end - first <= 40 * len(own):
                for entry in range(np.uint32(first), np.uint32(end)):
                    total += dense[np.uint32(right[1][entry])] * right[2][entry]
            else:
                for entry in range(len(own)):
                    place = first + np.searchsorted(right[1][first:end], own[entry])
                    if place < end and right[1][place] == own[entry]:
                        total += weights[entry] * right[2][place]
            found[cell] = total
        for column in own:
            dense[column] = 0
    return found

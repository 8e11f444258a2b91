"""Noticing that an array is mostly zeros, as one-hot columns make it."""

import numpy as np

from problems.arrays import Floats, Integers, golden_fractions, read_only, unsigned
from problems.jit.decorators import kernel
from problems.matrices import DenseColumns, Matrix, SparseRows

_DENSEST = 0.13  # beyond this share of non-zeros, sparse passes save too little to repay the copy
_PER_ROW = 6  # entries that a sparse row costs before its first
_FEWEST_ENTRIES, _SAMPLED = 200_000, 600


def compacted(X: Matrix) -> SparseRows | None:
    """A dense matrix as sparse rows; None if that would not pay."""
    values = X.values.T if isinstance(X, DenseColumns) else X.values
    if values.size < _FEWEST_ENTRIES:
        return None
    flat = values.reshape(-1)
    places = (golden_fractions(_SAMPLED) * len(flat)).astype(np.intp)
    if np.count_nonzero(flat[places]) / _SAMPLED + _PER_ROW / X.shape[1] > _DENSEST:
        return None
    room = int(1.5 * _DENSEST * len(flat)) + values.shape[1]  # pages cost nothing until they are used
    parts = np.empty(room, values.dtype), np.empty(room, np.uint32), np.zeros(len(values) + 1, np.uintp)
    if (count := _compress(values, *parts)) < 0:
        return None
    rows = SparseRows(
        read_only(parts[0][:count]), read_only(parts[1][:count]), read_only(parts[2]), values.shape[1]
    )
    return rows.transposed() if isinstance(X, DenseColumns) else rows


@kernel
def _compress(X: Floats, values: Floats, columns: Integers, starts: Integers) -> int:
    """The count of non-zeros, or −1 if there is no room. Writing every entry avoids a branch."""
    count = 0
    for i in range(len(X)):
        if count + X.shape[1] > len(values):
            return -1
        for j in range(X.shape[1]):
            x = X[i, unsigned(j)]
            values[unsigned(count)], columns[unsigned(count)] = x, j
            count += x != 0
        starts[i + 1] = count
    return count

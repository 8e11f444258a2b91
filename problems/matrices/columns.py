"""X by columns, for coordinate descent. Feature `n_columns` is the intercepts' column of ones."""

from typing import Any

import numpy as np

from problems.arrays import Floats, Integers, read_only, unsigned
from problems.jit.decorators import kernel
from problems.jit.simd import SIMD_WIDTH, prefetch
from problems.matrices import DenseColumns, DenseRows, Matrix, Rows, SparseRows
from problems.matrices.standardisation import Standardisation

_PARTIAL_SCANS, _LARGEST_SHARE = 1, 0.3  # of a sparse X. Beyond either, every column is taken at once


class Columns:
    """Standardised columns, each gathered from X when it is first needed. They are the rows of `matrix`."""

    matrix: Rows

    def __init__(self, X: Matrix, standardisation: Standardisation, dtype: Any) -> None:
        self.X, self.standardisation, self.dtype, (n, d) = X, standardisation, dtype, X.shape
        self.place, self.scans = np.full(d + 1, -1), 0
        # Pages cost nothing until they are used.
        if isinstance(X, SparseRows):
            self.lengths = np.zeros(d + 1, np.intp)
            _count(X.columns, self.lengths)
            self.lengths[d], self.place[d], size = n, d, X.values.size
            self.values, self.rows = np.empty(size + n, dtype), np.empty(size + n, np.uint32)
            self.values[size:], self.rows[size:] = 1, np.arange(n, dtype=np.uint32)
            starts = np.zeros(d + 2, np.uintp)
            self.lengths.cumsum(out=starts[1:].view(np.intp))
            self.matrix = SparseRows(read_only(self.values), read_only(self.rows), read_only(starts), n)
        else:
            self.values = np.empty((d + 1, n), dtype)
            self.values[0], self.place[d] = 1, 0
            self.matrix = DenseRows(read_only(self.values))

    def of(self, features: Integers) -> Integers:
        """Where these features are in `matrix`."""
        place = self.place[features]
        if len(missing := features[place < 0]):
            self._gather(np.unique(missing))
            return self.place[features]
        return place

    def _gather(self, new: Integers) -> None:
        X, self.scans = self.X, self.scans + 1
        if isinstance(X, SparseRows):
            assert isinstance(self.matrix, SparseRows)
            if self.scans > _PARTIAL_SCANS or self.lengths[new].sum() > _LARGEST_SHARE * X.values.size:
                new = (self.place < 0).nonzero()[0]
            ends = np.full(len(self.place), -1)
            self.place[new], ends[new] = new, self.matrix.starts[new]
            _scatter(X, self.standardisation, ends, self.values, self.rows)
        else:
            first = int(self.place.max()) + 1
            self.place[new] = np.arange(first, first + len(new))
            height = len(X.values) if isinstance(X, DenseColumns) else 2 * SIMD_WIDTH
            _gather(X.values, new, self.standardisation, height, self.values[first:])


@kernel
def _gather(
    X: Floats, features: Integers, standardisation: Standardisation, height: int, columns: Floats
) -> None:
    """`height` rows at a time: where X is stored by rows, those that fill a cache line of each column."""
    for first in range(0, len(X), height):
        for c, j in enumerate(features):
            centre, scale = standardisation.centre[j], standardisation.scale[j]
            prefetch(columns, c * len(X) + first + 2 * height)
            if height < len(X):
                for i in range(first, first + height):
                    prefetch(X, i * X.shape[1] + features[min(c + 2, len(features) - 1)])
            for i in range(first, min(first + height, len(X))):
                columns[c, unsigned(i)] = (X[unsigned(i), unsigned(j)] - centre) * scale


@kernel
def _count(columns: Integers, counts: Integers) -> None:
    for j in columns:
        counts[j] += 1


@kernel
def _scatter(
    X: SparseRows, standardisation: Standardisation, ends: Integers, values: Floats, rows: Integers
) -> None:
    """Append each entry to its column, unless that one's end is −1."""
    centre, scale, _ = standardisation
    for i in range(len(X.starts) - 1):
        for p in X.entries(i):
            j, x = X.entry(i, p)
            if ends[j] >= 0:
                values[unsigned(ends[j])], rows[unsigned(ends[j])] = (x - centre[j]) * scale[j], i
                ends[j] += 1

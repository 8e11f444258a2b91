"""A sparse matrix, stored as compressed rows."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from problems.arrays import Floats, Integers, read_only, unsigned
from problems.jit.decorators import inline, inline_exactly, kernel, method, with_methods
from problems.jit.simd import SIMD_WIDTH, add_to, load, prefetch, spread


@inline_exactly
def ordered_sum(total: float, term: float) -> float:
    """A sum that is not vectorised: gathering scattered coefficients is slower than loading them."""
    return total + term


@inline
def _fetch_next(W: Floats, j: int, k: int, width: int) -> None:
    """Start loading feature j's coefficients for the outputs that come after those from k on."""
    if k + SIMD_WIDTH < width:
        prefetch(W, j * width + k + 2 * SIMD_WIDTH - 1)


@with_methods
class SparseRows(NamedTuple):
    """Row i's entries are at the places starts[i] to starts[i + 1] of `values` and `columns`."""

    values: Floats
    columns: Integers
    starts: Integers
    n_columns: int

    @method
    def is_dense(self) -> bool:
        return False

    @method
    def n_features(self) -> int:
        return self.n_columns

    @method
    def entries(self, i: int) -> range:
        return range(np.intp(self.starts[unsigned(i)]), np.intp(self.starts[unsigned(i + 1)]))

    @method
    def entry(self, i: int, p: int) -> tuple[Any, float]:
        return self.columns[unsigned(p)], np.float64(self.values[unsigned(p)])

    @method
    def stored(self, i: int, p: int) -> tuple[Any, Any]:
        return self.columns[unsigned(p)], self.values[unsigned(p)]

    @method
    def fetch(self, i: int, after: int) -> None:
        prefetch(self.starts, after)
        start, stop = np.intp(self.starts[unsigned(i)]), np.intp(self.starts[unsigned(i + 1)])
        for at in range(0, 4 * SIMD_WIDTH, SIMD_WIDTH):  # a fixed count, which short rows never mispredict
            prefetch(self.values, start + at)
            prefetch(self.columns, start + at)
        for at in range(4 * SIMD_WIDTH, min(int(stop - start), 16 * SIMD_WIDTH), SIMD_WIDTH):
            prefetch(self.values, start + at)
            prefetch(self.columns, start + at)

    @method
    def dot(self, i: int, W: Floats, width: int, scores: Floats, at: int) -> None:
        if width == 1:
            product = 0.0
            for p in self.entries(i):
                j, x = self.entry(i, p)
                product = ordered_sum(product, x * W[0, j])
            scores[unsigned(at)] += product
            return
        for k in range(0, width, SIMD_WIDTH):
            sums = spread(0.0)
            for p in self.entries(i):
                j, x = self.entry(i, p)
                _fetch_next(W, j, k, width)
                sums = sums + spread(x) * load(W, j * width + k, width - k)
            add_to(scores, at + k, width - k, sums)

    @method
    def add(self, i: int, factors: Floats, at: int, width: int, W: Floats) -> None:
        if width == 1:
            factor = factors[unsigned(at)]
            for p in self.entries(i):
                j, x = self.entry(i, p)
                W[0, j] += factor * x
            return
        for k in range(0, width, SIMD_WIDTH):
            some = load(factors, at + k, width - k)
            for p in self.entries(i):
                j, x = self.entry(i, p)
                _fetch_next(W, j, k, width)
                add_to(W, j * width + k, width - k, spread(x) * some)

    @method
    def dot_many(self, start: int, stop: int, W: Floats, width: int, scores: Floats) -> None:
        for i in range(start, stop):
            self.dot(i, W, width, scores, (i - start) * width)

    @method
    def add_many(self, start: int, stop: int, factors: Floats, width: int, W: Floats) -> None:
        for i in range(start, stop):
            self.add(i, factors, (i - start) * width, width, W)

    @classmethod
    def of(cls, X: Any) -> "SparseRows":
        X = X.tocsr()
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        index = f"u{X.indices.itemsize}"
        parts = X.data[: X.nnz], X.indices[: X.nnz].view(index), X.indptr.astype(np.uintp)
        values, columns, starts = (read_only(np.ascontiguousarray(part)) for part in parts)
        return cls(values, columns, starts, X.shape[1])

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.starts) - 1, self.n_columns

    def array(self) -> scipy.sparse.csr_array:
        signed = f"i{self.columns.itemsize}"
        parts = self.values, self.columns.view(signed), self.starts.astype(signed)
        return scipy.sparse.csr_array(parts, shape=self.shape)

    def arranged(self, W: Floats) -> Floats:
        """Feature by feature, so that one stored entry meets all its classes in one cache line."""
        return np.asfortranarray(W)

    def take(self, rows: Integers | slice) -> "SparseRows":
        picks = np.arange(self.shape[0])[rows] if isinstance(rows, slice) else rows
        starts = np.zeros(len(picks) + 1, np.uintp)
        (self.starts[1:][picks] - self.starts[picks]).cumsum(out=starts[1:])
        values, columns = np.empty(starts[-1], self.values.dtype), np.empty(starts[-1], self.columns.dtype)
        _take_rows(self, picks, values, columns)
        return SparseRows(read_only(values), read_only(columns), read_only(starts), self.n_columns)

    def take_columns(self, columns: Integers) -> "SparseRows":
        """They must be in order."""
        place: Integers = np.full(self.n_columns, -1, np.int32 if len(columns) < 2**31 else np.int64)
        place[columns], room = np.arange(len(columns)), self.values.size + 1
        values, kept = np.empty_like(self.values, shape=room), np.empty_like(self.columns, shape=room)
        count = _take_columns(self, place, values, kept, starts := np.zeros_like(self.starts))
        return SparseRows(read_only(values[:count]), read_only(kept[:count]), read_only(starts), len(columns))

    def transposed(self) -> "SparseRows":
        return self.of(self.array().T)


@kernel
def _take_rows(rows: SparseRows, picks: Integers, values: Floats, columns: Integers) -> None:
    count = 0
    for i in picks:
        for p in rows.entries(i):
            columns[unsigned(count)], values[unsigned(count)] = rows.stored(i, p)
            count += 1


@kernel
def _take_columns(
    rows: SparseRows, place: Integers, values: Floats, columns: Integers, starts: Integers
) -> int:
    """Every entry is written, and those of other columns are overwritten, which avoids a branch."""
    count = 0
    for i in range(len(starts) - 1):
        for p in rows.entries(i):
            j, x = rows.stored(i, p)
            values[unsigned(count)], columns[unsigned(count)] = x, place[j]
            count += place[j] >= 0
        starts[i + 1] = count
    return count

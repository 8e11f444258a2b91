"""A dense matrix stored column by column, as a DataFrame's is."""

from typing import Any, NamedTuple

import numpy as np

from problems.arrays import Floats, Integers, read_only, unsigned
from problems.jit.decorators import inline, kernel, method, with_methods
from problems.jit.simd import SIMD_WIDTH, add_to, load, prefetch, spread, total
from problems.matrices.dense import DenseRows


@with_methods
class DenseColumns(NamedTuple):
    """A read-only F-ordered array. It serves whole passes, but not the methods that take a row at a time."""

    values: Floats

    @method
    def dot_many(self, start: int, stop: int, W: Floats, width: int, scores: Floats) -> None:
        X, (n, d), count = self.values, self.values.shape, stop - start
        if width > 1:
            _dot_by_outputs(X, start, stop, W, width, scores)
            return
        for j in range(0, d - 3, 4):
            if W[0, j] or W[0, j + 1] or W[0, j + 2] or W[0, j + 3]:
                w0, w1 = spread(W[0, j]), spread(W[0, j + 1])
                w2, w3 = spread(W[0, j + 2]), spread(W[0, j + 3])
                for r in range(0, count, SIMD_WIDTH):
                    a, left = j * n + start + r, count - r
                    _fetch_four(X, a + 8 * n, n)
                    first = w0 * load(X, a, left) + w1 * load(X, a + n, left)
                    add_to(
                        scores,
                        r,
                        left,
                        first + (w2 * load(X, a + 2 * n, left) + w3 * load(X, a + 3 * n, left)),
                    )
        for j in range(d - d % 4, d):
            for r in range(0, count, SIMD_WIDTH):
                add_to(scores, r, count - r, spread(W[0, j]) * load(X, j * n + start + r, count - r))

    @method
    def add_many(self, start: int, stop: int, factors: Floats, width: int, W: Floats) -> None:
        X, (n, d), count = self.values, self.values.shape, stop - start
        if width > 1:
            _add_by_outputs(X, start, stop, factors, width, W)
            return
        for j in range(0, d - 3, 4):
            s0 = s1 = s2 = s3 = spread(0.0)
            for r in range(0, count, SIMD_WIDTH):
                a, left = j * n + start + r, count - r
                _fetch_four(X, a + 8 * n, n)
                shared = load(factors, r, left)
                s0, s1 = s0 + shared * load(X, a, left), s1 + shared * load(X, a + n, left)
                s2, s3 = s2 + shared * load(X, a + 2 * n, left), s3 + shared * load(X, a + 3 * n, left)
            for offset, sums in enumerate((s0, s1, s2, s3)):
                W[0, unsigned(j + offset)] += total(sums)
        for j in range(d - d % 4, d):
            sums = spread(0.0)
            for r in range(0, count, SIMD_WIDTH):
                sums = sums + load(factors, r, count - r) * load(X, j * n + start + r, count - r)
            W[0, j] += total(sums)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def array(self) -> Floats:
        return self.values

    def arranged(self, W: Floats) -> Floats:
        """Feature by feature, so that one entry meets all its classes at once."""
        return np.asfortranarray(W)

    def take(self, rows: Integers, features: Integers | None = None) -> DenseRows:
        """Given `features`, the other columns are left unset."""
        taken = np.empty((len(rows), self.shape[1]), self.values.dtype)
        _take_rows(self.values.T, rows, np.arange(self.shape[1]) if features is None else features, taken)
        return DenseRows(read_only(taken))


@inline
def _fetch_four(X: Any, at: int, stride: int) -> None:
    for column in range(4):
        prefetch(X, at + column * stride)


@inline
def _dot_by_outputs(X: Any, start: int, stop: int, W: Floats, width: int, scores: Floats) -> None:
    """Four rows at a time, of which those past the end repeat the last and are not stored."""
    for i in range(start, stop, 4):
        last = stop - 1
        b, c, e = unsigned(min(i + 1, last)), unsigned(min(i + 2, last)), unsigned(min(i + 3, last))
        for k in range(0, width, SIMD_WIDTH):
            s0 = s1 = s2 = s3 = spread(0.0)
            for column in range(X.shape[1]):
                j, w = unsigned(column), load(W, column * width + k, width - k)
                prefetch(X, column * len(X) + i + 2 * SIMD_WIDTH)
                s0, s1 = s0 + w * spread(X[unsigned(i), j]), s1 + w * spread(X[b, j])
                s2, s3 = s2 + w * spread(X[c, j]), s3 + w * spread(X[e, j])
            for offset, sums in enumerate((s0, s1, s2, s3)):
                if i + offset < stop:
                    add_to(scores, (i + offset - start) * width + k, width - k, sums)


@inline
def _add_by_outputs(X: Any, start: int, stop: int, factors: Floats, width: int, W: Floats) -> None:
    """Four columns at a time, in the same way."""
    d = X.shape[1]
    for j in range(0, d, 4):
        b, c, e = unsigned(min(j + 1, d - 1)), unsigned(min(j + 2, d - 1)), unsigned(min(j + 3, d - 1))
        for k in range(0, width, SIMD_WIDTH):
            s0 = s1 = s2 = s3 = spread(0.0)
            for row in range(start, stop):
                i, f = unsigned(row), load(factors, (row - start) * width + k, width - k)
                s0, s1 = s0 + f * spread(X[i, unsigned(j)]), s1 + f * spread(X[i, b])
                s2, s3 = s2 + f * spread(X[i, c]), s3 + f * spread(X[i, e])
            for offset, sums in enumerate((s0, s1, s2, s3)):
                if j + offset < d:
                    add_to(W, (j + offset) * width + k, width - k, sums)


@kernel
def _take_rows(columns: Floats, picks: Integers, features: Integers, taken: Floats) -> None:
    for first in range(0, len(picks), 64):  # so many rows are written at once, and stay in the cache
        for j in features:
            for r in range(first, min(first + 64, len(picks))):
                taken[unsigned(r), unsigned(j)] = columns[unsigned(j), unsigned(picks[unsigned(r)])]

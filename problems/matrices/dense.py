"""A dense matrix, stored row by row."""

from typing import Any, NamedTuple

import numpy as np

from problems.arrays import Floats, Integers, read_only, unsigned
from problems.jit.decorators import inline, method, with_methods
from problems.jit.simd import SIMD_WIDTH, add_to, load, prefetch, spread, total


@inline
def _fetch_half(X: Any, ahead: int, j: int) -> None:
    """A block's scores fetch the first half of the next block, and its gradient fetches the second."""
    if ahead:
        prefetch(X, ahead + 2 * j)
        prefetch(X, ahead + 2 * j + SIMD_WIDTH)


@inline
def _four_products(
    X: Any, a: int, stride: int, w: Any, b: int, d: int, ahead: int
) -> tuple[float, float, float, float]:
    """The stretch of w at b, times four stretches of X that are `stride` apart and start at a."""
    s0 = s1 = s2 = s3 = spread(0.0)
    for j in range(0, d, SIMD_WIDTH):
        count = d - j
        _fetch_half(X, ahead, j)
        shared = load(w, b + j, count)
        s0 = s0 + shared * load(X, a + j, count)
        s1 = s1 + shared * load(X, a + stride + j, count)
        s2 = s2 + shared * load(X, a + 2 * stride + j, count)
        s3 = s3 + shared * load(X, a + 3 * stride + j, count)
    return total(s0), total(s1), total(s2), total(s3)


@with_methods
class DenseRows(NamedTuple):
    """A read-only C-ordered array of float32 or float64."""

    values: Floats

    @method
    def is_dense(self) -> bool:
        return True

    @method
    def n_features(self) -> int:
        return self.values.shape[1]

    @method
    def entries(self, i: int) -> range:
        return range(self.values.shape[1])

    @method
    def entry(self, i: int, p: int) -> tuple[Any, float]:
        return unsigned(p), np.float64(self.values[unsigned(i), unsigned(p)])

    @method
    def stored(self, i: int, p: int) -> tuple[Any, Any]:
        return unsigned(p), self.values[unsigned(i), unsigned(p)]

    @method
    def fetch(self, i: int, after: int) -> None:
        d = self.values.shape[1]
        for j in range(
            0, min(d + SIMD_WIDTH, 16 * SIMD_WIDTH), SIMD_WIDTH
        ):  # the processor follows a longer row itself
            prefetch(self.values, i * d + j)

    @method
    def dot(self, i: int, W: Floats, width: int, scores: Floats, at: int) -> None:
        d = self.values.shape[1]
        for k in range(0, width - 3, 4):
            for offset, product in enumerate(_four_products(W, k * d, d, self.values, i * d, d, 0)):
                scores[unsigned(at + k + offset)] += product
        for k in range(width - width % 4, width):
            sums = spread(0.0)
            for j in range(0, d, SIMD_WIDTH):
                sums = sums + load(W, k * d + j, d - j) * load(self.values, i * d + j, d - j)
            scores[unsigned(at + k)] += total(sums)

    @method
    def add(self, i: int, factors: Floats, at: int, width: int, W: Floats) -> None:
        d = self.values.shape[1]
        for k in range(width):
            if factors[unsigned(at + k)] != 0:
                factor = spread(factors[unsigned(at + k)])
                for j in range(0, d, SIMD_WIDTH):
                    row = load(self.values, i * d + j, d - j)
                    add_to(W, k * d + j, d - j, factor * row)

    @method
    def dot_many(self, start: int, stop: int, W: Floats, width: int, scores: Floats) -> None:
        d, i = self.values.shape[1], start
        while i < stop:  # four rows at a time; each of the last few stands for all four
            apart = 1 if i + 4 <= stop else 0
            for k in range(width):
                at, ahead = (i - start) * width + k, 0 if k else stop * d + (i - start) * d // 2
                s0, s1, s2, s3 = _four_products(self.values, i * d, apart * d, W, k * d, d, ahead)
                scores[unsigned(at)] += s0
                if apart:
                    scores[unsigned(at + width)] += s1
                    scores[unsigned(at + 2 * width)] += s2
                    scores[unsigned(at + 3 * width)] += s3
            i += 1 + 3 * apart

    @method
    def add_many(self, start: int, stop: int, factors: Floats, width: int, W: Floats) -> None:
        X, d, i = self.values, self.values.shape[1], start
        while i < stop:
            stride, f1 = d if i + 4 <= stop else 0, spread(0.0)
            f2 = f3 = f1
            for k in range(width):
                at, ahead = (i - start) * width + k, 0 if k else stop * d + (i + stop - 2 * start) * d // 2
                f0 = spread(factors[unsigned(at)])
                if stride:
                    f1, f2 = spread(factors[unsigned(at + width)]), spread(factors[unsigned(at + 2 * width)])
                    f3 = spread(factors[unsigned(at + 3 * width)])
                for j in range(0, d, SIMD_WIDTH):
                    a, count = i * d + j, d - j
                    _fetch_half(X, ahead, j)
                    first = f0 * load(X, a, count) + f1 * load(X, a + stride, count)
                    second = f2 * load(X, a + 2 * stride, count) + f3 * load(X, a + 3 * stride, count)
                    add_to(W, k * d + j, count, first + second)
            i += 4 if stride else 1

    @classmethod
    def of(cls, X: Any) -> "DenseRows":
        return cls(read_only(np.ascontiguousarray(X)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def array(self) -> Floats:
        return self.values

    def arranged(self, W: Floats) -> Floats:
        """Class by class, so that a class's coefficients line up with a row."""
        return np.ascontiguousarray(W)

    def take(self, rows: Integers | slice) -> "DenseRows":
        return self.of(self.values[rows])

    def transposed(self) -> "DenseRows":
        return self.of(self.values.T)

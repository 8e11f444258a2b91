"""Two ways to hold the Hessian H of a quadratic model. Both keep a vector `moved` that is linear in the step.

- `diagonal`, `cross` and `size`: H[c, c], H[c, its output's intercept], and its column's typical entry;
- `product(c, moved)`: (H·step)[c];
- `push(c, change, moved)`: follow a change in step[c];
- `work(c)`: how many entries of X either of those reads;
- `forms(steps, moved)`: for three steps, sₐᵀ·H·s_b at (1, 0), (2, 0), (1, 1), (2, 2) and (1, 2).
"""

from typing import Any, NamedTuple

import numpy as np

from problems.arrays import EPSILON, Floats, Integers, read_only, unsigned
from problems.jit.decorators import inline, kernel, method, with_methods
from problems.matrices import Rows, SparseRows
from problems.matrices.columns import Columns
from problems.matrices.sparse import ordered_sum

Forms = tuple[float, float, float, float, float]


@with_methods
class ByColumns(NamedTuple):
    """glmnet's naive updates, for H = AᵀA. A's columns are X's times `roots`, and `moved` is A·step.

    Where the classes are coupled, H = AᵀA − BᵀB. Each row of B sums that row's classes in A, weighted by
    `shares`, and `moved` ends with B·step. That difference needs float64; otherwise the sweeps have the
    columns' precision.
    """

    diagonal: Floats
    cross: Floats
    size: Floats
    columns: Rows  # A's if they are sparse, one a coordinate; else X's
    column: Integers  # each coordinate's
    output: Integers
    roots: Floats  # √(weight·h), outputs × rows
    shares: Floats | None  # √h, where coupled

    @classmethod
    def of(cls, source: Columns, free: Integers, h: Floats, weights: Floats, coupled: bool) -> "ByColumns":
        """For the `free` coordinates. h is the curvatures, rows × outputs."""
        h, matrix = np.ascontiguousarray(h.T), source.matrix
        roots, (features, output) = np.sqrt(h * weights), np.divmod(free, len(h))
        column = source.of(features)
        if not coupled:
            roots = roots.astype(source.dtype, copy=False)
        if isinstance(matrix, SparseRows):
            room = int(source.lengths[features].sum()) + 1
            parts = np.empty(room, source.dtype), np.empty(room, np.uint32), np.zeros(len(free) + 1, np.uintp)
            _weigh(matrix, column, output, roots, *parts)
            values, rows, starts = map(read_only, parts)
            matrix, column = SparseRows(values, rows, starts, len(weights)), np.arange(len(free))
        diagonal, cross, size = np.empty((3, len(column)))
        hessian = cls(diagonal, cross, size, matrix, column, output, roots, np.sqrt(h) if coupled else None)
        _describe(hessian)
        return hessian

    def no_moves(self, count: int) -> Floats:
        """So many vectors `moved`, for steps of zero."""
        return np.zeros(
            (count, self.roots.size + (self.shares is not None) * self.roots.shape[1]), self.roots.dtype
        )

    @method
    def product(self, c: int, moved: Floats) -> float:
        j, k = self.column[c], self.output[c]
        total: float = moved.dtype.type(0)
        entries, roots = self.columns.entries(j), self.roots[k]
        row = roots, moved[k * len(roots) :], moved[len(moved) - len(roots) :]
        if self.columns.is_dense():
            for p in entries:
                total += _term(self.columns, j, p, row, self.shares, k)
            return total
        other = total  # two sums, so that neither waits for the other
        for p in range(entries.start, entries.stop - 1, 2):
            total = ordered_sum(total, _term(self.columns, j, p, row, self.shares, k))
            other = ordered_sum(other, _term(self.columns, j, p + 1, row, self.shares, k))
        if len(entries) % 2:
            total += _term(self.columns, j, entries.stop - 1, row, self.shares, k)
        return total + other

    @method
    def push(self, c: int, change: float, moved: Floats) -> None:
        j, k, factor = self.column[c], self.output[c], moved.dtype.type(change)
        roots = self.roots[k]
        own, common = moved[k * len(roots) :], moved[len(moved) - len(roots) :]
        for p in self.columns.entries(j):
            i, a = _entry(self.columns, j, p, roots)
            own[i] += factor * a
            _push_common(common, self.shares, k, i, factor * a)

    @method
    def work(self, c: int) -> int:
        return len(self.columns.entries(self.column[c]))

    @method
    def forms(self, steps: Floats, moved: Floats) -> Forms:
        a = _inner_products(moved, moved, 0, self.roots.size)
        b = _inner_products(moved, moved, self.roots.size, moved.shape[1])
        return a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3], a[4] - b[4]


@kernel
def _weigh(
    columns: SparseRows,
    column: Integers,
    output: Integers,
    roots: Floats,
    values: Floats,
    rows: Integers,
    starts: Integers,
) -> None:
    """Multiply columns by their outputs' roots. Rows without curvature are written, then overwritten."""
    count = unsigned(0)
    for c, j in enumerate(column):
        factors = roots[output[c]]
        for p in columns.entries(j):
            i, x = columns.stored(j, p)
            rows[count], values[count] = i, x * factors[i]
            count += unsigned(factors[i] != 0)
        starts[c + 1] = count


@inline
def _entry(columns: Rows, j: int, p: int, roots: Floats) -> tuple[Any, float]:
    i, x = columns.stored(j, p)
    return i, x * roots[i] if columns.is_dense() else x


@inline
def _term(
    columns: Rows, j: int, p: int, row: tuple[Floats, Floats, Floats], shares: Floats | None, k: int
) -> float:
    roots, own, common = row
    i, a = _entry(columns, j, p, roots)
    if shares is None:
        return a * own[i]
    return a * (own[i] - shares[unsigned(k), i] * common[i])


@inline
def _push_common(common: Floats, shares: Floats | None, k: int, i: int, change: float) -> None:
    if shares is not None:
        common[i] += change * shares[unsigned(k), i]


@inline
def _unshared(shares: Floats | None, k: int, i: int) -> float:
    if shares is None:
        return 1.0
    # Where h rounds to 1, 1 − h would hide a curvature that the other classes still see.
    return 1 + 16 * EPSILON - shares[unsigned(k), i] ** 2


@kernel
def _describe(hessian: ByColumns) -> None:
    for c in range(len(hessian.column)):
        j, k, diagonal, cross, total = hessian.column[c], hessian.output[c], 0.0, 0.0, 0.0
        roots = hessian.roots[k]
        for p in hessian.columns.entries(j):
            i, a = _entry(hessian.columns, j, p, roots)
            own, root, entry = _unshared(hessian.shares, k, i), np.float64(roots[i]), np.float64(a)
            diagonal, cross = diagonal + entry * entry * own, cross + entry * root * own
            total += root * root * own
        hessian.diagonal[c], hessian.cross[c] = diagonal, cross
        hessian.size[c] = np.sqrt(diagonal / total) if diagonal else 1.0


@with_methods
class ByGram(NamedTuple):
    """glmnet's covariance updates, which cost nothing for each row. `moved` is H·step."""

    diagonal: Floats
    cross: Floats
    size: Floats
    matrix: Floats

    @classmethod
    def of(cls, matrix: Floats, intercept: Integers, total: float) -> "ByGram":
        """`intercept` is each coordinate's, if there are any; `total` is the rows' weighted curvature."""
        diagonal = np.maximum(matrix.diagonal(), 0)
        size = np.where(diagonal > 0, np.sqrt(diagonal / total), 1)
        return cls(diagonal, matrix[np.arange(len(matrix)), intercept], size, matrix)

    def no_moves(self, count: int) -> Floats:
        return np.zeros((count, len(self.matrix)))

    @method
    def product(self, c: int, moved: Floats) -> float:
        return moved[c]

    @method
    def push(self, c: int, change: float, moved: Floats) -> None:
        for other in range(len(moved)):
            moved[unsigned(other)] += change * self.matrix[unsigned(c), unsigned(other)]

    @method
    def work(self, c: int) -> int:
        return 0

    @method
    def forms(self, steps: Floats, moved: Floats) -> Forms:
        return _inner_products(steps, moved, 0, len(self.matrix))


@inline
def _inner_products(left: Floats, right: Floats, start: int, stop: int) -> Forms:
    s10 = s20 = s11 = s22 = s12 = 0.0
    for at in range(start, stop):
        i = unsigned(at)
        first, second = np.float64(left[1, i]), np.float64(left[2, i])
        s10, s20 = s10 + first * right[0, i], s20 + second * right[0, i]
        s11, s22, s12 = s11 + first * right[1, i], s22 + second * right[2, i], s12 + first * right[2, i]
    return s10, s20, s11, s22, s12


Hessian = ByColumns | ByGram

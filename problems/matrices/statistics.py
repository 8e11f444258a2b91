"""Summaries of rows and columns, for every layout."""

from typing import Any, NamedTuple

import numpy as np

from problems.arrays import Floats, Integers, unsigned
from problems.jit import threads
from problems.jit.decorators import inline, kernel
from problems.matrices import DenseColumns, Matrix, Rows, SparseRows

_SAMPLED_ROWS = 31


class Sizes(NamedTuple):
    """Each column's largest absolute value (a NaN is larger than any), root mean square and mean."""

    magnitudes: Floats
    root_mean_squares: Floats  # the magnitude stands in where squares overflow
    means: Floats


def magnitudes(rows: Rows) -> Floats:
    """As in `Sizes`."""
    return column_sizes(rows, np.zeros(rows.shape[0])).magnitudes


def column_sizes(X: Matrix, weights: Floats) -> Sizes:
    """In one pass. The weights sum to one."""

    def part(start: int, stop: int) -> Floats:
        sums = np.zeros((3, X.shape[1]))
        if isinstance(X, DenseColumns):
            _add_sizes_by_columns(X.values.T, weights, start, stop, sums[0].view(np.int64), sums)
        else:
            _add_sizes(X, weights, start, stop, sums[0].view(np.int64), sums)
        return sums

    sums, *others = threads.split(part, X.shape[0], X.values.size)
    for other in others:
        sums[0], sums[1:] = np.maximum(sums[0], other[0]), sums[1:] + other[1:]
    largest, squares, means = sums
    return Sizes(largest, np.where((squares > 1e-280) & (squares < np.inf), np.sqrt(squares), largest), means)


@inline
def _with_entry(sizes: tuple[int, float, float], x: float, weight: float) -> tuple[int, float, float]:
    bits: Any = np.float64(abs(x)).view(np.int64)  # they sort as the numbers do
    return max(sizes[0], bits), sizes[1] + weight * x * x, sizes[2] + weight * x


@kernel
def _add_sizes(rows: Rows, weights: Floats, start: int, stop: int, largest: Integers, sums: Floats) -> None:
    squares, means = sums[1], sums[2]
    if rows.is_dense():  # its rows share their columns, whose sums are then written once for four
        for i in range(start, stop - 3, 4):
            for ahead in range(i + 8, i + 12):
                rows.fetch(ahead, ahead)
            a, b, c, d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
            for p in rows.entries(i):
                j, x = rows.entry(i, p)
                sizes = _with_entry(
                    _with_entry((largest[j], squares[j], means[j]), x, a), rows.entry(i + 1, p)[1], b
                )
                sizes = _with_entry(
                    _with_entry(sizes, rows.entry(i + 2, p)[1], c), rows.entry(i + 3, p)[1], d
                )
                largest[j], squares[j], means[j] = sizes
        start = stop - (stop - start) % 4
    for i in range(start, stop):
        weight = weights[unsigned(i)]
        for p in rows.entries(i):
            j, x = rows.entry(i, p)
            largest[j], squares[j], means[j] = _with_entry((largest[j], squares[j], means[j]), x, weight)


@kernel
def _add_sizes_by_columns(
    columns: Floats, weights: Floats, start: int, stop: int, largest: Integers, sums: Floats
) -> None:
    for j in range(len(columns)):
        sizes = 0, 0.0, 0.0
        for i in range(start, stop):
            sizes = _with_entry(sizes, np.float64(columns[j, unsigned(i)]), weights[unsigned(i)])
        largest[j], sums[1, j], sums[2, j] = sizes


def centres(rows: Matrix) -> Floats:
    """A typical value of each column: the median of a few rows, which outliers do not move.

    It is zero for a sparse column with gaps, so it is enough to subtract it from the stored entries.
    """
    n, d = rows.shape
    if not isinstance(rows, SparseRows):
        return _median(rows.values[:: max(n // _SAMPLED_ROWS, min(n // 7, 100)) + 1])  # sorting is slow
    centre, seen = np.zeros(d), np.zeros(d, np.intp)
    if _has_full_column(rows, seen):
        spans, full = [slice(*rows.starts[i : i + 2]) for i in range(0, n, n // _SAMPLED_ROWS + 1)], seen == n
        centre[full] = _median(np.array([rows.values[span][full[rows.columns[span]]] for span in spans]))
    return centre


@kernel
def _has_full_column(rows: SparseRows, seen: Integers) -> bool:
    """`seen` gets the row of each column's first gap."""
    for i in range(len(rows.starts) - 1):
        any_left = False
        for p in rows.entries(i):
            j = rows.columns[unsigned(p)]
            any_left |= seen[j] == i
            seen[j] += seen[j] == i
        if not any_left:
            return False
    return True


def _median(sample: Floats) -> Floats:
    return np.sort(sample, axis=0)[len(sample) // 2].astype(np.float64)


def squared_norms(rows: Matrix, column_weights: Floats | None = None) -> Floats:
    """Σⱼ weightⱼ·xᵢⱼ² for each row i."""
    if isinstance(rows, DenseColumns):
        factors = np.ones(rows.shape[1]) if column_weights is None else column_weights
        return np.einsum("ij,ij,j->i", rows.values, rows.values, factors, dtype=np.float64)
    norms = np.empty(rows.shape[0])
    threads.split(
        lambda start, stop: _squared_norms(rows, start, stop, column_weights, norms),
        len(norms),
        rows.values.size,
    )
    return norms


@kernel
def _squared_norms(rows: Rows, start: int, stop: int, column_weights: Floats | None, norms: Floats) -> None:
    for i in range(start, stop):
        norm = 0.0
        for p in rows.entries(i):
            j, x = rows.entry(i, p)
            norm += x * x if column_weights is None else column_weights[j] * x * x
        norms[unsigned(i)] = norm


def scaled_squares(rows: Rows, weights: Floats, centre: Floats, scale: Floats) -> Floats:
    """Σᵢ weights[i, k]·((xᵢⱼ − centreⱼ)·scaleⱼ)², as outputs × features."""
    sums = np.zeros((weights.shape[1], rows.shape[1]))
    _add_scaled_squares(rows, weights, centre, scale, sums)
    return sums


@kernel
def _add_scaled_squares(rows: Rows, weights: Floats, centre: Floats, scale: Floats, sums: Floats) -> None:
    for i in range(len(weights)):
        for k in range(len(sums)):
            weight = weights[i, k]
            for p in rows.entries(i):
                j, x = rows.entry(i, p)
                sums[k, j] += weight * ((x - centre[j]) * scale[j]) ** 2

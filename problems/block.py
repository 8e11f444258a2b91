"""Some rows of a problem, and the sums over them. Sums over several blocks add up to the whole."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from problems.arrays import Floats, Integers
from problems.evaluation import linear_scores, loss_and_gradient, weighted_sums
from problems.family import Family
from problems.losses import Loss, Quadratic, Tangent
from problems.matrices import DenseColumns, DenseRows, Matrix, Rows
from problems.matrices.gram import Subset, gram
from problems.matrices.standardisation import Standardisation
from problems.matrices.statistics import scaled_squares


class Point(NamedTuple):
    """The objective at w. Under L1, `gradient` is that of the smooth part."""

    w: Floats
    value: float
    gradient: Floats
    curvatures: Floats | None = None  # rows × outputs, where the rows are in memory
    is_rough: bool = False  # from float32 products or from only some columns, so it proves nothing


class Sample(NamedTuple):
    """Rows that stand in for a block's, each counted `multipliers` times."""

    picks: Integers
    multipliers: Floats | float = 1.0


class Block:
    """Rows with their labels and weights. Its methods give its share of the loss and of the derivatives."""

    dtype: Any = np.float64  # of BLAS's products

    def __init__(
        self, matrix: Matrix, labels: Integers, weights: Floats, family: Family, fit_intercept: bool
    ) -> None:
        """`labels` are class indices; `weights` sum to one over all the blocks of a problem."""
        self.matrix, self.labels, self.weights = matrix, labels, weights
        self.family, self.fit_intercept = family, fit_intercept
        self.loss = family.bind(labels)

    @cached_property
    def rows(self) -> Rows:
        """The matrix as kernels need it. One that is stored by columns is copied, the first time."""
        return DenseRows.of(self.matrix.values) if isinstance(self.matrix, DenseColumns) else self.matrix

    def split(self, w: Floats) -> tuple[Floats, Floats]:
        """Views of w as coefficients (outputs × features) and intercepts (zeros if there are none)."""
        d = self.matrix.shape[1]
        table = w.reshape(d + self.fit_intercept, -1)
        return table[:d].T, table[d] if self.fit_intercept else np.zeros(table.shape[1])

    def take(self, picks: Integers, multipliers: Floats | float = 1.0) -> "Block":
        """Some of the rows, with their weights multiplied."""
        weights = self.weights[picks] * multipliers
        return Block(self.matrix.take(picks), self.labels[picks], weights, self.family, self.fit_intercept)

    def scores(self, w: Floats) -> Floats:
        """X·W + b, rows × outputs."""
        return linear_scores(self.matrix, *self.split(w))

    def scores_along(self, w: Floats, step: Floats) -> list[Floats]:
        """The scores of both, with X read once."""
        W, b = (np.concatenate(pair) for pair in zip(self.split(w), self.split(step), strict=True))
        return [np.ascontiguousarray(half) for half in np.hsplit(linear_scores(self.matrix, W, b), 2)]

    def evaluate(self, w: Floats, curvatures: Floats | None = None) -> tuple[float, Floats]:
        """The weighted loss and its gradient. Fills `curvatures`, if given."""
        return self._pass(self.loss, w, curvatures)

    def evaluate_tangents(self, w: Floats, dual_scores: Floats) -> tuple[float, float, float, Floats, Floats]:
        """`Tangent`'s mean height and distance at w; then the tangents' value, gradient and curvatures."""
        by_row, curvatures = np.empty((2, len(dual_scores))), np.empty(dual_scores.shape)
        value, gradient = self._pass(Tangent(self.loss, dual_scores.flatten(), *by_row), w, curvatures)
        height, distance = np.maximum(by_row @ self.weights, 0)
        return float(height), float(distance), value, gradient, curvatures

    def hessian_product(self, point: Point, v: Floats) -> Floats:
        """The loss's Hessian times v."""
        width = self.family.n_outputs
        model = Quadratic(
            self.curvatures(point).reshape(-1), width if width > 1 else None, self.family.coupled
        )
        return self._pass(model, v)[1]

    def covariance_product(self, v: Floats) -> Floats:
        """Xᵀ·diag(weights)·X·v, for a vector v the size of one output's parameters."""
        return self._pass(Quadratic(np.ones(len(self.weights)), None, False), v)[1]

    def weighted_sums(self, factors: Floats) -> Floats:
        """Σᵢ weightᵢ·factors[i, k]·xᵢ, features × outputs."""
        return weighted_sums(self.matrix, factors * self.weights[:, None], self.dtype)

    def curvatures(self, point: Point) -> Floats:
        """The rows' curvatures at the point, worked out again if it has not kept them."""
        if point.curvatures is not None:
            return point.curvatures
        curvatures = np.empty((len(self.weights), self.family.n_outputs))
        self.evaluate(point.w, curvatures)
        return curvatures

    def own_curvatures(self, h: Floats) -> Floats:
        """The diagonal of each row's Hessian in the scores."""
        if not self.family.coupled:
            return h
        own = 1 - h
        own *= h
        return own

    def hessian(
        self,
        point: Point,
        standardisation: Standardisation,
        sample: Sample | int = 1,
        free: Integers | None = None,
        dtype: Any = np.float64,
    ) -> Floats:
        """The loss's Hessian in the `free` coordinates (or all), summed over a sample or every nth row."""
        picks, multipliers = sample if isinstance(sample, Sample) else Sample(self.every(sample))
        h, weights = self.curvatures(point)[picks], (self.weights[picks] * multipliers)[:, None]
        d, width = self.matrix.shape[1], self.family.n_outputs
        coordinates = np.arange((d + self.fit_intercept) * width) if free is None else free

        def gram_of(factors: Floats, chosen: Integers) -> Floats:
            subset = None if free is None else Subset.of(chosen, d, factors.shape[1])
            return gram(self.matrix, picks, factors, standardisation, subset, dtype)

        def own_block(own: Floats, features: Integers) -> Floats:
            part = gram_of(np.sqrt(np.maximum(own, 0)), features)
            return (
                part
                if self.family.binary_loss.is_convex
                else part - gram_of(np.sqrt(np.maximum(-own, 0)), features)
            )

        diagonal = weights * self.own_curvatures(h)
        if width == 1:
            return own_block(diagonal, coordinates)
        if self.family.coupled:
            hessian = gram_of(np.sqrt(weights) * h, coordinates)
            hessian *= -1
        else:
            hessian = np.zeros((len(coordinates), len(coordinates)))
        for k in range(width):
            places = np.flatnonzero(coordinates % width == k)
            square = np.s_[k::width, k::width] if free is None else np.ix_(places, places)
            hessian[square] = own_block(diagonal[:, k : k + 1], coordinates[places] // width)
        return hessian

    def intercept_hessian(self, point: Point) -> Floats:
        """The loss's Hessian in the intercepts."""
        h = self.curvatures(point)
        hessian = -(h.T * self.weights) @ h if self.family.coupled else np.zeros((h.shape[1],) * 2)
        hessian.flat[:: len(hessian) + 1] = self.mean_curvatures(point)
        return hessian

    def mean_curvatures(self, point: Point) -> Floats:
        """The diagonal of that."""
        return self.weights.dot(self.own_curvatures(self.curvatures(point)))

    def hessian_diagonal(self, point: Point, standardisation: Standardisation) -> Floats:
        """The diagonal of `hessian`."""
        own = self.weights[:, None] * self.own_curvatures(self.curvatures(point))
        table = scaled_squares(self.rows, own, standardisation.centre, standardisation.scale).T
        return np.append(table, own.sum(axis=0)) if self.fit_intercept else table.reshape(-1)

    def count_moved(self, step: Floats, stride: int, trust_radius: float) -> int:
        """How many of every nth row's scores the step moves beyond the radius."""
        block = self if stride == 1 else self.take(self.every(stride))
        moves = np.abs(block.scores(step)[block.weights > 0])
        return int(np.count_nonzero(~(moves <= trust_radius)))

    @property
    def run(self) -> int:
        """How many consecutive rows a sample takes. Stored by columns, they share their cache lines."""
        return 8 if isinstance(self.matrix, DenseColumns) and len(self.weights) > 10_000 else 1

    def in_runs(self, runs: Integers) -> Integers:
        """The rows of these runs, of which the last may be short."""
        picks = runs if self.run == 1 else (self.run * runs[:, None] + np.arange(self.run)).reshape(-1)
        return picks[: picks.searchsorted(len(self.weights))]

    def every(self, stride: float) -> Integers:
        """One row in `stride`."""
        return self.in_runs(np.arange(0, len(self.weights) / self.run, stride).astype(np.intp))

    def _pass(self, loss: Loss, w: Floats, curvatures: Floats | None = None) -> tuple[float, Floats]:
        value, gradient = loss_and_gradient(
            self.matrix, loss, self.weights, *self.split(w), curvatures, self.dtype
        )
        return value, gradient.reshape(-1)[: len(w)]

"""Evaluating F from a few of X's columns, where the other coefficients are zero."""

import numpy as np

from problems.arrays import Floats, Integers, unsigned
from problems.block import Point
from problems.evaluation import differentiate
from problems.jit.decorators import kernel
from problems.logistic import LogisticProblem
from problems.matrices import Rows
from problems.matrices.columns import Columns
from problems.matrices.standardisation import Standardisation


class Restriction:
    """F and its gradient on some features, which hold `share` of X's entries. Other coefficients are 0."""

    def __init__(self, problem: LogisticProblem, columns: Columns, features: Integers, share: float) -> None:
        self.problem, self.matrix, self.share = problem, columns.matrix, share
        self.operands = columns.matrix, features, columns.of(features), columns.standardisation

    def evaluate(self, w: Floats) -> Point:
        """A rough point, whose gradient is zero for the other features."""
        problem, block, (products, b) = self.problem, self.problem.block, self._products(w)
        gradient, curvatures = np.zeros((problem.n_columns + 1, len(b))), np.empty(products.shape)
        loss = differentiate(block.loss, block.weights, b, 0, products, gradient[-1], curvatures.reshape(-1))
        _dot_columns(*self.operands, self.matrix.arranged(products.T), gradient)
        problem.passes += self.share / 2 - 1  # `penalised` counts a whole one
        return Point(
            *problem.penalised(w, loss, gradient.reshape(-1)[: len(w)], curvatures)[:4], is_rough=True
        )

    def scores_along(self, w: Floats, step: Floats) -> list[Floats]:
        """As `Block.scores_along`."""
        return [products + b for products, b in map(self._products, (w, step))]

    def _products(self, w: Floats) -> tuple[Floats, Floats]:
        b = self.problem.block.split(w)[1].copy()
        by_output = self.matrix.arranged(np.zeros((self.problem.n_samples, len(b))).T)
        _add_columns(*self.operands, w.reshape(-1, len(b)), np.empty(len(b)), by_output, b)
        self.problem.passes += self.share / 2
        return np.ascontiguousarray(by_output.T), b


@kernel
def _add_columns(
    columns: Rows,
    features: Integers,
    place: Integers,
    standardisation: Standardisation,
    table: Floats,
    factors: Floats,
    products: Floats,
    b: Floats,
) -> None:
    """X·W, less the centres' part, which goes to the intercepts b."""
    for c, j in enumerate(features):
        is_used = False
        for k in range(len(b)):
            factors[k], is_used = table[j, k] / standardisation.scale[j], is_used or table[j, k] != 0
            b[k] += table[j, k] * standardisation.centre[j]
        if is_used:
            columns.add(place[c], factors, 0, len(b), products)


@kernel
def _dot_columns(
    columns: Rows,
    features: Integers,
    place: Integers,
    standardisation: Standardisation,
    derivatives: Floats,
    gradient: Floats,
) -> None:
    for c, j in enumerate(features):
        row = gradient[unsigned(j)]
        columns.dot(place[c], derivatives, len(row), row, 0)
        for k in range(len(row)):
            row[k] = row[k] / standardisation.scale[j] + standardisation.centre[j] * gradient[-1, k]

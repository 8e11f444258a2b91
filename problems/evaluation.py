"""The one pass over the data that gives a loss's value and gradient."""

from typing import Any

import numpy as np

from problems.arrays import Floats, unsigned
from problems.jit import threads
from problems.jit.decorators import kernel
from problems.losses import Loss
from problems.losses.runs import SCRATCH_VECTORS
from problems.matrices import DenseColumns, Matrix, SparseRows
from problems.matrices.double_double import two_sum
from problems.matrices.panels import panels, suits_blas

_BLOCK_ENTRIES = 2048  # rows are taken in blocks that stay in the cache from the scores to the gradient
LONGEST_RUN = 256  # rows whose losses are added plainly. The runs' sums are added with their errors


def loss_and_gradient(
    X: Matrix,
    loss: Loss,
    weights: Floats,
    W: Floats,
    b: Floats,
    curvatures: Floats | None = None,
    dtype: Any = np.float64,
) -> tuple[float, Floats]:
    """Σ weight·loss, and its gradient as (features + 1) × outputs with the intercepts last.

    Where BLAS makes the products, it does so in `dtype`.
    """
    n, (width, d) = len(weights), W.shape
    kept = np.empty(0) if curvatures is None else curvatures.reshape(-1)
    is_zero = isinstance(X, SparseRows) and not (W[0, 0] or W.any())  # as most runs start. It halves the work

    def by_kernel(start: int, stop: int) -> tuple[float, Floats]:
        block = 8 * min(max(_BLOCK_ENTRIES * n // (8 * X.values.size + 1), 1), LONGEST_RUN // 8)
        block = LONGEST_RUN // 2 if isinstance(X, DenseColumns) else block  # each column's run must be long
        gradient = np.zeros((d + 1, width))
        G = X.arranged(gradient[:d].T)
        scratch = np.empty((SCRATCH_VECTORS, block * width))
        value = _accumulate(
            X, loss, weights, X.arranged(W), is_zero, b, start, stop, block, G, gradient[d], kept, scratch
        )
        if G.base is not gradient:
            gradient[:d] = G.T
        return value, gradient

    def by_panels(start: int, stop: int) -> tuple[float, Floats]:
        gradient, values = np.zeros((d + 1, width)), []
        operand = W.T.astype(dtype, copy=False)
        for span, panel in panels(X, start, stop, dtype):
            products = panel @ operand
            values.append(differentiate(loss, weights, b, span.start, products, gradient[d], kept))
            gradient[:d] += panel.T @ products
        return float(np.sum(values)), gradient

    work = (
        X.values.size * (3 if isinstance(X, SparseRows) else 1) + 10 * n
    ) * width - 20 * W.size  # less the merging
    (value, gradient), *others = threads.split(
        by_panels if suits_blas(X, width, dtype) else by_kernel, n, work
    )
    for other_value, other_gradient in others:
        value += other_value
        gradient += other_gradient
    return value, gradient


def differentiate(
    loss: Loss, weights: Floats, b: Floats, first: int, products: Floats, b_gradient: Floats, kept: Floats
) -> float:
    """The loss of the rows from `first` on. Their products X·W are replaced by their weighted derivatives."""
    scratch = np.empty((SCRATCH_VECTORS, min(len(products), LONGEST_RUN) * len(b)))
    return _differentiate(loss, weights, b, first, products.reshape(-1), b_gradient, kept, scratch)


def linear_scores(X: Matrix, W: Floats, b: Floats) -> Floats:
    """The scores, rows × outputs. Unlike X @ W, it does not make a float64 copy of a float32 X."""
    scores = np.full((X.shape[0], len(b)), b)
    if len(b) == 1 and not isinstance(X, SparseRows) and X.values.dtype == np.float64:
        scores += X.values @ W.T
    elif suits_blas(X, len(b)):
        for span, panel in panels(X, 0, len(scores)):
            scores[span] += panel @ W.T
    else:
        _add_products(X, X.arranged(W), scores.reshape(-1))
    return scores


def weighted_sums(X: Matrix, factors: Floats, dtype: Any = np.float64) -> Floats:
    """Xᵀ·factors, features × outputs."""
    (n, width), d = factors.shape, X.shape[1]

    def part(start: int, stop: int) -> Floats:
        sums = np.zeros((d, width))
        if suits_blas(X, width, dtype):
            for span, panel in panels(X, start, stop, dtype):
                sums += panel.T @ factors[span].astype(dtype, copy=False)
            return sums
        arranged = X.arranged(sums.T)
        _add_rows(X, start, stop, factors[start:].reshape(-1), arranged)
        return arranged.T

    first, *others = threads.split(part, n, X.values.size * width / 2)
    return sum(others, first)


def row_losses(loss: Loss, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's loss at these scores (rows × outputs), with its derivatives and curvatures."""
    losses, derivatives, curvatures = np.empty(len(scores)), np.empty(scores.shape), np.empty(scores.shape)
    _evaluate_rows(loss, scores.reshape(-1), losses, derivatives.reshape(-1), curvatures.reshape(-1))
    return losses, derivatives, curvatures


@kernel
def _evaluate_rows(
    loss: Loss, scores: Floats, losses: Floats, derivatives: Floats, curvatures: Floats
) -> None:
    for i in range(len(losses)):
        losses[i] = loss.evaluate(i, i * loss.width(), scores, derivatives, curvatures)


@kernel
def _add_products(rows: Matrix, W: Floats, scores: Floats) -> None:
    rows.dot_many(0, len(scores) // len(W), W, len(W), scores)


@kernel
def _add_rows(rows: Matrix, start: int, stop: int, factors: Floats, sums: Floats) -> None:
    rows.add_many(start, stop, factors, len(sums), sums)


@kernel
def _accumulate(
    rows: Matrix,
    loss: Any,
    weights: Floats,
    W: Floats,
    is_zero: bool,
    b: Floats,
    first: int,
    last: int,
    block: int,
    G: Floats,
    b_gradient: Floats,
    kept: Floats,
    scratch: Floats,
) -> float:
    width, scores, derivatives = loss.width(), scratch[0], scratch[1]
    value = lost = 0.0
    for start in range(first, last, block):
        count = min(block, last - start)
        for r in range(count):
            for k in range(width):
                scores[unsigned(r * width + k)] = b[k]
        if not is_zero:
            rows.dot_many(start, start + count, W, width, scores)
        curvatures = kept[start * width :] if len(kept) else scratch[2]
        value, error = two_sum(
            value, loss.evaluate_run(start, count, weights, curvatures, b_gradient, scratch)
        )
        lost += error
        rows.add_many(start, start + count, derivatives, width, G)
    return value + lost if value < np.inf else value


@kernel
def _differentiate(
    loss: Any,
    weights: Floats,
    b: Floats,
    first: int,
    products: Floats,
    b_gradient: Floats,
    kept: Floats,
    scratch: Floats,
) -> float:
    width, scores, derivatives = loss.width(), scratch[0], scratch[1]
    tiny = 1e-30 if products.itemsize == 4 else 0.0  # subnormal numbers would slow BLAS down
    value = lost = 0.0
    height = min(max(_BLOCK_ENTRIES // (2 * width), 8), LONGEST_RUN)
    for start in range(0, len(products) // width, height):
        count, run = min(height, len(products) // width - start), products[start * width :]
        for r in range(count):
            for k in range(width):
                scores[unsigned(r * width + k)] = b[k] + run[unsigned(r * width + k)]
        curvatures = kept[(first + start) * width :] if len(kept) else scratch[2]
        part = loss.evaluate_run(first + start, count, weights, curvatures, b_gradient, scratch)
        value, error = two_sum(value, part)
        lost += error
        for at in range(count * width):
            run[unsigned(at)] = 0.0 if abs(derivatives[unsigned(at)]) < tiny else derivatives[unsigned(at)]
    return value + lost if value < np.inf else value

"""Dual coordinate descent."""

import math

import numpy as np

from optimizers.base import Optimizer, State, require_fraction
from optimizers.parts.sampling import draw, next_row
from problems import LogisticProblem, Problem
from problems.arrays import Floats, Integers, aligned
from problems.jit.decorators import inline, kernel
from problems.losses import Loss
from problems.matrices import Rows
from problems.matrices.statistics import squared_norms


class DualState(State):
    """The coefficients V = −Σ weightᵢ·αᵢ·xᵢ / l2 (outputs × features), and the dual point."""

    V: Floats
    table: Floats  # for each row: ‖x‖² and x·mean; then, for each output, z, α = loss′(z) and loss″(z)
    offsets: Floats  # zeros, except in `AdaptiveDual`
    gap: float  # the duality gap, as the rows saw it in the last epoch
    unrest = 0.0  # the mean square by which rows' scores were off when the last epoch came to them
    is_cold = True  # whether every α is still zero, which no z gives


class DualCD(Optimizer):
    """Coordinate descent on the dual of the L2-penalised problem, which is LIBLINEAR's `dual=True`.

    Each row has a dual variable αᵢ, and w = −Σ weightᵢ·αᵢ·xᵢ / l2. One `step` goes through the rows in a new
    random order, and optimises each αᵢ alone by Newton's method: it solves αᵢ = lossᵢ′(xᵢ·w), where w moves
    with αᵢ. The start is always w = 0.

    LIBLINEAR's solver (algorithm 5 of Yu, Huang and Lin, 2011) iterates on αᵢ within its bounds, to a
    tolerance that tightens with time. Here αᵢ = lossᵢ′(zᵢ) and the iteration is on the score zᵢ, which
    needs no bounds and serves every convex loss and the softmax.

    Settings:
        forcing: the factor by which Newton's method must shrink a row's residual. At 0 it is exact.
    """

    forcing: float = 0.2

    name = "dual_cd"
    state_type = DualState
    stochastic = needs_rows = True

    def __post_init__(self) -> None:
        require_fraction(self, "forcing")

    def unsupported(self, problem: Problem) -> str | None:
        if problem.fit_intercept:
            return (
                "it needs a problem with no intercept (fit_intercept), or a penalised one (intercept_scaling)"
            )
        return self.lacks_dual(problem)

    def lacks_dual(self, problem: Problem) -> str | None:
        """Why the problem has no dual of this form, its intercept aside, or None."""
        if not (problem.penalty.is_smooth and problem.penalty.is_strongly_convex and problem.is_convex):
            return "its dual needs the L2 penalty and a convex loss"
        return super().unsupported(problem)

    def init(self, problem: LogisticProblem, state: DualState) -> None:
        """The start is w = 0, whatever was asked: it is the only point whose duals are known."""
        rows, n, width = problem.block.rows, problem.n_samples, problem.n_outputs
        state.w = np.zeros(problem.size)
        state.V = aligned(rows.arranged(np.zeros((problem.n_columns, width)).T))
        table = state.table = np.zeros((n, 2 + 3 * width))
        state.table[:, 0] = squared_norms(rows)
        state.dual_scores = lambda _: self.dual_scores(problem, table)
        state.remaining = state.gap = problem.value_at_zero
        state.offsets = np.zeros((3, width))
        problem.passes += 0.5 / width

    def step(self, problem: LogisticProblem, state: DualState) -> None:
        self.run_epoch(problem, state, 0.0)
        state.w = state.V.T.reshape(-1)

    def run_epoch(self, problem: LogisticProblem, state: DualState, constant: float) -> None:
        """`constant` is the square of the column that stands in for an intercept, if there is one."""
        block, order = problem.block, self.order(problem, state)
        settings = (
            problem.penalty.l2,
            constant,
            float(self.forcing),
            problem.family.coupled,
            state.is_cold,
        )
        scratch = np.empty((4, problem.n_outputs))
        gap, state.unrest = _epoch(
            block.rows,
            block.loss,
            block.weights,
            state.V,
            state.offsets,
            state.table,
            order,
            settings,
            scratch,
        )
        # The rows saw the gap on the way, so by now it has shrunk for half an epoch more.
        state.remaining, state.gap = gap * math.sqrt(min(gap / state.gap, 1)), gap or math.inf
        state.is_cold = False
        problem.passes += len(order) / problem.n_samples

    def dual_scores(self, problem: LogisticProblem, table: Floats) -> Floats:
        """The scores z, at which the loss's derivatives are the dual point."""
        return table[:, 2 : 2 + problem.n_outputs]

    def order(self, problem: LogisticProblem, state: DualState) -> Integers:
        """The rows of one epoch."""
        return draw("shuffle", problem.n_samples, state.rng)


@kernel
def _epoch(
    rows: Rows,
    loss: Loss,
    weights: Floats,
    V: Floats,
    offsets: Floats,
    table: Floats,
    order: Integers,
    settings: tuple[float, float, float, bool, bool],
    scratch: Floats,
) -> tuple[float, float]:
    """Returns `gap` and `unrest`. `offsets` and `constant` serve only `AdaptiveDual`."""
    l2, constant, forcing, coupled, first_visit = settings
    width, scores, change = loss.width(), scratch[0], scratch[1]
    base, factor_sum, along_mean = offsets[0], offsets[1], offsets[2]
    gap = unrest = 0.0
    for position in range(len(order)):
        i = next_row(order, position, rows, loss, weights, table)
        record, w_per_dual = table[i], weights[i] / l2
        for k in range(width):
            scores[k] = base[k] + factor_sum[k] * (constant - record[1]) - along_mean[k]
        rows.dot(i, V, width, scores, 0)
        _minimise_row(loss, i, w_per_dual * record[0], forcing, coupled, first_visit, record[2:], scratch)
        for k in range(width):
            gap += weights[i] * abs(change[k] * scratch[3, k]) / 2
            unrest += scratch[3, k] ** 2
            change[k] *= -w_per_dual
            factor_sum[k] += change[k]
            along_mean[k] += change[k] * record[1]
        rows.add(i, change, 0, width, V)
    return gap, unrest / (width * len(order))


@inline
def _minimise_row(
    loss: Loss,
    i: int,
    q: float,
    forcing: float,
    coupled: bool,
    first_visit: bool,
    record: Floats,
    scratch: Floats,
) -> None:
    """Solve z = scores − q·(change in α), with α = loss′(z): z is the scores once w has followed α."""
    width = loss.width()
    z, derivatives, h = record[:width], record[width : 2 * width], record[2 * width :]
    scores, change, step, first_residual = scratch[0], scratch[1], scratch[2], scratch[3]
    for k in range(width):
        scores[k] += q * derivatives[k]
        change[k] = -derivatives[k]
    if first_visit:
        for k in range(width):
            z[k] = scores[k]
        loss.evaluate(i, 0, z, derivatives, h)
    error = 0.0
    for k in range(width):
        first_residual[k] = scores[k] - z[k] - q * derivatives[k]
        error += first_residual[k] ** 2
    enough, best = forcing * forcing * error + 1e-26 * (1 + q * q), np.inf
    for _ in range(50):
        if error < best:  # Newton's step, by Sherman and Morrison's formula where the classes are coupled
            best, numerator, denominator = error, 0.0, 1.0
            for k in range(width):
                damping = 1 / (1 + q * h[k])
                step[k] = (scores[k] - z[k] - q * derivatives[k]) * damping
                numerator += h[k] * step[k]
                denominator -= q * h[k] * h[k] * damping
            for k in range(width):
                if width > 1 and coupled:
                    step[k] += q * h[k] / (1 + q * h[k]) * numerator / denominator
                z[k] += step[k]
        else:  # it overshot
            for k in range(width):
                step[k] /= 2
                z[k] -= step[k]
        loss.evaluate(i, 0, z, derivatives, h)
        error = 0.0
        for k in range(width):
            error += (scores[k] - z[k] - q * derivatives[k]) ** 2
        if error <= enough:
            break
    for k in range(width):
        change[k] += derivatives[k]

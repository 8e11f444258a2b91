"""Dual coordinate descent with an unpenalised intercept and adaptive sampling."""

import numpy as np
from scipy.linalg.blas import dger

from optimizers.dual_cd import DualCD, DualState
from optimizers.parts import costs
from optimizers.parts.sampling import shuffled
from problems import LogisticProblem, Point, Problem
from problems.arrays import Floats, Integers, unsigned
from problems.evaluation import linear_scores, row_losses
from problems.jit.decorators import kernel
from problems.matrices.cholesky import DampedCholesky

_NEWTON_SHARE = 0.35  # of a step on the intercepts. The rows answer it an epoch late, so more would oscillate
_CONSTANT = 0.05  # the constant column's square, as a share of a centred row's
_OVERHEAD = 0.1  # the share of the time that the work between steps may take
_FEWEST_VISITS, _MOST_VISITS = 0.3, 8.0  # to a row in one epoch, on average


class AdaptiveDualState(DualState):
    """Its `offsets` are, for each output, the intercept an epoch ago, Σ cᵢ and V·mean."""

    mean: Floats  # of the rows
    constant: float  # the constant column's square
    square: float  # that and the mean's
    epochs_per_step: int
    remainders: Floats  # each row's fraction of a visit, carried to the next epoch


class AdaptiveDual(DualCD):
    """A hybrid of our own: `DualCD`'s update, with three changes.

    The intercept is a constant column whose penalty is centred on its value an epoch ago, which is the method
    of multipliers; a damped Newton step helps a rare class's along. The features are centred, which decouples
    them from it; no row is changed for that, since with V = Σ cᵢ·xᵢ the coefficients are V − (Σ cᵢ)·mean. And
    once the scores have settled, a row is visited more often the larger its weight·‖x‖²·curvature is now.

    With the logistic loss it can start from a w that is not zero, such as the optimum for another C. Under
    `solve`, a step on a small problem is several epochs.

    Settings:
        forcing: as in `DualCD`.
    """

    name = "adaptive_dual"
    state_type = AdaptiveDualState

    def unsupported(self, problem: Problem) -> str | None:
        return self.lacks_dual(problem)

    def init(self, problem: LogisticProblem, state: AdaptiveDualState) -> None:
        start, block = state.w, problem.block
        coef, intercepts = block.split(start)
        super().init(problem, state)
        state.remainders = state.rng.random(problem.n_samples)
        state.mean, state.constant = problem.column_means * problem.fit_intercept, 0.0
        if problem.fit_intercept:
            norms, along_mean = state.table.T[:2]
            along_mean[:] = linear_scores(block.rows, state.mean[None], np.zeros(1))[:, 0]
            norms[:] = np.maximum(norms - 2 * along_mean + state.mean @ state.mean, 0)
            state.constant = max(_CONSTANT * (block.weights @ norms), 100 * problem.penalty.l2)
            norms += state.constant
            problem.passes += 0.5 / problem.n_outputs
            state.offsets[0] = intercepts + coef @ state.mean
        state.square = state.constant + float(state.mean @ state.mean)
        state.epochs_per_step = int(costs.of_step(problem) / _OVERHEAD / costs.of_dual_epoch(problem)) + 1
        if coef.any() and problem.family.loss == "logistic":
            _start_near(problem, state, start)
        state.w = _primal(problem, state)

    def step(self, problem: LogisticProblem, state: AdaptiveDualState) -> None:
        weights, l2, coupled = problem.block.weights, problem.penalty.l2, problem.family.coupled
        for _ in range(state.epochs_per_step if state.wanted_gap else 1):
            self.run_epoch(problem, state, state.square)
            if problem.fit_intercept:
                _move_intercepts(state.table, weights, coupled, l2, state.constant, state.offsets)
            if not state.wanted_gap < (state.remaining or 0) < 2 * problem.value_at_zero:
                break
        state.w = _primal(problem, state)

    def dual_scores(self, problem: LogisticProblem, table: Floats) -> Floats:
        """Shifted by a Newton step, so that their derivatives sum to zero as the intercepts require."""
        scores, derivatives, h = table[:, 2:].reshape(len(table), 3, -1).transpose(1, 0, 2)
        if not problem.fit_intercept:
            return scores
        hessian = problem.block.intercept_hessian(Point(scores, 0.0, derivatives, h))
        return scores - DampedCholesky(hessian, 1e-9).solve(problem.block.weights @ derivatives)

    def order(self, problem: LogisticProblem, state: AdaptiveDualState) -> Integers:
        if state.is_cold or state.unrest > 1:  # a row with no curvature may have come to the boundary
            return super().order(problem, state)
        n = problem.n_samples
        order = np.empty(2 * n + int(_MOST_VISITS) + 1, dtype=np.intp)
        count = _visits(
            state.table, problem.block.weights, problem.family.coupled, state.remainders, np.empty(n), order
        )
        return shuffled(order[:count], state.rng)


def _primal(problem: LogisticProblem, state: AdaptiveDualState) -> Floats:
    """The w that the dual point stands for."""
    if not problem.fit_intercept:
        return state.V.T.reshape(-1)
    mean, (base, factor_sum, along_mean) = state.mean, state.offsets
    table = np.empty((problem.n_columns + 1, problem.n_outputs))
    table[:-1] = state.V.T
    dger(-1.0, factor_sum, mean, a=table[:-1].T, overwrite_a=True)
    table[-1] = base - along_mean + factor_sum * (mean @ mean)
    return table.reshape(-1)


def _start_near(problem: LogisticProblem, state: AdaptiveDualState, w: Floats) -> None:
    """Take the derivatives at w for the dual point, shrunk by the θ that about maximises the dual.

    If w is the optimum for another C, the ratio of the Cs would keep w as it is.
    """
    block, l2, scores = problem.block, problem.penalty.l2, problem.block.scores(w)
    losses, derivatives, _ = row_losses(block.loss, scores)
    V, factor_sum = (
        -block.weighted_sums(derivatives).T / l2,
        -(block.weights @ derivatives) / l2 * problem.fit_intercept,
    )
    problem.passes += 1
    centred = V - np.outer(factor_sum, state.mean)
    penalty = l2 / 2 * (np.vdot(centred, centred) + state.constant * (factor_sum @ factor_sum))
    entropy = block.weights @ (losses - np.einsum("ik,ik->i", derivatives, scores))
    wrong = (block.weights @ np.abs(derivatives)).sum() / (1 + problem.family.ignores_shifts)
    thetas = np.geomspace(1e-2, 1, 60)
    duals = thetas * (entropy - wrong * np.log(thetas)) - thetas**2 * penalty
    if duals.max() > 0:
        theta = thetas[duals.argmax()]
        scores = problem.family.scores_with(theta * derivatives, block.labels)
        state.table[:, 2:] = np.hstack([scores, *row_losses(block.loss, scores)[1:]])
        state.V[...], state.offsets[1], state.offsets[2] = (
            theta * V,
            theta * factor_sum,
            theta * V @ state.mean,
        )
        state.is_cold = False


@kernel
def _move_intercepts(
    table: Floats, weights: Floats, coupled: bool, l2: float, constant: float, offsets: Floats
) -> None:
    """The method of multipliers' update, and a damped Newton step."""
    width = offsets.shape[1]
    for k in range(width):
        curvature = 1e-300
        for i in range(len(table)):
            h = table[i, unsigned(2 + 2 * width + k)]
            curvature += weights[i] * (h * (1 - h) if coupled else h)
        newton = _NEWTON_SHARE * l2 * offsets[1, k] / curvature
        offsets[0, k] += constant * offsets[1, k] + min(max(newton, -0.5), 0.5)


@kernel
def _visits(
    table: Floats, weights: Floats, coupled: bool, remainders: Floats, importance: Floats, order: Integers
) -> int:
    """Systematic sampling: list row i about n·pᵢ times in `order`, and return the length of the list.

    Fractions of a visit are carried over, so no row waits long.
    """
    width, total, count = (table.shape[1] - 2) // 3, 1e-300, 0
    for i in range(len(table)):
        curvature = 0.0
        for k in range(width):
            h = table[i, 2 + 2 * width + k]
            curvature = max(curvature, h * (1 - h) if coupled else h)
        importance[i] = curvature * table[i, 0] * weights[i]
        total += importance[i]
    rate = (1 - _FEWEST_VISITS) * len(table) / total
    for i in range(len(table)):
        visits = _FEWEST_VISITS + rate * importance[i]
        visits = (
            1.0 if abs(visits - 1.05) < 0.35 else visits
        )  # a rare skip would leave a row stale for nothing
        remainders[i] += visits if visits < _MOST_VISITS else _MOST_VISITS
        for slot in range(int(_MOST_VISITS) + 1):  # a fixed count, since a varying one is mispredicted
            order[count + slot] = i
        count += int(remainders[i])
        remainders[i] -= int(remainders[i])
    return count

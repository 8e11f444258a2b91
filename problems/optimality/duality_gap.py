"""Bounds on F(w) − F*, in working precision. docs/method.md derives them.

All are duality gaps. The dual point is the rows' derivatives, moved as a Newton step d on some *free*
coordinates would move them, so that the dual constraints of those coordinates hold exactly. While the step
moves no score beyond the loss's trust radius, the losses' share of the gap is at most dᵀ·H·d. Here
`step` is H⁻¹·gradient, which is −d.

Each bound allows for rounding. Where that is what spoils it, `precise_gap` can do better.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm
from numpy.typing import NDArray

from problems.arrays import EPSILON, Floats, Integers
from problems.block import Block, Point
from problems.jit.decorators import kernel
from problems.matrices.cholesky import DampedCholesky
from problems.optimality.newton_system import NewtonSystem
from problems.penalties import Penalty
from problems.problem import Problem

LARGEST_SYSTEM = 6000


class Gap(NamedTuple):
    """A `bound` on F(w) − F*, and an `estimate` of what it would be in exact arithmetic."""

    bound: float = math.inf
    estimate: float = math.inf


class MovedRows(NamedTuple):
    """A dual point that has a point's own derivatives, except in a few rows: there, those at `scores`."""

    scores: Floats
    picks: Integers
    block: Block  # of those rows


def gap_forecast(problem: Problem, point: Point) -> float:
    """About what `plain_gap` would give, at no cost."""
    if not problem.is_convex or problem.penalty.is_absent:
        return math.inf
    return _total(problem, point, _centred_gradient(problem, point), 0.0)


def plain_gap(
    problem: Problem, point: Point, distance: float = 0.0, enough: float = 0.0, noise: float = 0.0
) -> Gap:
    """The gap with only the intercepts free, at the cost of at most a pass. It needs a penalty.

    `distance` is how far the scores at which the derivatives were taken are from w's, in the Hessian's norm.
    No pass is spent on tightening a bound that is already below `enough`. `noise` is the gradient's error
    beyond that of one pass, for each unit of a column's size.
    """
    if not problem.is_convex or problem.penalty.is_absent:
        return Gap()
    first, gradient = problem.n_penalised, point.gradient
    noise += problem.rounding.of_gradient(point.value)
    if not problem.fit_intercept:
        return _gap(problem, point, gradient, 0.0, noise * problem.column_sizes)
    hessian, step = problem.sum(Block.intercept_hessian, point), np.zeros(problem.size)
    free = np.arange(problem.n_outputs)
    if problem.family.ignores_shifts:  # the constraints sum to zero, so one follows from the others
        free = np.delete(free, hessian.diagonal().argmax())
    cholesky, ones = DampedCholesky(hessian[np.ix_(free, free)]), np.ones(len(free))
    step[first + free] = cholesky.solve(gradient[first + free])
    decrement = abs(float(step[first:] @ gradient[first:]))
    error, stray = _step_error(problem, cholesky, decrement, ones, ones, noise)
    if not (np.abs(step[first:]).max() + stray <= problem.trust_radius and problem.class_shares.all()):
        at_most = point.value + problem.rounding.of_value(point.w, point.value)  # F* ≥ 0
        return Gap(at_most, gap_forecast(problem, point))
    decrement = (math.sqrt(decrement) + error) ** 2
    root, loss_gap = math.sqrt(problem.family.smoothness), decrement + math.sqrt(decrement) * distance
    # The step moves gradient j by at most √(Hⱼⱼ·decrement). If that costs little, it counts as an error.
    rough = _gap(
        problem, point, gradient, loss_gap, (noise + root * math.sqrt(decrement)) * problem.column_sizes
    )
    if rough.bound <= max(1.1 * rough.estimate, enough):
        return rough
    moved = gradient - problem.hessian_product(point, step)
    return _gap(problem, point, moved, loss_gap, (noise + root * error) * problem.column_sizes)


def dual_scores_gap(
    problem: Problem, w: Floats, dual_scores: Floats, enough: float = 0.0
) -> tuple[float, Gap]:
    """F(w), and the gap whose dual point is the derivatives at other scores, which a dual method keeps."""
    height, squared_distance, *tangents = problem.sum(Block.evaluate_tangents, w, dual_scores)
    return _tangents_gap(problem, problem.penalised(w, *tangents), height, squared_distance, enough)


def moved_rows_gap(problem: Problem, point: Point, moved: MovedRows, enough: float = 0.0) -> Gap:
    """The same gap from a point's sums, in which only the moved rows' terms are replaced."""
    assert point.curvatures is not None
    height, squared_distance, _, gradient, some = moved.block.evaluate_tangents(point.w, moved.scores)
    curvatures = point.curvatures.copy()
    curvatures[moved.picks] = some
    gradient += point.gradient - moved.block.evaluate(point.w)[1]
    # Two more sums are rounded, and the terms taken out may come from scores that were rounded otherwise.
    noise = 2 * problem.rounding.of_gradient(
        point.value
    ) + 2 * problem.family.smoothness * problem.rounding.of_scores(point.w)
    below = Point(point.w, point.value - height, gradient, curvatures)
    return _tangents_gap(problem, below, height, squared_distance, enough, noise)[1]


def _tangents_gap(
    problem: Problem, below: Point, height: float, squared_distance: float, enough: float, noise: float = 0.0
) -> tuple[float, Gap]:
    w, value = below.w, below.value + height
    distance, enough = math.sqrt(squared_distance), 0.99 * enough - height
    gap = plain_gap(problem, below, distance, enough, noise) if below.value > 0 else Gap()
    rounding = problem.rounding.through_scores(w, value) + problem.rounding.of_losses(value)
    return value, Gap(height + gap.bound + rounding, height + gap.estimate)


def newton_gap(problem: Problem, point: Point, stride: int = 1) -> Gap:
    """The gap with every coordinate free (under L1, those that can move), so that scale does not matter.

    Without L1 this is the Newton decrement, and a finite bound proves that an optimum exists.
    Moving only every `stride`th row's derivative makes it that many times cheaper and looser.
    """
    if not problem.is_convex:
        return Gap()
    if not problem.penalty.is_smooth:
        return _newton_gap_with_l1(problem, point)
    is_used, coef = (problem.magnitudes > 0).repeat(problem.n_outputs), point.w[: problem.n_penalised]
    free = None if is_used.all() else with_intercepts(problem, is_used)
    _, (bound, estimate), _ = _newton_step(problem, point, point.gradient, stride, free)
    rest = problem.rounding.of_value(point.w, point.value) + problem.penalty.value(coef[~is_used])
    if problem.family.ignores_shifts:  # the step may leave a shift of all classes, which only L2 pays for
        rest += problem.n_outputs * problem.penalty.value(coef.reshape(-1, problem.n_outputs).mean(axis=1))
    return Gap(bound + rest, estimate)


def _newton_gap_with_l1(problem: Problem, point: Point) -> Gap:
    penalty, first, width = problem.penalty, problem.n_penalised, problem.n_outputs
    coef, centred = point.w[:first], _centred_gradient(problem, point)
    noise = problem.rounding.of_gradient(point.value)
    subgradient = np.append(penalty.subgradient(coef, centred), np.zeros(problem.size - first))
    can_move = (coef != 0).reshape(-1, width)
    can_move |= np.abs(centred).reshape(-1, width) + 100 * noise * problem.column_sizes[:, None] > penalty.l1
    # A softmax feature's dual constraints sum to zero, so its last one follows from the others.
    tied = np.flatnonzero(can_move.all(axis=1) & problem.family.ignores_shifts)
    last = np.abs(coef.reshape(-1, width)[tied]).argmin(axis=1)
    can_move[tied, last] = False
    free = with_intercepts(problem, can_move.reshape(-1))
    step, decrement, error = _newton_step(problem, point, point.gradient + subgradient, 1, free)
    if decrement.bound == math.inf:
        return decrement
    gradient = point.gradient - problem.hessian_product(point, step)
    gradient[free] = -subgradient[free]  # what the solve made it, without the rounding
    gradient[:first] += penalty.l2 * step[:first]
    table, errors = gradient[:first].reshape(-1, width), np.zeros(can_move.shape)
    table[tied, last] = 0
    table[tied, last] = (penalty.l2 * coef.reshape(-1, width)[tied] - table[tied]).sum(axis=1)
    errors += (
        ~can_move * (noise + math.sqrt(problem.family.smoothness) * error) * problem.column_sizes[:, None]
    )
    errors[can_move] = math.sqrt(penalty.l2) * error
    errors[tied, last] = width * math.sqrt(penalty.l2) * error
    return _gap(problem, point, gradient, decrement.bound, errors)


def _newton_step(
    problem: Problem, point: Point, gradient: Floats, stride: int, free: Integers | None
) -> tuple[Floats, Gap, float]:
    """H⁻¹·gradient, the squared Newton decrement if the step can be trusted, and the error of its root."""
    if not 0 < (problem.size if free is None else len(free)) <= LARGEST_SYSTEM:
        return gradient, Gap(), math.inf
    system = NewtonSystem(problem, point, stride, free)
    step = system.solve(gradient)
    decrement = abs(float(gradient @ step))
    sizes, extents = system.standardised(problem.column_sizes), system.standardised(problem.magnitudes)
    error, stray = _step_error(
        problem, system.cholesky, decrement, sizes, extents, problem.rounding.of_gradient(point.value)
    )
    if not (stray <= problem.trust_radius / 10 and error < math.inf and problem.class_shares.all()):
        return step, Gap(math.inf, decrement), error
    if problem.sum(Block.count_moved, step, stride, problem.trust_radius - stray):
        return step, Gap(), error
    return step, Gap((math.sqrt(decrement) + error) ** 2, decrement), error


def _step_error(
    problem: Problem, cholesky: DampedCholesky, decrement: float, sizes: Floats, extents: Floats, noise: float
) -> tuple[float, float]:
    """How far rounding may leave a solved step from the exact one: in the Hessian's norm, and in any score.

    With H scaled to a unit diagonal, the step solves (H + E)·step = gradient + e. So its error is H⁻¹ times a
    residual of at most ‖e‖ + ‖E‖·‖step‖, where ‖step‖² ≤ ‖H⁻¹‖·decrement.

    `sizes` and `extents` are the root mean square and the largest entry of each of the system's columns.
    """
    if not cholesky.scale.all():
        return math.inf, math.inf
    inverse, size = cholesky.inverse_norm(), float(norm(sizes * cholesky.scale))
    perturbation = problem.rounding.of_sum * len(sizes) + float(np.max(cholesky.damping))
    if problem.family.coupled:  # a curvature p·(1 − p) has the error of 1 − p
        perturbation += EPSILON * size * size
    if not inverse * perturbation <= 0.01:
        return math.inf, math.inf
    residual = noise * size + perturbation * math.sqrt(inverse * decrement)
    return math.sqrt(inverse) * residual, inverse * residual * float(norm(extents * cholesky.scale))


def with_intercepts(problem: Problem, is_chosen: NDArray[np.bool_]) -> Integers:
    """The indices of the chosen coefficients, then those of the intercepts."""
    return np.concatenate([is_chosen.nonzero()[0], np.arange(problem.n_penalised, problem.size)])


def penalty_gap(penalty: Penalty, coef: Floats, dual: Floats, error: Floats, room: float) -> float:
    """The penalty's share of a gap, R(coef) + R*(dual) − coef·dual, for any dual within `error` of this one.

    `room` is F less the losses' share. Under L1 the dual point may instead be scaled into the box where R*
    is zero. The dual objective is concave and not negative at zero, so that costs at most its share.
    """
    if penalty.is_smooth:
        return float((norm(penalty.l2 * coef - dual) + norm(error)) ** 2 / (2 * penalty.l2))
    gap, largest = _without_conjugate(coef, dual, error, *penalty)
    shrinkage = 1 - penalty.l1 / max(largest, penalty.l1)
    conjugate = penalty.conjugate(np.abs(dual) + error) if penalty.l2 else math.inf
    return gap + min(shrinkage * max(room - gap, 0), conjugate)


@kernel
def _without_conjugate(
    coef: Floats, dual: Floats, error: Floats, l1: float, l2: float
) -> tuple[float, float]:
    """R(coef) − coef·dual, and the largest |dual|, both at their worst."""
    gap = largest = 0.0
    for j in range(len(coef)):
        gap += abs(coef[j]) * (l1 + error[j] + l2 / 2 * abs(coef[j])) - coef[j] * dual[j]
        largest = max(largest, abs(dual[j]) + error[j])
    return gap, largest


def _centred_gradient(problem: Problem, point: Point) -> Floats:
    """The coefficients' gradient, about as it would be if the intercepts were optimal."""
    table = point.gradient.reshape(-1, problem.n_outputs)
    if np.count_nonzero(problem.standardisation.centre):
        return (table[:-1] - problem.standardisation.centre[:, None] * table[-1]).reshape(-1)
    return point.gradient[: problem.n_penalised]


def _gap(problem: Problem, point: Point, gradient: Floats, loss_gap: float, errors: Floats) -> Gap:
    """`gradient` is the smooth part's as the dual point makes it, with `errors` by feature or coordinate."""
    bound = _total(problem, point, gradient, loss_gap, errors) + problem.rounding.of_value(
        point.w, point.value
    )
    return Gap(bound, _total(problem, point, gradient, loss_gap))


def _total(
    problem: Problem, point: Point, gradient: Floats, loss_gap: float, errors: Floats | None = None
) -> float:
    penalty, first = problem.penalty, problem.n_penalised
    coef, gradient = point.w[:first], gradient[:first]
    if penalty.is_smooth:  # `penalty_gap`, with no vectors made
        length = math.sqrt(gradient.dot(gradient))
        length += 0.0 if errors is None else math.sqrt(np.vdot(errors, errors) * first / errors.size)
        gap = loss_gap + length * length / (2 * penalty.l2)
    else:
        errors = np.zeros(first) if errors is None else errors.repeat(first // errors.size)
        dual = penalty.l2 * coef - gradient if penalty.l2 else -gradient
        gap = loss_gap + penalty_gap(penalty, coef, dual, errors, point.value - loss_gap)
    return max(gap, 0.0) if gap < point.value else point.value  # F* ≥ 0

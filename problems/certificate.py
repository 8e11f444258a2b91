"""Rigorous bounds on F(w) − F*.

Both are duality gaps. The dual point is the rows' slopes, moved as a Newton step d on some *free*
coordinates would move them, so that the dual constraints of those coordinates hold exactly. While the step
moves no score beyond the loss's reach, the losses' share of the gap is at most dᵀ·H·d.
"""

import math

import numpy as np

from problems.arrays import Floats, Integers
from problems.block import Block, Point
from problems.cholesky import DampedCholesky
from problems.newton_system import NewtonSystem
from problems.problem import Problem

LARGEST_SYSTEM = 6000


def plain_gap(problem: Problem, point: Point, worthwhile: float = math.inf) -> float:
    """Frees the intercepts only, at the cost of a pass. Rounding ruins it on badly scaled columns.

    It gives up, at no cost, where a forecast of it is more than `worthwhile`.
    """
    if not (problem.is_convex and any(problem.penalty)):
        return math.inf
    first = problem.n_penalised
    if not problem.fit_intercept:
        return _gap(problem, point, point.gradient, 0.0)
    centred = problem.frame.gradient(point.gradient)[:first] / problem.frame.scale.repeat(problem.n_outputs)
    if _gap(problem, point, centred, 0.0) > worthwhile:
        return point.value
    step, slope = np.zeros(problem.size), point.gradient[first:]
    cholesky = DampedCholesky(problem.sum(Block.intercept_hessian, point))
    step[first:] = cholesky.solve(slope)
    if not (np.abs(step).max() <= problem.form.link.reach and cholesky.unresolved(slope) <= 1e-14):
        return point.value
    return _gap(problem, point, point.gradient - problem.hessian_product(point, step), step[first:] @ slope)


def newton_gap(problem: Problem, point: Point, stride: int = 1) -> float:
    """Frees every coordinate (under L1, the non-zero ones), so that scale does not matter.

    Without L1 this is the Newton decrement, and a finite result proves that an optimum exists.
    Moving only every `stride`th row's slope makes it that many times cheaper and looser.
    """
    free, slope = free_coordinates(problem, point.w), problem.steepest_slope(point)
    if not problem.is_convex or not 0 < (problem.size if free is None else len(free)) <= LARGEST_SYSTEM:
        return math.inf
    system = NewtonSystem(problem, point, stride if free is None else 1, free)
    step = system.solve(slope)
    if not system.resolves(slope) or problem.sum(Block.count_moved, step, stride if free is None else 1):
        return math.inf
    if free is None:
        return abs(float(slope @ step))
    l1, l2 = problem.penalty
    bend = problem.hessian_product(point, step)
    bend[: problem.n_penalised] -= l2 * step[: problem.n_penalised]
    gradient = point.gradient - bend
    gradient[free] = l2 * step[free] - l1 * np.sign(point.w[free])  # what the solve made it, less rounding
    return _gap(problem, point, gradient, abs(float(step @ bend)))


def free_coordinates(problem: Problem, w: Floats) -> Integers | None:
    """The coordinates in which F is smooth at w; None for all."""
    if not problem.penalty.l1:
        return None
    return np.append(np.flatnonzero(w[: problem.n_penalised]), np.arange(problem.n_penalised, problem.size))


def _gap(problem: Problem, point: Point, gradient: Floats, loss_gap: float) -> float:
    """The duality gap, given the smooth part's gradient as the dual point's slopes make it."""
    l1, l2 = problem.penalty
    coef, gradient = point.w[: problem.n_penalised], gradient[: problem.n_penalised]
    if not l1:
        gap = loss_gap + float(gradient @ gradient) / (2 * l2)
    else:
        pull = l2 * coef - gradient
        gap = loss_gap + problem.penalty.value(coef) - float(coef @ pull)
        # Shrinking the dual point into the L1 ball costs that share of the dual value, by concavity.
        largest = float(np.abs(pull).max())
        price = (1 - l1 / largest) * (point.value - gap) if largest > l1 else 0.0
        if l2:
            excess = np.maximum(np.abs(pull) - l1, 0)
            price = min(price, float(excess @ excess) / (2 * l2))
        gap += price
    return max(gap, 0.0) if gap < point.value else point.value  # F* ≥ 0

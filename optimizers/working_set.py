"""Proximal Newton on a growing set of coordinates (as in skglm), with a model made from sampled rows.

The model is written on centred, scaled features. Where its coordinate descent crawls, as on nearly
collinear columns, an exact Newton step on the non-zero coordinates follows.
"""

import contextlib
from typing import Any

import numpy as np

from optimizers.base import Stalled
from optimizers.line_search import backtrack
from optimizers.prox_newton import ProxNewton, movable
from optimizers.quadratic_model import Coordinates
from optimizers.sketch import sample_by_curvature
from problems import LogisticProblem, Point
from problems.arrays import Floats, Integers
from problems.certificate import free_coordinates
from problems.newton_system import NewtonSystem

_ROWS_PER_COORDINATE, _FEWEST_ROWS = 8, 1000
_GROWTH, _FEWEST_NEW = 1.5, 100
_DAMPING = 0.01
_LARGEST_EXACT_STEP = 2000


class WorkingSet(ProxNewton):
    name = "working_set"

    def advance(self, problem: LogisticProblem, state: Any, point: Point) -> Point:
        free = self._working_set(problem, point)
        # The sample grows with time, so that its error cannot hold back a slow run.
        wanted = max(_ROWS_PER_COORDINATE * len(free), _FEWEST_ROWS) * 2.0 ** min(max(state.iteration - 10, 0) / 2, 60)
        step, is_accurate = self._model_step(problem, point, free, wanted)
        new = backtrack(problem, point, step)
        if not is_accurate or state.iteration >= 15:
            with contextlib.suppress(Stalled):
                new = _exact_step(problem, new)
        return new

    def _working_set(self, problem: LogisticProblem, point: Point) -> Integers:
        """The non-zero coordinates, and some of the others: those that want most to move."""
        free = movable(problem, point)
        is_zero = (point.w[free] == 0) & (free < problem.n_penalised)
        room = int(_GROWTH * (len(free) - np.count_nonzero(is_zero))) + _FEWEST_NEW
        if len(free) <= room:
            return free
        priority = np.where(is_zero, -np.abs(point.gradient[free]), -np.inf)
        return np.sort(free[priority.argpartition(room)[:room]])

    def _model_step(self, problem: LogisticProblem, point: Point, free: Integers, wanted: float) -> tuple[Floats, bool]:
        block, frame, (l1, l2) = problem.block, problem.frame, problem.penalty
        picks, multipliers = sample_by_curvature(problem, point, wanted)
        features, places, part = frame.part(free, problem.n_outputs)
        columns = block.rows.columns_in_frame(picks, features, part)
        problem.passes += len(picks) / problem.n_samples / problem.n_outputs / 2
        column, output = np.divmod(places, problem.n_outputs)
        penalised = column < len(features)
        scale = np.append(part.scale, 1.0)[column]
        gradient, l1s = frame.gradient(point.gradient)[free], l1 * scale * penalised
        # Damping by the violation limits how far a score can move where the sample shows no curvature.
        violation = np.abs(gradient + l1s * np.where(point.w[free], np.sign(point.w[free]), -np.sign(gradient)))
        ridge = (np.sqrt(l2) * scale * penalised) ** 2 + _DAMPING * violation
        coordinates = Coordinates(np.where(penalised, column, -1), output, point.w[free] / scale, gradient, l1s, ridge)
        assert point.curvatures is not None
        h, weights = point.curvatures[picks], block.weights[picks] * multipliers
        moves, is_accurate = self.minimise(problem, columns, h, weights, coordinates)
        step = np.zeros(problem.size)
        step[free] = moves
        step = frame.step(step)
        zeroed = free[(moves == -coordinates.w) & penalised]
        step[zeroed] = -point.w[zeroed]  # exactly, whatever the scaling rounded
        return step, is_accurate


def _exact_step(problem: LogisticProblem, point: Point) -> Point:
    """Newton's step on the non-zero coordinates, as far as the first of them to reach zero."""
    free, coef = free_coordinates(problem, point.w), point.w[: problem.n_penalised]
    if free is None or not 0 < len(free) <= _LARGEST_EXACT_STEP:
        return point
    step = -NewtonSystem(problem, point, free=free).solve(problem.steepest_slope(point))
    reach = np.where(coef * step[: len(coef)] < 0, -coef / step[: len(coef)], np.inf)
    if reach[first := reach.argmin()] < 1:
        step *= reach[first]
        step[first] = -coef[first]
    return backtrack(problem, point, step)

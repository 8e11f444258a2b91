"""Choosing the rows from which to estimate a Hessian."""

from functools import cached_property

import numpy as np

from problems import LogisticProblem, Point
from problems.arrays import Floats, Integers
from problems.block import Sample
from problems.jit.decorators import kernel
from problems.matrices.statistics import squared_norms

_ROWS_PER_COORDINATE, _ENTRIES_PER_COLUMN = 8, 20
_WATCHED_ROWS = 1000


class Sampler:
    """Draws rows by their curvature and, where some columns are rare, by how much of those they hold."""

    def __init__(self, problem: LogisticProblem) -> None:
        self.problem, (l1, l2) = problem, problem.penalty
        squares, largest = problem.column_sizes**2, problem.magnitudes
        # The penalty decides a column that is too slight, so a sample need not see it.
        self.inverses = (squares > l1 * largest) / (squares + 10 * l2 + 1e-300)
        self.rarity = largest * self.inverses * largest  # rows for each large entry

    @cached_property
    def weights(self) -> Floats:
        """The rows' weights, times an estimate of their leverage."""
        problem, count = self.problem, np.count_nonzero(self.inverses)
        if not max(3 * count, 100) < self.rarity.max() < np.inf:
            return problem.block.weights
        problem.passes += 0.5 / problem.n_outputs
        return problem.block.weights * (squared_norms(problem.block.matrix, self.inverses) + count / 4)

    def rows_for(self, features: Integers) -> float:
        """Enough for a Hessian of coordinates in these features, which also shows the rarest one's column."""
        for_rarest = _ENTRIES_PER_COLUMN * self.rarity.take(features).max()
        for_all = _ROWS_PER_COORDINATE * int(np.count_nonzero(self.inverses)) * self.problem.n_outputs
        return max(_ROWS_PER_COORDINATE * (len(features) + self.problem.n_outputs), min(for_all, for_rarest))

    def sample(self, point: Point, wanted: float) -> Sample:
        """At most about `wanted` rows. It is not random."""
        problem, n = self.problem, self.problem.n_samples
        if wanted < 4 * n:
            own = problem.block.own_curvatures(problem.block.curvatures(point))
            own = own.reshape(-1) if problem.n_outputs == 1 else own @ np.ones(problem.n_outputs)
            own = own if problem.is_convex else np.abs(own)
            weights, run = self.weights, problem.block.run
            if run > 1:
                own = np.add.reduceat(own * weights, np.arange(0, n, run))
                weights, wanted = np.ones(len(own)), wanted / run
            room = min(len(own), int(wanted)) + 2
            picks, multipliers = np.empty(room, dtype=np.intp), np.empty(room)
            if count := _pick(own, weights, float(wanted / (own @ weights)), picks, multipliers):
                rows = problem.block.in_runs(picks[:count])
                return Sample(rows, multipliers[:count].repeat(run)[: len(rows)])
        return Sample(np.arange(n))


def curvature_change(problem: LogisticProblem, point: Point, earlier: Floats) -> float:
    """How far some rows' curvatures at the point are from these, relative to their sum."""
    some = np.s_[:: problem.n_samples // _WATCHED_ROWS + 1]
    now, weights = problem.block.curvatures(point)[some], problem.block.weights[some]
    return float(weights.dot(np.abs(now - earlier[some])).sum() / weights.dot(np.abs(now)).sum())


@kernel
def _pick(curvatures: Floats, weights: Floats, rate: float, picks: Integers, multipliers: Floats) -> int:
    """Take a row when the sum of the chances passes a whole number, and count it 1 / chance times."""
    count, expected = 0, 0.5
    for i in range(len(weights)):
        chance = min(rate * curvatures[i] * weights[i], 1.0)
        picks[count], multipliers[count] = i, chance
        expected += chance
        count = int(expected) if expected < len(picks) else count
    for r in range(count):
        multipliers[r] = 1 / multipliers[r]
    return count

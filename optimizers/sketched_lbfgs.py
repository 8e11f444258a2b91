"""L-BFGS on exact gradients, preconditioned by a float32 Hessian of sampled rows. It suits tall data.

Rows are sampled in proportion to their curvature, and again once the curvatures have moved.
"""

from typing import Any

import numpy as np

from optimizers.base import require_positive
from optimizers.lbfgs import LBFGS
from optimizers.newton import hessian_shortfall
from problems import LogisticProblem, Point
from problems.arrays import Floats, Integers
from problems.block import Sample
from problems.compiled import kernel
from problems.newton_system import NewtonSystem

_WATCHED_ROWS = 1000


class SketchedLBFGS(LBFGS):
    rows_per_parameter: float = 10.0
    refresh: float = 0.15  # how far the curvatures may move, relative to their sum

    name = "sketched_lbfgs"
    needs_rows = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "rows_per_parameter", "refresh")

    def unsupported(self, problem: LogisticProblem) -> str | None:
        return super().unsupported(problem) or hessian_shortfall(problem)

    def init(self, problem: LogisticProblem, state: Any) -> None:
        super().init(problem, state)
        state.watched = None

    def advance(self, problem: LogisticProblem, state: Any, point: Point) -> Point:  # type: ignore[override]
        assert point.curvatures is not None
        stride = problem.n_samples // _WATCHED_ROWS + 1
        watched = point.curvatures[::stride] * problem.block.weights[::stride, None]
        if state.watched is None or np.abs(watched - state.watched).sum() > self.refresh * watched.sum():
            state.watched, state.system = watched, None
            state.system = NewtonSystem(problem, point, self._sample(problem, point), dtype=np.float32)
            state.pairs.clear()
        return super().advance(problem, state, point)

    def first_guess(self, state: Any, q: Floats) -> Floats:
        return state.system.solve(q)

    def _sample(self, problem: LogisticProblem, point: Point) -> Sample | int:
        n = problem.n_samples
        wanted = max(self.rows_per_parameter * problem.size, n / (4 if problem.is_sparse else 16))
        if wanted >= n:
            return 1
        own = problem.block.own_curvatures(point.curvatures)
        importance = np.abs(own[:, 0] if own.shape[1] == 1 else own.sum(axis=1)) * problem.block.weights
        picks, multipliers = np.empty(int(wanted) + 2, dtype=np.intp), np.empty(int(wanted) + 2)
        count = _pick(importance, wanted / importance.sum(), picks, multipliers)
        return Sample(picks[:count], multipliers[:count]) if count else 1


@kernel
def _pick(importance: Floats, rate: float, picks: Integers, multipliers: Floats) -> int:
    """Systematic sampling: row i is taken with chance min(rate·importance, 1), and counts its inverse."""
    count, credit = 0, 0.5
    for i in range(len(importance)):
        chance = min(rate * importance[i], 1.0)
        credit += chance
        picks[count], multipliers[count] = i, chance
        count = int(credit) if credit < len(picks) else count
    for r in range(count):
        multipliers[r] = 1 / multipliers[r]
    return count

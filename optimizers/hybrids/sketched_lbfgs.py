"""L-BFGS, preconditioned by a Hessian of sampled rows."""

import numpy as np

from optimizers.base import Diverged, Stalled, require_positive
from optimizers.hybrids.stages.rough_start import THINNING, rough_start
from optimizers.lbfgs import LBFGS, LBFGSState
from optimizers.newton import hessian_shortfall
from optimizers.parts import costs
from optimizers.parts.sketch import Sampler, curvature_change
from problems import LogisticProblem, Point
from problems.arrays import Floats
from problems.optimality.newton_system import NewtonSystem

_SMALL = 200_000  # entries, too few for a rough start to pay


class SketchedLBFGSState(LBFGSState):
    """The factored Hessian, the rows wanted for it, and the step and curvatures at which it was made."""

    system: NewtonSystem
    sampler: Sampler
    wanted: float
    made_at: int
    cost = 0.0  # the time to make it, over that of a pass
    curvatures: Floats | None


class SketchedLBFGS(LBFGS):
    """L-BFGS on exact gradients, whose H₀ is the inverse of a float32 Hessian of rows sampled by curvature.

    It suits tall data, and starts on one row in sixteen. The Hessian is made again once the rows' curvatures
    have moved, if the steps since have repaid it. Whenever progress is slow the sample grows, and in the end
    it is the exact Hessian, so no problem is much harder for this method than for Newton's.

    Settings:
        rows_per_parameter: the first sample's size.
        refresh: how far the curvatures may move, relative to their sum, before a new Hessian.
        memory, c2: as in `LBFGS`.
    """

    rows_per_parameter: float = 7.0
    refresh: float = 0.3

    name = "sketched_lbfgs"
    state_type = SketchedLBFGSState
    needs_rows = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "rows_per_parameter", "refresh")

    def unsupported(self, problem: LogisticProblem) -> str | None:
        return super().unsupported(problem) or hessian_shortfall(problem)

    def init(self, problem: LogisticProblem, state: SketchedLBFGSState) -> None:
        state.w = rough_start(self, problem, state.w, _SMALL)
        super().init(problem, state)
        state.sampler = Sampler(problem)
        state.wanted, state.curvatures, state.made_at = self.first_sample(problem), None, state.iteration

    def first_sample(self, problem: LogisticProblem) -> float:
        share = problem.n_samples / (THINNING / 4 if problem.is_sparse else THINNING)
        return max(self.rows_per_parameter * problem.size, share)

    def advance(self, problem: LogisticProblem, state: SketchedLBFGSState, point: Point) -> Point:
        # The dearer a Hessian is, the longer it must serve, and the more steps it is allowed.
        age = state.iteration - state.made_at
        is_slow, is_paid_for = age >= min(max(state.cost, 8), 40), age >= min(state.cost / 5, 6)
        if is_slow or (is_paid_for and self._has_moved(problem, state, point)):
            state.wanted *= 4 if is_slow else 1
            self._sketch(problem, state, point)
        try:
            return super().advance(problem, state, point)
        except (Stalled, Diverged):
            if state.wanted == np.inf:
                raise
            state.wanted = np.inf
            self._sketch(problem, state, point)
            return super().advance(problem, state, point)

    def first_guess(self, state: SketchedLBFGSState, q: Floats) -> Floats:
        step = state.system.solve(q)
        if state.pairs and state.cost > 3:  # a dear Hessian is kept after it has lost its scale
            _, y, rho = state.pairs[-1]
            step /= rho * y.dot(state.system.solve(y))
        return step

    def _has_moved(self, problem: LogisticProblem, state: SketchedLBFGSState, point: Point) -> bool:
        return (
            state.curvatures is None or not curvature_change(problem, point, state.curvatures) <= self.refresh
        )

    def _sketch(self, problem: LogisticProblem, state: SketchedLBFGSState, point: Point) -> None:
        dtype = np.float32 if state.wanted < 4 * problem.n_samples else np.float64
        sample = state.sampler.sample(point, state.wanted)
        state.system = NewtonSystem(problem, point, sample, dtype=dtype)
        state.cost = costs.of_newton_system(problem, len(sample.picks), single=True) / costs.of_pass(problem)
        state.made_at, state.curvatures = state.iteration, point.curvatures
        state.pairs.clear()

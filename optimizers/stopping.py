"""Deciding, without knowing F*, that a run has reached its tolerance."""

import math

import numpy as np

from optimizers.base import State
from optimizers.driver import Snapshot, Verdict
from optimizers.existence import lacks_optimum
from problems import LogisticProblem, Point, Problem, costs
from problems.certificate import anchored_gap, newton_gap, plain_gap
from problems.separation import REMEDY, may_hide_separation, may_lack_optimum

ROUNDING = 16 * np.finfo(float).eps  # of F, relative to F(0)


class Certifier:
    """A judge that tries certificates only when they are likely to succeed and cheap beside the run."""

    def __init__(self, problem: Problem, tol: float, takes_hints: bool) -> None:
        """`takes_hints`: whether the state's `point`, `remaining` and `anchors` mean what `State` says."""
        self.takes_hints = takes_hints
        self.problem, self.tol, self.at_zero = problem, tol, problem.value_at_zero
        self.gap = math.inf  # the last bound
        self.separated: bool | None = None  # found out at most once
        self.caution = 1.0  # how much larger than the guess of F − F* a bound has turned out
        self.value, self.fall, self.looked_at, self.tried_at = math.inf, math.inf, -1, 0.0

    def __call__(self, now: Snapshot) -> Verdict | None:
        hints = now.state if self.takes_hints else State(now.w)
        point, guess = hints.point, hints.remaining
        if point is None or not np.array_equal(point.w, now.w):
            if guess is not None and guess * self.caution > self.tol * self.at_zero:
                return None
            if guess is None and now.iteration < 1.15 * self.looked_at + 1:
                return None
            point = self.problem.evaluate(now.w)
        fall = abs(self.value - point.value)
        if guess is None:  # the next fall, were the convergence linear
            guess = fall * min(fall / self.fall, 1) if 0 < self.fall < math.inf else fall
        self.value, self.fall, self.looked_at = point.value, fall, now.iteration
        target = self.target(point)
        if not self.problem.is_convex and hints.point is not None and fall <= 1e-3 * target:
            return "stalled", "the objective has settled"
        self.gap = plain_gap(self.problem, point, target)
        if self.gap > target and hints.anchors is not None:
            self.gap = min(self.gap, anchored_gap(self.problem, point, hints.anchors, target))
        stride = self._affordable_stride(now) if guess <= target < self.gap else 0
        if stride and guess * stride * self.caution <= target:
            self.gap = min(self.gap, newton_gap(self.problem, point, stride))
            self.caution *= min(self.gap / target, 1e3)
            self.tried_at = now.passes
        is_overdue = self.tried_at or point.value <= target or 100 * guess <= target
        if self.gap == math.inf and guess <= target and is_overdue and self._is_separated(point):
            return "no_optimum", REMEDY
        return self._verdict(point)

    def last_try(self, point: Point) -> Verdict | None:
        """Every certificate, whatever it costs."""
        self.gap = plain_gap(self.problem, point)
        if self.gap > self.target(point):
            self.gap = min(self.gap, newton_gap(self.problem, point))
        return self._verdict(point) or (("no_optimum", REMEDY) if self._is_separated(point) else None)

    def target(self, point: Point) -> float:
        return max(self.tol * (self.at_zero - point.value), ROUNDING * self.at_zero)

    def _verdict(self, point: Point) -> Verdict | None:
        if not self.gap <= self.target(point):
            return None
        if (
            may_lack_optimum(self.problem)
            and may_hide_separation(self.problem, point)
            and self._is_separated(point)
        ):
            return "no_optimum", REMEDY
        return "converged", f"F − F* ≤ {self.gap:.1e}"

    def _is_separated(self, point: Point) -> bool:
        if self.separated is None:
            self.separated = lacks_optimum(self.problem, point.w)
        return self.separated

    def _affordable_stride(self, now: Snapshot) -> int:
        """The stride for a Newton certificate, or 0 if it would cost too much of what the run has so far."""
        problem = self.problem
        size = int(np.count_nonzero(now.w)) if problem.penalty.l1 else problem.size
        one_pass, stride = costs.of_pass(problem), 1
        if isinstance(problem, LogisticProblem) and not (problem.penalty.l1 or self.tried_at):
            passes = costs.of_newton_system(problem) / one_pass
            stride = int(max(min(problem.n_samples / (8 * size), 4 * passes, 17), 1))
        spent = now.passes - self.tried_at if math.isfinite(now.passes) else now.iteration
        cost = costs.of_newton_system(problem, problem.n_samples / stride, size)
        return stride if cost <= 4 * costs.OF_PYTHON + min(spent, 4 * now.iteration) * one_pass / 2 else 0

"""Deciding, without knowing F*, that a run has reached its tolerance or never can."""

import math

import numpy as np

from optimizers.base import State
from optimizers.driver.loop import Snapshot
from optimizers.driver.stepping import Verdict
from optimizers.parts import costs
from problems import LogisticProblem, Point, Problem
from problems.arrays import EPSILON, Floats, are_equal
from problems.matrices.double_double import DoubleDouble
from problems.optimality.duality_gap import (
    Gap,
    MovedRows,
    dual_scores_gap,
    gap_forecast,
    moved_rows_gap,
    newton_gap,
    plain_gap,
)
from problems.optimality.precise_gap import fits_basis, precise_gap, precise_lower_bound
from problems.optimality.separation import REMEDY, is_separated, may_lack_optimum

RESOLUTION = 16 * EPSILON  # of F, relative to F(0). A gap this small counts as none
_DUAL_TRIES = 4


class Certifier:
    """A callback that tries certificates only when they are likely to succeed and cheap beside the run.

    It guesses F − F* from how F has been falling. The guess decides when to try, never what is said.
    """

    def __init__(self, problem: Problem, tol: float, takes_hints: bool) -> None:
        """`takes_hints`: whether to believe what a state says of itself, beyond w."""
        self.problem, self.tol, self.takes_hints = problem, tol, takes_hints
        self.gap = math.inf  # proved, at the last point looked at
        self.forecast = math.inf  # about what the cheapest certificate would say there
        self.lower_bound = -math.inf  # on F*
        self.caution = 1.0  # how much larger than the guess a bound has turned out
        self.value, self.fall, self.looked_at = 0.0, 0.0, -1
        self.newton_tried_at = 0.0  # in passes
        self.dual_tries = 0
        self.spent_at = -2  # the step at which precision or separation was last tried

    def __call__(self, now: Snapshot) -> Verdict | None:
        problem, hints = self.problem, now.state if self.takes_hints else State(now.w)
        if hints.is_separated:
            return "no_optimum", REMEDY
        self.lower_bound, self.gap = max(self.lower_bound, hints.lower_bound), math.inf
        point, guess = hints.point, hints.remaining
        if point is not None and are_equal(point.w, now.w):
            verdict = self._at_point(now, hints, point)
        elif not self._is_due(now, guess):
            verdict = None
        elif guess and hints.dual_scores and 1e3 * guess > self.target(self.value):
            verdict = self._by_dual_alone(now, hints.dual_scores(self.target(self.value)), guess)
        else:
            verdict = self._at_point(now, hints, problem.evaluate(now.w))
        hints.wanted_gap = self.target(self.value) / self.caution
        return verdict

    def _by_dual_alone(
        self, now: Snapshot, dual_scores: Floats | MovedRows | None, guess: float
    ) -> Verdict | None:
        """One pass gives both F and the gap."""
        assert isinstance(dual_scores, np.ndarray)  # a dual method has them for every row
        self.value, (self.gap, self.forecast) = dual_scores_gap(
            self.problem, now.w, dual_scores, self.target(self.value)
        )
        self.caution = min(max(self.gap / guess / 2, 1), 100)
        return self._verdict(self.value)

    def _at_point(self, now: Snapshot, hints: State, point: Point) -> Verdict | None:
        """The certificates that are due, the cheapest first."""
        problem, fall, target = self.problem, abs(self.value - point.value), self.target(point.value)
        rate = min(fall / self.fall, 1) if self.fall and self.looked_at > 0 else 1
        self.value, self.fall, self.looked_at = point.value, fall, now.iteration
        if not problem.is_convex:
            has_settled = hints.point is not None and now.iteration and fall <= 1e-3 * target
            return ("stalled", "the objective has settled") if has_settled else None

        guess = fall * rate if hints.remaining is None else hints.remaining  # the next fall, were it linear
        if hints.dual_scores and guess > 1e3 * target:
            self.forecast = guess
            return None
        self.forecast = gap_forecast(problem, point)
        if point.is_rough and self.forecast <= 0.9 * target:
            point = problem.evaluate(now.w)
            self.value, self.forecast = point.value, gap_forecast(problem, point)
        if not point.is_rough:
            self._try_plain(now, point)
        is_dual_first = hints.dual_scores is not None and self.dual_tries < _DUAL_TRIES
        if hints.dual_scores and is_dual_first and guess / 5 <= target < self.gap:
            self._try_dual(point, hints.dual_scores(target))
        is_newton_due = guess <= target < self.gap and not (is_dual_first and 1e3 * guess > target)
        if now.iteration and is_newton_due and not point.is_rough:
            self._try_newton(now, point, guess, rate)
            is_overdue = self.newton_tried_at or point.value <= target or 100 * guess <= target
            is_due = is_overdue and self._may_be_separated() and self._may_spend(now)
            if is_due and is_separated(problem, DoubleDouble.of(point.w)):
                return "no_optimum", REMEDY
        return self._verdict(self.value)

    def last_try(self, point: Point, is_hurried: bool) -> Verdict | None:
        """Every certificate that may succeed, whatever it costs; or, in a hurry, the cheapest."""
        problem, target = self.problem, self.target(point.value)
        self.gap = self._gap_to_lower_bound(point)
        plain = self._take(plain_gap(problem, point))
        if is_hurried or not problem.is_convex:
            return self._verdict(point.value)
        if self.gap > max(target, 2 * plain.estimate):
            self._try_precisely(point, newton=False)
        is_in_doubt = (
            self.gap > target and self._take(newton_gap(problem, point)).estimate <= target < self.gap
        )
        if is_in_doubt and costs.is_worth_precision(problem, point.w, self.gap):
            self._try_precisely(point, newton=True)
        if self._may_be_separated() and is_separated(problem, DoubleDouble.of(point.w)):
            return "no_optimum", REMEDY
        return self._verdict(point.value)

    def target(self, value: float) -> float:
        """The gap that proves a suboptimality of `tol` at a point with this value."""
        at_zero = self.problem.value_at_zero
        return max(
            self.tol * (at_zero - value),
            RESOLUTION * at_zero + self.problem.rounding.of_losses(min(value, at_zero)),
        )

    def _verdict(self, value: float) -> Verdict | None:
        return ("converged", f"F − F* ≤ {self.gap:.1e}") if self.gap <= self.target(value) else None

    def _take(self, gap: Gap) -> Gap:
        self.gap = min(self.gap, gap.bound)
        return gap

    def _gap_to_lower_bound(self, point: Point) -> float:
        if self.lower_bound == -math.inf:
            return math.inf
        gap, rounding = point.value - self.lower_bound, self.problem.rounding.of_value(point.w, point.value)
        return (
            gap + rounding if rounding <= 1e-3 * gap else precise_gap(self.problem, point, self.lower_bound)
        )

    def _is_due(self, now: Snapshot, guess: float | None) -> bool:
        """Whether to spend a pass on evaluating w."""
        if guess is None:
            return now.iteration >= 1.15 * self.looked_at + 1
        return guess * self.caution <= self.target(self.value)

    def _may_spend(self, now: Snapshot) -> bool:
        """Dear checks that fail are tried at ever longer intervals."""
        if self.spent_at < now.iteration < 1.3 * self.spent_at + 2:
            return False
        self.spent_at = now.iteration
        return True

    def _try_plain(self, now: Snapshot, point: Point) -> None:
        self.gap, target = self._gap_to_lower_bound(point), self.target(point.value)
        if self.forecast <= target < self.gap:
            gap = self._take(plain_gap(self.problem, point, enough=target))
            if gap.estimate <= target / 2 and target < self.gap and self._may_spend(now):
                self._try_precisely(point, newton=False)

    def _try_dual(self, point: Point, dual: Floats | MovedRows | None) -> None:
        """The dual point's value is kept, since the iterate may be what falls short."""
        if dual is None:
            return
        problem, target = self.problem, self.target(point.value)
        if isinstance(dual, MovedRows):
            point = problem.evaluate(point.w) if point.is_rough else point
            self.value, gap = point.value, moved_rows_gap(problem, point, dual, target)
        else:
            self.value, gap = dual_scores_gap(problem, point.w, dual, target)
        self.dual_tries += 1
        if self._take(gap).bound > target:
            self.lower_bound = max(
                self.lower_bound, self.value - gap.bound - problem.rounding.of_value(point.w, self.value)
            )

    def _try_newton(self, now: Snapshot, point: Point, guess: float, rate: float) -> None:
        """Tighten the gap with a Newton certificate, if one is affordable and should succeed."""
        problem, target = self.problem, self.target(point.value)
        is_falling = 0 < rate < 1 and self.forecast
        steps_to_plain = math.log(self.forecast / target, 1 / rate) if is_falling else math.inf
        if self.forecast <= target:  # it has been tried, and rounding was in the way
            steps_to_plain = math.inf
        stride = self._affordable_stride(now, steps_to_plain)
        if not (stride and guess * stride * self.caution <= target):
            return
        gap = self._take(newton_gap(problem, point, stride))
        if gap.estimate <= target < self.gap and fits_basis(problem, point.w):
            spent = costs.of_pass(problem) * (now.passes if math.isfinite(now.passes) else now.iteration)
            is_cheap = costs.of_precise_step(problem, point.w) <= spent
            if (is_cheap or problem.penalty.is_absent) and self._may_spend(now):
                self._try_precisely(point, newton=True)
        self.caution *= min(self.gap / target, 1e3)
        self.newton_tried_at = now.passes

    def _try_precisely(self, point: Point, newton: bool) -> None:
        if not newton or fits_basis(self.problem, point.w):
            self.lower_bound = max(self.lower_bound, precise_lower_bound(self.problem, point.w, newton))
            self.gap = min(self.gap, self._gap_to_lower_bound(point))

    def _may_be_separated(self) -> bool:
        """Any finite gap proves that there is an optimum."""
        return self.gap == math.inf and may_lack_optimum(self.problem)

    def _affordable_stride(self, now: Snapshot, steps_to_plain: float) -> int:
        """The stride for a Newton certificate, or 0 if it costs too much beside going on."""
        problem, is_smooth = self.problem, self.problem.penalty.is_smooth
        size = problem.size if is_smooth else int(np.count_nonzero(now.w))
        one_pass, stride = costs.of_pass(problem), 1
        if isinstance(problem, LogisticProblem) and is_smooth and not self.newton_tried_at:
            passes = costs.of_newton_system(problem) / one_pass
            stride = int(max(min(problem.n_samples / (8 * size), 4 * passes, 17), 1))
        spent = now.passes - self.newton_tried_at if math.isfinite(now.passes) else now.iteration
        cost = costs.of_newton_system(problem, problem.n_samples / stride, size)
        if cost > (steps_to_plain + 1) * one_pass * min(now.passes / now.iteration, 1.5):
            return 0
        return stride if cost <= 4 * costs.OF_PYTHON + min(spent, 4 * now.iteration) * one_pass / 2 else 0

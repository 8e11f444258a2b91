"""The optimum that every run on a problem is scored against."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from time import monotonic

import numpy as np

from bench.running.runtime import CompileTimer
from optimizers import Fit, solve
from optimizers.driver.stopping import RESOLUTION
from problems import Problem
from problems.arrays import Floats
from problems.optimality.duality_gap import LARGEST_SYSTEM
from problems.rounding import TOLERATED

_TOL = 1e-12
_LARGE_L1_TOL = 2e-11  # its gap is linear in the gradient's error, so rounding hides the next digits
_USEFUL_TOL = 1e-9  # against a looser certificate, runs could not converge at the usual tolerances
_RESTARTS = 8


@dataclass(frozen=True)
class Optimum:
    """The lowest point known on a problem, and how far it can be trusted."""

    w: Floats
    value: float
    error: float  # on a convex problem, value − F* is at most this
    kind: str  # "certified", "estimate", "best known" or "none"
    reason: str
    initial: float  # F(0)

    def suboptimality(self, objective: float) -> float:
        """(F − value) / (F(0) − value). It is negative for a point below this one by more than rounding."""
        if self.kind == "none":
            return math.nan
        excess, rounding = objective - self.value, RESOLUTION * self.initial
        return 0.0 if abs(excess) <= rounding else excess / max(self.initial - self.value, rounding)

    @property
    def floor(self) -> float:
        """The suboptimality below which the optimum's own error shows."""
        return self.suboptimality(self.value + max(self._margin, 2 * RESOLUTION * self.initial))

    def reached(self, objective: float, tol: float) -> bool:
        """Whether the objective is proved to be within `tol`, wherever within its error F* lies."""
        return self.kind == "certified" and self.is_near(objective, tol)

    def is_near(self, objective: float, tol: float) -> bool:
        """Whether the objective is within `tol` of this value, which need not be F*."""
        # Where zero is optimal, as under a strong L1 penalty, the error is all rounding and counts as none.
        margin = self._margin if self.floor < 1 else 0.0
        return self.suboptimality(objective + margin) <= tol and not self.is_refuted_by(objective)

    def is_refuted_by(self, objective: float) -> bool:
        """Whether the objective is lower than this optimum's error, and its own rounding, can explain."""
        return self.suboptimality(objective + 2 * self._margin) < 0

    @property
    def _margin(self) -> float:
        return self.error if self.kind == "certified" else 0.0


@dataclass
class Budget:
    """The wall time that one search may take, compiling aside. `progress` is told the gap so far."""

    seconds: float = 600.0
    progress: Callable[[float], None] | None = None
    began: float = field(default_factory=monotonic)
    compiling: CompileTimer = field(default_factory=CompileTimer)

    @property
    def left(self) -> float:
        """The seconds that remain."""
        return self.seconds + self.compiling.seconds - (monotonic() - self.began)

    def solve(self, problem: Problem, start: Floats | None, max_iter: int = 10_000) -> Fit:
        """The best that `auto` can do in the time left."""
        while True:
            compiled, limit = self.compiling.seconds, max(self.left, 0)
            with self.compiling.listening():
                fit = solve(
                    problem,
                    tol=_TOL
                    if problem.penalty.is_smooth or problem.size <= LARGEST_SYSTEM
                    else _LARGE_L1_TOL,
                    max_iter=max_iter,
                    start=start,
                    max_seconds=limit,
                    progress=self.progress,
                )
            if fit.status != "timeout" or self.compiling.seconds == compiled or self.left <= 0:
                return fit
            start = fit.w  # compiling took some of its time, so it goes on


def find_optimum(problem: Problem, budget: Budget | None = None, start: Floats | None = None) -> Optimum:
    """Solve from `start`. Without one, a loss that is not convex is also solved from random starts."""
    budget, initial = budget or Budget(), problem.value_at_zero
    fit = budget.solve(problem, start)
    w, value = fit.w, problem.value(fit.w)
    if fit.status == "no_optimum":
        return Optimum(w, value, math.nan, "none", fit.reason, initial)
    if problem.is_convex and (fit.status == "converged" or fit.gap <= _USEFUL_TOL * (initial - value)):
        # The gap has the rounding of F at this point. A run's nearby point is rounded otherwise.
        rounding = min(problem.rounding.of_value(w, value), TOLERATED * initial)
        return Optimum(w, value, max(fit.gap, rounding), "certified", "", initial)
    if problem.is_convex or fit.status == "timeout":
        cause = f"no certificate could be had ({fit.reason})"
        if fit.status == "timeout":
            cause = (
                f"the search was stopped after {budget.seconds:g} s; raise optimum_seconds to give it longer"
            )
        return Optimum(w, value, min(value, fit.gap), "estimate", cause, initial)  # no loss is negative
    random = np.random.default_rng(0)
    for _ in range(_RESTARTS if start is None else 0):
        if budget.left > 0:
            other = budget.solve(problem, problem.standardisation.step(random.standard_normal(len(w))), 500).w
            w, value = min((w, value), (other, problem.value(other)), key=lambda point: point[1])
    return Optimum(
        w, value, 0.0, "best known", "the loss is not convex, so nothing can be certified", initial
    )


def improved(problem: Problem, w: Floats, objective: float, budget: Budget) -> Optimum:
    """The reference once a run has refuted it, by reaching `objective` at `w`."""
    found = find_optimum(problem, budget, w)
    if found.kind == "none" or found.value <= objective:
        return found
    if found.kind == "certified" and found.is_refuted_by(objective):
        found = replace(found, kind="estimate", error=objective, reason="a run went below its certificate")
    return replace(found, w=w, value=objective)


def condition_number(problem: Problem, w: Floats, budget: Budget) -> float:
    """The Hessian's, or NaN if the budget has too little left to form it."""
    began = monotonic()
    problem.value(w)
    forecast = (monotonic() - began) * problem.hessian_passes
    return problem.condition_number(w) if forecast < budget.left else math.nan

"""Solving a problem to a tolerance, with no reference optimum to lean on."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from optimizers.base import Optimizer
from optimizers.driver import Outcome, Snapshot, Verdict, conditions_for, drive
from optimizers.driver.loop import checked_start
from optimizers.driver.stopping import Certifier
from optimizers.hybrids.auto import Auto
from optimizers.parts.leanest import Leanest
from problems import InputError, Problem
from problems.arrays import Floats
from problems.optimality.separation import may_lack_optimum
from problems.validation import require_number

_UNDECIDED = ("max_iter", "timeout", "stalled")
_STEPS_TO_SEPARATION = 200


@dataclass(frozen=True)
class Fit:
    """A fitted model, and how its run ended. `coef` and `intercept` have scikit-learn's shapes."""

    coef: Floats
    intercept: Floats
    status: str
    reason: str
    iterations: int
    passes: float
    seconds: float
    method: str
    gap: float  # a certified bound on F − F*; infinite where there is none
    w: Floats = field(repr=False)


def solve(
    problem: Problem,
    optimizer: Optimizer | None = None,
    tol: float = 1e-6,
    max_iter: int = 10_000,
    seed: int = 0,
    *,
    start: Floats | None = None,
    max_seconds: float = math.inf,
    progress: Callable[[float], None] | None = None,
) -> Fit:
    """Run the optimizer (by default `Auto`) until a certificate shows a suboptimality of at most `tol`.

    `max_seconds` is wall time, certificates included. `progress` is told the gap, roughly, as the run goes.
    """
    require_number("tol", tol, 0, finite=False)
    optimizer = optimizer or Auto()
    if not isinstance(optimizer, Optimizer):
        raise InputError(f"optimizer must be an instance such as LBFGS(); got {optimizer!r}.")
    deadline = monotonic() + max_seconds
    leanest = Leanest(problem, isinstance(optimizer, Auto))  # here, so that the certificates gain too
    start = None if start is None else checked_start(problem, start)[leanest.places]
    problem = leanest.problem

    def certified_run(method: Optimizer, start: Floats | None, max_iter: int) -> tuple[Outcome, Certifier]:
        certifier = Certifier(problem, tol, takes_hints=method.is_ours)

        def callback(now: Snapshot) -> Verdict | None:
            verdict = certifier(now)
            if progress:
                progress(min(certifier.gap, certifier.forecast))
            return verdict or (
                ("timeout", f"stopped after {max_seconds:g} s") if monotonic() > deadline else None
            )

        outcome = drive(problem, method, callback, start, seed, max_iter, math.inf, in_place=True)
        if outcome.error:
            raise outcome.error
        if outcome.status in _UNDECIDED:
            with conditions_for(method):
                verdict = certifier.last_try(problem.evaluate(outcome.w), is_hurried=monotonic() > deadline)
            outcome = outcome._replace(status=verdict[0], reason=verdict[1]) if verdict else outcome
        return outcome, certifier

    outcome, certifier = certified_run(optimizer, start, max_iter)
    w, status, reason, iterations, passes, seconds, method, _ = outcome
    is_unsettled = status == "max_iter" or (status == "stalled" and not isinstance(optimizer, Auto))
    if is_unsettled and certifier.gap == math.inf and may_lack_optimum(problem):
        # A run that got nowhere near proves nothing. If the reason is that there is no optimum, say that.
        trial, _ = certified_run(Auto(), None, _STEPS_TO_SEPARATION)
        status, reason = (trial.status, trial.reason) if trial.status == "no_optimum" else (status, reason)
    if status in _UNDECIDED and not problem.is_convex:
        reason += "; the loss is not convex, so no point can be certified"
    gap = math.inf if status in ("diverged", "no_optimum") else certifier.gap
    w, passes = leanest.widened(w), passes * leanest.share
    method = method or optimizer.name
    return Fit(*leanest.given.unpack(w), status, reason, iterations, passes, seconds, method, gap, w)

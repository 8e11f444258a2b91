"""Running an optimizer until a callback, a limit or the optimizer itself ends the run."""

import math
from collections.abc import Callable
from copy import copy
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from optimizers.base import Optimizer, ShowPoint, State, refusal
from optimizers.driver.stepping import Clock, TimedRun, Verdict, conditions_for, leaving_no_trace
from problems import InputError, Problem
from problems.arrays import Floats, are_equal, are_finite
from problems.validation import require_number

_THINNING = 50  # look again after 1/50 more steps, which places any event within 2%
_IDLE = 20  # how long w may stand still, in both steps and passes


class Snapshot(NamedTuple):
    """A run as its callback sees it. `w` is a copy; `state` is the run's own."""

    w: Floats
    iteration: Any  # the steps finished: an int, or a float with its fraction for a point inside an epoch
    passes: float
    seconds: float
    state: State


class Outcome(NamedTuple):
    """How a run ended. `w` is its last finite point, and `error` is what a `failed` run raised."""

    w: Floats
    status: str
    reason: str
    iterations: int = 0
    passes: float = 0.0
    seconds: float = 0.0
    method: str = ""
    error: Exception | None = None


Callback = Callable[[Snapshot], Verdict | None]


def drive(
    problem: Problem,
    optimizer: Optimizer,
    callback: Callback,
    start: Floats | None = None,
    seed: int = 0,
    max_iter: int = 10_000,
    max_seconds: float = 60.0,
    *,
    clock: Clock | None = None,
    in_place: bool = False,
    points_per_epoch: int = 1,
) -> Outcome:
    """Step until the callback gives a verdict or the run can go no further.

    The callback is called after `init`, at each early step and then every 2%. Its time and work are free.
    `TimedRun` says what is on the clock, and what `in_place` means.

    While it sees every step, a row method also shows it `points_per_epoch` − 1 points inside each. Its
    verdicts on those are ignored, so that a run ends where it would without them.
    """
    w = np.zeros(problem.size) if start is None else checked_start(problem, start)
    seed = require_number("seed", seed, 0, whole=True)
    max_iter = require_number("max_iter", max_iter, 0, whole=True)
    points_per_epoch = require_number("points_per_epoch", points_per_epoch, 1, whole=True)
    run, error, clock = None, None, clock or perf_counter

    def watch(now: Snapshot) -> Verdict | None:
        nonlocal w
        w, work = now.w, (problem.passes, problem.rounds, problem.work_is_known)
        try:
            return callback(now)
        finally:
            problem.passes, problem.rounds, problem.work_is_known = work

    try:
        with leaving_no_trace(problem):  # `unsupported` is off the clock, so what it works out is thrown away
            if reason := refusal(copy(optimizer), problem):
                return Outcome(w, "unsupported", reason)
        with leaving_no_trace(problem), conditions_for(optimizer):
            run = TimedRun(problem, optimizer, w, seed, in_place)
            if points_per_epoch > 1:
                run.state.points_per_epoch = points_per_epoch
                run.state.show_point = _inner_points(run, watch, clock)
            verdict = _until_verdict(run, watch, max_iter, max_seconds, clock)
    except Exception as raised:
        verdict, error = ("failed", f"{type(raised).__name__}: {raised}"), raised
    if run is None:
        return Outcome(w, *verdict, error=error)
    return Outcome(w, *verdict, run.state.iteration, run.passes, run.seconds, run.state.method, error)


def checked_start(problem: Problem, start: Floats) -> Floats:
    """A copy that a run may overwrite."""
    w = np.array(start, dtype=np.float64)
    if w.shape != (problem.size,) or not are_finite(w):
        raise InputError(f"The start must be a flat vector of {problem.size} finite numbers.")
    return w


def _inner_points(run: TimedRun, callback: Callback, clock: Clock) -> ShowPoint:
    problem, state, latest = run.problem, run.state, 0.0

    def show_point(fraction: float, uncharged: float, iterate: Callable[[], Floats]) -> None:
        nonlocal latest
        if state.iteration + fraction <= latest:  # a second loop of one step starts its fractions again
            return
        with run.paused(clock) as seconds:
            latest, w = state.iteration + fraction, iterate()
            if np.isfinite(w).all():
                passes = problem.passes + uncharged if problem.work_is_known else math.nan
                callback(Snapshot(w, latest, passes, seconds, state))

    return show_point


def _until_verdict(
    run: TimedRun, callback: Callback, max_iter: int, max_seconds: float, clock: Clock
) -> Verdict:
    state, optimizer = run.state, run.optimizer
    moved = Snapshot(state.w.copy(), 0, 0.0, 0.0, state)  # the first snapshot at the present w
    run.init(clock)
    while True:
        now = Snapshot(np.array(state.w, dtype=np.float64), state.iteration, run.passes, run.seconds, state)
        if not are_finite(now.w):
            return "diverged", f"the iterate is not finite after step {now.iteration}"
        if not are_equal(now.w, moved.w):
            moved = now
        if verdict := callback(now) or run.ending:
            return verdict
        idle, out_of_steps = now.iteration - moved.iteration, now.iteration >= max_iter
        is_overdue = idle >= optimizer.max_idle_steps or min(idle, now.passes - moved.passes) > _IDLE
        if idle > 1 and (is_overdue or out_of_steps):
            return "stalled", f"the iterate has not moved since step {moved.iteration}"
        if out_of_steps:
            return "max_iter", f"stopped after {max_iter:,} step{'s' * (max_iter != 1)}"
        if run.elapsed >= max_seconds:
            return "timeout", f"stopped after {max_seconds:g} s"
        count = min(max(now.iteration // _THINNING, 1), max_iter - now.iteration)
        if count > 1:
            state.points_per_epoch = 1
        run.advance(1 if optimizer.restarts else count, clock)

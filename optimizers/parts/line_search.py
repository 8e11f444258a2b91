"""Choosing how far to go along a direction. Nocedal and Wright, Numerical Optimization, chapter 3."""

import math
from collections.abc import Callable
from typing import NamedTuple

from optimizers.base import Diverged, Stalled
from problems import Point, Problem
from problems.arrays import Floats
from problems.jit.decorators import kernel

SUFFICIENT_DECREASE = 1e-4
NOISE = 1e-10  # relative changes of F this small may be rounding, so derivatives decide instead
_MAX_TRIALS = 60

Evaluate = Callable[[Floats], Point]


class _Trial(NamedTuple):
    length: float
    value: float
    derivative: float  # of F along the line


def strong_wolfe(problem: Problem, start: Point, direction: Floats, c2: float) -> Point:
    """A point on the line where F has fallen enough and its derivative has shrunk by c2."""
    origin = low = _Trial(0.0, start.value, float(start.gradient @ direction))
    _require_descent(origin.derivative)
    best, high, length, noise = start, None, 1.0, NOISE * abs(start.value)
    for _ in range(_MAX_TRIALS):
        point = problem.evaluate(start.w + length * direction)
        trial = _Trial(length, point.value, float(point.gradient @ direction))
        fell = trial.value <= origin.value + SUFFICIENT_DECREASE * length * origin.derivative + noise
        if fell and abs(trial.derivative) <= -c2 * origin.derivative:
            return point
        if fell and trial.derivative < 0:
            previous, low, best = low, trial, point
        else:
            high = trial
        if high is None:
            length = min(max(_secant(previous, low), 1.1 * length), 100 * length)
        else:
            length = _interpolate(low, high, noise)
    if best.value < start.value:  # an outlier can curve the line too sharply for the derivative's condition
        return best
    raise Stalled("the line search found no better point")


def _require_descent(derivative: float) -> None:
    if not math.isfinite(derivative):
        raise Diverged("the step is not finite")
    if derivative >= 0:
        raise Stalled("no direction leads downhill within floating point")


def _secant(a: _Trial, b: _Trial) -> float:
    """Where a straight line through the two derivatives crosses zero."""
    if not b.derivative > a.derivative:
        return math.inf
    return b.length - b.derivative * (b.length - a.length) / (b.derivative - a.derivative)


def _interpolate(low: _Trial, high: _Trial, noise: float) -> float:
    """The minimiser of the cubic through both trials, kept away from the ends."""
    width, rise = high.length - low.length, high.value - low.value
    if not (rise <= 100 * (1 + abs(low.value)) and math.isfinite(high.derivative)):  # too far out to tell
        if low.length:
            return min(10 * low.length, math.sqrt(low.length * high.length))
        return width * (min(0.1, (1 + abs(low.value)) / rise) if 0 < rise < math.inf else 1e-8)
    length = _secant(low, high)
    if abs(rise) > noise and width > 0:
        d1 = low.derivative + high.derivative - 3 * rise / width
        d2 = math.sqrt(max(d1 * d1 - low.derivative * high.derivative, 0))
        if divisor := high.derivative - low.derivative + 2 * d2:
            length = high.length - width * (high.derivative + d2 - d1) / divisor
    if not low.length < length < high.length:
        return low.length + width / 2
    return min(max(length, low.length + 0.02 * width), high.length - 0.1 * width)


def backtrack(problem: Problem, start: Point, direction: Floats, evaluate: Evaluate | None = None) -> Point:
    """Armijo's rule from a full step, with the L1 term counted exactly. `evaluate` replaces the problem's."""
    promised = promised_change(problem, start, direction)
    _require_descent(promised)
    length = 1.0
    for _ in range(_MAX_TRIALS):
        point = (evaluate or problem.evaluate)(start.w + length * direction)
        rise = point.value - start.value
        if rise <= SUFFICIENT_DECREASE * length * promised + NOISE * abs(start.value):
            return point
        length *= min(max((1 + start.value) / rise, 1e-8), 0.5) if rise > 0 else 0.5
    raise Stalled("the line search found no better point")


def promised_change(problem: Problem, start: Point, direction: Floats) -> float:
    """The change in F over a full step, if the smooth part were linear."""
    change, l1 = float(start.gradient.dot(direction)), problem.penalty.l1
    return change + l1 * _growth(start.w, direction, problem.n_penalised) if l1 else change


@kernel
def _growth(coef: Floats, move: Floats, count: int) -> float:
    """‖coef + move‖₁ − ‖coef‖₁, written so that a small move is not lost beside a large coefficient."""
    growth = 0.0
    for j in range(count):
        after = coef[j] + move[j]
        keeps_sign = (coef[j] > 0 and after > 0) or (coef[j] < 0 and after < 0)
        growth += (move[j] if after > 0 else -move[j]) if keeps_sign else abs(after) - abs(coef[j])
    return growth

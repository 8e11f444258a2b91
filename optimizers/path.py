"""Solving one problem at many strengths of its penalty."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from numpy.linalg import norm

from optimizers.base import Optimizer
from optimizers.hybrids.auto import Auto
from optimizers.parts.leanest import Leanest
from optimizers.solve import Fit, solve
from problems import InputError, LogisticProblem
from problems.arrays import Floats
from problems.validation import require_number

_SPAN = 1e4  # of a default grid: on each side of 1 under L2, and from its first value with an L1 term


@dataclass(frozen=True, kw_only=True)
class PathFit(Fit):
    """A `Fit`, and the C that it is for."""

    C: float


def solve_path(
    problem: LogisticProblem,
    Cs: Any = 10,
    tol: float = 1e-6,
    *,
    optimizer: Optimizer | None = None,
    max_iter: int = 10_000,
    seed: int = 0,
    progress: Callable[[PathFit], object] | None = None,
) -> list[PathFit]:
    """`solve` at each of `Cs`, in place of the problem's own C. The fits come in the order of `Cs`.

    A whole number asks for `default_grid`. The work goes from the strongest penalty to the weakest, and each
    fit starts where the earlier ones point. `auto` keeps its set-up from one to the next. `progress` is given
    each fit as it ends.
    """
    if problem.with_C(1.0).penalty.is_absent:
        raise InputError("The problem has no penalty for C to vary.")
    grid = grid_of(problem, Cs)
    leanest = Leanest(problem.with_C(float(grid.max())), isinstance(optimizer or Auto(), Auto))
    shared, fits = leanest.problem, {}
    shared.path_set_up, behind = {}, deque[PathFit](maxlen=3)
    for index in np.argsort(grid, kind="stable").tolist():
        C = float(grid[index])
        start = _extrapolate(shared, C, behind) if behind else None
        fit = PathFit(**vars(solve(shared.with_C(C), optimizer, tol, max_iter, seed, start=start)), C=C)
        if fit.status not in ("diverged", "no_optimum", "unsupported"):
            behind.append(fit)
        coef, intercept = problem.unpack(w := leanest.widened(fit.w))
        fits[index] = replace(fit, coef=coef, intercept=intercept, passes=fit.passes * leanest.share, w=w)
        if progress:
            progress(fits[index])
    return [fits[index] for index in range(len(grid))]


def _extrapolate(problem: LogisticProblem, C: float, behind: Sequence[PathFit]) -> Floats:
    """The path's last step again, in log C, and longer or shorter as its steps have been.

    Under L2, w grows like C at first, like log C while the classes can be separated, and then settles.
    """
    last, first = behind[-1], problem.n_penalised
    lengths = [math.log(after.C / before.C) for before, after in pairwise(behind)] if math.isfinite(C) else []
    if not (lengths and all(lengths)):
        return last.w
    slopes = [
        (after.w - before.w) / length
        for (before, after), length in zip(pairwise(behind), lengths, strict=True)
    ]
    length = min(math.log(C / last.C), 2 * lengths[-1])
    speeds = [float(norm(slope[:first])) for slope in slopes]
    if speeds[0]:
        growth = min(speeds[-1] / speeds[0], C / last.C)
        length *= growth ** (0.6 if growth > 1 else 1.2)  # growth slows down, so both err on the short side
    start = last.w + length * slopes[-1]
    if problem.penalty.l1:  # a coefficient stops at zero
        start[:first] *= start[:first] * last.w[:first] > 0
    return start


def grid_of(problem: LogisticProblem, Cs: Any) -> Floats:
    """The values that `Cs` stands for: itself, or as many of the default grid."""
    if isinstance(Cs, Integral):
        return default_grid(problem, require_number("The number of Cs", Cs, 1, whole=True))
    if np.ndim(Cs) != 1 or not len(Cs):
        raise InputError(f"Cs must be a whole number or a list of positive numbers; got {Cs!r}.")
    return np.array([require_number("Each of Cs", C, above=0, finite=False) for C in Cs])


def default_grid(problem: LogisticProblem, count: int) -> Floats:
    """Values of C, evenly spaced in log C. Under L2 they are scikit-learn's, from 1e-4 to 1e4.

    With an L1 term they start where the first coefficient enters, and span a factor of 1e4. That start is
    set by the largest columns, so where the typical column is smaller the grid goes on further, up to 1e4.
    """
    first = _entry(problem.with_C(1.0))
    if not 0 < first < math.inf:
        return np.logspace(-math.log10(_SPAN), math.log10(_SPAN), count)
    sizes = problem.magnitudes[problem.magnitudes > 0]
    last = first * _SPAN
    return np.geomspace(first, max(last, min(last * sizes.max() / np.median(sizes), _SPAN)), count)


def _entry(at_one: LogisticProblem) -> float:
    """The largest C at which every coefficient is zero, given the problem at C = 1. It is 0 under L2."""
    if at_one.penalty.is_smooth:
        return 0.0
    null = np.zeros(at_one.size)
    if at_one.fit_intercept:
        null[at_one.n_penalised :] = at_one.family.log_odds(at_one.class_shares)
    steepest = float(np.abs(at_one.gradient(null)[: at_one.n_penalised]).max())
    return at_one.penalty.l1 / steepest if steepest else math.inf

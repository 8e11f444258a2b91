"""The smooth methods that suit a problem, and how long each would take if it went well.

A forecast only orders the methods, and says when to give one up. `auto` watches how each really goes.
"""

import math
from typing import NamedTuple

import numpy as np

from optimizers.base import Optimizer
from optimizers.hybrids.adaptive_dual import AdaptiveDual
from optimizers.hybrids.scaled_lbfgs import ScaledLBFGS
from optimizers.hybrids.sketched_lbfgs import SketchedLBFGS
from optimizers.hybrids.stages.deflated_newton import TERMS, DeflatedNewton
from optimizers.hybrids.stages.row_space import RowSpace
from optimizers.newton import Newton
from optimizers.newton_cg import NewtonCG
from optimizers.parts import costs
from problems import LogisticProblem
from problems.optimality.duality_gap import LARGEST_SYSTEM

_NEWTON, _DUAL, _DEFLATED, _SKETCHED = Newton(), AdaptiveDual(), DeflatedNewton(), SketchedLBFGS()
_SCALED, _WHITENED = ScaledLBFGS(), ScaledLBFGS(whiten=True)


class Forecast(NamedTuple):
    """A method, with the time that it should take in all and for each of its passes."""

    method: Optimizer
    time: float = math.inf
    per_pass: float = 0.0
    sturdiness: int = 0  # against bad conditioning. A slow method gives way only to a sturdier one


def forecasts(problem: LogisticProblem, auto: Optimizer, curvature: float | None = None) -> list[Forecast]:
    """The soonest first. `curvature` is the rows' mean, summed over the outputs, if a run has shown it."""
    if costs.of_newton_system(problem) <= 4 * costs.OF_PYTHON:
        return [Forecast(_NEWTON)]  # another may save half a millisecond, but this ends with digits to spare
    (n, d), width = problem.block.matrix.shape, problem.n_outputs
    exact, rough = costs.of_pass(problem), costs.of_lbfgs_step(problem)
    hardness = _hardness(problem, curvature)
    # With few rows to a parameter the classes are nearly separable, and most rows end with little curvature.
    epochs = 7 + 3 * (min(math.sqrt(hardness), 6) if n <= 3 * problem.size else hardness)
    has_dual = hardness < math.inf and not _DUAL.unsupported(problem)
    epoch, found = costs.of_dual_epoch(problem), []
    if has_dual:
        found.append(Forecast(_DUAL, epochs * epoch + 2 * exact + 10 * costs.OF_PYTHON, epoch, sturdiness=1))
    if hardness < 0.12 and hardness * n < 2 * problem.size:  # the penalty outweighs the rows
        steps = 6.0
    elif has_dual and hardness > 0.12 and epochs < 40:
        steps = 20 + 1.5 * epochs
    else:
        steps = 18.0 if problem.is_sparse else 12.0
    may_whiten = width > 1 and d <= min(n, LARGEST_SYSTEM)
    if not problem.is_sparse and 2 * n <= d and problem.penalty.l2 and n <= LARGEST_SYSTEM:
        time = costs.of_eigenvectors(n, d) + 3 * exact + 40 * (rough * n / d + 2 * costs.OF_PYTHON)
        found.append(Forecast(RowSpace(auto), time, sturdiness=3))
        may_whiten = False
    if problem.penalty.l2 and problem.size > TERMS:
        # Its thousand terms are a small part of a dense softmax's curvature.
        products = 150 * (1 if problem.is_sparse else math.sqrt(width))
        time = products * exact + 20 * costs.of_newton_system(problem, TERMS, TERMS)
        found.append(Forecast(_DEFLATED, time, exact, sturdiness=4))
    if problem.size <= LARGEST_SYSTEM:
        sketch = costs.of_newton_system(problem, _SKETCHED.first_sample(problem), single=True)
        found.append(Forecast(_SKETCHED, 10 * exact + 3 * sketch, sturdiness=5))
    elif not problem.penalty.l2:
        found.append(Forecast(NewtonCG(precondition=True), 250 * exact, sturdiness=5))
    is_in_running = may_whiten or all(steps * rough < each.time for each in found)
    if not problem.is_sparse and steps > 6 and ((is_in_running and curvature is None) or may_whiten):
        steps = max(steps, 12 * math.sqrt(problem.once_per_path("redundancy", lambda: _redundancy(problem))))
    found.append(Forecast(_SCALED, steps * rough, rough))
    if may_whiten:
        step = rough + costs.of_whitening(problem)
        time = costs.of_eigenvectors(d, min(n, 6 * d) / 2) + min(steps * 2 / 3, 25) * step
        found.append(Forecast(_WHITENED, time, step, sturdiness=2))
    return sorted(found, key=lambda forecast: forecast.time)


def _hardness(problem: LogisticProblem, curvature: float | None) -> float:
    """A typical row's curvature over the penalty's: the condition number per row."""
    sizes, means = problem.column_sizes, problem.column_means * problem.fit_intercept
    norm = max(float(np.vdot(sizes - means, sizes + means)), 1e-12 * float(sizes @ sizes))
    if curvature is None:
        curvature = float(1 - problem.class_shares @ problem.class_shares) / (1 + (problem.n_outputs == 1))
    curvature = min(2 * curvature / math.sqrt(problem.n_outputs), 0.25)
    hardness = curvature * norm / (problem.n_samples * problem.penalty.l2) if problem.penalty.l2 else math.inf
    return hardness if hardness >= 0 else math.inf


def _redundancy(problem: LogisticProblem) -> float:
    """The columns' number over their effective rank, from a few rows: 1 if independent, large for pixels."""
    rows = problem.block.matrix.values[:: problem.n_samples // 32 + 1] - problem.column_means
    rows /= np.abs(rows).max(axis=0) + 1e-300
    (m, d), inner = rows.shape, rows @ rows.T
    own = inner.diagonal()
    between = (np.vdot(inner, inner) - own @ own) / max(m * (m - 1), 1) / max(own.mean() ** 2, 1e-300)
    return max(1.0, d * float(between))

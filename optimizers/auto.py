"""Picks a method from the problem's shape, sparsity and penalty."""

import math
from typing import Any, NamedTuple

import numpy as np

from optimizers.base import Optimizer
from optimizers.fista import FISTA
from optimizers.newton import Newton
from optimizers.newton_cg import NewtonCG
from optimizers.sdca import SDCA
from optimizers.sketched_lbfgs import SketchedLBFGS
from optimizers.working_set import WorkingSet
from problems import LogisticProblem, Problem, costs
from problems.certificate import LARGEST_SYSTEM

Plan = list[tuple[Optimizer, float]]  # methods in turn, each with the passes after which it hands over

_OVERRUN = 4  # times its forecast


class _Forecast(NamedTuple):
    method: Optimizer
    passes: float
    time: float


class Auto(Optimizer):
    name = "auto"
    proximal = adapts_to_layout = True

    def init(self, problem: Problem, state: Any) -> None:
        is_cold = not state.w.any()
        state.plan = plan(problem, is_cold)
        if is_cold and problem.fit_intercept and problem.form.loss == "logistic":
            state.w[problem.n_penalised :] = problem.form.log_odds(problem.class_shares)
        elif problem.form.ignores_shifts and not problem.penalty.l1:
            table = state.w.reshape(-1, problem.n_outputs)
            table -= table.mean(axis=1, keepdims=True)
        self._hand_over(problem, state)

    def step(self, problem: Problem, state: Any) -> None:
        if problem.passes > state.budget:
            self._hand_over(problem, state)
        state.chosen.step(problem, state)

    def _hand_over(self, problem: Problem, state: Any) -> None:
        state.chosen, passes = state.plan.pop(0)
        state.budget, state.remaining, state.anchors = problem.passes + passes, None, None
        state.method = f"{state.method} then {state.chosen.name}" if state.method else state.chosen.name
        state.chosen.init(problem, state)


def plan(problem: Problem, is_cold: bool) -> Plan:
    """Methods in the order of their forecast times, up to the one least hurt by bad conditioning."""
    if problem.penalty.l1:
        return [(FISTA() if WorkingSet().unsupported(problem) else WorkingSet(), math.inf)]
    if not isinstance(problem, LogisticProblem):  # trips over the data are what costs
        return [(Newton() if problem.size <= 1000 else NewtonCG(precondition=True), math.inf)]
    if costs.of_newton_system(problem) <= 4 * costs.OF_PYTHON:
        return [(Newton(), math.inf)]
    one_pass, hardness = costs.of_pass(problem), _row_hardness(problem)
    # With few rows to a parameter the classes are nearly separable. Most rows then end up with little
    # curvature, which suits the dual, and only the penalty curves most directions, which hurts the primal.
    is_wide = problem.n_samples <= 3 * problem.size
    products = 40 + is_wide * 10 * math.sqrt(min(hardness, problem.n_samples))
    forecasts = [_Forecast(NewtonCG(precondition=True), products, products * one_pass)]
    if problem.size <= LARGEST_SYSTEM:
        sketch = costs.of_newton_system(problem, SketchedLBFGS().first_sample(problem), single=True)
        forecasts.append(_Forecast(SketchedLBFGS(), math.inf, 8 * one_pass + 5 * sketch))
    sturdiest = forecasts[-1]
    if is_cold and hardness < 1000 and not SDCA().unsupported(problem):
        epochs = 8 + 4 * math.sqrt(hardness) if is_wide else 6 + 4 * hardness
        forecasts.append(_Forecast(SDCA(), epochs, epochs * costs.of_dual_epoch(problem)))
    sooner = sorted((one for one in forecasts if one.time < sturdiest.time), key=lambda one: one.time)
    return [*((other.method, _OVERRUN * other.passes) for other in sooner), (sturdiest.method, math.inf)]


def _row_hardness(problem: LogisticProblem) -> float:
    """A typical row's curvature over the penalty's: the condition number per row."""
    if not problem.penalty.l2:
        return math.inf
    values, n = problem.block.rows.values, problem.n_samples
    if problem.is_sparse:
        sample = values[:: len(values) // 1000 + 1].astype(np.float64)
        norm = float(sample @ sample) / max(len(sample), 1) * len(values) / n
    else:
        sample = values[:: n // 32 + 1].astype(np.float64)
        norm = float(((sample - problem.fit_intercept * sample.mean(axis=0)) ** 2).sum()) / len(sample)
    largest = float(problem.magnitudes.max())
    norm = max(norm, 1e-6 * largest * largest)  # the sample may have missed a column on another scale
    hardness = problem.form.smoothness * norm / (n * problem.penalty.l2)
    return hardness if hardness >= 0 else math.inf

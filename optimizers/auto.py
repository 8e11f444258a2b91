"""Picks a method from the problem's shape, sparsity and penalty."""

import math
from typing import Any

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
    """The method with the shortest forecast, backed by those that suffer less from bad conditioning."""
    if problem.penalty.l1:
        return [(FISTA() if WorkingSet().unsupported(problem) else WorkingSet(), math.inf)]
    if not isinstance(problem, LogisticProblem):  # trips over the data are what costs
        return [(Newton() if problem.size <= 1000 else NewtonCG(precondition=True), math.inf)]
    one_pass, newton_step = costs.of_pass(problem), costs.of_newton_system(problem)
    if newton_step <= 4 * costs.OF_PYTHON:
        return [(Newton(), math.inf)]
    hardness = _row_hardness(problem)
    forecasts: list[tuple[Optimizer, float, float]] = []  # from the most fragile: passes, and nanoseconds
    if is_cold and hardness < 100 and not SDCA().unsupported(problem):
        epochs = 6 + 1.5 * hardness
        forecasts.append((SDCA(), epochs, epochs * costs.of_dual_epoch(problem)))
    products = 40 + 20 * math.sqrt(min(hardness, problem.n_samples, problem.size))
    forecasts.append((NewtonCG(precondition=True), products, products * one_pass))
    if problem.size <= LARGEST_SYSTEM:
        sketch = costs.of_newton_system(problem, SketchedLBFGS().first_sample(problem), single=True)
        forecasts.append((SketchedLBFGS(), math.inf, 8 * one_pass + 5 * sketch))
    steps: Plan = []
    while forecasts:
        best = int(np.argmin([time for _, _, time in forecasts]))
        method, passes, _ = forecasts[best]
        forecasts = forecasts[best + 1 :]
        steps.append((method, _OVERRUN * passes if forecasts else math.inf))
    return steps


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

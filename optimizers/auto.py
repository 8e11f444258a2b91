"""Picks a method from the problem's shape, sparsity and penalty."""

from typing import Any

from optimizers.base import Optimizer
from optimizers.fista import FISTA
from optimizers.newton import Newton
from optimizers.newton_cg import NewtonCG
from optimizers.prox_newton import ProxNewton
from problems import LogisticProblem, Problem


class Auto(Optimizer):
    name = "auto"
    proximal = True

    def init(self, problem: Problem, state: Any) -> None:
        if problem.penalty.l1:
            state.chosen = (
                ProxNewton() if problem.is_convex and isinstance(problem, LogisticProblem) else FISTA()
            )
        else:
            state.chosen = Newton() if problem.size <= 1000 else NewtonCG(precondition=True)
        state.method = state.chosen.name
        state.chosen.init(problem, state)

    def step(self, problem: Problem, state: Any) -> None:
        state.chosen.step(problem, state)

"""Dual coordinate ascent (Shalev-Shwartz and Zhang, 2013) with an unpenalised intercept.

The intercept is a constant column whose penalty pulls towards its value an epoch ago: the method of
multipliers. The features are centred, which decouples them from it. No row is changed for that: with
V = Σ fᵢ·xᵢ, the coefficients are V − (Σ fᵢ)·mean, and the rest is a few numbers for each output.
"""

from typing import Any

import numpy as np

from optimizers.dual_cd import DualCD
from problems import LogisticProblem, Problem

_CONSTANT = 0.05  # the constant column's square, as a share of a centred row's


class SDCA(DualCD):
    name = "sdca"

    def unsupported(self, problem: Problem) -> str | None:
        return self.lacks_dual(problem)

    def init(self, problem: LogisticProblem, state: Any) -> None:
        super().init(problem, state)
        if problem.fit_intercept:
            X, weights, (norms, along_mean) = (
                problem.block.rows.array(),
                problem.block.weights,
                state.table.T[:2],
            )
            state.mean = weights @ X
            along_mean[:] = X @ state.mean
            norms[:] = np.maximum(norms - 2 * along_mean + state.mean @ state.mean, 0)
            state.constant = max(_CONSTANT * (weights @ norms), 100 * problem.penalty.l2)
            norms += state.constant
            problem.passes += 1 / problem.n_outputs

    def step(self, problem: LogisticProblem, state: Any) -> None:
        if not problem.fit_intercept:
            super().step(problem, state)
            return
        mean, (base, factor_sum, _) = state.mean, state.offsets
        self.run_epoch(problem, state, state.constant + mean @ mean)
        base += state.constant * factor_sum
        table = np.empty((problem.n_columns + 1, problem.n_outputs))
        np.subtract(state.V.T, np.outer(mean, factor_sum), out=table[:-1])
        table[-1] = base - mean @ table[:-1]
        state.w = table.reshape(-1)

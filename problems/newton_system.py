"""Newton's equations, which the Newton methods and the certificate share."""

from typing import Any

import numpy as np

from problems.arrays import Floats, Integers
from problems.block import Point, Sample
from problems.cholesky import DampedCholesky
from problems.problem import Problem

_FLOAT32_DAMPING = 1e-6


class NewtonSystem:
    """The factored Hessian at a point, on all coordinates or on the `free` ones, which include the intercepts."""

    def __init__(
        self,
        problem: Problem,
        point: Point,
        sample: Sample | int = 1,
        free: Integers | None = None,
        dtype: Any = np.float64,
    ) -> None:
        self.problem, self.frame, self.free = problem, problem.frame, free
        if free is None:
            hessian = problem.hessian(point, self.frame, sample, None, dtype)
        else:
            features, places, frame = self.frame.part(free, problem.n_outputs)
            hessian = problem.hessian(point, frame, sample, features, dtype)
            hessian = hessian if len(places) == len(hessian) else hessian[np.ix_(places, places)]
        self.cholesky = DampedCholesky(hessian, _FLOAT32_DAMPING if dtype == np.float32 else None)

    def solve(self, gradient: Floats) -> Floats:
        """H⁻¹·gradient."""
        step = self.frame.gradient(gradient)
        if self.free is None:
            step = self.cholesky.solve(step)
        else:
            step, solved = np.zeros(len(step)), self.cholesky.solve(step[self.free])
            step[self.free] = solved
        step = self.frame.step(step)
        form, penalty = self.problem.form, self.problem.penalty
        if form.coupled and not form.has_reference:
            # Softmax ignores a shift of all classes alike; do not drift along it where no penalty objects.
            flat = step[self.problem.n_penalised if any(penalty) else 0 :].reshape(-1, form.n_outputs)
            flat -= flat.sum(axis=1, keepdims=True) / form.n_outputs
        return step

    def resolves(self, gradient: Floats) -> bool:
        """Whether the gradient is mere rounding wherever the Hessian is flat, as with duplicate columns."""
        gradient = self.frame.gradient(gradient)
        return self.cholesky.unresolved(gradient if self.free is None else gradient[self.free]) <= 1e-14

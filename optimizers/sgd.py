"""Stochastic gradient descent: w ← prox(w − stepₜ·(the gradient of a few rows' terms))."""

from typing import Any

import numpy as np

from optimizers.base import Optimizer, require_positive
from optimizers.lazy import Lazy
from optimizers.sampling import ORDERS, draw, next_row, row_lipschitz
from problems import LogisticProblem, Problem
from problems.arrays import Floats, Integers
from problems.compiled import kernel
from problems.errors import require_choice
from problems.losses import Loss
from problems.matrices import Rows

SCHEDULES = ("auto", "constant", "inverse", "sqrt", "harmonic")


class SGD(Optimizer):
    step_size: float | None = None  # the first step; None: step_scale / L of a batch
    step_scale: float = 1.0
    schedule: str = "auto"  # `inverse` under L2, else `sqrt`
    decay: float | None = None  # per epoch, for `inverse` and `sqrt`
    floor: float = 0.0  # added to every step
    order: str = "shuffle"
    average: bool = False  # report the mean of the iterates

    name = "sgd"
    stochastic = proximal = needs_rows = True
    batch_size = 1

    def __post_init__(self) -> None:
        require_positive(self, "step_size", "step_scale", "decay", *["floor"] * (self.floor != 0))
        require_choice("schedule", self.schedule, SCHEDULES)
        require_choice("order", self.order, ORDERS)
        require_choice("average", self.average, (True, False))

    def unsupported(self, problem: Problem) -> str | None:
        if self.average and problem.penalty.l1:
            return "averaging would lose L1's exact zeros"
        return super().unsupported(problem)

    def init(self, problem: LogisticProblem, state: Any) -> None:
        state.step_size = self.step_size or self.step_scale * self.safe_step(problem)
        state.iterate = Lazy.at(state.w, problem.block, problem.penalty, sums=bool(self.average))

    def safe_step(self, problem: LogisticProblem) -> float:
        return 1 / row_lipschitz(problem)

    def step_sizes(self, problem: Problem, state: Any, positions: Integers, batches: int) -> Floats:
        """The step for the batches at these positions, in an epoch of so many batches."""
        first, l2 = state.step_size, problem.penalty.l2
        epochs = state.iteration + positions / batches
        match self.schedule if self.schedule != "auto" else "inverse" if l2 else "sqrt":
            case "constant":
                divisor = np.ones(len(positions))
            case "inverse":  # by default it tends to 1/(l2·t), the step that gives the 1/t rate
                divisor = 1 + (self.decay or first * l2 * batches or 1) * epochs
            case "sqrt":
                divisor = np.sqrt(1 + (self.decay or 1) * epochs)
            case _:
                divisor = 1.0 + state.iteration + positions
        return first / divisor + self.floor

    def step(self, problem: LogisticProblem, state: Any) -> None:
        n, block = problem.n_samples, problem.block
        batch_size = min(int(self.batch_size), n)
        batches = -(-n // batch_size)
        order, steps = (
            draw(self.order, n, state.rng),
            self.step_sizes(problem, state, np.arange(batches), batches),
        )
        self.descend(problem, state, order, steps, np.empty((batch_size + 2, problem.n_outputs)))
        problem.passes += 1
        state.w = state.iterate.flat(block.rows, total=self.average)
        if self.average:
            state.w /= (state.iteration + 1) * batches

    def descend(
        self, problem: LogisticProblem, state: Any, order: Integers, steps: Floats, scratch: Floats
    ) -> None:
        block = problem.block
        _epoch(block.rows, block.loss, block.weights, problem.n_samples, state.iterate, order, steps, scratch)


@kernel
def _epoch(
    rows: Rows, loss: Loss, weights: Floats, n: int, w: Lazy, order: Integers, steps: Floats, scratch: Floats
) -> None:
    width, batch_size = loss.width(), len(scratch) - 2
    scores, spare = scratch[-1], scratch[-2]
    for batch, step_size in enumerate(steps):
        first = batch * batch_size
        count = min(batch_size, len(order) - first)
        for r in range(count):
            i = next_row(order, first + r, rows, loss, weights, scratch[:, :0])
            w.read(rows, i, width, scores, 0)
            loss.evaluate(i, 0, scores, scratch[r], spare)
        # A short last batch takes a short step, so that every row counts the same.
        w.begin_step(rows, step_size * count / batch_size, width)
        for r in range(count):
            i = order[first + r]
            w.move(rows, i, -step_size * n * weights[i] / batch_size, scratch[r], width, spare)

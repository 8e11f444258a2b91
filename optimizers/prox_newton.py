"""Proximal Newton, LIBLINEAR's L1 method (newGLMNET: Yuan, Ho and Lin, 2012).

Coordinate descent minimises the penalty plus a frozen quadratic model of the loss, on the coordinates that
can move; a line search follows.
"""

from typing import Any, NamedTuple

import numpy as np

from optimizers.base import require_positive
from optimizers.descent import Descent
from optimizers.line_search import backtrack
from problems import LogisticProblem, Point
from problems.arrays import Floats, Integers
from problems.compiled import inline, kernel
from problems.matrices import DenseRows, Rows
from problems.penalties import Penalty, soft_threshold


class Model(NamedTuple):
    """The quadratic model on some coordinates. Arrays over the rows are outputs × rows."""

    columns: Rows
    ones: DenseRows
    weighted: Floats  # weight·h
    h: Floats | None  # only where the classes are coupled
    moved: Floats  # weight·h·(the change in the scores); last, where coupled, Σₖ h·(the change)
    features: Integers  # −1 for an intercept
    outputs: Integers
    gradient: Floats
    w: Floats
    penalty: Penalty


class ProxNewton(Descent):
    max_inner: int = 100

    name = "prox_newton"
    proximal = needs_rows = True

    def __post_init__(self) -> None:
        require_positive(self, "max_inner", whole=True)

    def unsupported(self, problem: LogisticProblem) -> str | None:
        return super().unsupported(problem) or (None if problem.is_convex else "it needs a convex loss")

    def init(self, problem: LogisticProblem, state: Any) -> None:
        super().init(problem, state)
        state.columns, state.ones = self.columns(problem), DenseRows.of(np.ones((1, problem.n_samples)))

    def columns(self, problem: LogisticProblem) -> Rows:
        return problem.block.rows.transposed()

    def advance(self, problem: LogisticProblem, state: Any, point: Point) -> Point:
        movable = (point.w != 0) | (np.abs(point.gradient) > problem.penalty.l1)
        movable[problem.n_penalised :] = True
        return backtrack(
            problem, point, self.minimise(problem, state, point, point.gradient, movable.nonzero()[0])
        )

    def minimise(
        self, problem: LogisticProblem, state: Any, point: Point, gradient: Floats, free: Integers
    ) -> Floats:
        """The step that minimises the model over the `free` coordinates."""
        assert point.curvatures is not None
        h, coupled = np.ascontiguousarray(point.curvatures.T), problem.form.coupled
        features, outputs = np.divmod(free, problem.n_outputs)
        features[features == problem.n_columns] = -1
        moved = np.zeros((len(h) + coupled, problem.n_samples))
        model = Model(
            *(state.columns, state.ones, h * problem.block.weights, h if coupled else None, moved),
            *(features, outputs, gradient[free], point.w[free], problem.penalty),
        )
        step, active = np.zeros(problem.size), np.arange(len(free))
        scratch = np.zeros((2, len(free)))
        state.sweeps, entries = _descend(model, model.h, active, *scratch, self.max_inner, 0.1)
        problem.passes += entries / (2 * max(problem.n_stored, 1) * problem.n_outputs)
        step[free] = scratch[0]
        return step


@kernel
def _descend(
    model: Model,
    h: Floats | None,
    active: Integers,
    step: Floats,
    diagonal: Floats,
    max_sweeps: int,
    forcing: float,
) -> tuple[int, int]:
    """Sweep until the violations have shrunk by `forcing`. Returns the sweeps made and the entries read."""
    entries, count, first, margin, random = 0, len(active), 0.0, np.inf, np.uint64(1)
    for sweep in range(1, max_sweeps + 1):
        violation, largest, position = 0.0, 0.0, 0
        while position < count:
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = position + np.intp(
                (random >> np.uint64(32)) * np.uint64(count - position) >> np.uint64(32)
            )
            c = active[other]
            active[other], active[position] = active[position], c
            if model.features[c] < 0:
                excess, gain, read = _move(model, h, model.ones, 0, c, 0.0, 0.0, step, diagonal, sweep == 1)
            else:
                j, (l1, l2) = model.features[c], model.penalty
                excess, gain, read = _move(model, h, model.columns, j, c, l1, l2, step, diagonal, sweep == 1)
            entries, violation, largest = entries + read, violation + gain, max(largest, excess)
            if excess < -margin:  # shrinking: it is zero, and far from wanting to move
                count -= 1
                active[position], active[count] = active[count], c
            else:
                position += 1
        first, margin = violation if sweep == 1 else first, largest / model.moved.shape[1]
        if violation <= forcing**2 * first:
            if count == len(active):
                break
            count, margin = len(active), np.inf
    return sweep, entries


@inline
def _move(
    model: Model,
    h: Floats | None,
    columns: Rows,
    j: int,
    c: int,
    l1: float,
    l2: float,
    step: Floats,
    diagonal: Floats,
    is_new: bool,
) -> tuple[float, float, int]:
    """Minimise over coordinate c. Returns its violation (negative: its slack), the gain, and the entries read."""
    k, length = model.outputs[c], columns.length(j)
    weighted, moved, mean = model.weighted[k], model.moved[k], model.moved[-1]
    if is_new:
        bend = spread = 0.0
        for p in range(length):
            i, x = columns.entry(j, p)
            bend += x * x * (weighted[i] if h is None else weighted[i] * (1 - h[k, i]))
            spread += x * x
        diagonal[c] = bend + l2 + 1e-16 * spread / len(mean) + 1e-300
    slope = model.gradient[c] + l2 * step[c]
    for p in range(length):
        i, x = columns.entry(j, p)
        slope += x * (moved[i] if h is None else moved[i] - weighted[i] * mean[i])
    w = model.w[c] + step[c]
    new = soft_threshold(w - slope / diagonal[c], l1 / diagonal[c])
    step[c], change = new - model.w[c], new - w
    for p in range(length if change else 0):
        i, x = columns.entry(j, p)
        moved[i] += change * x * weighted[i]
        if h is not None:
            mean[i] += change * x * h[k, i]
    excess = abs(slope + l1 * np.sign(w)) if w else abs(slope) - l1
    return excess, diagonal[c] * change * change, length * (1 + is_new + (change != 0))

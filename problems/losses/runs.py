"""A run of consecutive rows, as the pass over the data takes them."""

from typing import Any

from problems.arrays import Floats, unsigned
from problems.jit.decorators import Class, method

SCRATCH_VECTORS = 5  # each as long as the run's scores


def row_by_row(cls: Class) -> Class:
    """Give a loss the `evaluate_run` that calls its `evaluate` for each row."""
    cls.evaluate_run = evaluate_run  # type: ignore[attr-defined]
    return cls


@method
def evaluate_run(
    self: Any,
    start: int,
    count: int,
    weights: Floats,
    curvatures: Floats,
    b_gradient: Floats,
    scratch: Floats,
) -> float:
    """From the scores in scratch[0], the rows' weighted loss; scratch[1] gets the weighted derivatives."""
    width, scores, derivatives, value = self.width(), scratch[0], scratch[1], 0.0
    for r in range(count):
        weight = weights[unsigned(start + r)]
        value += weight * self.evaluate(start + r, r * width, scores, derivatives, curvatures)
        for k in range(width):
            derivatives[unsigned(r * width + k)] *= weight
    for k in range(width):
        derivative_sum = 0.0
        for r in range(count):
            derivative_sum += derivatives[unsigned(r * width + k)]
        b_gradient[k] += derivative_sum
    return value

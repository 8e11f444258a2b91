"""A loss's second-order term, ½ uᵀ·H·u. Its gradient is a Hessian product, from the gradient's kernel."""

from typing import NamedTuple

from problems.arrays import Floats, unsigned
from problems.jit.decorators import method, with_methods
from problems.losses.elementwise import width_of
from problems.losses.runs import row_by_row


@with_methods
@row_by_row
class Quadratic(NamedTuple):
    """Its scores are a direction's, and its curvatures those of the loss at some point."""

    frozen: Floats  # the curvatures h, flat
    outputs: int | None
    coupled: bool

    @method
    def width(self) -> int:
        return width_of(self.outputs)

    @method
    def evaluate(self, i: int, at: int, scores: Floats, derivatives: Floats, curvatures: Floats) -> float:
        first, mean, value = i * self.width(), 0.0, 0.0
        if self.width() > 1 and self.coupled:
            for k in range(self.width()):
                mean += self.frozen[unsigned(first + k)] * scores[unsigned(at + k)]
        for k in range(self.width()):
            slot = unsigned(at + k)
            derivatives[slot] = self.frozen[unsigned(first + k)] * (scores[slot] - mean)
            value += 0.5 * derivatives[slot] * scores[slot]
        return value

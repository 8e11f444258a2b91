"""A binary loss on each score apart: two classes, or one against the rest."""

from typing import Any, NamedTuple

from problems.arrays import Floats, Integers, unsigned
from problems.jit.decorators import inline, method, with_methods
from problems.losses.runs import row_by_row


@inline
def width_of(outputs: int | None) -> int:
    """None stands for one output, so that the compiler knows it and removes the loops over classes."""
    if outputs is None:
        return 1
    return outputs


@with_methods
@row_by_row
class Elementwise(NamedTuple):
    """Output k's label is positive in the rows whose target is k."""

    binary_loss: Any
    targets: Integers
    outputs: int | None

    @method
    def width(self) -> int:
        return width_of(self.outputs)

    @method
    def evaluate(self, i: int, at: int, scores: Floats, derivatives: Floats, curvatures: Floats) -> float:
        loss = 0.0
        for k in range(self.width()):
            slot = unsigned(at + k)
            value, derivative, curvature = self.binary_loss.derivatives(
                scores[slot], self.targets[unsigned(i)] == k
            )
            derivatives[slot], curvatures[slot] = derivative, curvature
            loss += value
        return loss

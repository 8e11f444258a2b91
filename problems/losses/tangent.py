"""A convex loss's tangents at some scores. They lie below it, and their derivatives are a dual point."""

from typing import Any, NamedTuple

from problems.arrays import Floats, unsigned
from problems.jit.decorators import method, with_methods
from problems.losses.runs import row_by_row


@with_methods
@row_by_row
class Tangent(NamedTuple):
    """Evaluates to the tangent's value, and records the loss's height above it."""

    loss: Any
    tangent_scores: Floats  # flat
    heights: Floats  # filled in: how far each row's loss is above its tangent
    distances: Floats  # and Σ curvature·(score − tangent score)²

    @method
    def width(self) -> int:
        return self.loss.width()

    @method
    def evaluate(self, i: int, at: int, scores: Floats, derivatives: Floats, curvatures: Floats) -> float:
        tangent_scores = self.tangent_scores[i * self.width() - at :]
        loss = self.loss.evaluate(i, at, scores, derivatives, curvatures)
        value = self.loss.evaluate(i, at, tangent_scores, derivatives, curvatures)
        distance = 0.0
        for k in range(self.width()):
            slot = unsigned(at + k)
            value += derivatives[slot] * (scores[slot] - tangent_scores[slot])
            distance += curvatures[slot] * (scores[slot] - tangent_scores[slot]) ** 2
        self.heights[unsigned(i)], self.distances[unsigned(i)] = loss - value, distance
        return value

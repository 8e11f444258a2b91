"""A convex loss's tangents at some anchor scores. They lie below it, and their slopes are a dual point."""

from typing import Any, NamedTuple

from problems.arrays import Floats, unsigned
from problems.compiled import method, with_methods


@with_methods
class Tangent(NamedTuple):
    loss: Any
    anchors: Floats  # flat
    heights: Floats  # filled in: how far each row's loss is above its tangent

    @method
    def width(self) -> int:
        return self.loss.width()

    @method
    def evaluate(self, i: int, at: int, scores: Floats, slopes: Floats, curvatures: Floats) -> float:
        anchors = self.anchors[i * self.width() - at :]
        loss = self.loss.evaluate(i, at, scores, slopes, curvatures)
        value = self.loss.evaluate(i, at, anchors, slopes, curvatures)
        for k in range(self.width()):
            slot = unsigned(at + k)
            value += slopes[slot] * (scores[slot] - anchors[slot])
        self.heights[unsigned(i)] = loss - value
        return value

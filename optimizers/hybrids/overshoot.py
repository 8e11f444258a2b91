"""Curvature that `working_set` adds to rows, once a step has overshot.

A row far from the boundary has no curvature, so nothing in a quadratic model stops a step from flipping it.
"""

import numpy as np

from problems import LogisticProblem, Point
from problems.arrays import Floats
from problems.evaluation import row_losses


def met_curvature(problem: LogisticProblem, scores: Floats, moves: Floats, length: float) -> Floats:
    """Each row's secant curvature along `moves`, less twice its curvature at the start, and at least 0.

    The line search accepted `length` of the step.
    """
    far = np.einsum("ik->i", np.abs(moves) > min(problem.trust_radius, 0.5)).nonzero()[0]
    met, loss = np.zeros(moves.shape), problem.family.bind(problem.block.labels[far])
    scores, moves = scores[far], moves[far]
    (_, before, h), (_, after, _) = row_losses(loss, scores), row_losses(loss, scores + moves)
    losses, derivatives, _ = row_losses(loss, scores + length * moves)
    moves = np.abs(moves - (h * moves).sum(axis=1, keepdims=True) if problem.family.coupled else moves)
    secants = np.abs(after - before) / np.maximum(moves, 1)
    # Far on the wrong side the loss is a line. This curvature makes the next step aim for the boundary.
    wrong_side = np.abs(derivatives) / (1 + losses[:, None]) * (moves > 1)
    met[far] = np.fmax(np.maximum(secants, wrong_side) - 2 * h, 0)
    return met


def with_added(problem: LogisticProblem, point: Point, added: Floats | None) -> tuple[Point, Floats | float]:
    """The point with the model's curvatures, and how many times each row counts."""
    if added is None:
        return point, 1.0
    h = problem.block.curvatures(point) + added
    if not problem.family.coupled:
        return point._replace(curvatures=h), 1.0
    # A softmax's curvatures are probabilities, so their excess over one goes into the row's weight.
    totals = np.maximum(h.sum(axis=1), 1)
    return point._replace(curvatures=h / totals[:, None]), totals

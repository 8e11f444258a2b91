"""Proof that an unpenalised problem has no finite optimum (Albert and Anderson, 1984)."""

import math

import numpy as np

from problems.arrays import Floats
from problems.block import Block, Point
from problems.newton_system import NewtonSystem
from problems.problem import Problem

REMEDY = (
    "the classes are separated, so no finite optimum exists; "
    "add a penalty (penalty=l2) or drop the features that separate them"
)
_TIE = 1e-9  # a margin this small, relative to the terms that it sums, is zero


def may_lack_optimum(problem: Problem) -> bool:
    return not any(problem.penalty) and math.isfinite(problem.form.link.reach)


def may_hide_separation(problem: Problem, point: Point) -> bool:
    """Whether separated rows may be so far out that a Newton certificate at this point cannot see them."""
    return problem.sum(_count_saturated, point) > 0 and NewtonSystem(problem, point).cholesky.is_singular


def _count_saturated(block: Block, point: Point) -> int:
    return int(np.count_nonzero(block.own_curvatures(block.curvatures(point)) < 1e-8))


def separates(problem: Problem, direction: Floats) -> bool:
    """Whether moving along the direction for ever helps some rows and hurts none.

    It is also tried without its small entries, which an iterate's last step still has.
    """
    sizes = np.abs(direction) * np.append(problem.magnitudes, 1).repeat(problem.n_outputs)[: problem.size]
    for cut in (0, 1e-6, 1e-2):
        small = sizes < cut * sizes.max()
        if not cut or small.any():
            helped, hurt, unclear = problem.sum(_count_margins, np.where(small, 0, direction))
            # One against the rest is several problems, and one without an optimum is enough.
            if np.any(((helped > 0) & (hurt == 0)) | (unclear == 0)):
                return True
    return False


def _count_margins(block: Block, direction: Floats) -> tuple[Floats, Floats, Floats]:
    """How many margins are clearly positive, clearly negative, and not beyond rounding above zero."""
    form, counted = block.form, block.weights > 0
    W, b = block.split(np.abs(direction))
    scores, terms = block.scores(direction)[counted], (abs(block.rows.array()) @ W.T + b)[counted]
    is_target = block.labels[counted, None] == np.arange(form.n_classes)
    scores, terms = form.score_of_class(scores), form.score_of_class(terms)
    if form.coupled or form.has_reference:
        margins, terms, axis = scores[is_target][:, None] - scores, terms[is_target][:, None] + terms, None
    else:
        margins, axis = np.where(is_target, scores, -scores), 0
    unclear = (~(margins > 1e-13 * terms)).sum(axis) - (
        0 if axis == 0 else len(margins)
    )  # less each row's own class
    return (margins > 1e3 * _TIE * terms).sum(axis), (~(margins >= -_TIE * terms)).sum(axis), unclear

"""The Newton certificate of `duality_gap`, in double-double precision and a well-conditioned basis.

It serves where rounding leaves that one in doubt. It costs several Hessians, and takes a point of 32 digits.
"""

import math
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray

from problems.arrays import EPSILON, Floats, Integers
from problems.block import Block, Point
from problems.matrices.double_double import DoubleDouble, Vectors, transposed_product
from problems.optimality.basis import LARGEST_BASIS, Basis, Model, centred
from problems.optimality.duality_gap import penalty_gap, with_intercepts
from problems.optimality.separation import may_lack_optimum, rises_along_nulls
from problems.precise import Expansion, expansion, score_panels, scores, value_and_rounding
from problems.problem import Problem

# A weighted derivative this small is taken as zero, which is a dual point too. The smallest lets a row with a
# cell of 1e38 be felt; the others are for when the curvatures then span more than a basis can resolve.
_NEGLIGIBLE = (1e-60, 1e-32, 1e-18)
_LEAST_CURVATURE = 1e-20  # of the derivative. Far on the wrong side the loss is a line, with no Newton step
_FEWEST_ENTERING = 20


class NewtonStep:
    """Newton's step from w on the `free` coordinates, and the lower bound on F* that it proves.

    The L1 term is taken as the linear function `subgradient`·w, which lies below it. `dual` is −Xᵀ·(the dual
    point), which is to be a subgradient of the penalty; it is known to within `dual_error`.
    """

    def __init__(
        self, problem: Problem, w: DoubleDouble, free: Integers, subgradient: Floats, negligible: float
    ) -> None:
        self.problem, self.w, self.subgradient = problem, w, subgradient
        penalty, first = problem.penalty, problem.n_penalised
        model = partial(_model, w=Vectors.of(w), negligible=negligible)
        basis = Basis(problem, model, free, penalty.l2, (w.high[free] == 0) & (subgradient[free] != 0))
        pivots = basis.pivots
        directions, is_flat = basis.vectors(basis.columns(pivots)), basis.is_flat[pivots]

        loss, gradient, size = problem.sum(_gradient, model, directions)
        # The loss is taken as level along a flat direction. Any slope that it has there counts as an error.
        ignored, gradient, size = np.abs(gradient) * is_flat, gradient * ~is_flat, size * ~is_flat
        self.value = loss + penalty.value(w.high[:first])
        of_penalty, entries = subgradient[free] + basis.ridge * w.high[free], basis.directions.high[:, pivots]
        gradient += of_penalty @ entries
        inverse, roots = basis.solve(pivots, np.eye(len(pivots))), np.sqrt(basis.hessian.diagonal()[pivots])
        step = np.zeros(len(free))
        step[pivots] = -basis.solve(pivots, gradient[:, None])[:, 0]
        # What is left of Newton's equations, and so how far the exact step may be from this one.
        size += np.abs(of_penalty) @ np.abs(entries) + roots * (roots @ np.abs(step[pivots]))
        residual = problem.rounding.of_sum * size + ignored
        step_error = np.abs(inverse) @ residual
        self.decrement = abs(float(gradient @ step[pivots]))
        gap = (math.sqrt(self.decrement) + math.sqrt(residual @ step_error)) ** 2
        self.direction = self._spread(basis.combination(step), free)

        has_dual = len(pivots) < problem.size and not penalty.is_absent
        steps = step[pivots] * ~is_flat, step_error * ~is_flat
        centre = problem.standardisation.centre if has_dual else None  # the dual point sums to zero
        too_far, dual, dual_error = problem.sum(_move_dual_point, model, directions, *steps, centre)
        problem.passes += 2 + has_dual
        self.dual: Floats = -dual[:first]
        self.dual_error: Floats = dual_error[:first]
        self._free, self._root = free, (entries, inverse)
        self.is_pivot = np.isin(np.arange(first), free[pivots])
        is_feasible = self._follow_nulls(basis) and not too_far
        if may_lack_optimum(problem) and is_feasible and len(basis.nulls):
            is_feasible = rises_along_nulls(problem, basis)
        if has_dual and (rest := ~self.is_pivot).any():
            gap += penalty_gap(
                penalty, w.high[:first][rest], self.dual[rest], self.dual_error[rest], self.value - gap
            )
        self.lower_bound = self.value - gap if is_feasible and gap < math.inf else -math.inf

    def violations(self) -> Floats:
        """By how much each coefficient that is held at zero may want to move."""
        excess = np.abs(self.dual) + self.dual_error - self.problem.penalty.l1
        return np.where((self.w.high[: len(excess)] == 0) & ~self.is_pivot, excess, 0)

    def dual_if_held(self, held: Integers) -> Floats:
        """What `dual` would be on some pivots, were they held. Unlike that, it is spared X's large terms."""
        entries, inverse = self._root
        rows = entries[self._free.searchsorted(held)]
        return self.subgradient[held] + np.linalg.solve(rows @ inverse @ rows.T, self.direction.high[held])

    def _follow_nulls(self, basis: Basis) -> bool:
        """A null direction fixes its owner's dual. If that is no subgradient, it leads downhill.

        Returns whether the intercepts' constraints hold.
        """
        l1, first, worst, holds = self.problem.penalty.l1, self.problem.n_penalised, 0.0, True
        for null in basis.nulls if l1 else ():
            owner, direction = basis.free[null], basis.columns(null)
            cleaned = basis.cleaned(direction.at(np.s_[:, None])).high[:, 0]
            terms = self.subgradient[basis.free] * cleaned / direction.high[null]
            if owner >= first:
                holds &= not terms.any()
                continue
            terms[null] = 0
            dual, error = -math.fsum(terms), 4 * EPSILON * np.abs(terms).sum()
            self.dual[owner], self.dual_error[owner] = dual, error
            excess = dual - (self.subgradient[owner] if self.w.high[owner] else np.clip(dual, -l1, l1))
            if abs(excess) > max(worst, 100 * error):
                worst, length = abs(excess), math.copysign(1, excess) / direction.high[null]
                along = DoubleDouble.of(np.zeros(len(terms))).plus(length, direction)
                self.direction, self.decrement = self._spread(along, basis.free), math.inf
        return holds

    def _spread(self, part: DoubleDouble, free: Integers) -> DoubleDouble:
        whole = DoubleDouble.of(np.zeros(self.problem.size))
        whole.put(free, part)
        return whole


def precise_step(problem: Problem, w: DoubleDouble) -> tuple[NewtonStep, float]:
    """A step that leads downhill, and a lower bound on F*, or −∞. Raises LinAlgError as `Basis` does."""
    found = []
    for negligible in _NEGLIGIBLE:
        with suppress(np.linalg.LinAlgError):
            step, bound = _active_set_step(problem, w, negligible)
            found.append((step, bound))
            if bound > -math.inf or step.decrement > _NEGLIGIBLE[-1]:
                break
    if not found:
        raise np.linalg.LinAlgError("some directions are neither flat nor measurably curved")
    return found[0][0], found[-1][1]


def _active_set_step(problem: Problem, w: DoubleDouble, negligible: float) -> tuple[NewtonStep, float]:
    """Under L1, zeros that want to move are freed, and held again if they move the wrong way."""
    l1, first = problem.penalty.l1, problem.n_penalised
    is_free, subgradient = free_coefficients(problem, w.high), np.zeros(problem.size)
    subgradient[:first] = l1 * np.sign(w.high[:first])
    step = NewtonStep(problem, w, with_intercepts(problem, is_free), subgradient, negligible)
    bound, violations = step.lower_bound, step.violations() if l1 else np.zeros(0)
    entering = np.argsort(-violations)[
        : min(np.count_nonzero(violations > 0), _FEWEST_ENTERING + is_free.sum())
    ]
    dual, is_rough = step.dual.copy(), step.dual_error > 1e-3 * l1
    while len(entering):
        is_wider, wider_subgradient = is_free.copy(), subgradient.copy()
        is_wider[entering], wider_subgradient[entering] = True, dual[entering].clip(-l1, l1)
        wider = NewtonStep(problem, w, with_intercepts(problem, is_wider), wider_subgradient, negligible)
        bound, pivots = max(bound, wider.lower_bound), entering[wider.is_pivot[entering]]
        if is_rough[pivots].any() and wider.decrement < math.inf:
            is_rough[:] = False
            with suppress(np.linalg.LinAlgError):
                dual[pivots] = wider.dual_if_held(pivots)
                continue
        moves = wider.direction.high[entering] * np.sign(dual[entering])
        is_wrong = (moves < 0) | ((moves > 0) & wider.is_pivot[entering] & (np.abs(dual[entering]) < l1))
        if not is_wrong.any():
            return wider, bound
        entering = entering[~is_wrong]
    return step, bound


def precise_lower_bound(problem: Problem, w: Floats, newton: bool) -> float:
    """A lower bound on F*, or −∞. Without `newton` only the intercepts are free, which costs a few passes."""
    point = without_absent_classes(problem, DoubleDouble.of(w))
    try:
        if newton:
            return precise_step(problem, point)[1]
        return NewtonStep(
            problem, point, np.arange(problem.n_penalised, problem.size), 0 * w, _NEGLIGIBLE[0]
        ).lower_bound
    except np.linalg.LinAlgError:
        return -math.inf


def precise_gap(problem: Problem, point: Point, lower_bound: float) -> float:
    """How far above a lower bound on F* the point is: by its true value, or the one it was given."""
    loss, rounding = problem.sum(value_and_rounding, Vectors.of(DoubleDouble.of(point.w)))
    value = max(loss + rounding + problem.penalty.value(point.w[: problem.n_penalised]), point.value)
    return max(value - lower_bound, 0) + problem.rounding.of_losses(value)


def free_coefficients(problem: Problem, w: Floats) -> NDArray[np.bool_]:
    """Those that Newton's step moves. An empty column's is left out while it is zero."""
    coef = w[: problem.n_penalised]
    return (coef != 0) | (problem.penalty.is_smooth & (problem.magnitudes > 0).repeat(problem.n_outputs))


def fits_basis(problem: Problem, w: Floats) -> bool:
    """Whether `precise_step` can be taken from w."""
    return problem.is_convex and int(free_coefficients(problem, w).sum()) <= LARGEST_BASIS


def without_absent_classes(problem: Problem, w: DoubleDouble) -> DoubleDouble:
    """A class with no weight has its intercept's optimum at −∞. This goes as far as makes any difference."""
    family, first, absent = problem.family, problem.n_penalised, problem.class_shares == 0
    if not (absent.any() and problem.fit_intercept and family.binary_loss.saturates) or may_lack_optimum(
        problem
    ):
        return w
    far = 400 + 2 * (problem.magnitudes @ np.abs(w.high[:first]).reshape(-1, problem.n_outputs)).max()
    before = family.score_of_class(w.high[None, first:])[0]
    if family.coupled or family.has_reference:
        after = np.where(absent, np.minimum(before, before[~absent].min() - far), before)
        change = np.zeros(family.n_classes)
        change[family.output_of_class] = after - before
        change = change[:-1] - change[-1] if family.has_reference else change
    else:
        is_alone = ~absent & (np.count_nonzero(~absent) == 1)
        change = np.where(absent, np.minimum(-far - before, 0), is_alone * np.maximum(far - before, 0))
    return w.plus(1.0, DoubleDouble.of(np.append(np.zeros(first), change)))


def along_line(problem: Problem, w: DoubleDouble, direction: Vectors) -> tuple[float, float]:
    """The loss at w, and its derivative in a direction."""
    problem.passes += 1
    return problem.sum(_along_line, Vectors.of(w), direction)


def _model(block: Block, w: Vectors, negligible: float) -> Expansion:
    """The loss less its negligible terms, each of which is below its own derivative."""
    at, weights = expansion(block, w), block.weights[:, None]
    sizes = np.abs(at.derivatives)
    largest = np.maximum(sizes, at.curvatures)
    is_zero = (weights * largest < negligible) & (largest < 1e-3) & block.family.binary_loss.saturates
    at.derivatives[is_zero] = 0
    if at.coupled:  # they still sum to zero
        base = np.arange(len(sizes)), at.base
        at.derivatives[base] = 0
        at.derivatives[base] = -at.derivatives.sum(axis=1)
    at.curvatures[:] = np.where(is_zero, 0, np.maximum(at.curvatures, _LEAST_CURVATURE * sizes))
    return at._replace(value=at.value - at.rounding - 2 * float(np.sum(weights * sizes, where=is_zero)))


def _along_line(block: Block, w: Vectors, direction: Vectors) -> tuple[float, float]:
    at = expansion(block, w)
    return at.value, float(
        block.weights @ (at.derivatives * scores(block, direction, at.base)[0]).sum(axis=1)
    )


def _gradient(block: Block, model: Model, directions: Vectors) -> tuple[float, Floats, Floats]:
    """The loss, its derivative along each direction, and the sizes of those sums."""
    at, (gradient, size) = model(block), np.zeros((2, directions.number))
    weighted = block.weights[:, None] * at.derivatives
    for span, changes, _ in score_panels(block, directions, at.base):
        gradient += np.tensordot(weighted[span], changes)
        size += np.tensordot(np.abs(weighted[span]), np.abs(changes))
    return at.value, gradient, size


def _move_dual_point(
    block: Block, model: Model, directions: Vectors, step: Floats, step_error: Floats, centre: Floats | None
) -> tuple[int, Floats, Floats]:
    """How many curved scores the step moves too far; then Xᵀ·(the dual point), and its error."""
    at, family = model(block), block.family
    moves, errors = np.empty((2, *at.curvatures.shape))
    for span, changes, _ in score_panels(block, directions, at.base):
        changes = centred(changes, at, span)
        moves[span], errors[span] = changes @ step, np.abs(changes) @ step_error
    is_curved = (at.curvatures > 0) & (block.weights > 0)[:, None]
    too_far = int(np.sum(~(np.abs(moves) + errors <= family.binary_loss.trust_radius)[is_curved]))
    if centre is None:
        return too_far, (zeros := np.zeros(block.rows.shape[1] * family.n_outputs)), zeros
    weights, outputs = block.weights[:, None], np.s_[:, : family.n_outputs]
    dual = weights * (at.derivatives + at.curvatures * moves)
    errors = 4 * EPSILON * np.abs(dual) + weights * at.curvatures * errors
    return too_far, *transposed_product(block.rows, centre, dual[outputs], errors[outputs])

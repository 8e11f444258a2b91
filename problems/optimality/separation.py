"""Proof that an unpenalised problem has no finite optimum.

It has none just when the classes are *separated*: some direction raises some margins and lowers none, so
that the loss falls along it for ever. The rows' weights play no part, except for being zero or not.
"""

from functools import partial
from typing import Any

import numpy as np

from problems.arrays import Floats, Integers
from problems.block import Block
from problems.jit.decorators import kernel
from problems.matrices import Rows
from problems.matrices.double_double import DoubleDouble, Vectors
from problems.optimality.basis import FLAT, LARGEST_BASIS, Basis, clear_changes
from problems.precise import Expansion, expansion, scores
from problems.problem import Problem

REMEDY = (
    "the classes are separated, so no finite optimum exists; "
    "add an L2 penalty or drop the features that separate them"
)
_LARGEST_PROGRAM = 10**7
_SATURATED = (1e-3, 1e-7, 1e-14, 1e-28, 1e-56)  # a margin with a smaller derivative may be going to infinity


def may_lack_optimum(problem: Problem) -> bool:
    """Whether only the data decide if there is an optimum."""
    return problem.penalty.is_absent and problem.family.binary_loss.saturates


def is_separated(problem: Problem, w: DoubleDouble) -> bool:
    """Whether separation can be proved from a run's iterate w."""
    return _is_plainly_separated(problem, w) or _is_partly_separated(problem, w)


def _is_plainly_separated(problem: Problem, w: DoubleDouble) -> bool:
    """Whether an intercept, one feature, or w itself is a separating direction. It costs a few passes."""
    if problem.fit_intercept and not problem.class_shares.all():
        return True
    own = problem.sum(_count_signs)
    others = own.sum(axis=1, keepdims=True) - own
    if ((own + others[:, :, ::-1] == 0).any(axis=2) & own.any(axis=(1, 2))[:, None]).any():
        return True
    return _separates(*problem.sum(_count_margins, Vectors.of(w)))


def _is_partly_separated(problem: Problem, w: DoubleDouble) -> bool:
    """Whether w, projected so that it leaves the unsaturated margins as they are, is a separating direction.

    As a run goes on, just the separated margins grow without bound, so in the end this finds any separation.
    """
    free = np.flatnonzero(np.append(problem.magnitudes, 1).repeat(problem.n_outputs)[: problem.size])
    if len(free) > LARGEST_BASIS:
        return False
    # Directions that are flat everywhere go first: a huge cell would turn their rounding into a margin.
    try:
        whole = Basis(problem, _every_margin, free, 0.0)
    except np.linalg.LinAlgError:
        return False
    kept = np.sort(whole.pivots)
    reduced = (w.high[free] - _null_part(whole, w.high[free]).high[:, 0])[kept]
    for saturated in _SATURATED if len(kept) else ():
        held = partial(_held_margins, w=Vectors.of(w), saturated=saturated)
        try:
            basis = Basis(problem, held, free[kept], 0.0)
        except np.linalg.LinAlgError:
            continue
        direction = _null_part(basis, reduced)
        for form in (basis.cleaned(direction), direction):  # one and the same must hold in every row
            raised, lowered = problem.sum(_count_clear_margins, basis.vectors(form))
            if _separates(raised, lowered):
                return True
        if not raised.any():
            break
    return False


def _null_part(basis: Basis, w: Floats) -> DoubleDouble:
    """The combination of the null directions that agrees with w on their owners."""
    factors = np.zeros((len(w), 1))
    factors[basis.nulls, 0] = (w / basis.directions.high.diagonal())[basis.nulls]
    return basis.combination(factors)


def rises_along_nulls(problem: Problem, basis: Basis) -> bool:
    """Whether each combination of the null directions either lowers some margin or changes none.

    They change only saturated margins. By Stiemke's lemma it is so if positive multiples of those margins'
    changes sum to zero. A linear program proposes the multiples, and they are checked.
    """
    if not basis.count_changed(basis.nulls, _every_margin).any():
        return True
    rank = len(basis.nulls) - len(Basis(problem, _every_margin, basis.free, 0.0).nulls)
    if rank <= 0 or problem.n_samples * problem.family.n_classes * len(basis.nulls) > _LARGEST_PROGRAM:
        return rank == 0
    from scipy.optimize import linprog

    changes = np.vstack(problem.sum(_margin_changes, basis.paired(basis.columns(basis.nulls))))
    for axis in (1, 0, 1):
        changes /= np.maximum(np.abs(changes).max(axis, keepdims=True), 1e-300)
    span, values, _ = np.linalg.svd(changes, full_matrices=False)
    if not (rank <= len(values) and values[rank - 1] > 1e-6 * values[0]):
        return False
    span = span[:, :rank]
    multiples = linprog(np.ones(len(span)), A_eq=span.T, b_eq=np.zeros(rank), bounds=(1, None)).x
    return multiples is not None and np.linalg.norm(multiples @ span) + 1e-9 * np.linalg.norm(multiples) < 0.5


def _separates(raised: Integers, lowered: Integers) -> bool:
    """One against the rest is several problems, and one without an optimum is enough."""
    return bool(((raised > 0) & (lowered == 0)).any())


def _base(block: Block) -> Integers:
    """A softmax's margins are measured from the row's own class, and a binary loss's from zero."""
    family = block.family
    targets = family.output_of_class.take(block.labels).astype(int)
    return targets if family.coupled else np.full(len(targets), family.n_outputs)


def _held_margins(block: Block, w: Vectors, saturated: float) -> Expansion:
    """A model with curvature 1 in each margin that is to stay as it is."""
    is_held = np.abs(expansion(block, w).derivatives) > saturated
    return Expansion(_base(block), 0.0, np.zeros(is_held.shape), is_held.astype(float), False)


def _every_margin(block: Block) -> Expansion:
    """A model in which only a direction that changes no margin is null."""
    ones = np.ones(_signs(block).shape)
    return Expansion(_base(block), 0.0, ones, ones, False)


def _signs(block: Block) -> Floats:
    """What turns scores into margins, rows × scores. It is zero for a row without weight."""
    family = block.family
    outputs = np.arange(family.n_classes if family.coupled else family.n_outputs)
    is_target = family.output_of_class.take(block.labels)[:, None] == outputs
    return np.where(is_target, 1.0, -1.0) * (block.weights > 0)[:, None]


def _count_margins(block: Block, direction: Vectors) -> tuple[Any, Any]:
    """How many margins the direction clearly raises, and how many it lowers at all."""
    changes, sizes = scores(block, direction, _base(block))
    return _raised_and_lowered(block, changes, FLAT * sizes)


def _count_clear_margins(block: Block, direction: Vectors) -> tuple[Any, Any]:
    """The same, where a margin that the direction leaves flat counts as unchanged."""
    changes, sizes = scores(block, direction, _base(block))
    return _raised_and_lowered(block, np.where(np.abs(changes) <= FLAT * sizes, 0, changes), 0.0)


def _raised_and_lowered(block: Block, changes: Floats, least: Floats | float) -> tuple[Any, Any]:
    margins, axis = _signs(block) * changes, None if block.family.coupled else 0
    return np.sum(margins > least, axis), np.sum(~(margins >= 0), axis)


def _margin_changes(block: Block, pairs: Vectors) -> list[Floats]:
    """A row for each margin that any direction changes. In a list, since the blocks' results are added."""
    signs = _signs(block)
    panels = (signs[span, :, None] * changes for span, changes in clear_changes(block, pairs, _base(block)))
    return [changes[_is_clear(np.abs(changes))] for changes in panels]


def _is_clear(sizes: Floats) -> Any:
    """Which of the rows × margins change by more than the rounding of their row's other margins.

    A shift of all classes against the reference leaves such rounding, which could balance real changes.
    Leaving a margin out can only lose a proof.
    """
    return (sizes > 1e-8 * sizes.max(axis=1, keepdims=True)).any(axis=2)


def _count_signs(block: Block) -> Integers:
    """How many entries are positive and negative: features × classes × 2."""
    counts = np.zeros((block.rows.shape[1], block.family.n_classes, 2), np.int64)
    _add_signs(block.rows, block.labels.astype(np.intp), block.weights, counts)
    return counts


@kernel
def _add_signs(rows: Rows, labels: Integers, weights: Floats, counts: Integers) -> None:
    for i, label in enumerate(labels):
        for p in rows.entries(i):
            j, x = rows.entry(i, p)
            counts[j, label, np.intp(x < 0)] += x != 0 and weights[i] > 0

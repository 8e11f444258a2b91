"""`working_set`'s quadratic model of the loss: its minimiser is a step, and its derivatives a dual point."""

import math
from functools import cached_property

import numpy as np

from optimizers.parts.hessians import ByColumns, ByGram, Hessian
from optimizers.parts.quadratic_model import Coordinates, Groups, Stop, minimise
from problems import LogisticProblem, Point
from problems.arrays import Floats, Integers, are_equal
from problems.block import Block, Sample
from problems.evaluation import row_losses
from problems.jit.decorators import kernel
from problems.matrices.columns import Columns
from problems.matrices.standardisation import Standardisation
from problems.optimality.duality_gap import MovedRows
from problems.restriction import Restriction

_DAMPING = 0.1
_IMMOVABLE = 1e100  # an L1 weight that pins a coefficient at zero
_MARGIN = 0.25  # the share of a certificate's gap that goes on weakening L1
_LONG_FIT = 18  # steps, after which all rows are kept: some directions are curved only by negligible ones
_NEGLIGIBLE = 0.03  # of the mean curvature, and of the least that a column needs if it is to be non-zero


class LocalModel:
    """A frozen Hessian on the `free` coordinates, for features in this `standardisation`.

    It is a sum over a `sample` of the rows, or else over all of them, which have the curvatures `h`.
    """

    def __init__(
        self,
        problem: LogisticProblem,
        free: Integers,
        hessian: Hessian,
        standardisation: Standardisation,
        h: Floats,
        multipliers: Floats | float,
        picks: Integers | None = None,
    ) -> None:
        self.free, self.hessian, self.standardisation, self.h = free, hessian, standardisation, h
        self.block, self.multipliers, self.picks = problem.block, multipliers, picks
        self.is_gram = isinstance(hessian, ByGram)
        self.is_lasting = self.is_gram or not problem.is_sparse  # a rare column's curvature changes quickly
        width = problem.n_outputs
        count = len(free) - width * problem.fit_intercept
        intercepts = np.arange(count, len(free)) if problem.fit_intercept else np.full(width, -1)
        if width == 1:
            self.groups = Groups(np.arange(count), np.array([0, count]), intercepts)
        else:
            outputs = free[:count] % width
            starts = np.append(0, np.bincount(outputs, minlength=width).cumsum())
            self.groups = Groups(outputs.argsort(kind="stable"), starts, intercepts)

    @classmethod
    def by_gram(cls, problem: LogisticProblem, free: Integers, point: Point, sample: Sample) -> "LocalModel":
        """From the point's curvatures in some rows."""
        block, width, h = problem.block, problem.n_outputs, problem.block.curvatures(point)
        matrix = block.hessian(point, problem.standardisation, sample, free, np.float32)
        share = len(sample.picks) / problem.n_samples
        problem.count_hessian(share, len(free))
        intercept = len(free) - width + free % width if problem.fit_intercept else np.zeros_like(free)
        hessian = ByGram.of(matrix, intercept, float(block.weights.dot(h).sum()))
        return cls(
            problem,
            free,
            hessian,
            problem.standardisation,
            h,
            sample.multipliers,
            sample.picks if share < 1 else None,
        )

    @classmethod
    def by_columns(
        cls,
        problem: LogisticProblem,
        free: Integers,
        point: Point,
        counts: Floats | float,
        source: Columns,
        age: int,
    ) -> "LocalModel":
        """From the point's curvatures, with each row counted so many times, after `age` steps."""
        h, weights = problem.block.curvatures(point), problem.block.weights * counts
        if problem.is_sparse and age < _LONG_FIT:
            h = _without_negligible(problem, h, weights)
        hessian = ByColumns.of(source, free, h, weights, problem.family.coupled)
        return cls(problem, free, hessian, source.standardisation, h, counts)

    def has(self, coordinates: Integers) -> bool:
        """Whether they, which are in order, are all free."""
        places = self.free.searchsorted(coordinates)
        return not len(places) or (places[-1] < len(self.free) and are_equal(self.free[places], coordinates))

    def step(
        self, problem: LogisticProblem, point: Point, stop: Stop, margins: Floats | None = None
    ) -> tuple[Floats, int]:
        """To the model's minimum, with the gradient of this point; and the sweeps that it took.

        With `margins`, each coefficient's L1 term is that much weaker, its violation is measured in its
        margin, and nothing is damped.
        """
        free, width, standardisation = self.free, problem.n_outputs, self.standardisation
        model, step = Coordinates(*np.empty((5, len(free)))), np.zeros(problem.size)
        settings = *problem.penalty, _DAMPING if margins is None else 0.0
        _describe(free, point.w, point.gradient, width, standardisation, *settings, self.hessian.size, model)
        if margins is not None:
            count = len(margins)
            model.l1[:count] -= margins / model.unit[:count]
            model.unit[:count] /= margins
        moves, sweeps = minimise(problem, self.hessian, model, self.groups, stop, seed=1, extrapolate=True)
        _unstandardise(free, point.w, width, standardisation, model.w, moves, step)
        return step, sweeps

    def accurate_step(
        self, problem: LogisticProblem, point: Point, target: float, most_sweeps: int
    ) -> tuple[Floats, int]:
        """One whose derivatives in the model should prove a gap of `target`; after 0 sweeps if none can.

        The dual's constraints hold as nearly as the sweeps have converged. Without L2, margins cover that.
        """
        (l1, l2), coordinates = problem.penalty, self.free[: len(self.groups.order)]
        features, coef = coordinates // problem.n_outputs, np.abs(point.w[coordinates])
        stop = Stop(most_sweeps, most_gain=0.6 * target / self._mean_multiplier)
        if l2:
            margins, tolerated = np.zeros(0), math.sqrt(target * l2 / len(point.w))
            stop = stop._replace(squares=0.6 * target * l2)
        else:
            # A margin costs |w| times itself. A large column has a small coefficient, and large errors.
            # Indicators all get the same, or a shift of a whole one-hot field would gain without end.
            length, largest = coef.sum() + 1e-300, problem.magnitudes[features]
            usual = _MARGIN * min(target / length, l1 * math.sqrt(target))
            margins = np.fmin(usual * np.fmax(largest * length / (3 * coef.dot(largest) + 1e-300), 1), l1 / 2)
            tolerated = margins
            stop = stop._replace(worst=0.1) if self.is_gram else stop._replace(worst=0.7, slack=0.9 * target)
        if not np.all(
            tolerated > 10 * problem.rounding.of_gradient(point.value) * problem.column_sizes[features]
        ):
            return point.w, 0
        return self.step(problem, point, stop, margins)

    def dual_point(
        self, problem: LogisticProblem, w: Floats, step: Floats, scorer: Block | Restriction
    ) -> Floats | MovedRows:
        """Scores at which the loss has the derivatives that the model has after the step."""
        block, h = self._rows
        scores, moves = (scorer if self.picks is None else block).scores_along(w, step)
        if problem.family.coupled:
            moves = moves - np.einsum("ik,ik->i", h, moves)[:, None]
        moves *= h * np.reshape(self.multipliers, (-1, 1))
        scores = problem.family.scores_with(row_losses(block.loss, scores)[1] + moves, block.labels)
        return scores if self.picks is None else MovedRows(scores, self.picks, block)

    @cached_property
    def _rows(self) -> tuple[Block, Floats]:
        return (
            (self.block, self.h) if self.picks is None else (self.block.take(self.picks), self.h[self.picks])
        )

    @cached_property
    def _mean_multiplier(self) -> float:
        """A row that stands for others moves for them all, which multiplies its share of the gap."""
        if not isinstance(self.multipliers, np.ndarray):
            return 1.0
        picks = slice(None) if self.picks is None else self.picks
        curvatures = self.block.own_curvatures(self.h[picks]).sum(axis=1)
        weighted = self.block.weights[picks] * self.multipliers * curvatures
        return float(weighted.dot(self.multipliers) / weighted.sum())


def _without_negligible(problem: LogisticProblem, h: Floats, weights: Floats) -> Floats:
    """The curvatures with the negligible ones at zero, so that the sweeps skip them.

    A non-zero coefficient's derivative is l1, so its column has about that much curvature per unit.
    """
    mean = float((weights @ problem.block.own_curvatures(h)).sum()) / len(h)
    least = _NEGLIGIBLE * min(mean, problem.penalty.l1 / problem.magnitudes.mean()) / math.sqrt(h.shape[1])
    kept = h * (h * weights[:, None] >= least)
    if problem.family.coupled:  # the rest must still be probabilities
        kept /= np.maximum(1 - np.einsum("ik->i", h - kept), 1e-300)[:, None]
    return kept


@kernel
def _describe(
    free: Integers,
    w: Floats,
    gradient: Floats,
    width: int,
    standardisation: Standardisation,
    strength: float,
    ridge: float,
    damping: float,
    size: Floats,
    model: Coordinates,
) -> None:
    for c, at in enumerate(free):
        j, k = divmod(at, width)
        scale, derivative, l1, l2 = 1.0, gradient[at], 0.0, 0.0
        if j < len(standardisation.scale):
            scale, l1, l2 = standardisation.scale[j], strength, ridge
            if not (w[at] or derivative):  # as for a column that a restriction left out
                l1 = _IMMOVABLE / scale
            derivative -= standardisation.centre[j] * gradient[len(w) - width + k]
        model.w[c], model.gradient[c], model.unit[c] = w[at] / scale, derivative * scale, 1 / scale
        model.l1[c], model.ridge[c] = l1 * scale, l2 * scale * scale
        # Damping by the violation limits how far a score can move where the model shows no curvature.
        violation = derivative + min(l1, strength) * np.sign(w[at] if w[at] else -derivative)
        model.ridge[c] += damping * size[c] * scale * abs(violation)


@kernel
def _unstandardise(
    free: Integers,
    w: Floats,
    width: int,
    standardisation: Standardisation,
    start: Floats,
    moves: Floats,
    step: Floats,
) -> None:
    for c, at in enumerate(free):
        j, k = divmod(at, width)
        if j == len(standardisation.scale):
            step[at] += moves[c]
        else:
            step[at] = (
                -w[at] if moves[c] == -start[c] else moves[c] * standardisation.scale[j]
            )  # zeros stay exact
            step[len(w) - width + k] -= standardisation.centre[j] * step[at]

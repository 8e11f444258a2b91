"""What `working_set` makes from X for its steps: models, and evaluations from a few columns."""

import math
from functools import cached_property

import numpy as np

from optimizers.hybrids.local_model import LocalModel
from optimizers.parts import costs
from optimizers.parts.sketch import Sampler, curvature_change
from problems import LogisticProblem, Point
from problems.arrays import Floats, Integers, unsigned
from problems.block import Sample
from problems.jit.decorators import kernel
from problems.matrices.columns import Columns
from problems.restriction import Restriction

# A zero joins the working set if its derivative is within this share of l1, or within this many of its
# column's spreads times the root of F's last fall.
_NEAR = 0.02
_NEAR_ON_PATH = 0.15  # of l1, for a model that may serve the next fits too
_FIRST_ROOM = 200  # a model has at most so many coordinates, and two more for each that is not zero
_STALE = 0.1  # how far the curvatures may move, relative to their sum, before a new model
_LARGEST_SHARE = 0.6  # of a pass, that an evaluation from some columns may cost


class Workspace:
    """It serves one data set, at any strength of the penalty."""

    def __init__(self, problem: LogisticProblem) -> None:
        self.problem, self.of_pass = problem, costs.of_pass(problem)
        self.shares, sizes = costs.column_shares(problem), problem.column_sizes
        self.means = problem.column_means * problem.fit_intercept
        variances = np.fmax((sizes - self.means) * (sizes + self.means), 0)
        self.spreads = np.sqrt(variances).clip(1e-6 * sizes, sizes)
        self.model: LocalModel | None = None
        self.is_growing = False  # whether that left out coordinates that want to move
        self.sweeps = 4  # in the last step
        self.doublings = 0  # of the sample, for the times that it has misled this fit
        self.fits = 0  # that it has served
        self.seen: tuple[float, Point] | None = None  # l1 and the point, when all columns were last read
        self._sampler: Sampler | None = None
        self._modelled: Point | None = None

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.problem.block.matrix, self.problem.standardisation, np.float32)

    def sampler(self, problem: LogisticProblem) -> Sampler:
        """It is made again once a weaker penalty may have let in rarer columns."""
        if not self._sampler or self._sampler.problem.penalty.strength > 2 * problem.penalty.strength:
            self._sampler = Sampler(problem)
        return self._sampler

    def near(
        self, l1: float, point: Point, step: Floats, margin: float, spreads_off: float
    ) -> tuple[Integers, Floats, int]:
        """The coefficients that are non-zero or move, or whose derivative is near l1 or past it.

        Near is within `margin`, or `spreads_off` times the column's spread. With them come their
        priorities, the lowest first, and how many are non-zero.
        """
        chosen, priorities = np.empty(self.problem.n_penalised, np.intp), np.empty(self.problem.n_penalised)
        rule = self.means, self.spreads, l1, margin, spreads_off
        count, nonzeros = _near(point.w, step, point.gradient, *rule, chosen, priorities)
        return chosen[:count], priorities[:count], nonzeros

    def is_current(self, problem: LogisticProblem, point: Point) -> bool:
        """Whether the last model's curvatures are still about right."""
        if (model := self.model) is None or self._modelled is point:
            return model is not None
        return model.is_lasting and curvature_change(problem, point, model.h) < _STALE

    def model_at(
        self,
        problem: LogisticProblem,
        point: Point,
        counts: Floats | float,
        fall: float,
        age: int,
        keep: bool,
    ) -> LocalModel:
        """On the non-zero coordinates and those that want most to move; or the last model, if it will do."""
        l1, model = problem.penalty.l1, self.model
        free, priorities, nonzeros = self.near(l1, point, point.w, _NEAR * l1, _NEAR * math.sqrt(fall))
        if keep and model and model.has(free[priorities < 0]):
            return model
        if self.fits > 1:
            free, priorities, nonzeros = self.near(l1, point, point.w, _NEAR_ON_PATH * l1, 0.0)
        self._modelled, self.is_growing = point, False
        if l1 and len(free) > (room := 2 * nonzeros + _FIRST_ROOM):
            self.is_growing = True
            free = np.sort(free[priorities.argpartition(room)[:room]])
        features = free if problem.n_outputs == 1 else free // problem.n_outputs
        free = np.concatenate([free, np.arange(problem.n_penalised, problem.size)])
        if sample := self._sample(problem, point, features, age):
            if isinstance(counts, np.ndarray):
                sample = Sample(sample.picks, sample.multipliers * counts[sample.picks])
            self.model = LocalModel.by_gram(problem, free, point, sample)
        else:
            self.model = LocalModel.by_columns(problem, free, point, counts, self.columns, age)
        return self.model

    def _sample(self, problem: LogisticProblem, point: Point, features: Integers, age: int) -> Sample | None:
        """The rows for a Gram matrix, if that should be sooner than sweeping over the columns."""
        share, size = float(self.shares.take(features).sum()), len(features) + problem.n_outputs
        sweeps = 2 * self.sweeps + 3  # they grow from step to step, and the certificate takes most
        saving = (sweeps + 2) * costs.of_sweep(problem, share) - costs.of_gram_sweeps(size, sweeps)
        saving += 0 if "columns" in vars(self) else costs.of_gathering(problem, share) / self.fits
        per_row = costs.of_gram_row(problem, size, share)
        if not len(features) or saving < 2 * per_row * min(size, problem.n_samples):
            return None
        wanted = max(self.sampler(problem).rows_for(features), self.of_pass / per_row / 2)
        # The sample grows with time, so that its error does not hold back the last steps.
        picks, multipliers = self.sampler(problem).sample(
            point, wanted * 2 ** min(age / 4 + self.doublings, 60)
        )
        if 2.5 * len(picks) * per_row >= saving:  # its error also costs a step or two
            return None
        if isinstance(multipliers, np.ndarray):
            # A row that stood for very many would have to move too far in a dual point.
            some = np.sort(multipliers[:: len(picks) // 100 + 1])
            multipliers = np.minimum(
                multipliers, max(10 * some[len(some) // 2], 3 * problem.n_samples / len(picks))
            )
        return Sample(picks, multipliers)

    def enlarge_sample(self, doublings: int) -> None:
        """The model has misled. If it is of sampled rows, take more of them from now on."""
        if self.model and self.model.picks is not None:
            self.doublings += doublings

    def restriction(
        self, problem: LogisticProblem, point: Point, step: Floats, radius: float
    ) -> Restriction | None:
        """An evaluation from the columns that may matter while F falls by radius²; None if they are many."""
        l1, spreads_off = problem.penalty.l1, radius * max(1 / math.sqrt(problem.n_samples), 0.015)
        return self._restricted(problem, self.near(l1, point, step, _NEAR * l1, spreads_off)[0])

    def remember_gradient(self, problem: LogisticProblem, point: Point) -> None:
        """If it is from all the columns, keep it for `screen`."""
        self.seen = self.seen if point.is_rough else (problem.penalty.l1, point)

    def screen(self, problem: LogisticProblem, w: Floats) -> Restriction | None:
        """For a new fit from w, by the strong rule: a derivative seldom moves faster than l1 does."""
        self.fits, self.doublings, l1 = self.fits + 1, 0, problem.penalty.l1
        if not (self.seen and l1 and 0 <= self.seen[0] - l1 < 0.3 * l1):
            return None
        return self._restricted(problem, self.near(l1, self.seen[1], w, self.seen[0] - l1, 0.0)[0])

    def _restricted(self, problem: LogisticProblem, coordinates: Integers) -> Restriction | None:
        features = coordinates if problem.n_outputs == 1 else np.unique(coordinates // problem.n_outputs)
        share = float(self.shares.take(features).sum())
        time = costs.of_restricted_pass(problem, share)
        time += 0 if "columns" in vars(self) else costs.of_gathering(problem, share) / 6 / self.fits
        if time > _LARGEST_SHARE * self.of_pass:
            return None
        return Restriction(problem, self.columns, features, share)


@kernel
def _near(
    w: Floats,
    step: Floats,
    gradient: Floats,
    means: Floats,
    spreads: Floats,
    l1: float,
    margin: float,
    spreads_off: float,
    chosen: Integers,
    priorities: Floats,
) -> tuple[int, int]:
    width, count, nonzeros = len(chosen) // len(means), 0, 0
    j, k, intercepts = unsigned(0), 0, gradient[len(w) - width :]
    for position in range(len(chosen)):
        at = unsigned(position)
        excess = abs(gradient[at] - means[j] * intercepts[unsigned(k)]) - l1
        is_used = (w[at] != 0) | (step[at] != 0)
        is_near = (excess > -margin) | (excess > -spreads_off * spreads[j])
        if is_used | is_near & (spreads[j] > 0) & (gradient[at] != 0):
            chosen[count], priorities[count] = at, -np.inf if is_used else -excess / spreads[j]
            count, nonzeros = count + 1, nonzeros + is_used
        j, k = (j + unsigned(1), 0) if k + 1 == width else (j, k + 1)
    return count, nonzeros

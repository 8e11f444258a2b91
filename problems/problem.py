"""The objective as optimizers see it, wherever its rows are. It counts the work asked of it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from problems import batches, precise
from problems.arrays import Floats, Integers, read_only
from problems.batches import Indices
from problems.block import Block, Point, Sample
from problems.family import Family
from problems.matrices.double_double import DoubleDouble, Vectors
from problems.matrices.spectrum import condition_number, largest_eigenvalue
from problems.matrices.standardisation import Standardisation
from problems.model import LinearModel
from problems.penalties import Penalty
from problems.rounding import Rounding
from problems.validation import InputError

CHARGED = "lipschitz", "row_lipschitz", "standardisation"  # what each run works out, and pays for, again


class Problem(ABC):
    """F(w) = the weighted mean loss + the penalty.

    w is flat: for each feature its coefficient in every output, then the intercepts.

    Its smooth part is the mean of the n terms fᵢ = n·sᵢ/S·lossᵢ + the L2 term, for sample weights s of sum S.
    Given `rows`, a method works on the mean of those rows' fᵢ instead, for len(rows)/n of its usual cost. So
    rows drawn uniformly give an unbiased estimate, whatever the weights.

    A subclass sets the attributes below, and says how to `sum` over its blocks of rows.
    """

    family: Family
    penalty: Penalty
    fit_intercept: bool  # whether there are unpenalised intercepts
    intercept_scaling: float | None = None  # the value of a last, constant column that stands in for them
    classes: NDArray[Any]
    class_shares: Floats  # of the total weight
    n_samples: int
    n_stored: int  # entries of X
    magnitudes: Floats  # each column's largest absolute value
    read_once = False  # whether the rows arrive from a source that cannot be read again
    passes = 0.0
    passes_in_hessians = 0.0  # a part of them, which BLAS does many times faster than the rest
    rounds = math.nan  # trips to the executors, on Spark
    work_is_known = True
    work_is_declared = False
    path_set_up: dict[str, Any] | None = None  # shared by the problems of one path
    _batches = 0.0, 0  # the passes before the latest run of batches, and the rows in those

    @abstractmethod
    def sum(self, task: Callable[..., Any], *arguments: Any) -> Any:
        """The sum of `task(block, *arguments)` over the blocks; tuples add up item by item."""

    @abstractmethod
    def centres(self) -> Floats:
        """As `problems.matrices.statistics.centres`."""

    @property
    def n_columns(self) -> int:
        """The features, and the constant column if there is one."""
        return len(self.magnitudes)

    @property
    def n_features(self) -> int:
        return self.n_columns - bool(self.intercept_scaling)

    @cached_property
    def n_outputs(self) -> int:
        return self.family.n_outputs

    @cached_property
    def n_penalised(self) -> int:
        """How many entries at the start of w are coefficients."""
        return self.n_columns * self.n_outputs

    @property
    def size(self) -> int:
        """The length of w."""
        return self.n_penalised + self.fit_intercept * self.n_outputs

    @cached_property
    def value_at_zero(self) -> float:
        """F(0)."""
        return self.family.loss_at_zero(self.class_shares)

    @property
    def trust_radius(self) -> float:
        """How far a score may move in a certificate's step."""
        return self.family.binary_loss.trust_radius

    @property
    def is_convex(self) -> bool:
        return self.family.binary_loss.is_convex

    @cached_property
    def column_sizes(self) -> Floats:
        """A bound on each column's weighted root mean square."""
        return self.magnitudes

    @property
    def rounding(self) -> Rounding:
        return Rounding(
            self.column_sizes, self.n_samples, self.family, self.fit_intercept, self.value_at_zero
        )

    @cached_property
    def _harmless_square(self) -> float:
        return self.rounding.harmless_square()

    def charge(self, passes: float) -> None:
        """Declare work done on the data directly. One pass is the multiply-adds of one gradient."""
        self.passes += passes
        self.work_is_known = self.work_is_declared = True

    @contextmanager
    def paying_for(self, other: "Problem") -> Iterator[None]:
        """Count the work done meanwhile on a stand-in as this problem's."""
        before = other.passes
        try:
            yield
        finally:
            if other is not self:
                self.passes += (other.passes - before) * other.n_stored / max(self.n_stored, 1)

    def once_per_path(self, name: str, make: Callable[[], Any]) -> Any:
        """Set-up that does not depend on C: `make()`, or along a path what that gave for an earlier C."""
        if self.path_set_up is None:
            return make()
        if name not in self.path_set_up:
            self.path_set_up[name] = make()
        return self.path_set_up[name]

    def compacted(self) -> "Problem":
        """The problem with a sparse copy of X, if that is an array of mostly zeros; else itself."""
        return self

    def begin_run(self) -> None:
        """Forget what earlier runs computed, so that each pays for what it needs."""
        self.passes, self.work_is_known, self.work_is_declared = 0.0, True, False
        for name in CHARGED:
            vars(self).pop(name, None)

    def evaluate(self, w: Floats) -> Point:
        """F, its gradient and the rows' curvatures at w, in one pass (two where large terms cancel)."""
        w = self.checked_vector("w", w)
        point = self.penalised(w, *self._loss(Block.evaluate, w))
        if np.vdot(w, w) > self._harmless_square and self.rounding.is_too_much(
            self.rounding.through_scores(w, point.value), point.value
        ):
            return self.penalised(w, *self._loss(precise.evaluate, Vectors.of(DoubleDouble.of(w))))
        return point

    def penalised(self, w: Floats, loss: float, gradient: Floats, curvatures: Floats | None) -> Point:
        """The point that one pass over the rows gave."""
        self.passes += 1
        coef = w[: self.n_penalised]
        if self.penalty.l2:
            gradient[: self.n_penalised] += self.penalty.l2 * coef
        return Point(w, loss + self.penalty.value(coef), gradient, curvatures)

    def _loss(self, evaluate: Callable[..., Any], w: Any) -> tuple[float, Floats, Floats | None]:
        loss, gradient = self.sum(evaluate, w)
        return loss, gradient, None

    def value(self, w: Floats, rows: Indices = None) -> float:
        """F(w). With `rows` it leaves out the L1 term, which is in no fᵢ."""
        return self.value_and_gradient(w, rows)[0]

    def gradient(self, w: Floats, rows: Indices = None) -> Floats:
        """∇F(w). Under L1 it is the smooth part's."""
        return self.value_and_gradient(w, rows)[1]

    def value_and_gradient(self, w: Floats, rows: Indices = None) -> tuple[float, Floats]:
        """Both, in one pass."""
        if rows is not None:
            w = self.checked_vector("w", w)
            return batches.value_and_gradient(*self._batch(rows, passes=1), w)
        point = self.evaluate(w)
        return point.value, point.gradient

    def least_subgradient(self, point: Point) -> Floats:
        """The gradient or, under L1, the smallest subgradient: it is zero at the optimum."""
        gradient, first = point.gradient.copy(), self.n_penalised
        if not self.penalty.is_smooth:
            gradient[:first] += self.penalty.subgradient(point.w[:first], gradient[:first])
        return gradient

    def prox(self, w: Floats, step_size: float) -> Floats:
        """The proximal step of the L1 term."""
        if self.penalty.is_smooth:
            return w
        return np.append(self.penalty.prox(w[: self.n_penalised], step_size), w[self.n_penalised :])

    def hessian_product(self, at: Floats | Point, v: Floats, rows: Indices = None) -> Floats:
        """The smooth part's Hessian at a point, times v: one pass, and one more to evaluate a bare w."""
        v = self.checked_vector("v", v)
        if rows is not None:
            w, passes = (at.w, 1) if isinstance(at, Point) else (self.checked_vector("w", at), 2)
            return batches.hessian_product(*self._batch(rows, passes), w, v)
        product = self.sum(Block.hessian_product, self._point(at), v)
        self.passes += 1
        product[: self.n_penalised] += self.penalty.l2 * v[: self.n_penalised]
        return product

    def hessian(
        self,
        at: Floats | Point,
        standardisation: Standardisation | None = None,
        sample: Sample | int = 1,
        free: Integers | None = None,
        dtype: Any = np.float64,
        *,
        rows: Indices = None,
    ) -> Floats:
        """The Hessian of the smooth part; see `Block.hessian` for its variants."""
        if rows is not None:
            block, l2, picks = self._batch(rows, passes=0 if isinstance(at, Point) else 1)
            sample = Sample(picks, self.n_samples / len(picks))
            if not isinstance(at, Point):
                w, curvatures = self.checked_vector("w", at), np.empty((self.n_samples, self.n_outputs))
                at = Point(w, *batches.value_and_gradient(block, l2, picks, w, curvatures), curvatures)
        standardisation = standardisation or Standardisation.identity(self.n_columns, self.fit_intercept)
        hessian = self.sum(Block.hessian, self._point(at), standardisation, sample, free, dtype)
        share = len(sample.picks) / self.n_samples if isinstance(sample, Sample) else 1 / sample
        self.count_hessian(share, len(hessian))
        hessian.flat[:: len(hessian) + 1] += self.ridge(standardisation)[... if free is None else free]
        return hessian

    def count_hessian(self, share: float, size: int) -> None:
        """Charge for one of so many coordinates, summed over this share of the rows."""
        passes = self.hessian_passes * share * (size / self.size) ** 2
        self.passes, self.passes_in_hessians = self.passes + passes, self.passes_in_hessians + passes

    def hessian_diagonal(self, point: Point, standardisation: Standardisation) -> Floats:
        """The Hessian's diagonal, for standardised features."""
        self.passes += 0.5
        return self.sum(Block.hessian_diagonal, point, standardisation) + self.ridge(standardisation)

    def ridge(self, standardisation: Standardisation) -> Floats:
        """The L2 term's curvature along each coordinate of a standardisation."""
        features = (math.sqrt(self.penalty.l2) * standardisation.scale) ** 2
        return np.concatenate([features, np.zeros(int(self.fit_intercept))]).repeat(self.n_outputs)

    @cached_property
    def row_length(self) -> float:
        """The length of the row that a typical entry is in. Long rows cost a Hessian their square."""
        return self.n_stored / self.n_samples

    @property
    def hessian_passes(self) -> float:
        """What a whole Hessian costs."""
        return (self.row_length + 1) * (self.n_outputs if self.family.coupled else 1) / 4

    @cached_property
    def lipschitz(self) -> float:
        """A Lipschitz constant of the gradient, from the top eigenvalue of XᵀSX."""

        def product(v: Floats) -> Floats:
            self.passes += 1 / self.n_outputs
            return self.sum(Block.covariance_product, v)

        top = largest_eigenvalue(product, self.n_columns + self.fit_intercept)
        return self.family.smoothness * top + self.penalty.l2 or 1.0

    @cached_property
    def row_lipschitz(self) -> Floats:
        """A Lipschitz constant of ∇fᵢ for each row."""
        self.passes += 0.5 / self.n_outputs
        return read_only(batches.lipschitz_constants(self._all_rows(), self.n_samples, self.penalty.l2))

    @cached_property
    def standardisation(self) -> Standardisation:
        """The centring and scaling in which linear systems are solved."""
        centre = (
            self.once_per_path("centres", self.centres) if self.fit_intercept else np.zeros(self.n_columns)
        )
        extent = np.maximum(self.magnitudes, math.sqrt(self.penalty.l2))
        return Standardisation(centre, 1 / np.where(extent > 1e-300, extent, 1), self.fit_intercept)

    def condition_number(self, w: Floats) -> float:
        """Of the Hessian at w, leaving out its flat directions. NaN where that would take long."""
        return condition_number(self.hessian(w)) if self.size <= 1000 else math.nan

    def unpack(self, w: Floats) -> tuple[Floats, Floats]:
        """Coefficients and intercepts in scikit-learn's shapes."""
        table = np.array(w).reshape(-1, self.n_outputs)
        last = self.intercept_scaling or self.fit_intercept
        return table[: self.n_features].T.copy(), table[-1] * last if last else np.zeros(self.n_outputs)

    def pack(self, coef: Floats, intercept: Floats) -> Floats:
        """A flat w, from scikit-learn's shapes."""
        last = self.intercept_scaling or self.fit_intercept
        table = np.reshape(coef, (self.n_outputs, self.n_features)).T
        return np.append(table, np.divide(intercept, last) if last else []).astype(np.float64)

    def model(self, w: Floats) -> LinearModel:
        """The model that w stands for, which predicts."""
        family = self.family
        return LinearModel(*self.unpack(w), self.classes, family.loss, family.multi_class, family.reference)

    def checked_vector(self, name: str, given: Any) -> Floats:
        """A copy that kernels can rely on to be of w's type and length."""
        vector = np.array(given, dtype=np.float64)
        if vector.shape != (self.size,):
            raise InputError(
                f"{name} must be a flat vector of {self.size} numbers; its shape is {vector.shape}."
            )
        return vector

    def _all_rows(self) -> Block:
        raise InputError(
            "Rows can be picked by number only in memory, not on a stream or on Spark. "
            "An optimizer that picks them should set needs_rows = True."
        )

    def _batch(self, rows: Indices, passes: int) -> tuple[Block, float, Integers]:
        """What `batches` needs, for a call that would cost so many passes on all the rows."""
        block, picks = self._all_rows(), batches.checked_indices(rows, self.n_samples)
        # Consecutive batches are added up in whole rows, so that an epoch of them is exactly one pass.
        before, count = self._batches
        if self.passes != before + count / self.n_samples:
            before, count = self.passes, 0
        self._batches = before, (count := count + passes * len(picks))
        self.passes = before + count / self.n_samples
        return block, self.penalty.l2, picks

    def _point(self, at: Floats | Point) -> Point:
        return at if isinstance(at, Point) else self.evaluate(at)

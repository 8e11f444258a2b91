"""A problem whose rows are in memory."""

import copy
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from problems import inputs
from problems.arrays import Floats, Integers
from problems.block import Block, Point
from problems.family import Family
from problems.matrices import DenseColumns, Matrix, SparseRows, as_matrix, as_rows, statistics
from problems.matrices.compaction import compacted
from problems.penalties import Penalty
from problems.problem import CHARGED, Problem
from problems.validation import InputError, require_choice, require_number


class LogisticProblem(Problem):
    """scikit-learn's model: F(w, b) = Σ sᵢ·loss(xᵢ·w + b, yᵢ) / S + R(w) / (C·S), where S = Σ sᵢ.

    The penalty's strength is given either as C (by default 1) or as `lam` = 1 / (C·S), the λ of "mean loss +
    λ·R(w)". `settings` holds the C in both cases.

    X is an array, a sparse matrix or a DataFrame. It is never changed, and is not copied if it is
    float32 or float64 and contiguous or CSR; but a row-by-row method copies one that is stored by columns.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float | None = None,
        penalty: str | None = "l2",
        fit_intercept: bool = True,
        sample_weight: Any = None,
        class_weight: Any = None,
        *,
        lam: float | None = None,
        l1_ratio: float | None = None,
        intercept_scaling: float | None = None,
        loss: str = "logistic",
        multi_class: str = "multinomial",
        reference_class: Any = None,
    ) -> None:
        require_choice("fit_intercept", fit_intercept, (True, False))
        X, self.feature_names = inputs.numeric_matrix(X)
        self.n_samples, self.is_sparse = X.shape[0], scipy.sparse.issparse(X)
        self.classes, labels = inputs.class_indices(y, self.n_samples)
        reference = 0
        if multi_class == "reference" and reference_class is not None:
            reference = inputs.index_of_class("reference_class", reference_class, self.classes)
        self.family = Family(len(self.classes), loss, multi_class, reference)
        inputs.require_room(self.n_samples, X.shape[1], self.family.n_outputs)

        weights = inputs.row_weights(sample_weight, class_weight, self.classes, labels)
        self.total_weight = float(weights.sum())
        if not 0 < self.total_weight < math.inf:
            raise InputError("The weights must have a finite sum, and cannot all be zero.")
        weights /= self.total_weight
        self.class_shares = _class_shares(labels, weights, len(self.classes))
        C = _equivalent_C(C, lam, self.total_weight)
        self.penalty = Penalty.named(penalty, C, l1_ratio, self.total_weight, lam)

        self._X = X
        if fit_intercept and intercept_scaling is not None:
            self.intercept_scaling, X = intercept_scaling, with_constant_column(X, intercept_scaling)
        self.fit_intercept = bool(fit_intercept) and intercept_scaling is None
        rows = as_matrix(X)
        self.n_stored = rows.values.size
        self.magnitudes, self.column_sizes, self.column_means = statistics.column_sizes(rows, weights)
        inputs.require_finite(rows, self.magnitudes, self.feature_names)
        self.block = Block(rows, labels, weights, self.family, self.fit_intercept)
        self.settings = {
            "C": C,
            "penalty": penalty,
            "l1_ratio": l1_ratio,
            "fit_intercept": fit_intercept,
            "intercept_scaling": intercept_scaling,
            "class_weight": (  # with text for keys, as JSON needs
                {str(label): float(factor) for label, factor in class_weight.items()}
                if isinstance(class_weight, Mapping)
                else class_weight
            ),
            "loss": loss,
            "multi_class": multi_class,
            "reference_class": reference_class,
        }

    @property
    def X(self) -> Any:
        """The features. An optimizer that reads them must `charge` its work, or it has no passes curve."""
        self.work_is_known = self.work_is_declared
        return self._X

    @property
    def y(self) -> Any:
        """The labels."""
        return self.classes[self.block.labels]

    @property
    def sample_weight(self) -> Floats:
        """Each row's sample weight times its class weight."""
        return self.block.weights * self.total_weight

    def with_C(self, C: float) -> "LogisticProblem":
        """The same problem at another C. It shares the rows, and all that was worked out from them."""
        other = copy.copy(self)
        settings: dict[str, Any] = self.settings | {"C": C}
        other.settings = settings
        other.penalty = Penalty.named(settings["penalty"], C, settings["l1_ratio"], self.total_weight)
        other.begin_run()
        return other

    def by_rows(self) -> "LogisticProblem":
        """The problem with a copy of X by rows, if it is stored by columns; else itself."""
        matrix = self.block.matrix
        return self._with_matrix(as_rows(matrix.values)) if isinstance(matrix, DenseColumns) else self

    def in_float32(self) -> "LogisticProblem":
        """The problem with BLAS's products in float32. Its points say that they are rough."""
        other = copy.copy(self)
        other.block = copy.copy(self.block)
        other.block.dtype = np.float32
        return other

    def compacted(self) -> "LogisticProblem":
        if (
            self.is_sparse
            or (rows := self.once_per_path("compacted", lambda: compacted(self.block.matrix))) is None
        ):
            return self
        self.passes += 1 / self.n_outputs
        return self._with_matrix(rows)

    def with_columns(self, columns: Integers) -> "LogisticProblem":
        """The problem on a copy of some sparse columns, which must be in order. It is for solving only."""
        assert isinstance(self.block.matrix, SparseRows)
        other = self._with_matrix(self.block.matrix.take_columns(columns))
        other.magnitudes, other.column_sizes = self.magnitudes[columns], self.column_sizes[columns]
        other.column_means, other.intercept_scaling = self.column_means[columns], None
        return other

    def _with_matrix(self, matrix: Matrix) -> "LogisticProblem":
        other = copy.copy(self)
        other.block = copy.copy(self.block)
        other.block.matrix, other.n_stored = matrix, matrix.values.size
        other.is_sparse, other.path_set_up = isinstance(matrix, SparseRows), None
        vars(other.block).pop("rows", None)
        for name in ("row_length", "n_penalised", "_harmless_square", *CHARGED):
            vars(other).pop(name, None)
        return other

    def with_features(self, X: Floats) -> "LogisticProblem":
        """The same labels, weights and penalty on other features."""
        other = LogisticProblem(
            X,
            self.block.labels,
            penalty=self.settings["penalty"],
            fit_intercept=self.fit_intercept,
            sample_weight=self.sample_weight,
            l1_ratio=self.settings["l1_ratio"],
            loss=self.family.loss,
            multi_class=self.family.multi_class,
            reference_class=self.family.reference,
        )
        # Normalising the weights again may have rounded them.
        other.block.weights, other.total_weight = self.block.weights, self.total_weight
        other.penalty, other.settings["C"] = self.penalty, self.settings["C"]
        return other

    def evaluate(self, w: Floats) -> Point:
        point = super().evaluate(w)
        return point if self.block.dtype == np.float64 else point._replace(is_rough=True)

    def thinned(self, stride: float) -> "LogisticProblem":
        """The problem as one row in `stride` estimates it. It is for starting points only."""
        picks = self.block.every(stride)
        other = copy.copy(self)
        other.block = self.block.take(picks, stride)
        other.n_samples, other.n_stored = len(picks), other.block.matrix.values.size
        other.path_set_up = None
        other.begin_run()
        return other

    @cached_property
    def row_length(self) -> float:
        if not isinstance(rows := self.block.matrix, SparseRows):
            return self.n_columns
        lengths = np.diff(rows.starts).astype(np.float64)
        return float(np.einsum("i,i", lengths, lengths)) / max(self.n_stored, 1)

    def sum(self, task: Callable[..., Any], *arguments: Any) -> Any:
        return task(self.block, *arguments)

    def centres(self) -> Floats:
        return statistics.centres(self.block.matrix)

    def _all_rows(self) -> Block:
        return self.block

    def _loss(self, evaluate: Callable[..., Any], w: Any) -> tuple[float, Floats, Floats | None]:
        curvatures = np.empty((self.n_samples, self.n_outputs))
        loss, gradient = evaluate(self.block, w, curvatures)
        return loss, gradient, curvatures


def _equivalent_C(C: float | None, lam: float | None, total_weight: float) -> float:
    if lam is None:
        return 1.0 if C is None else C
    if C is not None:
        raise InputError(f"Give C or lam, not both: each sets the penalty's strength. Got {C=} and {lam=}.")
    return 1 / lam / total_weight if (lam := require_number("lam", lam, 0)) else math.inf


def _class_shares(labels: Any, weights: Floats, n_classes: int) -> Any:
    if n_classes > 2:
        return np.bincount(labels, weights)
    return np.array([np.einsum("i,i", weights, labels == label) for label in (0, 1)])


def with_constant_column(X: Any, value: float) -> Any:
    """X with a last column of `value`, whose coefficient is a penalised intercept."""
    column = np.full((X.shape[0], 1), require_number("intercept_scaling", value, above=0))
    return (
        scipy.sparse.hstack([X, column], format="csr") if scipy.sparse.issparse(X) else np.hstack([X, column])
    )

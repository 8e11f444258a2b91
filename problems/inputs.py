"""Checking a caller's arrays, and naming the place of whatever is wrong."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from problems.arrays import Floats, Integers
from problems.matrices import Matrix
from problems.validation import InputError, memory_shortfall, require_number

_VECTORS_OF_A_RUN = 32  # L-BFGS's history, line search and certificate together


def numeric_matrix(X: Any) -> tuple[Any, list[str] | None]:
    """X as a float32 or float64 matrix, copied only if it is neither; and a DataFrame's feature names."""
    names = None
    if hasattr(X, "iloc") and X.ndim == 2:
        from problems.columns.encoding import encode_frame

        X, names = encode_frame(X)
    try:
        if np.ma.is_masked(X):
            X = X.astype(np.float64).filled(np.nan)
        X = X if scipy.sparse.issparse(X) else np.asarray(X)
        if X.dtype.kind == "c":
            raise ValueError("it is complex")
        X = X if X.dtype in (np.float32, np.float64) else X.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a matrix of real numbers: {error}") from error
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X must be a matrix with at least one row and one column; its shape is {X.shape}.")
    return X, names


def require_room(n_rows: int, n_columns: int, n_outputs: int) -> None:
    """Refuse a model whose working vectors cannot fit in memory."""
    what = f"A model of {n_columns:,} features × {n_outputs:,} outputs on {n_rows:,} rows"
    if reason := memory_shortfall(what, 8 * n_outputs * (_VECTORS_OF_A_RUN * n_columns + 3 * n_rows)):
        raise InputError(f"{reason}.")


def require_same_width(first: int, second: int) -> None:
    """Refuse two parts of a data set whose numbers of columns differ."""
    if first != second:
        raise InputError(f"Some rows have {first:,} columns and others {second:,}.")


def require_finite(rows: Matrix, magnitudes: Floats, names: list[str] | None) -> None:
    """Refuse NaN and infinity. `magnitudes` holds each column's largest absolute value."""
    if not np.isfinite(magnitudes.max()):
        j = int(np.isfinite(magnitudes).argmin())
        column = scipy.sparse.csc_array(rows.array()[:, [j]]).toarray().ravel()
        i = int(np.isfinite(column).argmin())
        kind = "NaN" if np.isnan(column[i]) else "infinity"
        raise InputError(f"X has {kind} at row {i}, column {repr(names[j]) if names else j}.")


def class_indices(y: Any, n_rows: int, fewest: int = 2) -> tuple[NDArray[Any], Integers]:
    """The sorted classes, and each row's place among them."""
    given, y = y, _one_per_row("y", np.asarray(y), n_rows)
    if y.dtype.kind == "O" or (y.dtype.kind == "U" and isinstance(given, list)):  # NumPy spells a NaN out
        import pandas as pd

        _refuse_first("y", pd.isna(np.array(given, dtype=object).ravel()), y, "a label is missing")
    elif y.dtype.kind == "f":
        _refuse_first("y", ~np.isfinite(y), y, "a label is missing")
    if y.dtype.kind in "biuf":  # two classes, the usual case, need no sort
        ends = np.array([y.min(), y.max()])
        high = y == ends[1]
        if np.count_nonzero(high) + np.count_nonzero(y == ends[0]) == n_rows:
            return ends, high.view(np.int8)
        if y.dtype.kind in "iu" and 0 <= ends[0] < ends[1] < n_rows:  # nor do classes that are numbered
            is_class = np.bincount(y.astype(np.intp, copy=False)) > 0
            return is_class.nonzero()[0].astype(y.dtype), (is_class.cumsum() - 1).take(
                y.astype(np.intp, copy=False)
            )
    try:
        classes = np.unique(y)
    except TypeError as error:
        raise InputError(f"y mixes labels of different types: {error}") from error
    if len(classes) < fewest:
        raise InputError(f"y has only one class, {classes.tolist()[0]!r}; at least two are needed.")
    if y.dtype.kind == "f" and len(classes) > max(n_rows // 10, 10) and (classes % 1).any():
        raise InputError(f"y looks continuous: it has {len(classes):,} different values in {n_rows:,} rows.")
    return classes, classes.searchsorted(y)


def row_weights(sample_weight: Any, class_weight: Any, classes: NDArray[Any], labels: Integers) -> Floats:
    """Sample weights times class weights, as a new array."""
    weights = np.ones(len(labels))
    if sample_weight is not None:
        try:
            given = np.asarray(sample_weight, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"sample_weight must hold numbers: {error}") from error
        weights *= _one_per_row("sample_weight", given, len(labels)) if given.ndim else given
        bad = ~(np.isfinite(weights) & (weights >= 0))
        _refuse_first("sample_weight", bad, weights, "weights must be finite and not negative")
    if class_weight is not None:
        weights *= class_factors(class_weight, classes, np.bincount(labels, weights))[labels]
    return weights


def class_factors(class_weight: Any, classes: NDArray[Any], totals: NDArray[Any]) -> Floats:
    """Each class's weight, given the total sample weight in each."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, np.inf))
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be 'balanced' or a mapping of classes; got {class_weight!r}.")
    factors = np.ones(len(classes))
    for label, factor in class_weight.items():
        require_number(f"class_weight for {label!r}", factor, 0)
        factors[index_of_class("class_weight", label, classes)] = factor
    return factors


def index_of_class(setting: str, label: Any, classes: NDArray[Any]) -> int:
    """The place among the classes of a label that a setting names."""
    known = classes.tolist()
    for index, candidate in enumerate(known):
        if candidate == label or str(candidate) == str(label):  # a command line cannot tell 1 from "1"
            return index
    raise InputError(f"{setting} names {label!r}, which is not one of the classes {known[:20]}.")


def _one_per_row(name: str, array: NDArray[Any], n_rows: int) -> NDArray[Any]:
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"X has {n_rows} rows, so {name} needs {n_rows} values; its shape is {array.shape}.")
    return array.reshape(-1)


def _refuse_first(name: str, bad: NDArray[np.bool_], array: NDArray[Any], rule: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise InputError(f"{name} has {str(array[row]).replace('nan', 'NaN')} at row {row}: {rule}.")

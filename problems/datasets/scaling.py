"""Column scaling, fitted on the training rows and applied to any rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

SCALES = ("none", "standard", "minmax", "maxabs")


@dataclass(frozen=True)
class Scaling:
    """x → (x − offset) / divisor. Sparse data has no offset, which would fill in its zeros."""

    offset: np.ndarray
    divisor: np.ndarray

    def apply(self, X: Any) -> Any:
        """Scale X in place, and return it."""
        if sparse.issparse(X):
            X.data /= self.divisor[X.indices]
        else:
            X -= self.offset
            X /= self.divisor
        return X

    def undo(self, X: Any) -> Any:
        if sparse.issparse(X):
            return X @ sparse.diags_array(self.divisor)
        return X * self.divisor + self.offset


def fit_scaling(X: Any, scale: str) -> Scaling:
    low, high = X.min(axis=0), X.max(axis=0)
    if sparse.issparse(X):
        low, high = low.toarray().ravel(), high.toarray().ravel()
    largest = np.maximum(-low, high)
    if scale == "standard":
        mean, deviation = _moments(X, np.where(largest > 0, largest, 1.0))
        # Rounding in the mean must not turn a constant column into noise of unit variance.
        offset, divisor = np.where(low < high, mean, low), np.where(low < high, deviation, 0.0)
    elif scale == "minmax":
        offset, divisor = low, high - low
    else:
        offset, divisor = np.zeros_like(low), largest
    if sparse.issparse(X):
        offset = np.zeros_like(low)
    return Scaling(offset, np.where(divisor > 0, divisor, 1.0))


def _moments(X: Any, largest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Column means and standard deviations, in units where squares neither overflow nor vanish."""
    rows, columns = X.shape
    unit = np.ldexp(0.5, np.frexp(largest)[1])  # a power of two, so dividing by it is exact
    if sparse.issparse(X):
        values = X.data / unit[X.indices]
        mean = np.bincount(X.indices, values, columns) / rows
        zeros = rows - np.bincount(X.indices, minlength=columns)
        squares = np.bincount(X.indices, (values - mean[X.indices]) ** 2, columns) + zeros * mean**2
    else:
        blocks = np.array_split(X, X.size // 2**16 + 1)  # temporaries stay in cache
        mean = sum((block / unit).sum(axis=0) for block in blocks) / rows
        squares = sum(((block / unit - mean) ** 2).sum(axis=0) for block in blocks)
    return mean * unit, np.sqrt(squares / rows) * unit

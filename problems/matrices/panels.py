"""Runs of dense rows for BLAS, each of which stays in the cache from one product to the next."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from problems.arrays import Floats
from problems.matrices import Matrix, SparseRows

_ENTRIES = 1 << 20


def suits_blas(X: Matrix, n_outputs: int, dtype: Any = np.float64) -> bool:
    """Whether BLAS's products are faster than our kernels', which is so with many outputs."""
    return n_outputs >= 6 and not isinstance(X, SparseRows) and (n_outputs >= 12 or dtype == np.float32)


def panels(X: Matrix, start: int, stop: int, dtype: Any = np.float64) -> Iterator[tuple[slice, Floats]]:
    """Those of some rows, each with its place."""
    height = min(max(_ENTRIES // X.shape[1], 256), 1024)
    for first in range(start, stop, height):
        span = slice(first, min(first + height, stop))
        yield span, X.values[span].astype(dtype, copy=False)

"""Names for the array types."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]

EPSILON = float(np.finfo(np.float64).eps)

# Indexing with an unsigned number spares kernels the check for a negative index, which blocks vectorising.
unsigned = np.uintp


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that kernels cannot write to. It also gives every caller's array the same compiled type."""
    view = array.view()
    view.flags.writeable = False
    return view


def are_equal(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """`np.array_equal`, in a quarter of its time on the short vectors of every step."""
    return first.shape == second.shape and not np.count_nonzero(first != second)


def are_finite(vector: Floats) -> bool:
    """Whether every entry is finite. The product nearly always tells, and is quicker."""
    return math.isfinite(np.vdot(vector, vector)) or bool(np.isfinite(vector).all())


@functools.cache
def golden_fractions(count: int) -> Floats:
    """Places from 0 to 1 for a sample, evenly spread and in step with no period."""
    return read_only(np.sort(np.arange(count) * (0.5 + 5**0.5 / 2) % 1))


def aligned(array: Floats) -> Floats:
    """A copy that starts on a cache line. Otherwise where it happens to lie changes the timings."""
    room = np.empty(array.size + 8)
    skip = -room.ctypes.data % 64 // 8
    copy = room[skip : skip + array.size].reshape(array.shape, order="C" if array.flags.c_contiguous else "F")
    copy[...] = array
    return copy

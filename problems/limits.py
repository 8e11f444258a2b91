"""Refusals of settings out of range and of data that cannot fit."""

import math
from numbers import Real
from typing import Any

from problems.errors import InputError, memory_shortfall

BYTES_PER_FEATURE = 256  # its name, and its entry in a few vectors
BYTES_PER_FILE_BYTE = 4  # the content, the parsed columns and the matrix


def require_memory(what: str, needed_bytes: float) -> None:
    if shortfall := memory_shortfall(what, needed_bytes):
        raise InputError(f"{shortfall}.")


def require_number(
    name: str, value: Any, low: float, high: float = math.inf, whole: bool = False, finite: bool = True
) -> Any:
    """The value as a float or, if it must be `whole`, as an int."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high) or (finite and value == math.inf) or (whole and value % 1):
        kind = "a whole number" if whole else "a number"
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be {kind} {span}; got {value!r}.")
    return int(value) if whole else float(value)

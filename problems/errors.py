"""The error that users see, and the checks that raise it from every package."""

import os
from collections.abc import Collection


class InputError(ValueError):
    """Bad data or settings. The message names the cause, so it is shown without a traceback."""


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}; got {value!r}.")


def memory_shortfall(what: str, needed_bytes: float) -> str | None:
    """Why `what` cannot be allocated, or None. Half of memory is left for the data and temporaries."""
    limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2
    if needed_bytes <= limit:
        return None
    return f"{what} needs {needed_bytes / 1e9:,.1f} GB; the limit is half of memory, {limit / 1e9:,.1f} GB"

"""Turning a solver that calls back into one that steps."""

import contextvars
import threading
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import Any

import numpy as np

from optimizers.base import Stalled
from problems.arrays import Floats

Report = Callable[[Floats], None]


class _Abandoned(BaseException):
    """Unwinds a solver whose iterates are no longer wanted."""


def iterates(solver: Callable[[Report], Any]) -> Iterator[Floats]:
    """What `solver` reports. It runs in a thread, but only while its next iterate is being waited for.

    The thread ends when the generator is dropped, so keep that in what `prepare` made: only the run holds it.
    """
    reports: SimpleQueue[Any] = SimpleQueue()
    wanted: SimpleQueue[bool] = SimpleQueue()

    def report(w: Floats) -> None:
        reports.put(np.array(w).ravel())
        if not wanted.get():
            raise _Abandoned

    def work() -> None:
        try:
            solver(report)
            reports.put(Stalled("the solver stopped by itself"))
        except BaseException as error:
            reports.put(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True)
    thread.start()
    try:
        while not isinstance(latest := reports.get(), BaseException):
            yield latest
            wanted.put(True)
        raise latest
    finally:
        wanted.put(False)
        thread.join()

"""Turning a solver that calls back into one that steps."""

import contextvars
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet

from optimizers.base import Stalled
from problems.arrays import Floats

Report = Callable[[Floats], None]


def iterates(solver: Callable[[Report], Any]) -> Iterator[Floats]:
    """What `solver` reports. It is paused in between, and unwound when the generator is dropped.

    A thread could do this too, but the time that it takes to wake would be charged to the solver.
    """
    caller = getcurrent()
    paused = greenlet(lambda: solver(lambda w: caller.switch(np.array(w).ravel())))
    paused.gr_context = contextvars.copy_context()  # which holds NumPy's error settings
    try:
        while True:
            w = paused.switch()
            if paused.dead:
                raise Stalled("the solver stopped by itself")
            yield w
    finally:
        paused.throw()

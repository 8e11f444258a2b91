"""The form of a problem that `auto` solves soonest."""

from typing import Generic, TypeVar

import numpy as np

from problems import LogisticProblem, Problem
from problems.arrays import Floats, Integers

_VECTOR_COST = 30  # entries that take as long to copy as a coefficient takes to carry through a fit

Given = TypeVar("Given", bound=Problem)


class Leanest(Generic[Given]):
    """`problem` is sparse if the one given is mostly zeros, and lacks its empty columns if they are many.

    Its w is the given one's at `places`. Unless `may_change`, the two are the same.
    """

    def __init__(self, given: Given, may_change: bool) -> None:
        self.given, self.problem = given, given
        self.places: Integers | slice = slice(None)
        if not (may_change and isinstance(given, LogisticProblem) and given.shared is None):
            return
        problem, is_used, width = given.compacted(), given.magnitudes > 0, given.n_outputs
        empty = len(is_used) - np.count_nonzero(is_used)
        is_worthwhile = _VECTOR_COST * empty * width > problem.n_stored + 10 * len(is_used) + 50_000
        if problem.is_sparse and is_worthwhile and empty < len(is_used):
            problem = problem.with_columns(is_used.nonzero()[0])
            self.places = np.append(is_used, [True] * given.fit_intercept).repeat(width).nonzero()[0]
        self.problem = problem  # type: ignore[assignment]

    def widened(self, w: Floats) -> Floats:
        """A point of `problem`, as one of the given problem."""
        whole = np.zeros(self.given.size)
        whole[self.places] = w
        return whole

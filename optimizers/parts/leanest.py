"""The form of a problem that `auto` solves soonest."""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from problems import LogisticProblem, Problem
from problems.arrays import Floats, Integers

_VECTOR_COST = 30  # entries that take as long to copy as a coefficient takes to carry through a fit

Given = TypeVar("Given", bound=Problem)


class Leanest(Generic[Given]):
    """`problem` is sparse if the one given is mostly zeros, and may lack columns that are zero at an optimum.

    Its w is the given one's at `places`, and it has `share` of the entries. Unless `may_change`, the two
    are the same.
    """

    def __init__(self, given: Given, may_change: bool) -> None:
        self.given, self.problem, self.share = given, given, 1.0
        self.places: Integers | slice = slice(None)
        if not (may_change and isinstance(given, LogisticProblem) and given.path_set_up is None):
            return  # a path has done this already, for its largest C
        problem, width = given.compacted(), given.n_outputs
        is_used = _may_matter(problem)
        idle = len(is_used) - np.count_nonzero(is_used)
        if problem.is_sparse and _VECTOR_COST * idle * width > problem.n_stored + 10 * len(is_used) + 50_000:
            is_used[0] |= not is_used.any()  # a problem needs a column
            whole, problem = problem, problem.with_columns(is_used.nonzero()[0])
            self.share = problem.n_stored / max(whole.n_stored, 1)
            self.places = np.append(is_used, [True] * given.fit_intercept).repeat(width).nonzero()[0]
        self.problem = problem  # type: ignore[assignment]

    def widened(self, w: Floats) -> Floats:
        """A point of `problem`, as one of the given problem."""
        whole = np.zeros(self.given.size)
        whole[self.places] = w
        return whole


def _may_matter(problem: LogisticProblem) -> NDArray[np.bool_]:
    """False for columns whose coefficients are certain to be zero at an optimum.

    The logistic loss changes no faster than a score does, so a coefficient w can lower it by at most |w|
    times its column's mean absolute value. That cannot pay for the L1 term where the mean is below l1.
    """
    if not (problem.penalty.l1 and problem.is_sparse and problem.family.loss == "logistic"):
        return problem.magnitudes > 0
    is_positive = problem.block.matrix.values.min(initial=0) >= 0
    return (problem.column_means if is_positive else problem.column_sizes) > problem.penalty.l1

"""The step that `working_set` takes where coordinate descent crawls, as on nearly collinear columns."""

import numpy as np

from optimizers.base import Stalled
from problems import LogisticProblem, Point
from problems.arrays import Floats
from problems.block import Sample
from problems.optimality.duality_gap import with_intercepts
from problems.optimality.newton_system import NewtonSystem

_LARGEST = 10_000  # coordinates, whose Hessian takes 0.8 GB
_MOST_ZEROED = 100


def exact_step(problem: LogisticProblem, point: Point, counts: Floats | float) -> Floats:
    """Newton's step on the non-zero coordinates. Each that reaches zero on the way is held there."""
    free = with_intercepts(problem, point.w[: problem.n_penalised] != 0)
    if not 0 < len(free) <= _LARGEST:
        raise Stalled("no step leads downhill within floating point")
    system = NewtonSystem(problem, point, Sample(np.arange(problem.n_samples), counts), free)
    w, rest = point.w[free], -system.solve(problem.least_subgradient(point))[free]
    held: list[tuple[int, Floats]] = []  # a coordinate, and how the others respond when it is pushed
    for _ in range(_MOST_ZEROED):
        to_zero = np.where((w * rest < 0) & (free < problem.n_penalised), -w / rest, np.inf)
        j = int(to_zero.argmin())
        w += min(to_zero[j], 1) * rest
        if not to_zero[j] < 1:
            break
        w[j], response = 0, system.solve(np.eye(1, problem.size, free[j])[0])[free]
        for earlier, its_response in held:
            response -= response[earlier] * its_response
        if not response[j] > 0:
            break
        held.append((j, response / response[j]))
        rest = (1 - to_zero[j]) * (rest - rest[j] * held[-1][1])
    step = np.zeros(problem.size)
    step[free] = w - point.w[free]
    return step

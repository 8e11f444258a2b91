"""Taking the first steps on a few of the rows, which show as much as those steps can use."""

import contextlib

from optimizers.base import Diverged, Optimizer, Stalled
from optimizers.driver import initial_state, run_steps
from problems import LogisticProblem
from problems.arrays import Floats
from problems.penalties import Penalty

THINNING = 16.18  # not a simple fraction, so that it follows no period in the order of the rows


def rough_start(
    method: Optimizer, problem: LogisticProblem, w: Floats, smallest: float, steps: int = 4
) -> Floats:
    """Where the method gets to on one row in sixteen; or w, unless X is tall, of over `smallest` entries."""
    is_tall = problem.n_stored > smallest and problem.n_samples >= 4 * THINNING * problem.size
    if not is_tall or w[: problem.n_penalised].any():
        return w
    thinned = problem.thinned(THINNING)
    # With few rows to a parameter they would be overfitted, so the L2 term grows, at most to the same C.
    stiffer = 1 + (THINNING - 1) * min(THINNING * problem.size / thinned.n_samples, 1)
    l1, l2 = problem.penalty
    thinned.penalty = Penalty(l1, l2 * stiffer)
    with problem.paying_for(thinned), contextlib.suppress(Stalled, Diverged):
        state = initial_state(method, thinned, w)
        run_steps(method, thinned, state, steps)
        w = state.w
    return w

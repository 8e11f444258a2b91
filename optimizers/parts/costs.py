"""Rough running times in nanoseconds, from a problem's shape. Only their ratios matter.

They come from counts and the threads, never from a clock, so that choices made with them are reproducible.
"""

import math

import numpy as np

from problems import LogisticProblem
from problems.arrays import Floats, golden_fractions
from problems.jit import threads
from problems.matrices import DenseColumns, SparseRows
from problems.optimality.precise_gap import free_coefficients
from problems.problem import Problem

OF_PYTHON = 30_000  # around one call of a kernel


def _is_dense(problem: Problem) -> bool:
    return problem.n_stored == problem.n_samples * problem.n_columns


def _of_pass(problem: Problem, per_entry: float) -> float:
    per_row = (2 if _is_dense(problem) else 8) + 2 * problem.n_outputs + 15 * problem.family.coupled
    return per_entry * problem.n_stored + per_row * problem.n_samples


def _per_entry(problem: Problem) -> float:
    return 0.15 + 0.1 * problem.n_outputs if _is_dense(problem) else 0.7 + 0.3 * problem.n_outputs


def _shared(time: float) -> float:
    """Among the threads, if it is long enough to repay them."""
    return time / min(threads.allowed(), time / 2e5) if time > 4e5 else time


def of_pass(problem: Problem) -> float:
    """One value and gradient."""
    per_entry = min(_per_entry(problem), 0.6 + 0.05 * problem.n_outputs if _is_dense(problem) else math.inf)
    return OF_PYTHON + _shared(_of_pass(problem, per_entry)) + 5 * problem.size


def of_lbfgs_step(problem: Problem) -> float:
    """One of `scaled_lbfgs`, whose products can be in float32."""
    per_entry = min(_per_entry(problem), 0.4 + 0.025 * problem.n_outputs if _is_dense(problem) else math.inf)
    return 3 * OF_PYTHON + _shared(_of_pass(problem, per_entry)) + 20 * problem.size


def of_step(problem: Problem) -> float:
    """What the driver, `auto` and the certifier add to a step."""
    return 2 * OF_PYTHON + 3 * problem.size


def of_whitening(problem: Problem) -> float:
    """What `whiten` adds to that step."""
    return 0.08 * problem.n_columns * problem.size


def of_eigenvectors(size: int, length: float) -> float:
    """Of the products among `size` vectors of this length."""
    return OF_PYTHON + size * length * (1 + 0.012 * size) + size**2 * (40 + 0.08 * size)


def of_dual_epoch(problem: Problem) -> float:
    """One epoch of `adaptive_dual`, which uses one thread."""
    per_row = 20 + 10 * problem.n_outputs
    return OF_PYTHON / 2 + 1.6 * _of_pass(problem, _per_entry(problem)) + per_row * problem.n_samples


def of_newton_system(
    problem: Problem, rows: float | None = None, size: int | None = None, single: bool = False
) -> float:
    """Summing a Hessian of `size` parameters over so many rows, and factoring it."""
    rows, size = min(rows or problem.n_samples, problem.n_samples), problem.size if size is None else size
    density = problem.n_stored / (problem.n_samples * problem.n_columns)
    per_product = min(0.4 * density * problem.row_length / problem.n_columns, 0.008 if single else 0.016)
    separate_blocks = 1 if problem.family.coupled else problem.n_outputs
    per_row = 10 + density * size + per_product * size**2 / separate_blocks
    return OF_PYTHON + _shared(rows * per_row) + 4 * size**2 + 0.008 * size**3


def hessian_discount(problem: Problem) -> float:
    """The time of one of the passes that a Hessian is charged, over that of a real one."""
    return min(of_newton_system(problem) / of_pass(problem) / problem.hessian_passes, 1)


def column_shares(problem: LogisticProblem) -> Floats:
    """Each column's share of X's entries, as a sample shows it."""
    if not isinstance(rows := problem.block.matrix, SparseRows) or not problem.n_stored:
        return np.full(problem.n_columns, 1 / problem.n_columns)
    seen = rows.columns[(golden_fractions(1000) * problem.n_stored).astype(np.intp)]
    return np.bincount(seen.astype(np.intp), minlength=problem.n_columns) / len(seen)


def of_gathering(problem: LogisticProblem, share: float) -> float:
    """Making the columns that have this share of the entries."""
    share = min(share, 1)
    if not _is_dense(problem):
        return (1.5 + 4 * share) * problem.n_stored
    strided = 0 if isinstance(problem.block.matrix, DenseColumns) else min(4 * share, 0.4)
    return (0.5 * share + strided) * problem.n_stored


def of_restricted_pass(problem: LogisticProblem, share: float) -> float:
    """One value and gradient from those columns."""
    return (
        share * _per_entry(problem) * problem.n_stored + 2 * problem.n_outputs * problem.n_samples + OF_PYTHON
    )


def of_gram_row(problem: LogisticProblem, size: int, share: float) -> float:
    """One row's part in a float32 Hessian of `size` coordinates, which have this share of the entries."""
    dense = 0.015 * size**2 + 1.5 * size
    if _is_dense(problem):
        return 30 + dense
    length = problem.n_stored / problem.n_samples
    return 30 + 4 * length + min(dense, 0.7 * share**2 * length * problem.row_length)


def of_sweep(problem: LogisticProblem, share: float) -> float:
    """Coordinate descent on columns with this share of the entries."""
    per_entry = 0.3 + 0.7 * problem.family.coupled if _is_dense(problem) else 1.8 + problem.family.coupled
    return per_entry * share * problem.n_stored + 3 * problem.n_samples * problem.n_outputs


def of_gram_sweeps(size: int, sweeps: int) -> float:
    """Making room for a Gram matrix, and coordinate descent on it."""
    return size**2 * (5 + 0.3 * sweeps)


def of_precise_step(problem: Problem, w: Floats) -> float:
    """A step of `precise_newton`, or its certificate, from w. It treats every row as dense."""
    size = int(np.count_nonzero(free_coefficients(problem, w))) + 1
    per_score = 40 * size + 0.04 * size**2
    return 20 * of_pass(problem) + problem.n_samples * problem.n_outputs * per_score + 0.2 * size**3


def is_worth_precision(problem: Problem, w: Floats, gap: float) -> bool:
    """Whether to go on in double-double precision. A second or more is too much for a gap's last digits."""
    return not gap <= 1e-9 * problem.value_at_zero or of_precise_step(problem, w) <= 1e9

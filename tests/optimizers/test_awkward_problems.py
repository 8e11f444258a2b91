"""Seeded awkward problems, against `tests/oracle.py`.

To try many: python -m tests.optimizers.test_awkward_problems 0 5000
"""

import sys
from collections import Counter

import numpy as np
import pytest
import scipy.sparse

from optimizers import (
    FISTA,
    LBFGS,
    AdaptiveDual,
    Newton,
    NewtonCG,
    ProxNewton,
    ScaledLBFGS,
    WorkingSet,
    solve,
)
from problems import LogisticProblem
from tests.oracle import Oracle

OTHERS = [Newton(), NewtonCG(), LBFGS(), FISTA(), ProxNewton(), WorkingSet(), AdaptiveDual()]
LAYOUTS = [np.ascontiguousarray, np.asfortranarray, scipy.sparse.csr_array, scipy.sparse.csc_array]


def draw(seed):
    """X, y and the settings."""
    rng = np.random.default_rng(seed)

    def chance(share):
        return rng.random() < share

    n, d, classes = rng.choice([8, 20, 40, 100]), rng.integers(1, 6), rng.choice([2, 2, 3, 4])
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < rng.choice([0.5, 1]))
    # Rows can tie exactly only on a grid. Scales that are powers of two then keep the ties.
    grid = rng.choice([0, 1, 2**-12])
    X = np.round(X / grid) * grid if grid else X
    scores = rng.choice([0.5, 2, 30]) * X @ rng.normal(size=(d, classes)) + rng.gumbel(size=(n, classes))
    y = scores.argmax(axis=1)
    y[rng.permutation(n)[:classes]] = range(classes)
    if chance(0.15):  # separated, but for two rows that overlap slightly
        y = np.where(X[:, 0] > 0, classes - 1, rng.integers(classes - 1, size=n))
        y[:classes], X[[0, classes - 1], 0] = range(classes), np.array([1, -1]) * 2.0 ** -rng.integers(1, 13)
    if grid and chance(0.2):  # a few rows of one class that a difference of columns picks out
        X = np.c_[X, X[:, 0] + ((y == 0) & (rng.random(n) < 0.4))]
    if chance(0.3):
        X = X + np.round(10 ** rng.uniform(2, 9, X.shape[1])) * (rng.random(X.shape[1]) < 0.5)
    if chance(0.3):
        powers = rng.uniform(-27, 27, X.shape[1])
        X = X * 2.0 ** (powers.round() if grid else powers)
    if chance(0.15):  # columns that agree to 15 digits would count as one
        X = np.c_[X, X[:, 0] + 10 ** rng.uniform(-11, -3) * abs(X[:, 0]).max() * (rng.normal(size=n) + y)]
    if chance(0.25):
        for _ in range(rng.integers(1, 3)):
            X[rng.integers(n), rng.integers(X.shape[1])] = rng.choice([-1, 1]) * 10 ** rng.uniform(3, 20)
    elif chance(0.05):  # a fill value
        X[rng.permutation(n)[:2]] = 10.0 ** rng.integers(4, 10)
    if chance(0.25):
        X = np.c_[X, rng.choice([1, 1, -1, 4]) * X[:, rng.integers(X.shape[1])]]
    if chance(0.1):
        X = np.c_[X, np.full(n, rng.choice([0, 7.0]))]
    weights = 10 ** rng.uniform(0, 8, n) if chance(0.15) else np.ones(n)
    if chance(0.2):
        weights[rng.permutation(n)[:2]] = 10 ** rng.uniform(3, 12)
    if chance(0.2):
        weights[1:] *= rng.random(n - 1) < 0.8
    settings = {
        "C": 10 ** rng.uniform(-6, 10),
        "penalty": str(rng.choice(["l2", "l1", "elasticnet", "none"])),
        "l1_ratio": rng.uniform(0.05, 0.95),
        "fit_intercept": chance(0.8),
        "multi_class": str(rng.choice(["multinomial", "ovr", "reference"])),
        "sample_weight": weights,
    }
    return X.astype(np.float32) if chance(0.08) else X, y, settings


def examine(seed):
    """What `auto` and one other method got wrong; and `auto`'s status beside the right one."""
    X, y, settings = draw(seed)
    problem, oracle = LogisticProblem(LAYOUTS[seed % 4](X), y, **settings), Oracle(X, y, **settings)
    tol, others = [1e-6, 1e-8][seed // 4 % 2], [each for each in OTHERS if not each.unsupported(problem)]
    fits = solve(problem, tol=tol), solve(problem, others[seed // 8 % len(others)], tol, max_iter=60)
    if problem.penalty.is_smooth and seed % 3 == 0:
        fits += (solve(problem, ScaledLBFGS(whiten=seed % 2 == 0), tol, max_iter=60),)
    if settings["penalty"] == "none" and oracle.is_separated():
        faults = [f"{fit.method} has a gap of {fit.gap} to no optimum" for fit in fits if fit.gap < np.inf]
        return faults, (fits[0].status, "no_optimum")
    faults, best = [], oracle.least_value(fits[0].w)
    allowed = max(tol * (oracle.value(0 * fits[0].w) - best), 4e-15 * problem.value_at_zero)
    for fit in fits:
        gap = oracle.value(fit.w) - best
        if fit.status == "no_optimum" or (fit.status == "converged" and gap > allowed):
            faults.append(f"{fit.method} says {fit.status}, {float(gap):.1e} above the optimum")
        if fit.gap < (gap := max(gap, problem.value(fit.w) - best)):
            faults.append(f"{fit.method}'s gap is {fit.gap:.3e}, below the true {float(gap):.3e}")
    return faults, (fits[0].status, "converged")


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 200, 40))
def test_no_verdict_is_false_and_auto_reaches_one(first):
    for seed in range(first, first + 40):
        faults, (status, right) = examine(seed)
        assert (faults, status) == ([], right), seed


@pytest.mark.parametrize("seed", [100681, 100684, 503085, 802054])
def test_the_gap_covers_the_rounding_of_f_and_of_a_flat_direction(seed):
    assert examine(seed)[0] == []


@pytest.mark.parametrize("seed", [200209, 200406, 401178, 401615])
def test_flat_directions_beside_a_huge_cell_are_not_separation(seed):
    assert examine(seed) == ([], ("converged", "converged"))


def test_a_separable_reference_class_has_no_optimum():
    assert examine(922527) == ([], ("no_optimum", "no_optimum"))


def test_a_direction_that_lowers_any_margin_is_not_separation():
    X, y, settings = draw(310288)
    settings |= {"penalty": "none", "multi_class": "multinomial"}
    X = np.c_[X, X[:, 0]]
    assert not Oracle(X, y, **settings).is_separated()
    assert solve(LogisticProblem(X, y, **settings)).status != "no_optimum"


if __name__ == "__main__":
    tally = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        faults, statuses = examine(seed)
        tally[statuses] += 1
        tally["faults"] += len(faults)
        if faults or statuses[0] != statuses[1]:
            print(seed, *statuses, *faults, flush=True)
    print(tally)

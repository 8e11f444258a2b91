import numpy as np
import pytest

from optimizers import LBFGS, solve, solve_path
from optimizers.path import default_grid
from problems import InputError, LogisticProblem
from problems.restriction import Restriction

MODELS = [
    (2, {}),
    (2, {"penalty": "l1", "class_weight": {0: 1, 1: 3}}),
    (2, {"penalty": "l1", "fit_intercept": False}),
    (3, {}),
    (3, {"penalty": "elasticnet", "l1_ratio": 0.5}),
    (3, {"penalty": "l1", "multi_class": "ovr"}),
    (3, {"penalty": "l1", "multi_class": "reference"}),
]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("classes", "settings"), MODELS)
def test_each_point_is_within_its_gap_of_a_fit_from_scratch(make_data, classes, settings, sparse):
    X, y = make_data(classes=classes, sparse=sparse)
    Cs = [3, 0.01, 0.3, 100, 0.3, 1, np.inf]
    fits = solve_path(LogisticProblem(X, y, C=7, **settings), Cs, tol=1e-7)
    assert [(fit.C, fit.status) for fit in fits] == [(C, "converged") for C in Cs]
    for fit in fits:
        problem = LogisticProblem(X, y, C=fit.C, **settings)
        best = problem.value(solve(problem, tol=1e-13).w)
        assert problem.value(fit.w) - best <= fit.gap + 1e-15
        assert fit.gap <= 1e-7 * (problem.value_at_zero - best) + 1e-14


@pytest.mark.parametrize(("classes", "settings"), [model for model in MODELS if model[1]])
def test_an_l1_grid_starts_where_the_first_coefficient_enters(make_data, classes, settings):
    problem = LogisticProblem(*make_data(classes=classes), **settings)
    first = solve_path(problem, 3)[0]
    assert not first.coef.any()
    assert solve_path(problem, [1.01 * first.C], tol=1e-12)[0].coef.any()


def test_one_huge_column_does_not_cut_the_grid_short(make_data):
    X, y = make_data()
    fits = solve_path(LogisticProblem(X * [1e6, 1, 1, 1, 1], y, penalty="l1"))
    assert fits[-1].coef.all()


def test_a_path_takes_fewer_steps_than_its_fits_apart(make_data):
    problem, Cs, seen = LogisticProblem(*make_data(d=20)), np.logspace(-2, 1, 30), []
    fits = solve_path(problem, Cs, optimizer=LBFGS(), progress=seen.append)
    apart = [solve(problem.with_C(C), LBFGS()) for C in Cs]
    assert sum(fit.iterations for fit in fits) < 0.8 * sum(fit.iterations for fit in apart)
    assert [fit.C for fit in seen] == list(Cs)


def test_a_problem_with_no_penalty_has_no_path(make_data):
    with pytest.raises(InputError, match="no penalty"):
        solve_path(LogisticProblem(*make_data(), penalty="none"), [1, 2])


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("classes", "settings"),
    [*(model for model in MODELS if model[1]), (2, {"penalty": "l1", "intercept_scaling": 2})],
)
def test_screened_fits_are_certified_for_all_the_columns(make_data, monkeypatch, classes, settings, sparse):
    X, y = make_data(n=200, d=2000, classes=classes, sparse=sparse)
    problem, calls, evaluate = LogisticProblem(X, y, **settings), [], Restriction.evaluate
    monkeypatch.setattr(Restriction, "evaluate", lambda *args: calls.append(1) or evaluate(*args))
    fits = solve_path(problem, default_grid(problem, 1)[0] * np.geomspace(1, 1.5, 8))
    assert len(calls) >= 4
    for fit in fits[1::3]:
        at_C = problem.with_C(fit.C)
        assert fit.status == "converged"
        assert at_C.value(fit.w) - at_C.value(solve(at_C, tol=1e-12).w) <= fit.gap + 1e-15
        np.testing.assert_array_equal(problem.pack(fit.coef, fit.intercept), fit.w)


def test_a_column_that_the_strong_rule_misses_is_brought_back():
    """Column 1 says nothing of y, until column 0 is in use and it can cancel that one's noise."""
    rng = np.random.default_rng(0)
    y, X = np.arange(400) % 2, 0.3 * rng.normal(size=(400, 300))
    noise = np.repeat(rng.normal(size=200), 2)
    X[:, 0], X[:, 1] = 2 * y - 1 + noise, 30 * noise
    problem = LogisticProblem(X, y, penalty="l1")
    first, second = solve_path(problem, default_grid(problem, 1)[0] * np.array([0.99, 1.2]))
    assert abs(problem.gradient(first.w)[1]) < 1e-9
    assert (second.status, list(second.coef[0].nonzero()[0])) == ("converged", [0, 1])

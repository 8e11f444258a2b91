"""Each way that `auto` can go, on a problem that calls for it, against scikit-learn's optimum."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression

from optimizers import AdaptiveDual, Auto, NewtonCG, ScaledLBFGS, Stalled, WorkingSet, solve, solve_path
from optimizers.driver import drive, stopping
from optimizers.hybrids import working_set
from optimizers.hybrids.stages.deflated_newton import DeflatedNewton
from optimizers.parts.leanest import Leanest
from problems import LogisticProblem
from problems.jit import threads

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture(autouse=True)
def one_thread():
    with threads.limited(1):
        yield


def assert_certified(X, y, fit, **settings):
    problem = LogisticProblem(X, y, **settings)
    theirs = LogisticRegression(solver="newton-cg", tol=1e-9, **settings).fit(X.astype(float), y)
    excess = problem.value(fit.w) - problem.value(problem.pack(theirs.coef_, theirs.intercept_))
    assert fit.status == "converged"
    assert -1e-9 <= excess <= fit.gap <= 1e-6 * problem.value_at_zero


@pytest.mark.parametrize(
    ("shape", "C", "method"),
    [
        ((60, 5), 1, "newton"),
        ((20_000, 30), 1, "sketched_lbfgs"),
        ((1000, 2000), 0.005, "adaptive_dual"),
        ((5000, 500), 0.3, "scaled_lbfgs"),
        ((3000, 40, 30), 1, "scaled_lbfgs"),
        ((40, 6000, 8), 1, "row_space"),
    ],
)
def test_it_picks_by_shape_and_says_what(make_data, shape, C, method):
    X, y = make_data(*shape)
    fit = solve(LogisticProblem(X, y, C=C))
    assert fit.method == method
    assert_certified(X, y, fit, C=C)


@pytest.mark.slow
def test_it_leaves_the_cheap_method_only_once_that_is_slow(make_data):
    X, y = make_data(6000, 300)
    mixed = (
        X
        @ (np.linalg.qr(X[:300])[0] * np.minimum(np.geomspace(1e20, 1e-3, 300), 1))
        @ np.linalg.qr(X[300:600])[0]
    )
    for features, method in ((X, "scaled_lbfgs"), (mixed, "scaled_lbfgs then sketched_lbfgs")):
        fit = solve(LogisticProblem(features, y, C=1e3))
        assert fit.method == method
        assert fit.iterations < 40
        assert_certified(features, y, fit, C=1e3)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_long_rows_in_conflict_are_taken_exactly(make_data, classes):
    X, y = make_data(300, 900, classes)
    X *= np.abs(X) > 2
    X[:20] = X[20:40] = 100 * X[:20]
    y[:20] = (y[20:40] + 1) % classes
    X = scipy.sparse.csr_array(X)
    problem = LogisticProblem(X, y, C=100)
    fit = solve(problem, DeflatedNewton())
    assert_certified(X, y, fit, C=100)
    assert fit.passes < solve(problem, NewtonCG(precondition=True), max_iter=fit.iterations * 3).passes / 3


def test_rows_that_span_nothing_are_left_to_another_method():
    y = np.arange(40) % 8
    fit = solve(LogisticProblem(np.zeros((40, 4000)), y), start=np.arange(4001.0 * 8) % 3)
    assert fit.status == "converged"
    assert np.abs(fit.coef).max() < 1e-2


@pytest.mark.slow
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_row_space_takes_offsets_repeated_rows_and_a_start(make_data, fit_intercept):
    X, y = make_data(40, 6000, 8)
    X[30:], X[:, :50] = X[:10], X[:, :50] + 10
    problem = LogisticProblem(X, y, C=0.01, fit_intercept=fit_intercept)
    fit = solve(problem, start=solve(problem.with_C(0.005)).w)
    assert fit.method == "row_space"
    assert_certified(X, y, fit, C=0.01, fit_intercept=fit_intercept)


@pytest.mark.slow
@pytest.mark.parametrize("order", "CF")
def test_an_array_of_mostly_zeros_is_solved_as_a_sparse_one(make_data, order):
    X, y = make_data(1000, 300)
    X = np.asarray(X * (np.abs(X) > 1.8), order=order)
    sparse = solve(LogisticProblem(scipy.sparse.csr_array(X), y))
    assert solve(LogisticProblem(X, y)).w == pytest.approx(sparse.w, abs=1e-9)
    outcome, sparse = (
        drive(LogisticProblem(each, y), Auto(), lambda _: None, max_iter=8)
        for each in (X, scipy.sparse.csr_array(X))
    )
    assert outcome.w == pytest.approx(sparse.w, abs=1e-9)
    assert 1 < outcome.passes < 1 + sparse.passes / 10


@pytest.mark.parametrize(
    ("classes", "settings"),
    [(2, {}), (2, {"intercept_scaling": 3}), (3, {"fit_intercept": False}), (3, {"penalty": "l1"})],
)
def test_empty_columns_are_left_out_and_come_back_as_zeros(make_data, classes, settings):
    X, y = make_data(60, 8, classes)
    wide, places = np.zeros((60, 9000)), np.arange(8) * 1000 + 7
    wide[:, places] = X
    problem = LogisticProblem(scipy.sparse.csr_array(wide), y, **settings)
    assert Leanest(problem, True).problem.n_columns <= 9
    narrow = solve(LogisticProblem(scipy.sparse.csr_array(X), y, **settings), tol=1e-12)
    for fit in (
        solve(problem, tol=1e-12, start=np.ones(problem.size)),
        solve_path(problem, [0.5, 1], 1e-12)[1],
    ):
        assert fit.status == "converged"
        assert np.count_nonzero(fit.coef) == np.count_nonzero(fit.coef[:, places])
        assert fit.coef[:, places] == pytest.approx(narrow.coef, abs=1e-4)
        assert np.ptp(np.append(0, np.diff(fit.intercept - narrow.intercept))) < 1e-4
        assert problem.pack(fit.coef, fit.intercept) == pytest.approx(fit.w)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
def test_columns_too_slight_for_the_l1_term_are_left_out(classes, signed):
    """Columns 0 and 1 tell the rare class's four rows, and their sums are just either side of 1 / C."""
    y, X = np.r_[[0] * 4, 1 + np.arange(996) % (classes - 1)], scipy.sparse.lil_array((1000, 9000))
    X[:4, 0], X[:4, 1], X[500, 2] = 0.26, 0.24, -1e-3 if signed else 1e-3
    problem = LogisticProblem(X.tocsr(), y, penalty="l1")
    assert Leanest(problem, True).problem.n_columns == 1 + signed
    fit, whole = solve(problem, tol=1e-13), solve(problem, WorkingSet(), tol=1e-13)
    assert fit.coef.any(axis=0).nonzero()[0].tolist() == [0]
    assert problem.value(fit.w) - problem.value(whole.w) <= fit.gap
    assert solve_path(problem, [0.1, 1], 1e-13)[1].coef == pytest.approx(fit.coef, abs=1e-3)


def test_a_line_search_that_fails_on_a_few_columns_is_repeated_on_all(make_data, monkeypatch):
    failures, backtrack = [], working_set.backtrack

    def failing(problem, start, *arguments):
        if start.is_rough:
            failures.append(start)
            raise Stalled("rounding")
        return backtrack(problem, start, *arguments)

    monkeypatch.setattr(working_set, "backtrack", failing)
    fit = solve(LogisticProblem(*make_data(3000, 600), 0.02, "l1"))
    assert (len(failures), fit.method, fit.status) == (1, "working_set", "converged")


def test_l1_on_mixed_units_and_one_hot_fields_needs_no_factorisation(make_data, monkeypatch):
    X, y = make_data(3000, 6)
    X = np.c_[X * [1, 1, 10, 100, 1e3, 1e5], np.eye(5)[np.arange(3000) % 5], np.eye(2)[1 * (X[:, 0] > 1)]]
    monkeypatch.setattr("optimizers.driver.stopping.newton_gap", None)
    assert solve(LogisticProblem(X, y, penalty="l1")).status == "converged"


@pytest.mark.slow
@pytest.mark.parametrize(("columns", "penalty"), [(50, "l2"), (400, "l2"), (50, "l1")])
def test_columns_are_read_where_they_are(make_data, columns, penalty):
    X, y = make_data(3_000_000 // columns, columns)
    by_columns, by_rows = np.asfortranarray(X), solve(LogisticProblem(X, y, penalty=penalty))
    solve(LogisticProblem(by_columns, y, penalty=penalty))  # compiling takes memory too
    tracemalloc.start()
    fit = solve(LogisticProblem(by_columns, y, penalty=penalty))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    problem = LogisticProblem(X, y, penalty=penalty)
    assert -by_rows.gap <= problem.value(fit.w) - problem.value(by_rows.w) <= fit.gap <= 1e-6


def test_float32_products_prove_nothing_and_give_way_to_exact_ones(make_data):
    X, y = make_data(600, 20, 12)
    X += 300  # which float32 cannot score well
    problem = LogisticProblem(X, y)
    fit = solve(problem, ScaledLBFGS(whiten=True), tol=1e-10)
    best = problem.value(solve(LogisticProblem(X, y), tol=1e-12).w)
    assert problem.in_float32().evaluate(fit.w).is_rough
    assert abs(problem.in_float32().value(fit.w) - best) > 1e-9
    assert fit.status == "converged"
    assert problem.value(fit.w) - best <= fit.gap


@pytest.mark.slow
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_dual_method_gains_from_the_optimum_for_another_C(make_data, classes, fit_intercept):
    X, y = make_data(400, 600, classes)
    problem = LogisticProblem(X, y, C=0.02, fit_intercept=fit_intercept)
    cold = solve(problem, AdaptiveDual())
    warm = solve(problem, AdaptiveDual(), start=solve(problem.with_C(0.019), tol=1e-10).w)
    assert warm.passes <= cold.passes - 2
    assert_certified(X, y, warm, C=0.02, fit_intercept=fit_intercept)
    assert solve(problem, AdaptiveDual(), start=100 - cold.w).passes <= 5 * cold.passes


@pytest.mark.slow
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("shape", "multi_class"),
    [((3000, 30), "ovr"), ((80, 900), "ovr"), ((300, 200, 4), "multinomial"), ((900, 20, 3), "reference")],
)
def test_l1_is_proved_by_the_models_own_dual_point(make_data, monkeypatch, shape, multi_class, sparse):
    X, y = make_data(*shape, sparse=sparse)
    problem = LogisticProblem(X, y, penalty="l1", multi_class=multi_class)
    best = problem.value(solve(problem, tol=1e-11).w)
    for dear in ("newton_gap", "plain_gap", "precise_lower_bound"):
        monkeypatch.setattr(stopping, dear, None)
    fit = solve(problem)
    assert (fit.method, fit.status) == ("working_set", "converged")
    assert problem.value(fit.w) - best <= fit.gap

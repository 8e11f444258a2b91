"""Problems on which solvers are known to be silently wrong. The truth comes from a well-scaled twin."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog, minimize

import bench
from bench.running.reference import find_optimum
from optimizers import GD, LBFGS, named_optimizers, solve
from problems import LogisticProblem
from problems.optimality.duality_gap import MovedRows, dual_scores_gap, moved_rows_gap, newton_gap, plain_gap
from problems.optimality.precise_gap import precise_lower_bound


def with_column(X, column):
    return np.c_[column, X[:, 1:]]


HARD = {
    "timestamps": lambda X, y: (with_column(X, 1.7e9 + 1e7 * X[:, 0]), y, {}),
    "milliseconds": lambda X, y: (with_column(X, 1.7e12 + 1e7 * X[:, 0]), y, {}),
    "sparse timestamps": lambda X, y: (scipy.sparse.csr_array(with_column(X, 1.7e9 + 1e5 * X[:, 0])), y, {}),
    "timestamps, no intercept": lambda X, y: (
        with_column(X, 1.7e9 + 1e7 * X[:, 0]),
        y,
        {"fit_intercept": False},
    ),
    "tiny units": lambda X, y: (1e-6 * X, y, {"C": 1e12}),
    "float32 offset": lambda X, y: ((X + 2000).astype("f4"), y, {}),
    "heavy rows": lambda X, y: (X, y, {"sample_weight": np.where(np.arange(len(y)) < 3, 500, 1)}),
    "rare class": lambda X, y: (X[:, :2], y * (np.arange(len(y)) < 10), {"class_weight": "balanced"}),
    "mostly intercept": lambda X, y: (scipy.sparse.csr_array(0.01 * X), y * (np.arange(len(y)) < 50), {}),
    "only intercept": lambda X, y: (X, y, {"C": 1e-6}),
    "redundant columns": lambda X, y: (np.c_[X, X[:, 0], 0 * y + 7.3, 0 * y], y, {}),
    "nearly collinear": lambda X, y: (X[:, :1] + 1e-3 * X, y, {"C": 1e4}),
    "huge": lambda X, y: (1e90 * X, y, {}),
    "minute": lambda X, y: (1e-170 * X, y, {}),
    "outlier": lambda X, y: (with_column(X, np.r_[1e9, X[1:, 0]]), y, {}),
}


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize(("rows", "classes"), [(1000, 2), (1000, 4), (30_000, 2)])
def test_auto_reaches_a_certified_optimum(make_data, kind, rows, classes):
    X, y, options = HARD[kind](*make_data(rows, 8, classes))
    for penalty in ("l2", "l1", "none"):
        fit = solve(LogisticProblem(X, y, penalty=penalty, **options), tol=1e-10, max_iter=100)
        assert fit.status == "converged", (penalty, fit.reason)


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize(("rows", "columns"), [(3000, 200), (100, 2000)])
def test_units_and_offsets_do_not_slow_auto(make_data, penalty, rows, columns):
    X, y = make_data(rows, columns)
    twin = LogisticProblem(X, y, 0.1, penalty)
    moved = LogisticProblem(1e-6 * (X + 1000), y, 1e11 if penalty == "l2" else 1e5, penalty)
    easy, hard = solve(twin), solve(moved)
    assert (hard.status, moved.value(hard.w)) == ("converged", pytest.approx(twin.value(easy.w), abs=1e-6))
    assert hard.passes <= 1.5 * easy.passes + 2


@pytest.mark.slow
@settings(max_examples=40)
@given(
    seed=st.integers(0, 9999),
    classes=st.sampled_from([2, 3]),
    penalty=st.sampled_from(["l2", "l1", "none"]),
    unit=st.sampled_from([1e-100, 1e-6, 1, 1e7, 1e90]),
    offset=st.sampled_from([0, 30, 1e5]),
    heaviest=st.sampled_from([1, 500]),
    sparse=st.booleans(),
    copies=st.integers(0, 2),
)
def test_converged_is_never_wrong(make_data, seed, classes, penalty, unit, offset, heaviest, sparse, copies):
    X, y = make_data(90, 3, classes, seed)
    X, rng = np.c_[X, X[:, :copies]], np.random.default_rng(seed)
    weights = np.where(rng.random(90) < 0.05, heaviest, 1.0)
    twin = LogisticProblem(X, y, 1, penalty, sample_weight=weights)
    best = least_value(twin, np.zeros(twin.size))
    units = unit * (10.0 ** rng.uniform(-4, 4, X.shape[1]) if penalty == "none" else 1)
    X = units * (X + offset * rng.integers(0, 2, X.shape[1]))
    C = unit ** -(2 if penalty == "l2" else 1)
    problem = LogisticProblem(
        scipy.sparse.csr_array(X) if sparse else X, y, C, penalty, sample_weight=weights
    )
    limit = best + 1e-6 * (problem.value_at_zero - best) + 1e-10
    assert find_optimum(problem).value == pytest.approx(best, abs=1e-9)
    for name, method in named_optimizers().items():
        fit = solve(problem, method(), max_iter=60)
        assert fit.status == "converged" or name != "auto"
        assert fit.status != "converged" or problem.value(fit.w) <= limit, name
    if seed % 4 == 0:
        optimizers = [method() for method in named_optimizers().values()]
        runs = bench.run(problem, optimizers, tol=1e-6, max_iter=60, repeats=1).runs
        assert "failed" not in set(runs.status)
        assert (runs.objective[runs.status == "converged"] <= limit).all()


def least_value(problem, start):
    """By SciPy's L-BFGS-B, on the positive and negative parts of w."""
    l1 = problem.penalty.l1 * (np.arange(problem.size) < problem.n_penalised)

    def objective(parts):
        plus, minus = parts.reshape(2, -1)
        value, gradient = problem.value_and_gradient(plus - minus)
        return value + 2 * l1 @ np.minimum(plus, minus), np.r_[l1 + gradient, l1 - gradient]

    parts, bounds = np.maximum(np.r_[start, -start], 0), [(0, None)] * 2 * problem.size
    return minimize(objective, parts, jac=True, bounds=bounds, options={"ftol": 0, "gtol": 0}).fun


@pytest.mark.slow
@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet", "none"])
@pytest.mark.parametrize(
    ("classes", "loss"), [(2, "logistic"), (2, "probit"), (2, "squared"), (4, "logistic")]
)
@given(seed=st.integers(0, 999), power=st.floats(-5, 0.5), intercept=st.booleans())
def test_certificates_bound_the_true_gap(make_data, penalty, classes, loss, seed, power, intercept):
    problem = LogisticProblem(
        *make_data(80, 4, classes, seed), 0.3, penalty, intercept, l1_ratio=0.5, loss=loss
    )
    best, rng = solve(problem, tol=1e-14).w, np.random.default_rng(seed)
    point = problem.evaluate(best + 10**power * rng.normal(size=len(best)) * ((best != 0) | (seed % 2 == 0)))
    dual_scores = problem.block.scores(best) + 10**power * rng.normal(size=(80, problem.n_outputs))
    gaps = plain_gap(problem, point), newton_gap(problem, point), newton_gap(problem, point, 3)
    bounds = [gap.bound for gap in (*gaps, dual_scores_gap(problem, point.w, dual_scores)[1])]
    picks = np.arange(seed % 3, 80, 3)
    moved = moved_rows_gap(problem, point, MovedRows(dual_scores[picks], picks, problem.block.take(picks)))
    bounds += [moved.bound, point.value - precise_lower_bound(problem, point.w, newton=True)]
    assert min(bounds) >= point.value - min(least_value(problem, point.w), problem.value(best)) - 1e-15
    if power < -4 and not problem.penalty.l1:
        # The decrement is twice the gap; softmax adds the penalty on a shift of all classes once more.
        assert bounds[1] <= (2.1 if classes == 2 else 3.1) * (point.value - problem.value(best))


@pytest.mark.parametrize(("classes", "loss"), [(2, "logistic"), (2, "squared"), (3, "logistic")])
@given(ours=st.floats(-0.1, 0.1), theirs=st.floats(-0.1, 0.1))
def test_the_gap_holds_when_dual_scores_and_intercepts_are_off_together(
    make_data, classes, loss, ours, theirs
):
    problem = LogisticProblem(*make_data(200, 3, classes), 1e-3, loss=loss)
    w = solve(problem, tol=1e-14).w
    dual_scores, least = problem.block.scores(w), least_value(problem, w)
    w[-1] += ours
    dual_scores[:, -1] += theirs
    value, gap = dual_scores_gap(problem, w, dual_scores)
    assert gap.bound >= value - least


@pytest.mark.parametrize("classes", [2, 3])
@given(seed=st.integers(0, 999))
def test_moving_a_few_rows_gives_the_gap_of_the_whole_dual_point(make_data, classes, seed):
    problem, rng = LogisticProblem(*make_data(80, 4, classes, seed), 0.3, "l1"), np.random.default_rng(seed)
    point, picks = problem.evaluate(solve(problem).w), np.sort(rng.choice(80, 20, replace=False))
    scores = problem.block.scores(point.w)
    scores[picks] += 1e-3 * rng.normal(size=(20, problem.n_outputs))
    moved = moved_rows_gap(problem, point, MovedRows(scores[picks], picks, problem.block.take(picks)))
    assert moved.bound == pytest.approx(dual_scores_gap(problem, point.w, scores)[1].bound, rel=1e-6)


def is_separated(X, y):
    """By linear programming: can some margins be positive while none is negative?"""
    X, classes = np.c_[X, np.ones(len(y))], np.eye(y.max() + 1)
    margins = np.array(
        [np.kron(x, classes[own] - other) for x, own in zip(X, y, strict=True) for other in classes]
    )
    return -linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun > 1e-6


@settings(max_examples=150)
@given(seed=st.integers(0, 9999), rows=st.integers(6, 30), classes=st.integers(2, 3), whole=st.booleans())
def test_separation_is_found_exactly_when_a_linear_programme_finds_it(make_data, seed, rows, classes, whole):
    X, y = make_data(rows, 3, classes, seed)
    X = X.round() if whole else X
    status = solve(LogisticProblem(X, y, penalty="none")).status
    assert status == ("no_optimum" if is_separated(X, y) else "converged")


@pytest.mark.parametrize("optimizer", [None, GD(), LBFGS()], ids=repr)
@pytest.mark.parametrize("loss", ["logistic", "probit"])
def test_a_few_separated_rows_among_many_are_found(make_data, optimizer, loss):
    X, y = make_data(5000, 30)
    X[:, 0] = X[:, 1] + y * (np.arange(5000) < 100)
    fit = solve(LogisticProblem(X, y, penalty="none", loss=loss), optimizer, max_iter=100)
    assert fit.status == "no_optimum"
    assert "penalty" in fit.reason
    assert fit.iterations > 0
    assert np.isfinite(fit.coef).all()


def test_optima_without_a_certificate_say_so(make_data):
    X, y = make_data()
    assert find_optimum(LogisticProblem(X, y, loss="sigmoid_squared")).kind == "best known"
    assert find_optimum(LogisticProblem(X, X[:, 0] > 0, penalty="none")).kind == "none"
    wide = scipy.sparse.vstack([scipy.sparse.eye(6100)] * 3)  # each feature has two rows of 1 and one of 0
    unpenalised = LogisticProblem(wide, np.repeat([1, 1, 0], 6100), penalty="none", fit_intercept=False)
    assert solve(unpenalised).status != "converged"
    assert find_optimum(unpenalised).kind == "estimate"


def test_an_optimal_start_has_converged(make_data):
    problem = LogisticProblem(*make_data(), C=1e-4, penalty="l1", fit_intercept=False)
    fit, optimum = solve(problem, GD()), find_optimum(problem)
    assert (fit.status, fit.iterations) == ("converged", 0)
    assert optimum.suboptimality(problem.value(fit.w)) == 0
    assert optimum.reached(problem.value(fit.w), 1e-8)


def test_a_slight_overlap_on_timestamps_is_not_separation():
    times = np.r_[np.linspace(-1e5, 1e5, 200), -0.5, 0.5]
    labels = np.r_[times[:200] > 0, True, False]
    assert solve(LogisticProblem(1.7e9 + times[:, None], labels, penalty="none")).status == "converged"
    assert solve(LogisticProblem(1.7e9 + times[:, None], times > 0, penalty="none")).status == "no_optimum"


@pytest.mark.parametrize("multi_class", ["multinomial", "ovr", "reference"])
def test_a_class_without_weight_is_as_if_absent(make_data, multi_class):
    X, y = make_data(200, 3, 4)
    weighted = LogisticProblem(X, y, class_weight={3: 0}, multi_class=multi_class)
    absent = LogisticProblem(X[y < 3], y[y < 3], multi_class=multi_class)
    fit, best = solve(weighted, tol=1e-10), find_optimum(absent).value
    assert (fit.status, weighted.value(fit.w)) == ("converged", pytest.approx(best, abs=1e-9))

"""No false verdict: runs against references that are unproved, wrong, or slow to find."""

from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
import pytest
from scipy.optimize import minimize

import bench
from bench.gate.testing import case, time_to_target
from bench.running import reference
from optimizers import GD, LBFGS, solve
from problems import LogisticProblem

IRIS_OPTIMUM = 0.209191788405  # scikit-learn's


@pytest.fixture
def mislead(monkeypatch):
    """Makes the search from zero end after some steps of gradient descent, with this status."""

    def plant(status, steps=20, recovers=True):
        def stub(problem, start, **settings):
            if start is not None and recovers:
                return solve(problem, start=start, **settings)
            fit = solve(problem, GD(), tol=0, max_iter=steps * (start is None), start=start)
            return replace(fit, status=status, gap=0.0 if status == "converged" else np.inf)

        monkeypatch.setattr(reference, "solve", stub)

    return plant


@pytest.mark.slow
@pytest.mark.parametrize("status", ["converged", "stalled", "timeout"])
def test_a_false_reference_leaves_no_mark(cli, mislead, status):
    sweep = "optimizer=gd,lbfgs,newton stop.tol=1e-4 tune=true tuning.trials=4"
    assert cli(f"{sweep} out=true") == 0
    mislead(status)  # untuned gd lands exactly on the false reference, and the others pass it
    assert cli(sweep) == 0
    true, mended = bench.load("true"), bench.load("out")
    assert mended.problems["iris"]["optimum"] == pytest.approx(IRIS_OPTIMUM, abs=1e-11)
    assert mended.problems["iris"]["optimum_kind"] == "certified"
    for table, exact in [
        ("runs", ["run_id", "status", "iterations"]),
        ("trials", ["settings", "status", "winner"]),
    ]:
        assert getattr(mended, table)[exact].equals(getattr(true, table)[exact])
    for table in ("runs", "curves", "trials"):
        np.testing.assert_allclose(
            getattr(mended, table).suboptimality, getattr(true, table).suboptimality, atol=1e-10
        )
    assert mended.arrays.keys() == true.arrays.keys()


@pytest.mark.parametrize("rows", [100, 3000])
def test_runs_converge_where_zero_is_the_optimum(rows):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    problem = LogisticProblem(X, np.arange(rows) % 2, penalty="l1", C=1e-4)
    runs = [bench.run(problem, "gd", init=init, repeats=1, workers=0).runs for init in ("zeros", "ones")]
    assert [(run.status[0], run.iterations[0] > 0) for run in runs] == [
        ("converged", False),
        ("converged", True),
    ]


def test_a_reference_that_cannot_be_certified_becomes_the_lowest_point(cli, mislead, capsys):
    mislead("stalled", recovers=False)
    assert cli("optimizer=gd,lbfgs stop.max_iter=200 report=true") == 0
    results = bench.load("out")
    assert list(results.runs.status) == ["max_iter", "uncertified"]
    assert set(results.runs.optimum) == {results.curves.objective.min()}
    assert results.curves.suboptimality.min() == 0 < results.runs.suboptimality[0]
    page = Path("out/report.html").read_text(encoding="utf-8").partition("<script")[0]  # what a reader sees
    for text in (capsys.readouterr().out, page):
        assert "iris has no certified optimum" in text
        assert not any(
            claim in text for claim in ("reached", "converged", "wins", "Cost to each suboptimality")
        )


def test_a_sweep_interrupted_before_the_rescoring_is_read_truly_and_resumed(cli, mislead, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    mislead("converged")
    with monkeypatch.context() as patched:
        patched.setattr("bench.running.case.improved", interrupt)
        assert cli("optimizer=gd,lbfgs") == 130
    unfinished = bench.load("out")
    assert "converged" not in set(unfinished.runs.status)
    assert unfinished.runs.suboptimality[0] > 0.1
    for _ in range(2):
        before = bench.load("out").runs
        assert cli("optimizer=gd,lbfgs") == 0
    runs = bench.load("out").runs
    assert runs.equals(before)
    assert list(runs.status) == ["converged"] * 2
    assert runs.objective.max() == pytest.approx(IRIS_OPTIMUM, abs=1e-8)


@pytest.mark.slow
def test_nearly_equal_columns_give_no_false_verdict():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 300))
    y = z + rng.logistic(size=300) > 0
    rows = np.c_[x, z, np.ones(300)]  # the same model, well conditioned
    least = minimize(lambda w: np.logaddexp(0, (1 - 2 * y) * (rows @ w)).mean(), np.zeros(3)).fun
    problem = LogisticProblem(np.c_[x, x + 1e-11 * z], y, penalty="none")
    results = bench.run(problem, ["lbfgs", "newton"], repeats=1, max_iter=50, tol=1e-3)
    assert (results.runs.objective[results.runs.status == "converged"] < least + 1e-3).all()
    assert results.curves.suboptimality.min() >= 0


def test_nothing_converges_on_a_loss_that_is_not_convex(cli, capsys):
    sweep = "optimizer=lbfgs problem.loss=sigmoid_squared dataset.classes=1,2 stop.tol=1e-3,1e-6"
    assert cli(sweep) == 0
    results = bench.load("out")
    assert list(results.runs.status) == ["uncertified"] * 2
    assert not results.ranking().reached.any()
    assert bench.analysis.cost_to_accuracy(results.runs, results.curves).empty
    assert bench.cli.main(["gate", "--save", "work.json", *sweep.split()]) == 0
    assert bench.cli.main(["gate", "work.json"]) == 0
    assert "reached" not in capsys.readouterr().out


def test_the_pytest_helper_does_not_pass_without_a_certificate(benchmark, make_data):
    run = case(LogisticProblem(*make_data(), loss="sigmoid_squared"), LBFGS(), tol=1e-4)
    with pytest.raises(pytest.skip.Exception, match="may not be the optimum"):
        time_to_target(benchmark, run)
    assert benchmark.extra_info["status"] == "uncertified"


@pytest.mark.parametrize(
    ("keys", "limit"), [("", 600), ("stop.max_seconds=1", 10), ("optimum_seconds=77", 77)]
)
def test_the_search_has_a_limit_that_follows_the_keys(cli, monkeypatch, keys, limit):
    limits = []
    monkeypatch.setattr(reference, "solve", lambda *a, **k: limits.append(k["max_seconds"]) or solve(*a, **k))
    cli(f"optimizer=newton {keys}")
    assert limit - 1 < limits[0] <= limit


def test_a_search_that_runs_out_says_how_to_go_on(cli, capsys):
    assert cli("optimizer=gd stop.max_iter=3 optimum_seconds=0") == 0
    assert "raise optimum_seconds" in capsys.readouterr().out
    assert np.isnan(bench.load("out").problems["iris"]["condition"])
    assert cli("optimizer=gd stop.max_iter=3 optimum_seconds=60") == 0
    assert bench.load("out").runs.optimum[0] == pytest.approx(IRIS_OPTIMUM, abs=1e-11)


def test_restarts_respect_the_limit(make_data, monkeypatch):
    budget, starts = reference.Budget(60), []

    def slow(problem, start, **settings):
        starts.append(start)
        budget.began -= 25
        return solve(problem, start=start, **settings)

    monkeypatch.setattr(reference, "solve", slow)
    assert (
        reference.find_optimum(LogisticProblem(*make_data(), loss="sigmoid_squared"), budget).kind
        == "best known"
    )
    assert len(starts) == 3


def test_compiling_does_not_use_up_the_limit(make_data, monkeypatch):
    kernel = numba.njit(lambda: 1)

    def compiles_first(problem, max_seconds, **settings):
        if kernel.signatures:
            return solve(problem, **settings)
        kernel()
        return replace(solve(problem, **settings | {"max_iter": 0}), status="timeout", gap=np.inf)

    monkeypatch.setattr(reference, "solve", compiles_first)
    budget = reference.Budget(60)
    assert reference.find_optimum(LogisticProblem(*make_data()), budget).kind == "certified"
    assert budget.compiling.seconds > 0


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_long_step_shows_the_time_and_the_gap(cli, monkeypatch, capsys, wait_for, is_terminal):
    shown = []

    def slow(problem, progress, **settings):
        progress(0.125)
        wait_for(lambda: shown.append(capsys.readouterr().err) or "gap 1.2e-01" in "".join(shown))
        return solve(problem, **settings)

    monkeypatch.setattr(reference, "solve", slow)
    monkeypatch.setattr("bench.running.progress.LOG_SECONDS", 0.01)
    monkeypatch.setattr("bench.running.progress.REDRAW_SECONDS", 0.01)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    assert cli("optimizer=newton") == 0
    assert "Finding the optimum of iris: 0 s of optimum_seconds=600" in "".join(shown)


def test_a_run_below_the_reference_but_within_its_error_converges_and_replaces_it(cli, monkeypatch):
    def rough(problem, **_):
        return replace(solve(problem, GD(), tol=0, max_iter=600), status="converged", gap=1e-3)

    monkeypatch.setattr(reference, "solve", rough)
    assert cli("optimizer=newton stop.tol=1.135e-3") == 0
    (run,) = bench.load("out").runs.itertuples()
    assert (run.status, run.suboptimality, run.optimum) == ("converged", 0, run.objective)

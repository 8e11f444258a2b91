import itertools
import math
import time

import numpy as np
import pytest

from optimizers import BFGS, GD, LBFGS, SAG, Diverged, MiniBatch, Optimizer, Stalled, solve
from optimizers.driver import drive
from problems import InputError, LogisticProblem


class PlainDescent(Optimizer):
    def step(self, problem, state):
        state.w -= problem.gradient(state.w) / problem.lipschitz


class Scripted(Optimizer):
    action: object = None

    def step(self, problem, state):
        self.action(problem, state)


def raise_at_third_step(error):
    def action(problem, state):
        if state.iteration == 3:
            raise error
        state.w.fill(1)

    return action


def go_on(snapshot):
    return None


@pytest.fixture
def problem(make_data):
    return LogisticProblem(*make_data())


def test_three_lines_make_an_optimizer(problem):
    mine, ours = solve(problem, PlainDescent()), solve(problem, GD())
    assert (mine.status, mine.passes) == ("converged", ours.passes)
    np.testing.assert_allclose(mine.w, ours.w)


def test_the_callback_sees_every_early_step_and_then_every_two_percent(problem):
    seen = []
    drive(problem, Scripted(lambda _, state: state.w.fill(state.iteration)), seen.append, max_iter=5000)
    steps = [snapshot.iteration for snapshot in seen]
    assert steps[:101] == list(range(101))
    assert all(later <= 1.02 * earlier for earlier, later in itertools.pairwise(steps[100:]))
    assert (steps[-1], len(steps) < 400) == (5000, True)


def test_the_callback_costs_neither_time_nor_passes(problem):
    clock = [0.0]

    def work(problem, state):
        clock[0] += 1
        state.w -= problem.gradient(state.w)

    outcome = drive(
        problem,
        Scripted(work),
        lambda now: work(problem, type(now.state)(now.w.copy())),
        max_iter=7,
        clock=lambda: clock[0],
    )
    assert (outcome.seconds, outcome.passes) == (7, 7)


def test_each_run_pays_for_its_lipschitz_constant(problem):
    first, second = (drive(problem, GD(), go_on, max_iter=1).passes for _ in range(2))
    assert first == second > 2


def test_reading_the_data_directly_is_not_free(problem):
    assert math.isnan(drive(problem, Scripted(lambda problem, _: problem.X), go_on, max_iter=3).passes)
    declared = Scripted(lambda problem, _: (problem.X, problem.charge(0.5), problem.X))
    assert drive(problem, declared, go_on, max_iter=4).passes == 2


@pytest.mark.parametrize(
    ("action", "status"),
    [
        (lambda _, state: state.w.fill(1 if state.iteration < 3 else np.nan), "diverged"),
        (lambda _, state: state.w.fill(1 if state.iteration < 3 else 1 // 0), "failed"),
        (lambda _, state: state.w.fill(1), "stalled"),
        (raise_at_third_step(Stalled()), "stalled"),
        (raise_at_third_step(Diverged()), "diverged"),
        (lambda _, state: (state.w.fill(1), time.sleep(0.3)), "timeout"),
    ],
)
def test_a_run_that_goes_wrong_keeps_its_last_finite_point(problem, action, status):
    outcome = drive(problem, Scripted(action), go_on, max_iter=50, max_seconds=0.25)
    assert (outcome.status, list(outcome.w)) == (status, [1] * 6)
    assert outcome.reason


def test_the_seed_decides_the_iterates(problem):
    first, again, other = (solve(problem, SAG(), max_iter=2, seed=seed).w for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_what_cannot_fit_is_refused_with_solvers_that_do():
    problem = LogisticProblem(np.eye(2, 10**6), [0, 1])
    fit = solve(problem, BFGS())
    assert fit.status == "unsupported"
    assert "GB" in fit.reason
    assert "lbfgs" in fit.reason


@pytest.mark.parametrize(
    "make",
    [lambda: GD(-1), lambda: LBFGS(0), lambda: MiniBatch(rule="adma"), lambda: SAG("1"), lambda: LBFGS(None)],
)
def test_bad_settings_are_refused_at_once(make):
    with pytest.raises(InputError, match="must be"):
        make()


def test_solve_does_not_take_a_users_word_for_the_objective(problem):
    best = solve(problem, tol=1e-12).w

    def wander_off(problem, state):
        state.point = problem.evaluate(best)
        state.w = state.point.w
        state.w += 5

    assert solve(problem, Scripted(wander_off), max_iter=5).status != "converged"


def test_an_iterate_of_the_wrong_shape_is_named(make_data):
    class Shortens(Optimizer):
        def step(self, problem, state):
            state.w = state.w[:-1] + 1

    with pytest.raises(InputError, match="flat vector of 6"):
        solve(LogisticProblem(*make_data()), Shortens())

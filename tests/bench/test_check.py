"""Each check catches its own planted fault, under its own name, and leaves sound optimizers alone."""

import sys
import types

import numpy as np
import pytest
from scipy import sparse

from bench import cli, contract
from bench.specimens import Specimen
from optimizers import SGD, Optimizer
from optimizers.peers.function import FunctionPeer
from problems import LogisticProblem


class Descent(Optimizer):
    scale: float = 1.0

    def gradient(self, problem, state):
        return problem.gradient(state.w)

    def step(self, problem, state):
        state.w -= self.scale * self.gradient(problem, state) / problem.lipschitz


class WrongPenalty(Descent):
    error: float = 1.0

    def gradient(self, problem, state):
        gradient = problem.gradient(state.w)
        gradient[: problem.n_penalised] -= self.error * problem.penalty.l2 * state.w[: problem.n_penalised]
        return gradient


class NoIntercept(Descent):
    def gradient(self, problem, state):
        return problem.gradient(state.w) * (np.arange(problem.size) < problem.n_penalised)


class PenalisedIntercept(Descent):
    def gradient(self, problem, state):
        is_intercept = np.arange(problem.size) >= problem.n_penalised
        return problem.gradient(state.w) + problem.penalty.l2 * state.w * is_intercept


class Unweighted(Descent):
    def init(self, problem, state):
        state.copy = LogisticProblem(problem.X, problem.y, **problem.settings)

    def gradient(self, problem, state):
        return state.copy.gradient(state.w)


class ShortWhenSparse(Descent):
    def gradient(self, problem, state):
        return problem.gradient(state.w) / (1 + problem.is_sparse)


class DenseOnly(Descent):
    def init(self, problem, state):
        np.isfinite(problem.X)


class Unseeded(Descent):
    def gradient(self, problem, state):
        return problem.gradient(state.w) * np.random.default_rng().uniform(0.5, 1)


class RemembersRuns(Descent):
    runs = 0

    def init(self, problem, state):
        self.runs += 1
        state.w += 1 / self.runs


class Vandal(Descent):
    def init(self, problem, state):
        values = problem.X.data if sparse.issparse(problem.X) else problem.X
        values *= 1 + 1e-12


class Freeloader(Descent):
    def gradient(self, problem, state):
        gradient = problem.gradient(state.w)
        problem.passes -= 1
        return gradient


class Reader(Descent):
    def init(self, problem, state):
        state.X = problem.X


class StochasticWithoutPenalty(SGD):
    def prepare(self, problem):
        return LogisticProblem(problem.X, problem.y, **problem.settings | {"C": 1e3})


def ridge_fit(X, y, sample_weight, C, max_iter):
    problem = LogisticProblem(X, y, C, sample_weight=sample_weight)
    w = np.zeros(problem.size)
    for _ in range(max_iter):
        w -= np.linalg.lstsq(problem.hessian(w), problem.gradient(w))[0]
    return problem.unpack(w)


def deaf_fit(X, y, sample_weight, C, max_iter):
    return ridge_fit(X, y, None, C, max_iter)


def fit_without_intercept(X, y, sample_weight, C, max_iter):
    return ridge_fit(X, y, sample_weight, C, max_iter)[0]


def failed(optimizer, model=None):
    return {check for check, _, fault in contract.examine(optimizer, model or Specimen()) if fault}


@pytest.mark.parametrize("optimizer", [Descent(), Descent(scale=0.02), Reader(), FunctionPeer(ridge_fit)])
def test_sound_optimizers_pass(optimizer):
    assert failed(optimizer) == set()


@pytest.mark.parametrize(
    ("optimizer", "check"),
    [
        (Descent(scale=-1), contract.converges),
        (Descent(scale=0), contract.converges),
        (WrongPenalty(), contract.converges),
        (WrongPenalty(error=0.02), contract.converges),
        (SGD(schedule="constant"), contract.converges),
        (NoIntercept(), contract.fits_intercept),
        (PenalisedIntercept(), contract.fits_intercept),
        (FunctionPeer(fit_without_intercept), contract.fits_intercept),
        (Unweighted(), contract.honours_weights),
        (FunctionPeer(deaf_fit), contract.honours_weights),
        (ShortWhenSparse(), contract.layouts_agree),
        (DenseOnly(), contract.layouts_agree),
        (Unseeded(), contract.is_reproducible),
        (RemembersRuns(), contract.is_reproducible),
        (Vandal(), contract.keeps_input),
        (Freeloader(), contract.counts_work),
    ],
    ids=lambda each: getattr(each, "name", None),
)
def test_a_fault_fails_one_check(optimizer, check):
    assert failed(optimizer) == {check}


@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet"])
def test_slow_sgd_passes_where_a_wrong_one_fails(penalty):
    assert contract.converges(SGD(), Specimen(penalty=penalty)) is None
    assert "suboptimality is still" in contract.converges(
        StochasticWithoutPenalty(), Specimen(penalty=penalty)
    )


@pytest.fixture
def check(monkeypatch, capsys):
    module = types.ModuleType("planted")
    vars(module).update(globals() | {"__name__": "planted"})
    monkeypatch.setitem(sys.modules, "planted", module)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments):
        return cli.main(["check", "--models", "binary", *arguments]), " ".join(
            "".join(capsys.readouterr()).split()
        )

    return run


def test_the_command_passes_and_notes_uncounted_work(check):
    status, text = check("optimizer=planted.Reader")
    assert (status, text.count(" ok ")) == (0, 7)
    assert "no passes curve" in text


def test_the_command_explains_a_failure(check):
    status, text = check("optimizer=planted.NoIntercept,planted.DenseOnly")
    assert status == 1
    assert "FAIL ignores or mishandles the intercept" in text and "the intercept stays at 0" in text
    assert "FAIL differs between dense and sparse" in text and "(test_check.py, line" in text


def test_the_command_sweeps_settings(check):
    status, text = check("optimizer=planted.Descent", "optimizer.scale=1,0")
    sound, broken = text.split("Descent scale=0")
    assert status == 1 and "FAIL" not in sound and "FAIL does not converge" in broken


@pytest.mark.parametrize("arguments", [["optimizer=planted.Nothing"], ["optimizer=gd", "--models", "tobit"]])
def test_bad_usage(check, arguments):
    assert check(*arguments)[0] == 2

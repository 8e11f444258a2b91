"""The statistics run on simulated times. The only real times are of a step that sleeps a hundredfold."""

import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

from bench.gate.ratios import RISK, Ratio, estimate, sample_until_clear
from bench.gate.timing import is_slower

SWEEP = ["optimizer=mine.Descent", "dataset=file", "dataset.path=rows.svm", "--threshold", "200%"]


@pytest.mark.parametrize("count", [10, 11, 40, 2000])
def test_bounds_are_the_sign_tests(count):
    ratio = estimate(np.arange(1.0, count + 1))
    assert binom.cdf(ratio.low - 1, count, 0.5) <= RISK < binom.cdf(ratio.low, count, 0.5)
    assert ratio.high == count + 1 - ratio.low


def noisy_machine(seed):
    """Times that drift by half, scatter by a tenth, and are now and then interrupted."""
    rng = np.random.default_rng(seed)

    def sampler(*parts):
        def sample(turn):
            mood = (1.25 + 0.25 * np.sin(turn / 5)) * rng.lognormal(0, 0.1) * (1 + 5 * (rng.random() < 0.1))
            return np.multiply(parts, mood)

        return sample

    return sampler


@pytest.mark.parametrize(
    ("new", "slower"),
    [((1, 0.3), False), ((1.25, 0.3), True), ((1.075, 0.375), True), ((1, 1), False)],
    ids=["unchanged", "slower init", "slower steps", "work moved out of init"],
)
def test_noise_delays_the_verdict_and_does_not_change_it(new, slower, monkeypatch):
    for seed in range(20):
        monkeypatch.setattr("bench.gate.ratios.random", random.Random(seed))  # which version goes first
        sampler = noisy_machine(seed)
        assert sample_until_clear(sampler(1, 0.3), sampler(*new), 1.1, 60).exceeds(1.1) is slower


def test_it_gives_up_when_time_is_out():
    times = iter([1.0, 1.3] * 5)
    ratio = sample_until_clear(lambda _: [1.0] * 2, lambda _: [next(times)] * 2, 1.1, 0)
    assert (ratio.pairs, ratio.exceeds(1.1)) == (10, None)


@pytest.mark.parametrize(
    ("rounds", "slower"),
    [("p", False), ("f", None), ("ff", True), ("fp", None), ("fpp", False), ("fuf", True), ("uuf", None)],
)
def test_a_failure_must_be_seen_twice(rounds, slower):
    bounds = {"p": (0.9, 1, 1.05), "f": (1.2, 1.3, 1.4), "u": (1, 1.1, 1.2)}
    assert is_slower([Ratio(*bounds[letter], 10, 0) for letter in rounds], 1.1) is slower


def git(*arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments]
    subprocess.run(command, check=True, capture_output=True)


@pytest.fixture
def repository(plant):
    git("init")
    git("add", ".")
    git("commit", "-m", "Base")
    Path("rows.svm").write_text("1 1:1 2:0.5\n0 1:-1\n1 2:-1\n0 1:0.5 2:1\n")  # data that git does not hold


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "status", "verdict"),
    [
        ("pass  # a comment", 0, "pass"),
        ("time.sleep(0.002)", 1, "slower steps"),
        ("gradient /= 5", 1, "more steps"),
        ("gradient[0] += 0.01", 1, "wrong answer"),
    ],
)
def test_against_a_commit(gate, plant, repository, tmp_path_factory, line, status, verdict):
    plant(line)
    before, markdown = files(), tmp_path_factory.mktemp("out") / "gate.md"
    assert gate("--against", "HEAD", "--markdown", str(markdown), *SWEEP)[0] == status
    assert f"| {verdict} | Descent on rows |" in markdown.read_text()
    assert files() == before


@pytest.mark.slow
def test_a_commit_without_the_optimizer_is_undecided(gate, repository):
    Path("mine.py").rename("renamed.py")
    status, text = gate("--against", "HEAD", *SWEEP, "optimizer=renamed.Descent")
    assert status == 3 and "HEAD cannot run this sweep" in text
    status, text = gate("--against", "HEAD", *SWEEP)
    assert status == 1 and text.startswith("missing")


def test_an_unknown_commit_is_bad_usage(gate, repository):
    status, text = gate("--against", "nowhere", *SWEEP)
    assert status == 2 and "no commit 'nowhere'" in text

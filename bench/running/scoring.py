"""Scoring a run's points off the clock, and making its record of them."""

import platform
import traceback

import numpy as np

from bench.running.plan import Run
from bench.running.reference import Optimum
from bench.running.runtime import Watchdog
from bench.storage.labels import printable
from bench.storage.provenance import to_json
from bench.storage.records import Record
from bench.storage.tables import CURVE_COLUMNS, OBJECTIVE, OUR_COLUMNS, PASSES, UNCERTIFIED
from optimizers.driver import Outcome, Snapshot, Verdict
from optimizers.peers.base import Peer, iteration_budget
from problems import InputError

CONVERGED = "converged", ""
DIVERGED = 1e10
"""How many times its first value the objective may reach. Noisy methods come back from far above it."""


class Curve:
    """Points in `SIZE` numbers of memory. If it is shared, they outlive a process that crashes."""

    CAPACITY = 50_000  # the driver's thinning records about a thousand points in a billion steps
    SIZE = 1 + CAPACITY * len(CURVE_COLUMNS)

    def __init__(self, memory: np.ndarray) -> None:
        self.count, self.rows = memory[:1], memory[1:].reshape(self.CAPACITY, -1)

    def clear(self) -> None:
        """Forget every point."""
        self.count[0] = 0

    def append(self, point: list[float]) -> None:
        """Add a row of `CURVE_COLUMNS`. When it is full, the last is replaced."""
        index = min(int(self.count[0]), self.CAPACITY - 1)
        self.rows[index] = point
        self.count[0] = index + 1

    def points(self) -> np.ndarray:
        """A copy of the rows so far."""
        return self.rows[: int(self.count[0])].copy()


class Scorer:
    """Scores the driver's snapshots, and alone decides that a run has converged."""

    def __init__(self, run: Run, curve: Curve, watchdog: Watchdog) -> None:
        self.run, self.curve, self.watchdog = run, curve, watchdog
        self.ceiling, self.iteration = np.inf, 0
        self.least, self.lowest = np.inf, np.empty(0)  # the least objective so far, and its point
        self.iterates: list[np.ndarray] = []
        self.recorded: list[dict[str, float]] = []  # at each point
        self.keeps_path = run.case.problem.size <= 3
        curve.clear()

    def __call__(self, snapshot: Snapshot) -> Verdict | None:
        self.watchdog.feed()
        case, stop, w = self.run.case, self.run.stop, snapshot.w
        is_crowded_out = snapshot.iteration % 1 and len(self.recorded) > 0.9 * self.curve.CAPACITY
        if is_crowded_out or not case.can_score(snapshot, self.iteration):  # the rest is for the steps' ends
            return None
        self.iteration = snapshot.iteration
        at_scale = [snapshot.state.progressive_loss, case.problem.rounds]  # before scoring spends rounds
        objective, grad_norm = case.measure(snapshot)
        if not np.isfinite(objective):
            return "diverged", "the objective is not finite"
        if not self.iterates:
            self.ceiling = DIVERGED * max(objective, case.optimum.initial)
        self.iterates[len(self.iterates) if self.keeps_path else 0 :] = [w]
        if objective < self.least:
            self.least, self.lowest = objective, w

        suboptimality = case.optimum.suboptimality(objective)
        quality = case.quality(w) if self.run.trial is None else [np.nan] * 5
        progress = [snapshot.iteration, snapshot.passes, snapshot.seconds]
        if taken := OUR_COLUMNS.intersection(snapshot.state.recorded):
            raise InputError(f"The results have a column {min(taken)} already. Record it by another name.")
        self.recorded[self.curve.CAPACITY - 1 :] = [dict(snapshot.state.recorded)]  # as the curve fills
        self.curve.append([*progress, objective, suboptimality, grad_norm, *quality, *at_scale])

        # A run that has refuted the reference goes on, since its lowest point is where to look next.
        arrival = (
            None if case.optimum.is_refuted_by(self.least) else verdict_at(case.optimum, objective, stop.tol)
        )
        if stop.objective is not None and objective <= stop.objective and arrival != CONVERGED:
            return "threshold", f"the objective reached {stop.objective:g}"
        if arrival:
            return arrival
        if objective > self.ceiling:
            return "diverged", f"the objective grew to {objective:.3g}"
        if stop.max_passes is not None and snapshot.passes >= stop.max_passes:
            return "max_iter", f"stopped after {stop.max_passes:g} passes"
        if stop.max_passes is not None and np.isnan(snapshot.passes) and self._steps() >= stop.max_passes:
            return "max_iter", f"its passes are not counted, so it was held to {stop.max_passes:g} steps"
        return None

    def _steps(self) -> int:
        """The steps behind the last point. Where each is a whole fit, they are that fit's iterations."""
        optimizer = self.run.solver.optimizer
        is_refit = isinstance(optimizer, Peer) and optimizer.restarts and not optimizer.by_tolerance
        return iteration_budget(self.iteration) if is_refit and self.iteration else self.iteration


def verdict_at(optimum: Optimum, objective: float, tol: float) -> Verdict | None:
    """Why a run should stop at this objective. None stops at an estimate, which may be far too high."""
    if optimum.kind == "estimate" or not optimum.is_near(objective, tol):
        return None
    if optimum.kind == "certified":
        return CONVERGED
    return UNCERTIFIED, "it stopped at the best known value, which may not be the optimum"


def final_status(optimum: Optimum, ending: Verdict, objective: float, tol: float) -> Verdict:
    """The status of a run that has ended at this objective."""
    if (
        ending[0] in ("stalled", "max_iter")
        and optimum.kind == "estimate"
        and optimum.is_near(objective, tol)
    ):
        return UNCERTIFIED, f"it ended at the estimate, which may not be the optimum: {ending[1]}"
    return ending


def conclude(run: Run, points: np.ndarray, outcome: Outcome, scorer: Scorer) -> Record:
    """The record of a run that has ended."""
    optimum, objective = run.case.optimum, points[-1, OBJECTIVE] if len(points) else np.nan
    status, reason = final_status(optimum, run.case.ending(outcome), objective, run.stop.tol)
    if np.isnan(outcome.passes):
        points[:, PASSES] = np.nan
    record = record_from_curve(run, points, status, reason)
    record.row |= {name: getattr(outcome, name) for name in ("iterations", "passes", "seconds", "method")}
    for name in dict.fromkeys(name for values in scorer.recorded for name in values if run.trial is None):
        record.recorded[name] = [float(values.get(name, np.nan)) for values in scorer.recorded]
    if outcome.error is not None and run.trial is None:
        lines = [f"{run.label} failed on {run.case.label}:\n", *traceback.format_exception(outcome.error)]
        record.traceback = printable("".join(lines), keep="\n")
    if scorer.iterates and run.trial is None:
        record.model = run.case.model_arrays(scorer.iterates[-1])
        if scorer.keeps_path:
            record.model["path"] = np.array([np.append(*run.case.coefficients(w)) for w in scorer.iterates])
    if optimum.suboptimality(scorer.least) < 0:
        record.model["lowest"] = scorer.lowest
    return record


def record_from_curve(run: Run, points: np.ndarray, status: str, reason: str) -> Record:
    """The record that a curve alone gives, which is all that is left of a run that hung or crashed."""
    final = points[-1].tolist() if len(points) else [0, 0.0, 0.0] + [np.nan] * (len(CURVE_COLUMNS) - 3)
    last = dict(zip(CURVE_COLUMNS, final, strict=True))
    row = {
        "run_id": run.id,
        "dataset": run.case.dataset.name,
        "optimizer": run.solver.name,
        "seed": run.seed,
        "status": status,
        "reason": reason,
        "iterations": int(last["iteration"]),
        **{name: last[name] for name in ("passes", "seconds", "objective")},
        "optimum": run.case.least_objective,
        "optimum_kind": run.case.optimum.kind,
        **{name: last[name] for name in ("suboptimality", *CURVE_COLUMNS[CURVE_COLUMNS.index("accuracy") :])},
        "problem": run.case.label,
        "label": run.label,
        "tol": run.stop.tol,
        "method": "",
        "restarts": bool(run.solver.optimizer.restarts),
        "peak_bytes": np.nan,
        "host": platform.node(),
        "sharing": 1,
        "disturbed": False,
        "threads": run.threads,
        "trial": run.trial,
        "tuned": to_json(run.tuned) if run.tuned else "",
        "code": run.code,
        "case": run.case.key,
        "entry": run.entry,
    }
    return Record(row, points)

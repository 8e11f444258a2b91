"""Proximal Newton on a growing set of coordinates."""

import contextlib
import math
from functools import partial

import numpy as np

from optimizers.base import Stalled, require_fraction, require_positive
from optimizers.hybrids.exact_step import exact_step
from optimizers.hybrids.local_model import LocalModel
from optimizers.hybrids.overshoot import met_curvature, with_added
from optimizers.hybrids.stages.rough_start import rough_start
from optimizers.hybrids.workspace import Workspace
from optimizers.parts import costs
from optimizers.parts.descent import Descent, DescentState
from optimizers.parts.line_search import backtrack, promised_change
from optimizers.parts.quadratic_model import Stop
from problems import LogisticProblem, Point, Problem
from problems.arrays import Floats, are_equal
from problems.optimality.duality_gap import MovedRows
from problems.restriction import Restriction

_LATE = 15  # steps, after which the problem is taken to be ill conditioned
_MEMORY = 0.3  # the share of a row's added curvature that the next step keeps
_ROUGH_FALL = 3e-8  # of F(0). Below it, the rounding of float32 columns would show
_SMALL = 2e6  # dense entries, too few for a rough start to pay


class WorkingSetState(DescentState):
    """What models are made from, and what the last steps have shown."""

    workspace: Workspace
    restriction: Restriction | None = None  # on which the last step was evaluated
    may_restrict = True  # until a line search has failed on one
    next_step: Floats | None = None  # a certificate that fails leaves a step to take
    fall = math.inf  # of F, in the last step
    is_quick = True  # whether that was far less than the fall before it
    radius = math.inf  # how much further w may go while the columns that are left out stay at zero
    added: Floats | None = None  # to the rows' curvatures, once a step has overshot
    exact_at = 0.0  # in passes


class WorkingSet(Descent):
    """Proximal Newton on a growing set of coordinates.

    Coordinate descent minimises each model, on implicitly centred columns, with an extrapolation after each
    sweep. With few coordinates for the rows it sweeps over a Gram matrix of sampled rows instead. While the
    set's columns are a small part of X, steps are evaluated on those alone.

    Once a step has overshot, the model adds the curvature that it met. Where coordinate descent crawls, an
    exact Newton step on the non-zero coordinates follows.

    Settings:
        max_inner: the most sweeps in a step.
        forcing: the sweeps stop once one gains this share of what the first did.
            It is less late in a run, and on a Gram matrix.
    """

    max_inner: int = 100
    forcing: float = 0.03

    name = "working_set"
    state_type = WorkingSetState
    proximal = needs_rows = True
    adapts_to_layout = True  # the kind of model goes by its cost
    patience = 8

    def __post_init__(self) -> None:
        require_positive(self, "max_inner", whole=True)
        require_fraction(self, "forcing")

    def unsupported(self, problem: Problem) -> str | None:
        return super().unsupported(problem) or (None if problem.is_convex else "it needs a convex loss")

    def init(self, problem: LogisticProblem, state: WorkingSetState) -> None:
        workspace = state.workspace = problem.once_per_path("workspace", lambda: Workspace(problem))
        state.w = rough_start(self, problem, state.w, _SMALL / (3 if problem.is_sparse else 1), 5)
        state.restriction = workspace.screen(problem, state.w)
        state.point = (state.restriction or problem).evaluate(state.w)
        state.lowest, state.lowest_at = state.point.value, state.iteration
        workspace.remember_gradient(problem, state.point)
        if workspace.model:  # along a path the start may already be near enough
            state.remaining = 0.0
            _offer_certificate(problem, state, state.point)

    def advance(self, problem: LogisticProblem, state: WorkingSetState, point: Point) -> Point:
        step, state.next_step, state.dual_scores = state.next_step, None, None
        is_fresh, is_late, workspace = step is None, state.iteration >= _LATE, state.workspace
        if step is None:
            keep = state.is_quick and state.added is None and workspace.is_current(problem, point)
            model = _model(problem, state, point, keep)
            # Sweeps over a Gram matrix cost little, and a set that is still growing needs no accuracy.
            forcing = self.forcing / (10 if is_late else 1) / (10 if model.is_gram else 1)
            stop = Stop(self.max_inner, forcing * (6 if workspace.is_growing else 1))
            step, workspace.sweeps = model.step(problem, point, stop)
        if problem.family.ignores_shifts and not problem.penalty.is_strongly_convex:
            _shift_to_median(point.w[: problem.n_penalised], step[: problem.n_penalised], problem.n_outputs)
        is_slow = is_late or workspace.sweeps == self.max_inner
        may_restrict = state.may_restrict and is_fresh and not is_slow
        state.restriction = _restriction(problem, state, point, step) if may_restrict else None
        if point.is_rough:
            state.lowest = math.inf  # a rough value may be too low
        try:
            new = _take(problem, state, point, step)
        except Stalled:
            if point.is_rough or state.restriction:
                state.may_restrict = False
                return self.advance(problem, state, problem.evaluate(point.w))
            return _take(problem, state, point, _exact_step(problem, state, point))
        if is_slow and _has_earned_exact_step(problem, state, new):
            with contextlib.suppress(Stalled):
                new = _take(problem, state, new, _exact_step(problem, state, new))
        fall = max(point.value - new.value, 0)
        state.fall, state.is_quick = fall, fall < 0.05 * state.fall
        state.remaining = None if state.iteration else 0.01 * fall
        workspace.remember_gradient(problem, new)
        if is_fresh:
            _offer_certificate(problem, state, new)
        return new


def _model(problem: LogisticProblem, state: WorkingSetState, point: Point, keep: bool) -> LocalModel:
    point, counts = with_added(problem, point, state.added)
    fall = state.fall if state.iteration else 0.0
    return state.workspace.model_at(problem, point, counts, fall, state.iteration, keep)


def _restriction(
    problem: LogisticProblem, state: WorkingSetState, point: Point, step: Floats
) -> Restriction | None:
    """The few columns on which to evaluate the step, if that is cheap and the others should stay at zero."""
    fall, model = max(-promised_change(problem, point, step), 0), state.workspace.model
    # A certificate from a sample of the rows needs the whole gradient, so the last step may as well give it.
    is_last = model and model.picks is not None and fall < 30 * state.wanted_gap
    if problem.penalty.is_smooth or is_last or fall < _ROUGH_FALL * problem.value_at_zero:
        return None
    distance = math.sqrt(fall)  # in the Hessian's norm
    radius = state.radius if point.is_rough else 2 * distance
    state.radius = radius - distance
    if state.radius < 0:
        return None
    return state.workspace.restriction(problem, point, step, min(radius, 2 * distance))


def _offer_certificate(problem: LogisticProblem, state: WorkingSetState, point: Point) -> None:
    if problem.family.loss == "logistic" and not problem.penalty.is_smooth:
        state.dual_scores = partial(_dual_point, problem, state, point)


def _dual_point(
    problem: LogisticProblem, state: WorkingSetState, point: Point, target: float
) -> Floats | MovedRows | None:
    """From the last model, unless a coordinate that it lacks has come to want to move."""
    if point.is_rough and target < _ROUGH_FALL * problem.value_at_zero:
        return None
    keep = state.iteration > 0 or state.workspace.is_current(problem, point)
    model = _model(problem, state, point, keep)
    most_sweeps = 4 * state.workspace.sweeps + (200 if model.is_gram else 40)
    step, sweeps = model.accurate_step(problem, point, target, most_sweeps)
    state.next_step = step if sweeps else None
    state.workspace.enlarge_sample(0 if sweeps else 1)
    if not 0 < sweeps < most_sweeps:
        return None
    return model.dual_point(problem, point.w, step, state.restriction or problem.block)


def _take(problem: LogisticProblem, state: WorkingSetState, point: Point, step: Floats) -> Point:
    """Search along the step, and remember where it met far more curvature than the rows have."""
    is_mixed = point.is_rough != bool(state.restriction)  # then rounding alone may make F seem to rise
    start = point._replace(value=point.value + _ROUGH_FALL * problem.value_at_zero / 3) if is_mixed else point
    new, block = backtrack(problem, start, step, (state.restriction or problem).evaluate), problem.block
    kept = None if state.added is None else _MEMORY * state.added
    if are_equal(new.w, point.w + step) and (kept is None or state.iteration < _LATE):
        state.added = kept
    else:
        state.workspace.enlarge_sample(2 if state.iteration > 1 else 0)  # any model may overshoot at first
        scores, moves = (state.restriction or block).scores_along(point.w, step)
        problem.passes += state.restriction is None
        met = met_curvature(problem, scores, moves, np.abs(new.w - point.w).max() / np.abs(step).max())
        state.added = met if kept is None else np.maximum(met, kept)
    return new


def _shift_to_median(coef: Floats, step: Floats, n_classes: int) -> None:
    """Softmax ignores a shift of a feature's classes; ‖coef + step‖₁ is least with their median at zero."""
    before, change = coef.reshape(-1, n_classes), step.reshape(-1, n_classes)
    after = before + change
    lopsided = 2 * np.count_nonzero(after, axis=1) > n_classes
    middle = np.sort(after[lopsided], axis=1)[:, [(n_classes - 1) // 2, n_classes // 2]]
    shift = middle[np.arange(len(middle)), np.abs(middle).argmin(axis=1), None]
    change[lopsided] = (after[lopsided] - shift) - before[lopsided]


def _has_earned_exact_step(problem: LogisticProblem, state: WorkingSetState, point: Point) -> bool:
    """Whether the sweeps since the last one took about as long."""
    spent = (problem.passes - state.exact_at) * costs.of_pass(problem)
    return spent >= costs.of_newton_system(problem, size=int(np.count_nonzero(point.w)))


def _exact_step(problem: LogisticProblem, state: WorkingSetState, point: Point) -> Floats:
    step = exact_step(problem, *with_added(problem, point, state.added))
    state.exact_at = problem.passes
    return step

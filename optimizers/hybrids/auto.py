"""Picks a method from the problem's shape and penalty, and watches how it goes."""

import numpy as np

from optimizers.base import Diverged, Optimizer, Stalled, State
from optimizers.driver import initial_state, run_steps
from optimizers.fista import FISTA
from optimizers.hybrids.adaptive_dual import AdaptiveDual
from optimizers.hybrids.forecast import Forecast, forecasts
from optimizers.hybrids.pace import LONG_RUN, Pace
from optimizers.hybrids.precise_newton import PreciseNewton
from optimizers.hybrids.working_set import WorkingSet
from optimizers.lbfgs import LBFGS
from optimizers.newton import Newton
from optimizers.newton_cg import NewtonCG
from optimizers.parts import costs
from optimizers.prox_newton import ProxNewton
from problems import LogisticProblem, Problem
from problems.arrays import Floats, are_equal, are_finite
from problems.optimality.duality_gap import gap_forecast
from problems.optimality.precise_gap import fits_basis

_PATIENCE = 0.15  # of the next method's forecast, which a method may use before it is judged
_HAND_OVER = 20 * costs.OF_PYTHON  # the time to start another method
_USUAL_GAP = 1e-6  # of F(0), for a run that is not told its tolerance


class AutoState(State):
    """The method at work with its own state, and those that would follow it."""

    problem: Problem  # the one given, or the same in another layout
    start: Floats
    chosen: Forecast
    inner: State
    plan: list[Forecast]
    pace: Pace
    forecast_at = 0  # the method's step at which the plan was last forecast again
    ends: list[Floats]  # where a last resort has taken over


class Auto(Optimizer):
    """Starts with a cheap method, and hands over to a sturdier one when that should be sooner, or it fails.

    It starts the intercepts at the classes' log-odds. Its choices use no clock, so one seed, tolerance and
    thread count give one result. `fit.method` says what it ran. It has no settings.
    """

    name = "auto"
    state_type = AutoState
    proximal = adapts_to_layout = True

    def init(self, problem: Problem, state: AutoState) -> None:
        if not state.w.any() and problem.fit_intercept and problem.family.loss == "logistic":
            state.w[problem.n_penalised :] = problem.family.log_odds(problem.class_shares)
        elif problem.family.ignores_shifts and problem.penalty.is_smooth:
            table = state.w.reshape(-1, problem.n_outputs)
            table -= table.mean(axis=1, keepdims=True)
        state.problem, state.start, state.ends = problem.compacted(), state.w, []
        with problem.paying_for(state.problem):
            state.plan = _plan(state.problem)
            _hand_over(state.problem, state, state.plan[0])

    def step(self, problem: Problem, state: AutoState) -> None:
        with problem.paying_for(state.problem):
            _step(state.problem, state)


def _step(problem: Problem, state: AutoState) -> None:
    if _is_outpaced(problem, state) or _is_crawling(problem, state):
        _hand_over(problem, state, _successor(problem, state))
    try:
        _advance(problem, state)
    except (Stalled, Diverged):
        if np.isfinite(state.inner.w).all():
            _report(state)
        if not _can_go_on(problem, state):
            state.w = min([state.w, *state.ends], key=problem.value)
            raise
        _hand_over(problem, state, _successor(problem, state))
        _step(problem, state)
    _report(state)


def _advance(problem: Problem, state: AutoState) -> None:
    """One step. It catches what the driver would end the run for, since another method may still go on."""
    inner, before, point = state.inner, state.w.copy(), state.inner.point
    passes, in_hessians = problem.passes, problem.passes_in_hessians
    inner.wanted_gap = state.wanted_gap
    run_steps(state.chosen.method, problem, inner, 1)
    if not are_finite(inner.w):
        state.w = before
        raise Diverged(f"{state.chosen.method.name}'s iterate is not finite")
    if inner.iteration > 1 and not state.ends and are_equal(inner.w, before):
        raise Stalled("the iterate has stopped moving")
    # A dual method tells its gap, which stands for a fall two digits smaller.
    fall = point.value - inner.point.value if point and inner.point else (inner.remaining or 0) / 100
    if in_hessians := problem.passes_in_hessians - in_hessians:
        passes += in_hessians * (1 - costs.hessian_discount(problem))
    state.pace.add(fall, problem.passes - passes)


def _plan(problem: Problem) -> list[Forecast]:
    if not problem.penalty.is_smooth:
        return [Forecast(FISTA(restart=True) if WorkingSet().unsupported(problem) else WorkingSet())]
    if not isinstance(problem, LogisticProblem):  # trips over the data are what costs
        return [Forecast(Newton() if problem.size <= 1000 else NewtonCG(precondition=True))]
    return forecasts(problem, Auto())


def _is_outpaced(problem: Problem, state: AutoState) -> bool:
    """Whether the next method should be done sooner than this one would be."""
    pace, per_pass = state.pace, state.chosen.per_pass
    if not (state.plan and per_pass):
        return False
    if len(pace.falls) >= 2 and not (state.remaining or 0) < 2 * problem.value_at_zero:
        return True  # the dual has got nowhere
    if not pace.is_due():
        return False
    left = _passes_left(problem, state)
    if (
        isinstance(problem, LogisticProblem)
        and state.point is not None
        and left > 10
        and len(pace.falls) >= 2 * state.forecast_at
    ):
        state.forecast_at = len(pace.falls)
        again = forecasts(problem, Auto(), float(problem.block.mean_curvatures(state.point).sum()))
        state.plan = [each for each in again if each.sturdiness in {old.sturdiness for old in state.plan}]
    # Where the dual is merely slow, L-BFGS would be slower.
    sturdier = [each for each in state.plan if each.sturdiness > state.chosen.sturdiness]
    if sturdier and per_pass * min(left, pace.spent / _PATIENCE) > sturdier[0].time + _HAND_OVER:
        state.plan = sturdier
        return True
    return False


def _is_crawling(problem: Problem, state: AutoState) -> bool:
    """Whether the plan's last method has taken as long as `precise_newton` would, and needs as long again."""
    if state.ends or state.plan or len(state.pace.falls) < LONG_RUN or not fits_basis(problem, state.w):
        return False
    steps = 4 if problem.penalty.is_smooth else 15  # an active set changes slowly
    passes = steps * costs.of_precise_step(problem, state.w) / costs.of_pass(problem)
    return state.pace.spent > passes and _passes_left(problem, state) > passes


def _passes_left(problem: Problem, state: AutoState) -> float:
    return state.pace.left(state.wanted_gap or _USUAL_GAP * problem.value_at_zero)


def _can_go_on(problem: Problem, state: AutoState) -> bool:
    """Whether another method may do what the last one could not."""
    if state.plan or not problem.is_convex:
        return bool(state.plan)
    point = problem.evaluate(state.w)
    if not state.ends:
        return costs.is_worth_precision(problem, point.w, gap_forecast(problem, point))
    is_near = point.value - state.lower_bound <= 1e-9 * problem.value_at_zero
    return (
        len(state.ends) == 1
        and isinstance(state.chosen.method, PreciseNewton)
        and not (is_near or state.is_separated)
    )


def _successor(problem: Problem, state: AutoState) -> Forecast:
    """The next in the plan. Then a last resort, from where the plan ended; then that from the start."""
    state.ends += [] if state.plan else [state.w]
    has_descended = bool(state.plan) and state.point is not None
    if len(state.ends) > 1 or not (has_descended or problem.value(state.w) <= problem.value(state.start)):
        state.w = state.start
    if state.plan:
        return state.plan[0]
    if fits_basis(problem, state.w):
        return Forecast(PreciseNewton())
    methods = LBFGS(), ProxNewton(), FISTA(restart=True)
    return Forecast(next(method for method in methods if not method.unsupported(problem)))


def _hand_over(problem: Problem, state: AutoState, chosen: Forecast) -> None:
    method = chosen.method
    # The dual can fail where L-BFGS has no trouble, so it rules out no other method.
    least = -1 if isinstance(method, AdaptiveDual) else chosen.sturdiness
    state.plan = [each for each in state.plan if each.sturdiness > least and each is not chosen]
    try:
        state.inner = initial_state(method, problem, state.w.copy(), state.seed)
    except Stalled:
        _hand_over(problem, state, _successor(problem, state))
        return
    state.chosen, state.pace, state.forecast_at = chosen, Pace(), 0
    state.method = f"{state.method} then {method.name}" if state.method else method.name
    _report(state)


def _report(state: AutoState) -> None:
    """Pass on what the method at work tells `solve`."""
    inner = state.inner
    state.w, state.point, state.is_separated = inner.w, inner.point, inner.is_separated
    state.lower_bound = max(state.lower_bound, inner.lower_bound)
    state.remaining, state.dual_scores = inner.remaining, inner.dual_scores

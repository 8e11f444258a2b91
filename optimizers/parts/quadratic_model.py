"""Coordinate descent, with shrinking, on an L1 term plus a frozen quadratic model of the loss."""

from typing import NamedTuple

import numpy as np

from optimizers.parts.hessians import Forms, Hessian
from problems import LogisticProblem
from problems.arrays import Floats, Integers, unsigned
from problems.jit.decorators import inline, kernel
from problems.penalties import soft_threshold

_ATTEMPTS, _OVERSHOOT = 2, 1.5
_NOISE = 1e-12  # of the gain so far. Along a move with less curvature, the derivative is mostly rounding
_NOISE_32 = 1e-5  # the same for what a float32 `moved` holds, which is emptied before that can happen


class Coordinates(NamedTuple):
    """What the model knows of each coordinate that may move."""

    w: Floats
    gradient: Floats
    l1: Floats
    ridge: Floats  # curvature besides the loss's
    unit: Floats  # what its violation is multiplied by before it is compared with others'


class Groups(NamedTuple):
    """Group g is order[starts[g]:starts[g + 1]]. A sweep takes each in turn, in a new random order.

    A group's intercept, unless it is −1, follows each move to its own optimum. That centres the columns
    under the curvature's weights, and fills none of them in.
    """

    order: Integers
    starts: Integers
    intercepts: Integers


class Stop(NamedTuple):
    """When the sweeps end: after `max_sweeps`, or once one of them meets any rule."""

    max_sweeps: int
    forcing: float = 0.0  # it gains this share of what the first sweep did
    total: float = 0.0  # the violations (the model's least subgradient) have this 1-norm
    squares: float = 0.0  # or this squared 2-norm
    worst: float = 0.0  # or this largest entry
    # A dual point needs only that no derivative passes l1. Once Σ |w|·violation and the gains are below this,
    # the sweeps move just the coordinates whose derivative does, and a little too far, which ends sooner.
    slack: float = 0.0
    most_gain: float = np.inf  # the sweeps have gained this much in all, so they are no use


def minimise(
    problem: LogisticProblem,
    hessian: Hessian,
    free: Coordinates,
    groups: Groups,
    stop: Stop,
    seed: int,
    extrapolate: bool = False,
) -> tuple[Floats, int]:
    """The step, and the sweeps that it took: 0 if they gave up."""
    steps = np.zeros((3 if extrapolate else 1, len(free.w)))
    ends, moves = groups.starts[1:].copy(), hessian.no_moves(len(steps))
    free = free._replace(gradient=free.gradient.copy())
    sweeps, entries = _descend(hessian, free, groups, ends, steps, moves, stop, seed, problem.n_samples)
    problem.passes += entries / (2 * max(problem.n_stored, 1) * problem.n_outputs)
    return steps[0], sweeps


@kernel
def _descend(
    hessian: Hessian,
    free: Coordinates,
    groups: Groups,
    ends: Integers,
    steps: Floats,
    moves: Floats,
    stop: Stop,
    seed: int,
    n_rows: int,
) -> tuple[int, int]:
    """A group's coordinates past its end have been set aside. Each of `moves` is a step's `moved`."""
    step, moved, order = steps[0], moves[0], groups.order
    entries, first_gain, all_gains, margin, random = 0, 0.0, 0.0, np.inf, np.uint64(seed)
    for c in range(len(step)):
        entries += hessian.work(c)
    is_one_sided, emptied_at = False, 0.0
    for sweep in range(stop.max_sweeps):
        gain, total, squares, worst, slack, is_whole = 0.0, 0.0, 0.0, 0.0, 0.0, True
        for g, intercept in enumerate(groups.intercepts):
            position, shift, softness = groups.starts[g], 0.0, 0.0  # the intercept's move waits until the end
            if intercept >= 0:
                softness = 1 / (hessian.diagonal[intercept] + free.ridge[intercept] + 1e-300)
                derivative = free.gradient[intercept] + free.ridge[intercept] * step[intercept]
                shift = -softness * (derivative + hessian.product(intercept, moved))
                gain += shift * shift / softness
            while position < ends[g]:
                # The next coordinate is drawn by a linear congruential generator.
                random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                other = position + np.intp(
                    (random >> np.uint64(32)) * np.uint64(ends[g] - position) >> np.uint64(32)
                )
                c = order[other]
                order[other], order[position] = order[position], c

                w, l1, cross = free.w[c] + step[c], free.l1[c], hessian.cross[c]
                derivative = free.gradient[c] + free.ridge[c] * step[c] + hessian.product(c, moved)
                derivative += cross * shift
                curvature = hessian.diagonal[c] + free.ridge[c] + 1e-300
                curvature = max(curvature - cross * softness * cross, 1e-6 * curvature)
                new = soft_threshold(w - derivative / curvature, l1 / curvature)
                violation = abs(derivative + l1 * np.sign(w)) if w else abs(derivative) - l1
                slack += abs(w) * violation
                if is_one_sided and l1:
                    violation = abs(derivative) - l1
                    new = w - _OVERSHOOT * np.sign(derivative) * violation / curvature if violation > 0 else w
                violation *= free.unit[c]
                change = (new - free.w[c]) - step[c] if new != w else 0.0
                step[c] = new - free.w[c] if change else step[c]
                if change:
                    hessian.push(c, change, moved)
                    shift -= change * cross * softness
                entries += hessian.work(c) * (1 + (change != 0))

                gain += curvature * change * change
                if violation > 0:
                    total, squares, worst = total + violation, squares + violation**2, max(worst, violation)
                if violation < -margin:  # it is zero, and far from wanting to move
                    ends[g] -= 1
                    order[position], order[ends[g]] = order[ends[g]], c
                else:
                    position += 1
            if shift:
                step[intercept] += shift
                hessian.push(intercept, shift, moved)
            is_whole &= ends[g] == groups.starts[g + 1]
        first_gain = gain if sweep == 0 else first_gain
        margin, all_gains = worst if len(steps) > 1 else worst / n_rows, all_gains + gain / 2
        is_one_sided |= slack + all_gains < stop.slack
        if not all_gains <= stop.most_gain:
            return 0, entries
        if (
            gain <= stop.forcing * first_gain
            or total <= stop.total
            or squares <= stop.squares
            or worst <= stop.worst
        ):
            if is_whole:
                return sweep + 1, entries
            for g in range(len(ends)):
                ends[g] = groups.starts[g + 1]
            margin = np.inf
        if len(steps) > 1 and not is_one_sided:
            _extrapolate(hessian, free, steps, moves, _NOISE * all_gains)
        if moves.itemsize == 4 and gain < _NOISE_32 * (all_gains - emptied_at):
            entries, emptied_at = entries + _empty(hessian, free.gradient, moves), all_gains
    return stop.max_sweeps, entries


@inline
def _empty(hessian: Hessian, gradient: Floats, moves: Floats) -> int:
    """Add the step's effect so far to the gradient, and count from zero again. Returns the entries read."""
    entries = 0
    for c in range(len(gradient)):
        gradient[c] += hessian.product(c, moves[0])
        entries += hessian.work(c)
    for row in range(min(len(moves), 2)):
        for at in range(moves.shape[1]):
            moves[row, unsigned(at)] = 0
    return entries


@inline
def _extrapolate(hessian: Hessian, free: Coordinates, steps: Floats, moves: Floats, noise: float) -> None:
    """Go on to the model's minimum over the plane of the last two moves, as conjugate gradients would.

    steps[1] is where the last sweep began, and steps[2] the move before that. Zeros stay where they
    are, and so do the coordinates that a first attempt would take across zero.
    """
    count, (now, last, earlier) = len(free.w), (steps[0], steps[1], steps[2])
    _take_difference(steps)
    _take_difference(moves)
    a = b = 0.0
    for attempt in range(_ATTEMPTS):
        is_changed = attempt == 0
        for c in range(count):
            w = free.w[c] + now[c]
            if free.l1[c] and (w == 0 or w * (w + a * last[c] + b * earlier[c]) < 0):
                for row in range(1, 3):
                    if steps[row, c]:
                        hessian.push(c, -steps[row, c], moves[row])
                        steps[row, c], is_changed = 0.0, True
        if not is_changed:
            break
        a, b = _plane_minimum(free, steps, hessian.forms(steps, moves), noise)
    length = 1.0
    for c in range(count):
        w, move = free.w[c] + now[c], a * last[c] + b * earlier[c]
        if free.l1[c] and w * (w + move) < 0:
            length = min(length, -w / move)
    _move(steps, length * a, length * b)
    _move(moves, length * a, length * b)


@inline
def _take_difference(vectors: Floats) -> None:
    for at in range(vectors.shape[1]):
        vectors[1, unsigned(at)] = vectors[0, unsigned(at)] - vectors[1, unsigned(at)]


@inline
def _move(vectors: Floats, a: float, b: float) -> None:
    now, last, earlier = vectors[0], vectors[1], vectors[2]
    first, second = vectors.dtype.type(a), vectors.dtype.type(b)
    for at in range(len(now)):
        i = unsigned(at)
        move = first * last[i] + second * earlier[i]
        now[i], last[i], earlier[i] = now[i] + move, now[i] + move, last[i] + move


@inline
def _plane_minimum(free: Coordinates, steps: Floats, forms: Forms, noise: float) -> tuple[float, float]:
    """The multiples of steps[1] and steps[2] at which the model is least, while no sign changes."""
    g1, g2, h11, h22, h12 = forms
    for c in range(len(free.w)):
        step, first, second, ridge = steps[0, c], steps[1, c], steps[2, c], free.ridge[c]
        derivative = free.gradient[c] + ridge * step + free.l1[c] * np.sign(free.w[c] + step)
        g1, g2 = g1 + first * derivative, g2 + second * derivative
        h11, h22, h12 = (
            h11 + ridge * first * first,
            h22 + ridge * second * second,
            h12 + ridge * first * second,
        )
    if not h11 > noise:
        return 0.0, 0.0
    determinant = h11 * h22 - h12 * h12
    if not (h22 > noise and determinant > 1e-6 * h11 * h22):
        return -g1 / h11, 0.0
    return (h12 * g2 - h22 * g1) / determinant, (h12 * g1 - h11 * g2) / determinant

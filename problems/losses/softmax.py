"""The multinomial loss, log Σ exp(scores) − the target's score."""

import math
from typing import NamedTuple

from problems.arrays import Floats, Integers, unsigned
from problems.jit.decorators import inline, method, with_methods
from problems.jit.simd import SIMD_WIDTH, add_to, load, spread, store, total
from problems.losses.elementary import exp, log1p, log1p_of_fraction

_LONGEST_ODDS = 1e8  # against the target. Beyond them a row is shifted by its top score, to lose no digits


@with_methods
class Softmax(NamedTuple):
    """Its curvatures are the classes' probabilities."""

    targets: Integers
    outputs: int
    reference_score: float  # 0 for a reference class, which has no output of its own; else −∞

    @method
    def width(self) -> int:
        return self.outputs

    @method
    def evaluate(self, i: int, at: int, scores: Floats, derivatives: Floats, curvatures: Floats) -> float:
        target = self.targets[unsigned(i)]
        has_output = target < self.outputs
        top = self.reference_score
        for k in range(self.outputs):
            top = max(top, scores[unsigned(at + k)])
        # The other classes are summed apart from the target, or a tiny loss would round to zero.
        others = exp(self.reference_score - top) if has_output else 0.0
        for k in range(self.outputs):
            odds = curvatures[unsigned(at + k)] = exp(scores[unsigned(at + k)] - top)
            others += 0.0 if k == target else odds
        deficit = top - (scores[unsigned(at + target)] if has_output else 0.0)
        partition = others + (curvatures[unsigned(at + target)] if has_output else exp(-deficit))
        share = 1.0 / partition
        for k in range(self.outputs):
            probability = curvatures[unsigned(at + k)] = curvatures[unsigned(at + k)] * share
            derivatives[unsigned(at + k)] = -others * share if k == target else probability
        return log1p_of_fraction(others) if deficit == 0 and others < 1 else deficit + math.log(partition)

    @method
    def evaluate_run(
        self, start: int, count: int, weights: Floats, curvatures: Floats, b_gradient: Floats, scratch: Floats
    ) -> float:
        """A row has too few classes to fill the vector units, so each stage goes through all the rows.

        The odds are taken against the target, which spares the search for the top score.
        """
        width, scores, derivatives = self.outputs, scratch[0], scratch[1]
        others, losses = scratch[3], scratch[4]
        targets, odds, value = self.targets[start:], derivatives, 0.0
        for r in range(count):
            target = unsigned(r * width + min(targets[unsigned(r)], width - 1))
            has_output = targets[unsigned(r)] < width
            own = scores[target] if has_output else 0.0
            for k in range(0, width, SIMD_WIDTH):
                store(odds, r * width + k, width - k, load(scores, r * width + k, width - k) + spread(-own))
            odds[target] = -math.inf if has_output else scores[target]
            others[unsigned(r)] = self.reference_score - own if has_output else -math.inf
        _exponentiate(odds, count * width)
        _exponentiate(others, count)
        for r in range(count):
            sums = spread(0.0)
            for k in range(0, width, SIMD_WIDTH):
                sums = sums + load(odds, r * width + k, width - k)
            others[unsigned(r)] += total(sums)
        for r in range(count):
            losses[unsigned(r)] = log1p(others[unsigned(r)])
        for r in range(count):
            at, weight, share = r * width, weights[unsigned(start + r)], 1 / (1 + others[unsigned(r)])
            if not others[unsigned(r)] < _LONGEST_ODDS:
                value += weight * self.evaluate(start + r, at, scores, derivatives, curvatures)
                for k in range(width):
                    derivatives[unsigned(at + k)] *= weight
                continue
            value += weight * losses[unsigned(r)]
            for k in range(0, width, SIMD_WIDTH):
                probabilities = load(odds, at + k, width - k) * spread(share)
                store(curvatures, at + k, width - k, probabilities)
                store(derivatives, at + k, width - k, probabilities * spread(weight))
            if targets[unsigned(r)] < width:
                target = unsigned(at + targets[unsigned(r)])
                curvatures[target], derivatives[target] = share, -others[unsigned(r)] * share * weight
        for k in range(0, width, SIMD_WIDTH):
            sums = spread(0.0)
            for r in range(count):
                sums = sums + load(derivatives, r * width + k, width - k)
            add_to(b_gradient, k, width - k, sums)
        return value


@inline
def _exponentiate(vector: Floats, count: int) -> None:
    """In place. What would overflow stops short of it, and NaN stays."""
    for at in range(count):
        x = vector[unsigned(at)]
        vector[unsigned(at)] = exp(100.0 if x > 100 else x)

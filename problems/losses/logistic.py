"""The logistic loss, log(1 + exp(−margin))."""

import math
from typing import NamedTuple

from problems.arrays import Floats
from problems.jit.decorators import method, with_methods
from problems.losses.elementary import exp, log1p_of_fraction, sigmoids


@with_methods
class Logistic(NamedTuple):
    """A binary loss; `problems.losses` explains its parts."""

    smoothness: float = 0.25
    trust_radius: float = 0.45  # more than the rule for curvatures gives: docs/method.md has a χ² argument
    at_zero: tuple[float, float] = (math.log(2), math.log(2))
    boundary: float = 0.0
    is_convex: bool = True
    saturates: bool = True

    @method
    def derivatives(self, score: float, positive: bool) -> tuple[float, float, float]:
        margin = score if positive else -score
        right, wrong = sigmoids(margin)
        value = log1p_of_fraction(exp(-abs(margin))) + (0.0 if margin > 0 else -margin)
        return value, -wrong if positive else wrong, right * wrong

    def probability(self, scores: Floats) -> Floats:
        from scipy.special import expit

        return expit(scores)

"""How far floating point may put a problem's values and gradients off. Every certificate allows for it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import norm

from problems.arrays import EPSILON, Floats
from problems.evaluation import LONGEST_RUN
from problems.family import Family

TOLERATED = 1e-10  # of F. Past it, `evaluate` computes the scores in double-double precision


class Rounding(NamedTuple):
    """The errors of one problem's sums, which add at random. `value` is always F at the point in question."""

    column_sizes: Floats
    n_samples: int
    family: Family
    fit_intercept: bool
    value_at_zero: float

    @property
    def of_sum(self) -> float:
        """Over the rows, relative to the sum of its terms' sizes."""
        return EPSILON * (2 + math.sqrt(self.n_samples) / 2)

    def of_gradient(self, value: float) -> float:
        """Of one entry, for each unit of its column's size."""
        return self.of_sum * self._derivative_size(value)

    def of_scores(self, w: Floats, precision: float = EPSILON) -> float:
        """The root mean square error of scores of this precision."""
        table = np.abs(w).reshape(-1, self.family.n_outputs)
        terms = self.column_sizes @ table[: len(self.column_sizes)] + self.fit_intercept * table[-1]
        return precision * math.hypot(*terms.tolist())

    def through_scores(self, w: Floats, value: float, precision: float = EPSILON) -> float:
        """How far such scores may put F(w) off."""
        error = self.of_scores(w, precision)
        return error * (self._derivative_size(value) + error)

    def of_losses(self, value: float) -> float:
        """How far working out the losses and adding them up may put F off."""
        return EPSILON * (4 + min(self.n_samples, LONGEST_RUN) / 8) * abs(value)

    def of_value(self, w: Floats, value: float) -> float:
        """Of the value that `evaluate` gave at w."""
        error = self.through_scores(w, value)
        if self.is_too_much(error, value):
            error = self.through_scores(w, value, EPSILON**2)
        return error + self.of_losses(value)

    def is_too_much(self, error: float, value: float) -> bool:
        """Whether large terms cancel so far that the scores need more precision."""
        return TOLERATED * max(value, self.value_at_zero) < error < math.inf

    def harmless_square(self) -> float:
        """Up to this ‖w‖², `through_scores` is too small to need working out."""
        return (0.1 * TOLERATED / EPSILON / math.hypot(1, norm(self.column_sizes))) ** 2

    def _derivative_size(self, value: float) -> float:
        """The derivatives' root mean square at most: a loss that is not negative has ℓ′² ≤ 2·smoothness·ℓ."""
        return math.sqrt(2 * self.family.smoothness * abs(value))

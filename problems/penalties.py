"""The penalty l1·‖w‖₁ + ½·l2·‖w‖², of which every named one is a case."""

import math
from numbers import Real
from typing import NamedTuple

import numpy as np

from problems.arrays import Floats
from problems.compiled import inline
from problems.errors import InputError, require_choice


class Penalty(NamedTuple):
    l1: float
    l2: float

    @classmethod
    def named(cls, name: str | None, C: float, l1_ratio: float | None, total_weight: float) -> "Penalty":
        require_choice("penalty", name, ("l2", "l1", "elasticnet", "none", None))
        if not (isinstance(C, Real) and C > 0):
            raise InputError(f"C must be a positive number; got {C!r}.")
        if name == "elasticnet" and not (isinstance(l1_ratio, Real) and 0 <= l1_ratio <= 1):
            raise InputError(f"The elastic net needs an l1_ratio from 0 to 1; got {l1_ratio!r}.")
        strength = 0.0 if name in ("none", None) else 1 / float(C) / total_weight
        if not math.isfinite(strength):
            raise InputError(f"C times the total weight is too small to compute with; C is {C!r}.")
        ratio = float(l1_ratio or 0) if name == "elasticnet" else float(name == "l1")
        return cls(strength * ratio, strength * (1 - ratio))

    def value(self, coef: Floats) -> float:
        # A term that is absent is skipped, since 0·∞ would spoil the sum.
        ridge = 0.5 * self.l2 * float(coef @ coef) if self.l2 else 0.0
        return ridge + self.l1 * float(np.abs(coef).sum()) if self.l1 else ridge


@inline
def soft_threshold(value: float, threshold: float) -> float:
    """The proximal step of threshold·|value|. It gives exact zeros, and keeps NaN."""
    return value - min(max(value, -threshold), threshold)

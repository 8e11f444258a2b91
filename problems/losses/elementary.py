"""exp and log1p as polynomials, which vectorise where the C library's do not. Good to a few ulps."""

import math
from typing import Any

import numpy as np

from problems.jit.decorators import inline, inline_in_order

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # k·high is exact
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(14))
_ATANH_SERIES = tuple(2 / (2 * power + 1) for power in range(16))


@inline_in_order
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Horner's rule on the even and odd powers apart, which halves the wait for one result."""
    square, even, odd = x * x, coefficients[-2], coefficients[-1]
    for power in range(len(coefficients) - 4, -1, -2):
        even = even * square + coefficients[power]
        odd = odd * square + coefficients[power + 1]
    return even + x * odd


@inline_in_order
def exp(x: float) -> float:
    """Good for x up to 700; zero where the result would be subnormal."""
    rounded = x * (1 / math.log(2)) + _ROUNDER
    twos = rounded - _ROUNDER
    power_of_two = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    result = _polynomial(_EXP_SERIES, x - twos * _LN2_HIGH - twos * _LN2_LOW) * power_of_two
    return 0.0 if x < -708.0 else result


@inline
def log1p_of_fraction(x: float) -> float:
    """log(1 + x) for 0 ≤ x ≤ 1, as 2·atanh(x / (2 + x))."""
    ratio = x / (2.0 + x)
    return ratio * _polynomial(_ATANH_SERIES, ratio * ratio)


@inline_in_order
def log1p(x: float) -> float:
    """log(1 + x) for a finite x ≥ 0. From 1 on, 1 + x is split into a power of two and the rest."""
    bits: Any = np.float64(1 + x).view(np.int64)
    rest = np.int64(bits & ((1 << 52) - 1) | (1023 << 52)).view(np.float64) - 1
    twos = np.int64((bits >> 52) | (1075 << 52)).view(np.float64) - (2.0**52 + 1023)
    return log1p_of_fraction(x if x < 1 else rest) + (0.0 if x < 1 else twos * math.log(2))


@inline
def sigmoids(x: float) -> tuple[float, float]:
    """σ(x) and σ(−x), each accurate however small."""
    small = exp(-abs(x))
    large = 1.0 / (1.0 + small)
    return (large, small * large) if x > 0 else (small * large, large)

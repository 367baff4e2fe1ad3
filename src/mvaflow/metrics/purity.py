"""The probability that a selected event is signal."""

import math

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Bounded


def bayes_purity(
    signal_efficiency: FloatArray, background_efficiency: FloatArray, prior: float
) -> FloatArray:
    """P(s | pass) = ε_s π / (ε_s π + ε_b (1 − π)); NaN where nothing passes."""
    signal = prior * signal_efficiency
    passing = signal + (1 - prior) * background_efficiency
    return np.divide(signal, passing, out=np.full(np.shape(passing), np.nan), where=passing > 0)


def purity(signal: Bounded, background: Bounded, correlation: float = 0.0) -> Bounded:
    """s/(s + b), where s and b are the selected yields, or each efficiency times its prior.

    The error is propagated linearly. The interval is Fieller's for s/b, with the variances recovered from
    the ends of the two intervals, so it stays sensible when either class has no event left.
    """
    s, b = signal.value, background.value
    if not s + b > 0:
        return Bounded(math.nan, math.nan, 0.0, 1.0)
    by_signal, by_background = (
        b / (s + b) * signal.error / (s + b),
        s / (s + b) * background.error / (s + b),
    )
    variance = by_signal**2 + by_background**2 - 2 * correlation * by_signal * by_background
    least_odds, least_inverse = (
        _least_ratio(*pair, correlation) for pair in ((signal, background), (background, signal))
    )
    low, high = least_odds / (1 + least_odds), 1 / (1 + least_inverse)
    error = math.sqrt(max(variance, 0.0)) if s > 0 and b > 0 else high - low
    return Bounded(s / (s + b), error, low, high)


def _least_ratio(top: Bounded, bottom: Bounded, correlation: float) -> float:
    """The R at which top − R·bottom is one standard deviation above zero."""
    if top.value <= 0 or top.low <= 0:
        return 0.0
    unit = top.value + bottom.high
    x, y = top.value / unit, max(bottom.value, 0.0) / unit
    down, up = x - top.low / unit, bottom.high / unit - y
    half_slope, constant = x * y - correlation * down * up, x * x - down * down
    return constant / (half_slope + math.sqrt(max(half_slope**2 - constant * (y * y - up * up), 0.0)))

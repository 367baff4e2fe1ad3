"""The expected significance of s signal over b background events.

σ = `relative` × b is the systematic uncertainty on b. Where a formula has no value, as for b ≤ 0, it is NaN.
"""

from collections.abc import Callable

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Measurement

_STEP = 1e-2
"""For numerical derivatives, in standard deviations."""


def _measurement(s: FloatArray, b: FloatArray, variance: FloatArray) -> FloatArray:
    """s/√(s + b + σ²), the inverse of a cross section's relative uncertainty."""
    return s / np.sqrt(s + b + variance)


def _discovery(s: FloatArray, b: FloatArray, variance: FloatArray) -> FloatArray:
    """s/√(b + σ²), for s ≪ b."""
    return s / np.sqrt(np.where(b > 0, b + variance, np.nan))


def _asimov(s: FloatArray, b: FloatArray, variance: FloatArray) -> FloatArray:
    """√(2[(s + b) ln(1 + sb/(b² + (s + b)σ²)) − (b²/σ²) ln(1 + σ²s/(b(b + σ²)))]).

    This is the median significance of the profile likelihood ratio test. For σ = 0 the second term is s.
    """
    b = np.where(b > 0, b, np.nan)
    first = (s + b) * np.log1p(s * b / (b * b + (s + b) * variance))
    second = np.where(variance > 0, b * b / variance * np.log1p(variance * s / (b * (b + variance))), s)
    return np.sign(s) * np.sqrt(2 * np.maximum(first - second, 0))


FORMULAS: dict[str, Callable[[FloatArray, FloatArray, FloatArray], FloatArray]] = {
    "s/sqrt(s+b)": _measurement,
    "s/sqrt(b)": _discovery,
    "asimov": _asimov,
}


def significance(formula: str, s: FloatArray, b: FloatArray, relative: float = 0.0) -> FloatArray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return FORMULAS[formula](s, b, np.square(relative * b))


def measure_significance(
    formula: str, s: Measurement, b: Measurement, relative: float, correlation: float = 0.0
) -> Measurement:
    """The significance, with the errors that the finite samples give s and b propagated linearly."""
    z = _around(formula, s, b, relative)
    by_signal, by_background = (z[1] - z[2]) / (2 * _STEP), (z[3] - z[4]) / (2 * _STEP)
    variance = by_signal**2 + by_background**2 + 2 * correlation * by_signal * by_background
    return Measurement(float(z[0]), float(np.sqrt(np.maximum(variance, 0))))


def unbiased_significance(formula: str, s: Measurement, b: Measurement, relative: float) -> float:
    """The significance without the bias ½(Z_ss σ_s² + Z_bb σ_b²) that its curvature gives it.

    With b estimated from n effective events, s/√b is too high by 3/8n on average.
    """
    z = _around(formula, s, b, relative)
    bias = (z[1:].sum() - 4 * z[0]) / (2 * _STEP**2)
    return float(z[0] * np.exp(-bias / z[0]) if z[0] > 0 else z[0])


def _around(formula: str, s: Measurement, b: Measurement, relative: float) -> FloatArray:
    """Z at (s, b), and then with s and b each moved up and down by a small step."""
    shifts = _STEP * np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]])
    return significance(formula, s.value + s.error * shifts[0], b.value + b.error * shifts[1], relative)

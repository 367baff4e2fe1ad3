"""The expected significance of s signal over b background events.

σ is the uncertainty on b. Where a formula has no value, as for b ≤ 0, it is NaN.
"""

from collections.abc import Callable

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Measurement

_STEP = 1e-3
"""For numerical derivatives, relative to s and b."""
_LARGEST_EXPANSION = 1 / 3
"""The relative error up to which an expansion to second order describes the bias."""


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


Formula = Callable[[FloatArray, FloatArray, FloatArray], FloatArray]
"""A function of s, b and σ²."""

FORMULAS: dict[str, Formula] = {
    "s/sqrt(s+b)": _measurement,
    "s/sqrt(b)": _discovery,
    "asimov": _asimov,
}


def punzi(sigmas: float) -> Formula:
    """s/(a/2 + √(b + σ²)), for a search at a standard deviations (arXiv:physics/0308063).

    With the signal's efficiency in place of s it is Punzi's figure, which needs no cross section.
    """
    return lambda s, b, variance: s / (sigmas / 2 + np.sqrt(np.maximum(b, 0) + variance))


def _function(formula: str | Formula) -> Formula:
    return FORMULAS[formula] if isinstance(formula, str) else formula


def significance(
    formula: str | Formula, s: FloatArray, b: FloatArray, relative: FloatArray | float = 0.0
) -> FloatArray:
    """With σ = `relative` × b."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return _function(formula)(s, b, np.square(relative * b))


def measure_significance(
    formula: str, s: Measurement, b: Measurement, systematic: float, correlation: float = 0.0
) -> Measurement:
    """The plain formula for σ = `systematic` × b, with the errors of s and b propagated linearly."""
    z, slopes, _ = _expansion(formula, s, b, systematic, 0.0)
    return Measurement(z, _propagated(slopes, correlation))


def quote_significance(
    formula: str | Formula,
    s: Measurement,
    b: Measurement,
    systematic: Measurement,
    correlation: float = 0.0,
    simulation_statistics: bool = True,
) -> Measurement:
    """The significance for σ² = (`systematic` × b)² + `b.error`², or without the second term.

    It is freed of the bias ½(Z_ss σ_s² + Z_bb σ_b²) that its curvature gives it: with b estimated from n
    effective events, s/√b is too high by 3/8n on average. Its error includes that of `systematic`.
    """
    statistical = b.error if simulation_statistics else 0.0
    z, slopes, bias = _expansion(formula, s, b, systematic.value, statistical)
    # Z is far from linear over a large error of the systematic, so the change is taken at its two ends.
    ends = max(systematic.value - systematic.error, 0.0), systematic.value + systematic.error
    change = max(abs(_expansion(formula, s, b, end, statistical)[0] - z) for end in ends)
    error = float(np.hypot(_propagated(slopes, correlation), change))
    return Measurement(z * float(np.exp(-bias / z)) if z > 0 else z, error)


def _propagated(slopes: FloatArray, correlation: float) -> float:
    return float(np.sqrt(np.maximum(np.square(slopes).sum() + 2 * correlation * slopes.prod(), 0)))


def _expansion(
    formula: str | Formula, s: Measurement, b: Measurement, systematic: float, statistical: float
) -> tuple[float, FloatArray, float]:
    """Z, its change for one error of s and of b, and its bias.

    The `statistical` uncertainty is that of a count, so its square follows b when b fluctuates.
    """
    errors = np.array([s.error, b.error])
    sizes = np.abs([s.value, b.value])
    steps = _STEP * np.where(sizes > 0, sizes, np.where(errors > 0, errors, 1.0))
    shifted_s = s.value + steps[0] * np.array([0, 1, 0, -1, 0])
    shifted_b = b.value + steps[1] * np.array([0, 0, 1, 0, -1])
    variance = np.square(systematic * shifted_b) + statistical**2 * (shifted_b / b.value if b.value else 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        z = _function(formula)(shifted_s, shifted_b, variance)
    up, down = z[1:3], z[3:]
    spreads = np.minimum(errors, _LARGEST_EXPANSION * sizes)
    bias = ((up + down - 2 * z[0]) * np.square(spreads / steps)).sum() / 2
    return float(z[0]), (up - down) / (2 * steps) * errors, float(bias)

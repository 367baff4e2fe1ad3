"""Means, widths and quantiles of weighted values, with each row's influence on them."""

import math
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.ranks import ascending
from mvaflow.metrics.sampling import Sampling

CENTRAL = np.array([0.16, 0.84])
"""The quantiles that bound the central 68%."""


@dataclass(frozen=True)
class Statistic:
    """A value, and each row's share in its fluctuation (see `Sampling`)."""

    value: float
    influence: FloatArray

    def measure(self, sampling: Sampling) -> Measurement:
        return Measurement(self.value, math.sqrt(sampling.variance(self.influence)))

    def over(self, other: "Statistic") -> "Statistic":
        """The quotient of two statistics of the same rows. NaN unless `other` is positive."""
        scale = other.value if other.value > 0 else math.nan
        value = self.value / scale
        return Statistic(value, (self.influence - value * other.influence) / scale)

    def __sub__(self, other: "Statistic") -> "Statistic":
        """The paired difference of two statistics of the same rows."""
        return Statistic(self.value - other.value, self.influence - other.influence)


def quantiles(values: FloatArray, weight: FloatArray, levels: FloatArray) -> FloatArray:
    """Weighted quantiles. Each value sits at the middle of its own weight, as in NumPy's 'hazen' method.

    Negative weights make the cumulative sum go back and forth. Sorting it (Chernozhukov's rearrangement)
    gives a rising curve that leans to neither side.
    """
    order = ascending(values)
    order = order if weight.all() else order[weight[order] != 0]
    share = weight[order] / weight.sum()
    return np.interp(levels, np.sort(np.cumsum(share) - share / 2), values[order])


def shares_below(values: FloatArray, weight: FloatArray) -> FloatArray:
    """The share of |w| below each row's value, plus half that at it. NaN where the value is missing."""
    _, index = np.unique(values, return_inverse=True)
    present = values == values
    at = np.bincount(index, np.abs(weight) * present)
    return np.where(present, (np.cumsum(at) - at / 2)[index] / (at.sum() or 1.0), np.nan)


def robust_centre_and_spread(values: FloatArray, weight: FloatArray) -> tuple[float, float]:
    """The median and the 68% half-width under |w|; or the mean distance, if most values are the same."""
    size = np.abs(weight)
    low, centre, high = quantiles(values, size, np.array([CENTRAL[0], 0.5, CENTRAL[1]]))
    return float(centre), float((high - low) / 2 or np.average(np.abs(values - centre), weights=size))


def mean(values: FloatArray, weight: FloatArray) -> Statistic:
    """Σwv / Σw."""
    share = weight / weight.sum()
    value = float((share * values).sum())
    return Statistic(value, share * (values - value))


def correlation(first: FloatArray, second: FloatArray, weight: FloatArray) -> Statistic:
    """Pearson's ρ. For standardised a and b, a row's influence is w (ab − ρ(a² + b²)/2)/Σw."""
    if weight.sum() > 0:
        share = weight / weight.sum()
        a, b = first - share @ first, second - share @ second
        if min(share @ a**2, share @ b**2) > 0:
            a, b = a / math.sqrt(share @ a**2), b / math.sqrt(share @ b**2)
            value = float(share @ (a * b))
            return Statistic(value, share * (a * b - value * (a**2 + b**2) / 2))
    return Statistic(math.nan, np.full(len(weight), math.nan))


def root_mean_square(values: FloatArray, weight: FloatArray) -> Statistic:
    """√(Σwv² / Σw), or NaN where negative weights make the sum negative."""
    square = mean(np.square(values), weight)
    root = math.sqrt(square.value) if square.value >= 0 else math.nan
    return Statistic(root, square.influence / (2 * root) if root else square.influence)


def half_width(values: FloatArray, weight: FloatArray) -> Statistic:
    """Half the distance between the 16% and the 84% quantile.

    A quantile fluctuates as the fraction of events below it does, over the density there. The density comes
    from the neighbouring quantiles, at Hall and Sheather's distance of 0.43 n^(−1/3).
    """
    share = weight / weight.sum()
    step = min(0.43 * float(np.square(share).sum()) ** (1 / 3), 0.15)
    below, ends, above = quantiles(values, weight, CENTRAL + np.array([[-step], [0], [step]]))
    low, high = (
        -slope * mean(values <= end, weight).influence
        for end, slope in zip(ends, (above - below) / (2 * step), strict=True)
    )
    return Statistic(float(ends[1] - ends[0]) / 2, (high - low) / 2)

"""How far estimates lie from the truth: bias, resolution and their kin, with weights and uncertainties.

A residual is relative, r = (estimate − truth)/truth, or absolute, estimate − truth. Their results go by
different names, so that nobody takes one for the other.
"""

import math
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.ranks import ascending
from mvaflow.metrics.sampling import Sampling, effective_events

CENTRAL = np.array([0.16, 0.84])
"""The quantiles that bound the central 68%."""
_FEW, _FEWEST_FOR_A_TAIL = 5, 100


@dataclass(frozen=True)
class Statistic:
    """A value, and each row's share in its fluctuation (see `Sampling`)."""

    value: float
    influence: FloatArray

    def measure(self, sampling: Sampling) -> Measurement:
        return Measurement(self.value, math.sqrt(sampling.variance(self.influence)))

    def __sub__(self, other: "Statistic") -> "Statistic":
        """The paired difference of two statistics of the same rows."""
        return Statistic(self.value - other.value, self.influence - other.influence)


def residuals(estimate: FloatArray, truth: FloatArray, relative: bool) -> FloatArray:
    difference = np.asarray(estimate, np.float64) - truth
    return difference / truth if relative else difference


def suits_relative(truth: FloatArray, weight: FloatArray) -> bool:
    """Whether the target is positive and keeps away from zero, so that r does not rest on a few events.

    It reaches towards zero, as a decay time does, if its 0.5% quantile is under half of its 5% quantile and
    under a fifth of its median. That is, unless ln y reaches nearly as far above its median as below: such a
    target spans decades.
    """
    if not truth.min() > 0:
        return False
    tail = min(max(0.005, 2.5 / len(truth)), 0.05)  # Two stray targets decide nothing.
    levels = np.array([tail, min(10 * tail, 0.5), 0.5, 1 - tail])
    lowest, low, middle, highest = np.log(quantiles(truth, np.abs(weight), levels))
    reaches_zero = low - lowest > math.log(2) and middle - lowest > math.log(5)
    return bool(not reaches_zero or highest - middle > 0.75 * (middle - lowest))


def quantiles(values: FloatArray, weight: FloatArray, levels: FloatArray) -> FloatArray:
    """Weighted quantiles. Each value sits at the middle of its own weight, as in NumPy's 'hazen' method.

    Negative weights make the cumulative sum go back and forth. Sorting it (Chernozhukov's rearrangement)
    gives a rising curve that leans to neither side.
    """
    order = ascending(values)
    order = order if weight.all() else order[weight[order] != 0]
    share = weight[order] / weight.sum()
    return np.interp(levels, np.sort(np.cumsum(share) - share / 2), values[order])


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


def mean_ratio(estimate: FloatArray, truth: FloatArray, weight: FloatArray) -> Statistic:
    """⟨estimate⟩/⟨truth⟩, which is what a sum over events is off by."""
    above, below = mean(estimate, weight), mean(truth, weight)
    scale = below.value if below.value > 0 else math.nan
    value = above.value / scale
    return Statistic(value, (above.influence - value * below.influence) / scale)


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


def rests_on_few(values: FloatArray, weight: FloatArray) -> bool:
    """Whether so few events set the root mean square that the sample cannot tell its error.

    The five largest then hold over 7% of Σ|w|v², and three times what they would for a Gaussian. In such a
    tail, rarer events that the sample lacks may count for more than all that it has.
    """
    if (n := effective_events(weight)) < _FEWEST_FOR_A_TAIL:
        return False
    squares = np.abs(weight) * np.square(values)
    gaussian = 2 * _FEW * math.log(n / _FEW) / n
    return bool(np.partition(squares, -_FEW)[-_FEW:].sum() > max(3 * gaussian, 0.07) * squares.sum())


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


def scaled(resolution: Statistic, bias: Statistic) -> Statistic:
    """resolution/(1 + bias), which no rescaling of the estimates changes. NaN unless 1 + bias > 0."""
    scale = 1 + bias.value if bias.value > -1 else math.nan
    value = resolution.value / scale
    return Statistic(value, (resolution.influence - value * bias.influence) / scale)


def bias_and_resolution(r: FloatArray, weight: FloatArray, relative: bool) -> dict[str, Statistic]:
    """The residuals' mean and standard deviation, by their names in summary.json."""
    centre = mean(r, weight)
    spread = root_mean_square(r - centre.value, weight)
    if relative:
        return {"bias": centre, "resolution": spread, "scaled_resolution": scaled(spread, centre)}
    return {"mean_residual": centre, "residual_std": spread}


def merit(estimate: FloatArray, truth: FloatArray, weight: FloatArray, relative: bool) -> Statistic:
    """What regressors are ranked by: resolution/(1 + bias), or else the RMSE."""
    r = residuals(estimate, truth, relative)
    return (
        bias_and_resolution(r, weight, True)["scaled_resolution"] if relative else root_mean_square(r, weight)
    )


def statistics(
    estimate: FloatArray, truth: FloatArray, weight: FloatArray, relative: bool
) -> dict[str, Statistic]:
    """All figures of merit, by their names in summary.json."""
    r = residuals(estimate, truth, relative)
    found = bias_and_resolution(r, weight, relative) | {
        "half_width" if relative else "residual_half_width": half_width(r, weight),
        "rmse": root_mean_square(residuals(estimate, truth, relative=False), weight),
    }
    return found | {"mean_ratio": mean_ratio(estimate, truth, weight)} if relative else found


def measure(
    estimate: FloatArray, truth: FloatArray, sampling: Sampling, relative: bool
) -> dict[str, Measurement]:
    """`statistics`, each with its standard deviation."""
    found = statistics(estimate, truth, sampling.weight, relative)
    return {name: statistic.measure(sampling) for name, statistic in found.items()}

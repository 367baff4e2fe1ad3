"""How far estimates lie from the truth: bias, resolution and their kin, with weights and uncertainties.

A residual is relative, r = (estimate − truth)/truth, or absolute, estimate − truth. Their results go by
different names, so that nobody takes one for the other.
"""

import math

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.sampling import Sampling, effective_events
from mvaflow.metrics.weighted import (
    Statistic,
    half_width,
    mean,
    quantiles,
    root_mean_square,
)

_FEW, _FEWEST_FOR_A_TAIL = 5, 100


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


def mean_ratio(estimate: FloatArray, truth: FloatArray, weight: FloatArray) -> Statistic:
    """⟨estimate⟩/⟨truth⟩, which is what a sum over events is off by."""
    return mean(estimate, weight).over(mean(truth, weight))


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


def scaled(resolution: Statistic, bias: Statistic) -> Statistic:
    """resolution/(1 + bias), which no rescaling of the estimates changes. NaN unless 1 + bias > 0."""
    return resolution.over(Statistic(1 + bias.value, bias.influence))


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

"""A few values that lie so far from all others that they would set a mean or a standard deviation."""

import math

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, thinned
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.moments import extremes
from mvaflow.metrics.weighted import quantiles

_TAIL = 0.01
_REACH = 10
"""A wild value lies this many lengths of the central range beyond it."""
_FEWEST_VALUES = 20
_ENOUGH_VALUES = 20_000
_FIRST_LOOK = 1000


def central_range(values: FloatArray, weight: FloatArray) -> tuple[float, float]:
    """From the 1% to the 99% quantile: of the events, of |w| or of the distinct values, whichever is widest.

    So it holds a rare class, light events, and the tail of a quantity that is nearly always zero. It always
    leaves out two events at each end, unless there are very few.
    """
    present = ~np.isnan(values) & (weight != 0)
    values, size = (thinned(array[present], _ENOUGH_VALUES).astype(np.float64) for array in (values, weight))
    if len(values) < _FEWEST_VALUES:
        return (values.min(), values.max()) if len(values) else (0.0, 0.0)
    tail = max(_TAIL, 2.5 / len(values))
    ends = [*quantiles(values, np.abs(size), np.array([tail, 1 - tail]))]
    for ordered in (np.sort(values), np.unique(values)):
        skipped = min(math.ceil(tail * len(ordered)) + 1, (len(ordered) - 1) // 2, int(tail * len(values)))
        ends += [ordered[skipped], ordered[-1 - skipped]]
    return float(min(ends)), float(max(ends))


def is_wild(values: FloatArray, low: float, high: float) -> BoolArray:
    """For the central range from `low` to `high`. Beside a constant, no value is."""
    reach = _REACH * (high - low) or math.inf
    return (values < low - reach) | (values > high + reach)


def tame_limits(data: TrainingSet) -> tuple[FloatArray, FloatArray]:
    """For each feature with wild values, its central range tripled. The other limits are infinite.

    Values are not wild but the end of a long tail if most of their events have an extreme target too.
    """
    limits = np.full((2, data.x.shape[1]), [[-np.inf], [np.inf]])
    for j in _suspects(data.x):
        low, high = central_range(data.x[:, j], data.weight)
        if (wild := is_wild(data.x[:, j], low, high) & (data.weight != 0)).any():
            least, most = central_range(data.y, data.weight)
            if np.mean((data.y[wild] < least) | (data.y[wild] > most)) <= 0.5:
                limits[:, j] = 2 * low - high, 2 * high - low
    return limits[0], limits[1]


def _suspects(x: FloatArray) -> list[int]:
    """The columns that may have wild values, found without sorting all events."""
    some = np.sort(thinned(x, _FIRST_LOOK).astype(np.float64), axis=0)
    n_present, columns = np.count_nonzero(~np.isnan(some), axis=0), np.arange(x.shape[1])
    low, high = some[n_present // 5, columns], some[n_present * 4 // 5, columns]
    reach = _REACH * (high - low)
    least, greatest = extremes(x)
    within = (least >= low - reach) & (greatest <= high + reach)
    return np.flatnonzero(~within).tolist()

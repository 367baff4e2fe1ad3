"""The range in which a regressor has seen events: of each feature, and along the target's trend."""

from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray, thinned
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.moments import extremes, mean_and_deviation
from mvaflow.learning.wild_values import central_range, tame_limits
from mvaflow.metrics.weighted import quantiles
from mvaflow.models.base import Model, predict
from mvaflow.models.composite import Pipeline
from mvaflow.models.linear import Linear
from mvaflow.models.regression import Outside
from mvaflow.models.transforms import Impute, Standardise

_OUTERMOST = 5
"""The range reaches as far beyond the last value as that lies beyond this many others. So it ends at a hard
edge, and leaves room for the next events of a thin tail."""
_ENOUGH_EVENTS = 5000
_ROUNDING = 1e-3
"""A share of the trend's range, which allows for features that come in another precision."""
_AT_AN_EDGE = 0.005
"""The share of the training events whose interval is open towards a hard edge of the target."""


def training_range(data: TrainingSet) -> Outside:
    """Wild values do not extend it."""
    x, y = (data.x, data.y) if data.weight.all() else (data.x[data.weight != 0], data.y[data.weight != 0])
    missing = np.isnan(x)
    complete = ~missing.any(axis=0) if missing.any() else np.ones(x.shape[1], bool)
    low, high = tame_limits(data)
    if np.isfinite(low).any():
        x = np.where((x < low) | (x > high), np.nan, x)
    trend = _trend(thinned(x, _ENOUGH_EVENTS), thinned(y, _ENOUGH_EVENTS))
    (first,), (last,) = _limits(predict(trend, x)[:, None])
    margin = _ROUNDING * (last - first)
    return Outside(*_limits(x), np.asarray(complete), trend, float(first - margin), float(last + margin))


def unbounded(data: TrainingSet, outside: Outside, upper: bool) -> Outside:
    """The events whose interval has no upper end, or no lower one.

    Where the training targets stop at a hard edge, all events from beyond it get estimates at that edge. No
    training event tells how far off they are. So the outermost events along the trend get no bound there.
    """
    if outside.trend is None:
        return outside
    sign, rows = 1 if upper else -1, np.flatnonzero(data.weight)
    trend, y = sign * predict(outside.trend, data.x, rows), sign * data.y[rows].astype(np.float64)
    weights, level = (np.ones(len(rows)), np.abs(data.weight[rows])), np.array(1 - _AT_AN_EDGE)
    start = max(float(quantiles(trend, weight, level)) for weight in weights)
    if len(outermost := y[trend > start]) < _OUTERMOST:
        return outside
    lower, middle, higher = np.quantile(outermost, [0.16, 0.5, 0.84])
    outer, last, edge = np.quantile(y, [0.7, 1 - _AT_AN_EDGE, 1 - _AT_AN_EDGE / 3])
    # In a thin tail, the last targets lie about as far apart as those of the outermost events do.
    if middle < outer or edge - last > (higher - lower) / 4:
        return outside
    if upper:
        return replace(outside, trend_high=min(start, outside.trend_high))
    return replace(outside, trend_low=max(-start, outside.trend_low))


def _trend(x: FloatArray, y: FloatArray) -> Model:
    """The plane that fits the target. Features that are each ordinary can add up to a value that is not."""
    ones = np.ones(len(y))
    centre, scale = mean_and_deviation(x, ones)
    impute, standardise = (
        Impute(centre, np.zeros(0, np.int64)),
        Standardise(centre, np.where(scale, scale, 1)),
    )
    y = np.clip(y.astype(np.float64), *central_range(y, ones))
    slopes = np.linalg.lstsq(standardise.apply(impute.apply(x)), y - y.mean(), rcond=1e-4)[0]
    return Pipeline((impute, standardise), Linear(slopes, 0.0))


def _limits(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each column's extremes, with their margins."""
    some, columns = np.sort(thinned(x, _ENOUGH_EVENTS).astype(np.float64), axis=0), np.arange(x.shape[1])
    last = np.maximum(np.count_nonzero(~np.isnan(some), axis=0) - 1, 0)
    k = np.minimum(_OUTERMOST, last // 2)
    below, above = np.nan_to_num([some[k, columns] - some[0], some[last, columns] - some[last - k, columns]])
    low, high = extremes(x)
    # An edge must hold its own events, also where they come in another precision.
    rounding = np.finfo(np.float32).eps * np.abs([low, high])
    return low - below - rounding[0], high + above + rounding[1]

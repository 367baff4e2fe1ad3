"""Rising curves that turn a score for each class into probabilities that sum to one."""

import numpy as np
from scipy.optimize import minimize

from mvaflow.arrays import FloatArray
from mvaflow.metrics.sampling import effective_events
from mvaflow.models.composite import sigmoid, softmax
from mvaflow.models.transforms import Interpolate

_LEVELS = sigmoid(np.array([-6, -4.5, -3, -2, -1.2, -0.6, -0.2, 0.2, 0.6, 1.2, 2, 3, 4.5, 6]))
"""The knots are these quantiles of a score, in equal parts of its class and of the rest, and its ends."""
_RISE = (1e-3, 30.0)
"""From one knot to the next. The least keeps the order of the scores."""
_TYPICAL_RISE = 3.0
"""The width of a Gaussian prior on each rise, which keeps it finite where the classes do not overlap."""
_LEAST_GAP = 1e-9
"""Between knots, relative to the scores' size. Closer ones, such as equal votes that were summed in another
order, differ by rounding. A rise between them would be a step that an export can take on its other side."""


def calibration_curves(scores: FloatArray, y: FloatArray, weight: FloatArray) -> Interpolate:
    """The curves gₖ, straight between knots, with which softmax(gₖ(scores[:, k])) has the least log loss."""
    labels = y.astype(np.intp)
    knots = [_knots(column, labels == k, np.abs(weight)) for k, column in enumerate(scores.T)]
    # A curve is a constant plus a rise times each ramp, which goes from 0 to 1 between two knots.
    ramps = [
        np.column_stack([np.ones(len(y)), np.clip((column[:, None] - at[:-1]) / np.diff(at), 0, 1)])
        for column, at in zip(scores.T, knots, strict=True)
    ]
    starts = np.cumsum([0, *map(len, knots)])
    is_rise = ~np.isin(np.arange(starts[-1]), starts)
    share, events = weight / weight.sum(), np.arange(len(y))
    prior = is_rise / (_TYPICAL_RISE**2 * effective_events(weight))
    # Ramps about their means are far less correlated with the constant, which speeds the descent up.
    means = [np.append(0.0, np.average(ramp[:, 1:], 0, np.abs(weight))) for ramp in ramps]
    ramps = [ramp - mean for ramp, mean in zip(ramps, means, strict=True)]

    def objective(point: FloatArray) -> tuple[float, FloatArray]:
        parts = np.split(point, starts[1:-1])
        p = softmax(np.array([ramp @ part for ramp, part in zip(ramps, parts, strict=True)]).T)
        loss = -share @ np.log(p[events, labels])
        p[events, labels] -= 1
        gradient = np.concatenate([(share * slope) @ ramp for slope, ramp in zip(p.T, ramps, strict=True)])
        return loss + prior @ point**2 / 2, gradient + prior * point

    bounds = [_RISE if rise else (-np.inf, np.inf) for rise in is_rise]
    found = minimize(objective, is_rise * 0.5, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    parts = np.split(found, starts[1:-1])
    values = [np.cumsum(part) - mean @ part for part, mean in zip(parts, means, strict=True)]
    return Interpolate(tuple(knots), tuple(values))


def _knots(score: FloatArray, own: FloatArray, size: FloatArray) -> FloatArray:
    size = size / np.where(own, size[own].sum(), size[~own].sum())
    knots = np.quantile(score, [0, *_LEVELS, 1], weights=size, method="inverted_cdf")
    knots = knots[np.diff(knots, prepend=-np.inf) > _LEAST_GAP * abs(knots[1:-1]).max()]
    return knots if len(knots) > 1 else knots[0] + np.array([0.0, 1.0 + abs(knots[0])])

"""Inputs for a network that is safe from long tails.

A network goes on in a straight line beyond its training events. If its output is a logarithm, one far-out
event would get an estimate that is exponentially wrong.
"""

import numpy as np

from mvaflow.arrays import FloatArray, thinned
from mvaflow.learning.preparation import Prepared, standardise
from mvaflow.models.transforms import Interpolate

_KNOTS = 400
_MARGIN = 0.25
"""How far the knots reach beyond the training events, as a share of their compressed range."""


def compress(prepared: Prepared) -> Prepared:
    """Each feature becomes asinh((x − centre)/scale), standardised, and stops well beyond its range."""
    knots, values = zip(*map(_table, prepared.data.x.T), strict=True)
    return standardise(prepared.then(Interpolate(knots, values), prepared.renamed("compressed")))


def _table(column: FloatArray) -> tuple[FloatArray, FloatArray]:
    ends = np.array([np.fmin.reduce(column), np.fmax.reduce(column)], np.float64)
    if not ends[0] < ends[1]:
        return np.array([0.0, 1.0]), np.zeros(2)
    some = thinned(column[~np.isnan(column)], 100_000).astype(np.float64)
    lowest, low, middle, high, highest = np.quantile(some, [0.02, 0.16, 0.5, 0.84, 0.98])
    if middle > 0 and lowest > -0.2 * middle and highest - middle > 2 * (middle - lowest):
        # An energy, say: a logarithm, but for the values near zero.
        centre, scale = 0.0, np.quantile(some[some > 0], 0.16)
    else:
        centre, scale = middle, 1.5 * (high - low) or np.ptp(ends)
    first, last = np.arcsinh((ends - centre) / scale)
    margin = _MARGIN * (last - first)
    knots = np.unique(centre + scale * np.sinh(np.linspace(first - margin, last + margin, _KNOTS)))
    return knots, np.arcsinh((knots - centre) / scale)

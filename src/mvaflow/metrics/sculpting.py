"""Measures how a cut changes the shape of a variable: by how much its efficiency depends on that variable."""

import numpy as np
from scipy.special import chdtrc

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.metrics.records import ShapeChange
from mvaflow.metrics.sampling import Sampling

_MOST_BINS = 20
_EVENTS_PER_BIN = 20
"""The effective events that should pass, and fail, in each bin for χ² to have its distribution."""


def shape_change(quantile: FloatArray, passed: BoolArray, sampling: Sampling) -> ShapeChange:
    """Compares the efficiencies εⱼ in bins of equal weight; missing values have a bin of their own.

    The measure is the standard deviation of εⱼ/ε, without what chance alone would give. The test is
    χ² = Σ(εⱼ − ε̄)²/σⱼ². Each σⱼ² is the bin's share of the whole variance, by its Σw², so that a bin in which
    nothing passes has an error too.
    """
    events = min(sampling.effective_events(passed), sampling.effective_events(~passed))
    n_bins = int(np.clip(events // _EVENTS_PER_BIN, 2, _MOST_BINS))
    bins = np.where(np.isnan(quantile), n_bins, np.minimum(quantile * n_bins, n_bins - 1)).astype(np.intp)
    weight = sampling.weight / sampling.weight.sum()
    efficiency = float((weight * passed).sum())
    share = np.bincount(bins, weight)
    filled = share > 0
    variance = sampling.squares_in(bins, weight * (passed - efficiency)).sum()
    if filled.sum() < 2 or not (events and efficiency > 0 and variance):
        return ShapeChange(0.0, 0.0, 1.0, efficiency, efficiency)
    squares, share = sampling.squares_in(bins, weight)[filled], share[filled]
    by_bin = np.bincount(bins, weight * passed)[filled] / share
    variances = variance * squares / squares.sum() / share**2
    chi2 = (np.square(by_bin - np.average(by_bin, weights=1 / variances)) / variances).sum()
    deviations, noise = np.square(by_bin / efficiency - 1), variances * (1 - share) / efficiency**2
    spread = max(float((share * (deviations - noise)).sum()), 0.0)
    spread_error = np.sqrt((share**2 * noise * (2 * noise + 4 * np.maximum(deviations - noise, 0))).sum())
    return ShapeChange(
        value=spread**0.5,
        error=float((spread + spread_error) ** 0.5 - spread**0.5),
        p_value=float(chdtrc(len(share) - 1, chi2)),
        lowest_efficiency=float(by_bin.min()),
        highest_efficiency=float(by_bin.max()),
    )

"""Weighted histograms, and what follows from them."""

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.metrics.edges import bin_edges, bin_numbers, class_members
from mvaflow.metrics.efficiency import efficiency
from mvaflow.metrics.measurement import Bounded
from mvaflow.metrics.records import Histogram
from mvaflow.metrics.sampling import Sampling
from mvaflow.parallel import blocks


def histogram(values: FloatArray, sampling: Sampling, edges: FloatArray) -> Histogram:
    """The errors are √Σw², with the rows of one collision in one bin added first."""
    if (missing := np.isnan(values)).any():
        values, sampling = values[~missing], sampling.take(~missing)
    n_bins, total = len(edges) - 1, sampling.weight.sum()
    if not total > 0:
        return Histogram(np.zeros(n_bins), np.zeros(n_bins))
    bins, weight = sampling.by_collision_in(bin_numbers(values, edges), sampling.weight / total)
    return Histogram(np.bincount(bins, weight, n_bins), np.sqrt(np.bincount(bins, weight * weight, n_bins)))


def efficiency_ratio(
    values: FloatArray, passed: BoolArray, sampling: Sampling, edges: FloatArray
) -> Histogram:
    """Each bin's efficiency over that of all events, which is the shape after a cut over the shape before it.

    The error is that of the bin's efficiency, and at least that of one event. NaN in a bin without weight.
    """
    n_bins, total = len(edges) - 1, sampling.weight.sum()
    overall = sampling.weight @ passed / total if total > 0 else 0.0
    if (missing := np.isnan(values)).any():
        values, passed, sampling = values[~missing], passed[~missing], sampling.take(~missing)
    if not (overall > 0 and len(values)):
        return Histogram(np.full(n_bins, np.nan), np.full(n_bins, np.nan))
    bins, weight = bin_numbers(values, edges), sampling.weight
    before = np.bincount(bins, weight, n_bins)
    before = np.where(before > 0, before, np.nan)
    found = np.bincount(bins, weight * passed, n_bins) / before
    seen = sampling.squares_in(bins, weight * (passed - found[bins]), n_bins)
    one_event = np.bincount(bins, weight * weight, n_bins) / np.bincount(bins, minlength=n_bins).clip(1)
    variance = np.maximum(seen, one_event)
    return Histogram(found / overall, np.sqrt(variance) / before / overall)


def separation(values: FloatArray, y: IntArray | BoolArray, weight: FloatArray) -> float:
    """⟨S²⟩ = Σ var(s)/mean(s) / K over the bins, where s holds the K classes' shares in a bin.

    It is 0 for equal shapes and 1 for no overlap. For two classes it is ½ Σ (s − b)²/(s + b).
    """
    members = class_members(y)
    edges = bin_edges(values, int(np.clip(np.sqrt(min(among.sum() for among in members)) / 2, 2, 40)))
    shares = np.maximum(
        [histogram(values[among], Sampling(weight[among]), edges).share for among in members], 0
    )
    shares = shares[np.ix_(shares.any(axis=1), shares.any(axis=0))]
    return float((shares.var(axis=0, ddof=1) / shares.sum(axis=0)).sum()) if len(shares) > 1 else 0.0


def correlations(x: FloatArray, weight: FloatArray) -> FloatArray:
    """Pearson's coefficients, each pair over the events that have both. NaN for a constant feature."""
    lowest, share = np.fmin.reduce(x, axis=0), weight / np.abs(weight).sum()
    total, sums, squares, products = np.zeros((4, x.shape[1], x.shape[1]))
    with np.errstate(divide="ignore", invalid="ignore"):
        for rows in blocks(len(x), 1024):
            present = ~np.isnan(x[rows])
            centred = np.where(present, x[rows].astype(np.float64) - lowest, 0.0)
            weighted = present * share[rows, None]
            total += weighted.T @ present.astype(np.float64)
            sums += centred.T @ weighted
            squares += np.square(centred).T @ weighted
            products += (centred * weighted).T @ centred
        mean = sums / total
        variance, covariance = squares / total - mean**2, products / total - mean * mean.T
        spread = np.sqrt(np.where(variance > 1e-12 * mean**2, variance, np.nan))
        return np.clip(covariance / (spread * spread.T), -1, 1)


def calibration(
    probability: FloatArray, is_signal: BoolArray, balanced: Sampling, n_bins: int = 10
) -> list[tuple[float, Bounded]]:
    """The mean score and the fraction of signal, in each bin of the score with 5 effective events or more."""
    return fractions_in_bins(
        probability, bin_numbers(probability, np.linspace(0, 1, n_bins + 1)), is_signal, balanced
    )


def fractions_in_bins(
    values: FloatArray, bins: IntArray, passed: BoolArray, sampling: Sampling
) -> list[tuple[float, Bounded]]:
    """The mean value and the fraction that passes, in each bin from 0 with 5 effective events or more."""
    points, n_bins = [], int(bins.max()) + 1
    bins = bins.astype(np.min_scalar_type(-n_bins - 1))  # Each bin's search reads them all.
    for index in range(n_bins):
        rows = np.flatnonzero(bins == index)
        part = sampling.in_bin(rows)
        if part.effective_events() >= 5:
            mean = np.average(values[rows], weights=part.weight)
            points.append((float(mean), efficiency(passed[rows], part)))
    return points

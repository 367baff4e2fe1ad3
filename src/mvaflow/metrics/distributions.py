"""Weighted histograms, and what follows from them."""

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray, thinned
from mvaflow.metrics.efficiency import efficiency
from mvaflow.metrics.measurement import Bounded
from mvaflow.metrics.records import Histogram
from mvaflow.metrics.sampling import Sampling
from mvaflow.parallel import blocks

_ENOUGH_FOR_A_RANGE = 100_000
_SMALLEST_PROBABILITY = 1e-12
_PILE = 0.3
"""A bin with a larger share of a class hides how that class is distributed."""


def bin_edges(values: FloatArray, n_bins: int | None = None, tail: float = 0.002) -> FloatArray:
    """Equal bins over all but the far tails, by default 10 to 40. A few whole numbers get a bin each."""
    n_bins = n_bins or bins_for(len(values))
    values = thinned(values, _ENOUGH_FOR_A_RANGE).astype(np.float64)
    values = values[np.abs(values) < 1e300]
    if not len(values):
        return np.array([-0.5, 0.5])
    low, high = np.quantile(values, [tail, 1 - tail], method="nearest")
    if low == high:
        low, high = values.min(), values.max()
    if max(-low, high) < 2**40 and (values == np.rint(values)).all():
        width = np.ceil((high - low + 1) / n_bins)
        return np.arange(low - 0.5, high + width, width)
    if high - low <= 1e-12 * abs(high):
        return np.array([low - abs(low) / 2, high + abs(high) / 2]) if low else np.array([-0.5, 0.5])
    return np.linspace(low, high, n_bins + 1)


def _members(y: IntArray | BoolArray) -> list[BoolArray]:
    """The rows of each of the two or more classes that `y` numbers."""
    return [y == label for label in range(max(int(y.max()), 1), -1, -1)]


def class_edges(values: FloatArray, y: IntArray | BoolArray) -> FloatArray:
    """`bin_edges` for several classes, where a larger one cannot push a smaller into the tails."""
    members = [np.flatnonzero(among) for among in _members(y)]
    classes = [values[thinned(rows, _ENOUGH_FOR_A_RANGE // len(members))] for rows in members]
    size = max(map(len, classes))
    alike = np.concatenate([np.resize(own, size) for own in classes])
    return bin_edges(alike, bins_for(2 * min(map(len, classes))))


def even_grid(values: FloatArray, y: IntArray | BoolArray, n_points: int) -> FloatArray:
    edges = class_edges(values, y)
    return np.linspace(edges[0], edges[-1], n_points)


def log_odds(probability: FloatArray) -> FloatArray:
    """ln(p/(1 − p)), kept finite at 0 and 1."""
    p = np.clip(probability, _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY, dtype=np.float64)
    return np.log(p / (1 - p))


def log_odds_edges(score: FloatArray, is_signal: BoolArray) -> FloatArray | None:
    """`class_edges` in the log odds, for a score that piles up at 0 or 1. None if that is no help."""
    classes = [thinned(score[among], _ENOUGH_FOR_A_RANGE // 10) for among in _members(is_signal)]
    score, y = np.concatenate(classes), np.repeat([1, 0], list(map(len, classes)))
    inner = (score > 0) & (score < 1)
    if not (score.min() >= 0 and score.max() <= 1 and inner[y == 0].any() and inner[y == 1].any()):
        return None

    def fullest(values: FloatArray, edges: FloatArray) -> FloatArray:
        return np.array(
            [np.bincount(bin_numbers(values[own], edges)).max() / own.sum() for own in _members(y)]
        )

    edges = class_edges(log_odds(score[inner]), y[inner])
    pile = fullest(score, class_edges(score, y))
    return edges if ((pile > _PILE) & (fullest(log_odds(score), edges) < 0.6 * pile)).any() else None


def bins_for(n_events: float) -> int:
    return int(np.clip(0.75 * n_events**0.5, 10, 40))


def bin_numbers(values: FloatArray, edges: FloatArray) -> IntArray:
    """For equal bins, whose ends hold the tails."""
    position = np.clip(values, edges[0], edges[-1], dtype=np.float64)
    position -= edges[0]
    position *= (len(edges) - 1) / np.ptp(edges)
    bins = position.astype(np.intp)
    return np.minimum(bins, len(edges) - 2, out=bins)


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
    members = _members(y)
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

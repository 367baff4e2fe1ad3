"""Equal bins that suit some values, and the bin that each value is in."""

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray, thinned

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


def class_members(y: IntArray | BoolArray) -> list[BoolArray]:
    """The rows of each of the two or more classes that `y` numbers."""
    return [y == label for label in range(max(int(y.max()), 1), -1, -1)]


def class_edges(values: FloatArray, y: IntArray | BoolArray) -> FloatArray:
    """`bin_edges` for several classes, where a larger one cannot push a smaller into the tails."""
    members = [np.flatnonzero(among) for among in class_members(y)]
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
    classes = [thinned(score[among], _ENOUGH_FOR_A_RANGE // 10) for among in class_members(is_signal)]
    score, y = np.concatenate(classes), np.repeat([1, 0], list(map(len, classes)))
    inner = (score > 0) & (score < 1)
    if not (score.min() >= 0 and score.max() <= 1 and inner[y == 0].any() and inner[y == 1].any()):
        return None

    def fullest(values: FloatArray, edges: FloatArray) -> FloatArray:
        return np.array(
            [np.bincount(bin_numbers(values[own], edges)).max() / own.sum() for own in class_members(y)]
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

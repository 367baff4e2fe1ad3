"""Finds the truths at which a threshold on a measured value has removed the events that fluctuated down."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import linprog
from scipy.stats import rankdata

from mvaflow.arrays import FloatArray, thinned
from mvaflow.metrics.ranks import ascending

_AT_THE_EDGE = 20
_SHARP = 0.25
"""At a threshold, the lowest values lie this much closer together than their truths. In a tail, about 1."""
_CLEAR = 3.0
"""A cut this many standard deviations below the mean changes the corrected resolution by under 1%."""
_RELATED = 0.3
"""The least rank correlation that counts."""
_MOST_TERMS = 10
_WINDOW, _MOST_WINDOWS = 100, 25
_ENOUGH_EVENTS = 20_000


def clear_of_threshold(columns: FloatArray, estimate: FloatArray, truth: FloatArray) -> float | None:
    """The positive truth from which no threshold on the `columns`, or on a weighted sum, distorts `estimate`.

    It is None if there is no such threshold, and infinite if no truth is clear of it.
    """
    if len(truth) < 2 * _WINDOW:
        return None
    rows = thinned(ascending(truth), _ENOUGH_EVENTS)
    estimate, truth = estimate[rows], truth[rows]
    measures = _measures(columns[rows].astype(np.float64), truth)
    related = [measured for measured in measures if _fluctuate_together(measured, estimate, truth)]
    # Only the sharpest edge counts, since a cut on a sum gives its terms an edge too.
    sharpest = min(related, key=lambda measured: _edge_width(measured, truth), default=None)
    if sharpest is None or _edge_width(sharpest, truth) > _SHARP:
        return None
    start = _first_clear(sharpest, truth)
    return start if start > truth[0] else None


def _measures(columns: FloatArray, truth: FloatArray) -> Iterator[FloatArray]:
    """The columns that rise with the truth, and that sum of them whose least value is nearest to its mean."""
    columns = columns[:, np.isfinite(columns).all(axis=0)]
    rise = np.array([_rank_correlation(column, truth) for column in columns.T])
    terms = columns[:, np.argsort(-rise)[: min(np.count_nonzero(rise > _RELATED), _MOST_TERMS)]]
    yield from terms.T
    if terms.shape[1] > 1:
        terms = terms / np.abs(terms).mean(axis=0)
        low = terms[: max(len(terms) // 4, 2 * _WINDOW)]
        if (best := linprog(low.mean(axis=0), A_ub=-low, b_ub=-np.ones(len(low)))).success:
            yield terms @ best.x


def _edge_width(measured: FloatArray, truth: FloatArray) -> float:
    """The relative spread of the lowest values over that of their truths. An end at zero is no edge."""
    edge = np.argsort(measured, kind="stable")[:_AT_THE_EDGE]
    if not (measured.min() > 0 and np.ptp(truth[edge])):
        return math.inf
    return float(np.log(measured[edge]).std() / np.log(truth[edge]).std())


def _fluctuate_together(measured: FloatArray, estimate: FloatArray, truth: FloatArray) -> bool:
    """Between neighbours in the lower half of the sorted truth, so that no trend counts."""
    steps = (np.diff((values / truth)[: len(truth) // 2]) for values in (measured, estimate))
    return abs(_rank_correlation(*steps)) > _RELATED


def _first_clear(measured: FloatArray, truth: FloatArray) -> float:
    """The least of the sorted truths whose measured values lie well above the least of all."""
    for rows in np.array_split(np.arange(len(truth)), min(len(truth) // _WINDOW, _MOST_WINDOWS)):
        low, middle, high = np.quantile(measured[rows] / truth[rows], [0.16, 0.5, 0.84])
        clear = truth[rows] * (middle - _CLEAR * (high - low) / 2) > measured.min()
        if clear.any():
            return float(truth[rows][clear][0])
    return math.inf


def _rank_correlation(first: FloatArray, second: FloatArray) -> float:
    varies = np.ptp(first) and np.ptp(second)
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1]) if varies else 0.0

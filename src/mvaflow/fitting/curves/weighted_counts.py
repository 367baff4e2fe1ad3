"""The variance of a bin's sum of weights, as a function of its expectation f: scale·(f + offset).

The scale is Σw²/Σ|w|, as in Bohm and Zech's scaled Poisson distribution (arXiv:1309.1287), and the offset
Σ|w| − Σw allows for negative weights. Both come from the neighbouring bins. From the bin's own few events
they would follow its fluctuation, and bias the fit as √y does.
"""

from collections.abc import Sequence

import numpy as np

from mvaflow.arrays import FloatArray, ratio_or_zero
from mvaflow.errors import InputError

# The effective number of events from which a scale is taken.
_POOLED = 200
# A bin's own scale biases the fit by about √(bins/events) standard deviations, so with this many events for
# each bin of the histogram it does no harm.
_PLENTY = 400


def scale_and_offset(
    counts: FloatArray,
    variances: FloatArray | None,
    absolute: FloatArray | None,
    labels: Sequence[str],
    terms: FloatArray | None = None,
) -> tuple[FloatArray, FloatArray]:
    """For each bin, from Σw, Σw² and Σ|w|. Without Σ|w|, a negative bin gives all the least scale.

    `terms` are rows with the bins' widths, a fitted curve and its parts. They carry the sums from a bin's
    neighbours to the bin, as from the flanks of a peak to its top.
    """
    n = len(counts)
    if variances is None or np.array_equal(variances, counts):
        if (bad := np.flatnonzero((counts < 0) | (counts != np.rint(counts)))).size:
            raise InputError(
                f"{labels[bad[0]]} holds {counts[bad[0]]:g}, which is no count. A weighted or scaled "
                "histogram needs its variances, the sums of the squared weights"
            )
        return np.ones(n), np.zeros(n)
    if (bad := np.flatnonzero((variances < 0) | ((variances == 0) & (counts != 0)))).size:
        raise InputError(
            f"{labels[bad[0]]} holds {counts[bad[0]]:g}, with a variance of {variances[bad[0]]:g}"
        )
    sizes = np.abs(counts) if absolute is None else absolute
    events = ratio_or_zero(sizes**2, variances)
    sums = np.array([counts, variances, sizes])
    trends = np.ones_like(sums) if terms is None else np.array([_trend(each, terms) for each in sums])
    total, squares, size = trends * _pooled(sums, trends, events)
    scale = squares / size
    if absolute is None and (counts < 0).any():
        scale = np.full(n, scale.min())
    return scale, np.maximum(squares / scale - total, 0) * (np.abs(squares / scale - total) > 1e-9 * size)


def _trend(sums: FloatArray, terms: FloatArray) -> FloatArray:
    """The positive mixture of the terms that is nearest to the sums."""
    from scipy.optimize import nnls

    basis = np.maximum(terms, 0).T
    basis = basis / (np.linalg.norm(basis, axis=0) + 1e-300)
    weight = 1 / np.sqrt(basis[:, 1] + 0.1 * basis[:, 1].mean())
    mixture = basis @ nnls(basis * weight[:, None], sums * weight)[0]
    return mixture + 1e-3 * np.abs(sums).mean()


def _pooled(sums: FloatArray, trends: FloatArray, events: FloatArray) -> FloatArray:
    """For each bin, sums/trends over the nearest others that hold enough events."""
    n, here = len(events), np.arange(len(events))
    cumulative = np.cumsum(np.pad(np.vstack([sums, trends, events]), ((0, 0), (1, 0))), axis=1)
    pooled, waiting, reach = sums / trends, events < _PLENTY * n, 1
    while waiting.any() and reach < 2 * n:
        low, high = np.maximum(here - reach, 0), np.minimum(here + reach + 1, n)
        around = cumulative[:, high] - cumulative[:, here + 1] + cumulative[:, here] - cumulative[:, low]
        usable = waiting & (around[-1] > 1e-6) & (around[1:3] > 0).all(axis=0)
        pooled[:, usable] = around[:3, usable] / around[3:6, usable]
        waiting &= ~(usable & (around[-1] >= _POOLED))
        reach = max(reach + 1, int(1.5 * reach))
    return pooled

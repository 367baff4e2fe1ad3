"""Mends the bins for which the simulation has too few events: negative and empty ones, and their errors."""

from collections.abc import Sequence

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.metrics.heavy_events import unseen_variance
from mvaflow.metrics.sampling import Sampling
from mvaflow.studies.shared.binning import NO_BIN
from mvaflow.studies.template_fits.templates import Repair

_LIGHT = 0.9
"""The quantile of the weights up to which events count in full for the order of the bins."""


def repaired(
    counts: FloatArray,
    variance: FloatArray,
    is_signal: BoolArray,
    names: Sequence[str],
    factors: Sequence[str | None],
    one_event: FloatArray,
) -> tuple[FloatArray, FloatArray, list[Repair]]:
    """`counts` and `variance` are processes × bins. `one_event` is each process's typical weight.

    Raising a negative yield to zero would bias the sum. So the other processes of its class in that bin
    give up as much, first those with the same free factor, so that it scales what it did before. Where that
    is not enough, a signal's other bins do.
    """
    used, variance = np.maximum(counts, 0), variance.copy()
    alike = (np.array([each == factor for each in factors]) for factor in dict.fromkeys(factors))
    for among in (*alike, ~is_signal):
        used[among] *= _share_left(counts[among].sum(axis=0), used[among].sum(axis=0))
    used[is_signal] *= _share_left(counts[is_signal].sum(), used[is_signal].sum())
    background = counts[~is_signal].sum(axis=0)
    # Weights that cancel leave a rounding error, which is no yield.
    empty = background <= 1e-9 * np.abs(counts[~is_signal]).sum(axis=0)
    repairs = [
        Repair(int(i) + 1, names[process], float(counts[process, i]), 0.0)
        for i, process in np.argwhere(counts.T < 0)
        if is_signal[process] or not empty[i]
    ]
    # Without any background one event of data would be a discovery. The simulation can only say that there
    # is less than about one of its events, or than the bin's error.
    largest = max(np.flatnonzero(~is_signal), key=lambda process: (used[process].sum(), one_event[process]))
    for i in np.flatnonzero(empty):
        floor = max(np.sqrt(variance[~is_signal, i].sum()), one_event[largest])
        used[~is_signal, i] = variance[~is_signal, i] = 0
        used[largest, i], variance[largest, i] = floor, floor**2
        repairs.append(Repair(int(i) + 1, None, float(background[i]), float(floor)))
    # Combine takes no process without a yield, and the error of one must not be lost with it.
    gone = ~is_signal & ~used.any(axis=1)
    variance[largest] += variance[gone].sum(axis=0)
    variance[gone] = 0
    return used, variance, sorted(repairs, key=lambda repair: repair.bin)


def unseen_in_bins(signal: FloatArray, bins: IntArray, background: Sampling) -> FloatArray:
    """What to add to each bin's variance, for the heavy events that it could have held and happens not to.

    In the order of their s/b, a fit's bins are like a score. Each gets what it adds to a cut's allowance.
    """
    inside, size = bins != NO_BIN, np.abs(background.weight)
    if not inside.any():
        return np.zeros(len(signal))
    # The heavy events must not decide the order, or the bins that lack them would come out on top.
    light = np.minimum(size, np.quantile(size, _LIGHT))
    ratio = signal / (np.bincount(bins[inside], light[inside], len(signal)) + light.mean())
    rank = np.argsort(np.argsort(ratio, kind="stable"))
    score = np.where(inside, rank[bins], -1).astype(float)
    from_top = unseen_variance(score, background, np.arange(len(signal)) - 0.5)[::-1]
    return np.diff(from_top, prepend=0).clip(0)[::-1][rank]


def _share_left(total: FloatArray, positive: FloatArray) -> FloatArray:
    return np.divide(np.maximum(total, 0), positive, out=np.zeros(np.shape(total)), where=positive > 0)

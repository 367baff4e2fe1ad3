"""Makes a channel's yields fit for a Poisson likelihood, in which no bin may expect nothing or less."""

from collections.abc import Sequence

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.studies.template_fits.templates import Repair


def repaired(
    counts: FloatArray,
    variance: FloatArray,
    is_signal: BoolArray,
    names: Sequence[str],
    one_event: FloatArray,
) -> tuple[FloatArray, FloatArray, list[Repair]]:
    """`counts` and `variance` are processes × bins. `one_event` is each process's typical weight.

    Raising a negative yield to zero would bias the sum. So the other processes of its class in that bin
    give up as much, and where that is not enough, a signal's other bins do.
    """
    used, variance = np.maximum(counts, 0), variance.copy()
    for among in (is_signal, ~is_signal):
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
    return used, variance, sorted(repairs, key=lambda repair: repair.bin)


def _share_left(total: FloatArray, positive: FloatArray) -> FloatArray:
    return np.divide(np.maximum(total, 0), positive, out=np.zeros(np.shape(total)), where=positive > 0)

"""Chooses the thresholds that a training may use, and replaces each value by the number of its bin."""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.boosting.splits import midpoint
from mvaflow.compiled import read_only
from mvaflow.intrinsics import inner, outer
from mvaflow.parallel import blocks, thread_map

MAX_BINS = 255
MISSING_BIN = 255

_DRAWS = 2**15
_TAIL_HALVINGS = 5
_EVENTS_PER_TASK = 2**14
_BLOCK = 256


def choose_edges(
    x: FloatArray, y: FloatArray, weight: FloatArray, max_bins: int, threads: int, many_classes: bool = False
) -> FloatArray:
    """Features × 256 upper edges, padded with +inf: bin b holds edges[b - 1] < x <= edges[b].

    The bins are quantiles of a mixture: half of it counts events, and half follows w|y - ȳ| and w(y - ȳ)².
    That half gives narrow bins to a rare class, to heavy events and to outlying targets. With many classes,
    1 less the share of an event's own class takes the place of |y - ȳ|, which is just that for two.
    """
    weight = np.abs(weight).astype(np.float64)
    if many_classes:
        labels = y.astype(np.intp)
        deviation = 1 - (np.bincount(labels, weight) / weight.sum())[labels]
    else:
        deviation = np.abs(y - np.average(y, weights=weight))
    rows = _representatives(deviation, weight)
    edges = np.full((x.shape[1], MAX_BINS + 1), np.inf)

    def fill(features: slice) -> None:
        for values, row in zip(x[rows, features].T.copy(), edges[features], strict=True):
            values.sort()
            present = values[: np.searchsorted(values, values.dtype.type(np.nan))]
            _fill_edges(present.astype(np.float64), int(max_bins), np.empty(max_bins, np.int64), row)

    thread_map(fill, blocks(x.shape[1], 14), threads)
    return edges


def _representatives(deviation: FloatArray, weight: FloatArray) -> IntArray:
    """Rows drawn from the mixture, one from each stratum. Small samples keep every row that has a weight."""
    deviation = deviation / (deviation.max() or 1.0)
    n = min(int(np.count_nonzero(weight)), _DRAWS)
    jitter = np.random.default_rng(0).uniform(0.01, 0.99, n)
    rows = []
    for power, draws in ((0, n), (1, n // 2), (2, n // 2)):
        cumulative = np.cumsum(weight * deviation**power if power else weight > 0)
        if cumulative[-1] > 0 and draws:
            rows.append(
                np.searchsorted(cumulative, (np.arange(draws) + jitter[:draws]) * cumulative[-1] / draws)
            )
    return np.sort(np.concatenate(rows))


@outer
def _fill_edges(values: FloatArray, max_bins: int, ends: IntArray, edges: FloatArray) -> None:
    """Thresholds between sorted values, for the smallest bins of which `max_bins` are enough."""
    too_small, size = 0, len(values) + 1
    while size - too_small > 1:
        middle = (too_small + size) // 2
        if _cut(values, middle, max_bins, ends) < max_bins:
            size = middle
        else:
            too_small = middle
    for k in range(_cut(values, size, max_bins, ends)):
        low, high = values[ends[k] - 1], values[ends[k]]
        edge = midpoint(low, high)
        # Thresholds that float32 holds are twice as fast to apply.
        edges[k] = np.float32(edge) if low <= np.float32(edge) < high else edge


@inner
def _cut(values: FloatArray, size: int, max_bins: int, ends: IntArray) -> int:
    """List where bins of `size` values end, and return how many do; but give up at `max_bins`."""
    n, start, n_cuts = len(values), 0, 0
    smallest = max(size >> min(_TAIL_HALVINGS, max_bins // 16), 1)
    while n_cuts < max_bins:
        # Towards either end the bins halve again and again, to reach into the tails.
        last = start + min(max(min(start, (n - start) // 2), smallest), size) - 1
        if last >= n:
            break
        first, stop = _run_end(values, last, -1) + 1, _run_end(values, last, 1)
        # A value that fills a bin gets it for itself: it is often a default that stands for "none".
        start = first if first > start and stop - first >= size else stop
        if start == n:
            break
        ends[n_cuts] = start
        n_cuts += 1
    return n_cuts


@inner
def _run_end(values: FloatArray, at: int, direction: int) -> int:
    """The nearest position, in that direction, that is outside the array or has another value."""
    step = direction
    while step:
        if 0 <= at + step < len(values) and values[at + step] == values[at]:
            at, step = at + step, 2 * step
        else:
            step = abs(step) // 2 * direction
    return at + direction


def midpoints(low: FloatArray, high: FloatArray) -> FloatArray:
    middle = np.empty(len(low))
    _fill_midpoints(low, high, middle)
    return middle


@outer
def _fill_midpoints(low: FloatArray, high: FloatArray, middle: FloatArray) -> None:
    for i in range(len(low)):
        middle[i] = midpoint(low[i], high[i])


def bin_columns(x: FloatArray, edges: FloatArray, columns: IntArray, first: int, threads: int) -> None:
    """Write the bins of x into columns[:, first:], features × events, as uint8."""
    thread_map(
        lambda rows: _bin(read_only(x[rows]), edges, columns, first + rows.start),
        blocks(len(x), _EVENTS_PER_TASK),
        threads,
    )


@outer
def _bin(x: FloatArray, edges: FloatArray, columns: IntArray, first: int) -> None:
    for start in range(0, len(x), _BLOCK):
        block = x[start : start + _BLOCK]
        for f in range(len(edges)):
            bins, cuts = columns[f, first + start :], edges[f]
            for i in range(len(block)):
                bins[i] = 0
            # A binary search, one step for all events at a time, so that no step waits for another.
            for level in range(8):
                step = 128 >> level
                probes = cuts[step - 1 :]
                for i in range(len(block)):
                    bins[i] += step & -np.int64(not block[i, np.uint64(f)] <= probes[bins[i]])

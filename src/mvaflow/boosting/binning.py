"""Chooses the thresholds that a training may use, and replaces each value by the number of its bin."""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.boosting.intrinsics import outer
from mvaflow.boosting.splits import midpoint
from mvaflow.compiled import read_only
from mvaflow.parallel import blocks, thread_map

MAX_BINS = 255
MISSING_BIN = 255

_DRAWS = 2**15
_TAIL_EDGES = 5
_EVENTS_PER_TASK = 2**14
_BLOCK = 256


def choose_edges(x: FloatArray, y: FloatArray, weight: FloatArray, max_bins: int, threads: int) -> FloatArray:
    """Features × 256 upper edges, padded with +inf: bin b holds edges[b - 1] < x <= edges[b].

    The bins are quantiles of a mixture: half of it counts events, and half follows w|y - ȳ| and w(y - ȳ)².
    That half gives narrow bins to a rare class, to heavy events and to outlying targets.
    """
    rows = _representatives(y, np.abs(weight))
    edges = np.full((x.shape[1], MAX_BINS + 1), np.inf)

    def fill(features: slice) -> None:
        for values, row in zip(np.array(x[rows, features].T, order="C"), edges[features], strict=True):
            values.sort()
            chosen = _edges_of(values[: np.searchsorted(values, values.dtype.type(np.nan))], max_bins)
            row[: len(chosen)] = chosen

    thread_map(fill, blocks(x.shape[1], 14), threads)
    return edges


def _representatives(y: FloatArray, weight: FloatArray) -> IntArray:
    """Rows drawn from the mixture, one from each stratum. Small samples keep every row that has a weight."""
    weight = weight.astype(np.float64)
    deviation = np.abs(y - np.average(y, weights=weight))
    deviation /= deviation.max() or 1.0
    n = min(np.count_nonzero(weight), _DRAWS)
    jitter = np.random.default_rng(0).uniform(0.01, 0.99, n)
    rows = []
    for power, draws in ((0, n), (1, n // 2), (2, n // 2)):
        cumulative = np.cumsum(weight * deviation**power if power else weight > 0)
        if cumulative[-1] > 0 and draws:
            rows.append(
                np.searchsorted(cumulative, (np.arange(draws) + jitter[:draws]) * cumulative[-1] / draws)
            )
    return np.sort(np.concatenate(rows))


def _edges_of(values: FloatArray, max_bins: int) -> FloatArray:
    """At most max_bins - 1 thresholds between sorted values."""
    ends = np.flatnonzero(values[1:] != values[:-1])
    if len(ends) >= max_bins:
        counts = np.diff(ends, prepend=-1, append=len(values) - 1)
        # The outermost bins are halved again and again, to reach into the tails.
        tail = 0.5 ** np.arange(1, min(_TAIL_EDGES, max_bins // 16) + 1)
        n_bins = max_bins - 2 * len(tail)
        # A value that fills many bins needs only one, and leaves the others to the rest.
        heavy, share = np.zeros(len(counts), bool), len(values) / n_bins
        while np.count_nonzero(counts > share) > heavy.sum():
            heavy = counts > share
            share = counts[~heavy].sum() / (n_bins - heavy.sum())
        filled = np.cumsum(np.minimum(counts, share)) / share
        levels = np.concatenate([tail, np.arange(1, n_bins), n_bins - tail])
        chosen = np.unique(np.minimum(np.searchsorted(filled, levels), len(ends) - 1))
        # The cuts on both sides of such a value come first: it is often a default that stands for "none".
        around = np.flatnonzero(heavy[:-1] | heavy[1:])[: max_bins - 1]
        chosen = np.setdiff1d(chosen, around)
        room = min(max_bins - 1 - len(around), len(chosen))
        ends = ends[np.union1d(around, chosen[np.linspace(0, len(chosen) - 1, room).round().astype(int)])]
    low, high = values[ends].astype(np.float64), values[ends + 1].astype(np.float64)
    edges = midpoints(low, high)
    # Thresholds that float32 holds are twice as fast to apply.
    with np.errstate(over="ignore"):
        single = edges.astype(np.float32)
    return np.where((low <= single) & (single < high), single, edges)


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
        lambda rows: _bin(read_only(x[rows]), edges, columns, first + rows.start, np.empty(_BLOCK)),
        blocks(len(x), _EVENTS_PER_TASK),
        threads,
    )


@outer
def _bin(x: FloatArray, edges: FloatArray, columns: IntArray, first: int, values: FloatArray) -> None:
    for start in range(0, len(x), _BLOCK):
        block = x[start : start + _BLOCK]
        for f in range(len(edges)):
            bins, cuts = columns[f, first + start :], edges[f]
            for i in range(len(block)):
                values[i] = block[i, f]
                bins[i] = 0
            # A binary search, one step for all events at a time, so that no step waits for another.
            for level in range(4):
                step = np.uint64(64 >> 2 * level)
                for i in range(len(block)):
                    found, value = np.uint64(bins[i]), values[i]
                    found += (step + step) * np.uint64(not value <= cuts[found + step + step - np.uint64(1)])
                    bins[i] = found + step * np.uint64(not value <= cuts[found + step - np.uint64(1)])

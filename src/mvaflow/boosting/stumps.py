"""AdaBoost with trees of one split, which a scan trains by the ten thousand."""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.boosting.binning import MAX_BINS, MISSING_BIN, bin_columns, choose_edges, midpoints
from mvaflow.boosting.nodes import grow_in_batches
from mvaflow.boosting.stump_rounds import BLOCK, CLASS, CONTROL, START, StumpEvents, run_stumps
from mvaflow.boosting.team import run_team
from mvaflow.memory import require_memory

_VALUES_PER_THREAD = 100_000


def boost_stumps(
    x: FloatArray,
    y: FloatArray,
    weight: FloatArray,
    n_trees: int,
    learning_rate: float,
    min_leaf: int,
    exact: bool,
    threads: int,
) -> tuple[FloatArray, IntArray]:
    """The nodes and the sizes of the trees."""
    require_memory(x.nbytes + 5 * x.size + 50 * len(x), f"Boosting on {len(x):,} events", "Use fewer events.")
    order = np.argsort(y, kind="stable")
    order = order[weight[order] > 0]
    threads = max(min(threads, x.size // _VALUES_PER_THREAD), 1)
    if exact:
        edges, columns = _exact_bins(x[order].astype(np.float64), y[order], min_leaf)
    else:
        edges, columns = _quantile_bins(x, y, weight, order, threads)
    first_bin = np.cumsum([0, *map(len, edges)])
    counts = [np.bincount(bins, minlength=len(e)).cumsum() for bins, e in zip(columns, edges, strict=True)]
    weight, n_background = weight[order], np.count_nonzero(y[order] == 0)
    classes = np.zeros(2, CLASS)
    classes["start"], classes["stop"] = (0, n_background), (n_background, len(order))
    classes["scale"] = np.array([weight[:n_background].sum(), weight[n_background:].sum()]) / START
    classes["factor"], classes["rescale"] = 1.0, 1 / np.where(classes["scale"] > 0, classes["scale"], 1)
    events = StumpEvents(
        columns,
        np.ascontiguousarray(columns.T),
        np.concatenate(edges),
        first_bin,
        np.concatenate(counts),
        weight,
        np.zeros((threads, 2, first_bin[-1]), np.int64),
        np.empty((threads, BLOCK + 1), np.uint32),
        np.empty((threads, BLOCK), np.int64),
        classes,
        np.zeros(1, CONTROL),
        float(learning_rate),
        int(min_leaf),
    )

    def grow(nodes: FloatArray, sizes: IntArray) -> bool:
        events.control["tree"] = -1
        run_team(lambda team: run_stumps(team, events, nodes, sizes), threads)
        return bool(events.control["going_on"][0])

    return grow_in_batches(grow, n_trees, 3, x.size / 4)


def _exact_bins(x: FloatArray, y: FloatArray, min_leaf: int) -> tuple[list[FloatArray], IntArray]:
    """Every threshold that can be the best. None inside a run of one class can (Fayyad and Irani)."""
    edges, columns = [], np.empty(x.T.shape, np.uint16)
    for values, bins in zip(x.T, columns, strict=True):
        present = ~np.isnan(values)
        distinct, which = np.unique(values[present], return_inverse=True)
        purity = np.bincount(which, y[present]) / np.bincount(which)
        inside_run = (purity[:-1] == purity[1:]) & (purity[1:] % 1 == 0) & (min_leaf == 1)
        cuts = midpoints(distinct[:-1][~inside_run], distinct[1:][~inside_run])
        edges.append(np.append(cuts, [np.inf, np.nan]))
        bins[:] = np.searchsorted(edges[-1], values)
    return edges, columns


def _quantile_bins(
    x: FloatArray, y: FloatArray, weight: FloatArray, order: IntArray, threads: int
) -> tuple[list[FloatArray], IntArray]:
    edges, bins = choose_edges(x, y, weight, MAX_BINS, threads), np.empty(x.T.shape, np.uint8)
    bin_columns(x, edges, bins, 0, threads)
    edges[:, MISSING_BIN] = np.nan
    return list(edges), bins.take(order, axis=1).astype(np.uint16)

"""Grows a tree by trying every threshold, on features that are sorted once.

A split minimises the weighted squared error of y. For two classes that is the Gini index.
"""

from typing import NamedTuple

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.boosting.forest import LEAF
from mvaflow.boosting.splits import TIE, midpoint
from mvaflow.intrinsics import Record, inner, outer
from mvaflow.memory import require_memory

SPAN = np.dtype(
    [
        ("start", np.int64),
        ("stop", np.int64),
        ("depth", np.int64),
        ("weight", np.float64),
        ("squared_error", np.float64),
    ]
)
"""A node's events, as positions in the sorted rows, and their sums."""


class Presorted(NamedTuple):
    columns: FloatArray
    order: IntArray
    """order[k, f] lists rows by feature f, NaN last, node by node. The root reads k = 0, which never
    changes; the levels below alternate between 1 and 2."""
    spans: FloatArray
    residual: FloatArray
    goes_left: BoolArray


def presort(x: FloatArray, max_nodes: int) -> Presorted:
    n, n_features = x.shape
    require_memory(
        x.nbytes + 20 * x.size + 100 * max_nodes, f"An exact tree on {n:,} events", "Train on fewer events."
    )
    columns = np.array(x.T, np.float64, order="C")
    order = np.empty((3, n_features, n), np.uint32)
    for feature, values in enumerate(columns):
        order[0, feature] = np.argsort(values, kind="stable")
    return Presorted(columns, order, np.zeros(max_nodes, SPAN), np.empty(n), np.empty(n, bool))


@inner
def copy_at(depth: int) -> int:
    """Which copy of `order` holds the rows of this level."""
    return 2 - depth % 2 if depth else 0


@outer
def grow_exact(
    events: Presorted, y: FloatArray, weight: FloatArray, max_depth: int, min_leaf: int, nodes: FloatArray
) -> int:
    """Fill `nodes`, level by level, with the mean of y as their values, and return how many there are."""
    spans = events.spans
    spans[0].start, spans[0].stop, spans[0].depth = 0, len(y), 0
    k, n_nodes = np.int64(0), 1
    while k < n_nodes:
        node, span, order = nodes[k], spans[k], events.order[copy_at(spans[k].depth)]
        start, stop = span.start, span.stop
        node.value, span.weight, span.squared_error = _centre(
            order[0, start:stop], y, weight, events.residual
        )
        node.feature, node.gain = LEAF, span.squared_error * TIE
        k += 1
        if span.depth == max_depth or stop - start < 2 * min_leaf or span.squared_error == 0:
            continue
        for f in range(len(order)):
            rows = order[f, start:stop]
            if _improve(node, events.columns[f], rows, events.residual, weight, span.weight, min_leaf):
                node.feature = f
        if node.feature == LEAF:
            continue

        middle, values = start, events.columns[node.feature]
        for row in order[0, start:stop]:
            left = (values[row] <= node.threshold) | (np.isnan(values[row]) & node.missing_left)
            events.goes_left[row] = left
            middle += left
        # Leaves need their rows in one order only.
        for f in range(len(order) if span.depth + 1 < max_depth else 1):
            target, low, high = events.order[copy_at(span.depth + 1), f], start, middle
            for row in order[f, start:stop]:
                left = events.goes_left[row]
                target[np.uint64(low if left else high)] = row
                low += left
                high += 1 - left
        node.left = n_nodes
        first, second = spans[n_nodes], spans[n_nodes + 1]
        first.start, first.stop, first.depth = start, middle, span.depth + 1
        second.start, second.stop, second.depth = middle, stop, span.depth + 1
        n_nodes += 2
    return n_nodes


@inner
def _centre(rows: IntArray, y: FloatArray, weight: FloatArray, residual: FloatArray) -> tuple[float, ...]:
    """The mean of y, Σw and Σw(y - mean)². Sets residual = w(y - mean)."""
    # Counting from one of the values makes the squared error of a pure node exactly 0.
    origin, total, moment, squared_error = y[rows[0]], 0.0, 0.0, 0.0
    for row in rows:
        total += weight[row]
        moment += weight[row] * (y[row] - origin)
    mean = origin + moment / total
    for row in rows:
        residual[row] = weight[row] * (y[row] - mean)
        squared_error += residual[row] * (y[row] - mean)
    return mean, total, squared_error


@inner
def _improve(
    node: Record,
    values: FloatArray,
    rows: IntArray,
    residual: FloatArray,
    weight: FloatArray,
    total: float,
    min_leaf: int,
) -> bool:
    """Give the node this feature's best threshold, if that gains more: (Σ_L residual)² W / (W_L W_R)."""
    n = present = len(rows)
    missing_residual, missing_weight = 0.0, 0.0
    while present and np.isnan(values[rows[present - 1]]):
        present -= 1
        missing_residual += residual[rows[present]]
        missing_weight += weight[rows[present]]
    # The margin keeps W_right above the rounding error of the subtraction that gives it.
    bar, ceiling, improved = node.gain * (1 + TIE) / total, total * (1 + TIE), False
    for missing_left in range(2 if present < n else 1):
        left_residual, left_weight = missing_left * missing_residual, missing_left * missing_weight
        extra = missing_left * (n - present)
        for i in range(min(present, n - min_leaf - extra)):
            left_residual += residual[rows[i]]
            left_weight += weight[rows[i]]
            product = left_weight * (ceiling - left_weight)
            if left_residual * left_residual > bar * product and i + 1 + extra >= min_leaf:
                low, high = values[rows[i]], values[rows[i + 1]]
                if low != high:
                    node.gain = left_residual * left_residual / product * total
                    node.threshold = midpoint(low, high) if i + 1 < present else np.inf
                    node.missing_left = missing_left == 1 if present < n else 2 * left_weight > ceiling
                    bar, improved = node.gain * (1 + TIE) / total, True
    return improved

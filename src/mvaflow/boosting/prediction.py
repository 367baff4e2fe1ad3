"""Scores blocks of events through a forest, without branches.

A block is transposed so that a feature's values are contiguous. The top three levels of a tree are then
seven vector comparisons, and any deeper level is one table look-up for each event. A deep tree with few
different cuts, as a symmetric one has, is quicker: each cut gives a bit, and the bits number a table's entry.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.boosting.inputs import as_features
from mvaflow.boosting.tables import add_entries
from mvaflow.compiled import read_only
from mvaflow.errors import InputError
from mvaflow.intrinsics import aligned_zeros, bits_of_float, float_from_bits, inlined, inner, outer
from mvaflow.parallel import blocks, thread_map

if TYPE_CHECKING:
    from mvaflow.boosting.forest import Forest

_BLOCK = 256
_EVENTS_PER_TASK = 128 * _BLOCK
_TOP_LEVELS = 3
_CUTS_AT_ONCE = 6
_MOST_CUTS = 8


class ScoringLayout(NamedTuple):
    """A forest rearranged for scoring. A leaf leads to itself, so that all events take equally many steps."""

    features: IntArray
    """The features in use. A block holds each twice: as it is, and then with -inf in place of NaN."""
    column: IntArray
    """Where in the block each node reads: [0] if the block has no NaN, [1] if it has."""
    cut: FloatArray
    child: IntArray
    value: FloatArray
    top: IntArray
    """Each tree's first 15 nodes, as a complete binary tree."""
    depth: IntArray
    direct: BoolArray
    """Whether a tree ends within three levels, in values that float32 holds exactly."""
    ends: IntArray
    """The last 8 of `top`; for a direct tree, the bits of their values."""
    offset: float
    n_cuts: IntArray
    """How many different cuts a tree with a table has, and 0 for any other tree."""
    cuts: IntArray
    """For each of those a node that has it, and then a leaf to fill the row."""
    tables: FloatArray


def lay_out(forest: "Forest", x: FloatArray) -> ScoringLayout:
    if x.dtype not in forest.layouts:
        forest.layouts[x.dtype] = _layout(forest, x.dtype)
    layout = forest.layouts[x.dtype]
    if (needed := layout.features.max(initial=0) + 1) > x.shape[1]:
        raise InputError(f"The trees need {needed} features, and were given {x.shape[1]}.")
    return layout


def _layout(forest: "Forest", dtype: np.dtype) -> ScoringLayout:
    splits = forest.feature >= 0
    feature = np.maximum(forest.feature, 0)
    features = np.union1d(feature, [0]).astype(np.int64)
    column = np.searchsorted(features, feature)
    column = np.stack([column, column + len(features) * (forest.missing_left | ~splits)]) * _BLOCK
    cut = forest.thresholds_as(np.float32)
    if dtype != np.float32 and not np.array_equal(cut[splits], forest.threshold[splits]):
        cut = forest.threshold.astype(np.float64)
    cut[~splits] = np.inf
    child = np.where(splits, forest.left, np.arange(len(splits))).astype(np.uint32)

    top = np.empty((15, forest.n_trees), np.uint32)
    top[0] = forest.roots
    for i in range(7):
        top[2 * i + 1], top[2 * i + 2] = child[top[i]], child[top[i]] + splits[top[i]]
    depth = np.zeros(forest.n_trees, np.int64)
    nodes, trees = forest.roots, np.arange(forest.n_trees)
    while (deeper := splits[nodes]).any():
        nodes, trees = child[nodes[deeper]], trees[deeper]
        depth[trees] += 1
        nodes, trees = np.concatenate([nodes, nodes + 1]), np.concatenate([trees, trees])
    value = forest.value.astype(np.float64)
    with np.errstate(over="ignore"):
        single = value.astype(np.float32)
    direct = (depth <= _TOP_LEVELS) & np.all((value == single)[top[7:]], axis=0)
    ends = np.where(direct, single.view(np.uint32)[top[7:]], top[7:]).T.copy()
    column = column.astype(np.uint32)
    width = int(np.clip(depth.max(initial=0), _CUTS_AT_ONCE, _MOST_CUTS))
    exact = np.logical_and.reduceat(value == single, forest.roots) if forest.n_trees else direct
    deep = np.flatnonzero(exact & (depth > _TOP_LEVELS) & (depth <= width))
    n_rows = deep.max(initial=-1) + 1
    layout = ScoringLayout(
        *(features, column, cut, child, value, top.T.copy(), depth, direct, ends, float(forest.offset)),
        np.zeros(forest.n_trees, np.int64),
        np.zeros((n_rows, width), np.uint32),
        aligned_zeros((n_rows, 2**width), np.float32),
    )
    if len(deep):
        _tabulate(
            layout, deep, np.append(forest.roots, len(value)).astype(np.int64), np.zeros(len(value), np.int8)
        )
    return layout


@outer
def _tabulate(layout: ScoringLayout, trees: IntArray, bounds: IntArray, bit: IntArray) -> None:
    """Fill the table of each of these trees, unless it has too many different cuts."""
    column, cut, child = layout.column[1], layout.cut, layout.child
    for tree in trees:
        cuts, n, root = layout.cuts[tree], 0, bounds[tree]
        for k in range(len(cuts)):
            cuts[k] = bounds[tree + 1] - 1
        for node in range(root, bounds[tree + 1]):
            if child[node] == node or n > len(cuts):
                continue
            k = 0
            while k < n and (column[cuts[k]] != column[node] or cut[cuts[k]] != cut[node]):
                k += 1
            if k == n < len(cuts):
                cuts[k] = node
            bit[node], n = k, max(n, k + 1)
        if n > len(cuts):
            continue
        layout.n_cuts[tree] = n
        for cell in range(1 << n):
            node = root
            while child[node] != node:
                node = child[node] + (cell >> bit[node] & 1)
            layout.tables[tree, cell] = layout.value[node]


def predict(forest: "Forest", x: FloatArray, threads: int) -> FloatArray:
    x = as_features(x)
    layout, nothing = lay_out(forest, x), np.empty((0, 0), np.int64)
    score = aligned_zeros(len(x), np.float64)
    tasks = blocks(len(x), _EVENTS_PER_TASK)
    thread_map(
        lambda rows: score_rows(layout, x[rows], score[rows], nothing, nothing),
        tasks,
        min(threads, len(tasks)),
    )
    return score


def score_rows(
    layout: ScoringLayout, x: FloatArray, score: FloatArray, marks: IntArray, tally: IntArray
) -> None:
    """Fill `score`, and add to any tally[k, t] the marks[k] of the events above 0 after tree t."""
    block = aligned_zeros(2 * len(layout.features) * _BLOCK, layout.cut.dtype)
    _score(layout, read_only(x), score, marks, tally, block, aligned_zeros(_BLOCK, np.uint32))


@outer
def _score(
    layout: ScoringLayout,
    x: FloatArray,
    score: FloatArray,
    marks: IntArray,
    tally: IntArray,
    block: FloatArray,
    node: IntArray,
) -> None:
    cut, child, value = layout.cut, layout.child, layout.value
    for start in range(0, len(x), _BLOCK):
        total = score[start : start + _BLOCK]
        n = len(total)
        column = layout.column[_transpose(x[start : start + n], layout.features, block)]
        for i in range(n):
            total[i] = layout.offset
        for tree in range(len(layout.top)):
            top, depth, n_cuts = layout.top[tree], layout.depth[tree], layout.n_cuts[tree]
            if n_cuts:
                _number_cells(block, column, cut, layout.cuts[tree], n_cuts, node)
                add_entries(total, layout.tables[tree], 1 << n_cuts, node)
            elif depth <= 1:
                values, limit = block[column[top[0]] :], cut[top[0]]
                low, high = value[top[1]], value[top[2]]
                for i in range(n):
                    total[i] += low if values[i] <= limit else high
            else:
                e = layout.ends[tree]
                _choose_ends(
                    block, column, cut, top, (e[0], e[1], e[2], e[3], e[4], e[5], e[6], e[7]), node[:n]
                )
                if layout.direct[tree]:
                    for i in range(n):
                        total[i] += float_from_bits(node[i])
                else:
                    for _ in range(_TOP_LEVELS, depth):
                        for i in range(n):
                            at = node[i]
                            node[i] = child[at] + (not block[column[at] + np.uint64(i)] <= cut[at])
                    for i in range(n):
                        total[i] += value[node[i]]
            if len(tally):
                first, second, sum_first, sum_second = marks[0, start:], marks[1, start:], 0, 0
                for i in range(n):
                    above = -np.int64(total[i] > 0)
                    sum_first += first[i] & above
                    sum_second += second[i] & above
                tally[0, tree] += sum_first
                tally[1, tree] += sum_second


@inner
def _transpose(x: FloatArray, features: IntArray, block: FloatArray) -> np.int64:
    """Fill the block, and return 1 if it has a NaN."""
    missing = False
    for k in range(len(features)):
        values, feature = block[k * _BLOCK :], np.uint64(features[k])
        for i in range(len(x)):
            values[i] = x[i, feature]
        if block.itemsize < x.itemsize:
            # Rounding up keeps x <= t true or false, for any t that float32 holds.
            for i in range(len(x)):
                bits = bits_of_float(values[i])
                values[i] = float_from_bits(bits + (values[i] < x[i, feature]) * (1 if bits >= 0 else -1))
        for i in range(len(x)):
            missing |= np.isnan(values[i])
    if missing:
        filled = block[len(features) * _BLOCK :]
        for i in range(len(filled)):
            filled[i] = -np.inf if np.isnan(block[i]) else block[i]
    return np.int64(missing)


@inlined
def _number_cells(
    block: FloatArray, column: IntArray, cut: FloatArray, nodes: IntArray, n_cuts: int, cell: IntArray
) -> None:
    """For each event of a whole block, bit k says whether it goes right at nodes[k]."""
    t = nodes[0], nodes[1], nodes[2], nodes[3], nodes[4], nodes[5]
    at = column[t[0]], column[t[1]], column[t[2]], column[t[3]], column[t[4]], column[t[5]]
    limit, u = (cut[t[0]], cut[t[1]], cut[t[2]], cut[t[3]], cut[t[4]], cut[t[5]]), np.uint32
    for event in range(_BLOCK):
        i, bits = np.uint64(event), u(0)
        for k in range(_CUTS_AT_ONCE):
            bits = bits if block[at[k] + i] <= limit[k] else u(bits | u(1 << k))
        cell[i] = bits
    for k in range(_CUTS_AT_ONCE, n_cuts):
        values, further = block[column[nodes[k]] :], cut[nodes[k]]
        for event in range(_BLOCK):
            cell[event] |= u(0) if values[event] <= further else u(1 << k)


@inner
def _choose_ends(
    block: FloatArray, column: IntArray, cut: FloatArray, top: IntArray, ends: tuple, chosen: FloatArray
) -> None:
    """For each event, that one of the eight `ends` to which the top three levels lead."""
    # Tuples, unlike arrays, stay in registers.
    t = top[0], top[1], top[2], top[3], top[4], top[5], top[6]
    at = column[t[0]], column[t[1]], column[t[2]], column[t[3]], column[t[4]], column[t[5]], column[t[6]]
    limit = cut[t[0]], cut[t[1]], cut[t[2]], cut[t[3]], cut[t[4]], cut[t[5]], cut[t[6]]
    for event in range(len(chosen)):
        i = np.uint64(event)
        a = ends[0] if block[at[3] + i] <= limit[3] else ends[1]
        b = ends[2] if block[at[4] + i] <= limit[4] else ends[3]
        c = ends[4] if block[at[5] + i] <= limit[5] else ends[5]
        d = ends[6] if block[at[6] + i] <= limit[6] else ends[7]
        low = a if block[at[1] + i] <= limit[1] else b
        high = c if block[at[2] + i] <= limit[2] else d
        chosen[i] = low if block[at[0] + i] <= limit[0] else high

"""Grows one tree on the drawn events, a level at a time, and sends all events through it."""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.boosting.drawing import random_fraction
from mvaflow.boosting.forest import LEAF
from mvaflow.boosting.histograms import fill, search, subtract
from mvaflow.boosting.intrinsics import Record, inlined, inner
from mvaflow.boosting.splits import TIE
from mvaflow.boosting.workspace import CELLS, Drawn, Growth, Settings

_VECTOR_LEVELS = 4
"""Down to here, a vector pass for each node is faster than a look-up for each event."""


@inner
def plan_searches(growth: Growth, control: Record, settings: Settings, key: int) -> int:
    """List the newest level's siblings as (smaller, larger), where one may be split. Returns their number."""
    branches, n_jobs, n_features = growth.branches, 0, len(growth.edges)
    for k in range(control.first, control.size, 2):
        small, large = k, k + 1 if k else k
        if branches[small].stop - branches[small].start > branches[large].stop - branches[large].start:
            small, large = large, small
        if branches[large].stop - branches[large].start < 2 * settings.min_leaf:
            continue
        branches[small].slot = (k + 1) // 2
        growth.jobs[n_jobs, 0], growth.jobs[n_jobs, 1] = small, large
        n_jobs += 1
        for node in (small, large):
            wanted = max(int(settings.max_features * n_features + 0.5), 1)
            for f in range(n_features if wanted < n_features else 0):
                chosen = random_fraction(key, node * n_features + f) * (n_features - f) < wanted
                growth.allowed[branches[node].slot, f] = chosen
                wanted -= chosen
    control.n_jobs = n_jobs
    return n_jobs


@inner
def search_siblings(growth: Growth, drawn: Drawn, l2: int, min_leaf: int, task: int) -> None:
    """For one group of features: fill the smaller sibling, subtract it from the parent, and search both."""
    job, group = divmod(task, len(growth.groups) - 1)
    first, stop = growth.groups[group], growth.groups[group + 1]
    small = growth.branches[growth.jobs[job, 0]]
    filled = growth.histograms[small.slot, first * CELLS : stop * CELLS]
    fill(filled, drawn.bins[group], drawn.pairs, drawn.order[small.depth % 2, small.start : small.stop])
    for side in range(2 if small.depth else 1):
        branch = growth.branches[growth.jobs[job, side]]
        histogram = growth.histograms[branch.slot, first * CELLS : stop * CELLS]
        if side:
            subtract(histogram, filled)
        allowed = growth.allowed[
            branch.slot, first : stop if branch.stop - branch.start >= 2 * min_leaf else first
        ]
        search(growth.splits[branch.slot, group], histogram, allowed, l2, min_leaf, drawn.count_bits)


@inner
def make_leaf(
    growth: Growth, nodes: FloatArray, k: int, start: int, stop: int, depth: int, slot: int
) -> None:
    branch = growth.branches[k]
    branch.start, branch.stop, branch.depth, branch.slot = start, stop, depth, slot
    branch.feature, branch.child, branch.shift, branch.limit = 0, k, 0, CELLS - 1
    nodes[k].feature = LEAF


@inner
def split_level(growth: Growth, control: Record, nodes: FloatArray) -> int:
    """Split the nodes that were searched, list them as jobs, and return their number."""
    control.first, n_splits = control.size, 0
    for i in range(2 * control.n_jobs if control.size > 1 else control.n_jobs):
        k = growth.jobs[i // 2, i % 2]
        branch, node = growth.branches[k], nodes[k]
        splits, group = growth.splits[branch.slot], -1
        for other in range(len(splits)):
            if splits[other].feature != LEAF and (
                group < 0 or splits[other].gain > splits[group].gain * (1 + TIE)
            ):
                group = other
        if group < 0 or control.size + 2 > len(nodes):
            continue
        best, left = splits[group], control.size
        node.feature = branch.feature = growth.groups[group] + best.feature
        node.left = branch.child = left
        node.threshold, node.missing_left = growth.edges[node.feature, best.bin], best.missing_left == 1
        node.gain = best.gain * control.pull_unit**2 / control.hessian_unit
        branch.shift, branch.limit = best.missing_left, best.bin + best.missing_left
        branch.group, branch.byte = group, best.feature
        middle = branch.start + best.count
        make_leaf(growth, nodes, left, branch.start, middle, branch.depth + 1, branch.slot)
        make_leaf(growth, nodes, left + 1, middle, branch.stop, branch.depth + 1, branch.slot)
        control.size += 2
        growth.parents[n_splits] = k
        n_splits += 1
    return n_splits


@inlined
def _goes_right(bin_number: int, shift: int, limit: int) -> np.bool_:
    return np.uint8(bin_number + shift) > limit


@inner
def partition(growth: Growth, drawn: Drawn, task: int) -> None:
    """Hand a node's drawn events to its children."""
    branch = growth.branches[growth.parents[task]]
    bins, shift, limit = drawn.bins[branch.group, branch.byte :], branch.shift, branch.limit
    source, target = (
        drawn.order[branch.depth % 2, branch.start : branch.stop],
        drawn.order[1 - branch.depth % 2],
    )
    low, high = branch.start, growth.branches[branch.child].stop
    for i in range(len(source)):
        right = np.int64(_goes_right(bins[np.uint64(8 * source[i])], shift, limit))
        target[np.uint64(low + (high - low & -right))] = source[i]
        low += 1 - right
        high += right


@inner
def route(branches: IntArray, columns: IntArray, start: int, leaf: IntArray) -> None:
    """Set `leaf` for the events from `start` on."""
    for i in range(len(leaf)):
        leaf[i] = 0
    for k in range(len(branches)):
        branch, node = branches[k], np.uint16(k)
        if branch.depth == _VECTOR_LEVELS:
            break
        if branch.child != k:
            bins, child, shift, limit = (
                columns[branch.feature, start:],
                branch.child,
                branch.shift,
                branch.limit,
            )
            for i in range(len(leaf)):
                next_node = np.uint16(child + _goes_right(bins[i], shift, limit))
                leaf[i] = next_node if leaf[i] == node else leaf[i]
    for _ in range(_VECTOR_LEVELS, branches[len(branches) - 1].depth):
        for i in range(len(leaf)):
            branch = branches[leaf[i]]
            bin_number = columns[np.uint64(branch.feature), np.uint64(start + i)]
            leaf[i] = branch.child + _goes_right(bin_number, branch.shift, branch.limit)

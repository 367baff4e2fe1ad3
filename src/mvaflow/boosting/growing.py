"""Grows one tree on the drawn events, a level at a time, and sends all events through it.

In a free tree each node has its own best cut. In a symmetric tree, all nodes of a level share the cut with
the largest summed gain. A node that this cut would leave with too few events waits for the next level.
"""

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.boosting.binning import MISSING_BIN
from mvaflow.boosting.drawing import random_fraction, random_key
from mvaflow.boosting.forest import LEAF
from mvaflow.boosting.histograms import add_gains, fill, left_of, middle_of_gap, search, subtract
from mvaflow.boosting.pairs import opening_feature
from mvaflow.boosting.splits import TIE
from mvaflow.boosting.workspace import CELLS, Drawn, Growth, Pairs, Settings
from mvaflow.intrinsics import (
    Record,
    accumulate_pairs,
    bits_of_float,
    inlined,
    inner,
)

_BLUR, _FULLY_BLURRED = 0.6, 10_000
"""In standard deviations of √gain. Of cuts that the events cannot tell apart, each symmetric tree then takes
another one, and the sum of the trees is smoother. With more events that gains little, and the blur fades."""
_LEVEL_KEYS = 8
"""The first purpose of `random_key` that the rounds leave free."""
_ONE, _BITS_OF_ONE = np.float32(1), 127 << 23
_VECTOR_LEVELS = 4
"""Down to here, a vector pass for each node is faster than a look-up for each event."""


@inner
def plan_searches(growth: Growth, control: Record, settings: Settings, key: int) -> int:
    """List the nodes that may be split, and return the number of tasks.

    The newest siblings are listed as (smaller, larger). The root, or a node that has waited, is listed twice.
    """
    branches, n_jobs, n_features = growth.branches, 0, len(growth.edges)
    for k in range(0 if settings.symmetric else control.first, control.size):
        alone = k == 0 or k < control.first
        if branches[k].child != k or not (alone or k % 2):
            continue
        small, large = k, k if alone else k + 1
        if _size(branches[small]) > _size(branches[large]):
            small, large = large, small
        if _size(branches[large]) < 2 * settings.min_leaf:
            continue
        if not alone:
            branches[small].slot = (k + 1) // 2
        growth.jobs[n_jobs, 0], growth.jobs[n_jobs, 1] = small, large
        n_jobs += 1
        if not settings.symmetric:
            for node in (small, large):
                _allow(growth.allowed[branches[node].slot], settings.max_features, key, node * n_features)
    control.n_jobs = n_jobs
    if settings.symmetric:
        _allow(growth.allowed[0], settings.max_features, key, control.level * n_features)
    return (min(n_jobs, len(growth.gains)) if settings.symmetric else n_jobs) * (len(growth.groups) - 1)


@inner
def _allow(allowed: BoolArray, share: float, key: int, counter: int) -> None:
    """Draw the features that one split may use."""
    wanted = max(int(share * len(allowed) + 0.5), 1)
    for f in range(len(allowed) if wanted < len(allowed) else 0):
        allowed[f] = random_fraction(key, counter + f) * (len(allowed) - f) < wanted
        wanted -= allowed[f]


@inner
def search_nodes(growth: Growth, drawn: Drawn, control: Record, settings: Settings, task: int) -> None:
    """For one group of features: fill the smaller sibling, subtract it from the parent, and search both.

    In a symmetric tree a task takes a part of all the siblings, and adds up their gains.
    """
    part, group = divmod(task, len(growth.groups) - 1)
    first, stop = growth.groups[group], growth.groups[group + 1]
    l2, min_leaf, count_bits = control.l2, settings.min_leaf, drawn.count_bits
    for f in range(first, stop if settings.symmetric else first):
        for missing_left in range(1 + growth.has_missing[f]):
            for i in range(CELLS):
                growth.gains[part, f, missing_left, i] = 0
    for job in range(part, control.n_jobs, len(growth.gains) if settings.symmetric else control.n_jobs):
        small, large = growth.branches[growth.jobs[job, 0]], growth.branches[growth.jobs[job, 1]]
        has_sibling, is_new = growth.jobs[job, 0] != growth.jobs[job, 1], growth.jobs[job, 0] >= control.first
        if is_new:
            order = drawn.order[small.depth % 2, small.start : small.stop]
            fill(
                growth.histograms[small.slot, first * CELLS : stop * CELLS],
                drawn.words[group],
                drawn.pairs,
                order,
            )
        for f in range(first, stop):
            wanted = settings.symmetric and growth.allowed[0, f]
            if settings.symmetric and not wanted and control.level + 1 == settings.max_depth:
                continue
            filled = growth.histograms[small.slot, f * CELLS : (f + 1) * CELLS]
            if is_new:
                accumulate_pairs(filled, CELLS)
            if has_sibling:
                subtract(growth.histograms[large.slot, f * CELLS : (f + 1) * CELLS], filled)
            for side in range(wanted * (1 + has_sibling)):
                branch = large if side else small
                cells, can_split = growth.histograms[branch.slot, f * CELLS :], _size(branch) >= 2 * min_leaf
                for missing_left in range(can_split * (1 + growth.has_missing[f])):
                    add_gains(
                        growth.gains[part, f, missing_left], cells, missing_left, l2, min_leaf, count_bits
                    )
        for side in range(0 if settings.symmetric else 1 + has_sibling):
            branch = large if side else small
            histogram = growth.histograms[branch.slot, first * CELLS : stop * CELLS]
            allowed = growth.allowed[branch.slot, first : stop if _size(branch) >= 2 * min_leaf else first]
            search(growth.splits[branch.slot, group], histogram, allowed, l2, min_leaf, count_bits)


@inlined
def _size(branch: Record) -> int:
    return branch.stop - branch.start


@inner
def make_leaf(
    growth: Growth, nodes: FloatArray, k: int, start: int, stop: int, depth: int, slot: int
) -> None:
    branch = growth.branches[k]
    branch.start, branch.stop, branch.depth, branch.slot = start, stop, depth, slot
    branch.feature, branch.child, branch.shift, branch.limit = 0, k, 0, CELLS - 1
    nodes[k].feature = LEAF


@inner
def split_level(
    growth: Growth, drawn: Drawn, pairs: Pairs, control: Record, settings: Settings, nodes: FloatArray
) -> int:
    """Split the nodes that were searched, list them as parents, and return their number."""
    control.first, n_splits, excess, any_missing = control.size, 0, 0, False
    cut, unit = growth.cuts[control.level], control.pull_unit**2 / control.hessian_unit
    for i in range(2 * control.n_jobs):
        k = growth.jobs[i // 2, i % 2]
        if i % 2 and k == growth.jobs[i // 2, 0]:
            continue
        branch, node = growth.branches[k], nodes[k]
        if not settings.symmetric:
            _best_of_node(growth, branch.slot, cut)
        elif i == 0:
            _best_of_level(growth, drawn, control, settings, cut)
        if k == 0:
            feature = opening_feature(pairs, growth.allowed[0], cut.gain * unit, settings.learning_rate)
            if feature != LEAF:
                cut.feature, cut.bin, cut.missing_left = feature, pairs.median[feature], 0
        if cut.feature == LEAF or control.size + 2 > len(nodes):
            continue
        cells = growth.histograms[branch.slot, cut.feature * CELLS :]
        count, heavier_left, gain = left_of(cells, cut, control.l2, drawn.count_bits)
        if min(count, _size(branch) - count) < settings.min_leaf:
            continue
        has_missing = cells[MISSING_BIN, 1] != cells[MISSING_BIN - 1, 1]
        if not (settings.symmetric or has_missing):
            cut.missing_left = heavier_left > 0
        excess, any_missing = excess + heavier_left, any_missing or has_missing
        _split(growth, nodes, k, cut, count, control.size)
        node.gain, branch.level, growth.parents[n_splits] = max(gain, 0.0) * unit, control.level, k
        control.size, n_splits = control.size + 2, n_splits + 1
    if settings.symmetric and n_splits and not any_missing:
        for i in range(n_splits):
            nodes[growth.parents[i]].missing_left = excess > 0
        cut.missing_left = excess > 0
    control.level += n_splits > 0
    return n_splits


@inner
def _best_of_node(growth: Growth, slot: int, cut: Record) -> None:
    cut.feature, cut.gain = LEAF, 0
    for group in range(len(growth.groups) - 1):
        split = growth.splits[slot, group]
        if split.feature != LEAF and (cut.feature == LEAF or split.gain > cut.gain * (1 + TIE)):
            cut.feature, cut.gain = growth.groups[group] + split.feature, split.gain
            cut.bin, cut.missing_left = split.bin, split.missing_left


@inner
def _best_of_level(growth: Growth, drawn: Drawn, control: Record, settings: Settings, cut: Record) -> None:
    """The cut with the largest √gain + blur × an exponential random number."""
    # `add_gains` drops the low bits of the sums, which changes the unit of a gain.
    coarse, n_parts = 2.0 ** (32 + drawn.count_bits), min(control.n_jobs, len(growth.gains))
    mean_pull, mean_hessian = control.pull / drawn.out_of, (control.hessian or 1.0) / drawn.out_of
    by_chance = mean_pull / control.pull_unit * np.sqrt(control.hessian_unit / (mean_hessian * coarse))
    blur = _BLUR * by_chance * min(_FULLY_BLURRED / drawn.out_of, 1.0) ** 0.5 * settings.sample_splits
    key = random_key(settings.seed, control.tree, _LEVEL_KEYS + control.level)
    cut.feature, cut.gain, best, scale = LEAF, 0, np.int32(0), np.float32(blur * np.log(2) / 2**23)
    for f in range(len(growth.edges)):
        for missing_left in range(growth.allowed[0, f] * (1 + growth.has_missing[f])):
            gains, merits, largest = growth.gains[0, f, missing_left], growth.merits, np.int32(0)
            for part in range(1, n_parts):
                further = growth.gains[part, f, missing_left]
                for i in range(CELLS):
                    gains[i] += further[i]
            for i in range(CELLS):
                # A float's bits are close to its logarithm. They also have its order, and compare in vectors.
                uniform = _ONE - random_fraction(key, f * CELLS + i)
                luck = np.float32(np.int32(_BITS_OF_ONE - bits_of_float(uniform)))
                merit = np.sqrt(abs(gains[i])) + scale * luck
                merits[i] = bits_of_float(merit if gains[i] > 0 else np.float32(0))
            for i in range(MISSING_BIN):
                largest = max(largest, merits[i])
            if largest > best:
                best, cut.feature, cut.missing_left, cut.bin = largest, f, missing_left, 0
                while merits[cut.bin] != largest:
                    cut.bin += 1
    if cut.feature == LEAF:
        return
    gains, first, end = growth.gains[0, cut.feature, cut.missing_left], cut.bin, cut.bin
    while first > 0 and gains[first - 1] == gains[cut.bin]:
        first -= 1
    while end < MISSING_BIN and gains[end] == gains[cut.bin]:
        end += 1
    cut.bin, cut.gain = middle_of_gap(first, end), gains[first] * coarse


@inner
def _split(growth: Growth, nodes: FloatArray, k: int, cut: Record, count: int, left: int) -> None:
    branch, node, group = growth.branches[k], nodes[k], 0
    while growth.groups[group + 1] <= cut.feature:
        group += 1
    node.feature = branch.feature = cut.feature
    node.left = branch.child = left
    node.threshold, node.missing_left = growth.edges[cut.feature, cut.bin], cut.missing_left == 1
    branch.shift, branch.limit = cut.missing_left, cut.bin + cut.missing_left
    branch.group, branch.byte = group, cut.feature - growth.groups[group]
    make_leaf(growth, nodes, left, branch.start, branch.start + count, branch.depth + 1, branch.slot)
    make_leaf(growth, nodes, left + 1, branch.start + count, branch.stop, branch.depth + 1, branch.slot)


@inner
def number_cells(growth: Growth, control: Record, symmetric: bool) -> None:
    """Find the leaf of each cell of the finished tree. A free tree's cells are its nodes."""
    control.n_cells = 1 << control.level if symmetric else control.size
    for cell in range(control.n_cells if symmetric else 0):
        k = 0
        for level in range(control.level):
            branch = growth.branches[k]
            if branch.child != k and branch.level == level:
                k = branch.child + (cell >> control.level - 1 - level & 1)
        growth.leaf_of[cell] = k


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
def route_symmetric(cuts: FloatArray, columns: IntArray, start: int, cell: IntArray) -> None:
    """Set `cell` for the events from `start` on."""
    for i in range(len(cell)):
        cell[i] = 0
    for level in range(len(cuts)):
        cut = cuts[level]
        bins, shift = columns[cut.feature, start:], np.uint8(cut.missing_left)
        limit = np.uint8(cut.bin + cut.missing_left)
        for i in range(len(cell)):
            cell[i] = np.uint16(cell[i] + cell[i]) + np.uint16(_goes_right(bins[i], shift, limit))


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

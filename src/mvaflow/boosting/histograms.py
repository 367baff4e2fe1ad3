"""Fills histograms of pulls and hessians, and finds the best cut in them.

Histograms are cumulative: a feature's cell b has the sums over its bins up to b. The last bin holds the
missing values, so the last cell has the node's totals.
"""

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.boosting.binning import MISSING_BIN
from mvaflow.boosting.forest import LEAF
from mvaflow.boosting.splits import TIE
from mvaflow.boosting.workspace import CELLS, GROUP
from mvaflow.intrinsics import Record, add_pair, in_a_row, inlined, inner, prefetch

_LOOK_AHEAD, _SPARSE = 16, 16
"""The processor itself fetches ahead where a node has more than one in `_SPARSE` of the events."""
_F = np.float32


@inner
def fill(histogram: IntArray, words: IntArray, pairs: IntArray, order: IntArray) -> None:
    """Sum the pairs of the events in `order`, for one group of features. The sums are not yet cumulative."""
    numbers = in_a_row(histogram)
    for i in range(2 * len(histogram)):
        numbers[i] = 0
    width, last, values = len(histogram) // CELLS, len(order) - 1, in_a_row(pairs)
    far_apart = len(order) * _SPARSE < len(words)
    for i in range(len(order)):
        if far_apart:
            later = order[np.uint64(min(i + _LOOK_AHEAD, last))]
            prefetch(pairs, 2 * later)
            prefetch(words, later)
        event = order[i]
        pull, packed, word = values[2 * event], values[2 * event + 1], np.int64(words[event])
        for k in range(GROUP):
            if k < width:
                add_pair(histogram, k * CELLS + (word >> 8 * k & 255), pull, packed)


@inner
def subtract(histogram: IntArray, other: IntArray) -> None:
    numbers, less = in_a_row(histogram), in_a_row(other)
    for i in range(2 * len(histogram)):
        numbers[i] -= less[i]


@inlined
def _missing(cells: IntArray, wanted: int) -> tuple[int, int]:
    """The sums of one feature's missing values, or zeros."""
    last, before = cells[MISSING_BIN], cells[MISSING_BIN - 1]
    return wanted * (last[0] - before[0]), wanted * (last[1] - before[1])


@inlined
def _node(cells: IntArray, l2: int, count_bits: int) -> tuple[float, float, float]:
    """T = H + 2λ, the mean G/T, and the cost c of a second penalty.

    With a = H_L + λ, a cut's gain G_L²/(H_L + λ) + G_R²/(H_R + λ) - G²/(H + λ) is
    T [(G_L - aG/T)² / (a(T - a)) - c]. That form loses no digits, and can be compared without a division.
    """
    hessian = cells[MISSING_BIN, 1] >> count_bits
    total = np.float64(hessian + 2 * l2)
    mean = cells[MISSING_BIN, 0] / total
    return total, mean, mean * mean * l2 / (hessian + l2)


@inner
def left_of(cells: IntArray, cut: Record, l2: int, count_bits: int) -> tuple[int, int, float]:
    """The events on the left of a cut, their hessian less that on the right, and the cut's gain."""
    (total, mean, cost), (pull, packed) = _node(cells, l2, count_bits), _missing(cells, cut.missing_left)
    pull, packed = pull + cells[cut.bin, 0], packed + cells[cut.bin, 1]
    a = np.float64((packed >> count_bits) + l2)
    excess = 2 * (packed >> count_bits) - (cells[MISSING_BIN, 1] >> count_bits)
    return packed & (1 << count_bits) - 1, excess, total * ((pull - mean * a) ** 2 / (a * (total - a)) - cost)


@inner
def search(
    best: Record,
    histogram: IntArray,
    allowed: BoolArray,
    l2: int,
    min_leaf: int,
    count_bits: int,
) -> None:
    """Find one node's cut with the largest gain, in one group of features."""
    mask = (1 << count_bits) - 1
    (total, mean, cost), most = (
        _node(histogram, l2, count_bits),
        (histogram[MISSING_BIN, 1] & mask) - min_leaf,
    )
    bar, best.feature = cost + TIE * mean * mean, LEAF
    for f in range(len(allowed)):
        if not allowed[f]:
            continue
        cells = histogram[f * CELLS :]
        for missing_left in range(2 if _missing(cells, 1)[1] else 1):
            pull, packed = _missing(cells, missing_left)
            for i in range(MISSING_BIN):
                left_packed = packed + cells[i, 1]
                a = np.float64((left_packed >> count_bits) + l2)
                contrast, product = pull + cells[i, 0] - mean * a, a * (total - a)
                if contrast * contrast > bar * product and min_leaf <= left_packed & mask <= most:
                    bar = contrast * contrast / product * (1 + TIE)
                    best.feature, best.bin, best.missing_left = f, i, missing_left
    best.gain = (bar - cost) * total
    if best.feature == LEAF:
        return
    cells, end = histogram[best.feature * CELLS :], best.bin + 1
    while end < MISSING_BIN and cells[end, 1] == cells[best.bin, 1]:
        end += 1
    best.bin = middle_of_gap(best.bin, end)


@inner
def middle_of_gap(first: int, end: int) -> int:
    """Of cuts that split the events alike: the middle one, or the last of all to set missing values apart."""
    return (first + end - 1) // 2 if end < MISSING_BIN else MISSING_BIN - 1


@inner
def add_gains(
    gains: FloatArray, cells: IntArray, missing_left: int, l2: int, min_leaf: int, count_bits: int
) -> None:
    """Add what each cut of one feature gains in one node.

    Only the upper 32 bits of the sums count. All processors turn those into float32 a vector at a time.
    """
    mask, (pull, packed) = (1 << count_bits) - 1, _missing(cells, missing_left)
    whole_pull, whole = cells[MISSING_BIN, 0], cells[MISSING_BIN, 1]
    penalty = _F(1 + l2 * 2.0 ** (count_bits - 32))
    hessian, least, most = _F(whole >> 32), np.int32(min_leaf), np.int32((whole & mask) - min_leaf)
    total = hessian + _F(2) * penalty
    mean = _F(whole_pull >> 32) / total
    cost = mean * mean * penalty / (hessian + penalty)
    numbers = in_a_row(cells)
    for i in range(CELLS):
        left = packed + numbers[np.uint64(2 * i + 1)]
        a, b = _F(np.int32(left >> 32)) + penalty, _F(np.int32(whole - left >> 32)) + penalty
        contrast, count = (
            _F(np.int32(pull + numbers[np.uint64(2 * i)] >> 32)) - mean * a,
            np.int32(left & mask),
        )
        gain = total * (contrast * contrast / (a * b) - cost)
        gains[i] += gain if (least <= count) & (count <= most) else _F(0)

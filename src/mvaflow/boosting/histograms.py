"""Fills histograms of pulls and hessians, and finds the best cut in them."""

import numpy as np

from mvaflow.arrays import BoolArray, IntArray
from mvaflow.boosting.binning import MISSING_BIN
from mvaflow.boosting.forest import LEAF
from mvaflow.boosting.intrinsics import Record, add_pair, inner, prefetch
from mvaflow.boosting.splits import TIE
from mvaflow.boosting.workspace import CELLS, GROUP

_LOOK_AHEAD = 16


@inner
def fill(histogram: IntArray, bins: IntArray, pairs: IntArray, order: IntArray) -> None:
    """Sum the pairs of the events in `order`, for one group of features."""
    for i in range(len(histogram)):
        histogram[i, 0] = histogram[i, 1] = 0
    width, last = len(histogram) // CELLS, len(order) - 1
    for i in range(len(order)):
        event, later = order[i], order[np.uint64(min(i + _LOOK_AHEAD, last))]
        prefetch(pairs, 2 * later)
        prefetch(bins, 8 * later)
        pull, packed = pairs[event, 0], pairs[event, 1]
        for k in range(GROUP):
            if k < width:
                add_pair(histogram, k * CELLS + bins[np.uint64(8 * event + k)], pull, packed)


@inner
def subtract(histogram: IntArray, other: IntArray) -> None:
    for i in range(len(histogram)):
        add_pair(histogram, i, -other[i, 0], -other[i, 1])


@inner
def search(
    best: Record,
    histogram: IntArray,
    allowed: BoolArray,
    l2: int,
    min_leaf: int,
    count_bits: int,
) -> None:
    """Find the cut, in one group of features, with the largest G_L²/(H_L + λ) + G_R²/(H_R + λ) - G²/(H + λ).

    With a = H_L + λ and T = H + 2λ, the first two terms are G²/T + (G_L - aG/T)² T / (a(T - a)), which can
    be compared without a division.
    """
    pull, packed, mask = 0, 0, (1 << count_bits) - 1
    for i in range(CELLS):
        pull += histogram[i, 0]
        packed += histogram[i, 1]
    hessian = packed >> count_bits
    total, most = np.float64(hessian + 2 * l2), (packed & mask) - min_leaf
    mean = pull / total
    cost = mean * mean * l2 / (hessian + l2)
    bar, best.feature, best_packed = cost + TIE * mean * mean, LEAF, 0
    for f in range(len(allowed)):
        if not allowed[f]:
            continue
        cells = histogram[f * CELLS :]
        for missing_left in range(2 if cells[MISSING_BIN, 1] else 1):
            left_pull, left_packed = (
                missing_left * cells[MISSING_BIN, 0],
                missing_left * cells[MISSING_BIN, 1],
            )
            for i in range(MISSING_BIN):
                left_pull += cells[i, 0]
                left_packed += cells[i, 1]
                a = np.float64((left_packed >> count_bits) + l2)
                contrast, product = left_pull - mean * a, a * (total - a)
                if contrast * contrast > bar * product and min_leaf <= left_packed & mask <= most:
                    bar = contrast * contrast / product * (1 + TIE)
                    best.feature, best.bin, best.missing_left = f, i, missing_left
                    best_packed = left_packed
    best.gain, best.count = (bar - cost) * total, best_packed & mask
    if best.feature == LEAF:
        return
    cells, end = histogram[best.feature * CELLS :], best.bin + 1
    while end < MISSING_BIN and cells[end, 1] == 0:
        end += 1
    # The cut goes to the middle of a gap between events, or past all values to set the missing ones apart.
    best.bin = (best.bin + end - 1) // 2 if end < MISSING_BIN else MISSING_BIN - 1
    if cells[MISSING_BIN, 1] == 0:
        best.missing_left = 2 * (best_packed >> count_bits) > hessian

"""The rounds of AdaBoost with stumps.

The histogram of each class's weights is never rebuilt from all events. A stump multiplies the weights of a
class by one factor on each side of its cut. The factor of the larger side is kept aside as the class's
scale, so only the events of the smaller side change. The histograms hold integers: they stay exact however
often they are corrected, and whichever thread does it.
"""

from typing import NamedTuple

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.boosting.forest import LEAF
from mvaflow.boosting.splits import TIE, adaboost_vote
from mvaflow.boosting.team import claim, finish, publish
from mvaflow.intrinsics import inner, outer, prefetch

# A class's weights sum to between 2**54 and 2**62, so int64 holds them with 16 digits or more.
_LOW, START, _HIGH = 2.0**54, 2.0**59, 2.0**62
# With the class's total at START, this is the floor that scikit-learn also keeps under a weight.
_FLOOR = START * 2.0**-52
_FEATURES_PER_PASS = 14
BLOCK = 2048

CONTROL = np.dtype(
    [(name, np.int64) for name in ("tree", "feature", "bin", "missing_left", "side", "going_on")]
)
CLASS = np.dtype(
    [(name, np.float64) for name in ("scale", "factor", "rescale", "left", "right")]
    + [(name, np.int64) for name in ("start", "stop")]
)


class StumpEvents(NamedTuple):
    """The background events and then the signal events. A feature's last bin is for missing values."""

    columns: IntArray
    rows: IntArray
    edges: FloatArray
    """The bins of all features, end to end."""
    first_bin: IntArray
    counts: IntArray
    """The number of events up to and including each bin."""
    weight: FloatArray
    """Divided by the scale of the class."""
    histograms: IntArray
    """Tasks × classes × bins."""
    changed: IntArray
    change: IntArray
    classes: FloatArray
    control: IntArray
    learning_rate: float
    min_leaf: int


@outer
def run_stumps(team: IntArray, events: StumpEvents, nodes: FloatArray, sizes: IntArray) -> None:
    control, n_tasks = events.control[0], len(events.histograms)
    while True:
        task = claim(team)
        if task < 0:
            return
        if control.tree >= 0:
            _reweight(events, task)
        if finish(team):
            tree, control.going_on = control.tree, True
            if tree >= 0:
                control.going_on = _add_stump(events, nodes[tree])
                sizes[tree] = 0 if nodes[tree, 1].value == 0 else 3
            control.tree += 1
            publish(team, n_tasks if control.going_on and control.tree < len(sizes) else 0)


@inner
def _reweight(events: StumpEvents, task: int) -> None:
    """Apply the last stump's factors to this task's share of each class, and correct its histograms."""
    control, weight, n_tasks = events.control[0], events.weight, len(events.histograms)
    changed, change, first_bin = events.changed[task], events.change[task], events.first_bin
    n_features, cut, side = len(events.columns), control.bin, control.side
    missing = first_bin[control.feature + 1] - first_bin[control.feature] - 1 if control.missing_left else -1
    for label in range(2):
        group, histogram = events.classes[label], events.histograms[task, label]
        factor, rescale, size = group.factor, group.rescale, group.stop - group.start
        stop = group.start + size * (task + 1) // n_tasks
        if rescale:
            for i in range(len(histogram)):
                histogram[i] = 0
        elif factor == 1:
            continue
        for start in range(group.start + size * task // n_tasks, stop, BLOCK):
            bins, n = events.columns[control.feature, start : min(start + BLOCK, stop)], 0
            block, rows = weight[start:], events.rows[start:]
            if rescale:
                for i in range(len(bins)):
                    on_side = ((bins[i] <= cut) | (bins[i] == missing)) != side
                    block[i] = max(block[i] * rescale * (factor if on_side else 1.0), _FLOOR)
                    changed[i], change[i] = i, np.int64(block[i]) + 1
                n = len(bins)
            else:
                for i in range(len(bins)):
                    changed[np.uint64(n)] = i
                    n += ((bins[i] <= cut) | (bins[i] == missing)) != side
                for k in range(n):
                    prefetch(rows, changed[k] * n_features)
                    old = block[changed[k]]
                    block[changed[k]] = old * factor
                    change[k] = np.int64(old * factor) - np.int64(old)
            _fill(histogram, first_bin, rows, changed[:n], change)


@inner
def _fill(
    histogram: IntArray, first_bin: IntArray, rows: IntArray, changed: IntArray, change: IntArray
) -> None:
    n_features = rows.shape[1]
    for first in range(0, n_features, _FEATURES_PER_PASS):
        offsets = first_bin[first : min(first + _FEATURES_PER_PASS, n_features)]
        for k in range(len(changed)):
            bins, amount = rows[changed[k], first:], change[k]
            for f in range(len(offsets)):
                histogram[np.uint64(offsets[f]) + bins[f]] += amount


@inner
def _add_stump(events: StumpEvents, nodes: FloatArray) -> bool:
    """Choose the stump, its vote and the factors that follow from it. False if boosting is over."""
    control, background, signal = events.control[0], events.classes[0], events.classes[1]
    gain = _search(events)
    vote_left = 1.0 if signal.left * signal.scale > background.left * background.scale * (1 + TIE) else -1.0
    vote_right = (
        1.0 if signal.right * signal.scale > background.right * background.scale * (1 + TIE) else -1.0
    )
    wrong, right = 0.0, 0.0
    for label in range(2):
        group, sign = events.classes[label], 2.0 * label - 1
        wrong += group.scale * (group.left * (vote_left != sign) + group.right * (vote_right != sign))
        right += group.scale * (group.left * (vote_left == sign) + group.right * (vote_right == sign))
    alpha = adaboost_vote(wrong, right, events.learning_rate)

    first = events.first_bin[control.feature]
    root = nodes[0]
    root.feature, root.threshold, root.left = control.feature, events.edges[first + control.bin], 1
    root.missing_left, root.gain = control.missing_left == 1, alpha * (gain > 0)
    nodes[1].feature, nodes[1].value = LEAF, alpha * vote_left
    nodes[2].feature, nodes[2].value = LEAF, alpha * vote_right

    control.side = 2 * events.counts[first + control.bin] > len(events.weight)
    penalty = np.exp(alpha)
    for label in range(2):
        group, sign = events.classes[label], 2.0 * label - 1
        on_left, on_right = penalty if vote_left != sign else 1.0, penalty if vote_right != sign else 1.0
        kept, moved = (group.left, group.right) if control.side else (group.right, group.left)
        group.factor = on_right / on_left if control.side else on_left / on_right
        group.scale *= (on_left if control.side else on_right) / (right + penalty * wrong)
        # Each event counts for more than its weight, by less than 1, so this is an upper limit.
        total = kept + group.factor * moved + 1
        group.rescale = 0.0 if _LOW < total < _HIGH else START / total
        group.scale /= group.rescale or 1.0
    return alpha > 0 and wrong > 0


@inner
def _search(events: StumpEvents) -> float:
    """Find the cut with the largest fall in the Gini index, which is ∝ (s_L b - b_L s)² / (w_L w_R)."""
    control, background, signal = events.control[0], events.classes[0], events.classes[1]
    parts, first_bin, counts, n = events.histograms, events.first_bin, events.counts, len(events.weight)
    # The first task's histograms become the sums. The others' start again from 0, as corrections to them.
    for task in range(1, len(parts)):
        for label in range(2):
            for i in range(parts.shape[2]):
                parts[0, label, i] += parts[task, label, i]
                parts[task, label, i] = 0
    b_total, s_total = 0, 0
    for i in range(first_bin[1]):
        b_total += parts[0, 0, i]
        s_total += parts[0, 1, i]
    b_scale, s_scale = background.scale, signal.scale
    b_all, s_all = b_total * b_scale, s_total * s_scale
    ceiling = (b_all + s_all) * (1 + TIE)
    bar, gain = TIE * TIE * b_all * s_all, 0.0
    # With no cut to be had, all events go left.
    best = (0, first_bin[1] - 2, 1, b_total, s_total)
    for f in range(len(first_bin) - 1):
        start, last = first_bin[f], first_bin[f + 1] - 1
        b_bins, s_bins, n_missing = parts[0, 0, start:], parts[0, 1, start:], n - counts[last - 1]
        for missing_left in range(2 if n_missing else 1):
            b_left, s_left = missing_left * b_bins[last - start], missing_left * s_bins[last - start]
            for i in range(last - start):
                b_left += b_bins[i]
                s_left += s_bins[i]
                b, s = b_left * b_scale, s_left * s_scale
                contrast, product = s * b_all - b * s_all, (b + s) * (ceiling - (b + s))
                if contrast * contrast > bar * product:
                    n_left = counts[start + i] + missing_left * n_missing
                    if events.min_leaf <= n_left <= n - events.min_leaf:
                        gain = contrast * contrast / product
                        bar = gain * (1 + TIE)
                        direction = missing_left if n_missing else int(2 * (b + s) > ceiling)
                        best = (f, i, direction, b_left, s_left)
    control.feature, control.bin, control.missing_left = best[0], best[1], best[2]
    background.left, background.right = best[3], b_total - best[3]
    signal.left, signal.right = best[4], s_total - best[4]
    return gain

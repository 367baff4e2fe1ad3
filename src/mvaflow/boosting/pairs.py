"""Finds pairs of features that matter only together, such as x₀ and x₁ where the log-odds are x₀x₁.

No single cut gains anything there, so a search for the best next cut passes both features by. Here each
feature is one bit, which says whether an event lies above the median. A pair matters if its two bits differ
more often among events that pull up than among those that pull down, or less often.
"""

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.boosting.drawing import random_fraction
from mvaflow.boosting.forest import LEAF
from mvaflow.boosting.workspace import LANES, Pairs
from mvaflow.intrinsics import Record, count_ones, inner, positive_bits

_EVIDENCE = 4.0
"""Among n pairs, chance gives a largest χ² of about 2 ln n. A pair must exceed that by this much."""


@inner
def find_pairs(pairs: Pairs, pull: FloatArray, control: Record, key: int) -> None:
    """List the pairs with the largest gains, of those that chance does not explain."""
    n_up, n_down = _mark_pulls(pairs, pull, key)
    halves, up, down, found = pairs.halves, pairs.pulling[0], pairs.pulling[1], pairs.found
    for k in range(len(found)):
        found[k].gain = 0
    chance, weakest = 2 * np.log(len(halves) * (len(halves) - 1) / 2) + _EVIDENCE, 0
    for first in range(len(halves) if n_up and n_down else 0):
        for second in range(first):
            a, b, differ_up, differ_down = halves[first], halves[second], 0, 0
            for word in range(len(up)):
                differ_up += count_ones((a[word] ^ b[word]) & up[word])
                differ_down += count_ones((a[word] ^ b[word]) & down[word])
            share = (differ_up + differ_down) / (n_up + n_down)
            effect = (differ_up / n_up - differ_down / n_down) ** 2 / (share * (1 - share))
            # The gain of a split by whether the two bits differ, less chance's part.
            gain = (effect - chance * (1 / n_up + 1 / n_down)) * control.pull**2 / (4 * control.hessian)
            if gain > found[weakest].gain:
                found[weakest].first, found[weakest].second, found[weakest].gain = first, second, gain
                for k in range(len(found)):
                    weakest = k if found[k].gain < found[weakest].gain else weakest


@inner
def _mark_pulls(pairs: Pairs, pull: FloatArray, key: int) -> tuple[int, int]:
    """Mark events as pulling up or down, with probabilities in proportion to their pulls, and count them."""
    n_words, step, margins = pairs.halves.shape[1], pairs.stride * LANES, pairs.margins
    total, squares = 0.0, 0.0
    for word in range(n_words):
        for i in range(word * step, word * step + (LANES if n_words < 256 else 4)):
            total, squares = total + abs(pull[i]), squares + np.float64(pull[i]) ** 2
    certain, n_up, n_down = np.float32(2 * squares / total), 0, 0
    for word in range(n_words):
        pulls = pull[word * step :]
        for i in range(LANES):
            bar = certain * random_fraction(key, word * LANES + i)
            margins[i], margins[LANES + i] = pulls[i] - bar, -pulls[i] - bar
        up, down = positive_bits(margins, 0), positive_bits(margins, LANES)
        pairs.pulling[0, word], pairs.pulling[1, word] = up, down
        n_up, n_down = n_up + count_ones(up), n_down + count_ones(down)
    return n_up, n_down


@inner
def opening_feature(pairs: Pairs, allowed: BoolArray, gain: float, learning_rate: float) -> int:
    """One feature of the best pair, if that pair promises more than `gain`; or else LEAF.

    After a cut at this feature's median, the ordinary search finds the other one.
    """
    found, best = pairs.found, -1
    for k in range(len(found)):
        pair = found[k]
        if pair.gain > gain and (allowed[pair.first] or allowed[pair.second]):
            best, gain = k, pair.gain
    if best < 0:
        return LEAF
    pair = found[best]
    pair.gain *= max(1 - learning_rate, 0.0) ** 2  # What this tree will leave of it.
    pair.first, pair.second = pair.second, pair.first  # They take turns, since only the second cut is tuned.
    return pair.first if allowed[pair.first] else pair.second

"""Draws the events on which a tree's splits are searched, and turns their pulls into integers.

Integer sums are exact: they depend neither on the order of the events nor on the threads, and a histogram
less its sibling loses nothing. The units follow the totals of each round, so that no sum can overflow.
"""

import numpy as np

from mvaflow.arrays import IntArray
from mvaflow.boosting.workspace import BLOCK, LANES, BinnedEvents, Drawn
from mvaflow.intrinsics import (
    Record,
    atomic_add,
    count_ones,
    inlined,
    inner,
    positive_bits,
    prefetch,
)

# The parts of the draw that follow |pull|, that follow the hessian, and that treat all events alike.
_BY_PULL, _BY_HESSIAN, _EVENLY = 0.5, 0.3, 0.2
# An event drawn with probability p counts 1/p times, which can raise a total to (1 + 1.3/0.3) times itself.
_HEADROOM = 8.0


@inlined
def random_fraction(key: int, counter: int) -> np.float32:
    """A number in [0, 1) that depends only on its arguments."""
    u = np.uint32
    bits = u(u(counter) * u(0x9E3779B1) + u(key))
    bits = u(u(bits ^ u(bits >> u(16))) * u(0x7FEB352D))
    bits = u(u(bits ^ u(bits >> u(15))) * u(0x846CA68B))
    return np.float32(np.int32(bits >> u(8))) * np.float32(2.0**-24)


@inner
def random_key(seed: int, tree: int, purpose: int) -> np.int64:
    bits = np.uint64(seed) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(tree << 20 | purpose)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(32))


@inner
def choose_units(control: Record, count_bits: int) -> None:
    """The hessians stay below 2^52, where float64 still counts exactly."""
    control.pull_unit = (control.pull or 1.0) * _HEADROOM / 2.0**62
    control.hessian_unit = (control.hessian or 1.0) * _HEADROOM / (1 << min(62 - count_bits, 52))


@inlined
def _put(pairs: IntArray, k: int, pull: float, hessian: float, count_bits: int) -> None:
    # Rounding the hessian up keeps the lightest event in the sums.
    pairs[k, 0], pairs[k, 1] = np.int64(pull), (np.int64(hessian) << count_bits) + (1 << count_bits) + 1


@inner
def draw(events: BinnedEvents, drawn: Drawn, control: Record, chunk: int, key: int) -> None:
    """Add this chunk's share to `drawn`."""
    per_pull, per_hessian, count_bits = 1 / control.pull_unit, 1 / control.hessian_unit, drawn.count_bits
    begin, stop = events.chunks[chunk], events.chunks[chunk + 1]
    if drawn.whole:
        pull, hessian, pairs = events.pull[begin:], events.hessian[begin:], drawn.pairs[begin:stop]
        order = drawn.order[0, begin:]
        for i in range(len(pairs)):
            _put(pairs, i, pull[i] * per_pull, hessian[i] * per_hessian, count_bits)
            order[i] = begin + i
        atomic_add(drawn.size, 0, len(pairs))
        return
    boost, picked, n_groups, one = (
        events.scratch[chunk, 0],
        events.picked[chunk],
        len(drawn.words),
        np.float32(1),
    )
    by_pull = np.float32(_BY_PULL * drawn.target / max(control.pull, 1e-30))
    by_hessian = np.float32(_BY_HESSIAN * drawn.target / max(control.hessian, 1e-30))
    evenly = np.float32(_EVENLY * drawn.target / len(events.pull) if drawn.target else 1.0)
    for start in range(begin, stop, BLOCK):
        pull, hessian = events.pull[start : min(start + BLOCK, stop)], events.hessian[start:]
        for i in range(len(pull)):
            p = by_pull * abs(pull[i]) + by_hessian * hessian[i] + evenly
            taken = (random_fraction(key, start + i) < p) & (hessian[i] > 0)
            boost[i] = one / (p if p < one else one) if taken else np.float32(0)
        n = 0
        for lane in range(0, len(pull), LANES):
            bits = positive_bits(boost, lane)
            while bits:
                picked[np.uint64(n)] = lane + count_ones(~bits & bits - 1)
                n, bits = n + 1, bits & bits - 1
        first = atomic_add(drawn.size, 0, n)
        # The room is 12 standard deviations above the expected size.
        n = min(n, len(drawn.row) - first)
        words, pairs, row, order = (
            events.words[start:],
            drawn.pairs[first:],
            drawn.row[first:],
            drawn.order[0, first:],
        )
        for k in range(n):
            i = picked[k]
            prefetch(words, i * n_groups)
            _put(pairs, k, pull[i] * boost[i] * per_pull, hessian[i] * boost[i] * per_hessian, count_bits)
        for k in range(n):
            row[k], order[k] = start + picked[k], first + k
        for group in range(n_groups):
            target = drawn.words[group, first:]
            for k in range(n):
                target[k] = words[picked[k], group]

"""Scores in order, with their ties."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.parallel import cached_blocks

_SIGN = np.int64(-(2**63))


@dataclass(frozen=True)
class Ranking:
    order: IntArray
    """The rows by ascending score; equal scores in the order of their rows."""
    ordered: FloatArray
    """Their scores."""

    @cached_property
    def values(self) -> FloatArray:
        """The distinct scores, ascending."""
        return self.ordered[self._is_new[:-1]]

    @cached_property
    def _is_new(self) -> BoolArray:
        """Whether a distinct score starts at each place in `order`, and True for the place after the last."""
        return np.concatenate([[True], self.ordered[1:] != self.ordered[:-1], [True]])[: len(self.order) + 1]

    @cached_property
    def _ties(self) -> tuple[IntArray, IntArray, BoolArray]:
        """The first and the last place of each score that several rows have, and all their places."""
        opens, closes = self._is_new[:-1], self._is_new[1:]
        return np.flatnonzero(opens & ~closes), np.flatnonzero(closes & ~opens), ~(opens & closes)

    def above(self, sorted_weight: FloatArray) -> FloatArray:
        """The weight above −∞, and then above each distinct score."""
        above = np.zeros(len(self.order) + 1)
        np.cumsum(sorted_weight[::-1], out=above[-2::-1])
        return above if self._is_new.all() else above[self._is_new]

    def share_below(self, sorted_weight: FloatArray) -> FloatArray:
        """For each row in `order`, the share of the weight at lower scores, plus half that at its own."""
        below = np.cumsum(sorted_weight, dtype=np.float64)
        total, (first, last, is_tied) = below[-1], self._ties
        shared = (below[first] - sorted_weight[first] + below[last]) / 2 / total
        for rows in cached_blocks(len(below)):
            below[rows] = (below[rows] - sorted_weight[rows] / 2) / total
        below[is_tied] = np.repeat(shared, last - first + 1)
        return below

    def unsort(self, values: FloatArray) -> FloatArray:
        by_row = np.empty_like(values)
        by_row[self.order] = values
        return by_row


def ascending(values: FloatArray) -> IntArray:
    """The order of a stable argsort, found sooner. NaN counts as +∞."""
    return rank(np.fmin(values, np.inf)).order


def rank(score: FloatArray) -> Ranking:
    """Sorts the scores.

    Sorting integers is several times faster than a stable argsort. So each row's number replaces the last
    bits of its score, these keys are sorted, and a merge sort mends the few that the lost bits misplace.
    """
    score = np.asarray(score, dtype=np.float64)
    if np.isnan(score).any():
        raise InputError(f"The score of row {np.isnan(score).argmax()} is NaN.")
    row_mask = (1 << len(score).bit_length()) - 1
    order = np.arange(len(score), dtype=np.int64)
    for rows in cached_blocks(len(score)):
        bits = (score[rows] + 0.0).view(np.int64)  # Adding zero copies, and turns −0 into 0.
        bits ^= (bits >> 63) & ~_SIGN  # Negative numbers now sort as integers too.
        order[rows] |= bits & ~row_mask
    order.sort()
    is_close = np.zeros(len(score) + 1, bool)  # Whether a key has the leading bits of the one before it.
    for rows in cached_blocks(len(score) - 1):
        is_close[1:][rows] = (order[1:][rows] ^ order[rows]).view(np.uint64) <= row_mask
    order &= row_mask
    ordered = score.take(order)
    if (ordered[1:] < ordered[:-1]).any():
        close = np.flatnonzero(is_close[:-1] | is_close[1:])
        mended = close[ordered[close].argsort(kind="stable")]
        order[close], ordered[close] = order[mended], ordered[mended]
    return Ranking(order, ordered)

"""Scores in order, with their ties."""

from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.errors import InputError

_SIGN = np.int64(-(2**63))


@dataclass(frozen=True)
class Ranking:
    order: IntArray
    """The rows by ascending score; equal scores in the order of their rows."""
    values: FloatArray
    """The distinct scores, ascending."""
    starts: IntArray | None
    """Where each distinct score starts in `order`; None if there are no ties."""

    def totals(self, sorted_weight: FloatArray) -> FloatArray:
        """The weight at each distinct score."""
        return sorted_weight if self.starts is None else np.add.reduceat(sorted_weight, self.starts)

    def above(self, sorted_weight: FloatArray) -> FloatArray:
        """The weight above −∞, and then above each distinct score."""
        above = np.zeros(len(self.values) + 1)
        np.cumsum(self.totals(sorted_weight)[::-1], out=above[-2::-1])
        return above

    def share_below(self, sorted_weight: FloatArray) -> FloatArray:
        """For each row in `order`, the share of the weight at lower scores, plus half that at its own."""
        at = self.totals(sorted_weight)
        below = np.cumsum(at)
        total = below[-1]
        below -= at / 2
        below /= total
        return (
            below if self.starts is None else np.repeat(below, np.diff(self.starts, append=len(self.order)))
        )

    def unsort(self, values: FloatArray) -> FloatArray:
        by_row = np.empty_like(values)
        by_row[self.order] = values
        return by_row


def rank(score: FloatArray) -> Ranking:
    """Sorts the scores.

    Sorting integers is several times faster than a stable argsort. So each row's number replaces the last
    bits of its score, these keys are sorted, and a merge sort mends the few that the lost bits misplace.
    """
    score = np.asarray(score, dtype=np.float64)
    if np.isnan(score).any():
        raise InputError(f"The score of row {np.isnan(score).argmax()} is NaN.")
    row_mask = (1 << len(score).bit_length()) - 1
    order = (score + 0.0).view(np.int64)  # Adding zero copies, and turns −0 into 0.
    order ^= (order >> 63) & ~_SIGN  # Negative numbers now sort as integers too.
    order &= ~row_mask
    order |= np.arange(len(score))
    order.sort()
    order &= row_mask
    ordered = score[order]
    if (ordered[1:] < ordered[:-1]).any():
        mended = ordered.argsort(kind="stable")
        order, ordered = order[mended], ordered[mended]
    first = np.ones(len(score), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    if first.all():
        return Ranking(order, ordered, None)
    starts = np.flatnonzero(first)
    return Ranking(order, ordered[starts], starts)

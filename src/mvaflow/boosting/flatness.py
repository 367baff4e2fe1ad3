"""A term in the loss that makes one class's scores follow the same distribution in all bins of a spectator.

It is the Cramér-von Mises distance of each bin's distribution Fⱼ from the whole class's F. An event of score
f is pulled by Fⱼ(f) − F(f): up, where its bin's scores lie too low.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray, IntArray

_LEVELS = 128
"""The distributions are taken at this many scores."""
_STIFFNESS = 0.02
"""In place of the term's hessian, which is the density of the scores."""
_STEADY = 10.0
"""While the scores lie close together, a strong pull would overshoot. So the strength is at most this times
their standard deviation over the learning rate."""


@dataclass(frozen=True)
class Flatness:
    strength: float
    learning_rate: float
    rows: IntArray
    """The class's training events."""
    binnings: Sequence[IntArray]
    """Each gives those events a bin. The trees take them in turn, so that none learns the edges of one."""
    part: IntArray
    """For each of the events. Each part, such as a point of a parameter, has a distribution of its own."""

    def add_to(
        self, tree: int, score: FloatArray, weight: FloatArray, pull: FloatArray, hessian: FloatArray
    ) -> None:
        """Changes `pull` and `hessian`, but for events that are out of the tree's bag."""
        own, w, bins = score[self.rows], weight[self.rows], self.binnings[tree % len(self.binnings)]
        low = own.min()
        level = ((own - low) * np.float32((_LEVELS - 0.5) / max(own.max() - low, 1e-6))).astype(np.intp)
        n_parts, n_bins = int(self.part.max()) + 1, int(bins.max()) + 1
        cell = (self.part * n_bins + bins) * _LEVELS + level
        counts = np.bincount(cell, w, n_parts * n_bins * _LEVELS).reshape(n_parts, n_bins, _LEVELS)
        whole = _cumulative(counts.sum(axis=1, keepdims=True))
        excess = np.nan_to_num(_cumulative(counts) - whole).astype(np.float32)
        own_hessian = hessian[self.rows]
        w = w * (own_hessian > 0) * np.float32(min(self.strength, _STEADY * own.std() / self.learning_rate))
        pull[self.rows] += w * excess.take(cell)
        hessian[self.rows] = own_hessian + np.float32(_STIFFNESS) * abs(w)


def _cumulative(counts: FloatArray) -> FloatArray:
    """The share below each level, plus half that at it. NaN without a positive sum."""
    total = counts.sum(axis=-1, keepdims=True)
    return np.clip((counts.cumsum(axis=-1) - counts / 2) / np.where(total > 0, total, np.nan), 0, 1)

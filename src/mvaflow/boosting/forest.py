"""Decision trees as flat arrays: what every training returns and every prediction reads."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.errors import InputError

LEAF = -1


@dataclass(frozen=True)
class Forest:
    """f(x) = offset + the sum, over the trees, of the value of the leaf that x reaches.

    An event goes left where x[feature] <= threshold, or where that value is NaN and `missing_left` is set.
    All arrays but `roots` have one entry for each node.
    """

    roots: IntArray
    """Each tree's first node. A tree's nodes are contiguous, and children follow their parent."""
    feature: IntArray
    """-1 marks a leaf."""
    threshold: FloatArray
    """+inf separates the missing values from all others."""
    missing_left: BoolArray
    left: IntArray
    """The left child, or -1 in a leaf. The right child is the node after it."""
    value: FloatArray
    offset: float = 0.0

    def __post_init__(self) -> None:
        # Compiled code follows these numbers unchecked, and a forest may come from a damaged file.
        n = len(self.feature)
        sizes = np.diff(self.roots, append=n)
        per_node = (self.feature, self.threshold, self.missing_left, self.left, self.value)
        if all(array.shape == (n,) for array in per_node) and np.all(sizes > 0) and sizes.sum() == n:
            parents = np.flatnonzero(self.feature != LEAF)
            left, last = self.left[parents], np.repeat(self.roots + sizes - 1, sizes)[parents]
            arrivals = np.sort(np.concatenate([self.roots, left, left + 1]))
            in_order = np.all((parents < left) & (left < last)) and np.all(self.feature >= LEAF)
            if in_order and np.array_equal(arrivals, np.arange(n)):
                return
        raise InputError("The arrays of this forest do not describe decision trees.")

    @property
    def n_trees(self) -> int:
        return len(self.roots)

    @cached_property
    def layouts(self) -> dict[np.dtype, Any]:
        """What prediction has derived from the arrays, by the type of its input."""
        return {}

    def predict(self, x: FloatArray, threads: int = 1) -> FloatArray:
        """f(x) for each row of x, summed in float64 in the order of the trees."""
        # Imported here so that reading or exporting a forest does not load numba.
        from mvaflow.boosting.prediction import predict

        return predict(self, x, threads)

    def trees(self, start: int, stop: int) -> "Forest":
        """The trees from `start` to before `stop`. The offset goes with the first tree."""
        first, end = (self.roots[i] if i < self.n_trees else len(self.feature) for i in (start, stop))
        nodes = slice(first, end)
        return Forest(
            self.roots[start:stop] - first,
            self.feature[nodes],
            self.threshold[nodes],
            self.missing_left[nodes],
            np.maximum(self.left[nodes] - first, LEAF),
            self.value[nodes],
            self.offset if start == 0 else 0.0,
        )

    def head(self, n: int) -> "Forest":
        """The model after `n` iterations."""
        return self.trees(0, n)

    def scaled(self, factor: float) -> "Forest":
        return replace(self, value=self.value * factor, offset=self.offset * factor)

    def thresholds_as(self, dtype: DTypeLike) -> FloatArray:
        """The thresholds rounded down to `dtype`: inputs of that type compare with them just the same."""
        with np.errstate(over="ignore"):
            rounded = self.threshold.astype(dtype)
            return np.where(rounded > self.threshold, np.nextafter(rounded, -np.inf), rounded)


@dataclass(frozen=True)
class Boosted:
    """The outcome of a training."""

    forests: tuple[Forest, ...]
    """One for each class if there are more than two, and otherwise one."""
    importances: FloatArray
    """Each feature's share of the gain of all splits."""
    validation_loss: FloatArray = field(default_factory=lambda: np.empty(0))
    """The mean loss after each round that was tried, where training had validation events."""

    @property
    def forest(self) -> Forest:
        """The only one."""
        (forest,) = self.forests
        return forest

    @property
    def n_rounds(self) -> int:
        return self.forests[0].n_trees

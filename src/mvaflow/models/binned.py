"""Models that look an event up in histograms.

A feature's `edges` make len(edges) + 1 bins, each holding its upper edge, and one more for a missing value.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.models.base import Model, require, require_array, require_indices

MOST_CELLS = 2**63 - 1


def bin_numbers(edges: FloatArray, column: FloatArray) -> IntArray:
    return np.searchsorted(np.append(edges, np.inf), column)  # NaN sorts after infinity.


def cell_numbers(features: IntArray, edges: Sequence[FloatArray], x: FloatArray) -> IntArray:
    cells = np.zeros(len(x), np.int64)
    for j, its_edges in zip(features, edges, strict=True):
        cells = cells * (len(its_edges) + 2) + bin_numbers(its_edges, x[:, j])
    return cells


def _check_axes(features: IntArray, edges: Sequence[FloatArray], n_features: int) -> None:
    require_indices("features", features, n_features, len(edges))
    for its_edges in edges:
        require_array("edges", its_edges, None)


@dataclass(frozen=True, eq=False)
class BinnedSum(Model):
    """Σⱼ values[j][the bin of feature j]."""

    features: IntArray
    edges: tuple[FloatArray, ...]
    values: tuple[FloatArray, ...]

    def predict(self, x: FloatArray) -> FloatArray:
        total = np.zeros(len(x))
        for j, edges, values in zip(self.features, self.edges, self.values, strict=True):
            total += values[bin_numbers(edges, x[:, j])]
        return total

    def check(self, n_features: int) -> None:
        _check_axes(self.features, self.edges, n_features)
        for edges, values in zip(self.edges, self.values, strict=True):
            require_array("values", values, len(edges) + 2)


@dataclass(frozen=True, eq=False)
class CellTable(Model):
    """The value of the event's cell in a histogram of several features. Only filled cells are stored."""

    features: IntArray
    edges: tuple[FloatArray, ...]
    cells: IntArray
    """Rising."""
    values: FloatArray
    empty: float

    def predict(self, x: FloatArray) -> FloatArray:
        cells = cell_numbers(self.features, self.edges, x)
        places = np.minimum(np.searchsorted(self.cells, cells), len(self.cells) - 1)
        return np.where(self.cells[places] == cells, self.values[places], self.empty)

    def check(self, n_features: int) -> None:
        _check_axes(self.features, self.edges, n_features)
        require(math.prod(len(edges) + 2 for edges in self.edges) <= MOST_CELLS, "there are too many cells")
        require_array("cells", self.cells, None, kinds="i")
        require_array("values", self.values, len(self.cells))
        require(len(self.cells), "no cell is filled")

"""The parts of a model whose efficiency for one class is flat in some spectators."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.models.base import Model, Transform, once, require, require_array, require_indices
from mvaflow.models.transforms import Interpolate


@dataclass(frozen=True, eq=False)
class Grid:
    """Nodes in a few columns. Each axis has one more node after its last, for a missing value."""

    columns: tuple[int, ...]
    nodes: tuple[FloatArray, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(nodes) + 1 for nodes in self.nodes)

    def corners(self, x: FloatArray) -> Iterator[tuple[IntArray, FloatArray]]:
        """For each corner of the events' cells: its number, and its share in a linear interpolation."""
        ends = []
        for column, nodes in zip(self.columns, self.nodes, strict=True):
            place = np.nan_to_num(np.interp(x[:, column], nodes, np.arange(len(nodes))), nan=len(nodes))
            lower = np.minimum(place.astype(np.intp), len(nodes) - 1)
            ends.append([(lower, 1 - (place - lower)), (lower + 1, place - lower)])
        for corner in product(*ends):
            indices, shares = zip(*corner, strict=True)
            yield np.ravel_multi_index(np.array(indices), self.shape), np.prod(shares, axis=0)

    def interpolate(self, table: FloatArray, x: FloatArray) -> FloatArray:
        """From a row of values for each node to one for each event. Beyond the nodes they are constant."""
        total = np.zeros((len(x), table.shape[1]))
        for node, share in self.corners(x):
            total += table.take(node, axis=0) * share[:, None]
        return total

    def check(self, n_features: int, table: FloatArray, width: int) -> None:
        require(1 <= len(self.nodes) <= 3, "a grid has one to three axes")
        require_indices("columns", np.array(self.columns), n_features, len(self.nodes))
        Interpolate(self.nodes, self.nodes).check(len(self.nodes))
        require_array("table", table, math.prod(self.shape), width)


@dataclass(frozen=True, eq=False)
class Detrended(Transform):
    """shift + factor × x in each of the `moved` columns, where both depend on the spectators."""

    grid: Grid
    moved: IntArray
    shift: FloatArray
    factor: FloatArray
    """Like `shift`, nodes × moved columns."""
    fixed: FloatArray
    """For each moved column, a value that stays as it is, or NaN."""

    def apply(self, x: FloatArray) -> FloatArray:
        result = x.astype(np.float64)
        own = result[:, self.moved]
        moved = self.grid.interpolate(self.shift, x) + self.grid.interpolate(self.factor, x) * own
        result[:, self.moved] = np.where(own == self.fixed, own, moved)
        return result

    def check(self, n_features: int) -> int:
        require_indices("moved", self.moved, n_features, None)
        require_array("fixed", self.fixed, len(self.moved))
        for table in (self.shift, self.factor):
            self.grid.check(n_features, table, len(self.moved))
        return n_features


@dataclass(frozen=True, eq=False)
class Flattened(Model):
    """Moves a score from the quantiles that it has at the event's spectators to those that it has overall.

    The move is made on an even scale, which has `even[i]` for `scores[i]`. It goes in straight lines
    between the quantiles, and beyond the outer ones it is that of the nearest.
    """

    model: Model
    scores: FloatArray
    even: FloatArray
    grid: Grid
    quantiles: FloatArray
    """Nodes × levels, rising along each row."""
    overall: FloatArray
    """For each level."""

    def predict(self, x: FloatArray) -> FloatArray:
        return self.moved(once(self.model.predict, x), x)

    def moved(self, score: FloatArray, x: FloatArray) -> FloatArray:
        z, own = np.interp(score, self.scores, self.even), self.grid.interpolate(self.quantiles, x)
        return np.interp(carried(z, own, self.overall), self.even, self.scores)

    def check(self, n_features: int) -> None:
        Interpolate((self.scores, self.even), (self.even, self.scores)).check(2)
        require_array("overall", self.overall, None)
        self.grid.check(n_features, self.quantiles, len(self.overall))
        require(len(self.overall) > 1 and (np.diff(self.quantiles) > 0).all(), "rising quantiles are needed")
        self.model.check(n_features)


def carried(z: FloatArray, own: FloatArray, targets: FloatArray) -> FloatArray:
    """Each event's z on the line through (own[event], targets), which has the slope 1 beyond its ends."""
    events, upper = np.arange(len(z)), np.clip((own < z[:, None]).sum(axis=1), 1, len(targets) - 1)
    low, high = own[events, upper - 1], own[events, upper]
    inside = np.clip(z, low, high)
    return targets[upper - 1] + np.diff(targets)[upper - 1] * (inside - low) / (high - low) + (z - inside)

"""Smooth functions of the spectators, as values on a grid whose curvature is penalised.

Each function gets the penalty under which its events are the most likely. So it is straight where the events
show no more, and bends where they do. Where there are no events, it takes the least curved way.
"""

import math
from functools import reduce

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from mvaflow.arrays import FloatArray
from mvaflow.models.uniform import Grid

_PENALTIES = np.logspace(-4, 7, 45)[:, None]
"""In units of a node's mean weight."""
_LOOSE = 1e-7
"""The penalty on what has no curvature. It only decides what no event does."""
_REACH = 2.0
"""Residuals count up to this many widths, so that outliers move nothing."""
_ROUNDS = 4


def weighted_quantiles(values: FloatArray, weight: FloatArray, levels: FloatArray | float) -> FloatArray:
    """Where negative weights make the cumulative weight fall, the middle of the passages through a level."""
    order = np.argsort(values)
    below = np.sort(np.cumsum(weight[order]) - weight[order] / 2)
    return np.interp(np.multiply(levels, weight.sum()), below, values[order])


class Smoother:
    """For one set of events, whose weights may be negative."""

    def __init__(self, grid: Grid, x: FloatArray, weight: FloatArray) -> None:
        nodes, shares = (np.column_stack(part) for part in zip(*grid.corners(x), strict=True))
        self.size = math.prod(grid.shape)
        self.weight = weight = weight * self.size / weight.sum()
        starts = np.arange(len(x) + 1) * nodes.shape[1]
        self._design = csr_array((shares.ravel(), nodes.ravel(), starts), (len(x), self.size))
        # The curvature of the fit must be positive, so each cell's net weight is spread over its |w|.
        cell = nodes[:, 0]
        net = np.bincount(cell, weight)[cell] / np.maximum(np.bincount(cell, abs(weight))[cell], 1e-300)
        positive = abs(weight) * np.maximum(net, weight.sum() / abs(weight).sum() / 2)
        self._normal = (self._design.T @ (self._design * positive[:, None])).toarray()
        penalty = _curvature(grid)
        seen, self._modes = eigh(self._normal, self._normal + penalty)
        self._seen = np.maximum(seen, 0)
        rough = np.einsum("ij,ij->j", self._modes, penalty @ self._modes)
        is_plane = rough < 2 * _LOOSE * np.square(self._modes).sum(axis=0)
        self._held = np.where(is_plane, rough, _PENALTIES * rough)
        """Penalties × modes."""

    def at_events(self, table: FloatArray) -> FloatArray:
        return self._design @ table

    def refined(self, table: FloatArray, residuals: FloatArray) -> FloatArray:
        """The smooth fit to `at_events(table) + residuals`. Each column is a function of its own."""
        weighted = residuals * self.weight[:, None]
        centre = self._normal.sum(axis=0) @ table / self._normal.sum()
        amplitudes = self._modes.T @ (self._normal @ (table - centre) + self._design.T @ weighted)
        noise = np.maximum(np.einsum("ij,ij->j", weighted, weighted) / self.size, 1e-300)
        stiffness = self._seen + self._held
        complexity = np.log(stiffness / self._held).sum(axis=1, keepdims=True)
        deviance = complexity - (1 / stiffness) @ np.square(amplitudes) / noise
        return centre + self._modes @ (amplitudes / stiffness[deviance.argmin(axis=0)].T)

    def centre_and_width(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Of one number for each event, at each node, as single columns. Both are robust."""
        low, median, high = weighted_quantiles(values, self.weight, np.array([0.01, 0.5, 0.99]))
        tame, values = np.clip(values, low, high)[:, None], values[:, None]
        centre = self.refined(np.full((self.size, 1), median), tame - median)
        distance = abs(values - self.at_events(centre))[:, 0]
        typical = float(weighted_quantiles(distance, abs(self.weight), 0.68))
        unit, log_width = max(typical, 1e-6 * (high - low)) or 1.0, np.zeros((self.size, 1))
        for _ in range(_ROUNDS):
            width = unit * np.exp(self.at_events(log_width))
            pull = np.clip((values - self.at_events(centre)) / width, -_REACH, _REACH)
            centre = self.refined(centre, pull * width)
            size = abs(pull) / max(np.average(abs(pull[:, 0]), weights=self.weight), 0.1)
            log_width = np.clip(self.refined(log_width, size - 1), -3, 3)
        return centre, unit * np.exp(log_width)


def _curvature(grid: Grid) -> FloatArray:
    """The matrix of Σ(second differences)², along each axis and across the two. A plane has none."""
    total, slopes = _LOOSE * np.eye(math.prod(grid.shape)), []
    for axis, nodes in enumerate(grid.nodes):
        n, steps = len(nodes), np.diff(nodes)[:, None]
        rises = np.diff(np.eye(n, n + 1), axis=0)
        bends = np.diff(rises / steps, axis=0) * np.minimum(steps[1:], steps[:-1])
        missing = np.append(np.full(n, -1 / n), 1)  # Its node is barely held to the mean of the others.
        along = bends.T @ bends + 1e-4 * np.outer(missing, missing)
        total += reduce(
            np.kron, [along if other == axis else np.eye(m) for other, m in enumerate(grid.shape)]
        )
        slopes.append(rises.T @ rises)
    return total + 2 * np.kron(*slopes) if len(slopes) == 2 else total

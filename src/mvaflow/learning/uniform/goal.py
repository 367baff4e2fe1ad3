"""What is to be flat in what, and how well scores of the training events meet that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.held_out import HeldOut
from mvaflow.learning.uniform.smoothing import Smoother, weighted_quantiles
from mvaflow.metrics.records import UniformityCost
from mvaflow.metrics.roc import auc
from mvaflow.metrics.sampling import Sampling, effective_events
from mvaflow.metrics.uniformity import bins_along, equal_bins, non_uniformity
from mvaflow.models.uniform import Grid

_FEWEST_EVENTS, _MOST_FITTED = 50, 500_000
_NODES = {1: 41, 2: 15}
"""Along each spectator, by their number."""


@dataclass(frozen=True)
class Goal:
    data: TrainingSet
    names: Sequence[str]
    """The spectators. Each is a feature of `data`, or one of its `spectators`."""
    side: str
    """The class whose efficiency is to be flat."""
    whole: "Goal | None" = None
    """For one point of a parameter: the goal of all points, whose grid it shares."""

    @cached_property
    def rows(self) -> IntArray:
        """The class's."""
        return self.data.strata()[self.side == "signal"]

    @cached_property
    def others(self) -> IntArray:
        return self.data.strata()[self.side != "signal"]

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling(self.data.weight, self.data.group).take(self.rows)

    @cached_property
    def n_effective(self) -> float:
        return effective_events(self.sampling.weight)

    @cached_property
    def spectators(self) -> list[FloatArray]:
        """Of all events."""
        data = self.data
        columns = {**data.spectators, **dict(zip(data.features, data.x.T, strict=True))}
        return [columns[name].astype(np.float64) for name in self.names]

    def require_events(self) -> None:
        for name, values in zip(self.names, self.spectators, strict=True):
            n = min(effective_events(self.sampling.weight[~np.isnan(values[self.rows])]), self.n_effective)
            if n < _FEWEST_EVENTS:
                raise InputError(
                    f"uniform_in: the {self.side} has {n:.0f} effective training events with a value of "
                    f"{name}, and to make its efficiency flat takes {_FEWEST_EVENTS} or more."
                )

    @cached_property
    def fitted_rows(self) -> IntArray:
        """Those of `rows` that a smooth function is fitted to. More would make no visible difference."""
        return self.rows[:: len(self.rows) // _MOST_FITTED + 1]

    def binned(self, n_along: int) -> IntArray:
        return equal_bins([values[self.rows] for values in self.spectators], self.sampling.weight, n_along)

    @cached_property
    def n_along(self) -> int:
        return bins_along(self.n_effective, len(self.names))

    @cached_property
    def bins(self) -> IntArray:
        return self.binned(self.n_along)

    def cost(self, strength: float, scores: FloatArray) -> UniformityCost:
        area = auc(self.data.y, scores, self.data.weight)
        return UniformityCost(strength, area, non_uniformity(scores[self.rows], self.bins, self.sampling))

    @cached_property
    def grid(self) -> Grid:
        """Its nodes follow the class's events in part. A background's also reach as far as the signal."""
        if self.whole:
            return self.whole.grid
        weight, nodes = abs(self.data.weight), []
        for values in self.spectators:
            own, others = (rows[~np.isnan(values[rows])] for rows in (self.rows, self.others))
            levels = np.linspace(0.0005, 0.9995, 1000)
            places = weighted_quantiles(values[own], weight[own], levels)
            if self.side == "background" and len(others):
                reach = weighted_quantiles(values[others], weight[others], np.array([0.01, 0.99]))
                places[[0, -1]] = min(places[0], reach[0]), max(places[-1], reach[1])
            along = levels + (places - places[0]) / (np.ptp(places) or 1.0)
            found = np.unique(
                np.interp(np.linspace(along[0], along[-1], _NODES[len(self.names)]), along, places)
            )
            nodes.append(found if len(found) > 1 else found + np.array([0, max(abs(found[0]), 1)]))
        return Grid(tuple(map(self.data.features.index, self.names)), tuple(nodes))

    @cached_property
    def smoother(self) -> Smoother:
        return Smoother(self.grid, self.data.x[self.fitted_rows], self.data.weight[self.fitted_rows])

    @cached_property
    def gap(self) -> str | None:
        """Where there is signal and no background to be flat, as between sidebands, in words."""
        if self.side == "signal":
            return None
        share = self.data.weight[self.others] / self.data.weight[self.others].sum()
        for name, values in zip(self.names, self.spectators, strict=True):
            own = np.unique(values[self.rows][~np.isnan(values[self.rows])])
            theirs = values[self.others]
            apart = ~np.isin(theirs, own) & ~np.isnan(theirs)
            between = np.bincount(np.searchsorted(own, theirs[apart]), share[apart], 1)
            if between.max() > max(0.02, 30 / len(self.rows), 30 / len(self.others)):
                return _interval(name, own, int(between.argmax()))
        if len(self.names) == 2:  # A box is empty, although each spectator alone has events everywhere.
            n_along = int(np.clip((len(self.rows) / 30) ** 0.5, 2, 30))
            cells = np.zeros(len(self.data.y), np.intp)
            for values in self.spectators:
                edges = np.nanquantile(values[self.rows], np.arange(1, n_along) / n_along)
                cells = cells * n_along + np.searchsorted(edges, values)
            if share[~np.isin(cells[self.others], cells[self.rows])].sum() > 0.1:
                return f"a region of {' and '.join(self.names)}"
        return None

    def at_points(self, points: Sequence[float]) -> Iterator[tuple["Goal", IntArray]]:
        """For each value of a parameter, its signal and all background at that value; and those rows."""
        data = self.data
        if not points:
            yield self, np.arange(len(data.y))
        for value in points:
            rows = np.flatnonzero((data.y == 0) | (data.x[:, -1] == value))
            part = data.take(rows)
            part.x[:, -1] = value
            yield replace(self, data=part, whole=self), rows


def _interval(name: str, edges: FloatArray, upper: int) -> str:
    """In words, the one that ends at `edges[upper]`."""
    if upper == len(edges):
        return f"{name} > {edges[-1]:.4g}"
    return f"{edges[upper - 1]:.4g} < " * (upper > 0) + f"{name} < {edges[upper]:.4g}"


def scored_at_points(goal: Goal, points: Sequence[float], held: HeldOut, threads: int) -> list[FloatArray]:
    return [held.scores(part.data.x, held.number[rows], threads) for part, rows in goal.at_points(points)]

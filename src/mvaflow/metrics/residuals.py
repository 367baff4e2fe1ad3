"""A regressor's residuals, bin by bin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray, IntArray, thinned
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.weighted import mean

_FEWEST_EVENTS = 10
"""A bin with fewer effective events shows nothing."""
_EVENTS_PER_BIN = 40
_ENOUGH_FOR_EDGES = 200_000
_CELLS = 60


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    centre: float
    """The weighted mean of the binned quantity."""
    rows: IntArray
    sampling: Sampling
    edges: tuple[float, float]
    """It takes the values from the first up to, but not including, the second."""

    def rows_among(self, values: FloatArray) -> IntArray:
        """Of other events than those that it was made for."""
        return np.flatnonzero((values >= self.edges[0]) & (values < self.edges[1]))


def make_bins(values: FloatArray, sampling: Sampling, bins: int | Sequence[float]) -> list[Bin]:
    """Between the given edges, or that many bins with equally many rows, or one for each of a few values.

    Missing values, and bins with too few events, are left out.
    """
    values = values.astype(np.float64)
    edges = _edges(values[np.isfinite(values)], bins) if isinstance(bins, int) else np.array(bins, float)
    index = np.searchsorted(edges[1:-1], values, side="right").astype(np.int16)
    index[~((values >= edges[0]) & (values <= edges[-1]))] = len(edges)
    order = np.argsort(index, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(index, minlength=len(edges))))[: len(edges) - 1]
    contents = [values[rows] for rows in members]
    found, reach = [], _into_gaps(edges, contents) if isinstance(bins, int) else edges
    stops = np.append(reach[1:-1], np.nextafter(reach[-1], np.inf))
    for k, (rows, inside) in enumerate(zip(members, contents, strict=True)):
        part = sampling.in_bin(rows)
        if len(rows) and part.effective_events() >= _FEWEST_EVENTS:
            low, high = (inside.min(), inside.max()) if isinstance(bins, int) else edges[k : k + 2]
            centre = np.clip(mean(inside, part.weight).value, low, high)
            found.append(Bin(float(low), float(high), float(centre), rows, part, (reach[k], stops[k])))
    return found


def _edges(values: FloatArray, n_bins: int) -> FloatArray:
    if not len(values):
        return np.zeros(2)
    some = thinned(values, _ENOUGH_FOR_EDGES)
    starts = np.unique(some)
    if len(starts) > n_bins:
        n_bins = max(min(n_bins, len(values) // _EVENTS_PER_BIN), 1)
        starts = np.unique(np.quantile(some, np.arange(n_bins) / n_bins, method="higher"))
    return np.concatenate([[values.min()], starts[1:], [values.max()]])


def _into_gaps(edges: FloatArray, contents: Sequence[FloatArray]) -> FloatArray:
    """Halfway between the bins' values, so that a beam whose energy is a little lower stays in its bin."""
    highest = [inside.max(initial=edge) for inside, edge in zip(contents, edges, strict=False)]
    if not len(half := (edges[1:-1] - highest[:-1]) / 2):
        return edges
    return edges - np.concatenate([half[:1], half, -half[-1:]])


def spans_decades(low: float, middle: float, high: float) -> bool:
    """Whether a logarithmic axis suits values with this range and median."""
    return 0 < 5 * low < high and middle < low + 0.35 * (high - low)


def plane_edges(truth: FloatArray) -> tuple[FloatArray, bool]:
    """Edges for both axes of estimate against truth, and whether they are logarithmic."""
    some = thinned(truth, _ENOUGH_FOR_EDGES).astype(np.float64)
    low, middle, high = np.quantile(some, [0.001, 0.5, 0.999])
    if spans_decades(low, middle, high):
        margin = (high / low) ** 0.15
        return np.geomspace(low / margin, high * margin, _CELLS + 1), True
    margin = 0.15 * (high - low) or abs(low) or 1.0
    return np.linspace(low - margin, high + margin, _CELLS + 1), False


def plane(truth: FloatArray, estimate: FloatArray, weight: FloatArray, edges: FloatArray) -> FloatArray:
    """The share of the weight in each cell: estimate × truth."""
    size = len(edges) + 1
    cells = np.searchsorted(edges, estimate) * size + np.searchsorted(edges, truth)
    return np.bincount(cells, weight / weight.sum(), size**2).reshape(size, size)[1:-1, 1:-1]


def residual_edges(residuals: Sequence[FloatArray]) -> FloatArray:
    """Equal bins that hold zero and nearly all residuals, but for those of a regressor that is far off."""
    ends = np.array([np.quantile(thinned(r, _ENOUGH_FOR_EDGES), [0.003, 0.997]) for r in residuals])
    reach = np.abs(ends).max(axis=1)
    most = 6 * reach[reach > 0].min() if reach.any() else 1.0
    low, high = np.clip([min(ends.min(), 0), max(ends.max(), 0)], -most, most)
    return np.linspace(low, high, _CELLS + 1) if low < high else np.linspace(-1, 1, _CELLS + 2)

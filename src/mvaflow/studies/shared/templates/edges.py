"""Chooses bin edges that keep a fit's sensitivity, and leave enough simulated background in each bin.

The range is first cut into pieces that each have just enough background, starting from the one with the
highest s/b. Pieces are then joined into bins of equal importance. Unlike the edges that maximise a
significance, these hardly follow the sample's noise, so that a bin means much the same in every fold.
"""

from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.metrics.sampling import Sampling

_CELLS = 200
"""The number of quantiles of each class at which an edge can lie."""
_SHARES = (0.65, 0.2, 0.15)
"""A piece's importance mixes its shares of the change in s/b, of Z², and of the background, which bins are
needed for too: they constrain its uncertainties."""


@dataclass(frozen=True)
class Pieces:
    """Stretches of the variable, each of which could be a bin."""

    edges: FloatArray
    """Those between the pieces."""
    signal: FloatArray
    background: FloatArray

    def __len__(self) -> int:
        return len(self.signal)

    def joined(self, n_bins: int) -> FloatArray:
        """The edges of `n_bins` bins, from −∞ to ∞. There must be as many pieces."""
        reached = np.cumsum(_capped(self._importance(), 1 / n_bins))[:-1]
        chosen = [-1]
        for i in range(1, n_bins):
            free = np.arange(chosen[-1] + 1, len(self) - (n_bins - i))
            chosen.append(free[np.argmin(np.abs(reached[free] - i / n_bins))])
        return np.concatenate([[-np.inf], self.edges[chosen[1:]], [np.inf]])

    def _importance(self) -> FloatArray:
        s, b = np.maximum(self.signal, 0), self.background
        if len(self) == 1:
            return np.ones(1)
        z_squared = np.maximum(2 * ((s + b) * np.log1p(s / b) - s), 0)
        # A bin loses Z² as b × the variance of √(1 + s/b) within it. This density of edges loses the least.
        change = np.cbrt(b * np.square(np.gradient(np.sqrt(1 + s / b))))
        parts = zip(_SHARES, (change, z_squared, b), strict=True)
        importance = np.sum([share * part / part.sum() for share, part in parts if part.any()], axis=0)
        return importance / importance.sum()


def smallest_pieces(values: FloatArray, is_signal: BoolArray, sampling: Sampling, least: float) -> Pieces:
    """Each has `least` effective background events, unless all of them together have fewer."""
    edges = _candidates(values, is_signal, sampling.weight)
    cell, n_cells = np.searchsorted(edges, values, "right"), len(edges) + 1
    signal = np.bincount(cell, sampling.weight * is_signal, n_cells)
    background, variance = binned(cell[~is_signal], sampling.take(~is_signal), n_cells)
    s, b, squares = (_over_stretches(each) for each in (signal, background, variance))
    enough = np.triu((b > 0) & (np.square(b) >= least * squares * (1 - 1e-9)), 1)
    bounds = [0, n_cells]
    if enough[0, -1]:
        ratio = np.divide(s, b, out=np.full(s.shape, -np.inf), where=enough)
        bounds = _grown(enough, *divmod(int(np.argmax(ratio)), n_cells + 1))
    starts, stops = np.array(bounds[:-1]), np.array(bounds[1:])
    return Pieces(edges[starts[1:] - 1], s[starts, stops], b[starts, stops])


def binned(bins: IntArray, sampling: Sampling, n_bins: int) -> tuple[FloatArray, FloatArray]:
    """Each bin's Σw, and its variance: Σ(Σw)² over the collisions, whose rows fluctuate together."""
    if not len(bins):
        return np.zeros(n_bins), np.zeros(n_bins)
    at, sums = sampling.by_collision_in(bins, sampling.weight)
    return np.bincount(at, sums, n_bins), np.bincount(at, np.square(sums), n_bins)


def _candidates(values: FloatArray, is_signal: BoolArray, weight: FloatArray) -> FloatArray:
    """At the classes' quantiles, each halfway between two of the values, so that ties stay together."""
    distinct, rank = np.unique(values, return_inverse=True)
    above = []
    for among in (is_signal, ~is_signal):
        reached = np.cumsum(np.bincount(rank[among], np.abs(weight[among]), len(distinct)))
        at = np.searchsorted(reached, np.arange(1, _CELLS) / _CELLS * reached[-1:].sum())
        above += [at + 1, at[np.append(False, at[1:] == at[:-1])]]  # A common value gets a cell of its own.
    upper = np.unique(np.concatenate(above))
    upper = upper[(upper > 0) & (upper < len(distinct))]
    with np.errstate(invalid="ignore"):
        edges = distinct[upper - 1] / 2 + distinct[upper] / 2
    return np.unique(edges[np.isfinite(edges)])


def _over_stretches(by_cell: FloatArray) -> FloatArray:
    """[i, j] is the sum from cell i up to, but without, cell j."""
    sums = np.cumsum(np.triu(np.tile(by_cell, (len(by_cell) + 1, 1))), axis=1)
    return np.pad(sums, ((0, 0), (1, 0)))


def _grown(enough: BoolArray, start: int, stop: int) -> list[int]:
    """The bounds of pieces on both sides of the first, each as narrow as leaves enough for the rest."""
    end = len(enough) - 1
    bounds = [start if enough[0, start] else 0, stop if enough[stop, end] else end]
    if not enough[bounds[0], bounds[1]]:  # What had to be added has heavy events.
        bounds = [0, 0]
    while bounds[0] > 0:
        further = np.flatnonzero(enough[:, bounds[0]] & enough[0])
        bounds.insert(0, int(further[-1]) if len(further) else 0)
    while bounds[-1] < end:
        further = np.flatnonzero(enough[bounds[-1]] & enough[:, end])
        bounds.append(int(further[0]) if len(further) else end)
    return sorted(set(bounds))


def _capped(shares: FloatArray, most: float) -> FloatArray:
    """Still summing to 1. A piece cannot be split, so the others get what it has beyond one bin's worth."""
    full = np.zeros(len(shares), bool)
    while (over := ~full & (shares > most * (1 + 1e-9))).any():
        full |= over
        shares = np.where(full, most, shares * (1 - most * full.sum()) / shares[~full].sum())
    return shares

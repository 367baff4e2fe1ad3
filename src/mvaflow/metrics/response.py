"""The mean response ⟨f|y⟩ of estimates f to the truth y, and the resolution that allows for its slope.

A regressor that has learnt the spectrum pulls its estimates towards the likely values. That narrows σ(f|y),
and flattens the response by as much. The corrected resolution σ(f|y)/(y·d⟨f|y⟩/dy) gains nothing from it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray, thinned
from mvaflow.metrics.ranks import ascending
from mvaflow.metrics.resolution import residuals
from mvaflow.metrics.sampling import effective_events
from mvaflow.metrics.splines import SplineBasis
from mvaflow.metrics.weighted import Statistic, mean, quantiles, robust_centre_and_spread, root_mean_square

_MOST_PIECES = 16
_SLOPE_ERROR = 0.04
"""Each piece of the spline has enough events to know its slope this well."""
_ENOUGH_EVENTS = 200_000
_FEWEST_AT_A_VALUE = 10
_PEAKED = 0.55
"""The share of the events within two spreads that lie within half a spread. A flat spectrum has 0.25."""
_SHARE_IN_PEAKS = 0.2


@dataclass(frozen=True)
class Response:
    """A quadratic spline through the residuals: relative ones against ln y, or absolute ones against y."""

    basis: SplineBasis
    coefficients: FloatArray
    place: FloatArray
    weight: FloatArray
    relative: bool
    scatter: FloatArray
    """Each event's distance from the spline, widened by what fitting the spline took out of it."""
    inverse_gram: FloatArray
    edges: Sequence[float]
    """Between the spline's pieces."""

    @classmethod
    def fit(
        cls,
        estimate: FloatArray,
        truth: FloatArray,
        weight: FloatArray,
        relative: bool,
        edges: Sequence[float] | None = None,
    ) -> "Response":
        """The truth must be positive, and not constant. `edges` are those of a response to compare with."""
        place, r = np.log(truth) if relative else truth, residuals(estimate, truth, relative)
        used = weight != 0
        place = np.clip(place, place[used].min(), place[used].max())
        if edges is None:
            edges = _pieces(*(thinned(values[used], _ENOUGH_EVENTS) for values in (place, r, weight)))
        else:
            edges = [edge for edge in edges if place.min() < edge < place.max()]
        degree = 2 if ((place > place.min()) & (place < place.max())).any() else 1
        basis = SplineBasis(place, edges, degree)
        inverse = np.linalg.pinv(basis.gram(weight), hermitian=True)
        coefficients = inverse @ basis.sums(basis.values, weight * r)
        freedom = 1 - len(inverse) / max(effective_events(weight), 2 * len(inverse))
        scatter = (r - basis.at(basis.values @ coefficients)) / math.sqrt(freedom)
        return cls(basis, coefficients, place, weight, relative, scatter, inverse, edges)

    def corrected_resolution(self, rows: IntArray) -> Statistic:
        """Of these rows; NaN unless the response rises. Every row has an influence, through the slope."""
        basis, weight = self.basis, self.weight[rows]
        spread = root_mean_square(self.scatter[rows] / (1 if self.relative else self.place[rows]), weight)
        # d⟨f|y⟩/dy − 1, where ⟨f|y⟩ is y·(1 + spline(ln y)) or y + spline(y).
        excess = basis.slopes + basis.values if self.relative else basis.slopes
        slope = mean(1 + basis.at(excess @ self.coefficients, rows), weight)
        rise = slope.value if slope.value > 0 else math.nan
        value = spread.value / rise
        by_coefficient = basis.sums(excess, weight / weight.sum(), rows)
        influence = basis.at(basis.values @ (self.inverse_gram @ by_coefficient) * (-value / rise))
        influence *= self.weight
        influence *= self.scatter
        influence[rows] += (spread.influence - value * slope.influence) / rise
        return Statistic(value, influence)

    def overall_resolution(self) -> Statistic:
        """The root mean square of the corrected resolution over the lower and the upper half of the truth.

        In one bin, events where the response is flat would count too little. More bins have noisy slopes, as
        do two where the spline has one piece.
        """
        n_bins = min(self.basis.n_pieces, 2)
        edges = quantiles(self.place, np.abs(self.weight), np.arange(1, n_bins) / n_bins)
        index = np.searchsorted(edges, self.place, side="right")
        squares, influence = np.zeros((2, len(index)))
        for k in np.flatnonzero(np.bincount(index, self.weight != 0)):
            rows = np.flatnonzero(index == k)
            found = self.corrected_resolution(rows)
            squares[rows] = found.value**2
            influence += 2 * found.value * found.influence * (self.weight[rows].sum() / self.weight.sum())
        square = mean(squares, self.weight)
        root = math.sqrt(square.value) if square.value >= 0 else math.nan
        return Statistic(root, (influence + square.influence) / (2 * root or 1.0))


def _pieces(place: FloatArray, r: FloatArray, weight: FloatArray) -> list[float]:
    """The inner edges of the spline's pieces."""
    steps = np.diff(r[ascending(place)])  # Between neighbours, so that no trend counts.
    spread = robust_centre_and_spread(steps, np.ones(len(steps)))[1] / math.sqrt(2)

    def tells_slope(low: float, high: float) -> bool:
        inside = (low <= place) & (place < high)
        if (n := effective_events(weight[inside])) < _FEWEST_AT_A_VALUE:
            return False
        return (
            robust_centre_and_spread(place[inside], weight[inside])[1] * math.sqrt(n) * _SLOPE_ERROR > spread
        )

    edges = [-math.inf]
    for edge in np.quantile(place, np.arange(1, _MOST_PIECES) / _MOST_PIECES):
        if tells_slope(edges[-1], edge) and tells_slope(edge, math.inf):
            edges.append(float(edge))
    return edges[1:]


def separate_values(truth: FloatArray, weight: FloatArray, spread: float) -> int:
    """The number of separate values, such as beam energies, if they hold much of the weight; or else 0.

    Such a value is a cluster that the residuals' `spread` does not resolve, and that lies over twice as far
    from its neighbours. A regressor can round to it, and no event shows the response in between. Two or
    more may also stand on a continuous spectrum. For a relative spread, pass ln y.
    """
    order = np.argsort(truth)
    truth, size = truth[order], np.abs(weight[order])
    n_values, held = _clusters(truth, size, spread)
    if held > size.sum() / 2:
        return n_values
    peaked = _in_peaks(truth, size, spread) & _in_peaks(truth, np.ones(len(size)), spread)
    n_values, held = _clusters(truth[peaked], size[peaked], spread) if peaked.any() else (0, 0.0)
    return n_values if n_values > 1 and held > _SHARE_IN_PEAKS * size.sum() else 0


def _in_peaks(truth: FloatArray, size: FloatArray, spread: float) -> BoolArray:
    """For a sorted truth."""
    below = np.append(0, np.cumsum(size))
    near, around = (
        below[np.searchsorted(truth, truth + reach, "right")] - below[np.searchsorted(truth, truth - reach)]
        for reach in (spread / 2, 2 * spread)
    )
    return near > _PEAKED * around


def _clusters(truth: FloatArray, size: FloatArray, spread: float) -> tuple[int, float]:
    """The number of narrow clusters in a sorted truth, and their weight."""
    gaps = np.diff(truth, prepend=-np.inf, append=np.inf)
    starts = np.flatnonzero(gaps > 2 * spread)
    first, stop = starts[:-1], starts[1:]
    count = stop - first
    width = truth[first + count * 5 // 6] - truth[first + count // 6]
    room = np.minimum(gaps[first], gaps[stop])
    narrow = (count >= _FEWEST_AT_A_VALUE) & (width <= np.minimum(room / 2, 3 * spread))
    # Alone, a cluster of some width may be the bulk of a spectrum whose far tail sets the spread.
    narrow &= (narrow.sum() > 1) | (width == 0)
    return int(narrow.sum()), float(np.add.reduceat(size, first)[narrow].sum())

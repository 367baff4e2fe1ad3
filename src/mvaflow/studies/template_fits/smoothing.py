"""Takes the simulation's statistical noise out of a variation.

Noise in a varied template is a pattern that the data do not have. A fit would rule it out, and so constrain
the source for no reason. Here the relative shift is taken to change from bin to bin by a common slope plus
independent steps, all of a size τ that is fitted by maximum likelihood. The smoothed shift is its mean given
the simulated one. It is flat if τ = 0 fits, and it is the simulated one where that has little noise.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from mvaflow.arrays import FloatArray, IntArray

SIGNIFICANT = 4.0
"""The χ², or 2Δln L, above which an effect is taken for real: two standard deviations."""
_ROUNDING = 1e-12
_STEP_SIZES = np.geomspace(1e-8, 1e2, 201)


@dataclass(frozen=True)
class Entries:
    """The rows that fill one template."""

    bin: IntArray
    weight: FloatArray
    collision: IntArray
    offset: FloatArray = field(default_factory=lambda: np.zeros(0))
    """Where the sample's total is given: what each of its rows, wherever it is, thereby takes from here."""
    offset_collision: IntArray = field(default_factory=lambda: np.arange(0))

    @classmethod
    def joined(cls, parts: Iterable["Entries"]) -> "Entries":
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))


class Comparison:
    """A varied template against the nominal one. A collision that is in both cancels in their noise."""

    def __init__(self, nominal: Entries, varied: Entries, n_bins: int) -> None:
        self._nominal_rows, self._varied_rows = nominal, varied
        collisions, row = np.unique(np.append(nominal.collision, varied.collision), return_inverse=True)
        self._before, self._after = (
            sparse.csr_array((each.weight, (rows, each.bin)), shape=(len(collisions), n_bins))
            for each, rows in zip((nominal, varied), np.split(row, [len(nominal.bin)]), strict=True)
        )
        self.nominal: FloatArray = self._before.sum(axis=0)
        self.varied: FloatArray = self._after.sum(axis=0)

    @classmethod
    def of_sum(cls, parts: Sequence["Comparison"], at_nominal_rates: bool) -> "Comparison":
        """With `at_nominal_rates` each keeps its yield, so that a change of the mixture is no shape."""
        scales = [each.rate if at_nominal_rates and each.rate > 0 else 1.0 for each in parts]
        varied = (
            replace(each._varied_rows, weight=each._varied_rows.weight / scale)
            for each, scale in zip(parts, scales, strict=True)
        )
        return cls(
            Entries.joined(each._nominal_rows for each in parts),
            Entries.joined(varied),
            len(parts[0].nominal),
        )

    @property
    def is_unchanged(self) -> bool:
        return not (self._before != self._after).nnz

    @cached_property
    def rate(self) -> float:
        """The ratio of the totals."""
        return float(self.varied.sum() / self.nominal.sum()) if self.nominal.sum() > 0 else 1.0

    @property
    def rate_is_real(self) -> bool:
        """A factor on the weights is known even from one event. A count of migrating events is not."""
        only_reweights = not ((self._before != 0) != (self._after != 0)).nnz
        rows = (self._nominal_rows, -self.rate if only_reweights else -1.0), (self._varied_rows, 1.0)
        collision = np.concatenate([np.append(own.collision, own.offset_collision) for own, _ in rows])
        weight = np.concatenate([factor * np.append(own.weight, -own.offset) for own, factor in rows])
        terms = np.bincount(np.unique(collision, return_inverse=True)[1], weight)
        shift = self.varied.sum() - self.nominal.sum()
        return bool(
            shift**2 > SIGNIFICANT * np.square(terms).sum() and abs(shift) > _ROUNDING * self._size.sum()
        )

    @cached_property
    def changes_shape(self) -> bool:
        """Before any smoothing, and by more than rounding."""
        return bool((np.abs(self.varied - self.rate * self.nominal) > _ROUNDING * self._size).any())

    @property
    def shape_is_real(self) -> bool:
        return self.changes_shape and self._first_pass[0] > SIGNIFICANT

    def shape_shift(self) -> FloatArray:
        """The smoothed change of each bin beyond the change of the rate. It sums to 0."""
        # The first pass counts the shape itself as noise, as a test of whether there is one must.
        return self._size * self._smoothed(self.rate + self._first_pass[1])[1]

    @cached_property
    def _size(self) -> FloatArray:
        """The best guess of each bin's yield. Either template alone would be correlated with the noise."""
        scale = self.rate if self.rate > 0 else 1.0
        return (abs(self._before).sum(axis=0) + abs(self._after).sum(axis=0) / scale) / 2

    @cached_property
    def _first_pass(self) -> tuple[float, FloatArray]:
        return self._smoothed(np.full(len(self.nominal), self.rate))

    def _smoothed(self, ratio: FloatArray) -> tuple[float, FloatArray]:
        """2Δln L against a flat shift, and the relative shift. The noise is that about this `ratio`."""
        shift, filled = np.zeros(len(ratio)), np.flatnonzero(self._size)
        if len(filled) < 2:
            return 0.0, shift
        size = self._size[filled]
        to_steps = np.diff(np.diag(1 / size), axis=0)
        noise = to_steps @ self._covariance(ratio)[np.ix_(filled, filled)] @ to_steps.T
        prior = np.eye(len(noise)) + 1
        # In this basis the steps are independent, each with the variance noise + τ².
        variance, basis = linalg.eigh(noise, prior)
        variance = np.maximum(variance, _ROUNDING * max(variance.max(), _ROUNDING))
        steps = basis.T @ to_steps @ (self.varied - self.rate * self.nominal)[filled]
        both = variance + np.square(_STEP_SIZES[:, None])
        gain = (steps**2 / variance - steps**2 / both - np.log(both / variance)).sum(axis=1)
        kept = 1 - variance / both[np.argmax(gain)]
        walk = np.cumsum(np.append(0, prior @ basis @ (kept * steps)))
        shift[filled] = walk - np.average(walk, weights=size)
        return float(gain.max()), shift

    def _covariance(self, ratio: FloatArray) -> FloatArray:
        terms = self._after - self._before @ sparse.diags_array(ratio)
        # A bin in which no event happened to change is not exact, so each gets one typical change more.
        both = sparse.vstack([self._before, self._after])
        change = min(1.0, _typical_square(terms.data) / _typical_square(both.data))
        typical = both.power(2).sum(axis=0) / np.maximum((both != 0).sum(axis=0), 1)
        return (terms.T @ terms).toarray() + np.diag(change * typical)


def _typical_square(values: FloatArray) -> float:
    """Σx⁴/Σx²: the square of those values that make up the variance."""
    if not (largest := np.abs(values).max(initial=0)):
        return 0.0
    squares = np.square(values / largest)
    return float(largest**2 * np.square(squares).sum() / squares.sum())

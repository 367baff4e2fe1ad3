"""How a sample fluctuates: the one place where weights and correlated rows become a variance.

To first order a statistic's fluctuation is a sum over rows, Σuᵢ, of its influence u. Collisions are
independent, so its variance is the sum over collisions of (Σuᵢ)². The influence of a difference is the
difference of the influences, which gives paired uncertainties.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray, ratio_or_zero
from mvaflow.parallel import cached_blocks


def sums_by(numbers: IntArray, values: FloatArray, least: int = 1) -> FloatArray:
    """`numpy.bincount` for few distinct numbers, without its copy of them all as 64-bit integers."""
    sums = np.zeros(max(int(numbers.max(initial=0)) + 1, least))
    for rows in cached_blocks(len(numbers)):
        sums += np.bincount(numbers[rows], values[rows], len(sums))
    return sums


def effective_events(weight: FloatArray) -> float:
    """(Σw)²/Σw²: the number of unweighted events that would count as precisely; 0 unless Σw > 0."""
    if not (total := weight.sum()) > 0:
        return 0.0
    # A power of two keeps the squares in range, and rounds nothing.
    mantissa, exponent = np.frexp(total)
    squares = sum(np.square(np.ldexp(weight[rows], -exponent)).sum() for rows in cached_blocks(len(weight)))
    return float(mantissa**2 / squares)


@dataclass(frozen=True)
class Sampling:
    """The rows' weights, which may be negative, and what ties rows together."""

    weight: FloatArray
    group: IntArray | None = None
    """Rows with the same number come from one collision."""
    stratum: IntArray | None = None
    """Rows with the same number above 0 were scaled to a given total, which therefore does not fluctuate."""
    variance_factor: float = 1.0
    """For scores that pool folds, whose errors are correlated; see `metrics.folds`."""
    counts_for: FloatArray | None = None
    """The part of each row's weight that counts in its stratum's total, unless all of it does. It is 1/n
    where the total is one of collisions, and the row is one of n."""

    def take(self, rows: IntArray | BoolArray | slice) -> "Sampling":
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)  # NumPy takes rows by number several times faster than by a mask.
        group, stratum, counts_for = (
            None if a is None else a[rows] for a in (self.group, self.stratum, self.counts_for)
        )
        return Sampling(self.weight[rows], group, stratum, self.variance_factor, counts_for)

    def followed_by(self, other: "Sampling") -> "Sampling":
        """The rows of both, which number their collisions and their strata alike."""
        group, stratum = (
            None if a is None or b is None else np.append(a, b)
            for a, b in ((self.group, other.group), (self.stratum, other.stratum))
        )
        joined = Sampling(np.append(self.weight, other.weight), group, stratum)
        if self.counts_for is None and other.counts_for is None:
            return joined
        parts = [np.ones(len(of.weight)) if of.counts_for is None else of.counts_for for of in (self, other)]
        return replace(joined, counts_for=np.concatenate(parts))

    def in_bin(self, rows: IntArray) -> "Sampling":
        """As `take`, without the strata: a given total holds for a whole sample, and not within a bin."""
        return Sampling(self.weight[rows], None if self.group is None else self.group[rows])

    def as_shares(self) -> "Sampling":
        """With weights that sum to 1."""
        return self.reweighted(self.weight / self.weight.sum())

    def reweighted(self, weight: FloatArray) -> "Sampling":
        return replace(self, weight=weight)

    @cached_property
    def counted(self) -> FloatArray:
        """The weights whose sum in a stratum is given."""
        return self.weight if self.counts_for is None else self.weight * self.counts_for

    @cached_property
    def collision(self) -> IntArray | None:
        """`group`, renumbered where its numbers are too large to index an array."""
        group = self.group
        if group is None or not len(group) or (group.min() >= 0 and group.max() < 32 * len(group)):
            return group
        return np.unique(group, return_inverse=True)[1]

    def by_collision(self, values: FloatArray) -> FloatArray:
        return values if self.collision is None else np.bincount(self.collision, values)

    def by_row(self, values: FloatArray) -> FloatArray:
        """For each row, its collision's entry of `by_collision`."""
        return values if self.collision is None else values[self.collision]

    def ties(self, among: BoolArray) -> bool:
        """Whether these rows fluctuate with the others, through a collision or a stratum that has both."""
        for numbers, first in ((self.collision, 0), (self.stratum, 1)):
            if numbers is not None:
                is_inside = np.zeros(numbers.max(initial=0) + 1, bool)
                is_inside[numbers.compress(among)] = True
                is_inside[:first] = False
                if is_inside.take(numbers.compress(~among)).any():
                    return True
        return False

    def leading(self, values: FloatArray) -> FloatArray:
        """For each entry of `by_collision`, the value of its heaviest row, or of the last of several."""
        if (collision := self.collision) is None:
            return values
        size, (heaviest, leading) = np.abs(self.weight), np.zeros((2, collision.max() + 1))
        np.maximum.at(heaviest, collision, size)
        rows = size == heaviest[collision]
        leading[collision[rows]] = values[rows]
        return leading

    def by_collision_in(self, bins: IntArray, values: FloatArray) -> tuple[IntArray, FloatArray]:
        """The bin and the sum of the values, for each collision in each bin where it has rows."""
        if self.collision is None:
            return bins, values
        n_bins = int(bins.max()) + 1
        cells, cell = np.unique(self.collision.astype(np.int64) * n_bins + bins, return_inverse=True)
        return cells % n_bins, np.bincount(cell, values)

    def squares_in(self, bins: IntArray, values: FloatArray, n_bins: int = 0) -> FloatArray:
        """Σ values² in each bin, with the rows of one collision in one bin added first."""
        bins, values = self.by_collision_in(bins, values)
        return np.bincount(bins, np.square(values), n_bins)

    def fold_variance(self, variance: float) -> float:
        """The part of a `variance` that comes from the correlation between folds."""
        return variance * (1 - 1 / self.variance_factor)

    def terms(self, influence: FloatArray) -> FloatArray:
        """The independent terms of a statistic's fluctuation."""
        if self.stratum is not None:
            sums, totals = sums_by(self.stratum, influence), self._stratum_totals
            mean = ratio_or_zero(sums, totals)
            mean[0] = 0
            centred = np.empty(len(influence))
            for rows in cached_blocks(len(influence)):
                centred[rows] = influence[rows] - self.counted[rows] * mean.take(self.stratum[rows])
            influence = centred
        return self.by_collision(influence)

    @cached_property
    def _stratum_totals(self) -> FloatArray:
        assert self.stratum is not None
        return sums_by(self.stratum, self.counted)

    def variance(self, influence: FloatArray) -> float:
        terms = self.terms(influence)
        return self.variance_factor * float(sum(np.square(terms[r]).sum() for r in cached_blocks(len(terms))))

    def correlation(self, first: FloatArray, second: FloatArray) -> float:
        a, b = self.terms(first), self.terms(second)
        norm = np.sqrt(np.square(a).sum()) * np.sqrt(np.square(b).sum())
        # Within a given total, the terms may cancel to nothing but rounding.
        is_exact = any(abs(terms).max() <= 1e-9 * abs(of).max() for terms, of in ((a, first), (b, second)))
        return float((a * b).sum() / norm) if norm and not is_exact else 0.0

    def effective_events(self, among: BoolArray | None = None) -> float:
        """Over collisions, since the rows of one fluctuate together."""
        return effective_events(self.by_collision(self.weight if among is None else self.weight * among))

    def squares(self, score: FloatArray) -> FloatArray:
        """Each row's part in Σ(Σw)², the variance of the weight that passes a cut on `score`.

        Rows start to pass from the highest score down, and one that joins weight P from its own collision
        adds (P + w)² − P². Summing this over the rows that pass gives the variance at any cut.
        """
        if self.group is None:
            return np.square(self.weight)
        order = np.lexsort((-score, self.group))
        weight, group = self.weight[order], self.group[order]
        before = np.cumsum(weight) - weight
        starts = np.flatnonzero(np.append(True, group[1:] != group[:-1]))
        before -= np.repeat(before[starts], np.diff(starts, append=len(group)))
        squares = np.empty(len(weight))
        squares[order] = weight * (2 * before + weight)
        return squares

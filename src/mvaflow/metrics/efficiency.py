"""The weighted fraction of events that pass a cut."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.metrics.heavy_events import unseen_efficiency_variance
from mvaflow.metrics.measurement import Bounded, proportion
from mvaflow.metrics.sampling import Sampling, effective_events


@dataclass(frozen=True)
class Fraction:
    """An efficiency, with each row's influence on it."""

    measured: Bounded
    influence: FloatArray
    variance: float
    """That of the influences alone."""


def fraction(
    passed: BoolArray,
    sampling: Sampling,
    among: BoolArray | None = None,
    margin: FloatArray | None = None,
    untested: float = 0.0,
) -> Fraction:
    """ε = Σ_pass w / Σw over the rows in `among`, whose influence is w (passed − ε)/Σw.

    For equal weights the variance is the binomial ε(1 − ε)/N. `margin` is each row's score minus its cut.
    With it, the error allows for heavy events that could have been on the other side. `untested` is a
    second estimate of that variance, from other events, and the larger one counts.
    """
    weight = sampling.weight if among is None else sampling.weight * among
    total = weight.sum()
    value = float((weight * passed).sum() / total)
    influence = passed - value
    influence *= weight
    influence /= total
    unseen = untested
    if margin is not None:
        rows = slice(None) if among is None else np.flatnonzero(among)
        unseen = max(
            unseen, float(unseen_efficiency_variance(margin[rows], sampling.take(rows), np.zeros(1))[0])
        )
    variance, n_events = sampling.variance(influence), effective_events(sampling.by_collision(weight))
    return Fraction(proportion(value, variance + unseen, n_events), influence, variance)


def efficiency(passed: BoolArray, sampling: Sampling, margin: FloatArray | None = None) -> Bounded:
    return fraction(passed, sampling, margin=margin).measured


def weight_above(score: FloatArray, weight: FloatArray, cuts: FloatArray) -> FloatArray:
    """Σw over the rows above each of the ascending `cuts`."""
    return _above(np.searchsorted(cuts, score), weight, len(cuts))


class EfficiencyCurve:
    """What `fraction` measures, at each of some ascending cuts in one pass."""

    def __init__(self, score: FloatArray, sampling: Sampling, cuts: FloatArray) -> None:
        self.score, self.sampling, self.cuts = score, sampling, cuts
        self.cuts_passed = np.searchsorted(cuts, score)
        self._total = sampling.weight.sum()
        self._value = _above(self.cuts_passed, sampling.weight, len(cuts)) / self._total
        self._strata = [self._stratum(*found) for found in _strata(sampling)]

    def measured(self, untested: FloatArray | float = 0.0) -> list[Bounded]:
        value, variance = self._value.copy(), self.variance()
        # At 0 and 1 the sums cancel only to rounding.
        all_pass = self.cuts < self.score.min()
        value[all_pass], variance[all_pass] = 1.0, 0.0
        variance += np.maximum(unseen_efficiency_variance(self.score, self.sampling, self.cuts), untested)
        n_events = self.sampling.effective_events()
        return [proportion(p, v, n_events) for p, v in zip(value, variance, strict=True)]

    def variance(self, share: float = 0.0) -> FloatArray:
        """The variance of ε or, with `share`, that of Yε over Y².

        With P the passing weight of a collision, it is Σ(P − ΣcW)²/(Σw)². The inner sum is over the `centres`
        c, and W is the collision's whole weight of a centre's kind. The strata are taken as independent.
        """
        variance = np.zeros(len(self.cuts))
        for sums in self._strata:
            centres = self._centres(sums, share)
            variance += sums.passing_squares
            variance += (centres * (sums.whole_products @ centres - 2 * sums.products)).sum(axis=0)
        variance[(variance < 0) | (self.cuts >= self.score.max())] = 0.0
        return variance * self.sampling.variance_factor / self._total**2

    def centres(self, share: float) -> Iterator[tuple[IntArray | slice, FloatArray, FloatArray]]:
        """What the passing weight fluctuates about: some rows, their weights, and a factor at each cut."""
        for sums in self._strata:
            for weight, centre in zip(sums.weights, self._centres(sums, share), strict=True):
                yield sums.rows, weight, centre

    def _centres(self, sums: "_StratumSums", share: float) -> FloatArray:
        """Rows fluctuate about the overall efficiency, less their `share` in the sum of weights Y.

        In a stratum of given total, the counted weights take up what that leaves of the passing weight.
        """
        overall = (1 - share) * self._value
        if sums.passing is None:
            return overall[None]
        if len(sums.weights) == 1:
            return sums.passing[None] / sums.totals
        return np.array([overall, (sums.passing - overall * sums.totals[0]) / sums.totals[1]])

    def _stratum(self, rows: IntArray | slice, is_given: bool) -> "_StratumSums":
        part, above = self.sampling.take(rows), partial(_above, self.cuts_passed[rows], n_cuts=len(self.cuts))
        is_given = is_given and part.counted.sum() != 0
        weights = [part.weight, part.counted] if is_given and part.counts_for is not None else [part.weight]
        wholes = [part.by_row(part.by_collision(weight)) for weight in weights]
        return _StratumSums(
            rows,
            weights,
            totals=np.array([weight.sum() for weight in weights]),
            passing=above(part.weight) if is_given else None,
            passing_squares=above(part.squares(self.score[rows])),
            products=np.array([above(part.weight * whole) for whole in wholes]),
            whole_products=np.array([[(weight * whole).sum() for whole in wholes] for weight in weights]),
        )


@dataclass(frozen=True)
class _StratumSums:
    rows: IntArray | slice
    weights: list[FloatArray]
    """The rows' own weights; and the counted ones, if those differ and their total is given."""
    totals: FloatArray
    """Of each kind of weight."""
    passing: FloatArray | None
    """ΣP, at each cut. None unless the stratum's total is given."""
    passing_squares: FloatArray
    """ΣP², at each cut."""
    products: FloatArray
    """ΣPW, for each kind of weight and at each cut."""
    whole_products: FloatArray
    """ΣWW′, for each two kinds of weight."""


def _strata(sampling: Sampling) -> Iterator[tuple[IntArray | slice, bool]]:
    """Each stratum's rows, and whether its total is given."""
    if sampling.stratum is None:
        yield slice(None), False
        return
    present = np.flatnonzero(np.bincount(sampling.stratum)).tolist()
    for number in present:
        yield np.flatnonzero(sampling.stratum == number) if len(present) > 1 else slice(None), number > 0


def _above(cuts_passed: IntArray, values: FloatArray, n_cuts: int) -> FloatArray:
    return np.cumsum(np.bincount(cuts_passed, values, minlength=n_cuts + 1)[:0:-1])[::-1]

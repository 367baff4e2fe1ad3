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

        With P the passing and W the whole weight of a collision, it is Σ(P − cW)²/(Σw)² about the `centres`
        c. The strata are taken as independent.
        """
        variance = np.zeros(len(self.cuts))
        for sums, (_, centre) in zip(self._strata, self.centres(share), strict=True):
            variance += sums.passing_squares
            variance += centre * (centre * sums.whole_squares - 2 * sums.products)
        variance[(variance < 0) | (self.cuts >= self.score.max())] = 0.0
        return variance * self.sampling.variance_factor / self._total**2

    def centres(self, share: float) -> Iterator[tuple[IntArray | slice, FloatArray]]:
        """Each stratum's rows, and the efficiency about which they fluctuate at each cut.

        A stratum of given total has its own. The other rows have the overall one, less the `share` that they
        have in the sum of weights Y.
        """
        for sums in self._strata:
            yield sums.rows, (1 - share) * self._value if sums.efficiency is None else sums.efficiency

    def _stratum(self, rows: IntArray | slice, is_given: bool) -> "_StratumSums":
        part, above = self.sampling.take(rows), partial(_above, self.cuts_passed[rows], n_cuts=len(self.cuts))
        products = part.weight * part.by_row(part.by_collision(part.weight))
        own = above(part.weight) / total if is_given and (total := part.weight.sum()) else None
        return _StratumSums(rows, own, above(part.squares(self.score[rows])), above(products), products.sum())


@dataclass(frozen=True)
class _StratumSums:
    rows: IntArray | slice
    efficiency: FloatArray | None
    """None unless the stratum's total is given."""
    passing_squares: FloatArray
    """ΣP², at each cut."""
    products: FloatArray
    """ΣPW, at each cut."""
    whole_squares: float
    """ΣW²."""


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

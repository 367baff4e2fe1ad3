"""How a systematic variation shifts a figure or the weight that passes a cut, and how well that is known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from mvaflow.arrays import BoolArray, FloatArray, ratio_or_zero
from mvaflow.metrics.binned import binned_sums, bins_above, cell_covariance
from mvaflow.metrics.efficiency import weight_above
from mvaflow.metrics.estimates import Estimate
from mvaflow.metrics.heavy_events import unseen_variance
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.weighted import Statistic

_N_KNOTS = 24
_LEAST_ROWS = 10
"""The tightest cut at which a shift is measured leaves this many rows."""
_LENGTHS = (16.0, 4.0, 2.0, 1.0, 0.5, 0.25, 0.125)
"""Over how much of √(−ln efficiency) a relative shift may change."""
_ROUNDING = 1e-13
"""A smaller shift is what rounding leaves of equal sums."""
_CLEAR = 3.0
"""A source that lies this many errors from zero is no noise."""


@dataclass(frozen=True)
class Paired:
    """The nominal and the varied rows of one class. Both number their collisions, and do so alike."""

    nominal: Sampling
    varied: Sampling

    @cached_property
    def _joined(self) -> Sampling:
        """All rows. A varied one counts towards a total only in a stratum that has no nominal rows."""
        nominal, varied = self.nominal, self.varied
        counts = (
            0
            if nominal.stratum is None or varied.stratum is None
            else ~np.isin(varied.stratum, nominal.stratum)
        )
        return nominal.followed_by(varied.reweighted(varied.weight * counts))

    def shift(self, before: BoolArray, after: BoolArray, share: float = 0.0) -> Measurement:
        """Δ = (Σ_after w′ − Σ_before w) / Σw, with the error of a difference on the same collisions.

        With `share`, the error is that of YΔ over Y, where Y sums the weights of a larger sample, of which
        the nominal rows are that share.
        """
        joined, total = self._joined, self.nominal.weight.sum()
        change = np.append(-self.nominal.weight * before, self.varied.weight * after) / total
        value, weight = float(change.sum()), np.append(self.nominal.weight / total, np.zeros(len(after)))
        variance = joined.variance(change - value * (1 - share) * weight)
        variance += value**2 * share * (1 - share) * joined.variance(weight)
        # Sums of equal weights cancel only to rounding.
        return Measurement(round(value, 14) + 0.0, round(variance**0.5, 14))

    def change(self, nominal: Estimate, varied: Estimate) -> Measurement:
        """`varied` minus `nominal`, where each is a figure of its own rows."""
        before, after = (Statistic(each.measured.value, each.influence) for each in (nominal, varied))
        found = self.difference(before, after)
        return Measurement(round(found.value, 14) + 0.0, round(found.error, 14))

    def difference(self, nominal: Statistic, varied: Statistic) -> Measurement:
        """`change` for figures of any size, and so with what rounding leaves of equal ones."""
        variance = self._joined.variance(np.append(-nominal.influence, varied.influence))
        return Measurement(varied.value - nominal.value, variance**0.5)

    def shift_at(
        self, score: FloatArray, varied_score: FloatArray, cut: float, share: float = 0.0
    ) -> Measurement:
        """`shift` at a cut. Its error allows for heavy events that could have passed, in either sample."""
        weight, passed = self.nominal.weight, score > cut
        shift = self.shift(passed, varied_score > cut, share)
        unseen = self._unseen(score, varied_score, np.array([cut]))[0]
        error = round(float(shift.error**2 + unseen) ** 0.5, 14)
        if not np.array_equal(score, varied_score):
            # Where the scores change, it is chance if no event crosses the cut.
            error = max(
                error, float(np.median(abs(weight[passed] if passed.any() else weight)) / weight.sum())
            )
        return Measurement(shift.value, error)

    def shift_curve(self, score: FloatArray, varied_score: FloatArray, cuts: FloatArray) -> FloatArray:
        """The value of `shift` at each of the ascending `cuts`."""
        after = weight_above(varied_score, self.varied.weight, cuts)
        shift = (after - weight_above(score, self.nominal.weight, cuts)) / self.nominal.weight.sum()
        return np.where(abs(shift) < _ROUNDING, 0.0, shift)

    def noise_curve(self, score: FloatArray, varied_score: FloatArray, cuts: FloatArray) -> FloatArray:
        """The variance of `shift_curve`, without the part that only follows the nominal weight that passes.

        Heavy events that could have passed can explain the shift that there is, and add nothing beyond it.
        """
        passing, _, ratio, covariance = self._moments(score, varied_score, cuts)
        seen = np.maximum(np.diag(covariance), 0)
        nominal = self.nominal.reweighted(self.nominal.weight / self.nominal.weight.sum())
        unseen = self._unseen(score, varied_score, cuts)
        unseen -= (ratio - 1) ** 2 * unseen_variance(score, nominal, cuts)
        return np.maximum(seen, np.minimum(seen + unseen, ((ratio - 1) * passing) ** 2))

    def _unseen(self, score: FloatArray, varied_score: FloatArray, cuts: FloatArray) -> FloatArray:
        change = np.append(-self.nominal.weight, self.varied.weight) / self.nominal.weight.sum()
        return unseen_variance(np.append(score, varied_score), self._joined.reweighted(change), cuts)

    def smooth_relative_shift(
        self, score: FloatArray, varied_score: FloatArray, cuts: FloatArray
    ) -> FloatArray:
        """The shift over the nominal weight above each of the ascending `cuts`, without its noise.

        It is measured at a few knots, with their covariance. A Gaussian process in the depth √(−ln ε), where
        ε is the share of rows that pass, keeps of these values only the structure that is significant.
        """
        ordered = np.sort(score)
        n = len(ordered)

        def depth(of: FloatArray) -> FloatArray:
            return np.sqrt(np.log(n / np.maximum(n - np.searchsorted(ordered, of, "right"), 1)))

        depths = np.linspace(0, np.log(max(n / _LEAST_ROWS, 1)) ** 0.5, _N_KNOTS)
        failing = np.rint(n * (1 - np.exp(-(depths**2)))).astype(int)
        knots = np.unique(np.append(-np.inf, ordered[failing[failing > 0] - 1]))
        passing = weight_above(score, self.nominal.weight, knots)
        knots = knots[passing > 1e-12 * passing[0]]
        measured, covariance = self._at_knots(score, varied_score, knots)
        return np.interp(depth(cuts), depth(knots), _smoothed(depth(knots), measured, covariance))

    def _at_knots(
        self, score: FloatArray, varied_score: FloatArray, knots: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The relative shifts r = V/N − 1 and their covariance."""
        passing, squares, ratio, covariance = self._moments(score, varied_score, knots)
        covariance /= np.outer(passing, passing)
        # Where few events pass, it may be that none moves. That is no proof of precision, so each event is
        # taken to scatter at least as much as those above any looser cut.
        n_effective = passing**2 / squares
        variance = np.maximum(np.diag(covariance), 0)
        least = np.maximum.accumulate(variance * n_effective) / n_effective
        return ratio - 1, covariance + np.diag(least - variance)

    def _moments(
        self, score: FloatArray, varied_score: FloatArray, cuts: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """Above each cut: the nominal share N, its Σn², V/N, and the covariance of Σ(v − n V/N)."""
        k, collision = len(cuts), self._joined.collision
        assert collision is not None
        bins = np.append(np.searchsorted(cuts, score), k + 1 + np.searchsorted(cuts, varied_score))
        weight = np.append(self.nominal.weight, self.varied.weight) / self.nominal.weight.sum()
        binned = binned_sums(collision, bins, weight, (collision.max() + 1, 2 * k + 2))
        above, none = bins_above(k), np.zeros((k, k + 1))
        of_nominal, of_varied = np.hstack([above, none]), np.hstack([none, above])
        sums, products = binned.sum(axis=0), (binned.T @ binned).toarray()
        passing = of_nominal @ sums
        ratio = np.divide(of_varied @ sums, passing, out=np.ones(k), where=passing > 0)
        influence = of_varied - ratio[:, None] * of_nominal
        squares = np.diag(of_nominal @ products @ of_nominal.T)
        if not self._joined.weight[len(score) :].any():
            return passing, squares, ratio, influence @ products @ influence.T
        # The varied rows have a total of their own, whose fluctuation is taken out.
        rows = replace(self._joined, weight=weight, counts_for=ratio_or_zero(self._joined.counted, weight))
        return passing, squares, ratio, cell_covariance(bins, csr_array(influence.T), rows)


def _smoothed(at: FloatArray, measured: FloatArray, covariance: FloatArray) -> FloatArray:
    """The posterior mean of the Gaussian process whose height and length make `measured` most likely."""
    if (size := abs(measured).max()) < 1e-12:
        return np.zeros(len(at))
    values = measured / size
    noise = covariance / size**2 + np.diag(1e-8 + 0.01 * np.diag(covariance) / size**2)
    shapes = np.exp(-0.5 * np.square((at[:, None] - at) / np.array(_LENGTHS)[:, None, None]))
    # A shifted score has ever more effect towards the tail, so the height may grow with the depth.
    shapes = np.concatenate([shapes, shapes * (0.01 + np.outer(at, at))])
    priors = (np.geomspace(1e-4, 100, 13)[:, None, None, None] * shapes).reshape(-1, *noise.shape)
    solved = np.linalg.solve(priors + noise, values[:, None])[..., 0]
    best = np.argmin(solved @ values + np.linalg.slogdet(priors + noise)[1])
    return size * priors[best] @ solved[best]


def by_source(shifts: Iterable[tuple[str, FloatArray | float]]) -> dict[str, FloatArray]:
    """The size of each source: the larger of its two shifts, or its only one, which is thereby mirrored."""
    sizes: dict[str, FloatArray] = {}
    for source, shift in shifts:
        sizes[source] = np.maximum(sizes.get(source, 0.0), np.abs(shift))
    return sizes


def total_shift(shifts: Iterable[tuple[str, FloatArray, FloatArray]]) -> FloatArray:
    """The sources in quadrature, from each entry's source, shift Δ and noise σ², at any number of cuts.

    Noise adds σ² to Δ² on average, so each source counts with Δ² − σ². The sources that may be noise are
    summed before that is kept from being negative, so they can neither pile up nor cancel a clear one.
    """
    sources: dict[str, tuple[FloatArray, FloatArray, FloatArray]] = {}
    for source, shift, noise in shifts:
        square, variance = shift**2 - noise, 4 * shift**2 * noise
        if source in sources:
            # The larger of two is their mean plus half their difference, which has noise of its own.
            other, other_variance, other_noise = sources[source]
            difference = np.sqrt(np.maximum((square - other) ** 2 - variance - other_variance, 0))
            square, noise = (square + other + difference) / 2, (noise + other_noise) / 2
        sources[source] = square, variance, noise
    clear, doubtful = np.zeros(1), np.zeros(1)
    for square, _, noise in sources.values():
        is_clear = square + noise > _CLEAR**2 * noise
        clear, doubtful = clear + square * is_clear, doubtful + square * ~is_clear
    return np.sqrt(clear + np.maximum(doubtful, 0))


def error_of_total(total: float, shifts: Sequence[tuple[str, Measurement]], nominal: Measurement) -> float:
    """The error of a `total` that is relative to `nominal`: propagated linearly, or near 0 its reach.

    Δ² has the variance 4Δ²σ² + 2σ⁴, so a shift that was too noisy to count remains in this error. A shift
    that is a share r of the nominal weight fluctuates with it, and r² times that variance cancels.
    """
    if not nominal.value > 0:
        return 0.0
    larger = dict(sorted(shifts, key=lambda entry: abs(entry[1].value))).values()
    squares = np.square([shift.value / nominal.value for shift in larger])
    noise = np.maximum(np.square([shift.error for shift in larger]) - squares * nominal.error**2, 0)
    noise /= nominal.value**2
    spread = (4 * np.maximum(squares - noise, 0) * noise + 2 * noise**2).sum() ** 0.5
    return float(min(spread / (2 * total) if total else np.inf, spread**0.5))


def in_quadrature(sizes: Iterable[FloatArray | float]) -> FloatArray:
    return np.sqrt(sum(np.square(size) for size in sizes))

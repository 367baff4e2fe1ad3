"""The distribution of a test statistic in pseudo-experiments.

Under each hypothesis, the nuisance parameters have the values that fit the data best at that μ. A toy draws
the counts and the auxiliary measurements anew.

CLs is a quotient of two tails, which few toys of either hypothesis may reach. So for a limit all toys serve
both, each weighted by its probability under the hypothesis over the sum of those under all that were drawn.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.fitting.histfactory.asymptotics import BAND
from mvaflow.fitting.histfactory.estimate import best_fit
from mvaflow.fitting.histfactory.likelihood import MU
from mvaflow.fitting.histfactory.profile import Profile, only_mu
from mvaflow.parallel import blocks, thread_map
from mvaflow.seeds import derive_seed

_BLOCK = 250
# Counts are discrete, so many toys equal the data. Rounding must not decide on which side they fall.
_TIE = 1e-5
# A deficit that lowers χ² by more than this is rare in toys of the background, and gets toys of its own.
_DEFICIT = 4.0


@dataclass(frozen=True)
class Statistics:
    """A test statistic of the data, and of the toys whose fits converged, the highest first."""

    observed: float
    toys: FloatArray
    background: FloatArray
    """Each toy's weight without the signal."""
    signal: FloatArray
    places: IntArray
    """Of each toy among those drawn."""
    n_failed: int

    @classmethod
    def of(cls, observed: float, toys: FloatArray, background: FloatArray, signal: FloatArray) -> Self:
        n_failed = int(np.isnan(toys).sum())
        places = np.argsort(-toys, kind="stable")[: len(toys) - n_failed]
        return cls(observed, toys[places], background[places], signal[places], places, n_failed)

    def resampled(self, repeats: IntArray) -> Self:
        """With each toy that was drawn taken so many times."""
        times = repeats[self.places]
        return replace(self, background=self.background * times, signal=self.signal * times)

    def _quantiles(self, weights: FloatArray, tails: FloatArray) -> FloatArray:
        """Each is the value of a toy: between the values that counts can give, there is none."""
        above = np.cumsum(weights)
        return self.toys[np.searchsorted(above, tails * above[-1])]

    def _tail(self, weights: FloatArray, q: FloatArray) -> FloatArray:
        """The probability of reaching q."""
        above = np.append(0, np.cumsum(weights))
        return above[np.searchsorted(-self.toys, _TIE - q, side="right")] / above[-1]

    def cls(self) -> FloatArray:
        """The five expected values, and then the observed one."""
        at = np.append(self._quantiles(self.background, ndtr(BAND)), self.observed)
        signal, background = self._tail(self.signal, at), self._tail(self.background, at)
        # Data beyond every toy leave CLs unknown.
        unknown = np.full(len(at), np.nan)
        return np.minimum(np.divide(signal, background, out=unknown, where=background > 0), 1)

    def significances(self) -> FloatArray:
        """Expected and observed."""
        at = np.append(self._quantiles(self.signal, np.array([0.5])), self.observed)
        return np.maximum(-ndtri(self._tail(self.background, at)), 0) + 0.0


@dataclass(frozen=True)
class _Toys:
    observed: FloatArray
    mu: FloatArray
    """Of the best fit."""
    chi2: FloatArray
    """NaN marks a failed fit."""


class Experiments:
    """The toys of a test are those of the background, then any of the deficit, and then the signal's."""

    def __init__(self, data: Profile, n_toys: int, seed: int, threads: int) -> None:
        self.data, self.likelihood, self.seed, self.threads = data, data.likelihood, seed, threads
        self.blocks, self.truths = blocks(n_toys, _BLOCK), [data.null.theta]
        if data.best.mu == 0:
            free = best_fit(self.likelihood.with_range(-np.inf, np.inf), [data.null.theta])
            self.truths += [free.theta] * (data.null.chi2 - free.chi2 > _DEFICIT)
        # These toys serve every μ.
        self.shared = thread_map(
            lambda block: [self._draw_and_fit(truth, block) for truth in self.truths], self.blocks, threads
        )

    def _draw_and_fit(self, truth: FloatArray, block: slice) -> _Toys:
        # Not by μ's last digits, which may differ between machines.
        rng = np.random.default_rng(derive_seed(self.seed, f"{truth[MU]:.3g}", block.start))
        toys = self.likelihood.draw(truth, rng, block.stop - block.start)
        fits = self.likelihood.descend(truth[:, None], only_mu(self.likelihood, held=False), toys)
        return _Toys(toys, fits.theta[MU], np.where(fits.converged, fits.chi2, np.nan))

    def _rise(self, mu: float, toys: _Toys) -> FloatArray:
        """Of χ², from each toy's best fit to this μ."""
        rise, moved = 0 * toys.chi2, toys.mu != mu
        if moved.any():
            start = self.data.at(mu).theta[:, None]
            fits = self.likelihood.descend(start, only_mu(self.likelihood), toys.observed[:, moved])
            rise[moved] = np.where(fits.converged, np.maximum(fits.chi2 - toys.chi2[moved], 0), np.nan)
        return rise

    def discovery(self) -> Statistics:
        """q₀, with μ = 1 for the signal. Each toy counts for its own hypothesis alone."""
        truth = self.data.at(1.0).theta

        def block(index: int) -> FloatArray:
            both = self.shared[index][0], self._draw_and_fit(truth, self.blocks[index])
            return np.array([self._rise(0.0, toys) for toys in both])

        q = np.hstack(thread_map(block, range(len(self.blocks)), self.threads))
        background, signal = np.eye(2).repeat(q.shape[1], axis=1)
        return Statistics.of(self.data.q_zero, q.ravel(), background, signal)

    def exclusion(self, mu: float) -> Statistics:
        """q̃μ, but negative where μ̂ > μ. Were it 0 there, all those toys would tie, and have CLs = 1."""
        data, truths = self.data, [*self.truths, self.data.at(mu).theta]

        def columns(toys: _Toys) -> FloatArray:
            weights = softmax([self.likelihood.log_density(each, toys.observed) for each in truths], axis=0)
            return np.array([np.sign(mu - toys.mu) * self._rise(mu, toys), weights[0], weights[-1]])

        def block(index: int) -> FloatArray:
            drawn = *self.shared[index], self._draw_and_fit(truths[-1], self.blocks[index])
            return np.stack([columns(toys) for toys in drawn], axis=1)

        found = np.concatenate(thread_map(block, range(len(self.blocks)), self.threads), axis=2)
        observed = float(np.sign(mu - data.best.mu)) * max(data.at(mu).chi2 - data.best.chi2, 0)
        return Statistics.of(observed, *found.reshape(3, -1))

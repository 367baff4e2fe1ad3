"""CLs and upper limits by the asymptotic formulas of Cowan, Cranmer, Gross and Vitells, arXiv:1007.1727."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtr, ndtri

from mvaflow.arrays import FloatArray
from mvaflow.fitting.histfactory.profile import Profile
from mvaflow.fitting.histfactory.records import EXCLUDED

BAND = np.arange(-2.0, 3.0)
"""The fluctuations of the background, in standard deviations, that the expected numbers are given for."""
# A limit that is this many times beyond its estimate does not exist: another parameter mimics the signal.
_OPEN = 1e7


class Asymptotics:
    """`asimov` has the data that the background alone expects."""

    def __init__(self, asimov: Profile) -> None:
        self.asimov = asimov

    def _separation(self, mu: float) -> float:
        """μ/σ, the root of q̃μ for the Asimov data."""
        return math.sqrt(self.asimov.q_tilde(mu))

    def expected_cls(self, mu: float) -> FloatArray:
        return np.exp(log_ndtr(BAND - self._separation(mu)) - log_ndtr(BAND))

    def _log_cls(self, data: Profile, mu: float) -> float:
        """From the distributions of q̃μ, eqs. (65) and (66)."""
        q, separation = data.q_tilde(mu), self._separation(mu)
        if separation < 1e-4:  # Below this, the fits' own precision would show in the quotient.
            return 0.0
        if math.isinf(q):
            return -math.inf
        z = math.sqrt(q) if q <= separation**2 else (q + separation**2) / (2 * separation)
        return float(log_ndtr(-z) - log_ndtr(separation - z))

    def observed_cls(self, data: Profile, mu: float) -> float:
        return math.exp(self._log_cls(data, mu))

    @cached_property
    def expected_limits(self) -> FloatArray:
        s, b = self.asimov.likelihood.signal_and_background(self.asimov.null.theta)
        # The error of μ if the background were known, and had at least one event in each bin.
        sigma, limits = float(np.sum(s**2 / np.maximum(b, 1))) ** -0.5, []
        for needed in BAND - ndtri(EXCLUDED * ndtr(BAND)):
            limits.append(_root(self._separation, needed, needed * sigma))
            sigma = limits[-1] / needed
        return np.array(limits)

    def observed_limit(self, data: Profile) -> float:
        finite = self.expected_limits[np.isfinite(self.expected_limits)]
        if not finite.size:
            return math.inf
        guess = data.best.mu + float(np.median(finite))
        return _root(
            lambda mu: math.sqrt(min(-self._log_cls(data, mu), 1e6)), math.sqrt(-math.log(EXCLUDED)), guess
        )


def _root(rising: Callable[[float], float], target: float, guess: float) -> float:
    """Where a function of μ that rises from 0 passes the target; infinite if it never does."""

    def excess(mu: float) -> float:
        return rising(mu) - target

    if math.isinf(guess):
        return guess
    near, below, factor = guess, excess(guess) < 0, 1.2
    while (excess(far := near * factor if below else near / factor) < 0) == below:
        if far > _OPEN * guess:
            return math.inf
        near, factor = far, min(factor**2, 10)
    return float(brentq(excess, near, far, xtol=1e-7 * min(near, far)))

"""χ² against the signal strength, with the nuisance parameters fitted at each value."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.histfactory.likelihood import MU, Likelihood

# A signal that is many thousand times too large makes a long, bent valley, which one descent does not finish.
_MOST_ROUNDS = 30
# A hypothesis whose χ² hardly falls any more, and is above this, is excluded whatever the last digits are.
_HOPELESS = 1e6


@dataclass(frozen=True)
class Point:
    theta: FloatArray
    chi2: float
    """Infinite if the data are impossible. `theta` then fits the bins that are possible."""

    @property
    def mu(self) -> float:
        return float(self.theta[MU])


def only_mu(likelihood: Likelihood, held: bool = True) -> BoolArray:
    """What `descend` takes to hold μ, or to hold nothing."""
    return (np.arange(len(likelihood.names))[:, None] == MU) & held


def lowest(likelihood: Likelihood, starts: list[FloatArray], mu: float | None = None) -> Point:
    """The best of the minima that the starts lead to, at this μ or with μ free."""
    moved = starts if mu is None else [np.append(mu, each[1:]) for each in starts]
    start, previous = np.array(list({each.tobytes(): each for each in moved}.values())).T, math.inf
    for _ in range(_MOST_ROUNDS):
        fits = likelihood.descend(start, only_mu(likelihood, mu is not None))
        # Among equal minima, one that has converged.
        best = int((np.fmin(fits.chi2, np.inf) + 1e-4 * ~fits.converged).argmin())
        chi2 = float(fits.chi2[best])
        hopeless = mu is not None and chi2 > max(_HOPELESS, 0.9999 * previous)
        if settled := fits.converged[best] or hopeless:
            break
        start, previous = fits.theta, chi2
    theta = fits.theta[:, best]
    # Each impossible event adds over 40 to χ², which mostly settles the matter.
    fewest = likelihood.counts.min(where=likelihood.counts > 0, initial=np.inf)
    if not chi2 < 40 * fewest and (impossible := likelihood.impossible(theta)).any():
        return Point(lowest(likelihood.without(impossible), starts, mu).theta, math.inf)
    if not settled:
        where = "" if mu is None else f" at {likelihood.names[MU]} = {mu:g}"
        raise InputError(
            f"the fit{where} did not converge. Look for parameters that the data cannot determine."
        )
    return Point(theta, chi2)


class Profile:
    """The fits of one set of data for hypothesis tests, in which μ is at least 0 and has no upper bound.

    Asymmetric variations can give χ² several minima. So each fit starts both from `start` and from
    the best fit.
    """

    def __init__(self, likelihood: Likelihood, start: FloatArray) -> None:
        self.likelihood = likelihood.with_range(0, np.inf)
        self._start = start
        self._points: dict[float, Point] = {}

    @cached_property
    def null(self) -> Point:
        """The fit of the background alone."""
        return lowest(self.likelihood, [self._start, self.likelihood.parameters.start], 0.0)

    @cached_property
    def best(self) -> Point:
        return lowest(self.likelihood, [self._start, self.null.theta])

    def at(self, mu: float) -> Point:
        """It starts from the best fit, and not from the last one, so the order of calls changes nothing."""
        if mu not in self._points:
            self._points[mu] = (
                self.null if mu == 0 else lowest(self.likelihood, [self.best.theta, self._start], mu)
            )
        return self._points[mu]

    def q_tilde(self, mu: float) -> float:
        """q̃μ, eq. (16) of Cowan, Cranmer, Gross and Vitells, arXiv:1007.1727."""
        return max(self.at(mu).chi2 - self.best.chi2, 0) if mu > self.best.mu else 0.0

    @property
    def q_zero(self) -> float:
        """q₀, their eq. (12)."""
        return max(self.null.chi2 - self.best.chi2, 0) if self.best.mu > 0 else 0.0

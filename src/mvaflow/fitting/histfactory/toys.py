"""CLs, limits and significances from pseudo-experiments, for counts too small for the asymptotic formulas.

Under each hypothesis, the nuisance parameters have the values that fit the data best at that μ. A toy draws
the counts and the auxiliary measurements anew.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.histfactory.asymptotics import BAND
from mvaflow.fitting.histfactory.likelihood import MU
from mvaflow.fitting.histfactory.profile import Profile, only_mu
from mvaflow.fitting.histfactory.records import EXCLUDED, ClsScan, Expected, Observed, ToyErrors, ToyTests
from mvaflow.memory import require_memory
from mvaflow.parallel import blocks, thread_map
from mvaflow.seeds import derive_seed

FEWEST_TOYS = 100
_BLOCK = 250
# Counts are discrete, so many toys equal the data. Rounding must not decide on which side they fall.
_TIE = 1e-5
# The ratio of neighbouring values of μ. Between them, ln CLs is nearly straight.
_SPACING = 1.25
_MOST_VALUES = 40
_RESAMPLES = 40


@dataclass(frozen=True)
class _Statistics:
    """A test statistic of the data, and of the toys without and with the signal. NaN marks a failed fit."""

    observed: float
    background: FloatArray
    signal: FloatArray

    def resampled(self, background: FloatArray, rng: np.random.Generator) -> "_Statistics":
        return _Statistics(
            self.observed, self.background[background], rng.choice(self.signal, len(self.signal))
        )


class _Experiments:
    def __init__(self, data: Profile, n_toys: int, seed: int, threads: int) -> None:
        self.data, self.likelihood, self.seed, self.threads = data, data.likelihood, seed, threads
        self.blocks = blocks(n_toys, _BLOCK)
        # One set of toys of the background serves every μ.
        self.background = thread_map(lambda block: self._draw_and_fit(0.0, block), self.blocks, threads)

    def _draw_and_fit(self, mu: float, block: slice) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The toys, and their best fits with their χ²."""
        truth = self.data.at(mu).theta
        # Not by μ's last digits, which may differ between machines.
        rng = np.random.default_rng(derive_seed(self.seed, f"{mu:.3g}", block.start))
        toys = self.likelihood.draw(truth, rng, block.stop - block.start)
        fits = self.likelihood.descend(truth[:, None], only_mu(self.likelihood, held=False), toys)
        return toys, fits.theta, np.where(fits.converged, fits.chi2, np.nan)

    def _statistic(self, mu: float, toys: FloatArray, theta: FloatArray, chi2: FloatArray) -> FloatArray:
        """q̃μ, or q₀ for μ = 0."""
        tested = theta[MU] < mu if mu else theta[MU] > 0
        q = 0 * chi2
        if tested.any():
            fits = self.likelihood.descend(
                self.data.at(mu).theta[:, None], only_mu(self.likelihood), toys[:, tested]
            )
            q[tested] = np.where(fits.converged, np.maximum(fits.chi2 - chi2[tested], 0), np.nan)
        return q

    def statistics(self, mu: float) -> _Statistics:
        """For the test of this μ. The test of μ = 0 has toys with μ = 1 for its signal."""

        def both(index: int) -> FloatArray:
            signal = self._draw_and_fit(mu or 1.0, self.blocks[index])
            return np.array([self._statistic(mu, *self.background[index]), self._statistic(mu, *signal)])

        background, signal = np.hstack(thread_map(both, range(len(self.blocks)), self.threads))
        return _Statistics(self.data.q_tilde(mu) if mu else self.data.q_zero, background, signal)


def _quantiles(toys: FloatArray, shares: FloatArray) -> FloatArray:
    """Each is the value of a toy: between the values that counts can give, there is none."""
    toys = np.sort(toys[~np.isnan(toys)])
    return toys[(shares * len(toys)).astype(int)]


def _tail(toys: FloatArray, q: FloatArray) -> FloatArray:
    """The share of the toys that reach q."""
    toys = np.sort(toys[~np.isnan(toys)])
    return 1 - np.searchsorted(toys, q - _TIE) / len(toys)


def _cls(q: _Statistics) -> FloatArray:
    """The five expected values, and then the observed one."""
    at = np.append(_quantiles(q.background, ndtr(-BAND)), q.observed)
    signal, background = _tail(q.signal, at), _tail(q.background, at)
    # Data beyond every toy of the background leave CLs unknown.
    return np.minimum(np.divide(signal, background, out=np.full(len(at), np.nan), where=background > 0), 1)


def _significances(q: _Statistics) -> FloatArray:
    """Expected and observed."""
    at = np.append(_quantiles(q.signal, np.array([0.5])), q.observed)
    return np.maximum(-ndtri(_tail(q.background, at)), 0) + 0.0


def _limit(mu: FloatArray, cls: FloatArray) -> float:
    """Where CLs falls below 0.05 for good. It is 1 at μ = 0."""
    mu, cls = np.append(0, mu), np.append(1, cls)
    last = np.flatnonzero(~(cls <= EXCLUDED))[-1]
    if np.isnan(cls[last]) or last == len(mu) - 1:
        return math.nan if np.isnan(cls[last]) else math.inf
    pair = np.array([cls[last + 1], cls[last], EXCLUDED])
    *ends, target = np.log(pair) if pair[0] > 0 else pair
    return float(np.interp(target, ends, [mu[last + 1], mu[last]]))


def _figures(discovery: _Statistics, tests: dict[float, _Statistics]) -> FloatArray:
    """Two significances, six limits, and six values of CLs at μ = 1."""
    mu = np.array(sorted(tests))
    cls = np.array([_cls(tests[each]) for each in mu])
    return np.concatenate([_significances(discovery), [_limit(mu, each) for each in cls.T], _cls(tests[1.0])])


def _records(figures: FloatArray, blind: bool) -> tuple[Expected, Observed | None]:
    z, limits, cls = (part.tolist() for part in np.split(figures, [2, 8]))
    return Expected(z[0], limits[:5], cls[:5]), None if blind else Observed(z[1], limits[5], cls[5])


def toy_tests(
    data: Profile, limits: FloatArray, blind: bool, n_toys: int, seed: int, threads: int
) -> ToyTests:
    """`limits` are the asymptotic ones, around which μ is scanned."""
    if n_toys < FEWEST_TOYS:
        raise InputError(f"the number of toys is {n_toys}, and a limit needs at least {FEWEST_TOYS}.")
    numbers = len(data.likelihood.observed) + len(data.likelihood.names) + 4 * _MOST_VALUES
    require_memory(8 * n_toys * numbers, f"A test with {n_toys:,} toys", "Lower toys.")
    experiments = _Experiments(data, n_toys, seed, threads)
    discovery, tests = experiments.statistics(0.0), {1.0: experiments.statistics(1.0)}
    if (limits := limits[np.isfinite(limits)]).size:
        _scan(experiments, tests, limits.min(), limits.max())
    rng, copies = np.random.default_rng(derive_seed(seed, "errors")), []
    for _ in range(_RESAMPLES):
        chosen = rng.integers(n_toys, size=n_toys)
        copies.append(
            _figures(
                discovery.resampled(chosen, rng), {mu: q.resampled(chosen, rng) for mu, q in tests.items()}
            )
        )
    figures = _figures(discovery, tests)
    errors = np.ma.masked_invalid(copies).std(axis=0, ddof=1).filled(np.nan)
    # Where no toy passes, resampling shows no spread. The error is at least what one more toy would add.
    at_one = tests[1.0]
    one_more = replace(at_one, signal=np.append(at_one.signal, np.inf))
    errors[-6:] = np.fmax(errors[-6:], _cls(one_more) - _cls(at_one))
    mu = np.array(sorted(tests))
    cls = np.array([_cls(tests[each]) for each in mu]).T
    return ToyTests(
        n_toys,
        sum(int(np.isnan([q.background, q.signal]).sum()) for q in (discovery, *tests.values())),
        *_records(figures, blind),
        errors=ToyErrors(*_records(np.where(np.isfinite(figures), errors, np.nan), blind)),
        highest_significance=float(-ndtri(1 / n_toys)),
        scan=ClsScan(mu, cls[:5], None if blind else cls[5]),
    )


def _scan(experiments: _Experiments, tests: dict[float, _Statistics], lowest: float, highest: float) -> None:
    """Adds tests at powers of `_SPACING`, from where nothing is excluded to where all is."""

    def cls_at(power: int) -> FloatArray:
        if (mu := _SPACING**power) not in tests:
            tests[mu] = experiments.statistics(mu)
        return _cls(tests[mu])

    first, last = math.floor(math.log(lowest, _SPACING)), math.ceil(math.log(highest, _SPACING))
    for power in np.linspace(first, last, min(last - first + 1, _MOST_VALUES - 10)).round():
        cls_at(int(power))
    # The margins let a resampled limit stay inside the scan.
    while (cls_at(last) > EXCLUDED / 2).any() and len(tests) < _MOST_VALUES:
        last += 1
    while (cls_at(first) < EXCLUDED).any() and len(tests) < _MOST_VALUES:
        first -= 1

"""CLs, limits and significances from pseudo-experiments, for counts too small for the asymptotic formulas."""

import math

import numpy as np
from scipy.special import ndtri

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.histfactory.experiments import Experiments, Statistics
from mvaflow.fitting.histfactory.profile import Profile
from mvaflow.fitting.histfactory.records import EXCLUDED, ClsScan, Expected, Observed, ToyErrors, ToyTests
from mvaflow.memory import require_memory
from mvaflow.seeds import derive_seed

FEWEST_TOYS = 100
# The ratio of neighbouring values of μ. Between them, ln CLs is nearly straight.
_SPACING = 1.25
_MOST_VALUES = 40
_RESAMPLES = 40


def _limit(mu: FloatArray, cls: FloatArray) -> float:
    """Where CLs falls below 0.05 for good. It is 1 at μ = 0."""
    mu, cls = np.append(0, mu), np.append(1, cls)
    last = np.flatnonzero(~(cls <= EXCLUDED))[-1]
    if np.isnan(cls[last]) or last == len(mu) - 1:
        return math.nan if np.isnan(cls[last]) else math.inf
    pair = np.array([cls[last + 1], cls[last], EXCLUDED])
    *ends, target = np.log(pair) if pair[0] > 0 else pair
    return float(np.interp(target, ends, [mu[last + 1], mu[last]]))


def _figures(discovery: Statistics, tests: dict[float, Statistics]) -> FloatArray:
    """Two significances, six limits, and six values of CLs at μ = 1."""
    mu = np.array(sorted(tests))
    cls = np.array([tests[each].cls() for each in mu])
    return np.concatenate([discovery.significances(), [_limit(mu, each) for each in cls.T], tests[1.0].cls()])


def _records(figures: FloatArray, blind: bool) -> tuple[Expected, Observed | None]:
    z, limits, cls = (part.tolist() for part in np.split(figures, [2, 8]))
    return Expected(z[0], limits[:5], cls[:5]), None if blind else Observed(z[1], limits[5], cls[5])


def toy_tests(
    data: Profile, limits: FloatArray, blind: bool, n_toys: int, seed: int, threads: int
) -> ToyTests:
    """`limits` are the asymptotic ones, around which μ is scanned."""
    if n_toys < FEWEST_TOYS:
        raise InputError(f"the number of toys is {n_toys}, and a limit needs at least {FEWEST_TOYS}.")
    numbers = 2 * len(data.likelihood.observed) + 18 * _MOST_VALUES
    require_memory(8 * n_toys * numbers, f"A test with {n_toys:,} toys", "Lower toys.")
    experiments = Experiments(data, n_toys, seed, threads)
    discovery, tests = experiments.discovery(), {1.0: experiments.exclusion(1.0)}
    if (limits := limits[np.isfinite(limits)]).size:
        _scan(experiments, tests, limits.min(), limits.max())
    rng, copies = np.random.default_rng(derive_seed(seed, "errors")), []
    for _ in range(_RESAMPLES):
        # Each of the up to three sets of toys keeps its size.
        repeats = rng.multinomial(n_toys, np.full(n_toys, 1 / n_toys), 3).ravel()
        copies.append(
            _figures(discovery.resampled(repeats), {mu: q.resampled(repeats) for mu, q in tests.items()})
        )
    figures = _figures(discovery, tests)
    errors = np.ma.masked_invalid(copies).std(axis=0, ddof=1).filled(np.nan)
    mu = np.array(sorted(tests))
    cls = np.array([tests[each].cls() for each in mu]).T
    return ToyTests(
        n_toys,
        sum(q.n_failed for q in (discovery, *tests.values())),
        *_records(figures, blind),
        errors=ToyErrors(*_records(np.where(np.isfinite(figures), errors, np.nan), blind)),
        highest_significance=float(-ndtri(1 / n_toys)),
        scan=ClsScan(mu, cls[:5], None if blind else cls[5]),
    )


def _scan(experiments: Experiments, tests: dict[float, Statistics], lowest: float, highest: float) -> None:
    """Adds tests at powers of `_SPACING`, from where nothing is excluded to where all is."""

    def cls_at(power: int) -> FloatArray:
        if (mu := _SPACING**power) not in tests:
            tests[mu] = experiments.exclusion(mu)
        return tests[mu].cls()

    first, last = math.floor(math.log(lowest, _SPACING)), math.ceil(math.log(highest, _SPACING))
    for power in np.linspace(first, last, min(last - first + 1, _MOST_VALUES - 10)).round():
        cls_at(int(power))
    # The margins let a resampled limit stay inside the scan.
    while (cls_at(last) > EXCLUDED / 2).any() and len(tests) < _MOST_VALUES:
        last += 1
    while (cls_at(first) < EXCLUDED).any() and len(tests) < _MOST_VALUES:
        first -= 1

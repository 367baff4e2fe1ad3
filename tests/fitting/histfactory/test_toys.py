"""Toys against the exact sums of a Poisson count."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm, poisson

from mvaflow.errors import InputError
from mvaflow.fitting import fit_workspace
from mvaflow.jsonfiles import plain
from tests.fitting.histfactory.workspaces import counting, modifier, random_workspace


def exact_limit(n, b):
    return brentq(lambda s: poisson.cdf(n, s + b) / poisson.cdf(n, b) - 0.05, 0, 100)


@pytest.mark.parametrize(("s", "b", "n"), [(1, 0.5, 0), (4, 1.2, 4), (0.01, 3, 2), (1, 9, 0), (1, 30, 8)])
def test_one_bin_gives_the_exact_limits_and_significances(s, b, n):
    toys = fit_workspace(counting(s, b, n)).toys(2000, seed=1)
    counts = [n, *poisson.ppf(norm.cdf([-1, 0, 1]), b)]
    limits, errors = (
        [each.observed.upper_limit, *each.expected.upper_limit[1:4]] for each in (toys, toys.errors)
    )
    assert np.all(np.abs(np.array(limits) - [exact_limit(k, b) / s for k in counts]) < 3.5 * np.array(errors))
    assert max(np.divide(errors, limits)) < 0.06
    z = norm.isf(poisson.sf(n - 1, b)) if n > b else 0
    assert toys.observed.significance == pytest.approx(z, abs=3 * toys.errors.observed.significance)
    assert toys.n_failed == 0


def test_the_errors_are_the_spread_between_seeds():
    fit = fit_workspace(counting(1, 2, 3))
    runs = [fit.toys(250, seed) for seed in range(48)]
    spread = np.std([each.observed.upper_limit for each in runs], ddof=1)
    assert np.mean([each.errors.observed.upper_limit for each in runs]) == pytest.approx(spread, rel=0.4)


def test_the_limits_cover_with_an_uncertain_background():
    """For each count, the limit depends on the auxiliary one; the sum over both is the exact coverage."""
    b, tau = 1.0, 2.0

    def limit(n, m):
        error = modifier("error", "shapesys", [b / tau**0.5])
        spec = counting(1, b, n, error, settings=[{"name": "error", "auxdata": [m]}])
        return fit_workspace(spec).toys(250, seed=7 * n + m).observed.upper_limit

    # More events give limits above these signals. The last auxiliary count stands for all higher ones.
    n, m = np.arange(3), np.array([0, 1, 2, 3, 4])
    limits = np.array([[limit(int(i), int(j)) for j in m] for i in n])
    weights = np.append(poisson.pmf(m[:-1], tau), poisson.sf(m[-2], tau))
    for s in 2.0, 3.0, 4.0, 5.0:
        assert poisson.pmf(n, s + b) @ (limits < s) @ weights <= 0.05


def test_many_events_give_the_asymptotic_results():
    fit = fit_workspace(random_workspace(2, n_bins=2, events=200, size=0.03, strength=2))
    toys = fit.toys(1000)
    assert toys.expected.upper_limit[2] == pytest.approx(fit.expected.upper_limit[2], rel=0.1)
    assert toys.observed.upper_limit == pytest.approx(fit.observed.upper_limit, rel=0.1)
    assert toys.expected.significance == pytest.approx(fit.expected.significance, abs=0.2)


def test_toys_depend_on_the_seed_and_not_on_the_threads():
    fit = fit_workspace(counting([2, 1], [1, 3], [1, 4], modifier("stat", "staterror", [0.3, 0.5])))
    assert plain(fit.toys(600, 3, threads=1)) == plain(fit.toys(600, 3, threads=3)) != plain(fit.toys(600, 4))


def test_a_significance_beyond_the_toys_is_infinite_and_a_tiny_cls_is_found():
    toys = fit_workspace(counting(40, 1, 2)).toys(200)
    assert toys.expected.significance == np.inf
    assert toys.observed.cls / (poisson.cdf(2, 41) / poisson.cdf(2, 1)) == pytest.approx(1, abs=0.4)


def test_cls_stays_below_1_where_the_fitted_signal_is_above_the_tested_one():
    toys = fit_workspace(counting(1, 3, 6)).toys(2000)
    n = np.append(poisson.ppf(norm.cdf(range(-2, 3)), 3), 6)
    exact = poisson.cdf(n, 4) / poisson.cdf(n, 3)
    assert [*toys.expected.cls, toys.observed.cls] == pytest.approx(exact, abs=0.03)


def test_weighted_toys_give_the_limit_of_a_deficit_with_an_uncertain_background():
    """So many events are Gaussian, and the deficit is 4σ. The toys take the background fitted at each μ."""
    error = modifier("error", "staterror", [1000.0])
    fit = fit_workspace(counting(1000, 1e6, 1e6 - 4 * 2**0.5 * 1000, error))
    assert fit.toys(1000).observed.upper_limit == pytest.approx(fit.observed.upper_limit, rel=0.1)


@pytest.mark.parametrize("seed", [1, 2])
def test_toys_of_very_large_counts_converge(seed):
    likelihood = fit_workspace(random_workspace(seed, events=1e10)).likelihood
    truth = likelihood.parameters.nominal
    toys = likelihood.draw(truth, np.random.default_rng(0), 100)
    fits = likelihood.descend(truth[:, None], np.zeros((len(truth), 1), bool), toys)
    assert fits.converged.all()
    assert fits.chi2.mean() == pytest.approx(likelihood.n_points - len(truth), abs=0.8)


def test_too_few_toys_are_refused():
    with pytest.raises(InputError, match="at least 100"):
        fit_workspace(counting(1, 1, 1)).toys(10)

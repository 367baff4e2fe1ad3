import numpy as np
import pytest
from pytest import approx
from scipy import stats

from benchmarks.cases.fits import batched_toys, looped_toys, toy_study
from mvaflow.fitting import Source, average, fit_constrained, fit_curve
from mvaflow.fitting.ensembles import chi2_distribution
from tests.fitting.test_curves import ENERGY, RESOLUTION, SIGMA, X, Y

COVARIANCE = np.diag(SIGMA**2) + 0.2
FITS = {
    "average": lambda: average(
        Y, sources={"a": Source(SIGMA), "b": Source(X / 9, 1)}, observables=list("aab" * 3)
    ),
    "line": lambda: fit_curve("a + b*x", X, Y, covariance=COVARIANCE, constraints={"a": (2, 0.3)}),
    "power": lambda: fit_curve("a*x^b", X, Y, SIGMA / 5, sigma_x=0.05, start={"b": 1}),
    "triangle": lambda: fit_constrained(
        {"a": (3, 0.02), "b": (4, 0.03), "c": (5, 0.02)},
        ["a^2 + b^2 == c^2", "2*area == a*b"],
        {"area": 1},
        correlations=[("a", "b", 0.6)],
        derived={"perimeter": "a + b + c"},
    ),
}


def within(measurement, expected):
    return abs(measurement.value - expected) < 4 * measurement.error


@pytest.mark.parametrize("name", FITS)
def test_toys_follow_theory(name):
    result = FITS[name]()
    summary = result.toys(3000, seed=1).summary()
    assert (summary["n_toys"], summary["n_failed"]) == (3000, 0)
    assert summary["expected_coverage"] == approx(0.682689)
    for parameter, toy in summary["parameters"].items():
        assert within(toy["bias"], 0) and within(toy["spread"], result.parameters[parameter].error)
        assert within(toy["pull"]["mean"], 0) and within(toy["pull"]["width"], 1)
        assert within(toy["coverage"], 0.6827) and within(toy["profile_coverage"] or toy["coverage"], 0.6827)
    assert within(summary["chi2"]["mean"], result.ndf) and summary["chi2"]["ks_p_value"] > 0.001


def test_estimated_errors_cover_as_students_t():
    summary = fit_curve("a + b*x", X[:4], Y[:4]).toys(4000).summary()
    assert summary["expected_coverage"] == approx(3**-0.5)
    assert within(summary["parameters"]["b"]["coverage"], 3**-0.5)


def test_a_true_value_on_a_bound_is_covered_as_theory_says():
    """Half the toys end on the bound and cover; of the others, 68% do."""
    y = np.sqrt(0.25 / ENERGY - 0.01 / ENERGY**2 + 0.03**2)
    start, bounds = dict.fromkeys("abc", 0.1), dict.fromkeys("abc", (0, None))
    summary = (
        fit_curve(RESOLUTION, {"E": ENERGY}, y, 0.01 * y, start=start, bounds=bounds).toys(2000).summary()
    )
    assert summary["n_failed"] == 0
    assert summary["parameters"]["b"]["n_at_bound"] == approx(1000, abs=90)
    assert within(summary["parameters"]["b"]["profile_coverage"], 0.8413)


def test_toys_that_run_away_are_counted():
    result = fit_curve("a*(1 - exp(-x/tau))", X, 50 * (1 - np.exp(-X / 60)), 0.3, start={"tau": 50})
    assert 10 < result.toys(200, profile=False).summary()["n_failed"] < 100


@pytest.mark.parametrize("curve", ["decay", "peak"])
def test_batched_toys_agree_with_curve_fit(curve):
    study = toy_study(curve, 100)
    looped = looped_toys(study, 1)
    assert (batched_toys(study, 1) - looped) / looped.std(axis=0) == approx(0, abs=2e-3)


def test_toys_depend_on_the_seed_and_not_on_threads():
    result = toy_study("peak", 1)["result"]
    one, two, other = (
        result.toys(3500, seed, threads, False).fits.chi2 for seed, threads in [(1, 1), (1, 2), (2, 2)]
    )
    assert np.array_equal(one, two) and len(np.unique([one, other])) == 7000


def test_the_kolmogorov_test_agrees_with_scipy():
    chi2 = 1.08 * np.random.default_rng(0).chisquare(5, 1000)
    summary = chi2_distribution(chi2, 5)
    assert summary.ks_p_value == approx(stats.kstest(chi2, stats.chi2(5).cdf).pvalue, rel=0.05)
    assert summary.histogram.counts.sum() == approx(summary.histogram.expected.sum()) == 1000

import numpy as np
import pytest
from pytest import approx

from mvaflow.errors import InputError
from mvaflow.fitting import Source, average, fit_curve
from mvaflow.fitting.curves.toys import fit_toys
from tests.fitting.test_sources import poisson_errors

X = np.linspace(1, 10, 10)
SCALE = Source(relative=0.1, correlation=1)


def test_fixed_sources_give_the_textbook_fit_and_its_breakdown():
    rng = np.random.default_rng(0)
    y, stat, tilt = rng.normal(1 + 2 * X), rng.uniform(0.5, 1.5, 10), 0.02 * X**2
    parts = {"stat": np.diag(stat**2), "tilt": np.outer(tilt, tilt)}
    design, inverse = np.vander(X, 2, increasing=True), np.linalg.inv(sum(parts.values()))
    weights = np.linalg.solve(design.T @ inverse @ design, design.T @ inverse)
    sources = {"stat": Source(stat), "tilt": Source(tilt, 1)}
    result = fit_curve("a + b*x", X, y, sources=sources, derived={"c": "a + 5*b"})
    for name, w in zip("abc", [*weights, [1, 5] @ weights], strict=True):
        assert result.parameters[name].value == approx(w @ y)
        assert result.breakdown[name] == approx({key: np.sqrt(w @ v @ w) for key, v in parts.items()})
    for given in {"sigma": stat}, {"covariance": parts["stat"]}:
        same = fit_curve("a + b*x", X, y, **given, sources={"tilt": sources["tilt"]})
        assert same.covariance == approx(result.covariance[:2, :2])
    with pytest.raises(InputError, match="no source may have that name"):
        fit_curve("a*x", X, y, stat, sources={"sigma": SCALE})


def test_a_constant_is_the_average():
    y = [8.0, 8.5, 7.7]
    sources = {"stat": Source(plus=[0.3, 0.2, 0.4], minus=0.25), "scale": SCALE}
    mean, fit = average(y, sources=sources), fit_curve("a + 0*x", [1, 2, 3], y, sources=sources)
    assert (fit.parameters["a"].value, fit.chi2) == approx((mean.parameters["mean"].value, mean.chi2))
    assert fit.breakdown["a"] == approx(mean.breakdown["mean"])


def test_a_common_normalisation_of_ten_per_cent_leaves_no_bias_and_covers():
    rng, truth, sigma = np.random.default_rng(1), 100 * np.exp(-X / 5), 2.0
    sources = {"scale": SCALE}
    # It changes no estimate, and adds its 10% to the amplitude's error alone.
    for _ in range(3):
        y = rng.normal(1, 0.1) * rng.normal(truth, sigma)
        plain, fit = (
            fit_curve("a*exp(-x/tau)", X, y, sigma, start={"tau": 4}, sources=s).parameters
            for s in (None, sources)
        )
        assert (fit["a"].value, fit["tau"].value, fit["tau"].error) == approx(
            (plain["a"].value, plain["tau"].value, plain["tau"].error), rel=1e-5
        )
        assert fit["a"].error == approx(np.hypot(plain["a"].error, 0.1 * fit["a"].value), rel=1e-5)
    exact = fit_curve("a*exp(-x/tau)", X, truth, sigma, start={"tau": 4}, sources=sources)
    y = rng.normal(1, 0.1, 3000) * rng.normal(truth[:, None], sigma, (10, 3000))
    fits = fit_toys(exact._profiler, exact._reported, y, estimated=False, profile=True)
    assert (np.abs(fits.deviations.mean(axis=1)) < 0.1 * fits.errors.mean(axis=1)).all()
    assert fits.profile_covers.mean(axis=1) == approx([0.683] * 2, abs=0.03)


def test_asymmetric_errors_of_counts_give_the_poisson_fit_and_its_toys():
    counts = np.array([21, 12, 14, 6, 7, 3, 4, 1, 2, 1])
    plus, minus = np.array([poisson_errors(n) for n in counts]).T
    model = "a*exp(-x/tau)", X, counts
    fit = fit_curve(*model, sources={"stat": Source(plus=plus, minus=minus)}, start={"tau": 3})
    poisson = fit_curve(*model, "sqrt(y)", start={"tau": 3})
    for name, parameter in poisson.parameters.items():
        assert fit.parameters[name].value == approx(parameter.value, rel=1e-5)
    problem = fit._profiler.problem
    drawn = problem.draw(fit._profiler.theta, np.random.default_rng(0), 100)[:10]
    assert drawn == approx(np.rint(drawn), abs=1e-6) and drawn.min() > -1e-6
    assert fit.toys(500).record().n_failed < 5


def test_toys_of_few_counts_with_a_common_source_may_fail_singly():
    counts, sources = [20, 9, 3, 2, 0, 0], {"scale": SCALE}
    result = fit_curve("a*exp(-x/tau)", range(6), counts, "sqrt(y)", sources=sources, start={"tau": 2})
    toys = result.toys(200, seed=1).summary()
    assert 0 < toys["n_failed"] < 20


def test_a_covariance_function_beside_sources_gets_a_message():
    sources = {"scale": Source(relative=0.1, correlation=1)}
    with pytest.raises(InputError, match="cannot be combined with sources"):
        fit_curve("a + b*x", [1, 2, 3], [1, 2.1, 3], covariance=lambda y: np.eye(3), sources=sources)

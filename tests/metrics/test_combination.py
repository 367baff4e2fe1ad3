import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import xlogy

from mvaflow.metrics.combination import combined_significance
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.significance import FORMULAS, quote_significance


def combine(formula, s, b, relative, errors=(0.0, 0.0)):
    """`relative` is one source's shift of each b, and `errors` are the relative ones of s and b."""
    s, b = ([Measurement(v, v * error) for v in values] for values, error in zip((s, b), errors, strict=True))
    own = [
        quote_significance(formula, *pair, Measurement(abs(size), 0.0))
        for *pair, size in zip(s, b, relative, strict=True)
    ]
    return combined_significance(formula, s, b, own, np.array(relative, float)[:, None], True), own


@pytest.mark.parametrize("formula", FORMULAS)
def test_without_shared_systematics_it_is_the_sum_in_quadrature(formula):
    found, own = combine(formula, [10, 3], [400, 2], [0.1, 0], (0.02, 0.1))
    assert found.value == pytest.approx(np.hypot(own[0].value, own[1].value))


@pytest.mark.parametrize("formula", FORMULAS)
def test_halving_a_category_gains_nothing_on_a_shared_systematic(formula):
    halves, _ = combine(formula, [25, 25], [500, 500], [0.1, 0.1])
    assert halves.value == pytest.approx(combine(formula, [50], [1000], [0.1])[0].value, rel=0.005)


@pytest.mark.parametrize("relative", [[0.2, 0.2, 0.2], [0.1, -0.1, 0.3]])
def test_it_agrees_with_a_profile_likelihood(relative):
    s, b = np.array([20.0, 12, 5]), np.array([900.0, 60, 3])

    def deviance(theta):
        expected = b * (1 + np.array(relative) * theta)
        return 2 * (xlogy(s + b, (s + b) / expected) - s - b + expected).sum() + theta[0] ** 2

    true = minimize(deviance, [0.0]).fun ** 0.5
    assert combine("asimov", s, b, relative)[0].value == pytest.approx(true, rel=0.02)


def test_its_error_is_its_scatter():
    rng, s, b = np.random.default_rng(0), np.array([20.0, 10]), np.array([900.0, 30])
    toys = [
        combine("asimov", s * rng.normal(1, 0.03, 2), b * rng.normal(1, 0.06, 2), [0.2, 0.2], (0.03, 0.06))[0]
        for _ in range(120)
    ]
    assert np.mean([toy.error for toy in toys]) == pytest.approx(np.std([toy.value for toy in toys]), rel=0.2)

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.stats import multivariate_normal

from mvaflow.errors import InputError
from tests.learning.samples import fit, generated

DATA = generated("gaussian", 50)
DENSITIES = {"signal_density": "exp(-(x1 - 1)^2/2)", "background_density": "exp(-x1^2/2)"}


def test_the_generators_densities():
    covariance = 0.5 ** np.abs(np.subtract.outer(range(3), range(3)))
    s, b = (multivariate_normal(mean, covariance).logpdf(DATA.x) for mean in ([1, -0.5, 0.25], [0, 0, 0]))
    np.testing.assert_allclose(fit(DATA, "likelihood_ratio").model.predict(DATA.x), s - b, atol=1e-12)


@pytest.mark.parametrize("options", [DENSITIES, {"log_ratio": "x1 - 0.5"}])
def test_formulas_and_missing_values(options):
    x = np.array([[2, np.nan, 0], [-30, 0, 0], [np.nan, 1, 1]])
    np.testing.assert_allclose(fit(DATA, "likelihood_ratio", **options).model.predict(x), [1.5, -30.5, 0])


def test_a_density_of_zero_gives_a_finite_score():
    fitted = fit(DATA, "likelihood_ratio", signal_density="max(x1, 0)", background_density="max(x2, 0)")
    x = np.array([[1.0, -1, 0], [-1, 1, 0], [-1, -1, 0]])
    np.testing.assert_array_equal(fitted.model.predict(x), [1e5, -1e5, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs signal_density and background_density"),
        (DENSITIES | {"signal_density": "x2"}, "signal_density is negative at x2 = -"),
        ({"log_ratio": "log(x3)"}, "log_ratio is not a number at x3 = -"),
        ({"log_ratio": "x4"}, "x4"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(InputError, match=message):
        fit(replace(DATA, generator=None), "likelihood_ratio", **options)


@pytest.mark.parametrize("options", [{"signal_density": "x1"}, DENSITIES | {"log_ratio": "x1"}])
def test_options_that_do_not_go_together(options):
    with pytest.raises(ValidationError, match="densit"):
        fit(DATA, "likelihood_ratio", **options)

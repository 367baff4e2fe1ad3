"""What every regressor promises."""

from dataclasses import replace

import numpy as np
import pytest

from mvaflow.config.regressors import REGRESSORS
from mvaflow.models.storage import StoredModel, load_model, save_model
from tests.regressors.samples import fit, merit_on, sample, showers

LEARNERS = [method for method in REGRESSORS if method != "formula"]
QUICK = {"estimator": {"parameters": {"max_iter": 40}}, "auto": {"interval": False}}
TEST = showers(2000, 1)


def quick_fit(data, method, threads=1):
    return fit(data, method, threads, **QUICK.get(method, {}))


@pytest.mark.parametrize("method", LEARNERS)
def test_it_learns_survives_storage_and_ignores_threads_and_the_weights_scale(method, tmp_path):
    data = replace(showers(600, 0), weight=np.random.default_rng(0).uniform(0.5, 2, 600))
    fitted = quick_fit(data, method)
    assert merit_on(TEST, fitted) < 0.19
    save_model(
        tmp_path,
        StoredModel(quick_fit(replace(data, weight=8 * data.weight), method, 2).model, data.features),
    )
    np.testing.assert_array_equal(
        load_model(tmp_path, trust=True).model.predict(TEST.x), fitted.model.predict(TEST.x)
    )


@pytest.mark.parametrize("method", LEARNERS)
def test_awkward_features_and_weights(method):
    """Events of no weight have a false target, and a missing value tells of the target."""
    rng = np.random.default_rng(1)

    def events(n):
        u, absent = rng.uniform(-1, 1, n), rng.random(n) < 0.3
        other = np.where(absent, np.nan, rng.normal(size=n))
        x = np.column_stack([1e-12 * u, 1e12 * u, np.full(n, 7.0), other, np.full(n, np.nan)])
        return sample(x, 1e9 * (2 * u + 2 * absent + rng.normal(0, 0.1, n)))

    data = events(600)
    data.y[:200], data.weight[:200] = 5e9, 0
    if method == "estimator":  # Its binning refuses a column with no value.
        data.x[:, -1] = 0
    assert merit_on(events(1000), quick_fit(data, method)) < 0.5e9


@pytest.mark.parametrize("method", LEARNERS)
def test_a_constant_target_and_a_handful_of_events(method):
    x = np.random.default_rng(2).normal(size=(8, 2))
    assert quick_fit(sample(x, np.full(8, 3.0)), method).model.predict(x + 1) == pytest.approx(3)


@pytest.mark.parametrize("method", ["linear", "lasso", "knn", "gradient_boosting", "mlp"])
def test_negative_weights_cancel(method):
    """Taking their absolute value would give 1, and dropping them 0.67."""
    rng = np.random.default_rng(3)
    y = rng.normal(np.repeat([0.0, 2.0, 2.0], [2000, 1000, 1000]), 0.3)
    x = rng.normal(size=(4000, 1))
    fitted = quick_fit(sample(x, y + x[:, 0], np.repeat([1.0, -1.0], [3000, 1000])), method)
    grid = np.linspace(-1, 1, 21)
    assert (fitted.model.predict(grid[:, None]) - grid).mean() == pytest.approx(0, abs=0.2)

"""Losses, baselines, calibration and search."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor

from mvaflow.config.regressors import regressor_options
from mvaflow.errors import InputError
from tests.regressors.samples import fit, merit_on, sample, showers

SUM = "s1 + s2 + s3"
SIGMA = 0.4
BEST_FACTOR = {
    "squared": np.exp(SIGMA**2 / 2),
    "absolute": 1.0,
    "huber": 1.0,
    "quantile": np.exp(1.2816 * SIGMA),
    "relative": np.exp(-(SIGMA**2) / 2),  # Calibrated: the one with no bias.
}


@pytest.mark.parametrize(
    ("method", "loss"),
    [
        *((method, loss) for method in ("gradient_boosting", "mlp") for loss in BEST_FACTOR),
        *((method, loss) for method in ("tree", "knn", "ridge") for loss in ("squared", "relative")),
        ("svr", "absolute"),
    ],
)
def test_each_loss_finds_its_own_centre_of_a_log_normal(method, loss):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, (1500 if method == "svr" else 3000, 1))
    options = {"quantile": 0.9} if loss == "quantile" else {}
    fitted = fit(sample(x, x[:, 0] * rng.lognormal(0, SIGMA, len(x))), method, loss=loss, **options)
    grid = np.linspace(1.2, 2.8, 50)
    assert (fitted.model.predict(grid[:, None]) / grid).mean() == pytest.approx(BEST_FACTOR[loss], rel=0.035)


def test_the_relative_loss_minimises_the_relative_error_before_calibration():
    rng = np.random.default_rng(1)
    x = rng.uniform(1, 3, (4000, 1))
    model = fit(sample(x, x[:, 0] * rng.lognormal(0, SIGMA, 4000)), "mlp", calibrate=False).model
    assert (model.predict(x) / x[:, 0]).mean() == pytest.approx(np.exp(-1.5 * SIGMA**2), rel=0.04)


def test_the_default_does_not_neglect_low_energies():
    data, test = (showers(4000, seed, energy_min=5.0, energy_max=2000.0, layer_depth=2.0) for seed in (0, 1))
    default, squared = (
        fit(data, "mlp", **options) for options in ({}, {"loss": "squared", "transform": "standardise"})
    )
    assert merit_on(test, default) < 0.7 * merit_on(test, squared)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_notes_network_is_scikit_learns():
    data, shared = (
        showers(500, 0),
        {"hidden_layer_sizes": [10, 20, 20, 10], "max_iter": 30, "random_state": 0},
    )
    plain = {"loss": "squared", "transform": "none", "scale_target": False, "early_stopping": False}
    expected = MLPRegressor(**shared).fit(data.x, data.y).predict(data.x)
    assert fit(data, "mlp", **shared, **plain).model.predict(data.x) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("method", ["mlp", "gradient_boosting"])
def test_the_huber_loss_ignores_wild_targets(method):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (1000, 1))
    y = np.sin(3 * x[:, 0]) + rng.normal(0, 0.1, 1000) + 1e6 * (rng.random(1000) < 0.05)
    assert (
        np.abs(fit(sample(x, y), method, loss="huber").model.predict(x) - np.sin(3 * x[:, 0])).mean() < 0.06
    )


def test_a_far_out_event_gets_a_sane_estimate():
    model = fit(showers(2000, 0), "mlp").model
    estimates = model.predict(np.array([[0.5, 1e6, 20, 20], [1e6, 5, 20, 20], [0.5, 5, 20, -1e6]]))
    assert ((estimates > 1) & (estimates < 2000)).all()


def test_an_estimator_gets_the_target_as_it_is_unless_the_loss_is_relative():
    data, name = showers(300, 0), "sklearn.linear_model.LinearRegression"
    plain = fit(data, "estimator", estimator=name).model.predict(data.x)
    assert plain == pytest.approx(LinearRegression().fit(data.x, data.y).predict(data.x))
    relative = fit(data, "estimator", estimator=name, loss="relative", calibrate=False).model.predict(data.x)
    assert np.log(relative) == pytest.approx(LinearRegression().fit(data.x, np.log(data.y)).predict(data.x))


def test_a_formula_is_itself_and_can_be_calibrated():
    data = showers(300, 0)
    total = data.x[:, 1:].sum(axis=1)
    assert fit(data, "formula", formula=SUM).model.predict(data.x) == pytest.approx(total)
    calibrated = fit(data, "formula", formula=SUM, calibrate=True).model.predict(data.x)
    assert calibrated == pytest.approx(total / (total / data.y).mean())
    shifted = fit(replace(data, y=total - 50), "formula", formula=SUM, calibrate=True).model.predict(data.x)
    assert shifted == pytest.approx(total - 50)


def test_a_formula_takes_the_training_mean_for_a_missing_feature():
    data = sample(np.array([[1.0, 2.0], [2.0, 4.0], [3.0, np.nan]]), np.ones(3))
    assert fit(data, "formula", formula="x1 + x2").model.predict(data.x) == pytest.approx([3, 6, 6])


def test_a_baseline_gets_a_factor_for_a_positive_target_and_a_term_otherwise():
    x = np.random.default_rng(2).uniform(1, 2, (100, 2))
    product, total = x[:, 0] ** 3 * (1 + x[:, 1]), x[:, 0] ** 3 - 3 * x[:, 1]
    for y, options in ((product, {"loss": "relative"}), (total, {}), (total + 10, {})):
        assert fit(sample(x, y), "linear", baseline="x1^3", **options).model.predict(x) == pytest.approx(y)


def test_a_baseline_of_either_sign_gets_a_term():
    x = np.random.default_rng(2).uniform(-1, 1, (100, 2))
    y = x[:, 0] ** 3 + 3 + x[:, 1]
    assert fit(sample(x, y), "linear", baseline="x1^3", loss="relative").model.predict(x) == pytest.approx(y)


def test_a_baseline_lets_trees_extrapolate_and_survives_noise_below_zero():
    perfect = {"layer_depth": 4.0, "side_leakage": 0.0, "sampling": 0.1}
    data, beyond = showers(1000, 0, **perfect), showers(500, 1, energy_min=300.0, energy_max=900.0, **perfect)
    data.x[0, 1:] = -0.1
    model = fit(data, "gradient_boosting", baseline=SUM, loss="huber").model
    assert np.median(np.abs(model.predict(beyond.x) / beyond.y - 1)) < 0.03
    assert model.predict(data.x).min() > 0


def test_search_goes_by_the_resolution_and_can_choose_the_loss():
    search = fit(showers(1000, 0), "linear", search={"loss": ["squared", "relative"]}).info["search"]
    assert (search["best"], search["loss"]) == ({"loss": "relative"}, "resolution/(1 + bias)")
    assert search["trials"][0]["loss"]["value"] == pytest.approx(0.164, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ridge", "loss": "relative"}, "needs a target above zero, and its least value is -1"),
        ({"method": "formula", "formula": "log(x1)"}, r"log\(x1\) is not finite for 5 of .* x1 = -1"),
        ({"method": "ridge", "baseline": "x2"}, "baseline: .*unknown name 'x2'"),
    ],
)
def test_what_the_events_rule_out(options, message):
    x = np.linspace(-1, 1, 10)
    with pytest.raises(InputError, match=message):
        fit(sample(x[:, None], x), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "knn", "loss": "huber"}, "knn cannot minimise the huber loss, only relative or squared"),
        ({"method": "mlp", "quantile": 0.9}, "quantile goes with 'loss: quantile'"),
        (
            {"method": "mlp", "loss": "quantile", "search": {"quantile": [0.1, 0.9]}},
            "cannot compare quantiles",
        ),
        ({"method": "auto", "interval": 68}, "less than 1"),
    ],
)
def test_options_that_make_no_sense(options, message):
    with pytest.raises(ValidationError, match=message):
        regressor_options(options)

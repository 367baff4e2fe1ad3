import json

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn import linear_model

from mvaflow.learning.folds import cross_validation_folds
from mvaflow.learning.losses import Loss
from mvaflow.regressors import lasso, ridge
from mvaflow.regressors.design import Design, minimise
from mvaflow.regressors.penalised import held_out_losses, held_out_squares
from tests.regressors.samples import fit, merit_on, sample, showers


def solution(fitted):
    return np.array([fitted.info["offset"], *fitted.info["coefficients"].values()])


def of_sklearn(estimator):
    return np.array([estimator.intercept_, *estimator.coef_])


def noisy_plane(n=300, n_features=5, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, n_features)) + rng.normal(size=(n, 1))
    return sample(x, 1 + x[:, :3] @ [2, -1, 0.5] + rng.standard_t(3, n), rng.integers(1, 4, n) / 2)


def test_with_no_options_it_is_least_squares_even_for_a_positive_target():
    data = showers(1000, 0)
    expected = linear_model.LinearRegression().fit(data.x, data.y)
    assert fit(data, "linear").model.predict(data.x) == pytest.approx(expected.predict(data.x), rel=1e-11)


def test_signed_weights_solve_the_normal_equations():
    data = noisy_plane()
    weight = np.where(np.arange(300) % 4, 2.0, -2.0)
    design = np.column_stack([np.ones(300), data.x])
    expected = np.linalg.solve(design.T * weight @ design, design.T * weight @ data.y)
    assert solution(fit(sample(data.x, data.y, weight), "linear")) == pytest.approx(expected, rel=1e-10)


def test_the_relative_loss_is_least_squares_on_the_ratio():
    data = showers(1000, 0)
    expected = np.linalg.lstsq(np.column_stack([np.ones(1000), data.x]) / data.y[:, None], np.ones(1000))[0]
    assert solution(fit(data, "linear", loss="relative")) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("name", "degree", "digits"), [("Longley", 1, 10), ("Pontius", 2, 10), ("Filip", 10, 6)]
)
def test_nist(reference_data, name, degree, digits):
    problems = json.loads((reference_data / "reference" / "nist_linear.json").read_text())
    problem = next(problem for problem in problems if problem["name"] == name)
    features = tuple(problem["predictors"])
    data = sample(
        np.column_stack([problem["data"][f] for f in features]),
        np.array(problem["data"]["y"]),
        None,
        features,
    )
    basis = [f"x^{k}" for k in range(1, degree + 1)] if degree > 1 else None
    assert solution(fit(data, "linear", basis=basis)) == pytest.approx(
        problem["certified_values"], rel=10.0**-digits, abs=0
    )


def test_an_ill_conditioned_polynomial_is_recovered():
    x = np.arange(21.0)[:, None]
    fitted = fit(sample(x, np.polyval(np.ones(6), x[:, 0])), "linear", basis=[f"x1^{k}" for k in range(1, 6)])
    assert solution(fitted) == pytest.approx(np.ones(6), rel=1e-8)


def test_identical_features_share_their_coefficient_and_a_constant_gets_none():
    x = np.linspace(0, 1, 50)
    fitted = fit(sample(np.column_stack([x, x, np.full(50, 0.1)]), 3 * x - 1), "linear")
    assert solution(fitted) == pytest.approx([-1, 1.5, 1.5, 0], abs=1e-12)


def test_more_features_than_events_are_interpolated():
    data = noisy_plane(6, 10)
    assert fit(data, "linear").model.predict(data.x) == pytest.approx(data.y)


def test_a_polynomial_basis_comes_close_to_the_flexible_methods():
    assert merit_on(showers(5000, 1), fit(showers(5000, 0), "ridge", basis={"polynomial": 3})) < 0.11


@pytest.mark.parametrize(("method", "peer", "alpha"), [("ridge", "Ridge", 30.0), ("lasso", "Lasso", 0.2)])
def test_a_given_penalty_equals_scikit_learn(method, peer, alpha):
    data = noisy_plane()
    weight = data.weight / data.weight.mean()
    expected = getattr(linear_model, peer)(alpha=alpha, tol=1e-12).fit(data.x, data.y, weight)
    found = solution(fit(data, method, alpha=alpha, transform="none"))
    assert found == pytest.approx(of_sklearn(expected), abs=1e-6)


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_cross_validated_penalties_beat_least_squares_on_few_events(loss):
    data, test = noisy_plane(60, 40), noisy_plane(3000, 40, seed=1)
    plain, shrunk, sparse = (
        merit_on(test, fit(data, method, loss=loss)) for method in ("linear", "ridge", "lasso")
    )
    assert sparse < shrunk < plain


@pytest.mark.parametrize("solver", [ridge._solver, lasso._solver])
def test_cross_validation_from_sums_equals_refitting(solver):
    data, alphas = noisy_plane(), np.array([100.0, 1.0, 0.1, 1e-3])
    folds = cross_validation_folds(data, 0, has_classes=False)
    quick = held_out_squares(Design.of(data.x, data.weight), data.y, folds, solver, alphas)
    assert quick == pytest.approx(held_out_losses(data, folds, solver, alphas, Loss("squared"), 1), rel=1e-7)


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_quantiles_reach_the_minimum_of_the_linear_programme(level):
    data, loss = noisy_plane(), Loss("quantile", level)
    exact = linear_model.QuantileRegressor(quantile=level, alpha=0).fit(data.x, data.y, data.weight)
    options = {"loss": "absolute_error"} if level == 0.5 else {"loss": "quantile", "quantile": level}
    found, least = (
        loss.mean(m.predict(data.x), data.y, data.weight)
        for m in (fit(data, "linear", **options).model, exact)
    )
    assert found == pytest.approx(least, rel=1e-4)


def test_a_penalised_huber_fit_equals_a_general_minimiser():
    data, loss = noisy_plane(), Loss("huber", 0.7)
    design = Design.of(data.x, data.weight)

    def objective(point):
        return (
            data.weight @ loss.per_event(point[0] + data.x @ point[1:], data.y)[0]
            + 20 * point[1:] @ point[1:] / 2
        )

    def solve(projection, strength):
        return np.linalg.solve(design.gram + strength * np.eye(5), projection)

    model = design.model(*minimise(design, solve, data.y, loss, np.array([20.0]))[0])
    assert [model.intercept, *model.coefficients] == pytest.approx(
        minimize(objective, np.zeros(6)).x, abs=1e-4
    )


@pytest.mark.parametrize("loss", ["absolute", "huber"])
@pytest.mark.parametrize("method", ["linear", "ridge", "lasso"])
def test_robust_losses_with_wild_targets_and_negative_weights(method, loss):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 1))
    y = 2 * x[:, 0] + rng.normal(0, 0.1, 1000) + 1e6 * (rng.random(1000) < 0.05)
    model = fit(sample(x, y, np.where(rng.random(1000) < 0.15, -1.0, 1.0)), method, loss=loss).model
    assert model.predict(np.array([[0.0], [1.0]])) == pytest.approx([0, 2], abs=0.04)


@pytest.mark.filterwarnings("error")
def test_the_lasso_stays_finite_where_negative_weights_give_an_input_a_negative_variance():
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=(200, 3)), np.repeat([-1.0, 1.0], [20, 180])
    x[:, 2] = x[:, 1] + np.where(weight < 0, 1, 0.01) * x[:, 2]
    model = fit(sample(x, 2 * x[:, 0] + rng.normal(0, 0.1, 200), weight), "lasso").model
    assert model.predict(x) == pytest.approx(2 * x[:, 0], abs=0.2)

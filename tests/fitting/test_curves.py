import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import brentq, least_squares, nnls

from mvaflow.errors import InputError
from mvaflow.fitting import fit_constrained, fit_curve
from mvaflow.formulas import parse
from tests.fitting.hard_problems import HARD

# The straight line of Glen Cowan's notes.
X = np.arange(1.0, 10)
Y = np.array([2.7, 3.9, 5.5, 5.8, 6.5, 6.3, 7.7, 8.5, 8.7])
SIGMA = np.array([0.3, 0.5, 0.7, 0.6, 0.4, 0.3, 0.7, 0.8, 0.5])
SATURATION = "a*(1 - exp(-x/tau)) + c"
RESOLUTION = "sqrt(a^2/E + b^2/E^2 + c^2)"
ENERGY = np.array([5.0, 10, 20, 50, 100, 200])


def column(result, field):
    return np.array([getattr(parameter, field) for parameter in result.parameters.values()])


def profile(result, residual, held):
    """The obvious twin of a profile: SciPy's minimum of χ² − χ²min over the parameters that are not held."""
    free = [name for name in result.parameters if name not in held]
    start = [result.parameters[name].value for name in free]
    fit = least_squares(
        lambda v: residual(**held, **dict(zip(free, v, strict=True))), start, xtol=1e-14, ftol=1e-14
    )
    return 2 * fit.cost - result.chi2


def saturation_residual(a, tau, c):
    return (Y - a * (1 - np.exp(-X / tau)) - c) / (SIGMA / 3)


def test_the_line_of_the_notes():
    result = fit_curve("a + b*x", X, Y, SIGMA)
    assert column(result, "value") == approx([2.25770, 0.74093], abs=5e-6)
    assert column(result, "error") == approx([0.29219, 0.05723], abs=5e-6)
    assert (result.chi2, result.ndf, result.p_value) == (approx(8.2515, abs=5e-5), 7, approx(0.311, abs=5e-4))
    assert column(result, "high") - column(result, "value") == approx(column(result, "error"))
    curve, band = result.predict([0.0, 1.0])
    assert curve == approx([2.25770, 2.25770 + 0.74093], abs=1e-5)
    assert band**2 == approx([result.covariance[0, 0], result.covariance.sum()])


def test_a_full_covariance_gives_generalised_least_squares_in_the_order_of_start():
    covariance = np.diag(SIGMA**2) + 0.1 * np.exp(-np.abs(X - X[:, None]))
    result = fit_curve("a + b*x + c*z", {"x": X, "z": np.sin(X)}, Y, covariance=covariance, start={"c": 9})
    design, inverse = np.array([np.sin(X), X**0, X]).T, np.linalg.inv(covariance)
    expected = np.linalg.inv(design.T @ inverse @ design)
    theta = expected @ design.T @ inverse @ Y
    assert list(result.parameters) == ["c", "a", "b"]
    assert result.covariance == approx(expected)
    assert column(result, "value") == approx(theta)
    assert result.pulls == approx(
        (Y - design @ theta) / np.sqrt(np.diag(covariance - design @ expected @ design.T))
    )


def test_given_errors_are_absolute_and_missing_ones_come_from_the_residuals():
    unit, estimated = fit_curve("a + b*x", X, Y, 1.0), fit_curve("a + b*x", X, Y)
    assert fit_curve("a + b*x", X, Y, 10.0).covariance == approx(100 * unit.covariance)
    assert estimated.covariance == approx(unit.covariance * unit.chi2 / 7)
    assert (estimated.p_value, estimated.residual_sd) == (None, approx((unit.chi2 / 7) ** 0.5))


@pytest.mark.parametrize(("model", "start"), [("a + b*x", {}), ("a*exp(b*x)", {"b": 0.1})])
def test_zero_degrees_of_freedom(model, start):
    result = fit_curve(model, [0, 1], [1, 3], 0.1, start=start)
    assert (result.chi2, result.ndf, result.p_value) == (approx(0, abs=1e-20), 0, None)
    assert result.parameters["a"].error == approx(0.1)
    assert result.summary()["pulls"] == [None, None]
    unknown = fit_curve(model, [0, 1], [1, 3], start=start).summary()["parameters"]["a"]
    assert (unknown["value"], unknown["error"], unknown["high"]) == (approx(1), None, None)


def test_exact_data_are_fitted_exactly():
    result = fit_curve("a*exp(-x/tau)", X, 3 * np.exp(-X / 2), start={"tau": 1})
    assert dict(zip(result.parameters, column(result, "value"), strict=True)) == approx(
        {"a": 3, "tau": 2}, rel=1e-13
    )


def test_fixed_and_constrained_parameters():
    weight, mean = np.sum(SIGMA**-2), np.average(Y - 0.7 * X, weights=SIGMA**-2)
    fixed = fit_curve("a + b*x", X, Y, SIGMA, fixed={"b": 0.7})
    assert (fixed.parameters["a"].value, fixed.ndf, fixed.parameters["b"].fixed) == (approx(mean), 8, True)
    assert fixed.covariance == approx(np.diag([1 / weight, 0]))
    constrained = fit_curve("a + b*x", X, Y, SIGMA, fixed={"b": 0.7}, constraints={"a": (2, 0.1)})
    assert constrained.parameters["a"].value == approx((weight * mean + 200) / (weight + 100))
    assert constrained.parameters["a"].error == approx((weight + 100) ** -0.5)
    assert (constrained.ndf, constrained.chi2) == (
        9,
        approx(fixed.chi2 + (mean - 2) ** 2 / (1 / weight + 0.01)),
    )


def test_profile_intervals_and_contours_equal_a_slow_scan():
    result = fit_curve(SATURATION, X, Y, SIGMA / 3, start={"tau": 5})
    for name, p in result.parameters.items():

        def excess(value, name=name):
            return profile(result, saturation_residual, {name: value}) - 1

        assert p.low == approx(brentq(excess, p.value - 1.5 * p.error, p.value), rel=1e-5)
        assert p.high == approx(brentq(excess, p.value, p.value + 2 * p.error), rel=1e-5)
    tau = result.parameters["tau"]
    assert tau.high - tau.value > 1.2 * (tau.value - tau.low)
    (corners,) = result.contours([("a", "tau", 2.3)], n_slices=7)
    assert [profile(result, saturation_residual, {"a": a, "tau": t}) for a, t in corners.T] == approx(
        [2.3] * 14, rel=0.02
    )


def test_an_amplitude_whose_profile_is_logarithmic():
    """Its parabolic interval reaches below zero, where χ² is huge and flat."""
    x = np.linspace(20, 25, 12)
    y = np.random.default_rng(0).normal(1e-9 * np.exp(x), 12)
    result = fit_curve("a*exp(k*x)", x, y, 12, start={"k": 1})
    logarithm = fit_curve("exp(a + k*x)", x, y, 12, start={"k": 1, "a": -20}).parameters["a"]
    a = result.parameters["a"]
    assert a.error > 3 * a.value
    assert np.log([a.low, a.high]) == approx([logarithm.low, logarithm.high], rel=1e-4)


def test_an_interval_that_never_closes_is_open():
    result = fit_curve("a*(1 - exp(-k*x))", [1, 2, 3, 4], [0.93, 1, 1, 1], 0.1, start={"k": 1})
    assert result.parameters["k"].high == np.inf
    assert result.parameters["k"].low < result.parameters["k"].value
    assert result.contours([("k", "a", 1), ("a", "k", 1)]) == [None, None]


@pytest.mark.parametrize(("bounds", "side"), [((0.8, None), "lower"), ((0, 0.7), "upper")])
def test_a_parameter_on_a_bound_is_marked_and_has_a_one_sided_interval(bounds, side):
    free = fit_curve("a + b*x", X, Y, SIGMA).parameters["b"]
    result = fit_curve("a + b*x", X, Y, SIGMA, bounds={"b": bounds})
    b, bound = result.parameters["b"], bounds[side == "upper"]
    far = free.value + np.sign(bound - free.value) * np.hypot(bound - free.value, free.error)
    assert (b.value, b.at_bound, result.parameters["a"].at_bound) == (bound, side, None)
    assert [b.low, b.high] == approx(sorted([bound, far]), rel=1e-6)
    assert b.error == approx(b.high - b.low) == result.covariance[1, 1] ** 0.5
    assert result.pulls == approx(fit_curve("a + b*x", X, Y, SIGMA, fixed={"b": bound}).pulls)
    assert result.parameters["a"].value == approx(np.average(Y - bound * X, weights=SIGMA**-2))


def test_a_nearby_bound_cuts_the_interval_and_nothing_else():
    b = fit_curve("a + b*x", X, Y, SIGMA, bounds={"b": (0.72, None)}).parameters["b"]
    assert (b.value, b.low, b.high, b.at_bound) == (approx(0.74093336), 0.72, approx(0.79816468), None)


@pytest.mark.parametrize("start", [0.0, 0.3])
@pytest.mark.parametrize("noise_squared", [-0.05, 0.05])
def test_a_term_in_quadrature_fits_as_its_square_does(start, noise_squared):
    """At 0 such a term has no derivative. Profile intervals do not depend on the parametrisation."""
    y = np.sqrt(0.25 / ENERGY + noise_squared / ENERGY**2 + 0.03**2)
    given = {"x": {"E": ENERGY}, "y": y, "sigma": 0.01 * y, "bounds": dict.fromkeys("abc", (0, None))}
    result = fit_curve(RESOLUTION, start={"a": 0.1, "b": start, "c": start}, **given)
    squares = fit_curve("sqrt(a/E + b/E^2 + c)", start={"a": 0.1, "b": 0.1, "c": 0.1}, **given)
    assert result.parameters["b"].at_bound == ("lower" if noise_squared < 0 else None)
    for field in "value", "low", "high":
        assert column(result, field) ** 2 == approx(column(squares, field), rel=1e-4, abs=1e-9)
    assert result.predict({"E": ENERGY})[1] == approx(squares.predict({"E": ENERGY})[1], rel=0.02)


def test_zero_acts_as_a_bound_where_the_sign_has_no_effect():
    y = np.sqrt(0.25 / ENERGY - 0.05 / ENERGY**2 + 0.03**2)
    given = {"x": {"E": ENERGY}, "y": y, "sigma": 0.01 * y, "start": dict.fromkeys("abc", 0.1)}
    free, bounded = fit_curve(RESOLUTION, **given), fit_curve(RESOLUTION, bounds={"b": (0, None)}, **given)
    assert free.parameters["b"].at_bound == "lower"
    for field in "value", "low", "high":
        assert column(free, field) == approx(column(bounded, field), rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_an_ill_conditioned_polynomial_with_bounds_equals_nnls(seed):
    x = np.linspace(30, 40, 15)
    y, design = np.random.default_rng(seed).normal(0.3 * x, 1), x[:, None] ** np.arange(6)
    model = " + ".join(f"b{i}*x^{i}" for i in range(6))
    result = fit_curve(model, x, y, 1, bounds={f"b{i}": (0, None) for i in range(6)})
    assert column(result, "value") == approx(nnls(design, y)[0], rel=1e-6)
    for i, high in enumerate(column(result, "high")):
        assert nnls(np.delete(design, i, axis=1), y - high * x**i)[1] ** 2 == approx(
            result.chi2 + 1, abs=1e-3
        )


@pytest.mark.parametrize("correlation", [0, 0.4])
def test_errors_on_x_equal_a_constrained_fit_of_every_point(correlation):
    rng = np.random.default_rng(2)
    x = np.linspace(-2, 2, 9)
    x, y = rng.normal(x, 0.15), rng.normal(3 * np.exp(-(x**2)), 0.1)
    covariance = 0.01 * (correlation + (1 - correlation) * np.eye(9))
    result = fit_curve("a*exp(-(x - m)^2)", x, y, covariance=covariance, sigma_x=0.15, start={"m": 0.2})
    twin = fit_constrained(
        {f"x{i}": (x[i], 0.15) for i in range(9)} | {f"y{i}": (y[i], 0.1) for i in range(9)},
        [f"y{i} == a*exp(-(x{i} - m)^2)" for i in range(9)],
        {"m": 0.2, "a": 3},
        correlations=[(f"y{i}", f"y{j}", correlation) for i in range(9) for j in range(i)],
        curvature=False,
    )
    assert result.chi2 == approx(twin.chi2)
    assert column(result, "value") == approx(column(twin, "value")[-2:], rel=1e-6)
    assert result.covariance == approx(twin.covariance[-2:, -2:], rel=1e-5)
    if not correlation:
        assert result.pulls == approx([-twin.pulls[f"y{i}"] for i in range(9)], rel=1e-5)


def test_errors_on_x_alone_invert_the_line():
    inverse = fit_curve("(x - a)/b", Y, X, SIGMA, start={"a": 1, "b": 1})
    result = fit_curve("a + b*x", X, Y, 0, sigma_x=SIGMA)
    for field in "value", "error", "low", "high":
        assert column(result, field) == approx(column(inverse, field), rel=1e-6)


powers = st.sampled_from([1e-12, 1.0, 1e12])


@settings(max_examples=15)
@given(powers, powers, powers, st.sampled_from(["linear", "nonlinear", "no errors", "bound", "x errors"]))
def test_results_do_not_depend_on_units(x_unit, y_unit, unit, kind):
    def fit(x_unit, y_unit, unit):
        units = np.array([x_unit / unit, y_unit, y_unit])
        model, start = f"a*(1 - exp(-x/(t*{unit}))) + c", {"t": 4 * units[0]}
        if kind == "linear":
            model, units[0] = f"t*{unit}*x + a*sin(x/{x_unit}) + c", y_unit / x_unit / unit
        result = fit_curve(
            model,
            X * x_unit,
            Y * y_unit,
            None if kind == "no errors" else SIGMA / 2 * y_unit,
            sigma_x=0.1 * x_unit if kind == "x errors" else None,
            start=start,
            bounds={"t": (0, 5 * units[0])} if kind == "bound" else None,
        )
        return np.array([column(result, field) / units for field in ("value", "error", "low", "high")])

    assert fit(x_unit, y_unit, unit) == approx(fit(1.0, 1.0, 1.0), rel=1e-5)


@pytest.mark.parametrize("name", HARD)
def test_a_far_start_reaches_the_minimum_that_scipy_finds_from_the_truth(name):
    hard = HARD[name]
    y, model = hard.draw(seed=7), parse(hard.model)
    result = fit_curve(hard.model, hard.x, y, hard.noise, start=hard.named(hard.far_start))
    twin = least_squares(
        lambda b: (model.evaluate({"x": hard.x, **hard.named(b)}) - y) / hard.noise,
        hard.truth,
        x_scale=np.abs(hard.truth),
        **dict.fromkeys(["ftol", "xtol", "gtol"], 1e-15),
    )
    assert result.chi2 == approx(2 * twin.cost, rel=1e-8)
    assert np.abs(column(result, "value") - twin.x) / column(result, "error") == approx(0, abs=1e-3)


def test_a_start_that_misses_the_peak_is_replaced_and_reported():
    x = np.linspace(100, 150, 50)
    y = np.random.default_rng(0).normal(10 * np.exp(-0.5 * (x - 125) ** 2 / 4), 0.3)
    result = fit_curve("a*exp(-0.5*(x - m)^2/s^2)", x, y, 0.3, start={"m": 105, "s": 1})
    assert result.restarted
    assert result.parameters["m"].value == approx(125, abs=0.2)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        ("a + b*x", {"sigma": SIGMA * (X != 3)}, "sigma is 0 for point 3"),
        ("a + b*x", {"sigma": -1}, "sigma is -1 for point 1"),
        ("a + b*x", {"y": np.where(X == 5, np.nan, Y)}, "y is nan for point 5"),
        ("a + b*x", {"x": X[1:]}, "x has 8 entries, but there are 9 values of y"),
        ("a + b*x", {"sigma": 0, "sigma_x": X - 1}, "every error is 0 for point 1"),
        ("a + b*x", {"sigma_x": 2 - X}, "sigma_x is -7 for point 9"),
        (
            "a + b*x",
            {"sigma": None, "covariance": np.ones((9, 9))},
            "point 1 and point 2 have a correlation of 1",
        ),
        ("a + b*x", {"sigma": None, "constraints": {"a": (1, 1)}}, "constraints need sigma"),
        ("a + b*x", {"constraints": {"a": (1, 0)}}, "error in constraints is 0 for a"),
        ("a + b*x", {"start": {"bb": 1}}, "start names 'bb'.*Did you mean 'b'"),
        ("a + b*x", {"bounds": {"b": (2, 1)}}, "bounds.b: the lower bound"),
        ("a + b*x", {"bounds": {"b": (1, 2)}, "start": {"b": 3}}, "b is given as 3, outside"),
        ("a + b*x", {"fixed": {"a": 1, "b": 1}}, "no free parameter"),
        ("a + b*X", {}, "the data have 'x', which the model does not use. Did you mean 'X'"),
        ("a*exp(k*x)", {}, "not linear in k, so start needs a value"),
        (
            "a + b*x + c*x^2",
            {"x": [1, 2], "y": [1, 2], "sigma": 1},
            "2 points cannot determine the 3 parameters",
        ),
        ("a + b*x + c*(x + 1) + d*x^2", {}, "cannot determine a, b and c separately"),
        ("a + b*x + c*(x > 20)", {}, "cannot determine c:"),
        ("a*exp(b + c*x)", {"start": {"a": 1, "b": 1, "c": 0.1}}, "cannot determine a and b separately"),
        ("a + b*log(x - 1)", {}, "not finite at point 1, with x = 1"),
        ("a*sqrt(-k^2 - x)", {"start": {"k": 1}}, "the model is not finite at point 1"),
        (
            "a*(1 - exp(-x/tau))",
            {"y": X**1.5, "start": {"tau": 1}, "bounds": {"tau": (0, None)}},
            "a and tau|tau and a",
        ),
    ],
)
def test_bad_input_names_the_culprit(model, arguments, message):
    with pytest.raises(InputError, match=message):
        fit_curve(model, **{"x": X, "y": Y, "sigma": SIGMA, **arguments})

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from mvaflow.errors import InputError
from mvaflow.fitting import Source, average


def test_two_measurements_give_the_closed_forms():
    (y1, y2), (s1, s2) = (10.2, 11.0), (0.4, 0.6)
    result, w = average([y1, y2], [s1, s2]), s2**2 / (s1**2 + s2**2)
    pull = (y1 - y2) / math.hypot(s1, s2)
    assert result.parameters["mean"].value == approx(w * y1 + (1 - w) * y2, rel=1e-14)
    assert result.parameters["mean"].error == approx((s1**-2 + s2**-2) ** -0.5, rel=1e-14)
    assert result.weights["mean"] == approx([w, 1 - w])
    assert (result.chi2, result.ndf) == (approx(pull**2), 1)
    assert result.p_value == approx(math.erfc(abs(pull) / math.sqrt(2)))
    assert result.pulls == approx([pull, -pull])
    assert result.scale_factor == approx(abs(pull))


@given(st.integers(0, 1000), st.sampled_from([-12, 0, 12]), st.sampled_from([-12, 0, 12]))
def test_several_observables_equal_the_textbook_formula_in_any_units(seed, first_power, second_power):
    rng = np.random.default_rng(seed)
    y, stat, shift = rng.normal(5, 1, 6), rng.uniform(0.5, 1, 6), rng.normal(0, 1, 6)
    design = np.eye(2)[[0, 1, 0, 1, 1, 0]]
    inverse = np.linalg.inv(np.diag(stat**2) + np.outer(shift, shift))
    covariance = np.linalg.inv(design.T @ inverse @ design)
    weights = covariance @ design.T @ inverse
    units = np.array([10.0**first_power, 10.0**second_power])
    unit = design @ units
    sources = {"stat": Source(stat * unit), "shift": Source(shift * unit, 1)}
    result = average(y * unit, sources=sources, observables=list("ababba"))
    assert [p.value for p in result.parameters.values()] / units == approx(weights @ y)
    assert result.covariance / np.outer(units, units) == approx(covariance)
    assert result.chi2 == approx((y - design @ weights @ y) @ inverse @ (y - design @ weights @ y))
    assert result.input_correlation[0, 1] == approx(np.prod((shift / np.hypot(stat, shift))[:2]))
    assert result.breakdown["b"]["shift"] / units[1] == approx(abs(weights[1] @ shift))
    assert math.hypot(*result.stat_syst["a"].values()) / units[0] == approx(covariance[0, 0] ** 0.5)


def test_measurements_that_agree_to_twelve_digits_keep_their_chi2():
    assert average([2.0**40 + 1, 2.0**40 + 3], [1, 1]).chi2 == approx(2, rel=1e-12)


def test_one_measurement_has_no_p_value_pull_or_scale_factor():
    summary = average([3.0], [0.5]).summary()
    assert summary["parameters"] == {"mean": {"value": 3.0, "error": 0.5}}
    assert (summary["ndf"], summary["p_value"], summary["pulls"], summary["scale_factor"]) == (
        0,
        None,
        [None],
        None,
    )


def test_the_scale_factor_leaves_out_imprecise_measurements_and_is_not_folded_in():
    result = average([0, 4, 2], [1, 1, 100])
    assert result.used_for_scale_factor.tolist() == [True, True, False]
    assert result.scale_factor == approx(math.sqrt(8))
    assert result.parameters["mean"].error == approx(2.0001**-0.5)
    assert average([0, 0.1], [1, 1]).scale_factor == 1


def test_a_source_with_an_impossible_correlation_gets_a_negative_error():
    result = average([1, 2, 3], sources={"stat": Source([3, 3, 3]), "odd": Source([1, 1, 1], -1)})
    assert result.breakdown["mean"] == approx({"stat": 3**0.5, "odd": -(3**-0.5)})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one of errors, covariance and sources"),
        ({"errors": [1, 0, 1]}, r"errors is 0 for measurement 2 \(B\)"),
        ({"errors": [1, 1, -1]}, r"errors is -1 for measurement 3 \(C\)"),
        ({"errors": [1, np.nan, 1]}, r"errors is nan for measurement 2"),
        ({"errors": [1, 1]}, "errors has 2 entries, but there are 3 values"),
        ({"covariance": [[1, 0.5, 0], [0.4, 1, 0], [0, 0, 1]]}, r"not symmetric: for .*\(A\) and .*\(B\)"),
        ({"covariance": [[1, 0, 0], [0, 1], [0, 0, 1]]}, "row 2 of covariance has 2 entries"),
        ({"covariance": [[1, 0, 0], [0, 1, 2], [0, 2, 1]]}, r"\(B\) and .*\(C\) have a correlation of 2"),
        ({"covariance": 1.9 * np.eye(3) - 0.9}, r"negative variance for a combination of .*\(A\), .*\(C\)"),
        (
            {"sources": {"s": Source([1, 0, 1]), "t": Source([1, 0, 0])}},
            r"total error .* 0 for measurement 2",
        ),
        (
            {"sources": {"s": Source([1, 2, 3], 1)}},
            "total covariance of the sources is not positive definite",
        ),
        ({"sources": {"s": Source([1, 2, 3], 50)}}, "sources.s.correlation is 50"),
        ({"sources": {"s": Source([1, 2, 3], np.zeros((3, 3)))}}, "has 0 on its diagonal"),
        ({"sources": {"stat": Source([1, 2, 3])}, "statistical": ["sta"]}, "Did you mean 'stat'"),
    ],
)
def test_bad_input_names_the_culprit(arguments, message):
    with pytest.raises(InputError, match=message):
        average([1, 2, 3], names=list("ABC"), **arguments)

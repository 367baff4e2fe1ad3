import numpy as np
import pytest

from mvaflow.formulas import evaluate_all, parse
from mvaflow.formulas.graph import in_order
from mvaflow.formulas.vocabulary import PARTIALS

POINT = {"p": 0.37, "q": 0.83}
CALLS = [
    f"{name}({', '.join(['p*q', 'p + q'][: len(partials)])})"
    for name, partials in PARTIALS.items()
    if name not in ("arccosh", "polygamma")
]
OTHERS = [
    "arccosh(1 + p*q)",
    "mod(7*q, p) + fmod(-7*q, p) + 5*q % p + q//p",
    "p^q",
    "(p + q)^(p*q)",
    "2^p*q^2.5 - p^-3 + q^1 + p^0",
    "-p/(q - p)/q",
    "p < q ? p*p*q : q",
    "max(p*q, q*q, 0.1)",
    "fill(p*q, q)",
    "TMath::Gaus(0.1, p, q, true)",
]


def difference_quotient(formula, name, step=1e-4):
    """The five-point stencil, whose error is of order step⁴."""
    shifted = POINT[name] + step * np.array([-2, -1, 1, 2])
    return np.broadcast_to(formula.evaluate({**POINT, name: shifted}), 4) @ [1, -8, 8, -1] / (12 * step)


@pytest.mark.parametrize("text", CALLS + OTHERS)
def test_first_and_second_derivatives_against_differences(text):
    formula = parse(text)
    for function in (formula, formula.derivative("p"), formula.derivative("q")):
        for name in POINT:
            exact = function.derivative(name).evaluate(POINT)
            assert exact == pytest.approx(difference_quotient(function, name), rel=1e-8, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "x"),
    [("a*x^b", 0), ("sqrt(a*b*x)", 0), ("(x/a)^b", 0), ("exp(-a*b/x)", 0), ("a/(1 + exp(b*x))", 1e4)],
)
def test_a_model_that_is_flat_in_its_parameters_has_zero_derivatives_and_no_nan(text, x):
    first = [parse(text).derivative(name) for name in "ab"]
    second = [formula.derivative(name) for formula in first for name in "ab"]
    assert evaluate_all(first + second, {"a": 2.0, "b": 0.5, "x": x}) == [0] * 6


def test_derivatives_grow_in_proportion():
    text = "x"
    for _ in range(90):
        text = f"sin({text})*x/(1 + a)"
    formula = parse(text)
    second = formula.derivative("x").derivative("a")
    assert len(in_order([second.root])) < 12 * len(in_order([formula.root]))


def test_what_does_not_depend_on_a_name_is_known_to_vanish():
    formula = parse("a + b*x + (x > c)")
    assert formula.derivative("c").is_zero
    assert formula.derivative("b").derivative("b").is_zero
    assert formula.derivative("b") == parse("x")


@pytest.mark.parametrize(
    ("text", "linear"),
    [
        ("a + b*x + sin(x)", True),
        ("-(a - 2*b)*exp(x)/x^2", True),
        ("x > 0 ? a : b*x", True),
        ("a*b", False),
        ("x/a", False),
        ("a^2", False),
        ("x^a", False),
        ("abs(a)", False),
        ("x > a ? b : 0", False),
        ("floor(a)", False),
    ],
)
def test_linearity(text, linear):
    assert parse(text).is_linear_in(["a", "b"]) is linear

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Table
from mvaflow.report.rounding import format_measurement, format_with_systematic, pdg_round
from mvaflow.report.tables import to_csv, to_latex


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.827, 0.119, "0.83 ± 0.12"),  # The two examples in the Particle Data Group's introduction.
        (0.827, 0.367, "0.8 ± 0.4"),
        (0.827, 0.0354, "0.827 ± 0.035"),
        (0.827, 0.0355, "0.83 ± 0.04"),
        (0.827, 0.0949, "0.83 ± 0.09"),
        (0.827, 0.095, "0.83 ± 0.10"),
        (0.827, 0.09999, "0.83 ± 0.10"),
        (1234.5, 56.7, "1230 ± 60"),
        (-0.001, 1.0, "0.0 ± 1.0"),
        (1.6e-19, 2.1e-21, "(1.600 ± 0.021)e-19"),
        (float("nan"), float("nan"), "–"),
    ],
)
def test_pdg_rounding(value, error, text):
    assert format_measurement(Measurement(value, error)) == text


@given(pull=st.floats(-1e6, 1e6), mantissa=st.floats(1, 10), power=st.integers(-30, 30))
def test_rounding_moves_neither_number_by_more_than_a_seventh_of_the_error(pull, mantissa, power):
    error = mantissa * 10.0**power
    value_text, error_text, exponent = pdg_round(pull * error, error)
    assert float(value_text) * 10.0**exponent == pytest.approx(pull * error, rel=0, abs=error / 7)
    assert float(error_text) * 10.0**exponent == pytest.approx(error, rel=1 / 7, abs=0)


TABLE = Table(
    "t",
    "",
    ["=name", "χ²"],
    [
        ["=1+1", Measurement(-1.23456, 0.02)],
        [r"$a_b$ & \input{x}", None],
        ["-x", Measurement(2e-9, 0)],
    ],
)


def test_csv_keeps_all_digits_and_no_formula():
    assert list(csv.reader(io.StringIO(to_csv(TABLE)))) == [
        ["'=name", "χ²", "χ² error"],
        ["'=1+1", "-1.23456", "0.02"],
        [r"$a_b$ & \input{x}", "", ""],
        ["'-x", "2e-09", "0"],
    ]


def test_latex_keeps_text_as_text():
    lines = to_latex(TABLE).splitlines()
    assert lines[2] == r"=name & \ensuremath{\chi}\ensuremath{{}^{2}} \\"
    assert lines[4:7] == [
        r"=1+1 & $-1.235 \pm 0.020$ \\",
        r"\$a\_b\$ \& \textbackslash{}input\{x\} & -- \\",
        r"-x & $2 \times 10^{-9}$ \\",
    ]


@pytest.mark.parametrize(
    ("measured", "systematic", "percent", "text"),
    [
        (Measurement(0.0982, 0.0011), 0.02534, True, "(9.82 ± 0.11 stat ± 2.53 syst)%"),
        (Measurement(3.21e-12, 5e-14), 1.2e-13, False, "(3.21 ± 0.05 stat ± 0.12 syst)e-12"),
        (Measurement(0.0, 0.0), 0.02, True, "(0 ± 2 syst)%"),
        (Measurement(1.5, 0.5), float("nan"), False, "1.5 ± 0.5"),
    ],
)
def test_a_systematic_uncertainty_follows_the_statistical_one(measured, systematic, percent, text):
    assert format_with_systematic(measured, systematic, percent) == text

"""A formula of a fit's columns means what it means in a study of events."""

import numpy as np
import pytest

from mvaflow.errors import InputError
from mvaflow.events.readers.arrays import ArrayTable
from mvaflow.formulas import parse
from mvaflow.formulas.features import of_features
from mvaflow.studies.shared.fits.tables import read_rows

COLUMNS = {
    "flags": np.array([1, 4, 6]),
    "eta": np.array([0.5, np.nan, -2.0]),
    "event": 2**60 + np.arange(3),
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(flags & 4) != 0 ? 0.1 : 0.2", [0.2, 0.1, 0.1]),
        ("flags | 2", [3, 6, 6]),
        ("abs(eta) < 1.5 ? 0.02 : 0.05", [0.02, np.nan, 0.05]),
        ("event % 2", [0, 1, 0]),
        ("sqrt(2*eta)", [1, np.nan, np.nan]),
        ("sign(flags - 4) + -flags % 4", [2, 0, 3]),
    ],
)
def test_a_formula_of_a_fits_columns(text, expected):
    table = ArrayTable("table", {name: (values, ()) for name, values in COLUMNS.items()})
    np.testing.assert_array_equal(read_rows([table], [], [text]).values[text], expected)


@pytest.mark.parametrize("text", ["(flags & 4) != 0", "flags & mask", "(mask > 0) | 2", "~flags & 1"])
def test_plain_numbers_have_no_bits(text):
    with pytest.raises(InputError, match="uses bits"):
        parse(text).evaluate({"flags": 1, "mask": 4})
    with pytest.raises(InputError, match="uses bits"):
        of_features(text, ["flags", "mask"])


def test_conditions_can_be_joined_and_a_stored_model_keeps_its_meaning():
    assert parse("(x > 0) & ~(x > 2) | flag").evaluate({"x": [1, 3], "flag": 0}).tolist() == [1, 0]
    assert of_features("a & b", ["a", "b"], strict=False).evaluate({"a": 1, "b": 4}) == 1

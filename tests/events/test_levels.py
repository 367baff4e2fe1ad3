import numpy as np
import pytest

from mvaflow.errors import InputError
from mvaflow.events.levels import UNSEEN, Levels, code_of
from mvaflow.events.rows import Rows
from mvaflow.formulas import parse
from mvaflow.formulas.levels import as_level


def codes(values, formula="c", missing=()):
    rows = Rows({"c": np.array(values)}, np.arange(len(values)), "row {}".format, missing)
    return rows.floats(as_level(parse(formula)))


def test_one_value_has_one_code_however_it_is_stored():
    for spelling in ([1], [1.0], [True], ["1"], [" 1.0 "], ["+01"], ["True"], np.ones(1, np.uint8)):
        assert codes(spelling) == [1]
    assert len(set(codes(["mumu", "MuMu", " mumu\t", "MUMU\xa0"]))) == 1
    assert len(set(codes(["\u00e9", "e\u0301", "\u00c9"]))) == 1
    assert len(set(codes(["no jet", "no  jet", "no\xa0jet"]))) == 1
    assert codes([7], "c % 4") == [3]


def test_stored_models_rely_on_these_codes():
    assert code_of("ee") == 11690726072669132


def test_large_integers_stay_apart():
    large = [2**63 - 1, 2**63 - 2, 2**53, 2**53 + 1, 2**53 - 1, -(2**63)]
    assert len(set(codes(large))) == len(large)
    np.testing.assert_array_equal(codes(large), codes(list(map(str, large))))
    assert codes(np.array(large[:1], np.uint64)) == codes(large[:1])


def test_missing_values_in_any_form():
    assert np.isnan(codes(["", " ", "NA", "nan", "-999"], missing=[-999])).all()
    assert np.isnan(codes([np.nan, -999], missing=[-999])).all()


@pytest.mark.parametrize(
    ("values", "cause"),
    [([1, 2.5], "text or an integer"), ([1, 2.0**60], "exactly"), (np.float32([1, 2**25]), "exactly")],
)
def test_reals_that_name_nothing_are_refused(values, cause):
    with pytest.raises(InputError, match=f"row 1: the categorical feature c is .*{cause}"):
        codes(values)


def test_many_levels_are_grouped_whatever_their_frequencies():
    names = tuple(map(str, range(0, 72, 2)))
    for levels in (Levels(names), Levels(names[::-1])):
        assert levels.shown[:2] == ["0 to 4", "6 to 10"]
        assert levels.bins(np.array([4.0, 6, 7, 70, 999])).tolist() == [0, 1, 1, 11, 11]


def test_positions_and_bins():
    levels = Levels(("mumu", "ee"))
    given = codes(["ee", "tau", "", "mumu"])
    np.testing.assert_array_equal(levels.bins(given), [1, 2, np.nan, 0])
    assert levels.are_unseen(given).tolist() == [False, True, False, False]
    found = levels.from_positions(np.array([1, -1, 0.5, 2, np.nan]))
    np.testing.assert_array_equal(found, [given[0], UNSEEN, UNSEEN, UNSEEN, np.nan])

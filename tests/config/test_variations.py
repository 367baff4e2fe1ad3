import pytest
from pydantic import ValidationError

from mvaflow.config.event_kinds import LabelledEvents
from mvaflow.config.variations import Shift, varying_columns
from mvaflow.formulas.definitions import Definitions

SHIFT = {"features": {"x": "1.1 * x"}}


def entries(variations):
    study = {
        "signal": {"generate": "arc", "n_events": 10},
        "background": [
            {"name": "top", "files": "top.root"},
            {"name": "W", "files": "w.root"},
            {"name": "fakes", "files": "data.root", "data_driven": True},
        ],
        "features": ["x"],
    }
    return LabelledEvents.model_validate(study | {"variations": variations}).variation_entries()


def test_sources_give_their_entries():
    found = entries({"jes": {"up": SHIFT, "down": SHIFT}, "rate": {"norm": 0.06}, "half": {"up": SHIFT}})
    assert [entry.name for entry in found] == ["jes_up", "jes_down", "rate_up", "rate_down", "half_up"]
    assert [entry.source for entry in found] == ["jes", "jes", "rate", "rate", "half"]
    assert [float(entry.shift.weight_factor) for entry in found[2:4]] == pytest.approx([1.06, 0.94])


@pytest.mark.parametrize(
    ("first", "second", "are_a_pair"),
    [
        ("jes_up", "jes_down", True),
        ("up", "down", True),
        ("jesUp", "jesDown", True),
        ("JES_UP", "JES_DOWN", True),
        ("JES__1up", "JES__1down", True),
        ("jes_up", "jer_down", False),
        ("jes", "jes_up", False),
        ("pileup", "pile_down", False),
    ],
)
def test_names_pair_up(first, second, are_a_pair):
    one, other = entries({first: SHIFT, second: SHIFT})
    assert (one.source == other.source) == are_a_pair


@pytest.mark.parametrize(
    ("samples", "varied"),
    [(None, [0, 1, 2]), ("background", [1, 2]), ("fakes", [3]), (["W", "signal"], [0, 2])],
)
def test_a_data_driven_sample_is_varied_only_where_it_is_named(samples, varied):
    assert entries({"v": SHIFT | {"samples": samples}})[0].samples == varied


@pytest.mark.parametrize(
    ("variations", "message"),
    [
        ({"v": SHIFT | {"samples": ["tops"]}}, "variations.v: there is no sample 'tops'. Did you mean 'top'"),
        ({"v": {"samples": ["top"]}}, "a variation needs"),
        ({"v": {"up": {}}}, "a variation needs"),
        ({"v": SHIFT | {"norm": 0.1}}, "give one shift, or up and down, or norm"),
        ({"v": {"norm": 1.06}}, "less than or equal to 1"),
        ({"v": {"norm": 0.1}, "v_up": SHIFT}, "'v_up' appears twice"),
        ({"v": {"files": "herwig.root"}}, "name that sample"),
        ({"v": {"files": "herwig.root", "samples": ["top", "W"]}}, "name that sample"),
        ({"v": {"tree": "jes"}}, "signal is generated"),
        ({"v": {"files": "herwig.root", "samples": "top", "sum_of_weights": 5}}, "which top lacks"),
        ({"v": SHIFT | {"yield": 5}}, "For a rate, use norm"),
    ],
)
def test_mistakes_get_a_message(variations, message):
    with pytest.raises(ValidationError, match=message):
        entries(variations)


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("sf_up / sf", {"sf_up", "sf"}),
        ("0.5 * pdf[3] * abs(k)", {"pdf", "k"}),
        ("1 + error / sf", {"error", "sf"}),
        ("where(pt > 30, sf, 1)", {"sf"}),
        ("sf * (1 + 0.001 * pt)", {"sf"}),
        ("exp(-pt / 500)", set()),
        ("1 + 0.5*sf_err", {"sf_err"}),
        ("exp(0.5 * btagUnc) * (1 + 0.001 * W_pt)", {"btagUnc"}),
    ],
)
def test_a_weight_is_told_from_a_quantity_that_shapes_one(formula, columns):
    assert set(varying_columns(Shift(weight_factor=formula), Definitions({}))) == columns


def test_other_files_are_refused_where_none_of_their_events_would_be_tested():
    sample = {"files": "a.root", "test_files": "b.root"}
    variations = {"shower": {"files": "c.root", "samples": "signal"}}
    with pytest.raises(ValidationError, match="signal has test_files, so other files would leave it no test"):
        LabelledEvents.model_validate(
            {"signal": sample, "background": sample, "features": "x", "variations": variations}
        )

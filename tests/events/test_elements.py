import awkward as ak
import numpy as np
import pytest

from mvaflow.errors import InputError
from mvaflow.events.candidates import Candidates
from mvaflow.events.elements import ElementRows
from mvaflow.events.rows import Rows
from mvaflow.formulas import event_collections, parse
from mvaflow.formulas.definitions import Definitions
from tests.events.jets import JETS, each_jet, make_events

EVENTS = make_events(200, 1)
NAMES = Definitions({name: parse(text) for name, text in JETS.items()})


def elements(collection="jets", events=EVENTS):
    return ElementRows.of(
        Rows(events, np.arange(len(events["met"])), "f, entry {}".format), NAMES.parse(collection)
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pt(jets)", lambda j: j["pt"]),
        ("Jet_tag", lambda j: j["tag"]),
        ("Jet_tag[jets]", lambda j: j["tag"]),
        ("Jet_tag * pt(jets) + eta(all_jets)", lambda j: j["tag"] * j["pt"] + j["eta"]),
        ("met", lambda j: j["met"]),
        ("3", lambda j: 3),
        ("len(jets)", lambda j: j["n"]),
        ("rank(jets)", lambda j: j["rank"]),
        ("rank(Jet_pt)", lambda j: j["place"]),
        ("min_delta_r(jets, muons)", lambda j: j["dr"]),
        ("Jet_pt / sum(Jet_pt)", lambda j: j["pt"] / sum(j["Jet_pt"])),
        ("pt(jets[:1])", lambda j: np.nan if j["rank"] else j["pt"]),
        ("fill(pt(clean(jets, muons, 1.5)), -1)", lambda j: -1 if j["dr"] < 1.5 else j["pt"]),
        ("abs(delta_phi(jets, jets[0])) < 1e-9", lambda j: j["rank"] == 0),
        ("log(Jet_pt - 30)", lambda j: np.log(j["pt"] - 30)),  # A fault in a jet that is no row does no harm.
    ],
)
def test_a_formula_gives_each_jet_its_own_value(text, expected):
    found = elements().floats(NAMES.parse(text))
    np.testing.assert_allclose(found, [float(expected(jet)) for jet in each_jet(EVENTS)], atol=1e-12)


def test_the_members_of_the_best_pair_are_rows(monkeypatch):
    monkeypatch.setattr(event_collections, "MAX_PAIRS", 100)
    rows = elements("best_pair(jets, -pt(first) - pt(second))")
    expected = [jet["tag"] for jet in each_jet(EVENTS) if jet["n"] > 1 and jet["rank"] < 2]
    np.testing.assert_array_equal(rows.floats(parse("Jet_tag")), expected)


def test_values_line_up_with_the_list_of_the_file():
    rows = elements()
    lists = rows.as_lists(rows.floats(NAMES.parse("pt(jets)")))
    assert ak.nan_to_num(lists).tolist() == ak.where(EVENTS["Jet_pt"] > 30, EVENTS["Jet_pt"], 0).tolist()


@pytest.mark.parametrize(
    ("collection", "text", "message"),
    [
        ("met", "met", "for_each: met is no list in f"),
        ("jets", "Muon_pt", "does not belong to jets"),
        ("jets", "jets", "four-vector where a number is needed"),
        ("jets", "log(Jet_pt - 31)", r"gives NaN .* entry \d+, element \d"),
        ("Jet_pt[log(Jet_eta) > 0]", "met", "gives NaN"),
    ],
)
def test_what_cannot_be_a_row_is_refused(collection, text, message):
    with pytest.raises(InputError, match=message):
        elements(collection).floats(NAMES.parse(text))


def test_indices_that_reorder_a_list_never_give_a_jet_the_value_of_another():
    rows = elements("take(Jet_pt, order)", EVENTS | {"order": ak.argsort(-EVENTS["Jet_pt"])})
    expected = ak.flatten(EVENTS["Jet_tag"][ak.argsort(-EVENTS["Jet_pt"])])
    np.testing.assert_array_equal(rows.floats(parse("take(Jet_tag, order)")), expected)
    with pytest.raises(InputError, match="could go with the indices"):
        rows.floats(parse("Jet_tag"))

    # The muons' own lists go with their indices, since the jets' lists have other lengths.
    index = ak.values_astype(0 * EVENTS["Muon_pt"], int)
    rows = elements("take(Jet_pt, Muon_jet)", EVENTS | {"Muon_jet": index})
    np.testing.assert_array_equal(rows.floats(parse("Muon_pt")), ak.flatten(EVENTS["Muon_pt"]))


def test_ties_favour_no_place_and_do_not_depend_on_the_chunks():
    events = {"met": np.zeros(6000), "x": ak.unflatten(np.ones(18000), 3)}
    candidates, rows = Candidates(parse("x"), parse("x")), elements("x", events)
    best = candidates.best_of(rows)
    np.testing.assert_array_equal(best.entries, np.arange(6000))
    np.testing.assert_allclose(np.bincount(best.place), 2000, atol=120)
    np.testing.assert_array_equal(candidates.best_of(rows.take(rows.entries >= 77)).place, best.place[77:])

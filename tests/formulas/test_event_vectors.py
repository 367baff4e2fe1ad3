"""Four-vectors and collections, against the `vector` library and against plain loops over its objects."""

import itertools
from decimal import Decimal, localcontext

import awkward as ak
import numpy as np
import pytest
import vector

from mvaflow.config.variations import Shift
from mvaflow.errors import InputError
from mvaflow.events.rows import Rows
from mvaflow.events.variations.shifts import EventFormulas, shifted
from mvaflow.formulas import event_collections, event_loops, parse
from mvaflow.formulas.definitions import Definitions
from mvaflow.formulas.features import of_features
from mvaflow.formulas.per_event import evaluate_events

N = 60
ALL_JETS, MUONS = "p4(Jet_pt, Jet_eta, Jet_phi, Jet_mass)", "p4(Muon_pt, Muon_eta, Muon_phi, 0.10566)"
Z = "best_pair(muons, abs(mass(first + second) - 91.19), Muon_charge[first] != Muon_charge[second])"
NAMES = {"zed": Z, "jets": f"{ALL_JETS}[Jet_pt > 30]", "muons": MUONS, "met": "p4(MET_pt, 0, MET_phi, 0)"}
QUANTITIES = {
    name: name for name in ["mass", "pt", "eta", "phi", "energy", "mt", "px", "py", "pz", "rapidity"]
}
QUANTITIES["momentum"] = "p"


def formula(text):
    for name, meaning in NAMES.items():
        text = text.replace(name, meaning)
    return parse(text)


def values(text, columns, **options):
    return evaluate_events(formula(text), columns, len(next(iter(columns.values()))), **options).floats()


def generate(seed):
    rng = np.random.default_rng(seed)
    columns = {"MET_pt": rng.exponential(40, N), "MET_phi": rng.uniform(-np.pi, np.pi, N)}
    for name, mean in (("Jet", 4), ("Muon", 2.5)):
        counts = rng.poisson(mean, N)
        n = counts.sum()
        flat = {
            "pt": 10 + rng.exponential(40, n),
            "eta": rng.normal(0, 1.5, n),
            "phi": rng.uniform(-np.pi, np.pi, n),
            "mass": rng.uniform(1, 20, n),
            "tag": rng.integers(0, 4, n),
            "charge": rng.choice([-1, 1], n),
        }
        columns |= {f"{name}_{key}": ak.unflatten(v.astype(np.float32), counts) for key, v in flat.items()}
    return columns


class Event:
    def __init__(self, lists, i):
        def objects(name):
            keys = ("pt", "eta", "phi", "mass", "tag", "charge")
            for pt, eta, phi, mass, tag, charge in zip(*(lists[f"{name}_{k}"][i] for k in keys), strict=True):
                found = vector.obj(pt=pt, eta=eta, phi=phi, mass=mass if name == "Jet" else 0.10566)
                self.tag[id(found)], self.charge[id(found)] = tag, charge
                yield found

        self.tag, self.charge = {}, {}
        self.all_jets, self.muons = list(objects("Jet")), list(objects("Muon"))
        self.jets = [jet for jet in self.all_jets if jet.pt > 30]
        self.met = vector.obj(pt=lists["MET_pt"][i], eta=0, phi=lists["MET_phi"][i], mass=0)
        pairs = itertools.combinations(self.muons, 2)
        opposite = [(a, b) for a, b in pairs if self.charge[id(a)] != self.charge[id(b)]]
        self.z = sorted(opposite, key=lambda pair: abs((pair[0] + pair[1]).mass - 91.19))

    def apart(self, others, radius):
        return [jet for jet in self.jets if all(jet.deltaR(other) >= radius for other in others)]


def total(vectors):
    return sum(vectors[1:], vectors[0])


@pytest.fixture(scope="module", params=[1, 2])
def sample(request):
    columns = generate(request.param)
    lists = {name: column.tolist() for name, column in columns.items()}
    return columns, [Event(lists, i) for i in range(N)]


def check(text, truth, sample):
    def expected(event):
        try:
            return truth(event)
        except IndexError:
            return np.nan

    columns, events = sample
    wanted = np.array([expected(event) for event in events], float)
    assert np.isfinite(wanted).sum() > N / 4
    np.testing.assert_allclose(values(text, columns), wanted, rtol=1e-7, atol=1e-9, err_msg=text)


VECTORS = {
    "jets[0]": lambda e: e.jets[0],
    "jets[-1] + jets[1] + met": lambda e: e.jets[-1] + e.jets[1] + e.met,
    "sum(jets) + muons[0]": lambda e: total([*e.jets, e.muons[0]]),
    "(jets + muons[0])[1]": lambda e: e.jets[1] + e.muons[0],
    "p4_pxpypze(0, 0, 0, 13000) - jets[0]": lambda e: vector.obj(px=0, py=0, pz=0, E=13000) - e.jets[0],
    "1.5*jets[0]/2": lambda e: e.jets[0] * 0.75,
    "p4_pxpypze(px(jets), py(jets), pz(jets), energy(jets))[1]": lambda e: e.jets[1],
    "p4_ptetaphie(pt(jets), eta(jets), phi(jets), energy(jets))[1]": lambda e: e.jets[1],
    "MET_pt > 30 ? jets[0] : muons[0]": lambda e: e.jets[0] if e.met.pt > 30 else e.muons[0],
    "fill(jets[2], jets[0])": lambda e: e.jets[2 if len(e.jets) > 2 else 0],
    "sum(zed)": lambda e: total(e.z[0]),
}


@pytest.mark.parametrize("text", VECTORS)
def test_quantities_agree_with_vector(text, sample):
    for name, theirs in QUANTITIES.items():
        check(f"{name}({text})", lambda e, theirs=theirs: getattr(VECTORS[text](e), theirs), sample)


NUMBERS = {
    "len(jets)": lambda e: len(e.jets),
    "ismissing(jets[1])": lambda e: len(e.jets) < 2,
    "sum(pt(jets[1:]))": lambda e: sum(jet.pt for jet in e.jets[1:]),
    "pt(sum(jets))": lambda e: total(e.jets).pt if e.jets else 0,
    "phi(sum(jets))": lambda e: total(e.jets).phi,
    "mass(jets[0] - muons[0])": lambda e: (e.jets[0].to_xyzt() - e.muons[0].to_xyzt()).mass,
    "delta_r(jets[0], muons[0])": lambda e: e.jets[0].deltaR(e.muons[0]),
    "delta_phi(jets[0], met)": lambda e: e.jets[0].deltaphi(e.met),
    "delta_phi(MET_phi, jets)[1]": lambda e: e.met.deltaphi(e.jets[1]),
    "mt(muons[0], met)": lambda e: np.sqrt(
        2 * e.muons[0].pt * e.met.pt * (1 - np.cos(e.met.deltaphi(e.muons[0])))
    ),
    "min_delta_r(muons[0], jets)": lambda e: sorted(e.muons[0].deltaR(jet) for jet in e.jets)[0],
    "min_delta_r(jets, muons)[1]": lambda e: sorted(map(e.jets[1].deltaR, e.muons or [][0]))[0],
    "len(clean(jets, muons, 1.5))": lambda e: len(e.apart(e.muons, 1.5)),
    "len(clean(jets, muons[1], 1.5))": lambda e: len(e.apart([e.muons[1]], 1.5)),
    "len(clean(jets, zed, 1.5))": lambda e: len(e.apart(e.z[0], 1.5)),
    "Jet_tag[clean(jets, muons, 1)[0]]": lambda e: e.tag[id(e.apart(e.muons, 1)[0])],
    "count(jets[Jet_tag[jets] > 1])": lambda e: sum(e.tag[id(jet)] > 1 for jet in e.jets),
    "eta(sort(jets, -Jet_tag[jets])[1])": lambda e: sorted(e.jets, key=lambda j: -e.tag[id(j)])[1].eta,
    "sort(Jet_pt)[1]": lambda e: sorted(jet.pt for jet in e.all_jets)[1],
    "Muon_tag[zed[0]] + 10*Muon_tag[zed][1]": lambda e: e.tag[id(e.z[0][0])] + 10 * e.tag[id(e.z[0][1])],
    "mass(sum(best_pair(jets, -mass(first + second))))": lambda e: sorted(
        (a + b).mass for a, b in itertools.combinations(e.jets, 2)
    )[-1],
}


@pytest.mark.parametrize("text", NUMBERS)
def test_collections_agree_with_loops(text, sample):
    check(text, NUMBERS[text], sample)


def test_results_do_not_depend_on_where_the_chunks_end():
    columns = generate(3)
    formulas = [formula(text) for text in [*NUMBERS, *(f"mass({text})" for text in VECTORS)]]
    whole = np.transpose([evaluate_events(formula, columns, N).floats() for formula in formulas])
    for start, stop in [(0, 0), *((i, i + 1) for i in range(25))]:
        some = {name: column[start:stop] for name, column in columns.items()}
        np.testing.assert_array_equal(
            Rows(some, np.arange(start, stop), str).matrix(formulas), whole[start:stop]
        )


def test_four_vectors_that_a_cut_has_made_serve_the_events_that_pass_it():
    meanings = {**NAMES, "beam": "p4_pxpypze(0, 0, 0, 500)", "lead": "jets[0]"}
    definitions = Definitions({name: formula(text) for name, text in meanings.items()})
    features = [definitions.parse(text) for text in [*NUMBERS, "mass(beam - lead)", "Jet_tag[lead]"]]
    rows = Rows(generate(4), np.arange(N), str)
    expected = rows.matrix(features)
    for cut in ("MET_pt > 10", "len(jets) != 2", "MET_pt < 0"):
        rows = rows.take(rows.evaluate(definitions.parse(cut)).passed())
        np.testing.assert_array_equal(rows.matrix(features), expected[rows.entries])


@pytest.mark.parametrize("lacking", ["Jet_", "Jet_mass", "Jet_pt", "Muon_"])
def test_columns_that_a_file_lacks_give_missing_values(lacking):
    columns = {name: np.full(N, np.nan) if lacking in name else c for name, c in generate(3).items()}
    for text in [
        "mass(jets[0] + muons[0])",
        "pt(sort(clean(jets, muons, 1), Jet_tag[clean(jets, muons, 1)])[0])",
    ]:
        assert np.isnan(values(text, columns)).all()
    assert np.isnan(values("delta_r(sum(jets), zed[0])", columns)).all()


def test_a_sentinel_makes_its_object_missing():
    columns = {"a": ak.Array([[50.0, 40], [50, 40]]), "b": ak.Array([[0.0, -999], [0, 1]])}
    for text, expected in {
        "pt(v[0])": [50, 50],
        "pt(v[1])": [np.nan, 40],
        "pt(sum(v))": [np.nan, 90],
        "pt(sort(v, eta(v))[0])": [np.nan, 50],
        "len(clean(v[:1], v[1:], 0.4))": [np.nan, 1],
        "pt(best_pair(v, mass(first + second))[0])": [np.nan, 50],
    }.items():
        np.testing.assert_allclose(
            values(text.replace("v", "p4(a, b, 0, 0)"), columns, sentinels=[-999]), expected
        )


@pytest.mark.parametrize("mass", [0.0, 0.000511])
def test_the_masses_of_light_energetic_objects_keep_their_digits(mass):
    pt, eta, mass = np.float32([3000, 2000]), np.float32([4, 4.000001]), np.float32([mass, mass])
    columns = {"pt": pt[None], "eta": eta[None], "mass": mass[None]}
    with localcontext(prec=60):
        m, pts = Decimal(float(mass[0])), [Decimal(float(value)) for value in pt]
        pz = [
            t * (Decimal(float(h)).exp() - Decimal(-float(h)).exp()) / 2
            for t, h in zip(pts, eta, strict=True)
        ]
        energy = sum((t * t + z * z + m * m).sqrt() for t, z in zip(pts, pz, strict=True))
        exact = float((energy**2 - sum(pts) ** 2 - sum(pz) ** 2).sqrt())
    v = "p4(pt, eta, 1, mass)"
    assert values(f"mass({v}[0])", columns) == mass[0]
    assert values(f"mass(sum({v}[:1]))", columns) == pytest.approx(mass[0], rel=1e-14)
    for text in (f"mass({v}[0] + {v}[1])", f"mass(sum({v}))"):
        assert values(text, columns) == pytest.approx(exact, rel=1e-7)


def test_components_are_right_to_rounding_at_every_angle():
    x = np.linspace(-7, 7, 20_001)
    for name, expected in {"px": np.cos(x), "py": np.sin(x), "pz": np.sinh(x), "energy": np.cosh(x)}.items():
        np.testing.assert_allclose(
            values(f"{name}(p4(1, x, x, 0))", {"x": x}), expected, rtol=1e-15, atol=1e-15
        )


def test_a_negative_mass_stands_for_a_negative_square():
    assert values("energy(p4(x, 0, 0, -3))", {"x": np.array([5.0])}) == 4
    assert values("mass(p4_pxpypze(x, 0, 0, 4))", {"x": np.array([5.0])}) == -3


def test_long_lists_are_sorted_stably_and_large_integers_exactly():
    keys = np.random.default_rng(0).integers(0, 30, (3, 500))
    columns = {"key": keys + 2**60, "place": np.tile(np.arange(500), (3, 1))}
    expected = np.argsort(keys, kind="stable") @ np.arange(500) ** 2
    np.testing.assert_array_equal(values("sum(sort(place, key)*place^2)", columns), expected)


def test_many_pairs_are_taken_a_few_events_at_a_time(monkeypatch):
    columns = generate(1)
    expected = values("mass(sum(zed))", columns)
    counts = ak.to_numpy(ak.num(columns["Muon_pt"]))
    most = counts.max() * (counts.max() - 1) // 2
    monkeypatch.setattr(event_collections, "MAX_PAIRS", most)
    np.testing.assert_array_equal(values("mass(sum(zed))", columns), expected)
    monkeypatch.setattr(event_collections, "MAX_PAIRS", most - 1)
    with pytest.raises(InputError, match=f"limit of {most - 1} pairs in row {counts.argmax()}$"):
        values("mass(sum(zed))", columns)


def test_what_formulas_share_is_computed_once(monkeypatch):
    calls, add = [], event_loops.add
    monkeypatch.setattr(event_loops, "add", lambda *args: calls.append(add(*args)))
    Rows(generate(1), np.arange(N), str).matrix(
        [formula(f"{name}(jets[0] + jets[1])") for name in QUANTITIES]
    )
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (text, "has a four-vector where a number is needed")
            for text in [
                *[
                    "jets",
                    "met",
                    "met + 1",
                    "met > 3",
                    "sqrt(met)",
                    "met*met",
                    "1/met",
                    "max(jets)",
                    "met ? 1 : 0",
                ],
                *["pt(fill(met, 0))", "pt(sort(jets)[0])", "pt(p4(met, 0, 0, 0))", "mod(met, 2)"],
            ]
        ),
        ("mass(MET_pt)", "has a number where a four-vector is needed"),
        ("delta_r(met, 1)", "has a number where a four-vector is needed"),
        ("pt(jets)", "gives a list per event"),
        ("pt(met[0])", "where it needs a list"),
        ("Jet_tag[jets[0] + jets[1]]", "not simply an element of a list"),
        ("Muon_tag[jets[0]]", "lists of different lengths in row"),
        ("pt(p4(Jet_pt, Muon_eta, 0, 0)[0])", "lists of different lengths in row"),
        ("pt(best_pair(jets, 1)[0])", "needs a key of `first` and `second`"),
        (
            "pt(best_pair(jets, Jet_tag[first] > Jet_tag[second])[0])",
            "a condition where best_pair needs a key",
        ),
        ("pt(best_pair(jets, pt(first) > 9 && pt(second) > 9, pt(first))[0])", "a condition where best_pair"),
        ("len(jets[pt(jets) > 40][Jet_tag > 0])", r"a branch's values are Jet_btag\[jets\]"),
        ("(jets[0] + jets[1]).M()", "Use a function, as in mass"),
        ("best_pair(jets)", "takes a list, a key and perhaps a condition"),
        ("mt(1, 2, 3)", "takes 1 or 2 arguments"),
        ("pt(p4('a', 0, 0, 0))", "uses text"),
    ],
)
def test_misuse_gets_one_message(text, message):
    with pytest.raises(InputError, match=message):
        values(text, generate(1))


def test_the_functions_names_remain_free_for_columns():
    columns = {name: np.array([2.0]) for name in ("pt", "mass", "energy", "p4", "first")}
    columns["v"] = np.array([[1.0, 5, 8]])
    assert values("pt + mass*energy + mass(p4(pt, 0, 0, p4))", columns) == 8
    assert values("best_pair(v, abs(second - first - `first`))[0] + first", columns) == 7


def test_a_shifted_column_moves_the_selection_and_the_sum():
    columns, mass = generate(1), formula("mass(jets[0] + jets[1])")
    varied, _ = shifted(
        EventFormulas([], parse("1"), {"m": mass}),
        Shift(features={"Jet_pt": "2*Jet_pt"}),
        {},
        Definitions({}),
    )
    expected = evaluate_events(mass, columns | {"Jet_pt": 2 * columns["Jet_pt"]}, N).floats()
    np.testing.assert_array_equal(evaluate_events(varied.features["m"], columns, N).floats(), expected)


def test_fits_and_exported_formulas_take_four_vectors_only_within_a_feature():
    mass = "mass(p4(a, 0, 0, b))"
    assert of_features(f"2*{mass}", [mass]).names == (mass,)
    with pytest.raises(InputError, match="uses four-vectors, and only plain numbers"):
        of_features(mass, ["a", "b"])

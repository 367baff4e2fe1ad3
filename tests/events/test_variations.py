import numpy as np
import pytest
import uproot

from mvaflow.errors import InputError
from mvaflow.events.readers import table
from mvaflow.events.sample import NO_FOLD
from mvaflow.events.variations.sequences import recognised
from mvaflow.studies.shared.events.rows import WeightedRows
from mvaflow.studies.shared.events.varied_rows import VariedRows
from tests.events.helpers import load, normal, two_files, write

LOOSER = {"up": {"features": {"b": "b + 0.5"}}}


def total(events, name, sample):
    """A sample's yield under a variation."""
    varied = events.variations[name]
    weight = events.weight if varied.weight is None else varied.weight
    arrived = varied.incoming.weight[varied.incoming.sample == sample].sum() if varied.incoming else 0
    return weight[events.sample == sample].sum() + arrived


def folds_of_rows(loaded):
    fold = np.full(len(loaded.events.y), NO_FOLD)
    for number, rows in enumerate(loaded.folds):
        fold[rows.test] = number
    return fold


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".root"])
def test_a_shifted_column_changes_cuts_features_and_weights(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(table, "rows_per_chunk", lambda n_columns: 64)
    files = [normal(300, seed) for seed in range(3)]
    names = [write(tmp_path / f"{i}{suffix}", columns) for i, columns in enumerate(files)]
    events = load(
        tmp_path,
        signal={"files": names[0], "yield": 10},
        background={"files": names[1:], "yield": 50, "weight": "1 + b^2", "selection": "b < 1"},
        features=["a", "a * b"],
        selection="b > 0",
        variations={"up": LOOSER["up"] | {"samples": "background"}},
    ).events
    a, b = (np.concatenate([file[name] for file in files[1:]]) for name in "ab")
    before, after = (b > 0) & (b < 1), (b > -0.5) & (b < 0.5)
    weight = (1 + (b + 0.5) ** 2) * after * 50 / (1 + b[before] ** 2).sum()
    varied, is_background = events.variations["up"], events.y == 0
    np.testing.assert_allclose(varied.weight[is_background], weight[before])
    np.testing.assert_allclose(
        varied.columns["a * b"][is_background][after[before]], (a * (b + 0.5))[before & after]
    )
    np.testing.assert_allclose(varied.incoming.weight, weight[after & ~before])
    np.testing.assert_allclose(varied.incoming.x, np.column_stack([a, a * (b + 0.5)])[after & ~before])
    np.testing.assert_allclose(varied.weight[~is_background], events.weight[~is_background])
    np.testing.assert_array_equal(varied.columns["a * b"][~is_background], events.x[~is_background, 1])


def varied_test_rows(loaded, name):
    test = WeightedRows(loaded.events, loaded.folds[0].test)
    return VariedRows(test, loaded.events.variations[name], {0: loaded.folds[0]}, is_test=True)


def test_spectators_follow_a_shift_in_rows_that_stay_and_in_rows_that_arrive(tmp_path):
    extra = {"n": np.arange(200), "tag": np.array([f"t{i}" for i in range(200)])}
    loaded = load(
        tmp_path,
        **two_files(tmp_path, extra, extra),
        define={"product": "a * b"},
        features=["a"],
        spectators=["product", "c", "n", "tag"],
        selection="b > 0",
        variations={"up": {"features": {"b": "b + 0.5", "n": "n + 0.25"}, "samples": "background"}},
    )
    assert set(loaded.events.variations["up"].spectators) == {"product", "n"}
    rows = varied_test_rows(loaded, "up")
    entry = np.array([int(tag[1:]) for tag in rows.column("tag")])
    a, b, c = (
        np.where(rows.is_signal, normal(200, 1, 1.0)[x][entry], normal(200, 2)[x][entry]) for x in "abc"
    )
    assert (b < 0).sum() > 10
    np.testing.assert_array_equal(rows.column("a"), a)
    np.testing.assert_array_equal(rows.column("c"), c)
    np.testing.assert_allclose(rows.column("product"), a * (b + 0.5 * ~rows.is_signal))
    np.testing.assert_array_equal(rows.column("n"), entry + 0.25 * ~rows.is_signal)


def test_other_files_may_lack_a_spectator_until_it_is_asked_for(tmp_path):
    other = normal(200, 7, names="ab")
    loaded = load(
        tmp_path,
        **two_files(tmp_path),
        features=["a"],
        spectators=["b", "c"],
        variations={"shower": {"files": write(tmp_path / "other.npz", other), "samples": "background"}},
    )
    np.testing.assert_array_equal(loaded.events.variations["shower"].incoming.spectators["b"], other["b"])
    with pytest.raises(InputError, match="shower: the events that it brings in have no c"):
        varied_test_rows(loaded, "shower").column("c")


def test_a_shifted_list_changes_the_count_of_jets(tmp_path):
    import awkward as ak

    rng = np.random.default_rng(0)
    for name in "sb":
        pt = ak.unflatten(rng.exponential(30, 900), np.tile([2, 3, 4], 100))
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file.mktree("events", {"Jet_pt": pt})
    events = load(
        tmp_path,
        signal={"files": "s.root"},
        background={"files": "b.root"},
        features=["max(Jet_pt)"],
        selection="count(Jet_pt > 30) >= 2",
        variations={"jes": {"up": {"features": {"Jet_pt": "1.2 * Jet_pt"}}}},
    ).events
    assert total(events, "jes_up", 1) == ak.sum(ak.sum(1.2 * pt > 30, axis=1) >= 2) > (events.y == 0).sum()


def test_a_shift_follows_a_column_under_its_short_name(tmp_path):
    names = ["evt.a", "evt.b"]
    study = {
        side: {"files": write(tmp_path / f"{side}.root", normal(200, len(side), names=names))}
        for side in ("signal", "background")
    }
    varied = load(
        tmp_path, **study, features=["evt.a"], selection="evt.b > 0", variations=LOOSER
    ).events.variations
    assert len(varied["up"].incoming.x) > 50


def test_a_sample_that_only_a_variation_selects_from_is_normalised(tmp_path):
    study = two_files(tmp_path)
    low = write(tmp_path / "low.npz", normal(200, 5) | {"b": np.full(200, -0.2)})
    study["background"] = [study["background"], {"files": low, "cross_section": 3, "sum_of_weights": 400}]
    loaded = load(
        tmp_path,
        **study,
        luminosity=10,
        weights_are_yields=True,
        features=["a"],
        selection="b > 0",
        variations=LOOSER,
    )
    assert total(loaded.events, "up", 2) == pytest.approx(15)


@pytest.mark.parametrize("split", [{"test": 0.3}, {"folds": 3}])
@pytest.mark.parametrize("tie", ["event_id", "number", "number in each file", "values", "one selected row"])
def test_an_incoming_row_goes_with_its_collision(tmp_path, split, tie):
    rng, n = np.random.default_rng(0), 600
    collision = np.arange(2 * n) // 3
    columns = normal(2 * n, 1) | {
        "met": rng.normal(size=2 * n)[collision],
        "ht": rng.normal(size=2 * n)[collision],
    }
    options = {"features": ["a", "c"], "spectators": ["c + 0"]}
    columns["c"] = collision + rng.uniform(0, 0.5, 2 * n)  # It tells the test which collision a row is of.
    if tie == "values":
        options["features"] += ["met", "ht"]
    elif tie == "event_id":
        columns["k"], options["event_id"] = collision, "k"
    else:
        columns["event"] = collision % 200 if tie == "number in each file" else collision
    if tie == "one selected row":
        columns["b"] = np.where(np.arange(2 * n) % 3, -0.2, 1.0)
    files = [
        write(tmp_path / f"{i}.npz", {k: v[i * n : (i + 1) * n] for k, v in columns.items()}) for i in (0, 1)
    ]
    signal = {name: rng.permutation(values)[:n] for name, values in columns.items()}
    signal |= normal(n, 3, names=["a", "c", "met", "ht"])
    signal |= {name: 10_000 + np.arange(n) for name in {"k", "event"} & set(columns)}
    loaded = load(
        tmp_path,
        signal={"files": write(tmp_path / "s.npz", signal)},
        background={"files": files},
        selection="b > 0",
        split=split,
        allow_separating="c",
        variations={
            "up": {
                "features": {"b": "b + 0.5"} | ({"met": "1.1 * met"} if tie == "values" else {}),
                "samples": "background",
            }
        },
        **options,
    )
    events, incoming = loaded.events, loaded.events.variations["up"].incoming
    of_row = np.append(events.x[events.y == 0, 1], incoming.x[:, 1]).astype(int)
    fold = np.append(folds_of_rows(loaded)[events.y == 0], incoming.fold)
    assert len(incoming.x) > 150
    assert len(set(zip(of_row, fold, strict=True))) == len(set(of_row))


def test_a_default_in_place_of_an_event_number_ties_no_incoming_rows(tmp_path):
    number = {"event": np.where(np.arange(1000) % 3, np.arange(1000), -1)}
    study = two_files(tmp_path, number, number, n=1000)
    events = load(tmp_path, **study, features=["a"], selection="b > 0", variations=LOOSER).events
    assert np.bincount(events.variations["up"].incoming.group).max() == 1


def test_an_event_that_migrates_between_samples_keeps_its_side(tmp_path):
    study = two_files(tmp_path)
    study["background"] = [study["background"] | {"selection": cut} for cut in ("b > 0", "b <= 0")]
    loaded = load(tmp_path, **study, features=["a"], variations=LOOSER)
    incoming = loaded.events.variations["up"].incoming
    np.testing.assert_array_equal(loaded.events.x[incoming.partner], incoming.x)
    np.testing.assert_array_equal(folds_of_rows(loaded)[incoming.partner], incoming.fold)


def test_incoming_rows_follow_fold_by_and_test_files(tmp_path):
    k = {"k": np.arange(200)}
    study = two_files(tmp_path, k, k) | {
        "features": ["a", "k + 0.5"],
        "selection": "b > 0",
        "variations": LOOSER,
    }
    incoming = load(tmp_path, **study, split={"folds": 3, "fold_by": "k"}).events.variations["up"].incoming
    np.testing.assert_array_equal(incoming.fold, incoming.x[:, 1].astype(int) % 3)
    for seed, side in enumerate(("signal", "background"), 7):
        study[side]["test_files"] = write(tmp_path / f"{side}.npz", normal(200, seed) | {"k": 200 + k["k"]})
    incoming = load(tmp_path, **study).events.variations["up"].incoming
    np.testing.assert_array_equal(incoming.fold == 0, incoming.x[:, 1] > 200)


def test_a_regressions_truth_finds_the_collisions_that_were_simulated_again(tmp_path):
    """Every feature and the order differ, and there are no event numbers."""
    rng = np.random.default_rng(0)
    truth, order = rng.uniform(10, 100, 500), rng.permutation(500)
    nominal, again = ({"raw": y + rng.normal(0, 5, 500), "E": y} for y in (truth, truth[order]))
    loaded = load(
        tmp_path,
        events={"files": write(tmp_path / "nominal.npz", nominal)},
        features=["raw"],
        target="E",
        split={"folds": 3},
        variations={"again": {"files": write(tmp_path / "again.npz", again)}},
    )
    incoming = loaded.events.variations["again"].incoming
    np.testing.assert_array_equal(incoming.y, again["E"])
    np.testing.assert_array_equal(incoming.partner, order)
    for number, fold in enumerate(loaded.folds):
        np.testing.assert_array_equal(incoming.fold == number, np.isin(order, fold.test))


def test_an_event_has_one_side_under_all_variations(tmp_path):
    variations = {"less": {"features": {"b": "b + 0.3"}}} | LOOSER
    events = load(
        tmp_path, **two_files(tmp_path), features=["a"], selection="b > 0", variations=variations
    ).events
    fewer, more = (
        set(zip(v.incoming.x[:, 0], v.incoming.fold, strict=True)) for v in events.variations.values()
    )
    assert fewer < more


@pytest.mark.parametrize("identity", ["event", "unchanged feature", "place"])
def test_other_files_with_the_same_events_keep_their_sides(tmp_path, identity):
    number = {"event": np.arange(200)} if identity == "event" else {}
    study = two_files(tmp_path, number, number)
    order = np.arange(200) if identity == "place" else np.random.default_rng(0).permutation(200)[:180]
    other = {name: values[order] for name, values in (normal(200, 2) | number).items()}
    other |= {name: 1.01 * other[name] for name in ("a" if identity == "unchanged feature" else "ab")}
    variation = {"files": write(tmp_path / "other.npz", other), "samples": "background"}
    loaded = load(tmp_path, **study, features=["a", "b"], variations={"jes": variation})
    np.testing.assert_array_equal(
        loaded.events.variations["jes"].incoming.fold, folds_of_rows(loaded)[200 + order]
    )


@pytest.mark.parametrize(
    ("nominal", "own", "n_other", "expected"),
    [
        ({"cross_section": 2, "sum_of_weights": "unskimmed"}, {}, 600, 20 * 0.6),
        ({"cross_section": 2, "sum_of_weights": "Runs/n"}, {}, 600, 20 * 360 / 1200),
        ({"cross_section": 2, "sum_of_weights": 1000}, {}, 200, 20 * 120 / 1000),
        ({"cross_section": 2, "sum_of_weights": 1000}, {"sum_of_weights": 4000}, 600, 20 * 360 / 4000),
        ({"yield": 50}, {}, 200, 60),
        ({"yield": 50}, {"yield": 55}, 600, 55),
        ({"yield": 50}, {}, 600, "give 3.6 times its yield.*their 'yield'"),
        ({"cross_section": 2, "sum_of_weights": 1000}, {}, 600, "their 'sum_of_weights'"),
        ({}, {}, 600, 100),
    ],
)
def test_other_files_are_normalised(tmp_path, nominal, own, n_other, expected):
    """Half of the nominal events are selected, and 60% of the others."""
    for seed, (name, n, selected) in enumerate([("s", 200, 5), ("b", 200, 5), ("other", n_other, 6)]):
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file.mktree("events", normal(n, seed) | {"b": 1.0 * (np.arange(n) % 10 < selected)})
            file.mktree("Runs", {"n": np.array([2.0 * n])})
    study = {
        side: {"files": f"{side[0]}.root", "tree": "events"} | nominal for side in ("signal", "background")
    }
    study |= {
        "features": ["a"],
        "selection": "b > 0",
        "luminosity": 10 if "cross_section" in nominal else None,
    }
    study["variations"] = {"shower": {"files": "other.root", "samples": "background"} | own}
    if isinstance(expected, str):
        with pytest.raises(InputError, match=f"^variations.shower: .*{expected}"):
            load(tmp_path, **study)
    else:
        assert total(load(tmp_path, **study).events, "shower", 1) == pytest.approx(expected)


def test_another_tree_keeps_the_normalisation_factor(tmp_path):
    for seed, name in enumerate("sb"):
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            for tree, n in (("nominal", 200), ("jes", 220)):
                file.mktree(tree, normal(n, seed))
    study = {
        side: {"files": f"{side[0]}.root", "tree": "nominal", "yield": 10}
        for side in ("signal", "background")
    }
    events = load(tmp_path, **study, features=["a"], variations={"jes": {"tree": "jes"}}).events
    assert [total(events, "jes", sample) for sample in (0, 1)] == pytest.approx([11, 11])


def test_a_pattern_makes_no_feature_of_a_variations_weight(tmp_path):
    sf = dict(
        zip(["sf_up", "sf_err", "a_up"], np.random.default_rng(0).uniform(1, 1.2, (3, 200)), strict=True)
    )
    variations = {"sf": {"up": {"weight_factor": "sf_up"}}, "tilt": {"weight_factor": "1 + 0.1 * c"}}
    variations |= {"half": {"weight_factor": "1 + 0.5*sf_err"}, "scale": {"features": {"a": "a_up"}}}
    loaded = load(tmp_path, **two_files(tmp_path, sf, sf), features="*", variations=variations)
    assert loaded.events.features == ("a", "b", "c")
    assert loaded.json["left_out"] == dict.fromkeys(sf, "part of a variation")


@pytest.mark.parametrize(
    ("variation", "message"),
    [
        ({"weight_factor": "sf"}, r"s\.npz has no column 'sf'"),
        ({"weight_factor": -1}, "the weights of the signal sum to -200"),
        ({"features": {"a": "log(a)"}}, "gives NaN"),
    ],
)
def test_a_mistake_names_the_variation(tmp_path, variation, message):
    with pytest.raises(InputError, match=rf"^variations\.v: .*{message}"):
        load(tmp_path, **two_files(tmp_path), features=["a"], variations={"v": variation})


def test_other_files_need_their_share_of_the_sum_of_weights(tmp_path):
    """Without it, the other files' sum would stand for all, and their yield would be too high."""
    for seed, (name, total) in enumerate([("s", 400.0), ("b", 400.0), ("other1", 400.0), ("other2", 0.0)]):
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file.mktree("events", normal(200, seed))
            file.mktree("Runs", {"n": np.array([total])})
    nominal = {"tree": "events", "cross_section": 2, "sum_of_weights": "Runs/n"}
    study = {side: {"files": f"{side[0]}.root"} | nominal for side in ("signal", "background")}
    variation = {"files": ["other1.root", "other2.root"], "samples": "background"}
    with pytest.raises(InputError, match=r"other2\.root has events, but its Runs/n is empty or zero"):
        load(tmp_path, **study, features=["a"], luminosity=10, variations={"shower": variation})


def skimmed(path, scale, numbered):
    rng = np.random.default_rng(0)
    true = 20 + rng.exponential(40, 3000)
    pt = scale * true * rng.normal(1, 0.15, 3000)
    columns = {"gen": true, "pt": pt, "m": pt * rng.uniform(0.05, 0.2, 3000)}
    columns = {name: values[pt > 25] for name, values in columns.items()}
    return write(path, columns | ({"event": np.arange((pt > 25).sum())} if numbered else {}))


def jet_study(tmp_path, nominal, other, **more):
    study = {"features": ["pt", "m"], "target": "gen / pt", "split": {"folds": 5}} | more
    return load(tmp_path, events={"files": nominal}, variations={"jes": {"files": other}}, **study)


@pytest.mark.parametrize("numbered_after_the_skim", [False, True])
@pytest.mark.parametrize("scale", [0.97, 1.002, 1.02])
def test_other_files_whose_rows_have_slipped_are_refused(tmp_path, scale, numbered_after_the_skim):
    files = [skimmed(tmp_path / f"{by}.npz", by, numbered_after_the_skim) for by in (1, scale)]
    with pytest.raises(InputError, match=r"^variations\.jes: .*rows added or removed.*event_id"):
        jet_study(tmp_path, *files)
    loaded = jet_study(tmp_path, *files, event_id="gen")
    incoming = loaded.events.variations["jes"].incoming
    known = incoming.partner >= 0
    assert known.mean() > 0.95
    np.testing.assert_allclose(incoming.x[known], scale * loaded.events.x[incoming.partner[known]], 1e-6)


@pytest.mark.parametrize("arrange", [np.asarray, np.sort, np.round])
@pytest.mark.parametrize("n_features", [1, 2])
def test_independent_events_are_not_taken_for_the_nominal_ones(arrange, n_features):
    rng = np.random.default_rng(0)
    for _ in range(10):
        x, nominal = (
            np.column_stack([arrange(rng.normal(size=n)) for _ in range(n_features)])
            for n in rng.integers(5, 3000, 2)
        )
        assert not len(recognised(x, nominal, np.arange(len(nominal)))[0])


@pytest.mark.parametrize("shift", ["where(b > 1, -999, a)", "dead"])
@pytest.mark.parametrize("feature", ["a", "2 * a"])
def test_a_shift_to_a_sentinel_makes_the_value_missing(tmp_path, shift, feature):
    columns = normal(300, 1)
    columns["dead"] = np.where(columns["b"] > 1, -999, columns["a"])
    events = load(
        tmp_path,
        events={"files": write(tmp_path / "e.npz", columns)},
        features=[feature],
        target="b",
        missing={"a": -999},
        variations={"v": {"features": {"a": shift}}},
    ).events
    (varied,) = events.variations["v"].columns.values()
    np.testing.assert_allclose(varied, np.where(columns["b"] > 1, np.nan, events.x[:, 0]), 1e-6)


def test_a_definition_and_its_column_cannot_be_shifted_ambiguously(tmp_path):
    def varied(cal):
        variations = {"v": {"features": {"a": "1.02 * a", "cal": cal}}}
        study = {"define": {"cal": "a / 0.9"}, "features": ["cal"], "variations": variations}
        return load(tmp_path, **two_files(tmp_path), **study).events

    with pytest.raises(InputError, match="cal is made of a, and both are shifted"):
        varied("cal + 1")
    events = varied("1.02 * a / 0.9 + 1")
    np.testing.assert_allclose(events.variations["v"].columns["cal"], 1.02 * events.x[:, 0] + 1, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_events_that_are_rightly_matched_pass_however_many_migrate(tmp_path, seed):
    rng = np.random.default_rng(seed)
    columns = dict(zip("abcdefy", rng.normal(size=(7, 4000)), strict=True)) | {"event": np.arange(4000)}
    nominal, other = (
        write(tmp_path / f"{i}.npz", {name: values[kept] for name, values in columns.items()})
        for i, kept in enumerate(rng.random((2, 4000)) > 0.07)
    )
    loaded = jet_study(tmp_path, nominal, other, features=list("abcdef"), target="y")
    assert (loaded.events.variations["jes"].incoming.partner >= 0).mean() == pytest.approx(0.93, abs=0.02)

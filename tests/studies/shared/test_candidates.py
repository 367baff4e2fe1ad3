"""Studies with `for_each` and `best`, against plain loops over the jets."""

import json

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot

import mvaflow
from mvaflow.errors import InputError
from mvaflow.events.evaluation_storage import load_variations
from mvaflow.events.storage import load_events
from mvaflow.pipeline import shards
from mvaflow.studies.shared.data.stored import load_data, load_data_scores
from tests.events.jets import JETS, best_jets, each_jet, make_events, write

SCALE = {"cross_section": 5.0, "sum_of_weights": "unskimmed", "generator_weight": "genWeight"}
JES = {"jes": {"features": {"Jet_pt": "1.1 * Jet_pt"}}, "soft": {"features": {"Jet_pt": "0.9 * Jet_pt"}}}


def tagger(**more):
    return {
        "sample_defaults": {"files": "mc.root", "weight": "genWeight", **SCALE},
        "signal": {"selection": "Jet_b == 1"},
        "background": {"selection": "Jet_b == 0"},
        "luminosity": 100,
        "define": JETS,
        "for_each": "jets",
        "selection": ["met > 5", "abs(eta(jets)) < 2"],
        "features": ["Jet_tag", "pt(jets)", "rank(jets)", "met"],
        "spectators": ["event", "rank(Jet_pt)"],
        "split": {"folds": 3},
        "classifiers": {"tag": {"method": "fisher"}},
    } | more


def selected(events, scale=1.0):
    return [jet for jet in each_jet(events, scale) if jet["met"] > 5 and abs(jet["eta"]) < 2]


def run(folder, config):
    (folder / "config.yaml").write_text(json.dumps(config), encoding="utf-8")
    mvaflow.run(folder / "config.yaml", threads=1, present=False)


def described(folder, study):
    return json.loads((folder / "results" / study / "events.json").read_text(encoding="utf-8"))


def scores(folder, study):
    return pd.read_parquet(folder / "results" / study / "scores.parquet").sort_values("row")


def artifact(folder, rule):
    (found,) = (folder / "results/store" / rule).iterdir()
    return found


def varied_yields(folder, name):
    events, varied = (
        load_events(artifact(folder, "events")),
        load_variations(artifact(folder, "variations"))[name],
    )
    weight, new = events.weight if varied.weight is None else varied.weight, varied.incoming
    return np.bincount(events.y, weight) + (np.bincount(new.y, new.weight, 2) if new else 0)


def yields(jets, events):
    return (
        np.bincount([j["b"] for j in jets], [j["genWeight"] for j in jets]) * 500 / events["genWeight"].sum()
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jets")
    events, real = (
        write(folder / "mc.root", make_events(900, 1)),
        write(folder / "data.root", make_events(450, 2)),
    )
    apply = {"study": "jets", "files": "mc.root", "keep": ["event", "Jet_b"]}
    config = {
        "classification": {"jets": tagger(variations=JES, data={"files": "data.root"}, unblind=True)},
        "apply": {
            "all": apply,
            "some": apply | {"selection": "abs(Jet_eta) >= 2", "format": "parquet"},
            "one": apply | {"selection": "Jet_pt > 40", "best": {"highest": "tag"}},
        },
    }
    run(folder, config)
    return folder, events, real


def test_each_jet_is_a_row_and_its_collision_is_in_one_fold(study):
    folder, events, _ = study
    table, jets = scores(folder, "jets"), sorted(selected(events), key=lambda jet: -jet["b"])
    assert list(zip(table["event"], table["rank(Jet_pt)"], strict=True)) == [
        (j["event"], j["place"]) for j in jets
    ]
    np.testing.assert_allclose(table.groupby("is_signal").weight.sum(), yields(jets, events))
    assert table.groupby("event").fold.nunique().max() == 1
    assert [tied["bond"] for tied in described(folder, "jets")["tied_rows"]] == ["collision"]


def test_the_cut_flow_counts_events_and_jets(study):
    folder, events, _ = study
    sample, scale = described(folder, "jets")["samples"][0], 500 / events["genWeight"].sum()
    jets, expected = each_jet(events), [(900, len(each_jet(events)), 500)]
    for cut in lambda j: j["b"], lambda j: j["met"] > 5, lambda j: abs(j["eta"]) < 2, lambda j: True:
        jets = list(filter(cut, jets))
        weights = {jet["entry"]: jet["genWeight"] for jet in jets}
        expected.append((len(weights), len(jets), scale * sum(weights.values())))
    found = [(line["n_events"], line["n_rows"], line["yield"]) for line in sample["cut_flow"]]
    np.testing.assert_allclose(found, expected)
    by_collision = np.bincount([jet["entry"] for jet in jets], [scale * jet["genWeight"] for jet in jets])
    assert sample["yield"]["error"] == pytest.approx(np.linalg.norm(by_collision))


def test_jets_migrate_and_join_their_collision(study):
    folder, events, _ = study
    for name, scale in ("jes", 1.1), ("soft", 0.9):
        np.testing.assert_allclose(varied_yields(folder, name), yields(selected(events, scale), events))
    new = load_variations(artifact(folder, "variations"))["jes"].incoming
    fold = scores(folder, "jets").groupby("event").fold.first().reindex(new.spectators["event"]).to_numpy()
    known = ~np.isnan(fold)
    assert np.count_nonzero(known) > 50
    np.testing.assert_array_equal(new.fold[known], fold[known])


def test_the_data_are_jets_too(study):
    folder, _, real = study
    (region,) = json.loads((folder / "results/jets/data.json").read_text(encoding="utf-8"))[
        "regions"
    ].values()
    assert region["data"] == len(selected(real))


def test_the_data_get_the_scores_of_apply_from_one_fold_for_each_collision(study):
    folder, _, real = study
    found, jets = load_data_scores(artifact(folder, "score_data")), selected(real)
    lists = mvaflow.load(folder / "results/jets").predict(real).tolist()
    np.testing.assert_array_equal(found.outputs["score"], [lists[j["entry"]][j["place"]] for j in jets])
    assert pd.Series(found.fold).groupby([jet["entry"] for jet in jets]).nunique().max() == 1
    assert len(set(found.fold)) == 3


def test_apply_and_predict_give_lists_from_folds_that_never_saw_the_collision(study):
    folder, events, _ = study
    model, table = mvaflow.load(folder / "results/jets"), scores(folder, "jets")
    lists = model.predict(ak.Array(events))
    assert np.isnan(lists).tolist() == (events["Jet_pt"] <= 30).tolist()
    np.testing.assert_allclose(
        lists[table["event"].to_numpy() - 10**6, table["rank(Jet_pt)"].to_numpy()], table.tag
    )
    with uproot.open(folder / "results/all/scores/mc.root") as file:
        written = file["scores"].arrays()
    np.testing.assert_array_equal(ak.flatten(written.tag), ak.flatten(lists))
    assert (written.Jet_b.tolist(), written.event.tolist()) == (
        events["Jet_b"].tolist(),
        list(events["event"]),
    )

    forward = ak.from_parquet(folder / "results/some/scores/mc.parquet").tag.tolist()
    folds = table.groupby("event").fold.first()
    strangers = [jet for jet in each_jet(events) if abs(jet["eta"]) >= 2 and jet["event"] in folds]
    assert len(strangers) > 100
    for jet in strangers:
        x = np.array([[jet["tag"], jet["pt"], jet["rank"], jet["met"]]])
        own = model.folds[folds[jet["event"]]].model.predict(x)[0]
        assert forward[jet["entry"]][jet["place"]] == pytest.approx(own)


def test_apply_keeps_the_best_score_of_each_collision(study):
    folder, events, _ = study
    lists = mvaflow.load(folder / "results/jets").predict(events)
    with uproot.open(folder / "results/one/scores/mc.root") as file:
        best = file["scores"]["tag"].array()
    expected = ak.max(lists[events["Jet_pt"] > 40], axis=1, keepdims=True)
    assert best[~np.isnan(best)].tolist() == ak.drop_none(expected).tolist()


def test_shards_change_nothing(study, tmp_path, monkeypatch):
    for i in range(3):
        write(tmp_path / f"{i}.root", {key: v[300 * i : 300 * i + 300] for key, v in study[1].items()})
    monkeypatch.setattr(shards, "MOST_BYTES", shards.LEAST_BYTES)
    options = tagger(variations=JES)
    options["sample_defaults"]["files"] = "?.root"
    run(tmp_path, {"classification": {"jets": options}})
    assert (tmp_path / "results/store/shard").exists()
    pd.testing.assert_frame_equal(scores(tmp_path, "jets"), scores(study[0], "jets"))
    np.testing.assert_allclose(varied_yields(tmp_path, "jes"), varied_yields(study[0], "jes"))


@pytest.mark.parametrize("key", ["yield", "yield_before_selection"])
def test_a_yield_counts_collisions(tmp_path, key):
    events = write(tmp_path / "mc.root", make_events(300, 1))
    options = tagger(sample_defaults={"files": "mc.root", key: 70}, luminosity=None)
    run(tmp_path, {"classification": {"jets": options}})
    jets = [jet for jet in selected(events) if jet["b"]]
    counted = jets if key == "yield" else [jet for jet in each_jet(events) if jet["b"]]
    expected = 70 * len(jets) / len({jet["entry"] for jet in counted})
    assert described(tmp_path, "jets")["samples"][0]["yield"]["value"] == pytest.approx(expected)


def write_flat(path, events):
    """A row for each jet, in random order."""
    jets = pd.DataFrame(each_jet(events, np.inf)).sample(frac=1, random_state=1)
    jets["pt"] = [row.Jet_pt[row.place] for row in jets.itertuples()]
    jets = jets.rename(columns={name: f"Jet_{name}" for name in ("pt", "eta", "tag", "b")}).iloc[:, ::-1]
    jets = jets.loc[:, ~jets.columns.duplicated()]
    jets[["event", "met", "genWeight", "Jet_pt", "Jet_eta", "Jet_tag", "Jet_b"]].to_parquet(
        path, row_group_size=200
    )
    return {key: values[ak.num(events["Jet_pt"]) > 0] for key, values in events.items()}


def either_form(folder, is_flat):
    events = write(folder / "mc.root", make_events(600, 1))
    options = tagger(features=["Jet_tag", "Jet_pt", "met"], spectators=["event", "Jet_eta"])
    options["selection"] = ["met > 5", "abs(Jet_eta) < 2", "Jet_pt > 30"]
    if is_flat:
        events = write_flat(folder / "mc.parquet", events)
        options["sample_defaults"]["files"] = "mc.parquet"
        options |= {"for_each": None, "define": {}, "event_id": "event"}
    return events, options


def test_the_rows_of_a_flat_collision_count_once_in_the_sum_of_weights(tmp_path, monkeypatch):
    events, options = either_form(tmp_path, is_flat=True)
    other = write_flat(tmp_path / "other.parquet", make_events(300, 2))
    monkeypatch.setattr("mvaflow.events.readers.parquet.rows_per_chunk", lambda _: 500)
    run(tmp_path, {"classification": {"all": options | {"variations": {"v": {"files": "other.parquet"}}}}})
    found = scores(tmp_path, "all").groupby("is_signal").weight.sum()
    np.testing.assert_allclose(found, yields(selected(events), events))
    np.testing.assert_allclose(varied_yields(tmp_path, "v"), yields(selected(other), other))

    given = {"sum_of_weights": float(events["genWeight"].sum()), "generator_weight": None}
    run(
        tmp_path,
        {"classification": {"all": options | {"sample_defaults": options["sample_defaults"] | given}}},
    )
    np.testing.assert_allclose(scores(tmp_path, "all").groupby("is_signal").weight.sum(), found)

    for event_id, message in (
        ([], r"write 'event_id: \[event\]'"),
        ("event // 2", "genWeight differs between"),
    ):
        with pytest.raises(InputError, match=message):
            run(tmp_path, {"classification": {"all": options | {"event_id": event_id}}})


@pytest.mark.parametrize("is_flat", [False, True])
def test_a_count_of_collisions_can_normalise_many_more_rows(tmp_path, is_flat):
    event = np.repeat(np.arange(100), 6)
    rows = {"event": event, "b": np.arange(600) % 2, "x": np.random.default_rng(1).normal(size=600)}
    lists = {name: values.reshape(100, 6).tolist() for name, values in rows.items() if name != "event"}
    pd.DataFrame(rows if is_flat else lists).to_parquet(tmp_path / "mc.parquet")
    options = {
        "sample_defaults": {"files": "mc.parquet", "cross_section": 1, "sum_of_weights": 100},
        "signal": {"selection": "b == 1"},
        "background": {"selection": "b == 0"},
        "luminosity": 10,
        "features": ["x"],
        "classifiers": {"f": {"method": "fisher"}},
    } | ({"event_id": "event"} if is_flat else {"for_each": "x"})
    run(tmp_path, {"classification": {"all": options}})
    assert described(tmp_path, "all")["samples"][0]["yield"]["value"] == pytest.approx(30)


@pytest.mark.parametrize("is_flat", [False, True])
def test_the_best_by_a_formula_beats_the_other_samples_candidates_too(tmp_path, is_flat):
    events, options = either_form(tmp_path, is_flat)
    run(
        tmp_path,
        {"classification": {"one": options | {"best": {"lowest": "abs(Jet_pt - 60)"}, "variations": JES}}},
    )

    def best(scale):
        return best_jets(selected(events, scale), lambda jet: -abs(jet["pt"] - 60))

    table = scores(tmp_path, "one").sort_values("event")
    assert list(table.Jet_eta) == [jet["eta"] for jet in best(1)]
    np.testing.assert_allclose(table.groupby("is_signal").weight.sum(), yields(best(1), events))
    np.testing.assert_allclose(varied_yields(tmp_path, "jes"), yields(best(1.1), events))
    first, *_, last = described(tmp_path, "one")["samples"][0]["cut_flow"]
    assert (first["n_events"], first["yield"]) == (len(events["met"]), pytest.approx(500))
    assert (last["cut"], last["n_rows"]) == ("the lowest abs(Jet_pt - 60)", table.is_signal.sum())


@pytest.mark.parametrize("is_flat", [False, True])
def test_the_best_by_a_score_is_chosen_by_the_fold_that_never_saw_its_collision(tmp_path, is_flat):
    events, options = either_form(tmp_path, is_flat)
    second = options | {
        "define": options["define"] | {"score": {"study": "all"}},
        "best": {"highest": "score"},
        "features": ["score"],
        "variations": JES,
    }
    first = options | {"selection": [*options["selection"], "Jet_eta > -1"]}  # Some candidates do not train.
    run(tmp_path, {"classification": {"all": first, "one": second}})
    model, folds = (
        mvaflow.load(tmp_path / "results/all"),
        scores(tmp_path, "all").groupby("event").fold.first(),
    )

    def score(jet):
        return model.folds[folds[jet["event"]]].model.predict(
            np.array([[jet["tag"], jet["pt"], jet["met"]]])
        )[0]

    def best(scale):
        return best_jets([jet for jet in selected(events, scale) if jet["event"] in folds], score)

    found = next(
        e for e in map(load_events, (tmp_path / "results/store/events").iterdir()) if len(e.features) == 1
    )
    table = scores(tmp_path, "one").assign(score=found.x[:, 0])
    assert table.event.is_unique
    trained = table[table.event.isin(folds.index)].sort_values("event")
    np.testing.assert_allclose(trained.score, list(map(score, best(1))))
    assert (trained.Jet_eta < -1).sum() > 20

    varied = load_variations(artifact(tmp_path, "variations"))["jes"]
    stays, new = varied.weight != 0, varied.incoming
    after = pd.Series(
        [*varied.columns["score"][stays], *new.x[:, 0]], [*table.event[stays], *new.spectators["event"]]
    )
    np.testing.assert_allclose(after[[jet["event"] for jet in best(1.1)]], list(map(score, best(1.1))))
    if not is_flat:
        lists = mvaflow.load(tmp_path / "results/one").predict(events)
        assert np.isnan(lists).tolist() == (events["Jet_pt"] <= 30).tolist()


def test_apply_finds_the_best_among_the_entries_of_a_flat_file(tmp_path):
    _, options = either_form(tmp_path, is_flat=True)
    apply = {"study": "all", "files": "mc.parquet", "keep": "event", "selection": options["selection"]}
    best = apply | {"best": {"highest": "tag"}, "event_id": "event"}
    run(tmp_path, {"classification": {"all": options}, "apply": {"one": best}})
    found = pd.read_parquet(tmp_path / "results/one/scores/mc.parquet").dropna().sort_values("event")
    np.testing.assert_allclose(found.tag, scores(tmp_path, "all").groupby("event").tag.max())


def test_a_friend_can_hold_lists_and_the_data_have_a_best_candidate(tmp_path):
    for name, seed in ("mc", 1), ("data", 2):
        events = make_events(300, seed)
        write(tmp_path / f"{name}_tags.root", {"Jet_tag": events["Jet_tag"]})
        write(tmp_path / f"{name}.root", {key: values for key, values in events.items() if key != "Jet_tag"})
    data = {"files": "data.root", "friends": "data_tags.root"}
    options = tagger(best={"highest": "Jet_tag"}, data=data, unblind=True)
    options["sample_defaults"]["friends"] = "mc_tags.root"
    write(tmp_path / "none.root", {key: values[:0] for key, values in events.items()})
    empty = {"study": "jets", "files": "none.root", "keep": "Jet_pt", "format": "parquet"}
    run(tmp_path, {"classification": {"jets": options}, "apply": {"empty": empty}})
    expected = best_jets(selected(events), lambda jet: jet["tag"])
    np.testing.assert_allclose(
        load_data(artifact(tmp_path, "data")).x[:, 0], [jet["tag"] for jet in expected]
    )
    assert len(ak.from_parquet(tmp_path / "results/empty/scores/none.parquet")) == 0


def test_a_model_of_flat_rows_scores_the_elements_of_a_list(tmp_path):
    _, flat = either_form(tmp_path, is_flat=True)
    lists = tagger(define=JETS | {"score": {"study": "all"}}, features=["score"], spectators=["event"])
    run(tmp_path, {"classification": {"all": flat, "jets": lists}})
    found = next(
        e for e in map(load_events, (tmp_path / "results/store/events").iterdir()) if len(e.features) == 1
    )
    np.testing.assert_allclose(np.sort(found.x[:, 0]), np.sort(scores(tmp_path, "all").tag))


def test_a_list_can_be_a_categorical_feature(tmp_path):
    events = write(tmp_path / "mc.root", make_events(300, 1))
    kind = "floor(abs(Jet_eta))"
    run(tmp_path, {"classification": {"jets": tagger(features=["Jet_tag", kind], categorical=[kind])}})
    lists, table = mvaflow.load(tmp_path / "results/jets").predict(events), scores(tmp_path, "jets")
    np.testing.assert_allclose(
        lists[table.event.to_numpy() - 10**6, table["rank(Jet_pt)"].to_numpy()], table.tag
    )


def test_a_study_of_events_gets_the_jets_scores_as_a_list(tmp_path):
    events, options = either_form(tmp_path, is_flat=False)
    define = JETS | {"tag": {"study": "all"}}
    counting = {"events": {"files": "mc.root"}, "define": define, "selection": "len(jets) > 0"}
    counting |= {"features": ["tag[0]", "max(tag)"]}
    run(tmp_path, {"classification": {"all": options}, "unsupervised": {"events": counting}})
    good = events["Jet_pt"] > 30
    lists, pt = mvaflow.load(tmp_path / "results/all").predict(events)[good], events["Jet_pt"][good]
    lists = lists[ak.argsort(-pt)][ak.num(pt) > 0]
    found = next(
        e for e in map(load_events, (tmp_path / "results/store/events").iterdir()) if len(e.features) == 2
    )
    np.testing.assert_allclose(found.x, np.column_stack([lists[:, 0], ak.max(lists, axis=1).to_numpy()]))


def test_other_kinds_of_study_have_rows_of_jets(tmp_path):
    events = write(tmp_path / "mc.root", make_events(300, 1))
    write(tmp_path / "other.root", make_events(300, 2))
    common = {"define": JETS, "for_each": "jets", "features": ["Jet_tag", "Jet_eta"]}
    one = common | {"events": {"files": "mc.root"}}
    regression = one | {
        "target": "Jet_pt",
        "regressors": {"line": {"method": "linear"}},
        "split": {"folds": 2},
    }
    classes = {
        name: {"files": "mc.root", "selection": f"rank(jets) {cut}"}
        for name, cut in zip("abc", ["== 0", "== 1", "> 1"], strict=True)
    }
    config = {
        "regression": {"energy": regression},
        "unsupervised": {"shapes": one},
        "classification": {
            "order": common | {"classes": classes, "classifiers": {"f": {"method": "fisher"}}}
        },
        "reweighting": {
            "mend": common | {"original": {"files": "mc.root"}, "target": {"files": "other.root"}}
        },
    }
    run(tmp_path, config)
    assert list(scores(tmp_path, "energy").target) == [jet["pt"] for jet in each_jet(events)]
    for name in "energy", "mend":
        assert (
            ak.num(mvaflow.load(tmp_path / "results" / name).predict(events)).tolist()
            == ak.num(events["Jet_pt"]).tolist()
        )
    assert mvaflow.load(tmp_path / "results/order").predict(events).ndim == 3


def test_a_histogram_of_jets_has_the_error_of_its_collisions(tmp_path):
    events = write(tmp_path / "mc.root", make_events(2000, 1))
    histogram = {
        "files": "mc.root",
        "for_each": "Jet_pt[Jet_pt > 30]",
        "of": "Jet_eta",
        "bins": 20,
        "range": [-8, 8],
    }
    fit = {"histogram": histogram, "model": "n*gauss(Jet_eta, mu, sigma)"}
    one = fit | {"histogram": histogram | {"best": {"highest": "Jet_pt"}}}
    run(tmp_path, {"curve_fits": {"all": fit, "one": one}})
    counts = ak.sum(events["Jet_pt"] > 30, axis=1).to_numpy()
    for name, each in ("all", counts), ("one", counts > 0):
        n = json.loads((tmp_path / "results" / name / "summary.json").read_text(encoding="utf-8"))[
            "parameters"
        ]["n"]
        assert (n["value"], n["error"]) == pytest.approx((each.sum(), np.linalg.norm(each)), rel=0.02)


def test_what_cannot_work_is_refused(tmp_path):
    _, options = either_form(tmp_path, is_flat=True)
    best = {"best": {"highest": "Jet_pt"}}
    write_flat(tmp_path / "same_numbers.parquet", make_events(50, 1))
    both = {"sample_defaults": options["sample_defaults"] | {"files": "*.parquet"}}
    by_score = options | {"define": {"score": {"study": "all"}}, "best": {"highest": "score"}}
    for studies, message in [
        ({"one": options | best | {"event_id": []}}, "best needs to know a collision's candidates"),
        ({"one": options | {"best": "Jet_pt"}}, "say which is best"),
        ({"one": tagger(for_each="Jet_pt[Jet_pt < 0]")}, "has no element in any of the 600 events"),
        ({"one": options | best | both}, "have the same event_id"),
        ({"all": options | {"event_id": []}, "one": by_score}, "all has no event_id"),
        ({"all": options | {"split": {}}, "one": by_score}, "of the events trained"),
        ({"one": tagger(split={"folds": 2, "fold_by": "rank(jets)"})}, "a formula of the whole event"),
    ]:
        with pytest.raises(InputError, match=message):
            run(tmp_path, {"classification": studies})
    apply = {"study": "jets", "files": "mc.root", "format": "csv"}
    with pytest.raises(InputError, match="CSV cannot hold"):
        run(tmp_path, {"classification": {"jets": tagger()}, "apply": {"new": apply}})

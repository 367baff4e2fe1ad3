"""A definition that is another study's output, against that study's own test scores and stored folds."""

import shutil

import numpy as np
import pandas as pd
import pytest

import mvaflow
from mvaflow.cli.apply import apply
from mvaflow.errors import InputError
from mvaflow.events.evaluation_storage import load_variations
from mvaflow.events.storage import load_events, load_folds
from tests.events.helpers import normal, write

FISHER = {"classifiers": {"fisher": {"method": "fisher"}}}
SAMPLES = {"signal": {"files": "s.npz"}, "background": {"files": "b.npz"}}
FIRST = {"first": {"study": "inner"}}


@pytest.fixture
def raw(tmp_path):
    parts = [normal(150, seed, 0.5 * seed) | {"event": np.arange(150) + 150 * seed} for seed in (1, 0)]
    for name, part in zip("sb", parts, strict=True):
        write(tmp_path / f"{name}.npz", part)
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)


def config(split, **outer):
    inner = SAMPLES | FISHER | {"define": {"twice": "2 * a"}, "features": ["twice", "b"], "split": split}
    outer = SAMPLES | FISHER | {"define": FIRST, "features": ["first", "c"], "split": {"folds": 2}} | outer
    return {"classification": {"outer": outer, "inner": inner}}


def artifacts(folder, rule):
    return list((folder / "results/store" / rule).iterdir())


def events_with(folder, feature):
    return next(path for path in artifacts(folder, "events") if feature in load_events(path).features)


@pytest.mark.parametrize("split", [{"folds": 3}, {"folds": 3, "fold_by": "event"}])
def test_each_event_gets_the_fold_that_never_saw_it_also_when_shifted(tmp_path, run_config, raw, split):
    run_config(config(split, variations={"up": {"features": {"a": "1.1 * a"}}}))
    inner, expected = mvaflow.load(tmp_path / "results/inner"), np.empty((2, len(raw)))
    for fold, stored in zip(load_folds(events_with(tmp_path, "twice")), inner.folds, strict=True):
        for row, a in zip(expected, (raw.a, 1.1 * raw.a), strict=True):
            row[fold.test] = stored.model.predict(np.c_[2 * a, raw.b][fold.test])
    np.testing.assert_allclose(load_events(events_with(tmp_path, "first")).x[:, 0], expected[0])
    (varied,) = artifacts(tmp_path, "variations")
    np.testing.assert_allclose(load_variations(varied)["up"].columns["first"], expected[1])

    shutil.copytree(tmp_path / "results/outer/models", tmp_path / "alone")
    shutil.rmtree(tmp_path / "results/store")
    outer = mvaflow.load(tmp_path / "alone")
    scores = outer.predict(np.c_[expected[0], raw.c])
    np.testing.assert_allclose(outer.predict(raw), scores)
    apply(tmp_path / "alone", [tmp_path / "s.npz"], tmp_path / "out.parquet", keep=["first"], cores=1)
    np.testing.assert_allclose(pd.read_parquet(tmp_path / "out.parquet"), np.c_[expected[0], scores][:150])


def test_events_that_trained_a_single_split_stop_the_run_and_apply(tmp_path, run_config, raw):
    with pytest.raises(InputError, match="of the events trained inner"):
        run_config(config({}))
    fresh = {side: {"files": write(tmp_path / f"{side}.npz", normal(99, len(side)))} for side in SAMPLES}
    run_config(config({}, **fresh))
    arguments = tmp_path / "results/outer", [tmp_path / "s.npz"], tmp_path / "out.csv"
    with pytest.raises(InputError, match="of the events trained inner"):
        apply(*arguments, cores=1)
    apply(*arguments, cores=1, allow_training_events=True)


def test_an_output_that_only_a_spectator_uses_retrains_nothing(tmp_path, run_config, raw):
    for options in ({"define": {}}, {"spectators": ["first"]}):
        run_config(config({"folds": 2}, features=["*"], **options))
        assert len(artifacts(tmp_path, "train")) == 4
    assert len(artifacts(tmp_path, "spectators")) == 1


def test_a_sample_can_define_a_column_that_the_model_needs(tmp_path, run_config, raw):
    new = {side: normal(99, len(side), names="Abc") for side in SAMPLES}
    files = {s: {"files": write(tmp_path / f"{s}.npz", new[s]), "define": {"a": "A/10"}} for s in new}
    run_config(config({}, **files))
    x = np.vstack([np.c_[part["A"] / 5, part["b"]] for part in new.values()])
    expected = mvaflow.load(tmp_path / "results/inner").predict(x)
    np.testing.assert_allclose(load_events(events_with(tmp_path, "first")).x[:, 0], expected)


def test_sweights_show_the_signals_distribution(tmp_path, run_config):
    rng = np.random.default_rng(1)
    mass = np.r_[rng.normal(5, 0.3, 2000), rng.uniform(3, 7, 3000)]
    other = {name: np.r_[rng.normal(2, 1, 2000), rng.normal(0, 1, 3000)] for name in "ab"}
    data = write(tmp_path / "data.npz", {"m": mass} | other)
    peak = {
        "histogram": {"files": data, "of": "m", "bins": 40, "range": [3, 7]},
        "model": "n_sig*gauss(m, mu, sigma) + n_bkg*exponential(m, slope)",
        "start": {"mu": 5, "sigma": 0.3},
    }
    study = FISHER | {
        "signal": {"files": data, "weight": "sw"},
        "background": {"files": write(tmp_path / "b.npz", normal(500, 2, names="mab"))},
        "define": {"sw": {"study": "peak", "output": "n_sig"}},
        "features": "*",
    }
    run_config({"classification": {"s": study}, "curve_fits": {"peak": peak}})
    events = load_events(events_with(tmp_path, "a"))
    assert events.features == ("a", "b")
    assert np.average(events.x[:5000, 0], weights=events.weight[:5000]) == pytest.approx(2, abs=0.12)
    study["define"]["sw"].pop("output")
    with pytest.raises(InputError, match="Pick one with 'output': n_sig, n_bkg"):
        run_config({"classification": {"s": study}, "curve_fits": {"peak": peak}})


def test_a_model_that_has_seen_the_target_gives_it_away(run_config, raw):
    studies = config({"folds": 2})
    del studies["classification"]["outer"]
    study = {"events": {"files": "s.npz"}, "define": FIRST, "features": ["first"], "target": "b"}
    with pytest.raises(InputError, match="the target b is given away by the features: remove first"):
        run_config(studies | {"regression": {"r": study | {"regressors": {"l": {"method": "linear"}}}}})


@pytest.mark.parametrize(
    ("outer", "message"),
    [
        ({"define": {"first": {"study": "iner"}}}, "there is no study 'iner'"),
        ({"define": {"first": {"study": "outer"}}}, "cannot depend on its own output"),
        ({"define": {"first": {"study": "inner", "modle": "x"}}}, r"define\.first\.modle: unknown key"),
        ({"define": {"first": {"study": "inner", "output": "x"}}}, "inner has no output 'x'"),
        ({"variations": {"v": {"files": "b.npz", "samples": "signal"}}}, "Give inner a split.fold_by"),
    ],
)
def test_what_cannot_work_is_refused(run_config, raw, outer, message):
    with pytest.raises(InputError, match=message):
        run_config(config({"folds": 2}, **outer))


@pytest.mark.parametrize(("copy", "n_kept"), [("converted.csv", 150), ("skim.root", 60)])
def test_other_files_cannot_replace_a_copy_of_the_training_files(tmp_path, run_config, raw, copy, n_kept):
    write(tmp_path / copy, raw[:n_kept].to_dict("series"))
    smeared = write(tmp_path / "smeared.npz", {name: 1.01 * raw[name][:150] for name in "abc"})
    outer = {"signal": {"files": copy}, "variations": {"v": {"files": smeared, "samples": "signal"}}}
    with pytest.raises(
        InputError, match=r"variations\.v reads other events in place of some that trained inner"
    ):
        run_config(config({"folds": 2}, **outer))
    outer["signal"] = {"files": write(tmp_path / "fresh.npz", normal(150, 9))}
    run_config(config({"folds": 2}, **outer))


def test_events_with_equal_features_find_their_fold_by_their_entries(tmp_path, run_config, raw):
    studies = config({"folds": 3})
    studies["classification"]["inner"]["features"] = ["rint(a)", "rint(b)"]
    run_config(studies)
    outer, x = mvaflow.load(tmp_path / "results/outer"), load_events(events_with(tmp_path, "first")).x
    np.testing.assert_allclose(outer.predict(raw, entry=raw.event % 150), outer.predict(x))
    with pytest.raises(InputError, match="inner shares out events with equal features"):
        outer.predict(raw[:1])


def test_a_shifted_column_keeps_the_sentinel_that_only_the_used_model_knows(tmp_path, run_config, raw):
    for name, part in zip("sb", (raw[:150], raw[150:]), strict=True):
        write(tmp_path / f"{name}.npz", dict(part.assign(a=part.a.where(part.c < 1, -999))))
    studies = config({"folds": 3}, variations={"same": {"features": {"a": "fill(a, -999)"}}})
    studies["classification"]["inner"]["missing"] = -999
    run_config(studies)
    (varied,) = artifacts(tmp_path, "variations")
    nominal = load_events(events_with(tmp_path, "first")).x[:, 0]
    np.testing.assert_allclose(load_variations(varied)["same"].columns["first"], nominal)

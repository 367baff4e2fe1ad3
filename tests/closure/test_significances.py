"""Scenarios in which a yield, a significance or an error is easily too good."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from mvaflow.studies.classification.options import Classification
from mvaflow.studies.classification.report import section
from mvaflow.studies.shared.present import study_results
from tests.closure.harness import N_FRESH, assert_closes, gaussian_events, run_study
from tests.report.reading import unmarked

FISHER = {"features": ["a", "b"], "classifiers": {"fisher": {"method": "fisher"}}}
DISCOVERY = FISHER | {"working_points": {"best": {"maximise": "asimov"}}, "cut": "best"}
FILES = {name: {"files": f"{name}.parquet"} for name in ("signal", "background")}


def asimov(s, b, variance=0.0):
    """The median significance of a count whose background is known to this variance."""
    if not variance:
        return np.sqrt(2 * ((s + b) * np.log1p(s / b) - s))
    first = (s + b) * np.log((s + b) * (b + variance) / (b**2 + (s + b) * variance))
    return np.sqrt(2 * (first - b**2 / variance * np.log1p(variance * s / (b * (b + variance)))))


def true_yield(study, cut, *parts):
    """Each part is a Gaussian's mean and its yield."""
    rng = np.random.default_rng(99)
    return sum(
        n * study.true_efficiency("fisher", cut, gaussian_events(rng, N_FRESH, mean)) for mean, n in parts
    )


def attention(study):
    config = json.loads((study.folder.parents[1] / "config.yaml").read_text())
    options = Classification.model_validate(config["classification"]["study"])
    files = {file.name: file for file in study.folder.iterdir()}
    return unmarked(section(study_results("classification", "study", options, files)).attention)


def with_heavy_events(folder, heavy_mean, named, **options):
    rng = np.random.default_rng(0)
    signal = gaussian_events(rng, 10_000, 1.5).assign(w=0.006)
    light, heavy = (
        gaussian_events(rng, 40_000, 0).assign(w=0.05),
        gaussian_events(rng, 400, heavy_mean).assign(w=50.0),
    )
    files = {"signal": signal} | (
        {"light": light, "heavy": heavy} if named else {"both": pd.concat([light, heavy])}
    )
    first, *others = ({"name": name, "files": f"{name}.parquet", "weight": "w"} for name in files)
    samples = {"signal": first, "background": others, "weights_are_yields": True}
    return run_study(
        folder, DISCOVERY | samples | options, {f"{name}.parquet": files[name] for name in files}
    )


@pytest.mark.parametrize(("named", "simulation_statistics"), [(False, True), (True, True), (False, False)])
def test_a_few_heavy_events_with_the_shape_of_the_light_ones(tmp_path, named, simulation_statistics):
    study = with_heavy_events(tmp_path, 0, named, simulation_statistics=simulation_statistics)
    quoted = study.summary["classifiers"]["fisher"]
    s, b = true_yield(study, quoted["cut"], (1.5, 60)), true_yield(study, quoted["cut"], (0, 22_000))
    assert_closes(quoted["background_yield"], b, largest_error=0.3 * b)
    significance = quoted["quoted_significance"]
    assert_closes(significance["unlimited_simulation"], asimov(s, b), largest_error=0.2)
    assert (significance["value"] < asimov(s, b) / 2) == simulation_statistics


def test_a_given_cut_that_no_heavy_event_passes(tmp_path):
    study = with_heavy_events(tmp_path, 0, False, working_points={"best": {"signal_efficiency": 0.15}})
    quoted = study.summary["classifiers"]["fisher"]
    b = true_yield(study, quoted["cut"], (0, 22_000))
    assert quoted["background_yield"]["value"] < b / 5
    assert_closes(quoted["background_yield"], b, largest_error=2 * b, n_errors=2)


@pytest.mark.parametrize("named", [False, True])
def test_heavy_events_far_from_the_signal(tmp_path, named):
    study = with_heavy_events(tmp_path, -2, named)
    quoted = study.summary["classifiers"]["fisher"]
    s, b = (
        true_yield(study, quoted["cut"], (1.5, 60)),
        true_yield(study, quoted["cut"], (0, 2000), (-2, 20_000)),
    )
    assert_closes(quoted["background_yield"], b, largest_error=0.2 * b)
    # The best cut on the exact likelihood ratio, without heavy events. A test event stands for 0.1 events.
    cuts = np.linspace(1, 3, 50)
    yields = zip(60 * norm.sf(cuts - 1.5 * 2**0.5), 2000 * norm.sf(cuts), strict=True)
    best = max(asimov(signal, light, 0.1 * light) for signal, light in yields)
    assert min(asimov(s, b, 0.1 * b), quoted["quoted_significance"]["value"]) > 0.9 * best
    assert_closes(quoted["quoted_significance"], asimov(s, b, 0.1 * b), largest_error=0.5)


def test_a_million_background_events_described_by_few_simulated_ones(tmp_path):
    rng = np.random.default_rng(1)
    files = {
        "signal.parquet": gaussian_events(rng, 20_000, 1.3),
        "background.parquet": gaussian_events(rng, 20_000, 0),
    }
    options = {
        "signal": FILES["signal"] | {"yield": 1500},
        "background": FILES["background"] | {"yield": 1e6},
        "background_uncertainty": 0.02,
        "working_points": {
            "best": {"maximise": "asimov"},
            "projected": {"maximise": "asimov", "simulation_statistics": False},
        },
    }
    study = run_study(tmp_path, DISCOVERY | options, files)
    for point, weight in (("best", 100), ("projected", 0)):
        quoted = study.summary["classifiers"]["fisher"]["working_points"][point]
        s, b = true_yield(study, quoted["cut"], (1.3, 1500)), true_yield(study, quoted["cut"], (0, 1e6))
        true, unlimited = (asimov(s, b, (0.02 * b) ** 2 + w * b) for w in (weight, 0))
        assert_closes(quoted["quoted_significance"], true, largest_error=0.15 * true)
        assert_closes(quoted["quoted_significance"]["unlimited_simulation"], unlimited, largest_error=0.4)
        assert unlimited > 3 * asimov(s, b, 100 * b)


@pytest.mark.parametrize("part", ["files", "test_files"])
def test_one_weight_of_a_million(tmp_path, part):
    rng = np.random.default_rng(2)
    files, samples = {}, {"weights_are_yields": True}
    for name, mean in (("signal", 1), ("background", 0)):
        samples[name] = {"weight": "w"} | {key: f"{name}_{key}.csv" for key in ("files", "test_files")}
        files |= {
            samples[name][key]: gaussian_events(rng, 1000, mean).assign(w=1.0)
            for key in ("files", "test_files")
        }
    files[f"background_{part}.csv"].loc[40] = [1.5, 1.5, 1e6]
    study = run_study(tmp_path, FISHER | samples, files)
    quoted = study.summary["classifiers"]["fisher"]
    signal, background = gaussian_events(rng, 20_000, 1), gaussian_events(rng, 20_000, 0)
    assert_closes(quoted["auc"], study.true_auc("fisher", signal, background), largest_error=0.6, n_errors=2)
    b = true_yield(study, quoted["cut"], (0, 2000))
    assert_closes(quoted["background_yield"], b, largest_error=1.1e6, n_errors=2.1)
    assert any(
        f"at background_{part}.csv, line 42 has a weight of 1e+06" in line for line in attention(study)
    )


def test_folds_of_two_classes_that_do_not_differ(tmp_path):
    rng = np.random.default_rng(3)
    files = {f"{name}.parquet": gaussian_events(rng, 1000, 0) for name in FILES}
    study = run_study(tmp_path, FISHER | FILES | {"split": {"folds": 5}}, files)
    auc = study.summary["classifiers"]["fisher"]["auc"]
    assert_closes(auc, 0.5, largest_error=0.02)
    # Mann and Whitney's variance for one fixed model is (n + m + 1)/12nm. Pooled folds have twice that.
    assert auc["error"] ** 2 == pytest.approx(2 * 2001 / 12e6, rel=0.05)


def test_a_feature_that_follows_the_mass(tmp_path):
    rng = np.random.default_rng(4)

    def events(n, is_signal):
        mass = rng.normal(0, 0.1, n) if is_signal else rng.uniform(-2, 2, n)
        table = gaussian_events(rng, n, 1.0 * is_signal, ["a", "phi"]).assign(mass=mass)
        return table.assign(
            b=abs(mass + rng.normal(0, 0.5, n)), side=np.where(table.phi > 0, "left", "right")
        )

    files = {"signal.parquet": events(5000, True), "background.parquet": events(20_000, False)}
    study = run_study(tmp_path, FISHER | FILES | {"spectators": ["phi", "side", "mass"]}, files)
    quoted, fresh = study.summary["classifiers"]["fisher"], events(N_FRESH, False)
    passed = pd.Series(study.predict("fisher", fresh) > quoted["cut"])
    by_mass = passed.groupby(pd.qcut(fresh.mass, 20, labels=False)).mean()
    assert_closes(quoted["sculpting"]["mass"], by_mass.std(ddof=0) / by_mass.mean(), largest_error=0.03)
    assert quoted["sculpting"]["mass"]["p_value"] < 1e-20
    assert min(quoted["sculpting"][name]["p_value"] for name in ("phi", "side")) > 0.01
    (line,) = attention(study)
    assert line.startswith("The cut of fisher changes the background's shape in mass:")
    assert "Other cuts" not in line


def test_trees_that_are_a_little_better_on_their_training_events_raise_no_alarm(tmp_path):
    rng = np.random.default_rng(5)
    files = {
        "signal.parquet": gaussian_events(rng, 8000, 1),
        "background.parquet": gaussian_events(rng, 8000, 0),
    }
    classifiers = {"usual": {"method": "tree", "max_depth": 7}, "deep": {"method": "histogram", "bins": 150}}
    study = run_study(tmp_path, FISHER | FILES | {"classifiers": classifiers}, files)
    assert study.summary["classifiers"]["usual"]["overtraining"]["p_value"] < 0.01
    (line,) = (line for line in attention(study) if line.startswith("The overtraining check"))
    assert "deep (AUC" in line
    assert "usual" not in line

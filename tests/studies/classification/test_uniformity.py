"""A model that needs a spectator gets it wherever it scores, and no other model notices."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

import mvaflow
from benchmarks.uniform_problems import jets
from mvaflow.errors import InputError
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.stored import tables_in
from mvaflow.studies.classification.curves import Curves
from mvaflow.studies.classification.options import Classification
from mvaflow.studies.classification.plots import uniformity as plots
from mvaflow.studies.classification.report import section
from mvaflow.studies.classification.report.uniformity import uniformity_attention
from mvaflow.studies.shared.present import study_results
from tests.closure.harness import run_study
from tests.models.export.runners import run_cpp, run_onnx
from tests.report.reading import unmarked

BDT = {"method": "gradient_boosting", "n_estimators": 15, "max_depth": 3, "learning_rate": 0.3}
SAMPLES = {
    "signal": {"files": "s.parquet", "yield": 50},
    "background": {"files": "b.parquet", "yield": 2000},
    "features": ["tau21", "width"],
}
OPTIONS = SAMPLES | {
    "define": {"m": "mass / 1000"},
    "spectators": ["m", "log(pt)"],
    "split": {"folds": 2},
    "classifiers": {
        "plain": BDT,
        "flat": BDT | {"uniform_in": ["m", "log(pt)"], "uniform_strength": 0.9},
        "loss": BDT | {"uniform_in": "m", "uniform_by": "loss", "uniform_strength": 10},
    },
    "working_points": {"tight": {"background_efficiency": 0.2}},
    "cut": "tight",
    "variations": {"scale": {"features": {"mass": "1.2 * mass"}}},
    "data": {"files": "data.parquet"},
    "unblind": True,
}


def files(n=8000):
    events = jets(n, np.random.default_rng(0))
    signal, background = (events[events.labels == y].drop(columns="labels") for y in (1, 0))
    data = jets(4000, np.random.default_rng(1))[::2].drop(columns="labels")
    return {"s.parquet": signal, "b.parquet": background, "data.parquet": data}


def scores_of(study):
    return pd.read_parquet(study.folder / "scores.parquet").sort_values("row")


def simulated(given):
    return pd.concat([table for name, table in given.items() if name != "data.parquet"])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    fit = {"study": "study", "variable": "flat", "bins": [0, 0.2, 1], "unblind": True}
    others = {"apply": {"scored": {"study": "study", "files": "b.parquet"}}, "template_fits": {"fit": fit}}
    return run_study(tmp_path_factory.mktemp("uniform"), OPTIONS, files(), **others)


def test_only_the_transformed_model_takes_the_spectators(study):
    features = {name: mvaflow.load(study.folder, name).features for name in OPTIONS["classifiers"]}
    assert features["plain"] == features["loss"] == ("tau21", "width")
    assert features["flat"] == ("tau21", "width", "m", "log(pt)")
    assert set(study.summary["classifiers"]["flat"]["importance"]) == {"tau21", "width"}
    with pytest.raises(InputError, match="flat needs the column 'mass'"):
        study.predict("flat", files()["b.parquet"].drop(columns="mass"))


def test_the_other_classifiers_stay_as_they_are(study, tmp_path):
    alone = run_study(tmp_path, OPTIONS | {"classifiers": {"plain": BDT}}, files())
    assert alone.summary["classifiers"]["plain"] == study.summary["classifiers"]["plain"]


def test_load_and_apply_give_each_event_its_held_out_score(study):
    table, applied = scores_of(study), pd.read_parquet(study.folder.parent / "scored/scores/b.parquet")
    for name in ("flat", "loss"):
        np.testing.assert_allclose(study.predict(name, simulated(files())), table[name], atol=1e-12)
        np.testing.assert_allclose(applied[name], table[name][~table.is_signal], atol=1e-12)
        assert study.summary["classifiers"][name]["background_efficiency"]["value"] == pytest.approx(
            0.2, abs=0.04
        )


def test_a_variation_of_the_spectator_alone_moves_the_scores(study):
    background, figures = files()["b.parquet"], study.summary["classifiers"]
    before, after = (
        study.true_efficiency("flat", figures["flat"]["cut"], background.assign(mass=k * background.mass))
        for k in (1, 1.2)
    )
    assert abs(after - before) > 0.01
    assert figures["flat"]["variations"]["scale"]["background_efficiency"]["value"] == pytest.approx(
        after - before
    )
    assert figures["plain"]["variations"]["scale"]["background_efficiency"]["value"] == 0


def test_the_templates_and_the_data_get_the_spectators(study):
    workspace, given = study.read("../fit/workspace.json"), files()

    def counts(events):
        return np.histogram(study.predict("flat", events), [0, 0.2, 1])[0]

    assert workspace["observations"][0]["data"] == counts(given["data.parquet"]).tolist()
    template = next(s for s in workspace["channels"][0]["samples"] if s["name"] == "background")
    background = given["b.parquet"]
    assert template["data"] == pytest.approx(counts(background) / 2)
    shape = next(m["data"] for m in template["modifiers"] if m["type"] == "histosys")
    shift = (counts(background.assign(mass=1.2 * background.mass)) - counts(background)) / 2
    assert np.subtract(shape["hi_data"], template["data"]) == pytest.approx(shift, rel=0.2)


def test_the_exports(study, tmp_path):
    model, events = mvaflow.load(study.folder, "flat"), simulated(files())[::20]
    x = np.column_stack([events.tau21, events.width, events.mass / 1000, np.log(events.pt)])
    x[:5, 2], x[5:8, 3], x[8, 2], x[9, 3], x[10, 1] = np.nan, np.nan, -5, 100, np.nan
    expected = model.predict(x)
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(run_onnx(model, x)["score"], expected, atol=1e-9)
    np.testing.assert_allclose(
        run_cpp(tmp_path, {"flat": (model, x, None)})["flat"]["score"], expected, atol=1e-9
    )


def test_the_report(study):
    stored = {path.name: path for path in study.folder.iterdir()}
    results = study_results("classification", "study", Classification.model_validate(OPTIONS), stored)
    shown = unmarked(section(results))
    (table,) = (table for table in tables_in(shown) if table.name == "uniformity")
    assert [row[:5] for row in table.rows] == [
        ["flat", "background", "m, log(pt)", "quantiles", 0.9],
        ["loss", "background", "m", "loss", 10],
    ]
    assert any("the classifier uniform_in: [m]," in line for line in shown.attention)
    drawn = plots.figures(results, results.read("curves.json", Curves))
    assert [plot.name for plot in drawn] == ["uniformity", "uniformity-cost"]


def test_the_report_warns_of_a_tight_cut_and_of_a_weak_strength_in_a_gap(study):
    stored = {path.name: path for path in study.folder.iterdir()}
    results = study_results("classification", "study", Classification.model_validate(OPTIONS), stored)
    flat = results.summary.classifiers["flat"]
    by_cut = {"0.5": Measurement(0.01, 0.01), "0.01": Measurement(0.3, 0.05)}
    flat = replace(
        flat,
        uniformity=replace(flat.uniformity, non_uniformity=by_cut["0.5"], by_efficiency=by_cut),
        info=flat.info | {"uniformity": flat.info["uniformity"] | {"gap": "1 < m < 2"}},
    )
    tight, weak = map(unmarked, uniformity_attention({"flat": flat}))
    assert "at the cut that keeps 1%: the background efficiency varies by (30 ± 5)%" in tight
    assert "in 1 < m < 2. With a strength of 0.9, flat is not flat there" in weak


def test_models_of_other_studies_as_the_spectator_and_with_one(study, tmp_path):
    fisher = {"method": "fisher"}
    first = SAMPLES | {"features": ["mass", "n_tracks"], "split": {"folds": 2}, "classifiers": {"f": fisher}}
    second = first | {
        "define": {"first": {"study": "first"}},
        "features": ["tau21", "width"],
        "spectators": ["first"],
        "classifiers": {"f": fisher | {"uniform_in": "first"}},
    }
    third = first | {"define": {"second": {"study": "second"}}, "features": ["second", "pt"]}
    given = files(3000)
    chain = run_study(
        tmp_path, None, given, classification={"first": first, "second": second, "study": third}
    )
    for name in ("second", "study"):
        table = pd.read_parquet(chain.folder.parent / name / "scores.parquet").sort_values("row")
        np.testing.assert_allclose(
            mvaflow.load(chain.folder.parent / name).predict(simulated(given)), table.f
        )


def test_each_category_is_flat_at_each_point_of_a_parameter(tmp_path):
    given = {name: t.assign(odd=np.where(t.n_tracks % 2, "yes", "no")) for name, t in files(16_000).items()}
    signal = given.pop("s.parquet")
    given = {"a.parquet": signal[::2], "c.parquet": signal[1::2].assign(width=lambda t: 2 * t.width)} | given
    options = {
        "signal": [{"files": f"{name}.parquet", "define": {"mX": m}} for name, m in (("a", 1), ("c", 2))],
        "background": {"files": "b.parquet"},
        "parameter": "mX",
        "categories": {"soft": "pt < 380", "hard": "pt >= 380"},
        "features": ["tau21", "width", "odd"],
        "categorical": ["odd"],
        **{key: OPTIONS[key] for key in ("split", "working_points")},
        "spectators": ["mass"],
        "classifiers": {
            "flat": BDT | {"uniform_in": "mass"},
            "loss": BDT
            | {"uniform_in": "mass", "uniform_by": "loss", "uniform_strength": 100, "n_estimators": 50},
        },
    }
    study = run_study(tmp_path, options, given)
    table, fresh = scores_of(study), jets(100_000, np.random.default_rng(5))[::2].sort_values("mass")
    fresh["odd"] = np.where(fresh.n_tracks % 2, "yes", "no")
    for point in (1, 2):
        for name, most in (("flat", 0.08), ("loss", 0.15)):
            model = mvaflow.load(study.folder, name).at(point)
            np.testing.assert_allclose(model.predict(simulated(given)), table[f"{name}_{point}"], atol=1e-12)
            scores = model.predict(fresh)
            for category in (scores[fresh.pt < 380], scores[fresh.pt >= 380]):
                passed = category > np.median(category)
                assert np.std([part.mean() for part in np.array_split(passed, 8)]) / 0.5 < most
    model = mvaflow.load(study.folder, "flat")
    x = np.column_stack(
        [
            fresh[["tau21", "width"]],
            fresh.odd == "yes",
            fresh.pt >= 380,
            fresh.mass,
            np.linspace(1, 2, len(fresh)),
        ]
    )
    np.testing.assert_allclose(run_onnx(model, x[::500])["score"], model.predict(x[::500]), atol=1e-9)


def test_a_name_must_be_a_spectator_and_a_number(tmp_path):
    flat = {"classifiers": {"f": {"method": "fisher", "uniform_in": "mass"}}}
    with pytest.raises(ValidationError, match="'mass' is no spectator or feature"):
        Classification.model_validate(SAMPLES | flat)
    classes = {"classes": {name: {"files": f"{name}.csv"} for name in "abc"}, "features": ["mass"]}
    with pytest.raises(ValidationError, match=r"uniform_in is for signal against background"):
        Classification.model_validate(classes | flat)
    text = {name: table.assign(mass="heavy") for name, table in files(400).items()}
    with pytest.raises(InputError, match="mass is text"):
        run_study(tmp_path, SAMPLES | flat | {"spectators": ["mass"]}, text)


def test_data_without_the_spectator_are_refused(tmp_path):
    given = files(1000)
    given["data.parquet"] = given["data.parquet"].drop(columns="mass")
    flat = {"classifiers": {"f": {"method": "fisher", "uniform_in": "mass"}}, "spectators": ["mass"]}
    with pytest.raises(InputError, match="the data have no mass"):
        run_study(tmp_path, SAMPLES | flat | {"data": OPTIONS["data"]}, given)

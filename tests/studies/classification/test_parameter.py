"""A study with a `parameter`: its training set, its table of scores, and its model on new events."""

import json
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from typer.testing import CliRunner

import mvaflow
from mvaflow.cli import app
from mvaflow.config.parameter import Parameter
from mvaflow.errors import InputError
from mvaflow.events.parameter import with_parameter
from mvaflow.events.sample import TrainingSet
from mvaflow.report.stored import tables_in
from mvaflow.studies.classification.options import Classification
from mvaflow.studies.classification.points.plots import figures
from mvaflow.studies.classification.points.report import section
from mvaflow.studies.shared.present import study_results
from tests.closure.harness import run_study
from tests.closure.test_parameter import events, files, options
from tests.models.export.runners import run_cpp, run_onnx
from tests.report.reading import unmarked

SMALL = {"bdt": {"method": "gradient_boosting", "n_estimators": 8}}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    few = {name: table[::5] for name, table in files(np.random.default_rng(2)).items()}
    apply = {"scored": {"study": "study", "files": "b.parquet", "parameter": [300, 450]}}
    given = options(split={"folds": 3}, classifiers=SMALL)
    return run_study(tmp_path_factory.mktemp("parameter"), given, few, apply=apply)


def test_each_class_has_the_same_weight_at_each_point():
    rng = np.random.default_rng(0)
    sample = np.repeat([0, 1, 2, 3, 4], [900, 30, 70, 3000, 12])
    weight = rng.choice([-1.0, 1, 1, 1, 2], len(sample)) * np.array([1, 5, 1, 1, 80])[sample]
    data = TrainingSet(("a",), rng.normal(size=(len(sample), 1)), (sample < 3).astype(np.int8), weight)
    drawn = with_parameter(data, sample, Parameter("m", [5.0, 0.1, 5.0, None, None]))
    assert drawn.features == ("a", "m")
    assert (drawn.x[sample < 3, 1] == np.array([5, 0.1, 5])[sample[sample < 3]]).all()
    for label in (0, 1):
        totals = [drawn.weight[(drawn.y == label) & (drawn.x[:, 1] == m)].sum() for m in (0.1, 5)]
        assert totals == pytest.approx([weight[data.y == label].sum() / 2] * 2)
    assert np.count_nonzero(drawn.x[sample == 4, 1] == 5) == 6  # Even a small sample is shared out evenly.


def test_no_figure_stands_outside_its_point(study):
    assert study.summary.keys() == {"parameter", "central", "points", "classifiers"}
    assert all(figures.keys() == {"parameter"} for figures in study.summary["classifiers"].values())
    yields = {point: own["yields"]["signal"] for point, own in study.summary["points"].items()}
    assert yields == pytest.approx({"300": 400, "400": 40, "500": 10})
    for point, cuts in study.read("cuts.json").items():
        assert cuts["bdt"]["cut"][0] == mvaflow.load(study.folder).at(float(point)).working_points["half"]


def test_the_report_names_the_point_of_every_figure(study):
    stored = {path.name: path for path in study.folder.iterdir()}
    given = Classification.model_validate(options(split={"folds": 3}, classifiers=SMALL))
    results = study_results("classification", "study", given, stored)
    shown = unmarked(section(results))
    of_figures = [table for table in tables_in(shown) if "Classifier" in table.columns]
    assert {"ranking", "significance", "variations"} <= {table.name for table in of_figures}
    for table in of_figures:
        assert {row[table.columns.index("mX")] for row in table.rows} in ({"400"}, {"300", "400", "500"})
    assert list(shown.explorer.classifiers) == ["bdt for mX = 400"]
    titles = {plot.name: plot.figure.get_suptitle() for plot in islice(figures(results), 4)}
    assert titles == {"parameter": "", "parameter-roc": "", "roc": "mX = 400", "purity": "mX = 400"}


def test_an_event_gets_its_held_out_score_at_every_value(study):
    table = pd.read_parquet(study.folder / "scores.parquet").sort_values("row")
    names = ("x300", "x400", "x500", "b")
    inputs = pd.concat([pd.read_parquet(study.folder.parents[1] / f"{name}.parquet") for name in names])
    model = mvaflow.load(study.folder)
    for mass in (300, 400, 500):
        np.testing.assert_allclose(model.at(mass).predict(inputs), table[f"bdt_{mass}"], atol=1e-12)
        np.testing.assert_allclose(model.predict(inputs.assign(mX=mass)), table[f"bdt_{mass}"], atol=1e-12)
    applied = pd.read_parquet(study.folder.parent / "scored" / "scores" / "b.parquet")
    assert list(applied) == ["bdt_300", "bdt_450"]
    np.testing.assert_allclose(applied.bdt_300, table.bdt_300[table["sample"] == "background"], atol=1e-12)
    np.testing.assert_allclose(applied.bdt_450, model.at(450).predict(inputs[-len(applied) :]))


def test_the_exports_take_a_value(study, tmp_path):
    model, rng = mvaflow.load(study.folder), np.random.default_rng(3)
    known = pd.read_parquet(study.folder.parents[1] / "b.parquet")[:200]
    x = np.column_stack([pd.concat([known, events(rng, 200)])[["m", "a"]], rng.uniform(300, 500, 400)])
    beyond = np.vstack([x, [400, 0, 501]])
    cases = {"free": (model, beyond, None), "fixed": (model.at(333), np.ascontiguousarray(x[:, :2]), None)}
    expected = {"free": np.append(model.predict(x), np.nan), "fixed": model.at(333).predict(x[:, :2])}
    compiled = run_cpp(tmp_path, cases)
    for name, (predictor, given, _) in cases.items():
        np.testing.assert_allclose(run_onnx(predictor, given)["score"], expected[name], atol=1e-10)
        np.testing.assert_allclose(compiled[name]["score"], expected[name], atol=1e-10)
    assert "half_at_300" in (tmp_path / "free.h").read_text()


def test_a_value_is_needed_and_must_lie_among_the_points(study, tmp_path):
    model, new = mvaflow.load(study.folder), events(np.random.default_rng(4), 5)
    with pytest.raises(InputError, match="needs a value of mX"):
        model.predict(new)
    with pytest.raises(InputError, match="from 300 to 500, and can say nothing at 600"):
        model.at(600)
    with pytest.raises(InputError, match="nothing at nan"):
        model.predict(new.assign(mX=np.nan))
    assert model.at(350).working_points == {}
    new.to_csv(tmp_path / "new.csv", index=False)
    command = ["apply", str(study.folder), str(tmp_path / "new.csv"), "-o", str(tmp_path / "out.csv")]
    assert "--parameter" in str(CliRunner().invoke(app, command).exception)
    assert CliRunner().invoke(app, [*command, "--parameter", "350"]).exit_code == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv").bdt, model.at(350).predict(new))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": ["m - mX"]}, "the background has no mX"),
        ({"define": {"r": "m / mX"}, "features": ["r"]}, "the background has no mX"),
        ({"define": {"mX": 3}}, "in each signal sample"),
        ({"background": {"files": "b.parquet", "yield": 1, "define": {"mX": 0}}}, "used at every value"),
        ({"parameter": "mY"}, "X300 needs its value as a number"),
        ({"signal": options()["signal"][:1]}, "they have 1"),
        ({"scan": {}}, "does not go with parameter"),
    ],
)
def test_what_makes_no_sense_is_refused(change, message):
    with pytest.raises(ValidationError, match=message):
        Classification.model_validate(json.loads(json.dumps(options() | change)))


def test_signal_points_are_not_added_up_by_mistake():
    def check(**change):
        Classification.model_validate(options() | change).check_uses({})

    check()
    check(parameter=None, variations={"slope": {"weight_factor": "mX / 400", "samples": ["signal"]}})
    with pytest.raises(ValueError, match="write 'parameter: mX'"):
        check(parameter=None)


def test_a_point_without_test_events_is_named(tmp_path):
    few = {name: table[:200].assign(w=1) for name, table in files(np.random.default_rng(2)).items()}
    with pytest.raises(InputError, match="mX = 400: There are no signal events in the"):
        run_study(tmp_path, options(classifiers=SMALL), few | {"x400.parquet": few["x400.parquet"][:1]})

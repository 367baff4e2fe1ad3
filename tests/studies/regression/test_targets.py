"""Several targets in one study."""

import numpy as np
import pandas as pd
import pytest

import mvaflow
from mvaflow.errors import InputError
from mvaflow.jsonfiles import read_json
from mvaflow.models.export.onnx_graph import to_onnx
from tests.report.reading import page_text

BASE = {"events": {"files": "events.parquet", "weight": "w"}, "features": ["a", "b"]}
LINEAR = {"linear": {"method": "linear"}}
TREES = {"method": "gradient_boosting", "n_estimators": 20, "max_depth": 2}


@pytest.fixture
def events(tmp_path):
    rng = np.random.default_rng(0)
    a, b, u, v = rng.normal(size=(4, 600))
    table = pd.DataFrame({"a": a + 10, "b": b, "E": 10 + a + 0.3 * u, "x": b + 0.2 * v})
    table.assign(w=np.where(rng.random(600) < 0.05, -1.0, 1.0)).to_parquet(tmp_path / "events.parquet")
    return table


def test_each_target_gets_what_it_would_get_alone(run_config, events):
    def study(target, formula, baseline):
        regressors = {
            "raw": {"method": "formula", "formula": formula},
            "bdt": TREES | {"baseline": baseline, "interval": True},
        }
        return BASE | {"target": target, "regressors": regressors, "split": {"folds": 2}}

    studies = {
        "both": study(["E", "2*x"], {"E": "a", "2*x": "2*b"}, {"E": "a"}),
        "E": study("E", "a", "a"),
        "2_x": study("2*x", "2*b", None),
    }
    results = run_config({"regression": studies})
    both, model = read_json(results / "both/summary.json"), mvaflow.load(results / "both", "bdt")
    scores, outputs = pd.read_parquet(results / "both/scores.parquet"), model.outputs(events)
    for column, (target, name) in enumerate([("E", "E"), ("2*x", "2_x")]):
        alone, own = read_json(results / name / "summary.json"), mvaflow.load(results / name, "bdt")
        assert {key: found["targets"][target] for key, found in both["regressors"].items()} == alone[
            "regressors"
        ]
        assert both["targets"][target].items() <= alone.items()
        assert read_json(results / "both/curves.json")[target] == read_json(results / name / "curves.json")
        assert np.array_equal(model.predict(events)[:, column], own.predict(events))
        assert np.array_equal(outputs[f"{name}_high"], own.outputs(events)["high"])
        single = pd.read_parquet(results / name / "scores.parquet")
        assert np.array_equal(scores[[f"target_{name}", f"bdt_{name}_low"]], single[["target", "bdt_low"]])
    assert model.predict(events).shape == (600, 2)
    assert [found["residuals"] for found in both["targets"].values()] == ["relative", "absolute"]


def test_apply_define_and_the_export(run_config, events):
    second = {"define": {"x_hat": {"study": "both", "output": "x"}}, "features": ["x_hat"], "target": "x"}
    both = BASE | {"target": ["E", "x"], "regressors": LINEAR, "split": {"folds": 2}}
    results = run_config(
        {
            "regression": {"both": both, "second": BASE | second | {"regressors": LINEAR}},
            "apply": {"applied": {"study": "both", "files": "events.parquet"}},
        }
    )
    model = mvaflow.load(results / "both")
    expected = model.predict(events)
    assert np.std(expected - events[["E", "x"]].to_numpy(), axis=0) == pytest.approx([0.3, 0.2], rel=0.1)
    applied = pd.read_parquet(results / "applied/scores/events.parquet")
    assert applied[["linear_E", "linear_x"]].to_numpy() == pytest.approx(expected)
    assert mvaflow.load(results / "second").predict(events) == pytest.approx(expected[:, 1], abs=0.1)
    session = pytest.importorskip("onnxruntime").InferenceSession(to_onnx(model))
    exported = session.run(["E", "x"], {"features": events[["a", "b"]].to_numpy()})
    assert np.column_stack(exported) == pytest.approx(expected)


def test_the_report_has_each_targets_plots_and_tables(run_config, events):
    options = {"regressors": LINEAR, "residuals": {"E": "absolute"}, "learning_curve": False, "profiles": []}
    results = run_config({"regression": {"both": BASE | options | {"target": ["E", "x"]}}}, present=True)
    report = page_text(results)
    assert "linear estimates E with an RMSE" in report
    assert "linear estimates x with an RMSE" in report
    assert {"E-residuals", "x-residuals"} <= {path.stem for path in (results / "both/plots").iterdir()}
    tables = {path.stem for path in (results / "both/tables").iterdir()}
    assert {"E-resolution", "x-resolution", "residual-correlations"} <= tables


def test_a_list_of_one_target_has_the_form_of_a_list(run_config, events):
    results = run_config({"regression": {"one": BASE | {"target": ["E"], "regressors": LINEAR}}})
    assert list(read_json(results / "one/summary.json")["regressors"]["linear"]["targets"]) == ["E"]
    assert mvaflow.load(results / "one").predict(events).shape == (600, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": ["E", "E"]}, "target"),
        ({"target": ["E", "b"]}, "the target b is given away"),
        ({"target": ["E + x", "E - x"]}, "both have an output named E_x"),
        ({"residuals": {"y": "absolute"}}, "residuals: 'y' is no target"),
        ({"residuals": "relative"}, "target x: 'residuals: relative' needs a target above zero"),
        ({"regressors": {"f": {"method": "formula", "formula": "a"}}}, "say which target"),
        ({"regressors": {"f": {"method": "formula", "formula": {"E": "a"}}}}, "none for the target x"),
        ({"regressors": {"f": {"method": "linear", "baseline": {"E": "x"}}}}, "regressors.f.baseline"),
        ({"regressors": {"f": {"method": "linear", "search": {"baseline": ["a", "b"]}}}}, "a single target"),
    ],
)
def test_refusals(run_config, events, change, message):
    with pytest.raises(InputError, match=message):
        run_config({"regression": {"both": BASE | {"target": ["E", "x"], "regressors": LINEAR} | change}})

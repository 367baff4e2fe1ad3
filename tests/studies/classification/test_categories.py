"""A study with `categories`: its normalisation, its refusals, and its model on new events."""

import numpy as np
import pandas as pd
import pytest

import mvaflow
from mvaflow.errors import InputError
from tests.closure import test_parameter as resonance
from tests.closure.harness import assert_closes, run_study
from tests.closure.test_categories import CATEGORIES, events, files, options
from tests.models.export.runners import run_cpp, run_onnx

FEW = files(np.random.default_rng(2), 600)
PLAIN = {"working_points": {}, "cut": None, "variations": {}}


def test_the_samples_are_normalised_before_they_are_split(tmp_path):
    study = run_study(tmp_path, options(**PLAIN, split={"folds": 2}), FEW)
    whole = study.summary["classifiers"]["fisher"]
    for side, total in (("signal", 100), ("background", 10_000)):
        table = FEW[f"{side}.parquet"]
        for name, condition in CATEGORIES.items():
            expected = total * table.query(condition).w.sum() / table.w.sum()
            assert study.summary["categories"][name]["yields"][side] == pytest.approx(expected)
        parts = [own[f"{side}_yield"]["value"] for own in whole["categories"].values()]
        assert sum(parts) == pytest.approx(whole[f"{side}_yield"]["value"])
    assert list(whole["categories"]["soft"]["info"]["coefficients"]) == ["a"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"categories": {"a": "pt < 1", "b": "pt > 2"}}, r"events of signal are in none of the categories"),
        ({"categories": {"a": "b < 0", "b": "b >= 0"}}, r"in none of the categories \(a and b\)"),
        ({"categories": {"a": "pt < 1", "b": "pt > 9", "c": "pt > 0.5"}}, r"at once \(a and c\)"),
        ({"categories": {"a": "pt >= 0", "b": "pt < 0"}}, "categories.b: no selected event is in it"),
        (
            {
                "define": {"jet": "1*pt"},
                "categories": {"a": "pt < 1", "b": "jet >= 1"},
                "variations": {"jes": {"features": {"jet": "1.1*pt"}}},
            },
            "variations.jes: .* in several categories",
        ),
        ({"features": ["b"]}, "categories.soft: none of its training events has a value"),
        ({"define": {"category_code": "1"}}, "categories need the name category_code"),
    ],
)
def test_no_event_is_dropped_or_counted_twice(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        run_study(tmp_path, options(**PLAIN | change), FEW)


def test_with_a_parameter_and_folds_the_model_gives_the_scores_of_the_study(tmp_path):
    rng = np.random.default_rng(3)
    tables = {
        name: t[::5].assign(n=rng.integers(1, 4, len(t[::5]))) for name, t in resonance.files(rng).items()
    }
    given = resonance.options(
        categories={"one": "n == 1", "more": "n > 1"},
        classifiers={"bdt": {"method": "gradient_boosting", "n_estimators": 8}},
        split={"folds": 2},
    )
    study = run_study(tmp_path, given, tables)
    model, inputs = mvaflow.load(study.folder), pd.concat(tables.values())
    scores = pd.read_parquet(study.folder / "scores.parquet").sort_values("row")
    np.testing.assert_allclose(model.at(500).predict(inputs), scores.bdt_500, atol=1e-12)
    quoted = study.summary["classifiers"]["bdt"]["parameter"]["500"]["categories"]["more"]
    assert quoted["cut"] == model.at(500).working_points["half in more"]
    passed = (
        (scores["sample"] == "X500").to_numpy() & (inputs.n > 1) & (scores.bdt_500.to_numpy() > quoted["cut"])
    )
    assert quoted["signal_yield"]["value"] == pytest.approx(scores.weight[passed.to_numpy()].sum())

    with pytest.raises(InputError, match="entry 1, which is in none of the categories"):
        model.at(500).predict(inputs[:2].assign(n=[1, 0]))
    x = np.column_stack([inputs[::20][["m", "a"]], inputs[::20].n > 1, np.zeros(len(inputs[::20]))])
    x[:, 3] = rng.uniform(300, 500, len(x))
    expected, x = np.append(model.predict(x), np.nan), np.vstack([x, [400, 0, -1, 400]])
    np.testing.assert_allclose(run_onnx(model, x)["score"], expected, atol=1e-10)
    np.testing.assert_allclose(run_cpp(tmp_path, {"m": (model, x, None)})["m"]["score"], expected, atol=1e-10)


def test_many_classes_in_categories(tmp_path):
    rng = np.random.default_rng(4)

    def drawn(n):
        return {
            "s": events(rng, n, True),
            "b": events(rng, n, False),
            "c": events(rng, n, False).eval("a = a - 3"),
        }

    given = {key: options()[key] for key in ("features", "categories", "classifiers", "variations")}
    given["classes"] = {name: {"files": f"{name}.parquet", "weight": "w"} for name in "sbc"}
    study = run_study(tmp_path, given, {f"{name}.parquet": table for name, table in drawn(4000).items()})
    model, whole = mvaflow.load(study.folder), study.summary["classifiers"]["fisher"]
    for label, (name, table) in enumerate(drawn(20_000).items()):
        for category, condition in CATEGORIES.items():
            true = np.mean(model.predict(table.query(condition)).argmax(axis=1) == label)
            assert_closes(
                whole["categories"][category]["classes"][name]["efficiency"], true, largest_error=0.04
            )
    x = np.array([[0.5, np.nan, 0], [0.5, 1, 1]])
    np.testing.assert_allclose(np.column_stack(list(run_onnx(model, x).values())), model.predict(x))


def test_each_category_searches_for_its_own_options(tmp_path):
    tree = {"method": "tree", "search": {"max_depth": [1, 2]}}
    study = run_study(tmp_path, options(classifiers={"tree": tree}, variations={}), FEW)
    parts = study.summary["classifiers"]["tree"]["categories"]
    losses = [own["info"]["search"]["trials"][0]["loss"]["value"] for own in parts.values()]
    assert losses[0] != losses[1]
    assert [own["working_point"] for own in parts.values()] == ["half", "half"]


def test_data_in_no_category_are_refused(tmp_path):
    data = events(np.random.default_rng(5), 50, False)
    data.loc[:2, "pt"] = np.nan
    with pytest.raises(InputError, match="3 of the selected events of data are in none of the categories"):
        run_study(tmp_path, options(**PLAIN, data={"files": "data.parquet"}), FEW | {"data.parquet": data})

"""A reweighting's options, and its factor in other studies, in `apply` and in the exports."""

import numpy as np
import pandas as pd
import pytest

import mvaflow
from mvaflow.errors import InputError
from mvaflow.events.storage import load_events
from mvaflow.jsonfiles import read_json
from mvaflow.models.base import predict
from mvaflow.models.export.onnx_graph import to_onnx

STUDY = {
    "original": {"files": "mc.parquet", "yield": 50},
    "target": {"files": "data.parquet"},
    "features": ["a", "b"],
    "split": {"folds": 3},
}


@pytest.fixture
def mc(tmp_path):
    rng = np.random.default_rng(0)
    for name, mean in (("signal", 1.0), ("data", 0.5), ("mc", 0.0)):
        events = pd.DataFrame(rng.normal(mean, 1, (900, 2)), columns=["a", "b"])
        events.loc[::10, "b"] = np.nan
        events.to_parquet(tmp_path / f"{name}.parquet")
    return events


def test_every_use_gives_an_event_the_factor_of_the_fold_that_never_saw_it(run_config, mc):
    search = {
        "signal": {"files": "signal.parquet"},
        "background": {"files": "mc.parquet", "weight": "2 * f"},
        "define": {"f": {"study": "shift"}},
        "features": "*",
        "classifiers": {"fisher": {"method": "fisher"}},
        "variations": {"unweighted": {"weight": "1 / f", "samples": "background"}},
    }
    results = run_config(
        {
            "reweighting": {"shift": STUDY},
            "classification": {"search": search},
            "apply": {"applied": {"study": "shift", "files": "mc.parquet"}},
        }
    )
    model = mvaflow.load(results / "shift")
    folds = pd.read_parquet(results / "shift/scores.parquet").sort_values("row").fold[:900]
    by_fold = np.array([predict(fold.model, mc.to_numpy()) for fold in model.folds])
    expected = by_fold[folds, np.arange(900)]
    assert np.ptp(by_fold, axis=0).mean() > 0.02
    assert model.predict(mc) == pytest.approx(expected)
    assert pd.read_parquet(results / "applied/scores/mc.parquet").factor.to_numpy() == pytest.approx(expected)

    used = next(events for events in map(load_events, results.glob("store/events/*")) if events.two_classes)
    assert used.weight[used.y == 0] == pytest.approx(2 * expected)
    assert used.features == ("a", "b")
    assert read_json(results / "shift/summary.json")["total_after"] == pytest.approx(50)
    assert "unweighted" in read_json(results / "search/summary.json")["classifiers"]["fisher"]["variations"]

    session = pytest.importorskip("onnxruntime").InferenceSession(to_onnx(model))
    assert session.run(["factor"], {"features": mc.to_numpy()})[0].ravel() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"split": {"test": 0.5}}, "split.test"),
        ({"max_factor": 1}, "max_factor"),
        (
            {"target": {"files": "data.parquet", "test_files": "signal.parquet"}},
            "list test_files under files",
        ),
        ({"target": {"files": "data.parquet", "weight": "-1"}}, "900 target events sum to -900"),
        ({"target": {"files": "mc.parquet"}}, "in both original and target"),
        ({"target": {"files": "mc.parquet", "weight": "3"}}, "in both original and target"),
        ({"target": [{"files": "data.parquet"}, {"files": "signal.parquet", "yield": 3}]}, "has no yield"),
        (
            {
                "target": {"files": "data.parquet", "selection": "a > 1"},
                "original": {"files": "mc.parquet", "selection": "a < 1"},
            },
            "do not overlap in a",
        ),
    ],
)
def test_refusals(run_config, mc, change, message):
    with pytest.raises(InputError, match=message):
        run_config({"reweighting": {"shift": STUDY | change}})

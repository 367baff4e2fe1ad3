import json

import numpy as np
import pandas as pd
import pytest

from mvaflow.errors import InputError

CLASSES = {
    "signal": {"generate": "gaussian", "n_events": 200, "parameters": {"mean": [6, -4, 2]}},
    "background": {"generate": "gaussian", "n_events": 600},
    "features": ["x1", "x2", "x3"],
}


@pytest.fixture
def run(run_config):
    def run(study, **options):
        folder = run_config({"unsupervised": {"study": study}}, **options) / "study"
        return folder, json.loads((folder / "summary.json").read_text())

    return run


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=600)
    a, b = rng.normal(size=(2, 600)) + 8 * np.array([kind == 1, kind == 2])
    columns = {"a": 1e-12 * a, "b": 1e12 * b, "copy": 1e12 * b, "flat": 2.5, "w": rng.uniform(0.5, 2, 600)}
    frame = pd.DataFrame(columns | {"kind": np.array(["e", "<b>mu", "_tau"])[kind]})
    frame.loc[::20, "a"] = np.nan
    frame.to_parquet(tmp_path / "events.parquet")
    return frame


def test_two_classes_from_config_to_report(run):
    folder, summary = run(CLASSES | {"anomaly_reference": "background"}, present=True)
    for method in ("kmeans", "mixture"):
        assert summary[method]["n_clusters"] == 2
        assert summary[method]["agreement"]["adjusted_rand"]["value"] > 0.97
        assert summary[method]["clusters"][1]["centre"]["x1"] == pytest.approx(6, abs=0.25)
    assert summary["pca"]["components"][0]["between_labels"] > 0.8
    assert summary["anomaly"]["labels"]["signal"]["auc"]["value"] > 0.999
    assert summary["anomaly"]["labels"]["background"]["flagged"]["value"] == pytest.approx(0.01, abs=0.002)
    events = pd.read_parquet(folder / "scores.parquet")
    assert (events.label == np.repeat(["signal", "background"], [200, 600])).all()
    assert events.anomaly.idxmax() == summary["anomaly"]["strangest"][0]["row"]
    assert {path.stem for path in folder.glob("plots/*.png")} == {
        "components",
        "clusters",
        "number-of-clusters",
        "anomaly",
    }
    assert "A Gaussian mixture finds 2 clusters" in (folder.parent / "report.html").read_text()


def test_awkward_features_and_labels_that_only_judge(run, table):
    study = {"events": {"files": "events.parquet", "weight": "w"}, "features": ["a", "b", "copy", "flat"]}
    folder, summary = run(study | {"label": "kind"})
    labelled = pd.read_parquet(folder / "scores.parquet")
    assert summary["constant_features"] == ["flat"]
    assert summary["mixture"]["n_clusters"] == summary["kmeans"]["n_clusters"] == 3
    assert summary["mixture"]["agreement"]["purity"]["value"] > 0.97
    with np.load(folder / "parameters.npz") as stored:
        scores = (
            (table[stored["features"]].to_numpy() - stored["centre"]) / stored["scale"] @ stored["pca_axes"]
        )
    np.testing.assert_allclose(scores[1:20], labelled[["pc1", "pc2"]][1:20], atol=1e-9)

    study["events"]["weight"] = "1000 * w"
    folder, summary = run(study, threads=2)
    assert "agreement" not in summary["mixture"]
    unlabelled = pd.read_parquet(folder / "scores.parquet").drop(columns="weight")
    pd.testing.assert_frame_equal(unlabelled, labelled.drop(columns=["label", "weight"]))


def test_clustered_negative_weights_make_no_cluster(run):
    sample = {
        "generate": "gaussian",
        "n_events": 1500,
        "weight": "weight",
        "parameters": {"negative_fraction": 0.2},
    }
    far = sample | {"parameters": {"mean": [9, 9, 9], "negative_fraction": 0.0}, "weight": None}
    _, summary = run({"signal": far, "background": sample, "features": ["x*"]})
    assert summary["mixture"]["n_clusters"] == 2
    assert list(summary["mixture"]["clusters"][1]["centre"].values()) == pytest.approx([0, 0, 0], abs=0.15)


def test_forty_events_with_one_feature_or_a_hundred(run):
    wide = {"generate": "gaussian", "n_events": 20, "parameters": {"n_features": 100}}
    _, summary = run({"signal": wide, "background": wide, "features": ["x*"]})
    assert summary["mixture"]["n_clusters"] == 1
    assert np.count_nonzero(np.array(summary["pca"]["variances"]) > 1e-9) == 39
    narrow = {"events": {"generate": "calorimeter", "n_events": 40}, "features": ["s1"], "n_clusters": 3}
    folder, summary = run(narrow | {"standardise": False}, present=True)
    assert summary["mixture"]["n_clusters"] == summary["kmeans"]["n_clusters"] == 3
    assert len(list(folder.glob("plots/*.png"))) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["flat"]}, "Every feature is constant"),
        ({"label": "w"}, "label takes 600 different values"),
        ({"split": {"test": 0.5}}, "split needs folds"),
        ({"anomaly_reference": "event"}, "there is no sample 'event'. Did you mean 'events'"),
        ({"events": {"files": "events.parquet", "test_files": "events.parquet"}}, "takes no test_files"),
    ],
)
def test_mistakes(run, table, options, message):
    with pytest.raises(InputError, match=message):
        run({"events": {"files": "events.parquet"}, "features": ["b"]} | options)


def test_wild_values_are_anomalies_and_do_not_hide_the_clusters(run, tmp_path):
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=600)
    events = pd.DataFrame({"a": rng.normal(10.0 * kind), "b": rng.normal(10.0 * kind), "kind": kind})
    events.loc[:1, "a"] = 1e6, -1e5
    events.to_parquet(tmp_path / "events.parquet")
    study = {"events": {"files": "events.parquet"}, "features": ["a", "b"], "label": "kind"}
    folder, summary = run(study)
    assert summary["pca"]["components"][0]["share"]["value"] > 0.95  # 0.98 without them.
    assert summary["kmeans"]["agreement"]["adjusted_rand"]["value"] > 0.97
    assert list(summary["clipped_features"]) == ["a"]
    scores, p = pd.read_parquet(folder / "scores.parquet"), np.load(folder / "parameters.npz")
    assert set(scores.anomaly.nlargest(2).index) == {0, 1}
    z = (np.clip(events[["a", "b"]].to_numpy(), p["low"], p["high"]) - p["centre"]) / p["scale"]
    assert (z @ p["pca_axes"])[:, 0] == pytest.approx(scores.pc1.to_numpy(), abs=1e-5)

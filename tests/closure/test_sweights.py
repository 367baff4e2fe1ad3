"""One file as both classes."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest, norm

from mvaflow.errors import InputError
from mvaflow.metrics.efficiency import efficiency
from mvaflow.metrics.roc import measure_auc
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.sweights import independence_p_values

BEST_AUC = norm.cdf(np.hypot(1, 0.5) / 2**0.5)


def weighted_events(rng, n_signal=2000, n_background=5000, width=0.12):
    """A peak on a flat background, with sWeights from a fit of the two yields."""
    is_signal = np.arange(n_signal + n_background) < n_signal
    n = len(is_signal)
    mass = np.where(is_signal, rng.normal(0, width, n), rng.uniform(-1, 1, n))
    densities, yields = np.column_stack([norm.pdf(mass, 0, width), np.full(n, 0.5)]), np.array([0.3, 0.7]) * n
    for _ in range(8):
        relative = densities / (densities @ yields)[:, None]
        covariance = np.linalg.inv(relative.T @ relative)
        yields += covariance @ (relative.sum(axis=0) - 1)
    sweights = relative @ covariance
    a, b = rng.normal(is_signal, 1), rng.normal(is_signal / 2, 1)
    return pd.DataFrame({"mass": mass, "a": a, "b": b, "sw_s": sweights[:, 0], "sw_b": sweights[:, 1]})


def study(features, background_weight="sw_b", **options):
    samples = {"signal": "sw_s", "background": background_weight}
    sides = {side: {"files": "data.csv", "weight": weight} for side, weight in samples.items()}
    return {"classification": {"s": sides | {"features": features} | options}}


def read(folder, name):
    return json.loads((folder / "results" / "s" / name).read_text())


def test_an_events_two_rows_share_a_fold_and_the_auc_is_the_true_one(tmp_path, run_config):
    weighted_events(np.random.default_rng(0)).to_csv(tmp_path / "data.csv", index=False)
    methods = {method: {"method": method} for method in ("fisher", "gradient_boosting")}
    run_config(study(["a", "b"], classifiers=methods, split={"folds": 3}, spectators=["mass"]))
    scores = pd.read_parquet(tmp_path / "results" / "s" / "scores.parquet")
    assert (scores.groupby("mass").fold.agg(["size", "nunique"]) == [2, 1]).all(axis=None)
    for figures in read(tmp_path, "summary.json")["classifiers"].values():
        assert figures["auc"]["value"] == pytest.approx(BEST_AUC, abs=3 * figures["auc"]["error"])
    described = read(tmp_path, "events.json")
    assert [tied["bond"] for tied in described["tied_rows"]] == ["entry"]
    assert min(described["independence"].values()) > 0.01


def test_a_feature_that_follows_the_fitted_variable_is_found(tmp_path, run_config):
    weighted_events(np.random.default_rng(1)).to_csv(tmp_path / "data.csv", index=False)
    run_config(study(["a", "b + 2*mass"], classifiers={"fisher": {"method": "fisher"}}))
    independent, dependent = read(tmp_path, "events.json")["independence"].values()
    assert dependent < 1e-6 < 0.01 < independent


@pytest.mark.parametrize(
    ("cut", "raised"),
    [("abs(mass) < 0.3", "signal"), ("mass > -0.8", "signal"), ("abs(mass) > 0.05", "background")],
)
def test_a_cut_on_the_fitted_variable_is_refused(tmp_path, run_config, cut, raised):
    weighted_events(np.random.default_rng(1)).to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(InputError, match=f"raises the yield of {raised} .* was fitted"):
        run_config(study(["a"], selection=["b > -1", cut]))


def test_a_cut_that_removes_only_background_keeps_the_signals_yield(tmp_path, run_config):
    events = weighted_events(np.random.default_rng(4))
    events.assign(good=(events.index < 4000) * 1).to_csv(tmp_path / "data.csv", index=False)
    run_config(study(["a"], selection="good == 1", classifiers={"fisher": {"method": "fisher"}}))
    for sample in read(tmp_path, "events.json")["samples"]:
        assert sample["yield"]["value"] == pytest.approx(2000, abs=3 * sample["yield"]["error"])


@pytest.mark.parametrize("weight", ["sw_s", "2 * sw_s + 1", "1"])
def test_the_same_events_need_weights_that_tell_the_classes_apart(tmp_path, run_config, weight):
    weighted_events(np.random.default_rng(2), 100, 200).to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(InputError, match=r"are in both signal and background.*sWeights"):
        run_config(study(["a"], weight))


def test_errors_cover_and_the_test_of_independence_is_calibrated():
    rng, pulls, p_values = np.random.default_rng(3), [], []
    for _ in range(300):
        events = weighted_events(rng, 500, 1500)
        sweights, n = events[["sw_s", "sw_b"]].to_numpy(), len(events)
        score, is_signal = np.tile(events.a + events.b / 2, 2), np.arange(2 * n) < n
        sampling = Sampling(sweights.T.ravel(), np.tile(np.arange(n), 2))
        auc = measure_auc(is_signal, score, sampling).auc
        kept = efficiency(score[is_signal] > 1.25, sampling.take(is_signal))
        pulls.append([(auc.value - BEST_AUC) / auc.error, (kept.value - 0.5) / kept.error])
        p_values += independence_p_values(events[["a", "b"]].to_numpy(), sweights).tolist()
    assert np.mean(pulls, axis=0) == pytest.approx(0, abs=0.2)
    assert np.std(pulls, axis=0) == pytest.approx(1, abs=0.12)
    assert kstest(p_values, "uniform").pvalue > 0.01

"""Reweighting: the stored factor against the true ratio, and against fresh events of the target."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import mvaflow
from tests.closure.harness import assert_closes, gaussian_events, run_study

SHIFT = np.array([0.6, 0.0])


def reweight(folder, original, target, present=False, **options):
    sides = {"original": original, "target": target}
    study = {
        side: {"files": f"{side}.parquet", "weight": "w" if "w" in events else None}
        for side, events in sides.items()
    }
    files = {f"{side}.parquet": events for side, events in sides.items()}
    study |= {"features": ["a", "b"], "split": {"folds": 3}} | options
    return run_study(folder, study, files, "reweighting", present)


def true_ratio(events):
    return np.exp(events[["a", "b"]].to_numpy() @ SHIFT - SHIFT @ SHIFT / 2)


def with_cancelling_events(rng, events, n, mean):
    """As sWeights or a generator's negative weights give: more events, whose weights add up to nothing."""
    more = gaussian_events(rng, 2 * n, mean).assign(w=np.repeat([1.0, -1.0], n))
    return pd.concat([events.assign(w=1.0), more], ignore_index=True)


def test_the_factor_is_the_ratio_and_the_quoted_figures_hold(tmp_path):
    rng = np.random.default_rng(1)
    original = gaussian_events(rng, 8000, 0)
    study = reweight(tmp_path, original, gaussian_events(rng, 5000, SHIFT))
    summary, fresh = study.summary, gaussian_events(rng, 20_000, 0)
    assert np.abs(study.predict("factor", fresh) - true_ratio(fresh)).mean() < 0.06
    assert_closes(summary["closure"]["auc_before"], norm.cdf(0.6 / 2**0.5), largest_error=0.01)
    assert_closes(summary["closure"]["auc_after"], 0.5, largest_error=0.01)
    assert summary["effective_events"]["after"] == pytest.approx(8000 * np.exp(-0.36), rel=0.06)
    a = summary["closure"]["features"]["a"]
    assert a["before"]["distance"] == pytest.approx(2 * norm.cdf(0.3) - 1, abs=0.025)
    assert a["before"]["p_value"] < 1e-100 < 0.05 < a["after"]["p_value"]
    assert summary["uncovered"] == []

    factor = mvaflow.load(study.folder).predict(original)
    assert (factor.sum(), summary["total_after"]) == pytest.approx((8000, 8000), rel=1e-12)
    scores = pd.read_parquet(study.folder / "scores.parquet").sort_values("row")
    assert scores.factor.to_numpy() == pytest.approx(np.append(factor, np.ones(5000)))


def test_negative_weights_on_both_sides(tmp_path):
    rng = np.random.default_rng(2)
    original = with_cancelling_events(rng, gaussian_events(rng, 8000, 0), 1500, [0.5, 0.5])
    target = with_cancelling_events(rng, gaussian_events(rng, 8000, SHIFT), 6000, [-0.7, 0.5])
    study, fresh = reweight(tmp_path, original, target), gaussian_events(rng, 20_000, 0)
    assert np.abs(study.predict("factor", fresh) - true_ratio(fresh)).mean() < 0.12
    assert study.predict("factor", original) @ original.w == pytest.approx(8000, rel=1e-12)
    assert_closes(study.summary["closure"]["auc_before"], norm.cdf(0.6 / 2**0.5), largest_error=0.02)
    assert_closes(study.summary["closure"]["auc_after"], 0.5, largest_error=0.02)
    assert study.summary["uncovered"] == []


@pytest.mark.parametrize("n", [15, 100, 3000])
def test_equal_samples_get_a_factor_of_one(tmp_path, n):
    rng = np.random.default_rng(3)
    study = reweight(tmp_path, gaussian_events(rng, n, 0), gaussian_events(rng, n, 0), present=n == 15)
    assert study.predict("factor", gaussian_events(rng, 100, 0)) == pytest.approx(1)
    if n == 15:
        assert study.summary["closure"]["auc_after"]["value"] is None
        assert "no evidence that the samples differ" in (tmp_path / "results/report.html").read_text()


def test_regions_that_the_original_lacks_are_named_and_get_no_wild_factors(tmp_path):
    rng = np.random.default_rng(4)
    original, target = (pd.DataFrame(rng.random((12_000, 2)), columns=["a", "b"]) for _ in range(2))
    original = original.query("a > 0.1 and not (a > 0.7 and b > 0.6)")
    target.loc[:599, "b"] = np.nan
    study = reweight(tmp_path, original, target, present=True, spectators=["a + 1"])
    corner, edge, missing = study.summary["uncovered"]
    assert (edge["where"][:7], edge["n_original"], missing["where"]) == ("a < 0.1", 0, "b is missing")
    assert_closes(edge["target_share"], 0.1, largest_error=0.005)
    cuts = [condition.split(" > ") for condition in corner["where"].split(" and ")]
    assert {name: float(cut) for name, cut in cuts} == pytest.approx({"a": 0.7, "b": 0.6}, abs=0.02)
    assert_closes(corner["target_share"], 0.95 * 0.12, largest_error=0.005)
    assert study.summary["effective_events"]["after"] > 0.9 * len(original)
    assert study.summary["closure"]["auc_after"]["value"] > 0.6
    report = (tmp_path / "results/report.html").read_text()
    assert "of the target lies where the original has no events" in report
    assert "A classifier still tells" in report
    plots = {path.stem for path in (study.folder / "plots").iterdir()}
    assert plots == {"closure-features", "closure-spectators", "factor"}


def test_a_limit_holds_and_keeps_the_total(tmp_path):
    rng = np.random.default_rng(5)
    original = gaussian_events(rng, 2000, 0)
    study = reweight(tmp_path, original, gaussian_events(rng, 2000, [1.5, 0]), max_factor=3)
    factor = study.predict("factor", original)
    assert (factor.max(), factor.sum()) == pytest.approx((3, 2000), rel=1e-12)
    assert study.summary["factor"]["n_at_limit"] == (factor == 3).sum() > 100
    assert study.summary["closure"]["features"]["a"]["after"]["p_value"] < 1e-6


@pytest.mark.parametrize("weights", ["sweights", "hypotheses"])
def test_one_file_on_both_sides(tmp_path, weights):
    """The sWeights are those of a cut that puts a quarter of the signal and background on the wrong side."""
    rng = np.random.default_rng(6)
    is_signal = np.arange(4000) % 2 == 0
    events = gaussian_events(rng, 4000, 0)
    if weights == "sweights":
        events[["a", "b"]] += np.outer(is_signal, SHIFT)
        events["w"] = np.where(is_signal ^ (rng.random(4000) < 0.25), 1.5, -0.5)
        true, largest_error = 2 / (1 + 1 / true_ratio(events)), 0.08
    else:
        events["w"] = true = true_ratio(events)
        largest_error = 0.03
    study = {
        "original": {"files": "events.parquet"},
        "target": {"files": "events.parquet", "weight": "w"},
        "features": ["a", "b"],
        "split": {"folds": 3},
    }
    study = run_study(tmp_path, study, {"events.parquet": events}, "reweighting")
    factor = mvaflow.load(study.folder).predict(events)
    assert np.abs(factor - true).mean() < largest_error
    scores = pd.read_parquet(study.folder / "scores.parquet").sort_values("row")
    assert scores.fold[:4000].tolist() == scores.fold[4000:].tolist()
    assert scores.factor[:4000].to_numpy() == pytest.approx(factor)
    assert study.summary["closure"]["auc_after"]["value"] == pytest.approx(0.5, abs=0.02)

"""Regression on targets and spectra that flatter a regressor, or that throw it off."""

import numpy as np
import pandas as pd
import pytest

import mvaflow
from tests.closure.harness import assert_closes, run_study
from tests.report.reading import page_text

N_FRESH = 50_000
TREES = {"method": "gradient_boosting", "max_depth": 3, "learning_rate": 0.1}


def regress(folder, events, present=False, weight=None, **options):
    study = {
        "events": {"files": "events.csv", "weight": weight},
        "features": ["measured"],
        "target": "E",
        "learning_curve": False,
        "regressors": {"model": TREES},
    }
    return run_study(folder, study | options, {"events.csv": events}, "regression", present)


def detector(energy):
    return np.hypot(0.5 / np.sqrt(energy), 0.05)


def measured(rng, energy):
    return pd.DataFrame({"measured": energy * rng.normal(1, detector(energy)), "E": energy})


def decays(rng, n):
    time = rng.exponential(1, n)
    return pd.DataFrame({"measured": rng.normal(time, 0.2), "E": time})


def test_a_target_that_reaches_towards_zero(tmp_path):
    rng = np.random.default_rng(1)
    study = regress(tmp_path, decays(rng, 6000), regressors={"model": {"method": "mlp"}})
    quoted, fresh = study.summary["regressors"]["model"], decays(rng, N_FRESH)
    estimate = study.predict("model", fresh)
    rmse, ratio = np.sqrt(np.mean((estimate - fresh.E) ** 2)), estimate.mean() / fresh.E.mean()
    assert_closes(quoted["rmse"], rmse, largest_error=0.005)
    assert_closes(quoted["mean_ratio"], ratio, largest_error=0.005)
    assert rmse < 1.05 * 0.182  # That of the posterior mean, a Gaussian cut off at zero.
    assert ratio == pytest.approx(1, abs=0.02)
    assert study.summary["residuals"] == "absolute"
    assert {"bias", "resolution"} <= set(quoted) & set(quoted["bins"][0])


def test_the_config_can_insist_on_relative_residuals(tmp_path):
    events = decays(np.random.default_rng(1), 1000)
    summary = regress(tmp_path, events, residuals="relative", split={"folds": 2}).summary
    assert (summary["residuals"], summary["regressors"]["model"]["info"]["loss"]) == ("relative", "relative")


def test_stray_targets_among_the_training_and_the_test_events(tmp_path):
    rng = np.random.default_rng(1)
    events, fresh = (measured(rng, rng.uniform(10, 100, n)) for n in (4000, N_FRESH))
    events.loc[:7, "E"] = 0.01
    study = regress(tmp_path, events)
    quoted, response = study.summary["regressors"]["model"], study.predict("model", fresh) / fresh.E
    assert response.mean() == pytest.approx(1, abs=0.01)
    assert (
        study.summary["stray_targets"] == (pd.read_parquet(study.folder / "scores.parquet").target < 1).sum()
    )
    assert_closes(quoted["merit_without_strays"], response.std() / response.mean(), largest_error=0.003)
    assert_closes(quoted["corrected_resolution"], np.std(fresh.measured / fresh.E), largest_error=0.004)


def test_a_falling_spectrum_does_not_improve_the_detector(tmp_path):
    rng = np.random.default_rng(1)
    events = measured(rng, 20 * rng.random(20_000) ** -0.25)
    quoted = regress(tmp_path, events, regressors={"model": {"method": "mlp"}}).summary["regressors"]["model"]
    true = np.sqrt(np.mean(detector(events.E) ** 2))
    assert quoted["resolution"]["value"] < 0.8 * true
    assert_closes(quoted["corrected_resolution"], true, largest_error=0.005)
    a = quoted["energy_fit"]["parameters"]["a"]
    assert a["value"] == pytest.approx(0.5, rel=0.15)
    assert a["low"] < 0.5 < a["high"] < a["value"] + 0.04  # A noise term could only lower it.


def test_five_beam_energies_give_a_resolution_only_to_a_regressor_that_cannot_round(tmp_path):
    rng = np.random.default_rng(1)
    events = measured(rng, rng.choice([10.0, 20, 50, 100, 200], 4000))
    regressors = {"model": TREES, "raw": {"method": "formula", "formula": "measured"}}
    study = regress(tmp_path, events, present=True, regressors=regressors)
    model, raw = (study.summary["regressors"][name] for name in regressors)
    assert model["separate_values"] == 5
    assert "corrected_resolution" not in model
    assert "E is too discrete for a resolution" in page_text(study.folder.parent)
    a = raw["energy_fit"]["parameters"]["a"]
    assert a["low"] < 0.5 < a["high"] < a["value"] + 0.03
    assert a["value"] == pytest.approx(0.5, abs=0.03)


def test_events_beyond_the_training_range_are_marked_and_still_covered(tmp_path):
    rng = np.random.default_rng(1)
    regressors = {"model": TREES | {"interval": True}, "plain": {"method": "linear"}}
    study = regress(tmp_path, measured(rng, rng.uniform(20, 100, 2000)), regressors=regressors)
    inside, beyond = (
        measured(rng, rng.uniform(20, 100, 5000)),
        measured(rng, np.repeat([3.0, 300, np.nan], 50)),
    )
    for name in regressors:
        assert mvaflow.load(study.folder, name).outputs(inside)["outside"].mean() < 0.005
        assert mvaflow.load(study.folder, name).outputs(beyond)["outside"].all()
    far, near = (mvaflow.load(study.folder, "model").outputs(events) for events in (beyond, inside))
    assert (far["high"] - far["low"] == np.inf).all()
    coverage = study.summary["regressors"]["model"]["interval"]["coverage"]
    assert_closes(coverage, inside.E.between(near["low"], near["high"]).mean(), largest_error=0.02)


def test_few_events_with_negative_weights_get_an_interval_of_the_right_width(tmp_path):
    rng = np.random.default_rng(1)
    events = pd.DataFrame({"measured": rng.normal(10, 1, 240), "w": np.resize([1, 1, 1, -1, -1], 240)})
    events["E"] = rng.normal(events.measured, 0.3)
    study = regress(tmp_path, events, weight="w", regressors={"model": {"method": "auto"}})
    outputs = mvaflow.load(study.folder, "model").outputs({"measured": np.linspace(9, 11, 20)})
    assert np.mean(outputs["high"] - outputs["low"]) / 2 == pytest.approx(0.3, rel=0.4)


def test_features_that_are_each_ordinary_can_add_up_to_an_event_beyond_the_range(tmp_path):
    rng = np.random.default_rng(1)

    def showers(energy):
        front = rng.uniform(0.2, 0.8, len(energy)) * (total := measured(rng, energy).measured)
        return pd.DataFrame({"front": front, "back": total - front, "E": energy})

    study = regress(tmp_path, showers(rng.uniform(20, 100, 3000)), features=["front", "back"])
    model = mvaflow.load(study.folder, "model")
    assert model.outputs({"front": [70.0, 80.0], "back": [70.0, 55.0]})["outside"].all()
    assert model.outputs(showers(rng.uniform(20, 100, 5000)))["outside"].mean() < 0.005


def test_the_interval_is_open_towards_a_hard_edge_and_not_towards_a_thin_tail(tmp_path):
    rng = np.random.default_rng(1)
    events, fresh = (measured(rng, 20 * rng.random(n) ** -0.25) for n in (8000, N_FRESH))
    model = mvaflow.load(regress(tmp_path, events, regressors={"model": TREES | {"interval": True}}).folder)
    below, like = model.outputs(measured(rng, np.full(2000, 14.0))), model.outputs(fresh)
    assert np.mean(below["low"] <= 14) > 0.68
    assert fresh.E.between(like["low"], like["high"]).mean() == pytest.approx(0.68, abs=0.03)
    assert np.isinf(like["low"]).mean() < 0.01
    assert (np.isinf(like["high"]) == like["outside"]).all()


@pytest.mark.parametrize("placeholder", [0, -1, -999])
def test_a_few_targets_that_stand_for_none_stop_the_study(tmp_path, placeholder):
    rng = np.random.default_rng(1)
    events, regressors = measured(rng, rng.uniform(10, 200, 500)), {"model": {"method": "linear"}}
    events.loc[:2, "E"] = placeholder
    with pytest.raises(mvaflow.InputError, match=f"target is {placeholder} in 3 of the events"):
        regress(tmp_path, events, regressors=regressors)
    assert regress(tmp_path, events, regressors=regressors, residuals="absolute").summary["ranking"]


def test_a_threshold_on_the_measured_energy_does_not_distort_the_resolution(tmp_path):
    rng = np.random.default_rng(1)
    energy = 10 * rng.random(60_000) ** -0.5
    events = pd.DataFrame({"measured": rng.normal(energy, np.sqrt(energy)), "E": energy})
    events = events[events.measured > 20]
    regressors = {"model": {"method": "mlp"}, "raw": {"method": "formula", "formula": "measured"}}
    study = regress(tmp_path, events, present=True, regressors=regressors)
    for quoted in study.summary["regressors"].values():
        start = quoted["threshold"]["clear_from"]
        assert (start - 20) / np.sqrt(start) == pytest.approx(3, abs=0.5)
        true = np.sqrt(np.mean(1 / energy[energy > start]))
        assert_closes(quoted["corrected_resolution"], true, largest_error=0.005)
        assert all(("corrected_resolution" in cell) == (cell["low"] >= start) for cell in quoted["bins"])
        terms = quoted["energy_fit"]["parameters"]
        assert (terms["a"]["value"], terms["b"]["value"]) == pytest.approx((1, 0), abs=0.1)
    assert "A threshold on a measured value" in page_text(study.folder.parent)


def test_no_resolution_is_quoted_if_a_threshold_cuts_into_every_truth(tmp_path):
    rng = np.random.default_rng(1)
    events = measured(rng, rng.uniform(16, 24, 3000)).query("measured > 20")
    quoted = regress(tmp_path, events).summary["regressors"]["model"]
    assert quoted["threshold"] == {"clear_from": None}
    assert "corrected_resolution" not in quoted
    assert "threshold" in quoted["energy_fit"]["failure"]


@pytest.mark.parametrize("residuals", ["relative", "absolute"])
def test_an_rmse_that_the_tail_of_a_steep_spectrum_sets_gets_no_error(tmp_path, residuals):
    rng = np.random.default_rng(1)
    events, fresh = (measured(rng, 20 * rng.random(n) ** (-1 / 3.5)) for n in (6000, N_FRESH))
    regressors = {"model": TREES, "raw": {"method": "formula", "formula": "measured"}}
    study = regress(tmp_path, events, residuals == "absolute", regressors=regressors, residuals=residuals)
    model, raw = (study.summary["regressors"][name]["rmse"] for name in regressors)
    assert model["error"] is None
    assert_closes(raw, np.sqrt(np.mean((fresh.measured - fresh.E) ** 2)), largest_error=0.1)
    if residuals == "absolute":
        assert "The RMSE of model is given without an uncertainty" in page_text(study.folder.parent)


def test_a_placeholder_in_a_signed_target_stops_the_study_until_it_is_removed(tmp_path):
    rng = np.random.default_rng(1)
    position = rng.normal(0, 100, 2000)
    events = pd.DataFrame({"measured": rng.normal(position, 5), "E": position})
    events.loc[:7, "E"] = -999
    regressors = {"model": {"method": "linear"}}
    with pytest.raises(mvaflow.InputError, match="target is -999 in 8 of the events"):
        regress(tmp_path, events, regressors=regressors)
    selected = {"files": "events.csv", "selection": "E > -999"}
    study = {"events": selected, "features": ["measured"], "target": "E", "regressors": regressors}
    summary = run_study(tmp_path, study, {}, "regression").summary
    assert_closes(summary["regressors"]["model"]["rmse"], 5, largest_error=0.15)


def test_several_targets_with_correlated_residuals_and_negative_weights(tmp_path):
    def hits(n):
        at, (u, v) = rng.uniform(-5, 5, n), rng.normal(size=(2, n))
        weight = np.where(rng.random(n) < 0.1, -1.0, 1.0)
        return pd.DataFrame({"measured": at, "x": at + 0.5 * u, "y": -at + 0.6 * u + 0.8 * v, "w": weight})

    rng, regressors = np.random.default_rng(1), {"model": {"method": "linear", "interval": True}}
    study = regress(tmp_path, hits(4000), weight="w", target=["x", "y"], regressors=regressors)
    quoted, fresh = study.summary["regressors"]["model"], hits(N_FRESH)
    outputs = mvaflow.load(study.folder).outputs(fresh)
    for name, found in quoted["targets"].items():
        assert_closes(found["rmse"], np.sqrt(np.mean((outputs[name] - fresh[name]) ** 2)), largest_error=0.03)
        covered = fresh[name].between(outputs[f"{name}_low"], outputs[f"{name}_high"]).mean()
        assert_closes(found["interval"]["coverage"], covered, largest_error=0.02)
    correlation = quoted["residual_correlations"]["x"]["y"]
    assert_closes(correlation, 0.6, largest_error=0.025)
    assert correlation["error"] == pytest.approx((1 - 0.6**2) / (0.8 * 2000**0.5), rel=0.15)

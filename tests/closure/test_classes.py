"""A study with `classes`, from its efficiency matrix through the yields to a curve through them."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import mvaflow
from tests.closure.harness import FinishedStudy, assert_closes

MEANS = {"pion": (0, 0), "kaon": (2, 0), "proton": (1, 2)}
YIELDS = {"pion": 8000, "kaon": 1500, "proton": 500}
N_FRESH = 60_000


def tracks(rng, name, n, slope=0.0, scale=1.0):
    """Two to a collision. The classes close up as p rises, whose density is 1 + slope (p − ½)."""
    p = rng.random(4 * n)
    p = p[2 * rng.random(4 * n) < 1 + slope * (p - 0.5)][:n]
    noise = 0.8 * np.repeat(rng.normal(size=(n // 2, 2)), 2, axis=0) + 0.6 * rng.normal(size=(n, 2))
    x = np.outer(1.6 - p, MEANS[name]) + noise
    return pd.DataFrame({"a": scale * x[:, 0], "b": x[:, 1], "p": p, "event": np.arange(n) // 2})


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    """The data's kaons are harder than the simulation's, which has negative weights."""
    rng, folder = np.random.default_rng(5), tmp_path_factory.mktemp("classes")
    for i, name in enumerate(MEANS):
        events = tracks(rng, name, 9000).assign(w=np.repeat(rng.choice([1.0, -1.0], 4500, p=[0.9, 0.1]), 2))
        events.assign(event=events.event + 10**5 * i).to_parquet(folder / f"{name}.parquet")
    data = {name: tracks(rng, name, n, slope=1.5 * (name == "kaon")) for name, n in YIELDS.items()}
    pd.concat(data.values()).assign(event=np.arange(10_000) // 2).to_parquet(folder / "data.parquet")
    study = {
        "classes": {
            name: {"files": f"{name}.parquet", "weight": "w", "yield": n} for name, n in YIELDS.items()
        },
        "data": {"files": "data.parquet"},
        "features": ["a", "b"],
        "spectators": ["p"],
        "event_id": "event",
        "split": {"folds": 2},
        "classifiers": {"fisher": {"method": "fisher"}},
        "variations": {"gain": {"features": {"a": "1.05 * a"}}, "rate": {"norm": 1, "samples": "kaon"}},
        "unfold": {"by": "p", "edges": [0, 0.2, 0.4, 0.6, 0.8, 1]},
    }
    fit = {"model": "n * (1 + slope * (p - 0.5))", "start": {"slope": 0}}
    fit["data"] = {"yields": {"study": "pid"}, "y": "kaon / (bin_high - bin_low)"}
    (folder / "config.yaml").write_text(
        json.dumps({"classification": {"pid": study}, "curve_fits": {"fit": fit}})
    )
    results = mvaflow.run(folder / "config.yaml", threads=1, present=False)
    return FinishedStudy(results / "pid"), data


def probabilities(study, events):
    outputs = mvaflow.load(study.folder, "fisher").outputs(events)
    return np.column_stack([outputs[name] for name in MEANS])


def true_matrix(fresh):
    return np.array([np.bincount(p.argmax(axis=1), minlength=3) / len(p) for p in fresh])


def test_the_figures_hold_on_fresh_events(scenario):
    study, _ = scenario
    quoted = study.summary["classifiers"]["fisher"]
    fresh, varied = (
        [
            probabilities(study, tracks(np.random.default_rng(k), name, N_FRESH, scale=scale))
            for k, name in enumerate(MEANS)
        ]
        for scale in (1, 1.05)
    )
    matrix, y = true_matrix(fresh), np.repeat([0, 1, 2], N_FRESH)
    shift, expected = true_matrix(varied) - matrix, matrix * np.array(list(YIELDS.values()))[:, None]
    assert_closes(quoted["error_rate"], 1 - np.diag(matrix).mean(), largest_error=0.005)
    assert_closes(
        quoted["log_loss"], -np.mean([np.log(p[:, k]) for k, p in enumerate(fresh)]), largest_error=0.01
    )
    for k, name in enumerate(MEANS):
        own = quoted["classes"][name]
        assert_closes(own["purity"], expected[k, k] / expected[:, k].sum(), largest_error=0.02)
        assert_closes(own["background_yield"], expected[:, k].sum() - expected[k, k], largest_error=50)
        assert_closes(own["auc"], roc_auc_score(y == k, np.concatenate(fresh)[:, k]), largest_error=0.004)
        for j, other in enumerate(MEANS):
            assert_closes(quoted["confusion"][name][other], matrix[k, j], largest_error=0.01)
        assert_closes(
            quoted["variations"]["gain"]["classes"][name]["efficiency"], shift[k, k], largest_error=0.002
        )
        assert own["sculpting"]["p"]["p_value"] < 1e-6 or name == "pion"


def test_a_rate_moves_no_efficiency_and_no_yield(scenario):
    quoted = scenario[0].summary["classifiers"]["fisher"]
    for entry, rate in (("rate_up", 1), ("rate_down", -1)):
        assert quoted["variations"][entry]["classes"]["kaon"]["rate"]["value"] == pytest.approx(rate)
        assert quoted["variations"][entry]["error_rate"] == pytest.approx({"value": 0, "error": 0})
    assert quoted["unfolded"]["yields"]["kaon"]["sources"]["rate"] == pytest.approx(0, abs=1e-6)


def test_the_yields_hold_in_each_bin_although_the_data_have_another_spectrum(scenario):
    study, data = scenario
    unfolded = study.summary["classifiers"]["fisher"]["unfolded"]
    for name, events in data.items():
        assert_closes(unfolded["yields"][name], len(events), largest_error=300)
        for found in unfolded["bins"]:
            true = events.p.between(found["low"], found["high"]).sum()
            assert_closes(found["yields"][name], true, largest_error=100)
    assert sum(found["value"] for found in unfolded["yields"].values()) == pytest.approx(10_000)
    assert_closes(unfolded["doubt"]["excess"], 0, largest_error=0.01)
    # The rows come in pairs, so their number varies twice as much as Poisson's.
    assert np.sum(unfolded["covariance"]) == pytest.approx(20_000, rel=0.5)


def test_a_curve_through_the_yields_finds_the_spectrum(scenario):
    fit = FinishedStudy(scenario[0].folder.parent / "fit").summary
    assert_closes(fit["parameters"]["n"], 1500, largest_error=250)
    assert_closes(fit["parameters"]["slope"], 1.5, largest_error=0.3)
    assert list(fit["breakdown"]["n"]) == ["data statistics", "simulation statistics", "gain", "rate"]

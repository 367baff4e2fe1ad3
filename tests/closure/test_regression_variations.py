"""A regression's variations: the quoted shifts, and their uncertainties in pseudo-experiments.

`python -m tests.closure.test_regression_variations` prints the table in docs/resolution.md.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mvaflow
from tests.closure.harness import N_FRESH, assert_closes, run_study

FIGURES = ("bias", "resolution", "scaled_resolution", "corrected_resolution", "rmse")


def jets(rng, n, response=0.8, width=0.1):
    """Three to a collision, which share its pile-up and its weight. A tenth of the weights are negative."""
    event = np.arange(n) // 3
    energy, pileup = rng.uniform(20, 120, n), rng.normal(0, 0.05, n)[event]
    raw = energy * (rng.normal(response, width, n) + pileup)
    weight = np.where(rng.random(n) < 0.1, -1, rng.uniform(0.5, 1.5, n))[event]
    return pd.DataFrame({"event": event, "raw": raw, "pileup": pileup, "w": weight, "E": energy})


def test_a_learnt_correction_under_sources_of_every_kind(tmp_path):
    rng = np.random.default_rng(1)
    other = {"response": 0.83, "width": 0.12}
    study = run_study(
        tmp_path,
        {
            "events": {"files": "jets.parquet", "weight": "w"},
            "event_id": "event",
            "selection": "raw > 35",
            "features": ["raw", "pileup"],
            "target": "E / raw",
            "learning_curve": False,
            "regressors": {"trees": {"method": "gradient_boosting", "n_estimators": 40, "interval": True}},
            "variations": {
                "jes": {
                    "up": {"features": {"raw": "1.05 * raw"}},
                    "down": {"features": {"raw": "0.97 * raw"}},
                },
                "spectrum": {"weight_factor": "(E / 70)^2"},
                "shower": {"files": "other.parquet"},
            },
        },
        {
            "jets.parquet": jets(rng, 18_000),
            "other.parquet": jets(rng, 24_000, **other).eval("event = event + 10**6"),
        },
        "regression",
    )
    quoted, fresh = study.summary["regressors"]["trees"], jets(rng, N_FRESH)

    def figures(events):
        events = events[events.raw > 35]
        outputs, truth = (
            mvaflow.load(study.folder, "trees").outputs(events),
            (events.E / events.raw).to_numpy(),
        )
        r, covered = outputs["estimate"] / truth - 1, (outputs["low"] <= truth) & (truth <= outputs["high"])
        bias, square, coverage = (np.average(v, weights=events.w) for v in (r, r**2, covered))
        return pd.Series(
            {"bias": bias, "scaled_resolution": (square - bias**2) ** 0.5 / (1 + bias), "coverage": coverage}
        )

    varied = {
        "jes_up": fresh.eval("raw = 1.05 * raw"),
        "jes_down": fresh.eval("raw = 0.97 * raw"),
        "spectrum": fresh.eval("w = w * (E / 70)**2"),
        "shower": jets(rng, N_FRESH, **other),
    }
    true = {entry: figures(events) - figures(fresh) for entry, events in varied.items()}
    for entry, shifts in true.items():
        for key, largest in {"bias": 0.003, "scaled_resolution": 0.002, "coverage": 0.011}.items():
            assert_closes(quoted["variations"][entry][key], shifts[key], largest_error=largest)
    total = np.linalg.norm([true[entry].bias for entry in ("jes_up", "spectrum", "shower")])
    assert quoted["systematic_uncertainty"]["bias"] == pytest.approx(total, rel=0.1)


def test_a_memorising_model_has_not_seen_the_collisions_that_migrate_in(tmp_path):
    """Only a collision's own `tag` tells its target, so an honest estimate is another collision's."""
    rng, event = np.random.default_rng(2), np.arange(6000) // 3
    tag, target = rng.random(2000)[event] + rng.normal(0, 1e-7, 6000), rng.normal(size=2000)[event]
    study = run_study(
        tmp_path,
        {
            "events": {"files": "e.parquet"},
            "selection": "pt > 1",
            "features": ["tag"],
            "target": "y",
            "split": {"folds": 3},
            "learning_curve": False,
            "regressors": {"nearest": {"method": "knn", "n_neighbors": 1}},
            "variations": {"looser": {"features": {"pt": "pt + 1"}}},
        },
        {"e.parquet": pd.DataFrame({"event": event, "tag": tag, "pt": rng.uniform(0, 2, 6000), "y": target})},
        "regression",
    )
    quoted = study.summary["regressors"]["nearest"]
    assert_closes(quoted["rmse"], 2**0.5, largest_error=0.04)
    assert_closes(quoted["variations"]["looser"]["rmse"], 0, largest_error=0.02)


def spread_over_error(folder, n_experiments):
    """Variations × figures: the shifts' standard deviation over the root mean square of their errors."""
    rng, shifts = np.random.default_rng(3), {}
    options = {
        "events": {"files": "jets.parquet", "weight": "w"},
        "selection": "raw > 25",
        "features": ["raw"],
        "target": "E",
        "split": {"folds": 2},
        "energy_fit": False,
        "profiles": [],
        "regressors": {"raw": {"method": "formula", "formula": "1.25 * raw"}},
        "variations": {
            "scale": {"features": {"raw": "1.05 * raw"}},
            "smearing": {"features": {"raw": "raw + 30 * pileup"}},
            "weights": {"weight_factor": "1 + 4 * pileup"},
            "files": {"files": "other.parquet"},
        },
    }
    for _ in range(n_experiments):
        files = {
            "jets.parquet": jets(rng, 3000),
            "other.parquet": jets(rng, 3000).eval("event = event + 10**6"),
        }
        found = run_study(folder, options, files, "regression").summary["regressors"]["raw"]["variations"]
        for entry, own in found.items():
            for key, shift in ({key: own[key] for key in FIGURES} | {"bin": own["bias_in_bins"][0]}).items():
                shifts.setdefault((entry, key), []).append((shift["value"], shift["error"]))
    ratios = {}
    for place, measured in shifts.items():
        value, error = np.transpose(measured)
        ratios[place] = value.std(ddof=1) / np.mean(error**2) ** 0.5
    return pd.Series(ratios).unstack(sort=False)


def test_the_uncertainty_of_a_shift_is_its_spread(tmp_path):
    """Forty experiments know a spread to 11%. Unpaired, most errors would be several times too large."""
    ratios = spread_over_error(tmp_path, 40).to_numpy()
    assert ratios.min() > 0.6 and ratios.max() < 1.45
    assert ratios.mean() == pytest.approx(1, abs=0.12)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(spread_over_error(Path(scratch), 400).round(2).to_string())

"""A resonance search with three masses, unequal samples, signed weights and a variation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import mvaflow
from tests.closure.harness import assert_closes, run_study

SIZES = {300: 6000, 400: 1500, 500: 3000}
YIELDS = {300: 400.0, 400: 40.0, 500: 10.0}
N_FRESH = 60_000


def events(rng, n, mass=None):
    m = rng.normal(mass, 25, n) if mass else 200 + rng.exponential(150, n)
    return pd.DataFrame(
        {"m": m, "a": rng.normal(bool(mass), 1, n), "w": np.where(rng.random(n) < 0.1, -1.0, 1.0)}
    )


def options(**more):
    signal = [
        {"name": f"X{m}", "files": f"x{m}.parquet", "yield": YIELDS[m], "define": {"mX": m}} for m in SIZES
    ]
    return {
        "sample_defaults": {"weight": "w"},
        "signal": signal,
        "background": {"files": "b.parquet", "yield": 5000},
        "features": ["m", "a"],
        "parameter": "mX",
        "classifiers": {"bdt": {"method": "gradient_boosting", "n_estimators": 40, "learning_rate": 0.3}},
        "working_points": {"half": {"signal_efficiency": 0.5}, "best": {"maximise": "asimov"}},
        "cut": "half",
        "variations": {"scale": {"features": {"m": "1.05 * m"}}},
    } | more


def files(rng):
    return {f"x{m}.parquet": events(rng, n, m) for m, n in SIZES.items()} | {"b.parquet": events(rng, 20_000)}


@pytest.mark.parametrize("split", [{}, {"folds": 2}])
def test_each_point_closes(tmp_path, split):
    rng = np.random.default_rng(1)
    study = run_study(tmp_path, options(split=split), files(rng))
    model, background = mvaflow.load(study.folder), events(rng, N_FRESH)
    for mass, total in YIELDS.items():
        point = study.summary["points"][str(mass)]
        quoted = study.summary["classifiers"]["bdt"]["parameter"][str(mass)]
        assert point["yields"] == pytest.approx({"signal": total, "background": 5000})
        at_mass, signal = model.at(mass), events(rng, N_FRESH, mass)
        of_signal, of_background = at_mass.predict(signal), at_mass.predict(background)
        true_auc = roc_auc_score(np.repeat([1, 0], N_FRESH), np.append(of_signal, of_background))
        assert_closes(quoted["auc"], true_auc, largest_error=0.01)
        for name, cut in at_mass.working_points.items():
            figures = quoted["working_points"][name]
            assert figures["cut"] == cut
            assert_closes(figures["signal_yield"], total * np.mean(of_signal > cut), largest_error=total / 30)
            assert_closes(figures["background_yield"], 5000 * np.mean(of_background > cut), largest_error=30)
        n_choosing = 0.8**2 * SIZES[mass] / 2  # The effective signal events on which the cut was chosen.
        assert np.mean(of_signal > quoted["cut"]) == pytest.approx(0.5, abs=4 * 0.5 / n_choosing**0.5)
        shifted = at_mass.predict(signal.assign(m=1.05 * signal.m))
        true_shift = np.mean(shifted > quoted["cut"]) - np.mean(of_signal > quoted["cut"])
        assert_closes(quoted["variations"]["scale"]["signal_efficiency"], true_shift, largest_error=0.03)
        # The parameter is of use: another value selects another mass.
        elsewhere = model.at(300 if mass == 500 else 500)
        assert np.mean(elsewhere.predict(signal) > elsewhere.working_points["half"]) < 0.05

"""Categories in the number of jets: one lacks a feature, and events migrate between them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import mvaflow
from tests.closure.harness import N_FRESH, assert_closes, run_study

CATEGORIES = {"soft": "pt < 1", "hard": "pt >= 1"}
YIELDS = {"signal": 100, "background": 10_000}


def events(rng, n, is_signal):
    """`a` separates in opposite directions in the two categories, and `b` exists only above pt = 1.2."""
    pt = rng.exponential(1.5 if is_signal else 0.6, n)
    b = np.where(pt > 1.2, rng.normal(is_signal, 1, n), np.nan)
    a = rng.normal(np.where(pt < 1, 1.5, -1) * is_signal, 1)
    return pd.DataFrame({"pt": pt, "a": a, "b": b, "w": np.where(rng.random(n) < 0.1, -1.0, 1.0)})


def options(**more):
    return {
        "sample_defaults": {"weight": "w"},
        **{side: {"files": f"{side}.parquet", "yield": total} for side, total in YIELDS.items()},
        "features": ["a", "b"],
        "categories": CATEGORIES,
        "classifiers": {"fisher": {"method": "fisher"}},
        "working_points": {"half": {"signal_efficiency": 0.5}, "best": {"maximise": "s/sqrt(b)"}},
        "cut": "half",
        "variations": {"scale": {"features": {"pt": "1.1 * pt"}}},
    } | more


def files(rng, n=10_000):
    return {"signal.parquet": events(rng, n, True), "background.parquet": events(rng, 3 * n, False)}


def passing(model, table, point):
    """By category, the events that pass its cut."""
    score = model.predict(table)
    return {
        name: table.eval(condition).to_numpy() & (score > model.working_points[f"{point} in {name}"])
        for name, condition in CATEGORIES.items()
    }


@pytest.mark.parametrize("split", [{}, {"folds": 3}])
def test_each_category_and_all_together_close(tmp_path, split):
    rng = np.random.default_rng(1)
    study = run_study(tmp_path, options(split=split), files(rng))
    model, whole = mvaflow.load(study.folder), study.summary["classifiers"]["fisher"]
    fresh = {side: events(rng, N_FRESH, side == "signal") for side in YIELDS}
    true, moved = {}, {}
    for side, table in fresh.items():
        before, after = (passing(model, t, "half") for t in (table, table.assign(pt=1.1 * table.pt)))
        true[side] = np.array([YIELDS[side] * passed.mean() for passed in before.values()])
        moved[side] = np.array([YIELDS[side] * passed.mean() for passed in after.values()]) - true[side]
        parts = [*whole["categories"].values(), whole]
        for figures, rows in zip(parts, (0, 1, slice(None)), strict=True):
            expected = true[side][rows].sum()
            assert_closes(figures[f"{side}_yield"], expected, largest_error=0.12 * expected)
            shift = figures["variations"]["scale"][f"{side}_yield"]
            assert_closes(shift, moved[side][rows].sum(), largest_error=0.06 * expected)
    for name, condition in CATEGORIES.items():
        scores = [model.predict(table.query(condition)) for table in fresh.values()]
        auc = roc_auc_score(np.repeat([1, 0], list(map(len, scores))), np.concatenate(scores))
        assert_closes(whole["categories"][name]["auc"], auc, largest_error=0.01)
        assert auc > 0.8  # One linear model for both would not reach this.
    assert_closes(whole["auc"], study.true_auc("fisher", *fresh.values()), largest_error=0.01)
    assert whole["cut"] is None

    statistical = [part["background_yield"]["error"] for part in whole["categories"].values()]
    covariance = np.diag(true["background"] + np.square(statistical)) + np.outer(*[moved["background"]] * 2)
    combined = np.sqrt(true["signal"] @ np.linalg.solve(covariance, true["signal"]))
    assert_closes(whole["combined_significance"], combined, largest_error=0.12 * combined)

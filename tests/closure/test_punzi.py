import json

import numpy as np
import pytest
from scipy.stats import norm


def test_punzis_cut_is_the_best_one_whatever_the_cross_section(tmp_path, run_config):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "s.npy", rng.normal(2, 1, (40_000, 1)))
    np.save(tmp_path / "b.npy", rng.normal(0, 1, (80_000, 1)))
    study = {
        "background": {"files": "b.npy", "yield": 300},
        "features": ["x1"],
        "classifiers": {"fisher": {"method": "fisher"}},
        "working_points": {"search": {"maximise": "punzi", "sigmas": 5}},
    }
    studies = {f"s{n}": study | {"signal": {"files": "s.npy", "yield": n}} for n in (1, 1000)}
    run_config({"classification": studies})
    few, many = (
        json.loads((tmp_path / "results" / name / "summary.json").read_text())["classifiers"]["fisher"]
        for name in studies
    )
    point = few["working_points"]["search"]
    assert point["cut"] == many["working_points"]["search"]["cut"]

    cuts = np.linspace(0, 4, 401)
    best = max(norm.sf(cuts - 2) / (5 / 2 + np.sqrt(300 * norm.sf(cuts))))
    assert point["punzi"]["value"] == pytest.approx(best, abs=3 * point["punzi"]["error"])
    assert 0.005 < point["punzi"]["error"] / best < 0.02

"""Systematic variations: the quoted shifts of s and b, and the cut and significance that allow for them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from tests.closure.harness import N_FRESH, assert_closes, gaussian_events, run_study

FISHER = {"fisher": {"method": "fisher"}}


def falling(rng, n, slope, mean):
    return pd.DataFrame({"met": 150 + rng.exponential(slope, n), "x": rng.normal(mean, 1, n)})


@pytest.mark.parametrize("split", [{"test": 0.25}, {"folds": 3}])
def test_sources_of_every_kind(tmp_path, split):
    rng = np.random.default_rng(1)
    sizes = {
        "signal": (6000, 120, 1.5),
        "top": (40_000, 40, 0),
        "data": (10_000, 40, 0),
        "other": (60_000, 40, 0.3),
    }
    study = run_study(
        tmp_path,
        {
            "signal": {"files": "signal.parquet", "yield": 100},
            "background": [
                {"name": "top", "files": "top.parquet", "cross_section": 2, "sum_of_weights": "unskimmed"},
                {"name": "fakes", "files": "data.parquet", "yield": 300, "data_driven": True},
            ],
            "luminosity": 1000,
            "selection": "met > 200",
            "features": ["met", "x"],
            "split": split,
            "classifiers": FISHER,
            "background_uncertainty": 0.1,
            "variations": {
                "jes": {
                    "up": {"features": {"met": "1.05 * met"}},
                    "down": {"features": {"met": "0.95 * met"}},
                },
                "rate": {"norm": 0.2, "samples": ["fakes"]},
                "shower": {"files": "other.parquet", "samples": ["top"]},
            },
        },
        {f"{name}.parquet": falling(rng, *size) for name, size in sizes.items()},
    )
    quoted = study.summary["classifiers"]["fisher"]
    fresh = {name: falling(rng, N_FRESH, *size[1:]) for name, size in sizes.items()}

    def passing(name, scale=1.0):
        shifted = fresh[name].assign(met=scale * fresh[name].met)
        return np.mean((shifted.met > 200) & (study.predict("fisher", shifted) > 0))

    top, fakes = 2000 * passing("top"), 300 * passing("data") / np.exp(-50 / 40)
    true = {
        "jes_up": 2000 * passing("top", 1.05) - top,
        "jes_down": 2000 * passing("top", 0.95) - top,
        "rate_up": 0.2 * fakes,
        "rate_down": -0.2 * fakes,
        "shower": 2000 * passing("other") - top,
    }
    assert list(quoted["variations"]) == list(true)
    for entry, shift in true.items():
        assert_closes(quoted["variations"][entry]["background_yield"], shift, largest_error=0.2 * abs(shift))
    signal = 100 * (passing("signal", 1.05) - passing("signal")) / np.exp(-50 / 120)
    assert_closes(quoted["variations"]["jes_up"]["signal_yield"], signal, largest_error=1.2)
    assert quoted["variations"]["shower"]["signal_yield"] == {"value": 0, "error": 0}

    size = {entry: abs(shift["background_yield"]["value"]) for entry, shift in quoted["variations"].items()}
    b = quoted["background_yield"]["value"]
    counted = [max("jes_up", "jes_down", key=size.get), "rate_up", "shower"]
    squares = sum(size[entry] ** 2 for entry in counted) + (0.1 * b) ** 2
    noise = sum(quoted["variations"][entry]["background_yield"]["error"] ** 2 for entry in counted)
    total = quoted["systematic_uncertainty"]["background_yield"]
    assert 0 < squares**0.5 - total < noise**0.5 / 5
    assert quoted["quoted_significance"]["systematic_uncertainty"] == pytest.approx(total / b)


def test_a_memorising_model_has_not_seen_the_collisions_that_migrate_in(tmp_path):
    """Only a collision's own `tag` tells its class, so half of any honestly scored events pass."""
    rng = np.random.default_rng(2)

    def candidates(first):
        event = np.arange(6000) // 3
        tag = rng.random(2000)[event] + rng.normal(0, 1e-7, 6000)
        return pd.DataFrame({"event": first + event, "tag": tag, "pt": rng.uniform(0, 2, 6000)})

    study = run_study(
        tmp_path,
        {
            "signal": {"files": "signal.parquet", "yield": 300},
            "background": {"files": "background.parquet", "yield": 300},
            "selection": "pt > 1",
            "features": ["tag"],
            "classifiers": {"nearest": {"method": "knn", "n_neighbors": 1}},
            "variations": {"up": {"features": {"pt": "pt + 0.5"}}},
        },
        {"signal.parquet": candidates(0), "background.parquet": candidates(2000)},
    )
    for side in ("signal", "background"):
        assert_closes(
            study.summary["classifiers"]["nearest"]["variations"]["up"][f"{side}_yield"], 75, largest_error=8
        )


def maximised(folder, files, variations, classifiers=FISHER):
    options = {
        "signal": {"files": "signal.parquet", "yield": 100},
        "background": {"files": "background.parquet", "yield": 1000},
        "features": ["a", "b"],
        "classifiers": classifiers,
        "working_points": {"z": {"maximise": "s/sqrt(s+b)"}},
        "cut": "z",
        "simulation_statistics": False,
        "background_uncertainty": 0.1,
        "variations": variations,
    }
    return run_study(folder, options, files)


def test_the_cut_allows_for_the_variations(tmp_path):
    rng = np.random.default_rng(3)
    files = {
        "signal.parquet": gaussian_events(rng, 20_000, 1),
        "background.parquet": gaussian_events(rng, 40_000, 0),
    }
    quoted = maximised(tmp_path, files, {"scale": {"features": {"a": "a + 0.15", "b": "b + 0.15"}}})
    quoted = quoted.summary["classifiers"]["fisher"]

    def significance(cut, size=1):
        s, b, varied = 100 * norm.sf(cut - 2**0.5), 1000 * norm.sf(cut), 1000 * norm.sf(cut - 0.15 * 2**0.5)
        return s / np.sqrt(s + b + (0.1 * b) ** 2 + size * (varied - b) ** 2)

    true = significance(norm.isf(quoted["background_efficiency"]["value"]))
    cuts = np.linspace(0, 4, 400)
    unaware = cuts[significance(cuts, size=0).argmax()]
    assert true > 0.98 * significance(cuts).max() > 1.03 * significance(unaware)
    assert_closes(quoted["quoted_significance"], true, largest_error=0.25)


def test_a_shift_of_nothing_moves_no_cut_of_an_overtrained_model(tmp_path):
    """Only the models behind the out-of-fold scores give each training event its nominal score again."""
    rng = np.random.default_rng(4)
    files = {
        "signal.parquet": gaussian_events(rng, 2000, 1),
        "background.parquet": gaussian_events(rng, 4000, 0),
    }
    forest = {"trees": {"method": "gradient_boosting", "n_estimators": 40, "max_depth": 8}}
    files["other.parquet"] = files["background.parquet"].sample(frac=1, random_state=0)
    plain = maximised(tmp_path, files, {}, forest).summary["classifiers"]["trees"]
    trained = sorted((tmp_path / "results/store").glob("*/*"))
    varied = maximised(tmp_path, files, {"same": {"files": "other.parquet", "samples": "background"}}, forest)
    quoted = varied.summary["classifiers"]["trees"]
    assert quoted["cut"] == plain["cut"]
    assert quoted["variations"]["same"]["background_yield"] == pytest.approx(
        {"value": 0, "error": 0.5}, abs=0.02
    )
    new = {path.parent.name for path in (tmp_path / "results/store").glob("*/*") if path not in trained}
    assert {"variations", "score_variations"} <= new and not new & {"events", "train", "out_of_fold"}


def test_no_test_event_of_a_variation_moves_the_cut(tmp_path):
    rng = np.random.default_rng(5)
    background = gaussian_events(rng, 4000, 0).assign(shift=0.05)
    files = {"signal.parquet": gaussian_events(rng, 2000, 1), "background.parquet": background}
    variations = {"scale": {"features": {"a": "a + shift"}, "samples": "background"}}
    first = maximised(tmp_path, files, variations)
    before = first.summary["classifiers"]["fisher"]
    tested = pd.read_parquet(first.folder / "scores.parquet").query("~is_signal").row - 2000
    background.loc[tested, "shift"] = 1.0
    after = maximised(tmp_path, files, variations).summary["classifiers"]["fisher"]
    assert after["cut"] == before["cut"]
    assert after["quoted_significance"]["value"] < 0.5 * before["quoted_significance"]["value"]


@pytest.mark.parametrize("has_yields", [True, False])
@pytest.mark.parametrize(("split", "share"), [({"test": 0.4}, 0.4), ({"folds": 2}, 1)])
def test_other_files_that_are_scaled_to_a_total_fluctuate_binomially(tmp_path, split, share, has_yields):
    rng, n = np.random.default_rng(6), 4000
    files = {
        f"{name}.parquet": gaussian_events(rng, n, mean) for name, mean in {"s": 1, "b": -1, "v": 0.8}.items()
    }
    given = {"yield": 100} if has_yields else {}
    options = {
        "signal": {"files": "s.parquet", **given},
        "background": {"files": "b.parquet", **given},
        "features": ["a", "b"],
        "split": split,
        "classifiers": FISHER,
        "variations": {"other": {"files": "v.parquet", "samples": "signal", **given}},
    }
    quoted = run_study(tmp_path, options, files).summary["classifiers"]["fisher"]
    shifts = quoted["variations"]["other"]
    before, after = norm.cdf(np.sqrt(2) * np.array([1, 0.8]))
    error = np.sqrt((before * (1 - before) + after * (1 - after)) / (share * n))
    shift = shifts["signal_efficiency"]
    assert shift["error"] == pytest.approx(error, rel=0.1)
    assert_closes(shift, after - before, largest_error=0.02)
    assert shifts["signal_rate"] == pytest.approx({"value": 0, "error": 0}, abs=1e-9)
    total = quoted["systematic_uncertainty"]["signal_efficiency"]
    assert np.sqrt(shift["value"] ** 2 - total**2) == pytest.approx(error, rel=0.1)

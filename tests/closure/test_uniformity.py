"""A background from sidebands, a feature that follows the mass, and a classifier that is uniform in it."""

import numpy as np
import pytest

from benchmarks.uniform_problems import PEAK, decays
from mvaflow.fitting import fit_histogram
from tests.closure.harness import assert_closes, run_study

BDT = {"method": "gradient_boosting", "n_estimators": 40, "max_depth": 3, "learning_rate": 0.2}
EDGES = np.linspace(5000, 5800, 81)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    events = decays(60_000, np.random.default_rng(1))
    options = {
        "signal": {"files": "s.parquet", "yield": 600},
        "background": {"files": "b.parquet", "yield": 8000},
        "features": ["flight", "visible_mass"],
        "spectators": ["mass"],
        "classifiers": {"plain": BDT, "flat": BDT | {"uniform_in": ["mass"]}},
        "working_points": {"best": {"maximise": "s/sqrt(s+b)"}},
        "cut": "best",
    }
    files = {"s.parquet": events[events.labels == 1], "b.parquet": events[events.labels == 0]}
    return run_study(tmp_path_factory.mktemp("uniform"), options, files)


@pytest.fixture(scope="module")
def background():
    events = decays(400_000, np.random.default_rng(2), sidebands=False)
    return events[events.labels == 0]


def fitted_signal(study, name, background):
    passed = study.predict(name, background) > study.summary["classifiers"][name]["cut"]
    model = f"n_sig*gauss(x, {PEAK}, 20) + n_bkg*exponential(x, slope)"
    return fit_histogram(model, EDGES, np.histogram(background.mass[passed], EDGES)[0]).parameters["n_sig"]


def test_a_fit_to_pure_background_finds_no_signal(study, background):
    fake, none = (fitted_signal(study, name, background) for name in ("plain", "flat"))
    assert fake.value > 20 * fake.error
    assert abs(none.value) < 2 * none.error


def test_the_quoted_efficiency_holds_under_the_peak(study, background):
    figures, window = study.summary["classifiers"]["flat"], background[abs(background.mass - PEAK) < 50]
    true = study.true_efficiency("flat", figures["cut"], window)
    assert_closes(figures["background_efficiency"], true, largest_error=0.005)
    assert figures["info"]["uniformity"]["gap"] == "5170 < mass < 5390"


def test_the_quoted_non_uniformity_is_that_of_fresh_events(study, background):
    fresh = background[abs(background.mass - PEAK) > 110].sort_values("mass")
    score = study.predict("flat", fresh)
    passed = score[:, None] > np.quantile(score, [0.1, 0.3, 0.5, 0.7, 0.9])
    by_bin = np.array([part.mean(axis=0) for part in np.array_split(passed, 20)]) / passed.mean(axis=0)
    true = np.sqrt(by_bin.var(axis=0).mean())
    assert true < 0.03
    quoted = study.summary["classifiers"]["flat"]["uniformity"]["non_uniformity"]
    assert_closes(quoted, true, largest_error=0.04)


def test_tight_cuts_are_measured_too(study, background):
    fresh = background[abs(background.mass - PEAK) > 110].sort_values("mass")
    score = study.predict("flat", fresh)
    by_bin = [part.mean() / 0.02 for part in np.array_split(score > np.quantile(score, 0.98), 20)]
    true = np.sqrt(max(np.var(by_bin) - 20 / 0.02 / len(score), 0))
    quoted = study.summary["classifiers"]["flat"]["uniformity"]["by_efficiency"]
    assert_closes(quoted["0.02"], true, largest_error=0.25)

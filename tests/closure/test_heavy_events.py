"""Scenarios in which heavy events hide: as many light rows, among the training events, or in a variation."""

import numpy as np
import pandas as pd
import pytest

from mvaflow.records import read_record
from mvaflow.studies.classification.report.attention import attention
from mvaflow.studies.classification.summary import Summary
from tests.closure.harness import assert_closes, gaussian_events, run_study
from tests.closure.test_significances import FISHER, asimov, true_yield

TIGHT = FISHER | {"working_points": {"tight": {"signal_efficiency": 0.3}}, "cut": "tight"}


def sample(name, **options):
    return {"name": name, "files": f"{name}.parquet", "weight": "w"} | options


def run(folder, rng, backgrounds, files, **options):
    """Against 40 signal events at 1.5."""
    files = {"sig": gaussian_events(rng, 2000, 1.5).assign(w=0.02, event=-1 - np.arange(2000))} | files
    study = {"signal": sample("sig"), "background": backgrounds, "weights_are_yields": True} | options
    return run_study(folder, TIGHT | study, {f"{name}.parquet": events for name, events in files.items()})


@pytest.mark.parametrize("spread", [0, 0.02])
def test_a_few_collisions_with_many_light_rows(tmp_path, spread):
    """Copies, as resampling by weight makes them, or rows that differ a little."""
    rng = np.random.default_rng(1)
    light, heavy = gaussian_events(rng, 8000, 0), gaussian_events(rng, 40, 0)
    rows = pd.concat([light, heavy.loc[heavy.index.repeat(300)]], keys=[0, 8000]).assign(w=0.1)
    rows["event"] = [first + index for first, index in rows.index]
    rows[["a", "b"]] += rng.normal(0, spread, (len(rows), 2))
    files = {"rows": rows.reset_index(drop=True)}
    study = run(tmp_path, rng, [sample("rows")], files, split={"folds": 3}, event_id="event")
    quoted = study.summary["classifiers"]["fisher"]
    s, b = true_yield(study, quoted["cut"], (1.5, 40)), true_yield(study, quoted["cut"], (0, 2000))
    assert quoted["background_yield"]["value"] < 0.6 * b
    assert_closes(quoted["background_yield"], b, largest_error=3 * b, n_errors=2)
    assert quoted["quoted_significance"]["value"] < asimov(s, b)


@pytest.mark.parametrize("normalisation", [{}, {"yield": 900}])
def test_heavy_events_that_look_like_signal_and_only_train(tmp_path, normalisation):
    rng = np.random.default_rng(2)
    train, test, signal = (gaussian_events(rng, 4000, mean).assign(w=0.1) for mean in (0, 0, 1.5))
    heavy = gaussian_events(rng, 2, 3.5).assign(w=50.0)
    study = run(
        tmp_path,
        rng,
        [sample("train", test_files="test.parquet", **normalisation)],
        {"train": pd.concat([train, heavy]), "test": test, "sig_test": signal.assign(w=0.01)},
        signal=sample("sig", test_files="sig_test.parquet"),
    )
    quoted = study.summary["classifiers"]["fisher"]
    b = true_yield(study, quoted["cut"], (0, 800), (3.5, 100))
    assert_closes(quoted["background_yield"], b, largest_error=1.1 * b, n_errors=1.5)
    assert_closes(quoted["background_efficiency"], b / 900, largest_error=0.13, n_errors=1.5)
    background = pd.concat([gaussian_events(rng, 16_000, 0), gaussian_events(rng, 2000, 3.5)])
    auc = study.true_auc("fisher", gaussian_events(rng, 20_000, 1.5), background)
    assert_closes(quoted["auc"], auc, largest_error=0.12, n_errors=1.5)


def test_a_small_sample_of_which_no_event_is_tested(tmp_path):
    rng = np.random.default_rng(3)
    files = {
        "main": gaussian_events(rng, 8000, 0).assign(w=0.1),
        "rare": gaussian_events(rng, 2, 3).assign(w=1),
    }
    backgrounds = [sample("main"), sample("rare", **{"yield": 20})]
    study = run(tmp_path, rng, backgrounds, files, split={"test": 0.5, "seed": 3})
    quoted = study.summary["classifiers"]["fisher"]
    assert quoted["sample_efficiency"]["rare"] is None
    b = true_yield(study, quoted["cut"], (0, 800), (3, 20))
    assert_closes(quoted["background_yield"], b, largest_error=b, n_errors=2)


def test_variations_of_heavy_events_that_happen_to_fail(tmp_path):
    """The other generator has the same physics, so it shifts nothing."""
    rng = np.random.default_rng(4)
    sizes = {"light": 8000, "heavy": 40, "other": 30}
    files = {name: gaussian_events(rng, n, 0).assign(w=800 / n) for name, n in sizes.items()}
    variations = {
        "rate": {"norm": 0.5, "samples": ["heavy"]},
        "generator": {"files": "other.parquet", "samples": ["light"]},
    }
    backgrounds = [sample("light"), sample("heavy")]
    study = run(tmp_path, rng, backgrounds, files, variations=variations, split={"folds": 3})
    quoted = study.summary["classifiers"]["fisher"]
    half = true_yield(study, quoted["cut"], (0, 400))
    rate, generator = (quoted["variations"][name]["background_yield"] for name in ("rate_up", "generator"))
    assert rate["value"] == 0
    assert generator["value"] == pytest.approx(-quoted["background_yield"]["value"])
    assert_closes(rate, half, largest_error=6 * half, n_errors=2)
    assert_closes(generator, 0, largest_error=12 * half, n_errors=2)


def test_a_cut_on_the_curve_has_the_figures_of_that_cut_in_the_summary(tmp_path):
    """With a heavy event that only trains, and a noisy variation."""
    rng = np.random.default_rng(2)
    light, tested = (gaussian_events(rng, 2000, 0).assign(w=0.2, u=rng.normal(1, 1, 2000)) for _ in range(2))
    light.loc[(light.a + light.b).idxmax(), "w"] = 10
    files = {"light": light, "tested": tested, "sig2": gaussian_events(rng, 2000, 1.5).assign(w=0.02)}
    options = {
        "signal": sample("sig", test_files="sig2.parquet"),
        "features": ["a", "b"],
        "working_points": {},
        "variations": {"noisy": {"weight_factor": "1.1 * u", "samples": ["light"]}},
    }

    def at(cut):
        backgrounds = [sample("light", test_files="tested.parquet")]
        return run(tmp_path, np.random.default_rng(3), backgrounds, files, **options, cut=cut)

    curve = at(0).read("curves.json")["classifiers"]["fisher"]["against_cut"]
    place = np.argmax(np.array(curve["background_efficiency"]) < 0.03)
    quoted = at(curve["cuts"][place]).summary["classifiers"]["fisher"]
    assert quoted["background_yield"]["error"] > 9
    assert curve["background_error"][place] == pytest.approx(quoted["background_efficiency"]["error"])
    assert curve["purity_error"][place] == pytest.approx(quoted["purity"]["error"])
    assert curve["significance"][place] == pytest.approx(quoted["quoted_significance"]["value"])


def test_a_sample_that_the_selection_empties_gets_a_significance_of_its_own(tmp_path):
    rng = np.random.default_rng(4)
    files = {
        "light": gaussian_events(rng, 4000, 0).assign(w=0.1),
        "heavy": gaussian_events(rng, 50, 0).assign(w=2000.0),
    }
    backgrounds = [sample("light"), sample("heavy", selection="a > 5")]
    study = run(tmp_path, rng, backgrounds, files, features=["a", "b"], working_points={}, cut=0)
    figures = study.summary["classifiers"]["fisher"]
    quoted, s, b = (figures[key] for key in ("quoted_significance", "signal_yield", "background_yield"))
    assert quoted["value"] == pytest.approx(asimov(s["value"], b["value"]), rel=0.15)
    sigma = 2000 * figures["background_efficiency"]["value"]
    assert quoted["with_emptied_samples"]["value"] == pytest.approx(s["value"] / sigma, rel=0.2)
    summary = read_record(study.folder / "summary.json", Summary)
    assert next(attention({"": summary})).startswith("The selection leaves no event of some background")

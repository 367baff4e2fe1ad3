"""A regression's shifts, against closed forms and against its stored models on events varied by hand."""

import math

import numpy as np
import pandas as pd
import pytest

import mvaflow
from mvaflow.errors import InputError
from mvaflow.studies.regression.options import Regression
from mvaflow.studies.regression.report import section
from mvaflow.studies.shared.present import study_results
from tests.closure.harness import run_study
from tests.report.reading import unmarked

RAW = {"raw": {"method": "formula", "formula": "raw"}}
SCALE = {"scale": {"features": {"raw": "1.02 * raw"}}}
NOTHING = {"value": 0, "error": 0}


def jets(n=2000, seed=0):
    rng = np.random.default_rng(seed)
    energy, kind = rng.uniform(20, 120, n), rng.integers(0, 3, n)
    raw = energy * rng.normal(0.8 + 0.05 * kind, 0.08)
    weight = rng.uniform(0.5, 1.5, n) * np.where(rng.random(n) < 0.1, -1, 1)
    columns = {"event": np.arange(n), "raw": raw, "eta": rng.normal(size=n), "kind": kind, "w": weight}
    return pd.DataFrame(columns | {"E": energy})


def options(**more):
    study = {"events": {"files": "e.parquet"}, "features": ["raw"], "target": "E", "regressors": RAW}
    return study | {"learning_curve": False, "variations": SCALE} | more


def regress(folder, files=None, present=False, **more):
    files = {"e.parquet": jets()} if files is None else files
    return run_study(folder, options(**more), files, "regression", present)


def report(study, **more):
    files = {file.name: file for file in study.folder.iterdir()}
    chosen = Regression.model_validate(options(**more))
    return unmarked(section(study_results("regression", "study", chosen, files)))


def by_hand(estimate, truth, weight):
    r = estimate / truth - 1
    bias = np.average(r, weights=weight)
    resolution = np.average((r - bias) ** 2, weights=weight) ** 0.5
    rmse = np.average((estimate - truth) ** 2, weights=weight) ** 0.5
    return {
        "bias": bias,
        "resolution": resolution,
        "scaled_resolution": resolution / (1 + bias),
        "rmse": rmse,
    }


def assert_shifts(shifts, before, after):
    for key in before:
        assert shifts[key]["value"] == pytest.approx(after[key] - before[key], abs=1e-9), key


def test_a_scale_on_a_formula_has_a_closed_form(tmp_path):
    variations = SCALE | {"rate": {"norm": 0.1}}
    found = regress(tmp_path, variations=variations).summary["regressors"]["raw"]
    shifts, total = found["variations"]["scale"], found["systematic_uncertainty"]
    for shift, nominal in zip(
        [shifts["bias"], *shifts["bias_in_bins"]], [found, *found["bins"]], strict=True
    ):
        bias = nominal["bias"]
        assert shift == pytest.approx({"value": 0.02 * (1 + bias["value"]), "error": 0.02 * bias["error"]})
    assert shifts["resolution"] == pytest.approx({key: 0.02 * v for key, v in found["resolution"].items()})
    assert shifts["scaled_resolution"] == shifts["corrected_resolution"] == shifts["rate"] == NOTHING
    assert total["bias"] == pytest.approx(
        math.sqrt(shifts["bias"]["value"] ** 2 - shifts["bias"]["error"] ** 2)
    )
    assert total["sources"]["scale"]["bias_in_bins"] == [shift["value"] for shift in shifts["bias_in_bins"]]

    rate = found["variations"]["rate_down"]
    assert rate["rate"] == pytest.approx({"value": -0.1, "error": 0})
    assert rate["bias"] == rate["rmse"] == rate["corrected_resolution"] == NOTHING
    assert "merit_without_strays" not in shifts and "coverage" not in shifts


def test_each_fold_scores_the_events_that_are_selected_and_weighted_again(tmp_path):
    """With a baseline, an interval, a categorical feature and negative weights."""
    events = jets(3000)
    trees = {"method": "gradient_boosting", "baseline": "raw", "n_estimators": 20, "interval": True}
    changed = {"features": {"raw": "1.1 * raw", "kind": "min(kind + 1, 3)"}, "weight_factor": "1 + E / 100"}
    study = regress(
        tmp_path,
        {"e.parquet": events},
        events={"files": "e.parquet", "weight": "w"},
        features=["raw", "kind"],
        categorical=["kind"],
        selection="raw > 40",
        split={"folds": 3, "fold_by": "event"},
        regressors={"trees": trees},
        bin_edges={"E": [20, 55, 80, 120]},
        variations={"all": changed},
    )

    def figures(events):
        events = events[events.raw > 40]
        outputs = pd.DataFrame(mvaflow.load(study.folder, "trees").outputs(events), index=events.index)
        covered, r = events.E.between(outputs.low, outputs.high), outputs.estimate / events.E - 1
        cells = pd.cut(events.E, [20, 55, 80, 120], labels=False)
        in_bins = [np.average(r[cells == k], weights=events.w[cells == k]) for k in range(3)]
        found = by_hand(outputs.estimate, events.E, events.w)
        return found | {"coverage": np.average(covered, weights=events.w)}, np.array(in_bins), events.w.sum()

    varied = events.assign(raw=1.1 * events.raw, kind=events.kind + 1, w=events.w * (1 + events.E / 100))
    before, after = figures(events), figures(varied)
    shifts = study.summary["regressors"]["trees"]["variations"]["all"]
    assert_shifts(shifts, before[0], after[0])
    assert [shift["value"] for shift in shifts["bias_in_bins"]] == pytest.approx(after[1] - before[1])
    assert shifts["rate"]["value"] == pytest.approx(after[2] / before[2] - 1)


@pytest.mark.parametrize("target", ["E / raw", "wanted"])
def test_a_target_follows_the_columns_that_it_is_made_of(tmp_path, target):
    """A constant correction is 2% too large once the raw energy is 2% higher."""
    constant = {"raw": {"method": "formula", "formula": "1.2 + 0 * raw"}}
    study = regress(tmp_path, target=target, define={"wanted": "E / raw"}, regressors=constant)
    found = study.summary["regressors"]["raw"]
    shift = found["variations"]["scale"]["bias"]["value"]
    assert shift == pytest.approx(0.02 * (1 + found["bias"]["value"]), abs=1e-12)


def test_the_truth_alone_can_be_shifted(tmp_path):
    found = regress(tmp_path, variations={"truth": {"features": {"E": "E / 1.05"}}}).summary["regressors"][
        "raw"
    ]
    assert found["variations"]["truth"]["bias"]["value"] == pytest.approx(0.05 * (1 + found["bias"]["value"]))


def test_several_targets_get_the_shifts_of_their_own_studies(tmp_path):
    shared = {"features": ["raw", "kind"], "selection": "raw > 40"}
    shared["regressors"] = {"fit": {"method": "linear", "interval": True}}
    targets = ["E", "E - 1.2 * raw"]
    together = regress(tmp_path, target=targets, **shared).summary["regressors"]["fit"]["targets"]
    for number, target in enumerate(targets):
        alone = regress(tmp_path / str(number), target=target, **shared).summary["regressors"]["fit"]
        for key in ("variations", "systematic_uncertainty"):
            assert together[target][key] == alone[key]
    assert "bias" in together["E"]["variations"]["scale"]
    assert "bias" not in together[targets[1]]["variations"]["scale"]


def test_a_target_in_tiny_units_keeps_its_shifts(tmp_path):
    events = jets().assign(raw=lambda e: 1e-17 * e.raw, E=lambda e: 1e-17 * (e.E - 50))
    variations = {"offset": {"features": {"raw": "raw + 1e-18"}}}
    found = regress(tmp_path, {"e.parquet": events}, variations=variations).summary["regressors"]["raw"]
    shifts = found["variations"]["offset"]
    assert shifts["mean_residual"]["value"] / 1e-18 == pytest.approx(1)
    assert found["systematic_uncertainty"]["mean_residual_in_bins"][0] / 1e-18 == pytest.approx(1)
    assert shifts["residual_std"] == NOTHING


def test_only_test_files_count_with_the_events_that_they_gain(tmp_path):
    """Both files number their events from 0."""
    test = jets(seed=1)
    study = regress(
        tmp_path,
        {"e.parquet": jets(), "test.parquet": test},
        events={"files": "e.parquet", "test_files": "test.parquet"},
        selection="raw > 40",
    )
    before, after = (by_hand(raw[raw > 40], test.E[raw > 40], None) for raw in (test.raw, 1.02 * test.raw))
    assert_shifts(study.summary["regressors"]["raw"]["variations"]["scale"], before, after)


def test_the_elements_of_a_list_are_selected_again_with_their_own_targets(tmp_path):
    flat = jets(3000)
    lists = flat.groupby(flat.event // 3)[["raw", "E"]].agg(list).reset_index(drop=True)
    study = regress(tmp_path, {"e.parquet": lists}, for_each="raw", selection="raw > 40", split={"folds": 2})
    before, after = (by_hand(raw[raw > 40], flat.E[raw > 40], None) for raw in (flat.raw, 1.02 * flat.raw))
    assert_shifts(study.summary["regressors"]["raw"]["variations"]["scale"], before, after)


def test_a_variation_changes_only_the_samples_that_it_names(tmp_path):
    a, b = jets(), jets(seed=1).assign(raw=lambda e: 1.2 * e.raw)
    variations = {"share": {"norm": 0.5, "samples": "b"}, "scale": SCALE["scale"] | {"samples": "a"}}
    study = regress(
        tmp_path,
        {"a.parquet": a, "b.parquet": b},
        events=[{"name": name, "files": f"{name}.parquet", "yield": 100} for name in "ab"],
        split={"folds": 2},
        variations=variations,
    )
    found, (of_a, of_b) = study.summary["regressors"]["raw"], ((e.raw / e.E).mean() for e in (a, b))
    up, down = ((of_a + size * of_b) / (1 + size) - (of_a + of_b) / 2 for size in (1.5, 0.5))
    shifts = {entry: own["bias"]["value"] for entry, own in found["variations"].items()}
    assert shifts == pytest.approx({"share_up": up, "share_down": down, "scale": 0.01 * of_a})
    total = found["systematic_uncertainty"]
    assert total["sources"]["share"]["bias"] == pytest.approx(-down)
    assert total["bias"] == pytest.approx(math.hypot(down, 0.01 * of_a), rel=0.01)


def test_a_stray_that_comes_in_stays_out_of_the_ranking_figure(tmp_path):
    events = jets()
    events.loc[0, ["raw", "E"]] = 39.9, 0.5
    study = regress(tmp_path, {"e.parquet": events}, selection="raw > 40", split={"folds": 2})
    found = study.summary["regressors"]["raw"]
    shifts = found["variations"]["scale"]
    assert study.summary["stray_targets"] == 0
    assert shifts["scaled_resolution"]["value"] > 1 > 0.002 > abs(shifts["merit_without_strays"]["value"])


def test_adding_a_variation_trains_nothing_and_changes_no_other_figure(tmp_path):
    files = {"e.parquet": jets()[["raw", "eta", "E"]]}
    shared = {"features": ["*"], "regressors": {"fit": {"method": "linear"}}, "learning_curve": True}
    plain = regress(tmp_path, files, variations={}, **shared).summary
    stored = set((tmp_path / "results/store").glob("*/*"))
    varied = regress(tmp_path, files, variations=SCALE | {"hard": {"weight": "E"}}, **shared).summary
    new = {path.parent.name for path in set((tmp_path / "results/store").glob("*/*")) - stored}
    assert new == {"variations", "score_variations", "resolution"}
    for key in ("variations", "systematic_uncertainty"):
        del varied["regressors"]["fit"][key]
    assert varied == plain


def test_many_files_in_shards_give_the_shifts_of_one(tmp_path):
    events = jets(2020)
    files = {f"part_{k:03}.parquet": events[20 * k : 20 * k + 20] for k in range(101)}
    shared = {"target": ["E", "E / raw"], "selection": "raw > 40", "split": {"folds": 2, "fold_by": "event"}}
    shared["regressors"] = {"fit": {"method": "linear"}}
    many = regress(tmp_path / "many", files, events={"files": "part_*.parquet"}, **shared)
    assert list((tmp_path / "many/results/store/shard").iterdir())
    one = regress(tmp_path / "one", {"e.parquet": events}, **shared)
    for target in shared["target"]:
        first, second = (s.summary["regressors"]["fit"]["targets"][target]["variations"] for s in (many, one))
        for key in ("rate", "bias", "rmse"):
            assert first["scale"][key] == pytest.approx(second["scale"][key], rel=1e-12)


@pytest.mark.parametrize(
    ("variation", "message"),
    [
        ({"features": {"raw": "raw / 100"}}, "variations.bad: it leaves no event that passes the selection"),
        (
            {"features": {"raw": "raw / 2.9"}},
            r"variations.bad: it leaves \d of the \S+ effective test events",
        ),
        ({"weight_factor": "-1"}, "variations.bad: the weights of the events sum to -"),
        (
            {"features": {"eta": "2 * eta"}},
            "variations.bad: no feature, cut, weight or target is or uses 'eta'",
        ),
        (
            {"features": {"E": "E - 60"}},
            r"variations.bad: the target is zero or less in \d+ of its test events",
        ),
        ({"features": {"E": "E / (kind - 1)"}}, r"variations.bad: .*e.parquet.*E"),
        (
            {"features": {"kind": "kind - 5"}},
            r"variations.bad: regressors.raw has no finite estimate .* kind = -",
        ),
        ({"norm": 0.1, "samples": "evnts"}, "variations.bad: there is no sample 'evnts'"),
    ],
)
def test_bad_variations_are_named_with_their_cause(tmp_path, variation, message):
    with pytest.raises(InputError, match=message):
        regress(
            tmp_path,
            features=["raw", "kind"],
            selection="raw > 40",
            regressors={"raw": {"method": "formula", "formula": "raw + sqrt(kind)"}},
            variations={"bad": variation},
        )


def test_the_answer_and_the_tables_quote_the_systematic_uncertainty(tmp_path):
    study = regress(tmp_path)
    found, bias = report(study), study.summary["regressors"]["raw"]["bias"]
    value, error, size = 100 * bias["value"], 100 * bias["error"], 2 * (1 + bias["value"])
    assert f"a bias of ({value:.2f} ± {error:.2f} stat ± {size:.2f} syst)%" in found.answer
    (part,) = (part for part in found.parts if part.heading == "Systematic uncertainties")
    sources, shifts = (
        next(b for b in part.blocks if getattr(b, "name", "") == name)
        for name in ("systematic-uncertainties", "variations")
    )
    assert sources.rows[-1][:2] == ["raw", "Total"]
    assert sources.rows[-1][sources.columns.index("Bias [%]")].value == pytest.approx(size, rel=1e-4)
    assert shifts.rows[0][shifts.columns.index("Bias [%]")].value == pytest.approx(size)
    assert not any("systematic" in line for line in found.attention)


def test_noise_is_no_systematic_uncertainty_and_the_report_says_so(tmp_path):
    variations = {"again": {"files": "again.parquet"}}
    files = {"e.parquet": jets(), "again.parquet": jets(seed=1).drop(columns="event")}
    study = regress(tmp_path, files, variations=variations, split={"folds": 2})
    found = study.summary["regressors"]["raw"]
    shift = found["variations"]["again"]["bias"]
    assert shift["error"] == pytest.approx(2**0.5 * found["bias"]["error"], rel=0.1)
    assert found["systematic_uncertainty"]["bias"] ** 2 == pytest.approx(
        max(shift["value"] ** 2 - shift["error"] ** 2, 0)
    )
    assert any(
        "too few events to measure how raw shifts under again" in line
        for line in report(study, variations=variations).attention
    )


def test_a_figure_that_a_variation_leaves_undefined_has_no_total(tmp_path):
    """The estimates fall with the truth, and the highest bins lose their events."""
    variations = {"reversed": {"features": {"raw": "150 - raw"}, "weight_factor": "E < 70"}}
    study = regress(tmp_path, variations=variations, present=True)
    total = study.summary["regressors"]["raw"]["systematic_uncertainty"]
    assert total["corrected_resolution"] is None and total["bias_in_bins"][-1] is None
    assert total["bias"] > 1 and total["bias_in_bins"][0] > 1
    found = report(study, variations=variations)
    assert found.answer.count("syst") == 1
    assert any(
        line.startswith("Under reversed, the resolution of raw is undefined") for line in found.attention
    )


def beams(scale=1.0):
    rng = np.random.default_rng(0)
    energy = rng.choice([20.0, 50, 100, 200], 2000)
    return pd.DataFrame({"raw": energy * (1 - energy / 1000) * rng.normal(1, 0.1, 2000), "E": scale * energy})


@pytest.mark.parametrize("scale", [0.995, 1.005])
@pytest.mark.parametrize("by_files", [False, True])
def test_a_beam_stays_in_its_bin_when_its_energy_shifts(tmp_path, scale, by_files):
    variation = {"files": "other.parquet"} if by_files else {"features": {"E": f"{scale} * E"}}
    files = {"e.parquet": beams(), "other.parquet": beams(scale)}
    found = regress(tmp_path, files, variations={"beam": variation}).summary["regressors"]["raw"]
    shifts = [shift["value"] for shift in found["variations"]["beam"]["bias_in_bins"]]
    assert shifts == pytest.approx([(1 + cell["bias"]["value"]) * (1 / scale - 1) for cell in found["bins"]])


def test_the_bins_of_a_correction_show_the_shift_of_the_scale(tmp_path):
    constant = {"raw": {"method": "formula", "formula": "1.2 + 0 * raw"}}
    found = regress(tmp_path, target="E / raw", regressors=constant).summary["regressors"]["raw"]
    shifts = [shift["value"] for shift in found["variations"]["scale"]["bias_in_bins"]]
    assert shifts == pytest.approx([0.02 * (1 + cell["bias"]["value"]) for cell in found["bins"]])


def test_a_flat_response_has_no_corrected_resolution(tmp_path):
    found = regress(tmp_path, variations={"dead": {"features": {"raw": "50"}}}).summary["regressors"]["raw"]
    assert found["systematic_uncertainty"]["corrected_resolution"] is None

"""The fit's step and its report, for a given workspace and for a study's templates."""

import json

import numpy as np
import pandas as pd
import pytest

import mvaflow
from mvaflow.errors import InputError
from mvaflow.fitting import fit_workspace
from mvaflow.jsonfiles import plain, read_json
from mvaflow.studies.planning import plan_studies
from mvaflow.studies.project import load_project
from mvaflow.studies.shared.present import study_results
from mvaflow.studies.template_fits.fit import rich_background
from mvaflow.studies.template_fits.plots import figures
from mvaflow.studies.template_fits.report import section
from tests.fitting.histfactory.workspaces import counting, modifier, random_workspace
from tests.report.reading import unmarked


def run(folder, fit, **sections):
    """The stored summary, the report's section, and the names of the plots."""
    (path := folder / "config.yaml").write_text(json.dumps({"template_fits": {"fit": fit}, **sections}))
    mvaflow.run(path, threads=1, present=False)
    files = {file.name: file for file in (folder / "results/fit").iterdir()}
    results = study_results("template_fits", "fit", load_project(path).config.template_fits["fit"], files)
    return (
        read_json(files["summary.json"]),
        unmarked(section(results)),
        [plot.name for plot in figures(results)],
    )


def given(folder, spec, **options):
    (folder / "model.json").write_text(json.dumps(spec))
    return run(folder, {"workspace": "model.json", **options})


def of_a_study(folder, background, n_data, masses=(), **options):
    rng = np.random.default_rng(0)
    for name, n, mean in ("s", 400, 1), ("b", 400, 0), ("data", n_data, 0):
        pd.DataFrame({"x": rng.normal(mean, 1, n)}).to_csv(folder / f"{name}.csv", index=False)
    signal = {"files": "s.csv", "yield": 6}
    study = {
        "signal": signal,
        "background": {"files": "b.csv", "yield": background},
        "data": {"files": "data.csv"},
        "features": ["x"],
        "classifiers": {"f": {"method": "fisher"}},
    }
    if masses:
        for m in masses:
            pd.DataFrame({"x": rng.normal(1, 1, 400)}).to_csv(folder / f"s{m}.csv", index=False)
        points = [{"name": f"m{m}", "files": f"s{m}.csv", "yield": m, "define": {"m": m}} for m in masses]
        study |= {"signal": points, "parameter": "m"}
    fit = {"study": "search", "variable": "x", "bins": [-9, 0, 9], **options}
    return run(folder, fit, classification={"search": study})


def test_a_given_workspace_gets_the_results_of_the_library_and_no_toys_unasked(tmp_path):
    spec = random_workspace(2, events=2)
    summary, report, plots = given(tmp_path, spec)
    fit = fit_workspace(spec)
    assert summary["observed"] == pytest.approx(plain(fit.observed))
    assert summary["expected"]["upper_limit"] == pytest.approx(fit.expected.upper_limit)
    assert summary["parameters"]["mu"]["value"] == pytest.approx(fit.mu.value)
    assert "toys" not in summary
    assert f"upper limit on μ is {fit.observed.upper_limit:#.3g} at" in report.answer
    assert plots == ["prefit", "postfit", "profile", "cls", "impacts", "correlations"]


def test_the_report_quotes_toys_that_ran(tmp_path):
    spec = counting(1, 0.5, 0)
    summary, report, _ = given(tmp_path, spec, toys=1000)
    limit = summary["toys"]["observed"]["upper_limit"]
    assert limit == pytest.approx(3.0, abs=0.4)
    assert summary["observed"]["upper_limit"] == pytest.approx(fit_workspace(spec).observed.upper_limit)
    assert f"is {limit:#.3g} at 95% confidence level" in report.answer


@pytest.mark.parametrize(
    ("spec", "remark"),
    [
        (counting(3, 0, 2), "infinite significance"),
        (counting(3, 10, 12, modifier("free", "normfactor")), "cannot determine mu and free"),
        (
            counting([5, 0], [50, 50], [50, 100], modifier("rate", "normsys", {"hi": 1.1, "lo": 0.9})),
            "moves rate",
        ),
        (counting(3, 10, 5, settings=[{"name": "mu", "bounds": [[0, 10]]}]), "on a bound of mu"),
    ],
)
def test_what_is_odd_about_a_fit_is_pointed_out(tmp_path, spec, remark):
    assert any(remark in each for each in given(tmp_path, spec)[1].attention)


def test_a_fit_that_fails_names_the_file(tmp_path):
    with pytest.raises(InputError, match=r"model\.json: bin 2 of channel 'SR' has 4 events"):
        given(tmp_path, counting([3, 0], [5, 0], [2, 4]))


def test_a_blind_study_with_few_events_gets_toys_and_nothing_observed(tmp_path):
    summary, report, plots = of_a_study(tmp_path, background=3, n_data=30)
    assert summary["observed"] is summary["toys"]["observed"] is summary["goodness_of_fit"] is None
    assert summary["parameters"]["mu"]["value"] == 1
    assert read_json(tmp_path / "results/fit/fits.json")[""]["data"] is None
    assert "No data were fitted, because the fit is blind." in report.answer
    assert "from pseudo-experiments" in report.answer
    assert "postfit" not in plots


@pytest.mark.parametrize(
    ("s", "b", "blind_above", "background"),
    [
        ([3, 2], [0.05, 15], 0.1, 0.05),  # The asymptotic limit covers 91.5% here.
        ([0.3, 20], [2, 400], 0.1, 2),
        ([0.3, 20], [2, 400], 0.01, 402),
        ([0.3, 20], [2, 400], 0.5, 402),
        ([0.01, 0], [3, 400], 0.1, 3),
        ([1, 1], [0, 400], 0.1, 0),
    ],
)
def test_toys_go_by_the_background_of_the_rich_or_the_deciding_bins(s, b, blind_above, background):
    assert rich_background(fit_workspace(counting(s, b, b)), blind_above) == pytest.approx(background)


def test_a_significance_beyond_the_toys_is_quoted_as_the_asymptotic_one(tmp_path):
    summary, report, _ = given(tmp_path, counting(40, 1, 30), toys=100)
    assert summary["toys"]["observed"]["significance"] is None
    assert f"significance of {summary['observed']['significance']:.2f} " in report.answer
    assert "The upper limits come from pseudo-experiments" in report.answer


def test_each_value_of_a_parameter_is_fitted_and_a_deficit_gives_a_negative_mu(tmp_path):
    summary, report, plots = of_a_study(tmp_path, background=100, n_data=60, masses=(5, 50), unblind=True)
    low, high = summary["parameter"]["5"], summary["parameter"]["50"]
    assert low["parameters"]["mu"]["value"] < 0
    assert "toys" not in low
    assert low["expected"]["upper_limit"][2] / high["expected"]["upper_limit"][2] == pytest.approx(
        10, rel=0.2
    )
    assert "the data exclude m = 50. Without a signal, they were expected to exclude m = 50." in report.answer
    assert {"limits", "5-postfit", "50-cls"} <= set(plots)


def test_the_headline_gives_the_profile_interval(tmp_path):
    summary, report, _ = given(tmp_path, counting(3, 1, 4))
    mu, row = (
        summary["parameters"]["mu"],
        dict(zip(report.headline.columns, *report.headline.rows, strict=True)),
    )
    up, down = row["Uncertainty up"].value, row["Uncertainty down"].value
    assert (row["μ"].value + up, row["μ"].value + down) == pytest.approx((mu["high"], mu["low"]))
    # Where 2(ν − n − n ln(ν/n)) = 1 for n = 4, with ν = 3μ + 1.
    assert (up, down) == pytest.approx((2.346 / 3, -1.682 / 3), abs=0.002)
    assert "μ = 1.0 +0.8 −0.6" in report.answer


def test_a_fit_of_generated_events_says_so(tmp_path):
    sample = {"generate": "arc", "n_events": 400, "yield": 100}
    study = {
        "signal": sample,
        "background": sample,
        "features": ["x2"],
        "classifiers": {"f": {"method": "fisher"}},
    }
    fit = {"study": "s", "variable": "f", "bins": [-99, 0, 99], "toys": 0}
    answer = run(tmp_path, fit, classification={"s": study})[1].answer
    assert "examples that mvaflow generated" in answer
    assert "blind" not in answer


def test_a_fit_shows_its_studys_labels_status_and_luminosity(tmp_path):
    sample = {"generate": "arc", "n_events": 400, "cross_section": 1, "sum_of_weights": 400}
    study = {
        "signal": sample,
        "background": sample,
        "luminosity": 138,
        "features": ["x1", "x2"],
        "variations": {"x1": {"norm": 0.1}, "x2": {"norm": 0.1}},
        "labels": {name: {"label": "the study's"} for name in ("x1", "x2", "mu", "signal", "background")},
        "status": "Sidebands",
    }
    fit = {"study": "s", "variable": "x2", "labels": {"signal": {"label": "the fit's"}}}
    config = {"style": {"luminosity": 62}, "classification": {"s": study}, "template_fits": {"fit": fit}}
    (path := tmp_path / "config.yaml").write_text(json.dumps(config))
    plans = plan_studies(load_project(path).config)
    shown = next(step.options for step in plans["fit"].steps if step.rule == "present")
    labels = {name: each["label"] for name, each in shown["study"]["labels"].items()}
    assert labels == {"x2": "the study's", "background": "the study's", "signal": "the fit's"}
    assert (shown["style"]["status"], shown["style"]["luminosity"]) == ("Sidebands", 138)


def test_a_narrow_statistical_profile_is_drawn_through_the_ends_of_its_interval(tmp_path):
    spec = counting([100], [10000], [10100])
    spec["channels"][0]["samples"][1]["modifiers"].append(modifier("rate", "normsys", {"hi": 1.2, "lo": 0.8}))
    summary = given(tmp_path, spec)[0]
    files = {file.name: file for file in (tmp_path / "results/fit").iterdir()}
    options = load_project(tmp_path / "config.yaml").config.template_fits["fit"]
    plots = {plot.name: plot for plot in figures(study_results("template_fits", "fit", options, files))}
    mu, rise = plots["profile"].figure.axes[0].lines[1].get_data()
    assert np.interp(summary["statistical_interval"], mu, rise) == pytest.approx([1, 1], abs=0.05)

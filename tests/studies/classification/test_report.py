import re

import numpy as np
import pandas as pd
import pytest

from mvaflow.jsonfiles import plain, read_json
from mvaflow.report.blocks import spans
from mvaflow.report.rounding import format_measurement
from mvaflow.report.stored import tables_in
from mvaflow.studies.classification.curves import Curves
from mvaflow.studies.classification.report import section
from mvaflow.studies.classification.summary import Summary
from tests.report.reading import unmarked
from tests.studies.classification.classified import bare, crowded, results_of


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return crowded(tmp_path_factory.mktemp("crowded"), n_features=5, n_classifiers=2)


def test_the_explorer_starts_at_the_summarys_figures(results):
    explorer = section(results).explorer
    assert explorer.signal_prior == pytest.approx(1 / 111)
    assert [explorer.signal_yield, explorer.background_yield] == pytest.approx([1, 110])
    assert list(explorer.classifiers) == [rank.name for rank in results.summary.ranking]
    for name, table in explorer.classifiers.items():
        figures, index = results.summary.classifiers[name], table.index
        assert (np.diff(table.cuts) > 0).all()
        assert 100 < len(table.cuts) < 250
        assert table.cuts[index] == figures.cut
        for kind in ("signal", "background"):
            values, measured = getattr(table, f"{kind}_efficiency"), getattr(figures, f"{kind}_efficiency")
            assert (values[index], getattr(table, f"{kind}_error")[index]) == (measured.value, measured.error)
            assert (values[0], values[-1]) == (1, 0)
            # The folds' cuts differ, yet the curve passes smoothly through their combined result.
            assert values[index - 1 : index + 2] == pytest.approx([measured.value] * 3, abs=0.03)


def test_the_section_gives_the_answer_then_the_warnings_then_whole_tables(results):
    found = unmarked(section(results))
    best = results.summary.ranking[0].name
    figures = results.summary.classifiers[best]
    assert found.answer.startswith(f"{best} has the highest test AUC, {format_measurement(figures.auc)}")
    assert format_measurement(figures.working_points["z"].quoted_significance) in found.answer
    assert found.headline.rows[0][:2] == [best, figures.auc]
    assert "from the expected yields" in found.headline.caption
    for warning in (
        "The overtraining check flags trees (AUC",
        "The working point rare is limited",
    ):
        assert any(line.startswith(warning) for line in found.attention)
    tables = list(tables_in(found))
    assert {"sample-efficiencies", "significance", "working-point-z", "variations", "scan"} < {
        t.name for t in tables
    }
    assert all(len(row) == len(table.columns) for table in tables for row in table.rows)


def test_a_cut_that_nothing_passes_quotes_no_purity_and_is_flagged(tmp_path):
    found = unmarked(section(bare(tmp_path)))
    assert "purity" not in found.answer
    assert "the weights are not yields" in found.headline.caption
    assert any(
        "effective background test events pass the cut of fisher (0)" in line for line in found.attention
    )


@pytest.mark.parametrize("cut", [-50, 50])
def test_a_cut_that_all_or_nothing_passes_still_has_its_tables(tmp_path, cut):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(np.arange(900) < 300), "w": rng.lognormal(0, 2, 900)})
    table["region"] = pd.Series(rng.choice(["barrel", "endcap", None], 900), dtype="string")
    table.assign(n=np.arange(900) % 7).iloc[:300].to_parquet(tmp_path / "signal.parquet")
    table.assign(n=2**62).iloc[300:].to_parquet(tmp_path / "background.parquet")
    study = {name: {"files": f"{name}.parquet", "weight": "w"} for name in ("signal", "background")}
    study |= {"weights_are_yields": True, "features": ["a"], "spectators": ["region", "n"], "cut": cut}
    study |= {
        "classifiers": {"fisher": {"method": "fisher"}},
        "working_points": {"z": {"maximise": "asimov", "simulation_statistics": False}},
        "split": {"folds": 2},
    }
    results = results_of(tmp_path, study)
    figures, found = results.summary.classifiers["fisher"], section(results)
    assert np.isnan(figures.quoted_significance.value) == (cut > 0)
    assert [change.p_value for change in figures.sculpting.values()] == [1, 1]
    assert found.answer.endswith(
        "projected to unlimited simulation. This takes the background as known exactly."
    )
    assert all(len(row) == len(table.columns) for table in tables_in(found) for row in table.rows)


def test_wrong_densities_are_no_contender_and_are_noticed(tmp_path):
    sample = {"generate": "arc", "n_events": 1000}
    classifiers = {"guess": {"method": "likelihood_ratio", "log_ratio": "x1"}, "fisher": {"method": "fisher"}}
    study = {"signal": sample, "background": sample, "features": ["x1", "x2"], "classifiers": classifiers}
    found = unmarked(section(results_of(tmp_path, study)))
    assert found.answer.startswith("fisher has a test AUC of")
    assert "if the formulas of guess are right" in found.details
    text = " ".join(found.attention)
    assert "The AUC of fisher is more than three standard deviations above" in text
    assert "The AUC of guess is no better than that of a random choice" in text


def test_the_answer_tells_of_a_useless_classifier_and_of_a_projection_over_categories(tmp_path):
    sample = {"generate": "gaussian", "n_events": 600, "yield": 100, "parameters": {"mean": [0, 0]}}
    study = {
        "signal": sample,
        "background": sample,
        "features": ["x1"],
        "categories": {"low": "x2 < 0", "high": "x2 >= 0"},
        "classifiers": {"fisher": {"method": "fisher"}},
        "background_uncertainty": 0.1,
        "simulation_statistics": False,
    }
    found = unmarked(section(results_of(tmp_path, study)))
    assert "fisher does not do significantly better than a random choice" in found.answer
    assert "combined, projected to unlimited simulation. This includes the systematic uncertainties." in (
        found.answer
    )
    assert "Behind the first" not in {column for table in tables_in(found) for column in table.columns}


def test_a_heavy_sample_that_nothing_passes_from_is_flagged(tmp_path):
    def sample(n_events, total, **options):
        return {"generate": "arc", "n_events": n_events, "yield": total, **options}

    far = {"selection": "x2 < -0.5"}
    study = {
        "signal": sample(1000, 10),
        "background": [
            sample(2000, 100),
            sample(60, 1000, name="heavy", **far),
            sample(60, 1, name="light", **far),
        ],
        "features": ["x2"],
        "classifiers": {"fisher": {"method": "fisher"}},
    }
    results = results_of(tmp_path, study)
    assert results.summary.classifiers["fisher"].sparse_samples == ["heavy"]
    assert any(
        line.startswith("No test event of the sample heavy passes")
        for line in unmarked(section(results).attention)
    )


@pytest.mark.parametrize(("file", "record"), [("summary.json", Summary), ("curves.json", Curves)])
def test_the_records_read_back_all_that_was_written(results, file, record):
    assert plain(results.read(file, record)) == read_json(results.files[file])


def test_a_reader_can_compute_the_significance_from_the_numbers_beside_it(tmp_path):
    study = {
        "signal": {"generate": "arc", "n_events": 2000, "yield": 100},
        "background": {"generate": "arc", "n_events": 2000, "yield": 400},
        "features": ["x2", "x3"],
        "classifiers": {"fisher": {"method": "fisher"}, "weak": {"method": "tree", "max_depth": 1}},
        "working_points": {"z": {"maximise": "s/sqrt(b)"}},
        "background_uncertainty": 0.2,
        "variations": {"none": {"weight_factor": "(x2 + 10.1 - 10) / (x2 + 0.1)"}},
    }
    shown = section(results_of(tmp_path, study))
    assert spans(shown.answer)[0] == ("fisher", True)
    found = unmarked(shown)
    assert "Its lead over weak is significant" in found.answer
    assert "random choice" not in found.answer
    assert "examples that mvaflow generated" in found.answer
    # The quoted figure is a little lower than the formula, by the correction of its bias.
    assert "includes the systematic uncertainties and the statistical uncertainty of the" in found.answer
    assert found.answer.count(". ") == 4
    assert "The significance is s/√(b + σ²)." in found.details
    symbols, whole = ("s =", "b =", "σ =", "expected significance of"), found.answer + found.details
    s, b, sigma, z = (float(re.search(re.escape(f" {each} ") + r"([\d.]*\d)", whole)[1]) for each in symbols)
    assert z == pytest.approx(s / np.hypot(b**0.5, sigma), rel=0.03)
    assert z < 0.8 * s / b**0.5

    first = {table.name: dict(zip(table.columns, table.rows[0], strict=True)) for table in tables_in(found)}
    for row in first["significance"], first["working-point-z"]:
        s, b = row["s"].value, row["b"].value
        assert row["Systematic part of σ"] == pytest.approx(0.2 * b)
        assert row["s/√(b + σ²)"].value == pytest.approx(s / np.hypot(b**0.5, row["σ"]), rel=0.03)
    assert "s/√b" not in first["plain-significance"]
    assert first["systematic-uncertainties"]["On s"] == first["systematic-uncertainties"]["On b"] == 0

"""The three kinds of fit as users run them: files in, stored numbers, plots and tables out."""

import csv
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from pytest import approx

from mvaflow.errors import InputError
from tests.fitting.test_curves import ENERGY, RESOLUTION, SIGMA, X, Y
from tests.report.reading import page_text

LINE = {"x": X.tolist(), "y": Y.tolist(), "sigma": SIGMA.tolist()}
ROWS = "".join(f"{x},{y},{sigma}\n" for x, y, sigma in zip(*LINE.values(), strict=True))


def summary(results, study):
    return json.loads((results / study / "summary.json").read_text())


def table(results, study, name):
    return list(csv.DictReader((results / study / "tables" / f"{name}.csv").read_text().splitlines()))


def plots(results, study):
    return {path.stem for path in (results / study / "plots").glob("*.png")}


@pytest.mark.parametrize(
    ("text", "model", "data"),
    [
        ("x,y,sigma\n" + ROWS, "a + b*x", {}),
        ("t,volts,dv\n" + ROWS, "a + b*t", {"y": "volts", "sigma": "dv"}),
        (ROWS.replace(",", " "), "a + b*x", {"columns": ["x", "y", "sigma"]}),
        (ROWS, "a + b*x", {"x": "x1", "y": "x2", "sigma": "2*x3/2"}),
        ("x,y,sigma\n-1,nan,0\n" + ROWS, "a + b*x", {"selection": "x > 0"}),
    ],
)
def test_points_from_a_file_give_what_lists_give(run_config, tmp_path, text, model, data):
    (tmp_path / "points.txt").write_text(text)
    studies = {
        "lists": {"model": "a + b*x", "data": LINE},
        "file": {"model": model, "data": {"files": "points.txt", **data}},
    }
    results = run_config({"curve_fits": studies})
    for key in "parameters", "covariance", "chi2", "ndf", "p_value":
        assert summary(results, "file")[key] == summary(results, "lists")[key]
    assert summary(results, "file")["parameters"]["a"]["value"] == approx(2.25770, abs=5e-6)


@pytest.mark.parametrize(
    ("row", "message"),
    [("10,,1", "line 11: y is missing"), ("10,9,0", "line 11: sigma is 0, where a number above zero")],
)
def test_a_bad_point_is_named_by_its_line(run_config, tmp_path, row, message):
    (tmp_path / "points.csv").write_text(f"x,y,sigma\n{ROWS}{row}\n")
    with pytest.raises(InputError, match=f"points.csv, {message}"):
        run_config({"curve_fits": {"line": {"model": "a + b*x", "data": {"files": "points.csv"}}}})


def test_a_fit_that_does_not_converge_publishes_nothing(run_config, tmp_path):
    study = {"measured": {"a": {"value": 1, "error": 0.1}}, "constraints": ["a^2 == -1"]}
    with pytest.raises(InputError, match="did not converge"):
        run_config({"constrained_fits": {"impossible": study}})
    assert not list(tmp_path.rglob("summary.json"))


def test_a_covariance_matrix_equals_errors_with_correlations(run_config):
    common = {"constraints": "a == b"}
    matrix = {"measured": {"a": {"value": 1}, "b": {"value": "pi/2"}}, "covariance": [[4, 3], [3, 9]]}
    pairs = {"measured": {"a": {"value": 1, "error": 2}, "b": {"value": np.pi / 2, "error": 3}}}
    results = run_config(
        {
            "constrained_fits": {
                "m": common | matrix,
                "p": common | pairs | {"correlations": [["a", "b", 0.5]]},
            }
        }
    )
    assert summary(results, "m") == summary(results, "p")
    assert summary(results, "m")["chi2"] == approx((np.pi / 2 - 1) ** 2 / 7)


def test_a_table_flags_the_rows_that_fail(run_config, tmp_path):
    (tmp_path / "pairs.csv").write_text(
        "a,b,total,kind\n4,4,10,good\n1,1,1,other\n-4,4,10,good\n4,,10,good\n9,9,10,good\n"
    )
    study = {
        "events": {"files": "pairs.csv", "selection": "kind == 'good'"},
        "measured": {"a": {"error": "sqrt(a)"}, "b": {"error": "sqrt(b)"}},
        "constraints": "a + b == total",
        "toys": 50,
    }
    results = run_config({"constrained_fits": {"pairs": study}})
    events = pq.read_table(results / "pairs" / "events.parquet").to_pydict()
    assert (events["entry"], events["status"]) == (
        [0, 2, 3, 4],
        ["converged", "bad_input", "bad_input", "converged"],
    )
    assert events["a_fit"] == approx([5, np.nan, np.nan, 5], nan_ok=True)
    stored = summary(results, "pairs")
    assert (stored["n_failed"], stored["failures"]["bad_input"]["entry"], stored["toys"]["n_failed"]) == (
        2,
        2,
        0,
    )
    with pytest.raises(InputError, match=r"failed for every event. For .*line 2, .* is redundant"):
        run_config({"constrained_fits": {"pairs": study | {"constraints": ["a == b", "b == a"]}}})


def test_the_pi0_example(run_config):
    config = yaml.safe_load((Path(__file__).parents[3] / "examples" / "pi0.yaml").read_text())
    results = run_config(config | {"results": "results"}, present=True)
    stored = summary(results, "pi0")
    energy = stored["quantities"]["E"]
    assert stored["n_failed"] == 0 and stored["goodness_of_fit"]["ks_p_value"] > 0.001
    assert (
        energy["resolution"]["after"]["width"]["value"]
        < 0.6 * energy["resolution"]["before"]["width"]["value"]
    )
    for when in "before", "after":
        assert energy["resolution"][when]["width"]["value"] == approx(energy[f"error_{when}"], rel=0.03)
    for name in config["constrained_fits"]["pi0"]["measured"]:
        pull = stored["quantities"][name]["pull"]
        assert (pull["mean"]["value"], pull["width"]["value"]) == approx((0, 1), abs=0.05)
    assert plots(results, "pi0") == {"resolution", "pulls", "p-values"}


def test_the_report_explains_averages(run_config):
    sources = {"stat": {"errors": [0.16, 0.17]}, "scale": {"errors": [0.8, 0.85], "correlation": 1}}
    config = {
        "peelle": {"values": [8.0, 8.5], "names": ["first", "=second"], "sources": sources, "toys": 100},
        "several": {"values": [1, 2, 3], "errors": [1, 1, 1], "observables": ["$a", "b", "$a"]},
    }
    results = run_config({"averages": config}, present=True)
    report = page_text(results)
    for text in (
        "mean = 7.9 ± 0.8",
        "=second has a negative weight",
        "outside the range",
        "uncertainty by 2.09",
        "poor (p = 0.036)",
    ):
        assert text in report
    assert plots(results, "peelle") == {"measurements", "chi2", "breakdown", "toys"}
    errors = [float(row["Average"]) for row in table(results, "peelle", "breakdown")]
    assert (
        np.hypot(*errors[:2])
        == approx(errors[-1])
        == summary(results, "peelle")["parameters"]["mean"]["error"]
    )


def test_the_report_explains_curves_and_constraints(run_config):
    y = np.sqrt(0.25 / ENERGY - 0.05 / ENERGY**2 + 0.03**2)
    data = {"E": ENERGY.tolist(), "y": y.tolist(), "sigma": "0.01*y"}
    angles = {
        name: {"value": value, "error": 0.02} for name, value in zip("abc", (1.05, 0.98, 1.15), strict=True)
    }
    config = {
        "curve_fits": {
            "bound": {
                "model": RESOLUTION,
                "data": data,
                "start": {"a": 1, "b": 1},
                "fixed": {"c": 0.03},
                "bounds": {"b": [0, None]},
            },
            "exact": {"model": "a*u + b*v", "data": {"u": [1, 0], "v": [1, 2], "y": [3, 4]}},
        },
        "constrained_fits": {"triangle": {"measured": angles, "constraints": "a + b + c == pi"}},
    }
    results = run_config(config, present=True)
    report = page_text(results)
    for text in "b ended on its lower bound", "the uncertainties are unknown", "a = 1.037 ± 0.016":
        assert text in report
    assert [row["Note"] for row in table(results, "bound", "parameters")] == [
        "",
        "at its lower bound",
        "fixed",
    ]
    assert [plots(results, name) for name in ("bound", "exact", "triangle")] == [
        {"fit", "contours"},
        {"fit"},
        {"shifts"},
    ]

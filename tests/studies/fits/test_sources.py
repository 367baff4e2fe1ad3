"""Errors that depend on the true value, and uneven intervals, from the config to the report."""

from importlib import import_module

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx

from mvaflow.errors import InputError
from mvaflow.records import read_record
from mvaflow.report.results import StudyResults
from mvaflow.studies.averages.options import Average
from mvaflow.studies.constrained_fits.options import ConstrainedFit
from mvaflow.studies.curve_fits.options import CurveFit
from tests.report.reading import unmarked
from tests.studies.fits.test_fits import summary


def report(results, kind, config):
    """All that the studies' sections hold, without the time that drawing their plots takes."""
    options = {"averages": Average, "constrained_fits": ConstrainedFit, "curve_fits": CurveFit}[kind]
    record, section = (
        getattr(import_module(f"mvaflow.studies.{kind}.{module}"), name)
        for module, name in (("summary", "Summary"), ("report", "section"))
    )
    sections = []
    for name, study in config.items():
        files = {path.name: path for path in (results / name).iterdir()}
        stored = read_record(files["summary.json"], record)
        sections.append(unmarked(section(StudyResults(name, options.model_validate(study), stored, files))))
    return repr(sections)


def test_the_report_says_how_an_averages_errors_were_treated(run_config):
    stat, scale = {"errors": 0.2}, {"relative": 0.1, "correlation": 1}
    config = {
        "pair": {"values": [8.0, 8.5], "sources": {"stat": stat, "lumi": scale}, "toys": 50},
        "given": {"values": [8.0, 8.5], "sources": {"stat": stat, "norm": {"errors": [0.8, 0.85]}}},
        "counts": {"values": [16, 25], "errors": [4, 5]},
        "uneven": {"values": [1.9], "sources": {"stat": {"plus": 0.7, "minus": 0.5}}},
    }
    results = run_config({"averages": config})
    assert summary(results, "pair")["parameters"]["mean"]["value"] == approx(8.25)
    assert summary(results, "uneven")["parameters"]["mean"]["high"] == approx(2.6)
    text = report(results, "averages", config)
    for part in (
        "lumi are fractions",
        "norm look like 10% of each",
        "look like the square root",
        "mean = 1.9 +0.7 −0.5",
    ):
        assert part in text
    assert "stat look like" not in text and "lumi look like" not in text


def test_in_a_tables_errors_a_measured_value_is_the_true_one_however_it_is_written(run_config, tmp_path):
    table = {
        "E": [9.0, 10.0],
        "raw": [11.0, 14.0],
        "dE": [9.0, 10.0],
        "Jet": [[7.0, 1.0], [15.0]],
        "res": [[0.1], [0.1, 5.0]],
    }
    pq.write_table(pa.table(table), tmp_path / "events.parquet")
    measured = {
        "E": {"error": "0.1*E"},
        "F": {"value": "raw", "error": "0.1*raw"},
        "G": {"value": "Jet[0]", "error": "res[0]*Jet[0]"},
        "K": {"value": "1*E", "error": "0.05*dE"},
        "H": {"value": "raw + 2", "error": "0.1*H"},
    }
    study = {"events": {"files": "events.parquet"}, "measured": measured, "profile": ["E"]}
    results = run_config(
        {"constrained_fits": {"same": study | {"constraints": ["E == F", "F == G", "G == H"]}}}
    )
    events = pq.read_table(results / "same" / "events.parquet").to_pydict()
    assert events["E_fit"] == approx([10, 13.75], rel=1e-5)
    assert summary(results, "same")["errors_resemble"] == {"K": "relative"}
    assert events["E_high"] == approx([10.5, 13.75 * 1.05], rel=1e-5)


def test_the_report_of_a_constrained_fit_gives_intervals_bounds_and_other_solutions(run_config):
    pair = {"a": {"value": 0.78, "error": 0.1}, "b": {"value": 0.79, "error": "0.1274*b"}}
    counts = {name: {"value": n**2, "error": n} for name, n in zip("abc", (3, 4, 5), strict=True)}
    config = {
        "top": {"measured": pair, "constraints": "a == b", "derived": {"mixing": "sin(2*a)^2"}, "toys": 20},
        "held": {"measured": pair, "constraints": "a == b", "bounds": {"a": [0.8, None]}, "toys": 20},
        "typed": {"measured": counts, "constraints": "a + b == c"},
        "roots": {"measured": pair, "constraints": ["a == (u - 1)^2"], "unmeasured": {"u": 2}},
    }
    text = report(run_config({"constrained_fits": config}), "constrained_fits", config)
    for part in (
        "mixing = 1.000 +0.000 −0.020",
        "a ended on its lower bound",
        "Another solution, with u = 0.1168",
        "a, b and c look like the square root",
    ):
        assert part in text


def test_a_curves_sources_may_be_lists_columns_or_formulas_of_the_true_value(run_config, tmp_path):
    columns = {"x": [1, 2, 3, 4], "v": [2.2, 3.7, 6.4, 7.9], "up": [0.3, 0.3, 0.4, 0.5]}
    pq.write_table(pa.table(columns), tmp_path / "points.parquet")
    stat, scale = {"plus": "up", "minus": "0.1*y"}, {"correlation": 1}
    typed = {"plus": columns["up"], "minus": [0.1 * v for v in columns["v"]]}
    from_file = {"files": "points.parquet", "y": "v"}
    data = {
        "typed": {
            "x": columns["x"],
            "y": columns["v"],
            "sources": {"stat": typed, "s": scale | {"relative": 0.1}},
        },
        "lists": columns | {"y": "v", "sources": {"stat": stat, "s": scale | {"errors": "0.1*v"}}},
        "file": from_file | {"sources": {"stat": stat, "s": scale | {"errors": "0.1*y*x/x"}}},
    }
    results = run_config({"curve_fits": {name: {"model": "a*x", "data": d} for name, d in data.items()}})
    expected = summary(results, "typed")
    assert expected["breakdown"]["a"]["s"] == approx(0.1 * expected["parameters"]["a"]["value"])
    for name in "lists", "file":
        assert summary(results, name)["parameters"]["a"] == approx(expected["parameters"]["a"])
    bad = from_file | {"sources": {"stat": {"errors": "sqrt(up - 0.35)"}}}
    with pytest.raises(InputError, match=r"entry 0: sources.stat.errors .* is missing"):
        run_config({"curve_fits": {"bad": {"model": "a*x", "data": bad}}})

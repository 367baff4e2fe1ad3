"""Each kind's records hold all that its JSON files do, and cost little to import."""

import subprocess
import sys

import numpy as np
import pandas as pd

from mvaflow.jsonfiles import plain, read_json
from mvaflow.records import read_record
from mvaflow.studies.averages import summary as averages
from mvaflow.studies.constrained_fits import summary as constrained_fits
from mvaflow.studies.curve_fits import summary as curve_fits
from mvaflow.studies.regression import summary as regression
from mvaflow.studies.reweighting import summary as reweighting
from mvaflow.studies.unsupervised import summary as unsupervised

EVENTS = {"events": {"files": "events.csv"}, "features": ["a", "b"]}
LINEAR = {"regressors": {"linear": {"method": "linear"}}}
SOURCES = {"stat": {"errors": [1, 2]}, "scale": {"errors": [1, 1], "correlation": 1}}
CONFIG = {
    "averages": {"mean": {"values": [10, 12], "sources": SOURCES, "toys": 20}},
    "curve_fits": {
        "line": {"model": "a + b*x", "data": {"x": [1, 2, 3], "y": [2, 3, 5], "sigma": 0.5}, "toys": 1},
        "exact": {"model": "a + b*x", "data": {"x": [1, 2], "y": [1, 3]}},
    },
    "constrained_fits": {
        "single": {"measured": {name: {"value": 1, "error": 1} for name in "abc"}, "constraints": "a == 2*b"},
        "table": {
            "events": {"files": "events.csv"},
            "measured": {"a": {"error": "e"}, "b": {"error": 0.1}},
            "unmeasured": {"u": 1},
            "constraints": ["a + b == 3", "u == 2*a"],
            "truth": {"a": 1, "u": 2},
        },
    },
    "regression": {
        "relative": EVENTS | LINEAR | {"target": "E"},
        "absolute": EVENTS | LINEAR | {"target": "E - 2"},
        "both": EVENTS | LINEAR | {"target": ["E", "E - 2*a"]},
    },
    "reweighting": {
        "halves": {
            "original": {"files": "events.csv", "selection": "E < 2"},
            "target": {"files": "events.csv", "selection": "E >= 2"},
            "features": ["a", "b"],
            "split": {"folds": 2},
        }
    },
    "unsupervised": {"structure": EVENTS | {"n_clusters": 2}},
}
RECORDS = {
    "mean/summary.json": averages.Summary,
    "line/summary.json": curve_fits.Summary,
    "line/contours.json": list[curve_fits.PairContours],
    "exact/summary.json": curve_fits.Summary,
    "single/summary.json": constrained_fits.Summary,
    "table/summary.json": constrained_fits.Summary,
    "relative/summary.json": regression.Summary,
    "relative/curves.json": regression.Curves,
    "absolute/summary.json": regression.Summary,
    "absolute/curves.json": regression.Curves,
    "both/summary.json": regression.Summary,
    "both/curves.json": dict[str, regression.Curves],
    "halves/summary.json": reweighting.Summary,
    "halves/curves.json": reweighting.Curves,
    "structure/summary.json": unsupervised.Summary,
    "structure/curves.json": unsupervised.Curves,
}


def test_the_records_read_back_all_that_was_written(run_config, tmp_path):
    a, b, noise = np.random.default_rng(0).normal([[1], [2], [0]], 0.1, (3, 1000))
    error = np.where(np.arange(1000) == 7, -1, 0.1)  # One fit fails.
    pd.DataFrame({"a": a, "b": b, "e": error, "E": a * b + noise}).to_csv(
        tmp_path / "events.csv", index=False
    )
    results = run_config(CONFIG)
    for name, record in RECORDS.items():
        assert plain(read_record(results / name, record)) == read_json(results / name), name


def test_the_records_import_nothing_that_computes():
    modules = ", ".join(f"mvaflow.studies.{kind}.summary" for kind in CONFIG)
    program = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"matplotlib", "numba", "pandas", "scipy", "sklearn"} & set(loaded.stdout.split())

"""Every kind of study, with awkward names and TeX labels: its tables compile, and its plots can be read."""

import json
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import mvaflow
from mvaflow.report.marks import plain_text
from mvaflow.report.plots.saving import plot_style
from mvaflow.report.stored import section_record, tables_in
from mvaflow.report.tables import to_csv
from mvaflow.studies.project import load_project
from mvaflow.studies.registry import KINDS
from mvaflow.studies.shared.present import study_results
from tests.report.test_latex import typeset
from tests.studies.classification.test_plots import assert_readable

ODD = "50% a_b & {c} #1"
TEX = {"label": r"$m_{\tau\tau}$", "unit": "GeV/$c^2$", "tex": True}
SHARED = {"features": ["a", "b"], "labels": {"a": TEX, "m": TEX, "b": {"label": "$b^ ~\\"}, ODD: TEX}}


def sample(kind, **more):
    return {"files": "e.csv", "selection": f"kind == {kind}"} | more


LINEAR = {"f_1": {"method": "fisher"}}
CONFIG = {
    "style": {"experiment": "L3", "status": "Simulation Preliminary", "sqrt_s": 189},
    "classification": {
        "search": SHARED
        | {
            "luminosity": 176.8,
            "signal": sample(0, cross_section=0.2, sum_of_weights=300),
            "background": [
                sample(k, name=n, cross_section=1, sum_of_weights=300) for k, n in ((1, ODD), (2, "Weν"))
            ],
            "data": sample(3),
            "unblind": True,
            "spectators": ["m"],
            "categories": {"low_m": "m < 2", "high_m": "m >= 2"},
            "classifiers": LINEAR,
            "working_points": {"w_p": {"signal_efficiency": 0.5}},
            "variations": {"a_scale": {"features": {"a": "a + 0.3"}}},
        },
        "masses": SHARED
        | {
            "signal": [sample(k, define={"mX": k}) for k in (0, 2)],
            "background": sample(1),
            "parameter": "mX",
            "labels": {"mX": TEX},
            "classifiers": LINEAR,
        },
        "kinds": SHARED
        | {"classes": {f"k_{k}": sample(k) for k in range(3)}, "data": sample(3), "classifiers": LINEAR},
    },
    "template_fits": {
        "limit": {"study": "search", "variable": "a", "bins": [-4, 0, 1, 6], "toys": 0, "labels": {"mu": TEX}}
    },
    "regression": {
        "mass": SHARED
        | {
            "events": sample(0),
            "target": "m",
            "regressors": {"l_1": {"method": "linear"}},
            "variations": {"a_scale": {"features": {"a": "a + 0.3"}}},
        }
    },
    "reweighting": {"shift": SHARED | {"original": sample(1), "target": sample(2), "split": {"folds": 2}}},
    "unsupervised": {"groups": SHARED | {"events": sample(0), "n_clusters": 2}},
    "averages": {
        "mean": {
            "values": [1e-19, 1.2e-19],
            "names": [ODD, "Świątek"],
            "sources": {
                "stat": {"errors": [1e-20, 2e-20]},
                ODD: {"errors": [1e-20, 1e-20], "correlation": 1},
            },
            "labels": {"mean": TEX},
            "toys": 50,
        }
    },
    "curve_fits": {
        "line": {
            "model": "a + b_1*x",
            "data": {"x": [1, 2, 3], "y": [2, 3, 5], "sigma": 0.5},
            "labels": {"a": TEX, "x": TEX},
        }
    },
    "constrained_fits": {
        "table": {
            "events": {"files": "e.csv"},
            "measured": {"a": {"error": 1}, "b": {"error": 1}},
            "constraints": "a == b",
            "truth": {"a": 0},
            "labels": {"a": TEX},
        }
    },
    "apply": {"scored": {"study": "kinds", "files": "e.csv", "selection": "kind == 3"}},
}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """The results, the style and the package of each."""
    folder, rng, kind = tmp_path_factory.mktemp("kinds"), np.random.default_rng(0), np.repeat(range(4), 300)
    a, b = rng.normal(np.array([[1.5, 0, 0.3, 0.2], [1, 0, -1, -0.5]])[:, kind])
    pd.DataFrame(
        {"kind": kind, "a": a, "b": b, "m": np.exp(0.7 + 0.1 * a + rng.normal(0, 0.1, 1200))}
    ).to_csv(folder / "e.csv", index=False)
    (path := folder / "c.yaml").write_text(json.dumps(CONFIG))
    published, config = mvaflow.run(path, threads=1, present=False), load_project(path).config
    found = {}
    for section, name, study in config.studies():
        files = {f.relative_to(published / name).as_posix(): f for f in (published / name).rglob("*")}
        found[name] = (
            study_results(section, name, study, files),
            config.style_of(section, study),
            study.package(section),
        )
    return found


def test_all_tables_compile(studies, program, tmp_path):
    assert set(KINDS) <= set(CONFIG)
    sections = [
        import_module(f"{package}.report").section(results) for results, _, package in studies.values()
    ]
    tables = [table for section in sections for table in tables_in(section)]
    assert "m_ττ [GeV/c²]" in "".join(map(to_csv, tables))
    assert "\\tau" not in "".join(map(to_csv, tables))
    assert not any("\\tau" in section_record(section, [])["answer"] for section in sections)
    text = typeset(program, tmp_path, tables)
    assert "mτ τ [GeV/c2 ]".replace(" ", "") in text.replace(" ", "")
    assert "U+" not in text and "\\tau" not in text


@pytest.mark.parametrize(
    "name", ["search", "kinds", "limit", "mass", "shift", "groups", "mean", "line", "table"]
)
def test_plots_are_readable_described_and_truly_labelled(studies, name):
    results, style, package = studies[name]
    conditions = "√s = 189 GeV" + ", 176.8 pb⁻¹" * (name in ("search", "limit"))
    with plot_style(style):
        for plot in import_module(f"{package}.plots").figures(results):
            words = assert_readable(plot, style)
            is_simulation = name in ("search", "kinds", "mass") and not plot.name.startswith(("data",))
            is_simulation |= name == "limit" and plot.name.startswith("shifts")
            assert words["description"].startswith(
                f"L3 {'Simulation ' * is_simulation}Preliminary, {conditions}. "
            ), plot.name
            assert " against " in words["description"] and "\\tau" not in words["description"]
            assert plain_text(words["caption"]).endswith(".")

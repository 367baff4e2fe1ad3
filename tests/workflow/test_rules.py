"""The rules that are written out, against the plans."""

import re
from itertools import pairwise
from types import SimpleNamespace

import pytest
import yaml

from mvaflow.errors import InputError
from mvaflow.pipeline.orders import write_orders
from mvaflow.pipeline.scheduling.hooks import Hooks
from mvaflow.studies.project import load_project
from tests.workflow.driving import CHECKOUT, PAIR, call, snakemake

RULES = "".join(path.read_text() for path in sorted(CHECKOUT.glob("workflow/rules/*.smk")))
STAND_INS = {"published_file", "published_report"}


def rule_of(task):
    return re.match(r"\w+", task)[0]


@pytest.fixture
def every_step(tmp_path):
    """The default config, with folds and with what it takes to need every rule."""
    config = yaml.safe_load((CHECKOUT / "config.yaml").read_text())
    config["classification"]["arc"]["split"] = {"folds": 2}
    for section in ("regression", "unsupervised"):
        for study in config[section].values():
            study["spectators"] = ["2 * " + study["features"][0]]
    config["regression"]["calorimeter"]["variations"] = {"gain": {"features": {"s1": "1.02 * s1"}}}
    config["template_fits"] = {"search": {"study": "arc", "variable": "fisher"}}
    config["classification"]["arc"]["data"] = {"files": "many/*.csv"}
    many = {side: {"files": "many/*.csv"} for side in ("signal", "background")}
    config["classification"]["many"] = many | {
        "features": ["x1"],
        "spectators": ["2 * x1"],
        "variations": {"rate": {"norm": 0.1}},
        "classifiers": {"fisher": {"method": "fisher"}},
    }
    (tmp_path / "many").mkdir()
    for i in range(101):
        (tmp_path / f"many/{i}.csv").write_text("x1\n1\n")
    peak = {"counts": [1, 9, 1], "range": [0, 3]}
    config["curve_fits"]["peak"] = {"model": "s*gauss(x, 1.5, 0.3) + b*chebyshev(x)", "histogram": peak}
    config["classification"]["stacked"] = {
        "sample_defaults": {"generate": "arc", "n_events": 100},
        "signal": {},
        "background": {},
        "define": {"first": {"study": "arc", "model": "fisher"}},
        "features": ["first"],
        "spectators": ["x1"],
        "variations": {"scale": {"features": {"x1": "2 * x1"}}},
        "classifiers": {"flat": {"method": "fisher", "uniform_in": ["x1"]}},
        "working_points": {"half": {"signal_efficiency": 0.5}},
    }
    config["classification"]["pid"] = {
        "sample_defaults": {"generate": "gaussian", "n_events": 100},
        "classes": {name: {"parameters": {"mean": [i]}} for i, name in enumerate("abc")},
        "data": {"files": "new.csv"},
        "features": ["x1"],
    }
    yields = {"yields": {"study": "pid", "model": "fisher"}, "y": "a / b"}
    config["curve_fits"]["ratio"] = {"model": "r", "data": yields}
    sides = {side: {"parameters": {"mean": [mean, 0]}} for side, mean in (("original", 0), ("target", 1))}
    defaults = {"sample_defaults": {"generate": "gaussian", "n_events": 100}}
    config["reweighting"] = {"shift": defaults | sides | {"features": ["x1"], "spectators": ["x2"]}}
    config["apply"] = {
        name: {"study": name[4:], "files": ["new.csv"]}
        for name in ("new_arc", "new_calorimeter", "new_shift", "new_peak")
    }
    config["averages"]["table"] = {"hepdata": "new.csv"}
    (tmp_path / "new.csv").write_text("x1\n1\n")
    (tmp_path / "my.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return tmp_path


def test_the_rules_and_the_plans_give_one_graph(every_step):
    planned = write_orders(load_project(every_step / "my.yaml").plan())
    listing = call(snakemake("-n"), every_step).stdout
    jobs = re.findall(
        r"^(?:local)?rule (\w+):\n(?:    input: (.*)\n)?    output: \S+receipts/(\S+)", listing, re.M
    )

    needs = {task: set(re.findall(r"receipts/([^\s,]+)", inputs)) for _, inputs, task in jobs}
    assert needs == {task: set(order.needs) for task, order in planned.items()}
    for _, inputs, task in jobs:  # Otherwise the job would not wait for a rule that makes its file.
        files = getattr(planned[task], "files", ())
        assert all(file in inputs for file in files if not file.startswith("many/")), task
    assert all(rule_of(task) == rule for rule, _, task in jobs)
    assert {rule for rule, *_ in jobs} == set(re.findall(r"^rule (\w+):", RULES, re.M)) - STAND_INS
    assert "wildcards: study=arc, classifier=fisher, fold=1" in listing
    assert not (every_step / "results").exists()


def test_each_rule_has_a_docstring_and_a_script_of_its_name():
    rules = dict(re.findall(r'^rule (\w+):\n    """(?:.|\n)*?(?:launcher\("(\w+).py"|shell:)', RULES, re.M))
    assert rules.keys() == set(re.findall(r"^rule (\w+):", RULES, re.M))
    assert rules.pop("published_report") == ""
    assert list(rules) == list(rules.values())
    assert rules.keys() == {path.stem for path in CHECKOUT.glob("scripts/*.py")}


def test_the_readme_shows_the_rule_graph(every_step):
    orders = write_orders(load_project(every_step / "my.yaml").plan())
    edges = {(rule_of(need), rule_of(task)) for task, order in orders.items() for need in order.needs}
    shown = set()
    for line in re.findall(r"^ +(.* --> .*)$", (CHECKOUT / "README.md").read_text(), re.M):
        stages = [stage.split(" & ") for stage in line.split(" --> ")]
        shown |= {(a, b) for before, after in pairwise(stages) for a in before for b in after}
    assert shown <= edges
    assert {rule for edge in shown for rule in edge} == {rule for edge in edges for rule in edge}


def test_snakemakes_lint_passes(tmp_path):
    (tmp_path / "my.yaml").write_text(PAIR)
    assert "good condition" in call(snakemake("--lint"), tmp_path).stderr


def test_a_hook_that_snakemake_has_dropped_stops_the_run():
    with pytest.raises(InputError, match=r"snakemake \S+ has no \w+\.is_main_snakefile"):
        Hooks(SimpleNamespace(modifier=SimpleNamespace()))

"""L3's example, with Fisher's discriminant in place of its slower classifiers."""

import re
from pathlib import Path

import pytest

from mvaflow.jsonfiles import read_json

EXAMPLE = Path(__file__).parents[3] / "examples" / "l3.yaml"


def test_each_mass_has_its_yields_all_the_data_and_a_limit(run_config, tmp_path, reference_data):
    (tmp_path / "data").symlink_to(reference_data / "data")
    text = re.sub(r"\{method: .*\}", "{method: fisher}", EXAMPLE.read_text(encoding="utf-8"))
    folder = run_config(text + "    toys: 0\n") / "higgs"
    limits = []
    for mass, expected in {"85": 14.0, "90": 10.1, "95": 5.0}.items():
        workspace = read_json(folder / "points" / mass / "workspace.json")
        signal, *backgrounds = (sum(sample["data"]) for sample in workspace["channels"][0]["samples"])
        assert (signal, sum(backgrounds)) == pytest.approx((expected, 659.5), abs=0.05)
        assert sum(workspace["observations"][0]["data"]) == 641
        limits.append(read_json(folder / "summary.json")["parameter"][mass]["expected"]["upper_limit"][2])
    assert limits == sorted(limits)

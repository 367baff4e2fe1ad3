"""One `yield` under two selections: which configs are mistakes, and which are meant."""

import json

import pytest

from mvaflow.errors import InputError
from mvaflow.studies.project import load_project


def study(selection, signal=100, background=1000, own=(), **more):
    return {
        "sample_defaults": {"generate": "arc", "n_events": 100, "selection": own},
        "signal": {"yield": signal},
        "background": {"yield": background},
        "features": ["x1"],
        "selection": selection,
    } | more


def load(folder, one, other, kind="classification"):
    (folder / "config.yaml").write_text(json.dumps({kind: {"one": one, "other": other}}))
    load_project(folder / "config.yaml")


@pytest.mark.parametrize(
    "studies",
    [
        (study([]), study("x2 > 0")),
        (study("good", define={"good": "x2 > 0"}), study("good", define={"good": "x2 > 1"})),
    ],
)
def test_a_copied_study_with_another_selection_is_refused(tmp_path, studies):
    with pytest.raises(
        InputError, match=r"same yield in other, under another selection.*yield_before_selection"
    ):
        load(tmp_path, *studies)


@pytest.mark.parametrize(
    "studies",
    [
        (study("x2 > 0 && x3 < 0.5"), study(["x3<0.5", "x2>0"])),
        (study("good", define={"good": "x2 > 0"}), study("x2 > 0")),
        (study([]), study("x2 > -2", background=800)),
        (study([], 1, 1), study("x2 > 0", 1, 1)),
        (study([], own="x2 > 0"), study([], own="x2 > 1")),
    ],
    ids=["respelt", "defined", "a cut that keeps the signal", "only balanced", "the samples' own cuts"],
)
def test_yields_that_are_meant_are_accepted(tmp_path, studies):
    load(tmp_path, *studies)


def test_yields_that_only_mix_samples_are_accepted(tmp_path):
    samples = [{"name": name, "files": f"{name}.csv", "yield": n} for name, n in (("low", 3), ("high", 1))]
    for sample in samples:
        (tmp_path / sample["files"]).write_text("s1,E,eta\n1,1,1\n")
    options = {"events": samples, "features": ["s1"], "target": "E"}
    load(tmp_path, options | {"selection": "eta < 1"}, options | {"selection": "eta >= 1"}, "regression")

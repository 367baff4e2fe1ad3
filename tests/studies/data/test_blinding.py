"""Blind data must change no published byte, however many of them there are."""

import json

import numpy as np
import pandas as pd
import pytest

from mvaflow.errors import InputError
from tests.studies.data.searches import events, search

REGIONS = {"signal": "nb == 0", "control": "nb > 0"}
FITS = {
    "score": {"study": "s", "variable": "fisher", "regions": REGIONS},
    "peak": {
        "study": "s",
        "variable": "mass",
        "regions": REGIONS,
        "bins": [20, 40, 55, 65, 90, 300, 9e3, 1e4],
    },
}


def config(folder, fits=FITS, **options):
    variations = {"scale": {"features": {"x": "x + 0.02"}}}
    study = search(folder, spectators=["mass", "nb"], variations=variations, split={"folds": 2}, **options)
    return {"classification": {"s": study}, "template_fits": fits}


def published(folder):
    """But for the record of each version, which has the digests of the input files."""
    files = [path for name in ("s", *FITS) for path in (folder / "results" / name).rglob("*")]
    return {path: path.read_bytes() for path in files if path.is_file() and path.name != "version.json"}


def read(folder, name):
    return json.loads((folder / "results" / name).read_text())


def add_to_data(folder, **values):
    more = events(np.random.default_rng(5), 30, is_signal=True)
    more = more.assign(**{name: value + 0.01 * more[name] for name, value in values.items()})
    more["event"] += pd.read_csv(folder / "data.csv").event.max() + 1
    more.to_csv(folder / "data.csv", mode="a", header=False, index=False)


def test_an_excess_in_signal_rich_bins_changes_nothing_until_it_is_unblinded(tmp_path, run_config):
    blind = config(tmp_path)
    run_config(blind)
    before = published(tmp_path)
    add_to_data(tmp_path, x=3.5, y=2, mass=150)  # Only the classifier finds these, and only the fit the next.
    add_to_data(tmp_path, x=-1, y=-1, mass=60)
    add_to_data(tmp_path, x=3.4, y=2, mass=9500)  # No simulated event is in this bin.
    run_config(blind)
    assert published(tmp_path) == before

    shown, data = read(tmp_path, "s/data.json"), pd.read_csv(tmp_path / "data.csv")
    assert shown["samples"] == []
    assert shown["regions"]["control"]["data"] == (data.nb > 0).sum()
    observed = {each["name"]: each["data"] for each in read(tmp_path, "peak/workspace.json")["observations"]}
    assert observed["control"] == np.histogram(data.mass[data.nb > 0], FITS["peak"]["bins"])[0].tolist()
    _, background = read(tmp_path, "peak/workspace.json")["channels"][0]["samples"]
    assert observed["signal"][:5] == background["data"][:5]
    assert observed["signal"][-1] == 0

    blind["classification"]["s"]["unblind"] = True
    run_config(blind)
    shown = read(tmp_path, "s/data.json")
    assert shown["blind"] is None
    assert shown["regions"]["all"]["data"] == len(data) == shown["samples"][0]["cut_flow"][-1]["n_events"]
    observed = {each["name"]: each["data"] for each in read(tmp_path, "peak/workspace.json")["observations"]}
    assert observed["signal"] == np.histogram(data.mass[data.nb == 0], FITS["peak"]["bins"])[0].tolist()


def test_unblinding_a_control_region_leaves_the_signal_region_blind(tmp_path, run_config):
    sideband = {"study": "s", "variable": "mass", "bins": [20, 40, 56], "unblind": True}
    partly = config(tmp_path, {"score": FITS["score"], "peak": sideband})
    run_config(partly)
    before = published(tmp_path)
    add_to_data(tmp_path, x=3.5, y=2, mass=60)
    run_config(partly)
    assert published(tmp_path) == before


def test_the_blind_scores_are_those_where_the_true_ratio_exceeds_the_threshold(tmp_path, run_config):
    study = search(tmp_path, n_data=20_000)
    study["background"]["yield"], study["signal"]["yield"] = 20_000, 400
    run_config({"classification": {"s": study}})
    shown = read(tmp_path, "s/data.json")
    # s/b = 0.02 exp(d t − d²/2) at the distance t along the line between the classes, with d = √5.
    data, d = pd.read_csv(tmp_path / "data.csv"), 5**0.5
    n_rich = ((2 * data.x + data.y) / d > (np.log(0.1 / 0.02) + d * d / 2) / d).sum()
    whole = shown["regions"]["all"]
    assert len(data) - whole["data"] == pytest.approx(n_rich, rel=0.25)
    # The simulation lacks the same events, so it agrees with what is left.
    error = np.hypot(whole["background"]["error"], whole["data"] ** 0.5)
    assert whole["data"] == pytest.approx(whole["background"]["value"], abs=3 * error)
    assert all(quantity["p_value"] > 0.01 for quantity in whole["quantities"])


def test_a_feature_that_the_simulation_gets_wrong_is_reported(tmp_path, run_config):
    study = search(tmp_path, unblind=True)
    data = pd.read_csv(tmp_path / "data.csv")
    data.assign(y=1.2 * data.y).to_csv(tmp_path / "data.csv", index=False)
    run_config({"classification": {"s": study}})
    p_values = {
        q["name"]: q["p_value"] for q in read(tmp_path, "s/data.json")["regions"]["all"]["quantities"]
    }
    assert p_values["y"] < 1e-4 < 0.01 < p_values["x"]

    study["variations"] = {"width": {"features": {"y": "1.15 * y"}}}
    run_config({"classification": {"s": study}})
    assert read(tmp_path, "s/data.json")["regions"]["all"]["quantities"][2]["p_value"] > 0.01


def test_data_need_yields(tmp_path, run_config):
    study = search(tmp_path, signal={"files": "s.csv"}, background={"files": "b.csv"})
    with pytest.raises(InputError, match="expected numbers of events"):
        run_config({"classification": {"s": study}})

from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

import mvaflow
from mvaflow.errors import InputError
from mvaflow.jsonfiles import read_json
from tests.events.helpers import normal, write

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(tmp_path, reference_data):
    def run(name, study=None):
        (tmp_path / "data").symlink_to(reference_data / "data")
        text = (EXAMPLES / f"{name}.yaml").read_text(encoding="utf-8")
        if name == "higgs_challenge":  # Its folds train thirty forests.
            text = text.replace(
                "gradient_boosting}", "gradient_boosting, n_estimators: 30, learning_rate: 0.2}"
            )
        if name == "opal":  # A small forest, on a tenth of the simulation.
            text = text.replace(
                "    classes:", "    sample_defaults: {selection: event < 10000}\n    classes:"
            )
            text = text.replace("daten_1.root}", "daten_1.root, selection: []}")
            text = text.replace(
                "gradient_boosting}", "gradient_boosting, n_estimators: 20, learning_rate: 0.3}"
            )
        (tmp_path / "example.yaml").write_text(text, encoding="utf-8")
        folder = mvaflow.run(tmp_path / "example.yaml", present=False) / (study or name)
        return read_json(folder / "summary.json"), read_json(folder / "events.json")

    return run


def test_the_course(run_example):
    classifiers = run_example("course")[0]["classifiers"]
    for name, expected in {"fisher": (399 / 504, 116 / 496), "mlp": (442 / 504, 56 / 496)}.items():
        found = [classifiers[name][f"{side}_efficiency"]["value"] for side in ("signal", "background")]
        assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "low", "high"), [("higgs_challenge", 0.89, 0.935), ("higgs_uci", 0.77, 0.81)]
)
def test_the_higgs_samples(run_example, name, low, high):
    # With EventId among the features, the challenge's AUC would be higher than this, and false.
    assert low < run_example(name)[0]["classifiers"]["bdt"]["auc"]["value"] < high


def test_opal(run_example, tmp_path):
    assert run_example("opal", "decays")[0]["classifiers"]["bdt"]["error_rate"]["value"] < 0.015
    fit = read_json(tmp_path / "results/opal/soft_photons/summary.json")
    # OPAL's results, from hep-ex/0012018.
    for name, published, largest_error in (
        ("M", 91.1852, 0.01),
        ("Gamma", 2.4948, 0.02),
        ("peak", 41.501, 0.4),
    ):
        found = fit["parameters"][name]
        assert abs(found["value"] - published) < 2 * found["error"] < 2 * largest_error


def test_nanoaod(run_example, tmp_path):
    summary, events = run_example("nanoaod")
    assert sum(sample["n_events"] for sample in events["samples"]) == 200 - 14
    assert all(sample["negative_fraction"] > 0 for sample in events["samples"])
    assert summary["classifiers"]["fisher"]["auc"]["error"] > 0
    jets = read_json(tmp_path / "results/nanoaod/gluon_jets/events.json")["samples"]
    assert [sample["cut_flow"][0]["n_events"] for sample in jets] == [200, 200]
    with uproot.open(tmp_path / "data/root/nanoAOD_2015_CMS_Open_Data_ttbar.root") as file:
        e = file["Events"].arrays(["Jet_eta", "Jet_phi", "Muon_eta", "Muon_phi", "PV_z"])
    d_eta, d_phi = (e[f"Jet_{key}"][:, :, None] - e[f"Muon_{key}"][:, None] for key in ("eta", "phi"))
    is_clean = ak.all(np.hypot(d_eta, np.arccos(np.cos(d_phi))) >= 0.4, axis=2)
    assert jets[0]["cut_flow"][0]["n_rows"] == ak.sum(is_clean)
    assert sum(s["n_events"] for s in jets) == ak.sum(is_clean & (abs(e.Jet_eta) < 4.7) & (abs(e.PV_z) < 24))


def test_an_rntuple(run_example):
    summary, events = run_example("nanoaod_rntuple")
    assert sum(events["n_test"]) == 10 and summary["regressors"]["linear"]["resolution"]["value"] > 0


def test_the_old_tmva_file(run_example):
    with pytest.raises(InputError, match="compression algorithm too old"):
        run_example("tmva_example")


def test_the_same_events_in_each_format_give_the_same_summary(run_config, tmp_path):
    columns = normal(400, 1, names="abw")
    columns["label"] = (columns["a"] + normal(400, 2)["a"] > 0).astype(int)
    studies = {}
    for i, suffix in enumerate((".csv", ".parquet", ".root")):
        sample = {"files": write(tmp_path / f"events{suffix}", columns), "weight": "exp(w)"}
        studies[f"format{i}"] = {
            "signal": sample | {"selection": "label == 1"},
            "background": sample | {"selection": "label == 0"},
            "features": "*",
            "classifiers": {"fisher": {"method": "fisher"}},
        }
    summaries = [
        (run_config({"classification": {"s": s}}) / "s/summary.json").read_bytes() for s in studies.values()
    ]
    assert summaries[0] == summaries[1] == summaries[2]

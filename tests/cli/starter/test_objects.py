import shutil

import awkward as ak
import numpy as np
import pytest
import uproot
import vector
import yaml

from mvaflow.cli.starter.writing import write_config
from mvaflow.errors import InputError
from mvaflow.events.readers import open_table
from tests.events.helpers import load, normal, write

N = 300


def collection(rng, mean, scale, fields):
    counts = rng.poisson(mean, N)
    n = counts.sum()
    values = [
        20 + rng.exponential(scale, n),
        rng.normal(0, 1, n),
        rng.uniform(-3, 3, n),
        rng.uniform(2, 9, n),
    ]
    return ak.unflatten(ak.zip(dict(zip(fields, values, strict=False))), counts)


def write_delphes(path, seed):
    """As Delphes names them. Even what an event has once is a list."""
    rng, fields = np.random.default_rng(seed), ["PT", "Eta", "Phi", "Mass"]
    once = np.ones(N, int)
    branches = {
        "Event": ak.unflatten(ak.zip({"Number": np.arange(N), "Weight": rng.uniform(1, 2, N)}), once),
        "MissingET": ak.unflatten(
            ak.zip({"MET": rng.exponential(30, N), "Phi": rng.uniform(-3, 3, N)}), once
        ),
        "Jet": collection(rng, 3, 30 * seed, fields),
        "Muon": collection(rng, 1.5, 20, fields[:3]),
        "Photon": collection(rng, 0, 20, fields[:3]),
        "GenJet": collection(rng, 3, 30, fields),
    }
    with uproot.recreate(path) as file:
        file.mktree("Delphes", branches, counter_name="{}_size".format, field_name="{}.{}".format)
    return branches


def started(folder, *files):
    write_config([folder / file for file in files], folder / "mvaflow.yaml", None)
    study = yaml.safe_load((folder / "mvaflow.yaml").read_text("utf-8"))["classification"]["analysis"]
    del study["classifiers"]
    return study, load(folder, **study).events


def test_delphes_gets_the_leading_objects_and_its_weight(tmp_path):
    signal = write_delphes(tmp_path / "signal.root", 2)
    write_delphes(tmp_path / "background.root", 1)
    study, events = started(tmp_path, "signal.root", "background.root")
    assert list(study["define"]) == ["jets", "muons"]
    assert study["signal"]["weight"] == "Event.Weight[0]"
    assert not any("_size" in text or "Gen" in text for text in study["features"])
    jets = signal["Jet"][ak.argsort(-signal["Jet"].PT)]
    jets = ak.pad_none(vector.zip({"pt": jets.PT, "eta": jets.Eta, "phi": jets.Phi, "mass": jets.Mass}), 2)
    expected = {
        "pt(jets[0])": jets[:, 0].pt,
        "mass(jets[0] + jets[1])": (jets[:, 0] + jets[:, 1]).mass,
        "MissingET.MET[0]": signal["MissingET"].MET[:, 0],
    }
    for name, values in expected.items():
        found = events.x[events.y == 1, events.features.index(name)]
        np.testing.assert_allclose(found, ak.to_numpy(ak.fill_none(values, np.nan)), rtol=1e-6)


def test_nanoaod_gets_kinematics_in_place_of_its_triggers(tmp_path, reference_data):
    shutil.copy(reference_data / "data/root/nanoAOD_2015_CMS_Open_Data_ttbar.root", tmp_path / "all.root")
    with uproot.open(tmp_path / "all.root") as file:
        names = ["run", "luminosityBlock", "event", "genWeight", "/(HLT_IsoMu|MET_|PV_|n?Jet|n?Muon).*/"]
        columns = file["Events"].arrays(filter_name=names, how=dict)
    for name, rows in ("signal", slice(100)), ("background", slice(100, None)):
        part = {key: ak.to_packed(column[rows]) for key, column in columns.items() if key[0] != "n"}
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file.mktree("Events", part | {"my_score": normal(100, len(name))["a"]})
    study, events = started(tmp_path, "signal.root", "background.root")
    assert {"pt(jets[0])", "eta(jets[1])", "pt(muons[0])", "MET_pt", "my_score"} <= set(events.features)
    assert not [text for text in events.features if text.startswith(("HLT", "PV_", "n", "MET_cov"))]
    assert study["signal"]["weight"] == "genWeight"


def test_a_run_takes_the_only_tree_called_events(tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        for name in ("Runs", "Events", "LuminosityBlocks"):
            file.mktree(name, {"x": np.arange(3)})
    with open_table(tmp_path / "a.root") as table:
        assert table.tree == "Events"
    with uproot.update(tmp_path / "a.root") as file:
        file.mktree("up/Events", {"x": np.arange(3)})
    with pytest.raises(InputError, match="several trees"):
        open_table(tmp_path / "a.root")


def test_parquet_folders_are_named_as_they_are(tmp_path):
    for seed, name in enumerate(["sig/year=1/0", "sig/year=2/0", "bkg/0"]):
        (tmp_path / name).parent.mkdir(parents=True)
        write(tmp_path / f"{name}.parquet", normal(100, seed))
    study, events = started(tmp_path, "sig", "bkg")
    assert study["signal"]["files"] == [str(tmp_path / "sig")]
    assert np.bincount(events.y).tolist() == [100, 200]

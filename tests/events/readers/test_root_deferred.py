from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

from mvaflow.errors import InputError
from mvaflow.events.readers import open_table, root


def outcome(table, name):
    try:
        return repr([chunk.columns[name].tolist() for chunk in table.chunks([name], [name])])
    except InputError as error:
        return str(error)


def assert_as_with_uproots_own_classes(path, tree, monkeypatch, step=1):
    """Each column is read from a fresh table, in which nothing else has been parsed."""
    with monkeypatch.context() as patch:
        patch.setattr(root, "CLASSES", None)
        with open_table(path, tree) as table:
            columns, expected = table.columns, {name: outcome(table, name) for name in table.columns[::step]}
    for name, values in expected.items():
        with open_table(path, tree) as table:
            assert (table.columns, outcome(table, name)) == (columns, values)


@pytest.mark.parametrize("name", ["branches.root", "odd_branches.root"])
def test_files_that_root_wrote(name, monkeypatch):
    assert_as_with_uproots_own_classes(Path(__file__).parent / "files" / name, "events", monkeypatch)


def test_nanoaod(reference_data, monkeypatch):
    path = reference_data / "data/root/nanoAOD_2015_CMS_Open_Data_ttbar.root"
    assert_as_with_uproots_own_classes(path, "Events", monkeypatch, step=110)


def test_only_a_branch_and_those_that_it_refers_to_are_parsed(tmp_path, monkeypatch):
    jets = ak.zip({"pt": [[1.0, 2.0], []], "eta": [[3.0, 4.0], []]})
    columns = {"a": np.ones(2), "b": np.ones(2), "η" * 130: np.ones(2)}
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mktree("Events", {"a": np.ones(2), "b": np.ones(2), "Jet": jets})
        file.mktree("long", columns)
    with root.open_root(tmp_path / "a.root") as file:
        branches = file.root_directory["Events"].branches
        branches[-1].parse()
        assert branches[-1].array().tolist() == jets.eta.tolist()
        assert {"b", "Jet_pt"} <= {branch.waiting_name for branch in branches}
    for tree in ("Events", "long"):
        assert_as_with_uproots_own_classes(tmp_path / "a.root", tree, monkeypatch)

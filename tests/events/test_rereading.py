from contextlib import nullcontext

import numpy as np
import pytest

from mvaflow.errors import InputError
from mvaflow.events import tables
from mvaflow.events.readers import table
from tests.events.helpers import load, normal, write


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".npz", ".root"])
def test_spectators_and_variations_stay_with_their_events(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(table, "rows_per_chunk", lambda n_columns: 64)
    files = [normal(300, seed) | {"n": np.arange(300) + 2**60} for seed in range(4)]
    files[1]["b"][:] = -1  # Nothing of this file is selected.
    names = [write(tmp_path / f"{i}{suffix}", columns) for i, columns in enumerate(files)]
    events = load(
        tmp_path,
        signal={"files": names[:3], "yield": 10},
        background={"files": names[3], "yield": 50},
        features=["a"],
        selection="b > 0",
        spectators=["n", "c"],
        variations={"up": {"features": {"a": "a + c"}, "weight": "b"}},
    ).events
    a, b, c, n = (np.concatenate([file[name][file["b"] > 0] for file in files]) for name in "abcn")
    assert events.spectators["n"].tolist() == n.tolist()
    np.testing.assert_allclose(events.spectators["c"], c)
    np.testing.assert_allclose(events.variations["up"].columns["a"], a + c)
    np.testing.assert_allclose(events.variations["up"].weight, b * events.weight)


def test_generated_samples_give_the_same_events_again(tmp_path):
    arc = {"generate": "arc", "n_events": 200}
    study = {"signal": arc, "background": [arc, arc], "selection": "x2 > 0"}
    trained = load(tmp_path, **study, features=["x1", "x3"]).events
    carried = load(tmp_path, **study, features=["x1"], spectators=["x3"]).events
    np.testing.assert_array_equal(carried.spectators["x3"], trained.x[:, 1])


def test_a_spectator_under_its_short_name_is_never_trained_on(tmp_path):
    name = write(tmp_path / "f.root", normal(50, 1, names=["evt.pt", "evt.mass"]))
    study = {"events": {"files": name}, "spectators": ["mass"]}
    assert load(tmp_path, **study, features=["evt.*"]).events.features == ("evt.pt",)
    with pytest.raises(InputError, match=r"matches the spectator evt\.mass"):
        load(tmp_path, **study, features=["evt*"])


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_the_progress_line_does_not_tell_how_many_were_selected(tmp_path, monkeypatch, suffix):
    counts = []
    line = nullcontext(lambda files, events: counts.append(events))
    monkeypatch.setattr(tables, "reading_progress", lambda n_files: line)
    events = {"files": write(tmp_path / f"data{suffix}", normal(200, 1))}
    load(tmp_path, events=events, selection="a > 0", features=["b"], spectators=["c"])
    assert len(counts) == 2 and set(counts) <= {0, 200}

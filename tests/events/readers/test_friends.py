import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from typer.testing import CliRunner

import mvaflow
from mvaflow.cli import app
from mvaflow.config.friends import Friend
from mvaflow.errors import InputError
from mvaflow.events.readers import FileOptions, open_file, table
from mvaflow.jsonfiles import read_json
from tests.events.helpers import load, normal, two_files, write

N = 50
EVENT = 2**60 + np.arange(N)
MAIN = {"event": EVENT, "x": np.linspace(0, 1, N, dtype=np.float32)}
SF = np.linspace(1, 2, N)


def read(folder, main, friend, names, **options):
    with open_file(folder, main, FileOptions(), friends=[Friend(files={main: friend}, **options)]) as joined:
        chunks = list(joined.chunks(names))
    return {name: ak.concatenate([chunk.columns[name] for chunk in chunks]).tolist() for name in names}


@pytest.mark.parametrize("main", ["m.root", "m.csv"])
@pytest.mark.parametrize("friend", ["f.root", "ntuple.root", "f.parquet", "f.csv", "f.npz", "f.h5"])
def test_any_format_is_a_friend_and_its_length_is_checked(tmp_path, monkeypatch, main, friend):
    monkeypatch.setattr(table, "rows_per_chunk", lambda n_columns: 1 + 7 * n_columns)
    write(tmp_path / main, MAIN)
    write(tmp_path / friend, {"event": EVENT, "sf": SF, "y": -SF})
    expected = {"x": MAIN["x"].tolist(), "sf": SF.tolist(), "y": (-SF).tolist()}
    assert read(tmp_path, main, friend, ["x", "sf", "y"]) == expected
    for n in (N - 1, N + 1):
        write(tmp_path / friend, {"sf": np.ones(n), "y": np.arange(n)})
        with pytest.raises(InputError, match=f"has 50 rows, but its friend .*{friend}.* has {n}"):
            read(tmp_path, main, friend, ["x"])


@pytest.mark.parametrize(("name", "column"), [(None, "event"), ("new", "event"), (None, "Event")])
def test_event_numbers_are_compared_exactly_even_if_no_formula_uses_them(tmp_path, name, column):
    write(tmp_path / "m.root", MAIN)
    write(tmp_path / "f.csv", {column: EVENT[[*range(48), 49, 48]], "sf": SF})
    with pytest.raises(InputError, match=r"entry 48, but .* line 50.*another order"):
        read(tmp_path, "m.root", "f.csv", ["x"], name=name)


def test_a_name_that_both_have_is_usable_only_if_they_agree(tmp_path):
    jets = ak.unflatten(np.arange(2.0 * N), 2)
    with uproot.recreate(tmp_path / "m.root") as file:
        file.mktree("Events", MAIN | {"pt": jets})
    pd.DataFrame({"x": MAIN["x"], "sf": SF}).to_csv(tmp_path / "same.csv", index=False)
    assert read(tmp_path, "m.root", "same.csv", ["x"]) == {"x": MAIN["x"].tolist()}
    with uproot.recreate(tmp_path / "f.root") as file:
        file.mktree("new", {"x": SF, "pt": jets * 1.1, "sf": SF})
    assert read(tmp_path, "m.root", "f.root", ["sf"]) == {"sf": SF.tolist()}
    for name in ("x", "pt"):
        with pytest.raises(InputError, match=f"could mean either.*new.{name}"):
            read(tmp_path, "m.root", "f.root", [name])
    both = read(tmp_path, "m.root", "f.root", ["pt", "cal.pt"], name="cal")
    assert both == {"pt": jets.tolist(), "cal.pt": (jets * 1.1).tolist()}
    with pytest.raises(InputError, match="its own friend"):
        read(tmp_path, "m.root", "m.root", ["x"])


def split_up(folder, stem, columns):
    """Writes the whole, and the same with c in a friend."""
    for part, names in ("whole", "abc"), ("main", "ab"), ("sf", "c"):
        (folder / part).mkdir(exist_ok=True)
        write(folder / part / f"{stem}.{'csv' if part == 'sf' else 'root'}", {n: columns[n] for n in names})


def test_studies_variations_and_fits_see_what_they_would_in_one_file(tmp_path, run_config):
    for seed, stem in enumerate(["s_1", "s_2", "s_10", "b", "herwig", "data"]):
        split_up(tmp_path, stem, normal(300, seed, float(stem[0] == "s")))

    def summaries(folder, friends):
        search = {
            "sample_defaults": friends,
            "signal": {"files": f"{folder}/s_*.root"},
            "background": {"files": f"{folder}/b.root"},
            "features": ["*"],
            "variations": {"shower": {"files": f"{folder}/herwig.root", "samples": "background"} | friends},
            "classifiers": {"fisher": {"method": "fisher"}},
        }
        data = {"files": f"{folder}/data.root"} | friends
        histogram = data | {"of": "c", "bins": 10, "range": [-3, 3]}
        fit = {"histogram": histogram, "model": "n * gauss(c, mu, 1)", "start": {"mu": 0.1}}
        studies = {"classification": {"s": search}, "curve_fits": {"fit": fit}}
        results = run_config(studies | {"apply": {"data": data | {"study": "s", "format": "csv"}}})
        return [
            read_json(results / "s/summary.json")["classifiers"],
            read_json(results / "fit/summary.json")["parameters"],
            (results / "data/scores/data.csv").read_text(),
        ]

    seen = summaries("main", {"friends": "sf/*.csv"})
    assert seen == summaries("whole", {})
    # A friend is part of the key of each step that reads it.
    for stem, follows in (
        ("herwig", [True, False, False]),
        ("data", [False, True, True]),
        ("s_2", [True, False, True]),
    ):
        write(tmp_path / f"sf/{stem}.csv", normal(300, 99, names="c"))
        before, seen = seen, summaries("main", {"friends": "sf/*.csv"})
        assert [old != new for old, new in zip(before, seen, strict=True)] == follows


def test_other_events_never_get_the_nominal_friends(tmp_path):
    samples = two_files(tmp_path, suffix=".root")
    samples["signal"]["friends"] = write(tmp_path / "sf.csv", {"sf": np.ones(200)})
    for shift in {"files": "b.root"}, {"tree": "up"}:
        with pytest.raises(ValueError, match="belong to its nominal events"):
            load(tmp_path, **samples, features=["a"], variations={"v": shift | {"samples": "signal"}})


def test_a_shared_glob_gives_no_sample_the_friend_of_another(tmp_path):
    write(tmp_path / "s_sf.csv", {"sf": np.ones(200)})
    with pytest.raises(ValueError, match=r"friend of both s\.npz and b\.npz"):
        load(tmp_path, **two_files(tmp_path), sample_defaults={"friends": "*_sf.csv"}, features=["a"])


def test_a_friend_needs_names_for_its_columns(tmp_path):
    write(tmp_path / "m.root", MAIN)
    np.save(tmp_path / "f.npy", np.column_stack([SF, -SF]))
    with pytest.raises(InputError, match="Give it 'columns'"):
        read(tmp_path, "m.root", "f.npy", ["x"])
    assert read(tmp_path, "m.root", "f.npy", ["sf"], columns=["sf", "y"]) == {"sf": SF.tolist()}


def test_our_scores_and_a_tree_of_the_same_file_are_friends(tmp_path, run_config, monkeypatch):
    study = two_files(tmp_path) | {"features": ["a", "b"], "classifiers": {"fisher": {"method": "fisher"}}}
    model = mvaflow.load(run_config({"classification": {"s": study}}) / "s")
    new = normal(N, 5)
    with uproot.recreate(tmp_path / "new.root") as file:
        file.mktree("Events", {"event": EVENT, "a": new["a"]})
        file.mktree("more", {"b": new["b"]})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    command = ["apply", "results/s", "new.root", "--friend-tree", "more", "--keep", "event"]
    assert CliRunner().invoke(app, command).exit_code == 0
    sample = {"files": "new.root", "friends": ["new_scores.root", {"tree": "more"}]}
    x = load(tmp_path, events=sample, features=["fisher", "b"]).events.x
    np.testing.assert_array_equal(x, np.column_stack([model.predict(new), new["b"]]))

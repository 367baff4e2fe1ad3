import time
import tracemalloc
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow.csv
import pytest
import uproot
from typer.testing import CliRunner

import mvaflow
from mvaflow.cli import app
from mvaflow.cli.apply import apply
from mvaflow.errors import InputError
from mvaflow.events.readers import read_columns
from mvaflow.models.scoring.names import output_names
from tests.models.scoring.studies import CLASSES, make_events, trained, write_parquet, write_root

EVENTS = make_events(3000, seed=3)


@pytest.fixture
def study(tmp_path_factory):
    return trained(tmp_path_factory, "plain")


@pytest.fixture
def data(tmp_path, monkeypatch):
    """A file that is read in several chunks, in the working folder."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    for reader in ("root", "parquet"):
        monkeypatch.setattr(f"mvaflow.events.readers.{reader}.rows_per_chunk", lambda n_columns: 1000)
    return write_root(tmp_path / "data.root", EVENTS, baskets=3)


def read(path):
    if path.suffix == ".root":
        with uproot.open(path) as file:
            assert file.classnames() == {"scores;1": "TTree"}
            return pd.DataFrame(file["scores"].arrays(library="np"))
    return pyarrow.csv.read_csv(path).to_pandas() if path.suffix == ".csv" else pd.read_parquet(path)


@pytest.mark.parametrize("suffix", ["root", "parquet", "csv"])
def test_rows_stay_aligned_and_exact(study, data, tmp_path, suffix):
    output = tmp_path / "new folder" / f"out.{suffix}"
    apply(study, [data], output, selection=["Jet_pt[1] > 25"], keep=["event, signal", "x"])
    table = read(output)
    assert list(table) == ["event", "signal", "x", "bdt", "fisher"]
    assert table["event"].tolist() == EVENTS["event"].tolist()
    np.testing.assert_array_equal(table["signal"], EVENTS["signal"])
    np.testing.assert_array_equal(table["x"].astype(np.float32), EVENTS["x"])
    passed = [len(jets) > 1 and jets[1] > 25 for jets in EVENTS["Jet_pt"].tolist()]
    for name in ("bdt", "fisher"):
        np.testing.assert_array_equal(
            table[name], np.where(passed, mvaflow.load(study, name).predict(EVENTS), np.nan)
        )


@pytest.mark.parametrize("suffix", ["root", "parquet", "csv"])
def test_an_empty_file_gives_an_empty_table(study, data, tmp_path, suffix):
    empty = write_root(tmp_path / "empty.root", {name: column[:0] for name, column in EVENTS.items()})
    apply(study, [empty], tmp_path / f"out.{suffix}")
    assert read(tmp_path / f"out.{suffix}").shape == (0, 2)


def test_the_same_scores_give_the_same_bytes(study, data, tmp_path):
    apply(study, [data], tmp_path / "a.root", cores=1)
    time.sleep(1)  # ROOT's dates count seconds.
    apply(study, [data], tmp_path / "b.root", cores=2)
    assert (tmp_path / "a.root").read_bytes() == (tmp_path / "b.root").read_bytes()


def test_the_command_line_with_folds_and_a_chain_of_files(tmp_path_factory, data, tmp_path):
    folder = trained(tmp_path_factory, "by_event")
    result = CliRunner().invoke(app, ["apply", str(folder), "data.root"])
    assert result.output == "data_scores.root: bdt for 3,000 events\n"
    expected = mvaflow.load(folder).predict(EVENTS)
    np.testing.assert_array_equal(read(tmp_path / "data_scores.root")["bdt"], expected)
    other = write_parquet(tmp_path / "other.parquet", {name: column[:7] for name, column in EVENTS.items()})
    apply(folder, [other, data], tmp_path / "chain.root")
    np.testing.assert_array_equal(read(tmp_path / "chain.root")["bdt"], [*expected[:7], *expected])


def test_a_regressor_writes_its_interval(tmp_path_factory, data, tmp_path):
    folder = trained(tmp_path_factory, "energy")
    apply(folder, [data], tmp_path / "out.parquet", ["bdt"])
    table, expected = read(tmp_path / "out.parquet"), mvaflow.load(folder, "bdt").outputs(EVENTS)
    assert list(table) == ["bdt", "bdt_low", "bdt_high", "bdt_outside"]
    np.testing.assert_array_equal(table.to_numpy().T, list(expected.values()))


@pytest.mark.parametrize("suffix", ["root", "parquet", "csv"])
def test_text_and_odd_names_are_kept(study, data, tmp_path, suffix):
    columns = {name: column[:3] for name, column in EVENTS.items()}
    source = write_parquet(tmp_path / "in.parquet", columns | {"my tag": ak.Array(["=1+1", 'a,"b"', "η"])})
    apply(study, [source], tmp_path / f"out.{suffix}", ["bdt"], keep=["my tag", "Jet_pt[9]"])
    table = read(tmp_path / f"out.{suffix}")
    assert list(table)[:2] == (["my_tag", "Jet_pt_9_"] if suffix == "root" else ["my tag", "Jet_pt[9]"])
    assert table.iloc[:, 0].tolist() == ["'=1+1" if suffix == "csv" else "=1+1", 'a,"b"', "η"]
    assert table.iloc[:, 1].isna().all()


def test_a_kept_column_never_changes_value_to_fit(study, data, tmp_path):
    def source(name, tag):
        return write_parquet(
            tmp_path / name, {key: c[:1] for key, c in EVENTS.items()} | {"tag": np.array([tag])}
        )

    apply(study, [source("a.parquet", 1), source("b.parquet", 2.0)], tmp_path / "out.parquet", keep=["tag"])
    assert read(tmp_path / "out.parquet")["tag"].tolist() == [1, 2]
    with pytest.raises(InputError, match=r"c\.parquet: tag holds float64 .* keep float\(tag\)"):
        apply(
            study, [source("a.parquet", 1), source("c.parquet", 2.5)], tmp_path / "new.parquet", keep=["tag"]
        )


def test_an_input_is_never_overwritten(study, data, tmp_path):
    before = data.read_bytes()
    (tmp_path / "soft.root").symlink_to(data)
    (tmp_path / "hard.root").hardlink_to(data)
    for name in ("data.root", "soft.root", "hard.root", "absent/../data.root"):
        with pytest.raises(InputError, match="is an input"):
            apply(study, [data], tmp_path / name, overwrite=True)
    assert data.read_bytes() == before


def test_only_its_own_output_is_replaced_unasked(study, data, tmp_path):
    output = tmp_path / "out.csv"
    apply(study, [data], output, ["bdt"])
    apply(study, [data], output, ["fisher"])
    assert list(read(output)) == ["fisher"]
    output.write_text(edited := output.read_text() + "# checked\n")
    with pytest.raises(InputError, match="--overwrite"):
        apply(study, [data], output)
    assert output.read_text() == edited
    apply(study, [data], output, overwrite=True)
    assert list(read(output)) == ["bdt", "fisher"]


def test_the_scores_of_another_input_are_not_replaced(study, data, tmp_path):
    (tmp_path / "2018").mkdir()
    other = write_root(tmp_path / "2018/data.root", make_events(10, seed=5))
    apply(study, [data])
    apply(study, [Path("data.root")], model=["bdt"])
    for files in ([other], [data, other]):
        with pytest.raises(InputError, match=r"scores of other input.*--overwrite"):
            apply(study, files, Path("data_scores.root"))
    assert len(read(tmp_path / "data_scores.root")) == 3000
    apply(study, [other], overwrite=True)
    assert len(read(tmp_path / "data_scores.root")) == 10


def test_training_events_of_a_single_split_are_scored_only_on_request(study, data, tmp_path):
    training, output = study.parent.parent / "train.root", tmp_path / "out.csv"
    with pytest.raises(
        InputError, match=r"train.root: 450 of the events trained bdt.*folds.*--allow-training"
    ):
        apply(study, [data, training], output)
    assert not output.exists()
    apply(study, [training], output, selection=["met < 0"])
    apply(study, [training], output, allow_training_events=True)
    assert read(output).notna().all(axis=None)


def test_columns_without_names_must_be_those_of_the_training(run_config, data, tmp_path):
    samples = {side: {"files": f"{side}.txt"} for side in ("signal", "background")}
    for mean, side in enumerate(samples):
        np.savetxt(f"{side}.txt", np.random.default_rng(mean).normal(mean, 1, (50, 2)))
    options = samples | {"features": ["x1", "x2"], "classifiers": {"fisher": {"method": "fisher"}}}
    study = run_config({"classification": {"s": options}}) / "s"

    def score(text, **options):
        Path("new.txt").write_text(text)
        apply(study, [Path("new.txt")], **options)
        return read(Path("new_scores.csv"))["fisher"].item()

    with pytest.raises(
        InputError, match=r"has 3 columns without names, and fisher was trained on 2.*--columns"
    ):
        score("1001 0.5 0.4\n")
    named = score("1001 0.5 0.4\n", columns="event,x1,x2"), score("x1 x2 x3\n0.5 0.4 1001\n")
    assert [score("0.5 0.4\n"), *named] == pytest.approx([mvaflow.load(study).predict([[0.5, 0.4]])[0]] * 3)


def test_a_failure_in_a_late_chunk_leaves_the_old_output(study, data, tmp_path):
    output = tmp_path / "out" / "scores.root"
    apply(study, [data], output)
    before = output.read_bytes()
    bad = write_root(tmp_path / "bad.root", EVENTS | {"met": np.where(np.arange(3000) == 2500, -1.0, 1.0)}, 3)
    with pytest.raises(InputError, match=r"log\(met\).*bad\.root.*entry 2500.*selection"):
        apply(study, [bad], output, overwrite=True)
    assert output.read_bytes() == before
    assert list(output.parent.iterdir()) == [output]
    apply(study, [bad], output, selection=["met > 0"], overwrite=True)
    assert np.flatnonzero(read(output)["bdt"].isna()).tolist() == [2500]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "out.txt"}, r"must end in \.parquet"),
        ({"model": ["bdtt"]}, "Did you mean 'bdt'"),
        ({"keep": ["evnt"]}, "no branch 'evnt'. Did you mean 'event'"),
        ({"keep": ["bdt"]}, "Two columns of the output would be named 'bdt'"),
        ({"keep": ["Jet_pt"]}, "a list per event"),
        ({"keep": ["x+1", "x-1"]}, "same name as ROOT branches"),
        ({"tree": "Evens"}, "no tree 'Evens'"),
    ],
)
def test_refusals(study, data, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        apply(study, [data], tmp_path / options.pop("output", "out.root"), **options)
    assert not list(tmp_path.glob("*out*"))


def test_memory_does_not_grow_with_the_file(study, data, tmp_path):
    def peak(copies):
        columns = {name: column[np.arange(1000 * copies) % 1000] for name, column in EVENTS.items()}
        path = write_parquet(tmp_path / "long.parquet", columns)
        tracemalloc.start()
        apply(study, [path], tmp_path / "out.csv", ["fisher"], overwrite=True)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(read_columns(tmp_path / "out.csv")["fisher"]) == 1000 * copies
        return used

    peak(1)
    # The digest of the output reads it in blocks of 1 MB; the long file's columns and features take 10 MB.
    assert peak(100) < peak(2) + 2e6


def test_outputs_get_names_of_their_own():
    assert list(output_names(["a/x.root", "b/x.root", "../y z.csv.gz"], None).values()) == [
        "a_x.root",
        "b_x.root",
        "_y_z.csv",
    ]
    assert list(output_names(["x.npy", "X.h5"], None).values()) == ["1_x.parquet", "2_X.parquet"]


def test_each_class_gets_a_column(tmp_path_factory, data, tmp_path):
    study = trained(tmp_path_factory, "classes")
    apply(study, [data], tmp_path / "out.parquet")
    table = read(tmp_path / "out.parquet")
    for name in ("bdt", "tree"):
        columns = table[[f"{name}_{label}" for label in CLASSES]].to_numpy()
        np.testing.assert_array_equal(columns, mvaflow.load(study, name).predict(EVENTS))
        np.testing.assert_allclose(columns.sum(axis=1), 1)
        assert (EVENTS["met"][columns[:, 1] > 0.7] > 35).all()
        assert (columns[:, 1] > 0.7).sum() > 100

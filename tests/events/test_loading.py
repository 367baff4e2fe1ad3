import tracemalloc

import awkward as ak
import numpy as np
import pytest
import uproot

import mvaflow
from mvaflow.errors import InputError
from mvaflow.events.matrix import MatrixFile
from mvaflow.jsonfiles import read_json
from mvaflow.report.results import StudyResults
from mvaflow.studies.shared.events.report import event_attention
from tests.events.helpers import load, normal, two_files, write
from tests.report.reading import unmarked


def test_every_format_gives_the_same_artifact(tmp_path, monkeypatch):
    def artifact(suffix):
        samples = {}
        for seed, side in enumerate(("signal", "background")):
            columns = {
                name: values.astype(np.float32) for name, values in normal(150, seed, names="abcg").items()
            }
            columns |= {"n": np.arange(150, dtype=np.int16) % 4, "event": np.arange(150)}
            columns["b"][::7] = -999
            samples[side] = {
                "files": write(tmp_path / f"{side}{suffix}", columns),
                "selection": "a > -1",
                "weight": "exp(g)",
                "cross_section": 1,
                "sum_of_weights": "unskimmed",
                "generator_weight": "exp(g)",
            }
        loaded = load(tmp_path, **samples, features=["*"], missing=-999, luminosity=5)
        assert loaded.events.features == ("a", "b", "c", "n") and loaded.events.x.dtype == np.float32
        return {path.name: path.read_bytes() for path in loaded.output.iterdir()}

    expected = artifact(".npz")
    monkeypatch.setattr("mvaflow.events.readers.table.rows_per_chunk", lambda n: 16)
    for suffix in (".npz", ".npy", ".csv", ".csv.gz", ".txt", ".parquet", ".h5", ".root", "_ntuple.root"):
        assert artifact(suffix) == expected, suffix


def test_formulas_lists_missing_values_and_the_cut_flow(tmp_path):
    jets = [[50.0, 40.0], [], [20.0], [70.0], [90.0, 10.0, 35.0], [60.0]]
    columns = {
        "Jet_pt": ak.Array(jets),
        "met": np.array([1, 2, -3, -999, 4, 0.5]),
        "kind": ak.Array(list("abcdef")),
    }
    with uproot.recreate(tmp_path / "f.root") as file:
        file.mktree("t", columns)
    loaded = load(
        tmp_path,
        events={"files": "f.root", "selection": ["Jet_pt[0] > 30", "!(kind == 'f')"]},
        features=["Jet_pt[1]", "count(Jet_pt > 30)", "sqrt(met)"],
        spectators=["kind", "sum(Jet_pt)"],
        missing=-999,
    )
    np.testing.assert_array_equal(loaded.events.x, [[40, 2, 1], [np.nan, 1, np.nan], [10, 2, 2]])
    assert {k: v.tolist() for k, v in loaded.events.spectators.items()} == {
        "kind": ["a", "d", "e"],
        "sum(Jet_pt)": [90, 70, 135],
    }
    assert [(line["cut"], line["n_events"]) for line in loaded.json["samples"][0]["cut_flow"]] == [
        ("all events", 6),
        ("no value missing for Jet_pt[0] > 30", 5),
        ("Jet_pt[0] > 30", 4),
        ("!(kind == 'f')", 3),
    ]
    assert loaded.json["n_missing"] == {"Jet_pt[1]": 1, "sqrt(met)": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["log(d)"], "selection": "n > 2"}, r"gives NaN .*s.csv, line 7"),
        (
            {"features": ["1 / (n - 4)"], "selection": "n > 2"},
            r"s.csv, line 6: the feature 1 / \(n - 4\) is infinite",
        ),
        (
            {"features": ["a"], "selection": ["a > 0", "n > 900"]},
            r"signal: the selection n > 900 leaves none of the",
        ),
        ({"features": ["kind"]}, r"s.csv, line 2: 'g' in the column kind is not a number"),
        ({"features": ["a", "d"]}, r"b.csv has no column 'd'"),
        ({"features": ["*"]}, r"columns differ: .* 'd' of .*s.csv, which .*b.csv lacks"),
        ({"features": ["z*"]}, r"The pattern z\* matches no column"),
        ({"features": ["ki*"]}, r"No feature is left.*kind: text"),
        (
            {"features": ["a"], "variations": {"up": {"features": {"b": "b + 1"}}}},
            "variations.up: no feature, cut or weight is or uses 'b'",
        ),
    ],
)
def test_messages(tmp_path, options, message):
    extra = {"n": np.arange(200), "d": np.where(np.arange(200) == 5, -1, 2.5), "kind": ["g"] * 200}
    with pytest.raises(InputError, match=message):
        load(tmp_path, **two_files(tmp_path, extra, suffix=".csv"), **options)


def test_files_without_names_must_have_as_many_columns(tmp_path):
    np.savetxt(tmp_path / "s.txt", np.eye(3))
    np.savetxt(tmp_path / "b.txt", np.eye(4))
    with pytest.raises(InputError, match=r"columns differ: .*s.txt has 3, and .*b.txt has 4"):
        load(tmp_path, signal={"files": "s.txt"}, background={"files": "b.txt"}, features=["x1"])


def test_files_that_go_by_position_must_agree_whatever_the_first_file_is(tmp_path):
    named = {"files": write(tmp_path / "named.csv", normal(30, 1, names=["x1", "x2", "m"]))}
    for n in (3, 4):
        np.savetxt(tmp_path / f"{n}.txt", np.eye(n))
    with pytest.raises(InputError, match=r"columns differ: .*3.txt has 3, and .*4.txt has 4"):
        load(tmp_path, signal=named, background={"files": ["3.txt", "4.txt"]}, features=["x1"])
    files = [write(tmp_path / f"{names}.csv", normal(30, 2, names=names)) for names in ("uv", "vu")]
    with pytest.raises(InputError, match=r"vu.csv, but .*uv.csv, whose columns are in another order"):
        load(tmp_path, signal=named, background={"files": files, "columns": ["x1", "x2"]}, features=["x1"])


def test_a_product_is_not_a_pattern_and_odd_names_are_columns(tmp_path):
    name = write(tmp_path / "f.csv", normal(30, 1, names=["a", "b", "a1b", "jet1_pt", "m (GeV)"]))
    loaded = load(tmp_path, events={"files": name}, features=["a*b", "jet*_pt", "m*"])
    assert loaded.json["inputs"]["features"] == {"a*b": "a*b", "jet1_pt": "jet1_pt", "m (GeV)": "`m (GeV)`"}


def test_a_shifted_column_moves_every_feature_made_from_it(tmp_path):
    shifts = {
        "scale": {"features": {"a": "1.1 * a", "b": "a"}},
        "one": {"features": {"a + b": "a + b + 1"}, "weight": "c^2"},
    }
    events = load(tmp_path, **two_files(tmp_path), features=["a", "a + b", "c"], variations=shifts).events
    a, total, c = events.x.T
    scale, one = events.variations.values()
    assert scale.weight is None and list(scale.columns) == ["a", "a + b"] and list(one.columns) == ["a + b"]
    np.testing.assert_allclose(scale.columns["a + b"], 2.1 * a)
    np.testing.assert_allclose(one.columns["a + b"], total + 1)
    np.testing.assert_allclose(one.weight, c**2)


def test_labels_are_carried_but_not_balanced_or_trained_on(tmp_path):
    name = write(tmp_path / "f.csv", normal(30, 1) | {"kind": np.repeat([7, 2, 5], 10)})
    loaded = load(tmp_path, events={"files": name}, label="kind", features="*")
    assert loaded.events.features == ("a", "b", "c") and not loaded.events.two_classes
    assert [loaded.json["label_names"][i] for i in loaded.events.y[::10]] == ["7", "2", "5"]


def test_the_matrix_widens_when_a_later_chunk_needs_it(tmp_path):
    matrix = MatrixFile(tmp_path / "x.npy", 2)
    matrix.append(np.array([[1, 2]], np.float32))
    matrix.append(np.array([[3, 0.1]]))
    matrix.append(np.array([[5, 6]], np.float32))
    assert np.load(tmp_path / "x.npy").tolist() == [[1, 2], [3, 0.1], [5, 6]]
    matrix.keep([0])
    assert matrix.mapped().tolist() == [[1], [3], [5]] and matrix.mapped().dtype == np.float32


def test_loading_never_holds_the_matrix(tmp_path, monkeypatch):
    monkeypatch.setattr("mvaflow.events.readers.table.rows_per_chunk", lambda n: 2000)
    for seed, name in enumerate("sb"):
        np.save(tmp_path / f"{name}.npy", np.random.default_rng(seed).random((40_000, 100), np.float32))
    tracemalloc.start()
    loaded = load(tmp_path, signal={"files": "s.npy"}, background={"files": "b.npy"}, features="*")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.3 * loaded.events.x.nbytes


def test_what_cannot_fit_is_refused_before_it_is_made(tmp_path):
    huge = {"generate": "arc", "n_events": 10**13}
    with pytest.raises(InputError, match=r"GB of memory.*n_events"):
        load(tmp_path, signal=huge, background=huge, features=["x1"])


def test_the_report_counts_the_rows_that_are_comments(tmp_path):
    samples = two_files(tmp_path, suffix=".csv")
    with (tmp_path / "s.csv").open("a") as file:
        file.write("#1,2,3\n# 4,5,6\n# the end\n")
    loaded = load(tmp_path, **samples, features=["a"])
    results = StudyResults("study", None, None, {"events.json": loaded.output / "events.json"})
    assert unmarked(event_attention(results)) == [
        "The sample signal leaves out 2 rows that its files mark as comments."
    ]


def test_a_curve_fit_counts_them_too(tmp_path):
    (tmp_path / "p.csv").write_text("x,y,sigma\n1,2.1,1\n#2,40,1\n3,5.9,1\n4,8.2,1\n")
    (tmp_path / "c.yaml").write_text("curve_fits: {line: {model: b*x, data: {files: p.csv}}}")
    summary = read_json(mvaflow.run(tmp_path / "c.yaml", threads=1, present=False) / "line" / "summary.json")
    assert summary["table_remarks"] == ["The fit leaves out 1 row that the files mark as comments."]

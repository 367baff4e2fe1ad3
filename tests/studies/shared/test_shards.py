"""Studies that are read in shards, against the same studies read in one job."""

import io
import json
import shutil

import numpy as np
import pytest
import uproot

from mvaflow import progress
from mvaflow.atomic import files_in
from mvaflow.config.event_kinds import EVENT_KINDS
from mvaflow.errors import InputError
from mvaflow.events import tables
from mvaflow.events.storage import load_events
from mvaflow.pipeline import shards
from mvaflow.pipeline.reporting import failures
from mvaflow.pipeline.run import Run
from mvaflow.studies.project import load_project
from mvaflow.studies.shared.events.plan import events_step
from tests.events.helpers import normal, write

FISHER = {"classifiers": {"fisher": {"method": "fisher"}}}


@pytest.fixture
def files_per_shard(monkeypatch):
    return lambda most: monkeypatch.setattr(shards, "MOST_BYTES", most * shards.LEAST_BYTES)


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that have been opened as tables."""
    names, original = [], tables.open_file

    def open_file(folder, file, *more):
        names.append(file)
        return original(folder, file, *more)

    monkeypatch.setattr(tables, "open_file", open_file)
    return names


def stored(results, *rules):
    return {
        name: (results / "store" / name).read_bytes()
        for name in files_in(results / "store")
        if name.startswith(rules)
    }


def awkward_study(folder):
    """Columns in any order, files that are empty or lack a column, friends, text, and all normalisations."""
    rng = np.random.default_rng(0)

    def columns(seed, shift=0.0):
        own = normal(60, seed, shift, names=["xa", "xb", "c"]) | {"xconstant": np.ones(60)}
        own |= {"w": rng.normal(1, 0.5, 60), "event": rng.permutation(1000)[:60] + 1000 * seed}
        own |= {"flag": rng.integers(0, 2, 60)} if seed % 3 else {}
        return {name: own[name] for name in rng.permutation(list(own)).tolist()}

    for i in range(4):
        write(folder / f"s{i}.csv", columns(i, 1.0) | {"tag": [f"é{'t' * 30 * i}{k}" for k in range(60)]})
        write(folder / f"sf_s{i}.npz", {"sf": rng.uniform(0.9, 1.1, 60)})
        write(folder / f"d{i}.parquet", columns(30 + i) | {"xdata": np.arange(60.0)})
        for prefix, seed in (("b", 10 + i), ("other", 20 + i)):
            with uproot.recreate(folder / f"{prefix}{i}.root") as file:
                events = columns(seed) | {"tag": np.array(["b"] * 60)}
                file.mktree("Events", events if i != 2 else {"nothing": np.empty(0)})
                file.mktree("Runs", {"sumw": np.array([100.1 * (i + 1)])})
    signal = {"files": "s*.csv", "friends": "sf_*.npz", "weight": "w * sf", "generator_weight": "w"}
    return FISHER | {
        "signal": signal | {"cross_section": 1, "sum_of_weights": "unskimmed"},
        "background": {"files": "b*.root", "weight": "w", "cross_section": 5, "sum_of_weights": "Runs/sumw"},
        "data": {"files": "d*.parquet"},
        "luminosity": 10,
        "features": ["x*", "xa * c"],
        "selection": ["c > -0.5", "fill(flag, 1) + xa > -1"],
        "spectators": ["c", "tag"],
        "missing": {"xb": -999},
        "split": {"folds": 2},
        "variations": {
            "scale": {"features": {"c": "c + 0.3"}},
            "rate": {"norm": 0.1, "samples": "signal"},
            "shower": {"files": "other*.root", "samples": "background"},
        },
    }


def test_the_bytes_do_not_depend_on_the_shards(tmp_path, run_config, files_per_shard):
    config, found = {"classification": {"study": awkward_study(tmp_path)}}, []
    for most, threads, n_shards in ((100, 1, [0]), (3, 3, range(18, 30)), (1, 1, [36])):
        files_per_shard(most)
        results = run_config(config | {"results": f"by{most}"}, threads=threads)
        assert len(list(results.glob("store/shard/*"))) in n_shards
        found.append(stored(results, "events", "spectators", "variations", "data", "evaluate", "versions"))
    assert {name.partition("/")[0] for name in found[0]} >= {"events", "spectators", "variations", "data"}
    assert found[0] == found[1] == found[2]


def test_a_new_level_in_a_new_file_rereads_no_other(tmp_path, run_config, files_per_shard, opened):
    def add(name, seed, *levels):
        channel = np.random.default_rng(seed).choice(levels, 60)
        write(tmp_path / name, normal(60, seed, 0.0, names=["a"]) | {"channel": channel})

    for i in range(2):
        add(f"s{i}.csv", i, "ee", "MuMu", "x" * 70 * i)
        add(f"b{i}.parquet", 10 + i, "mumu", " ee")
    sides = {"signal": {"files": "s*.csv"}, "background": {"files": "b*.parquet"}}
    config = {"classification": {"study": FISHER | sides | {"features": "*", "categorical": "channel"}}}
    files_per_shard(1)
    run_config(config | {"results": "sharded"})
    add("s2.csv", 2, "aa", "ee")
    opened.clear()
    sharded = stored(run_config(config | {"results": "sharded"}), "events", "train")
    assert opened == ["s2.csv"]
    files_per_shard(100)
    assert stored(run_config(config), "events", "train").items() <= sharded.items()


ONE = {"files": "one.npz", "weight": "w * sf", "selection": "fill(p, 0) > 0", "yield": 1}
OTHER = {"files": "other.npz", "define": {"v": "2 * u"}, "weight": "v", "selection": "q > 0", "yield": 1}
POINTS = [ONE | {"define": {"mass": mass}} for mass in (300, 500)]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("labelled", {"signal": POINTS, "background": OTHER, "parameter": "mass"}),
        ("labelled", {"classes": {"e": ONE, "pi": OTHER, "k": OTHER}, "split": {"folds": 3, "fold_by": "n"}}),
        ("target", {"events": [*POINTS], "target": ["mass", "t"]}),
        ("unlabelled", {"events": [ONE, OTHER], "label": "kind"}),
        ("reweighted", {"original": ONE, "target": OTHER}),
    ],
)
def test_a_shard_knows_what_it_needs_of_the_other_samples(kind, options):
    study = EVENT_KINDS[kind].model_validate(options | {"features": ["*", "fill(q, 0)", "fill(r, 0)"]})
    for files in events_step(study, 1, {}).file_sets.values():
        seen = EVENT_KINDS[kind].model_validate(files.options["study"])
        assert seen.filled_columns() == study.filled_columns() >= {"p", "r"}
        assert seen.reserved_columns() == study.reserved_columns()
        assert "npz" not in json.dumps(files.options)


@pytest.fixture
def plain_study(tmp_path, files_per_shard):
    files_per_shard(4)
    for i in range(12):
        write(tmp_path / f"s{i}.npz", normal(30, i, 1.0))
        write(tmp_path / f"b{i}.npz", normal(30, 100 + i))
    return FISHER | {
        "signal": {"files": "s*.npz", "yield": 1},
        "background": [{"name": "first", "files": "b*.npz", "yield": 5}],
        "features": ["a", "b"],
        "selection": "c > -1",
    }


def test_only_what_has_changed_is_read_again(tmp_path, run_config, plain_study, opened):
    def read_by_run(**changes):
        opened.clear()
        plain_study.update(changes)
        run_config({"classification": {"study": plain_study}})
        return set(opened)

    assert len(read_by_run(spectators=["c"], variations={"v": {"features": {"c": "c + 1"}}})) == 24
    write(tmp_path / "s5x.npz", normal(30, 50, 1.0))
    assert "s5x.npz" in (read := read_by_run())
    assert len(read) <= 5
    write(tmp_path / "b3.npz", normal(30, 51))
    assert "b3.npz" in (read := read_by_run())
    assert len(read) <= 4
    second = {"name": "second", "files": write(tmp_path / "more.npz", normal(30, 52)), "yield": 2}
    assert read_by_run(background=[second, plain_study["background"][0] | {"yield": 7}]) == {"more.npz"}
    assert read_by_run(split={"folds": 2}) == set()

    shutil.rmtree(tmp_path / "results/store/shard")
    assert read_by_run() == set()
    n_trained = len(list(tmp_path.glob("results/store/train/*")))
    assert len(read_by_run(spectators=["c", "2 * c"])) == 26
    assert len(list(tmp_path.glob("results/store/train/*"))) == n_trained


@pytest.mark.parametrize(("most", "total"), [(4, "24 of 24 files, 720"), (100, "12 of 12 files, 360")])
def test_a_line_counts_files_and_events(run_config, plain_study, files_per_shard, monkeypatch, most, total):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_REFRESH_SECONDS", 0)
    files_per_shard(most)
    run_config({"classification": {"study": plain_study}})
    assert f"Reading: {total} events" in terminal.getvalue()


def test_a_changed_friend_is_read_again(tmp_path, run_config, plain_study, opened):
    for i in range(12):
        write(tmp_path / f"f_s{i}.npz", {"sf": np.ones(30)})
    plain_study["signal"] |= {"friends": "f_*.npz", "weight": "sf"}
    run_config({"classification": {"study": plain_study}})
    shutil.rmtree(tmp_path / "results/store/events")
    write(tmp_path / "f_s7.npz", {"sf": np.full(30, 2.0)})
    opened.clear()
    run_config({"classification": {"study": plain_study}})
    assert "s7.npz" in opened
    assert len(opened) <= 4
    events = load_events(*tmp_path.glob("results/store/events/*"))
    assert (events.normalisation.raw == 2).sum() == (normal(30, 7, 1.0)["c"] > -1).sum()


def test_a_shard_that_was_stopped_is_why_its_study_failed(tmp_path, plain_study):
    (tmp_path / "my.yaml").write_text(json.dumps({"classification": {"study": plain_study}}))
    run = Run(load_project(tmp_path / "my.yaml").plan())
    run.begin()
    run.state.set_failure("shard/study/events/2", "It ran out of time.")
    run.state.release()
    assert failures(run.state) == {"study": "It ran out of time."}


def test_a_bad_file_is_named_and_the_other_shards_are_kept(tmp_path, run_config, plain_study, opened):
    (tmp_path / "s1.npz").write_bytes(b"PK\3\4 and no more")
    with pytest.raises(InputError, match=r"s1\.npz cannot be read"):
        run_config({"classification": {"study": plain_study}}, threads=2)
    write(tmp_path / "s1.npz", normal(30, 1, 1.0))
    opened.clear()
    results = run_config({"classification": {"study": plain_study}})
    assert 1 <= len(opened) <= 4
    samples = json.loads((results / "study/events.json").read_text())["samples"]
    assert [sample["cut_flow"][0]["n_events"] for sample in samples] == [360, 360]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"selection": "fill(cc, 0) > 0"}, r"s0\.npz has no column 'cc'"),
        ({"spectators": ["fill(cc, 0)"]}, r"s0\.npz has no column 'cc'"),
        ({"features": ["*"]}, r"matches the numbers in 'a2' of \S+s0\.npz, which \S+s1\.npz lacks"),
        ({"spectators": ["a*", "c"], "features": ["b"]}, r"s1\.npz has no column 'a2'"),
        ({"missing": {"aa": -1}}, "'aa' matches no column of the files"),
        ({"background": {"files": ["b*.npz", "copy.npz"], "yield": 1}}, r"s4\.npz and of its copy \S+copy"),
    ],
)
def test_the_merge_finds_what_no_single_shard_can(tmp_path, run_config, plain_study, changes, message):
    write(tmp_path / "s0.npz", normal(30, 0, names=["a", "b", "c", "a2"]))
    shutil.copyfile(tmp_path / "s4.npz", tmp_path / "copy.npz")
    with pytest.raises(InputError, match=message):
        run_config({"classification": {"study": plain_study | changes}})

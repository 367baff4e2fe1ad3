import shutil

import numpy as np
import pytest

from mvaflow.errors import InputError
from mvaflow.events.ties.copies import find_copies
from tests.events.helpers import load, normal, two_files, write

RNG = np.random.default_rng


def test_patterns_leave_out_weights_labels_and_identifiers(tmp_path):
    def extra(is_signal):
        rng = RNG(int(is_signal))
        w = rng.random(200)
        return {
            "w": w,
            "w_lumi": 3 * w,
            "puWeight": rng.random(200),
            "runNumber": np.full(200, 5),
            "serial": rng.permutation(200) + 50 * is_signal,
            "process": rng.choice([1, 3] if is_signal else [2, 4], 200),
            "mass": rng.random(200),
            "n_jets": rng.poisson(3, 200),
            "huge": rng.normal(0, 1e12, 200).astype(np.float32),
        }

    samples = two_files(tmp_path, extra(True), extra(False))
    samples = {side: sample | {"weight": "w"} for side, sample in samples.items()}
    loaded = load(tmp_path, **samples, features="*", spectators="mass")
    assert loaded.events.features == ("a", "b", "c", "n_jets", "huge")
    assert set(loaded.json["left_out"]) == {
        "w",
        "w_lumi",
        "puWeight",
        "runNumber",
        "serial",
        "process",
        "mass",
    }
    assert loaded.events.x[:200, 3].tolist() == extra(True)["n_jets"].tolist()
    by_name = load(tmp_path, **samples, features=["a", "serial", "puWeight"])
    assert by_name.events.features == ("a", "serial", "puWeight")
    assert list(by_name.json["suspect_features"]) == ["puWeight"]


UNIFORM = RNG(0).random(200)


@pytest.mark.parametrize(
    ("signal", "background"),
    [
        (UNIFORM, UNIFORM + 1),
        (UNIFORM, np.where(UNIFORM > 0.5, 1 + UNIFORM, -1 - UNIFORM)),
        (np.ones(200), np.zeros(200)),
        (np.full(200, np.nan), UNIFORM),
        (np.where(UNIFORM > 0.5, np.nan, UNIFORM), UNIFORM + 1),
    ],
)
def test_a_feature_that_separates_perfectly_stops_the_run_unless_it_is_meant(tmp_path, signal, background):
    options = two_files(tmp_path, {"d": signal}, {"d": background}) | {"features": ["a", "d"]}
    with pytest.raises(InputError, match=r"The feature d alone separates.*allow_separating"):
        load(tmp_path, **options)
    assert load(tmp_path, **options, allow_separating="d").events.features == ("a", "d")


def test_one_overlapping_event_or_a_tiny_sample_is_no_perfect_separation(tmp_path):
    d = RNG(1).random(5000)
    nearly = two_files(tmp_path, {"d": d}, {"d": np.r_[d[0] + 1, 0.5, d[2:] + 1]}, n=5000)
    assert load(tmp_path, **nearly, features=["d"]).events.x.shape == (10_000, 1)
    tiny = two_files(tmp_path, {"d": d[:4]}, {"d": d[:4] + 1}, n=4)
    assert load(tmp_path, **tiny, features=["d"], split={"folds": 2}).events.x.shape == (8, 1)


def test_a_label_is_left_out_of_even_a_tiny_sample(tmp_path):
    name = write(tmp_path / "f.csv", normal(10, 1) | {"kind": np.arange(10) % 4})
    samples = {
        "signal": {"files": name, "selection": "kind < 2"},
        "background": {"files": name, "selection": "kind >= 2"},
    }
    assert load(tmp_path, **samples, features="*", split={"folds": 2}).events.features == ("a", "b", "c")


def test_the_same_entries_twice(tmp_path):
    samples = two_files(tmp_path) | {"features": ["a > 0"]}
    shutil.copy(tmp_path / "s.npz", tmp_path / "copy.npz")
    with pytest.raises(InputError, match=r"same 200 events of .*s.npz are in both signal and background"):
        load(tmp_path, **samples | {"background": {"files": "s.npz"}})
    with pytest.raises(InputError, match=r"events of .*s.npz and of its copy .*copy.npz are in both"):
        load(tmp_path, **samples | {"background": {"files": "copy.npz", "selection": "b > 0"}})
    with pytest.raises(InputError, match="listed twice"):
        load(tmp_path, **samples | {"signal": {"files": ["s.npz", "s*.npz"]}})
    disjoint = {
        "signal": {"files": "s.npz", "selection": "b > 1"},
        "background": {"files": "s.npz", "selection": "b <= 1"},
    }
    assert len(load(tmp_path, **samples | disjoint).events.y) == 200


@pytest.mark.parametrize(
    ("event_id", "message"),
    [
        (
            [],
            r"3 events are on both sides .* identical features, such as .*s.csv, line 199 and .*, line 2\.",
        ),
        (
            ["event"],
            r"3 events are on both sides .* same event_id .*, such as .*s.csv, line 199 and .*, line 2\.",
        ),
    ],
)
def test_training_and_test_files_that_overlap(tmp_path, event_id, message):
    samples = {}
    for seed, (side, overlap) in enumerate({"signal": 3, "background": 0}.items()):
        columns = normal(400, seed) | {"event": np.arange(400) + 100 * seed}
        samples[side] = {
            "files": write(tmp_path / f"{side[0]}.csv", {k: v[:200] for k, v in columns.items()}),
            "test_files": write(
                tmp_path / f"{side[0]}t.csv", {k: v[200 - overlap :] for k, v in columns.items()}
            ),
        }
    with pytest.raises(InputError, match=message):
        load(tmp_path, **samples, features=["a", "b", "c"], event_id=event_id)


def coincidences(rng, n):
    """Independent events whose rows do coincide."""
    x = rng.normal(size=(n, 3))
    coarse, fine, levels = x.round(1), x.round(3), rng.random(40)[rng.integers(0, 40, n)]
    counts = rng.poisson(9, (n, 2)) + 1.0
    return {
        "integers": rng.poisson(4, (n, 5)).astype(float),
        "one decimal": coarse,
        "two decimals": x[:, :2].round(2),
        "one column": fine[:, :1],
        "one column of float32": x[:, :1].astype(np.float32),
        "counts times a gain": np.rint(100 * x[:, :2]) * 0.0123,
        "functions of one column": np.column_stack([fine[:, 0], fine[:, 0] ** 2, np.exp(fine[:, 0])]),
        "functions of two columns": np.column_stack(
            [coarse[:, :2], np.hypot(*coarse.T[:2]), np.arctan2(*coarse.T[:2])]
        ),
        "strongly correlated": np.column_stack([fine[:, 0], (x[:, 0] + 0.003 * x[:, 1]).round(3)]),
        "ratios of counts": np.column_stack(
            [counts, counts[:, 0] / counts[:, 1], np.log(counts).sum(axis=1)]
        ),
        "categories": levels[:, None],
        "default values": np.where(x[:, :1] > 1, [0.0, -1.5, 0.1057], x),
        "all missing": np.where(x[:, :1] > 2, np.nan, x),
        "overflows": np.minimum(x, 1.25),
    }


@pytest.mark.parametrize("n", [60, 300, 1000, 20_000])
def test_rows_that_coincide_by_chance_are_no_copies(n):
    rng = RNG(n)
    flagged = [name for name, x in coincidences(rng, n).items() if find_copies(x) is not None]
    assert flagged == []


@pytest.mark.parametrize(
    ("n", "n_features", "decimals", "n_copies"),
    [
        (1000, 3, 8, 1),
        (1000, 2, 15, 1),
        (20_000, 10, 3, 2),
        (1000, 3, 3, 10),
        (1000, 1, 15, 500),
        (50, 3, 4, 50),
    ],
)
def test_copies_are_found(n, n_features, decimals, n_copies):
    x = RNG(1).normal(size=(n, n_features)).round(decimals)
    assert find_copies(np.vstack([x, x[:n_copies]])).tolist() == [*range(n), *range(n_copies)]


def test_copies_are_found_beside_discrete_features():
    x = np.column_stack([RNG(1).normal(size=(2000, 2)), RNG(2).poisson(2, (2000, 12))])
    assert find_copies(np.vstack([x, x[:3]])).tolist() == [*range(2000), 0, 1, 2]


def test_oversampled_events_are_found():
    x = RNG(1).normal(size=(1000, 4))
    x = np.vstack([x, np.repeat(x[:30], 50, axis=0)])
    assert find_copies(x).tolist() == [*range(1000), *np.repeat(range(30), 50)]


def test_the_target_never_becomes_a_feature(tmp_path):
    columns = normal(100, 1, names=["s1", "s2", "E"])
    name = write(tmp_path / "f.csv", columns | {"E_MeV": 1000 * columns["E"], "copy": columns["E"]})
    study = {"events": {"files": name}, "target": "E"}
    loaded = load(tmp_path, **study, features="*")
    assert loaded.events.features == ("s1", "s2") and np.array_equal(loaded.events.y, columns["E"])
    with pytest.raises(InputError, match="The feature copy equals the target"):
        load(tmp_path, **study, features=["s1", "copy"])
    columns["E"][4] = -999
    write(tmp_path / "f.csv", columns)
    with pytest.raises(InputError, match=r"f.csv, line 6: the target E is missing"):
        load(tmp_path, **study, features="*", missing=-999)


def test_repeated_measurements_at_the_same_points_are_no_copies(tmp_path):
    grid = {name: np.tile(values, 2) for name, values in normal(100, 1).items()}
    name = write(tmp_path / "f.npz", grid | normal(200, 2, names="y"))
    assert len(load(tmp_path, events={"files": name}, target="y", features="*").events.y) == 200


def test_the_higgs_challenge(tmp_path, reference_data):
    folder = reference_data / "data/higgs_challenge"
    samples = {
        side: {"files": str(folder / f"train_sml_{name}.csv"), "weight": "Weight"}
        for side, name in (("signal", "sig"), ("background", "bg"))
    }
    loaded = load(tmp_path, **samples, features="*", missing=-999)
    assert set(loaded.json["left_out"]) == {"EventId", "Weight", "Label", "KaggleSet", "KaggleWeight"}
    assert len(loaded.events.features) == 30 and len(loaded.json["n_missing"]) == 11
    assert [s["yield"]["value"] for s in loaded.json["samples"]] == pytest.approx([12.84, 3831], rel=5e-4)
    with pytest.raises(InputError, match="The feature Weight alone separates"):
        load(tmp_path, **samples, features=["DER_*", "Weight"])


def test_an_infinite_value_matters_only_in_a_column_that_a_pattern_keeps(tmp_path):
    weight = np.r_[0, 0, np.linspace(1, 2, 198)]
    extra = {"w": weight, "scaled": np.r_[-np.inf, -np.inf, np.log(weight[2:])]}
    study = two_files(tmp_path, extra, extra) | {"features": "*", "sample_defaults": {"weight": "w"}}

    def varied(**columns):
        other = write(tmp_path / "other.npz", normal(200, 3) | extra | columns)
        return load(tmp_path, **study, variations={"v": {"files": other, "samples": "background"}})

    loaded = varied()
    assert loaded.events.features == ("a", "b", "c")
    assert loaded.json["left_out"]["scaled"] == "a function of the weight"
    with pytest.raises(InputError, match=r"variations\.v: .*other\.npz, .* 0: the feature c is infinite"):
        varied(c=extra["scaled"])
    with pytest.raises(InputError, match=r"s\.npz, entry 0: the feature scaled is infinite"):
        load(tmp_path, **study | {"sample_defaults": {}, "spectators": ["w"]})

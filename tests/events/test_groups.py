"""Rows that belong together are found, and no others."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import train_test_split

from mvaflow.errors import InputError
from mvaflow.events.ties.groups import Groups
from mvaflow.events.weighting.weights import training_set
from mvaflow.learning.folds import cross_validation_folds, hold_out
from mvaflow.report.results import StudyResults
from mvaflow.studies.shared.events.report import event_attention, event_parts
from tests.closure.harness import run_study
from tests.events.helpers import load, normal, two_files, write
from tests.events.test_leaks import coincidences

RNG = np.random.default_rng


def candidates(seed, n_shared=3, decimals=15, shuffled=False, most=4):
    """500 collisions of 1 to `most` rows. `truth` numbers them."""
    rng = RNG(seed)
    collision = np.repeat(np.arange(500), rng.integers(1, most + 1, 500))
    collision = rng.permutation(collision) if shuffled else collision
    shared = {f"e{j}": rng.normal(size=500).round(decimals)[collision] for j in range(n_shared)}
    return normal(len(collision), 10 + seed) | shared | {"truth": collision + 1000 * seed}


def study_of(folder, signal, background, **options):
    files = {"signal": write(folder / "s.npz", signal), "background": write(folder / "b.npz", background)}
    features = [name for name in signal if len(name) < 3]
    return load(
        folder, **{side: {"files": name} for side, name in files.items()}, features=features, **options
    )


def stay_together(truth, side):
    return len(set(zip(truth, side, strict=True))) == len(set(truth))


def sides(fold, n):
    return np.isin(np.arange(n), fold.test)


def test_groups_are_the_connected_components():
    one, other = RNG(1).integers(0, 3000, (2, 2000))
    groups = Groups(np.arange(3000))
    groups.merge(one[:900], other[:900])
    groups.merge(one[900:], other[900:])
    _, expected = connected_components(coo_array((np.ones(2000), (one, other)), shape=(3000, 3000)))
    assert groups.numbers().tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["event", "eventNumber", "EVT_NO", "entry", "__event__"])
def test_a_repeating_event_number_groups_the_rows(tmp_path, name):
    signal, background = (candidates(seed, n_shared=0) for seed in (1, 2))
    truth = np.r_[signal["truth"], background["truth"]]
    for columns in (signal, background):  # Each run of each file numbers its events from 0.
        columns |= {name: columns["truth"] % 100, "run": columns["truth"] % 1000 // 100}
    loaded = study_of(tmp_path, signal, background)
    assert loaded.events.group.tolist() == np.unique(truth, return_inverse=True)[1].tolist()
    assert loaded.json["tied_rows"] == [
        {"bond": "event_number", "columns": ["run", name], "n_rows": len(truth) - 1000}
    ]


def test_a_collision_with_rows_in_both_classes(tmp_path):
    name = write(tmp_path / "f.csv", normal(400, 1) | {"event": np.arange(400) // 2, "k": np.arange(400) % 2})
    samples = {
        side: {"files": name, "selection": f"k == {k}"} for k, side in enumerate(("signal", "background"))
    }
    assert load(tmp_path, **samples, features=["a"]).events.group.tolist() == [*range(200)] * 2


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"n_shared": 1},
        {"n_shared": 1, "decimals": 2},
        {"n_shared": 4, "decimals": 1},
        {"n_shared": 2, "shuffled": True},
        {"n_shared": 1, "shuffled": True},
        {"n_shared": 4, "decimals": 3, "shuffled": True},
    ],
)
def test_shared_values_group_the_rows(tmp_path, layout):
    signal, background = (candidates(seed, **layout) for seed in (1, 2))
    loaded = study_of(tmp_path, signal, background)
    assert stay_together(np.r_[signal["truth"], background["truth"]], loaded.events.group)
    assert 850 < loaded.events.group.max() < 1000
    (tied,) = loaded.json["tied_rows"]
    assert tied["bond"] == "shared_values" and all(name.startswith("e") for name in tied["columns"])


def test_only_the_background_has_several_candidates_and_a_row_counter_hides_nothing(tmp_path):
    signal, background = candidates(1, most=1), candidates(2)
    for columns in (signal, background):
        columns["event"] = np.arange(len(columns["a"]))
    for options in ({}, {"event_id": "event + 1e4*truth"}):
        group = study_of(tmp_path, signal, background, **options).events.group
        assert stay_together(np.r_[signal["truth"], background["truth"]], group) and group.max() == 999


@pytest.mark.parametrize("n", [300, 6000])
def test_rows_that_share_values_by_chance_keep_the_split_of_scikit_learn(tmp_path, n):
    rng = RNG(n)
    tables = coincidences(rng, n) | {
        "sorted": np.sort(rng.normal(size=(2, n // 2)).round(2)).reshape(-1, 1),
        "drifting": rng.normal(0, 0.03, (n, 1)).cumsum(axis=0).round(1),
        "energy points": np.repeat(rng.random(6), n // 6)[:, None],
    }
    expected = train_test_split(np.arange(n), test_size=0.5, random_state=1)[1]
    for kind, x in tables.items():
        columns = {f"x{j}": column for j, column in enumerate(x.T)} | normal(n, 1, names="a")
        # An event number that both files count from 0, and one that was never filled.
        columns |= {"event": np.arange(n) % (n // 2), "evtNum": np.zeros(n, int)}
        halves = ({name: half[i] for name, v in columns.items() for half in [np.split(v, 2)]} for i in (0, 1))
        loaded = study_of(tmp_path, *halves, split={"seed": 1}, allow_separating="x0")
        assert loaded.events.group is None and np.array_equal(loaded.folds[0].test, expected), kind


@pytest.mark.parametrize("split", [{"test": 0.5}, {"folds": 3}])
@pytest.mark.parametrize("event_id", [[], ["serial"]])
def test_copies_stay_on_one_side_of_every_split(tmp_path, split, event_id):
    source = np.r_[np.arange(400), RNG(1).integers(0, 400, 100)]
    background = {name: values[source] for name, values in normal(400, 2).items()}
    signal = normal(500, 1, 1.0) | {"serial": np.arange(500)}
    loaded = study_of(
        tmp_path, signal, background | {"serial": 500 + np.arange(500)}, split=split, event_id=event_id
    )
    assert loaded.json["tied_rows"] == [{"bond": "copies", "columns": [], "n_rows": 100}]
    for fold in loaded.folds:
        assert stay_together(loaded.events.x[:, 0], sides(fold, 1000))
        data = training_set(loaded.events, fold)
        for inner in (*cross_validation_folds(data, 1, True), hold_out(data, 0.2, 1, True)):
            assert stay_together(data.x[:, 0], sides(inner, len(data.y)))


def test_fold_by_may_not_tear_a_group_apart(tmp_path):
    signal, background = (candidates(seed, n_shared=1, decimals=2) for seed in (1, 2))
    assert len(study_of(tmp_path, signal, background, split={"folds": 2, "fold_by": "truth"}).folds) == 2
    with pytest.raises(InputError, match=r"both sides .* event-level values \(e0\).*Leave out fold_by"):
        study_of(tmp_path, signal, background, split={"folds": 2, "fold_by": "floor(100*a)"})


@pytest.mark.parametrize("options", [{}, {"event_id": "event"}])
@pytest.mark.parametrize("setting", ["pile-up", "cells"])
def test_settings_that_all_samples_share_tie_no_numbered_events(tmp_path, setting, options):
    def sample(seed):
        rng = RNG(seed)
        if setting == "pile-up":
            shared = {"mu": np.repeat(rng.permutation(60) + 0.5, 10)}
        else:
            cell = rng.integers(0, 200, 600)
            shared = {name: values[cell] for name, values in normal(200, 0, names="xy").items()}
        return normal(600, seed) | shared | {"event": np.arange(600) + 600 * seed}

    loaded = study_of(tmp_path, sample(1), sample(2), split={"folds": 2, "fold_by": "event"}, **options)
    assert loaded.json["tied_rows"] == [] and loaded.folds[0].test.tolist() == list(range(0, 1200, 2))


def test_event_numbers_that_start_anew_in_a_merged_file_give_way_to_event_id(tmp_path):
    numbers = {"event": np.arange(200) % 25, "serial": np.arange(200)}
    study = two_files(tmp_path, numbers, numbers) | {"features": ["a"]}
    study["split"] = {"folds": 2, "fold_by": "serial"}
    with pytest.raises(InputError, match="give a unique one as event_id"):
        load(tmp_path, **study)
    assert load(tmp_path, **study, event_id="serial").json["tied_rows"] == []


def test_rows_that_all_belong_together_cannot_be_split(tmp_path):
    name = write(tmp_path / "f.npz", normal(200, 1) | {"event": np.minimum(np.arange(200) // 5, 12)})
    with pytest.raises(InputError, match=r"tied into one group by the same event number \(event\)"):
        load(tmp_path, events={"files": name}, features=["a"])


@pytest.mark.parametrize("default", [0, -1, -999, 99999, 2**32 - 1, np.nan])
def test_a_default_in_place_of_the_event_number_ties_no_rows(tmp_path, default):
    samples = two_files(tmp_path, {"event": np.where(np.arange(200) > 150, np.arange(200), default)})
    assert load(tmp_path, **samples, features=["a"]).events.group is None


@pytest.mark.parametrize(("first", "n_large"), [(0, 5), (4711, 1)])
def test_a_few_collisions_of_very_many_rows_are_no_default(tmp_path, first, n_large):
    event = RNG(0).permutation(first + np.repeat(np.arange(n_large + 1000), [300] * n_large + [1] * 1000))
    loaded = study_of(tmp_path, normal(500, 1, 1.0), normal(len(event), 2) | {"event": event})
    assert sorted(np.bincount(loaded.events.group))[-n_large - 1 :] == [1] + [300] * n_large


def test_the_report_counts_the_copies(tmp_path):
    signal, background = (pd.DataFrame(normal(200, seed, seed)) for seed in (1, 0))
    options = {
        "signal": {"files": "s.csv"},
        "background": {"files": "b.csv"},
        "features": ["a", "b"],
        "classifiers": {"fisher": {"method": "fisher"}},
    }
    study = run_study(tmp_path, options, {"s.csv": signal, "b.csv": pd.concat([background, background[:30]])})
    results = StudyResults("study", None, None, {"events.json": study.folder / "events.json"})
    assert "30 rows are copies of an earlier row" in event_parts(results)[0].blocks[0]
    assert event_attention(results)[0].startswith("30 rows are copies of others")

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

from mvaflow.errors import InputError
from mvaflow.events.sample import TrainingSet
from mvaflow.events.splits import random_split
from mvaflow.events.weighting.weights import training_set
from mvaflow.learning.folds import cross_validation_folds
from tests.events.helpers import load, normal, two_files, write


@given(st.integers(20, 3000), st.floats(0.01, 0.9), st.integers(0, 2**32 - 1))
def test_rows_and_order_are_scikit_learns(n, test, seed):
    train_rows, test_rows = train_test_split(np.arange(n), test_size=test, random_state=seed)
    for group in (None, np.arange(n)):
        fold = random_split(n, test, seed, group)
        assert (fold.train.tolist(), fold.test.tolist()) == (train_rows.tolist(), test_rows.tolist())


def test_the_stored_split_is_of_the_signal_rows_and_then_the_background_rows(tmp_path):
    loaded = load(tmp_path, **two_files(tmp_path), features=["b", "a"], split={"test": 0.3, "seed": 7})
    x = np.vstack([np.column_stack([c["b"], c["a"]]) for c in (normal(200, 1, 1.0), normal(200, 2))])
    x_train, _, y_train, _ = train_test_split(x, np.repeat([1, 0], 200), test_size=0.3, random_state=7)
    training = training_set(loaded.events, loaded.folds[0])
    assert np.array_equal(training.x, x_train) and np.array_equal(training.y, y_train)


def test_folds_test_each_event_once_and_share_out_a_rare_class():
    y = np.repeat([1, 0], [10, 990])
    folds = cross_validation_folds(
        TrainingSet((), np.empty((1000, 0)), y, np.ones(1000)), 3, has_classes=True
    )
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(1000))
    assert [(y[fold.test].sum(), len(fold.train)) for fold in folds] == [(2, 800)] * 5
    assert not any(set(fold.train) & set(fold.test) for fold in folds)


@pytest.mark.parametrize("split", [{"test": 0.4}, {"folds": 3}, {"folds": 3, "fold_by": "event"}])
def test_rows_of_one_collision_stay_together(tmp_path, split):
    rng = np.random.default_rng(0)
    # Beyond 2⁵³, so that any detour through a float merges neighbours.
    ids = {"run": rng.integers(1, 3, 600), "event": rng.integers(0, 90, 600) + 2**60}
    name = write(tmp_path / "jets.npz", normal(600, 1) | ids | {"flavour": rng.integers(0, 2, 600)})
    loaded = load(
        tmp_path,
        signal={"files": name, "selection": "flavour == 1"},
        background={"files": name, "selection": "flavour == 0"},
        features=["a"],
        event_id=["run", "event"],
        split=split,
    )
    events = loaded.events
    collision = events.spectators["run"] * 1000 + (events.spectators["event"] - 2**60)
    assert len(set(events.group)) == len(set(collision))
    for i, fold in enumerate(loaded.folds):
        assert not set(collision[fold.train]) & set(collision[fold.test])
        assert len(fold.train) + len(fold.test) == 600
        for inner in cross_validation_folds(training_set(events, fold), 1, has_classes=True, k=4):
            assert not set(collision[fold.train][inner.train]) & set(collision[fold.train][inner.test])
        if "fold_by" in split:
            assert {int(event) % 3 for event in events.spectators["event"][fold.test]} == {i}


def test_separate_test_files(tmp_path):
    samples = two_files(tmp_path)
    samples["signal"]["test_files"] = write(tmp_path / "st.npz", normal(30, 3))
    samples["background"]["test_files"] = write(tmp_path / "bt.npz", normal(900, 4))
    loaded = load(tmp_path, **samples, features=["a"])
    (fold,) = loaded.folds
    assert loaded.events.x[fold.test, 0].tolist() == [*normal(30, 3)["a"], *normal(900, 4)["a"]]
    assert training_set(loaded.events, fold).weight.tolist() == [1.0] * 400


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": {"folds": 2, "fold_by": "2 * n"}}, "fold 1 is empty"),
        ({"split": {"folds": 2, "fold_by": "a"}}, r"s.npz, entry 0: fold_by a is .* not an exact integer"),
        (
            {"split": {"folds": 2, "fold_by": "n"}, "event_id": "n // 2"},
            "Make fold_by a formula of the event_id",
        ),
        ({"split": {"test": 0.997}}, "no (signal|background) events in the training sample"),
    ],
)
def test_splits_that_cannot_work(tmp_path, options, message):
    numbers = {"n": np.arange(200)}
    with pytest.raises(InputError, match=message):
        load(tmp_path, **two_files(tmp_path, numbers, numbers), features=["a"], **options)

import numpy as np
import pandas as pd
import pytest
import xxhash

import mvaflow
from mvaflow.errors import InputError
from mvaflow.events.row_hashes import hash_rows
from mvaflow.events.splits import folds_from_numbers, random_split
from mvaflow.metrics.roc import auc
from mvaflow.models.linear import Linear
from mvaflow.models.recognition import (
    KnownEvents,
    TrainingMatches,
    choose_folds,
    remember_held_out,
    remember_trained,
)
from mvaflow.models.storage import StoredModel, load_model, save_model


def known_from(x, numbers, k, sample=None):
    sample = np.zeros(len(x), int) if sample is None else sample
    return [
        remember_held_out(x, folds_from_numbers(numbers, k), i, np.arange(len(x)), sample) for i in range(k)
    ]


def folds_of(x, known, threads=1):
    return choose_folds(x, np.arange(len(x)), known, threads)


def test_the_hash_stays_what_stored_models_hold():
    first, second = (xxhash.xxh3_64_intdigest(text) | 1 for text in (b"0", b"1"))
    expected = (first * 0x3F800000 + second * 0x7FC00000) % 2**64  # The bits of 1 and of NaN.
    assert hash_rows(np.array([[1.0, np.nan]]), dtype=np.float32).tolist() == [expected]


def test_events_are_known_in_any_precision_and_order():
    rng = np.random.default_rng(0)
    x, numbers = rng.normal(size=(100_000, 4)), rng.integers(3, size=100_000)
    x[::3, 0], x[::5, 1], x[7, 2] = np.nan, 0.0, 1e300
    known = known_from(x, numbers, 3)
    other_signs = np.where(np.isnan(x) | (x == 0), -x, x)
    with np.errstate(over="ignore"):
        same = [x.astype(np.float32), np.asfortranarray(x), other_signs]
    for values in same:
        np.testing.assert_array_equal(folds_of(values[::-1], known, threads=2), numbers[::-1])
    assert np.mean(folds_of(x[:, [0, 1, 3, 2]], known) == numbers) == pytest.approx(1 / 3, abs=0.01)


@pytest.mark.parametrize("kind", ["one feature", "several", "integers"])
def test_new_events_are_shared_out_evenly_whatever_their_order_and_rounding(kind):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(100_000, 1 if kind == "one feature" else 4))
    x = np.rint(10 * x) if kind == "integers" else x
    known = [KnownEvents()] * 5
    folds = folds_of(x, known)
    for part in (folds, folds[x[:, 0] > 1]):
        assert np.bincount(part) / len(part) == pytest.approx([0.2] * 5, abs=0.015)
    np.testing.assert_array_equal(folds_of(x[::-1].astype(np.float32), known, threads=2), folds[::-1])
    assert np.mean(folds_of(x * (1 + 1e-7), known) == folds) > 0.998


def test_a_few_features_that_several_folds_share_get_their_first_events_fold():
    x = np.array([[1.0, 0], [1, 0], [2, 0], [2, 0], [0, 1]])
    known = known_from(x, np.array([0, 1, 2, 2, 1]), 3)
    assert [len(events.held_out) for events in known] == [1, 1, 1]
    assert folds_of(x, known).tolist() == [0, 0, 2, 2, 1]


def test_equal_events_at_the_same_entry_of_two_files_get_the_first_files_fold():
    rng = np.random.default_rng(0)
    x, numbers = rng.poisson(3, (2000, 1)).astype(float), rng.integers(5, size=2000)
    sample, entries = np.divmod(np.arange(2000), 1000)
    known = [remember_held_out(x, folds_from_numbers(numbers, 5), i, entries, sample) for i in range(5)]
    np.testing.assert_array_equal(folds_of(x[:1000], known), numbers[:1000])


@pytest.mark.parametrize("k", [2, 3, 4, 5, 8, 10])
def test_many_equal_events_go_by_their_entries(k):
    rng = np.random.default_rng(k)
    x, numbers = rng.normal(size=(5000, 2)), rng.integers(k, size=5000)
    x[:100], x[100:2000] = np.nan, np.rint(8 * x[100:2000])
    known = known_from(x, numbers, k)
    np.testing.assert_array_equal(folds_of(x, known), numbers)
    np.testing.assert_array_equal(folds_of(x[:1999:-1], known), numbers[:1999:-1])  # These need no entry.
    for stride in (1, 2, k, 1000):
        folds = choose_folds(np.full((2000, 2), np.nan), 5000 + stride * np.arange(2000), known)
        assert np.bincount(folds) / 2000 == pytest.approx([1 / k] * k, abs=0.02)


def test_equal_events_are_many_if_they_are_so_for_their_own_sample():
    x, numbers = np.random.default_rng(0).normal(size=(20_000, 2)), np.arange(20_000) % 2
    x[:30] = 0
    assert not len(known_from(x, numbers, 2)[0].shared)
    assert len(known_from(x, numbers, 2, sample=(np.arange(20_000) >= 100).astype(int))[0].shared) == 1


def test_formulas_of_columns_that_went_to_single_precision_are_mostly_known():
    rng = np.random.default_rng(0)
    columns, numbers = 30 + rng.exponential(40, (2, 20_000)), rng.integers(5, size=20_000)
    before, after = (
        np.column_stack([np.log(a), a / b, b]) for a, b in (columns, columns.astype(np.float32).astype(float))
    )
    assert np.mean(folds_of(after, known_from(before, numbers, 5)) == numbers) > 0.97


def n_training(known, *chunks):
    matches = TrainingMatches(known)
    for x in chunks:
        matches.add(x)
    return matches.count()


def test_a_single_split_knows_its_training_events_even_a_few_or_among_many_others():
    rng = np.random.default_rng(1)
    x, split, others = (
        rng.normal(size=(2000, 2)),
        random_split(2000, 0.5, seed=0),
        rng.normal(size=(10**5, 2)),
    )
    known = remember_trained(x, split)
    assert n_training(known, x) == n_training(known, others, x[:700], x[700:]) == 1000
    assert n_training(known, x[split.train[:5]]) == 5
    assert n_training(known, x[split.test], others) == 0
    group = np.arange(6000) % 2000
    assert n_training(remember_trained(x[group], random_split(6000, 0.5, 0, group), group), x[group]) == 1000


@pytest.mark.parametrize("n_values", [10, 300, 3000, 10**5, 10**7])
@pytest.mark.parametrize("n_new", [20, 2000, 200_000])
def test_coincidences_are_no_training_events(n_values, n_new):
    rng = np.random.default_rng(n_values + n_new)
    known = remember_trained(rng.integers(n_values, size=(4000, 1)) * 1.0, random_split(4000, 0.5, seed=0))
    for share in (1, 0.1):  # New data may crowd into a corner of the simulation.
        assert n_training(known, rng.integers(share * n_values, size=(n_new, 1)) * 1.0) == 0


def test_hashes_out_of_order_are_damage(tmp_path):
    known = KnownEvents(held_out=np.array([2, 1], np.uint64))
    save_model(tmp_path, StoredModel(Linear(np.ones(1), 0.0), ("a",), known=known))
    with pytest.raises(InputError, match="damaged: held_out is out of order"):
        load_model(tmp_path)


def test_a_model_that_memorises_noise_has_no_power_on_its_training_file(run_config, tmp_path):
    rng = np.random.default_rng(2)
    events = pd.DataFrame({"a": rng.normal(size=1000), "b": rng.exponential(size=1000)})
    events = events.assign(a=events["a"].mask(events.index % 9 == 0, -999), signal=rng.integers(2, size=1000))
    events.to_parquet(tmp_path / "train.parquet")
    events.to_csv(tmp_path / "copy.csv", index=False)
    study = {
        "signal": {"files": "train.parquet", "selection": "signal == 1"},
        "background": {"files": "train.parquet", "selection": "signal == 0"},
        "features": ["a", "log(b)"],
        "missing": -999,
        "split": {"folds": 4},
        "classifiers": {"tree": {"method": "tree", "min_samples_leaf": 1, "ccp_alpha": 0.0}},
    }
    data = {"study": "noise", "files": "copy.csv", "format": "parquet"}
    results = run_config({"classification": {"noise": study}, "apply": {"data": data}})
    scores = pd.read_parquet(results / "data/scores/copy.parquet")["tree"].to_numpy()
    model, signal = mvaflow.load(results / "noise"), events["signal"].to_numpy()
    np.testing.assert_array_equal(model.predict(events), scores)
    in_the_study = pd.read_parquet(results / "noise/scores.parquet").sort_values("row")["tree"]
    np.testing.assert_array_equal(scores[np.argsort(-signal, kind="stable")], in_the_study)
    assert auc(signal, scores, np.ones(1000)) == pytest.approx(0.5, abs=0.06)
    unknown = events.assign(b=events["b"] * 1.00001)
    assert auc(signal, model.predict(unknown), np.ones(1000)) > 0.8  # From folds that have seen most of them.

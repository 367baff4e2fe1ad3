import numpy as np
import pytest
import uproot

from mvaflow.errors import InputError
from mvaflow.events.weighting.weights import balanced_weights, part_factors, physical_weights, training_set
from tests.events.helpers import load, normal, two_files, write


def weights(n, seed):
    rng = np.random.default_rng(seed)
    return rng.lognormal(0, 1, n) * rng.choice([1, -1], n, p=[0.9, 0.1])


def test_equal_unweighted_classes_keep_weight_one(tmp_path):
    loaded = load(tmp_path, **two_files(tmp_path), features=["a"])
    for rows in (loaded.folds[0].train, loaded.folds[0].test):
        assert set(balanced_weights(loaded.events, rows)) == {1.0}
    assert not loaded.events.weights_are_yields


def test_the_class_balance_and_its_indifference_to_a_common_factor(tmp_path):
    signal = {"files": write(tmp_path / "s.npz", normal(100, 1) | {"w": weights(100, 1)})}
    background = {"files": write(tmp_path / "b.npz", normal(700, 2) | {"w": weights(700, 2)})}
    plain, scaled = (
        load(tmp_path, signal=signal | {"weight": w}, background=background | {"weight": w}, features=["a"])
        for w in ("w", "w * 3.7e-9")
    )
    rows = plain.folds[0].train
    w, y = np.concatenate([weights(100, 1), weights(700, 2)])[rows], rows < 100
    expected = np.where(y, w / w[y].mean() / 100, w / w[~y].mean() / 700)
    np.testing.assert_allclose(balanced_weights(plain.events, rows), expected / expected.mean(), rtol=1e-9)
    assert np.array_equal(balanced_weights(plain.events, rows), balanced_weights(scaled.events, rows))
    scale_up = np.where(y, 100 / y.sum(), 700 / (~y).sum())
    np.testing.assert_allclose(physical_weights(plain.events, rows), w * scale_up)


def three_samples(folder, change=lambda columns, start: columns):
    """A signal and two backgrounds; the last is normalised by the sum over its unskimmed file."""
    files = []
    for i in range(3):
        columns = normal(300, i) | {
            "gen": weights(300, i),
            "sf": np.full(300, 0.9),
            "keep": np.arange(300) < 200,
        }
        files.append(write(folder / f"{i}.npz", change(columns, 200 * i)))
    common = {"weight": "gen * sf"}
    unskimmed = {"cross_section": 2.0, "sum_of_weights": "unskimmed", "generator_weight": "gen"}
    return load(
        folder,
        signal=common | {"files": files[0], "yield": 10},
        background=[common | {"files": files[1], "yield": 500}, common | {"files": files[2]} | unskimmed],
        luminosity=100,
        selection="keep",
        features=["a", "b"],
        variations={"up": {"weight_factor": 1.1}},
    )


def test_yields_and_cross_sections(tmp_path):
    loaded = three_samples(tmp_path)
    events, gen = loaded.events, weights(300, 2)
    expected = [10, 500, 2.0 * 100 * 0.9 * gen[:200].sum() / gen.sum()]
    assert events.weights_are_yields
    np.testing.assert_allclose(np.bincount(events.sample, events.weight), expected)
    np.testing.assert_allclose([sample["yield"]["value"] for sample in loaded.json["samples"]], expected)
    np.testing.assert_allclose(physical_weights(events, np.arange(600)), events.weight)
    for rows in (loaded.folds[0].train, loaded.folds[0].test):
        physical = np.bincount(events.sample[rows], physical_weights(events, rows))
        balanced = np.bincount(events.sample[rows], balanced_weights(events, rows))
        np.testing.assert_allclose(physical[:2], expected[:2])
        assert balanced[1] / balanced[2] == pytest.approx(physical[1] / physical[2])
        varied = events.variations["up"].weight[rows] * part_factors(events, rows)[events.sample[rows]]
        np.testing.assert_allclose(varied, 1.1 * physical_weights(events, rows))


def test_the_cut_flow_has_yields_wherever_the_weight_is_defined(tmp_path):
    samples = two_files(tmp_path, {"n": np.arange(200.0) - 10})
    samples["signal"] |= {"selection": ["n >= 0", "n < 5"], "weight": "sqrt(n)^2", "yield": 1}
    loaded = load(tmp_path, **samples, features=["a"], weights_are_yields=True, split={"folds": 5})
    yields = [line["yield"] for line in loaded.json["samples"][0]["cut_flow"]]
    assert yields == [None, pytest.approx(sum(range(190)) / 10), 1]


def test_no_test_value_or_weight_reaches_the_training_set(tmp_path):
    before = three_samples(tmp_path)
    (fold,) = before.folds

    def change(columns, start):
        tested = fold.test[(fold.test >= start) & (fold.test < start + 200)] - start
        columns["gen"][tested] = 5 + start
        columns["a"][tested] += 3
        return columns

    after = three_samples(tmp_path, change)
    first, second = training_set(before.events, fold), training_set(after.events, after.folds[0])
    assert not np.allclose(before.events.weight[fold.train], after.events.weight[fold.train])
    assert np.array_equal(first.x, second.x) and np.array_equal(first.weight, second.weight)
    assert np.array_equal(
        physical_weights(before.events, fold.train), physical_weights(after.events, fold.train)
    )


def test_the_sum_of_weights_as_a_number_and_from_a_tree_of_runs(tmp_path):
    for i in (1, 2):
        with uproot.recreate(tmp_path / f"skim{i}.root") as file:
            file.mktree("Events", normal(50, 10 + i) | {"w": np.full(50, 2.0)})
            file.mktree("Runs", {"genEventSumw": np.array([300.0, 200.0])})
    signal = {"files": "skim*.root", "tree": "Events", "weight": "w", "sum_of_weights": "Runs/genEventSumw"}
    background = two_files(tmp_path)["background"] | {"sum_of_weights": 4000, "luminosity": 20}
    loaded = load(
        tmp_path,
        signal=signal | {"cross_section": 3},
        background=background | {"cross_section": 7},
        luminosity=10,
        features=["a"],
    )
    sums = np.bincount(loaded.events.sample, loaded.events.weight)
    np.testing.assert_allclose(sums, [3 * 10 * 200 / 1000, 7 * 20 * 200 / 4000])


@pytest.mark.parametrize(
    ("w", "options", "message"),
    [
        (np.tile([0.1, -0.1], 100), {}, "weights of the 200 signal events sum to zero"),
        (np.zeros(200), {}, "weights of the 200 signal events sum to zero"),
        (-np.ones(200), {}, "sum to -200"),
        (np.tile([1.0, -1.0], 100), {"yield": 5}, "signal cannot be scaled to its yield"),
        (np.r_[1000, -np.ones(199)], {}, "signal events in the (training|test) sample sum to -"),
        (np.r_[np.ones(7), np.inf, np.ones(192)], {}, r"s.csv, line 9: the weight w is infinite"),
        (np.r_[np.ones(7), np.nan, np.ones(192)], {}, r"s.csv, line 9: the weight w is missing"),
    ],
)
def test_weights_that_cannot_be_used(tmp_path, w, options, message):
    samples = two_files(tmp_path, {"w": w}, suffix=".csv")
    samples["signal"] |= {"weight": "w"} | options
    with pytest.raises(InputError, match=message):
        load(tmp_path, **samples, features=["a"], weights_are_yields=True)

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from benchmarks import reweighting_problems as problems
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.density_ratio import fit_density_ratio
from mvaflow.models.base import predict


def ratio(pair, x, threads=1):
    with threadpool_limits(1, user_api="blas"):  # As in a job.
        fitted = fit_density_ratio(pair.training_set(), 0, threads)
    return predict(fitted.model, x), fitted.info


@pytest.mark.parametrize(
    ("problem", "largest_error"),
    [(problems.gaussians, 0.08), (problems.spectra, 0.08), (problems.sweighted, 0.15)],
)
def test_a_smooth_ratio_needs_no_trees(problem, largest_error):
    fresh = problem(5000, 1)
    factor, info = ratio(problem(10_000), fresh.original)
    assert problems.factor_error(fresh, factor) < largest_error
    assert factor.mean() == pytest.approx(1, abs=0.04)
    assert info == {"is_tilted": True, "n_trees": 0}


def test_trees_find_dead_patches_with_any_number_of_threads():
    pair, fresh = problems.dead_patches(20_000), problems.dead_patches(5000, 1)
    factor, _ = ratio(pair, fresh.original)
    assert factor[fresh.ratio < 1].mean() / factor[fresh.ratio == 1].mean() == pytest.approx(1 / 3, abs=0.2)
    assert np.array_equal(ratio(pair, fresh.original, threads=2)[0], factor)


@pytest.mark.parametrize("n", [30, 300])
def test_chance_seldom_gives_equal_samples_a_ratio(n):
    spreads = [np.std(ratio(pair := problems.identical(n, seed), pair.original)[0]) for seed in range(20)]
    assert np.count_nonzero(np.array(spreads) > 1e-12) <= 2


def test_flags_missing_values_constants_and_many_features():
    rng = np.random.default_rng(0)
    sides = rng.normal(size=(2, 6000, 30))
    sides[..., 0], sides[..., 1] = 1e12, np.nan
    for x, (flagged, missing) in zip(sides, [(0.1, 0.2), (0.3, 0.1)], strict=True):
        x[:, 28] = rng.random(6000) < flagged
        x[rng.random(6000) < missing, 29] = np.nan
    factor, _ = ratio(problems.Pair(*sides, np.ones(6000)), sides[0])
    assert np.average(sides[0, :, 28], weights=factor) == pytest.approx(0.3, abs=0.02)
    assert np.average(np.isnan(sides[0, :, 29]), weights=factor) == pytest.approx(0.1, abs=0.015)


def on_both_sides(x, original, target):
    n, weight = len(x), np.concatenate([original / original.mean(), target / target.mean()])
    y, group = np.repeat(np.int8([0, 1]), n), np.tile(np.arange(n), 2)
    return TrainingSet(("a", "b"), np.tile(x, (2, 1)), y, weight, group)


def test_a_slight_difference_between_two_weights_of_the_same_events_is_found():
    x = np.random.default_rng(0).normal(size=(1000, 2))
    true = np.exp(0.02 * x[:, 0])
    fitted = fit_density_ratio(on_both_sides(x, np.ones(1000), true), 0, 1)
    assert np.abs(predict(fitted.model, x) - true / true.mean()).mean() < 0.002


@pytest.mark.parametrize("kind", ["opposed weights", "signed original"])
def test_the_noise_of_weights_is_no_evidence(kind):
    def is_tilted(seed):
        rng = np.random.default_rng(seed)
        x, sweight = rng.normal(size=(300, 2)), rng.choice([-0.5, 1.5], 300)
        if kind == "opposed weights":
            data = on_both_sides(x, 1 - sweight, sweight)
        else:
            data = problems.identical(300, seed).training_set()
            data.weight[:300] = 2 * sweight
        return fit_density_ratio(data, 0, 1).info["is_tilted"]

    assert sum(map(is_tilted, range(30))) <= 3

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from benchmarks import reweighting_problems as problems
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

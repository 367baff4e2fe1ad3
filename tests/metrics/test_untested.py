import numpy as np
import pytest

from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.untested import UntestedRows


def one_cut_at_a_time(passed, is_tested, weight, collision):
    weight = weight / weight.sum()
    mean = np.average(passed[is_tested], weights=weight[is_tested])
    moves = []
    for side, distance in ((passed, 1 - mean), (~passed, -mean)):
        tested, others = (np.bincount(collision, weight * (side & part)) for part in (is_tested, ~is_tested))
        heaviest = abs(tested).max() or np.median(abs(weight[weight != 0]))
        moves += list(distance * others[abs(others) > 3 * heaviest])
    return max(sum(moves) ** 2, np.square(moves).sum())


@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize("negative_share", [0, 0.2])
def test_all_cuts_at_once_equal_each_cut_alone(has_groups, negative_share):
    cuts, n_added = np.linspace(-4, 4, 17), 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        collision = rng.integers(100, size=300) if has_groups else np.arange(300)
        weight = rng.lognormal(0, 1.5, 300) * np.where(rng.random(300) < negative_share, -0.5, 1)
        weight[:5] = 0
        score, is_tested = rng.normal(size=300).round(1), (rng.random(300) < 0.3)[collision]
        untested = UntestedRows(is_tested, Sampling(weight, collision if has_groups else None))
        expected = [one_cut_at_a_time(score > cut, is_tested, weight, collision) for cut in cuts]
        np.testing.assert_allclose(untested.efficiency_variance(score, cuts), expected, atol=1e-15)
        n_added += np.count_nonzero(expected)
    assert n_added > 20

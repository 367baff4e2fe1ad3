import numpy as np
import pytest
from scipy.stats import ks_2samp

from mvaflow.metrics.sampling import Sampling
from mvaflow.studies.reweighting.agreement import agreement, equal_bins


def compare(values, is_target, sampling):
    return agreement(values, equal_bins(values, is_target, sampling), is_target, sampling)


def test_chi2_has_its_distribution_with_signed_weights_copies_and_missing_values():
    rng, is_target, found = np.random.default_rng(0), np.repeat([False, True], 1600), []
    for _ in range(150):
        values = np.where(rng.random(1600) < 0.2, np.nan, rng.normal(size=1600)).repeat(2)
        weight = np.where(is_target, rng.normal(1, 1, 3200), rng.exponential(5, 3200))
        found.append(compare(values, is_target, Sampling(weight, np.arange(3200) // 2)))
    assert np.mean([one.chi2 / one.ndf for one in found]) == pytest.approx(1, abs=0.1)
    assert np.mean([one.p_value < 0.2 for one in found]) == pytest.approx(0.2, abs=0.09)


def test_two_values_give_the_test_of_two_proportions_and_kolmogorovs_distance():
    values, is_target = np.repeat([0.0, 1, 0, 1], [10, 990, 30, 470]), np.repeat([False, True], [1000, 500])
    found = compare(values, is_target, Sampling(np.ones(1500)))
    assert (found.chi2, found.ndf) == pytest.approx((0.05**2 / (0.01 * 0.99 / 1000 + 0.06 * 0.94 / 500), 1))
    assert found.distance == pytest.approx(ks_2samp(values[:1000], values[1000:]).statistic)


@pytest.mark.parametrize("value", [3.0, np.nan])
def test_a_constant_has_nothing_to_compare(value):
    found = compare(np.full(200, value), np.repeat([False, True], 100), Sampling(np.ones(200)))
    assert (found.ndf, found.distance) == pytest.approx((0, 0))

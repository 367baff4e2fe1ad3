import numpy as np
import pytest
from scipy.stats import binomtest

from mvaflow.metrics.efficiency import EfficiencyCurve, efficiency
from mvaflow.metrics.sampling import Sampling
from tests.metrics.toys import KINDS, draw

ONE_SIGMA = 0.6826894921370859


@pytest.mark.parametrize(("k", "n"), [(399, 504), (1, 30), (0, 30), (30, 30)])
@pytest.mark.parametrize("scale", [1, 1e-12, 1e12])
def test_equal_weights_give_wilsons_interval(k, n, scale):
    measured = efficiency(np.arange(n) < k, Sampling(np.full(n, scale, dtype=float)))
    interval = binomtest(k, n).proportion_ci(ONE_SIGMA, "wilson")
    assert (measured.value, measured.low, measured.high) == pytest.approx((k / n, *interval))
    assert measured.error == pytest.approx(np.sqrt(k * (n - k) / n**3) or 1 / (n + 1))


def test_a_negative_efficiency_keeps_its_sign_and_its_interval_the_bounds():
    measured = efficiency(np.arange(52) < 1, Sampling(np.array([-1.0] + [1.0] * 51)))
    assert measured.value == pytest.approx(-0.02)
    assert measured.low == 0 < measured.high < 0.05


def test_samples_of_given_yield_fluctuate_each_about_its_own_efficiency():
    stratum = np.repeat([1, 2], [100, 400])
    passed = np.concatenate([np.arange(100) < 90, np.arange(400) < 40])
    measured = efficiency(passed, Sampling(np.where(stratum == 1, 30 / 100, 70 / 400), stratum=stratum))
    assert measured.value == pytest.approx(0.3 * 0.9 + 0.7 * 0.1)
    assert measured.error**2 == pytest.approx(0.3**2 * 0.09 / 100 + 0.7**2 * 0.09 / 400)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("strata", [False, True])
def test_the_curve_equals_one_efficiency_per_cut(kind, strata):
    first, score, sampling = draw(np.random.default_rng(0), 150, 210, 1.0, kind)
    sampling = Sampling(sampling.weight, sampling.group, first.astype(int) if strata else None)
    score = score.round(1)
    cuts = np.array([-99, *np.unique(score), 99])
    value, error = np.transpose(
        [(e.value, e.error) for e in EfficiencyCurve(score, sampling, cuts).measured()]
    )
    slow = [efficiency(score > cut, sampling, score - cut) for cut in cuts]
    np.testing.assert_allclose(value, [e.value for e in slow], atol=1e-12)
    np.testing.assert_allclose(error, [e.error for e in slow], atol=1e-7)

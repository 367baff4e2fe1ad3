"""The non-uniformity and its error, against a case in closed form."""

import numpy as np
import pytest
from scipy.stats import norm

from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.uniformity import EFFICIENCIES, equal_bins, non_uniformity


def true_non_uniformity(shifts):
    """Of a unit Gaussian that has one of these means in each bin."""
    cuts = np.linspace(-4, 4, 8001)
    by_bin = norm.sf(cuts[:, None] - shifts)
    chosen = by_bin[[abs(by_bin.mean(axis=1) - e).argmin() for e in EFFICIENCIES]]
    return np.sqrt((chosen.var(axis=1) / chosen.mean(axis=1) ** 2).mean())


@pytest.mark.parametrize("kind", ["plain", "signed", "copies"])
def test_the_error_covers(kind):
    rng, shifts, n = np.random.default_rng(0), np.linspace(-0.25, 0.25, 10), 6000
    pulls = []
    for _ in range(150):
        bins = rng.integers(10, size=n)
        score, sampling = rng.normal(shifts[bins]), Sampling(np.ones(n))
        if kind == "signed":
            sampling = Sampling(rng.choice([-1.0, 1, 2], n, p=[0.1, 0.5, 0.4]))
        if kind == "copies":
            bins, score = bins.repeat(2), score.repeat(2)
            sampling = Sampling(np.ones(2 * n), np.arange(n).repeat(2))
        found = non_uniformity(score, bins, sampling)
        pulls.append((found.value - true_non_uniformity(shifts)) / found.error)
    assert abs(np.mean(pulls)) < 0.25
    assert 0.75 < np.std(pulls) < 1.15


def test_bins_hold_equal_weights_although_the_spectators_are_correlated():
    rng = np.random.default_rng(1)
    first, weight = rng.normal(size=8000), rng.random(8000)
    second = first + rng.normal(0, 0.1, 8000)
    totals = np.bincount(equal_bins([first, second], weight, 4), weight)
    np.testing.assert_allclose(totals[totals > 0], [weight.sum() / 16] * 16, rtol=0.01)

import numpy as np
import pytest
from sklearn.neighbors import KernelDensity

from mvaflow.classifiers import kde
from tests.learning.samples import auc_on, best_auc, fit, generated, training_set

TEST = generated("arc", 2000, seed=1)


def log_ratio(fitted):
    return fitted.model.model.model.members[0]


def test_equals_scikit_learn_with_weights():
    data = generated("arc", 300)
    weight = np.random.default_rng(0).uniform(0.2, 2, 600)
    ratio = log_ratio(fit(training_set(data.x, data.y, weight), "kde", bandwidth=0.4, relevance=0))
    z, x = ratio.members[0].metric.apply, TEST.x[::20]
    b, s = (
        KernelDensity(bandwidth=0.4, leaf_size=1000).fit(z(data.x[rows]), sample_weight=weight[rows])
        for rows in (data.y == 0, data.y == 1)
    )
    np.testing.assert_allclose(ratio.predict(x), s.score_samples(z(x)) - b.score_samples(z(x)), atol=1e-4)


def test_merged_kernels_follow_the_full_sum(monkeypatch):
    data, options = generated("arc", 4000, 1000), {"bandwidth": 0.4, "relevance": 0}
    full = fit(data, "kde", **options)
    monkeypatch.setattr(kde, "MOST_KERNELS", 500)
    merged = fit(data, "kde", **options)
    assert (full.info["kernels"], merged.info["kernels"]) == (5000, 1000)
    assert np.median(np.abs(log_ratio(merged).predict(TEST.x) - log_ratio(full).predict(TEST.x))) < 0.02
    assert auc_on(TEST, merged) == pytest.approx(auc_on(TEST, full), abs=1e-4)
    assert auc_on(TEST, full) > best_auc(TEST) - 0.004


def test_the_bandwidth_resolves_a_fine_structure_and_is_given_in_the_features_units():
    x = 1000 * np.random.default_rng(0).random((4000, 1))
    y = (x[:, 0] // 20 % 2).astype(np.int8)
    fitted = fit(training_set(x[:2000], y[:2000]), "kde")
    assert 0.3 < fitted.info["widths"]["x1"] < 10
    assert auc_on(training_set(x[2000:], y[2000:]), fitted) > 0.99

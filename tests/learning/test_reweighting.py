from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from mvaflow.learning.reweighting import positive_weights
from tests.learning.samples import fit, generated, training_set, true_log_ratio

SIGNED, PLAIN = generated("gaussian", 8000, negative_fraction=0.2), generated("gaussian", 15_000, seed=1)
CENTRE = np.array([1, -0.5, 0.25])


def in_cluster(data):
    return np.linalg.norm(data.x - CENTRE, axis=1) < 0.8


def test_the_density_is_kept_where_absolute_weights_would_multiply_it():
    weight = positive_weights(SIGNED, True, 0, 1)
    assert weight.min() >= 0
    for label in (0, 1):
        members, plain = SIGNED.y == label, in_cluster(PLAIN)[PLAIN.y == label].mean()
        assert weight[members].sum() == pytest.approx(SIGNED.weight[members].sum())
        inside = in_cluster(SIGNED)[members]
        assert np.average(inside, weights=weight[members]) == pytest.approx(plain, abs=0.02)
        assert np.average(inside, weights=abs(SIGNED.weight[members])) > plain + 0.15


@pytest.mark.parametrize("method", ["mlp", "gradient_boosting"])
def test_the_true_posterior_is_learnt_but_not_from_absolute_or_dropped_weights(method):
    def bias(weight):
        scores = fit(replace(SIGNED, weight=weight), method).model.predict(PLAIN.x)
        return abs(np.mean((scores - expit(true_log_ratio(PLAIN)))[in_cluster(PLAIN)]))

    assert bias(SIGNED.weight) < 0.04
    assert bias(np.abs(SIGNED.weight)) > 0.15
    assert bias(np.maximum(SIGNED.weight, 0)) > 0.12


def test_for_a_regression_the_sign_may_depend_on_the_target():
    rng = np.random.default_rng(0)
    y = rng.normal(size=8000)
    data = training_set(
        rng.normal(size=(8000, 1)), y, np.where((y > 0) & (rng.random(8000) < 0.35), -1.0, 1.0)
    )
    assert np.average(y, weights=positive_weights(data, False, 0, 1)) == pytest.approx(
        np.average(y, weights=data.weight), abs=0.03
    )


def test_a_few_negative_weights_are_spread_over_their_class():
    data = generated("gaussian", 100)
    data.weight[:3] = -1
    np.testing.assert_allclose(positive_weights(data, True, 0, 1), np.repeat([0.94, 1], 100))

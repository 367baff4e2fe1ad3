from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.special import softmax
from sklearn import metrics

from mvaflow.metrics.classes import class_mean, equalised, mistakes, surprises
from mvaflow.metrics.confusion import Classified, efficiency_matrices
from mvaflow.metrics.distributions import separation
from mvaflow.metrics.efficiency import fraction
from mvaflow.metrics.sampling import Sampling


def classified(seed=0, sizes=(900, 300, 600), weight=None):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    probabilities = softmax(rng.normal(size=(len(y), len(sizes))) + 1.5 * np.eye(len(sizes))[y], axis=1)
    return Classified(y, probabilities, Sampling(np.ones(len(y)) if weight is None else weight(rng, len(y))))


def test_the_figures_are_those_of_scikit_learn():
    events = classified(weight=lambda rng, n: rng.uniform(0.5, 2, n))
    y, p, sampling = events.y, events.probabilities, events.sampling
    assigned, weight = p.argmax(axis=1), sampling.weight
    expected = metrics.confusion_matrix(y, assigned, sample_weight=weight, normalize="true")
    assert efficiency_matrices(events).values[0] == pytest.approx(expected)
    error_rate, log_loss = (class_mean(f(y, p), y, sampling).measured.value for f in (mistakes, surprises))
    assert error_rate == pytest.approx(1 - metrics.balanced_accuracy_score(y, assigned, sample_weight=weight))
    assert log_loss == pytest.approx(metrics.log_loss(y, p, sample_weight=equalised(y, sampling).weight))


def test_equal_weights_give_the_multinomial_covariance():
    matrices = efficiency_matrices(classified())
    blocks = [
        (np.diag(p) - np.outer(p, p)) / n for p, n in zip(matrices.values[0], (900, 300, 600), strict=True)
    ]
    assert matrices.covariance == pytest.approx(block_diag(*blocks))


def test_the_covariance_in_bins_is_that_of_each_efficiencys_influence():
    rng, events = (
        np.random.default_rng(1),
        classified(weight=lambda rng, n: rng.choice([1, 1, 1, 1.5, -1], n)),
    )
    n = len(events.y)
    sampling = Sampling(events.sampling.weight, rng.integers(0, 500, n), np.arange(n) // 450 % 3, 1.3)
    events = replace(events, sampling=sampling, bins=rng.integers(-1, 2, n), n_bins=2)
    assigned = events.probabilities.argmax(axis=1)
    terms = np.array(
        [
            sampling.terms(fraction(assigned == j, sampling, (events.bins == b) & (events.y == k)).influence)
            for b, k, j in np.ndindex(2, 3, 3)
        ]
    )
    found, expected = efficiency_matrices(events).covariance, 1.3 * terms @ terms.T
    is_same_line = np.kron(np.eye(6), np.ones((3, 3))) == 1
    assert found[~is_same_line] == pytest.approx(expected[~is_same_line])
    # Within a line, collisions of several rows count as heavy events that could have gone elsewhere.
    assert (np.diag(found) >= np.diag(expected) * (1 - 1e-9)).all()
    assert np.median(np.diag(found) / np.diag(expected)) == pytest.approx(1, abs=0.05)
    assert found.reshape(18, 6, 3).sum(axis=2) == pytest.approx(0)


def test_a_mistake_that_no_event_makes_has_an_error():
    y = np.repeat([0, 1, 2], 99)
    matrices = efficiency_matrices(Classified(y, np.eye(3)[y], Sampling(np.ones(len(y)))))
    assert (matrices.measured(0, 1).value, matrices.measured(0, 1).high) == pytest.approx((0, 0.01))
    assert matrices.covariance[1, 1] == pytest.approx(0.01**2)


def test_a_heavy_training_event_that_the_test_lacks_widens_the_error():
    events = classified()
    heavy = np.flatnonzero(events.probabilities.argmax(axis=1) == 1)[0]
    weight, is_tested = np.ones(1800), np.arange(1800) != heavy
    weight[heavy] = 300
    test = Classified(events.y[is_tested], events.probabilities[is_tested], Sampling(weight[is_tested]))
    everything = replace(events, sampling=Sampling(weight))
    measured = efficiency_matrices(test, (everything, is_tested)).measured(0, 1)
    assert measured.error == pytest.approx(everything.efficiencies()[0, 0, 1] - measured.value, rel=0.02)


def test_the_separation_of_three_classes_runs_from_zero_to_one():
    y, weight = np.repeat([0, 1, 2], 1000), np.ones(3000)
    assert separation(np.tile(np.linspace(0, 1, 1000), 3), y, weight) == pytest.approx(0)
    assert separation(1.0 * (y == 2), y, weight) == pytest.approx(0.5)
    assert separation(1.0 * y, y, weight) == pytest.approx(1)

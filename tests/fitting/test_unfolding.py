from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag

from benchmarks.unfolding_toys import Experiment, true_matrix
from mvaflow.fitting.unfolding import DATA, SIMULATION, Unfolding

MATRIX = np.array([[0.9, 0.1], [0.2, 0.8]])
ACROSS = np.array([[1, -1], [-1, 1]])


def two_classes(counts, n_simulated=1000, matrix=MATRIX, **varied):
    counts, variances = np.array(counts), matrix.prod(axis=1) / n_simulated
    return Unfolding(
        counts,
        np.diag(counts.ravel()),
        matrix[None],
        np.kron(np.diag(variances), ACROSS),
        np.reshape(list(varied.values()), (-1, 1, 2, 2)),
        [name.partition("_")[0] for name in varied],
    )


def test_two_classes_have_the_closed_form():
    up, down = [[0.92, 0.08], [0.2, 0.8]], [[0.87, 0.13], [0.2, 0.8]]
    unfolding = two_classes([[1000, 500]], scale_up=up, scale_down=down)
    # N = (n₀ − ε_b n)/(ε_s − ε_b), for n = n₀ + n₁.
    assert unfolding.yields[0] == pytest.approx([1000, 500])
    covariances = unfolding.covariances(np.eye(2))
    assert covariances[DATA][0, 0] == pytest.approx((0.8**2 * 1000 + 0.2**2 * 500) / 0.7**2)
    assert covariances[DATA].sum() == pytest.approx(1500)
    assert covariances[SIMULATION] == pytest.approx((1000**2 * 0.09 + 500**2 * 0.16) / 1000 / 0.7**2 * ACROSS)
    assert covariances["scale"] == pytest.approx((1000 * 0.03 / 0.7) ** 2 * ACROSS)


def test_bins_are_correlated_by_a_common_matrix_and_not_by_their_own():
    common = two_classes([[1000, 500], [2000, 1000]])
    own = replace(
        common,
        efficiencies=np.array([MATRIX, MATRIX]),
        efficiency_covariance=np.kron(np.eye(2), common.efficiency_covariance),
        varied=np.empty((0, 2, 2, 2)),
    )
    shared, apart = (unfolding.covariances(np.eye(4))[SIMULATION] for unfolding in (common, own))
    assert shared[0, 2] == pytest.approx(2 * shared[0, 0]) and apart[0, 2] == 0
    assert np.diag(apart) == pytest.approx(np.diag(shared))


def test_an_empty_bin_has_an_error_that_follows_the_true_yields():
    unfolding = two_classes([[0, 0]])
    assert unfolding.covariances(np.eye(2))[DATA].sum() == pytest.approx(2)
    assert unfolding.covariances(np.eye(2), np.array([[30.0, 10.0]]))[DATA].sum() == pytest.approx(42)


@pytest.mark.parametrize(
    ("matrix", "n_simulated", "expected"),
    [
        ([[1, 0], [1, 0]], 1000, False),
        ([[0.55, 0.45], [0.5, 0.5]], 1000, False),
        ([[0.55, 0.45], [0.5, 0.5]], 4000, True),
    ],
)
def test_a_matrix_within_three_errors_of_a_singular_one_gives_no_yields(matrix, n_simulated, expected):
    assert two_classes([[10, 5]], n_simulated, np.array(matrix)).is_determined.tolist() == [expected]


def test_many_classes_that_each_stand_out_are_determined():
    matrix = 0.6 * np.eye(20) + 0.02
    covariance = block_diag(*((np.diag(line) - np.outer(line, line)) / 100 for line in matrix))
    unfolding = Unfolding(
        np.ones((1, 20)), np.eye(20), matrix[None], covariance, np.empty((0, 1, 20, 20)), []
    )
    assert unfolding.yields == pytest.approx(np.ones((1, 20)))


def test_the_errors_cover_with_negative_weights_shared_collisions_and_a_variation():
    experiment = Experiment(((2000, 500, 1000), (300, 900, 600)), 2400, negative=0.1, rows=2, shift=0.05)
    pulls, chi2 = experiment.pulls(200)
    assert abs(pulls.mean(axis=0)).max() < 0.25
    assert np.mean(abs(pulls) <= 1) == pytest.approx(0.683, abs=0.05)
    assert chi2.mean() == pytest.approx(6, abs=0.75)  # Only with the right correlations.


def test_the_toys_have_the_matrix_that_they_claim():
    _, varied = Experiment(n_simulated=60_000, shift=0.3).simulation(np.random.default_rng(0))
    assert varied.efficiencies()[0] == pytest.approx(true_matrix(0.3), abs=0.01)

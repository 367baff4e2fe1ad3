import numpy as np
import pandas as pd
import pytest

from mvaflow.metrics.distributions import calibration, correlations, efficiency_ratio, histogram, separation
from mvaflow.metrics.edges import bin_edges, log_odds_edges
from mvaflow.metrics.importance import permutation_importance
from mvaflow.metrics.sampling import Sampling
from tests.metrics.toys import draw


def test_the_histogram_holds_the_tails_and_leaves_out_missing_values():
    values, weight = np.array([-np.inf, 0.5, 1.5, 99, np.nan]), np.array([1.0, 2, 3, -1, 7])
    found = histogram(values, Sampling(weight), np.array([0.0, 1, 2]))
    np.testing.assert_allclose([found.share, found.error], [[0.6, 0.4], np.sqrt([5, 10]) / 5])
    grouped = histogram(values, Sampling(weight, np.array([0, 0, 0, 1, 1])), np.array([0.0, 1, 2]))
    np.testing.assert_allclose(grouped.error, np.sqrt([9, 10]) / 5)


@pytest.mark.parametrize(
    "values", [[np.nan], [0.0], [0.3, 0.3], [1e-12, 3e-12], [1e30, 1e30], [-np.inf, 0.5, 2.5]]
)
def test_bins_have_a_width_and_hold_the_finite_values(values):
    edges = bin_edges(np.array(values))
    assert (np.diff(edges) > 0).all()
    assert all(edges[0] <= value <= edges[-1] for value in values if np.isfinite(value))


def test_whole_numbers_get_a_bin_each():
    assert bin_edges(np.array([2, 3, 5])).tolist() == [1.5, 2.5, 3.5, 4.5, 5.5]


def test_separation_runs_from_equal_shapes_to_no_overlap():
    y = np.arange(2000) < 1000
    assert separation(np.tile(np.linspace(0, 1, 1000), 2), y, np.ones(2000)) == pytest.approx(0)
    assert separation(y * 1.0, y, np.ones(2000)) == pytest.approx(1)


def test_correlations_equal_those_of_repeated_rows_in_pandas():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 4)) @ rng.normal(size=(4, 4)) * [1e-12, 1, 1e12, 0] + [0, 1e6, 0, 0.1]
    x[rng.random(x.shape) < 0.1] = np.nan
    repeats = rng.integers(1, 4, 300)
    expected = pd.DataFrame(np.repeat(x, repeats, axis=0)).corr()
    np.testing.assert_allclose(correlations(x, repeats * 1.0), expected, atol=1e-8)


def test_the_posterior_probability_is_calibrated():
    y, score, sampling = draw(np.random.default_rng(1), 20_000, 20_000, 2.0, "negative")
    points = calibration(1 / (1 + np.exp(2 - 2 * score)), y, sampling)
    pulls = [(found.value - mean) / found.error for mean, found in points]
    assert len(pulls) == 10
    assert np.sum(np.square(pulls)) < 25


def test_shuffling_the_only_useful_feature_leaves_a_random_choice():
    rng = np.random.default_rng(2)
    y, score, sampling = draw(rng, 3000, 1000, 2.0, "weighted")
    x = np.column_stack([score, rng.normal(size=4000)])
    useful, unused = permutation_importance(lambda x: x[:, 0], x, y, sampling, [0, 1], seed=0)
    assert useful.value == pytest.approx(0.9214 - 0.5, abs=3 * useful.error)  # Φ(√2) = 0.9214
    assert 0.005 < useful.error < 0.02
    assert (unused.value, unused.error) == (0, 0)


@pytest.mark.parametrize("copies", [1, 3])
def test_the_ratio_of_shapes_has_the_spread_of_pseudo_experiments(copies):
    """A loose cut keeps most events, so the two shapes are far from independent."""
    rng, edges, found = np.random.default_rng(0), np.linspace(0, 1, 21), []
    for _ in range(400):
        x, u, weight = np.repeat(rng.random((3, 2000)), copies, axis=1)
        sampling = Sampling(0.5 + weight, np.arange(len(x)) // copies)
        found.append(efficiency_ratio(x, u < 0.6 + 0.2 * x, sampling, edges))
    ratios, errors = np.array([each.share for each in found]), np.array([each.error for each in found])
    assert ratios.mean(axis=0) == pytest.approx((0.6 + 0.1 * (edges[:-1] + edges[1:])) / 0.7, abs=0.015)
    assert np.mean(errors.mean(axis=0) / ratios.std(axis=0)) == pytest.approx(1, abs=0.05)


def test_only_a_score_that_piles_up_at_its_ends_gets_bins_in_the_log_odds():
    rng, is_signal = np.random.default_rng(0), np.arange(4000) < 2000
    log_odds = rng.normal(np.where(is_signal, 8, -8), 4)
    edges = log_odds_edges(1 / (1 + np.exp(-log_odds)), is_signal)
    assert edges[[0, -1]] == pytest.approx(np.quantile(log_odds, [0.002, 0.998]), abs=0.3)
    for score in log_odds, rng.random(4000), 1.0 * is_signal, np.where(is_signal, 0.9, 0.1):
        assert log_odds_edges(score, is_signal) is None

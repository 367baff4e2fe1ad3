"""Chosen edges, against the sensitivity that no binning could beat."""

import numpy as np
import pytest
from scipy import stats

from mvaflow.metrics.sampling import Sampling
from mvaflow.studies.shared.templates.edges import binned, smallest_pieces


def chosen(signal, background, s, b, signs=1, group=None, least=20):
    is_signal = np.repeat([True, False], [len(signal), len(background)])
    weight = np.where(is_signal, s / len(signal), b / len(background)) * signs
    pieces = smallest_pieces(np.append(signal, background), is_signal, Sampling(weight, group), least)
    return pieces.joined(min(10, len(pieces))), weight[~is_signal]


def significance(edges, signal, background, s, b):
    s, b = s * np.diff(signal.cdf(edges)), b * -np.diff(background.sf(edges))
    return np.sqrt(2 * ((s + b) * np.log1p(s / b) - s).sum())


@pytest.mark.parametrize(
    ("signal", "background", "unbinned"),
    [
        (stats.norm(2), stats.norm(), np.linspace(-6, 9, 3000)),
        (stats.norm(-2), stats.norm(), np.linspace(-7, 6, 3000)),
        (stats.norm(3, 0.03), stats.expon(0, 2), np.linspace(0, 20, 20000)),
    ],
    ids=["a score", "a score that falls", "a narrow peak"],
)
def test_ten_bins_keep_nearly_all_of_the_sensitivity(signal, background, unbinned):
    edges, _ = chosen(signal.rvs(5000, 1), background.rvs(50_000, 2), 20, 1000)
    model = signal, background, 20, 1000
    assert len(edges) == 11
    assert significance(edges, *model) > 0.95 * significance(unbinned, *model)


@pytest.mark.parametrize("seed", range(10))
def test_each_bin_has_enough_background_with_signs_and_copies(seed):
    rng = np.random.default_rng(seed)
    signal, background = rng.normal(2, 1, 400), np.repeat(rng.normal(0, 1, 500), 2)
    signs = np.append(np.ones(400), np.repeat(rng.choice([1, 3, -1], 500, p=[0.7, 0.15, 0.15]), 2))
    group = np.append(np.arange(400), 400 + np.repeat(np.arange(500), 2))
    edges, weight = chosen(signal, background, 20, 1000, signs, group)
    total, squares = (np.histogram(background[::2], edges, weights=(2 * weight[::2]) ** n)[0] for n in (1, 2))
    assert len(total) > 3 and (total > 0).all() and (total**2 / squares > 19.99).all()


def test_the_values_of_a_count_stay_together():
    rng = np.random.default_rng(0)
    edges, _ = chosen(rng.integers(2, 4, 500), rng.integers(0, 4, 2000), 20, 1000)
    assert edges.tolist() == [-np.inf, 0.5, 1.5, 2.5, np.inf]


@pytest.mark.parametrize("background", [[0.5], [0.0] * 100, [np.inf, -np.inf] * 5])
def test_too_little_to_choose_from_is_one_bin(background):
    assert chosen(np.zeros(5), np.array(background), 1, 1)[0].tolist() == [-np.inf, np.inf]


def test_a_channel_without_events_is_one_piece():
    assert len(smallest_pieces(np.zeros(0), np.zeros(0, bool), Sampling(np.zeros(0)), 20)) == 1


def test_rows_of_one_collision_fluctuate_together():
    sampling = Sampling(np.array([1.0, 2, -1, 3, 1]), np.array([0, 0, 1, 2, 2]))
    assert np.array(binned(np.array([0, 0, 0, 0, 1]), sampling, 3)).tolist() == [[5, 1, 0], [19, 1, 0]]

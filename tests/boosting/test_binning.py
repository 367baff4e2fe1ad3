import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvaflow.boosting.binning import MISSING_BIN, bin_columns, choose_edges


def binned(values, max_bins=255):
    x, bins = np.asarray(values, float)[:, None], np.empty((1, len(values)), np.uint8)
    edges = choose_edges(x, np.zeros(len(x)), np.ones(len(x)), max_bins, 1)
    bin_columns(x, edges, bins, 0, 1)
    return edges[0], bins[0]


@given(st.lists(st.floats(), min_size=1, max_size=60), st.integers(2, 40))
def test_bins_agree_with_their_edges_and_keep_few_values_apart(values, max_bins):
    edges, bins = binned(values, max_bins)
    missing = np.isnan(values)
    np.testing.assert_array_equal(bins, np.where(missing, MISSING_BIN, np.searchsorted(edges, values)))
    n_bins, n_values = len(set(bins[~missing])), len(set(np.array(values)[~missing]))
    assert n_bins == n_values if n_values <= max_bins else n_bins <= max_bins


@pytest.mark.parametrize("max_bins", [2, 16, 64, 255])
def test_all_bins_are_used_evenly(max_bins):
    counts = np.bincount(binned(np.random.default_rng(0).exponential(size=30_000), max_bins)[1])
    assert max_bins - 2 <= len(counts) <= max_bins
    assert counts.max() < 1.2 * 30_000 / max_bins


def test_a_common_value_gets_one_bin_to_itself():
    values = np.random.default_rng(0).normal(size=30_000)
    values[:27_000] = 0.3
    bins = binned(values)[1]
    assert np.count_nonzero(bins == bins[0]) == 27_000
    assert len(set(bins)) > 230

"""Sums by collision and bin, whose products give covariances at many cuts at once."""

import numpy as np
from scipy.sparse import coo_array, csr_array, sparray, vstack

from mvaflow.arrays import FloatArray, IntArray, ratio_or_zero
from mvaflow.metrics.sampling import Sampling


def binned_sums(collision: IntArray, bins: IntArray, values: FloatArray, shape: tuple[int, int]) -> csr_array:
    """The rows' values, added up with a row for each collision and a column for each bin."""
    return coo_array((values, (collision, bins)), shape=shape).tocsr()


def bins_above(n_cuts: int) -> FloatArray:
    """For each of some ascending cuts, a 1 for the bins above it. Bin i lies between the cuts i − 1 and i."""
    return np.triu(np.ones((n_cuts, n_cuts + 1)), 1)


def cell_covariance(cell: IntArray, table: sparray, sampling: Sampling) -> FloatArray:
    """The covariance of statistics on which row i has the influences wᵢ × table[cellᵢ].

    It is what `Sampling.variance` gives for one statistic, without an array of rows × statistics.
    """
    collision = np.arange(len(cell)) if sampling.collision is None else sampling.collision
    influences, weight, n_cells = csr_array(table), sampling.weight, table.shape[0]
    if (stratum := sampling.stratum) is not None:
        # Each row counts a second time, in a cell that takes away its stratum's mean influence.
        totals = np.bincount(stratum, sampling.counted)
        scale = ratio_or_zero(-1, totals)
        scale[0] = 0
        means = binned_sums(stratum, cell, weight * scale[stratum], (len(totals), n_cells)) @ influences
        influences = vstack([influences, means], format="csr")
        collision, weight, cell = (
            np.tile(collision, 2),
            np.append(weight, sampling.counted),
            np.append(cell, n_cells + stratum),
        )
    sums = binned_sums(collision, cell, weight, (collision.max(initial=0) + 1, influences.shape[0]))
    return sampling.variance_factor * (influences.T @ (sums.T @ sums) @ influences).toarray()

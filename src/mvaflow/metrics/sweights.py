"""Whether a quantity is independent of the fitted variable within each component, as sWeights need.

An event's sWeights are linear in the probabilities that it belongs to each component. If the quantity is
independent of the fitted variable, the chance that it lies in any range is linear in those too, and so in the
sWeights. That can be tested without knowing the fitted variable.
"""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray

_WEIGHT_BINS, _VALUE_BINS = 12, 6
_FEWEST = 10 * _WEIGHT_BINS * _VALUE_BINS


def independence_p_values(x: FloatArray, sweights: FloatArray) -> FloatArray:
    """For each column of `x`, given events × components. NaN where the events cannot tell."""
    from scipy.special import chdtrc  # Jobs that read events without sWeights are spared the import.

    p_values = np.full(x.shape[1], np.nan)
    if len(x) < _FEWEST:
        return p_values
    row = _quantile_bins(sweights[:, 0], _WEIGHT_BINS)
    sizes = np.bincount(row)
    means = np.column_stack([np.bincount(row, weight / weight.std()) / sizes for weight in sweights.T])
    # The sWeights of all components sum to 1, within the rounding of the fit and of the file.
    vectors, spreads, _ = np.linalg.svd(np.column_stack([np.ones(len(sizes)), means]), full_matrices=False)
    basis = vectors[:, spreads > 1e-2 * spreads[0]] * sizes[:, None]
    for j in range(x.shape[1]):
        column = _quantile_bins(x[:, j], _VALUE_BINS)
        counts = np.bincount(column * len(sizes) + row, minlength=(column.max() + 1) * len(sizes))
        table = counts.reshape(-1, len(sizes))
        if ndf := (len(table) - 1) * (len(sizes) - basis.shape[1]):
            p_values[j] = chdtrc(ndf, sum(_chi2(observed, basis, sizes) for observed in table))
    return p_values


def _quantile_bins(values: FloatArray, n_bins: int) -> IntArray:
    """Numbered without gaps. Equal values share a bin, and missing ones have their own."""
    present = np.sort(values[~np.isnan(values)])
    edges = present[np.arange(1, n_bins) * len(present) // n_bins] if len(present) else present
    bins = np.where(np.isnan(values), -1, np.searchsorted(edges, values, "right"))
    return np.unique(bins, return_inverse=True)[1]


def _chi2(observed: FloatArray, basis: FloatArray, sizes: IntArray) -> float:
    """Pearson's, for the best linear combination of the basis. No bin counts as expecting less than 1."""
    expected = sizes * observed.sum() / sizes.sum()
    for _ in range(4):
        error = np.sqrt(np.maximum(expected, 1))
        expected = basis @ np.linalg.lstsq(basis / error[:, None], observed / error)[0]
    return float((np.square(observed - expected) / np.maximum(expected, 1)).sum())

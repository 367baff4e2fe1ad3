"""Which of the bins that a config gives a value falls into."""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray

NO_BIN = -1


def bins_of(values: FloatArray, edges: FloatArray) -> IntArray:
    """A bin holds its lower edge, and the last one its upper edge too. An outer edge of NaN is no end."""
    is_outside = np.isnan(values) | (values < edges[0]) | (values > edges[-1])
    return np.where(is_outside, NO_BIN, np.searchsorted(edges[1:-1], values, "right"))

"""Which rows have the same values."""

import numpy as np

from mvaflow.arrays import IntArray
from mvaflow.events.columns import Column


def earliest_equal(column: Column, *others: Column) -> IntArray:
    """For each row, the first that has the same values in all the columns."""
    _, first, kind = np.unique(column, return_index=True, return_inverse=True)
    earliest = first[kind]
    for values in others:
        earliest = earliest_equal(earliest * len(values) + earliest_equal(values))
    return earliest


def repeats(earliest: IntArray) -> IntArray:
    """The rows for which `earliest` names another row."""
    return np.flatnonzero(earliest != np.arange(len(earliest)))

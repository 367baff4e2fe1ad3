"""Refuses a fit whose counts are not Poisson's, since a collision has several rows in it."""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.errors import InputError

_MOST_SPREAD = 1.03
"""Errors that are too small by no more than this factor are let pass."""


def require_single_rows(whose: str, collision: IntArray, weight: FloatArray) -> None:
    """Of the rows in a fit's bins. With k rows in a collision, a count's error is wider by √(⟨k²⟩/⟨k⟩).

    k is a collision's weight over that of its heaviest row, so a generator's counter-events do not add to it.
    """
    _, collision = np.unique(collision, return_inverse=True)
    total = np.abs(np.bincount(collision, weight))
    heaviest = np.zeros(len(total))
    np.maximum.at(heaviest, collision, np.abs(weight))
    if (total * np.maximum(total / heaviest, 1)).sum() > _MOST_SPREAD**2 * total.sum():
        raise InputError(
            f"collisions of {whose} have several rows in the fit's bins. A fit counts each row as an "
            "independent event, so its errors would be too small. Keep one row of each collision with the "
            "study's 'best'. If the rows are different collisions, give an 'event_id' that tells them apart."
        )

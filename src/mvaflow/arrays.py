"""Array types, named once, and what the numbers in them may be."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The names document intent. NumPy's stubs lose the dtype in most arithmetic, so it is left open.
FloatArray = NDArray[Any]
IntArray = NDArray[Any]
BoolArray = NDArray[Any]

LARGEST = 1e100
"""Of a weight, a target or a feature. Sums of the squares of larger numbers may overflow."""


def as_floats(values: Any) -> FloatArray:
    """A caller's numbers. What is masked is NaN: numpy.asarray would uncover it."""
    if hasattr(values, "mask") and isinstance(values, np.ndarray):
        return np.ma.filled(values.astype(float), np.nan)
    return np.asarray(values, dtype=float)


def from_python_integers(integers: IntArray) -> IntArray:
    """In a NumPy type: an exact one if there is one, and else as reals."""
    low, high = integers.min(initial=0), integers.max(initial=0)
    fitting = (
        dtype for dtype in (np.int64, np.uint64) if np.iinfo(dtype).min <= low <= high <= np.iinfo(dtype).max
    )
    return integers.astype(next(fitting, np.float64))


def thinned(values: FloatArray, most: int) -> FloatArray:
    """At most `most` of the values, evenly spaced."""
    return values[:: max(-(-len(values) // most), 1)]


def ratio_or_zero(above: FloatArray | float, below: FloatArray) -> FloatArray:
    """0 where `below` is 0."""
    return np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below != 0)

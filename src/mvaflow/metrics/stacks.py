"""Expected events by process beside counted ones, bin by bin."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import gammaincinv, ndtr

from mvaflow.arrays import FloatArray


@dataclass(frozen=True)
class Stack:
    edges: FloatArray
    stacked: dict[str, FloatArray]
    """By process, from the bottom up. Their sum is what the data are compared with."""
    error: FloatArray
    """Of that sum."""
    overlaid: dict[str, FloatArray] = field(default_factory=dict)
    """Signals that are shown for comparison, and are no part of the sum."""
    data: FloatArray | None = None
    """The counts, NaN in a bin that is blind."""
    levels: list[str] = field(default_factory=list)
    """The bins' names, for a categorical feature."""

    @property
    def total(self) -> FloatArray:
        return sum(self.stacked.values(), np.zeros(len(self.edges) - 1))


def poisson_interval(n: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Garwood's central 68.3% interval for the mean behind a count: 0 to 1.84 for no event."""
    tail = ndtr(-1)
    return np.where(n > 0, gammaincinv(np.maximum(n, 1e-9), tail), 0.0), gammaincinv(n + 1, 1 - tail)

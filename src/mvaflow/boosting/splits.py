"""Conventions that all growers share."""

import numpy as np

from mvaflow.intrinsics import inner

TIE = 1e-12
"""Gains this close, relatively, are equal, and the first is taken: rounding must not choose a split."""

_MAX_VOTE = 100.0


@inner
def midpoint(low: float, high: float) -> float:
    """A threshold t with low <= t < high, halfway if there is such a number."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@inner
def adaboost_vote(wrong: float, right: float, learning_rate: float) -> float:
    """SAMME's α = learning_rate × ln((1 - ε)/ε): 0 for a tree no better than chance, 1 for a perfect one."""
    if wrong <= 0:
        return 1.0
    if right <= wrong * (1 + TIE):
        return 0.0
    # Learning rates above 2 make α grow without bound, and its exponential would overflow.
    return min(learning_rate * np.log(right / wrong), _MAX_VOTE)

"""Events that are in several classes at once, each time with another weight."""

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.events.sample import Events
from mvaflow.metrics.sweights import independence_p_values

_MOST_CORRELATED = 0.5
_MOST_TESTED = 200_000


def tell_classes_apart(one: FloatArray, other: FloatArray) -> bool:
    """Whether two weights of the same events can: both vary, and they do not rise together."""
    return bool(np.ptp(one) and np.ptp(other) and np.corrcoef(one, other)[0, 1] < _MOST_CORRELATED)


def independence(events: Events, first_row: IntArray) -> dict[str, float]:
    """By feature, the p-value of its independence of the fitted variable. `first_row` is each event's."""
    shared = np.flatnonzero(np.bincount(first_row) > 1)
    shared = shared[:: -(-len(shared) // _MOST_TESTED)]
    rows = np.flatnonzero(np.isin(first_row, shared))
    _, component = np.unique(events.y[rows], return_inverse=True)
    sweights = np.zeros((len(shared), component.max() + 1))
    sweights[np.searchsorted(shared, first_row[rows]), component] = events.weight[rows]
    return dict(zip(events.features, independence_p_values(events.x[shared], sweights).tolist(), strict=True))

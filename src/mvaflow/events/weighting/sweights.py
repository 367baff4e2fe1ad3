"""Events that are in several classes at once, each time with another weight."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mvaflow.arrays import FloatArray, IntArray, thinned
from mvaflow.errors import InputError
from mvaflow.events.description import SampleDescription
from mvaflow.events.sample import Events
from mvaflow.metrics.sweights import independence_p_values

_MOST_CORRELATED = 0.5
_MOST_TESTED = 200_000


def tell_classes_apart(one: FloatArray, other: FloatArray) -> bool:
    """Whether two weights of the same events can: both vary, and they do not rise together."""
    return bool(np.ptp(one) and np.ptp(other) and np.corrcoef(one, other)[0, 1] < _MOST_CORRELATED)


def differ_in_shape(one: FloatArray, other: FloatArray) -> bool:
    """Whether two weights of the same events leave anything to reweight: they are not in proportion."""
    return not np.allclose(one * np.abs(other).sum(), other * np.abs(one).sum(), rtol=1e-6, atol=0)


def refuse_cuts_on_fitted_variable(
    events: Events, first_row: IntArray, samples: Sequence[SampleDescription]
) -> None:
    """Such a cut removes the events whose negative weights cancel the other class, and so raises a yield.

    Any other removes a sum of weights that is negative only by chance.
    """
    is_shared = np.bincount(first_row)[first_row] > 1
    for i in np.unique(events.sample[is_shared]):
        sample, weight = samples[i], events.weight[events.sample == i]
        mean_square = np.square(weight).sum() / np.count_nonzero(weight)
        for before, after in pairwise(sample.cut_flow):
            n_removed = before.n_events - after.n_events
            if n_removed and after.yield_ - before.yield_ > 5 * (mean_square * n_removed) ** 0.5:
                raise InputError(
                    f"The cut {after.cut!r} raises the yield of {sample.name} from {before.yield_:.4g} to "
                    f"{after.yield_:.4g}, so it depends on the variable that was fitted for the sWeights, "
                    "and they no longer hold. Remove the cut, or fit after it and give the events that "
                    "fail it the weight 0."
                )


def independence(events: Events, first_row: IntArray) -> dict[str, float]:
    """By feature, the p-value of its independence of the fitted variable. `first_row` is each event's.

    Weights that never have opposite signs, such as those of two hypotheses, are no sWeights, and get none.
    """
    shared = thinned(np.flatnonzero(np.bincount(first_row) > 1), _MOST_TESTED)
    rows = np.flatnonzero(np.isin(first_row, shared))
    _, component = np.unique(events.y[rows], return_inverse=True)
    sweights = np.zeros((len(shared), component.max() + 1))
    sweights[np.searchsorted(shared, first_row[rows]), component] = events.weight[rows]
    varies = np.ptp(sweights, axis=0) > 0  # A reweighting's original may be the plain events.
    if not (varies.any() and ((sweights < 0).any(axis=1) & (sweights > 0).any(axis=1)).any()):
        return {}
    is_fitted = sweights[:, varies].any(axis=1)
    shared, sweights = shared[is_fitted], sweights[np.ix_(is_fitted, varies)]
    x = np.column_stack(list(map(events.binnable, events.features, events.x[shared].T)))
    return dict(zip(events.features, independence_p_values(x, sweights).tolist(), strict=True))

"""Tests whether the data look like the simulation whose efficiency matrix unfolds them.

The counts cannot: there are as many yields as counts. So the test takes one more number, the classifier's
doubt, which is 1 − the highest probability. Events of no simulated class, or unlike theirs, raise it.
"""

from collections.abc import Iterable

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.confusion import Classified
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.records import Doubt
from mvaflow.metrics.shifts import by_source, in_quadrature


def compare_doubt(
    data: Classified,
    simulation: Classified,
    varied: Iterable[tuple[str, Classified]],
    weights: FloatArray,
    yields: FloatArray,
) -> Doubt:
    """`data` have their assigned classes as y. `weights` and `yields` are the unfolding's, for each matrix.

    The yields follow the counts, so each event that is assigned to j adds Σₖ mₖWₖⱼ to the expected doubt,
    where mₖ is class k's mean. The excess sums what each event has beyond that, and its error follows.
    """
    own = _line_means(_doubt(simulation), simulation)[:-1].reshape(yields.shape)
    expected = np.append(np.einsum("bk,bkj->bj", own, weights), 0)
    scale = np.append(yields, 0)

    def excess(events: Classified) -> FloatArray:
        assigned = events.lines - events.y + events.probabilities.argmax(axis=1)
        return (_doubt(events) - expected.take(assigned, mode="clip")) * (events.lines < yields.size)

    share = simulation.sampling.weight * _inverse_totals(simulation)[simulation.lines]
    variance = data.sampling.variance(excess(data))
    variance += simulation.sampling.variance(scale[simulation.lines] * share * excess(simulation))
    shifts = by_source((source, scale @ _line_means(excess(events), events)) for source, events in varied)
    inside = data.lines < yields.size
    error = float(in_quadrature([variance**0.5, *shifts.values()])) / inside.sum()
    return Doubt(float(_doubt(data)[inside].mean()), Measurement(float(excess(data)[inside].mean()), error))


def _doubt(events: Classified) -> FloatArray:
    return 1 - events.probabilities.max(axis=1)


def _inverse_totals(events: Classified) -> FloatArray:
    totals = np.append(events.sums().sum(axis=2), 0)
    return np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)


def _line_means(values: FloatArray, events: Classified) -> FloatArray:
    """The last is for the events in no bin, and is zero."""
    inverse = _inverse_totals(events)
    return np.bincount(events.lines, events.sampling.weight * values, len(inverse)) * inverse

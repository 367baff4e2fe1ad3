"""The figures that `measure_selection` gives for one cut, at many cuts in one pass."""

from collections.abc import Sequence

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.metrics.binned import binned_sums, bins_above
from mvaflow.metrics.efficiency import EfficiencyCurve
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.selection import Expectation, Merit, OtherEvents, Passing, figures_of_merit


def selection_curve(
    score: FloatArray,
    is_signal: BoolArray,
    sampling: Sampling,
    cuts: FloatArray,
    expected: Expectation,
    others: Sequence[OtherEvents],
    systematic: FloatArray,
) -> list[Merit]:
    """`others` and `systematic` have an entry for each of the ascending `cuts`. The latter has no error."""
    classes = [
        EfficiencyCurve(score.take(rows), sampling.take(rows), cuts)
        for rows in map(np.flatnonzero, (is_signal, ~is_signal))
    ]
    untested = np.transpose([at_cut.untested for at_cut in others])
    signal, background = (curve.measured(more) for curve, more in zip(classes, untested, strict=True))

    def fluctuations(share: float) -> tuple[FloatArray, FloatArray]:
        """Each class's variance, and their correlation."""
        variances = np.array([curve.variance(share) for curve in classes])
        norm, covariance = np.sqrt(variances).prod(axis=0), _covariance(classes, is_signal, sampling, share)
        # Where all rows pass, a variance may be nothing but rounding.
        varies = (variances > 1e-9 * variances.max(axis=1, keepdims=True)).all(axis=0)
        return variances, np.divide(covariance, norm, out=np.zeros(len(cuts)), where=varies).clip(-1, 1)

    variances, correlation = fluctuations(0.0)
    of_yields, yield_correlation = fluctuations(1 - others[0].share)
    return [
        figures_of_merit(
            Passing((signal[i], background[i]), correlation[i], tuple(summed), yield_correlation[i]),
            expected,
            others[i],
            Measurement(systematic[i], 0.0),
        )
        for i, summed in enumerate((of_yields - variances).T)
    ]


def _covariance(
    classes: Sequence[EfficiencyCurve], is_signal: BoolArray, sampling: Sampling, share: float
) -> FloatArray:
    """Of the two classes' `EfficiencyCurve.variance`, through the collisions that have rows in both."""
    collision, cuts = sampling.collision, classes[0].cuts
    if collision is None or not sampling.ties(is_signal):
        return np.zeros(len(cuts))
    sums, coefficients = [], []
    for curve, among in zip(classes, (is_signal, ~is_signal), strict=True):
        # A row's weight counts in the bin of its score, and against each centre in a bin for that centre.
        own, columns = collision[among], [bins_above(len(cuts))]
        entries = [(own, curve.cuts_passed, curve.sampling.weight)]
        for rows, weight, centre in curve.centres(share):
            entries.append((own[rows], np.full(len(weight), len(cuts) + len(columns)), weight))
            columns.append(-centre[:, None])
        collisions, bins, weight = map(np.concatenate, zip(*entries, strict=True))
        shape = (collision.max() + 1, len(cuts) + len(columns))
        sums.append(binned_sums(collisions, bins, weight / curve.sampling.weight.sum(), shape))
        coefficients.append(np.hstack(columns))
    products = (sums[0].T @ sums[1]).toarray()
    return sampling.variance_factor * (coefficients[0] @ products * coefficients[1]).sum(axis=1)

"""Tests whether a classifier scores the events that it was trained on differently from new ones."""

import math

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.metrics.ranks import rank
from mvaflow.metrics.records import Overtraining
from mvaflow.metrics.sampling import Sampling, sums_by
from mvaflow.parallel import cached_blocks


def overtraining(
    score: FloatArray, is_signal: BoolArray, is_training: BoolArray, sampling: Sampling
) -> Overtraining:
    """Weighted rank tests, on the training and the test rows together.

    Each compares the mean rank of the training rows with that of the test rows. Ranked within their own
    class, that is the Mann-Whitney test. Ranked among the other class, it is the difference in AUC, which
    looks where overtraining acts: in the overlap. Unlike that of the Kolmogorov-Smirnov test, their
    distribution holds for weights of either sign, tied scores and correlated rows.
    """
    ranking = rank(score)
    sampling, part = sampling.take(ranking.order), (np.int8(2) * is_signal + is_training).take(ranking.order)
    weight, in_blocks = sampling.weight, cached_blocks(len(score))
    totals, squares = sums_by(part, weight, 4), sums_by(part, np.square(weight), 4)
    # In `pooled` each part counts as its effective number of events, whatever its scale. A class's sum over
    # `contrast` is the mean in training minus the mean in the test. Both are factors on the weight, by part.
    pooled, contrast = totals / squares, np.array([-1, 1, -1, 1]) / totals

    def weighted(factor: FloatArray, rows: slice) -> FloatArray:
        return weight[rows] * factor.take(part[rows])

    in_auc, terms, alone = np.zeros(len(score)), np.empty(len(score)), []
    for own, sign in ((np.array([0, 0, 1, 1]), -1), (np.array([1, 1, 0, 0]), 1)):
        other = 1 - own
        for rows in in_blocks:
            terms[rows] = weighted(pooled * own, rows)
        ranks = ranking.share_below(terms)
        mean = sums_by(part, np.multiply(ranks, weight, out=terms), 4) @ (pooled * other)
        mean /= totals @ (pooled * other)
        for rows in in_blocks:
            terms[rows] = (ranks[rows] - 0.5) * weighted(contrast * own, rows)
            in_auc[rows] += (ranks[rows] - mean) * weighted(sign * contrast * other, rows)
        del ranks
        alone.append(_deviations(terms, sampling))
    z = _deviations(in_auc, sampling)
    two_sided = (1.0 if z is None else math.erfc(abs(z) / math.sqrt(2)) for z in alone)
    return Overtraining(1.0 if z is None else math.erfc(z / math.sqrt(2)) / 2, *two_sided)


def _deviations(terms: FloatArray, sampling: Sampling) -> float | None:
    """The terms' sum in units of its error, if it should be zero. None if all ranks are the same."""
    error = math.sqrt(sampling.variance(terms))
    return float(terms.sum()) / error if error > 1e-12 else None

"""Tests whether a classifier scores the events that it was trained on differently from new ones."""

import math
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.metrics.ranks import rank
from mvaflow.metrics.sampling import Sampling


@dataclass(frozen=True)
class Overtraining:
    p_value: float
    """One-sided: small if the AUC is higher on training events."""
    signal_p_value: float
    """Two-sided: small if training signal scores higher or lower than test signal."""
    background_p_value: float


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
    is_signal, is_training, sampling = (
        is_signal[ranking.order],
        is_training[ranking.order],
        sampling.take(ranking.order),
    )
    in_auc, alone = np.zeros(len(score)), []
    for among, sign in ((is_signal, 1), (~is_signal, -1)):
        ranks = ranking.share_below(_pooled(sampling.weight * among, is_training))
        alone.append(_deviations(_contrast(ranks, sampling.weight * among, is_training), sampling))
        in_auc -= sign * _contrast(ranks, sampling.weight * ~among, is_training)
    z = _deviations(in_auc, sampling)
    two_sided = (1.0 if z is None else math.erfc(abs(z) / math.sqrt(2)) for z in alone)
    return Overtraining(1.0 if z is None else math.erfc(z / math.sqrt(2)) / 2, *two_sided)


def _pooled(weight: FloatArray, is_training: BoolArray) -> FloatArray:
    """Weights by which each part counts as its effective number of events, whatever its scale."""
    weight = weight / np.abs(weight).max()
    training, test = (
        weight[rows].sum() / np.square(weight[rows]).sum() for rows in (is_training, ~is_training)
    )
    weight *= np.where(is_training, training, test)
    return weight


def _contrast(ranks: FloatArray, weight: FloatArray, is_training: BoolArray) -> FloatArray:
    """Terms that sum to the mean rank in training minus that in the test; its influence, if that is 0."""
    terms = ranks - np.average(ranks, weights=_pooled(weight, is_training))
    terms *= weight
    terms /= np.where(is_training, weight[is_training].sum(), -weight[~is_training].sum())
    return terms


def _deviations(terms: FloatArray, sampling: Sampling) -> float | None:
    """The sum in units of its error; None if all ranks are the same."""
    error = math.sqrt(sampling.variance(terms))
    return float(terms.sum()) / error if error > 1e-12 else None

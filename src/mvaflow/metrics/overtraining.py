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
    """One-sided, of both classes together: small if training events are better separated."""
    signal_p_value: float
    """Two-sided."""
    background_p_value: float


def overtraining(
    score: FloatArray, is_signal: BoolArray, is_training: BoolArray, sampling: Sampling
) -> Overtraining:
    """A weighted Mann-Whitney test in each class, on the training and test rows together.

    Overtraining moves training signal up and training background down, which is the alternative that a
    rank test is built for. It needs no bins, and unlike the Kolmogorov-Smirnov test's its distribution holds
    for weights of either sign, tied scores and correlated rows.
    """
    shifts, influences = [], []
    for among in (is_signal, ~is_signal):
        influence = np.zeros(len(score))
        shift, influence[among] = _rank_shift(score[among], is_training[among], sampling.weight[among])
        error = math.sqrt(sampling.variance(influence))
        scale = 1 / error if error > 1e-12 else 0.0  # A class with one score for all says nothing.
        shifts.append(shift * scale)
        influences.append(influence * scale)
    error = math.sqrt(sampling.variance(influences[0] - influences[1]))
    combined = math.erfc((shifts[0] - shifts[1]) / error / math.sqrt(2)) / 2 if error else 1.0
    return Overtraining(combined, *(math.erfc(abs(z) / math.sqrt(2)) for z in shifts))


def _rank_shift(score: FloatArray, is_training: BoolArray, weight: FloatArray) -> tuple[float, FloatArray]:
    """P(t_train > t_test) − ½, as the difference of the mean ranks, and its influence if that is zero."""
    training, test = weight * is_training, weight * ~is_training
    training /= training.sum()
    test /= test.sum()
    # Pooling by precision keeps a small sample from being measured against its own fluctuation.
    pooled = training / np.square(training).sum() + test / np.square(test).sum()
    ranking = rank(score)
    influence = (training - test) * (ranking.unsort(ranking.share_below(pooled[ranking.order])) - 0.5)
    return float(influence.sum()), influence

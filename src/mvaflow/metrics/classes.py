"""Figures of merit for any number of classes, all of which count alike.

`y` numbers the classes from 0, and `probabilities` has a column for each. An event is assigned to its most
probable class.
"""

from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.metrics.estimates import Estimate
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.sampling import Sampling

LEAST_PROBABILITY = 1e-15
"""So that one event to which a model gives no chance leaves the log loss finite."""


def equalised(y: IntArray, sampling: Sampling) -> Sampling:
    """With each class's weights scaled to a sum of 1, which therefore does not fluctuate."""
    stratum, counts_for = y.astype(np.int32) + 1, sampling.counts_for
    if (given := sampling.stratum) is not None:
        # Beside a sample of given total, the other samples' share of their class does fluctuate.
        stratum = np.where(np.isin(y, y[given > 0]), given, stratum + given.max())
    if counts_for is not None:
        # A class that is one stratum now has a given total of its rows, whatever was given before.
        is_mixed = np.array([len(np.unique(stratum[y == label])) > 1 for label in range(y.max() + 1)])
        counts_for = np.where(is_mixed[y], counts_for, 1.0)
    weight = sampling.weight / np.bincount(y, sampling.weight)[y]
    return replace(sampling, weight=weight, stratum=stratum, counts_for=counts_for)


def class_mean(outcome: FloatArray, y: IntArray, sampling: Sampling, unseen: float = 0.0) -> Estimate:
    """The mean over the K classes of their weighted means m. A row's influence is w (outcome − m)/(K Σw).

    `unseen` is a variance to add, for events that these rows lack.
    """
    totals = np.bincount(y, sampling.weight)
    share = sampling.weight / totals[y]
    means = np.bincount(y, share * outcome)
    influence = share * (outcome - means[y]) / len(totals)
    variance = sampling.variance(influence)
    measured = Measurement(float(means.mean()), (variance + unseen) ** 0.5)
    return Estimate(measured, influence, sampling.fold_variance(variance), unseen)


def mistakes(y: IntArray, probabilities: FloatArray) -> FloatArray:
    """1 for each event that is assigned to another class than its own. Their mean is the error rate."""
    return (probabilities.argmax(axis=1) != y).astype(float)


def surprises(y: IntArray, probabilities: FloatArray) -> FloatArray:
    """−ln p of each event's own class. Their mean is the log loss."""
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], LEAST_PROBABILITY))


def log_likelihood(y: IntArray, probabilities: FloatArray, sampling: Sampling) -> Estimate:
    """Minus the log loss."""
    return class_mean(-surprises(y, probabilities), y, sampling)


def margin(probabilities: FloatArray, label: int) -> FloatArray:
    """How far a class's probability is above the highest other one: above 0 if it is assigned."""
    return probabilities[:, label] - np.delete(probabilities, label, axis=1).max(axis=1)

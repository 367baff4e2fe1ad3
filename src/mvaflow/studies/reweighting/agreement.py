"""How well the original agrees with the target: in one quantity, and to a classifier."""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from mvaflow.arrays import BoolArray, FloatArray, IntArray, thinned
from mvaflow.config.learning import BoostingOptions
from mvaflow.errors import InputError
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.boosted import fit_boosted
from mvaflow.learning.categorical import Encoder
from mvaflow.learning.folds import hold_out
from mvaflow.metrics.measurement import Bounded
from mvaflow.metrics.roc import measure_auc
from mvaflow.metrics.sampling import Sampling
from mvaflow.models.base import Transform, predict
from mvaflow.models.composite import Pipeline
from mvaflow.studies.reweighting.summary import Agreement

_EVENTS_PER_BIN, _MOST_BINS = 50, 20
_GLANCE = 200_000
_FEWEST_FOR_A_CLASSIFIER = 20


def shares(is_target: BoolArray, weight: FloatArray) -> FloatArray:
    """Each event's part in the weight of its side."""
    return weight / np.bincount(is_target, weight, 2)[is_target.astype(np.intp)]


def fewer_events(is_target: BoolArray, sampling: Sampling) -> float:
    """The effective events of the smaller side."""
    return min(sampling.effective_events(is_target), sampling.effective_events(~is_target))


def equal_bins(values: FloatArray, is_target: BoolArray, sampling: Sampling) -> IntArray:
    """Each event's bin, among some that hold equal weights. Missing values have one of their own."""
    n_bins = int(np.clip(fewer_events(is_target, sampling) / _EVENTS_PER_BIN, 2, _MOST_BINS))
    weight = shares(is_target, sampling.weight)
    rows = thinned(np.flatnonzero(~np.isnan(values)), _GLANCE)
    edges, level = np.unique(values[rows], return_inverse=True)
    if len(edges) > n_bins:
        below = np.maximum.accumulate(np.cumsum(np.bincount(level, weight[rows])))
        edges = edges[np.searchsorted(below, below[-1] * np.arange(1, n_bins) / n_bins)]
    bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return (np.cumsum(np.bincount(bins) > 0) - 1)[bins]


def agreement(values: FloatArray, bins: IntArray, is_target: BoolArray, sampling: Sampling) -> Agreement:
    """χ² = dᵀC⁻¹d for the differences d of the bins' shares, whose covariance C allows for their sum of 1."""
    share, n_bins, n_rows = shares(is_target, sampling.weight), int(bins.max()) + 1, len(bins)
    cell = bins + n_bins * is_target
    collision = np.arange(n_rows) if sampling.collision is None else sampling.collision
    by_collision = csr_array((share, (collision, cell)), shape=(collision.max() + 1, 2 * n_bins))
    original, target = np.bincount(cell, share, 2 * n_bins).reshape(2, n_bins)
    slopes = np.hstack([np.eye(n_bins) - original[:, None], target[:, None] - np.eye(n_bins)])
    variances, directions = np.linalg.eigh(slopes @ (by_collision.T @ by_collision).toarray() @ slopes.T)
    free = variances > 1e-12 * (share @ share)
    chi2, ndf = (
        float(np.sum(((original - target) @ directions[:, free]) ** 2 / variances[free])),
        int(free.sum()),
    )
    level = np.unique(values, return_inverse=True)[1]
    distance = np.abs(np.cumsum(np.bincount(level, np.where(is_target, -share, share)))).max()
    return Agreement(chi2, ndf, float(chdtrc(ndf, chi2)) if ndf else math.nan, float(distance))


def classifier_auc(data: TrainingSet, sampling: Sampling, seed: int, threads: int) -> Bounded:
    """Of boosted trees that train on half of the events, on the other half. `sampling` has the weights."""
    is_target, unknown = data.y == 1, Bounded(*[math.nan] * 4)
    if fewer_events(is_target, sampling) < _FEWEST_FOR_A_CLASSIFIER:
        return unknown
    fold = hold_out(data, 0.5, seed, has_classes=True)
    balanced = replace(data, weight=shares(is_target, sampling.weight) * len(is_target) / 2)
    try:
        training, encode = balanced.take(fold.train), tuple[Transform, ...]()
        if data.categorical:
            encoder = Encoder.of(training, "wide", True, seed, threads)
            training, encode = encoder.training_set(), (encoder.transform(),)
        trees = fit_boosted(training, BoostingOptions(), "log_loss", seed, threads).forest
        score = predict(Pipeline(encode, trees), data.x, fold.test, threads)
        return measure_auc(data.y[fold.test], score, sampling.take(fold.test)).auc
    except InputError:  # Negative weights outweigh the others in some part.
        return unknown

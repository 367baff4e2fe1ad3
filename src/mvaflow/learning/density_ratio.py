"""The ratio of two samples' densities: a smooth tilt, and boosted trees for what that leaves."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mvaflow.config.learning import BoostingOptions
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.boosted import fit_boosted
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.folds import hold_out
from mvaflow.learning.holes import Hole, empty_boxes, hard_ends
from mvaflow.learning.reweighting import positive_weights
from mvaflow.learning.tilting import fit_tilt
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.weighted import mean
from mvaflow.models.base import predict
from mvaflow.models.composite import Blend, Linked
from mvaflow.models.forest import Forest

_FEWEST_FOR_TREES = 50
"""Effective events on each side."""
_EVIDENCE = 2.0
"""The standard deviations by which trees must lower the loss of held-out events."""
_MOST_TREES = 1000
_ROUGH = 0.1
"""If trees add this share to the tilt's gain, the ratio is rough."""
_ALONE = 0.7
"""The part of a rough ratio's logarithm that comes from trees with no tilt before them."""


def fit_density_ratio(data: TrainingSet, seed: int, threads: int) -> Fitted:
    """The density of the rows with y = 1, the target, over that of the rows with y = 0, the original.

    The weights may have either sign, and each side's must sum to more than zero. The target's events in a
    hole of the original do not count, since the fit would pile their weight on the hole's edge.
    """
    data = _without(hard_ends(data), replace(data, classes=()))
    fitted = _fit(data, seed, threads)
    if fitted.info["n_trees"]:  # A hole makes the ratio rough.
        factor = np.where(data.y == 1, 1.0, predict(fitted.model, data.x, None, threads))
        covered = _without(empty_boxes(replace(data, weight=data.weight * factor), seed, threads), data)
        if covered is not data:
            return _fit(covered, seed, threads)
    return fitted


def _without(holes: Iterable[Hole], data: TrainingSet) -> TrainingSet:
    """The events outside the holes, with equal weight on the two sides again."""
    outside = np.ones(len(data.y), bool)
    for hole in holes:
        outside &= ~hole.inside
    if outside.all() or not (totals := np.bincount(data.y, data.weight * outside, 2)).min() > 0:
        return data
    data = data.take(np.flatnonzero(outside))
    return replace(data, weight=data.weight / totals[data.y] * len(data.y) / 2)


def _fit(data: TrainingSet, seed: int, threads: int) -> Fitted:
    rows, target_rows = data.strata()
    original = data.take(rows)
    positive = positive_weights(original, True, seed, threads)
    tilt = fit_tilt(original, data.take(target_rows), positive) or Blend((), np.zeros(0))
    exponent = predict(tilt, original.x, None, threads)
    offset = -float(logsumexp(exponent, b=positive / positive.sum()))
    factor, weight = np.exp(exponent + offset), data.weight.copy()
    weight[rows] *= factor
    log_ratio, forests = Blend((tilt,), np.ones(1), offset), []
    if rest := _trees(replace(data, weight=weight), seed, threads):
        log_ratio, forests = Blend((tilt, rest.forest), np.ones(2), offset), [rest.forest]
        # The log loss that the tilt has saved, to second order.
        saved = np.average(np.square(factor - 1) / (factor + 1), weights=positive) / 4
        if rest.gain > _ROUGH * saved > 0 and (alone := _trees(data, seed, threads)):
            log_ratio = Blend((log_ratio, alone.forest), np.array([1 - _ALONE, _ALONE]))
            forests.append(alone.forest)
    info = {"is_tilted": bool(np.ptp(exponent)), "n_trees": sum(len(forest.roots) for forest in forests)}
    return Fitted(Linked(log_ratio, "exp"), info=info)


class _Trees(NamedTuple):
    forest: Forest
    gain: float
    """In the mean log loss of held-out events."""


def _trees(data: TrainingSet, seed: int, threads: int) -> _Trees | None:
    """The log-odds between the two sides, or None if held-out events do not bear them out."""
    sampling = Sampling(data.weight, data.group)
    n_events = min(sampling.effective_events(data.y == label) for label in (0, 1))
    if n_events < _FEWEST_FOR_TREES:
        return None
    fold = hold_out(data, 0.25, seed, has_classes=True)
    if not all(np.bincount(data.y[rows], data.weight[rows], 2).min() > 0 for rows in (fold.train, fold.test)):
        return None
    options = BoostingOptions(
        n_estimators=_MOST_TREES,
        early_stopping=True,
        n_iter_no_change=15,
        max_depth=6,
        learning_rate=0.1,
        min_samples_leaf=int(np.clip(np.sqrt(len(data.y)), 20, 200)),
        l2_regularization=10,
        subsample=0.8,
        max_features=0.7,
    )
    forest = fit_boosted(data, options, "log_loss", seed, threads, fold=fold).forest
    held_out, sign = sampling.take(fold.test), 2.0 * data.y[fold.test] - 1
    score = predict(forest, data.x, fold.test, threads)
    gain = np.logaddexp(0, -sign * forest.offset) - np.logaddexp(0, -sign * score)
    measured = mean(gain, held_out.weight).measure(held_out)
    if not measured.value > _EVIDENCE * measured.error:
        return None
    n_trees = round(len(forest.roots) * len(data.y) / len(fold.train))  # More events bear more trees.
    options = options.model_copy(update={"n_estimators": n_trees, "early_stopping": False})
    return _Trees(fit_boosted(data, options, "log_loss", seed, threads).forest, measured.value)

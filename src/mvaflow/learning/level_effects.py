"""Each level's effect on the label or the target, shrunk towards none as far as its events leave doubt."""

from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.learning import BoostingOptions
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.boosted import fit_boosted
from mvaflow.learning.tuning import thin
from mvaflow.metrics.weighted import robust_centre_and_spread
from mvaflow.models.base import predict
from mvaflow.models.composite import sigmoid, softmax

_PILOT_EVENTS, _FEWEST_FOR_A_PILOT = 50_000, 200
_WIDEST_RESIDUAL = 4.0
"""In half-widths. One stray target must not decide its level's effect."""
_SPREADS = np.geomspace(1e-3, 30, 46)
"""Those of the true effects that are tried, in log-odds or in half-widths of the residuals."""
_NEWTON_STEPS, _LONGEST_STEP = 4, 1.5
_SUREST = 1e-4


def expected(data: TrainingSet, has_classes: bool, seed: int, threads: int) -> FloatArray:
    """Events × outcomes: what a few trees expect from the features, or else the mean.

    An effect is measured against this. A gain of 2% would drown in a target that spans a decade.
    """
    outcome = outcomes(data, has_classes)
    rows, _ = thin(np.ones(len(data.y)), _PILOT_EVENTS, seed)
    part = data.take(rows)
    totals = [part.weight[own].sum() for own in part.class_rows(has_classes)]
    if not data.features or len(rows) < _FEWEST_FOR_A_PILOT or min(totals) <= 0:
        return np.broadcast_to(np.average(outcome, axis=0, weights=abs(data.weight) + 1e-300), outcome.shape)
    options = BoostingOptions(
        n_estimators=25 if has_classes else 80,
        early_stopping=False,
        max_depth=4,
        learning_rate=0.25,
        max_features=1.0,
        min_samples_leaf=int(np.clip(len(rows) / 100, 20, 100)),
    )
    pilot = fit_boosted(part, options, "log_loss" if has_classes else "squared_error", seed, threads).model
    values = predict(pilot, data.x, None, threads)
    return softmax(values)[:, -outcome.shape[1] :] if has_classes else values[:, None]


def outcomes(data: TrainingSet, has_classes: bool) -> FloatArray:
    """Events × outcomes: the target, or whether it is signal, or whether it is of each class."""
    if has_classes and len(data.classes) > 2:
        return np.eye(len(data.classes))[data.y.astype(np.intp)]
    return data.y[:, None].astype(np.float64)


def on_additive_scale(data: TrainingSet) -> TrainingSet:
    """A positive target that varies widely is taken in its logarithm, where a gain is a shift."""
    y = data.y.astype(np.float64)
    low, high = np.quantile(y, [0.05, 0.95])
    if y.min() > 0 and high > 3 * low:
        y, low, high = np.log(y), np.log(low), np.log(high)
    reach = 2 * (high - low) or np.inf
    return replace(data, y=y.clip(low - reach, high + reach))


def level_effects(
    level: IntArray, n_levels: int, y: FloatArray, mean: FloatArray, weight: FloatArray, has_classes: bool
) -> FloatArray:
    """The most probable shift u of each level's log-odds or target, if the true ones scatter by τ around 0.

    With a level's G = Σ w (y − mean), H = Σ w h and V = Σ w² h, where h is one event's variance, G has the
    variance τ²H² + V. The levels together choose τ, and for a target u = τ²HG/(τ²H² + V).
    """

    def total(values: FloatArray) -> FloatArray:
        return np.bincount(level, weight * values, n_levels)

    if has_classes:
        mean = mean.clip(_SUREST, 1 - _SUREST)
        residual, variance, unit = y - mean, mean * (1 - mean), 1.0
    else:
        centre, unit = robust_centre_and_spread(y - mean, abs(weight))
        unit = unit or float(np.std(y - mean)) or 1.0
        residual = np.clip((y - mean - centre) / unit, -_WIDEST_RESIDUAL, _WIDEST_RESIDUAL)
        variance = np.ones(len(y))
    g, h, v = total(residual), total(variance).clip(min=0), total(weight * variance) + 1e-300
    scatter = np.square(_SPREADS[:, None] * h) + v
    prior = _SPREADS[np.argmin((np.log(scatter) + g**2 / scatter).sum(axis=1))] ** -2
    worth = h / v  # Of a unit of weight, in events.
    effect = worth * g / (worth * h + prior)
    if has_classes:
        log_odds, effect = np.log(mean / (1 - mean)), effect.clip(-_LONGEST_STEP, _LONGEST_STEP)
        for _ in range(_NEWTON_STEPS):
            p = sigmoid(log_odds + effect[level])
            step = (worth * total(y - p) - prior * effect) / (worth * total(p * (1 - p)).clip(min=0) + prior)
            effect += step.clip(-_LONGEST_STEP, _LONGEST_STEP)
    return unit * effect

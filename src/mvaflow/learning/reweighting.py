"""Weights that are easier to learn from: positive ones for signed ones, and even ones for wide ones."""

from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.learning import BoostingOptions
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.boosted import fit_boosted
from mvaflow.learning.folds import independent_events
from mvaflow.metrics.sampling import effective_events
from mvaflow.models.base import Model, predict
from mvaflow.models.columns import Scores
from mvaflow.models.composite import Pipeline
from mvaflow.models.linear import Linear

_FEWEST = 10
"""With fewer events of one sign, where they lie cannot be learnt."""
_WIDE = 300.0
"""Weights are wide if the lightest 5% of the events are this many times lighter than Σw²/Σw."""
_FEWEST_WIDE = 200
_LEAST_GAIN = 1.5
"""In effective events. With less, the features do not tell which events are light."""


def positive_weights(data: TrainingSet, has_classes: bool, seed: int, threads: int) -> FloatArray:
    """w′ = |w| · (2 p(x) − 1), where p(x) is the share of Σ|w| at x that has a positive sign.

    Then Σw′ and Σw have the same expectation in any region. Boosted trees estimate p, in each class by
    itself, or as a function of the features and the target. Where it is below 1/2, w′ is 0. Each class keeps
    its total weight.
    """
    result = data.weight.copy()
    for rows in data.class_rows(has_classes):
        if (data.weight[rows] >= 0).all():
            continue
        part = data.take(rows)
        x = part.x if has_classes else np.column_stack([part.x, part.y])
        size = np.abs(part.weight)
        signs = replace(part, x=x, y=(part.weight > 0).astype(np.int8), weight=size / size.mean(), classes=())
        if independent_events(signs, has_classes=True) >= _FEWEST:
            log_odds = predict(
                fit_boosted(signs, BoostingOptions(), "log_loss", seed, threads).forest, x, None, threads
            )
            if (mean_sign := np.tanh(np.maximum(log_odds, 0) / 2)).any():
                size *= mean_sign
        result[rows] = size * (part.weight.sum() / size.sum())
    return result


@dataclass(frozen=True)
class Evened:
    data: TrainingSet
    log_ratio: Model
    """What log-odds that are learnt from `data` lack: ln m(x) of the signal less that of the background, or
    that of each of many classes."""
    note: str = (
        "The weights span several powers of ten, so their trend with the features was removed for the "
        "training."
    )


def even_weights(data: TrainingSet, has_classes: bool, seed: int, threads: int) -> Evened | None:
    """w′ = w/m(x), where boosted trees learn ln m from ln w in each class; or None if that gains nothing.

    A loss hardly feels events that are a million times lighter than others, though they may be all there is
    in a tail. Dividing by any function of x leaves the target's distribution at x as it is, and changes the
    log-odds by a known amount. The weights must not be negative, and each class keeps its total.
    """
    weight, trends, signs = data.weight.copy(), [], []
    strata = data.strata(has_classes)
    for sign, rows in zip(np.eye(len(strata)) if len(strata) > 2 else (-1.0, 1.0), strata, strict=False):
        w = data.weight[rows]
        if len(w) < _FEWEST_WIDE or _WIDE * np.quantile(w, 0.05) > w @ w / w.sum():
            continue
        logarithms = replace(data.take(rows), y=np.log(w), weight=np.ones(len(w)), classes=())
        options = BoostingOptions(max_depth=4, learning_rate=0.2, max_features=1.0, n_iter_no_change=10)
        trend = fit_boosted(logarithms, options, "squared_error", seed, threads).forest
        even = w * np.exp(-predict(trend, data.x, rows, threads))
        if effective_events(even) > _LEAST_GAIN * effective_events(w):
            weight[rows] = even * (w.sum() / even.sum())
            trends.append(replace(trend, offset=trend.offset + float(np.log(even.sum() / w.sum()))))
            signs.append(sign)
    if not trends:
        return None
    return Evened(
        replace(data, weight=weight), Pipeline((Scores(tuple(trends)),), Linear(np.array(signs), 0.0))
    )

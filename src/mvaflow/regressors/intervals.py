"""Each event's interval, from quantiles of residuals that no model was trained on."""

from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.learning import BoostingOptions
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.boosted import fit_boosted
from mvaflow.learning.folds import cross_validation_folds
from mvaflow.metrics.resolution import quantiles
from mvaflow.models.base import Model, predict
from mvaflow.models.composite import Blend
from mvaflow.models.regression import Bound
from mvaflow.parallel import thread_map
from mvaflow.seeds import derive_seed

_EVENTS_IN_A_TAIL = 12
"""A leaf holds enough events to have about this many beyond its quantile."""


def fit_interval(
    data: TrainingSet,
    model: Model,
    estimate: FloatArray,
    level: float,
    positive: bool,
    seed: int,
    threads: int,
) -> dict[str, Model]:
    """The bounds `low` and `high` around `model`, whose out-of-fold estimates of `data` are given.

    Boosted trees learn two quantiles of truth − estimate (over |estimate|, for a positive target) from the
    features and the estimate. Each is then shifted until the right share of the events lies beyond it, as
    judged by trees that never saw them: conformalised quantile regression (Romano, Patterson and Candès).
    """
    relative = positive and bool(estimate.all())
    distance = (data.y - estimate) / (np.abs(estimate) if relative else 1)
    data = replace(
        data, features=(*data.features, "estimate"), x=np.column_stack([data.x, estimate]), y=distance
    )
    folds = cross_validation_folds(data, derive_seed(seed, "interval"), has_classes=False, k=4)
    tail = (1 - level) / 2
    options = BoostingOptions(
        n_estimators=500,
        early_stopping=True,
        max_depth=4,
        learning_rate=0.1,
        max_features=0.8,
        min_samples_leaf=round(_EVENTS_IN_A_TAIL / tail),
        n_iter_no_change=20,
    )

    def end(quantile: float) -> Model:
        forests = thread_map(
            lambda fold: fit_boosted(data, options, "quantile", seed, 1, quantile, fold).forest,
            folds,
            threads,
        )
        beyond = data.y.copy()
        for forest, fold in zip(forests, folds, strict=True):
            beyond[fold.test] -= predict(forest, data.x, fold.test, threads)
        shift = float(quantiles(beyond, data.weight, np.array(quantile)))
        return Blend(tuple(forests), np.full(len(folds), 1 / len(folds)), shift)

    ends = end(tail), end(1 - tail)
    return {
        "low": Bound(model, ends, relative, upper=False),
        "high": Bound(model, ends, relative, upper=True),
    }

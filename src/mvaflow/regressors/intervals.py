"""Each event's interval, from quantiles of residuals that no model was trained on."""

from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.learning import BoostingOptions
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.boosted import fit_boosted
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.folds import cross_validation_folds
from mvaflow.learning.reweighting import positive_weights
from mvaflow.metrics.residuals import make_bins
from mvaflow.metrics.sampling import Sampling, effective_events
from mvaflow.metrics.weighted import quantiles
from mvaflow.models.base import Model, predict
from mvaflow.models.composite import Blend, Pipeline
from mvaflow.models.linear import Linear
from mvaflow.models.regression import Bound
from mvaflow.models.transforms import Impute, Interpolate, Project
from mvaflow.parallel import thread_map
from mvaflow.seeds import derive_seed

_EVENTS_IN_A_TAIL = 12
"""A leaf holds enough events to have about this many beyond its quantile."""
_EVENTS_IN_A_BIN = 800
_MOST_BINS = 24
_FEWEST_SIGNED = 200


def fit_interval(
    data: TrainingSet,
    fitted: Fitted,
    estimate: FloatArray,
    level: float,
    relative: bool,
    seed: int,
    threads: int,
) -> dict[str, Bound]:
    """The bounds `low` and `high` around the model, whose out-of-fold estimates of `data` are given.

    Boosted trees learn two quantiles of truth − estimate (over |estimate|, if `relative`) from the
    features and the estimate. Each is then shifted, in bins of the estimate and overall, until the right
    share of the events lies beyond it, as judged by trees that never saw them. This is conformalised quantile
    regression.
    """
    # Signed weights could sum to less than zero in a fold. They decide the shifts, if they are enough to.
    positive = positive_weights(data, False, derive_seed(seed, "reweighting"), threads)
    if effective_events(data.weight) < _FEWEST_SIGNED:
        data = replace(data, weight=positive)
    relative = relative and bool(estimate.all())
    distance = (data.y - estimate) / (np.abs(estimate) if relative else 1)
    if narrowing := fitted.info.get("narrowing"):  # A bag does better than its out-of-fold estimates.
        middle = quantiles(distance, data.weight, np.array(0.5))
        distance = middle + narrowing * (distance - middle)
    data = replace(
        data, features=(*data.features, "estimate"), x=np.column_stack([data.x, estimate]), y=distance
    )
    taught = replace(data, weight=positive)
    folds = cross_validation_folds(taught, derive_seed(seed, "interval"), has_classes=False, k=4)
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
            lambda fold: fit_boosted(taught, options, "quantile", seed, 1, quantile, fold).forest,
            folds,
            threads,
        )
        beyond = data.y.copy()
        for forest, fold in zip(forests, folds, strict=True):
            beyond[fold.test] -= predict(forest, data.x, fold.test, threads)
        local = _shift_by_estimate(data, beyond, quantile)
        shift = float(quantiles(beyond - predict(local, data.x), data.weight, np.array(quantile)))
        return Blend((*forests, local), np.append(np.full(len(folds), 1 / len(folds)), 1.0), shift)

    ends = end(tail), end(1 - tail)
    return {
        "low": Bound(fitted.model, ends, relative, upper=False),
        "high": Bound(fitted.model, ends, relative, upper=True),
    }


def _shift_by_estimate(data: TrainingSet, beyond: FloatArray, quantile: float) -> Model:
    """Straight lines through the quantile of `beyond` in bins of the estimate, which is the last column.

    Trees that stop early smooth over the sharp change near the ends of the target's range.
    """
    sampling, width = Sampling(data.weight, data.group), len(data.features)
    n_bins = int(np.clip(sampling.effective_events() / _EVENTS_IN_A_BIN, 1, _MOST_BINS))
    bins = make_bins(data.x[:, -1], sampling, n_bins)
    knots, values = np.array([0.0, 1.0]), np.zeros(2)
    if len(bins) > 1:
        knots = np.array([cell.centre for cell in bins])
        values = np.array(
            [quantiles(beyond[cell.rows], cell.sampling.weight, np.array(quantile)) for cell in bins]
        )
    last_column = Impute(np.zeros(width), np.zeros(0, np.int64)), Project(np.eye(width)[:, -1:].copy())
    return Pipeline((*last_column, Interpolate((knots,), (values,))), Linear(np.ones(1), 0.0))

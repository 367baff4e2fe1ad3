"""Networks and boosted trees, each bagged over folds, blended on their out-of-fold estimates."""

from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray, thinned
from mvaflow.config.learning import BoostingOptions, NetworkOptions
from mvaflow.config.regressors import NETWORK_SPARSITY, AutoRegression
from mvaflow.events.sample import Fold, TrainingSet
from mvaflow.learning.blending import Member, fit_blend, network_member
from mvaflow.learning.compression import compress
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.folds import cross_validation_folds
from mvaflow.learning.losses import Loss
from mvaflow.learning.preparation import Prepared, impute, whiten
from mvaflow.metrics.weighted import half_width
from mvaflow.models.base import predict
from mvaflow.models.composite import Blend
from mvaflow.regressors import gradient_boosting


def fit(data: TrainingSet, options: AutoRegression, seed: int, threads: int, loss: Loss) -> Fitted:
    """Networks find smooth shapes and trees sharp edges; the blend's weights say which the events have."""
    if loss.name == "relative_in_log":
        # Where ln y scatters by σ, the least (f/y − 1)² is biased by −σ², which differs from region to region
        # and so defies one calibration factor. The least ((f/y)^⅓ − 1)² has no bias.
        loss = Loss("relative_in_log", loss.parameter / 3)
    compressed = impute(compress(Prepared(data)))
    members = {
        "embedding network": _network(compressed, loss, embedding=2, hidden_layer_sizes=[48, 48, 48]),
        "whitened network": _network(whiten(compressed), loss, hidden_layer_sizes=[48, 48, 48]),
        "smooth network": _network(compressed, loss, activation="silu", hidden_layer_sizes=[32, 32, 32]),
        "trees": _trees(data, loss, max_depth=5, learning_rate=0.05 if len(data.y) < 30_000 else None),
    }
    folds = cross_validation_folds(data, seed, has_classes=False, k=5 if len(data.y) <= 300_000 else 3)
    blended = fit_blend(data, members, folds, loss, seed, threads)
    info = blended.info() | {"narrowing": _narrowing(data, folds, blended.by_fold, blended.out_of_fold)}
    return Fitted(blended.model, info=info, out_of_fold=blended.out_of_fold)


def _narrowing(data: TrainingSet, folds: list[Fold], by_fold: list[Blend], out_of_fold: FloatArray) -> float:
    """The width of the bag's residuals over that of the out-of-fold ones, which each come from one fold.

    One fold's model has a noise that the bag averages away. Adding as much again, taken from the difference
    between two other folds, shows the factor by which it widens the residuals.
    """
    if (k := len(folds)) < 3:
        return 1.0
    parts = [thinned(fold.test, 4000) for fold in folds]
    noise = [
        predict(by_fold[i - 1], data.x, rows) - predict(by_fold[i - 2], data.x, rows)
        for i, rows in enumerate(parts)
    ]
    rows, added = np.concatenate(parts), np.concatenate(noise) * np.sqrt((1 - 1 / k) / 2)
    residual, weight = out_of_fold[rows] - data.y[rows], data.weight[rows]
    wider = np.mean([half_width(residual + sign * added, weight).value for sign in (1, -1)])
    return float(min(half_width(residual, weight).value / wider, 1.0)) if wider else 1.0


def _network(prepared: Prepared, loss: Loss, **settings: Any) -> Member:
    return network_member(prepared, NetworkOptions(sparsity=NETWORK_SPARSITY, **settings), loss)


def _trees(data: TrainingSet, loss: Loss, **settings: Any) -> Member:
    options = BoostingOptions(**settings)
    return lambda fold, seed: gradient_boosting.fit(data, options, seed, 1, loss, fold).model

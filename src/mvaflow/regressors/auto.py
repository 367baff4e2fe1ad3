"""Networks and boosted trees, each bagged over folds, blended on their out-of-fold estimates."""

from typing import Any

from mvaflow.config.learning import BoostingOptions, NetworkOptions
from mvaflow.config.regressors import NETWORK_SPARSITY, AutoRegression
from mvaflow.events.sample import Fold, TrainingSet
from mvaflow.learning.blending import Member, fit_blend
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.folds import cross_validation_folds
from mvaflow.learning.losses import Loss
from mvaflow.learning.network import fit_network
from mvaflow.learning.preparation import Prepared, impute
from mvaflow.models.base import Model
from mvaflow.models.composite import Pipeline
from mvaflow.regressors import gradient_boosting
from mvaflow.regressors.compression import compress


def fit(data: TrainingSet, options: AutoRegression, seed: int, threads: int, loss: Loss) -> Fitted:
    """Networks find smooth shapes and trees sharp edges; the blend's weights say which the events have."""
    compressed = impute(compress(Prepared(data)))
    members = {
        "relu network": _network(compressed, loss, activation="relu", hidden_layer_sizes=[48, 48, 48]),
        "silu network": _network(compressed, loss, activation="silu", hidden_layer_sizes=[32, 32, 32]),
        "trees": _trees(data, loss, max_depth=5, learning_rate=0.05 if len(data.y) < 30_000 else None),
    }
    folds = cross_validation_folds(data, seed, has_classes=False, k=5 if len(data.y) <= 300_000 else 3)
    blended = fit_blend(data, members, folds, loss, seed, threads)
    return Fitted(blended.model, info={"members": blended.members}, out_of_fold=blended.out_of_fold)


def _network(prepared: Prepared, loss: Loss, **settings: Any) -> Member:
    options = NetworkOptions(sparsity=NETWORK_SPARSITY, **settings)

    def member(fold: Fold, seed: int) -> Model:
        return Pipeline(prepared.transforms, fit_network(prepared.data, options, loss, seed, fold).network)

    return member


def _trees(data: TrainingSet, loss: Loss, **settings: Any) -> Member:
    options = BoostingOptions(**settings)
    return lambda fold, seed: gradient_boosting.fit(data, options, seed, 1, loss, fold).model

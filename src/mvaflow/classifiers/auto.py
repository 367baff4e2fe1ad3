"""Boosted trees and networks, each bagged over folds, blended on their out-of-fold log-odds."""

from dataclasses import replace
from typing import Any

import numpy as np

from mvaflow.config.classifiers import Auto
from mvaflow.config.learning import BoostingOptions, NetworkOptions
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.blending import Member, fit_blend, network_member
from mvaflow.learning.boosted import fit_boosted, has_few_events_per_feature
from mvaflow.learning.compression import compress
from mvaflow.learning.fitted import Fitted, probability_link
from mvaflow.learning.folds import cross_validation_folds
from mvaflow.learning.held_out import HeldOut
from mvaflow.learning.losses import cross_entropy
from mvaflow.learning.preparation import Prepared, gaussianise, impute, standardise, tame, whiten
from mvaflow.metrics.sampling import effective_events
from mvaflow.models.composite import LINKS, Linked

_MANY_EVENTS = 50_000
"""Beyond this, further folds and members gain too little for their time."""
_DRAWS, _PASSES = 1_500_000, (12, 1000)
"""A network makes at most `_DRAWS` / events passes, but within these bounds."""


def fit(data: TrainingSet, options: Auto, seed: int, threads: int) -> Fitted:
    """Trees find sharp edges and networks smooth shapes; the blend's weights say which the events have."""
    tamed, few = tame(Prepared(data)), len(data.y) <= _MANY_EVENTS
    compressed = impute(compress(tamed))
    whitened = whiten(compressed)
    depth = 3 if has_few_events_per_feature(data) else 6
    members = {
        "symmetric trees": _trees(data, max_depth=depth, symmetric=True),
        "embedding network": _network(compressed, sparsity=0.1, embedding=2),
        "smooth network": _network(whitened, sparsity=0.2, activation="silu"),
        "dense network": _network(whiten(impute(gaussianise(Prepared(data)))), sparsity=0.08),
    }
    if few:
        members |= {
            "deep trees": _trees(data, max_depth=8, min_samples_leaf=5),
            "sparse network": _network(whitened, sparsity=0.25),
            "shallow trees": _trees(data, max_depth=2),
            "linear": _network(impute(standardise(tamed)), sparsity=0.0, hidden_layer_sizes=[]),
        }
    folds = cross_validation_folds(data, seed, has_classes=True, k=5 if few else 3)
    blended = fit_blend(data, members, folds, cross_entropy(data), seed, threads)
    fitted = Fitted.of_log_odds(blended.model, data.classes, blended.info()).noting(*tamed.notes)
    link = probability_link(data.classes)
    by_fold = [Linked(replace(blend, offset=blended.model.offset), link) for blend in blended.by_fold]
    return replace(fitted, out_of_fold=LINKS[link](blended.out_of_fold), held_out=HeldOut.of(by_fold, folds))


def _network(prepared: Prepared, **settings: Any) -> Member:
    width = 64 if effective_events(prepared.data.weight) > 2000 else 32
    passes = int(np.clip(_DRAWS / len(prepared.data.y), *_PASSES))
    return network_member(
        prepared,
        NetworkOptions(**{"hidden_layer_sizes": [width] * 3, "max_iter": passes, **settings}),
        cross_entropy(prepared.data),
    )


def _trees(data: TrainingSet, **settings: Any) -> Member:
    options = BoostingOptions(**settings)
    return lambda fold, seed: fit_boosted(data, options, "log_loss", seed, 1, fold=fold).model

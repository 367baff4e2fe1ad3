"""Boosted trees and networks, each bagged over folds, blended on their out-of-fold log-odds."""

from dataclasses import replace
from typing import Any

from mvaflow.config.classifiers import Auto
from mvaflow.config.learning import BoostingOptions, NetworkOptions
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.blending import Member, blend_folds, fit_blend, network_member
from mvaflow.learning.boosted import fit_boosted
from mvaflow.learning.fitted import Fitted, probability_link
from mvaflow.learning.held_out import HeldOut
from mvaflow.learning.losses import cross_entropy
from mvaflow.learning.preparation import Prepared, gaussianise, impute, standardise, tame
from mvaflow.metrics.sampling import effective_events
from mvaflow.models.composite import LINKS, Linked


def fit(data: TrainingSet, options: Auto, seed: int, threads: int) -> Fitted:
    """Trees find sharp edges and networks smooth shapes; the blend's weights say which the events have."""
    gaussianised, standardised = (
        impute(gaussianise(Prepared(data))),
        impute(standardise(tame(Prepared(data)))),
    )
    members = {
        "smooth network": _network(gaussianised, activation="silu", sparsity=0.2),
        "sparse network": _network(gaussianised, activation="relu", sparsity=0.2),
        "dense network": _network(standardised, activation="relu", sparsity=0.1),
        "deep trees": _trees(data, max_depth=6),
        "shallow trees": _trees(data, max_depth=2),
        "linear": _network(standardised, hidden_layer_sizes=[], sparsity=0.0),
    }
    folds = blend_folds(data, seed, has_classes=True)
    blended = fit_blend(data, members, folds, cross_entropy(data), seed, threads)
    fitted = Fitted.of_log_odds(blended.model, data.classes, blended.info()).noting(*standardised.notes)
    link = probability_link(data.classes)
    by_fold = [Linked(replace(blend, offset=blended.model.offset), link) for blend in blended.by_fold]
    return replace(fitted, out_of_fold=LINKS[link](blended.out_of_fold), held_out=HeldOut.of(by_fold, folds))


def _network(prepared: Prepared, **settings: Any) -> Member:
    width = 64 if effective_events(prepared.data.weight) > 4000 else 32
    return network_member(
        prepared,
        NetworkOptions(**{"hidden_layer_sizes": [width, width], **settings}),
        cross_entropy(prepared.data),
    )


def _trees(data: TrainingSet, **settings: Any) -> Member:
    options = BoostingOptions(**settings)
    return lambda fold, seed: fit_boosted(data, options, "log_loss", seed, 1, fold=fold).model

"""Many classes from a method that tells two apart: one model for each class, against all the others."""

from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.learning import MethodOptions
from mvaflow.errors import InputError
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.class_calibration import calibration_curves
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.folds import cross_validation_folds
from mvaflow.learning.training import Fit, share_threads
from mvaflow.learning.tuning import RANKING, thinned
from mvaflow.models.base import predict
from mvaflow.models.columns import side_by_side
from mvaflow.parallel import thread_map
from mvaflow.seeds import derive_seed

_ENOUGH, _MOST = 2000, 10_000
"""Held-out events of each class, for the calibration."""


def fit_one_against_rest(
    fit: Fit, data: TrainingSet, options: MethodOptions, seed: int, threads: int, by_size: bool = False
) -> Fitted:
    """P(class k | x) ∝ exp(gₖ(tₖ(x))), where tₖ is the score of class k against the rest.

    The rising curves gₖ are fitted to events that the models did not see. With `by_size`, the classes count
    within the rest by their numbers of events, so that events without weights of their own need none.
    """
    outer, inner = share_threads(threads, options)
    labels = range(len(data.classes))

    def fit_each(part: TrainingSet) -> list[Fitted]:
        def fit_one(label: int) -> Fitted:
            return fit(_against_rest(part, label, by_size), options, derive_seed(seed, "class", label), inner)

        return thread_map(fit_one, labels, outer)

    held_out, scores, seen = [], [], np.zeros(len(labels))
    for fold in cross_validation_folds(data, derive_seed(seed, "calibration"), has_classes=True):
        part = thinned(data.take(fold.test), RANKING, _MOST * len(labels), seed)
        held_out.append(part)
        scores.append(
            [predict(each.model, part.x, None, threads) for each in fit_each(data.take(fold.train))]
        )
        seen += [len(rows) for rows in part.strata()]
        if seen.min() >= _ENOUGH:
            break
    y, weight = (np.concatenate([getattr(part, name) for part in held_out]) for name in ("y", "weight"))
    curves = calibration_curves(np.hstack(scores).T, y, equal_priors(replace(data, y=y, weight=weight)))
    fitted = fit_each(data)
    logits = side_by_side([each.model for each in fitted], curves)
    note = (
        "Each class has a model that tells it from the rest. Curves turn these models' scores into "
        f"probabilities. The curves were fitted to {len(y):,} training events that the models did not see."
    )
    by_class = {name: each.info for name, each in zip(data.classes, fitted, strict=True)}
    return Fitted.of_log_odds(logits, data.classes, {"by_class": by_class}).noting(note)


def equal_priors(data: TrainingSet) -> FloatArray:
    """The weights with the same total in each class, and a mean of 1."""
    labels = data.y.astype(np.intp)
    totals = np.bincount(labels, data.weight, len(data.classes))
    for label in np.flatnonzero(totals <= 0):
        raise InputError(
            f"the class {data.classes[label]} has no positive sum of weights in the training sample, or in a "
            "part of it that is split off to tune or calibrate the method. It needs more events."
        )
    return data.weight * (len(labels) / len(totals) / totals)[labels]


def _against_rest(data: TrainingSet, label: int, by_size: bool) -> TrainingSet:
    """The class as the signal, with as much weight as all the others."""
    weight = equal_priors(data)
    for rows in data.class_rows() if by_size else []:
        weight[rows] /= weight[rows].max()
    pair = replace(data, y=(data.y == label).astype(np.int8), weight=weight, classes=("rest", "class"))
    return replace(pair, weight=equal_priors(pair), classes=())

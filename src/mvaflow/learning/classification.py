"""Classification as a task for `train`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from types import ModuleType

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.learning import REWEIGHTING, UNIFORM, MethodOptions
from mvaflow.errors import InputError
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.one_against_rest import equal_priors, fit_one_against_rest
from mvaflow.learning.training import Fit, Task, fit_prepared, train
from mvaflow.metrics.roc import auc
from mvaflow.models.composite import Blend, Linked

_LEAST_PROBABILITY = 1e-6
"""In `search`. One event, above all one of negative weight, must not decide it."""


def _fit(data: TrainingSet, options: MethodOptions, seed: int, threads: int) -> Fitted:
    return fit_prepared(_fit_evenly, data, options, seed, threads)


def _fit_classes(data: TrainingSet, options: MethodOptions, seed: int, threads: int) -> Fitted:
    """Each class's probability with equal priors, from the method itself or from one against the rest."""
    if options.knows_densities:
        raise InputError(f"{options.method} compares a signal with a background, so it takes no classes.")
    fit: Fit = _fit_evenly
    if not options.many_classes:
        takes_weights = getattr(_module(options), "takes_weights", lambda _: True)
        fit = partial(fit_one_against_rest, fit, by_size=not takes_weights(options))
    return fit_prepared(fit, replace(data, weight=equal_priors(data)), options, seed, threads)


def _module(options: MethodOptions) -> ModuleType:
    return import_module(f"mvaflow.classifiers.{options.method}")


def _fit_evenly(data: TrainingSet, options: MethodOptions, seed: int, threads: int) -> Fitted:
    """The method on even weights, where it takes them, with its log-odds put back to the true weights."""
    fit = _module(options).fit
    evened = options.evens_weights() and import_module(REWEIGHTING).even_weights(data, True, seed, threads)
    if not evened:
        return fit(data, options, seed, threads)

    def restored(probability: Linked) -> Linked:
        return Linked(Blend((probability.model, evened.log_ratio), np.ones(2)), probability.link)

    fitted = fit(evened.data, options, seed, threads).noting(evened.note)
    held_out = fitted.held_out and replace(
        fitted.held_out, models=list(map(restored, fitted.held_out.models))
    )
    out_of_fold = held_out and held_out.scores(data.x, held_out.number, threads)
    return replace(fitted, model=restored(fitted.model), held_out=held_out, out_of_fold=out_of_fold)


def _one_minus_auc(data: TrainingSet, scores: FloatArray, options: MethodOptions) -> float:
    return 1.0 - auc(data.y, scores, data.weight)


def _log_loss(data: TrainingSet, probabilities: FloatArray, options: MethodOptions) -> float:
    own = probabilities[np.arange(len(data.y)), data.y.astype(np.intp)]
    return -float(np.average(np.log(np.maximum(own, _LEAST_PROBABILITY)), weights=equal_priors(data)))


CLASSIFICATION = Task("classification", _fit, _one_minus_auc, "1 − AUC")
_CLASSES = Task("classification", _fit_classes, _log_loss, "log loss")


def classification_task(classes: Sequence[str]) -> Task:
    """The task for these named classes or, with none, for signal against background."""
    return _CLASSES if classes else CLASSIFICATION


def train_classifier(data: TrainingSet, options: MethodOptions, seed: int = 0, threads: int = 1) -> Fitted:
    from mvaflow.blas import one_blas_thread  # A job has no need of it, nor of its import of SciPy.

    with one_blas_thread():
        if getattr(options, "uniform_in", None):
            return import_module(UNIFORM).train_uniform(data, options, seed, threads)
        return train(data, options, seed, threads, classification_task(data.classes))

"""Trains any method, classifier or regressor, with all that surrounds it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.categorical import ENCODING
from mvaflow.config.learning import REWEIGHTING, MethodOptions
from mvaflow.errors import InputError
from mvaflow.events.sample import Fold, TrainingSet
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.folds import cross_validation_folds
from mvaflow.learning.held_out import HeldOut
from mvaflow.learning.preparation import prepare
from mvaflow.models.base import Model, predict
from mvaflow.models.composite import Pipeline
from mvaflow.parallel import thread_map
from mvaflow.seeds import derive_seed

Fit = Callable[[TrainingSet, Any, int, int], Fitted]
"""fit(data, options, seed, threads)."""


@dataclass(frozen=True)
class Task:
    """What differs between classification and regression."""

    name: str
    fit: Fit
    """Gets the untransformed features and options without a search; it ends in `fit_prepared`."""
    loss: Callable[[TrainingSet, FloatArray, Any], float]
    """loss(held-out events, their predictions, the options with their search): what `search` minimises."""
    loss_name: str
    finish: Callable[[TrainingSet, Any, Fitted, int, int], Fitted] | None = None
    """finish(events with signed weights, chosen options, fitted, seed, threads), for the final model only."""
    screen: Callable[[TrainingSet, Any, int, int], tuple[TrainingSet, list[str]]] | None = None
    """screen(events, options, seed, threads): the events to learn from, and notes on those left out."""
    output: str = "score"
    """The name of what the model gives."""

    @property
    def has_classes(self) -> bool:
        return self.name == "classification"


def train(data: TrainingSet, options: MethodOptions, seed: int, threads: int, task: Task) -> Fitted:
    """The model for `options`, which takes the untransformed features."""
    if any(map(np.ma.is_masked, (data.x, data.y, data.weight))):
        raise InputError("The training set has masked values. Drop those events, or fill features with NaN.")
    if not data.weight.sum() > 0:
        raise InputError(
            "negative weights outweigh the others in a part of the training sample that is split off to tune "
            "or calibrate the method. The sample has too few effective events for that."
        )
    if data.categorical.keys() & set(data.features) and (encoding := options.encodes()):
        fit = partial(train, options=options, seed=seed, threads=threads, task=task)
        data = replace(data, weight=_unit_mean(data.weight))
        return import_module(ENCODING).fit_encoded(data, encoding, task.has_classes, seed, threads, fit)
    whole = replace(data, weight=_unit_mean(data.weight))
    signed, notes = task.screen(whole, options, seed, threads) if task.screen else (whole, [])
    data = signed
    info: dict[str, Any] = {}
    if (data.weight < 0).any():
        info["negative_weights"] = "signed" if options.signed_weights else "reweighted"
        if not options.signed_weights:
            # By name, so that only the keys of the methods that come here follow the boosting engine.
            positive_weights = import_module(REWEIGHTING).positive_weights
            weight = positive_weights(data, task.has_classes, derive_seed(seed, "reweighting"), threads)
            data = replace(data, weight=weight)
    if options.search:
        info["search"] = _search(data, signed, options, seed, threads, task)
        options = options.choose(info["search"]["best"])
    fitted = task.fit(data, options, seed, threads).noting(*notes)
    if task.finish:
        fitted = task.finish(whole, options, fitted, seed, threads)
    return replace(fitted, info={**fitted.info, **info})


def fit_prepared(fit: Fit, data: TrainingSet, options: MethodOptions, seed: int, threads: int) -> Fitted:
    """`fit` behind the basis, the transform and imputation."""
    prepared = prepare(data, options)
    fitted = fit(prepared.data, options, seed, threads).noting(*prepared.notes)

    def wrapped(model: Model) -> Model:
        return Pipeline(prepared.transforms, model) if prepared.transforms else model

    companions = {name: wrapped(model) for name, model in fitted.companions.items()}
    held_out = fitted.held_out and replace(fitted.held_out, models=list(map(wrapped, fitted.held_out.models)))
    return replace(fitted, model=wrapped(fitted.model), companions=companions, held_out=held_out)


def out_of_fold(data: TrainingSet, options: MethodOptions, seed: int, threads: int, task: Task) -> FloatArray:
    """Each training event's score from a model trained on the other folds of the training sample."""
    held_out = train_held_out(data, options, seed, threads, task)
    return held_out.scores(data.x, held_out.number, threads)


def train_held_out(
    data: TrainingSet,
    options: MethodOptions,
    seed: int,
    threads: int,
    task: Task,
    folds: list[Fold] | None = None,
) -> HeldOut:
    """For each fold of the training sample, a model trained on the others."""
    folds = folds or cross_validation_folds(data, derive_seed(seed, "out of fold"), task.has_classes)
    outer, inner = share_threads(threads, options)

    def model(fold: Fold) -> Model:
        return train(data.take(fold.train), options, seed, inner, task).model

    return HeldOut.of(thread_map(model, folds, outer), folds)


def share_threads(threads: int, options: MethodOptions) -> tuple[int, int]:
    """Threads for the trainings side by side, and within each. Side by side costs a copy of the events."""
    return (1, threads) if options.threads > 1 else (threads, 1)


def _unit_mean(weight: FloatArray) -> FloatArray:
    # Rounding removes the last bits, where w and c·w would differ, so both give the very same model.
    return (weight / weight.mean()).astype(np.float32).astype(np.float64)


def _search(
    data: TrainingSet, signed: TrainingSet, options: MethodOptions, seed: int, threads: int, task: Task
) -> dict[str, Any]:
    """Every combination on the same folds, judged with the signed weights. The first of equals wins."""
    folds = cross_validation_folds(data, derive_seed(seed, "search"), task.has_classes)
    choices = options.choices()
    outer, inner = share_threads(threads, options)

    def fold_losses(fold: Fold) -> list[float]:
        training, held_out = data.take(fold.train), signed.take(fold.test)

        def loss(choice: dict[str, Any]) -> float:
            model = task.fit(training, options.choose(choice), seed, inner).model
            return task.loss(held_out, predict(model, held_out.x, threads=inner), options)

        return thread_map(loss, choices, outer)

    losses = np.array([fold_losses(fold) for fold in folds])
    means, errors = losses.mean(axis=0), losses.std(axis=0, ddof=1) / np.sqrt(len(folds))
    return {
        "best": choices[int(np.argmin(np.nan_to_num(means, nan=np.inf)))],
        "loss": task.loss_name,
        "folds": len(folds),
        "trials": [
            {"options": choice, "loss": {"value": mean, "error": error}}
            for choice, mean, error in zip(choices, means, errors, strict=True)
        ],
    }

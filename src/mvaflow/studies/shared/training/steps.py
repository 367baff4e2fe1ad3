"""Trains one method on one fold.

The artifact holds model/, info.json, and the scores of the fold's rows in their order: train.npy, what
`save_test_outputs` writes, and out_of_fold.npy and held_out/ if the method had those anyway. With
`classes`, train.npy and out_of_fold.npy are events × classes.
"""

import shutil
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from mvaflow.config.classifiers import classifier_options
from mvaflow.config.learning import UNIFORM, MethodOptions
from mvaflow.events.sample import TrainingSet
from mvaflow.events.storage import load_events, load_folds
from mvaflow.jsonfiles import read_json, write_json
from mvaflow.learning.categories import hold_out_categories, train_categories
from mvaflow.learning.classification import classification_task
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.held_out import HeldOut
from mvaflow.learning.training import Task, train, train_held_out
from mvaflow.models.base import predict
from mvaflow.models.columns import named_columns
from mvaflow.models.parameter import at_value
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.training.folds import fold_training_set, save_fold
from mvaflow.studies.shared.training.held_out import HELD_OUT, save_held_out
from mvaflow.studies.shared.training.outcome import TrainingOutcome
from mvaflow.studies.shared.training.points import at_each_point, held_out_scores
from mvaflow.studies.shared.training.spectators import model_events

_OUT_OF_FOLD = "out_of_fold.npy"


def train_classifier(job: Job) -> None:
    task = classification_task(load_events(job.inputs["events"]).classes)
    train_fold(job, classifier_options(job.options["method"]), task)


def train_fold(job: Job, options: MethodOptions, task: Task) -> None:
    parameter = load_events(job.inputs["events"]).parameter

    def trained(data: TrainingSet) -> Fitted:
        if not getattr(options, "uniform_in", None):
            return train(data, options, job.seed, job.threads, task)
        points = list(parameter.points.values()) if parameter else []
        return import_module(UNIFORM).train_uniform(data, options, job.seed, job.threads, points)

    fitted = train_categories(fold_training_set(job), options, trained)
    events, fold = model_events(job), load_folds(job.inputs["events"])[job.options["fold"]]
    save_fold(
        job,
        {**(named_columns(fitted.model, events.classes) or {task.output: fitted.model}), **fitted.companions},
        task=task.name,
        method=options.method,
        cut=fitted.cut,
        probability=fitted.probability,
        has_main=not events.classes,
    )
    write_json(job.output / "info.json", TrainingOutcome(fitted.cut, fitted.probability, fitted.info))
    own = at_each_point(
        events, lambda v: predict(at_value(fitted.model, v), events.x, fold.train, job.threads)
    )
    np.save(job.output / "train.npy", own)
    if fitted.held_out and events.parameter:
        _save_out_of_fold(job, fitted.held_out)
    elif fitted.out_of_fold is not None:
        np.save(job.output / _OUT_OF_FOLD, fitted.out_of_fold)
    if fitted.held_out is not None:
        save_held_out(job.output, fitted.held_out, events.model_features)


def score_out_of_fold(job: Job) -> None:
    trained = job.inputs["trained"]
    if (trained / HELD_OUT).exists():
        shutil.copytree(trained / HELD_OUT, job.output / HELD_OUT, copy_function=shutil.copyfile)
        shutil.copyfile(trained / _OUT_OF_FOLD, job.output / _OUT_OF_FOLD)
        return
    options = classifier_options(job.options["method"])

    def held_out_of(data: TrainingSet, info: Mapping[str, Any]) -> HeldOut:
        # Other options than the search chose would put the scores on another scale than the model's.
        chosen = options.as_searched(info)
        return train_held_out(data, chosen, job.seed, job.threads, classification_task(data.classes))

    data = fold_training_set(job)
    held_out = hold_out_categories(data, options, read_json(trained / "info.json")["info"], held_out_of)
    save_held_out(job.output, held_out, data.features)
    del data
    _save_out_of_fold(job, held_out)


def _save_out_of_fold(job: Job, held_out: HeldOut) -> None:
    events, fold = model_events(job), load_folds(job.inputs["events"])[job.options["fold"]]
    x = events.x.take(fold.train, axis=0)
    np.save(job.output / _OUT_OF_FOLD, held_out_scores(held_out, events, x, held_out.number, job.threads))

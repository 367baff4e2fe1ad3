"""Trains one regressor: on one fold, or on ever smaller parts of the first.

Each target gets a model of its own, the very one that it would get in a study of that target alone.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mvaflow.config.regressors import RegressorOptions, regressor_options
from mvaflow.errors import InputError
from mvaflow.events.sample import TrainingSet
from mvaflow.events.splits import random_fold_numbers
from mvaflow.events.storage import load_events, load_folds
from mvaflow.jsonfiles import write_json
from mvaflow.learning.fitted import Fitted
from mvaflow.learning.folds import independent_events
from mvaflow.learning.training import Task, train
from mvaflow.models.base import predict
from mvaflow.pipeline.job import Job
from mvaflow.regressors.task import regression_task
from mvaflow.studies.regression.residuals import are_relative
from mvaflow.studies.regression.targets import ESTIMATE, StudyTarget, targets_in
from mvaflow.studies.shared.training.folds import fold_training_set, save_fold

_PARTS = 27
_FEWEST_EVENTS = 50


class _Problem(NamedTuple):
    target: StudyTarget
    data: TrainingSet
    options: RegressorOptions
    task: Task


def _problems(job: Job) -> Iterator[_Problem]:
    events, folds = load_events(job.inputs["events"]), load_folds(job.inputs["events"])
    data, rows = fold_training_set(job), folds[job.options["fold"]].train
    for target, y in zip(targets_in(job.options), events.targets, strict=True):
        options = regressor_options(job.options["method"]).for_target(target.text)
        with target.named_in_errors():
            task = regression_task(are_relative(replace(events, y=y), folds, target.residuals), options)
        yield _Problem(target, replace(data, y=y[rows]), options, task)


def train_regressor(job: Job) -> None:
    """Beside what `save_fold` writes: info.json and train.npy, which each have an entry for every target."""
    fitted: dict[StudyTarget, Fitted] = {}
    for target, data, options, task in _problems(job):
        with target.named_in_errors():
            fitted[target] = train(data, options, job.seed, job.threads, task)
    del data  # Scoring needs its memory.
    outputs = {
        target.output(kind): model
        for target, one in fitted.items()
        for kind, model in {ESTIMATE: one.model, **one.companions}.items()
    }
    leading = tuple(target.output() for target in fitted if target.is_listed)
    save_fold(job, outputs, task=task.name, method=options.method, has_main=not leading, leading=leading)
    write_json(job.output / "info.json", [one.info for one in fitted.values()])
    x, rows = load_events(job.inputs["events"]).x, load_folds(job.inputs["events"])[job.options["fold"]].train
    np.save(job.output / "train.npy", [predict(one.model, x, rows, job.threads) for one in fitted.values()])


def learning_curve(job: Job) -> None:
    """Writes <target's number>.npz, with the estimates of the first fold's test events for each size."""
    x, test = load_events(job.inputs["events"]).x, load_folds(job.inputs["events"])[0].test
    for number, (_, data, options, task) in enumerate(_problems(job)):
        n, estimates = independent_events(data, has_classes=False), dict[str, Any]()
        for n_parts in (k for k in (1, 3, 9) if n * k >= _PARTS * _FEWEST_EVENTS):
            rows = np.flatnonzero(random_fold_numbers(len(data.y), _PARTS, job.seed, data.group) < n_parts)
            # Options that suit the whole sample may be refused for a part. That costs a point, and no more.
            with suppress(InputError):
                if data.weight[rows].sum() > 0:
                    model = train(data.take(rows), options, job.seed, job.threads, task).model
                    estimates[str(len(rows))] = predict(model, x, test, job.threads)
        np.savez(job.output / f"{number}.npz", **estimates)

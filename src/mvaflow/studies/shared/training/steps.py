"""Trains one method on one fold.

The artifact holds model/, info.json, and the scores of the fold's rows in their order: train.npy, what
`save_test_outputs` writes, and out_of_fold.npy and held_out/ if the method had those anyway. With
`classes`, train.npy and out_of_fold.npy are events × classes.
"""

import shutil

import numpy as np

from mvaflow.config.classifiers import classifier_options
from mvaflow.config.learning import MethodOptions
from mvaflow.events.storage import load_entries, load_events, load_folds
from mvaflow.events.weights import training_set
from mvaflow.jsonfiles import read_json, write_json
from mvaflow.learning.classification import classification_task
from mvaflow.learning.training import Task, train, train_held_out
from mvaflow.models.base import predict, predict_outputs
from mvaflow.models.columns import named_columns
from mvaflow.models.recognition import remember_held_out, remember_trained
from mvaflow.models.storage import StoredModel, load_model, save_model
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.training.held_out import HELD_OUT, save_held_out
from mvaflow.studies.shared.training.outcome import TrainingOutcome
from mvaflow.studies.shared.training.outputs import save_test_outputs

_OUT_OF_FOLD = "out_of_fold.npy"


def train_classifier(job: Job) -> None:
    task = classification_task(load_events(job.inputs["events"]).classes)
    train_fold(job, classifier_options(job.options["method"]), task)


def train_fold(job: Job, options: MethodOptions, task: Task) -> None:
    folds = load_folds(job.inputs["events"])
    fold = folds[job.options["fold"]]
    # The events are mapped twice, so that their pages do not count towards the memory of the training.
    fitted = train(
        training_set(load_events(job.inputs["events"]), fold), options, job.seed, job.threads, task
    )
    events = load_events(job.inputs["events"])
    inputs = read_json(job.inputs["events"] / "events.json")["inputs"]
    if len(folds) == 1:
        known = remember_trained(events.x, fold, events.group)
    elif inputs["fold_by"]:
        known = None
    else:
        entries = np.concatenate(load_entries(job.inputs["events"]))
        known = remember_held_out(events.x, folds, job.options["fold"], entries, events.sample)
    outputs = named_columns(fitted.model, events.classes) or {task.output: fitted.model}
    (output, model), *others = outputs.items()
    stored = StoredModel(
        model=model,
        features=events.features,
        task=task.name,
        method=options.method,
        inputs=inputs,
        fold=job.options["fold"],
        n_folds=len(folds),
        cut=fitted.cut,
        probability=fitted.probability,
        companions={**dict(others), **fitted.companions},
        output=output,
        has_main=not events.classes,
        known=known,
        uses={
            source.name: tuple(map(load_model, sorted(source.iterdir())))
            for source in sorted(job.inputs["events"].glob("uses/*"))
        },
    )
    save_model(job.output / "model", stored)
    write_json(job.output / "info.json", TrainingOutcome(fitted.cut, fitted.probability, fitted.info))
    np.save(job.output / "train.npy", predict(fitted.model, events.x, fold.train, job.threads))
    tested = predict_outputs(stored.outputs, events.x, fold.test, job.threads)
    save_test_outputs(job.output, tested, stored.main)
    if fitted.out_of_fold is not None:
        np.save(job.output / _OUT_OF_FOLD, fitted.out_of_fold)
    if fitted.held_out is not None:
        save_held_out(job.output, fitted.held_out, events.features)


def score_out_of_fold(job: Job) -> None:
    trained = job.inputs["trained"]
    if (trained / HELD_OUT).exists():
        shutil.copytree(trained / HELD_OUT, job.output / HELD_OUT, copy_function=shutil.copyfile)
        shutil.copyfile(trained / _OUT_OF_FOLD, job.output / _OUT_OF_FOLD)
        return
    options = classifier_options(job.options["method"])
    if options.search:  # Other options would put the scores on another scale than the model's.
        options = options.choose(read_json(trained / "info.json")["info"]["search"]["best"])
    fold = load_folds(job.inputs["events"])[job.options["fold"]]
    data = training_set(load_events(job.inputs["events"]), fold)
    held_out = train_held_out(data, options, job.seed, job.threads, classification_task(data.classes))
    save_held_out(job.output, held_out, data.features)
    np.save(job.output / _OUT_OF_FOLD, held_out.scores(data.x, held_out.number, job.threads))

"""What any step that trains on one fold begins and ends with."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mvaflow.events.elements import entries_of
from mvaflow.events.sample import TrainingSet
from mvaflow.events.storage import load_entries, load_events, load_folds
from mvaflow.events.weighting.weights import training_set
from mvaflow.jsonfiles import read_json
from mvaflow.models.base import Model, predict_outputs
from mvaflow.models.recognition import remember_held_out, remember_trained
from mvaflow.models.storage import StoredModel, load_model, save_model
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.training.outputs import save_test_outputs
from mvaflow.studies.shared.training.points import parameterised, with_points_as_outputs
from mvaflow.studies.shared.training.spectators import (
    model_events,
    uniform_spectators,
    with_spectators_as_inputs,
)


def fold_training_set(job: Job) -> TrainingSet:
    """The events are mapped for this alone, so their pages do not count towards the training's memory."""
    fold = load_folds(job.inputs["events"])[job.options["fold"]]
    spectators = {name: values[fold.train] for name, values in uniform_spectators(job).items()}
    return replace(training_set(model_events(job), fold), spectators=spectators)


def save_fold(job: Job, outputs: Mapping[str, Model], **described: Any) -> None:
    """Writes model/, and the outputs for the test events. `described` has further fields of `StoredModel`."""
    folder = job.inputs["events"]
    events, folds = load_events(folder), load_folds(folder)
    inputs = read_json(folder / "events.json")["inputs"]
    fold = folds[job.options["fold"]]
    if len(folds) == 1:
        known = remember_trained(events.x, fold, events.group)
    elif inputs["fold_by"]:
        known = None
    else:
        entries = entries_of(np.concatenate(load_entries(folder)), inputs.get("for_each"))
        known = remember_held_out(events.x, folds, job.options["fold"], entries, events.sample)
    (output, model), *others = outputs.items()
    stored = StoredModel(
        model=model,
        features=events.features,
        inputs=inputs,
        fold=job.options["fold"],
        n_folds=len(folds),
        companions=dict(others),
        output=output,
        known=known,
        uses={
            source.name: tuple(map(load_model, sorted(source.iterdir())))
            for source in sorted(folder.glob("uses/*"))
        },
        **described,
    )
    if (seen := model_events(job)).features != events.features:
        stored, events = with_spectators_as_inputs(stored, job), seen
    save_model(job.output / "model", parameterised(stored, events.parameter) if events.parameter else stored)
    if events.parameter:
        stored = with_points_as_outputs(stored, events.parameter)
    tested = predict_outputs(stored.outputs, events.x, fold.test, job.threads)
    save_test_outputs(job.output, tested, stored.main)

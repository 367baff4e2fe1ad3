"""Scores the varied events with the nominal models of one classifier or regressor.

For the i-th entry, unless it only changes weights, test_<i>_<fold>.npy has the scores of the fold's test rows
and then of the incoming rows that it tests. Where a cut is to be chosen, train_<i>_<fold>.npy has those of
the fold's other rows, from the models behind the out-of-fold scores. A row that stays as it was keeps
its score. With a parameter, each array has a column for each point. A regressor's has one for each output.
"""

from collections.abc import Iterator

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.events.sample import Events, VariedEvents
from mvaflow.events.scoring_spectators import as_seen_with
from mvaflow.learning.held_out import HeldOut
from mvaflow.models.base import BLOCK
from mvaflow.models.storage import load_model
from mvaflow.parallel import blocks
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.training.held_out import load_held_out
from mvaflow.studies.shared.training.outputs import AllOutputs, scoring_model
from mvaflow.studies.shared.training.points import held_out_scores
from mvaflow.studies.shared.training.scores import load_test_outputs, load_test_scores, varied_scores_file


def score_variations(job: Job) -> None:
    stored = load_study_events(job.inputs)
    first = load_model(job.inputs["train/0"] / "model", job.options["trust"])
    events = as_seen_with(stored.events, first.features)
    moved = [(i, varied) for i, varied in enumerate(events.variations.values()) if varied.moves_events]
    for number, fold in enumerate(stored.folds if moved else []):
        for is_test, models, nominal in _scorers(job, number):
            rows = fold.test if is_test else fold.train
            for index, varied in moved:
                scores = [_shifted(models, events, varied, rows, nominal, job.threads)]
                if incoming := varied.incoming:
                    arrivals = incoming.in_part(number, is_test)
                    model_of_row = np.full(len(events.y) + 1, -1)  # The last is for rows without a partner.
                    model_of_row[rows] = models.number
                    chosen = model_of_row[incoming.partner[arrivals]]
                    chosen = np.where(chosen < 0, incoming.group[arrivals] % len(models.models), chosen)
                    scores.append(held_out_scores(models, events, incoming.x[arrivals], chosen, job.threads))
                np.save(job.output / varied_scores_file(index, number, is_test), np.concatenate(scores))


def _scorers(job: Job, fold: int) -> Iterator[tuple[bool, HeldOut, FloatArray]]:
    """For the test and then the training rows: the models that never saw them, and their nominal scores."""
    trained, trust = job.inputs[f"train/{fold}"], job.options["trust"]
    stored = load_model(trained / "model", trust)
    needs_all = stored.task == "regression"  # An interval's ends move too.
    scores = load_test_outputs(trained) if needs_all else load_test_scores(trained)
    model = AllOutputs(stored.outputs) if needs_all else scoring_model(stored)
    yield True, HeldOut([model], np.zeros(len(scores), np.int8)), scores
    if folder := job.inputs.get(f"out_of_fold/{fold}"):
        yield False, load_held_out(folder, trust), np.load(folder / "out_of_fold.npy")


def _shifted(
    models: HeldOut, events: Events, varied: VariedEvents, rows: IntArray, nominal: FloatArray, threads: int
) -> FloatArray:
    scores = nominal.copy()
    for block in blocks(len(rows) if varied.columns else 0, 8 * BLOCK):
        before = events.x[rows[block]]
        x = before.astype(np.float64)
        for feature, values in varied.columns.items():
            x[:, events.features.index(feature)] = values[rows[block]]
        changed = ((x != before) & ~(np.isnan(x) & np.isnan(before))).any(axis=1)
        scores[block][changed] = held_out_scores(
            models, events, x[changed], models.number[block][changed], threads
        )
    return scores

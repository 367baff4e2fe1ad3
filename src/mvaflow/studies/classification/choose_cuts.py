"""Chooses one classifier's working points, and puts its folds on one scale.

The artifact holds model/, the model as it is published, with its working points; and cuts.json, or such a
file for each point of a parameter and each category.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mvaflow.config.categories import CATEGORY
from mvaflow.config.parameter import cut_name
from mvaflow.events.sample import Events
from mvaflow.metrics.working_points import Choice
from mvaflow.models.base import Model
from mvaflow.models.rescaling import UNCHANGED, Rescaled, RescaledBy, ScoreMap, common_scale
from mvaflow.models.storage import StoredModel, load_model, save_model
from mvaflow.pipeline.job import Job
from mvaflow.studies.classification.evaluation.cuts import ChosenCuts, choose_in_fold, save_cuts
from mvaflow.studies.classification.evaluation.inputs import EvaluationInputs, load_inputs
from mvaflow.studies.classification.evaluation.systematics import training_uncertainty
from mvaflow.studies.shared.training.scores import Scored


def choose_cuts(job: Job) -> None:
    study, name = load_inputs(job), job.options["classifier"]
    folds = [
        load_model(job.inputs[f"train/{name}/{fold}"] / "model", job.options["trust"])
        for fold in range(len(study.folds))
    ]
    chosen = {part.place: _chosen(part, name, folds) for part in _parts(study)}
    save_cuts(job.output, chosen)
    cuts = {
        cut_name(point, *place): own.working_points[point].cut
        for place, own in chosen.items()
        for point in study.points
    }
    default = next(iter(chosen.values())).default
    for stored in folds:
        model = _rescaled(stored, study.stored.events, [own.scales[stored.fold] for own in chosen.values()])
        save_model(
            job.output / "model" / (f"fold_{stored.fold}" if len(folds) > 1 else ""),
            replace(stored, model=model, cut=default, working_points=cuts),
        )


def _parts(study: EvaluationInputs) -> Iterator[EvaluationInputs]:
    """Those that have cuts of their own."""
    parameter = study.stored.events.parameter
    for at_point in map(study.at_point, parameter.points) if parameter else [study]:
        categories = at_point.stored.events.categories
        yield from map(at_point.in_category, categories) if categories else [at_point]


def _chosen(study: EvaluationInputs, name: str, folds: list[StoredModel]) -> ChosenCuts:
    by_fold = [_choices(study, name, fold) for fold in range(len(folds)) if study.points]
    if len(folds) == 1:
        return ChosenCuts(folds[0].cut, by_fold[0], [UNCHANGED])
    return _on_one_scale(study, name, folds, by_fold)


def _choices(study: EvaluationInputs, name: str, fold: int) -> dict[str, Choice]:
    return choose_in_fold(
        {label: (point, study.expected_at(label)) for label, point in study.points.items()},
        replace(study.test, rows=study.folds[fold].train),
        study.scores(Scored(name, fold, "out_of_fold")),
        partial(training_uncertainty, study, name, fold),
        len(study.test.rows),
    )


def _on_one_scale(
    study: EvaluationInputs, name: str, folds: list[StoredModel], by_fold: list[dict[str, Choice]]
) -> ChosenCuts:
    # A maximum is flat, so its cut is the one to give way.
    points = sorted(study.points, key=lambda point: study.points[point].maximise is not None)
    rows = [[choices[point].cut for choices in by_fold] for point in points]
    defaults = [stored.cut for stored in folds if stored.cut is not None]
    is_learnt = len(set(defaults)) > 1
    low, high = (0.0, 1.0) if folds[0].probability else _score_range(study, name)
    cuts, scales = common_scale([*rows, defaults] if is_learnt else rows or [defaults], low, high)
    choices = {
        point: Choice(cut, any(choices[point].limited for choices in by_fold))
        for point, cut in zip(points, cuts, strict=False)
    }
    return ChosenCuts(cuts[-1] if is_learnt else defaults[0], choices, scales)


def _score_range(study: EvaluationInputs, name: str) -> tuple[float, float]:
    """Of the training events, in all folds."""
    ends = []
    for fold in range(len(study.folds)):
        scores = [study.scores(Scored(name, fold, "train"))]
        scores += [study.scores(Scored(name, fold, "out_of_fold"))] if study.points else []
        ends += [end(score) for score in scores for end in (np.nanmin, np.nanmax)]
    low, high = np.clip([min(ends), max(ends)], -1e300, 1e300).tolist()
    return low, high


def _rescaled(stored: StoredModel, events: Events, scales: list[ScoreMap]) -> Model:
    """`scales` are in the order of `_parts`."""
    model = stored.model
    if not any(scale.moves.any() for scale in scales):
        return model
    grid = {}
    if events.parameter:
        grid[len(stored.features) - 1] = np.array(list(events.parameter.points.values()))
    if events.categories:
        grid[events.features.index(CATEGORY)] = np.arange(len(events.categories), dtype=float)
    return (
        RescaledBy(model, tuple(grid), tuple(grid.values()), tuple(scales))
        if grid
        else Rescaled(model, *scales)
    )

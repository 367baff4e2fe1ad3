"""Asks the first fold's model for its boundary and its features' importance. No cut enters here."""

from collections.abc import Collection
from dataclasses import replace

from mvaflow.config.categories import CATEGORY
from mvaflow.events.scoring_spectators import as_seen_with
from mvaflow.jsonfiles import write_json
from mvaflow.models.parameter import at_value
from mvaflow.models.storage import load_model
from mvaflow.pipeline.job import Job
from mvaflow.studies.classification.evaluation.features import (
    Assessment,
    Predict,
    boundary,
    boundary_columns,
    by_separation,
    importances,
)
from mvaflow.studies.shared.events.inputs import StudyEvents, load_study_events
from mvaflow.studies.shared.events.rows import WeightedRows
from mvaflow.studies.shared.events.subsets import parts
from mvaflow.studies.shared.training.outputs import scoring_model


def assess(job: Job) -> None:
    whole = load_study_events(job.inputs)
    points = whole.events.parameter.points if whole.events.parameter else {}
    # An estimator is trusted only where the config itself asks for one.
    trained = load_model(job.inputs["train/0"] / "model", trust=job.options["trust"])
    model, features = scoring_model(trained), set(whole.events.features) - {CATEGORY}
    whole = replace(whole, events=as_seen_with(whole.events, trained.features))
    assessments = {
        place.key: _assessment(job, part, at_value(model, points.get(place.point or "")).predict, features)
        for place, part in parts(whole)
    }
    write_json(job.output / "assessment.json", assessments)


def _assessment(job: Job, stored: StudyEvents, predict: Predict, features: Collection[str]) -> Assessment:
    events, folds = stored.events, stored.folds
    training, test = WeightedRows(events, folds[0].train), WeightedRows(events, folds[0].test)
    leading, _ = by_separation(training)
    leading = leading[[events.features[j] in features for j in leading]]
    # Each category has a boundary of its own.
    numeric = leading[[events.features[j] not in events.categorical for j in leading]]
    drawn = [] if events.categories else boundary_columns(events.features, job.options["boundary"], numeric)
    return Assessment(
        boundary(predict, training, drawn),
        importances(predict, test, leading, job.seed, job.threads),
    )

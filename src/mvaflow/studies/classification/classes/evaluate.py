"""Turns the probabilities of a study with `classes` into its figures of merit, and its data into yields.

It writes summary.json, curves.json (for the plots), scores.parquet and, with data, yields/<classifier>.npz.
"""

import numpy as np

from mvaflow.jsonfiles import write_json
from mvaflow.memory import require_memory
from mvaflow.pipeline.job import Job
from mvaflow.records import read_record
from mvaflow.studies.classification.classes.curves import ClassifierCurves, Curves
from mvaflow.studies.classification.classes.evaluation.bins import data_bins
from mvaflow.studies.classification.classes.evaluation.figures import Evaluated, evaluate_classes, ranking
from mvaflow.studies.classification.classes.evaluation.scored import Scored
from mvaflow.studies.classification.classes.evaluation.yields import UnfoldedData
from mvaflow.studies.classification.classes.options import Unfold
from mvaflow.studies.classification.classes.summary import ClassifierSummary, Summary
from mvaflow.studies.classification.evaluation.features import Assessment, describe_features
from mvaflow.studies.classification.summary import EventCount
from mvaflow.studies.shared.data.stored import load_data, load_data_scores
from mvaflow.studies.shared.events.inputs import StudyEvents, load_study_events
from mvaflow.studies.shared.events.rows import WeightedRows
from mvaflow.studies.shared.events.score_table import write_score_table
from mvaflow.studies.shared.events.subsets import Place
from mvaflow.studies.shared.training.outcome import TrainingOutcome
from mvaflow.studies.shared.training.outputs import output_columns
from mvaflow.studies.shared.yields import StoredYields, save_yields


def evaluate(job: Job) -> None:
    study, methods = load_study_events(job.inputs), job.options["methods"]
    events, folds = study.events, study.folds
    test = study.rows(np.concatenate([fold.test for fold in folds]))
    _require_room(study, len(test.rows), len(methods))
    spectators = [name for name in events.spectators if name not in job.options["event_id"]]
    results, summaries, drawn, data = {}, {}, {}, None
    for name, method in methods.items():
        scored = Scored.stored(job, study, name)
        result = results[name] = evaluate_classes(scored, spectators)
        data = _unfold(job, name, scored, result) if "data" in job.inputs else None
        assessed = read_record(job.inputs[f"assess/{name}"] / "assessment.json", dict[str, Assessment])
        info = read_record(job.inputs[f"train/{name}/0"] / "info.json", TrainingOutcome).info
        categories = {
            category: ClassifierSummary(
                **vars(evaluate_classes(scored.in_category(category), spectators).figures),
                method=method,
                importance=assessed[Place(category=category).key].importance,
                info=info["by_category"][category],
            )
            for category in events.categories
        }
        summaries[name] = ClassifierSummary(
            **vars(result.figures),
            method=method,
            importance=assessed[""].importance,
            info={} if categories else info,
            unfolded=data.summary() if data else None,
            categories=categories or None,
        )
        drawn[name] = ClassifierCurves(result.curves, assessed[""].boundary, data.stacks() if data else None)
    yields = dict(zip(events.classes, np.bincount(events.y, events.weight).tolist(), strict=True))
    summary = Summary(
        classes=list(events.classes),
        classifiers=summaries,
        ranking=ranking(results, test.sampling),
        yields=yields if events.weights_are_yields else None,
        n_folds=len(folds),
        test_events={
            name: EventCount(int(among.sum()), test.sampling.effective_events(among))
            for name, among in test.classes.items()
        },
        data=data.count() if data else None,
    )
    features = describe_features(
        WeightedRows(events, folds[0].train), WeightedRows(events, np.arange(len(events.y)))
    )
    write_json(job.output / "summary.json", summary)
    write_json(job.output / "curves.json", Curves(features, drawn))
    scores = output_columns(job.inputs, methods, len(folds))
    write_score_table(job.output / "scores.parquet", test, [len(fold.test) for fold in folds], scores)


def _require_room(study: StudyEvents, n_test: int, n_classifiers: int) -> None:
    k = len(study.events.classes)
    require_memory(
        (200 + 32 * k) * len(study.events.y) + (16 + 8 * k) * n_test * n_classifiers,
        f"Comparing the classifiers on {n_test:,} test events of {k} classes",
        "Put fewer classifiers in this study, or use fewer events.",
    )


def _unfold(job: Job, name: str, scored: Scored, result: Evaluated) -> UnfoldedData:
    data, classes, unfold = load_data(job.inputs["data"]), scored.study.events.classes, job.options["unfold"]
    bins = data_bins(unfold and Unfold.model_validate(unfold), data, scored.study.events)
    outputs = load_data_scores(job.inputs[f"score_data/{name}"]).outputs
    found = UnfoldedData(scored, result.matrix, data, np.column_stack([outputs[c] for c in classes]), bins)
    names, columns = (bins.names, bins.columns(data)) if bins else (["all"], {})
    save_yields(job.output, name, StoredYields(found.unfolding, list(classes), names, columns))
    return found

"""Turns the probabilities of a study with `classes` into its figures of merit, and its data into yields.

It writes summary.json, curves.json (for the plots), scores.parquet and, with data, yields/<classifier>.npz.
"""

from dataclasses import replace

import numpy as np

from mvaflow.jsonfiles import write_json
from mvaflow.pipeline.job import Job
from mvaflow.studies.classification.classes.curves import ClassifierCurves, Curves
from mvaflow.studies.classification.classes.evaluation.bins import data_bins
from mvaflow.studies.classification.classes.evaluation.figures import Evaluated, evaluate_classes, ranking
from mvaflow.studies.classification.classes.evaluation.scored import ClassScores
from mvaflow.studies.classification.classes.evaluation.yields import UnfoldedData
from mvaflow.studies.classification.classes.options import Unfold
from mvaflow.studies.classification.classes.summary import Summary
from mvaflow.studies.classification.evaluate import described_features
from mvaflow.studies.classification.evaluation.inputs import load_inputs
from mvaflow.studies.shared.data.stored import load_data, load_data_scores
from mvaflow.studies.shared.events.score_table import write_score_table
from mvaflow.studies.shared.training.outputs import output_columns
from mvaflow.studies.shared.yields import StoredYields, save_yields


def evaluate(job: Job) -> None:
    features, study = described_features(job), load_inputs(job)
    events = study.stored.events
    results, summaries, drawn, data = {}, {}, {}, None
    for entry in job.options["classifiers"]:
        name, method = entry["name"], entry["method"]
        scored = ClassScores(study, name)
        result = results[name] = evaluate_classes(scored, method)
        data = _unfold(job, name, scored, result) if "data" in job.inputs else None
        categories = {
            category: evaluate_classes(ClassScores(study.in_category(category), name), method).figures
            for category in events.categories
        }
        summaries[name] = replace(
            result.figures, unfolded=data.summary() if data else None, categories=categories or None
        )
        drawn[name] = ClassifierCurves(
            result.curves, study.assessment(name).boundary, data.stacks() if data else None
        )
    yields = dict(zip(events.classes, np.bincount(events.y, events.weight).tolist(), strict=True))
    summary = Summary(
        classes=list(events.classes),
        classifiers=summaries,
        ranking=ranking(results, study.test.sampling),
        yields=yields if events.weights_are_yields else None,
        n_folds=len(study.folds),
        test_events=study.test_events,
        data=data.count() if data else None,
    )
    write_json(job.output / "summary.json", summary)
    write_json(job.output / "curves.json", Curves(features, drawn))
    write_score_table(job.output, study.stored, output_columns(job.inputs, summaries, len(study.folds)))


def _unfold(job: Job, name: str, scored: ClassScores, result: Evaluated) -> UnfoldedData:
    data, classes, unfold = load_data(job.inputs["data"]), scored.study.events.classes, job.options["unfold"]
    bins = data_bins(unfold and Unfold.model_validate(unfold), data, scored.study.events)
    outputs = load_data_scores(job.inputs[f"score_data/{name}"]).outputs
    found = UnfoldedData(scored, result.matrix, data, np.column_stack([outputs[c] for c in classes]), bins)
    names, columns = (bins.names, bins.columns(data)) if bins else (["all"], {})
    save_yields(job.output, name, StoredYields(found.unfolding, list(classes), names, columns))
    return found

"""Turns a classification study's scores into its figures of merit.

It writes summary.json, cuts.json, curves.json (for the plots) and scores.parquet.
"""

from collections.abc import Collection

import numpy as np

from mvaflow.jsonfiles import write_json
from mvaflow.memory import require_memory
from mvaflow.metrics.efficiency import efficiency
from mvaflow.metrics.roc import Area, measure_auc
from mvaflow.pipeline.job import Job
from mvaflow.records import read_record
from mvaflow.studies.classification.curves import Curves, Features
from mvaflow.studies.classification.evaluation import curves
from mvaflow.studies.classification.evaluation.categories import as_published
from mvaflow.studies.classification.evaluation.classifier import (
    EvaluatedClassifier,
    chosen_cuts,
    published_scores,
)
from mvaflow.studies.classification.evaluation.comparison import exact_scores, ranking
from mvaflow.studies.classification.evaluation.features import describe_features
from mvaflow.studies.classification.evaluation.inputs import EvaluationInputs, load_inputs
from mvaflow.studies.classification.evaluation.study import evaluate_study
from mvaflow.studies.classification.summary import Limit, ScanSummary, Summary
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.rows import WeightedRows
from mvaflow.studies.shared.events.score_table import write_score_table
from mvaflow.studies.shared.events.subsets import point_subset
from mvaflow.studies.shared.training.outputs import output_columns


def evaluate(job: Job) -> None:
    features = _describe_features(job)
    whole = load_inputs(job)
    evaluated = evaluate_study(whole)
    study, results = evaluated.study, evaluated.classifiers
    test, expected = study.test, study.expected
    limit_area, limit = _limit(test, results)
    summary = Summary(
        classifiers={name: result.summary for name, result in results.items()},
        ranking=ranking({name: result.area for name, result in results.items()}, limit_area, test.sampling),
        limit=limit,
        **vars(evaluated.portion),
        signal_prior_source=expected.prior_source,
        background_uncertainty=expected.background_uncertainty,
        n_folds=len(study.folds),
        parameter=evaluated.parameter,
        scan=read_record(job.inputs["scan"] / "scan.json", ScanSummary) if "scan" in job.inputs else None,
    )
    spectators = list(study.spectators.quantiles)
    drawn = Curves(
        features=features,
        classifiers={name: result.curves for name, result in results.items()},
        limit=curves.roc_points(limit_area.curve, expected) if limit_area else None,
        sculpting=curves.sculpting(test, {name: r.passed for name, r in results.items()}, spectators),
    )
    write_json(job.output / "summary.json", summary)
    write_json(job.output / "cuts.json", {name: result.cuts for name, result in results.items()})
    write_json(job.output / "curves.json", drawn)
    _write_scores(whole, results)


def _write_scores(study: EvaluationInputs, names: Collection[str]) -> None:
    """With a parameter, every event has a score at each point."""
    events = study.stored.events
    parameter = events.parameter
    scores = {} if parameter else output_columns(study.job.inputs, names, len(study.folds))
    for scored in map(study.scored_at, parameter.points) if parameter else [study]:
        for name in names:
            column = f"{name}_{scored.place.point}" if parameter else name
            own, chosen = (
                as_published(scored, name) if events.categories else (scored, chosen_cuts(scored, name))
            )
            scores[column] = published_scores(own, name, chosen)
    sizes = [len(fold.test) for fold in study.folds]
    write_score_table(study.job.output / "scores.parquet", study.test, sizes, scores)


def _describe_features(job: Job) -> Features:
    """Loads the events for itself, so that the feature matrix leaves memory when it returns."""
    stored = load_study_events({"events": job.inputs["events"]})
    if parameter := stored.events.parameter:
        stored = point_subset(stored, parameter.central).part
    events, folds = stored.events, stored.folds
    n_test = sum(len(fold.test) for fold in folds)
    require_memory(
        150 * len(events.y) + 17 * n_test * len(job.options["classifiers"]),
        f"Comparing the classifiers on {n_test:,} test events",
        "Put fewer classifiers in this study, or lower split.test.",
    )
    return describe_features(
        WeightedRows(events, folds[0].train), WeightedRows(events, np.arange(len(events.y)))
    )


def _limit(test: WeightedRows, results: dict[str, EvaluatedClassifier]) -> tuple[Area | None, Limit | None]:
    """The Neyman-Pearson limit on the test events: from the generator, or from the user's own densities."""
    exact, source = exact_scores(test), None
    if exact is None:
        source = next((name for name, r in results.items() if r.summary.method == "likelihood_ratio"), None)
        if source is None:
            return None, None
        exact = results[source].scores
    area = curves.thin(measure_auc(test.is_signal, exact, test.sampling))
    error_rate = efficiency((exact > 0) != test.is_signal, test.balanced)
    return area, Limit(source, area.auc, error_rate)

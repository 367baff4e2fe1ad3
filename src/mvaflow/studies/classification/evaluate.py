"""Turns a classification study's scores into its figures of merit.

It writes summary.json, cuts.json, curves.json (for the plots) and scores.parquet.
"""

import numpy as np

from mvaflow.jsonfiles import write_json
from mvaflow.memory import require_memory
from mvaflow.metrics.efficiency import efficiency
from mvaflow.metrics.roc import Area, measure_auc
from mvaflow.parallel import concurrently
from mvaflow.pipeline.job import Job
from mvaflow.records import read_record
from mvaflow.studies.classification.curves import Curves, Features
from mvaflow.studies.classification.evaluation import curves
from mvaflow.studies.classification.evaluation.categories import scores_as_published
from mvaflow.studies.classification.evaluation.classifier import (
    EvaluatedClassifier,
)
from mvaflow.studies.classification.evaluation.comparison import exact_scores, ranking
from mvaflow.studies.classification.evaluation.features import describe_features
from mvaflow.studies.classification.evaluation.inputs import EvaluationInputs, load_inputs
from mvaflow.studies.classification.evaluation.study import evaluate_study
from mvaflow.studies.classification.summary import FoldCuts, Limit, ScanSummary, Summary
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.rows import WeightedRows
from mvaflow.studies.shared.events.score_table import write_score_table
from mvaflow.studies.shared.events.subsets import point_subset
from mvaflow.studies.shared.training.outputs import output_columns


def evaluate(job: Job) -> None:
    study, names = load_inputs(job), [entry["name"] for entry in job.options["classifiers"]]

    def write_published_scores() -> None:
        scores = output_columns(job.inputs, names, len(study.folds))
        write_score_table(
            job.output, study.stored, scores | {name: scores_as_published(study, name) for name in names}
        )

    features, _ = concurrently(lambda: described_features(job), write_published_scores, job.threads)
    summary, cuts, drawn = evaluated(study, features)
    write_json(job.output / "summary.json", summary)
    write_json(job.output / "cuts.json", cuts)
    write_json(job.output / "curves.json", drawn)


def evaluated(study: EvaluationInputs, features: Features) -> tuple[Summary, dict[str, FoldCuts], Curves]:
    job, found = study.job, evaluate_study(study)
    results = found.classifiers
    test, expected = study.test, study.expected
    limit_area, limit = _limit(test, results)
    summary = Summary(
        classifiers={name: result.summary for name, result in results.items()},
        ranking=ranking({name: result.area for name, result in results.items()}, limit_area, test.sampling),
        limit=limit,
        **vars(found.portion),
        signal_prior_source=expected.prior_source,
        background_uncertainty=expected.background_uncertainty,
        n_folds=len(study.folds),
        scan=read_record(job.inputs["scan"] / "scan.json", ScanSummary) if "scan" in job.inputs else None,
    )
    spectators = list(study.spectators.quantiles)
    drawn = Curves(
        features=features,
        classifiers={name: result.curves for name, result in results.items()},
        limit=curves.roc_points(limit_area.curve, expected) if limit_area else None,
        sculpting=curves.sculpting(test, {name: r.passed for name, r in results.items()}, spectators),
    )
    return summary, {name: result.cuts for name, result in results.items()}, drawn


def described_features(job: Job) -> Features:
    """Loads the events for itself, so that the feature matrix leaves memory when it returns."""
    stored = load_study_events({"events": job.inputs["events"]})
    if parameter := stored.events.parameter:
        stored = point_subset(stored, parameter.central).part
    events, folds = stored.events, stored.folds
    n_test, n_probabilities = sum(len(fold.test) for fold in folds), len(events.classes)
    require_memory(
        (100 + 50 * min(job.threads, 2) + 48 * n_probabilities) * len(events.y)
        + (17 + 8 * n_probabilities) * n_test * len(job.options["classifiers"]),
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

"""Turns the scores of a study with a `parameter` into the figures of merit of each point.

It writes the files of any classification. In summary.json and cuts.json each point has an entry of its own.
"""

from dataclasses import replace

from mvaflow.arrays import FloatArray
from mvaflow.jsonfiles import write_json
from mvaflow.pipeline.job import Job
from mvaflow.studies.classification.evaluate import described_features, evaluated
from mvaflow.studies.classification.evaluation.categories import scores_as_published
from mvaflow.studies.classification.evaluation.inputs import load_inputs
from mvaflow.studies.classification.points.summary import Summary
from mvaflow.studies.classification.summary import ClassifierSummary
from mvaflow.studies.shared.events.score_table import write_score_table


def evaluate(job: Job) -> None:
    features, study = described_features(job), load_inputs(job)
    parameter = study.stored.events.parameter
    assert parameter
    summaries, cuts, rocs = {}, {}, {}
    scores: dict[str, FloatArray] = {}
    for point in parameter.points:
        summary, cuts[point], curves = evaluated(study.at_point(point), features)
        rocs[point] = {name: drawn.roc for name, drawn in curves.classifiers.items()}
        scores |= {
            f"{name}_{point}": scores_as_published(study.scored_at(point), name) for name in rocs[point]
        }
        if point == parameter.central:
            summaries[point], central = summary, curves
        else:
            summaries[point] = replace(summary, classifiers=_without_info(summary.classifiers))
    write_json(job.output / "summary.json", Summary.of(parameter.name, parameter.central, summaries))
    write_json(job.output / "cuts.json", cuts)
    write_json(job.output / "curves.json", replace(central, point=parameter.central, roc_by_point=rocs))
    write_score_table(job.output, study.stored, scores)


def _without_info(models: dict[str, ClassifierSummary]) -> dict[str, ClassifierSummary]:
    """It is the same at every point."""
    return {
        name: replace(own, info={}, categories=own.categories and _without_info(own.categories))
        for name, own in models.items()
    }

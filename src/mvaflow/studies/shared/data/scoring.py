"""Scores a study's data with one classifier, as `apply` would."""

from mvaflow.config.parameter import point_label
from mvaflow.events.scoring_spectators import with_columns
from mvaflow.models.loading import from_leaves
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.data.stored import DataScores, load_data, load_siblings, save_data_scores


def score_data(job: Job) -> None:
    data = load_data(job.inputs["data"])
    leaves = [folder / "model" for name, folder in job.inputs.items() if name.startswith("train/")]
    predictor = from_leaves("the classifier", leaves, job.options["trust"])
    inputs = predictor.features[len(data.description.features) : -1 if predictor.points else None]
    x = with_columns(data.x, data.spectators, inputs, "the data")
    if data.fold_by is not None:
        fold = data.fold_by
    elif siblings := load_siblings(job.inputs["data"]):
        fold = predictor.folds_of(siblings.x, siblings.entries, job.threads, siblings.collision)
        fold = fold[siblings.is_selected]
    else:
        fold = predictor.folds_of(data.x, data.entries, job.threads)
    if predictor.points:  # As in the table of scores, the points are then the outputs.
        outputs = {
            point_label(v): predictor.at(v).score(x, fold, job.threads)["score"] for v in predictor.points
        }
    else:
        outputs = predictor.score(x, fold, job.threads)
    save_data_scores(job.output, DataScores(fold, outputs))

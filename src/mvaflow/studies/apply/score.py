"""Scores some files. The artifact holds 0.<format>, 1.<format>, ... and counts.json."""

from pathlib import Path

from mvaflow.config.candidates import Best
from mvaflow.config.friends import Friend
from mvaflow.events.readers import FileOptions
from mvaflow.jsonfiles import write_json
from mvaflow.models.loading import at_values, from_leaves
from mvaflow.models.predictor import Predictor
from mvaflow.models.scoring.files import Scorer
from mvaflow.models.scoring.folders import find_leaves
from mvaflow.models.scoring.writers import WRITERS
from mvaflow.pipeline.job import Job
from mvaflow.studies.apply.summary import AppliedModel, Batch, Counts


def _load(job: Job, name: str, leaves: list[str]) -> Predictor:
    if leaves[0] in job.inputs:  # A model that this config trains has run its code already.
        folders = [folder for leaf in leaves for folder in find_leaves(job.inputs[leaf] / "model")]
        return from_leaves(name, folders, trust=True)
    return from_leaves(name, [job.folder / leaf for leaf in leaves], job.options["trust"])


def _score(job: Job, predictors: list[Predictor], file: str, output: Path) -> Counts:
    """With a scorer of its own, so that the output does not depend on the job's other files."""
    options = job.options
    scorer = Scorer(
        predictors,
        options["selection"],
        options["keep"],
        job.threads,
        options["allow_training_events"],
        options["define"],
        options["best"] and Best.model_validate(options["best"]),
        options["event_id"],
    )
    reading = FileOptions(options["tree"], options["columns"], options["skip_lines"])
    friends = list(map(Friend.model_validate, options["friends"]))
    WRITERS[output.suffix[1:]](output, scorer.chunks(file, reading, friends, job.folder))
    n_missing = {feature: count for feature, count in scorer.n_missing.items() if count}
    return Counts(
        scorer.n_events, scorer.n_scored, n_missing, dict(scorer.n_training), n_unseen=dict(scorer.n_unseen)
    )


def apply_to_files(job: Job) -> None:
    predictors = [_load(job, name, leaves) for name, leaves in job.options["models"].items()]
    predictors = at_values(predictors, job.options["parameter"])
    counts = {
        file: _score(job, predictors, file, job.output / f"{i}.{file_format}")
        for i, (file, file_format) in enumerate(job.options["files"].items())
    }
    models = {
        predictor.name: AppliedModel(
            method=predictor.folds[0].method,
            n_folds=len(predictor.folds),
            fold_by=predictor.inputs.fold_by.text if predictor.inputs.fold_by else None,
            averaged=len(predictor.folds) > 1 and not (predictor.inputs.fold_by or predictor.known),
            columns=list(predictor.columns.values()),
            generators=predictor.folds[0].inputs.get("generators"),
        )
        for predictor in predictors
    }
    write_json(job.output / "counts.json", Batch(models, counts))

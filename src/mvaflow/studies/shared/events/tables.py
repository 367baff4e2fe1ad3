"""A study's tables, as a job that reads them finds them."""

from importlib import import_module

from mvaflow.config.event_kinds import EVENT_KINDS
from mvaflow.events.tables import StudyTables
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.events import USED_MODELS


def study_tables(job: Job) -> StudyTables:
    study = EVENT_KINDS[job.options["kind"]].model_validate(job.options["study"])
    if study.used_outputs():
        study = study.with_outputs(import_module(USED_MODELS).output_formulas(job, study))
    may_lack = job.options.get("may_lack_spectators", False)
    return StudyTables(study, job.folder, job.seed, job.threads, job.shards, job.digests, may_lack)

"""Reads, checks, splits and stores a study's events."""

from importlib import import_module

from mvaflow.events.assembly import select_events
from mvaflow.events.storage import save_entries, save_events
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.events import USED_MODELS
from mvaflow.studies.shared.events.subsets import check_parts
from mvaflow.studies.shared.events.tables import study_tables


def prepare_events(job: Job) -> None:
    tables = study_tables(job)
    selected = select_events(tables, job.output)
    if tables.study.used_outputs():
        import_module(USED_MODELS).copy_used_models(job, tables.study)
    save_events(job.output, selected.events, selected.folds, selected.description)
    save_entries(job.output, selected.entries)
    check_parts(job.output)

"""Reads and stores a study's events under each systematic variation."""

from mvaflow.config.variations import Entry, Shift
from mvaflow.events.evaluation_storage import save_variations
from mvaflow.events.storage import load_entries
from mvaflow.events.variations import VariationReader
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.steps import study_tables


def prepare_variations(job: Job) -> None:
    entries = [
        Entry(name, source, Shift.model_validate(shift), samples)
        for name, source, shift, samples in job.options["variations"]
    ]
    stored = load_study_events(job.inputs)
    tables = study_tables(job, spectators=job.options["spectators"])
    reader = VariationReader(tables, stored.events, stored.folds, stored.description)
    save_variations(job.output, reader.read(entries, load_entries(job.inputs["events"])))

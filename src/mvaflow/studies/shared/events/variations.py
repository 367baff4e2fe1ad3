"""Reads and stores a study's events under each systematic variation."""

from collections.abc import Mapping, Sequence
from importlib import import_module

from mvaflow.config.variations import Entry, Shift
from mvaflow.errors import InputError
from mvaflow.events.categories import require_one_category_under
from mvaflow.events.evaluation_storage import save_variations
from mvaflow.events.readings import event_readings
from mvaflow.events.storage import load_entries
from mvaflow.events.tables import StudyTables
from mvaflow.events.variations.joining import VariationReader
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.events import USED_MODELS
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.tables import study_tables


def prepare_variations(job: Job) -> None:
    entries = [
        Entry(name, source, Shift.model_validate(shift), samples)
        for name, source, shift, samples in job.options["variations"]
    ]
    stored = load_study_events(job.inputs)
    tables = study_tables(job)
    _require_known_folds(tables, entries, job.options["without_fold_by"])
    reader = VariationReader(tables, stored.events, stored.folds, stored.description)
    varied = reader.read(entries, load_entries(job.inputs["events"]))
    require_one_category_under(stored.events, varied)
    save_variations(job.output, varied)


def _require_known_folds(
    tables: StudyTables, entries: Sequence[Entry], without_fold_by: Mapping[str, Sequence[str]]
) -> None:
    """Other files may hold the training's collisions with other values. Only `fold_by` knows those."""
    if not without_fold_by:
        return
    readings = event_readings(tables.study)
    replaced = {i: entry.name for entry in entries if entry.shift.has_other_events for i in entry.samples}
    for i, entry in replaced.items():
        contents = set(map(tables.content, readings[i].sample.all_files))
        by_files = (
            name for name, files in without_fold_by.items() if contents & set(map(tables.content, files))
        )
        if name := next(by_files, None) or import_module(USED_MODELS).trained_on(tables, readings[i]):
            raise InputError(
                f"variations.{entry} reads other events in place of some that trained {name}, which "
                f"cannot tell their folds. Give {name} a split.fold_by"
            )

"""Reads and stores the spectators of a study's selected events."""

from importlib import import_module

from mvaflow.events.evaluation_storage import save_spectators
from mvaflow.events.spectators import read_spectators
from mvaflow.events.storage import load_entries
from mvaflow.jsonfiles import read_json, write_json
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.events import USED_MODELS
from mvaflow.studies.shared.events.tables import study_tables


def prepare_spectators(job: Job) -> None:
    folder, tables = job.inputs["events"], study_tables(job)
    features = read_json(folder / "events.json")["features"]
    save_spectators(job.output, read_spectators(tables, load_entries(folder), features))
    # A uniform classifier takes along what it needs to compute a spectator.
    write_json(job.output / "definitions.json", tables.study.stored_definitions())
    if tables.study.used_outputs():
        import_module(USED_MODELS).copy_used_models(job, tables.study)

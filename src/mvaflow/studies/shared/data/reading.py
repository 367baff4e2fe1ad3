"""Reads, selects and checks a study's data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.config.sources import feature_name
from mvaflow.errors import InputError
from mvaflow.events.categories import require_one_category
from mvaflow.events.evaluation_storage import load_spectators
from mvaflow.events.loading import Loader, Origin
from mvaflow.events.sample import Events, Fold
from mvaflow.events.spectators import read_spectators
from mvaflow.events.storage import MATRIX
from mvaflow.events.ties.groups import Groups, find_groups
from mvaflow.events.ties.overlaps import (
    file_numbers,
    first_rows,
    locate_row,
    refuse_merged_files,
    refuse_scattered_candidates,
)
from mvaflow.models.recognition import TrainingMatches, remember_trained
from mvaflow.pipeline.job import Job
from mvaflow.studies.shared.data.stored import (
    Data,
    DataDescription,
    DataSample,
    Siblings,
    save_data,
    save_siblings,
)
from mvaflow.studies.shared.events.inputs import load_study_events
from mvaflow.studies.shared.events.tables import study_tables


def prepare_data(job: Job) -> None:
    simulation = load_study_events({"events": job.inputs["events"]})
    formulas = simulation.description.inputs.features
    spectators = list(load_spectators(job.inputs["spectators"])) if "spectators" in job.inputs else []
    tables = study_tables(job)
    study, loader = tables.study, Loader(tables, job.output / MATRIX, settled=formulas)
    first_row = first_rows(loader.origins)
    x, entries = loader.matrix.mapped(), [origin.entries for origin in loader.origins]
    _refuse_trained(x, simulation.events, job.threads)
    sample = np.repeat(np.arange(len(loader.samples)), [sample.n_events for sample in loader.samples])
    identifiers = {feature_name(t): np.asarray(loader.column("event_id", t)) for t in study.event_id}
    names = tuple(sample.name for sample in loader.samples)
    events = Events(tuple(formulas), x, np.zeros(len(x)), np.ones(len(x)), sample, names, None, identifiers)
    events = replace(events, categorical=simulation.events.categorical)
    require_one_category(replace(events, categories=simulation.events.categories))
    refuse_scattered_candidates(events, loader.origins)
    groups = find_groups(events, loader.origins, first_row, has_target=False)
    _refuse_overlapping_files(groups, loader.origins)
    refuse_merged_files(events, loader.origins)
    description = DataDescription(
        features=list(formulas),
        samples=[DataSample(s.name, s.cut_flow.lines(1.0, s.n_events)) for s in loader.samples],
        has_copies=any(ties.bond == "copies" for ties in groups.ties),
    )
    carried = read_spectators(tables, entries, ()) if study.spectators else {}
    data = Data(
        description,
        x,
        entries=np.concatenate([origin.events for origin in loader.origins]),
        spectators={name: carried[name] for name in spectators if name in carried},
        group=groups.numbers() if groups.ties else None,
        fold_by=loader.column("fold_by"),
    )
    save_data(job.output, data)
    if (is_first := loader.column("siblings", "is_first")) is not None:
        siblings = Siblings(
            np.column_stack([np.asarray(loader.column("siblings", "x", name)) for name in formulas]),
            entries=np.asarray(loader.column("siblings", "entries")),
            collision=np.cumsum(is_first),
            is_selected=np.asarray(loader.column("siblings", "is_selected"), bool),
        )
        save_siblings(job.output, siblings)


def _refuse_trained(x: FloatArray, simulation: Events, threads: int) -> None:
    rows = np.arange(len(simulation.y))
    matches = TrainingMatches(remember_trained(simulation.x, Fold(rows, rows[:0]), simulation.group))
    matches.add(x, threads)
    if matches.count():
        raise InputError(
            "data: some of its events are also among the study's samples, and data are never trained on. "
            "If a background comes from the same files, give the two selections that no event passes both of."
        )


def _refuse_overlapping_files(groups: Groups, origins: Sequence[Origin]) -> None:
    """An event that fired two triggers is in the files of both."""
    file = file_numbers(origins)
    for ties in groups.ties:
        if ties.bond == "copies" and len(pairs := np.flatnonzero(file[ties.earlier] != file[ties.later])):
            first, second = (locate_row(origins, rows[pairs[0]]) for rows in (ties.earlier, ties.later))
            raise InputError(
                f"data: events would count twice, such as the one at {first} and at {second}. List each data "
                "set as a sample, with a selection that rejects the triggers of those before it."
            )

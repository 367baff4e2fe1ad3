"""A study's events, as the steps that evaluate get them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mvaflow.arrays import IntArray
from mvaflow.events.description import EventsDescription
from mvaflow.events.evaluation_storage import load_spectators, load_variations
from mvaflow.events.sample import Events, Fold
from mvaflow.events.storage import load_events, load_folds
from mvaflow.records import read_record
from mvaflow.studies.shared.events.rows import WeightedRows


@dataclass(frozen=True)
class StudyEvents:
    events: Events
    folds: list[Fold]
    description: EventsDescription

    def rows(self, rows: IntArray) -> WeightedRows:
        return WeightedRows(self.events, rows, self.description.fixed_yields)

    @cached_property
    def test(self) -> WeightedRows:
        """The test rows of all folds, fold after fold."""
        tested = [fold.test for fold in self.folds]
        return self.rows(np.concatenate(tested) if len(tested) > 1 else tested[0])


def load_study_events(inputs: Mapping[str, Path]) -> StudyEvents:
    """The events among a job's inputs, with the spectators and the variations if the job takes those."""
    folder = inputs["events"]
    events = load_events(folder)
    if "spectators" in inputs:
        events = replace(events, spectators={**events.spectators, **load_spectators(inputs["spectators"])})
    if "variations" in inputs:
        events = replace(events, variations=load_variations(inputs["variations"]))
    return StudyEvents(events, load_folds(folder), read_record(folder / "events.json", EventsDescription))

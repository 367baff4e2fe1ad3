"""Which files each pass over a study reads, and with what. The plan and the merge both ask here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mvaflow.config.samples import EventOptions
from mvaflow.config.sources import Sample
from mvaflow.config.variations import Entry


@dataclass(frozen=True)
class Reading:
    """One pass over one sample's files."""

    key: str
    """Unique within a step."""
    index: int
    """The sample's position in the study."""
    sample: Sample
    function: str
    """'module:function'. It takes the `StudyTables`, one `Source` and the `arguments`, and yields `storable`
    pieces. It may look at no other file and no other sample, so that shards cannot change a result."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    is_rereading: bool = False
    """Whether its sources come with the entries that the reading of the events has selected."""


def event_readings(study: EventOptions, are_data: bool = False) -> list[Reading]:
    """Without `fold_by`, all elements of a real collision choose its fold, be they selected or not."""
    has_choice = study.for_each and study.split.folds and not study.split.fold_by
    arguments = {"with_siblings": True} if are_data and has_choice else {}
    return [
        Reading(f"events/{index}", index, sample, "mvaflow.events.file_events:read_events", arguments)
        for index, (*_, sample) in enumerate(study.samples())
    ]


def spectator_readings(study: EventOptions) -> list[Reading]:
    return [
        Reading(f"spectators/{index}", index, sample, "mvaflow.events.spectators:read_carried", {}, True)
        for index, (*_, sample) in enumerate(study.samples())
    ]


_VARY = "mvaflow.events.variations.of_file:read_variations"


def variation_readings(study: EventOptions, entries: Sequence[Entry]) -> list[Reading]:
    """Each nominal file is read once, however many entries vary it."""
    readings = []
    for index, (*_, sample) in enumerate(study.samples()):
        shifts = _shifts([e for e in entries if index in e.samples and not e.shift.has_other_events])
        readings.append(Reading(f"variations/{index}", index, sample, _VARY, {"shifts": shifts}, True))
    return readings


def other_readings(study: EventOptions, entry: Entry) -> list[Reading]:
    """Of the files or trees that an entry puts in place of its samples'."""
    shift, samples = entry.shift, [sample for *_, sample in study.samples()]
    is_summed = bool(shift.files) and not shift.yield_ and study.has_yields
    arguments = {"shifts": _shifts([entry]), "are_other_events": True, "is_summed": is_summed}
    return [
        Reading(f"variations/{index}/{entry.name}", index, shift.applied_to(samples[index]), _VARY, arguments)
        for index in (entry.samples if shift.has_other_events else ())
    ]


def _shifts(entries: Sequence[Entry]) -> dict[str, Any]:
    return {e.name: e.shift.model_dump(include={"features", "weight", "weight_factor"}) for e in entries}

"""What events.json tells about a study's events. The report reads it, so this module computes nothing."""

from dataclasses import dataclass, field
from typing import Literal

from mvaflow.metrics.measurement import Measurement

Bond = Literal["entry", "collision", "event_id", "event_number", "shared_values", "copies"]


@dataclass(frozen=True)
class TiedRows:
    """Rows that stay with an earlier row in every split."""

    bond: Bond
    columns: list[str]
    """The columns that they share; none for copies, which share all."""
    n_rows: int

    @property
    def why(self) -> str:
        names = ", ".join(self.columns[:6]) + ", …" * (len(self.columns) > 6)
        return {
            "entry": "the same entry of the same file",
            "collision": "the same event",
            "event_id": f"the same event_id ({names})",
            "event_number": f"the same event number ({names})",
            "shared_values": f"the same event-level values ({names})",
            "copies": "identical features",
        }[self.bond]


@dataclass(frozen=True)
class CutFlowLine:
    """What is left of a sample after a condition."""

    cut: str
    n_events: int
    yield_: float
    """Each collision counts once."""
    n_rows: int | None = None
    """With `for_each` or `best`, the elements or candidates."""


@dataclass(frozen=True)
class DominantEvent:
    """An event that outweighs the rest of its sample in Σw², as one with a faulty weight does."""

    place: str
    weight: float


@dataclass(frozen=True)
class SampleDescription:
    name: str
    side: str
    """Its class, such as "signal" or "background"; "events" in a study without classes."""
    n_events: int
    """Its rows. With `for_each` they are elements, and the cut flow has their collisions."""
    yield_: Measurement
    """The sum of the selected events' weights."""
    normalisation: Literal["yield", "yield_before_selection", "cross_section"] | None
    """The option to which the weights were scaled."""
    effective_events: float
    negative_fraction: float
    """The share of the events whose weight is negative."""
    absent_from: list[str]
    """The parts of the split that hold none of its events."""
    cut_flow: list[CutFlowLine]
    dominant_event: DominantEvent | None = None
    filled: dict[str, int] = field(default_factory=dict)
    """For each column that `fill` stands in for, the number of files that lack it."""
    n_commented_rows: int = 0
    """The lines of its text files that have the form of a row, and were passed over as comments."""

    @property
    def last_weight(self) -> float:
        """The mean weight of the events at the last line of the cut flow that has one, or else 0."""
        lines = [line for line in self.cut_flow if line.n_events and abs(line.yield_) > 0]
        return abs(lines[-1].yield_) / lines[-1].n_events if lines else 0.0


@dataclass(frozen=True)
class LevelCounts:
    """The values of a categorical feature."""

    n_levels: int
    commonest: dict[str, int]
    """With their numbers of events."""
    n_unseen: int
    """The test events whose value no training event of their fold has."""
    merged: list[list[str]]
    """Some of the values that differ only in letter case, and so count as one."""


@dataclass(frozen=True)
class InputsDescription:
    features: dict[str, str]
    """Each feature's formula."""
    fold_by: str | None
    """The formula that gives an event's fold."""
    for_each: str | None = None
    categorical: dict[str, list[str]] = field(default_factory=dict)
    """For each such feature, the values that some fold trains on."""
    generators: list[str | None] = field(default_factory=list)
    """Each sample's generator, or None for one of files. Empty if no sample is generated."""


@dataclass(frozen=True)
class EventsDescription:
    """The part of events.json that the evaluation and the report read."""

    features: list[str]
    two_classes: bool
    weights_are_yields: bool
    has_test_files: bool
    inputs: InputsDescription
    left_out: dict[str, str]
    """The columns that a pattern matched and that are no features, each with the reason."""
    label_names: list[str] | None
    n_train: list[int]
    """By fold."""
    n_test: list[int]
    samples: list[SampleDescription]
    n_missing: dict[str, int]
    """For each feature that has missing values, the number of events."""
    suspect_features: dict[str, str]
    """The features whose names suggest that real data lack them, each with the reason."""
    tied_rows: list[TiedRows] = field(default_factory=list)
    independence: dict[str, float] = field(default_factory=dict)
    """With sWeights: for each feature, the p-value of its independence of the fitted variable."""
    classes: list[str] = field(default_factory=list)
    """The names under the study's `classes`."""
    levels: dict[str, LevelCounts] = field(default_factory=dict)
    """By categorical feature."""

    @property
    def fixed_yields(self) -> list[bool]:
        """By sample: whether its yield was given, and so is free of the sample's fluctuations."""
        return [sample.normalisation == "yield" for sample in self.samples]

"""data.json: the data beside the simulation, without the blind events of either."""

from dataclasses import dataclass

from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.stacks import Stack
from mvaflow.studies.shared.data.stored import DataSample

FILE = "data.json"
VISIBLE = "visible.json"


@dataclass(frozen=True)
class Compared:
    """The distribution of a feature or of a classifier's score."""

    name: str
    is_score: bool
    part: str
    """For a score: the category and the parameter's value, in words. Empty in a study with neither."""
    stack: Stack
    p_value: float
    """Of the shape, for the background alone or with a signal, whichever is higher. NaN for few events."""


@dataclass(frozen=True)
class Region:
    data: int
    backgrounds: dict[str, Measurement]
    """With the simulation's statistical error and the variations."""
    background: Measurement
    signals: dict[str, Measurement]
    is_whole: bool
    """Whether none of its events is blind."""
    quantities: list[Compared]


@dataclass(frozen=True)
class Blind:
    """What the simulation expects of the events that are left out."""

    above: float
    """The s/b above which a bin is signal-rich."""
    signal_share: float
    background_share: float


@dataclass(frozen=True)
class DataComparison:
    blind: Blind | None
    regions: dict[str, Region]
    """The whole selection, and then the regions of the study's template fits."""
    samples: list[DataSample]
    """With their cut flows. Empty while any event is blind, since a total would give their number away."""
    has_copies: bool
    n_unseen: dict[str, int]
    """By categorical feature, the visible events with a value that training never saw."""

"""templates.json: the model that the workspace, the ROOT file and the datacard each spell out."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mvaflow.arrays import FloatArray

SIGNAL_STRENGTH = "mu"


@dataclass(frozen=True)
class Side:
    """A process when one source is off by a standard deviation: its yields are `rate` × `shape`."""

    rate: float
    shape: FloatArray | None = None
    """With the nominal total. None if it is the nominal template."""


@dataclass(frozen=True)
class Effect:
    """What one source of uncertainty does to one process in one channel."""

    up: Side
    down: Side
    noise: list[Literal["rate", "shape"]] = field(default_factory=list)
    """What was taken out, since it could not be told from the simulation's statistical noise."""

    @property
    def has_shape(self) -> bool:
        return self.up.shape is not None or self.down.shape is not None


@dataclass(frozen=True)
class Template:
    is_signal: bool
    counts: FloatArray
    """The expected number of events in each bin. None is negative."""
    variance: FloatArray
    effects: dict[str, Effect]
    """By the name of the source's parameter."""
    factor: str | None
    """The free parameter that multiplies it."""

    def shape(self, side: Side) -> FloatArray:
        return self.counts if side.shape is None else side.shape


@dataclass(frozen=True)
class Repair:
    """A bin whose simulated yield could not be used as it was."""

    bin: int
    """Counted from 1."""
    process: str | None
    """None for the sum of the backgrounds."""
    simulated: float
    used: float


@dataclass(frozen=True)
class Channel:
    region: str
    category: str | None
    edges: FloatArray
    """Folds × edges. The first and the last are NaN where the bins have no end."""
    templates: dict[str, Template]
    """By process. Those without events here are left out."""
    observed: FloatArray | None
    """NaN in a bin that is blind. None if there are no data."""
    repairs: list[Repair]
    outside: tuple[float, float]
    """The signal and the background that are in no bin: beyond the edges, or without a value."""

    def total(self, is_signal: bool) -> tuple[FloatArray, FloatArray]:
        """The yields of the signal or of the background, and their variances."""
        own = [template for template in self.templates.values() if template.is_signal == is_signal]
        nothing = np.zeros(self.edges.shape[1] - 1)
        return sum((each.counts for each in own), nothing), sum((each.variance for each in own), nothing)

    @property
    def is_observed(self) -> bool:
        return self.observed is not None and not np.isnan(self.observed).any()

    @property
    def data(self) -> FloatArray:
        """The files' formats need data, so the expected background stands in for absent and blind ones."""
        background, _ = self.total(False)
        return (
            background
            if self.observed is None
            else np.where(np.isnan(self.observed), background, self.observed)
        )


@dataclass(frozen=True)
class Point:
    """One likelihood."""

    value: float | None
    """That of the study's `parameter`, if it has one."""
    folder: str
    """Where its workspace.json, templates.root and datacard.txt are, within the fit's folder."""
    channels: dict[str, Channel]


@dataclass(frozen=True)
class Templates:
    parameter: str | None
    points: list[Point]
    has_data: bool
    """Whether the data are fitted. If not, the workspaces hold real data only in bins that are not blind."""
    simulation_statistics: bool
    mirrored: list[str]
    """The sources of which only one side was given."""
    subtracted: dict[str, str]
    """For each background with a negative yield, the process whose template it is part of."""
    judged_share: float
    """The share of the simulated events that fill the templates."""
    generators: list[str | None]
    """Each sample's generator, or None for one of files. Empty if no sample is generated."""

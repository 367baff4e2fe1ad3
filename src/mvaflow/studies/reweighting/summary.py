"""What a reweighting stores. "Before" and "after" mean the original without and with the factor."""

from collections.abc import Mapping
from dataclasses import dataclass

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Bounded, Measurement
from mvaflow.metrics.records import Histogram


@dataclass(frozen=True)
class Agreement:
    """Of the original's shape with the target's, in one quantity."""

    chi2: float
    ndf: int
    p_value: float
    distance: float
    """The largest difference between the two cumulative distributions."""


@dataclass(frozen=True)
class QuantityClosure:
    before: Agreement
    after: Agreement


@dataclass(frozen=True)
class Closure:
    auc_before: Bounded
    """Of a classifier between the samples, on events that it never saw. NaN with too few events."""
    auc_after: Bounded
    features: Mapping[str, QuantityClosure]
    spectators: Mapping[str, QuantityClosure]


@dataclass(frozen=True)
class EffectiveEvents:
    before: float
    after: float
    target: float


@dataclass(frozen=True)
class FactorRange:
    """Over the original's events."""

    lowest: float
    median: float
    highest: float
    max_factor: float
    n_at_limit: int


@dataclass(frozen=True)
class Uncovered:
    """A region in which the original has too few events to stand for the target's."""

    where: str
    target_share: Measurement
    """The part of the target's weight that lies there."""
    n_original: int


@dataclass(frozen=True)
class FoldModel:
    is_tilted: bool
    """Whether it has a smooth part."""
    n_trees: int


@dataclass(frozen=True)
class Summary:
    """summary.json."""

    closure: Closure
    effective_events: EffectiveEvents
    total_before: float
    """The sum of the original's weights."""
    total_after: float
    factor: FactorRange
    uncovered: list[Uncovered]
    """The largest first. No event counts in two."""
    folds: list[FoldModel]


@dataclass(frozen=True)
class Shapes:
    edges: FloatArray
    target: Histogram
    before: Histogram
    after: Histogram
    levels: list[str]
    """The bins' names, for a categorical feature."""


@dataclass(frozen=True)
class Curves:
    """curves.json, which the plots draw."""

    features: Mapping[str, Shapes]
    spectators: Mapping[str, Shapes]
    factor_edges: FloatArray
    factor: Histogram
    """Of the original's events, by their weights before."""

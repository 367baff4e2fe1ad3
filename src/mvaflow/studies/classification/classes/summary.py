"""What a study with `classes` stores in summary.json. All figures but the yields are of the test events."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mvaflow.arrays import FloatArray
from mvaflow.jsonfiles import Omitted
from mvaflow.metrics.measurement import Bounded, Measurement
from mvaflow.metrics.records import Doubt, EventCount, ShapeChange
from mvaflow.studies.classification.summary import TrainingAgainstTest


@dataclass(frozen=True, kw_only=True)
class ClassFigures:
    """One class against all the others."""

    efficiency: Bounded
    purity: Bounded
    """Of the events that are assigned to it; NaN if there are none."""
    auc: Bounded
    """Of its probability, with the other classes balanced."""
    overtraining: TrainingAgainstTest
    signal_yield: Omitted[Measurement] = None
    """Its own events that are assigned to it. Like the next, only where the weights are yields."""
    background_yield: Omitted[Measurement] = None
    """Those of other classes."""
    sample_efficiency: Omitted[dict[str, Bounded | None]] = None
    """Only where it has several samples. None for a sample without test events."""
    sculpting: Omitted[dict[str, ShapeChange]] = None
    """By spectator, how its efficiency varies."""


@dataclass(frozen=True)
class Overtraining:
    """The first fold's model, on its training and on its test events."""

    p_value: float
    """The least of the classes', times their number."""
    train_log_loss: float
    test_log_loss: float


@dataclass(frozen=True)
class ClassShifts:
    efficiency: Measurement
    rate: Measurement
    """The relative shift of the class's weight."""


@dataclass(frozen=True)
class Shifts:
    """Varied minus nominal, for the nominal model. A class's rate moves no efficiency."""

    source: str
    error_rate: Measurement
    log_loss: Measurement
    classes: dict[str, ClassShifts]
    confusion: dict[str, dict[str, Measurement]]


@dataclass(frozen=True)
class ShiftSizes:
    """The size of the shifts that one source gives, or that all give."""

    error_rate: float
    log_loss: float
    efficiency: dict[str, float]
    """By class."""


@dataclass(frozen=True)
class SystematicUncertainty(ShiftSizes):
    """The sources in quadrature, less their statistical noise."""

    sources: dict[str, ShiftSizes]


@dataclass(frozen=True)
class Yield(Measurement):
    """A class's number of events among the selected data, with the error from all sources."""

    sources: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Yields:
    counts: dict[str, int]
    """The data that are assigned to each class."""
    yields: dict[str, Yield] | None
    """None if the efficiency matrix does not tell the classes apart."""


@dataclass(frozen=True, kw_only=True)
class BinYields(Yields):
    name: str
    low: Omitted[float] = None
    high: Omitted[float] = None
    mean: Omitted[float] = None
    """Of the variable in the data, or the middle of an empty bin."""


@dataclass(frozen=True, kw_only=True)
class Unfolded(Yields):
    """With bins, the sum of theirs."""

    covariance: FloatArray | None
    doubt: Doubt | None
    bins: Omitted[list[BinYields]] = None


@dataclass(frozen=True, kw_only=True)
class ClassifierSummary:
    error_rate: Bounded
    """Like the next, with the classes balanced."""
    log_loss: Measurement
    classes: dict[str, ClassFigures]
    confusion: dict[str, dict[str, Bounded]]
    """The efficiency matrix: by true class, the share that is assigned to each class."""
    confusion_covariance: FloatArray
    """Of its elements, read line by line."""
    overtraining: Overtraining
    variations: Omitted[dict[str, Shifts]] = None
    systematic_uncertainty: Omitted[SystematicUncertainty] = None
    method: str
    importance: dict[str, Measurement]
    """By feature, the rise in log loss when it is shuffled."""
    info: Mapping[str, Any]
    """Whatever the method tells about the first fold's training."""
    unfolded: Omitted[Unfolded] = None
    categories: Omitted[dict[str, "ClassifierSummary"]] = None
    """The figures within each category. Those above are of all together."""


@dataclass(frozen=True)
class Gap:
    """A classifier's figures minus those of a better one."""

    log_loss: Measurement
    error_rate: Measurement


@dataclass(frozen=True)
class Rank:
    name: str
    behind: dict[str, Gap]


@dataclass(frozen=True)
class DataCount:
    selected: int
    outside: int
    """Those in none of the bins."""
    by: str | None
    """What the bins are of."""


@dataclass(frozen=True)
class Summary:
    classes: list[str]
    classifiers: dict[str, ClassifierSummary]
    """In the config's order."""
    ranking: list[Rank]
    """The lowest log loss first."""
    yields: dict[str, float] | None
    """Those that the simulation expects. None where the weights are not yields."""
    n_folds: int
    test_events: dict[str, EventCount]
    data: Omitted[DataCount] = None

    @property
    def ranked(self) -> dict[str, ClassifierSummary]:
        return {rank.name: self.classifiers[rank.name] for rank in self.ranking}

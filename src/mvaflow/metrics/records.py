"""Results that are stored as they are. Plots and the report read them, so this module computes nothing."""

from dataclasses import dataclass, field

from mvaflow.arrays import FloatArray
from mvaflow.jsonfiles import Omitted
from mvaflow.metrics.measurement import Measurement


@dataclass(frozen=True)
class Histogram:
    """Each bin's share of the weight. The end bins hold the tails, and missing values are left out."""

    share: FloatArray
    error: FloatArray


@dataclass(frozen=True)
class QuotedSignificance(Measurement):
    """The significance with all that is uncertain about b, and without the bias of the plain formula."""

    formula: str
    systematic_uncertainty: float
    """What the declared systematics give b, relative to b."""
    simulation_statistics: bool
    """Whether the value includes the error of b. If not, it is `unlimited_simulation`."""
    unlimited_simulation: Measurement
    """With the declared systematics alone."""
    with_emptied_samples: Omitted[Measurement] = None
    """If σ also held one event of each background sample that the selection has emptied."""


@dataclass(frozen=True)
class CombinedSignificance(Measurement):
    """Of categories that are each counted by themselves, with all that their quoted significances have."""

    formula: str
    left_out: list[str]
    """The categories that add nothing, since no signal or no simulated background passes their cut."""


@dataclass(frozen=True)
class ShapeChange(Measurement):
    """The relative standard deviation of a cut's efficiency over bins of a variable."""

    p_value: float
    """Small if the efficiency depends on the variable."""
    lowest_efficiency: float
    """Of any bin."""
    highest_efficiency: float


@dataclass(frozen=True)
class Overtraining:
    p_value: float
    """One-sided: small if the AUC is higher on training events."""
    signal_p_value: float
    """Two-sided: small if training signal scores higher or lower than test signal."""
    background_p_value: float


@dataclass(frozen=True)
class Doubt:
    """The mean of 1 − a classifier's highest probability."""

    data: float
    excess: Measurement
    """Over that of the simulation, when it has the unfolded yields."""


@dataclass(frozen=True)
class MemberShare:
    """A model's part in a blend."""

    name: str
    weight: float
    loss: float
    """Its own, out of fold."""


@dataclass(frozen=True)
class UniformityCost:
    """What one strength gives on out-of-fold scores of the training events."""

    strength: float
    auc: float
    non_uniformity: Measurement


@dataclass(frozen=True)
class UniformTraining:
    """How a classifier was made uniform."""

    by: str
    strength: float
    costs: list[UniformityCost]
    """By rising strength, from the plain classifier on."""
    detrended: list[str] = field(default_factory=list)
    """The features whose trend with the spectators was taken out."""
    gap: str | None = None
    """Where there is signal and no background, so that flatness is interpolated and cannot be measured."""


@dataclass(frozen=True)
class EventCount:
    rows: int
    effective: float

"""What a classification study stores in curves.json: the numbers behind the plots and the cut explorer."""

from dataclasses import dataclass, field

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.jsonfiles import Omitted
from mvaflow.metrics.measurement import Bounded, Measurement
from mvaflow.metrics.records import Histogram


@dataclass(frozen=True)
class RocPoints:
    signal_efficiency: FloatArray
    background_efficiency: FloatArray
    rejection: FloatArray
    """1 / background efficiency."""
    purity: FloatArray


@dataclass(frozen=True)
class AgainstCut:
    """The figures of merit at about 200 cuts."""

    cuts: FloatArray
    index: int
    """The place of the study's own cut."""
    signal_efficiency: FloatArray
    signal_error: FloatArray
    background_efficiency: FloatArray
    background_error: FloatArray
    purity: FloatArray
    purity_error: FloatArray
    significance: Omitted[FloatArray] = None
    """The quoted one. Only where the weights are yields."""
    background_uncertainty: Omitted[FloatArray] = None
    """The relative uncertainty on b that `significance` includes."""
    significance_error: Omitted[FloatArray] = None

    @property
    def has_enough_background(self) -> BoolArray:
        """The cuts that about ten effective background events pass. Beyond them a curve shows only noise."""
        return self.background_efficiency >= self.background_error * 10**0.5


@dataclass(frozen=True)
class Outputs:
    """The first fold's scores, as a histogram for each class."""

    edges: FloatArray
    cut: float
    train: dict[str, Histogram]
    test: dict[str, Histogram]
    is_logit: bool = False
    """Whether the bins are equal in ln(score/(1 − score)), and not in the score."""


@dataclass(frozen=True)
class Boundary:
    """The scores on a grid in two features, with the others at their medians."""

    features: list[str]
    axes: list[FloatArray]
    scores: FloatArray
    """A row for each value of the second feature."""
    events: dict[str, FloatArray]
    """By class, some training events, with a row for each of the two features."""


@dataclass(frozen=True)
class TradeOff:
    """The relative uncertainties on a counted signal, at each of the cuts in `AgainstCut`."""

    statistical: FloatArray
    systematic: FloatArray
    signal_band: FloatArray
    """The systematic uncertainty on the signal efficiency, as the summary has it for the cut in use."""
    background_band: FloatArray


@dataclass(frozen=True)
class EfficiencyProfile:
    """The efficiency of the class that is to be flat, in bins of one spectator."""

    spectator: str
    places: list[float]
    """Each bin's median."""
    cuts: list[list[Measurement]]
    """For each cut in the summary's `by_efficiency`."""


@dataclass(frozen=True)
class ClassifierCurves:
    roc: RocPoints
    against_cut: AgainstCut
    formula: str
    """That of the significance in `against_cut`."""
    outputs: Outputs
    calibration: list[tuple[float, Bounded]] | None
    """For a probability, the mean score and the fraction of signal in bins of the score."""
    boundary: Boundary | None
    """None where there is only one feature."""
    trade_off: Omitted[TradeOff] = None
    """Only in a study with variations."""
    uniformity: Omitted[list[EfficiencyProfile]] = None
    categories: Omitted[dict[str, "ClassifierCurves"]] = None


@dataclass(frozen=True)
class ClassShape:
    share: FloatArray
    """Each bin's share of the weight."""
    missing: float
    """The share that has no value."""


@dataclass(frozen=True)
class FeatureDistribution:
    name: str
    separation: float
    edges: FloatArray
    shapes: dict[str, ClassShape]
    """By class."""
    levels: list[str] = field(default_factory=list)
    """The bins' names, for a categorical feature."""


@dataclass(frozen=True)
class Features:
    distributions: list[FeatureDistribution]
    correlations: dict[str, FloatArray]
    """By class, a matrix in the order of `distributions`."""


@dataclass(frozen=True)
class Sculpting:
    """The background's distribution in a spectator."""

    name: str
    edges: FloatArray
    before: Histogram
    after: dict[str, Histogram]
    """After each classifier's cut."""
    ratio: dict[str, Histogram]
    """`after` over `before`, with an error that allows for the events that they share."""


@dataclass(frozen=True)
class Curves:
    features: Features
    classifiers: dict[str, ClassifierCurves]
    limit: RocPoints | None
    sculpting: list[Sculpting]
    point: Omitted[str] = None
    """With a parameter, the value to which all of the above belongs."""
    roc_by_point: Omitted[dict[str, dict[str, RocPoints]]] = None

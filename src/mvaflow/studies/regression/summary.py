"""What a regression study stores.

A study goes by relative residuals, r = (estimate − truth)/truth, or by absolute ones, estimate − truth. Their
figures have different keys, so that nobody takes one for the other. The properties give the plots and the
report one name for both. A strictly positive target has the relative figures in either case.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from mvaflow.arrays import FloatArray
from mvaflow.fitting.records import Parameter
from mvaflow.jsonfiles import Omitted
from mvaflow.metrics.measurement import Bounded, Measurement
from mvaflow.metrics.records import EventCount, Histogram


@dataclass(frozen=True)
class RelativeResiduals:
    bias: Measurement
    """The mean of r."""
    resolution: Measurement
    """Its standard deviation."""
    scaled_resolution: Measurement
    """resolution/(1 + bias), which no rescaling of the estimates changes."""

    @property
    def mean(self) -> Measurement:
        return self.bias

    @property
    def spread(self) -> Measurement:
        return self.resolution

    @property
    def comparable_spread(self) -> Measurement:
        return self.scaled_resolution


@dataclass(frozen=True)
class AbsoluteResiduals:
    mean_residual: Measurement
    residual_std: Measurement
    _: KW_ONLY
    bias: Omitted[Measurement] = None
    resolution: Omitted[Measurement] = None
    scaled_resolution: Omitted[Measurement] = None

    @property
    def mean(self) -> Measurement:
        return self.mean_residual

    @property
    def spread(self) -> Measurement:
        return self.residual_std

    @property
    def comparable_spread(self) -> Measurement:
        return self.residual_std


@dataclass(frozen=True)
class BinPlace:
    low: float
    high: float
    centre: float
    """The weighted mean of the binned quantity."""


@dataclass(frozen=True)
class ResidualBin(BinPlace):
    _: KW_ONLY
    corrected_resolution: Omitted[Measurement] = None
    """σ(f|y)/(y·d⟨f|y⟩/dy), in bins of a positive truth."""


@dataclass(frozen=True)
class RelativeBin(RelativeResiduals, ResidualBin):
    """The relative residuals in one bin."""


@dataclass(frozen=True)
class AbsoluteBin(AbsoluteResiduals, ResidualBin):
    """The absolute residuals in one bin."""


Profile = Sequence[RelativeBin | AbsoluteBin]


@dataclass(frozen=True)
class CoverageBin(BinPlace):
    coverage: Bounded


@dataclass(frozen=True)
class IntervalCoverage:
    """How each event's interval does on the test events."""

    level: float
    """The coverage that was promised."""
    coverage: Bounded
    """The share of the events whose interval holds the truth."""
    mean_half_width: Measurement
    """Of the events whose interval is finite."""
    bins: list[CoverageBin]
    """In bins of the estimate."""


@dataclass(frozen=True)
class ResolutionCurve:
    energy: FloatArray
    resolution: FloatArray


@dataclass(frozen=True)
class EnergyFit:
    """The fit of the corrected resolution = a/√E ⊕ b/E ⊕ c."""

    parameters: Mapping[str, Parameter]
    covariance: FloatArray
    chi2: float
    ndf: int
    p_value: float | None
    curve: ResolutionCurve


@dataclass(frozen=True)
class NoEnergyFit:
    failure: str
    """Why there is none."""


@dataclass(frozen=True)
class Threshold:
    """A threshold on a measured value, which truncates the response at low truths."""

    clear_from: float | None
    """The corrected resolution and the energy fit hold the truths from here on. None if too few are clear."""


@dataclass(frozen=True)
class LearningPoint:
    """The first fold's model, trained on so many events and judged on that fold's test events."""

    n_events: int
    merit: Measurement
    excess: Measurement
    """The paired difference from the merit with all training events."""


@dataclass(frozen=True, kw_only=True)
class Shifts:
    """Varied minus nominal under one entry of `variations`, for the figures of the study's kind of residual.

    The errors allow for the events that the two share.
    """

    source: str
    rate: Measurement
    """Of the selected weight, as a share of the nominal one."""
    bias: Omitted[Measurement] = None
    resolution: Omitted[Measurement] = None
    scaled_resolution: Omitted[Measurement] = None
    corrected_resolution: Omitted[Measurement] = None
    mean_residual: Omitted[Measurement] = None
    residual_std: Omitted[Measurement] = None
    rmse: Measurement
    merit_without_strays: Omitted[Measurement] = None
    """If the nominal test events have stray targets, or those of any variation do."""
    coverage: Omitted[Measurement] = None
    bias_in_bins: Omitted[list[Measurement]] = None
    """For each of the regressor's `bins`; and so is `mean_residual_in_bins`."""
    mean_residual_in_bins: Omitted[list[Measurement]] = None


@dataclass(frozen=True, kw_only=True)
class ShiftSizes:
    """An uncertainty on each figure of `Shifts`. One that a variation leaves undefined is null."""

    bias: Omitted[float] = None
    resolution: Omitted[float] = None
    scaled_resolution: Omitted[float] = None
    corrected_resolution: Omitted[float] = None
    mean_residual: Omitted[float] = None
    residual_std: Omitted[float] = None
    rmse: float
    merit_without_strays: Omitted[float] = None
    coverage: Omitted[float] = None
    bias_in_bins: Omitted[list[float]] = None
    mean_residual_in_bins: Omitted[list[float]] = None


@dataclass(frozen=True, kw_only=True)
class SystematicUncertainty(ShiftSizes):
    """The sources in quadrature, without the statistical noise of their shifts."""

    sources: Mapping[str, ShiftSizes]
    """Each as measured: the larger of its two shifts, or its only one."""


@dataclass(frozen=True, kw_only=True)
class RegressorFigures:
    """What is measured of a regressor for either kind of residual."""

    method: str
    rmse: Measurement
    """It has no error if a few events in the tail set it."""
    mean_ratio: Omitted[Measurement] = None
    """⟨estimate⟩/⟨truth⟩, for a positive target."""
    corrected_resolution: Omitted[Measurement] = None
    """With relative residuals, unless the target is too discrete."""
    threshold: Omitted[Threshold] = None
    separate_values: Omitted[int] = None
    """The number of the target's values, if they lie so far apart that the regressor can round to them."""
    merit_without_strays: Omitted[Measurement] = None
    """If the test sample has stray targets."""
    share_outside: Omitted[float] = None
    """Of the test events, beyond the training range."""
    bins: Profile
    """In bins of the truth."""
    energy_fit: Omitted[EnergyFit | NoEnergyFit] = None
    on_training_events: Measurement
    """The merit of the first fold's model on its own training events."""
    info: Mapping[str, Any]
    """What the method tells about its training."""
    learning_curve: Omitted[list[LearningPoint]] = None
    interval: Omitted[IntervalCoverage] = None
    variations: Omitted[Mapping[str, Shifts]] = None
    systematic_uncertainty: Omitted[SystematicUncertainty] = None


@dataclass(frozen=True)
class RelativeFigures(RegressorFigures, RelativeResiduals):
    half_width: Measurement
    """Half the distance between the 16% and the 84% quantile of r."""

    @property
    def central_half_width(self) -> Measurement:
        return self.half_width

    @property
    def merit(self) -> Measurement:
        return self.merit_without_strays or self.scaled_resolution


@dataclass(frozen=True)
class AbsoluteFigures(RegressorFigures, AbsoluteResiduals):
    residual_half_width: Measurement
    half_width: Omitted[Measurement] = None

    @property
    def central_half_width(self) -> Measurement:
        return self.residual_half_width

    @property
    def merit(self) -> Measurement:
        return self.merit_without_strays or self.rmse


TestedRegressor = RelativeFigures | AbsoluteFigures


@dataclass(frozen=True)
class RegressorRank:
    name: str
    behind_best: Measurement
    """The paired difference of its merit from the best one."""


@dataclass(frozen=True)
class OneTarget:
    """summary.json, where `target` is no list."""

    regressors: Mapping[str, TestedRegressor]
    ranking: list[RegressorRank]
    """The best first. An undefined merit comes last."""
    residuals: Literal["relative", "absolute"]
    n_folds: int
    test_events: EventCount
    stray_targets: int = 0
    """Test events that the ranking and the corrected resolution leave out."""

    @property
    def is_relative(self) -> bool:
        return self.residuals == "relative"


@dataclass(frozen=True)
class RegressorOfTargets:
    method: str
    targets: Mapping[str, TestedRegressor]
    residual_correlations: Mapping[str, Mapping[str, Measurement]]
    """By one target and then by another, each with its own kind of residual."""


@dataclass(frozen=True)
class TargetRanking:
    """As in `OneTarget`."""

    ranking: list[RegressorRank]
    residuals: Literal["relative", "absolute"]
    stray_targets: int


@dataclass(frozen=True)
class SeveralTargets:
    """summary.json, where `target` is a list."""

    regressors: Mapping[str, RegressorOfTargets]
    targets: Mapping[str, TargetRanking]
    n_folds: int
    test_events: EventCount

    def of(self, target: str) -> OneTarget:
        regressors = {name: found.targets[target] for name, found in self.regressors.items()}
        own = vars(self.targets[target])
        return OneTarget(regressors, n_folds=self.n_folds, test_events=self.test_events, **own)


Summary = OneTarget | SeveralTargets


@dataclass(frozen=True)
class EstimatePlanes:
    """Estimate against truth, with the same edges on both axes."""

    edges: FloatArray
    logarithmic: bool
    share: Mapping[str, FloatArray]
    """For each regressor, the share of the weight in each cell: estimate × truth."""


@dataclass(frozen=True)
class ResidualHistograms:
    edges: FloatArray
    histograms: Mapping[str, Histogram]


@dataclass(frozen=True)
class Curves:
    """curves.json, which the plots draw. Where `target` is a list, it has one for each target."""

    plane: EstimatePlanes
    residuals: ResidualHistograms
    profiles: Mapping[str, Mapping[str, Profile]]
    """By the binned feature or spectator, and then by the regressor."""

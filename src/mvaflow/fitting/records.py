"""The numbers that a fit gives, without the means to compute more. Stored results are read back as these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.jsonfiles import plain
from mvaflow.metrics.measurement import Bounded, Measurement

SourceKind = Literal["relative", "formula", "asymmetric", "evened"]
"""How a source of uncertainty is treated. An evened one is asymmetric, but counts with its mean size."""


Side = Literal["lower", "upper"]
Resemblance = Literal["counts", "relative", "normalisation"]
"""What errors that were given as numbers look like, if they seem to be made from the measured values."""

TIE = 0.01
"""Another minimum must be lower by this much in χ² to replace the one that the start leads to."""
CLOSE = 9.0
"""Another minimum is listed if its χ² is higher by less than this, which is three standard deviations."""


@dataclass(frozen=True)
class FitRecord:
    """What every fit gives."""

    parameters: Mapping[str, Measurement]
    covariance: FloatArray
    """In the order of `parameters`."""
    correlation: FloatArray
    """NaN for a parameter without variance."""
    chi2: float
    ndf: int
    p_value: float | None
    """P(χ² ≥ chi2); None where there is nothing to test."""

    def public_fields(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if not f.name.startswith("_")}

    def summary(self) -> dict[str, Any]:
        """The result as JSON types, with None for a number that is not defined."""
        return {name: plain(value) for name, value in self.public_fields().items()}


@dataclass(frozen=True)
class AverageRecord(FitRecord):
    """`parameters` holds the average of each observable, with an interval if an error is asymmetric."""

    parameters: Mapping[str, Bounded | Measurement]
    weights: Mapping[str, FloatArray]
    """For each observable, the weight of every measurement in its average."""
    pulls: FloatArray
    """(measurement − average)/√(σ² − σ²(average))."""
    total_errors: FloatArray
    """σ of each measurement."""
    input_correlation: FloatArray | None
    """The measurements' total correlation matrix; None if they are independent."""
    breakdown: Mapping[str, Mapping[str, float]]
    """For each observable, the error √(wᵀVₛw) from each source; negative where wᵀVₛw is."""
    stat_syst: Mapping[str, Mapping[Literal["stat", "syst"], float]]
    """For each observable, the sources summed as 'stat' and 'syst'; empty if none is statistical."""
    statistical_errors: FloatArray | None
    systematic_errors: FloatArray | None
    """The two parts of each measurement's σ."""
    scale_factor: float | None
    """The Particle Data Group's S, at least 1. It is not applied to any error."""
    used_for_scale_factor: BoolArray
    source_errors: Mapping[str, FloatArray] = field(default_factory=dict, kw_only=True)
    """Each source's error on each measurement, at the average."""
    source_kinds: Mapping[SourceKind, Sequence[str]] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True)
class Parameter(Bounded):
    """`low` and `high` are where the profile χ² has risen by 1, unless a bound comes first.

    `error` is parabolic; for a parameter on a bound, it is the length of the one-sided interval.
    """

    at_bound: Side | None = None
    fixed: bool = False
    derived: bool = False


@dataclass(frozen=True)
class OtherMinimum:
    """A local minimum of χ² that is nearly as low as the fit's."""

    parameters: Mapping[str, float]
    delta_chi2: float


@dataclass(frozen=True)
class CurveFitRecord(FitRecord):
    """What a curve fit gives, but for the numbers of each point."""

    parameters: Mapping[str, Parameter]
    """The model's parameters, and then the derived quantities."""
    residual_sd: float | None
    """√(RSS/ndf), if it stands in for errors that were not given. `chi2` is then the RSS."""
    restarted: bool
    """Whether the minimum was found from another start than the given one."""
    objective: Literal["chi2", "poisson"] = field(default="chi2", kw_only=True)
    """For the Poisson likelihood, `chi2` is −2 ln of its ratio to that of a model that meets every count."""
    errors_follow_curve: bool = field(default=False, kw_only=True)
    """Whether the errors in χ² depend on the true values, and so were evaluated at the fitted curve."""
    errors_resemble: Resemblance | None = field(default=None, kw_only=True)
    source_kinds: Mapping[SourceKind, Sequence[str]] = field(default_factory=dict, kw_only=True)
    breakdown: Mapping[str, Mapping[str, float]] = field(default_factory=dict, kw_only=True)
    """For each parameter, its error from each named source."""
    other_minima: Sequence[OtherMinimum] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class ConstrainedFitRecord(FitRecord):
    """`parameters` holds the measured quantities, then the unmeasured, then the derived ones."""

    parameters: Mapping[str, Parameter | Measurement]
    """A quantity with a profile interval is a `Parameter`."""
    measured: Mapping[str, Measurement]
    """The measurements before the fit."""
    pulls: Mapping[str, float | None]
    """(fitted − measured)/√(V − U), with the linearised U; None where V − U vanishes."""
    multipliers: Sequence[Measurement]
    """λ of each constraint c = left − right, in ℒ = χ² + Σ λc."""
    full_covariance: FloatArray
    """U of the parameters followed by the multipliers."""
    restarted: bool = field(default=False, kw_only=True)
    """Whether the minimum was found from another start than the given one."""
    other_minima: Sequence[OtherMinimum] = field(default=(), kw_only=True)

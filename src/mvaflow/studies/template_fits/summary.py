"""What a template fit stores."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

from mvaflow.arrays import FloatArray
from mvaflow.fitting.histfactory.records import (
    ClsScan,
    Expected,
    FittedParameter,
    GoodnessOfFit,
    Impact,
    Observed,
    ProfileScan,
    ToyTests,
    Yields,
)
from mvaflow.jsonfiles import Omitted

DETAILS = "fits.json"
_Tests = TypeVar("_Tests", Expected, Observed)


@dataclass(frozen=True)
class FitSummary:
    """The results of one likelihood. `expected` and `observed` are asymptotic."""

    poi: str
    """The name of the signal strength μ."""
    parameters: dict[str, FittedParameter]
    """While blind, of the fit to the Asimov data for μ = 1."""
    statistical_interval: tuple[float, float]
    """Of μ, with the constrained parameters held at their fitted values."""
    expected: Expected
    observed: Observed | None
    """None while blind."""
    goodness_of_fit: GoodnessOfFit | None
    impacts: dict[str, Impact]
    remarks: list[str]
    """What had to be assumed about the workspace."""
    toys: Omitted[ToyTests] = None
    rich_background: Omitted[float] = None
    """The background that the signal-rich bins expect, if it is too small for the asymptotic formulas."""

    @property
    def mu(self) -> FittedParameter:
        return self.parameters[self.poi]

    @property
    def quoted(self) -> tuple[Expected, Observed | None]:
        """Those of the toys, if they ran. A significance beyond their reach is the asymptotic one."""
        if not (toys := self.toys):
            return self.expected, self.observed
        observed = toys.observed and self.observed and _within_reach(toys.observed, self.observed)
        return _within_reach(toys.expected, self.expected), observed


def _within_reach(toys: _Tests, asymptotic: _Tests) -> _Tests:
    return toys if math.isfinite(toys.significance) else replace(toys, significance=asymptotic.significance)


@dataclass(frozen=True)
class ScanSummary:
    """The fits of a study that has a `parameter`."""

    parameter_name: str
    parameter: dict[str, FitSummary]
    """By its value."""


Summary = FitSummary | ScanSummary
"""summary.json."""


def fits_in(summary: Summary) -> dict[str, FitSummary]:
    """By the parameter's value, which is '' if there is no parameter."""
    return summary.parameter if isinstance(summary, ScanSummary) else {"": summary}


@dataclass(frozen=True)
class Details:
    """What the plots of one likelihood show. fits.json has these under the keys of `fits_in`."""

    data: dict[str, FloatArray] | None
    """By channel. None while blind."""
    signals: list[str]
    """The samples that μ multiplies."""
    prefit: dict[str, Yields]
    postfit: dict[str, Yields]
    correlated: list[str]
    """The fitted parameters, without those of single bins that have no impact listed."""
    correlation: FloatArray
    profile: ProfileScan
    cls: ClsScan

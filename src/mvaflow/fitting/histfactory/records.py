"""The numbers that a workspace's fit gives. Stored results are read back as these."""

from collections.abc import Mapping
from dataclasses import dataclass

from mvaflow.arrays import FloatArray
from mvaflow.fitting.records import Parameter
from mvaflow.metrics.measurement import Measurement

EXCLUDED = 0.05
"""The CLs below which a signal is excluded, at 95% confidence."""
MEDIAN = 2
"""Its place among the five expected numbers."""


@dataclass(frozen=True)
class FittedParameter(Parameter):
    """A normfactor has a profile interval. For the others, `low` and `high` are value ∓ error."""

    kind: str = "normfactor"
    pull: Measurement | None = None
    """(value − nominal)/σ and error/σ, where σ is the width of its constraint. None if it has none."""


@dataclass(frozen=True)
class Expected:
    significance: float
    """The median if μ = 1."""
    upper_limit: list[float]
    """On μ, if there is no signal: from −2σ to +2σ."""
    cls: list[float]
    """At μ = 1, if there is no signal: from −2σ to +2σ."""


@dataclass(frozen=True)
class Observed:
    significance: float
    upper_limit: float
    cls: float


@dataclass(frozen=True)
class Impact:
    """How far μ moves if a parameter is held one error above or below its fitted value."""

    up: float
    down: float
    prefit_up: float | None
    """The same for the width of its constraint. None if it has none."""
    prefit_down: float | None


@dataclass(frozen=True)
class GoodnessOfFit:
    chi2: float
    """−2 ln of the likelihood's ratio to that of a model that meets every count."""
    ndf: int
    p_value: float | None


@dataclass(frozen=True)
class Yields:
    """What one channel expects in each bin."""

    samples: Mapping[str, FloatArray]
    error: FloatArray
    """Of their sum."""
    total: Measurement
    """Of all samples and bins."""


@dataclass(frozen=True)
class ProfileScan:
    mu: FloatArray
    delta_chi2: FloatArray
    statistical: FloatArray
    """With the constrained parameters held at their fitted values."""


@dataclass(frozen=True)
class ClsScan:
    mu: FloatArray
    expected: FloatArray
    """Five rows, from −2σ to +2σ."""
    observed: FloatArray | None


@dataclass(frozen=True)
class ToyErrors:
    """The standard deviations that come from the limited number of toys."""

    expected: Expected
    observed: Observed | None


@dataclass(frozen=True)
class ToyTests:
    """A significance is infinite if no toy of the background reaches it."""

    n_toys: int
    """For each hypothesis."""
    n_failed: int
    """Of all fits."""
    expected: Expected
    observed: Observed | None
    errors: ToyErrors
    highest_significance: float
    """That of a single toy."""
    scan: ClsScan

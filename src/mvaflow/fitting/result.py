"""What every fit returns."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy.special import chdtrc

from mvaflow.arrays import FloatArray
from mvaflow.jsonfiles import plain
from mvaflow.metrics.measurement import Measurement

# Below this share of the measurement's variance, a residual's variance is rounding.
_VANISHING = 1e-12


@dataclass(frozen=True)
class FitResult:
    parameters: Mapping[str, Measurement]
    covariance: FloatArray
    """In the order of `parameters`."""
    chi2: float
    ndf: int
    p_value: float | None
    """P(χ² ≥ chi2); None where there is nothing to test."""

    def summary(self) -> dict[str, Any]:
        """The result as JSON types, with None for a number that is not defined."""
        public = (field.name for field in fields(self) if not field.name.startswith("_"))
        return {
            **{name: plain(getattr(self, name)) for name in public},
            "correlation": plain(self.correlation),
        }

    @property
    def correlation(self) -> FloatArray:
        """NaN for a parameter without variance."""
        errors = np.sqrt(np.diag(self.covariance))
        errors = np.where(errors > 0, errors, np.nan)
        return np.clip(self.covariance / errors / errors[:, None], -1, 1)


def p_value(chi2: float, ndf: int) -> float | None:
    return float(chdtrc(ndf, chi2)) if ndf else None


def measurements(names: Any, values: FloatArray, errors: FloatArray) -> dict[str, Measurement]:
    return {name: Measurement(float(v), float(e)) for name, v, e in zip(names, values, errors, strict=True)}


def pulls(residual: FloatArray, residual_variance: FloatArray, variance: FloatArray) -> FloatArray:
    """residual/√(V − U), which has unit variance; NaN where V − U vanishes against the measurement's V."""
    return residual / np.sqrt(np.where(residual_variance > _VANISHING * variance, residual_variance, np.nan))

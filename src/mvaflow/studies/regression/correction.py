"""A regressor's corrected resolution: overall and in bins of the truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray, thinned
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.residuals import Bin
from mvaflow.metrics.response import Response
from mvaflow.metrics.sampling import Sampling

_ENOUGH_FOR_A_CORRELATION = 200_000


@dataclass(frozen=True)
class CorrectedResolution:
    overall: Measurement | None
    """None unless the response rises throughout."""
    bins: list[Measurement]
    covariance: FloatArray
    """Of the bins, whose slopes come from one curve."""


def corrected_resolution(
    estimate: FloatArray, truth: FloatArray, sampling: Sampling, bins: Sequence[Bin], relative: bool
) -> CorrectedResolution:
    response = Response.fit(estimate, truth, sampling.weight, relative)
    measured, terms = [], []
    for cell in bins:
        found = response.corrected_resolution(cell.rows)
        measured.append(found.measure(sampling))
        some = thinned(sampling.terms(found.influence), _ENOUGH_FOR_A_CORRELATION)
        terms.append(some * (measured[-1].error / (np.linalg.norm(some) or 1.0)))
    overall = response.overall_resolution().measure(sampling)
    return CorrectedResolution(
        overall if math.isfinite(overall.value) else None, measured, np.inner(terms, terms)
    )

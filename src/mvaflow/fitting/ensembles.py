"""The distributions of what many fits give, against those that theory expects."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import chdtr, chdtri, kolmogorov, ndtr

from mvaflow.arrays import FloatArray
from mvaflow.fitting.ensemble_records import Chi2Distribution, CountHistogram, PullDistribution
from mvaflow.metrics.measurement import Measurement


def mean(sample: FloatArray) -> Measurement | None:
    if len(sample) < 2:
        return None
    return Measurement(float(sample.mean()), float(sample.std(ddof=1)) / math.sqrt(len(sample)))


def width(sample: FloatArray) -> Measurement | None:
    """The standard deviation s, with the error s·√((kurtosis − 1)/4n), which assumes no Gaussian."""
    if len(sample) < 2:
        return None
    deviation = float(sample.std(ddof=1))
    squares = ((sample - sample.mean()) / (deviation or 1)) ** 2
    return Measurement(deviation, deviation * math.sqrt(squares.var() / (4 * len(sample))))


def histogram(
    sample: FloatArray, edges: FloatArray, cdf: Callable[[FloatArray], FloatArray]
) -> CountHistogram:
    """Counts, and those that `cdf` expects. The outer bins hold what lies beyond them."""
    counts, _ = np.histogram(np.clip(sample, edges[0], edges[-1]), edges)
    expected = len(sample) * np.diff(cdf(edges[1:-1]), prepend=0, append=1)
    return CountHistogram(edges, counts, expected)


def pull_distribution(pull: FloatArray, cdf: Callable[[FloatArray], FloatArray] = ndtr) -> PullDistribution:
    return PullDistribution(mean(pull), width(pull), histogram(pull, np.linspace(-5, 5, 41), cdf))


def chi2_distribution(chi2: FloatArray, ndf: int) -> Chi2Distribution | None:
    """The χ² values against the χ² distribution, with Kolmogorov's test in Stephens's approximation."""
    n = len(chi2)
    if not ndf or n < 2:
        return None
    below = np.sort(chdtr(ndf, chi2))
    distance = np.abs(below - (np.arange(n) + 0.5) / n).max() + 0.5 / n
    edges = np.linspace(chdtri(ndf, 1 - 1e-4) if ndf > 10 else 0, chdtri(ndf, 1e-4), 41)
    return Chi2Distribution(
        mean=mean(chi2),
        ks_p_value=float(kolmogorov((math.sqrt(n) + 0.12 + 0.11 / math.sqrt(n)) * distance)),
        histogram=histogram(chi2, edges, lambda x: chdtr(ndf, x)),
        p_values=histogram(1 - below, np.linspace(0, 1, 21), lambda x: x),
    )

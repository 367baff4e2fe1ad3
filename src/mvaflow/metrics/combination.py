"""The significance of several categories, each of which is counted by itself."""

from collections.abc import Sequence

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Measurement

_STEP = 0.1
"""For numerical derivatives, in units of an error."""


def combined_significance(
    formula: str,
    signal: Sequence[Measurement],
    background: Sequence[Measurement],
    own: Sequence[Measurement],
    shifts: FloatArray,
    simulation_statistics: bool,
) -> Measurement:
    """The categories' `own` significances in quadrature, corrected for the systematics that they share.

    `shifts` are categories × sources: the relative change of b, with its sign. The correction is the ratio
    of the significances with each source moving all categories at once, and with each moving by itself.
    Every s and b must be positive.
    """
    values, errors = np.array([(m.value, m.error) for m in (*signal, *background)]).T
    z, z_errors = np.array([(m.value, m.error) for m in own]).T
    statistical = (errors / values)[len(z) :] * simulation_statistics
    shared = np.hstack([np.diag(statistical), shifts])
    apart = np.diag(np.linalg.norm(shared, axis=1))

    def with_variance(relative: FloatArray) -> tuple[float, float]:
        def at(point: FloatArray) -> float:
            return _significance(formula, point[: len(z)], point[len(z) :], relative)

        steps = _STEP * np.diag(np.minimum(errors, values))
        slopes = [(at(values + step) - at(values - step)) / (2 * _STEP) for step in steps]
        return at(values), float(np.square(slopes * np.maximum(errors / values, 1)).sum())

    (joint, joint_variance), (alone, alone_variance) = map(with_variance, (shared, apart))
    if not (total := float(np.linalg.norm(z))) or not alone:
        return Measurement(0.0, float(np.linalg.norm(z_errors)))
    ratio = joint / alone
    # What the categories' own errors hold beyond those of s and b, such as the systematics' error, stays.
    variance = ratio**2 * (np.square(z * z_errors / total).sum() - alone_variance) + joint_variance
    return Measurement(ratio * total, float(np.sqrt(max(variance, joint_variance * (total / alone) ** 2))))


def _significance(formula: str, s: FloatArray, b: FloatArray, relative: FloatArray) -> float:
    """`relative` is categories × independent sources of uncertainty on b."""
    if formula == "asimov":
        return _profiled(s, b, relative)
    absolute = relative * b[:, None]
    covariance = np.diag(b + s * (formula == "s/sqrt(s+b)")) + absolute @ absolute.T
    return float(np.sqrt(s @ np.linalg.solve(covariance, s)))


def _profiled(s: FloatArray, b: FloatArray, relative: FloatArray) -> float:
    """Z² = min over θ of 2Σ[n ln(n/ν) − n + ν] + θ², with n = s + b and ν = b·exp(relative·θ)."""
    n, theta = s + b, np.zeros(relative.shape[1])

    def statistic(at: FloatArray) -> float:
        t = relative @ at - np.log1p(s / b)  # ln(ν/n)
        with np.errstate(over="ignore"):
            return float(2 * n @ (np.expm1(t) - t) + at @ at)

    least = statistic(theta)
    for _ in range(200):  # Newton's method on a convex function.
        expected = b * np.exp(relative @ theta)
        curvature = (relative.T * expected) @ relative + np.eye(len(theta))
        step = np.linalg.solve(curvature, relative.T @ (n - expected) - theta)
        while statistic(theta + step) > least and abs(step).max() > 1e-15:
            step /= 2
        if not (lower := statistic(theta + step)) < least * (1 - 1e-13):
            break
        theta, least = theta + step, lower
    return float(np.sqrt(max(least, 0.0)))

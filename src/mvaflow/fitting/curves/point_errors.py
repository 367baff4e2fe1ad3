"""Errors that depend on the true values, which a fit evaluates at its own curve.

Evaluated at the measured values, they give a point that fluctuates down more weight than one that fluctuates
up, and so bias the fit.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.covariance import Covariance
from mvaflow.fitting.curves.chi_square import ChiSquare, CovarianceAt
from mvaflow.fitting.curves.minimum import minimise
from mvaflow.fitting.curves.search import Lowest
from mvaflow.fitting.error_patterns import error_pattern
from mvaflow.fitting.records import Resemblance

_MAX_ITERATIONS = 100


def are_counts(y: FloatArray, sigma_at: Callable[[FloatArray], FloatArray]) -> bool:
    """Whether y is whole and not negative, and its error the root of its true value."""
    true = np.tile([0.013, 0.37, 2.9, 1234.5, 7e8], (len(y), 1))
    whole = (y >= 0).all() and (y == np.rint(y)).all()
    return bool(whole and np.allclose(sigma_at(true), np.sqrt(true), rtol=1e-12, atol=0))


def covariance_at_values(sigma_at: Callable[[FloatArray], FloatArray]) -> CovarianceAt:
    return lambda true, measured: np.broadcast_to(sigma_at(true) ** 2, true.shape)


def _errors_at(
    covariance_at: CovarianceAt, true: FloatArray, y: FloatArray, labels: Sequence[str]
) -> Covariance:
    covariance = covariance_at(true[:, None], y[:, None])[..., 0]
    variances = covariance if covariance.ndim == 1 else np.diag(covariance)
    if (bad := np.flatnonzero(~(np.isfinite(variances) & (variances > 0)))).size:
        raise InputError(
            f"the error of {labels[bad[0]]} is {np.sqrt(variances[bad[0]]):g} where its true value is "
            f"{true[bad[0]]:g}, and must be above zero. Errors that depend on y are evaluated at the fitted "
            "curve: keep the model away from such values, or give the errors a floor"
        )
    if covariance.ndim == 1:
        return Covariance(np.sqrt(variances))
    return Covariance.from_matrix(covariance, "the total covariance", labels)


def first_errors(covariance_at: CovarianceAt, y: FloatArray, labels: Sequence[str]) -> Covariance:
    """The errors at the measured values, or at a typical one where those give none or hardly any."""
    covariance = covariance_at(y[:, None], y[:, None])[..., 0]
    variances = covariance if covariance.ndim == 1 else np.diag(covariance)
    usable = np.isfinite(variances) & (variances > 0)
    typical = np.percentile(np.abs(y[usable]), 10) if usable.any() else 1.0
    return _errors_at(covariance_at, np.where(usable, y, typical), y, labels)


def settle(lowest: Lowest, labels: Sequence[str]) -> Lowest:
    """Evaluates the errors at the curve and fits again, until they stay as they are."""
    problem, minimum = lowest.problem, lowest.minimum
    assert isinstance(problem, ChiSquare) and problem.covariance_at is not None
    covariance_at, y = problem.covariance_at, problem.observed[: problem.n_points, 0]
    true = problem.true_y(minimum.theta.astype(float), problem.observed)[:, 0]
    relaxation, previous = 1.0, np.inf
    for _ in range(_MAX_ITERATIONS):
        problem = replace(problem, y_errors=_errors_at(covariance_at, true, y, labels))
        minimum = minimise(problem, minimum.theta.astype(float), True)
        if minimum.failure:
            raise InputError(minimum.failure)
        change = problem.true_y(minimum.theta, problem.observed)[:, 0] - true
        size = np.max(np.abs(change) / (problem.y_errors.errors + 1e-6 * np.abs(true)))
        if size < 1e-7 or previous <= size < 1e-4:
            return replace(lowest, problem=problem, minimum=minimum)
        # The plain iteration can swing between two curves.
        relaxation = max(relaxation / 2, 0.1) if size > 0.7 * previous else relaxation
        true, previous = true + relaxation * change, size
    raise InputError(
        "the fit did not converge: its errors depend on the curve, and the two would not settle together. "
        "The model may not describe the points"
    )


def resemblance(y: FloatArray, errors: Covariance) -> Resemblance | None:
    """What errors that were given as numbers look like, if they seem to be made from the measured values."""
    used = (y != 0) & (errors.errors > 0)
    size, sigma = np.abs(y[used]), errors.errors[used]
    if len(size) < 3:
        return None
    if (pattern := error_pattern(size, sigma)) == "counts":
        return pattern
    if errors.factor is not None:
        pairs = np.triu_indices(len(size), 1)
        matrix = errors.values[used][:, used]
        if (matrix[pairs] > 0).all() and error_pattern(
            np.outer(size, size)[pairs], matrix[pairs]
        ) == "relative":
            return "normalisation"
    return pattern

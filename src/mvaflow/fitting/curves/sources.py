"""Named sources of uncertainty in a curve fit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mvaflow.arrays import as_floats
from mvaflow.errors import InputError
from mvaflow.fitting.curves.chi_square import ChiSquare
from mvaflow.fitting.curves.result import CurveFitResult
from mvaflow.fitting.derived import DerivedProfile
from mvaflow.fitting.sources import ErrorSources, Source, signed_root


def all_sources(sources: Mapping[str, Source], sigma: Any, covariance: Any) -> dict[str, Source]:
    """With `sigma` or `covariance`, if one is given too, as a first source of that name."""
    first = {}
    if sigma is not None:
        first["sigma"] = Source(sigma)
    elif callable(covariance):
        raise InputError("a covariance that is a function cannot be combined with sources; add them to it")
    elif covariance is not None:
        errors = np.sqrt(np.diag(as_floats(covariance)))
        first["covariance"] = Source(errors, as_floats(covariance) / errors / errors[:, None])
    for name in first.keys() & sources.keys():
        raise InputError(f"{name} is given beside sources, so no source may have that name")
    return {**first, **sources}


def with_breakdown(result: CurveFitResult, sources: ErrorSources) -> CurveFitResult:
    """Adds each quantity's error √(wᵀVₛw) from each source, where w is its response to the points."""
    profiler, result = result._profiler, replace(result, source_kinds=sources.kinds)
    problem, theta = profiler.problem, profiler.theta
    assert isinstance(problem, ChiSquare)
    # With errors on x or on a bound, the errors are not a linear response to y.
    if problem.x_errors or any(parameter.at_bound for parameter in result.parameters.values()):
        return result
    names = [name for name, parameter in result.parameters.items() if not parameter.fixed]
    rows = np.array([DerivedProfile(profiler, result._reported[name]).root for name in names])
    jacobian = problem.linearise(theta)[:-1, : problem.n_points, 0]
    weights = problem.y_errors.weigh(jacobian.T @ profiler.root[:, :, 0] @ rows.T).T
    variances = sources.breakdown(problem.true_y(theta, problem.observed), weights)
    totals = np.sum(list(variances.values()), axis=0)
    breakdown = {
        name: {source: signed_root(each[i], totals[i]) for source, each in variances.items()}
        for i, name in enumerate(names)
    }
    return replace(result, breakdown=breakdown)

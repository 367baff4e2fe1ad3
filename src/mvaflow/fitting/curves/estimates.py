"""From the minimum of a curve fit to its result: errors, intervals, derived quantities and pulls."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.algebra import dependent_columns, inverse, row_norms, triangle
from mvaflow.fitting.bounds import inward_steps
from mvaflow.fitting.curves.chi_square import ChiSquare
from mvaflow.fitting.curves.minimum import not_finite, undetermined
from mvaflow.fitting.curves.poisson import Poisson
from mvaflow.fitting.curves.problem import CurveProblem
from mvaflow.fitting.curves.result import CurveFitResult, band
from mvaflow.fitting.curves.search import Lowest
from mvaflow.fitting.derived import DerivedProfile
from mvaflow.fitting.descent import MARGIN
from mvaflow.fitting.profiles import Profiler
from mvaflow.fitting.records import OtherMinimum, Parameter, Resemblance
from mvaflow.fitting.result import correlation, p_value, pulls
from mvaflow.formulas import Formula


def estimates(
    lowest: Lowest,
    model: Formula,
    reported: Mapping[str, Formula],
    errors_known: bool,
    errors_resemble: Resemblance | None,
) -> CurveFitResult:
    """`reported` gives each parameter and derived quantity as a formula of those that were fitted."""
    problem, minimum = lowest.problem, lowest.minimum
    if not np.isfinite(minimum.chi2):
        raise InputError(not_finite(problem, minimum.theta))
    ndf, theta = problem.ndf, minimum.theta.astype(float)
    sigma = 1.0 if errors_known else np.sqrt(minimum.chi2 / ndf) if ndf else np.nan
    steps = inward_steps(problem, theta, minimum.at_bound & (not problem.linear.all()), sigma)[:, 0]
    secants = {name: step for name, step in zip(problem.names, steps, strict=True) if step}
    columns = replace(problem, secants=secants).linearise(minimum.theta)[:-1]
    upper = triangle(columns)
    if dependent := dependent_columns(upper):
        raise InputError(undetermined([problem.names[j] for j in dependent]))
    root = sigma * inverse(upper).astype(float)
    if not minimum.at_bound.any():
        root = problem.root(theta, problem.observed, root)
    if isinstance(problem, ChiSquare) and not errors_known:
        # From here on, errors that were estimated count as given.
        problem = problem.scaled(sigma)
    lengths = row_norms(columns).astype(float) / sigma
    problem = replace(problem, clearance=MARGIN / lengths)
    profiler = Profiler(problem, theta, float(np.divide(minimum.chi2, sigma**2)), root)
    parameters, full_root = _parameters(profiler, reported, minimum.at_bound, lengths)
    covariance = full_root @ full_root.T
    follows = isinstance(problem, ChiSquare) and problem.covariance_at is not None
    return CurveFitResult(
        parameters=parameters,
        covariance=covariance,
        correlation=correlation(covariance),
        chi2=minimum.chi2,
        ndf=ndf,
        p_value=p_value(minimum.chi2, ndf) if errors_known else None,
        pulls=_pulls(problem, theta, ~minimum.at_bound, columns / sigma),
        sigma=problem.errors(theta),
        residual_sd=None if errors_known else float(sigma),
        restarted=lowest.restarted,
        objective="chi2" if isinstance(problem, ChiSquare) else "poisson",
        errors_follow_curve=follows,
        errors_resemble=errors_resemble,
        other_minima=[
            OtherMinimum({name: f.evaluate(problem.values(at)).item() for name, f in reported.items()}, rise)
            for at, rise in lowest.others
        ],
        _profiler=profiler,
        _secants=secants,
        _model=model,
        _reported=reported,
    )


def _parameters(
    profiler: Profiler, reported: Mapping[str, Formula], at_bound: BoolArray, lengths: FloatArray
) -> tuple[dict[str, Parameter], FloatArray]:
    """The reported quantities, and a square root of their covariance."""
    problem, theta, errors = profiler.problem, profiler.theta, profiler.errors
    resolved = problem.rounding(theta, lengths)[0] < 1e-3
    ends = (
        profiler.intervals() if resolved else np.clip(theta + errors * [-1, 1], problem.lower, problem.upper)
    )
    # On a bound, the curvature says little about a parameter's error: it is the one-sided interval's length.
    reach = np.diff(ends)
    one_sided = at_bound[:, None]
    if isinstance(problem, Poisson) and problem.touches_zero(theta):
        # That no expectation may be negative is a bound too, as for a background of no events.
        one_sided = one_sided | (reach > 6 * errors)
    stretch = np.where(one_sided & np.isfinite(reach / errors), reach / errors, 1)
    stretched = replace(profiler, root=stretch[:, :, None] * profiler.root)
    parameters, rows = {}, []
    for name, formula in reported.items():
        derived = name not in problem.values(theta)
        if formula.column == name and name in problem.names:
            j = problem.names.index(name)
            side = problem.side_at(j, theta[j, 0]) if at_bound[j] else None
            error, (low, high) = stretched.errors[j].item(), ends[j].tolist()
            parameters[name] = Parameter(theta[j].item(), error, low, high, side)
            rows.append(stretched.root[j, :, 0])
            continue
        profile = DerivedProfile(stretched, formula)
        if not np.isfinite(profile.value):
            raise InputError(f"derived.{name} is {profile.value} for the fitted parameters")
        varies = any(each in problem.names for each in formula.names)
        rows.append(profile.root if varies else np.zeros(len(theta)))
        value, error = profile.value, float(np.linalg.norm(rows[-1]))
        low, high = profile.interval() if resolved and varies else (value - error, value + error)
        parameters[name] = Parameter(value, error, low, high, fixed=not varies, derived=derived)
    return parameters, np.array(rows)


def _pulls(problem: CurveProblem, theta: FloatArray, moving: BoolArray, columns: FloatArray) -> FloatArray:
    """A parameter on a bound does not follow the data, so it takes nothing from a residual's variance."""
    values, residual, variance = problem.deviations(theta)
    if not problem.ndf:
        return np.full(len(variance), np.nan)
    gradient = np.array([np.broadcast_to(g, residual.shape) for g in problem.curve_and_gradient(values)[1:]])
    absorbed = band(gradient[moving], inverse(triangle(columns[moving]))).astype(float) ** 2
    return pulls(residual, variance - absorbed, variance)[:, 0]

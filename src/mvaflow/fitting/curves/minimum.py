"""The minimum of a curve fit's χ² that one start leads to, to the last digits that the data define."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.algebra import dependent_columns, reciprocal, row_norms, solve_upper, triangle
from mvaflow.fitting.bounds import inward_steps, nearer_bounds
from mvaflow.fitting.curves.chi_square import ChiSquare
from mvaflow.fitting.curves.problem import CurveProblem
from mvaflow.fitting.descent import descend
from mvaflow.wording import listed

_MAX_EVALUATIONS = 3000


@dataclass(frozen=True)
class Minimum:
    theta: FloatArray
    chi2: float
    at_bound: BoolArray
    failure: str | None = None


def solve_linear(problem: CurveProblem, theta: FloatArray, linear: BoolArray) -> FloatArray:
    """`theta` with its `linear` parameters at their best in the simplified problem, given the others."""
    theta = np.where(linear[:, None], 0, theta)
    if linear.any():
        reduced = triangle(problem.simplified().linearise(theta)[np.append(linear, True)], int(linear.sum()))
        theta[linear] = np.nan_to_num(solve_upper(reduced, reduced[:, -1]), posinf=0, neginf=0)
    return theta


def minimise(problem: CurveProblem, start: FloatArray, errors_known: bool) -> Minimum:
    on_bound = (start == nearer_bounds(problem, start))[:, 0]
    if on_bound.any():
        simple = problem if isinstance(problem, ChiSquare) else problem.simplified()
        start = start + inward_steps(simple, start, on_bound, 0.1 * np.sqrt(simple.chi2(start)[0]))
    if not np.isfinite(problem.linearise(start)).all():
        return Minimum(start, np.inf, on_bound, not_finite(problem, start))
    theta = _trust_region(problem, start) if isinstance(problem, ChiSquare) else _score(problem, start)
    chi2 = float(problem.chi2(theta)[0])
    # Both methods approach a bound from inside and never arrive.
    at_bound = np.zeros(len(theta), bool)
    for j in np.flatnonzero(problem.bounded):
        snapped = theta.copy()
        snapped[j] = nearer_bounds(problem, theta)[j]
        if problem.chi2(snapped)[0] <= chi2 * (1 + 1e-10):
            theta, at_bound[j] = snapped, True
    return _polish(problem, theta, at_bound, errors_known)


def _score(problem: CurveProblem, start: FloatArray) -> FloatArray:
    """Damped Fisher scoring. The second pass has the scale of the minimum, and not that of the start."""
    theta = start
    for tolerance in 1e-3, 1e-11:
        scale = reciprocal(row_norms(problem.simplified().linearise(theta)[:-1]))
        scale = np.fmin(np.where(scale > 0, scale, 1), np.where(theta != 0, np.abs(theta), np.inf) * 1e3)
        theta = descend(problem, theta, scale, max_iterations=300, tolerance=tolerance).theta
    return theta


def _trust_region(problem: CurveProblem, start: FloatArray) -> FloatArray:
    """SciPy's trust-region reflective method, in units that make its tolerances relative."""
    from scipy.optimize import least_squares

    lengths = row_norms(problem.linearise(start))[:, 0]
    size = _power_of_two(lengths[-1])
    unit = _power_of_two(np.where(start[:, 0] != 0, start[:, 0], size / lengths[:-1]))
    columns, accepted = np.empty(0), start[:, 0] / unit

    def residual(scaled: FloatArray) -> FloatArray:
        nonlocal columns
        columns = problem.linearise((scaled * unit)[:, None])[:, :, 0] / size
        return -columns[-1] if np.isfinite(np.square(columns).sum()) else np.nan * columns[-1]

    def jacobian(scaled: FloatArray) -> FloatArray:
        # SciPy asks for it at each point that it accepts, straight after the residual there.
        accepted[:] = scaled
        return columns[:-1].T * unit

    bounds = problem.lower[:, 0] / unit, problem.upper[:, 0] / unit
    tolerances = {"ftol": 1e-15, "xtol": 1e-15, "gtol": None, "max_nfev": _MAX_EVALUATIONS}
    # It raises where the gradient vanishes exactly or overflows. The last point is judged like any other.
    with suppress(ValueError, np.linalg.LinAlgError):
        least_squares(residual, accepted.copy(), jacobian, bounds, x_scale="jac", **tolerances)
    return (accepted * unit)[:, None]


def _power_of_two(x: FloatArray) -> FloatArray:
    """A scale near |x|, or 1, by which dividing is exact."""
    return np.ldexp(1.0, np.frexp(np.nan_to_num(x, posinf=0))[1])


def _polish(problem: CurveProblem, theta: FloatArray, at_bound: BoolArray, errors_known: bool) -> Minimum:
    """Gauss–Newton steps while they shrink. Comparing χ² values finds half the digits, and these the rest."""
    free = ~at_bound
    names = [name for name, is_free in zip(problem.names, free, strict=True) if is_free]
    trial, chi2, promised = theta, np.inf, np.inf
    for _ in range(200):
        every_column, value = problem.evaluate(trial, problem.observed)
        trial_columns, trial_chi2 = every_column[np.append(free, True)], float(value[0])
        trial_reduced = triangle(trial_columns, len(names))
        trial_promised = float(np.sum(trial_reduced[:, -1] ** 2))
        if trial is theta:
            rounding = float(problem.rounding(theta[free], row_norms(trial_columns[:-1]))[0])
        elif not (
            trial_promised < promised and trial_chi2 <= chi2 * (1 + 1e-10) + 2 * rounding * np.sqrt(chi2)
        ):
            break
        theta, chi2, promised, reduced = trial, trial_chi2, trial_promised, trial_reduced
        trial = theta.copy()
        trial[free] += solve_upper(reduced, reduced[:, -1])
        if ((trial < problem.lower) | (trial > problem.upper)).any():
            break
    failure = None
    variance = max(chi2 / max(problem.ndf, 1), float(errors_known))
    if not promised <= 1e-8 * variance + rounding**2:
        relative_step = np.nan_to_num(np.abs(trial / theta - 1))[:, 0]
        moving = [problem.names[j] for j in np.flatnonzero(relative_step >= 0.3 * relative_step.max())]
        failure = (
            f"the fit did not converge: {listed(moving)} would not settle. Either the data cannot determine "
            "this, or the fit needs other start values or bounds"
        )
    elif dependent := dependent_columns(reduced):
        failure = undetermined([names[j] for j in dependent])
    return Minimum(theta, chi2, at_bound, failure)


def undetermined(names: list[str]) -> str:
    if len(names) == 1:
        return f"the data cannot determine {names[0]}: the model does not change with it where the fit ended"
    return (
        f"the data cannot determine {listed(names)} separately: a change in one is made up for by the "
        f"{'other' if len(names) == 2 else 'others'}. Fix or remove one of them"
    )


def not_finite(problem: CurveProblem, theta: FloatArray) -> str:
    columns = problem.simplified().linearise(theta)[:, : problem.n_points, 0]
    bad = np.argwhere(~np.isfinite(columns[::-1]))
    if not bad.size:
        point = np.isfinite(problem.residual(theta)[:, 0]).argmin()
        return f"the curve has no place that is nearest to point {point + 1}, within the errors on x"
    column, point = bad[0]
    what = f"the model's derivative by {problem.names[-column]}" if column else "the model"
    where = [f"{name} = {x[point, 0]:g}" for name, x in problem.constants.items() if x.ndim == 2]
    where += [f"{name} = {value:g}" for name, value in zip(problem.names, theta[:, 0], strict=True)]
    return f"{what} is not finite at point {point + 1}, with {listed(where)}"

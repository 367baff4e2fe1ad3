"""Least squares with constraints, by Lagrange multipliers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.algebra import dependent_columns, reciprocal, row_norms
from mvaflow.fitting.checks import check_covariance, check_known, check_numbers
from mvaflow.fitting.constrained.equations import Tangent
from mvaflow.fitting.constrained.lagrange import Status
from mvaflow.fitting.constrained.problem import ConstrainedProblem, Error, Ranges
from mvaflow.fitting.constrained.profiles import Profiles
from mvaflow.fitting.constrained.solver import Fitted, OtherSolutions, fit_lowest
from mvaflow.fitting.constrained.toys import constrained_toys
from mvaflow.fitting.covariance import Covariance
from mvaflow.fitting.records import CLOSE, ConstrainedFitRecord, OtherMinimum, Parameter
from mvaflow.fitting.result import correlation, measurements, p_value, pulls
from mvaflow.fitting.toys import Toys
from mvaflow.metrics.measurement import Measurement
from mvaflow.wording import listed

Value = TypeVar("Value")

# Each end of an interval takes several fits, and each fit a time that grows as the cube of this number.
_MOST_PROFILED = 40


@dataclass(frozen=True)
class ConstrainedFitResult(ConstrainedFitRecord):
    _problem: ConstrainedProblem = field(repr=False)
    _profiled_in_toys: Sequence[int] = field(repr=False)

    def toys(self, n_toys: int, seed: int = 0, threads: int = 1) -> Toys:
        """Fits to measurements that are drawn around the fitted values."""
        truth = np.array([[parameter.value] for parameter in self.parameters.values()])
        return constrained_toys(self._problem, truth, self._profiled_in_toys, n_toys, seed, threads)


def fit_constrained(
    measured: Mapping[str, tuple[float, Error]],
    constraints: Sequence[str],
    unmeasured: Mapping[str, float] | None = None,
    *,
    correlations: Sequence[tuple[str, str, float]] = (),
    derived: Mapping[str, str] | None = None,
    curvature: bool = True,
    bounds: Ranges | None = None,
    periodic: Ranges | None = None,
    profile: Sequence[str] | None = None,
) -> ConstrainedFitResult:
    """Solves F = ∂ℒ/∂γ = 0 for γ = (θ, λ), with ℒ = (θ − y)ᵀV⁻¹(θ − y) + Σ λₖcₖ(θ).

    The covariance is U = CVCᵀ with C = −A⁻¹B, A = ∂F/∂γ and B = ∂F/∂y. Without `curvature`, A leaves out the
    second derivatives of the constraints, as in APLCON. `measured` maps names to (value, error), `unmeasured`
    to start values, and `derived` to formulas of both, whose errors are propagated. An error may be a formula
    of the quantities, which stand for their true values. `bounds` are (lower, upper), with None for an open
    side, and `periodic` has the range of one period. `profile` names the quantities that get an interval.
    """
    problem = ConstrainedProblem.build(
        measured,
        constraints,
        unmeasured or {},
        correlations,
        derived or {},
        {},
        curvature,
        bounds or {},
        periodic or {},
    )
    if problem.y.shape[1] != 1:
        raise InputError("fit_constrained takes single numbers; fit_events takes one for each event")
    special = list(dict.fromkeys([*(derived or ()), *(bounds or ())]))
    in_toys = places(problem, special if profile is None else profile)
    is_small = len(problem.constraints.names) <= _MOST_PROFILED or problem.is_parabola
    profiled = list(range(len(problem.names))) if is_small and profile is None else in_toys
    _check_inputs(problem)
    fitted, restarted, others = fit_lowest(problem)
    fit, names = fitted.solutions, list(measured)
    if not fitted.converged[0]:
        raise InputError(explain(problem, Status(fit.status[0]), fit.z))
    check_numbers("the fitted value", fitted.values[:, 0], problem.names)
    check_numbers("the fitted error", fitted.errors[:, 0], problem.names)
    parameters = _parameters(fitted, profiled)
    stretch = np.array([[parameter.error] for parameter in parameters.values()]) * reciprocal(fitted.errors)
    root = np.concatenate([fitted.root[:, :, 0] * stretch, fit.multiplier_root[:, :, 0]])
    covariance, n, chi2 = root @ root.T, len(problem.names), float(fit.chi2[0])
    errors = fitted.problem.errors[:, 0]
    pull = pulls(fit.shift[:, 0], fit.shift_errors[:, 0] ** 2, errors**2).tolist()
    multipliers = zip(
        fit.multipliers[:, 0].tolist(), row_norms(fit.multiplier_root)[:, 0].tolist(), strict=True
    )
    return ConstrainedFitResult(
        parameters=parameters,
        covariance=covariance[:n, :n],
        correlation=correlation(covariance[:n, :n]),
        chi2=chi2,
        ndf=problem.ndf,
        p_value=p_value(chi2, problem.ndf),
        measured=measurements(names, problem.y[:, 0], errors),
        pulls={name: None if np.isnan(value) else value for name, value in zip(names, pull, strict=True)},
        multipliers=[Measurement(*pair) for pair in multipliers],
        full_covariance=covariance,
        restarted=bool(restarted[0]),
        other_minima=_other_minima(problem, others),
        _problem=fitted.problem,
        _profiled_in_toys=in_toys,
    )


def places(problem: ConstrainedProblem, profile: Sequence[str]) -> list[int]:
    """Where the quantities that are to be profiled stand among all."""
    check_known("profile", profile, problem.names, "a fitted quantity")
    return [problem.names.index(name) for name in dict.fromkeys(profile)]


def _parameters(fitted: Fitted, profiled: Sequence[int]) -> dict[str, Measurement]:
    problem = fitted.problem
    parameters = measurements(problem.names, fitted.values[:, 0], fitted.errors[:, 0])
    holding = zip(problem.bounds, fitted.solutions.held[:, 0], strict=True)
    sides = {bound.quantity: bound.side for bound, holds in holding if holds}
    profiled = list(dict.fromkeys([*profiled, *sides]))
    ends = Profiles(problem, profiled).intervals(fitted)[:, :, 0].T.tolist() if profiled else []
    for j, (low, high) in zip(profiled, ends, strict=True):
        estimate = parameters[problem.names[j]]
        # On a bound, the curvature says little about the error: it is the one-sided interval's length.
        error = high - low if j in sides and np.isfinite(high - low) else estimate.error
        is_derived = j >= len(problem.constraints.names)
        parameters[problem.names[j]] = Parameter(
            estimate.value, error, low, high, sides.get(j), derived=is_derived
        )
    return parameters


def _other_minima(problem: ConstrainedProblem, others: OtherSolutions) -> list[OtherMinimum]:
    minima: list[OtherMinimum] = []
    for k in np.argsort(others.delta_chi2):
        rise, z = float(others.delta_chi2[k]), problem.wrapped(others.z[:, [k]])
        values = [*z[:, 0], *problem.derived.values(z, problem.constants).ravel()]
        seen = any(np.allclose(values, list(m.parameters.values()), rtol=1e-5, atol=0) for m in minima)
        if rise < CLOSE and not seen:
            minima.append(OtherMinimum(dict(zip(problem.names, map(float, values), strict=True)), rise))
    return minima


def split_covariance(
    values: Mapping[str, Value], covariance: ArrayLike
) -> tuple[dict[str, tuple[Value, float]], list[tuple[str, str, float]]]:
    """`measured` and `correlations`, from values and their covariance matrix in the same order."""
    names = list(values)
    check_covariance("covariance", covariance, names)
    errors = Covariance.from_matrix(covariance, "covariance", names).errors
    rho = np.asarray(covariance) / errors / errors[:, None]
    measured = {name: (values[name], float(error)) for name, error in zip(names, errors, strict=True)}
    return measured, [(names[i], names[j], float(rho[i, j])) for i, j in np.argwhere(np.triu(rho, 1))]


def _check_inputs(problem: ConstrainedProblem) -> None:
    """Checks the numbers of a single event."""
    measured, unmeasured = problem.names[: len(problem.y)], problem.constraints.names[len(problem.y) :]
    check_numbers("the value", problem.y[:, 0], measured)
    check_numbers("the error", problem.errors[:, 0], measured, positive=True)
    check_numbers("the start value", problem.start[:, 0], unmeasured)
    check_numbers(
        "the correlation",
        problem.coefficients[:, 0],
        [f"{measured[i]} and {measured[j]}" for i, j in problem.pairs],
    )
    Covariance.from_matrix(problem.correlation()[:, :, 0], "the covariance of the measurements", measured)


@np.errstate(all="ignore")
def explain(problem: ConstrainedProblem, status: Status, z: FloatArray) -> str:
    """Why the fit of a single event failed at `z`."""
    try:
        _check_inputs(problem)
    except InputError as error:
        return str(error)
    if status == Status.OUT_OF_BOUNDS:
        bounded = dict.fromkeys(problem.names[bound.quantity] for bound in problem.bounds)
        return f"the fit found no solution of the constraints within the bounds of {listed(bounded)}"
    if status == Status.UNSETTLED_ERRORS:
        varying = listed(problem.names[j] for j in problem.error_formulas)
        return f"the fit did not converge: the errors of {varying} depend on its result, and would not settle"
    equations = problem.constraints
    z = z[: len(equations.names)]
    values, gradient = equations.linearise(z, problem.constants)
    tangent = Tangent(gradient, problem.factor())
    texts = [repr(formula.text) for formula in equations.formulas]
    violations = np.abs(values * reciprocal(tangent.constraint_errors))[:, 0]

    def where(k: int) -> str:
        used = [
            (name, z[i, 0]) for i, name in enumerate(equations.names) if name in equations.formulas[k].names
        ]
        return listed(f"{name} = {value:g}" for name, value in used)

    if status == Status.NOT_FINITE:
        k = int(np.argmin(np.isfinite(values + tangent.constraint_errors)))
        return f"the constraint {texts[k]} or its derivative is not finite at {where(k)}"
    if status == Status.DEPENDENT_CONSTRAINTS:
        *others, k = dependent_columns(tangent.upper)
        if not others:
            return f"the constraint {texts[k]} does not change with any quantity at {where(k)}"
        relation = "is redundant: it follows from" if violations[k] < 1e-6 else "contradicts"
        return f"the constraint {texts[k]} {relation} {listed(texts[j] for j in others)}"
    if status == Status.UNDETERMINED:
        names = [equations.names[len(problem.y) + j] for j in dependent_columns(tangent.unmeasured_upper)]
        separately = " separately" if len(names) > 1 else ""
        hint = "" if equations.is_linear else "; if a derivative vanishes at the start values, give others"
        return f"the constraints cannot determine the unmeasured {listed(names)}{separately}{hint}"
    if status == Status.NOT_A_MINIMUM:
        return (
            "the fit did not converge: it ended where χ² is stationary but has no minimum; try other start "
            "values"
        )
    unmet = [texts[k] for k in np.flatnonzero(violations >= 0.1 * violations.max())]
    return (
        f"the fit did not converge: it could not meet {listed(unmet)}. The constraints may be contradictory "
        "or have no solution, or the unmeasured quantities may need other start values"
    )

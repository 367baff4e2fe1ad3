"""Lagrange's equations for ℒ = χ² + Σ λₖcₖ, solved for many events at once."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.fitting.algebra import (
    apply,
    cholesky,
    dot,
    identity,
    pivots,
    product,
    reciprocal,
    row_norms,
    solve_lower,
    solve_upper,
    transposed,
)
from mvaflow.fitting.equations import Equations, Tangent

_MAX_ITERATIONS = 200
# Linearised steps come first, since they are cheap; events that are still moving then get Newton's.
_LINEARISED_ITERATIONS = 10
_TOLERANCE = 1e-8


class Status(IntEnum):
    CONVERGED = 0
    BAD_INPUT = 1
    NOT_FINITE = 2
    NOT_CONVERGED = 3
    DEPENDENT_CONSTRAINTS = 4
    UNDETERMINED = 5
    NOT_A_MINIMUM = 6


def _curved(to_data: FloatArray, hessian: FloatArray) -> FloatArray:
    """R with RᵀR = I + CᵀHC, half of ℒ's Hessian along the constraints; NaN where that has no minimum."""
    return cholesky(identity(to_data.shape[1]) + product(transposed(to_data), product(hessian, to_data)))


@dataclass(frozen=True)
class Solutions:
    z: FloatArray
    status: IntArray
    chi2: FloatArray
    root: FloatArray
    """C·L, so that U = root·rootᵀ."""
    shift: FloatArray
    """Fitted − measured."""
    shift_errors: FloatArray
    """√(V − U) with the linearised U, computed without the subtraction."""
    multipliers: FloatArray
    multiplier_root: FloatArray


@dataclass
class _State:
    x: FloatArray
    z: FloatArray
    values: FloatArray
    gradient: FloatArray
    y: FloatArray
    factor: FloatArray
    constants: FloatArray
    events: IntArray

    def take(self, kept: IntArray) -> "_State":
        return _State(*(getattr(self, field.name).take(kept, axis=-1) for field in fields(self)))


@np.errstate(all="ignore")
def solve(
    equations: Equations,
    y: FloatArray,
    factor: FloatArray,
    start: FloatArray,
    constants: Mapping[str, FloatArray],
    curvature: bool,
) -> Solutions:
    """Fits the measurements `y`, of covariance factor·factorᵀ, from the unmeasured quantities' `start`."""
    x, z, status = _iterate(equations, y, factor, start, constants)
    values, gradient = equations.linearise(z, constants)
    tangent = Tangent(gradient, factor)
    x_response, to_target, root = tangent.responses()
    half_multipliers, multiplier_root = -dot(x_response, x[:, None]), transposed(x_response)
    reduction = product(to_target[: len(y)], tangent.a)
    is_minimum = np.ones(len(status), bool)
    if not equations.is_linear:
        hessian = equations.hessian(z, constants, half_multipliers)
        upper = _curved(root, hessian)
        # A second derivative that is not finite shows nothing, but it leaves no full covariance either.
        is_minimum = np.isfinite(upper[-1, -1]) | (~np.isfinite(hessian).all(axis=(0, 1)) & (not curvature))
        if curvature:
            root = transposed(solve_upper(upper, solve_lower(upper, transposed(root))))
            multiplier_root = multiplier_root - product(transposed(to_target), product(hessian, root))
    diagnoses = {
        Status.BAD_INPUT: ~np.isfinite(np.concatenate([y, factor[-1], start])).all(axis=0),
        Status.NOT_FINITE: ~np.isfinite(values + tangent.constraint_errors).all(axis=0),
        Status.DEPENDENT_CONSTRAINTS: (pivots(tangent.upper) == 0).any(axis=0),
        Status.UNDETERMINED: (pivots(tangent.unmeasured_upper) == 0).any(axis=0),
        Status.NOT_CONVERGED: status != Status.CONVERGED,
        Status.NOT_A_MINIMUM: ~is_minimum,
    }
    status = np.select(list(diagnoses.values()), list(diagnoses), Status.CONVERGED)
    shift, shift_errors = apply(factor, x), row_norms(reduction)
    return Solutions(
        z, status, dot(x, x), root, shift, shift_errors, 2 * half_multipliers, 2 * multiplier_root
    )


def _iterate(
    equations: Equations,
    y: FloatArray,
    factor: FloatArray,
    start: FloatArray,
    constants: Mapping[str, FloatArray],
) -> tuple[FloatArray, FloatArray, IntArray]:
    n_measured, n_events = y.shape
    x, z = np.zeros_like(y), np.concatenate([y, start])
    status = np.full(n_events, Status.NOT_CONVERGED)
    columns = np.array(list(constants.values())).reshape(len(constants), n_events)
    now = _State(
        x.copy(), z.copy(), *equations.linearise(z, constants), y, factor, columns, np.arange(n_events)
    )

    def named(state: _State) -> dict[str, FloatArray]:
        return dict(zip(constants, state.constants, strict=True))

    def moved(state: _State, dx: FloatArray, du: FloatArray) -> list[FloatArray]:
        z = np.concatenate([state.y + apply(state.factor, state.x + dx), state.z[n_measured:] + du])
        return [state.x + dx, z, *equations.linearise(z, named(state))]

    for iteration in range(_MAX_ITERATIONS):
        tangent = Tangent(now.gradient, now.factor)
        target = apply(tangent.a, now.x) - now.values
        new_x, du, half_multipliers = (part[:, 0] for part in tangent.solve(target[:, None]))
        dx = new_x - now.x
        if iteration >= _LINEARISED_ITERATIONS and not equations.is_linear:
            dx, du = _newton(tangent, equations.hessian(now.z, named(now), half_multipliers), dx, du)
        length = np.sqrt(dot(dx, dx) + dot(du / tangent.scales, du / tangent.scales))
        weights = reciprocal(tangent.constraint_errors)
        rounding = (
            8 * np.finfo(float).eps * (apply(np.abs(now.gradient), np.abs(now.z)) * weights).sum(axis=0)
        )
        converged = length <= _TOLERANCE * np.sqrt(1 + dot(new_x, new_x)) + rounding

        # Halve the steps that leave the constraints' domain, or bend away from them by more than they gain.
        allowed = np.maximum(_violation(now.values, weights), 1 + np.sqrt(dot(dx, dx)) / 2)
        trial = moved(now, dx, du)
        too_long = np.flatnonzero(np.isfinite(length))
        for halving in range(1, 41):
            values, gradient = trial[2][:, too_long], trial[3][..., too_long]
            good = _violation(values, weights[:, too_long]) <= allowed[too_long]
            too_long = too_long[~(good & np.isfinite(gradient.sum(axis=(0, 1))))]
            if not too_long.size:
                break
            shorter = moved(now.take(too_long), dx[:, too_long] / 2**halving, du[:, too_long] / 2**halving)
            for array, part in zip(trial, shorter, strict=True):
                array[..., too_long] = part
        stuck = ~np.isfinite(length)
        stuck[too_long] = True
        if stuck.any():
            trial[0][:, stuck], trial[1][:, stuck] = now.x[:, stuck], now.z[:, stuck]
        now.x, now.z, now.values, now.gradient = trial

        finished = converged | stuck | (iteration == _MAX_ITERATIONS - 1)
        if finished.any():
            x[:, now.events], z[:, now.events] = now.x, now.z
            status[now.events[converged]] = Status.CONVERGED
            if finished.all():
                break
            now = now.take(np.flatnonzero(~finished))
    return x, z, status


def _violation(values: FloatArray, weights: FloatArray) -> FloatArray:
    return np.sqrt(dot(values * weights, values * weights))


def _newton(
    tangent: Tangent, hessian: FloatArray, dx: FloatArray, du: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Corrects a linearised step d by −C(I + CᵀHC)⁻¹CᵀHd, where that leads to a minimum."""
    x_response, _, to_data = tangent.responses()
    upper = _curved(to_data, hessian)
    force = apply(transposed(to_data), apply(hessian, np.concatenate([apply(tangent.factor, dx), du])))
    correction = np.nan_to_num(solve_upper(upper, solve_lower(upper, force)), posinf=0, neginf=0)
    along = correction - apply(x_response, apply(tangent.a, correction))
    return dx - along, du - apply(to_data[len(dx) :], correction)

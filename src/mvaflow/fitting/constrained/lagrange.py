"""The solutions of Lagrange's equations for ℒ = χ² + Σ λₖcₖ, and their errors, for many events at once."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.fitting.algebra import (
    apply,
    dot,
    pivots,
    product,
    row_norms,
    solve_lower,
    solve_upper,
    transposed,
)
from mvaflow.fitting.constrained.equations import Equations, Tangent, curved
from mvaflow.fitting.constrained.iteration import Point, find_solutions


class Status(IntEnum):
    CONVERGED = 0
    BAD_INPUT = 1
    NOT_FINITE = 2
    NOT_CONVERGED = 3
    DEPENDENT_CONSTRAINTS = 4
    UNDETERMINED = 5
    NOT_A_MINIMUM = 6
    OUT_OF_BOUNDS = 7
    UNSETTLED_ERRORS = 8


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
    scales: FloatArray
    """Rough errors of the unmeasured quantities."""
    bends: FloatArray
    """For each measurement, the share by which the constraints' slopes change along it within √χ² errors."""
    held: BoolArray
    """Whether each bound holds the fit."""

    def take(self, events: IntArray) -> "Solutions":
        return Solutions(**{name: array[..., events] for name, array in vars(self).items()})

    def put(self, events: IntArray, other: "Solutions") -> None:
        for name, array in vars(self).items():
            array[..., events] = getattr(other, name)


@np.errstate(all="ignore")
def solve(equations: Equations, start: Point, curvature: bool) -> Solutions:
    """The fits that `start` leads to."""
    y, factor, constants = start.y, start.factor, start.constants
    end, converged = find_solutions(equations, start)
    x, z = end.x, end.z
    values, gradient = equations.linearise(z, constants)
    tangent = Tangent(gradient, factor)
    x_response, to_target, root = tangent.responses()
    half_multipliers, multiplier_root = -dot(x_response, x[:, None]), transposed(x_response)
    reduction = product(to_target[: len(y)], tangent.a)
    is_minimum, bends = np.ones(len(converged), bool), np.zeros_like(y)
    if not equations.is_linear:
        hessian = equations.hessian(z, constants, half_multipliers)
        upper = curved(root, hessian)
        errors = row_norms(factor)
        bends = apply(np.abs(hessian[: len(y), : len(y)]), errors) * errors
        # A second derivative that is not finite shows nothing, but it leaves no full covariance either.
        is_minimum = np.isfinite(upper[-1, -1]) | (~np.isfinite(hessian).all(axis=(0, 1)) & (not curvature))
        if curvature:
            root = transposed(solve_upper(upper, solve_lower(upper, transposed(root))))
            multiplier_root = multiplier_root - product(transposed(to_target), product(hessian, root))
    diagnoses = {
        Status.BAD_INPUT: ~np.isfinite(np.concatenate([y, factor[-1], start.u])).all(axis=0),
        Status.NOT_FINITE: ~np.isfinite(values + tangent.constraint_errors).all(axis=0),
        Status.DEPENDENT_CONSTRAINTS: (pivots(tangent.upper) == 0).any(axis=0),
        Status.UNDETERMINED: (pivots(tangent.unmeasured_upper) == 0).any(axis=0),
        Status.NOT_CONVERGED: ~converged,
        Status.NOT_A_MINIMUM: ~is_minimum,
    }
    status = np.select(list(diagnoses.values()), list(diagnoses), Status.CONVERGED)
    return Solutions(
        z=z,
        status=status,
        chi2=dot(x, x),
        root=root,
        shift=apply(factor, x),
        shift_errors=row_norms(reduction),
        multipliers=2 * half_multipliers,
        multiplier_root=2 * multiplier_root,
        scales=tangent.scales,
        bends=bends,
        held=np.zeros((0, len(status)), bool),
    )

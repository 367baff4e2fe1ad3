"""The constraints of a fit: their values and derivatives, and their linearised form, for many events at once.

The measured quantities are θ = y + Lx with V = LLᵀ, so that χ² = |x|². The unmeasured ones are u, and
z = (θ, u). The last axis of every array counts the events.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.fitting.algebra import (
    cholesky,
    identity,
    pivots,
    product,
    reciprocal,
    row_norms,
    solve_lower,
    solve_upper,
    transposed,
    triangle,
)
from mvaflow.formulas import Formula, evaluate_all

_DEPENDENT = 1e-10


@dataclass(frozen=True)
class Equations:
    """Formulas of the variables, which are the measured quantities and then the unmeasured ones."""

    formulas: tuple[Formula, ...]
    names: tuple[str, ...]

    @cached_property
    def _first(self) -> dict[tuple[int, int], Formula]:
        index = {name: i for i, name in enumerate(self.names)}
        uses = [
            (k, name) for k, formula in enumerate(self.formulas) for name in formula.names if name in index
        ]
        return {(k, index[name]): self.formulas[k].derivative(name) for k, name in uses}

    @cached_property
    def _second(self) -> dict[tuple[int, int, int], Formula]:
        index = {name: i for i, name in enumerate(self.names)}
        return {
            (k, i, index[name]): derivative
            for (k, i), first in self._first.items()
            for name in first.names
            if index.get(name, -1) >= i and not (derivative := first.derivative(name)).is_zero
        }

    @cached_property
    def nonlinear(self) -> dict[int, list[Formula]]:
        """For each variable that has any, the formulas which are not linear in it alone."""
        found: dict[int, list[Formula]] = {}
        for k, j in self._first:
            if not self.formulas[k].is_linear_in([self.names[j]]):
                found.setdefault(j, []).append(self.formulas[k])
        return found

    @property
    def is_linear(self) -> bool:
        return not self._second

    def values(self, z: FloatArray, constants: Mapping[str, FloatArray]) -> FloatArray:
        """c."""
        results = evaluate_all(self.formulas, self.by_name(z, constants))
        return np.array([np.broadcast_to(result, z.shape[1:]) for result in results])

    def linearise(self, z: FloatArray, constants: Mapping[str, FloatArray]) -> tuple[FloatArray, FloatArray]:
        """c and ∂c/∂z."""
        n = len(self.formulas)
        results = evaluate_all([*self.formulas, *self._first.values()], self.by_name(z, constants))
        values, gradient = np.empty((n, z.shape[1])), np.zeros((n, *z.shape))
        for k in range(n):
            values[k] = results[k]
        for position, result in zip(self._first, results[n:], strict=True):
            gradient[position] = result
        return values, gradient

    def hessian(self, z: FloatArray, constants: Mapping[str, FloatArray], weights: FloatArray) -> FloatArray:
        """Σ weightₖ·∂²cₖ/∂z²."""
        hessian = np.zeros((len(z), *z.shape))
        results = evaluate_all(list(self._second.values()), self.by_name(z, constants))
        for (k, i, j), result in zip(self._second, results, strict=True):
            hessian[i, j] += weights[k] * result
            hessian[j, i] = hessian[i, j]
        return hessian

    def by_name(self, z: FloatArray, constants: Mapping[str, FloatArray]) -> dict[str, FloatArray]:
        """What the names in the formulas stand for."""
        return {**constants, **dict(zip(self.names, z, strict=True))}


class Tangent:
    """The linearised constraints Ax + B·du = b, factorised for finding the least |x|.

    A constraint on unmeasured quantities alone makes AAᵀ singular. So RᵀR = AAᵀ + BS²Bᵀ is factorised in its
    place, which changes no solution since Bᵀλ = 0; S holds rough errors of the unmeasured quantities.
    """

    def __init__(self, gradient: FloatArray, factor: FloatArray) -> None:
        n_measured = len(factor)
        self.factor, a, b = factor, gradient[:, :n_measured], gradient[:, n_measured:]
        is_diagonal = not factor[np.tril_indices(n_measured, -1)].any()
        self.a = a * pivots(factor) if is_diagonal else product(a, factor)
        self.scales = _rough_errors(row_norms(self.a), b)
        rows = np.concatenate([self.a, b * self.scales], axis=1)
        self.constraint_errors = row_norms(rows)
        self.upper = triangle(rows, tolerance=_DEPENDENT)
        self.b = solve_lower(self.upper, b)
        self.unmeasured_upper = triangle(transposed(self.b), tolerance=_DEPENDENT)

    def solve(self, right: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """x, du and λ/2, for each column of `right`."""
        rest = solve_lower(self.upper, right)
        du = np.zeros((self.b.shape[1], *rest.shape[1:]))
        if len(du):
            basis = solve_lower(self.unmeasured_upper, transposed(self.b))
            along = product(basis, rest)
            du, rest = solve_upper(self.unmeasured_upper, along), rest - product(transposed(basis), along)
        half_multipliers = -solve_upper(self.upper, rest)
        return -product(transposed(self.a), half_multipliers), du, half_multipliers

    def responses(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """∂x/∂b, ∂z/∂b, and C·L = ∂z/∂(L⁻¹y) without curvature."""
        x, du, _ = self.solve(identity(len(self.a)))
        to_target = np.concatenate([product(self.factor, x), du])
        to_data = -product(to_target, self.a)
        to_data[: len(x)] += self.factor
        return x, to_target, to_data


def _rough_errors(constraint_errors: FloatArray, b: FloatArray) -> FloatArray:
    """Errors of the unmeasured quantities, passed on from constraint to constraint, whatever their units."""
    scales = np.zeros(b.shape[1:])
    for _ in range(len(scales)):
        estimate = reciprocal(row_norms(transposed(b * reciprocal(constraint_errors)[:, None])))
        scales = np.where(scales > 0, scales, estimate)
        if scales.all():
            return scales
        constraint_errors = np.where(constraint_errors > 0, constraint_errors, row_norms(b * scales))
    return np.where(scales > 0, scales, 1)


def curved(to_data: FloatArray, hessian: FloatArray) -> FloatArray:
    """R with RᵀR = I + CᵀHC, half of ℒ's Hessian along the constraints; NaN where that has no minimum."""
    return cholesky(identity(to_data.shape[1]) + product(transposed(to_data), product(hessian, to_data)))

"""The search for the solution of Lagrange's equations, for many events at once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.fitting.algebra import (
    apply,
    cholesky,
    dot,
    identity,
    norm,
    product,
    reciprocal,
    solve_lower,
    solve_upper,
    transposed,
)
from mvaflow.fitting.constrained.equations import Equations, Tangent, curved

_MAX_ITERATIONS = 60
# Linearised steps come first, since they are cheap; events that are still moving then get Newton's.
_LINEARISED_ITERATIONS = 10
_PENALTY_ITERATIONS = 120
_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Point:
    """The fits' inputs, and where they stand: the measured quantities are y + factor·x."""

    y: FloatArray
    factor: FloatArray
    constants: Mapping[str, FloatArray]
    x: FloatArray
    u: FloatArray

    @property
    def z(self) -> FloatArray:
        return np.concatenate([self.y + apply(self.factor, self.x), self.u])

    def take(self, events: IntArray) -> "Point":
        y, factor, x, u = (array.take(events, axis=-1) for array in (self.y, self.factor, self.x, self.u))
        return Point(y, factor, {name: column[events] for name, column in self.constants.items()}, x, u)

    def moved(self, dx: FloatArray, du: FloatArray) -> "Point":
        return replace(self, x=self.x + dx, u=self.u + du)

    def put(self, events: IntArray, other: "Point") -> None:
        self.x[:, events], self.u[:, events] = other.x, other.u


def find_solutions(equations: Equations, start: Point) -> tuple[Point, BoolArray]:
    """Where each fit ends, and whether it converged. Those that wander get a slower, surer second try."""
    end, converged = _iterate(equations, start, _LINEARISED_ITERATIONS)
    if not equations.is_linear and (lost := np.flatnonzero(~converged)).size:
        second_end, found = _iterate(equations, _approach(equations, start.take(lost)), 0)
        end.put(lost[found], second_end.take(np.flatnonzero(found)))
        converged[lost] = found
    return end, converged


def _iterate(equations: Equations, now: Point, n_linearised: int) -> tuple[Point, BoolArray]:
    end = replace(now, x=now.x.copy(), u=now.u.copy())
    live, has_converged = np.arange(now.y.shape[1]), np.zeros(now.y.shape[1], bool)
    values, gradient = equations.linearise(now.z, now.constants)
    for iteration in range(_MAX_ITERATIONS):
        tangent, z = Tangent(gradient, now.factor), now.z
        target = apply(tangent.a, now.x) - values
        new_x, du, half_multipliers = (part[:, 0] for part in tangent.solve(target[:, None]))
        dx = new_x - now.x
        if iteration >= n_linearised and not equations.is_linear:
            dx, du = _newton(tangent, equations.hessian(z, now.constants, half_multipliers), dx, du)
        length = np.hypot(norm(dx), norm(du / tangent.scales))
        weights = reciprocal(tangent.constraint_errors)
        rounding = 8 * np.finfo(float).eps * dot(apply(np.abs(gradient), np.abs(z)), weights)
        converged = length <= _TOLERANCE * np.sqrt(1 + dot(new_x, new_x)) + rounding

        # Halve the steps that leave the constraints' domain, or bend away from them by more than they gain.
        allowed = np.maximum(norm(values * weights), 1 + norm(dx) / 2)
        trial, stuck = now.moved(dx, du), ~np.isfinite(length)
        values, gradient = equations.linearise(trial.z, now.constants)
        too_long = np.flatnonzero(~stuck & ~_acceptable(values, gradient, weights, allowed))
        for halving in range(1, 31):
            if not too_long.size:
                break
            shorter = now.take(too_long).moved(dx[:, too_long] / 2**halving, du[:, too_long] / 2**halving)
            trial.put(too_long, shorter)
            there = equations.linearise(shorter.z, shorter.constants)
            values[:, too_long], gradient[..., too_long] = there
            too_long = too_long[~_acceptable(*there, weights[:, too_long], allowed[too_long])]
        stuck[too_long] = True
        trial.put(np.flatnonzero(stuck), now.take(np.flatnonzero(stuck)))
        now = trial

        finished = converged | stuck | (iteration == _MAX_ITERATIONS - 1)
        if finished.any():
            end.put(live, now)
            has_converged[live[converged]] = True
            if finished.all():
                break
            kept = np.flatnonzero(~finished)
            now, live = now.take(kept), live[kept]
            values, gradient = values.take(kept, axis=-1), gradient.take(kept, axis=-1)
    return end, has_converged


def _acceptable(
    values: FloatArray, gradient: FloatArray, weights: FloatArray, allowed: FloatArray
) -> BoolArray:
    return (norm(values * weights) <= allowed) & np.isfinite(gradient.sum(axis=(0, 1)))


def _newton(
    tangent: Tangent, hessian: FloatArray, dx: FloatArray, du: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Corrects a linearised step d by −C(I + CᵀHC)⁻¹CᵀHd, where that leads to a minimum."""
    x_response, _, to_data = tangent.responses()
    upper = curved(to_data, hessian)
    force = apply(transposed(to_data), apply(hessian, np.concatenate([apply(tangent.factor, dx), du])))
    correction = np.nan_to_num(solve_upper(upper, solve_lower(upper, force)), posinf=0, neginf=0)
    along = correction - apply(x_response, apply(tangent.a, correction))
    return dx - along, du - apply(to_data[len(dx) :], correction)


def _approach(equations: Equations, now: Point) -> Point:
    """Nears a solution by damped Newton steps that only ever lower (χ² + ρ·Σ (cₖ/σₖ)²)/2, as ρ grows."""
    (n_measured, n_events), n = now.y.shape, len(equations.names)
    tangent = Tangent(equations.linearise(now.z, now.constants)[1], now.factor)
    basis = np.zeros((n, n, n_events))  # ∂z/∂(x, u in units of its rough error)
    basis[:n_measured, :n_measured] = now.factor
    basis[n_measured:, n_measured:] = identity(n - n_measured) * tangent.scales
    measured = (np.arange(n) < n_measured)[:, None]
    weights, damping = reciprocal(tangent.constraint_errors), np.ones(n_events)
    for penalty in np.geomspace(0.1, 1e4, _PENALTY_ITERATIONS):
        values, gradient = equations.linearise(now.z, now.constants)
        slopes = product(gradient, basis) * weights[:, None]
        bends = equations.hessian(now.z, now.constants, values * weights**2)
        stiffness = product(transposed(slopes), slopes) + product(transposed(basis), product(bends, basis))
        upper = cholesky(penalty * stiffness + identity(n) * (measured + damping))
        uphill = penalty * apply(transposed(slopes), values * weights)
        uphill[:n_measured] += now.x
        step = -solve_upper(upper, solve_lower(upper, uphill))
        trial = now.moved(step[:n_measured], step[n_measured:] * tangent.scales)
        trial_values = equations.values(trial.z, now.constants)
        before, after = (
            dot(point.x, point.x) + penalty * norm(c * weights) ** 2
            for point, c in ((now, values), (trial, trial_values))
        )
        better = after <= before
        now = replace(now, x=np.where(better, trial.x, now.x), u=np.where(better, trial.u, now.u))
        damping = np.clip(np.where(better, damping / 3, damping * 8), 1e-8, 1e12)
    return now

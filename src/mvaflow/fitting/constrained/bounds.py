"""Bounds in a constrained fit: one that the fit would cross becomes a further constraint."""

from dataclasses import replace

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.algebra import product, row_norms
from mvaflow.fitting.constrained.equations import Equations, Tangent
from mvaflow.fitting.constrained.lagrange import Solutions, Status, solve
from mvaflow.fitting.constrained.problem import ConstrainedProblem
from mvaflow.formulas import Formula, parse
from mvaflow.formulas.graph import node

# In standard deviations: how far a fit may end beyond a bound, or pull away from one that holds it.
_SLACK = 1e-7


def within_bounds(problem: ConstrainedProblem, free: Solutions) -> Solutions:
    """The fits that keep the bounds, by an active-set method from the `free` ones."""
    if not problem.bounds:
        return free
    n_bounds, n_events = len(problem.bounds), len(free.chi2)
    # Each is at most 0 where its bound is kept.
    excesses = Equations(tuple(_excess(problem, k) for k in range(n_bounds)), problem.constraints.names)
    fits, held = free.take(np.arange(n_events)), np.zeros((n_bounds, n_events), bool)
    pressure, live = np.zeros(held.shape), np.arange(n_events)
    for attempt in range(3 * n_bounds + 2):
        part, now = problem.take(live), fits.take(live)
        excess, gradient = excesses.linearise(now.z, part.constants)
        errors = row_norms(product(gradient, np.nan_to_num(now.root))) + 1e-6 * np.abs(problem.bound_values)
        beyond = np.where(held[:, live], -np.inf, np.nan_to_num(excess / errors, nan=-np.inf))
        failed = now.status != Status.CONVERGED
        # A fit can fail because it belongs on a bound, as for a mass whose square is measured below zero.
        hold = np.where(
            failed, (attempt == 0) & (now.status != Status.BAD_INPUT), beyond.max(axis=0) > _SLACK
        )
        release = ~failed & ~hold & (pressure[:, live].min(axis=0) < -_SLACK)
        held[beyond.argmax(axis=0)[hold], live[hold]] = True
        held[pressure[:, live].argmin(axis=0)[release], live[release]] = False
        newest, live = beyond.argmax(axis=0)[hold | release], live[hold | release]
        if not live.size:
            break
        for again in range(2):
            retried = (
                np.flatnonzero(fits.status[live] == Status.DEPENDENT_CONSTRAINTS) if again else slice(None)
            )
            if again:  # The newest bound cannot hold together with the earlier ones, and so replaces them.
                held[:, live[retried]] = np.arange(n_bounds)[:, None] == newest[retried]
            for pattern in np.unique(held[:, live[retried]], axis=1).T:
                events = live[retried][(pattern == held[:, live[retried]].T).all(axis=1)]
                start = np.where(
                    free.status[events] == Status.CONVERGED, fits.z[:, events], free.z[:, events]
                )
                there, pressure[:, events] = _solve_held(problem.take(events), excesses, pattern, start)
                fits.put(events, there)
    fits.status[live] = Status.OUT_OF_BOUNDS
    fits.status[fits.status != Status.CONVERGED] = Status.OUT_OF_BOUNDS
    never = np.flatnonzero((fits.status != Status.CONVERGED) & (free.status != Status.CONVERGED))
    fits.put(never, free.take(never))
    return replace(fits, held=held)


def _excess(problem: ConstrainedProblem, k: int) -> Formula:
    bound = problem.bounds[k]
    sides = problem.formula(bound.quantity).root, parse(repr(bound.value)).root
    return Formula(
        problem.names[bound.quantity], node("-", *(sides if bound.side == "upper" else sides[::-1]))
    )


def _solve_held(
    problem: ConstrainedProblem, excesses: Equations, held: BoolArray, start: FloatArray
) -> tuple[Solutions, FloatArray]:
    """The fits on the `held` bounds, and each bound's multiplier over its error: positive if it acts."""
    n = len(problem.constraints.formulas)
    extra = (formula for formula, is_held in zip(excesses.formulas, held, strict=True) if is_held)
    equations = Equations((*problem.constraints.formulas, *extra), excesses.names)
    point = problem.point(start)
    fits = solve(equations, point, problem.curvature)
    pressure = np.zeros((len(held), len(fits.chi2)))
    pressure[held] = np.nan_to_num(fits.multipliers[n:] / row_norms(fits.multiplier_root[n:]))
    # The data could as well have fallen inside the bounds, so the errors leave those quantities free.
    tangent = Tangent(problem.constraints.linearise(fits.z, point.constants)[1], point.factor)
    root = tangent.responses()[2] if held.any() else fits.root
    return replace(
        fits, root=root, multipliers=fits.multipliers[:n], multiplier_root=fits.multiplier_root[:n]
    ), pressure

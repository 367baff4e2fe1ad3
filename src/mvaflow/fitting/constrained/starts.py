"""Starts from which a constrained fit may reach another minimum than the one that it has found."""

from collections.abc import Iterator

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.fitting.constrained.lagrange import Solutions, Status
from mvaflow.fitting.constrained.problem import ConstrainedProblem
from mvaflow.formulas import evaluate_all

Starts = tuple[IntArray, FloatArray]
"""Some events, and the variables to start each from."""

_MOST_STARTS = 16
# Where other roots are sought, in rough errors of the unmeasured quantity.
_DISTANCES = 2.0 ** np.arange(-4, 12.5, 0.5)
# A lower minimum lies within √χ² errors of the measurements, so the constraints must bend this much there.
_BENT = 0.5


def other_starts(problem: ConstrainedProblem, fits: Solutions) -> Starts:
    """All starts side by side, so that an event may occur several times."""
    counts, kept = np.zeros(len(fits.chi2), int), [(np.zeros(0, int), fits.z[:, :0])]
    for events, z in (*_other_roots(problem, fits), *_other_sides(problem, fits), *_nudged(problem, fits)):
        counts[events] += 1
        room = counts[events] <= _MOST_STARTS
        kept.append((events[room], z[:, room]))
    return np.concatenate([events for events, _ in kept]), np.concatenate([z for _, z in kept], axis=1)


def _at_measurements(problem: ConstrainedProblem, fits: Solutions, events: IntArray) -> FloatArray:
    return np.concatenate([problem.y[:, events], fits.z[len(problem.y) :, events]])


def _other_roots(problem: ConstrainedProblem, fits: Solutions) -> Iterator[Starts]:
    """Moves each unmeasured quantity up and down, to just past the next root of each constraint."""
    equations, n_measured = problem.constraints, len(problem.y)
    values = equations.by_name(fits.z, problem.constants)
    for j, formulas in problem.nonlinear_unmeasured.items():
        for sign in 1, -1:
            grid = fits.z[j] + sign * _DISTANCES[:, None] * fits.scales[j - n_measured]
            signs = np.sign(evaluate_all(formulas, values | {equations.names[j]: grid}))
            crossings = (signs * signs[:, :1] < 0).argmax(axis=1)
            for k, place in enumerate(crossings):
                events = np.flatnonzero((place > 0) & (place != crossings[:k]).all(axis=0))
                z = _at_measurements(problem, fits, events)
                z[j] = grid[place[events], events]
                yield events, z


def _other_sides(problem: ConstrainedProblem, fits: Solutions) -> Iterator[Starts]:
    """Moves the two measurements along which the constraints bend most, by as much as χ² allows."""
    stationary = (fits.status == Status.CONVERGED) | (fits.status == Status.NOT_A_MINIMUM)
    bent = np.flatnonzero(stationary & (fits.bends.max(axis=0) > _BENT))
    for ranked in np.argsort(-fits.bends[:, bent], axis=0, kind="stable")[:2]:
        matters = fits.bends[ranked, bent] > _BENT
        j, events = ranked[matters], bent[matters]
        for sign in 1, -1:
            z = _at_measurements(problem, fits, events)
            z[j, np.arange(len(events))] += sign * np.sqrt(fits.chi2[events]) * problem.errors[j, events]
            yield events, z


def _nudged(problem: ConstrainedProblem, fits: Solutions) -> Iterator[Starts]:
    """Moves the measurements a little, where one is at the edge of a formula's domain, as 0 is for √x."""
    events = np.flatnonzero(fits.status == Status.NOT_FINITE)
    for step in 1, -1:
        y = problem.y[:, events] + step * problem.errors[:, events]
        yield events, np.concatenate([y, problem.start[:, events]])

"""The lowest minimum of each constrained fit, within its bounds and with errors at the true values."""

from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.fitting.algebra import apply, product, row_norms
from mvaflow.fitting.constrained.bounds import within_bounds
from mvaflow.fitting.constrained.lagrange import Solutions, Status, solve
from mvaflow.fitting.constrained.problem import ConstrainedProblem
from mvaflow.fitting.constrained.starts import other_starts
from mvaflow.fitting.fixed_point import fixed_point
from mvaflow.fitting.records import TIE
from mvaflow.parallel import blocks

_MOST_ROUNDS = 3


@dataclass(frozen=True)
class OtherSolutions:
    """Local minima beside the published ones. An event may have several, or the same one twice."""

    events: IntArray
    z: FloatArray
    delta_chi2: FloatArray


@dataclass(frozen=True)
class Fitted:
    """Fits of all quantities, the derived ones included."""

    problem: ConstrainedProblem
    """With the errors that hold at the fitted values, and the measurements within a half period of those."""
    solutions: Solutions
    values: FloatArray
    root: FloatArray
    """The covariance is root·rootᵀ."""
    errors: FloatArray
    at_bound: BoolArray

    @property
    def converged(self) -> BoolArray:
        return self.solutions.status == Status.CONVERGED


@np.errstate(all="ignore")
def fit_lowest(problem: ConstrainedProblem) -> tuple[Fitted, BoolArray, OtherSolutions]:
    """The fits, whether each came from another start than the given one, and the other minima."""
    free = solve(problem.constraints, problem.point(), problem.curvature)
    fits, restarted, others = _search(problem, free)
    problem, fits = _settle_errors(problem, fits)
    z = problem.wrapped(fits.z)
    n = len(problem.y)
    problem = replace(problem, y=np.where(z[:n] == fits.z[:n], problem.y, z[:n] - fits.shift))
    fitted = _fitted(problem, replace(fits, z=z))
    return replace(fitted, values=problem.wrapped(fitted.values)), restarted, others


@np.errstate(all="ignore")
def fit_from(problem: ConstrainedProblem, z: FloatArray | None = None) -> Fitted:
    """The minima that the variables `z` lead to, or else the problem's own start."""
    return _fitted(*_settle_errors(problem, _local(problem, z)))


def _local(problem: ConstrainedProblem, z: FloatArray | None) -> Solutions:
    return within_bounds(problem, solve(problem.constraints, problem.point(z), problem.curvature))


def _search(problem: ConstrainedProblem, free: Solutions) -> tuple[Solutions, BoolArray, OtherSolutions]:
    best, restarted = within_bounds(problem, free), np.zeros(len(free.chi2), bool)
    found = [(np.zeros(0, int), free.z[:, :0], np.zeros(0))]
    live, origin = np.arange(len(restarted)), free
    # With several quantities that have two roots, a further round tries their combinations.
    for _ in range(min(max(len(problem.nonlinear_unmeasured), 1), _MOST_ROUNDS)):
        places, starts = other_starts(problem.take(live), origin)
        moved = np.zeros(len(restarted), bool)
        for block in blocks(len(places), 2 * problem.block_size):
            events = live[places[block]]
            part = problem.take(events)
            tried = solve(part.constraints, part.point(starts[:, block]), part.curvature)
            tried = within_bounds(part, tried)
            chi2, before = _chi2(tried), _chi2(best)
            found += [(events, tried.z, chi2), (events, best.z[:, events], before[events])]
            # Each event's lowest; among equals, the first.
            order = np.lexsort((np.rint(chi2 / TIE), events))
            lowest = order[np.unique(events[order], return_index=True)[1]]
            lowest = lowest[chi2[lowest] < before[events[lowest]] - TIE]
            if lowest.size:
                best = best.take(np.arange(len(restarted))) if best is free else best
                best.put(events[lowest], tried.take(lowest))
                moved[events[lowest]] = True
        restarted |= moved
        if not (live := np.flatnonzero(moved)).size:
            break
        origin = best.take(live)
    events, z, chi2 = (np.concatenate(arrays, axis=-1) for arrays in zip(*found, strict=True))
    other = np.isfinite(chi2) & ~_is_alias(problem.take(events), z, best.take(events))
    return best, restarted, OtherSolutions(events[other], z[:, other], (chi2 - best.chi2[events])[other])


def _chi2(fits: Solutions) -> FloatArray:
    return np.where(fits.status == Status.CONVERGED, fits.chi2, np.inf)


def _is_alias(problem: ConstrainedProblem, z: FloatArray, best: Solutions) -> BoolArray:
    """Whether z is the same solution, but for an unmeasured quantity's sign or an angle's half turns."""
    n = len(problem.y)
    distance = z - best.z
    for j, period in problem.periods.items():
        if j < len(z):
            distance[j] = period.shortest(2 * distance[j]) / 2
    distance[n:] = np.minimum(np.abs(distance[n:]), np.abs(z + best.z)[n:])
    return (np.abs(distance) < 1e-3 * np.concatenate([problem.errors, best.scales])).all(axis=0)


def _settle_errors(problem: ConstrainedProblem, fits: Solutions) -> tuple[ConstrainedProblem, Solutions]:
    """Evaluates the errors at the fitted values and fits again, until they stay as they are."""
    good = np.flatnonzero(fits.status == Status.CONVERGED)
    if not problem.error_formulas or not good.size:
        return problem, fits
    used = problem.errors.copy()

    def refit(errors: FloatArray, live: IntArray) -> FloatArray:
        events = good[live]
        part = replace(problem.take(events), errors=errors)
        if not np.array_equal(errors, used[:, events]):
            fits.put(events, _local(part, fits.z[:, events]))
            used[:, events] = errors
        # Where a formula gives no error, as for a count fitted below zero, the error is on its way to 0.
        new = part.errors_at(fits.z[:, events])
        new = np.where((new > 0) & (new < np.inf), new, errors / 4)
        return np.where(fits.status[events] == Status.CONVERGED, new, errors)

    settled = fixed_point(refit, used[:, good], used[:, good], 1e-6)[1]
    fits.status[good[~settled]] = Status.UNSETTLED_ERRORS
    return replace(problem, errors=used), fits


def _fitted(problem: ConstrainedProblem, fits: Solutions) -> Fitted:
    """An error is exactly 0, and not rounding, for a quantity that the constraints fix."""
    values, root, errors = fits.z, fits.root, row_norms(fits.root)
    n_measured = len(problem.y)
    errors[:n_measured][errors[:n_measured] < 1e-12 * problem.errors] = 0
    if problem.derived.formulas:
        derived, gradient = problem.derived.linearise(fits.z, problem.constants)
        derived_errors = row_norms(derived_root := product(gradient, root))
        # The iteration ends within 1e-8 σ of the constraints, which limits how well the terms cancel.
        derived_errors[derived_errors < 1e-9 * apply(np.abs(gradient), errors)] = 0
        values, root = np.concatenate([values, derived]), np.concatenate([root, derived_root])
        errors = np.concatenate([errors, derived_errors])
    at_bound = np.zeros(values.shape, bool)
    for bound, held in zip(problem.bounds, fits.held, strict=True):
        values[bound.quantity, held], at_bound[bound.quantity, held] = bound.value, True
    return Fitted(problem, fits, values, root, errors, at_bound)

"""Levenberg–Marquardt for thousands of fits at once: toys, profiles and scattered starts."""

from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.algebra import (
    apply,
    cholesky,
    dot,
    identity,
    pivots,
    row_norms,
    solve_upper,
    transposed,
    triangle,
)
from mvaflow.fitting.batches import block_size, joined
from mvaflow.fitting.objective import Objective
from mvaflow.parallel import blocks

# The fall in χ² that one more step promises. That step, of 0.001σ at most, is still taken.
_TOLERANCE = 1e-6
# Parameters stay this share of their scale inside a bound: at 0 one that enters squared has no derivative.
MARGIN = 1e-6


@dataclass(frozen=True)
class Descents:
    """Where each of many descents has ended."""

    theta: FloatArray
    chi2: FloatArray
    converged: BoolArray


@dataclass(frozen=True)
class Minima(Descents):
    upper: FloatArray
    """R, with RᵀR = JᵀJ."""
    at_bound: BoolArray

    @property
    def is_proper(self) -> BoolArray:
        """Whether each has converged where the data or a bound determine every parameter."""
        return self.converged & ((pivots(self.upper) > 0) | self.at_bound).all(axis=0)


def descend(
    problem: Objective,
    theta: FloatArray,
    scale: FloatArray,
    *,
    observed: FloatArray | None = None,
    held: BoolArray | None = None,
    max_iterations: int = 200,
    tolerance: float = _TOLERANCE,
) -> Minima:
    """Minimises χ² from each column of `theta`, for each column of `observed`, with `held` parameters kept.

    `scale` is a typical step in each parameter. Steps are Gauss–Newton's, which for a likelihood is Fisher's
    scoring, until one disappoints.
    """
    observed = problem.observed if observed is None else observed
    held = np.zeros((len(theta), 1), bool) if held is None else held
    parts = blocks(max(theta.shape[1], observed.shape[1]), block_size(problem.numbers_per_fit))

    def descend_part(part: slice) -> Minima:
        return _descend(
            problem,
            _take(theta, part),
            _take(scale, part),
            _take(observed, part),
            _take(held, part),
            max_iterations,
            tolerance,
        )

    return Minima(**joined([descend_part(part) for part in parts]))


def _take(array: FloatArray, problems: slice | FloatArray) -> FloatArray:
    return array if array.shape[-1] == 1 else array[..., problems]


def _descend(
    problem: Objective,
    theta: FloatArray,
    scale: FloatArray,
    observed: FloatArray,
    held: BoolArray,
    max_iterations: int,
    tolerance: float,
) -> Minima:
    margin = np.minimum(MARGIN * np.minimum(scale, problem.upper - problem.lower), problem.clearance)
    low, high = problem.lower + margin, problem.upper - margin
    theta = np.clip(theta, low, high)
    reduced, chi2 = _reduce(*problem.evaluate(theta, observed))
    p, batch = len(theta), len(chi2)
    theta = np.broadcast_to(theta, (p, batch))
    minima = Minima(theta.copy(), chi2.copy(), chi2 < 0, reduced[:, :p].copy(), np.zeros((p, batch), bool))
    live, damping, stalled = np.arange(batch), np.zeros(batch), np.zeros(batch, bool)
    for iteration in range(max_iterations + 1):
        downhill = dot(reduced[:, :p], reduced[:, p:])
        at_bound = ((theta <= low) & (downhill <= 0)) | ((theta >= high) & (downhill >= 0))
        step = _step(reduced, held | at_bound)
        promised = _promised(reduced, step)
        rounding = problem.rounding(theta, row_norms(transposed(reduced[:, :p])))
        converged = promised <= tolerance * np.maximum(1, chi2 / problem.n_points / 100) + rounding**2
        finished = converged | stalled | ~np.isfinite(promised) | (iteration == max_iterations)
        if finished.any():
            done = live[finished]
            minima.theta[:, done] = np.where(converged, np.clip(theta + step, low, high), theta)[:, finished]
            minima.chi2[done] = np.where(converged, np.maximum(chi2 - promised, 0), chi2)[finished]
            minima.upper[..., done] = reduced[:, :p, finished]
            minima.at_bound[:, done], minima.converged[done] = at_bound[:, finished], converged[finished]
            if finished.all():
                break
            kept = np.flatnonzero(~finished)
            live, damping, chi2, rounding = live[kept], damping[kept], chi2[kept], rounding[kept]
            theta, step, reduced, at_bound, observed, held, scale, low, high = (
                _take(array, kept)
                for array in (theta, step, reduced, at_bound, observed, held, scale, low, high)
            )

        trial = theta + step
        if damping.any() or ((trial < low) | (trial > high)).any():
            trial = _guarded_trial(reduced, theta, held | at_bound, np.sqrt(damping) / scale, low, high)
        step = trial - theta
        trial_reduced, trial_chi2 = _reduce(*problem.evaluate(trial, observed))
        promised = _promised(reduced, step)
        if problem.linear.any() and (poor := np.flatnonzero(chi2 - trial_chi2 < 0.5 * promised)).size:
            # A straight step leaves a bent valley. Solving for the linear parameters leads back into it.
            repair = _step(trial_reduced[..., poor], _take(held, poor) | ~problem.linear[:, None])
            repaired = np.clip(trial[:, poor] + repair, _take(low, poor), _take(high, poor))
            new_reduced, new_chi2 = _reduce(*problem.evaluate(repaired, _take(observed, poor)))
            lower = new_chi2 < trial_chi2[poor]
            trial[:, poor[lower]], trial_chi2[poor[lower]] = repaired[:, lower], new_chi2[lower]
            trial_reduced[..., poor[lower]] = new_reduced[..., lower]
        gain = chi2 - trial_chi2 + 2 * rounding * np.sqrt(np.abs(chi2))
        # Damping equal to the curvature along the step would halve it (Fletcher 1971).
        curvature = np.abs(promised) / dot(step / scale, step / scale)
        raised = np.where(gain > 0, 2 * damping + curvature / 2, 4 * damping + 4 * curvature)
        good = gain > 0.25 * np.abs(promised)
        damping = np.where(good, np.where(gain > 0.75 * promised, damping / 5, damping), raised)
        better, stalled = gain > 0, ~good & (np.abs(promised) < 1e-6 * tolerance)
        theta, chi2 = np.where(better, trial, theta), np.where(better, trial_chi2, chi2)
        reduced = np.where(better, trial_reduced, reduced)
    return minima


def _reduce(columns: FloatArray, chi2: FloatArray) -> tuple[FloatArray, FloatArray]:
    """[R, Qᵀr] of the Jacobian's QR factorisation, and χ².

    The normal equations are three times as fast as Gram–Schmidt, and serve wherever they keep six digits.
    """
    p = len(columns) - 1
    normal = np.zeros((p, p + 1, columns.shape[2]))
    for j in range(p):
        normal[j, j:] = apply(columns[j:], columns[j])
    reduced = cholesky(normal)
    delicate = ~(np.prod(pivots(reduced[:, :p]) ** 2 / pivots(normal[:, :p]), axis=0) > 1e-10)
    if delicate.any():
        reduced[..., delicate] = triangle(np.ascontiguousarray(columns[..., delicate]), p)
    return reduced, chi2


def _promised(reduced: FloatArray, step: FloatArray) -> FloatArray:
    """The fall in χ² if the model were linear."""
    change = apply(reduced[:, :-1], step)
    return dot(change, 2 * reduced[:, -1] - change)


def _step(reduced: FloatArray, pinned: BoolArray, damping: FloatArray | None = None) -> FloatArray:
    """The d that minimises |Rd − Qᵀr|² + |damping·d|², and is 0 where pinned."""
    p = len(reduced)
    if damping is not None or pinned.any():
        columns = np.zeros((p + 1, p if damping is None else 2 * p, reduced.shape[2]))
        columns[:, :p] = transposed(reduced)
        if damping is not None:
            columns[:p, p:] = identity(p) * damping
        columns[:p] = np.where(pinned[:, None], 0, columns[:p])
        reduced = triangle(columns, p)
    return solve_upper(reduced, reduced[:, p])


def _guarded_trial(
    reduced: FloatArray,
    theta: FloatArray,
    pinned: BoolArray,
    damping: FloatArray,
    low: FloatArray,
    high: FloatArray,
) -> FloatArray:
    """A damped step. The first parameter to meet a bound stops there, and the others go on without it."""
    trial, shifted = theta, reduced.copy()
    for _ in range(len(theta)):
        remaining = _step(shifted, pinned, damping)
        bound = np.where(remaining < 0, low, high)
        room = np.where(remaining == 0, np.inf, (bound - trial) / remaining)
        share = np.minimum(room.min(axis=0), 1)
        blocked = (room == share) & (share < 1)
        trial = np.where(blocked, bound, trial + share * remaining)
        if not blocked.any():
            break
        pinned = pinned | blocked | (share == 1)
        shifted[:, -1] = reduced[:, -1] - apply(reduced[:, :-1], trial - theta)
    return np.clip(trial, low, high)

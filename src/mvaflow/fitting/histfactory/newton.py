"""The descent of a workspace's χ², compiled: Fisher's scoring at first, and Newton's steps near the minimum.

The general descent of `fitting.descent` has neither the second derivatives nor the sparse Hessian that
hundreds of nuisance parameters call for.
"""

import math

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.compiled import kernel
from mvaflow.fitting.histfactory.deviance import SHARP, add_multiple, deviance, find_gradient, find_hessian
from mvaflow.fitting.histfactory.expectation import Scratch
from mvaflow.fitting.histfactory.layout import NONE, Layout

# The fall in χ² that one more step promises.
_TOLERANCE = 1e-9
# What is accepted if rounding hides every further gain.
_LOOSE_TOLERANCE = 1e-5
# Below this promise, χ² is near enough to a parabola for Newton's steps.
_NEAR = 4.0
# A pivot that has fallen to this share of its diagonal element belongs to a parameter that others can mimic.
_DEPENDENT = 1e-13
_LEAPS = 25


@kernel(_nrt=False)
def _solve(m: Layout, w: Scratch, exact: bool) -> float:
    """Fills `step` with −H⁻¹g by Gaussian elimination, and returns the fall in χ² that it promises.

    A pinned or dependent parameter gets no step. Where the exact Hessian is not positive, it returns −1, and
    `step` is a direction in which χ² curves down, or 0 if χ² is only straight.
    """
    p, width = w.hessian.shape
    for j in range(p):
        w.step[j], w.diagonal[j] = -w.gradient[j], abs(w.hessian[j, m.column[j]])
    promised, solved = 0.0, p
    for position in range(p):
        j = m.order[position]
        row, own = w.hessian[j], m.column[j]
        pivot = row[own]
        if w.pinned[j] or not pivot > _DEPENDENT * w.diagonal[j]:
            falls = pivot < -1e-6 * w.diagonal[j]
            if exact and not w.pinned[j] and (falls or w.step[j] ** 2 > _TOLERANCE * w.diagonal[j]):
                for i in range(p):
                    w.step[i] = 0.0
                if falls:
                    w.step[j] = math.copysign(0.5 / math.sqrt(-pivot), -w.gradient[j])
                promised, solved = -1.0, position
                break
            row[own] = math.inf
            continue
        inverse = 1 / pivot
        promised += w.step[j] ** 2 * inverse
        for k in range(own + 1, width):
            if row[k] != 0:
                i = m.parameter_at[m.home[j], k]
                add_multiple(w.hessian[i], -row[k] * inverse, row, k)
                w.step[i] -= row[k] * inverse * w.step[j]
    for position in range(solved - 1, -1, -1):
        j = m.order[position]
        rest = w.step[j]
        for k in range(m.column[j] + 1, width):
            if m.parameter_at[m.home[j], k] != NONE:
                rest -= w.hessian[j, k] * w.step[m.parameter_at[m.home[j], k]]
        w.step[j] = rest / w.hessian[j, m.column[j]]
    return promised


@kernel(_nrt=False, forceinline=True)
def _leaves(theta: float, direction: float, lower: float, upper: float) -> bool:
    return (theta <= lower and direction < 0) or (theta >= upper and direction > 0)


@kernel(_nrt=False)
def _find_step(
    m: Layout,
    w: Scratch,
    theta: FloatArray,
    observed: FloatArray,
    held: BoolArray,
    bounds: FloatArray,
    exact: bool,
) -> float:
    """As `_solve`, with each parameter pinned that is held or would leave its bounds."""
    for j in range(len(theta)):
        w.pinned[j] = held[j] or _leaves(theta[j], -w.gradient[j], bounds[0, j], bounds[1, j])
    while True:
        find_hessian(m, w, theta, observed, exact)
        promised, settled = _solve(m, w, exact), True
        for j in range(len(theta)):
            if promised > 0 and not w.pinned[j] and _leaves(theta[j], w.step[j], bounds[0, j], bounds[1, j]):
                w.pinned[j], settled = True, False
        if settled:
            return promised


@kernel(_nrt=False)
def _line_search(
    m: Layout,
    w: Scratch,
    theta: FloatArray,
    observed: FloatArray,
    bounds: FloatArray,
    corner: float,
    chi2: float,
    promised: float,
) -> float:
    """Moves `theta` along `step` to a lower χ², if there is one. It leaves `w` as `deviance` does there."""
    room = math.inf
    for j in range(len(theta)):
        if w.step[j] != 0:
            room = min(room, (bounds[1 if w.step[j] > 0 else 0, j] - theta[j]) / w.step[j])
    # A little further than the first bound, so that rounding cannot stop short of it.
    room *= 1 + 1e-12
    length, best, lowest = 1.0, 0.0, chi2
    for _ in range(50):
        for j in range(len(theta)):
            w.trial[j] = min(max(theta[j] + length * w.step[j], bounds[0, j]), bounds[1, j])
        value = deviance(m, w, w.trial, observed, corner)
        if length == best:
            break
        # A bound that is only a rounding error away must still be reached.
        if value < lowest or (length == room and best == 0 and value <= lowest + _TOLERANCE):
            best, lowest = length, value
            # A parabola gives promised·length·(2 − length). Much more means that χ² is straighter than that.
            if length < 1 or length >= room or length > 1e6 or chi2 - value < 1.5 * length * promised:
                break
            length *= 2
        elif best > 0 or length * promised < 1e-3 * _TOLERANCE:
            length = best
        else:
            length = room if 0 < room < length and (length < 0.1 or room > length / 3) else length / 3
    else:
        return deviance(m, w, theta, observed, corner)
    for j in range(len(theta)):
        theta[j] = w.trial[j]
    return value


@kernel(_nrt=False)
def _descend(
    m: Layout,
    w: Scratch,
    theta: FloatArray,
    observed: FloatArray,
    held: BoolArray,
    bounds: FloatArray,
    corner: float,
    max_iterations: int,
) -> tuple[float, bool]:
    """χ² where the descent ends, and whether that is a minimum."""
    chi2, exact, stalls = deviance(m, w, theta, observed, corner), False, 0
    for iteration in range(max_iterations):
        find_gradient(m, w, theta, observed)
        tolerance, before = _TOLERANCE + 1e-14 * chi2, chi2
        promised = _find_step(m, w, theta, observed, held, bounds, exact)
        positive = promised >= 0
        if promised < 0:
            promised = _find_step(m, w, theta, observed, held, bounds, not exact)
            if promised < _LOOSE_TOLERANCE:
                # A saddle, such as α = 0 for a variation that goes the same way on both sides.
                _find_step(m, w, theta, observed, held, bounds, exact)
                chi2 = _line_search(m, w, theta, observed, bounds, corner, chi2, 0.25)
                if chi2 < before - tolerance:
                    continue
                find_gradient(m, w, theta, observed)
                promised = _find_step(m, w, theta, observed, held, bounds, not exact)
        if not math.isfinite(promised):
            break
        if promised < tolerance and exact:
            return chi2, True
        if promised >= tolerance:
            chi2 = _line_search(m, w, theta, observed, bounds, corner, chi2, promised)
        # A Newton step that keeps its promise leaves about the square of it to gain.
        kept = abs(before - chi2 - promised) < 0.01 * promised
        if exact and positive and kept and promised < _LOOSE_TOLERANCE:
            return chi2, True
        stalls = stalls + 1 if before - chi2 < 0.01 * tolerance else 0
        if stalls > 3:
            return chi2, promised < _LOOSE_TOLERANCE + 1e3 * tolerance
        # A step that gains little of its promise is followed by one of the other sort.
        poor = before - chi2 < 0.1 * promised
        exact = not exact if poor else promised < _NEAR or iteration > 3
    return chi2, False


@kernel(_nrt=False)
def _leap(
    m: Layout, w: Scratch, theta: FloatArray, observed: FloatArray, held: BoolArray, bounds: FloatArray
) -> None:
    """Takes whole steps, uphill too, and moves `theta` to the lowest point among them.

    Very large counts make a narrow, bent valley, along which a line search creeps. A whole step ends high on
    its wall, and the next one comes down much further along.
    """
    for j in range(len(theta)):
        w.ahead[j] = theta[j]
    lowest = deviance(m, w, w.ahead, observed, SHARP)
    for _ in range(_LEAPS):
        find_gradient(m, w, w.ahead, observed)
        if not _find_step(m, w, w.ahead, observed, held, bounds, False) > _TOLERANCE:
            break
        for j in range(len(theta)):
            w.ahead[j] = min(max(w.ahead[j] + w.step[j], bounds[0, j]), bounds[1, j])
        chi2 = deviance(m, w, w.ahead, observed, SHARP)
        if chi2 < lowest:
            lowest = chi2
            for j in range(len(theta)):
                theta[j] = w.ahead[j]


@kernel(_nrt=False)
def descend_each(
    m: Layout,
    w: Scratch,
    thetas: FloatArray,
    observed: FloatArray,
    held: BoolArray,
    bounds: FloatArray,
    chi2: FloatArray,
    converged: BoolArray,
) -> None:
    """Moves each row of `thetas` to a minimum. `observed` and `held` have a row for each, or one for all."""
    for i in range(len(thetas)):
        theta, data, kept = thetas[i], observed[i % len(observed)], held[i % len(held)]
        # A minimum on the corner of an empty bin's max(ν, 0) is approached by ever sharper corners.
        for stage in range(8):
            corner, steps = (SHARP, 30) if stage == 0 else (SHARP * 10.0 ** (7 - stage), 100)
            chi2[i], converged[i] = _descend(m, w, theta, data, kept, bounds, corner, steps)
            if not converged[i] and stage < 7:
                _leap(m, w, theta, data, kept, bounds)
            elif stage == 0:
                break

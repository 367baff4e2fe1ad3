"""The true predictors ξ of points that have errors on x: where χ² is least along the curve."""

from collections.abc import Callable

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.algebra import dot, norm

_MAX_STEPS = 50
_SETTLED = 1e-9
# Where the curve has no tangent at the measured x, as √x at 0, the search starts from these shifts.
_OTHER_STARTS = (0.1, -0.1, 1.0, -1.0, 6.0, -6.0)

Tangent = Callable[[FloatArray], tuple[FloatArray, FloatArray]]
"""From the shifts (ξ − x)/σₓ (predictors × points × problems) to y − f(ξ) and the slopes σₓf′(ξ)."""


def nearest_points(
    tangent: Tangent,
    solve: Callable[[FloatArray, FloatArray], FloatArray],
    y_variance: FloatArray,
    shape: tuple[int, int, int],
) -> tuple[FloatArray, FloatArray]:
    """The residual y − f(ξ) − f′(ξ)(x − ξ) and the variance f′²σₓ², at the ξ of the last call of `tangent`.

    At the minimum over ξ, χ² is that of this residual with this variance added to the diagonal of V, so the
    true predictors never enter the outer problem. `solve(added, r)` is (V + diag(added))⁻¹r.
    """
    shift = np.zeros(shape)
    gap, slope = tangent(shift)
    for start in _OTHER_STARTS:
        if (defined := _defined(gap, slope)).all():
            break
        shift = np.where(defined, shift, start)
        gap, slope = tangent(shift)
    relaxation, previous = np.ones(shape[1:]), None
    # How far each point is from a shift at which the curve was found not to exist.
    room = np.full(shape[1:], np.inf)
    for _ in range(_MAX_STEPS):
        if (at_end := (room < _SETTLED) & (gap != 0)).any():
            # Where the curve ends, the line that touches the end and faces the point serves as its tangent.
            slope = np.where(at_end, shift * y_variance / gap, slope)
        residual, added_variance = gap + dot(slope, shift), dot(slope, slope)
        step = np.where(at_end, 0, slope * solve(added_variance, residual) - shift)
        near_end = (room < 4 * norm(step)) & ~at_end
        if not ((np.abs(step) > _SETTLED) | near_end).any():
            break
        if previous is not None:
            # Aitken's relaxation: the plain iteration oscillates near a peak or another tight bend.
            ratio = np.nan_to_num(dot(step, previous) / dot(previous, previous))
            relaxation = np.where(ratio < 1, np.clip(relaxation / (1 - ratio), 0.01, 4), relaxation)
        # A longer move could take the point across a peak.
        reach = np.minimum(3 + 2 * np.abs(shift), room / 2)
        move, previous = np.clip(relaxation * step, -reach, reach), step
        was_defined, (gap, slope) = _defined(gap, slope), tangent(shift + move)
        if (left := was_defined & ~_defined(gap, slope)).any():
            room, move = np.where(left, np.abs(move).max(axis=0), room), np.where(left, 0, move)
            gap, slope = tangent(shift + move)
        shift, room = shift + move, room - np.abs(move).max(axis=0) * (np.abs(move) == room / 2).any(axis=0)
    return np.where(dot(step, step) > 1e-6, np.nan, residual), added_variance


def _defined(gap: FloatArray, slope: FloatArray) -> BoolArray:
    return np.isfinite(gap + slope.sum(axis=0))

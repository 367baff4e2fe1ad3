"""The ends of profile intervals, found by drawing a quantity away from its fitted value.

A fit with the extra term ((target − g)/width)² has the least χ² of all that share its g, whatever the width.
So it is a point of g's profile, and it exists even where g cannot reach the target.
"""

from collections.abc import Callable

import numpy as np

from mvaflow.arrays import FloatArray, IntArray

TIGHTNESS = 0.1
"""The width of that term, as a share of the quantity's spread."""

_MAX_STEPS = 60
# A profile that is still low this many spreads, or errors, away is open.
OPEN = 1e6
# A fit that fails beyond this many spreads has run towards a pole, and marks no end.
_FAR = 10


def spread_of(changes: FloatArray) -> FloatArray:
    """From a quantity's changes at some steps, along the first axis, and then at the opposite steps.

    The smaller of each pair counts, since a pole may lie on one side; on a bound, that one is 0.
    """
    pairs = np.abs(changes).reshape(2, -1, *changes.shape[1:])
    return np.where(pairs.min(axis=0) > 0, pairs.min(axis=0), pairs.max(axis=0)).max(axis=0)


def drawn_ends(draw: Callable[[FloatArray, IntArray], tuple[FloatArray, FloatArray]], n: int) -> FloatArray:
    """How many spreads each of n quantities can move until χ² has risen by 1: infinite if open, NaN if lost.

    `draw(t, live)` fits those that are `live` with targets t spreads away. It returns how many spreads each
    has moved, and the rise of χ². Each end is bracketed in t, and sought by secants in the height √rise.
    """
    ends, live = np.full(n, np.nan), np.arange(n)
    t, t_outer = np.ones(n), np.full(n, np.inf)
    t_inner, t_last, height_last, reached = np.zeros((4, n))
    for _ in range(_MAX_STEPS):
        moved, rise = draw(t, live)
        height = np.sqrt(np.maximum(rise, 0))
        inside = height < 1
        # A quantity cannot follow the target beyond an extremum of its own, or a bound.
        stuck = inside & (t > 2) & np.isinf(t_outer) & (moved - reached < 1e-6)
        reached = np.where(inside, np.maximum(moved, reached), reached)
        t_inner, t_outer = np.where(inside, t, t_inner), np.where(inside, t_outer, t)
        found, is_open = np.abs(height - 1) < 1e-5, inside & (t > OPEN) & ~stuck
        # The profile can jump, or end with a formula's domain, where each fit that fails takes long.
        gap = np.where(np.isnan(rise), 2e-2 * np.maximum(t, 0.1), 1e-5 * t)
        done = found | stuck | (t_outer - t_inner < gap)
        is_open |= np.isnan(rise) & (reached > _FAR)
        done |= is_open
        ends[live[done]] = np.where(found, moved, np.where(is_open, np.inf, reached))[done]
        secant = t + (1 - height) * (t - t_last) / (height - height_last)
        ceiling = np.where(np.isinf(t_outer), 4 * t, t_outer)
        trusted = (
            (t_inner < secant) & (secant < ceiling) & (np.abs(height - 1) < 0.7 * np.abs(height_last - 1))
        )
        fallback = np.where(np.isinf(t_outer), ceiling, (t_inner + t_outer) / 2)
        state = np.array([np.where(trusted, secant, fallback), t_inner, t_outer, t, height, reached])
        t, t_inner, t_outer, t_last, height_last, reached = state[:, ~done]
        if not (live := live[~done]).size:
            break
    return ends

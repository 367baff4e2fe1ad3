"""Where χ², minimised over the other parameters, has risen by a given amount: intervals and contours."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.fitting.algebra import dot, norm, row_norms
from mvaflow.fitting.descent import Descents, descend
from mvaflow.fitting.drawn_ends import OPEN
from mvaflow.fitting.objective import Objective

_MAX_STEPS = 60
_MAX_ITERATIONS = 50
_NONE = -1


@dataclass(frozen=True)
class Profiler:
    problem: Objective
    theta: FloatArray
    chi2: float
    root: FloatArray
    """The covariance is root·rootᵀ (parameters × parameters × 1)."""
    descent: Callable[[FloatArray, BoolArray], Descents] | None = None
    """From starts and held parameters, for an objective that has a faster one than `descend`."""

    @property
    def errors(self) -> FloatArray:
        return row_norms(self.root)

    def intervals(self, parameters: IntArray | None = None) -> FloatArray:
        """Each parameter's two ends. An end may be a bound, infinite if open, or NaN if it was not found."""
        moving = np.arange(len(self.theta)) if parameters is None else parameters
        return self._both_ends(self.theta, self.chi2, moving, _NONE, self.chi2 + 1, 1e-6).T

    def contours(
        self, first: IntArray, second: IntArray, rise: FloatArray, n_slices: int
    ) -> list[FloatArray | None]:
        """For each pair of parameters and rise, a polygon (2 × corners), or None if the region is open.

        The first parameter's interval is cut into slices, in each of which the second has an interval. Unlike
        rays from the minimum, slices follow a bent valley.
        """
        low, high = self._both_ends(self.theta, self.chi2, first, _NONE, self.chi2 + rise, 1e-4)
        cuts = (low[:, None] + np.outer(high - low, 1 - np.cos(np.linspace(0, np.pi, n_slices))) / 2).ravel()
        first, second, rise = (np.repeat(array, n_slices) for array in (first, second, rise))
        held, valley = self._mask(first), self._valley(first, np.full(len(first), _NONE))
        guess = self.theta + valley * (cuts - self.theta[first, 0]) / self.errors[first, 0]
        floor, chi2 = self._profile(np.where(held, cuts, guess), self.theta, held)
        below, above = self._both_ends(floor, chi2, second, first, self.chi2 + rise, 1e-2)
        slices = (array.reshape(-1, n_slices) for array in (cuts, below, above))
        return [_polygon(*arrays) for arrays in zip(*slices, strict=True)]

    def _mask(self, parameters: IntArray) -> BoolArray:
        return np.arange(len(self.theta))[:, None] == parameters

    def _valley(self, moving: IntArray, fixed: IntArray) -> FloatArray:
        """For each moving parameter, the step along the parabolic valley that raises χ² by 1."""
        root = self.root[:, :, 0]
        frozen = np.where(fixed == _NONE, 0, (root / self.errors)[fixed].T)
        direction = root[moving].T - frozen * dot(frozen, root[moving].T)
        return np.where(self._mask(fixed), 0, root @ direction / norm(direction))

    def _both_ends(
        self,
        origin: FloatArray,
        origin_chi2: FloatArray | float,
        moving: IntArray,
        fixed: IntArray | int,
        target: FloatArray | float,
        tolerance: float,
    ) -> FloatArray:
        n = len(moving)
        origins = np.tile(np.broadcast_to(origin, (len(origin), n)), 2)
        chi2, moving, fixed, target = (
            np.tile(np.broadcast_to(a, n), 2) for a in (origin_chi2, moving, fixed, target)
        )
        sign = np.repeat([-1.0, 1.0], n)
        return self._crossings(origins, chi2, moving, sign, fixed, target, tolerance).reshape(2, n)

    def _crossings(
        self,
        origin: FloatArray,
        origin_chi2: FloatArray,
        moving: IntArray,
        sign: FloatArray,
        fixed: IntArray,
        target: FloatArray,
        tolerance: float,
    ) -> FloatArray:
        """The values of the moving parameters at which the profile χ² reaches `target`.

        The root is sought in height = √((χ² − χ²(origin))/(target − χ²(origin))), which a parabola makes
        equal to the distance t along the valley, by secants that stay inside a bracket.
        """
        problem, n = self.problem, len(moving)
        each = np.arange(n)
        rise = np.maximum(target - origin_chi2, 0)
        valley = sign * np.sqrt(rise) * self._valley(moving, fixed)
        start, pace = origin[moving, each], valley[moving, each]
        if problem.is_whole_parabola:
            return start + pace
        bound = np.where(sign < 0, problem.lower[moving, 0], problem.upper[moving, 0])
        t_bound = (bound - start) / pace
        held = self._mask(moving) | self._mask(fixed)
        ends = np.where(rise < 1e-3, start, np.where(t_bound <= 0, bound, np.nan))
        live = np.isnan(ends) & np.isfinite(rise)
        inner, t_inner, t_outer = origin.copy(), np.zeros(n), np.full(n, np.inf)
        t, t_last, height_last = np.minimum(1, t_bound), np.zeros(n), np.zeros(n)
        for _ in range(_MAX_STEPS):
            if not live.any():
                break
            theta, chi2 = inner.copy(), np.full(n, np.nan)
            guess = inner + (t - t_inner) * valley
            guess[moving, each] = start + t * pace
            theta[:, live], chi2[live] = self._profile(guess[:, live], inner[:, live], held[:, live])
            height = np.sqrt(np.maximum(chi2 - origin_chi2, 0) / rise)
            inside = height < 1
            secant = t + (1 - height) * (t - t_last) / (height - height_last)
            found = live & (np.abs(height - 1) < tolerance)
            ends[found] = (start + np.where(np.abs(secant - t) < 10 * tolerance * t, secant, t) * pace)[found]
            stopped = live & inside & ~found & ((t >= t_bound) | (t > OPEN))
            ends[stopped] = bound[stopped]
            valley = np.where(inside & (t > t_inner), (theta - inner) / (t - t_inner), valley)
            inner, t_inner = np.where(inside, theta, inner), np.where(inside, t, t_inner)
            t_outer = np.where(inside, t_outer, t)
            # The profile can jump, end with the model's domain, or be noisy for very precise data.
            pinched = live & ~found & (t_outer - t_inner < tolerance * t)
            ends[pinched] = (start + t * pace)[pinched]
            live &= ~(found | stopped | pinched)
            ceiling = np.where(np.isinf(t_outer), 4 * t, t_outer)
            fallback = np.where(np.isinf(t_outer), ceiling, (t_inner + t_outer) / 2)
            # A secant through a far point, or one that gains little, would creep.
            trusted = (height < 3) & (np.abs(height - 1) < 0.7 * np.abs(height_last - 1)) & ~(height_last > 3)
            t_last, height_last = t, height
            t = np.minimum(
                np.where(trusted & (t_inner < secant) & (secant < ceiling), secant, fallback), t_bound
            )
        return ends

    def _profile(self, guess: FloatArray, safe: FloatArray, held: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Minimises from `guess`, and where that fails from `safe` with the held parameters of `guess`."""
        fits = self._descend(guess, held)
        # A guess beyond a bound starts on it, where χ² may have a local minimum.
        strayed = ((guess < self.problem.lower) | (guess > self.problem.upper)) & ~held
        theta, chi2, failed = fits.theta, fits.chi2, ~fits.converged | strayed.any(axis=0)
        if failed.any():
            again = self._descend(np.where(held, guess, safe)[:, failed], held[:, failed])
            lower = ~(again.chi2 >= chi2[failed])
            theta[:, failed] = np.where(lower, again.theta, theta[:, failed])
            chi2[failed] = np.fmin(again.chi2, chi2[failed])
        return theta, chi2

    def _descend(self, start: FloatArray, held: BoolArray) -> Descents:
        if self.descent:
            return self.descent(start, held)
        return descend(self.problem, start, self.errors, held=held, max_iterations=_MAX_ITERATIONS)


def _polygon(cuts: FloatArray, below: FloatArray, above: FloatArray) -> FloatArray | None:
    corners = np.array([np.append(cuts, cuts[::-1]), np.append(below, above[::-1])])
    found = ~np.isnan(corners).any(axis=0)
    return corners[:, found] if found.mean() > 0.8 and np.isfinite(corners[:, found]).all() else None

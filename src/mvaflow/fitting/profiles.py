"""Where χ², minimised over the other parameters, has risen by a given amount: intervals and contours."""

from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.algebra import row_norms
from mvaflow.fitting.curve_problem import CurveProblem
from mvaflow.fitting.descent import descend

_MAX_STEPS = 40
# A profile that is still low this many parabolic errors away is open.
_OPEN = 1e6


@dataclass(frozen=True)
class Profiler:
    problem: CurveProblem
    theta: FloatArray
    chi2: float
    root: FloatArray
    """The covariance is root·rootᵀ (parameters × parameters × 1)."""

    @property
    def errors(self) -> FloatArray:
        return row_norms(self.root)

    def intervals(self, rise: float = 1.0) -> FloatArray:
        """Each parameter's lower and upper end. An end may be a bound, infinite if open, or NaN if not found."""
        p = len(self.theta)
        moving, sign = np.repeat(np.arange(p), 2), np.tile([-1.0, 1.0], p)
        return self._crossings(self.theta, self.chi2, moving, sign, None, self.chi2 + rise, 1e-6).reshape(
            p, 2
        )

    def contour(self, first: int, second: int, rise: float, n_slices: int) -> FloatArray | None:
        """A closed polygon (2 × corners), or None if the region is open.

        The first parameter's interval is cut into slices, in each of which the second has an interval. Unlike
        rays from the minimum, slices follow a bent valley.
        """
        target, sides = self.chi2 + rise, np.array([-1.0, 1.0])
        low, high = self._crossings(self.theta, self.chi2, np.full(2, first), sides, None, target, 1e-4)
        if not np.isfinite(high - low):
            return None
        cuts = low + (high - low) * (1 - np.cos(np.linspace(0, np.pi, n_slices))) / 2
        valley = self._valley(np.array([first]), None)
        guess = self.theta + valley / valley[first] * (cuts - self.theta[first])
        guess[first] = cuts
        floor = descend(self.problem, guess, self.errors, held=self._mask(np.array([first])))
        origin, chi2 = np.tile(floor.theta, 2), np.tile(np.where(floor.converged, floor.chi2, np.nan), 2)
        moving, sign = np.full(2 * n_slices, second), np.repeat(sides, n_slices)
        below, above = self._crossings(origin, chi2, moving, sign, first, target, 1e-2).reshape(2, -1)
        corners = np.array([np.append(cuts, cuts[::-1]), np.append(below, above[::-1])])
        found = ~np.isnan(corners[1])
        return corners[:, found] if np.isfinite(corners[1, found]).all() and found.mean() > 0.8 else None

    def _mask(self, parameters: FloatArray) -> BoolArray:
        return np.arange(len(self.theta))[:, None] == parameters

    def _valley(self, moving: FloatArray, fixed: int | None) -> FloatArray:
        """For each moving parameter, the step along the parabolic valley that raises χ² by 1."""
        rows = self.root[:, :, 0]
        if fixed is not None:
            unit = rows[fixed] / np.linalg.norm(rows[fixed])
            rows = rows - np.outer(rows @ unit, unit)
            rows[fixed] = 0
        return rows @ rows[moving].T / np.linalg.norm(rows[moving], axis=1)

    def _crossings(
        self,
        origin: FloatArray,
        origin_chi2: FloatArray | float,
        moving: FloatArray,
        sign: FloatArray,
        fixed: int | None,
        target: float,
        tolerance: float,
    ) -> FloatArray:
        """The values of the moving parameters at which the profile χ² reaches `target`.

        The root is sought in height = √((χ² − χ²(origin))/(target − χ²(origin))), which a parabola makes equal
        to the distance t along the valley, by secants that stay inside a bracket.
        """
        problem, n = self.problem, len(moving)
        each = np.arange(n)
        origin, origin_chi2 = np.broadcast_to(origin, (len(origin), n)), np.broadcast_to(origin_chi2, n)
        rise = np.maximum(target - origin_chi2, 0)
        valley = sign * np.sqrt(rise) * self._valley(moving, fixed)
        start, pace = origin[moving, each], valley[moving, each]
        if problem.is_linear and not problem.bounded.any():
            return start + pace
        bound = np.where(sign < 0, problem.lower[moving, 0], problem.upper[moving, 0])
        t_bound = (bound - start) / pace
        held = self._mask(moving) | self._mask(np.array([-1 if fixed is None else fixed]))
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
            stopped = live & inside & ~found & ((t >= t_bound) | (t > _OPEN))
            ends[stopped] = bound[stopped]
            valley = np.where(inside & (t > t_inner), (theta - inner) / (t - t_inner), valley)
            inner, t_inner = np.where(inside, theta, inner), np.where(inside, t, t_inner)
            t_outer = np.where(inside, t_outer, t)
            # The profile can jump, or be noisy, for very precise data.
            pinched = live & ~found & (height > 1) & (t_outer - t_inner < tolerance * t)
            ends[pinched] = (start + t * pace)[pinched]
            live &= ~(found | stopped | pinched)
            ceiling = np.where(np.isinf(t_outer), 4 * t, t_outer)
            fallback = np.where(np.isinf(t_outer), ceiling, (t_inner + t_outer) / 2)
            t_last, height_last = t, height
            t = np.minimum(np.where((t_inner < secant) & (secant < ceiling), secant, fallback), t_bound)
        return ends

    def _profile(self, guess: FloatArray, safe: FloatArray, held: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Minimises from `guess`, and where that fails from `safe` with the held parameters of `guess`."""
        fits = descend(self.problem, guess, self.errors, held=held)
        theta, chi2, failed = fits.theta, fits.chi2, ~fits.converged
        if failed.any():
            again = descend(
                self.problem, np.where(held, guess, safe)[:, failed], self.errors, held=held[:, failed]
            )
            lower = ~(again.chi2 >= chi2[failed])
            theta[:, failed] = np.where(lower, again.theta, theta[:, failed])
            chi2[failed] = np.fmin(again.chi2, chi2[failed])
        return theta, chi2

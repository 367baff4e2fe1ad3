"""The lowest minimum of a curve fit's χ², and the others that come close to it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.algebra import dot, row_norms
from mvaflow.fitting.bounds import sign_is_idle
from mvaflow.fitting.curves.chi_square import ChiSquare
from mvaflow.fitting.curves.minimum import Minimum, minimise, solve_linear
from mvaflow.fitting.curves.problem import CurveProblem
from mvaflow.fitting.curves.starts import Sampling, narrowed, scanned, scattered, split
from mvaflow.fitting.descent import descend
from mvaflow.fitting.records import CLOSE, TIE
from mvaflow.fitting.result import p_value

_MOST_LISTED = 5
_MAX_ROUNDS = 3


@dataclass(frozen=True)
class Lowest:
    problem: CurveProblem
    """It has a bound at 0 on any parameter that ends there and whose sign has no effect."""
    minimum: Minimum
    restarted: bool = False
    """Whether the given start led to another minimum, or to none."""
    others: tuple[tuple[FloatArray, float], ...] = ()
    """θ and Δχ² of the minima that are close."""


def find_lowest(
    problem: CurveProblem, start: FloatArray, sampling: Sampling | None, errors_known: bool
) -> Lowest:
    """Minimises χ² from `start`, which is NaN for linear parameters that have none, and from other starts."""
    unstarted = np.isnan(start[:, 0])
    start = np.nan_to_num(start)
    if problem.is_parabola:
        start = solve_linear(problem, start.astype(np.longdouble), np.ones(len(start), bool))
        if ((problem.lower < start) & (start < problem.upper)).all():
            return Lowest(problem, Minimum(start, float(problem.chi2(start)[0]), np.zeros(len(start), bool)))
    else:
        start = solve_linear(problem, start, unstarted)
    start = np.clip(start.astype(float), problem.lower, problem.upper)
    found = minimise(problem, start, errors_known)
    if found.failure and (even := sign_is_idle(problem, start)).any():
        halved = replace(problem, lower=np.where(even[:, None], 0, problem.lower))
        other = minimise(halved, np.where(even[:, None], np.abs(start), start), errors_known)
        if not other.failure and (ended := (even & other.at_bound)[:, None]).any():
            problem, found = replace(problem, lower=np.where(ended, 0, problem.lower)), other
    lowest = Lowest(problem, found)
    # With a linear model, both χ² and the Poisson likelihood have one minimum.
    if not problem.is_parabola and (found.failure or not problem.linear.all() or _has_x_errors(problem)):
        lowest = _Search(problem, start, sampling, errors_known).improve(found)
    if lowest.minimum.failure:
        raise InputError(lowest.minimum.failure)
    return lowest


def _has_x_errors(problem: CurveProblem) -> bool:
    return isinstance(problem, ChiSquare) and bool(problem.x_errors)


@dataclass(frozen=True)
class _Search:
    problem: CurveProblem
    start: FloatArray
    sampling: Sampling | None
    errors_known: bool
    _judged: dict[bytes, bool] = field(default_factory=dict)

    def improve(self, own: Minimum) -> Lowest:
        """Searches around the start, and again around each lower minimum: two peaks may both be lost."""
        best = own
        seen = [] if own.failure or not self._is_resolved(own.theta) else [(own.theta, own.chi2)]
        for round_ in range(_MAX_ROUNDS):
            before = best
            theta, chi2, settled = self._explore(best, first=not round_)
            seen += [(theta[:, [i]], float(chi2[i])) for i in np.flatnonzero(settled)]
            for i in self._ranked(theta, chi2)[:4]:
                if best.failure or self._improves(chi2[i], best):
                    other = minimise(self.problem, theta[:, [i]], self.errors_known)
                    usable = self._is_resolved(other.theta) and (not other.failure or best.chi2 == np.inf)
                    # A far lower χ² with no minimum shows that the one in hand is not the answer either.
                    runaway = other.failure and not best.failure and self._below(other.chi2, best.chi2, 25)
                    if (usable and self._improves(other.chi2, best)) or (
                        runaway and self._is_resolved(other.theta)
                    ):
                        best = other
                        seen += [] if other.failure else [(other.theta, other.chi2)]
            if best is before:
                break
        if best.failure and np.isfinite(best.chi2) and not self._is_resolved(best.theta):
            cause = "the points do not resolve the curve there, as when a peak is absent: try a fixed width"
            best = replace(best, failure=f"{best.failure}. Also, {cause}")
        return Lowest(self.problem, best, best is not own, () if best.failure else self._close(seen, best))

    def _unit(self, chi2: float) -> float:
        return self.problem.unit(chi2, self.errors_known)

    def _below(self, chi2: float, other: float, margin: float) -> bool:
        return chi2 < other - margin * self._unit(chi2)

    def _improves(self, chi2: float, best: Minimum) -> bool:
        if not np.isfinite(chi2):
            return False
        resolved = self._is_resolved(best.theta)
        if best.failure or not resolved:
            # A fit that has shrunk to a spike, or whose peaks cancel, owes some of its χ² to that.
            allowance = 0 if resolved else CLOSE * self._unit(chi2)
            return chi2 <= best.chi2 * (1 + 1e-6) + allowance
        if not self._below(chi2, best.chi2, TIE):
            return False
        rounding = self.problem.rounding(best.theta, row_norms(self.problem.linearise(best.theta)[:-1]))[0]
        return self._below(chi2 + rounding * (rounding + 2 * np.sqrt(abs(best.chi2))), best.chi2, TIE)

    @cached_property
    def _start_is_resolved(self) -> bool:
        return self.sampling is not None and bool(self._resolves(self.start)[0])

    def _resolves(self, theta: FloatArray) -> BoolArray:
        assert self.sampling is not None
        return self.sampling.resolves(self.problem.values(theta), self.problem.names)

    def _resolved(self, theta: FloatArray) -> BoolArray:
        """Whether the points resolve each curve. A start that they do not resolve says that it is meant."""
        return self._resolves(theta) if self._start_is_resolved else np.ones(theta.shape[1], bool)

    def _is_resolved(self, theta: FloatArray) -> bool:
        """For one minimum, which is asked about once for each rival."""
        if (key := theta.tobytes()) not in self._judged:
            self._judged[key] = bool(self._resolved(theta)[0])
        return self._judged[key]

    def _explore(self, best: Minimum, first: bool) -> tuple[FloatArray, FloatArray, BoolArray]:
        """Descends from many starts: θ, χ², and whether each has reached a proper minimum."""
        problem, ndf = self.problem, self.problem.ndf
        doubtful = bool(best.failure) or not self.errors_known or (p_value(best.chi2, ndf) or 0) < 1e-3
        budget = int(np.clip(200_000 // problem.numbers_per_fit, 4, 96))
        around = [self.start] * first + [best.theta] * (not best.failure)
        around += narrowed(problem, self.start, self.sampling) if first else []
        starts = [scanned(problem, theta, self.sampling, min(budget // 2, 8)) for theta in around]
        starts += [split(problem, theta, self.sampling, min(budget // 2, 4)) for theta in around]
        if first:
            starts.append(scattered(problem, self.start, best.chi2, budget, budget if doubtful else 8))
        theta = np.hstack([self.start[:, :0], *starts])
        if not theta.size:
            return theta, np.empty(0), np.empty(0, bool)
        unit = 1.0
        if isinstance(problem, ChiSquare) and not self.errors_known and 0 < best.chi2 < np.inf:
            # The descent's tolerance is in units of χ², so give it errors of about the right size.
            unit = best.chi2 / problem.n_points
            problem = problem.scaled(np.sqrt(unit))
        scale = np.where(theta != 0, np.abs(theta), 1)
        ends = descend(problem, theta, scale, max_iterations=40 if doubtful else 15, tolerance=1e-4)
        kept = np.isfinite(ends.chi2) & self._resolved(ends.theta)
        return ends.theta[:, kept], unit * ends.chi2[kept], ends.is_proper[kept]

    def _ranked(self, theta: FloatArray, chi2: FloatArray) -> list[int]:
        """By χ². Among ties for the lowest, the nearest to the start keeps the user's order and signs."""
        if not chi2.size:
            return []
        distance = np.nan_to_num(np.abs(theta - self.start) / (np.abs(theta) + np.abs(self.start)))
        ties = chi2 <= chi2.min() + max(TIE * self._unit(chi2.min()), 1e-6 * chi2.min())
        order = np.lexsort([distance[~self.problem.linear].sum(axis=0), np.where(ties, -np.inf, chi2)])
        return list(order.tolist())

    def _close(
        self, seen: list[tuple[FloatArray, float]], best: Minimum
    ) -> tuple[tuple[FloatArray, float], ...]:
        """Minima that give one curve, as when two peaks swap their labels, count as one."""
        unit = self._unit(best.chi2)
        curves = [self.problem.residual(best.theta)]
        close: list[tuple[FloatArray, float]] = []
        for theta, chi2 in sorted(seen, key=lambda each: each[1]):
            if chi2 - best.chi2 >= CLOSE * unit or len(close) == _MOST_LISTED or not unit:
                break
            residual = self.problem.residual(theta)
            if all(dot(residual - curve, residual - curve)[0] > 0.25 * unit for curve in curves):
                curves.append(residual)
                close.append((theta, max(chi2 - best.chi2, 0) / unit))
        return tuple(close)

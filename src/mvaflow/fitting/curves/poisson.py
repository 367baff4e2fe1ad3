"""The Poisson likelihood of counts."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.fitting.covariance import Covariance
from mvaflow.fitting.curves.chi_square import ChiSquare
from mvaflow.fitting.curves.problem import CurveProblem
from mvaflow.fitting.objective import observed_root

# Below this expectation an empty bin has this variance. That makes a smooth wall at 0, where its likelihood
# is greatest, and changes χ² by no more than this.
_WALL = 1e-8
_TINY = 1e-200


@dataclass(frozen=True, kw_only=True)
class Poisson(CurveProblem):
    """χ² = 2 Σ [μ − n + n ln(n/μ)], the likelihood ratio against a model that meets every count.

    For plain counts, n = y and μ = f(x; θ). A sum of weights is taken as a scaled and shifted count:
    n = (y + offset)/scale and μ = (f + offset)/scale, so that its variance is scale·(f + offset).
    """

    scale: FloatArray
    offset: FloatArray
    """Both are points × 1."""

    @property
    def n_points(self) -> int:
        return len(self.scale)

    @property
    def numbers_per_fit(self) -> int:
        return max(super().numbers_per_fit, *(np.size(each) for each in self.constants.values()), 1)

    @cached_property
    def size(self) -> float:
        # A bin's integral is the difference of two numbers that are as large as the total.
        return self.n_points * float(np.sqrt(np.abs(self._as_count(self.observed[: self.n_points])).sum()))

    @cached_property
    def _is_plain(self) -> bool:
        return bool((self.scale == 1).all() and not self.offset.any())

    def _as_count(self, y: FloatArray) -> FloatArray:
        return y if self._is_plain else (y + self.offset) / self.scale

    def compare(self, theta: FloatArray, observed: FloatArray, columns: FloatArray) -> FloatArray:
        curve, *gradient = self.curve_and_gradient(self.values(theta))
        n, mu = np.broadcast_arrays(self._as_count(observed[: self.n_points]), self._as_count(curve))
        excess, variance = n - mu, mu
        terms = n * np.log1p(np.maximum((np.abs(n) - mu) / mu, -1 + 1e-16)) - excess
        if not mu.min() > _WALL:
            # A count where none is expected is impossible. It gets a χ² above any that is possible, and a
            # slope that leads back.
            walled, impossible = (mu <= _WALL) & (n <= 0), (mu <= _TINY) & (n > 0)
            variance = np.where(walled, _WALL, np.where(impossible, 1e-6 * n, mu))
            beyond = excess**2 / variance / 2 + np.where(walled, _WALL / 2, -n * np.log(_TINY / 1e20))
            terms = np.where(walled | impossible, beyond, terms)
        weight = 1 / np.sqrt(variance)
        np.multiply(excess, weight, out=columns[-1])
        weight = weight if self._is_plain else weight / self.scale
        for column, each in zip(columns, gradient, strict=False):
            np.multiply(each, weight, out=column)
        return 2 * terms.sum(axis=0)

    def _expected(self, theta: FloatArray) -> FloatArray:
        """μ."""
        return np.broadcast_to(self._as_count(self.model.evaluate(self.values(theta))), self.scale.shape)

    def touches_zero(self, theta: FloatArray) -> bool:
        return bool(self._expected(theta).min() < 100 * _WALL)

    def impossible(self, theta: FloatArray) -> list[int]:
        """The points at which no count can come from the curve."""
        n, mu = self._as_count(self.observed[: self.n_points]), self._expected(theta)
        return np.flatnonzero(np.where(n > 0, mu <= _TINY, mu < -1e-3)).tolist()

    def deviations(self, theta: FloatArray) -> tuple[dict[str, FloatArray], FloatArray, FloatArray]:
        """The residual is the signed root of each term of χ², which is nearly Gaussian for few counts too."""
        n = np.maximum(self._as_count(self.observed[: self.n_points]), 0)
        mu = np.maximum(self._expected(theta), _TINY)
        terms = 2 * (np.where(n > 0, n * np.log1p((n - mu) / mu), 0) - (n - mu))
        variance = self.scale**2 * mu
        return self.values(theta), np.sign(n - mu) * np.sqrt(np.maximum(terms, 0) * variance), variance

    def errors(self, theta: FloatArray) -> FloatArray:
        return (self.scale * np.sqrt(np.maximum(self._expected(theta), 0)))[:, 0]

    def draw_points(self, theta: FloatArray, rng: np.random.Generator, n_toys: int) -> FloatArray:
        counts = rng.poisson(np.maximum(self._expected(theta), 0), (self.n_points, n_toys))
        return self.scale * counts - self.offset

    def simplified(self) -> ChiSquare:
        """Least squares, with errors from the counts."""
        shared = {field.name: getattr(self, field.name) for field in fields(CurveProblem)}
        counts = np.maximum(self._as_count(self.observed[: self.n_points]), 0)
        level = min(1.0, counts.mean() or 1.0)
        return ChiSquare(**shared, y_errors=Covariance((self.scale * np.sqrt(counts + level))[:, 0]))

    def root(self, theta: FloatArray, observed: FloatArray, expected: FloatArray) -> FloatArray:
        return observed_root(self, theta, observed, expected)

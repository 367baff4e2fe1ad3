"""The χ² of points with Gaussian errors, on y and on the predictors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.fitting.algebra import cholesky, dot, pivots
from mvaflow.fitting.covariance import Covariance
from mvaflow.fitting.curves.problem import CurveProblem
from mvaflow.fitting.curves.projection import nearest_points
from mvaflow.formulas import Formula, evaluate_all

CovarianceAt = Callable[[FloatArray, FloatArray], FloatArray]
"""From the true and the measured y (each points × problems) to the variances (points × problems), or to the
covariance matrices (points × points × problems)."""


@dataclass(frozen=True, kw_only=True)
class ChiSquare(CurveProblem):
    """χ² = rᵀV⁻¹r, with r = y − f(x; θ). In `observed`, each predictor of `x_errors` follows y."""

    y_errors: Covariance
    x_errors: Mapping[str, FloatArray] = field(default_factory=dict)
    covariance_at: CovarianceAt | None = None
    """For errors that depend on the true values. A minimisation holds V fixed: were it to follow θ, the fit
    would gain by inflating the errors. So V is `y_errors`, unless `observed` has rows, after the predictors,
    with the true values at which to evaluate it."""
    draw_noise: Callable[[FloatArray, np.random.Generator, int], FloatArray] | None = None
    """For errors that are not Gaussian: deviations from the true y, for so many toys."""

    @property
    def n_points(self) -> int:
        return len(self.y_errors.errors)

    @property
    def numbers_per_fit(self) -> int:
        dense = (self.x_errors or self.covariance_at) and self.y_errors.factor is not None
        return self.n_points ** (2 if dense else 1) + len(self.names)

    @cached_property
    def is_parabola(self) -> bool:
        return not self.x_errors and self.model.is_linear_in(self.names)

    @cached_property
    def size(self) -> float:
        errors = self.y_errors.errors
        return float(np.linalg.norm(self.observed[: self.n_points, 0][errors > 0] / errors[errors > 0]))

    def scaled(self, factor: float) -> "ChiSquare":
        """With independent errors on y that are larger by `factor`."""
        return replace(self, y_errors=Covariance(factor * self.y_errors.errors))

    def simplified(self) -> "ChiSquare":
        """Without errors on x, and with equal weights if y has none."""
        if not self.x_errors:
            return self
        observed = np.delete(self.observed, np.s_[self.n_points : self._n_measured], axis=0)
        y_errors = self.y_errors if self.y_errors.errors.all() else Covariance(np.ones(self.n_points))
        return replace(self, observed=observed, x_errors={}, y_errors=y_errors)

    def compare(self, theta: FloatArray, observed: FloatArray, columns: FloatArray) -> FloatArray:
        if self.x_errors or self._true_values(observed).size:
            covariance = self._covariance(observed)
            values, residual, added_variance = self._nearest(theta, observed, covariance)
            raw = np.broadcast_arrays(*self.curve_and_gradient(values)[1:], residual, columns[0])[:-1]
            columns[:] = _whiten(_plus(covariance, added_variance), np.array(raw))
        else:
            curve, *gradient = self.curve_and_gradient(self.values(theta))
            for column, each in zip(columns, [*gradient, observed[: self.n_points] - curve], strict=True):
                self.y_errors.whiten(each, out=column)
        return dot(columns[-1], columns[-1])

    def deviations(self, theta: FloatArray) -> tuple[dict[str, FloatArray], FloatArray, FloatArray]:
        values, residual, added_variance = self._nearest(theta, self.observed, self._shared)
        return values, residual, self.y_errors.errors[:, None] ** 2 + added_variance

    def errors(self, theta: FloatArray) -> FloatArray:
        return self.y_errors.errors

    def true_y(self, theta: FloatArray, observed: FloatArray) -> FloatArray:
        """The curve at each point's true predictors."""
        values, residual, _ = self._nearest(theta, observed, self._covariance(observed))
        return np.broadcast_to(self.model.evaluate(values), residual.shape)

    def with_errors_at(self, theta: FloatArray, observed: FloatArray) -> FloatArray | None:
        if self.covariance_at is None:
            return None
        centres = observed[len(observed) - len(self.constrained) :]
        return np.concatenate([observed[: self._n_measured], self.true_y(theta, observed), centres])

    def draw_points(self, theta: FloatArray, rng: np.random.Generator, n_toys: int) -> FloatArray:
        values = self.deviations(theta)[0]
        true = np.broadcast_to(self.model.evaluate(values), (self.n_points, 1))
        noise = self.draw_noise(true, rng, n_toys) if self.draw_noise else self.y_errors.draw(rng, n_toys)
        rows = [true + noise]
        for name, errors in self.x_errors.items():
            rows.append(values[name] + errors * rng.standard_normal((len(errors), n_toys)))
        return np.concatenate(rows)

    @property
    def _n_measured(self) -> int:
        return self.n_points * (1 + len(self.x_errors))

    def _true_values(self, observed: FloatArray) -> FloatArray:
        return observed[self._n_measured : len(observed) - len(self.constrained)]

    @cached_property
    def _shared(self) -> FloatArray:
        return self.y_errors.values[..., None]

    def _covariance(self, observed: FloatArray) -> FloatArray:
        """Each problem's V, in one of the two shapes of `CovarianceAt`."""
        true = self._true_values(observed)
        if self.covariance_at is None or not true.size:
            return self._shared
        covariance = self.covariance_at(true, observed[: self.n_points])
        # LAPACK would refuse all problems because of one.
        usable = np.isfinite(covariance).all(axis=(0, 1)) if covariance.ndim == 3 else True
        return np.where(usable, covariance, self._shared) if not np.all(usable) else covariance

    @cached_property
    def _with_slopes(self) -> list[Formula]:
        return [self.model, *(self.model.derivative(name) for name in self.x_errors)]

    def _nearest(
        self, theta: FloatArray, observed: FloatArray, covariance: FloatArray
    ) -> tuple[dict[str, FloatArray], FloatArray, FloatArray]:
        """The values at the true predictors, the residual, and the variance f′²σₓ² that adds to V."""
        n, values = self.n_points, self.values(theta)
        if not self.x_errors:
            return values, observed[:n] - self.model.evaluate(values), np.zeros((n, 1))
        errors = np.array(list(self.x_errors.values()))
        x = observed[n : self._n_measured].reshape(len(errors), n, -1)

        def tangent(shift: FloatArray) -> tuple[FloatArray, FloatArray]:
            values.update(zip(self.x_errors, x + errors * shift, strict=True))
            curve, *slopes = evaluate_all(self._with_slopes, values)
            slope = errors * np.array([np.broadcast_to(each, shift[0].shape) for each in slopes])
            return observed[:n] - curve, np.where(errors > 0, slope, 0)

        residual, added_variance = nearest_points(
            tangent,
            lambda added, residual: _solve(_plus(covariance, added), residual),
            _diagonal(covariance),
            (len(errors), n, max(theta.shape[1], observed.shape[1])),
        )
        return values, residual, added_variance


def _diagonal(covariance: FloatArray) -> FloatArray:
    return covariance if covariance.ndim == 2 else pivots(covariance)


def _plus(covariance: FloatArray, added_variance: FloatArray) -> FloatArray:
    if covariance.ndim == 2:
        return covariance + added_variance
    added = np.fmin(added_variance, 1e30 * _diagonal(covariance))
    return covariance + added * np.eye(len(covariance))[:, :, None]


def _solve(covariance: FloatArray, residual: FloatArray) -> FloatArray:
    if covariance.ndim == 2:
        return residual / covariance
    return np.linalg.solve(covariance.T, residual.T[:, :, None])[:, :, 0].T


def _whiten(covariance: FloatArray, columns: FloatArray) -> FloatArray:
    if covariance.ndim == 2:
        return columns / np.sqrt(covariance)
    return np.linalg.solve(cholesky(covariance).T, columns.T).T

"""The objective of a curve fit: a model, its constraints, and some way to compare it with the points."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.fitting.algebra import dot
from mvaflow.fitting.curves.checks import linear_parameters
from mvaflow.fitting.objective import Objective
from mvaflow.formulas import Formula, evaluate_all


@dataclass(frozen=True, kw_only=True)
class CurveProblem(Objective):
    """χ² of the points + Σ ((centre − θ)/width)². `observed` begins with y, and ends with the centres."""

    model: Formula
    constants: Mapping[str, FloatArray]
    """Fixed parameters, and the predictors as points × 1."""
    constrained: IntArray
    """The parameters with a Gaussian constraint."""
    widths: FloatArray
    secants: Mapping[str, float] = field(default_factory=dict)
    """Steps over which a difference replaces a derivative, which can vanish or diverge on a bound."""

    @abstractmethod
    def compare(self, theta: FloatArray, observed: FloatArray, columns: FloatArray) -> FloatArray:
        """Fills the points' rows of [J, r], and gives their χ²."""

    @abstractmethod
    def deviations(self, theta: FloatArray) -> tuple[dict[str, FloatArray], FloatArray, FloatArray]:
        """The values at which the model is evaluated, each point's residual, and its variance."""

    @abstractmethod
    def errors(self, theta: FloatArray) -> FloatArray:
        """The error of each y."""

    @abstractmethod
    def draw_points(self, theta: FloatArray, rng: np.random.Generator, n_toys: int) -> FloatArray:
        """The rows of `observed` before the centres."""

    @abstractmethod
    def simplified(self) -> "CurveProblem":
        """A similar problem that is a parabola in the linear parameters: a source of start values."""

    def root(self, theta: FloatArray, observed: FloatArray, expected: FloatArray) -> FloatArray:
        """A square root of the estimates' covariance, from one of (JᵀJ)⁻¹."""
        return expected

    def with_errors_at(self, theta: FloatArray, observed: FloatArray) -> FloatArray | None:
        """`observed` with the errors that the curve at `theta` implies; None if they do not depend on it."""
        return None

    @property
    def ndf(self) -> int:
        return self.n_points + len(self.constrained) - len(self.names)

    def unit(self, chi2: float, errors_known: bool) -> float:
        """What χ² rises by for one standard deviation, from a minimum of this height."""
        return 1.0 if errors_known else chi2 / max(self.ndf, 1)

    @cached_property
    def linear(self) -> BoolArray:
        return np.isin(self.names, linear_parameters(self.model, self.names))

    @cached_property
    def _with_gradient(self) -> list[Formula]:
        return [self.model, *(self.model.derivative(name) for name in self.names)]

    def values(self, theta: FloatArray) -> dict[str, FloatArray]:
        return {**self.constants, **super().values(theta)}

    def curve_and_gradient(self, values: Mapping[str, FloatArray]) -> list[FloatArray]:
        """f, and then ∂f/∂θ for each free parameter."""
        results = evaluate_all(self._with_gradient, values)
        for name, step in self.secants.items():
            moved = self.model.evaluate({**values, name: values[name] + step})
            results[1 + self.names.index(name)] = (moved - results[0]) / step
        return results

    def evaluate(self, theta: FloatArray, observed: FloatArray) -> tuple[FloatArray, FloatArray]:
        n, n_constrained = self.n_points, len(self.constrained)
        batch = max(theta.shape[1], observed.shape[1])
        columns = np.empty((len(theta) + 1, n + n_constrained, batch), theta.dtype)
        chi2 = self.compare(theta, observed, columns[:, :n])
        if n_constrained:
            columns[:, n:] = 0
            columns[self.constrained, n + np.arange(n_constrained)] = 1 / self.widths
            columns[-1, n:] = (observed[-n_constrained:] - theta[self.constrained]) / self.widths
            chi2 = chi2 + dot(columns[-1, n:], columns[-1, n:])
        if np.isnan(columns[:-1].min()):
            # 0·∞, as in the derivative of √(a·x) at x = 0, where the model does not depend on the parameter.
            columns[:-1][np.isnan(columns[:-1])] = 0
        return columns, chi2

    def draw(self, theta: FloatArray, rng: np.random.Generator, n_toys: int) -> FloatArray:
        """`observed` for toys whose true parameters are `theta`."""
        points = self.draw_points(theta, rng, n_toys)
        normal = rng.standard_normal((len(self.widths), n_toys))
        return np.concatenate([points, theta[self.constrained] + self.widths * normal])

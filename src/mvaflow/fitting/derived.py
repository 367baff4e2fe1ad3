"""Formulas of the parameters, with their errors and profile intervals, for any objective."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.fitting.descent import Minima, descend
from mvaflow.fitting.drawn_ends import TIGHTNESS, drawn_ends, spread_of
from mvaflow.fitting.objective import Objective
from mvaflow.fitting.profiles import Profiler
from mvaflow.formulas import Formula, evaluate_all


def value_and_gradient(objective: Objective, formula: Formula, theta: FloatArray) -> FloatArray:
    """g, and then ∂g/∂θ for each parameter, in rows."""
    formulas = [formula, *(formula.derivative(name) for name in objective.names)]
    return np.array(np.broadcast_arrays(*evaluate_all(formulas, objective.values(theta)), theta[0])[:-1])


@dataclass(frozen=True, kw_only=True)
class _Drawn(Objective):
    """χ² + ((target − g(θ))/width)², with the target as the last row of `observed`.

    Its minimum has the least χ² of all θ with the same g, whatever the width. So it lies on g's profile,
    and a loose constraint, which is easy to minimise, gives it exactly.
    """

    inner: Objective
    formula: Formula
    width: float

    @property
    def n_points(self) -> int:
        return self.inner.n_points

    @property
    def numbers_per_fit(self) -> int:
        return self.inner.numbers_per_fit

    @property
    def size(self) -> float:
        return self.inner.size

    @cached_property
    def _with_gradient(self) -> list[Formula]:
        return [*(self.formula.derivative(name) for name in self.names), self.formula]

    def evaluate(self, theta: FloatArray, observed: FloatArray) -> tuple[FloatArray, FloatArray]:
        columns, chi2 = self.inner.evaluate(theta, observed[:-1])
        *gradient, value = evaluate_all(self._with_gradient, self.inner.values(theta))
        row = np.array(np.broadcast_arrays(*gradient, observed[-1] - value, chi2)[:-1]) / self.width
        return np.concatenate([columns, row[:, None]], axis=1), chi2 + row[-1] ** 2


@dataclass(frozen=True)
class DerivedProfile:
    """χ², minimised over all parameters that give a formula one value."""

    profiler: Profiler
    formula: Formula

    def _at(self, theta: FloatArray) -> FloatArray:
        return np.broadcast_to(self.formula.evaluate(self.profiler.problem.values(theta)), theta.shape[1:])

    @cached_property
    def value(self) -> float:
        return float(self._at(self.profiler.theta)[0])

    @cached_property
    def root(self) -> FloatArray:
        """Its row in the square root of the covariance."""
        gradient = value_and_gradient(self.profiler.problem, self.formula, self.profiler.theta)[1:, 0]
        return gradient @ self.profiler.root[:, :, 0]

    @cached_property
    def _probes(self) -> tuple[FloatArray, FloatArray]:
        """Parameters one standard deviation away, and the formula's change there, which no extremum hides."""
        problem, root = self.profiler.problem, self.profiler.root[:, :, 0]
        steepest = np.nan_to_num(root @ self.root / np.linalg.norm(self.root))
        steps = np.column_stack([steepest, root, root.sum(axis=1) / np.sqrt(len(root))])
        theta = np.clip(self.profiler.theta + np.hstack([steps, -steps]), problem.lower, problem.upper)
        return theta, np.nan_to_num(self._at(theta) - self.value, posinf=0, neginf=0)

    @cached_property
    def _spread(self) -> float:
        return float(spread_of(self._probes[1]))

    def _descend(self, theta: FloatArray, observed: FloatArray, target: FloatArray, width: float) -> Minima:
        inner = self.profiler.problem
        shared = {name: getattr(inner, name) for name in ("names", "lower", "upper", "clearance")}
        rows = np.vstack([np.broadcast_to(observed, (len(observed), len(target))), target])
        drawn = _Drawn(**shared, observed=rows, inner=inner, formula=self.formula, width=width)
        return descend(drawn, theta, self.profiler.errors, max_iterations=50, tolerance=1e-9)

    def interval(self) -> tuple[float, float]:
        """The least and the greatest value for which χ² has risen by 1 or less; infinite if open."""
        problem, (probes, changes) = self.profiler.problem, self._probes
        if problem.is_whole_parabola and self.formula.is_linear_in(problem.names):
            error = float(np.linalg.norm(self.root))
            return self.value - error, self.value + error
        if not self._spread > 0:
            return self.value, self.value
        sign = np.array([-1.0, 1.0])
        first = (sign[:, None] * changes).argmax(axis=1)
        inner = np.where(sign * changes[first] > 0, probes[:, first], self.profiler.theta)
        step = sign * self._spread

        def draw(t: FloatArray, live: IntArray) -> tuple[FloatArray, FloatArray]:
            target = self.value + t * step[live]
            theta = self._descend(inner[:, live], problem.observed, target, TIGHTNESS * self._spread).theta
            rise = problem.chi2(theta) - self.profiler.chi2
            inner[:, live] = np.where(rise < 1, theta, inner[:, live])
            return (self._at(theta) - self.value) / step[live], rise

        low, high = self.value + step * drawn_ends(draw, 2)
        return float(low), float(high)

    def covers(self, observed: FloatArray, limit: FloatArray) -> BoolArray:
        """For each set of data, whether χ² can stay below `limit` with the formula at its present value."""
        target = np.full(observed.shape[1], self.value)
        width = TIGHTNESS**2 * (self._spread or 1)
        return self._descend(self.profiler.theta, observed, target, width).chi2 <= limit

"""A constrained fit's inputs, for one event or many."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mvaflow.arrays import FloatArray, IntArray, as_floats
from mvaflow.errors import InputError
from mvaflow.fitting.algebra import cholesky, identity, solve_lower, transposed
from mvaflow.fitting.batches import block_size
from mvaflow.fitting.checks import check_length
from mvaflow.fitting.constrained.checks import check_constraints, check_ranges
from mvaflow.fitting.constrained.equations import Equations
from mvaflow.fitting.constrained.iteration import Point
from mvaflow.fitting.constrained.periodic import Period, derived_angles, find_angles, modulo_periods
from mvaflow.fitting.records import Side
from mvaflow.formulas import Formula, evaluate_all, parse, parse_equation

Error = ArrayLike | Formula
"""Numbers, or a formula in which the measured and unmeasured quantities stand for their true values."""

Ranges = Mapping[str, Sequence[float | None]]


_SIDES: tuple[Side, Side] = "lower", "upper"


@dataclass(frozen=True)
class Bound:
    quantity: int
    side: Side
    value: float


@dataclass(frozen=True)
class ConstrainedProblem:
    """The last axis of each array counts the events."""

    constraints: Equations
    derived: Equations
    names: tuple[str, ...]
    """The measured, the unmeasured and the derived quantities."""
    y: FloatArray
    errors: FloatArray
    pairs: IntArray
    """The two measured quantities of each correlation."""
    coefficients: FloatArray
    start: FloatArray
    constants: Mapping[str, FloatArray]
    curvature: bool
    error_formulas: Mapping[int, Formula]
    """For the errors that depend on the true values. `errors` has them at the last values that were tried."""
    bounds: tuple[Bound, ...]
    periods: Mapping[int, Period]

    @classmethod
    def build(
        cls,
        measured: Mapping[str, tuple[ArrayLike, Error]],
        constraints: Sequence[str],
        unmeasured: Mapping[str, ArrayLike],
        correlations: Sequence[tuple[str, str, ArrayLike]],
        derived: Mapping[str, str],
        constants: Mapping[str, ArrayLike],
        curvature: bool,
        bounds: Ranges,
        periodic: Ranges,
    ) -> "ConstrainedProblem":
        equations = tuple(
            parse_equation(text) for text in ([constraints] if isinstance(constraints, str) else constraints)
        )
        formulas = {name: parse(text) for name, text in derived.items()}
        check_constraints(equations, measured, unmeasured, correlations, formulas)
        variables = (*measured, *unmeasured)
        names = (*variables, *derived)
        check_ranges(names, bounds, periodic)
        given = [parse(error) if isinstance(error, str) else error for _, error in measured.values()]
        error_formulas = {j: error for j, error in enumerate(given) if isinstance(error, Formula)}
        for formula in [*equations, *formulas.values(), *error_formulas.values()]:
            formula.require([*variables, *constants])
        groups: list[Mapping[str, Any]] = [
            {f"the value of {name}": value for name, (value, _) in measured.items()},
            {
                f"the error of {n}": 1 if isinstance(e, Formula) else e
                for n, e in zip(measured, given, strict=True)
            },
            {f"the correlation of {first} and {second}": value for first, second, value in correlations},
            {f"the start of {name}": value for name, value in unmeasured.items()},
            constants,
        ]
        y, errors, coefficients, start, columns = _stacked(groups)
        exact = dict(zip(constants, columns, strict=True))
        pairs = np.array([[variables.index(name) for name in entry[:2]] for entry in correlations], int)
        ranges = {name: np.array(pair, float).tolist() for name, pair in periodic.items()}
        declared = {name: Period(high - low, low) for name, (low, high) in ranges.items()}
        system = Equations(tuple(modulo_periods(equation, declared) for equation in equations), variables)
        found = find_angles(system, y, start, exact) | derived_angles(list(formulas), list(formulas.values()))
        periods = {name: Period(p.length) if name in bounds else p for name, p in found.items()} | declared
        problem = cls(
            constraints=system,
            derived=Equations(tuple(formulas.values()), variables),
            names=names,
            y=y,
            errors=errors,
            pairs=pairs.reshape(-1, 2),
            coefficients=coefficients,
            start=start,
            constants=exact,
            curvature=curvature,
            error_formulas=error_formulas,
            bounds=tuple(
                Bound(names.index(name), side, float(value))
                for name, pair in bounds.items()
                for side, value in zip(_SIDES, pair, strict=True)
                if value is not None and math.isfinite(value)
            ),
            periods={names.index(name): period for name, period in periods.items()},
        )
        if not error_formulas:
            return problem
        # A count of 0 has no error to start from, though its true value has one.
        first, fallback = (problem.errors_at(np.concatenate([v, start])) for v in (y, np.where(y == 0, 1, y)))
        return replace(problem, errors=np.where(first == 0, fallback, first))

    @property
    def ndf(self) -> int:
        return len(self.constraints.formulas) - len(self.start)

    @property
    def block_size(self) -> int:
        size = max(len(self.names), len(self.constraints.formulas))
        # A block waits for its slowest fit, and long formulas take as long for one event as for hundreds.
        return max(block_size(size**2 // 4 + 4), min(4096, 2**20 // size**2))

    @property
    def is_parabola(self) -> bool:
        """Whether χ² is one in every quantity."""
        return self.constraints.is_linear and self.derived.is_linear and not self.bounds

    @property
    def bound_values(self) -> FloatArray:
        return np.array([[bound.value] for bound in self.bounds])

    @property
    def nonlinear_unmeasured(self) -> dict[int, list[Formula]]:
        """The constraints that may have several roots in an unmeasured quantity, by its place."""
        return {j: formulas for j, formulas in self.constraints.nonlinear.items() if j >= len(self.y)}

    def formula(self, quantity: int) -> Formula:
        """Any quantity as a formula of the variables."""
        name, n = self.names[quantity], len(self.constraints.names)
        return Formula.of_name(name) if quantity < n else self.derived.formulas[quantity - n]

    def take(self, events: slice | IntArray) -> "ConstrainedProblem":
        def part(array: FloatArray) -> FloatArray:
            return np.ascontiguousarray(array[..., events])

        return replace(
            self,
            y=part(self.y),
            errors=part(self.errors),
            coefficients=part(self.coefficients),
            start=part(self.start),
            constants={name: part(column) for name, column in self.constants.items()},
        )

    def correlation(self) -> FloatArray:
        matrix = np.tile(identity(len(self.y)), self.y.shape[1])
        first, second = self.pairs.T
        matrix[first, second] = matrix[second, first] = self.coefficients
        return matrix

    def factor(self) -> FloatArray:
        """L with V = LLᵀ, which ends in NaN if an error is not positive or V is not positive definite."""
        errors = np.where(((self.errors > 0) & (self.errors < np.inf)).all(axis=0), self.errors, np.nan)
        lower = transposed(cholesky(self.correlation())) if len(self.pairs) else identity(len(errors))
        return errors[:, None] * lower

    def point(self, z: FloatArray | None = None) -> Point:
        """The fits at the variables `z`, or else at the measurements and the start values."""
        factor, n = self.factor(), len(self.y)
        if z is None:
            return Point(self.y, factor, self.constants, np.zeros_like(self.y), self.start)
        return Point(self.y, factor, self.constants, solve_lower(transposed(factor), z[:n] - self.y), z[n:])

    def errors_at(self, z: FloatArray) -> FloatArray:
        """The measurements' errors, if `z` are the true values."""
        values = self.constraints.by_name(z, self.constants)
        errors, results = self.errors.copy(), evaluate_all(list(self.error_formulas.values()), values)
        for j, result in zip(self.error_formulas, results, strict=True):
            errors[j] = result
        return errors

    def wrapped(self, values: FloatArray) -> FloatArray:
        """The first quantities, with the periodic ones in their ranges."""
        return np.array([self.periods[j].wrap(v) if j in self.periods else v for j, v in enumerate(values)])

    def differences(self, values: FloatArray, others: FloatArray) -> FloatArray:
        """values − others for each quantity, the short way round for a periodic one."""
        rows = enumerate(values - others)
        return np.array([self.periods[j].shortest(row) if j in self.periods else row for j, row in rows])


def _stacked(groups: Sequence[Mapping[str, ArrayLike]]) -> list[FloatArray]:
    """Each group's numbers or columns as one array, with a row for each and a column for each event."""
    arrays = [{key: as_floats(value) for key, value in group.items()} for group in groups]
    columns = {key: array for group in arrays for key, array in group.items() if array.ndim}
    n_events = len(next(iter(columns.values()), [0]))
    for key, column in columns.items():
        if column.ndim > 1:
            raise InputError(f"{key} must be a number, or a list with one for each event")
        check_length(key, column, n_events, f"in {next(iter(columns))}")
    if not n_events:
        raise InputError("there are no events to fit")
    return [
        np.array([np.broadcast_to(array, n_events) for array in group.values()]).reshape(-1, n_events)
        for group in arrays
    ]

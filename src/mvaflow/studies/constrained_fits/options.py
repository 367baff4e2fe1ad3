"""Fits of measurements under constraints, for one event or a table of them."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from mvaflow.config.base import ONE_OR_MORE_TEXTS, Options
from mvaflow.config.samples import FormulaText, Sample
from mvaflow.fitting.checks import check_covariance, check_known, check_numbers
from mvaflow.fitting.constrained.checks import check_constraints, check_ranges
from mvaflow.formulas import parse, parse_equation, quote
from mvaflow.studies.shared.fits.options import Fit, Matrix, NumberOrFormula


def _check_equation(text: str) -> str:
    parse_equation(text)
    return text


def _check_correlation(entry: list[Any]) -> list[Any]:
    if len(entry) != 3 or not all(isinstance(name, str) for name in entry[:2]):
        raise ValueError("a correlation is [first name, second name, coefficient]")
    if isinstance(entry[2], str):
        parse(entry[2])
    return entry


Equations = Annotated[
    list[Annotated[str, AfterValidator(_check_equation)]],
    ONE_OR_MORE_TEXTS,
]


class Measured(Options):
    """A measurement. With `events`, its value and uncertainty may be formulas of the columns."""

    value: NumberOrFormula | None = None
    """The measured value. With `events`, the default is the column of the same name."""
    error: NumberOrFormula | None = None
    """The uncertainty, unless `covariance` is given. In a formula, a measured quantity means its true
    value."""


class ConstrainedFit(Fit):
    """A least-squares fit with Lagrange multipliers."""

    measured: dict[str, Measured]
    """The measured quantities, by name."""
    unmeasured: dict[str, NumberOrFormula] = Field(default_factory=dict)
    """Quantities that only the constraints determine, with their start values."""
    constraints: Equations
    """Equations such as a + b + c == pi. With `events`, any other name is a column, and is taken as exact."""
    correlations: list[Annotated[list[float | str], AfterValidator(_check_correlation)]] = Field(
        default_factory=list
    )
    """[first, second, coefficient] for each correlated pair of measurements."""
    covariance: Matrix | None = None
    """The covariance matrix in the order of `measured`, in place of each `error` and the `correlations`."""
    derived: dict[str, FormulaText] = Field(default_factory=dict)
    """Formulas of the fitted quantities, by name. Their uncertainties are propagated."""
    bounds: dict[str, list[float | None]] = Field(default_factory=dict)
    """[lower, upper] for any fitted or derived quantity, with null for an open side."""
    periodic: dict[str, list[float]] = Field(default_factory=dict)
    """[low, high] of one period, for a quantity that repeats. Most angles in radians need none."""
    profile: list[str] | None = None
    """The quantities that get a profile interval. By default, all in a small fit, and none with `events`."""
    curvature: bool = True
    """Whether the uncertainties allow for the second derivatives of the constraints. Those of APLCON do
    not."""
    events: Sample | None = None
    """A sample of events, each of which gets its own fit."""
    truth: dict[str, FormulaText] = Field(default_factory=dict)
    """The true values of quantities in simulated `events`. They give the resolution before and after the
    fit."""

    def values(self) -> dict[str, float | str]:
        return {name: quote(name) if m.value is None else m.value for name, m in self.measured.items()}

    def inputs(self) -> Iterator[float | str]:
        """Every number, or formula of the columns, that the fit is given, but for the errors."""
        yield from self.values().values()
        yield from (entry[2] for entry in self.correlations)
        yield from (*self.unmeasured.values(), *self.truth.values())

    def constants(self) -> list[str]:
        """The names in the constraints and derived quantities that are not fitted."""
        formulas = [*map(parse_equation, self.constraints), *map(parse, self.derived.values())]
        names = dict.fromkeys(name for formula in formulas for name in formula.names)
        return [name for name in names if name not in self.measured and name not in self.unmeasured]

    @model_validator(mode="after")
    def _check(self) -> Self:
        equations = [parse_equation(text) for text in self.constraints]
        derived = {name: parse(text) for name, text in self.derived.items()}
        variables = [*self.measured, *self.unmeasured]
        if self.events is None:
            for formula in [*equations, *derived.values()]:
                formula.require(variables)
            self._check_single_event()
        elif unusable := [
            key
            for key in ("weight", "yield_", "yield_before_selection", "cross_section", "test_files")
            if getattr(self.events, key)
        ]:
            raise ValueError(
                f"events.{unusable[0].rstrip('_')} has no use here: each row is fitted by itself"
            )
        check_constraints(equations, self.measured, self.unmeasured, self.correlations, derived)
        for key, names in ("truth", self.truth), ("labels", self.labels), ("profile", self.profile or ()):
            check_known(key, names, [*variables, *derived], "a fitted quantity")
        check_ranges([*variables, *derived], self.bounds, self.periodic)
        self._check_errors()
        return self

    def _check_single_event(self) -> None:
        if self.truth:
            raise ValueError("truth goes with events")
        for name, measured in self.measured.items():
            if measured.value is None:
                raise ValueError(f"measured.{name} needs a value")
            if isinstance(measured.error, str):
                parse(measured.error).require([*self.measured, *self.unmeasured])
        for entry in self.inputs():
            if isinstance(entry, str) and parse(entry).names:
                raise ValueError(
                    f"{entry!r} is not a number, and there are no events whose columns it could use"
                )

    def _check_errors(self) -> None:
        errors = {name: m.error for name, m in self.measured.items() if m.error is not None}
        if self.covariance is not None:
            if errors or self.correlations:
                raise ValueError("give covariance, or errors and correlations, not both")
            check_covariance("covariance", self.covariance, list(self.measured))
        elif missing := [name for name in self.measured if name not in errors]:
            raise ValueError(f"measured.{missing[0]} needs an error")
        numbers = {name: error for name, error in errors.items() if not isinstance(error, str)}
        check_numbers("the error", numbers.values(), list(numbers), positive=True)

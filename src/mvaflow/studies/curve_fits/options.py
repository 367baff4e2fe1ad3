"""Fits of a formula to points."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from mvaflow.config.base import Options, Study, Use
from mvaflow.config.friends import with_friends
from mvaflow.config.samples import FormulaText
from mvaflow.fitting.curves.checks import (
    check_curve_data,
    check_curve_errors,
    check_curve_parameters,
    histogram_variable,
    shape_parameters,
)
from mvaflow.formulas import Formula, parse, quote
from mvaflow.formulas.shapes import parse_model, yields
from mvaflow.studies.curve_fits.data_options import CurveData
from mvaflow.studies.curve_fits.histogram_options import Histogram
from mvaflow.studies.shared.fits.options import Fit

SWEIGHTS = "sweights"
"""The name of the model that a fit with yields publishes."""


class Constraint(Options):
    """An outside measurement of a parameter, which adds ((parameter − value)/error)² to χ²."""

    value: float
    """The measured value."""
    error: Annotated[float, Field(gt=0)]
    """The uncertainty of that value."""


def _check_model(text: str) -> str:
    parse_model(text).require_arithmetic()
    return text


class CurveFit(Fit):
    """A fit of a formula to points, or to a histogram."""

    model: Annotated[str, AfterValidator(_check_model)]
    """A formula for y, or for a histogram's events per unit of its variable. It may hold shapes, such as
    `gauss(x, mu, sigma)`. The names that the data do not supply are its parameters."""
    data: CurveData | None = None
    """The points."""
    histogram: Histogram | None = None
    """The counts, in place of `data`."""
    start: dict[str, float] = Field(default_factory=dict)
    """Start values. A parameter needs one if the model is not linear in it, unless it belongs to a shape."""
    fixed: dict[str, float] = Field(default_factory=dict)
    """Parameters that are held at these values."""
    bounds: dict[str, list[float | None]] = Field(default_factory=dict)
    """[lower, upper] for a parameter, with null for an open side."""
    constraints: dict[str, Constraint] = Field(default_factory=dict)
    """Gaussian constraints on parameters."""
    derived: dict[str, FormulaText] = Field(default_factory=dict)
    """Named formulas of the parameters. Each gets an uncertainty and a profile interval."""

    def possible_predictors(self) -> list[str]:
        """The model's names that nothing marks as parameters."""
        parameters = {*self.start, *self.fixed, *self.bounds, *self.constraints}
        model = parse_model(self.model)
        return [name for name in model.names if name not in {*parameters, *shape_parameters(model), "sigma"}]

    def entries(self, data: CurveData, file_columns: Collection[str] = ()) -> dict[str, Any]:
        """The data's entries, completed by the columns whose names say what they are."""
        predictors = self.possible_predictors()
        errors = [f"sigma_{name}" for name in predictors] + ["sigma"] * (
            data.covariance is None and not (data.estimate_errors or data.sources or data.hepdata)
        )
        named = {name: quote(name) for name in (*predictors, *errors) if name in file_columns}
        return {"y": "y"} | named | data.entries

    def roles(self, data: CurveData, columns: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Of the entries or their values, the predictors and the errors on predictors."""
        in_model = parse_model(self.model).names
        formulas = map(parse, [*data.formulas, *data.selection])
        ingredients = {
            name for formula in formulas for name in formula.names if data.yields or not data.all_files
        }
        x_errors = {name: columns[f"sigma_{name}"] for name in columns if f"sigma_{name}" in columns}
        others = {"y", "sigma", *(f"sigma_{name}" for name in x_errors), *ingredients.difference(in_model)}
        return {name: column for name, column in columns.items() if name not in others}, x_errors

    def variable(self, histogram: Histogram) -> str:
        """The name by which the model calls what the histogram holds."""
        return histogram_variable(parse_model(self.model), parse(histogram.of or "x").column)

    @property
    def files(self) -> list[str]:
        if self.histogram:
            return with_friends(self.histogram.files or (), self.histogram.friends)
        return list(self.data.all_files if self.data else ())

    def model_names(self) -> list[str]:
        return [SWEIGHTS] if self.histogram and yields(parse_model(self.model)) else []

    def uses(self) -> list[Use]:
        return [self.data.yields] if self.data and self.data.yields else []

    def check_uses(self, studies: Mapping[str, Study]) -> None:
        if not (data := self.data) or not (use := data.yields):
            return
        other = studies[use.study]
        if not (offered := other.yield_columns()):
            raise ValueError(f"data.yields: {use.study} has none. It needs classes and data")
        if use.model is None and len(names := other.model_names()) > 1:
            raise ValueError(
                f"data.yields: {use.study} has several classifiers. Pick one with 'model': {', '.join(names)}"
            )
        for name in data.entries.keys() & offered:
            raise ValueError(
                f"data.{name}: the yields of {use.study} have that name already. Call one of the two "
                "otherwise"
            )
        classes = getattr(other, "class_names", [])
        for text in data.formulas:
            parse(text).require_quoted(classes, "class")
        if set(parse(str(data.y)).names).isdisjoint(classes):
            raise ValueError(f"data.y must use the yield of a class: {', '.join(map(quote, classes))}")
        texts = [entry for key, entry in data.entries.items() if key != "y" and isinstance(entry, str)]
        for formula in (parse_model(self.model), *map(parse, [*texts, *data.selection])):
            for name in set(formula.names).intersection(classes):
                raise ValueError(f"{formula.text} uses the yield {name}, whose error only y can carry")

    @model_validator(mode="after")
    def _check(self) -> Self:
        model = parse_model(self.model)
        if self.data and not self.histogram:
            predictors = self._check_points(model, self.data)
        elif self.histogram and not self.data:
            predictors = [name for name in model.names if name == self.variable(self.histogram)]
        else:
            raise ValueError("give either data or histogram")
        derived = {name: parse(text) for name, text in self.derived.items()}
        check_curve_parameters(
            model, predictors, self.start, self.fixed, self.bounds, self.constraints, derived
        )
        return self

    def _check_points(self, model: Formula, data: CurveData) -> list[str]:
        """Returns the predictors."""
        entries = self.entries(data)
        if "y" in model.names:
            raise ValueError(
                "the model uses y, which is the name of the measured values; rename it in the model"
            )
        if data.all_files or data.yields:
            # Until the files are read, any name without options may be a column.
            entries = self.entries(data, set(model.names) - {"sigma"})
        predictors, x_errors = self.roles(data, entries)
        if not (data.all_files or data.sources or data.yields):
            check_curve_errors(
                "sigma" in entries, data.covariance is not None, bool(x_errors), bool(self.constraints)
            )
            if not any(isinstance(entry, str) for entry in entries.values()):
                given = (
                    entries["y"],
                    predictors,
                    data.sigma,
                    data.covariance,
                    x_errors,
                    bool(self.constraints),
                )
                check_curve_data(*given)
        return list(predictors)

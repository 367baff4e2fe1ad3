"""Fits of a formula to points."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import AfterValidator, ConfigDict, Field, NonNegativeInt, model_validator

from mvaflow.config.base import Files, Options, Study, Use
from mvaflow.config.friends import with_friends
from mvaflow.config.samples import Formulas, FormulaText
from mvaflow.errors import suggest
from mvaflow.fitting.curves.checks import (
    check_curve_data,
    check_curve_errors,
    check_curve_parameters,
    histogram_variable,
    shape_parameters,
)
from mvaflow.fitting.source_checks import check_source_form, sizes_given
from mvaflow.formulas import Formula, parse, quote
from mvaflow.formulas.shapes import parse_model, yields
from mvaflow.studies.curve_fits.histogram_options import Histogram
from mvaflow.studies.shared.fits.options import Fit, Matrix, NumberOrFormula
from mvaflow.studies.shared.fits.sources import HepDataTable, SourceOptions, Text

Column = list[float] | NumberOrFormula

SWEIGHTS = "sweights"
"""The name of the model that a fit with yields publishes."""


class CurveSource(SourceOptions):
    """A source of uncertainty on y, as in an average. Its sizes may also be formulas of the columns."""

    errors: Column | None = None  # type: ignore[assignment]
    """The uncertainties from this source. In a formula, y or its column means the true value."""
    relative: Column | bool = False  # type: ignore[assignment]
    """The uncertainties as fractions of the true value. `true` turns the given uncertainties into such
    fractions."""
    plus: Column | None = None  # type: ignore[assignment]
    """The upward uncertainties, if they differ from the downward ones."""
    minus: Column | None = None  # type: ignore[assignment]
    """The downward uncertainties, with or without their sign."""


class UsedYields(Use):
    """The yields that a study with `classes` has unfolded from its data."""

    model: str | None = None
    """The classifier. Optional where the study has one."""


class CurveData(Options):
    """The points: lists of numbers, columns of files, or another study's yields.

    Any other key is a predictor of the model, as `x` is, or the uncertainty of one, as `sigma_x` is. Each
    may be a formula of the files' columns or of the other lists. A column with such a name needs no key.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Column] = Field(init=False)

    x: Column | None = None
    """The predictor, if the model calls it x."""
    y: Column | None = None
    """The measured values."""
    sigma: Column | None = None
    """The uncertainty of each y, or one for all. In a formula, y or its column means the true value, so
    `sqrt(y)` on counts gives the Poisson likelihood fit. By default, the uncertainty is estimated from the
    residuals."""
    estimate_errors: bool = False
    """Estimate the uncertainties from the residuals, although a column of the files seems to hold them."""
    sigma_x: Column | None = None
    """The uncertainty of x."""
    covariance: Matrix | None = None
    """The covariance matrix of y, in place of `sigma`."""
    sources: dict[Text, CurveSource] = Field(default_factory=dict)
    """Sources of uncertainty on y, by name. They add to any `sigma` or `covariance`."""
    hepdata: HepDataTable | None = None
    """A HEPData table with the points and their uncertainties, in place of `files`. Give its file, or these
    options."""
    yields: UsedYields | None = None
    """Takes the points from another study's yields, with one point for each bin. y is then a formula of the
    classes' names, and its covariance follows from that of the yields. Formulas can also use the bins'
    variable, `bin_low`, `bin_high`, and any list or column of `files` that has a value for each bin."""
    files: Files | None = None
    """Paths or globs of tables with a row for each point, in any format that events can have."""
    tree: str | None = None
    """The TTree, RNTuple, HDF5 table or sheet. The default is the only one, or Events."""
    columns: list[str] | None = None
    """Names for all columns of a text file or plain array, in order. Without a header: x1, x2, ..."""
    skip_lines: NonNegativeInt = 0
    """How many lines at the top of a text file or a sheet to ignore, whatever they hold."""
    selection: Formulas = Field(default_factory=list)
    """Conditions that the rows of the files, or the bins of the yields, must meet."""

    @property
    def entries(self) -> dict[str, Any]:
        """The lists, numbers and formulas that are given, by key."""
        declared = {"x": self.x, "y": self.y, "sigma": self.sigma, "sigma_x": self.sigma_x}
        return {
            key: entry for key, entry in (declared | self.__pydantic_extra__).items() if entry is not None
        }

    @property
    def all_files(self) -> list[str]:
        return self.hepdata.files if self.hepdata else self.files or []

    @property
    def source_formulas(self) -> list[str]:
        sizes = (entry for source in self.sources.values() for entry in sizes_given(source).values())
        return [entry for entry in sizes if isinstance(entry, str)]

    @property
    def formulas(self) -> list[str]:
        return [*(entry for entry in self.entries.values() if isinstance(entry, str)), *self.source_formulas]

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_key(cls, data: Any) -> Any:
        """Any key could be a predictor, but one that is almost an option is a slip."""
        for key in data if isinstance(data, dict) else ():
            near = get_close_matches(
                str(key),
                ["files", "columns", "skip_lines", "selection", "covariance", "sources", "hepdata", "yields"],
                1,
                0.8,
            )
            if near and key not in near:
                raise ValueError(f"there is no option {key!r}. {suggest(key, near)}")
        return data

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        lists = [key for key, entry in self.entries.items() if isinstance(entry, list)]
        if self.estimate_errors and (self.sigma is not None or self.covariance is not None):
            raise ValueError("estimate_errors is for points without sigma or covariance")
        if self.estimate_errors and (self.sources or self.hepdata):
            raise ValueError("estimate_errors is for points without sources or hepdata")
        if self.hepdata and (
            self.files or self.tree or self.columns or self.skip_lines or self.y is not None
        ):
            raise ValueError("hepdata gives y, and takes the place of files, tree, columns and skip_lines")
        for name, source in self.sources.items():
            if sizes_given(source) or not self.hepdata:
                check_source_form(name, source)
        if self.yields:
            if self.hepdata or self.estimate_errors:
                raise ValueError(
                    "yields bring their errors along, and go with neither hepdata nor estimate_errors"
                )
            if not self.files and (self.tree or self.columns or self.skip_lines):
                raise ValueError("tree, columns and skip_lines go with files")
            if not isinstance(self.y, str):
                raise ValueError("with yields, y is a formula of the classes' names, such as kaon / pion")
            return self
        if self.all_files:
            if lists:
                raise ValueError(f"{lists[0]} is a list, but with files it must be a column or a formula")
            return self
        if self.y is None or not lists:
            raise ValueError("give files, or lists of numbers for y and the predictors")
        if self.tree or self.columns or self.skip_lines or self.selection:
            raise ValueError("tree, columns, skip_lines and selection go with files")
        for key, entry in self.entries.items():
            if isinstance(entry, str):
                parse(entry).require([*lists, "y"] if key == "sigma" else lists)
        for text in self.source_formulas:
            parse(text).require([*lists, "y"])
        return self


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

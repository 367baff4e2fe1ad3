"""The points of a curve fit."""

from difflib import get_close_matches
from typing import Any, Self

from pydantic import ConfigDict, Field, NonNegativeInt, model_validator

from mvaflow.config.base import Files, Options, Use
from mvaflow.config.samples import Formulas
from mvaflow.errors import suggest
from mvaflow.fitting.source_checks import check_source_form, sizes_given
from mvaflow.formulas import parse
from mvaflow.studies.shared.fits.options import Matrix, NumberOrFormula
from mvaflow.studies.shared.fits.sources import HepDataTable, SourceOptions, Text

Column = list[float] | NumberOrFormula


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

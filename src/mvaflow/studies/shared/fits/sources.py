"""Sources of uncertainty as a config gives them, for averages and curve fits."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from mvaflow.config.base import Files, Options, as_list
from mvaflow.studies.shared.fits.options import Matrix


def _year_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


Text = Annotated[str, BeforeValidator(_year_as_text, json_schema_input_type=str | int)]


class SourceOptions(Options):
    """A source of uncertainty. Its sizes σᵢ and σⱼ add correlation × σᵢ × σⱼ to the covariance.

    Give `errors`, `relative`, or `plus` and `minus`: a number for each measurement, or one for all.
    """

    errors: list[float] | float | None = None
    """The uncertainties from this source. Give 0 where it does not apply, and a negative number where it
    shifts the other way."""
    relative: list[float] | float | bool = False
    """The uncertainties as fractions of the true value. `true` turns the given uncertainties into such
    fractions."""
    plus: list[float] | float | None = None
    """The upward uncertainties, if they differ from the downward ones. A negative one is a shift the other
    way."""
    minus: list[float] | float | None = None
    """The downward uncertainties, with or without their sign."""
    correlation: float | Matrix = 0.0
    """The correlation between the measurements: one coefficient for all pairs, or a matrix."""


class HepData(Options):
    """A table as it is downloaded from HEPData. Its labelled uncertainties become sources."""

    files: Files
    """The table's CSV or YAML file. The points of several are joined."""
    variable: Annotated[
        list[str | int], BeforeValidator(as_list, json_schema_input_type=str | int | list[str | int])
    ] = Field(default_factory=list)
    """The dependent variable, by its name or its number from 1, or a list. Optional where a table has one."""


def _as_table(value: Any) -> Any:
    return {"files": value} if isinstance(value, str | list) else value


HepDataTable = Annotated[
    HepData, BeforeValidator(_as_table, json_schema_input_type=str | list[str] | HepData)
]

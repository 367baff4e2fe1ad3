"""Averages of measurements."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from mvaflow.config.samples import Formulas
from mvaflow.fitting.checks import check_known
from mvaflow.fitting.source_checks import check_average
from mvaflow.studies.shared.fits.options import Fit, Matrix
from mvaflow.studies.shared.fits.sources import HepDataTable, SourceOptions, Text


class Average(Fit):
    """The best linear unbiased estimate (BLUE) of one or several observables."""

    values: list[float] = Field(default_factory=list)
    """The measurements, unless `hepdata` gives them."""
    hepdata: HepDataTable | None = None
    """A HEPData table with the measurements and their uncertainties. Give its file, or these options."""
    selection: Formulas = Field(default_factory=list)
    """Conditions that the rows of that table must meet."""
    errors: list[float] | None = None
    """The measurements' uncertainties, if they are independent. Give this, `covariance` or `sources`."""
    covariance: Matrix | None = None
    """The measurements' covariance matrix."""
    sources: Annotated[dict[Text, SourceOptions], Field(min_length=1)] | None = None
    """Sources of uncertainty, by name. The report gives each one's share in the average's uncertainty."""
    statistical: list[Text] | None = None
    """The statistical sources. By default, any that is called stat, stats, statistical or statistics."""
    observables: list[Text] | None = None
    """What each value measures. By default, all measure one observable, which is called `mean`."""
    names: list[Text] | None = None
    """The name of each measurement, for plots and tables."""

    @property
    def measurement_names(self) -> list[str]:
        return self.names or [f"Measurement {i + 1}" for i in range(len(self.values))]

    @property
    def measured(self) -> list[str]:
        """The observable of each value."""
        return self.observables or ["mean"] * len(self.values)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.hepdata:
            if self.values or self.errors or self.covariance:
                raise ValueError("hepdata gives the values and their errors; add to these with sources")
            return self  # The rest can be checked once the table has been read.
        if self.selection:
            raise ValueError("selection goes with hepdata")
        return self.checked()

    def checked(self) -> Self:
        """Raises unless the lists agree with each other."""
        given = self.errors, self.covariance, self.sources, self.observables, self.names, self.statistical
        check_average(self.values, *given)
        check_known(
            "labels",
            self.labels,
            [*dict.fromkeys(self.measured), *(self.sources or ())],
            "an observable or a source",
        )
        return self

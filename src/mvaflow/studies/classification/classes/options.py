"""What a classification study with `classes` has, and what it cannot have."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from mvaflow.config.base import RISING, Options
from mvaflow.config.sources import FormulaText, feature_name
from mvaflow.errors import suggest
from mvaflow.studies.shared.data.options import WithData

MOST_BINS = 200
_OF_TWO_CLASSES = {
    "signal_prior": "Purities follow from the yields, or else from equal priors",
    "working_points": "An event is assigned to its most probable class, with no cut",
    "cut": "An event is assigned to its most probable class, with no cut",
    "background_uncertainty": "There is no significance for it to enter",
    "simulation_statistics": "There is no significance for it to enter",
    "scan": "AdaBoost's scan follows one score",
    "unblind": "A study with classes is never blind",
    "blind_above": "A study with classes is never blind",
    "parameter": "Only a signal has points",
}


class Unfold(Options):
    """The bins of the data in which each class's yield is found."""

    by: FormulaText
    """The feature or spectator by which the data are binned."""
    edges: Annotated[list[float], Field(min_length=2, max_length=MOST_BINS + 1), RISING] | None = None
    """The edges of its bins. Without them, each value that it takes in the data is a bin."""
    common_matrix: bool = False
    """Use one efficiency matrix for all bins, from all simulated events. By default each bin has its own,
    from the simulated events in that bin. Set it only if the efficiencies do not depend on the bin."""

    @property
    def column(self) -> str:
        return feature_name(self.by)


class WithClasses(WithData):
    unfold: Unfold | None = None
    """For a study with `classes` and `data`: bins of the data, in each of which the classes' yields are
    found."""

    def package(self, kind: str) -> str:
        return super().package(kind) + ".classes" * bool(self.classes)

    def yield_columns(self) -> list[str]:
        if not (self.classes and self.data):
            return []
        edges = ["bin_low", "bin_high"] * bool(self.unfold and self.unfold.edges)
        return [*self.classes, *([self.unfold.column] if self.unfold else []), *edges]

    @model_validator(mode="after")
    def _refuse_options_of_two_classes(self) -> Self:
        if not self.classes:
            return self
        fields = type(self).model_fields
        given = {
            key: why
            for key, why in _OF_TWO_CLASSES.items()
            if key in fields and getattr(self, key) != fields[key].get_default(call_default_factory=True)
        }
        for name, options in getattr(self, "classifiers", {}).items():
            if options.cut is not None:
                given[f"classifiers.{name}.cut"] = _OF_TWO_CLASSES["cut"]
            if options.uniform_in:
                given[f"classifiers.{name}.uniform_in"] = "Train that class as a signal against the others"
            if options.knows_densities:
                given[f"classifiers.{name}"] = f"The method {options.method} takes the densities of those two"
        for key, why in given.items():
            raise ValueError(f"{key} is for signal against background, and does not go with classes. {why}")
        return self

    @model_validator(mode="after")
    def _check_unfold(self) -> Self:
        if not self.unfold:
            return self
        if not (self.classes and self.data):
            raise ValueError("unfold needs classes and data")
        if (known := self.column_names()) and self.unfold.column not in known:
            raise ValueError(unknown_column(self.unfold.column, known))
        if len(set(columns := self.yield_columns())) < len(columns):
            raise ValueError("unfold: no class may be named like its variable, or bin_low or bin_high")
        return self


def unknown_column(name: str, known: list[str]) -> str:
    return (
        f"unfold.by: {name!r} is no feature or spectator of both the simulation and the data. List it under "
        f"spectators. {suggest(name, known)}"
    )

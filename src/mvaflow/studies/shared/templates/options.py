"""What decides the channel and the bin of an event."""

from collections.abc import Collection
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from mvaflow.config.base import RISING, Name, Options
from mvaflow.config.sources import FormulaText
from mvaflow.errors import InputError, suggest
from mvaflow.formulas import Formula, parse, quote

WHOLE_SELECTION = "all"
"""The one region of a fit that names none."""
_MOST_BINS = 500


def _form(bins: Any) -> str:
    return "by region" if isinstance(bins, dict) else "edges" if isinstance(bins, list) else "auto"


_Auto = Annotated[Literal["auto"], Tag("auto")]
_Edges = Annotated[list[float], Field(min_length=2, max_length=_MOST_BINS + 1), RISING, Tag("edges")]
_ByRegion = Annotated[dict[str, Annotated[_Auto | _Edges, Discriminator(_form)]], Tag("by region")]


class BinOptions(Options):
    variable: str | None = Field(None, min_length=1)
    """What is fitted: one of the study's classifiers, or a formula of its classifiers, features and
    spectators."""
    regions: dict[Name, FormulaText] = Field(default_factory=dict, max_length=100)
    """Named conditions on the classifiers, features and spectators. No event may meet two. By default, all
    events are one region."""
    bins: Annotated[_Auto | _Edges | _ByRegion, Discriminator(_form)] = "auto"
    """`auto` or a list of edges. Each region can have its own, by name. Events beyond the edges are left
    out."""
    max_bins: int = Field(10, ge=1, le=100)
    """The most bins that `auto` makes in a channel."""
    min_background_events: float = Field(20.0, ge=1)
    """The effective number of simulated background events, (Σw)²/Σw², that `auto` aims at in each bin."""

    @property
    def region_names(self) -> list[str]:
        return list(self.regions) or [WHOLE_SELECTION]

    def given_edges(self, region: str) -> list[float] | None:
        """None where they are to be chosen."""
        bins = self.bins.get(region, "auto") if isinstance(self.bins, dict) else self.bins
        return None if isinstance(bins, str) else bins

    @property
    def chooses_edges(self) -> bool:
        return any(self.given_edges(region) is None for region in self.region_names)

    def formulas(self, known: Collection[str]) -> tuple[Formula, dict[str, Formula]]:
        """The variable and the regions. A part that is among the `known` columns is read as that column."""
        assert self.variable
        columns = {}
        for name in known:
            with suppress(InputError):  # A column's name need not be a formula.
                columns[parse(name, strict=False)] = name

        def read(text: str) -> Formula:
            return parse(quote(text)) if text in known else parse(text).substitute(columns)

        return read(self.variable), {name: read(text) for name, text in self.regions.items()}

    def names(self, known: Collection[str]) -> list[str]:
        """The columns that `formulas` use."""
        variable, regions = self.formulas(known)
        return list(dict.fromkeys(name for each in (variable, *regions.values()) for name in each.names))

    def require_known(self, classifiers: Collection[str], columns: Collection[str]) -> None:
        """`columns` are the study's features and spectators."""
        known = [*classifiers, *columns]
        for name in self.names(known):
            if name in classifiers and name in columns:
                raise InputError(f"{name} is both a classifier and a column of the study. Rename one.")
            if name not in known:
                raise InputError(
                    f"{name!r} is no classifier, feature or spectator of the study. "
                    f"{suggest(name, known)} To fit or to cut on a column, add it to the study's spectators."
                )

    @model_validator(mode="after")
    def _check_regions(self) -> Self:
        for region in self.bins if isinstance(self.bins, dict) else ():
            if region not in self.region_names:
                raise ValueError(f"bins: there is no region {region!r}. {suggest(region, self.region_names)}")
        return self


class FitOfStudy(BinOptions):
    """All that a study must know of a fit, to keep its data blind."""

    unblind: bool = False
    """Fit the study's data, and show the data in this fit's bins. Until the fit or its study is unblinded,
    there are only expected results."""

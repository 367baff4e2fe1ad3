"""The options that make several rows of a collision, and that choose one of them."""

from typing import Self

from pydantic import Field, model_validator

from mvaflow.config.base import Options
from mvaflow.config.sources import Formulas, FormulaText


class Best(Options):
    """Keeps one candidate of each collision. Among equals, the choice is random and reproducible."""

    highest: FormulaText | None = None
    """A formula or a defined score. The candidate with the highest value is kept."""
    lowest: FormulaText | None = None
    """In place of `highest`: the candidate with the lowest value is kept, as for a χ²."""

    @property
    def formula(self) -> str:
        return self.highest or self.lowest or ""

    @model_validator(mode="before")
    @classmethod
    def _needs_direction(cls, given: object) -> object:
        if isinstance(given, str):
            raise ValueError(f"say which is best: {{highest: {given}}} or {{lowest: {given}}}")
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.highest is None) == (self.lowest is None):
            raise ValueError("give either highest or lowest")
        return self


class CandidateOptions(Options):
    """What a row is."""

    for_each: FormulaText | None = None
    """A list, such as `jets` or `Jet_pt`. The study then has a row for each element, and not for each
    event."""
    best: Best | None = None
    """Keeps one candidate of each collision, after the selection. The candidates are the elements of
    `for_each`, or else the entries that share an `event_id`."""
    event_id: Formulas = Field(default_factory=list)
    """The columns that identify a collision, such as [run, event]. Its rows stay together in every split."""

    @property
    def candidate_formulas(self) -> list[str]:
        return list(filter(None, [self.for_each, self.best.formula if self.best else None]))

    @model_validator(mode="after")
    def _check_candidates(self) -> Self:
        if self.best and not (self.for_each or self.event_id):
            raise ValueError(
                "best needs to know a collision's candidates: give for_each if they are in a list, or "
                "event_id if each is an entry of the file"
            )
        return self

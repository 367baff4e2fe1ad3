"""The goals by which a cut is chosen."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mvaflow.config.base import Options

_GOALS = ("signal_efficiency", "background_efficiency", "purity", "maximise")


class WorkingPoint(Options):
    """A goal for a cut. The cut is chosen by cross-validation on the training events, and measured on the
    test events."""

    signal_efficiency: float | None = Field(None, gt=0, lt=1)
    """The tightest cut that keeps this fraction of the signal."""
    background_efficiency: float | None = Field(None, gt=0, lt=1)
    """The loosest cut that keeps no more than this fraction of the background."""
    purity: float | None = Field(None, gt=0, lt=1)
    """The loosest cut that reaches this purity."""
    maximise: Literal["s/sqrt(s+b)", "s/sqrt(b)", "asimov", "punzi"] | None = None
    """The cut with the highest `quoted_significance`, or the highest figure of Punzi's. The weights must be
    yields."""
    sigmas: float | None = Field(None, gt=0, le=10)
    """With `maximise: punzi`, the significance that the search aims at. The default is 3."""
    simulation_statistics: bool | None = None
    """Replaces the study's `simulation_statistics` for this working point."""
    min_background_events: int | None = Field(None, ge=10)
    """The fewest effective background events that the cut may leave. The default is 20. It is 50 for
    `maximise` without `simulation_statistics`, since that seeks out fluctuations. It does not apply to
    `signal_efficiency`."""

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if sum(getattr(self, goal) is not None for goal in _GOALS) != 1:
            raise ValueError(f"a working point needs exactly one of {', '.join(_GOALS)}")
        if self.signal_efficiency is not None and self.min_background_events is not None:
            raise ValueError("min_background_events has no effect on a cut by signal_efficiency")
        if self.sigmas is not None and self.maximise != "punzi":
            raise ValueError("sigmas goes with 'maximise: punzi' only")
        return self

    @property
    def formula(self) -> str | None:
        """The significance that it maximises, if any."""
        return None if self.maximise == "punzi" else self.maximise

    @property
    def punzi_sigmas(self) -> float | None:
        return self.sigmas or 3.0 if self.maximise == "punzi" else None

    def least_background_events(self, simulation_statistics: bool) -> int:
        return self.min_background_events or (50 if self.maximise and not simulation_statistics else 20)

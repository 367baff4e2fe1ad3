"""A binned likelihood fit of a study's templates, or of a given workspace."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import Field, model_validator

from mvaflow.config.base import Files, Study, Texts, Use
from mvaflow.config.event_kinds import LabelledEvents
from mvaflow.config.sources import may_be_pattern, require_unique
from mvaflow.errors import suggest
from mvaflow.studies.shared.templates.options import BinOptions, FitOfStudy

_OF_A_STUDY = (*BinOptions.model_fields, "free", "simulation_statistics")


class TemplateFit(FitOfStudy, Study):
    """Measures the signal strength μ, and gives the significance and an upper limit."""

    study: str | None = None
    """The classification study whose events make the templates. Give this or `workspace`."""
    free: Texts = Field(default_factory=list)
    """Background samples whose normalisation is left to the fit. `background` is one factor for them all."""
    simulation_statistics: bool = True
    """Whether the likelihood includes the templates' statistical uncertainties. Set it to false for a
    projection to an analysis that will have far more simulated events."""
    workspace: Annotated[Files, Field(max_length=1)] | None = None
    """A HistFactory workspace in JSON. Its data count as public."""
    measurement: str | None = None
    """Which of that workspace's measurements gives the settings. By default, the first."""
    toys: Annotated[int, Field(ge=0, le=10_000_000)] | None = None
    """The number of pseudo-experiments for each hypothesis: at least 100, or 0 for none. By default, a study
    gets 5,000 if it expects under ten background events in its signal-rich bins, or in the bins that decide
    the upper limit."""

    def uses(self) -> list[Use]:
        return [Use(study=self.study)] if self.study else []

    def stated_luminosity(self, studies: Mapping[str, Study]) -> float | None:
        return studies[self.study].stated_luminosity(studies) if self.study else None

    def as_shown(self, studies: Mapping[str, Study]) -> Self:
        if not self.study:
            return self
        study = studies[self.study]
        # A column may share its name with a parameter of the fit, as the pile-up `mu` does.
        parameters = {"mu", *(name for name in getattr(study, "variations", ()) if name != self.variable)}
        labels = {name: label for name, label in study.labels.items() if name not in parameters}
        status = study.status if self.status is None else self.status
        return self.model_copy(update={"labels": labels | self.labels, "status": status})

    def check_uses(self, studies: Mapping[str, Study]) -> None:
        if not self.study:
            return
        study = studies[self.study]
        classifiers = study.model_names()
        if not isinstance(study, LabelledEvents) or study.class_names or not study.signal:
            raise ValueError(f"{self.study} has no signal and background, which a template fit needs")
        if not study.has_yields:
            raise ValueError(
                f"a fit needs the expected numbers of events: give each sample of {self.study} a yield or a "
                "cross_section, or set 'weights_are_yields: true'"
            )
        if self.unblind and not getattr(study, "data", None):
            raise ValueError(f"unblind: {self.study} has no data")
        backgrounds = [name for side, name, _ in study.samples() if side == "background"]
        for name in self.free:
            if name not in backgrounds and self.free != ["background"]:
                raise ValueError(f"free: {name!r} is no background sample. {suggest(name, backgrounds)}")
        columns = [*study.features, *study.spectators, *study.event_id, *filter(None, [study.parameter])]
        if any(map(may_be_pattern, columns)):  # The files decide the names, so the steps check them.
            self.formulas(classifiers)
        else:
            self.require_known(classifiers, columns)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.study is None) == (self.workspace is None):
            raise ValueError("give either study or workspace")
        if self.study and not self.variable:
            raise ValueError("the key 'variable' is required: a classifier, or a formula")
        for key in _OF_A_STUDY if self.workspace else ():
            if getattr(self, key) != type(self).model_fields[key].get_default(call_default_factory=True):
                raise ValueError(f"{key} goes with study. A workspace is fitted as it is")
        if self.measurement and not self.workspace:
            raise ValueError("measurement goes with workspace")
        if self.toys and self.toys < 100:
            raise ValueError(f"toys: a limit needs at least 100, not {self.toys}")
        require_unique("free sample", self.free)
        return self

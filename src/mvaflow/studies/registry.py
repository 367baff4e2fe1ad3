"""The top level of a config, and the registry of the kinds of study."""

from collections.abc import Iterator, Mapping
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import Field, ValidationInfo, create_model, model_validator

from mvaflow.config.base import Name, Options, Study, Use, at_home
from mvaflow.config.style import Look, Style
from mvaflow.errors import suggest
from mvaflow.models.scoring.folders import choose_models


class Kind(NamedTuple):
    options: str
    """The name of its class in studies/<kind>/options.py."""
    heading: str
    """What the report calls it."""
    simulated: bool = False
    """Whether a status of Simulation holds for those of its plots that do not say that they show data."""


KINDS = {
    "classification": Kind("Classification", "Classification", simulated=True),
    "regression": Kind("Regression", "Regression", simulated=True),
    "reweighting": Kind("Reweighting", "Reweighting"),
    "unsupervised": Kind("Unsupervised", "Unsupervised learning"),
    "averages": Kind("Average", "Average"),
    "curve_fits": Kind("CurveFit", "Curve fit"),
    "constrained_fits": Kind("ConstrainedFit", "Constrained fit"),
    "template_fits": Kind("TemplateFit", "Template fit", simulated=True),
    "apply": Kind("Apply", "Applied models"),
}
"""By the config's section, which is also the kind's folder in studies/."""
HEADINGS = {name: kind.heading for name, kind in KINDS.items()}

_RESERVED = ("store", "report.html", "readme.md")


class Config(Options):
    """The top of a config. It has a few settings, and a section for each kind of study."""

    results: str = Field("results", min_length=1)
    """The folder for results, relative to the config file."""
    seed: int = Field(1, ge=0, lt=2**32)
    """The seed of all random numbers, except those of a split or a method that has its own seed."""
    title: str = "mvaflow report"
    """The report's heading."""
    style: Look | Style = "mvaflow"
    """The look of the plots, and the experiment's label above them."""

    def style_of(self, kind: str, study: Study) -> Style:
        """With the status and the luminosity that hold for this study."""
        style = Style(look=self.style) if isinstance(self.style, str) else self.style
        style = style if KINDS[kind].simulated else style.without_simulation()
        own: dict[str, Any] = {"status": study.as_shown(self.by_name()).status}
        if style.name or style.sqrt_s or style.luminosity:  # Or else the plots have no line above them.
            own["luminosity"] = study.stated_luminosity(self.by_name())
        return style.model_copy(update={key: value for key, value in own.items() if value is not None})

    def studies(self) -> Iterator[tuple[str, str, Study]]:
        """The kind, name and options of each study."""
        for kind in KINDS:
            for name, study in getattr(self, kind).items():
                yield kind, name, study

    def by_name(self) -> dict[str, Study]:
        return {name: study for _, name, study in self.studies()}

    def in_order_of_use(self) -> list[tuple[str, str, Study]]:
        """As `studies`, but each comes after those that it uses."""
        studies = {name: (kind, name, study) for kind, name, study in self.studies()}
        sorter = TopologicalSorter(dict.fromkeys(studies, ()))
        for _, name, study in studies.values():
            sorter.add(name, *(use.study for use in study.uses()))
        try:
            return [studies[name] for name in sorter.static_order()]
        except CycleError as error:
            first, *others = reversed(error.args[1])
            circle = f"{first} uses {', which uses '.join(others)}"
            raise ValueError(f"{circle}. A study cannot depend on its own output") from None

    @model_validator(mode="before")
    @classmethod
    def _note_what_it_publishes(cls, data: Any, info: ValidationInfo) -> Any:
        """`published_by` needs this while the studies' paths are checked."""
        if info.context and isinstance(data, dict):
            sections = [data[kind] for kind in KINDS if isinstance(data.get(kind), dict)]
            info.context["results"] = results_folder(data, info.context["folder"]).resolve()
            info.context["studies"] = {name for section in sections for name in section}
        return data

    @model_validator(mode="after")
    def _check_studies(self) -> Self:
        taken: dict[str, str] = {}
        for kind, name, _ in self.studies():
            # Letter case does not tell folders apart on every file system.
            if name.lower() in _RESERVED:
                raise ValueError(
                    f"{kind}.{name}: mvaflow uses {name!r} in the results folder; rename the study"
                )
            if name.lower() in taken:
                raise ValueError(f"{kind}.{name} and {taken[name.lower()]} would share a folder; rename one")
            taken[name.lower()] = f"{kind}.{name}"
        if not taken:
            raise ValueError(f"there is no study. Add one under {', '.join(KINDS)}")
        studies = self.by_name()
        for kind, name, study in self.studies():
            try:
                for use in study.uses():
                    _check_use(use, studies)
                study.check_uses(studies)
            except ValueError as error:
                raise ValueError(f"{kind}.{name}: {error}") from None
        self.in_order_of_use()
        return self


def results_folder(data: Any, folder: Path) -> Path:
    """Where a config in `folder` puts its results. `data` need not have been checked."""
    given = data.get("results") if isinstance(data, dict) else None
    return folder / at_home(str(given or Config.model_fields["results"].default))


def _check_use(use: Use, studies: Mapping[str, Study]) -> None:
    with_models = [name for name, study in studies.items() if study.model_names()]
    if use.study not in with_models:
        problem = "the study {!r} has no models" if use.study in studies else "there is no study {!r}"
        raise ValueError(f"{problem.format(use.study)}. {suggest(use.study, with_models)}")
    if use.model is not None:
        choose_models([use.model], studies[use.study].model_names(), use.study)


def study_model(kind: str) -> type[Study]:
    return getattr(import_module(f"mvaflow.studies.{kind}.options"), KINDS[kind].options)


@cache
def config_model(kinds: frozenset[str] = frozenset(KINDS)) -> type[Config]:
    """`Config` with its sections. Only those in `kinds` get their models, which take time to import."""
    sections: dict[str, Any] = {}
    for kind in KINDS:
        model = study_model(kind) if kind in kinds else Study
        field: Any = Field(default_factory=dict, description="Studies, by name.")
        sections[kind] = (dict[Name, model], field)  # type: ignore[valid-type]
    return create_model("Config", __base__=Config, __doc__=Config.__doc__, **sections)

"""A study that estimates a quantity from the features."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, Tag, model_validator

from mvaflow.config.base import RISING, Name, as_list
from mvaflow.config.event_kinds import TargetEvents
from mvaflow.config.regressors import ALL_OR_BY_TARGET, BY_TARGET, Regressor
from mvaflow.config.sources import may_be_pattern
from mvaflow.errors import InputError, suggest
from mvaflow.formulas import parse
from mvaflow.formulas.features import of_features
from mvaflow.studies.regression.targets import OUTPUTS, StudyTarget
from mvaflow.studies.shared.events.options import StudyOfEvents

_DEFAULT_METHODS = ("linear", "gradient_boosting", "auto")
_ENERGY = re.compile(r"(^|[_.])E($|[_.])|^E(true|gen|mc|beam)$|(?i:energy)")
_MOST_BINS = 200
_Edges = Annotated[list[float], Field(min_length=2, max_length=_MOST_BINS + 1), RISING]
_Residuals = Literal["relative", "absolute"]
_ResidualsByTarget = Annotated[
    Annotated[_Residuals, Tag("all")] | Annotated[dict[str, _Residuals], Tag("by target")], ALL_OR_BY_TARGET
]


def _switch_or_list(value: Any) -> Any:
    return value if isinstance(value, bool) else as_list(value)


class Regression(StudyOfEvents, TargetEvents):
    """Trains regressors, and compares their resolutions on events that they never saw."""

    regressors: dict[Name, Regressor] = Field(
        default_factory=lambda: {method: {"method": method} for method in _DEFAULT_METHODS},
        validate_default=True,
        min_length=1,
    )
    """The regressors by name. The default is one each of linear, gradient_boosting and auto."""
    residuals: _ResidualsByTarget | None = None
    """What the default loss and the ranking judge. `relative` is (estimate − truth)/truth, and `absolute` is
    estimate − truth. The default is `relative` if the training targets are positive and keep away from zero.
    Each of several targets can have its own choice."""
    bins: int = Field(10, ge=1, le=_MOST_BINS)
    """The number of equally filled bins in which bias, resolution and coverage are measured."""
    bin_edges: dict[str, _Edges] = Field(default_factory=dict)
    """Edges that take the place of those bins, by the name of the target, a feature or a spectator."""
    profiles: Annotated[list[str], BeforeValidator(as_list)] | None = None
    """The features and spectators in whose bins bias and resolution are measured, besides the target.
    The default is the first eight, spectators first."""
    energy_fit: bool | None = None
    """Fit the relative resolution at the energy E with a/√E, b/E and c added in quadrature. By default this
    is done for a positive target that is named like an energy (E, E_true, energy), or whose unit in `labels`
    is a multiple of the eV."""
    learning_curve: Annotated[
        bool | list[str], BeforeValidator(_switch_or_list, json_schema_input_type=bool | str | list[str])
    ] = True
    """Shows whether more events would help, by also training on 1/27, 1/9 and 1/3 of them. That takes about
    half as long again. Give true for every regressor that learns, false for none, or a list of names."""

    def study_targets(self) -> list[StudyTarget]:
        asked = (
            self.residuals
            if isinstance(self.residuals, dict)
            else dict.fromkeys(self.targets, self.residuals)
        )
        return [StudyTarget(text, isinstance(self.target, list), asked.get(text)) for text in self.targets]

    @property
    def with_energy_fit(self) -> list[str]:
        if self.energy_fit is None:
            return list(filter(self._is_energy, self.targets))
        return self.targets if self.energy_fit else []

    def _is_energy(self, target: str) -> bool:
        label = self.labels.get(target)
        name = parse(target).column or ""
        return bool(_ENERGY.search(name) or (label and re.fullmatch("[kMGT]?eV", label.unit or "")))

    @property
    def with_learning_curve(self) -> list[str]:
        if isinstance(self.learning_curve, list):
            return self.learning_curve
        learners = [name for name, options in self.regressors.items() if options.method != "formula"]
        return learners if self.learning_curve else []

    def model_names(self) -> list[str]:
        return list(self.regressors)

    @model_validator(mode="after")
    def _check_evaluation(self) -> Self:
        for name in self.with_learning_curve:
            if name not in self.regressors:
                raise ValueError(
                    f"learning_curve: {name!r} is no regressor. {suggest(name, self.regressors)}"
                )
        if not any(map(may_be_pattern, [*self.features, *self.spectators])):
            check_binned(self.profiles, self.bin_edges, [*self.targets, *self.features, *self.spectators])
        return self

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        taken: dict[str, str] = {}
        for target in self.study_targets():
            for name in map(target.output, OUTPUTS):
                # Letter case does not tell the plots' files apart on every file system.
                if (other := taken.setdefault(name.lower(), target.text)) != target.text:
                    raise ValueError(
                        f"the targets {other} and {target.text} would both have an output named {name}. Give "
                        "one another name with 'define'"
                    )
        return self

    @model_validator(mode="after")
    def _check_by_target(self) -> Self:
        mappings: dict[str, dict[str, Any]] = {}
        if isinstance(self.residuals, dict):
            mappings["residuals"] = self.residuals
        for name, options in self.regressors.items():
            for key in BY_TARGET:
                given, where = getattr(options, key, None), f"regressors.{name}.{key}"
                if key in options.search and (
                    len(self.targets) > 1 or any(isinstance(c[key], dict) for c in options.choices())
                ):
                    raise ValueError(f"{where}: a search takes plain formulas, and so a single target")
                if isinstance(given, dict):
                    mappings[where] = given
                elif given and len(self.targets) > 1:
                    example = f"{{{self.targets[0]}: {given}}}"
                    raise ValueError(f"{where}: say which target it is for, as in {example}")
        for where, mapping in mappings.items():
            for text in mapping:
                if text not in self.targets:
                    raise ValueError(f"{where}: {text!r} is no target. {suggest(text, self.targets)}")
            if where.endswith(".formula") and (absent := [t for t in self.targets if t not in mapping]):
                raise ValueError(f"{where}: there is none for the target {absent[0]}")
        return self

    @model_validator(mode="after")
    def _check_formulas(self) -> Self:
        if any(map(may_be_pattern, self.features)):
            return self
        for name, options in self.regressors.items():
            for key, text in options.formulas():
                try:
                    of_features(text, self.features)
                except InputError as error:
                    raise ValueError(f"regressors.{name}.{key}: {error}") from None
        return self


def check_binned(profiles: list[str] | None, bin_edges: dict[str, list[float]], known: list[str]) -> None:
    """Where features are patterns, their names are known only once the files have been read."""
    for key, names in (("profiles", profiles or []), ("bin_edges", bin_edges)):
        for name in names:
            if name not in known:
                raise InputError(
                    f"{key}: {name!r} is neither the target, a feature nor a numeric spectator. "
                    + suggest(name, known)
                )

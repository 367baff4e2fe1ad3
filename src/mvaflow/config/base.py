"""What every model of options shares."""

import os
import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from mvaflow.config.file_lists import local_files, remote_files
from mvaflow.errors import suggest
from mvaflow.remote.urls import is_url
from mvaflow.tex import split_label

_NAME = re.compile(r"\w[\w.+-]{0,79}")


class Options(BaseModel):
    """A closed, strictly typed set of options. The docstring under a field describes it in the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_key(cls, data: Any) -> Any:
        """Only here are the valid keys known, so that the nearest can be offered."""
        if isinstance(data, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    context = {"key": key, "hint": suggest(str(key), known, most=30)}
                    raise PydanticCustomError("unknown_key", "unknown key. {hint}", context)
        return data

    @field_validator("*")
    @classmethod
    def _limit_counts(cls, value: Any) -> Any:
        """Compiled code holds whole numbers, and their multiples, in 64 bits."""
        for item in value if isinstance(value, list) else [value]:
            if type(item) is int and abs(item) > 10**15:
                raise ValueError(f"expected a whole number of at most 1e15, got {item}")
        return value

    def dump(self, only: type["Options"] | None = None) -> dict[str, Any]:
        """The resolved options as JSON that validates again; with `only`, just that base class's fields."""
        return self.model_dump(mode="json", by_alias=True, include=set(only.model_fields) if only else None)


def as_list(value: Any) -> Any:
    """Lets one item stand for a list of one."""
    return value if isinstance(value, list) else [value]


def at_home(path: str) -> Path:
    """Expands ~. As in a shell, it stays where it names no user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"{name!r} becomes a file name, so it may hold only letters, digits, '_', '.', '+' and '-', "
            "must start with a letter, a digit or '_', and may be 80 characters long"
        )
    if len(name.encode()) > 200:
        raise ValueError(f"{name!r} becomes a file name, so it may take 200 bytes in UTF-8 at most")
    return name


def published_by(name: str, info: ValidationInfo) -> tuple[str, ...]:
    """If this config publishes the path `name`: the study, and then the path's parts within its folder."""
    context = info.context or {}
    if "results" not in context:
        return ()
    path = (context["folder"] / name).resolve()
    parts = path.relative_to(context["results"]).parts if path.is_relative_to(context["results"]) else ()
    return parts if parts and parts[0] in context["studies"] else ()


def _refuse_published(names: list[str], info: ValidationInfo) -> None:
    for name in names:
        if parts := published_by(name, info):
            raise ValueError(
                f"{name} is a result of the study {parts[0]}, which this run may replace after it has been "
                "read. Read it from another config, or read a copy"
            )


def find_files(patterns: list[str], info: ValidationInfo) -> list[str]:
    if not info.context:  # Options read back from the store have been through this already.
        return patterns
    folder: Path = info.context["folder"]
    found, remote = [], remote_files(list(filter(is_url, patterns)))
    for pattern in patterns:
        if pattern in remote:
            found += remote[pattern]
            continue
        name = str(at_home(pattern))
        _refuse_published([name], info)
        if files := local_files(name, folder):
            _refuse_published(files if files != [name] else [], info)
            found += files
        elif info.context.get("files_pending"):
            found.append(name)
        else:
            path = folder / name
            others = sorted(p.name for p in path.parent.iterdir()) if path.parent.is_dir() else []
            raise ValueError(
                f"the file {path} does not exist. {suggest(path.name, others) if others else ''}"
            )
    return found


def _check_edges(edges: list[float]) -> list[float]:
    for low, high in pairwise(edges):
        if not low < high:
            raise ValueError(f"the edges must rise, but {high:g} follows {low:g}")
    return edges


RISING = AfterValidator(_check_edges)
"""For the edges of bins."""

ONE_OR_MORE_TEXTS = BeforeValidator(as_list, json_schema_input_type=str | list[str])
Texts = Annotated[list[str], ONE_OR_MORE_TEXTS]
Numbers = Annotated[list[float], BeforeValidator(as_list, json_schema_input_type=float | list[float])]

Name = Annotated[str, AfterValidator(_check_name)]
"""The name of a study or a method, which is also the name of a file."""

Files = Annotated[
    list[str],
    Field(min_length=1),
    AfterValidator(find_files),
    ONE_OR_MORE_TEXTS,
]
"""Paths, globs, Parquet folders and URLs. Validation expands them, and `file_in` finds what they name."""

ShortText = Annotated[str, Field(max_length=60), AfterValidator(lambda text: " ".join(text.split()))]
"""Text for one line of a plot."""


class Label(Options):
    """How plots and tables show a quantity."""

    tex: bool = False
    """Whether what stands between $ signs in `label` and `unit` is TeX. Otherwise both are plain text."""
    label: str | None = None
    """Shown in place of the name."""
    unit: str | None = None
    """Shown in brackets after the label."""

    @field_validator("label", "unit")
    @classmethod
    def _check_tex(cls, text: str | None, info: ValidationInfo) -> str | None:
        if text and info.data.get("tex"):
            try:
                split_label(text)
            except ValueError as error:
                raise ValueError(f"bad TeX: {error}") from None
        return text


class Use(Options):
    """Models of another study in the same config."""

    study: str
    """The study's name."""
    model: str | None = None
    """The name of one of its models. The default is all."""


class Study(Options):
    """What every kind of study has. These options affect plots and tables only."""

    title: str | None = None
    """The study's heading in the report."""
    labels: dict[str, Label] = Field(default_factory=dict)
    """Labels and units, by the name of a feature, target or parameter. In plots, a sample, a class or a model
    takes its label too."""
    status: ShortText | None = None
    """Follows the experiment's name above this study's plots, in place of the `status` of `style`."""

    def stated_luminosity(self, studies: Mapping[str, "Study"]) -> float | None:
        """The one luminosity that its yields are normalised to, if there is one."""
        return None

    def as_shown(self, studies: Mapping[str, "Study"]) -> Self:
        """With any labels and status that its plots and tables take over from another study."""
        return self

    def package(self, kind: str) -> str:
        """The one with the modules `summary`, `plots` and `report` that present this study."""
        return f"mvaflow.studies.{kind}"

    def yield_columns(self) -> list[str]:
        """If it unfolds its data: what a fit can know of each bin, with the classes' yields first."""
        return []

    def model_names(self) -> list[str]:
        """The models that this study publishes, and whose outputs other studies can use."""
        return []

    def uses(self) -> list[Use]:
        """The models of other studies that this one needs. Its `plan` is given those studies' steps."""
        return []

    def used_by(self, users: Mapping[str, "Study"]) -> Self:
        """The study as it is planned, given those that use it."""
        return self

    def check_uses(self, studies: Mapping[str, "Study"]) -> None:
        """Raise a ValueError if the models that it uses, which are known to exist, do not suit it."""

"""Stored models, applied to files of new events."""

from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mvaflow.config.base import Files, Numbers, Study, Texts, Use, as_list, at_home, published_by
from mvaflow.config.candidates import Best
from mvaflow.config.definitions import merged
from mvaflow.config.friends import Friends, pair_with_files, with_friends
from mvaflow.config.samples import EventOptions
from mvaflow.config.sources import Formulas, NamedFormulas, names_in
from mvaflow.formulas.definitions import needed
from mvaflow.models.scoring.folders import by_model, choose_models, estimator_modules, find_leaves
from mvaflow.pipeline import shards
from mvaflow.remote.files import file_in

_FEW_FILES = 16
"""So many get a job each. Among more, starting a job would take longer than scoring a small file."""


def _find_models(folders: list[str | Use], info: ValidationInfo) -> list[str | Use]:
    """The leaves in each folder. What this config itself publishes may be stale or absent, so it is a use."""
    if not info.context:  # Options read back from the store have been through this already.
        return folders
    found: list[str | Use] = []
    for folder in folders:
        if isinstance(folder, Use):
            found.append(folder)
            continue
        path = at_home(folder)
        match published_by(str(path), info):
            case (study,) | (study, "models"):
                found.append(Use(study=study))
            case (study, "models", model, *_):
                found.append(Use(study=study, model=model))
            case _:
                start = info.context["folder"] / path
                found += [str(path / leaf.relative_to(start)) for leaf in find_leaves(start)]
    return list(dict.fromkeys(found))


Folders = Annotated[
    list[str | Use],
    AfterValidator(_find_models),
    BeforeValidator(as_list, json_schema_input_type=str | Use | list[str | Use]),
]


class Apply(Study):
    """Scores files with trained models, with one output for each file."""

    study: str | None = None
    """The study of this config whose models are used."""
    stored: Folders = Field(default_factory=list)
    """In place of `study`: the folder of a study or of a model from an earlier run, or a list of them. A
    folder that this config publishes stands for the models of this run, as `{study, model}` does."""
    models: Texts = Field(default_factory=list)
    """The names of the models to use. The default is all."""
    files: Files
    """Paths, globs or URLs of the events to score."""
    friends: Friends = Field(default_factory=list)
    """Trees or tables with more columns for the same rows, as for a sample."""
    tree: str | None = None
    """The TTree, RNTuple, HDF5 table or sheet to read. The default is the only one, or Events."""
    columns: list[str] | None = None
    """Names for all columns of a text file or plain array, in order."""
    skip_lines: NonNegativeInt = 0
    """How many lines at the top of a text file or a sheet to ignore, whatever they hold."""
    define: NamedFormulas = Field(default_factory=dict)
    """Further named formulas. Use this for a name that the training's samples defined in different ways."""
    parameter: Numbers = Field(default_factory=list)
    """For models with a parameter, its value. A list gives a column for each value, such as bdt_300."""
    selection: Formulas = Field(default_factory=list)
    """Conditions for being scored. Events that fail keep their rows, with NaN as their scores. The training's
    selection does not apply."""
    best: Best | None = None
    """Only each collision's best selected candidate keeps its scores. The formula can name a model."""
    event_id: Formulas = Field(default_factory=list)
    """The columns that identify a collision. `best` needs them if each candidate is an entry of the file."""
    keep: Texts = Field(default_factory=list)
    """Columns to copy to the output, such as [run, event], or formulas."""
    format: Literal["parquet", "csv", "root"] | None = None
    """The outputs' format. The default is ROOT for ROOT files, CSV for text, and otherwise Parquet."""
    allow_training_events: bool = False
    """Scores events that trained a model without folds, although their scores are too good."""
    trust: bool = False
    """Lets `stored` models of `method: estimator` load, which can run code."""

    _modules: dict[str, set[str]] = PrivateAttr(default_factory=dict)
    _sizes: list[int] = PrivateAttr(default_factory=list)
    _of_study: dict[str, str] = PrivateAttr(default_factory=dict)

    _pair_friends = field_validator("friends")(pair_with_files)

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if info.context and self.trust:
            leaves = [leaf for leaf in self.stored if isinstance(leaf, str)]
            self._modules = {leaf: estimator_modules(info.context["folder"] / leaf) for leaf in leaves}
        if info.context and len(self.files) > _FEW_FILES:
            places = (
                [file_in(info.context["folder"], n) for n in with_friends([f], self.friends)]
                for f in self.files
            )
            self._sizes = [sum(place.stat().st_size for place in each if place.is_file()) for each in places]
        if (self.study is None) == (not self.stored):
            raise ValueError("give either study, a study of this config, or stored, a folder of models")
        for what, items in (("file", self.files), ("kept column", self.keep)):
            for item, count in Counter(items).items():
                if count > 1:
                    raise ValueError(f"the {what} {item} appears twice")
        return self

    def estimator_modules(self, leaf: str) -> set[str]:
        """The modules that a stored `estimator` model imports when it is loaded."""
        return self._modules.get(leaf, set())

    def batches(self) -> list[list[str]]:
        """The files of each job. As with shards, a new file changes only the batch that it falls into."""
        if not self._sizes:
            return [[file] for file in self.files]
        return [self.files[run] for run in shards.cut(self.files, self._sizes)]

    @property
    def stored_leaves(self) -> dict[str, list[str]]:
        """By name, the folders of the models that this config does not train."""
        return by_model(leaf for leaf in self.stored if isinstance(leaf, str))

    def needed_definitions(self) -> dict[str, str]:
        """Its own, and those of `study` that it uses: a model lacks one that only a spectator needs."""
        both = merged(self._of_study, self.define)
        texts = [*self.selection, *self.keep, *self.event_id, self.best.formula if self.best else None]
        names = [*self.define, *names_in(texts)]
        return {name: both[name] for name in needed(both, names)}

    def uses(self) -> list[Use]:
        return (
            [use for use in self.stored if isinstance(use, Use)]
            if self.study is None
            else [Use(study=self.study)]
        )

    def check_uses(self, studies: Mapping[str, Study]) -> None:
        if isinstance(used := studies.get(self.study or ""), EventOptions):
            self._of_study = {
                name: text for name, text in used.common_definitions().items() if isinstance(text, str)
            }
            self.needed_definitions()
        homes: dict[str, set[PurePath | str]] = {
            name: {leaf if leaf.name == name else leaf.parent for leaf in map(PurePath, leaves)}
            for name, leaves in self.stored_leaves.items()
        }
        for use in self.uses():
            for name in [use.model] if use.model else studies[use.study].model_names():
                homes.setdefault(name, set()).add(use.study)
        for name in choose_models(self.models, homes, self.study or "stored"):
            if len(homes[name]) > 1:
                raise ValueError(f"stored has several models named {name!r}; apply them in separate studies")
            if name in self.keep:
                raise ValueError(f"the model {name!r} and the kept column would have the same name")

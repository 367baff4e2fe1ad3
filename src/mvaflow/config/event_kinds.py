"""The kinds of events that a study can have: with classes, with a target, with neither, or to reweight."""

from typing import Annotated, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from mvaflow.config.base import Name, Texts, as_list
from mvaflow.config.categories import CATEGORY, MOST_CATEGORIES, category_definitions
from mvaflow.config.definitions import Definition, merged
from mvaflow.config.generators import GENERATORS
from mvaflow.config.parameter import Parameter, find_points
from mvaflow.config.samples import EventOptions, Split, definitions_of
from mvaflow.config.sources import (
    FormulaText,
    Sample,
    Samples,
    is_surely_pattern,
    names_in,
    require_unique,
)
from mvaflow.config.variations import Entry, Variation, entries, varying_columns
from mvaflow.errors import InputError
from mvaflow.formulas import Formula
from mvaflow.formulas.definitions import needed

MOST_CLASSES = 20

_MOST_TARGETS = 50

_Targets = Annotated[
    Annotated[FormulaText, Tag("one")]
    | Annotated[list[FormulaText], Field(min_length=1, max_length=_MOST_TARGETS), Tag("several")],
    Discriminator(lambda value: "several" if isinstance(value, list) else "one"),
]


def _generates_a_side(sample: Sample) -> bool:
    """Whether its generator must be told if it makes signal or background."""
    return bool(
        sample.generate and GENERATORS[sample.generate].two_classes and "mean" not in sample.parameters
    )


class VariableEvents(EventOptions):
    """Events that can be varied systematically."""

    variations: dict[Name, Variation] = Field(default_factory=dict)
    """Sources of systematic uncertainty, by name."""

    def variation_entries(self) -> list[Entry]:
        return entries(self.variations, list(self.samples()))

    def reserved_columns(self) -> dict[str, str]:
        shifts = [shift for variation in self.variations.values() for shift in variation.shifts().values()]
        names = [
            n for each in self.all_definitions() for shift in shifts for n in varying_columns(shift, each)
        ]
        return dict.fromkeys(names, "part of a variation") | super().reserved_columns()


class LabelledEvents(VariableEvents):
    """Events of two classes or more."""

    signal: Samples | None = None
    """A sample, or a list of samples."""
    background: Samples | None = None
    """A sample, or a list of samples."""
    classes: Annotated[dict[Name, Samples], Field(min_length=2, max_length=MOST_CLASSES)] | None = None
    """In place of `signal` and `background`: a sample, or a list of samples, under each class's name."""
    allow_separating: Texts = Field(default_factory=list)
    """Features that may separate the classes perfectly. If any other feature does so, the run stops."""
    parameter: str | None = None
    """The name of a number, such as a mass, that each signal sample defines. One model then serves all its
    values, and each value gets its own figures."""
    categories: Annotated[dict[Name, FormulaText], Field(min_length=2, max_length=MOST_CATEGORIES)] | None = (
        None
    )
    """Named conditions that divide the events. Each selected event must meet exactly one. Each category gets
    its own models, cuts and figures. The samples are normalised before they are divided."""

    def signal_points(self) -> Parameter | None:
        """The points of the `parameter`, and each sample's."""
        return find_points(self.parameter, self.samples(), self.define) if self.parameter else None

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if self.classes and (self.signal or self.background):
            raise ValueError("give classes, or signal and background, not both")
        for key in ("signal", "background"):
            if not self.classes and not getattr(self, key):
                raise ValueError(f"the key {key!r} is required, or else 'classes'")
        if "events" in self.class_names:
            raise ValueError("'events' stands for events of no class, so it cannot be the name of one")
        for _, name, sample in self.samples() if self.classes else ():
            if _generates_a_side(sample):
                raise ValueError(
                    f"{name}: {sample.generate} generates signal or background. For a class, use the "
                    "generator gaussian, and give it a mean"
                )
        return self

    @model_validator(mode="after")
    def _add_category_feature(self) -> Self:
        """Options that are read back from the store have it already."""
        for name, text in category_definitions(self.categories).items() if self.categories else ():
            given = [
                block.get(name, text) for block in (self.define, *(s.define for *_, s in self.samples()))
            ]
            if set(given) != {text}:
                raise ValueError(f"categories need the name {name}, so no definition can have it")
            self.define[name] = text
        if self.categories and CATEGORY not in self.features:
            self.features.append(CATEGORY)
        return self

    @model_validator(mode="after")
    def _check_parameter(self) -> Self:
        if self.parameter and self.classes:
            raise ValueError("parameter needs signal and background, and does not go with classes")
        if self.signal_points():
            texts = [*self.features, *self.selection, *self.spectators, *self.event_id, self.split.fold_by]
            used = names_in([*texts, *self.candidate_formulas])
            for *_, sample in self.samples():
                if self.parameter in needed(merged(self.define, sample.define), used):
                    raise ValueError(
                        f"parameter: the background has no {self.parameter}, so no feature, spectator, "
                        "category or selection of the study can use it. The classifiers get it by itself"
                    )
        return self

    @model_validator(mode="after")
    def _check_variations(self) -> Self:
        self.variation_entries()
        return self


class TargetEvents(VariableEvents):
    """Events with a quantity to estimate."""

    events: Samples
    """A sample, or a list of samples."""
    target: _Targets
    """The column or formula to estimate, or a list of them."""

    @property
    def targets(self) -> list[str]:
        return as_list(self.target)

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        require_unique("target", self.targets)
        self.variation_entries()
        return self._with_hidden_targets()

    def with_outputs(self, outputs: dict[Definition, Formula]) -> Self:
        return super().with_outputs(outputs)._with_hidden_targets()

    def _with_hidden_targets(self) -> Self:
        for target in self.targets:
            self._require_hidden(target)
        return self

    def _require_hidden(self, target: str) -> None:
        # A constant of each sample, such as its mass, counts as a column.
        varying = {name for *_, sample in self.samples() for name in sample.define}
        shared = definitions_of(*((name, text) for name, text in self.define.items() if name not in varying))
        if not shared.parse(target).names:
            raise ValueError(f"the target {target} uses no column")
        for definitions in [shared, *self.all_definitions()]:
            hidden = set(definitions.parse(target).names)
            features = [definitions.parse(text) for text in self.features if not is_surely_pattern(text)]
            users = [feature for feature in features if set(feature.names) & hidden]
            # A target such as E/s1 may share columns with the features, as long as one stays hidden.
            if hidden and hidden <= {name for feature in users for name in feature.names}:
                texts = ", ".join(feature.text for feature in users)
                raise InputError(f"the target {target} is given away by the features: remove {texts}")

    def reserved_columns(self) -> dict[str, str]:
        return super().reserved_columns() | dict.fromkeys(
            self.columns_of(*self.targets), "part of the target"
        )


class UnlabelledEvents(EventOptions):
    """Events whose labels, if they have any, serve only to judge the result."""

    events: Samples | None = None
    """A sample, or a list of samples."""
    signal: Samples | None = None
    """With `background`, in place of `events`: the two classes are then the labels."""
    background: Samples | None = None
    """The other class, if `signal` is given."""
    label: FormulaText | None = None
    """With `events`: a column or formula that gives each event's true category."""

    @model_validator(mode="after")
    def _check_sides(self) -> Self:
        if (self.signal is None) != (self.background is None) or (self.events is None) == (not self.signal):
            raise ValueError("give either events, or signal and background")
        if self.label and self.signal:
            raise ValueError("label goes with events; signal and background are labels already")
        return self

    def reserved_columns(self) -> dict[str, str]:
        return super().reserved_columns() | dict.fromkeys(self.columns_of(self.label), "the label")


class Folds(Split):
    """The folds of a reweighting. Each fold gets its factors from a model that was trained on the others."""

    test: None = None
    """Not allowed in a reweighting, since every event needs a model that never saw it."""
    folds: Annotated[int, Field(ge=2, le=100)] = 5
    """The number of folds."""


class ReweightedEvents(EventOptions):
    """Events of one sample, and those of another that it is to resemble."""

    original: Samples
    """The sample that gets the factor, or a list of samples."""
    target: Samples
    """The sample to resemble, or a list of samples."""
    split: Folds = Field(default_factory=Folds)
    """The folds."""

    @property
    def class_names(self) -> list[str]:
        return list(self.sides())

    def sides(self) -> dict[str, list[Sample]]:
        return {"original": self.original, "target": self.target}

    @property
    def has_yields(self) -> bool:
        """Only shapes are compared, so one side may be normalised while the other is not."""
        each = [{sample.is_normalised for sample in side} for side in self.sides().values()]
        return self.weights_are_yields or ({True} in each and {True, False} not in each)

    @field_validator("original", "target")
    @classmethod
    def _check_side(cls, samples: list[Sample]) -> list[Sample]:
        for sample in samples:
            if sample.test_files:
                raise ValueError("every event gets its factor from folds, so list test_files under files")
            if _generates_a_side(sample):
                raise ValueError(
                    f"{sample.generate} generates signal or background. Use gaussian, with a mean"
                )
        return samples


EVENT_KINDS: dict[str, type[EventOptions]] = {
    "labelled": LabelledEvents,
    "target": TargetEvents,
    "reweighted": ReweightedEvents,
    "unlabelled": UnlabelledEvents,
}

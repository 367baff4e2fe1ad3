"""A study's samples, features and split."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Annotated, Self

from pydantic import Discriminator, Field, PrivateAttr, Tag, model_validator

from mvaflow.config.base import Numbers, Options
from mvaflow.config.candidates import CandidateOptions
from mvaflow.config.categorical import with_categorical
from mvaflow.config.definitions import Definition, ModelOutput, merged
from mvaflow.config.friends import refuse_shared
from mvaflow.config.generators import GENERATORS
from mvaflow.config.sources import (
    Define,
    Features,
    Formulas,
    FormulaText,
    Positive,
    Sample,
    SampleDefaults,
    feature_name,
    is_surely_pattern,
    may_be_pattern,
    may_match,
    names_in,
    require_unique,
)
from mvaflow.formulas import Formula, parse, quote
from mvaflow.formulas.definitions import Definitions, needed
from mvaflow.formulas.graph import Node, node, reached

Missing = Annotated[
    Annotated[Numbers, Tag("all")] | Annotated[dict[str, Numbers], Tag("by column")],
    Discriminator(lambda value: "by column" if isinstance(value, dict) else "all"),
]


class Split(Options):
    """Which events train and which test. The default is a random half."""

    test: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The fraction of test events. They are the rows that scikit-learn's `train_test_split` picks."""
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    """Train this many models, and score each event by the one that never saw it."""
    fold_by: FormulaText | None = None
    """An integer column or formula, such as `event`. Its value modulo `folds` is the event's fold, in `apply`
    too."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] | None = None
    """The seed of a random split. The default follows from the config's seed."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.test is not None and self.folds is not None:
            raise ValueError("give test or folds, not both")
        if self.fold_by is not None and self.folds is None:
            raise ValueError("fold_by needs folds, the number of folds")
        return self

    @property
    def n_folds(self) -> int:
        """The number of models that each method trains."""
        return self.folds or 1


@lru_cache(maxsize=256)
def definitions_of(*given: tuple[str, Definition | Formula]) -> Definitions:
    formulas = {}
    for name, meaning in given:
        if isinstance(meaning, ModelOutput):  # Until it is trained, a model is like a column of this name.
            meaning = Formula(name, node("model", node("name", value=name)))
        formulas[name] = parse(meaning) if isinstance(meaning, str) else meaning
    return Definitions(formulas)


def _is_reweighting_factor(part: Node) -> bool:
    return part.op == "model" and getattr(part.value, "task", None) == "reweighting"


class EventOptions(CandidateOptions):
    """What every study of events has."""

    sample_defaults: SampleDefaults | None = Field(default=None, exclude=True)
    """Options that every sample takes, unless it gives its own or they cannot apply to it."""
    define: Define = Field(default_factory=dict)
    """Named formulas, or outputs of other studies, in order. Any formula of the study can use them."""
    features: Annotated[Features, Field(min_length=1, max_length=10_000)]
    """What the models learn from: columns, formulas, or patterns such as `DER_*`. Patterns leave out weights,
    labels and identifiers."""
    categorical: Formulas = Field(default_factory=list)
    """The features whose values are names with no order. Each is a column of text or integers, or a formula
    that gives integers."""
    selection: Formulas = Field(default_factory=list)
    """Conditions that the events of all samples must meet. They apply after each sample's own."""
    spectators: Features = Field(default_factory=list)
    """Columns or formulas that are never trained on, but are copied to the table of scores."""
    missing: Missing = Field(default_factory=list)
    """Numbers that mark a missing value. `-999` applies to all columns, and `{btag: -1}` to the columns that
    it names or matches. NaN is always missing."""
    split: Split = Field(default_factory=Split)
    """Which events train and which test."""
    luminosity: Positive | None = None
    """The integrated luminosity in pb⁻¹, for samples with a `cross_section`."""
    weights_are_yields: bool = False
    """States that the weights, as they are, sum to the expected numbers of events."""

    _outputs: dict[Definition, Formula] = PrivateAttr(default_factory=dict)

    @property
    def class_names(self) -> list[str]:
        """Those under `classes`. Empty for signal against background, and in a study without classes."""
        return list(getattr(self, "classes", None) or ())

    @property
    def targets(self) -> list[str]:
        """The quantities that a regression estimates."""
        return []

    def sides(self) -> dict[str, list[Sample]]:
        """The samples of each class, or under signal, background or events, in the rows' order."""
        keys = ("signal", "background", "events")
        return getattr(self, "classes", None) or {
            key: found for key in keys if (found := getattr(self, key, None))
        }

    def samples(self) -> Iterator[tuple[str, str, Sample]]:
        """The side, name and options of each sample, in the rows' order."""
        for side, samples in self.sides().items():
            for number, sample in enumerate(samples, 1):
                yield side, sample.name or (side if len(samples) == 1 else f"{side} {number}"), sample

    def sample_labels(self) -> list[int]:
        """By sample: the index of its class, or else 1 for signal and 0 for any other."""
        names = self.class_names
        return [names.index(side) if names else int(side == "signal") for side, *_ in self.samples()]

    def with_samples(self, samples: Iterable[Sample]) -> Self:
        """With other options for each sample, in the order of `samples()`."""
        rest = iter(samples)
        sides = {side: [next(rest) for _ in own] for side, own in self.sides().items()}
        return self.model_copy(update={"classes": sides} if getattr(self, "classes", None) else sides)

    def definitions(self, sample: Sample) -> Definitions:
        """What the names mean in this sample."""
        given = merged(self.define, sample.define)
        return definitions_of(*((name, self._outputs.get(each, each)) for name, each in given.items()))

    def used_outputs(self) -> list[ModelOutput]:
        blocks = [self.define, *(sample.define for *_, sample in self.samples())]
        return list(
            dict.fromkeys(d for block in blocks for d in block.values() if isinstance(d, ModelOutput))
        )

    def with_outputs(self, outputs: dict[Definition, Formula]) -> Self:
        """With the trained models behind `used_outputs`, and so with the columns that those need."""
        study = self.model_copy()
        study._outputs = outputs
        return study

    def all_definitions(self) -> list[Definitions]:
        return list(dict.fromkeys(self.definitions(sample) for *_, sample in self.samples()))

    def common_definitions(self) -> dict[str, Definition]:
        """Those that hold for events of no sample: the study's, and those on which all samples agree."""
        each = [sample.define for *_, sample in self.samples()]
        agreed = {
            n: text for own in each[:1] for n, text in own.items() if all(o.get(n) == text for o in each)
        }
        return merged(self.define, agreed)

    def stored_definitions(self) -> dict[str, object]:
        """As a model's inputs have them. Of those that differ from sample to sample, it has the names."""
        define = {
            name: d if isinstance(d, str) else d.dump() for name, d in self.common_definitions().items()
        }
        by_sample = sorted({name for *_, sample in self.samples() for name in sample.define} - define.keys())
        return {key: found for key, found in (("define", define), ("by_sample", by_sample)) if found}

    def with_needed_definitions(self, more: Iterable[str] = ()) -> Self:
        """Without the definitions that neither the training nor the formulas in `more` use."""
        texts = [*self.features, *self.selection, *self.event_id, self.split.fold_by, *more]
        texts += self.candidate_formulas
        texts += [*self.targets, getattr(self, "label", None), getattr(self, "parameter", None)]
        used = set()
        for *_, sample in self.samples():
            used |= set(names_in([*sample.selection, sample.weight, sample.generator_weight]))
        used |= set(names_in(texts))
        for own in [{}, *(sample.define for *_, sample in self.samples())]:
            used |= set(needed(merged(self.define, own), used))

        def kept(options: "Sample | EventOptions") -> dict[str, object]:
            return {"define": {name: text for name, text in options.define.items() if name in used}}

        study = self.with_samples(sample.model_copy(update=kept(sample)) for *_, sample in self.samples())
        return study.model_copy(update=kept(self))

    def column_names(self) -> list[str] | None:
        """Of the features and the spectators. None if a pattern leaves them to the files."""
        texts = [*self.features, *self.spectators]
        return None if any(map(may_be_pattern, texts)) else list(map(feature_name, texts))

    def columns_of(self, *texts: str | None) -> list[str]:
        """The columns behind formulas, in any sample."""
        return [name for each in self.all_definitions() for name in names_in(texts, each)]

    def reserved_columns(self) -> dict[str, str]:
        """Columns that no pattern may turn into features, each with the reason."""
        reserved = dict.fromkeys(self.columns_of(*self.event_id, self.split.fold_by), "the events' identity")
        for *_, sample in self.samples():
            for text in filter(None, [sample.weight, sample.generator_weight]):
                # A reweighting factor is there to mend its features, which may therefore still train.
                parts = reached(self.definitions(sample).parse(text).root, _is_reweighting_factor)
                names = sorted(part.value for part in parts if part.op == "name")
                reserved |= dict.fromkeys(names, "part of the weight")
        return reserved

    def filled_columns(self) -> set[str]:
        """The columns that a file may lack, since all formulas use them only within `fill`."""
        texts = [t for t in [*self.features, *self.spectators, *self.selection] if not is_surely_pattern(t)]
        texts += self.candidate_formulas
        formulas = [each.parse(text) for each in self.all_definitions() for text in texts]
        for *_, sample in self.samples():
            own = filter(None, [*sample.selection, sample.weight, sample.generator_weight])
            formulas += map(self.definitions(sample).parse, own)
        required = {name for formula in formulas for name in formula.required_names}
        return {name for formula in formulas for name in formula.names} - required

    def reserved_spectators(self) -> list[str]:
        """The spectators that a pattern might make features of. No other can change what is trained."""
        patterns = [text for text in self.features if may_be_pattern(text)]
        texts: list[str] = []
        for text in self.spectators:
            if may_be_pattern(text) or not any(
                name in d for name in names_in([text]) for d in self.all_definitions()
            ):
                texts.append(text)
            else:  # Of a definition, only one that renames a column reserves it.
                texts += [quote(c) for each in self.all_definitions() if (c := each.parse(text).column)]
        return [
            text for text in dict.fromkeys(texts) if any(may_match(pattern, text) for pattern in patterns)
        ]

    @property
    def has_yields(self) -> bool:
        """Whether the weights sum to expected numbers of events, and not to the sizes of files."""
        return self.weights_are_yields or all(sample.is_normalised for *_, sample in self.samples())

    @property
    def has_test_files(self) -> bool:
        return any(sample.test_files for *_, sample in self.samples())

    @model_validator(mode="after")
    def _check_categorical(self) -> Self:
        require_unique("categorical feature", self.categorical)
        self.features[:] = with_categorical(self.features, self.categorical)
        return self

    @model_validator(mode="after")
    def _check_samples(self) -> Self:
        samples = list(self.samples())
        require_unique("sample name", [name for _, name, _ in samples])
        refuse_shared(friend for *_, sample in self.samples() for friend in sample.friends)
        require_unique("feature", self.features)
        for text in set(self.features) & set(self.spectators):
            raise ValueError(f"{text!r} is a feature and a spectator, but spectators are never trained on")
        self.all_definitions()
        self.common_definitions()
        for name in self.define.keys() & self.missing if isinstance(self.missing, dict) else ():
            raise ValueError(f"missing: {name} is a definition. Name the columns that it is computed from")
        for side, name, sample in samples:
            if sample.cross_section and not (sample.luminosity or self.luminosity):
                raise ValueError(f"{name} has a cross_section, which needs the study's luminosity")
            if not sample.is_normalised and not self.has_yields and any(s.is_normalised for *_, s in samples):
                raise ValueError(
                    f"{name} has no yield or cross_section, while another sample has. Give it one, or set "
                    "'weights_are_yields: true' if its weights already sum to its yield"
                )
            if self.has_test_files and not sample.test_files:
                raise ValueError(f"{name} has no test_files, while another sample has")
            if sample.generate and GENERATORS[sample.generate].two_classes and side == "events":
                raise ValueError(f"{sample.generate} generates signal or background: put it under those keys")
        if self.luminosity and not any(sample.cross_section for *_, sample in samples):
            raise ValueError("luminosity has no effect without a sample's cross_section")
        if self.has_test_files and (self.split.test or self.split.folds):
            raise ValueError("test_files take the place of split.test and split.folds")
        return self

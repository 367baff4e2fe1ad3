"""One sample: where its events come from, and how they are selected and weighted."""

import re
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import product
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    NonNegativeInt,
    Tag,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mvaflow.config.base import ONE_OR_MORE_TEXTS, Files, Options, as_list
from mvaflow.config.definitions import ModelOutput, check_definitions
from mvaflow.config.friends import Friends, pair_with_files, with_friends
from mvaflow.config.generators import GENERATORS
from mvaflow.errors import InputError, suggest
from mvaflow.formulas import parse
from mvaflow.formulas.definitions import Definitions


def _check_size(number: float, what: str = "a number") -> float:
    """So that the square of a product of such numbers neither overflows nor vanishes."""
    if not 1e-40 <= number <= 1e40:
        raise ValueError(f"expected {what} between 1e-40 and 1e40, got {number:g}")
    return number


Positive = Annotated[float, Field(gt=0), AfterValidator(_check_size)]


def check_formula(text: str) -> str:
    parse(text)
    return text


def may_be_pattern(text: str) -> bool:
    """`DER_*` is a pattern. `a*b` can be one too: the files' columns decide."""
    return bool(re.fullmatch(r"[\w.]*[*?][\w.*?]*", text))


def is_surely_pattern(text: str) -> bool:
    try:
        parse(text)
    except InputError:
        return True
    return False


def names_in(texts: Iterable[str | None], definitions: Definitions | None = None) -> list[str]:
    """The names that formulas use. Patterns are passed over."""
    read = definitions.parse if definitions else parse
    return [name for text in texts if text and not is_surely_pattern(text) for name in read(text).names]


def feature_name(text: str) -> str:
    """What a study's events call the column of a feature, a spectator or an identifier."""
    return parse(text).column or text


def may_match(pattern: str, text: str) -> bool:
    """Whether, in some file, `pattern` could match a column that the name or pattern `text` stands for."""
    name = text if may_be_pattern(text) else feature_name(text)
    # `x` can be short for `evt.x`, on either side.
    for one, other in product(*({whole, whole.rpartition(".")[2]} for whole in (pattern, name))):
        if _ends_agree(one, other) if may_be_pattern(text) else fnmatchcase(other, one):
            return True
    return False


def _ends_agree(*patterns: str) -> bool:
    """Two patterns share no match if they differ before their first wildcards, or after their last."""
    a, b = (re.split(r"[*?]", pattern) for pattern in patterns)
    return all(
        x == y for x, y in [*zip(a[0], b[0], strict=False), *zip(a[-1][::-1], b[-1][::-1], strict=False)]
    )


def _check_feature(text: str) -> str:
    return text if may_be_pattern(text) else check_formula(text)


def require_unique(what: str, names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"the {what} {Counter(names).most_common(1)[0][0]!r} appears twice")


def _number_as_text(value: Any) -> Any:
    return repr(value) if type(value) in (int, float) else value


FormulaText = Annotated[
    str, AfterValidator(check_formula), BeforeValidator(_number_as_text, json_schema_input_type=str | float)
]
Formulas = Annotated[list[FormulaText], ONE_OR_MORE_TEXTS]
Features = Annotated[list[Annotated[str, AfterValidator(_check_feature)]], ONE_OR_MORE_TEXTS]
_Definition = Annotated[
    Annotated[FormulaText, Tag("a formula")] | Annotated[ModelOutput, Tag("an output")],
    Discriminator(lambda value: "an output" if isinstance(value, dict | ModelOutput) else "a formula"),
]
Define = Annotated[dict[str, _Definition], Field(max_length=1000), AfterValidator(check_definitions)]
NamedFormulas = Annotated[dict[str, FormulaText], Field(max_length=1000), AfterValidator(check_definitions)]

_FOR_FILES = ("files", "test_files", "friends", "tree", "columns", "skip_lines")
_FOR_GENERATORS = ("generate", "n_events", "parameters")
_NORMALISATIONS = ("yield", "yield_before_selection", "cross_section")
_NO_SUM = (
    "sum_of_weights is {!r}; it takes a number, 'unskimmed', "
    "or a tree and branch of the files such as Runs/genEventSumw"
)


def _is_branch(sum_of_weights: object) -> bool:
    return isinstance(sum_of_weights, str) and sum_of_weights != "unskimmed"


def _check_sum(given: float | str | None) -> float | str | None:
    if isinstance(given, float):
        if given <= 0:
            raise ValueError("sum_of_weights must be above zero")
        _check_size(given, "sum_of_weights")
    elif given is not None and _is_branch(given):
        if "/" not in given:
            raise ValueError(_NO_SUM.format(given))
        if given.lower().rstrip("_").endswith("sumw2"):
            raise ValueError(f"{given} is the sum of the weights' squares; leave out the 2")
    return given


class SampleDefaults(Options):
    """The options that samples can share."""

    files: Files | None = None
    """Paths, globs or URLs: text or CSV (also gzipped), xlsx, Parquet or its folders, npy, npz, HDF5,
    ROOT."""
    test_files: Files | None = None
    """Files for the test sample, in place of a random split. `files` are then all for training."""
    friends: Friends = Field(default_factory=list)
    """Trees or tables with more columns for the same rows: paths or globs, or their options."""
    tree: str | None = None
    """The TTree, RNTuple, HDF5 table or sheet, with its folder. The default is the only one, or Events."""
    columns: list[str] | None = None
    """Names for all columns of a text file or plain array, in order. Without a header: x1, x2, ..."""
    skip_lines: NonNegativeInt = 0
    """How many lines at the top of a text file or a sheet to ignore, whatever they hold."""
    generate: str | None = None
    """Generates the events, in place of reading `files`: `arc`, `gaussian`, `calorimeter` or `pi0`."""
    n_events: Annotated[int, Field(ge=1)] | None = None
    """The number of events to generate."""
    parameters: dict[str, Any] = Field(default_factory=dict)
    """The generator's parameters."""
    define: Define = Field(default_factory=dict)
    """Named formulas for this sample alone. Each replaces any definition of the study with the same name."""
    selection: Formulas = Field(default_factory=list)
    """A condition that events must meet, or a list of them: each gets a line in the cut flow."""
    weight: FormulaText | None = None
    """Each event's weight: the generator weight times any scale factors."""
    yield_: Positive | None = Field(default=None, alias="yield")
    """The number of events expected after the selection. The weights are scaled to this sum."""
    yield_before_selection: Positive | None = None
    """In place of `yield`: the number expected after the sample's own selection, and before the study's."""
    cross_section: Positive | None = None
    """The cross section in pb. The weights are multiplied by cross_section × luminosity / sum_of_weights."""
    luminosity: Positive | None = None
    """The luminosity in pb⁻¹, if it differs from the study's."""
    sum_of_weights: Annotated[float | str | None, AfterValidator(_check_sum)] = None
    """The sum of generator weights before any skim: a number, a branch such as Runs/genEventSumw, or
    `unskimmed` if the files hold every generated event."""
    generator_weight: FormulaText | None = None
    """The weight that `sum_of_weights: unskimmed` adds up. It is `weight` without its scale factors."""
    data_driven: bool = False
    """Whether the events come from data. Such a sample is varied only by the variations that name it."""

    def filled_in(self, own: dict[str, Any]) -> dict[str, Any]:
        """A sample's keys as the user wrote them, with those of these defaults that can apply to it."""
        defaults = self.model_dump(by_alias=True, exclude_unset=True)
        both, unfit = defaults | own, set[str]()
        if own.get("files") is None and both.get("generate") is not None:
            unfit |= {*_FOR_FILES, *["sum_of_weights"] * _is_branch(self.sum_of_weights)}
            unfit |= {"parameters"} if self.generate not in (None, both["generate"]) else set()
        else:
            unfit |= set(_FOR_GENERATORS)
        if given := {key for key in _NORMALISATIONS if own.get(key) is not None}:
            unfit |= set(_NORMALISATIONS) - given
        if "cross_section" in unfit or both.get("cross_section") is None:
            unfit |= {"cross_section", "luminosity", "sum_of_weights"}
        sample = {key: value for key, value in defaults.items() if key not in unfit} | own
        if sample.get("sum_of_weights") != "unskimmed" and "generator_weight" not in own:
            sample.pop("generator_weight", None)
        if isinstance(own.get("define"), dict):
            sample["define"] = _joined(defaults.get("define", {}), own["define"])
        return sample


def _joined(defaults: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """The sample's new names follow the defaults, unless it redefines one: then they go before that."""
    first = next((i for i, name in enumerate(defaults) if name in own), len(defaults))
    before = {name: defaults[name] for name in list(defaults)[:first]}
    last = max((i for i, name in enumerate(own) if name in defaults), default=-1)
    helpers = {name: own[name] for name in list(own)[: last + 1] if name not in defaults}
    return before | helpers | defaults | own


class Sample(SampleDefaults):
    """Events of one process, from files or from a generator."""

    name: str | None = None
    """The sample's name in the cut flow and the tables."""

    _pair_friends = field_validator("friends")(pair_with_files)

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.files is None) == (self.generate is None):
            raise ValueError("a sample needs either files or generate")
        if self.generate is None:
            self._refuse("files", *_FOR_GENERATORS)
            require_unique("column", self.columns or [])
            return self
        self._refuse("generate", *_FOR_FILES)
        if self.generate not in GENERATORS:
            raise ValueError(f"there is no generator {self.generate!r}. {suggest(self.generate, GENERATORS)}")
        if self.n_events is None:
            raise ValueError("generate needs n_events")
        model = GENERATORS[self.generate]
        for name in self.parameters.keys() - model.model_fields.keys():
            raise ValueError(
                f"{self.generate} has no parameter {name!r}. {suggest(name, model.model_fields)}"
            )
        try:
            model.model_validate(self.parameters)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(str(part) for part in ("parameters", *first["loc"]))
            raise ValueError(f"{where}: {first['msg'].removeprefix('Value error, ')}") from None
        return self

    @model_validator(mode="after")
    def _check_normalisation(self) -> Self:
        if self.yield_before_selection and (self.yield_ or self.cross_section):
            raise ValueError("yield_before_selection takes the place of yield and cross_section")
        if self.cross_section is None:
            for name in ("luminosity", "sum_of_weights"):
                if getattr(self, name) is not None:
                    raise ValueError(f"{name} needs cross_section")
        elif self.yield_ is not None:
            raise ValueError("give yield or cross_section, not both")
        elif self.sum_of_weights is None:
            raise ValueError(
                "cross_section needs sum_of_weights, since most files are skims: a number, a branch such as "
                "Runs/genEventSumw, or 'unskimmed' if the files hold every generated event"
            )
        if self.files is None and _is_branch(self.sum_of_weights):
            raise ValueError(_NO_SUM.format(self.sum_of_weights))
        if self.sum_of_weights == "unskimmed" and self.weight and not self.generator_weight:
            raise ValueError(
                "'sum_of_weights: unskimmed' needs generator_weight, the part of weight without scale "
                "factors (1 if the generator's events are unweighted)"
            )
        if self.generator_weight and self.sum_of_weights != "unskimmed":
            raise ValueError("generator_weight goes with 'sum_of_weights: unskimmed' only")
        return self

    def _refuse(self, source: str, *names: str) -> None:
        for name in names:
            if getattr(self, name):
                raise ValueError(f"{name} does not go with {source}")

    @property
    def all_files(self) -> list[str]:
        return (self.files or []) + (self.test_files or [])

    @property
    def files_with_friends(self) -> list[str]:
        return with_friends(self.all_files, self.friends)

    @property
    def is_normalised(self) -> bool:
        return bool(self.yield_ or self.yield_before_selection or self.cross_section)


def _with_defaults(value: Any, info: ValidationInfo) -> Any:
    """The study's `sample_defaults` have been checked by now, so a fault in them names their own line."""
    defaults = (info.data or {}).get("sample_defaults")
    return [defaults.filled_in(own) if defaults and isinstance(own, dict) else own for own in as_list(value)]


Samples = Annotated[
    list[Sample],
    Field(min_length=1),
    BeforeValidator(_with_defaults, json_schema_input_type=Sample | list[Sample]),
]

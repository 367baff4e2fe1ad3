"""The options that every classifier and regressor has."""

import itertools
import math
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    JsonValue,
    Tag,
    ValidationError,
    model_validator,
)

from mvaflow.config.base import Options, as_list
from mvaflow.config.sources import FormulaText, feature_name
from mvaflow.errors import suggest

MOST_CANDIDATES = 1000
REWEIGHTING = "mvaflow.learning.reweighting"
"""The module that makes positive weights, for the methods that do not take signed ones."""
UNIFORM = "mvaflow.learning.uniform.training"
"""The module that trains the classifiers with `uniform_in`. Only their keys follow it."""
_UNIFORM_OPTIONS = ("uniform_in", "uniform_for", "uniform_by", "uniform_strength")
_NOT_SEARCHED = ("method", "search", "cut", *_UNIFORM_OPTIONS)

Encoding = Literal["wide", "narrow", "effects"]
"""A feature of few levels becomes an indicator for each, or with "effects" the rank of its effect. A
feature of many becomes its effects and, if "wide", indicators for the frequent levels too."""


def _british(value: Any) -> Any:
    return value.lower().replace("ize", "ise") if isinstance(value, str) else value


TransformName = Annotated[
    Literal["none", "standardise", "decorrelate", "pca", "gaussianise"], BeforeValidator(_british)
]


class Range(Options):
    """Evenly spaced values to try. If both ends are whole numbers, so are the values, unless the option takes
    real numbers."""

    low: int | float
    """The first value."""
    high: int | float
    """The last value."""
    steps: int = Field(5, ge=2, le=MOST_CANDIDATES)
    """The number of values."""
    log: bool = False
    """Space the values evenly in their logarithm."""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be less than high")
        if self.log and self.low <= 0:
            raise ValueError("with log, low must be above zero")
        return self

    def values(self, real: bool = False) -> list[Any]:
        low, high = self.low, self.high
        fractions = [step / (self.steps - 1) for step in range(self.steps)]
        spaced = [low * (high / low) ** f if self.log else low + (high - low) * f for f in fractions]
        whole = not real and isinstance(low, int) and isinstance(high, int)
        return list(dict.fromkeys(round(value) if whole else float(f"{value:.12g}") for value in spaced))


SearchValues = Annotated[
    Annotated[list[Any], Field(min_length=1), Tag("list")] | Annotated[Range, Tag("range")],
    Discriminator(lambda value: "range" if isinstance(value, dict | Range) else "list"),
]


class MethodOptions(Options):
    """The base of every method's options. Its class variables say what the method needs done for it."""

    routes_missing: ClassVar[bool] = False
    """It takes NaN. Otherwise missing values are imputed, with indicator columns."""
    signed_weights: ClassVar[bool] = False
    """It takes negative weights. Otherwise it gets positive ones that have the same density."""
    raw_features: ClassVar[bool] = False
    """It reads the features by name, and so gets them untouched."""
    scales_features: ClassVar[bool] = False
    """It goes by the features' means or spreads whatever the transform, so wild values are pulled in."""
    many_classes: ClassVar[bool] = False
    """It learns all of a study's `classes` at once. Otherwise it learns each against the rest."""
    knows_densities: ClassVar[bool] = False
    """It is given the densities of a signal and a background, and so has no use for `classes`."""
    runs_code: ClassVar[bool] = False
    """Loading its model can run code, so a step trusts such a model only if this config has trained it."""
    encoding: ClassVar[Encoding] = "wide"
    """How it gets categorical features."""
    threads: ClassVar[int] = 1
    """The most threads that it can use."""
    effort: ClassVar[float] = 1.0
    """Its run time relative to reading the events."""

    method: str
    transform: TransformName = "none"
    """A transformation of the features, fitted on the training events and stored with the model."""
    search: dict[str, SearchValues] = Field(default_factory=dict)
    """Options to tune, each with a list or a range of values. Cross-validation inside the training sample
    picks the best combination."""

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.raw_features and self.transform != "none":
            raise ValueError(f"{self.method} reads the features by name, so it takes no transform")
        known = [name for name in type(self).model_fields if name not in _NOT_SEARCHED]
        for key in self.search:
            if key.partition(".")[0] not in known:
                raise ValueError(
                    f"search: {self.method} has no option {key!r} to search. {suggest(key, known)}"
                )
        for choice in self.choices() if self.search else []:
            try:
                self.choose(choice)
            except ValidationError as error:
                cause = error.errors()[0]["msg"].removeprefix("Value error, ")
                shown = ", ".join(f"{key}: {value}" for key, value in choice.items())
                raise ValueError(f"search cannot try {shown} ({cause})") from None
        return self

    def choices(self) -> list[dict[str, Any]]:
        """Every combination of the values in `search`."""
        real = {
            name
            for name, field in type(self).model_fields.items()
            if field.annotation in (float, float | None)
        }
        axes = [
            axis.values(key in real) if isinstance(axis, Range) else axis for key, axis in self.search.items()
        ]
        if (count := math.prod(map(len, axes))) > MOST_CANDIDATES:
            raise ValueError(f"search has {count:,} combinations, and the most is {MOST_CANDIDATES:,}")
        return [dict(zip(self.search, values, strict=True)) for values in itertools.product(*axes)]

    def choose(self, choice: dict[str, Any]) -> Self:
        """These options with the given values and no search. 'a.b' is the key b of the option a."""
        options: dict[str, Any] = self.dump() | {"search": {}}
        for key, value in choice.items():
            name, dot, inner = key.partition(".")
            parent = options[name] if isinstance(options[name], dict) else {}
            options[name] = parent | {inner: value} if dot else value
        return self.model_validate(options)

    def encodes(self) -> Encoding | None:
        """None if its formulas read the features, and so take integer levels as they are."""
        basis = getattr(self, "basis", None)
        if self.raw_features or isinstance(basis, list):
            return None
        return "narrow" if basis else self.encoding

    def as_searched(self, info: Mapping[str, Any]) -> Self:
        """With what the search chose in the training that gave `info`."""
        return self.choose(info["search"]["best"]) if self.search else self

    def as_trained(self, info: Mapping[str, Any]) -> Self:
        """Also with what the method chose for itself there, so that training again need not try anything."""
        return self.as_searched(info)

    def evens_weights(self) -> bool:
        """Whether it is flexible enough to learn from weights whose trend with the features is taken out."""
        return False

    def modules(self) -> list[str]:
        """The user's own modules that training imports."""
        return []

    def for_training(self) -> dict[str, Any]:
        """The options that decide the model."""
        return {name: value for name, value in self.dump().items() if name != "cut"}


class ClassifierOptions(MethodOptions):
    """The base of every classifier's options."""

    cut: float | None = None
    """Events that score above it count as signal. The default is 0, or 0.5 for a probability."""
    uniform_in: Annotated[list[FormulaText], Field(max_length=2), BeforeValidator(as_list)] = Field(
        default_factory=list
    )
    """One or two spectators or features, such as a mass. At any cut, one class's efficiency will not depend
    on them."""
    uniform_for: Literal["background", "signal"] = "background"
    """The class whose efficiency is flat."""
    uniform_by: Literal["quantiles", "loss"] = "quantiles"
    """How the efficiency is made flat. `quantiles` transforms the score, so the model then needs the
    spectators too. `loss` adds a term to the loss of `gradient_boosting`."""
    uniform_strength: float | None = Field(None, ge=0, le=1000)
    """How strongly the efficiency is flattened. 0 gives the plain classifier. Full strength is 1 for
    `quantiles`, and about 100 for `loss`. The default is the least that is flat within about 5% on the
    training events."""

    @property
    def uniform_names(self) -> list[str]:
        """`uniform_in`, as the study's events name their columns."""
        return [feature_name(text) for text in self.uniform_in]

    @property
    def scoring_spectators(self) -> list[str]:
        """What the model needs to score, whether or not it is a feature."""
        return self.uniform_names if self.uniform_by == "quantiles" else []

    @model_validator(mode="after")
    def _check_uniformity(self) -> Self:
        for name in () if self.uniform_in else _UNIFORM_OPTIONS[1:]:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} has no effect without uniform_in")
        if len(set(self.uniform_names)) < len(self.uniform_in):
            raise ValueError("uniform_in names one spectator twice")
        if self.uniform_by == "loss" and self.method != "gradient_boosting":
            raise ValueError(f"only gradient_boosting has a loss for flatness. {self.method} takes quantiles")
        if self.uniform_by == "quantiles" and (self.uniform_strength or 0) > 1:
            raise ValueError("with 'uniform_by: quantiles', uniform_strength runs from 0 to 1")
        return self


class Polynomial(Options):
    """All products of the standardised features, up to a degree."""

    polynomial: int = Field(ge=1, le=20)
    """The highest degree."""


Basis = Annotated[
    Annotated[Polynomial, Tag("polynomial")]
    | Annotated[list[FormulaText], Field(min_length=1), BeforeValidator(as_list), Tag("formulas")],
    Discriminator(lambda value: "polynomial" if isinstance(value, dict | Polynomial) else "formulas"),
]


class WithBasis(Options):
    """Mixed into the options of a method that is linear in its inputs."""

    basis: Basis | None = None
    """The functions that take the features' place: `{polynomial: 2}`, or a list of formulas of them."""


class NetworkOptions(Options):
    """A multilayer perceptron, trained with Adam."""

    hidden_layer_sizes: Annotated[list[Annotated[int, Field(ge=1, le=10_000)]], BeforeValidator(as_list)] = (
        Field(default=[64, 64], max_length=100)
    )
    """The number of nodes in each hidden layer."""
    activation: Literal["relu", "tanh", "logistic", "identity", "silu"] = "relu"
    """The hidden nodes' activation function; silu is z / (1 + exp(−z))."""
    embedding: int = Field(0, ge=0, le=16)
    """The number of curves that the network learns of each feature, and takes as further inputs. Curves help
    with narrow peaks and sharp edges."""
    alpha: float = Field(1e-4, ge=0)
    """The L2 penalty on the weights."""
    sparsity: float = Field(0.15, ge=0, le=1)
    """With early stopping, a penalty that shrinks the first layer's weights. It lets the network ignore
    useless features."""
    batch_size: int = Field(200, ge=1)
    """Events for each step."""
    learning_rate_init: float | None = Field(None, gt=0)
    """Adam's step size. The default is 0.01 with early stopping and 0.001 without."""
    max_iter: int = Field(1000, ge=1, le=10_000_000)
    """The most passes over the training events."""
    early_stopping: bool = True
    """Keep the weights that do best on held-out training events. Without it, training follows
    scikit-learn's step by step."""
    validation_fraction: float = Field(0.1, gt=0, le=0.5)
    """The part of the training events that early stopping holds out."""
    n_iter_no_change: int = Field(10, ge=1)
    """Stop after this many passes without a gain."""
    tol: float = Field(1e-4, ge=0)
    """The least fall in the loss that counts as a gain."""
    random_state: int | None = Field(None, ge=0, lt=2**32)
    """The seed of the first weights and the shuffling. By default it derives from the config's `seed`."""


class TreeOptions(Options):
    """A single decision tree."""

    max_depth: int | None = Field(None, ge=1)
    """The most cuts on the way to a leaf."""
    min_samples_leaf: int = Field(10, ge=1)
    """The fewest training events in a leaf."""
    max_leaf_nodes: int | None = Field(None, ge=2)
    """The most leaves."""
    ccp_alpha: float | None = Field(None, ge=0)
    """The cost of a leaf in pruning; 0 does not prune. By default, cross-validation chooses it."""


class BoostingOptions(Options):
    """Gradient-boosted trees."""

    n_estimators: int | None = Field(None, ge=1, le=1_000_000)
    """The number of trees, for each class if there are more than two. By default, early stopping
    chooses it."""
    early_stopping: bool | None = None
    """Choose the number of trees, up to n_estimators, on held-out training events. By default it is on
    unless n_estimators is given."""
    max_depth: int | None = Field(None, ge=1, le=16)
    """The depth of each tree. The default is 6, or 8 for many classes in a large sample. On small samples,
    early stopping also tries less. Symmetric trees start from 3 if there are many features and few events."""
    learning_rate: float | None = Field(None, gt=0)
    """The factor on each tree. The default is 0.1, or with early stopping from about 0.02 for small samples
    to 0.2 for large ones."""
    symmetric: bool | None = None
    """Whether all nodes at one depth of a tree share one cut. Such trees score several times faster, and
    their max_depth is at most 8. They are the default if early stopping is on and max_depth is not given,
    except for the absolute and quantile losses."""
    min_samples_leaf: int | None = Field(None, ge=1)
    """The fewest training events in a leaf. The default is 20, or 2 in symmetric trees. In a regression on a
    small sample, early stopping tries both."""
    l2_regularization: float = Field(1.0, ge=0)
    """The penalty on squared leaf values, in effective events."""
    subsample: float | None = Field(None, gt=0, le=1)
    """The part of the events that each tree sees. The default is 0.8, or 1 in symmetric trees."""
    max_features: float | None = Field(None, gt=0, le=1)
    """The part of the features that each split chooses from. The default is 0.5, or 1 in symmetric trees."""
    max_bins: int = Field(255, ge=2, le=255)
    """The most bins for each feature."""
    validation_fraction: float = Field(0.2, gt=0, le=0.5)
    """The part of the training events that early stopping holds out."""
    n_iter_no_change: int = Field(50, ge=1)
    """Stop after this many trees without a gain."""

    @model_validator(mode="after")
    def _check_symmetric_depth(self) -> Self:
        if self.symmetric and (self.max_depth or 0) > 8:
            raise ValueError("symmetric trees have a max_depth of at most 8")
        return self


def _check_import_path(path: str) -> str:
    parts = path.replace(":", ".").split(".")
    if len(parts) < 2 or not all(part.isidentifier() for part in parts):
        raise ValueError(f"{path!r} is no import path of a class, such as xgboost.XGBClassifier")
    if find_spec(parts[0]) is None:
        raise ValueError(f"the package {parts[0]} is not installed, and not on PYTHONPATH")
    return ".".join(parts)


ImportPath = Annotated[str, AfterValidator(_check_import_path)]


class EstimatorOptions(MethodOptions):
    """A class that follows scikit-learn's interface. Training imports it and runs its code."""

    routes_missing: ClassVar[bool] = True
    runs_code: ClassVar[bool] = True
    effort: ClassVar[float] = 100.0

    estimator: ImportPath
    """The class's import path."""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """The class's arguments. `search` reaches one as 'parameters.max_depth', say."""

    def modules(self) -> list[str]:
        paths = [self.choose(choice).estimator for choice in self.choices()]
        return sorted({path.rpartition(".")[0] for path in paths})

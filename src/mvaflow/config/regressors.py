"""The regressors' options, and their registry. The method `m` is the module `mvaflow.regressors.m`."""

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from mvaflow.config.cuts_densities_distances import MachineOptions, NeighbourOptions
from mvaflow.config.learning import (
    BoostingOptions,
    Encoding,
    EstimatorOptions,
    ImportPath,
    MethodOptions,
    NetworkOptions,
    Polynomial,
    TransformName,
    TreeOptions,
    WithBasis,
)
from mvaflow.config.sources import FormulaText

HUBER_SHARE = 0.8
"""The share of the residuals that the Huber loss squares. For Gaussian ones it is 95% efficient."""
NETWORK_SPARSITY = 0.02
"""Less than a classifier's: a target is far less noisy than a label."""
_ONE_SIGMA = 0.68

LossName = Literal["relative", "squared", "absolute", "huber", "quantile"]


def _without_suffix(value: Any) -> Any:
    """scikit-learn says squared_error and absolute_error."""
    return value.removesuffix("_error") if isinstance(value, str) else value


def _level(value: Any) -> Any:
    return (_ONE_SIGMA if value else None) if isinstance(value, bool) else value


Interval = Annotated[
    Annotated[float, Field(gt=0, lt=1)] | None,
    BeforeValidator(_level, json_schema_input_type=bool | float | None),
]


BY_TARGET = ("formula", "baseline")
"""The options that estimate one target, so that several targets need one each."""
ALL_OR_BY_TARGET = Discriminator(lambda value: "by target" if isinstance(value, dict) else "all")
_FormulaByTarget = Annotated[
    Annotated[FormulaText, Tag("all")] | Annotated[dict[str, FormulaText], Tag("by target")], ALL_OR_BY_TARGET
]


class RegressorOptions(MethodOptions):
    """The base of every regressor's options."""

    calibrate: bool | None = None
    """Remove the bias on the training events, by rescaling the estimates, or by shifting them if the
    residuals are absolute. By default this is done with the relative loss, in all methods but `linear`."""
    interval: Interval = None
    """Give each event an interval that holds the truth with this probability; true means 0.68. It takes
    five more trainings."""

    def is_rigid(self) -> bool:
        """Whether its form is too simple to round the estimates to a few values of the target."""
        return False

    def for_target(self, target: str) -> Self:
        """With that target's own formula or baseline."""
        given = {key: getattr(self, key, None) for key in BY_TARGET}
        return self.model_copy(update={k: v.get(target) for k, v in given.items() if isinstance(v, dict)})

    def formulas(self) -> Iterator[tuple[str, str]]:
        """Each formula of the features that it may use, after the option's name."""
        for options in map(self.choose, self.choices()):
            for key in (*BY_TARGET, "basis"):
                value = getattr(options, key, None)
                if key in BY_TARGET and isinstance(value, dict):
                    value = list(value.values())
                texts = [value] if isinstance(value, str) else value if isinstance(value, list) else []
                yield from ((key, text) for text in texts)


class Learner(RegressorOptions):
    """The base of the regressors that learn from the events."""

    losses: ClassVar[tuple[LossName, ...]] = get_args(LossName)
    """Those that it can minimise. The first two are the defaults for relative and for absolute residuals."""
    aims_at_relative: ClassVar[bool] = True
    """If not, the second of `losses` is the default for every target."""
    takes_logarithm: ClassVar[bool] = False
    """With relative residuals it learns the logarithm of the target, unless the loss is squared."""
    finds_huber_threshold: ClassVar[bool] = False
    calibrates: ClassVar[bool] = True
    """By default, after the relative loss."""

    loss: Annotated[LossName, BeforeValidator(_without_suffix)] | None = None
    """What training minimises. The default is relative if the study's residuals are, and otherwise squared
    (svr: absolute). linear and estimator always default to squared."""
    quantile: float = Field(0.5, gt=0, lt=1)
    """With `loss: quantile`, the quantile of the target to estimate."""
    baseline: _FormulaByTarget | None = None
    """A first estimate, as a formula of the features, which the method then corrects. The correction is a
    factor if the residuals are relative and the loss is not squared. Otherwise it is added. Give several
    targets a formula each, by name."""

    @model_validator(mode="after")
    def _check_loss(self) -> Self:
        if self.loss and self.loss not in self.losses:
            raise ValueError(
                f"{self.method} cannot minimise the {self.loss} loss, only {' or '.join(self.losses)}"
            )
        if self.quantile != 0.5 and self.loss != "quantile" and "loss" not in self.search:
            raise ValueError("quantile goes with 'loss: quantile'")
        if "quantile" in self.search:
            raise ValueError("search cannot compare quantiles: each estimates another quantity")
        return self

    def loss_for(self, relative: bool) -> LossName:
        return self.loss or self.losses[0 if relative and self.aims_at_relative else 1]


class FormulaRegression(RegressorOptions):
    """A fixed formula of the features."""

    routes_missing: ClassVar[bool] = True
    signed_weights: ClassVar[bool] = True
    raw_features: ClassVar[bool] = True

    method: Literal["formula"] = "formula"
    formula: _FormulaByTarget
    """The estimate, such as s1 + s2 + s3. With several targets, a mapping from target to formula."""

    def is_rigid(self) -> bool:
        return True


class _Linear(WithBasis, Learner):
    signed_weights: ClassVar[bool] = True

    def is_rigid(self) -> bool:
        chosen = map(self.choose, self.choices())
        return not any(isinstance(one.basis, Polynomial) or one.transform == "gaussianise" for one in chosen)


class LinearRegression(_Linear):
    """Linear regression. With no options, it is ordinary least squares."""

    aims_at_relative: ClassVar[bool] = False
    calibrates: ClassVar[bool] = False

    method: Literal["linear"] = "linear"


class _Penalised(_Linear):
    threads: ClassVar[int] = 5
    effort: ClassVar[float] = 5.0

    transform: TransformName = "standardise"
    """A transformation of the features, fitted on the training events and stored with the model."""
    alpha: float | None = Field(None, gt=0)
    """The strength of the penalty, as in scikit-learn. By default, cross-validation chooses it."""


class Ridge(_Penalised):
    """Linear regression with a penalty on the squares of the coefficients."""

    method: Literal["ridge"] = "ridge"


class Lasso(_Penalised):
    """Linear regression with a penalty on the sizes of the coefficients, which sets some to zero."""

    method: Literal["lasso"] = "lasso"


class KnnRegression(NeighbourOptions, Learner):
    """The mean target of the k nearest training events."""

    losses: ClassVar[tuple[LossName, ...]] = ("relative", "squared")
    threads: ClassVar[int] = 4
    encoding: ClassVar[Encoding] = "narrow"
    effort: ClassVar[float] = 40.0
    scales_features: ClassVar[bool] = True

    method: Literal["knn"] = "knn"


class TreeRegression(TreeOptions, Learner):
    """A single decision tree, pruned."""

    losses: ClassVar[tuple[LossName, ...]] = ("relative", "squared")
    routes_missing: ClassVar[bool] = True
    threads: ClassVar[int] = 5
    effort: ClassVar[float] = 50.0

    method: Literal["tree"] = "tree"


class GradientBoostingRegression(BoostingOptions, Learner):
    """Gradient-boosted decision trees."""

    takes_logarithm: ClassVar[bool] = True
    finds_huber_threshold: ClassVar[bool] = True
    routes_missing: ClassVar[bool] = True
    threads: ClassVar[int] = 8
    effort: ClassVar[float] = 40.0

    method: Literal["gradient_boosting"] = "gradient_boosting"

    def evens_weights(self) -> bool:
        return True


class _Scaled(Learner):
    takes_logarithm: ClassVar[bool] = True

    scale_target: bool = True
    """Train on the target at a mean of 0 and a standard deviation of 1."""


class Svr(MachineOptions, _Scaled):
    """Support vector regression with a Gaussian kernel."""

    losses: ClassVar[tuple[LossName, ...]] = ("relative", "absolute")
    threads: ClassVar[int] = 4
    encoding: ClassVar[Encoding] = "narrow"
    effort: ClassVar[float] = 60.0
    scales_features: ClassVar[bool] = True

    method: Literal["svr"] = "svr"
    epsilon: float = Field(0.05, ge=0)
    """Residuals of the scaled target that are smaller than this cost nothing."""


class MlpRegression(NetworkOptions, _Scaled):
    """A multilayer perceptron with a linear output."""

    effort: ClassVar[float] = 30.0

    method: Literal["mlp"] = "mlp"
    transform: TransformName | Literal["compress"] = "compress"  # type: ignore[assignment]
    """A transformation of the features, fitted on the training events and stored with the model. `compress`
    shortens each feature's tails with an inverse hyperbolic sine, and then standardises."""
    sparsity: float = Field(NETWORK_SPARSITY, ge=0, le=1)
    """With early stopping, a penalty that shrinks the first layer's weights. It lets the network ignore
    useless features."""

    def evens_weights(self) -> bool:
        return self.early_stopping


class AutoRegression(_Scaled):
    """Bagged networks and boosted trees, blended on their out-of-fold estimates. It needs no tuning."""

    routes_missing: ClassVar[bool] = True
    threads: ClassVar[int] = 10
    effort: ClassVar[float] = 400.0

    method: Literal["auto"] = "auto"
    interval: Interval = _ONE_SIGMA
    """Give each event an interval that holds the truth with this probability, or none if false."""

    def evens_weights(self) -> bool:
        return True


class EstimatorRegression(EstimatorOptions, Learner):
    """Any regressor that follows scikit-learn's interface. Training imports it and runs its code.

    It minimises its own loss. With `loss: relative`, it is given the logarithm of the target.
    """

    losses: ClassVar[tuple[LossName, ...]] = ("relative", "squared")
    aims_at_relative: ClassVar[bool] = False
    takes_logarithm: ClassVar[bool] = True

    method: Literal["estimator"] = "estimator"
    estimator: ImportPath = "sklearn.ensemble.HistGradientBoostingRegressor"
    """The class's import path."""


REGRESSORS: dict[str, type[RegressorOptions]] = {
    "formula": FormulaRegression,
    "linear": LinearRegression,
    "ridge": Ridge,
    "lasso": Lasso,
    "knn": KnnRegression,
    "tree": TreeRegression,
    "gradient_boosting": GradientBoostingRegression,
    "svr": Svr,
    "mlp": MlpRegression,
    "auto": AutoRegression,
    "estimator": EstimatorRegression,
}

if TYPE_CHECKING:
    Regressor = RegressorOptions
else:
    Regressor = Annotated[reduce(or_, REGRESSORS.values()), Field(discriminator="method")]


def regressor_options(options: dict[str, Any]) -> RegressorOptions:
    return REGRESSORS[options["method"]].model_validate(options)

"""The classifiers' options, and their registry. The method `m` is the module `mvaflow.classifiers.m`."""

from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from mvaflow.config.cuts_densities_distances import (
    Cuts,
    Histogram,
    Kde,
    Knn,
    LikelihoodRatio,
    NaiveBayes,
    Svm,
)
from mvaflow.config.learning import (
    BoostingOptions,
    ClassifierOptions,
    EstimatorOptions,
    ImportPath,
    NetworkOptions,
    TransformName,
    TreeOptions,
    WithBasis,
)


class Fisher(WithBasis, ClassifierOptions):
    """Fisher's linear discriminant."""

    signed_weights: ClassVar[bool] = True
    scales_features: ClassVar[bool] = True
    many_classes: ClassVar[bool] = True
    threads: ClassVar[int] = 4

    method: Literal["fisher"] = "fisher"


class Mlp(NetworkOptions, ClassifierOptions):
    """A multilayer perceptron."""

    many_classes: ClassVar[bool] = True
    effort: ClassVar[float] = 30.0

    method: Literal["mlp"] = "mlp"
    transform: TransformName = "standardise"
    """A transformation of the features, fitted on the training events and stored with the model."""

    def evens_weights(self) -> bool:
        return self.early_stopping


class Tree(TreeOptions, ClassifierOptions):
    """A single decision tree, pruned."""

    routes_missing: ClassVar[bool] = True
    threads: ClassVar[int] = 5
    effort: ClassVar[float] = 50.0

    method: Literal["tree"] = "tree"


class AdaBoost(ClassifierOptions):
    """Decision trees boosted with discrete AdaBoost."""

    routes_missing: ClassVar[bool] = True
    threads: ClassVar[int] = 8
    effort: ClassVar[float] = 20.0

    method: Literal["adaboost"] = "adaboost"
    n_estimators: int = Field(400, ge=1, le=1_000_000)
    """The number of trees."""
    max_depth: int = Field(3, ge=1, le=64)
    """The depth of each tree; 1 gives stumps."""
    learning_rate: float = Field(0.2, gt=0, le=100)
    """The factor on each tree's vote, ln((1 − ε)/ε)."""
    min_samples_leaf: int = Field(1, ge=1)
    """The fewest training events in a leaf."""


class GradientBoosting(BoostingOptions, ClassifierOptions):
    """Gradient-boosted decision trees."""

    routes_missing: ClassVar[bool] = True
    many_classes: ClassVar[bool] = True
    threads: ClassVar[int] = 8
    effort: ClassVar[float] = 40.0

    method: Literal["gradient_boosting"] = "gradient_boosting"

    def as_trained(self, info: Mapping[str, Any]) -> Self:
        chosen = {name: info[name] for name in ("max_depth", "learning_rate", "symmetric")}
        trees = {"n_estimators": max(info["iterations"], 1), "early_stopping": False}
        return self.as_searched(info).choose(chosen | trees)

    def evens_weights(self) -> bool:
        return True


class Auto(ClassifierOptions):
    """Bagged boosted trees and networks, blended on their out-of-fold scores. It needs no tuning."""

    routes_missing: ClassVar[bool] = True
    many_classes: ClassVar[bool] = True
    threads: ClassVar[int] = 16
    effort: ClassVar[float] = 1000.0

    method: Literal["auto"] = "auto"

    def evens_weights(self) -> bool:
        return True


class Estimator(EstimatorOptions, ClassifierOptions):
    """Any classifier that follows scikit-learn's interface. Training imports it and runs its code."""

    method: Literal["estimator"] = "estimator"
    estimator: ImportPath = "sklearn.ensemble.HistGradientBoostingClassifier"
    """The class's import path."""


CLASSIFIERS: dict[str, type[ClassifierOptions]] = {
    "fisher": Fisher,
    "mlp": Mlp,
    "tree": Tree,
    "adaboost": AdaBoost,
    "gradient_boosting": GradientBoosting,
    "auto": Auto,
    "estimator": Estimator,
    "kde": Kde,
    "knn": Knn,
    "svm": Svm,
    "cuts": Cuts,
    "naive_bayes": NaiveBayes,
    "histogram": Histogram,
    "likelihood_ratio": LikelihoodRatio,
}

if TYPE_CHECKING:
    Classifier = ClassifierOptions
else:
    Classifier = Annotated[reduce(or_, CLASSIFIERS.values()), Field(discriminator="method")]


def classifier_options(options: dict[str, Any]) -> ClassifierOptions:
    return CLASSIFIERS[options["method"]].model_validate(options)

"""The classifiers' options, and their registry. The method `m` is the module `mvaflow.classifiers.m`."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from mvaflow.config import classic_classifiers as classic
from mvaflow.config.learning import ClassifierOptions, NetworkOptions, TransformName, WithBasis


class Fisher(WithBasis, ClassifierOptions):
    """Fisher's linear discriminant."""

    signed_weights: ClassVar[bool] = True

    method: Literal["fisher"] = "fisher"


class Mlp(NetworkOptions, ClassifierOptions):
    """A multilayer perceptron."""

    effort: ClassVar[float] = 30.0

    method: Literal["mlp"] = "mlp"
    transform: TransformName = "standardise"
    """A transformation of the features, fitted on the training events and stored with the model."""


CLASSIFIERS: dict[str, type[ClassifierOptions]] = {
    "fisher": Fisher,
    "mlp": Mlp,
    "kde": classic.Kde,
    "knn": classic.Knn,
    "svm": classic.Svm,
}

if TYPE_CHECKING:
    Classifier = ClassifierOptions
else:
    Classifier = Annotated[reduce(or_, CLASSIFIERS.values()), Field(discriminator="method")]


def classifier_options(options: dict[str, Any]) -> ClassifierOptions:
    return CLASSIFIERS[options["method"]].model_validate(options)

"""The classifiers' options, and their registry. The method `m` is the module `mvaflow.classifiers.m`."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from mvaflow.config.learning import ClassifierOptions, WithBasis


class Fisher(WithBasis, ClassifierOptions):
    """Fisher's linear discriminant."""

    signed_weights: ClassVar[bool] = True

    method: Literal["fisher"] = "fisher"


CLASSIFIERS: dict[str, type[ClassifierOptions]] = {
    "fisher": Fisher,
}

if TYPE_CHECKING:
    Classifier = ClassifierOptions
else:
    Classifier = Annotated[reduce(or_, CLASSIFIERS.values()), Field(discriminator="method")]


def classifier_options(options: dict[str, Any]) -> ClassifierOptions:
    return CLASSIFIERS[options["method"]].model_validate(options)

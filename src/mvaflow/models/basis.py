"""Formulas of the features as new columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.formulas import Formula, evaluate_all
from mvaflow.formulas.features import of_features
from mvaflow.models.base import Transform, require


@dataclass(frozen=True, eq=False)
class Formulas(Transform):
    """Column k is formulas[k] of the columns that `features` names. What is not finite becomes missing."""

    features: tuple[str, ...]
    formulas: tuple[str, ...]

    @cached_property
    def parsed(self) -> list[Formula]:
        """Their names are the features'."""
        return [of_features(text, self.features, strict=False) for text in self.formulas]

    def apply(self, x: FloatArray) -> FloatArray:
        result = np.empty((len(x), len(self.formulas)))
        for k, column in enumerate(evaluate_all(self.parsed, dict(zip(self.features, x.T, strict=True)))):
            result[:, k] = column
        result[np.isinf(result)] = np.nan
        return result

    def check(self, n_features: int) -> int:
        require(len(self.features) == n_features and self.parsed, "the formulas do not fit the features")
        return len(self.formulas)

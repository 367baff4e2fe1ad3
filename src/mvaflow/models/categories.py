"""One model for each category of events."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.models.base import Model, Transform, require, require_indices


@dataclass(frozen=True, eq=False)
class Categorised(Model):
    """members[i](x) where x[column] is i. NaN where it is the position of none."""

    takes_rows: ClassVar[bool] = True

    column: int
    members: tuple[Model, ...]

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.members[0].output_shape

    def predict(self, x: FloatArray) -> FloatArray:
        values = np.full((len(x), *self.output_shape), np.nan)
        for position, member in enumerate(self.members):
            if len(rows := np.flatnonzero(x[:, self.column] == position)):
                values[rows] = member.predict(x[rows])
        return values

    def check(self, n_features: int) -> None:
        require(0 <= self.column < n_features, "the category is none of its features")
        for member in self.members:
            member.check(n_features)
        require(len({member.output_shape for member in self.members}) == 1, "its categories' outputs differ")


@dataclass(frozen=True, eq=False)
class Select(Transform):
    """x[:, columns]."""

    columns: IntArray

    def apply(self, x: FloatArray) -> FloatArray:
        return x.take(self.columns, axis=1).astype(np.float64, copy=False)

    def check(self, n_features: int) -> int:
        require_indices("columns", self.columns, n_features, None)
        return len(self.columns)

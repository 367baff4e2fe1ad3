"""From several models to one row of values for each event, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.models.base import Model, Transform, once, require
from mvaflow.models.composite import Pipeline
from mvaflow.models.linear import Linear


@dataclass(frozen=True, eq=False)
class Scores(Transform):
    """Column k is the output of models[k]."""

    models: tuple[Model, ...]

    def apply(self, x: FloatArray) -> FloatArray:
        return np.column_stack([once(model.predict, x) for model in self.models])

    def check(self, n_features: int) -> int:
        require(self.models, "there are no models")
        for model in self.models:
            model.check(n_features)
        return len(self.models)


@dataclass(frozen=True, eq=False)
class Column(Model):
    """One of the values of a model that gives a row of them, such as one class's probability."""

    takes_rows: ClassVar[bool] = True

    model: Model
    index: int

    def predict(self, x: FloatArray) -> FloatArray:
        return once(self.model.predict, x)[:, self.index]

    def check(self, n_features: int) -> None:
        self.model.check(n_features)
        shape = self.model.output_shape
        require(len(shape) == 1 and 0 <= self.index < shape[0], f"there is no column {self.index}")


def side_by_side(models: Sequence[Model], *transforms: Transform) -> Model:
    """The model whose row has the output of each of these, after any transformations."""
    return Pipeline((Scores(tuple(models)), *transforms), Linear(np.eye(len(models)), 0.0))


def named_columns(model: Model, names: Sequence[str]) -> dict[str, Model]:
    """An output for each value in the model's row. Scored together, they compute that row once."""
    return {name: Column(model, index) for index, name in enumerate(names)}

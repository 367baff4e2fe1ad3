"""Models whose last feature is a parameter, such as a mass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.models.base import Model, Transform, once, require
from mvaflow.models.composite import Pipeline


@dataclass(frozen=True, eq=False)
class Parameterised(Model):
    """NaN where the parameter lies outside the range of the signal points."""

    model: Model
    low: float
    high: float

    def predict(self, x: FloatArray) -> FloatArray:
        value = x[:, -1].astype(np.float64)
        return np.where((value >= self.low) & (value <= self.high), once(self.model.predict, x), np.nan)

    def check(self, n_features: int) -> None:
        require(n_features > 1 and self.low < self.high, "its parameter has no range")
        self.model.check(n_features)


@dataclass(frozen=True, eq=False)
class Append(Transform):
    """Adds a last column, which has one value for all events."""

    value: float

    def apply(self, x: FloatArray) -> FloatArray:
        return np.column_stack([x, np.full(len(x), self.value)])

    def check(self, n_features: int) -> int:
        return n_features + 1


def at_value(model: Model, value: float | None) -> Model:
    """The model of the other features, with the parameter fixed. None stands for a study without one."""
    return model if value is None else Pipeline((Append(value),), model)


def covered(points: Sequence[float]) -> tuple[float, float]:
    """The range of the points, with room for a value that was rounded to single precision."""
    low, high = float(min(points)), float(max(points))
    return low - 1e-7 * abs(low), high + 1e-7 * abs(high)

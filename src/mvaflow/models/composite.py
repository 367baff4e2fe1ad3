"""Models made of other models."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.models.base import Model, Transform, once, require, require_array, require_offset


def sigmoid(z: FloatArray) -> FloatArray:
    """1 / (1 + exp(−z)). Below z = −700 it stays at 1e-304, where the exponential would overflow."""
    return 1.0 / (1.0 + np.exp(np.minimum(-z, 700.0)))


def softmax(z: FloatArray) -> FloatArray:
    """exp(zₖ) / Σⱼ exp(zⱼ) in each row, and no less than 1e-304. One log-odds z stands for the row (0, z)."""
    by_class = np.array([np.zeros(len(z)), z] if z.ndim == 1 else z.T, np.float64, order="C")
    by_class -= by_class.max(axis=0)
    np.exp(np.maximum(by_class, -700.0, out=by_class), out=by_class)
    return (by_class / reduce(np.add, by_class)).T  # In one order, however many events there are.


LINKS: dict[str, Callable[[FloatArray], FloatArray]] = {"sigmoid": sigmoid, "softmax": softmax, "exp": np.exp}


@dataclass(frozen=True, eq=False)
class Pipeline(Model):
    """The transformations in order, and then the model."""

    takes_rows: ClassVar[bool] = True

    transforms: tuple[Transform, ...]
    model: Model

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.model.output_shape

    def predict(self, x: FloatArray) -> FloatArray:
        for transform in self.transforms:
            x = once(transform.apply, x)
        return once(self.model.predict, x)

    def check(self, n_features: int) -> None:
        for transform in self.transforms:
            n_features = transform.check(n_features)
        self.model.check(n_features)


@dataclass(frozen=True, eq=False)
class Blend(Model):
    """offset + Σ weights[i] · members[i](x). With one member, it rescales that member's output."""

    takes_rows: ClassVar[bool] = True

    members: tuple[Model, ...]
    weights: FloatArray
    offset: float | FloatArray = 0.0

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.members[0].output_shape if self.members else ()

    def predict(self, x: FloatArray) -> FloatArray:
        total = np.full((len(x), *self.output_shape), self.offset, np.float64)
        for weight, member in zip(self.weights, self.members, strict=True):
            total += weight * once(member.predict, x)
        return total

    def check(self, n_features: int) -> None:
        require_array("weights", self.weights, len(self.members))
        for member in self.members:
            member.check(n_features)
            require(member.output_shape == self.output_shape, "its members differ in their outputs")
        require_offset("offset", self.offset, self.output_shape)


@dataclass(frozen=True, eq=False)
class Capped(Model):
    """min(model(x), most)."""

    model: Model
    most: float

    def predict(self, x: FloatArray) -> FloatArray:
        return np.minimum(once(self.model.predict, x), self.most)

    def check(self, n_features: int) -> None:
        self.model.check(n_features)


@dataclass(frozen=True, eq=False)
class Linked(Model):
    """link(model(x)): probabilities from their log-odds, or a positive quantity from its logarithm."""

    takes_rows: ClassVar[bool] = True

    model: Model
    link: str

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.model.output_shape or ((2,) if self.link == "softmax" else ())

    def predict(self, x: FloatArray) -> FloatArray:
        return LINKS[self.link](once(self.model.predict, x))

    def check(self, n_features: int) -> None:
        require(self.link in LINKS, f"there is no link {self.link!r}")
        self.model.check(n_features)

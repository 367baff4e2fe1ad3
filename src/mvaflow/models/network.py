"""A multilayer perceptron with a linear last layer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.models.base import Model, Transform, require, require_array
from mvaflow.models.composite import sigmoid
from mvaflow.models.linear import Linear
from mvaflow.parallel import blocks

ACTIVATIONS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "identity": lambda z: z,
    "logistic": sigmoid,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0.0),
    "silu": lambda z: z * sigmoid(z),
}
_CACHED_ROWS = 512


@dataclass(frozen=True, eq=False)
class Network(Model):
    """h ← activation(h @ weights[i] + biases[i]) for each hidden layer, and then output(h)."""

    takes_rows: ClassVar[bool] = True

    weights: tuple[FloatArray, ...]
    biases: tuple[FloatArray, ...]
    activation: str
    output: Linear

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.output.output_shape

    def predict(self, x: FloatArray) -> FloatArray:
        scores = np.empty((len(x), *self.output_shape))
        for block in blocks(len(x), _CACHED_ROWS):
            hidden = x[block].astype(np.float64)
            for weight, bias in zip(self.weights, self.biases, strict=True):
                hidden = ACTIVATIONS[self.activation](hidden @ weight + bias)
            scores[block] = self.output.predict(hidden)
        return scores

    def check(self, n_features: int) -> None:
        require(self.activation in ACTIVATIONS, f"there is no activation {self.activation!r}")
        for weight, bias in zip(self.weights, self.biases, strict=True):
            require_array("weights", weight, n_features, None)
            n_features = weight.shape[1]
            require_array("biases", bias, n_features)
        self.output.check(n_features)


@dataclass(frozen=True, eq=False)
class Embed(Transform):
    """The columns, and then some curves of each column in turn, which are made of straight pieces.

    Curve c of column j is Σₖ rises[j, c, k] · clip((xⱼ − middles[j, k]) · steepness[j, k], −½, ½).
    """

    middles: FloatArray
    steepness: FloatArray
    rises: FloatArray

    def apply(self, x: FloatArray) -> FloatArray:
        n_features, n_curves, _ = self.rises.shape
        result = np.empty((len(x), n_features * (1 + n_curves)))
        result[:, :n_features] = x
        for block in blocks(len(x), _CACHED_ROWS):
            ramps = np.ascontiguousarray(x[block].T)[:, None] - self.middles[..., None]
            ramps *= self.steepness[..., None]
            curves = self.rises @ np.clip(ramps, -0.5, 0.5, out=ramps)
            result[block, n_features:] = curves.reshape(n_features * n_curves, -1).T
        return result

    def check(self, n_features: int) -> int:
        require_array("rises", self.rises, n_features, None, None)
        require(self.rises.size, "there are no curves")
        require_array("middles", self.middles, n_features, self.rises.shape[2])
        require_array("steepness", self.steepness, *self.middles.shape)
        return n_features * (1 + self.rises.shape[1])

"""A linear function of the features."""

from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.models.base import Model, require_array, require_offset


@dataclass(frozen=True, eq=False)
class Linear(Model):
    """t = x · coefficients + intercept. A matrix of features × outputs gives a row for each event."""

    coefficients: FloatArray
    intercept: float | FloatArray

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.coefficients.shape[1:]

    def predict(self, x: FloatArray) -> FloatArray:
        # BLAS rounds a row according to its position, which would break ties between equal events.
        rows, by_output = np.ascontiguousarray(x, np.float64), np.ascontiguousarray(self.coefficients.T)
        return np.einsum("ij,...j->i...", rows, by_output) + self.intercept

    def check(self, n_features: int) -> None:
        require_array("coefficients", self.coefficients, n_features, *self.output_shape)
        require_offset("intercept", self.intercept, self.output_shape)

"""A linear function of the features."""

from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.models.base import Model, require_array


@dataclass(frozen=True, eq=False)
class Linear(Model):
    """t = x · coefficients + intercept."""

    coefficients: FloatArray
    intercept: float

    def predict(self, x: FloatArray) -> FloatArray:
        # BLAS rounds a row according to its position, which would break ties between equal events.
        return np.einsum("ij,j->i", np.ascontiguousarray(x, np.float64), self.coefficients) + self.intercept

    def check(self, n_features: int) -> None:
        require_array("coefficients", self.coefficients, n_features)

"""The coordinates in which distances between events are measured."""

from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.compiled import read_only
from mvaflow.models.base import Transform, require, require_array

FARTHEST = 1e4
"""Coordinates end here, so that one wild value cannot swamp float32 distances in the other features."""


@dataclass(frozen=True, eq=False)
class Metric(Transform):
    """z = (x − centre) · scale. A feature that is to be ignored has the scale 0."""

    centre: FloatArray
    scale: FloatArray

    def apply(self, x: FloatArray) -> FloatArray:
        z = x - self.centre
        z *= self.scale
        return np.clip(z, -FARTHEST, FARTHEST, out=z)

    def coordinates(self, x: FloatArray) -> FloatArray:
        """`apply`, in the form that the compiled loops take."""
        return read_only(self.apply(x), np.float32)

    def check(self, n_features: int) -> int:
        require_array("centre", self.centre, n_features)
        require_array("scale", self.scale, n_features)
        require(np.isfinite(self.centre).all() and np.isfinite(self.scale).all(), "the metric is not finite")
        return n_features

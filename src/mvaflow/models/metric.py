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
    """z = scale · (x − centre), or scale · knee · asinh((x − centre)/knee), which tames a long tail."""

    centre: FloatArray
    scale: FloatArray
    """0 for a feature that is to be ignored."""
    knee: FloatArray
    """0 for a feature that has none."""

    def apply(self, x: FloatArray) -> FloatArray:
        z = x - self.centre
        if len(bent := np.flatnonzero(self.knee)):
            z[:, bent] = self.knee[bent] * np.arcsinh(z[:, bent] / self.knee[bent])
        z *= self.scale
        return np.clip(z, -FARTHEST, FARTHEST, out=z)

    def coordinates(self, x: FloatArray) -> FloatArray:
        """`apply`, in the form that the compiled loops take."""
        return read_only(self.apply(x), np.float32)

    def check(self, n_features: int) -> int:
        for name, values in vars(self).items():
            require_array(name, values, n_features)
            require(np.isfinite(values).all(), f"{name} is not finite")
        return n_features

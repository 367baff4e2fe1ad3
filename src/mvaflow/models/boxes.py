"""Rectangular cuts."""

from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.models.base import Model, require, require_array, require_indices

HUGE = float(np.finfo(float).max)


def face_values(column: FloatArray, sign: int, missing_passes: bool) -> FloatArray:
    """What a face compares with its threshold. A missing value passes every threshold, or only −∞."""
    return np.where(np.isnan(column), np.inf if missing_passes else -HUGE, sign * column.astype(float))


@dataclass(frozen=True, eq=False)
class NestedBoxes(Model):
    """The number of boxes that hold the event, over (boxes + 1). Each box lies inside the one before.

    So any cut on the score is itself a box. An event is in a box if sign · x > threshold on all its faces.
    """

    feature: IntArray
    sign: IntArray
    missing_passes: BoolArray
    thresholds: FloatArray
    """Faces × boxes, rising along each row. It is −∞ where a box lacks that face."""

    def predict(self, x: FloatArray) -> FloatArray:
        boxes = self.thresholds.shape[1]
        inside = np.full(len(x), boxes)
        for j, sign, passes, row in zip(
            self.feature, self.sign, self.missing_passes, self.thresholds, strict=True
        ):
            np.minimum(inside, np.searchsorted(row, face_values(x[:, j], sign, passes)), out=inside)
        return inside / (boxes + 1)

    def check(self, n_features: int) -> None:
        require_indices("feature", self.feature, n_features, None)
        require_array("sign", self.sign, len(self.feature), kinds="i")
        require_array("missing_passes", self.missing_passes, len(self.feature), kinds="b")
        require_array("thresholds", self.thresholds, len(self.feature), None)
        require((self.thresholds[:, 1:] >= self.thresholds[:, :-1]).all(), "the boxes are not nested")

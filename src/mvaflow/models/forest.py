"""Decision trees whose leaves add up."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.boosting import forest
from mvaflow.errors import InputError
from mvaflow.models.base import Model, require_array, require_indices


@dataclass(frozen=True, eq=False)
class Forest(Model):
    """The stored form of `mvaflow.boosting.forest.Forest`, which explains the fields.

    They are listed again because stored names are fixed for good, while the engine is free to change.
    """

    roots: IntArray
    feature: IntArray
    threshold: FloatArray
    missing_left: BoolArray
    left: IntArray
    value: FloatArray
    offset: float

    @classmethod
    def of(cls, trees: forest.Forest) -> "Forest":
        return cls(**{field.name: getattr(trees, field.name) for field in fields(cls)})

    @cached_property
    def trees(self) -> forest.Forest:
        roots, feature, left = (np.asarray(a, np.int32) for a in (self.roots, self.feature, self.left))
        return forest.Forest(roots, feature, self.threshold, self.missing_left, left, self.value, self.offset)

    def predict(self, x: FloatArray) -> FloatArray:
        return self.trees.predict(x)

    def check(self, n_features: int) -> None:
        require_array("value", self.value, None)
        n_nodes = len(self.value)
        require_array("threshold", self.threshold, n_nodes)
        require_array("missing_left", self.missing_left, n_nodes, kinds="b")
        require_indices("roots", self.roots, n_nodes, None)
        require_indices("feature", self.feature, n_features, n_nodes, start=forest.LEAF)
        require_indices("left", self.left, n_nodes, n_nodes, start=forest.LEAF)
        try:
            self.trees  # noqa: B018  Building them checks that each is a tree.
        except InputError:
            raise ValueError("its nodes do not form trees") from None

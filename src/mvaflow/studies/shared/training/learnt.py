"""What the report reads from the `info` of any classifier or regressor.

A method may put what it likes in its `info`. Under the keys below, it is shown with no change to the report.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.records import MemberShare, UniformTraining
from mvaflow.records import as_record

Info = Mapping[str, Any]
"""What a method tells about its training, as JSON."""


@dataclass(frozen=True)
class TreeNode:
    value: float
    """The purity, or the target's mean."""
    share: float
    """Of the training weight."""
    leaves: int
    feature: str | None = None
    """None for a leaf, and for a node whose deeper levels are left out. They have no branches."""
    or_missing: bool = False
    """Whether missing values go below."""
    threshold: float | None = None
    """None splits present from missing values."""
    below: "TreeNode | None" = None
    above: "TreeNode | None" = None


@dataclass(frozen=True)
class Trial:
    options: dict[str, Any]
    loss: Measurement


@dataclass(frozen=True)
class Search:
    """The options that cross-validation chose among."""

    folds: int
    loss: str
    """The name of the loss."""
    best: dict[str, Any]
    trials: list[Trial]


@dataclass(frozen=True)
class Learnt:
    notes: list[str] = field(default_factory=list)
    """Sentences for the reader, with names as `wording.ticked` gives them."""
    iterations: int | None = None
    negative_weights: Literal["signed", "reweighted"] | None = None
    coefficients: dict[str, float] | None = None
    """Of a linear model, by term."""
    offset: float | None = None
    equation: str = "The model multiplies each term by its coefficient, and adds them all to the offset."
    separation: float | None = None
    """Fisher's J(w)."""
    members: list[MemberShare] | None = None
    tree: TreeNode | None = None
    search: Search | None = None
    uniformity: UniformTraining | None = None
    by_class: "dict[str, Learnt] | None" = None
    """Of a model with a part for each class."""


def learnt(info: Info) -> Learnt:
    return as_record(info, Learnt)

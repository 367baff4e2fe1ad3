"""What a study with `classes` stores in curves.json: the numbers behind the plots."""

from dataclasses import dataclass

from mvaflow.metrics.measurement import Bounded
from mvaflow.metrics.stacks import Stack
from mvaflow.studies.classification.curves import Boundary, Features, Outputs, RocPoints


@dataclass(frozen=True)
class ClassCurves:
    """Of one class's probability. That class is the signal, and the others, balanced, the background."""

    roc: RocPoints
    outputs: Outputs
    calibration: list[tuple[float, Bounded]]
    efficiency: dict[str, list[tuple[float, Bounded]]]
    """By spectator, its mean and the class's efficiency in some bins."""


@dataclass(frozen=True)
class ClassifierCurves:
    classes: dict[str, ClassCurves]
    boundary: Boundary | None
    """Its scores are the numbers of the assigned classes."""
    data: list[Stack] | None
    """For each class's probability, the data and the simulation at the unfolded yields."""


@dataclass(frozen=True)
class Curves:
    features: Features
    classifiers: dict[str, ClassifierCurves]

"""The one event-sample type, its split, and the part of it that a model may see."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.categories import CATEGORY
from mvaflow.config.parameter import Parameter
from mvaflow.events.levels import Levels

NO_FOLD = -1
"""The fold that tests the training rows of a single split."""


@dataclass(frozen=True)
class Incoming:
    """The rows that a variation brings in. They migrate into the selection, or come from other files."""

    x: FloatArray
    y: FloatArray
    """As in `Events`."""
    weight: FloatArray
    sample: IntArray
    fold: IntArray
    """The fold that tests each row, or NO_FOLD."""
    group: IntArray
    """The collision. Those of the nominal rows have the numbers in `Events.group`, or else the rows' own."""
    partner: IntArray
    """A nominal row of the same collision, or −1."""
    counts_for: FloatArray
    """Where other files are scaled to a total: the part of each row's weight that counts in it. Else 0."""
    spectators: Mapping[str, FloatArray] = field(default_factory=dict)
    """The study's spectators as the variation has them, but for those that its other files lack."""

    def in_part(self, fold: int, is_test: bool) -> IntArray:
        """The rows that count among a fold's test rows, or among its training rows."""
        return np.flatnonzero((self.fold == fold) == is_test)


@dataclass(frozen=True)
class VariedEvents:
    """The events under one systematic shift: the nominal rows as they become, and further rows."""

    source: str
    """The shifts up and down of one source share this."""
    weight: FloatArray | None = None
    """Of each nominal row, and 0 for one that has left the selection. None if no weight changes."""
    columns: Mapping[str, FloatArray] = field(default_factory=dict)
    """Shifted values of the nominal rows, by feature name."""
    incoming: Incoming | None = None
    spectators: Mapping[str, FloatArray] = field(default_factory=dict)
    """Shifted values of the nominal rows, for the spectators that the shift changes."""
    y: FloatArray | None = None
    """A regression's targets for the nominal rows. None unless the shift changes one."""

    @property
    def moves_events(self) -> bool:
        """Whether there are rows to score. A uniform classifier's scores depend on spectators too."""
        return bool(self.columns or self.incoming or self.spectators)


@dataclass(frozen=True)
class Normalisation:
    """How the physical weights arise: w = raw × total / (rest + Σ counted), sample by sample.

    The sum runs over a sample's selected events. It is kept in pieces so that each part of a split can
    estimate it from its own events. For a yield, `counted` is `raw`; for unskimmed files it is the
    generator weight; where the sum is given, it is zero.
    """

    raw: FloatArray
    counted: FloatArray
    total: FloatArray
    """By sample: the yield, or cross section × luminosity."""
    rest: FloatArray
    """By sample: the part of the sum that no selected event contributes."""


@dataclass(frozen=True)
class Events:
    """Selected events: the signal rows and then the background rows, or those of `classes` in order."""

    features: tuple[str, ...]
    x: FloatArray
    """Events × features, float32 or float64, row-major, NaN where missing. May be memory-mapped."""
    y: FloatArray
    """1 for signal and 0 for background; or the index into `classes`; or the regression target; or a label's
    number; or zeros."""
    weight: FloatArray
    """Physical weights, with their signs."""
    sample: IntArray
    """Index into `sample_names`."""
    sample_names: tuple[str, ...]
    group: IntArray | None = None
    """Rows with the same number belong to one collision, and stay together in every split."""
    spectators: Mapping[str, FloatArray] = field(default_factory=dict)
    """The `event_id` columns and, in a step that takes them, the study's spectators."""
    variations: Mapping[str, VariedEvents] = field(default_factory=dict)
    two_classes: bool = True
    """Whether `y` tells signal from background."""
    weights_are_yields: bool = False
    """Whether the weights sum to expected numbers of events. If not, only ratios within a class count."""
    has_test_files: bool = False
    normalisation: Normalisation | None = None
    generator: Mapping[str, Any] | None = None
    """As in `TrainingSet`."""
    classes: tuple[str, ...] = ()
    """The names under a study's `classes`. Empty for signal against background, and without classes."""
    parameter: Parameter | None = None
    """It has no column in `x`: a training set, and so a model, has it as one more feature."""
    categories: tuple[str, ...] = ()
    """The names that the feature `CATEGORY` indexes."""
    categorical: Mapping[str, Levels] = field(default_factory=dict)
    """The features whose columns hold codes, each with its values, the most frequent first."""

    @property
    def model_features(self) -> tuple[str, ...]:
        return (*self.features, self.parameter.name) if self.parameter else self.features

    @property
    def raw_weight(self) -> FloatArray:
        """As the files give it, before any sample is scaled."""
        return self.weight if self.normalisation is None else self.normalisation.raw

    def column(self, feature: str) -> FloatArray:
        return self.x[:, self.features.index(feature)]

    def binnable(self, name: str, values: FloatArray) -> FloatArray:
        """A quantity's values, or for a categorical feature the bins that `Levels.shown` names."""
        return self.categorical[name].bins(values) if name in self.categorical else values

    @property
    def targets(self) -> list[FloatArray]:
        """Each target of a regression. With several, `y` is events × targets."""
        return list(self.y.reshape(len(self.y), -1).T)

    @property
    def collisions(self) -> IntArray:
        """`group`, or else each row's own number."""
        return np.arange(len(self.y)) if self.group is None else self.group

    def of_target(self, number: int) -> "Events":
        """As in a regression of that target alone."""
        if self.y.ndim == 1:
            return self
        variations = {
            name: replace(
                varied,
                y=None if varied.y is None else varied.y[:, number],
                incoming=varied.incoming and replace(varied.incoming, y=varied.incoming.y[:, number]),
            )
            for name, varied in self.variations.items()
        }
        return replace(self, y=self.y[:, number], variations=variations)

    @property
    def labels(self) -> dict[str, int]:
        """The value of `y` for each class that training balances, in the order of the rows."""
        if self.classes:
            return {name: label for label, name in enumerate(self.classes)}
        return {"signal": 1, "background": 0} if self.two_classes else {}


@dataclass(frozen=True)
class Fold:
    """Row numbers. A plain train/test split is one fold; with k folds each row is tested once."""

    train: IntArray
    test: IntArray


@dataclass(frozen=True)
class TrainingSet:
    """All that a method may see. For classification, the weights are balanced; they can be negative."""

    features: tuple[str, ...]
    x: FloatArray
    y: FloatArray
    weight: FloatArray
    group: IntArray | None = None
    generator: Mapping[str, Any] | None = None
    """{"name", "parameters"} under "signal" and "background", where the features' densities are known."""
    classes: tuple[str, ...] = ()
    """The names that `y` indexes. Empty for signal against background, and for regression."""
    categories: tuple[str, ...] = ()
    """As in `Events`. A method sees one category at a time, and so none."""
    categorical: Mapping[str, Levels] = field(default_factory=dict)
    """As in `Events`, only to give the codes their names. A method gets these features encoded."""
    spectators: Mapping[str, FloatArray] = field(default_factory=dict)
    """Those of a classifier's `uniform_in`. No method learns from them, even where `x` has them too."""

    def category_rows(self) -> list[IntArray]:
        """The rows of each category, or else all rows as one."""
        if not self.categories:
            return [np.arange(len(self.y))]
        codes = self.x[:, self.features.index(CATEGORY)]
        return [np.flatnonzero(codes == code) for code in range(len(self.categories))]

    def class_rows(self, has_classes: bool = True) -> list[IntArray]:
        """The rows of each value of `y`, so the background's first; without classes, all rows as one."""
        if not has_classes:
            return [np.arange(len(self.y))]
        return [np.flatnonzero(self.y == label) for label in range(len(self.classes) or 2)]

    def strata(self, has_classes: bool = True) -> list[IntArray]:
        """Those of `class_rows` that carry weight."""
        return [rows[self.weight[rows] != 0] for rows in self.class_rows(has_classes)]

    def take(self, rows: IntArray) -> "TrainingSet":
        group = None if self.group is None else self.group[rows]
        spectators = {name: values[rows] for name, values in self.spectators.items()}
        return replace(
            self, x=self.x[rows], y=self.y[rows], weight=self.weight[rows], group=group, spectators=spectators
        )

"""A study's events with one classifier's probabilities, and each class as a signal against the others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.metrics.classes import equalised
from mvaflow.metrics.confusion import Classified
from mvaflow.metrics.sampling import Sampling
from mvaflow.studies.classification.evaluation.comparison import pooled_rows
from mvaflow.studies.classification.evaluation.inputs import EvaluationInputs
from mvaflow.studies.shared.events.inputs import StudyEvents
from mvaflow.studies.shared.events.rows import WeightedRows
from mvaflow.studies.shared.events.varied_rows import VariedRows
from mvaflow.studies.shared.training.scores import Scored

Parts = dict[str, tuple[WeightedRows, FloatArray]]
"""The first fold's "train" and "test" rows, with their scores."""


def against_rest(rows: WeightedRows, label: int) -> WeightedRows:
    """The same rows as a study of two classes, with their physical weights."""
    y = (rows.events.y == label).astype(np.int8)
    return replace(rows, events=replace(rows.events, y=y, classes=(), two_classes=True))


@dataclass(frozen=True, kw_only=True)
class _Balanced(WeightedRows):
    equalised: Sampling

    @cached_property
    def sampling(self) -> Sampling:
        return replace(self.equalised, variance_factor=self.variance_factor)


def against_balanced_rest(rows: WeightedRows, label: int) -> WeightedRows:
    """As `against_rest`, where all classes weigh the same."""
    y, weight = rows.events.y, rows.events.weight
    events = replace(against_rest(rows, label).events, weight=weight / np.bincount(y, weight)[y])
    return _Balanced(events, rows.rows, (), rows.variance_factor, equalised=equalised(rows.y, rows.sampling))


@dataclass(frozen=True)
class ClassScores:
    """One classifier's probabilities, as arrays of events × classes."""

    inputs: EvaluationInputs
    classifier: str

    @property
    def study(self) -> StudyEvents:
        return self.inputs.stored

    def _of_training(self, fold: int) -> FloatArray:
        return self.inputs.scores(Scored(self.classifier, fold, "train"))

    @cached_property
    def probabilities(self) -> FloatArray:
        """Of `test`."""
        folds = range(len(self.study.folds))
        return np.concatenate([self.inputs.scores(Scored(self.classifier, fold, "test")) for fold in folds])

    @cached_property
    def test(self) -> WeightedRows:
        """The test rows of all folds. Their errors are as correlated as those of the least stable class."""
        folds, test = self.study.folds, self.inputs.test
        if len(folds) == 1:
            return test

        def factor(label: int) -> float:
            training = ((fold.train, self._of_training(i)[:, label]) for i, fold in enumerate(folds))
            rows = against_balanced_rest(test, label)
            return pooled_rows(rows, self.probabilities[:, label], training).variance_factor

        return replace(test, variance_factor=max(map(factor, test.events.labels.values())))

    @cached_property
    def first(self) -> Parts:
        train, test = self.inputs.first["train"], self.inputs.first["test"]
        return {"train": (train, self._of_training(0)), "test": (test, self.probabilities[: len(test.rows)])}

    @property
    def classified(self) -> Classified:
        return Classified(self.test.y, self.probabilities, self.test.sampling)

    @cached_property
    def untested(self) -> tuple[Classified, BoolArray] | None:
        """All events, and which are tested. None with folds, which test them all."""
        if len(self.study.folds) > 1:
            return None
        events = self.study.events
        probabilities, is_tested = (
            np.empty((len(events.y), len(events.classes))),
            np.zeros(len(events.y), bool),
        )
        for rows, own in self.first.values():
            probabilities[rows.rows] = own
        is_tested[self.test.rows] = True
        return Classified(events.y, probabilities, Sampling(events.weight, events.group)), is_tested

    def variations(self) -> Iterator[tuple[str, str, VariedRows, FloatArray]]:
        return self.inputs.tested_variations(self.classifier, self.probabilities, np.concatenate)

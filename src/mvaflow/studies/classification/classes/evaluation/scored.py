"""A study's events with one classifier's probabilities, and each class as a signal against the others."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.metrics.classes import equalised
from mvaflow.metrics.confusion import Classified
from mvaflow.metrics.sampling import Sampling
from mvaflow.pipeline.job import Job
from mvaflow.studies.classification.evaluation.comparison import pooled_rows
from mvaflow.studies.shared.events.inputs import StudyEvents
from mvaflow.studies.shared.events.rows import WeightedRows
from mvaflow.studies.shared.events.subsets import category_subset
from mvaflow.studies.shared.events.varied_rows import VariedRows, scores_file
from mvaflow.studies.shared.training.outputs import load_test_scores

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
class Scored:
    """Each function gives an array of events × classes, for a fold."""

    study: StudyEvents
    of_training: Callable[[int], FloatArray]
    of_test: Callable[[int], FloatArray]
    of_varied: Callable[[int, int], FloatArray]
    """For a fold and the number of a variation's entry, those of its `VariedRows` in the test."""

    @classmethod
    def stored(cls, job: Job, study: StudyEvents, name: str) -> "Scored":
        return cls(
            study,
            lambda fold: np.load(job.inputs[f"train/{name}/{fold}"] / "train.npy"),
            lambda fold: load_test_scores(job.inputs[f"train/{name}/{fold}"]),
            lambda fold, entry: np.load(
                job.inputs[f"score_variations/{name}"] / scores_file(entry, fold, True)
            ),
        )

    def in_category(self, category: str) -> "Scored":
        subset, variations = (
            category_subset(self.study, category),
            list(self.study.events.variations.values()),
        )
        return Scored(
            subset.part,
            lambda fold: self.of_training(fold)[subset.among(fold, False)],
            lambda fold: self.of_test(fold)[subset.among(fold, True)],
            lambda fold, entry: self.of_varied(fold, entry)[subset.among(fold, True, variations[entry])],
        )

    @cached_property
    def probabilities(self) -> FloatArray:
        """Of `test`."""
        return np.concatenate([self.of_test(fold) for fold in range(len(self.study.folds))])

    @cached_property
    def test(self) -> WeightedRows:
        """The test rows of all folds. Their errors are as correlated as those of the least stable class."""
        folds = self.study.folds
        test = self.study.rows(np.concatenate([fold.test for fold in folds]))
        if len(folds) == 1:
            return test

        def factor(label: int) -> float:
            training = ((fold.train, self.of_training(i)[:, label]) for i, fold in enumerate(folds))
            rows = against_balanced_rest(test, label)
            return pooled_rows(rows, self.probabilities[:, label], training).variance_factor

        return replace(test, variance_factor=max(map(factor, test.events.labels.values())))

    @cached_property
    def first(self) -> Parts:
        fold = self.study.folds[0]
        return {
            "train": (self.study.rows(fold.train), self.of_training(0)),
            "test": (self.study.rows(fold.test), self.probabilities[: len(fold.test)]),
        }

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
        """Each entry's name, source, test rows and their probabilities, one entry at a time."""
        folds = dict(enumerate(self.study.folds))
        for entry, (name, varied) in enumerate(self.study.events.variations.items()):
            probabilities = self.probabilities
            if varied.moves_events:
                probabilities = np.concatenate([self.of_varied(fold, entry) for fold in folds])
            yield name, varied.source, VariedRows(self.test, varied, folds, True), probabilities

"""The models behind out-of-fold scores. They can score a shifted training event as if it were new."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.events.sample import Fold
from mvaflow.models.base import Model, predict


@dataclass(frozen=True)
class HeldOut:
    models: Sequence[Model]
    number: IntArray
    """For each training row, the model that never saw it."""

    @classmethod
    def of(cls, models: Sequence[Model], folds: Sequence[Fold]) -> "HeldOut":
        """One model for each of the folds, whose test parts hold each training row once."""
        number = np.empty(sum(len(fold.test) for fold in folds), np.int8)
        for i, fold in enumerate(folds):
            number[fold.test] = i
        return cls(models, number)

    def scores(self, x: FloatArray, number: IntArray, threads: int = 1) -> FloatArray:
        """Each row's score from the model of its `number`."""
        scores = np.empty((len(x), *self.models[0].output_shape))
        for i, model in enumerate(self.models):
            rows = np.flatnonzero(number == i)
            scores[rows] = predict(model, x, rows, threads)
        return scores

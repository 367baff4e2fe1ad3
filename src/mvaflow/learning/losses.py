"""The losses that networks and blends minimise."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.compiled import read_only
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.backpropagation import LOSSES, losses_and_slopes


@dataclass(frozen=True)
class Loss:
    """With r = output − y, and p the parameter:

    - logistic: the cross-entropy of y = 0 or 1, where the output is the log-odds; or of y = 0, 1, 2, …, where
      the outputs are a row f with P(class k) ∝ exp(fₖ)
    - squared: r²/2; absolute: |r|; huber: r²/2 up to |r| = p, and straight beyond
    - relative_in_log: (exp(p r) − 1)²/(2p²), the squared relative error of a target whose logarithm is p·y
    - quantile: (1 − p) r above zero and −p r below, whose minimum is the p-quantile
    """

    name: Literal["logistic", "squared", "absolute", "huber", "relative_in_log", "quantile"]
    parameter: float = 1.0
    shape: tuple[int, ...] = ()
    """Of an event's outputs."""

    @property
    def code(self) -> int:
        return LOSSES.index(self.name)

    def per_event(self, output: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each event's loss, and its derivative by each output."""
        by_output = read_only(np.atleast_2d(output.T), np.float64)
        values, slopes = losses_and_slopes(
            by_output, read_only(y, np.float64), self.code, float(self.parameter)
        )
        return values, slopes.T.reshape(output.shape)

    def mean(self, output: FloatArray, y: FloatArray, weight: FloatArray) -> float:
        return float(weight @ self.per_event(output, y)[0] / weight.sum())


def cross_entropy(data: TrainingSet) -> Loss:
    """Two classes need one output, and more need one each."""
    return Loss("logistic", shape=(len(data.classes),) if len(data.classes) > 2 else ())

"""The weighted error rate after every iteration of boosting, from one pass over the events."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.boosting.adaboost import fit_adaboost
from mvaflow.boosting.forest import Forest
from mvaflow.boosting.inputs import Sample, checked
from mvaflow.boosting.prediction import lay_out, score_rows
from mvaflow.parallel import blocks, thread_map

_EVENTS_PER_TASK = 2**13


@dataclass(frozen=True)
class StagedErrors:
    """Sums of weights. Entry i is for the first i + 1 trees; a score above 0 calls an event signal."""

    wrong: FloatArray
    """Σw of the misclassified events."""
    wrong_squared: FloatArray
    """Their Σw²."""
    total: float
    total_squared: float

    @property
    def rate(self) -> FloatArray:
        return self.wrong / self.total

    @property
    def variance(self) -> FloatArray:
        """Of the rate r: Σw²(wrong - r)² / (Σw)², which is r(1 - r)/n without weights."""
        right_squared = self.total_squared - self.wrong_squared
        return (self.wrong_squared * (1 - self.rate) ** 2 + right_squared * self.rate**2) / self.total**2


def staged_errors(
    forest: Forest,
    x: FloatArray,
    y: FloatArray,
    weight: FloatArray | None = None,
    threads: int = 1,
    n_iterations: int | None = None,
) -> StagedErrors:
    """The errors of each `forest.head(i)`. They stay as they are from the last tree to `n_iterations`."""
    x, y, weight = checked((x, y, weight), classes=True)
    # Integers add up to the same in any order. The unit is a power of two, so that counts stay exact.
    powers = np.stack([weight, weight**2])
    unit = np.ldexp(1.0, np.frexp(np.abs(powers).sum(axis=1, keepdims=True))[1] - 61)
    quanta = np.rint(powers / unit).astype(np.int64)
    # All signal is wrong to begin with; each event above 0 then corrects that, or adds to it.
    marks, layout = np.where(y == 1, -quanta, quanta), lay_out(forest, x)

    def tally(tasks: list[slice]) -> IntArray:
        sums = np.zeros((2, forest.n_trees), np.int64)
        for rows in tasks:
            score_rows(layout, x[rows], np.empty(len(x[rows])), marks[:, rows].copy(), sums)
        return sums

    tasks = blocks(len(x), _EVENTS_PER_TASK)
    threads = min(threads, len(tasks))
    above = np.sum(thread_map(tally, [tasks[i::threads] for i in range(threads)], threads), axis=0)
    above = np.hstack([marks.sum(axis=1, keepdims=True) * (forest.offset > 0), above])
    stages = np.arange(1, (forest.n_trees if n_iterations is None else n_iterations) + 1)
    wrong = quanta[:, y == 1].sum(axis=1, keepdims=True) + above.take(stages, axis=1, mode="clip")
    total, total_squared = quanta.sum(axis=1) * unit[:, 0]
    return StagedErrors(wrong[0] * unit[0], wrong[1] * unit[1], float(total), float(total_squared))


def scan_adaboost(
    training: Sample, monitored: Sequence[Sample] = (), *, n_estimators: int, threads: int = 1, **options: Any
) -> list[StagedErrors]:
    """One `fit_adaboost`, and its errors at 1 to `n_estimators` trees: on `training`, then on the others."""
    forest = fit_adaboost(*training, n_estimators=n_estimators, threads=threads, **options).forest
    return [staged_errors(forest, *sample, threads, n_estimators) for sample in (training, *monitored)]

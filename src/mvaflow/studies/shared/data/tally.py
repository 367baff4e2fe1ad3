"""One distribution of the simulated events: by process, under each variation, and against the data."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from scipy.special import chdtrc

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.stacks import Stack
from mvaflow.studies.shared.templates.edges import binned
from mvaflow.studies.shared.templates.simulation import SimulatedRows

_FEWEST = 5
"""A bin that expects fewer events is joined to its neighbour for the χ²."""


class Tally:
    """Bins are given as a number for each row, which is −1 for a row that is in none."""

    def __init__(
        self, edges: FloatArray, rows: SimulatedRows, bins: IntArray, is_signal: BoolArray, flat: float
    ) -> None:
        """`is_signal` is by sample, and `flat` is an uncertainty on all the background, relative to it."""
        self.edges, self._is_signal = edges, is_signal
        self.yields, self._variance = self._sums(rows, bins)
        self._shifts: dict[str | None, list[FloatArray]] = defaultdict(list)
        self._shifts[None].append(flat * self.yields * ~is_signal[:, None])

    @property
    def background(self) -> FloatArray:
        return self.yields[~self._is_signal].sum(axis=0)

    def add_variation(self, source: str, rows: SimulatedRows, bins: IntArray) -> None:
        self._shifts[source].append(self._sums(rows, bins)[0] - self.yields)

    def total(self, samples: BoolArray) -> Measurement:
        return Measurement(float(self.yields[samples].sum()), float(self._covariance(samples).sum() ** 0.5))

    def stack(
        self, backgrounds: Mapping[str, int], signals: Mapping[str, BoolArray], data: FloatArray
    ) -> Stack:
        return Stack(
            self.edges,
            stacked={name: self.yields[sample] for name, sample in backgrounds.items()},
            error=np.sqrt(np.diag(self._covariance(~self._is_signal))),
            overlaid={name: self.yields[samples].sum(axis=0) for name, samples in signals.items()},
            data=data,
        )

    def p_value(self, signals: Mapping[str, BoolArray], data: FloatArray) -> float:
        hypotheses = [~self._is_signal, *(~self._is_signal | samples for samples in signals.values())]
        return float(np.fmax.reduce([self._shape_p_value(samples, data) for samples in hypotheses]))

    def _sums(self, rows: SimulatedRows, bins: IntArray) -> tuple[FloatArray, FloatArray]:
        """Samples × bins."""
        shape, inside = (len(self._is_signal), len(self.edges) - 1), bins >= 0
        cell = rows.sample[inside].astype(np.intp) * shape[1] + bins[inside]
        total, variance = binned(cell, rows.sampling.take(inside), shape[0] * shape[1])
        return total.reshape(shape), variance.reshape(shape)

    def _covariance(self, samples: BoolArray) -> FloatArray:
        """Of the sum of these samples. A source counts with the mean square of its sides' shifts."""
        covariance = np.diag(self._variance[samples].sum(axis=0))
        for sides in self._shifts.values():
            shifts = np.array([side[samples].sum(axis=0) for side in sides])
            covariance += shifts.T @ shifts / len(sides)
        return covariance

    def _shape_p_value(self, samples: BoolArray, data: FloatArray) -> float:
        """Pearson's χ² with the simulation's covariance, after it is scaled to the number of data."""
        seen, expected = ~np.isnan(data), self.yields[samples].sum(axis=0)
        if not (total := expected[seen].sum()) > 0:
            return np.nan
        scale = data[seen].sum() / total
        join = _joined(scale * expected * seen) * seen
        if len(join) < 2:
            return np.nan
        mean = scale * join @ expected
        covariance = np.diag(mean) + scale**2 * join @ self._covariance(samples) @ join.T
        vectors = np.column_stack([join @ np.nan_to_num(data) - mean, mean])
        (rr, rm), (_, mm) = vectors.T @ np.linalg.solve(covariance, vectors)
        return float(chdtrc(len(mean) - 1, max(rr - rm**2 / mm, 0)))


def _joined(expected: FloatArray) -> FloatArray:
    """Groups × bins: neighbouring bins that together expect enough events."""
    groups, start = [], 0
    for stop in range(1, len(expected) + 1):
        if min(expected[start:stop].sum(), expected[stop:].sum()) >= _FEWEST or stop == len(expected):
            groups.append((start <= np.arange(len(expected))) & (np.arange(len(expected)) < stop))
            start = stop
    return np.array(groups, float)

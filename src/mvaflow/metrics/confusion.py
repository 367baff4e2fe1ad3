"""The efficiency matrix: the share of each true class's weight that is assigned to each class."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import block_diag

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.metrics.binned import cell_covariance
from mvaflow.metrics.classes import margin
from mvaflow.metrics.efficiency import fraction
from mvaflow.metrics.measurement import Bounded, proportion
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.untested import UntestedRows


@dataclass(frozen=True)
class Classified:
    """Events, each with its true class, its probabilities, and the bin whose matrix it counts in."""

    y: IntArray
    probabilities: FloatArray
    sampling: Sampling
    bins: IntArray | int = 0
    """−1 for an event in no bin."""
    n_bins: int = 1

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.n_bins, self.probabilities.shape[1], self.probabilities.shape[1]

    @property
    def lines(self) -> IntArray:
        """Each event's line of the matrices, written one below the other. Those in no bin come last."""
        n_bins, k, _ = self.shape
        return np.where(np.less(self.bins, 0), n_bins * k, self.bins * k + self.y.astype(np.intp))

    @property
    def cells(self) -> IntArray:
        return self.lines * self.shape[2] + self.probabilities.argmax(axis=1)

    def rows_by_line(self) -> list[IntArray]:
        lines, n_lines = self.lines, self.n_bins * self.shape[1]
        ends = np.cumsum(np.bincount(lines, minlength=n_lines)[:n_lines])
        return np.split(np.argsort(lines, kind="stable"), ends)[:-1]

    def sums(self) -> FloatArray:
        """Σw, as bins × true × assigned."""
        size = int(np.prod(self.shape))
        return np.bincount(self.cells, self.sampling.weight, size)[:size].reshape(self.shape)

    def efficiencies(self, otherwise: FloatArray | float = 0.0) -> FloatArray:
        """`sums` over each line's total. A line whose total is not positive is taken from `otherwise`."""
        sums = self.sums()
        totals = sums.sum(axis=2, keepdims=True)
        return np.divide(sums, totals, out=np.zeros(self.shape) + otherwise, where=totals > 0)


@dataclass(frozen=True)
class EfficiencyMatrices:
    values: FloatArray
    """Bins × true × assigned. A line sums to 1, or is zero if no event measures it."""
    covariance: FloatArray
    """Of `values.ravel()`."""
    effective_events: FloatArray
    """Bins × true."""

    def measured(self, true: int, assigned: int, in_bin: int = 0) -> Bounded:
        cell = np.ravel_multi_index((in_bin, true, assigned), self.values.shape)
        variance = max(self.covariance[cell, cell], 0.0)
        return proportion(float(self.values.flat[cell]), variance, self.effective_events[in_bin, true])


def efficiency_matrices(
    test: Classified, untested: tuple[Classified, BoolArray] | None = None
) -> EfficiencyMatrices:
    """ε(j|k) = Σw assigned to j / Σw of class k. A row's influence on it is w (assigned to j − ε)/Σw.

    For equal weights the covariance is the multinomial one. `fraction` can give a wrong assignment a larger
    error, for heavy events that could have had it, or because no event has. That excess counts as a movement
    between the wrong assignment and the right one. `untested` has all events, and says which are `test`.
    """
    k, values, totals = test.shape[1], test.efficiencies(), test.sums().sum(axis=2).ravel()
    blocks = [
        (np.eye(k) - line) / total if total > 0 else np.zeros((k, k))
        for line, total in zip(values.reshape(-1, k), totals, strict=True)
    ]
    covariance = cell_covariance(test.cells, block_diag([*blocks, np.zeros((k, 0))]), test.sampling)
    effective, others = np.zeros(len(totals)), untested and untested[0].rows_by_line()
    for line, rows in enumerate(test.rows_by_line()):
        if not totals[line] > 0:
            continue
        sampling, probabilities, true = test.sampling.take(rows), test.probabilities[rows], line % k
        effective[line], assigned = sampling.effective_events(), probabilities.argmax(axis=1)
        for wrong in set(range(k)) - {true}:
            heavy = _untested_variance(*untested, others[line], wrong) if untested and others else 0.0
            alone = fraction(assigned == wrong, sampling, None, margin(probabilities, wrong), heavy)
            seen = sampling.variance(alone.influence)
            pair = np.ix_(*[[line * k + true, line * k + wrong]] * 2)
            covariance[pair] += max(alone.measured.error**2 - seen, 0.0) * np.array([[1, -1], [-1, 1]])
    return EfficiencyMatrices(values, covariance, effective.reshape(-1, k))


def _untested_variance(events: Classified, is_tested: BoolArray, rows: IntArray, label: int) -> float:
    sampling, ahead = events.sampling.take(rows), margin(events.probabilities[rows], label)
    if not sampling.weight.sum() > 0:
        return 0.0
    return float(UntestedRows(is_tested[rows], sampling).efficiency_variance(ahead, np.zeros(1))[0])

"""From the events that a classifier assigns to each class, to the true yield of each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.covariance import Covariance
from mvaflow.fitting.linear import least_squares

DATA, SIMULATION = "data statistics", "simulation statistics"
"""The sources beside the variations, whose names hold no space."""
_CLEAR = 3.0
"""The errors by which a matrix must differ from a singular one for its inverse to be near linear."""
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Unfolding:
    """In each bin, the expected count that is assigned to class j is nⱼ = Σₖ Nₖ ε(j|k).

    The yields N are the least-squares solution, N = Wn. They are not kept from being negative, which would
    bias them. A change δε of the matrix moves them by −W δεᵀN.
    """

    counts: FloatArray
    """Bins × assigned."""
    count_covariance: FloatArray
    """Of `counts.ravel()`."""
    efficiencies: FloatArray
    """Bins × true × assigned, or one such matrix for all bins."""
    efficiency_covariance: FloatArray
    """Of `efficiencies.ravel()`."""
    varied: FloatArray
    """`efficiencies` under each shift."""
    sources: Sequence[str]
    """That of each shift. Its shifts up and down share it."""

    @cached_property
    def is_determined(self) -> BoolArray:
        """By bin: whether its matrix tells the classes apart. A singular value uᵀεv changes by uᵀδεv."""
        found, size = [], self.efficiencies[0].size
        for i, matrix in enumerate(self.efficiencies):
            left, singular, right = np.linalg.svd(matrix)
            slopes, cells = (
                np.einsum("ks,sj->skj", left, right).reshape(-1, size),
                slice(i * size, (i + 1) * size),
            )
            variances = np.sum(slopes @ self.efficiency_covariance[cells, cells] * slopes, axis=1)
            found.append((singular**2 > _CLEAR**2 * variances).all() and singular[-1] > _ROUNDING)
        return np.broadcast_to(found, len(self.counts))

    @cached_property
    def _matrices(self) -> FloatArray:
        return np.broadcast_to(self.efficiencies, (len(self.counts), *self.efficiencies.shape[1:]))

    @cached_property
    def weights(self) -> FloatArray:
        """W, as bins × true × assigned. It is zero in a bin that is not determined, and so are the yields."""
        weights = np.zeros(self._matrices.shape)
        errors = np.sqrt(np.maximum(self.counts, 1))
        for i in np.flatnonzero(self.is_determined):
            weights[i] = least_squares(self._matrices[i].T, Covariance(errors[i]))[0]
        return weights

    @cached_property
    def yields(self) -> FloatArray:
        """Bins × true."""
        return np.einsum("bkj,bj->bk", self.weights, self.counts)

    def covariances(self, gradient: FloatArray, true: FloatArray | None = None) -> dict[str, FloatArray]:
        """By source, the covariance of quantities whose `gradient` by `yields.ravel()` has a row for each.

        It holds where the yields are `true`; by default, at the measured ones. A variation counts with the
        larger of its shifts, in the direction from its last to its first.
        """
        true = self.yields if true is None else true
        by_count = np.einsum("qbk,bkj->qbj", gradient.reshape(-1, *true.shape), self.weights)
        by_matrix = -by_count[:, :, None, :] * true[:, :, None]
        if len(self.efficiencies) == 1:
            by_matrix = by_matrix.sum(axis=1)
        by_count, by_matrix = by_count.reshape(len(gradient), -1), by_matrix.reshape(len(gradient), -1)
        covariances = {
            DATA: by_count @ self._count_covariance_at(true) @ by_count.T,
            SIMULATION: by_matrix @ self.efficiency_covariance @ by_matrix.T,
        }
        moves = (self.varied - self.efficiencies).reshape(-1, self.efficiencies.size) @ by_matrix.T
        for source in dict.fromkeys(self.sources):
            own = moves[np.equal(self.sources, source)]
            shift = np.copysign(abs(own).max(axis=0), own[0] - own[1:].sum(axis=0))
            covariances[source] = np.outer(shift, shift)
        return covariances

    def _count_covariance_at(self, true: FloatArray) -> FloatArray:
        """A count's variance follows its expectation. One that is 0 is as uncertain as one that is 1."""
        counts, expected = self.counts.ravel(), np.einsum("bk,bkj->bj", true, self._matrices).ravel()
        measured = self.count_covariance + np.diag(counts == 0)
        scale = np.sqrt(np.maximum(1 + (expected - counts) / np.maximum(counts, 1), 0))
        return measured * np.outer(scale, scale)

"""The covariance of a fit's measurements, held as a factor V = LLᵀ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mvaflow.arrays import FloatArray, as_floats
from mvaflow.errors import InputError
from mvaflow.wording import listed

# The share of a measurement's variance that the others must leave unexplained; below it, rounding decides.
_SINGULAR = 1e-13


@dataclass(frozen=True)
class Covariance:
    errors: FloatArray
    factor: FloatArray | None = None
    """Lower triangular L; None for independent measurements, where L = diag(errors)."""

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, key: str, labels: Sequence[str]) -> "Covariance":
        """Factorises a symmetric matrix with a positive diagonal."""
        matrix = as_floats(matrix)
        errors = np.sqrt(np.diag(matrix))
        if np.count_nonzero(matrix) == len(matrix):
            return cls(errors)
        correlation = matrix / errors / errors[:, None]
        try:
            factor = np.linalg.cholesky(correlation)
            if np.diag(factor).min() ** 2 > _SINGULAR:
                return cls(errors, errors[:, None] * factor)
        except np.linalg.LinAlgError:
            pass
        raise InputError(f"{key} is not positive definite: {_culprits(correlation, labels)}")

    @property
    def values(self) -> FloatArray:
        """V, or just its diagonal for independent measurements."""
        return self.errors**2 if self.factor is None else self.factor @ self.factor.T

    @property
    def correlation(self) -> FloatArray | None:
        return None if self.factor is None else self.values / self.errors / self.errors[:, None]

    @cached_property
    def _inverse_factor(self) -> FloatArray:
        assert self.factor is not None
        return np.linalg.inv(self.factor / self.errors[:, None]) / self.errors

    def whiten(self, columns: FloatArray, out: FloatArray | None = None) -> FloatArray:
        """L⁻¹r for each column r, whose squares sum to χ² = rᵀV⁻¹r."""
        if self.factor is None:
            return np.multiply(columns, 1 / self.errors[:, None], out=out)
        shape = np.broadcast_shapes(np.shape(columns), (len(self.errors), 1) if out is None else out.shape)
        return np.matmul(self._inverse_factor, np.ascontiguousarray(np.broadcast_to(columns, shape)), out=out)

    def weigh(self, whitened: FloatArray) -> FloatArray:
        """L⁻ᵀw for each column w, so that weighing a whitened r gives V⁻¹r."""
        return whitened / self.errors[:, None] if self.factor is None else self._inverse_factor.T @ whitened

    def draw(self, rng: np.random.Generator, n_toys: int) -> FloatArray:
        """Gaussian deviations with this covariance, one column for each toy."""
        normal = rng.standard_normal((len(self.errors), n_toys))
        return self.errors[:, None] * normal if self.factor is None else self.factor @ normal


def _culprits(correlation: FloatArray, labels: Sequence[str]) -> str:
    off_diagonal = np.triu(np.abs(correlation), 1)
    i, j = divmod(int(off_diagonal.argmax()), len(labels))
    if off_diagonal[i, j] > 1 - _SINGULAR:
        return f"{labels[i]} and {labels[j]} have a correlation of {correlation[i, j]:.4g}"
    variances, combinations = np.linalg.eigh(correlation)
    shares = np.abs(combinations[:, 0])
    involved = listed(labels[k] for k in np.flatnonzero(shares > 0.2 * shares.max()).tolist())
    variance = "a negative" if variances[0] < -1e-10 else "no"
    return f"the correlations leave {variance} variance for a combination of {involved}"

"""What a fit minimises. Descents, profiles, contours and bounds know a fit only as this."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.algebra import cholesky, dot, identity, inverse, product, transposed
from mvaflow.fitting.records import Side

# The step, in standard deviations, over which a difference of exact gradients gives the curvature.
_CURVATURE_STEP = 1e-4


@dataclass(frozen=True, kw_only=True)
class Objective(ABC):
    """A χ², or −2 ln of a likelihood ratio, which is called χ² too.

    The last axis of `theta` and `observed` counts the problems; it has length 1 where they share the array.
    """

    names: tuple[str, ...]
    """The free parameters."""
    observed: FloatArray
    """All that differs between pseudo-experiments, in rows."""
    lower: FloatArray
    upper: FloatArray
    clearance: FloatArray | float = np.inf
    """At most this far inside a bound counts as on it."""

    @abstractmethod
    def evaluate(self, theta: FloatArray, observed: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The columns [J, r] (columns × rows × problems), and χ².

        The gradient of χ² is −2Jᵀr, and JᵀJ is the expected information. In least squares, J and r are the
        whitened derivatives and residual.
        """

    @property
    @abstractmethod
    def n_points(self) -> int:
        """The number of measurements."""

    @property
    def numbers_per_fit(self) -> int:
        """The size of one problem's largest working array."""
        return self.n_points + len(self.names)

    @property
    def is_parabola(self) -> bool:
        """Whether χ² is one, but for any bounds."""
        return False

    @property
    def is_whole_parabola(self) -> bool:
        """Whether no bound cuts it either, so that parabolic errors are the profile's."""
        return self.is_parabola and not self.bounded.any()

    @cached_property
    def linear(self) -> BoolArray:
        """Parameters in which the expected values are jointly linear."""
        return np.zeros(len(self.names), bool)

    @cached_property
    def bounded(self) -> BoolArray:
        return (np.isfinite(self.lower) | np.isfinite(self.upper))[:, 0]

    def side_at(self, j: int, value: float) -> Side | None:
        """The bound of parameter j that the value is on."""
        return "lower" if value <= self.lower[j, 0] else "upper" if value >= self.upper[j, 0] else None

    def rounding(self, theta: FloatArray, lengths: FloatArray) -> FloatArray:
        """The rounding error of r, from the lengths of J's columns.

        It matters for data with a relative precision of 1e-10 or better, and for terms that cancel.
        """
        return 4 * np.finfo(float).eps * (self.size + dot(np.abs(theta), lengths))

    @property
    def size(self) -> float:
        """The length of the measurements, in units of their errors."""
        return 0.0

    def linearise(self, theta: FloatArray) -> FloatArray:
        return self.evaluate(theta, self.observed)[0]

    def residual(self, theta: FloatArray) -> FloatArray:
        return self.linearise(theta)[-1]

    def chi2(self, theta: FloatArray) -> FloatArray:
        return self.evaluate(theta, self.observed)[1]

    def values(self, theta: FloatArray) -> dict[str, FloatArray]:
        """What the names in a formula of the parameters stand for."""
        return dict(zip(self.names, theta, strict=True))


def observed_root(
    objective: Objective, theta: FloatArray, observed: FloatArray, root: FloatArray
) -> FloatArray:
    """A square root of the inverse of ½∂²χ²/∂θ², as from HESSE, given one of the expected covariance.

    Along the columns of `root` the curvature is close to the unit matrix, so differences lose few digits.
    Where it is not positive definite, `root` stays.
    """

    def downhill(place: FloatArray) -> FloatArray:
        columns = objective.evaluate(place, observed)[0]
        return dot(root, np.einsum("irb,rb->ib", columns[:-1], columns[-1])[:, None])

    here = downhill(theta)
    rows = [here - downhill(theta + _CURVATURE_STEP * column) for column in transposed(root)]
    curvature = np.array(rows) / _CURVATURE_STEP
    upper = cholesky((curvature + transposed(curvature)) / 2)
    return product(root, inverse(np.where(np.isfinite(upper).all(axis=(0, 1)), upper, identity(len(root)))))

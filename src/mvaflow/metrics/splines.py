"""B-splines at many fixed places, for several sets of coefficients."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.interpolate import BSpline

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.metrics.sampling import sums_by
from mvaflow.parallel import cached_blocks


class SplineBasis:
    """On each piece a spline is a polynomial in the distance from the piece's start.

    SciPy would find each place's piece again for every spline. Here that is done once.
    """

    def __init__(self, place: FloatArray, edges: Sequence[float], degree: int) -> None:
        """`edges` ascend, and lie strictly inside the range of `place`."""
        starts = np.array([place.min(), *edges])
        knots = np.concatenate([[starts[0]] * degree, starts, [place.max()] * (degree + 1)])
        splines = BSpline(knots, np.eye(len(starts) + degree), degree)
        self.n_pieces = len(starts)
        self.values = np.array([splines(starts, n) / math.factorial(n) for n in range(degree + 1)])
        """Powers × pieces × splines: the coefficients of the polynomials."""
        self.slopes = np.array([splines(starts, n + 1) / math.factorial(n) for n in range(degree + 1)])
        """The same for their derivatives."""
        self._piece = np.searchsorted(edges, place, "right")
        self._distance = place - starts[self._piece]

    def at(self, polynomials: FloatArray, rows: IntArray | slice = slice(None)) -> FloatArray:
        """At these rows, the values of polynomials that are given as powers × pieces."""
        piece, distance = self._piece[rows], self._distance[rows]
        found = np.zeros(len(piece))
        for block in cached_blocks(len(piece)):
            for coefficients in polynomials[::-1]:
                found[block] = found[block] * distance[block] + coefficients.take(piece[block])
        return found

    def sums(
        self, polynomials: FloatArray, weight: FloatArray, rows: IntArray | slice = slice(None)
    ) -> FloatArray:
        """Σ w B over these rows, for each spline B of `values` or `slopes`."""
        return np.einsum("np,nps->s", self._moments(weight, rows, len(polynomials)), polynomials)

    def gram(self, weight: FloatArray) -> FloatArray:
        """Σ w Bᵢ Bⱼ."""
        powers = np.arange(len(self.values))
        moments = self._moments(weight, slice(None), 2 * len(powers) - 1)[np.add.outer(powers, powers)]
        return np.einsum("mnp,mpi,npj->ij", moments, self.values, self.values)

    def _moments(self, weight: FloatArray, rows: IntArray | slice, n_powers: int) -> FloatArray:
        """Σ w distanceⁿ, as powers × pieces."""
        piece, distance, terms, moments = self._piece[rows], self._distance[rows], weight.astype(float), []
        for _ in range(n_powers):
            moments.append(sums_by(piece, terms, self.n_pieces))
            terms *= distance
        return np.array(moments)

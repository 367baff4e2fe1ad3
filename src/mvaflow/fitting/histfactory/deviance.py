"""χ² = −2 ln(L/L of the saturated model), with its gradient and Hessian, compiled.

`observed` holds each bin's count, and then the auxiliary measurement of each parameter. A bin whose count is
NaN is left out. A bin whose templates add up to less than 0 expects no events.
"""

import math

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.compiled import kernel
from mvaflow.fitting.histfactory.expectation import Scratch, add_second_derivatives, differentiate, expect
from mvaflow.fitting.histfactory.layout import NONE, Layout
from mvaflow.fitting.histfactory.parameters import GAUSSIAN, POISSON

IMPOSSIBLE = 1e-10
"""A count cannot come from a bin that expects less than this share of it."""
SHARP = 1e-7
"""The width, in events, over which the corner of max(ν, 0) is rounded. χ² changes by no more than this."""
# The information 1/ν of a nearly empty bin would stop every step.
_LEAST_VARIANCE = 1e-3


@kernel(_nrt=False, forceinline=True)
def _poisson(n: float, nu: float, corner: float) -> tuple[float, float, float, float]:
    """ν − n + n ln(n/ν), its two derivatives by ν, and the information."""
    if n > 0:
        floor = IMPOSSIBLE * n
        if nu > floor:
            logarithm = math.log1p((n - nu) / nu) if nu < 2 * n else math.log(n / nu)
            return nu - n + n * logarithm, 1 - n / nu, n / nu / nu, 1 / max(nu, min(n, _LEAST_VARIANCE))
        # A steep parabola leads back to where the count is possible.
        beyond = (floor - nu) * (2 * n - nu - floor) / (2 * floor)
        return floor - n - n * math.log(IMPOSSIBLE) + beyond, (nu - n) / floor, 1 / floor, 1 / floor
    if n != 0:
        return 0.0, 0.0, 0.0, 0.0
    if nu >= 0:
        return nu, 1.0, 0.0, 1 / max(nu, _LEAST_VARIANCE)
    if nu > -corner:
        return nu + nu * nu / (2 * corner), 1 + nu / corner, 1 / corner, 1 / corner
    return -corner / 2, 0.0, 0.0, 0.0


@kernel(_nrt=False, forceinline=True)
def _constraint(
    kind: int, precision: float, measured: float, value: float
) -> tuple[float, float, float, float]:
    """As `_poisson`, for a parameter's constraint and by the parameter."""
    if kind == GAUSSIAN:
        return precision * (value - measured) ** 2 / 2, precision * (value - measured), precision, precision
    if kind == POISSON:
        term, pull, curvature, information = _poisson(measured, precision * value, SHARP)
        return term, precision * pull, precision**2 * curvature, precision**2 * information
    return 0.0, 0.0, 0.0, 0.0


@kernel(_nrt=False)
def deviance(m: Layout, w: Scratch, theta: FloatArray, observed: FloatArray, corner: float) -> float:
    """χ². It also fills `pull`, `curvature` and `information`."""
    expect(m, w, theta)
    n_bins, total = len(w.expected), 0.0
    for b in range(n_bins):
        term, w.pull[b], w.curvature[b], w.information[b] = _poisson(observed[b], w.expected[b], corner)
        total += term
    for j in range(len(theta)):
        total += _constraint(m.constraint[j], m.precision[j], observed[n_bins + j], theta[j])[0]
    return 2 * total


@kernel(_nrt=False, forceinline=True)
def add_multiple(target: FloatArray, factor: float, source: FloatArray, first: int) -> None:
    """From the column `first` on. An unsigned index cannot count from the end, so the loop is vectorised."""
    for k in range(np.uint64(first), np.uint64(len(target))):
        target[k] += factor * source[k]


@kernel(_nrt=False)
def find_gradient(m: Layout, w: Scratch, theta: FloatArray, observed: FloatArray) -> None:
    """Fills `gradient` with ½ ∂χ²/∂θ, after `deviance`."""
    differentiate(m, w, theta)
    n_bins = len(w.expected)
    for j in range(len(theta)):
        w.gradient[j] = _constraint(m.constraint[j], m.precision[j], observed[n_bins + j], theta[j])[1]
    for b in range(n_bins):
        for k in range(w.jacobian.shape[1]):
            if m.parameter_at[b, k] != NONE:
                w.gradient[m.parameter_at[b, k]] += w.pull[b] * w.jacobian[b, k]


@kernel(_nrt=False)
def find_hessian(m: Layout, w: Scratch, theta: FloatArray, observed: FloatArray, exact: bool) -> None:
    """Fills `hessian`, after `find_gradient`. Unless `exact`, it is Fisher's information."""
    n_bins, width = w.jacobian.shape
    for j in range(len(theta)):
        for k in range(width):
            w.hessian[j, k] = 0.0
        terms = _constraint(m.constraint[j], m.precision[j], observed[n_bins + j], theta[j])
        w.hessian[j, m.column[j]] = terms[2] if exact else terms[3]
    for b in range(n_bins):
        weight, row = w.curvature[b] if exact else w.information[b], w.jacobian[b]
        for k in range(width):
            if weight * row[k] != 0:
                add_multiple(w.hessian[m.parameter_at[b, k]], weight * row[k], row, k)
    if exact:
        add_second_derivatives(m, w, theta)

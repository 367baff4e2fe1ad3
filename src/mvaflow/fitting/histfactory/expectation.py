"""The expected counts ν and their exact derivatives, compiled.

A cell expects Π f(θ) · Π γ · (nominal + Σ δ(α)): the factors of its sample, those of its bin, and its changes
of shape. The interpolations are pyhf's defaults, `code4` for a factor and `code4p` for a shape.
"""

import math
from typing import NamedTuple

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.compiled import kernel
from mvaflow.fitting.histfactory.layout import EXPONENTIAL, LINEAR, NONE, Layout

# A factor of 0 is taken as this, so that the product of the other factors is a quotient.
_TINY = 1e-60


class Scratch(NamedTuple):
    """One thread's working arrays. The compiled code allocates nothing."""

    expected: FloatArray
    """ν of each bin."""
    cells: FloatArray
    multiplier: FloatArray
    """Π f · Π γ of each cell."""
    slope: FloatArray
    """f′/f of each term."""
    bend: FloatArray
    """f″/f."""
    shape_pull: FloatArray
    """Σ ∂χ²/∂ν · multiplier · δ′/2 over the term's bins."""
    jacobian: FloatArray
    """∂ν/∂θ, by bin and column."""
    pull: FloatArray
    """½ ∂χ²/∂ν of each bin."""
    curvature: FloatArray
    """½ ∂²χ²/∂ν²."""
    information: FloatArray
    """Its expectation, 1/ν."""
    gradient: FloatArray
    hessian: FloatArray
    """The upper half of ½ ∂²χ²/∂θ², by parameter and column."""
    diagonal: FloatArray
    step: FloatArray
    trial: FloatArray
    ahead: FloatArray
    """The parameters during steps that may go uphill."""
    pinned: BoolArray


def new_scratch(layout: Layout) -> Scratch:
    (n_bins, width), p = layout.parameter_at.shape, len(layout.column)
    cells, terms = len(layout.nominal), len(layout.term_parameter)
    shapes = n_bins, cells, cells, *[terms] * 3, (n_bins, width), *[n_bins] * 3, p, (p, width), *[p] * 4
    return Scratch._make([*map(np.zeros, shapes), np.zeros(p, bool)])


@kernel(_nrt=False, forceinline=True)
def _off_zero(factor: float) -> float:
    return factor if abs(factor) > _TINY else _TINY


@kernel(_nrt=False, forceinline=True)
def _exponential(alpha: float, c: FloatArray) -> tuple[float, float, float]:
    """f, f′ and f″ of a normsys."""
    if abs(alpha) >= 1:
        rate = c[0] if alpha > 0 else c[1]
        f = math.exp(rate * alpha)
        return f, rate * f, rate * rate * f
    f, first, second = c[7], 0.0, 0.0
    for i in range(6, 0, -1):
        second = second * alpha + 2 * first
        first = first * alpha + f
        f = f * alpha + (c[i] if i > 1 else 1.0)
    return f, first, second


@kernel(_nrt=False, forceinline=True)
def _rounded_size(alpha: float) -> tuple[float, float, float]:
    """g, g′ and g″ in a histosys's δ = α·odd + g(α)·even. Beyond ±1, g is |α|."""
    if abs(alpha) >= 1:
        return abs(alpha), math.copysign(1.0, alpha), 0.0
    a2 = alpha * alpha
    return (
        a2 * (15 + a2 * (3 * a2 - 10)) / 8,
        alpha * (15 + a2 * (9 * a2 - 20)) / 4,
        (15 + a2 * (45 * a2 - 60)) / 4,
    )


@kernel(_nrt=False, forceinline=True)
def _shape(m: Layout, term: int, n_bins: int) -> tuple[FloatArray, FloatArray]:
    """The term's `odd` and `even`. A loop over slices from 0 needs no check for negative indices."""
    first = m.term_shape[term]
    return m.odd[first : first + n_bins], m.even[first : first + n_bins]


@kernel(_nrt=False)
def expect(m: Layout, w: Scratch, theta: FloatArray) -> None:
    """Fills `expected`, `cells`, `multiplier`, `slope` and `bend`."""
    for b in range(len(w.expected)):
        w.expected[b] = 0.0
    for s in range(len(m.first_bin)):
        start, end = m.first_cell[s], m.first_cell[s + 1]
        for c in range(start, end):
            w.cells[c] = m.nominal[c]
        product, cells = 1.0, w.cells[start:end]
        for t in range(m.first_term[s], m.first_term[s + 1]):
            value = theta[m.term_parameter[t]]
            f, first, second = 1.0, 0.0, 0.0
            if m.term_factor[t] == LINEAR:
                f, first = value, 1.0
            elif m.term_factor[t] == EXPONENTIAL:
                f, first, second = _exponential(value, m.term_coefficients[t])
            f = _off_zero(f)
            product *= f
            w.slope[t], w.bend[t] = first / f, second / f
            if m.term_shape[t] != NONE:
                size, (odd, even) = _rounded_size(value)[0], _shape(m, t, len(cells))
                for i in range(len(cells)):
                    cells[i] += value * odd[i] + size * even[i]
        for c in range(start, end):
            multiplier = product
            for k in range(m.cell_parameters.shape[1]):
                if m.cell_parameters[c, k] != NONE:
                    multiplier *= _off_zero(theta[m.cell_parameters[c, k]])
            w.multiplier[c] = multiplier
            w.cells[c] *= multiplier
            w.expected[m.first_bin[s] + c - start] += w.cells[c]


@kernel(_nrt=False)
def differentiate(m: Layout, w: Scratch, theta: FloatArray) -> None:
    """Fills `jacobian`, after `expect`."""
    for b in range(len(w.jacobian)):
        for k in range(w.jacobian.shape[1]):
            w.jacobian[b, k] = 0.0
    for s in range(len(m.first_bin)):
        start, end = m.first_cell[s], m.first_cell[s + 1]
        to_bin = m.first_bin[s] - start
        cells, multiplier = w.cells[start:end], w.multiplier[start:end]
        for t in range(m.first_term[s], m.first_term[s + 1]):
            j, slope = m.term_parameter[t], w.slope[t]
            column = w.jacobian[start + to_bin :, m.column[j]]
            if m.term_shape[t] == NONE:
                for i in range(len(cells)):
                    column[i] += cells[i] * slope
                continue
            size_slope, (odd, even) = _rounded_size(theta[j])[1], _shape(m, t, len(cells))
            for i in range(len(cells)):
                column[i] += cells[i] * slope + multiplier[i] * (odd[i] + size_slope * even[i])
        for c in range(start, end):
            for k in range(m.cell_parameters.shape[1]):
                j = m.cell_parameters[c, k]
                if j != NONE:
                    w.jacobian[c + to_bin, m.column[j]] += w.cells[c] / _off_zero(theta[j])


@kernel(_nrt=False, forceinline=True)
def _add(hessian: FloatArray, column: FloatArray, i: int, j: int, value: float) -> None:
    hessian[i if column[i] < column[j] else j, max(column[i], column[j])] += value


@kernel(_nrt=False)
def add_second_derivatives(m: Layout, w: Scratch, theta: FloatArray) -> None:
    """Adds Σ pull · ∂²ν/∂θ² over the bins to `hessian`, after `expect`."""
    for s in range(len(m.first_bin)):
        start, end = m.first_cell[s], m.first_cell[s + 1]
        cells, multiplier, factors = w.cells[start:end], w.multiplier[start:end], m.cell_parameters[start:end]
        pull, total = w.pull[m.first_bin[s] :], 0.0
        for c in range(len(cells)):
            pulled = pull[c] * cells[c]
            total += pulled
            for k in range(factors.shape[1]):
                i = factors[c, k]
                for other in range(k if i != NONE else 0):
                    j = factors[c, other]
                    _add(w.hessian, m.column, i, j, pulled / _off_zero(theta[i]) / _off_zero(theta[j]))
        for t in range(m.first_term[s], m.first_term[s + 1]):
            j, slope, has_shape = m.term_parameter[t], w.slope[t], m.term_shape[t] != NONE
            _, size_slope, size_bend = _rounded_size(theta[j])
            shape_pull, shape_bend, (odd, even) = 0.0, 0.0, _shape(m, t, len(cells))
            for c in range(len(cells)):
                shape = 0.0
                if has_shape:
                    shape = pull[c] * multiplier[c] * (odd[c] + size_slope * even[c])
                    shape_pull += shape
                    shape_bend += pull[c] * multiplier[c] * size_bend * even[c]
                for k in range(factors.shape[1]):
                    i = factors[c, k]
                    if i != NONE:
                        mixed = (pull[c] * cells[c] * slope + shape) / _off_zero(theta[i])
                        _add(w.hessian, m.column, i, j, mixed)
            w.shape_pull[t], column = shape_pull, m.column[j]
            w.hessian[j, column] += w.bend[t] * total + 2 * slope * shape_pull + shape_bend
            for u in range(m.first_term[s], t):
                mixed = w.slope[u] * (slope * total + shape_pull) + slope * w.shape_pull[u]
                w.hessian[m.term_parameter[u], column] += mixed

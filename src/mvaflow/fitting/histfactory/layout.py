"""A workspace as the flat arrays that the compiled code reads.

A *sample* is one process in one channel, and a *cell* is one of its bins. A *term* is all that one parameter
does to a whole sample: a factor, a change of shape, or both.

A parameter that acts on one bin alone is *local*. Its derivatives with those of other bins vanish, so a row
of the Jacobian or the Hessian needs columns only for one bin's local parameters, and then for the shared
ones. A fit's time then grows with the number of bins, and not with its cube.
"""

from typing import NamedTuple

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.fitting.histfactory.parameters import PER_BIN, Parameters
from mvaflow.fitting.histfactory.workspace import HistoSys, NormSys, Sample, Workspace
from mvaflow.memory import require_memory

NO_FACTOR, LINEAR, EXPONENTIAL = range(3)
NONE = -1


class Layout(NamedTuple):
    first_bin: IntArray
    """Of each sample."""
    first_cell: IntArray
    """Of each sample, and then the number of cells; `first_term` is alike."""
    first_term: IntArray
    nominal: FloatArray
    cell_parameters: IntArray
    """The parameters that multiply each cell, filled up with NONE."""
    term_parameter: IntArray
    """They rise within a sample."""
    term_factor: IntArray
    term_coefficients: FloatArray
    """For an exponential factor: ln hi, −ln lo, and the coefficients of α to α⁶."""
    term_shape: IntArray
    """Where the term's bins start in `odd` and `even`, or NONE."""
    odd: FloatArray
    """(hi − lo)/2."""
    even: FloatArray
    """(hi + lo)/2 − nominal."""
    constraint: IntArray
    precision: FloatArray
    column: IntArray
    """Of each parameter."""
    home: IntArray
    """The bin of a local parameter; 0 for the others."""
    parameter_at: IntArray
    """By bin and column, or NONE."""
    order: IntArray
    """The local parameters, and then the shared ones."""


def lay_out(workspace: Workspace, parameters: Parameters) -> Layout:
    first_bin, first_cell, first_term, n_bins = [], [0], [0], 0
    nominal: list[float] = []
    cells: list[list[int]] = []
    terms: list[tuple[int, int, int]] = []
    factors: list[tuple[float, float]] = []
    shapes: tuple[list[float], ...] = [], [], []
    bins_of: list[set[int]] = [set() for _ in parameters.names]
    for channel in workspace.channels:
        for sample in channel.samples:
            firsts = [parameters.first[each.name, channel.name] for each in sample.modifiers]
            per_bin = [j for j in firsts if parameters.kinds[j] in PER_BIN]
            for i in range(channel.n_bins):
                cells.append([j + i for j in per_bin])
                for j in cells[-1]:
                    bins_of[j].add(n_bins + i)
            for j, (factor, hi, lo, shape) in sorted(_terms(sample, firsts).items()):
                terms.append((j, factor, len(shapes[0]) if shape else NONE))
                factors.append((hi, lo))
                if shape:
                    for flat, values in zip(
                        shapes, (shape.data.hi_data, shape.data.lo_data, sample.data), strict=True
                    ):
                        flat += values
            nominal += sample.data
            first_bin.append(n_bins)
            first_cell.append(len(nominal))
            first_term.append(len(terms))
        n_bins += channel.n_bins
    depth = max(map(len, cells))
    up, down, centre = np.array(shapes, float)
    term_parameter, term_factor, term_shape = np.array(terms).T.copy()
    return Layout(
        np.array(first_bin),
        np.array(first_cell),
        np.array(first_term),
        np.array(nominal),
        np.array([cell + [NONE] * (depth - len(cell)) for cell in cells], np.int64),
        term_parameter,
        term_factor,
        _coefficients(*np.array(factors).T),
        term_shape,
        (up - down) / 2,
        (up + down) / 2 - centre,
        parameters.constraint,
        parameters.precision,
        *_columns(bins_of, n_bins),
    )


def _terms(sample: Sample, parameters: list[int]) -> dict[int, tuple[int, float, float, HistoSys | None]]:
    """By parameter: the sort of factor, its values at ±1, and the shape. What changes nothing is left out."""
    terms: dict[int, tuple[int, float, float, HistoSys | None]] = {}
    for j, modifier in zip(parameters, sample.modifiers, strict=True):
        factor, hi, lo, shape = terms.get(j, (NO_FACTOR, 1.0, 1.0, None))
        if isinstance(modifier, NormSys):
            if not modifier.data.hi == modifier.data.lo == 1:
                terms[j] = EXPONENTIAL, modifier.data.hi, modifier.data.lo, shape
        elif isinstance(modifier, HistoSys):
            if not modifier.data.hi_data == modifier.data.lo_data == sample.data:
                terms[j] = factor, hi, lo, modifier
        elif modifier.type not in PER_BIN:
            terms[j] = LINEAR, hi, lo, shape
    return terms


def _coefficients(hi: FloatArray, lo: FloatArray) -> FloatArray:
    """The polynomial 1 + Σ aᵢαⁱ meets hi^α at 1 and lo^−α at −1 in value, slope and curvature."""
    powers = np.arange(1, 7)
    conditions, wanted = [], []
    for end, value in (1.0, hi), (-1.0, lo):
        rate = end * np.log(value)
        conditions += [end**powers, powers * end ** (powers - 1), powers * (powers - 1) * end**powers]
        wanted += [value - 1, value * rate, value * rate**2]
    polynomial = np.einsum("ij,jt->ti", np.linalg.inv(conditions), wanted)
    return np.ascontiguousarray(np.column_stack([np.log(hi), -np.log(lo), polynomial]))


def _columns(bins_of: list[set[int]], n_bins: int) -> tuple[IntArray, IntArray, IntArray, IntArray]:
    """`column`, `home`, `parameter_at` and `order`, from the bins that each per-bin parameter acts on."""
    column, home = np.zeros((2, len(bins_of)), np.int64)
    local = [j for j, bins in enumerate(bins_of) if len(bins) == 1]
    shared = [j for j, bins in enumerate(bins_of) if len(bins) != 1]
    # The covariance and the Jacobian that it comes from are the largest arrays.
    require_memory(
        48 * len(bins_of) * (len(bins_of) + n_bins),
        f"A fit of {len(bins_of):,} parameters in {n_bins:,} bins",
        "Use fewer bins.",
    )
    taken = np.zeros(n_bins, np.int64)
    for j in local:
        (home[j],) = bins_of[j]
        column[j] = taken[home[j]]
        taken[home[j]] += 1
    column[shared] = taken.max() + np.arange(len(shared))
    parameter_at = np.full((n_bins, taken.max() + len(shared)), NONE)
    parameter_at[home[local], column[local]] = local
    parameter_at[:, column[shared]] = shared
    return column, home, parameter_at, np.array(local + shared)

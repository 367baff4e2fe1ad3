"""Fits of a density to the counts of a histogram, by the Poisson likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mvaflow.arrays import FloatArray, as_floats
from mvaflow.errors import InputError
from mvaflow.fitting.checks import check_length, check_list, check_numbers
from mvaflow.fitting.curves.checks import check_edges, histogram_variable
from mvaflow.fitting.curves.poisson import Poisson
from mvaflow.fitting.curves.result import CurveFitResult
from mvaflow.fitting.curves.setup import CurveSetup
from mvaflow.fitting.curves.shape_starts import Spectrum
from mvaflow.fitting.curves.weighted_counts import scale_and_offset
from mvaflow.formulas.shapes import NODES, WEIGHTS, integrated, parse_model

# The pieces into which a bin is cut for the quadrature, until more would move the fit by less than 0.01σ.
_PIECES = (1, 8, 64, 512)
_ACCURATE = 1e-4


@np.errstate(all="ignore")
def fit_histogram(
    model: str,
    edges: ArrayLike,
    counts: ArrayLike,
    variances: ArrayLike | None = None,
    *,
    absolute: ArrayLike | None = None,
    variable: str | None = None,
    start: Mapping[str, float] | None = None,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Sequence[float | None]] | None = None,
    constraints: Mapping[str, tuple[float, float]] | None = None,
    derived: Mapping[str, str] | None = None,
) -> CurveFitResult:
    """Maximises the Poisson likelihood of `counts`, each of which expects the model's integral over its bin.

    The model is a number of events per unit of its `variable`, which by default is that of its shapes, or x.
    For weighted events, `counts` is Σw and `variances` is Σw²; `absolute`, Σ|w|, helps if some are negative.
    The other options are those of `fit_curve`.
    """
    edges, counts = as_floats(edges), as_floats(counts)
    check_list("counts", counts)
    check_length("edges", edges, len(counts) + 1, "edges of the bins")
    check_edges("edges", edges.tolist())
    labels = [f"bin {i + 1} ({edges[i]:g} to {edges[i + 1]:g})" for i in range(len(counts))]
    sums = {"counts": counts, "variances": variances, "absolute": absolute}
    given = {key: as_floats(each) for key, each in sums.items() if each is not None}
    for key, each in given.items():
        check_length(key, each, len(counts), "bins")
        check_numbers(key, each, labels)
    if not counts.sum() > 0:
        raise InputError(
            f"the histogram holds {counts.sum():g} events between {edges[0]:g} and {edges[-1]:g}"
        )
    scale, offset = scale_and_offset(counts, given.get("variances"), given.get("absolute"), labels)
    variable = variable or histogram_variable(parse_model(model), None)
    centres, widths, ends = (edges[1:] + edges[:-1]) / 2, np.diff(edges), (edges[0], edges[-1])
    spectrum = Spectrum.of(centres, counts / widths, scale * (np.abs(counts) + offset + scale) / widths**2)
    predictors = {variable: centres} if variable in parse_model(model).names else {}
    options = start, fixed, bounds, constraints, derived
    setup = CurveSetup.of_points(model, predictors, *options, {variable: spectrum}, {variable: ends})
    binned = integrated(setup.shaped, variable, ends)
    for pieces in _PIECES:
        columns = {variable: edges[:, None], **(_quadrature(edges, pieces) if NODES in binned.names else {})}
        fields = replace(setup, model=binned).fields(columns, counts)
        problem = Poisson(**fields, scale=scale[:, None], offset=offset[:, None])
        _require_yield(problem, setup.start, counts.sum())
        lowest = setup.lowest(problem)
        values = problem.values(lowest.minimum.theta)
        curve, *gradient = (
            np.broadcast_to(g, (len(counts), 1))[:, 0] for g in problem.curve_and_gradient(values)
        )
        finer = binned.evaluate(values | _quadrature(edges, 3 * pieces))[:, 0]
        if np.sum((finer - curve) ** 2 / (scale * (np.abs(curve) + offset + 1e-3 * scale))) < _ACCURATE:
            break
    else:
        raise InputError("the model changes too sharply within a bin to be integrated; use narrower bins")
    if np.ptp(scale) > 1e-9 * scale[0] or offset.any():
        terms = np.array([widths, curve, *np.array(gradient)[problem.linear]])
        scale, offset = scale_and_offset(counts, given.get("variances"), given.get("absolute"), labels, terms)
        lowest = setup.lowest(replace(problem, scale=scale[:, None], offset=offset[:, None]), lowest)
    return setup.result(lowest, labels)


def _require_yield(problem: Poisson, start: Mapping[str, float], total: float) -> None:
    """Without a yield, each shape in a sum expects one event, whatever its parameters are."""
    theta = np.array([[start.get(name, 0.37)] for name in problem.names]) * np.array([1, 1 + 1e-3])
    areas = problem.model.evaluate(problem.values(theta)).sum(axis=0)
    for area in range(1, 6):
        if np.allclose(areas, area, rtol=1e-9) and total > 2 * area**2:
            raise InputError(
                f"the model has an area of {area}, but the histogram holds {total:g} events. Multiply "
                f"{'it' if area == 1 else 'each shape'} by a yield, as in n*gauss(x, mu, sigma)"
            )


def _quadrature(edges: FloatArray, pieces: int) -> dict[str, FloatArray]:
    nodes, weights = gauss_legendre(pieces)
    widths = np.diff(edges)[:, None]
    return {NODES: edges[:-1, None] + nodes[:, None, None] * widths, WEIGHTS: weights[:, None, None] * widths}


def gauss_legendre(pieces: int) -> tuple[FloatArray, FloatArray]:
    """Nodes and weights for the range from 0 to 1, with five in each of its equal pieces."""
    nodes, weights = np.polynomial.legendre.leggauss(5)
    return (np.arange(pieces)[:, None] + (nodes + 1) / 2).ravel() / pieces, np.tile(
        weights, pieces
    ) / pieces / 2

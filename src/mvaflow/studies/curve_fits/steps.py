"""The step that fits a curve."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.fitting.curves.histograms import fit_histogram
from mvaflow.fitting.curves.points import fit_curve
from mvaflow.fitting.curves.result import CurveFitResult
from mvaflow.formulas import quote
from mvaflow.formulas.shapes import components, parse_model, with_densities
from mvaflow.jsonfiles import write_json, written_fields
from mvaflow.pipeline.job import Job
from mvaflow.studies.curve_fits.data_options import CurveData
from mvaflow.studies.curve_fits.histogram_options import Histogram
from mvaflow.studies.curve_fits.options import CurveFit
from mvaflow.studies.curve_fits.points import read_points
from mvaflow.studies.curve_fits.summary import (
    Contour,
    FittedCurve,
    FittedHistogram,
    FittedPoints,
    HistogramSummary,
    PairContours,
    Summary,
)

# Δχ² of the contour whose tangents give the intervals, and of those that hold two parameters at 68% and 95%.
_RISES = (1.0, 2.2957, 5.9915)
_MOST_CONTOURS = 6
_MOST_POINTS_IN_SUMMARY = 10_000

_Fitted = tuple[CurveFitResult, FittedPoints, dict[str, Any]]
"""The result, what is drawn, and the fields of the summary that depend on the kind of data."""


def run_curve_fit(job: Job) -> None:
    study = CurveFit.model_validate(job.options)
    options = {
        **{key: getattr(study, key) for key in ("start", "fixed", "bounds", "derived")},
        "constraints": {name: (c.value, c.error) for name, c in study.constraints.items()},
    }
    if study.histogram is not None:
        result, curve, particulars = _fit_histogram(study, study.histogram, options, job)
    else:
        assert study.data is not None
        result, curve, particulars = _fit_points(study, study.data, options, job)
    numbers = result.public_fields()
    if len(result.pulls) > _MOST_POINTS_IN_SUMMARY:
        numbers.update(pulls=None, sigma=None)
    toys = result.toys(study.toys, job.seed, job.threads).record() if study.toys else None
    summary = Summary(**numbers, **particulars, n_points=len(result.pulls), toys=toys)
    write_json(job.output / "summary.json", summary)
    np.savez(job.output / "curve.npz", **written_fields(curve))
    write_json(job.output / "contours.json", _contours(result))


def _fit_points(study: CurveFit, data: CurveData, options: Mapping[str, Any], job: Job) -> _Fitted:
    if data.yields:
        from mvaflow.studies.curve_fits.yields import from_yields

        points = from_yields(study, data, job)
    else:
        points = read_points(study, data, job)
    columns = points.columns
    predictors, x_errors = study.roles(data, columns)
    result = fit_curve(
        study.model,
        predictors,
        columns["y"],
        points.sigma_at or columns.get("sigma"),
        covariance=data.covariance,
        sources=points.sources,
        sigma_x=x_errors,
        **options,
    )
    particulars = {
        "predictors": list(predictors),
        "empty_bins_kept": points.empty_bins_kept,
        "table_remarks": points.table_remarks,
    }
    return result, _curve(result, columns["y"], predictors, x_errors), particulars


def _fit_histogram(study: CurveFit, histogram: Histogram, options: Mapping[str, Any], job: Job) -> _Fitted:
    # Plain fits stay quick without the readers and the models.
    from mvaflow.models.storage import save_model
    from mvaflow.studies.curve_fits.counts import read_counts, refuse_empty_ends
    from mvaflow.studies.curve_fits.sweights import sweight_model

    filled, variable = read_counts(histogram, job), study.variable(histogram)
    edges, counts, variances = filled.edges, filled.counts, filled.variances
    result = fit_histogram(
        study.model, edges, counts, variances, absolute=filled.absolute, variable=variable, **options
    )
    refuse_empty_ends(filled, variable, lambda x: result.predict({variable: x})[0])
    values = {name: parameter.value for name, parameter in result.parameters.items() if not parameter.derived}
    if study.model_names():
        stored = sweight_model(
            study.model, variable, histogram.of or quote(variable), edges, values, histogram.for_each
        )
        save_model(job.output / "model", stored)
    grid = np.linspace(edges[0], edges[-1], 1000)
    terms = {
        name: with_densities(term, {variable: (edges[0], edges[-1])}).evaluate(values | {variable: grid})
        for name, term in components(parse_model(study.model)).items()
    }
    density, band = result.predict({variable: grid})
    curve = FittedHistogram(
        y=counts,
        sigma=result.sigma,
        fitted=result.expected(),
        pull=result.pulls,
        x=(edges[1:] + edges[:-1]) / 2,
        grid=grid,
        curve=density,
        band=band,
        logarithmic=np.array(False),
        edges=edges,
        variances=variances,
        components=np.array(np.broadcast_arrays(grid, *terms.values())[1:]),
    )
    summary = HistogramSummary(
        counts.sum(), bool((counts != variances).any()), filled.n_missing, list(terms), filled.inflation
    )
    return result, curve, {"predictors": [variable], "histogram": summary}


def _curve(
    result: CurveFitResult,
    y: FloatArray,
    predictors: Mapping[str, FloatArray],
    x_errors: Mapping[str, FloatArray],
) -> FittedPoints:
    """The points with their fitted values and pulls; for one predictor also the curve and its band."""
    fitted = np.broadcast_to(result.predict(predictors)[0], y.shape)
    points = y, result.sigma, fitted, result.pulls
    if len(predictors) != 1:
        return FittedPoints(*points)
    ((name, x),) = predictors.items()
    logarithmic = 0 < 1000 * x.min() <= x.max() and np.median(x) < x.max() / 10
    grid = (np.geomspace if logarithmic else np.linspace)(x.min(), x.max(), 500)
    curve, band = result.predict({name: grid})
    return FittedCurve(*points, x, grid, curve, band, np.array(logarithmic), x_errors.get(name))


def _contours(result: CurveFitResult) -> list[PairContours]:
    """Contours of the most strongly correlated pairs of parameters."""
    names, correlation = list(result.parameters), result.correlation
    own = [i for i, parameter in enumerate(result.parameters.values()) if not parameter.derived]
    pairs = [pair for pair in combinations(own, 2) if np.isfinite(correlation[pair])]
    strongest = sorted(sorted(pairs, key=lambda pair: -abs(correlation[pair]))[:_MOST_CONTOURS])
    wanted = [(names[i], names[j], rise) for i, j in strongest for rise in _RISES]
    polygons = iter(result.contours(wanted, n_slices=31 if len(result.pulls) <= 100 else 15))
    return [
        PairContours((names[i], names[j]), [Contour(rise, next(polygons)) for rise in _RISES])
        for i, j in strongest
    ]

"""The fit of σ/E = a/√E ⊕ b/E ⊕ c to a regressor's resolution in bins of the true energy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.fitting.curves.points import fit_curve
from mvaflow.fitting.curves.result import CurveFitResult
from mvaflow.fitting.records import Parameter
from mvaflow.metrics.residuals import Bin
from mvaflow.metrics.weighted import mean
from mvaflow.studies.regression.correction import CorrectedResolution
from mvaflow.studies.regression.summary import EnergyFit, NoEnergyFit, ResolutionCurve

_MODEL = "sqrt(a^2*u + b^2*v + c^2)"
"""A bin's variance is the mean of its events', so u is its mean of 1/E and v its mean of 1/E²."""
_FEWEST_BINS = 4
_ROUGHEST = 0.25
"""With a larger relative error, a bin's slope is so uncertain that its error is not Gaussian."""
_NEEDED = 4.0
"""The fall in χ² that shows a term b."""
_POOR_FIT = 0.01


def fit_resolution(
    energy: FloatArray, bins: Sequence[Bin], corrected: CorrectedResolution, above_threshold: bool = False
) -> EnergyFit | NoEnergyFit:
    """The fit to the corrected resolution, with its curve; or why there is none.

    Over a narrow range of energies, b and c together mimic a. So the values are those without b, unless
    the bins need it. Bins that do not need it may still allow a large one, which the errors include.
    Above a threshold, the lever arm lies in the spectrum's sparse tail, where a regressor may fail.
    """
    value, error = np.array([(found.value, found.error) for found in corrected.bins]).reshape(-1, 2).T
    used = np.flatnonzero((error > 0) & (error < _ROUGHEST * value))
    if len(used) < _FEWEST_BINS:
        return NoEnergyFit(f"it needs {_FEWEST_BINS} bins with a well-known resolution, and has {len(used)}")
    cells, covariance = [bins[k] for k in used.tolist()], corrected.covariance[np.ix_(used, used)]
    u, v = (
        np.array([mean(energy[cell.rows] ** power, cell.sampling.weight).value for cell in cells])
        for power in (-1.0, -2.0)
    )
    third = float(np.median(value[used])) / np.sqrt(3)
    starts = {"a": third / np.sqrt(np.median(u)), "b": third / np.sqrt(np.median(v)), "c": third}

    def fit_terms(**fixed: float) -> CurveFitResult:
        start = {term: guess for term, guess in starts.items() if term not in fixed}
        limits = dict.fromkeys(start, (0, None))
        x = {"u": u, "v": v}
        return fit_curve(
            _MODEL, x, value[used], covariance=covariance, start=start, fixed=fixed, bounds=limits
        )

    try:
        free, held = fit_terms(), fit_terms(b=0.0)
    except InputError as failure:
        return NoEnergyFit(str(failure).rstrip("."))
    fit = free if held.chi2 - free.chi2 > _NEEDED else held
    a = fit.parameters["a"]
    poor = fit.p_value is not None and fit.p_value < _POOR_FIT
    if above_threshold and poor and not a.low > 0 and a.value < a.high / 2:
        return NoEnergyFit(
            f"the form does not describe the bins (p = {fit.p_value:.1g}), which forces a to 0"
        )
    grid = np.geomspace(cells[0].centre, cells[-1].centre, 40)
    curve = ResolutionCurve(grid, fit.predict({"u": 1 / grid, "v": 1 / grid**2})[0])
    if fit is free:
        return EnergyFit(fit.parameters, fit.covariance, fit.chi2, fit.ndf, fit.p_value, curve)
    terms = {term: _widened(held.parameters[term], free.parameters[term]) for term in starts}
    # The terms are correlated as their squares are, whose derivatives do not vanish at zero.
    slopes = np.column_stack([u, v, np.ones(len(u))]) / value[used, None]
    squares = np.linalg.inv(slopes.T @ np.linalg.solve(covariance, slopes))
    scale = np.array([term.error for term in terms.values()]) / np.sqrt(squares.diagonal())
    return EnergyFit(terms, squares * np.outer(scale, scale), fit.chi2, fit.ndf, fit.p_value, curve)


def _widened(held: Parameter, free: Parameter) -> Parameter:
    """The value without b, in an interval that holds those of both fits. The error reaches its far end."""
    low, high = float(np.fmin(held.low, free.low)), float(np.fmax(held.high, free.high))
    error = max(held.value - low, high - held.value)
    at_bound = "lower" if held.fixed else held.at_bound
    return replace(held, error=error, low=low, high=high, at_bound=at_bound, fixed=False)

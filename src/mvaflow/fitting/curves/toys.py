"""Pseudo-experiments of a curve fit."""

from collections.abc import Mapping

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.fitting.algebra import dot, inverse, row_norms
from mvaflow.fitting.curves.problem import CurveProblem
from mvaflow.fitting.derived import DerivedProfile, value_and_gradient
from mvaflow.fitting.descent import Minima, descend
from mvaflow.fitting.profiles import Profiler
from mvaflow.fitting.toys import ToyFits
from mvaflow.formulas import Formula

_MAX_REWEIGHTINGS = 30


def fit_toys(
    profiler: Profiler, reported: Mapping[str, Formula], observed: FloatArray, estimated: bool, profile: bool
) -> ToyFits:
    """Fits each column of `observed` from the true parameters, which are those of `profiler`."""
    problem, truth, scale = profiler.problem, profiler.theta, profiler.errors
    assert isinstance(problem, CurveProblem)
    fits, observed, settled = _descend(problem, truth, scale, observed)
    converged = settled & fits.is_proper
    variance = fits.chi2 / problem.ndf if estimated else 1
    root = inverse(fits.upper)
    root = np.where(fits.at_bound.any(axis=0), root, problem.root(fits.theta, observed, root))
    deviations, errors, covers = [], [], []
    for name, formula in reported.items():
        if formula.column == name:
            j = problem.names.index(name)
            deviations.append(fits.theta[j] - truth[j])
            errors.append(np.where(fits.at_bound[j], np.nan, row_norms(root)[j]))
            if profile:
                held = np.arange(len(truth))[:, None] == j
                chi2 = descend(problem, truth, scale, observed=observed, held=held, tolerance=1e-3).chi2
                covers.append(chi2 <= fits.chi2 + variance)
        else:
            derived, rows = (
                DerivedProfile(profiler, formula),
                value_and_gradient(problem, formula, fits.theta),
            )
            deviations.append(rows[0] - derived.value)
            errors.append(np.linalg.norm(dot(rows[1:, None], root), axis=0))
            converged &= np.isfinite(rows[0])
            if profile:
                covers.append(derived.covers(observed, fits.chi2 + variance))
    return ToyFits(
        np.array(deviations),
        np.array(errors) * np.sqrt(variance),
        np.where(converged, fits.chi2, np.nan),
        np.array(covers) if profile else None,
    )


def _descend(
    problem: CurveProblem, truth: FloatArray, scale: FloatArray, observed: FloatArray
) -> tuple[Minima, FloatArray, BoolArray]:
    """The minima, the data with the errors that each ended with, and whether those errors have settled."""
    fits, settled = descend(problem, truth, scale, observed=observed), np.ones(observed.shape[1], bool)
    for _ in range(_MAX_REWEIGHTINGS):
        if (reweighted := problem.with_errors_at(fits.theta, observed)) is None:
            break
        before, observed = fits.theta, reweighted
        fits = descend(problem, before, scale, observed=observed)
        settled = ~(np.abs(fits.theta - before) > 1e-3 * scale).any(axis=0)
        if settled.all():
            break
    return fits, observed, settled

"""Fits of a formula to points."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from mvaflow.arrays import FloatArray, as_floats
from mvaflow.fitting.covariance import Covariance
from mvaflow.fitting.curves.checks import check_curve_data, check_curve_errors, check_edges
from mvaflow.fitting.curves.chi_square import ChiSquare, CovarianceAt
from mvaflow.fitting.curves.point_errors import are_counts, covariance_at_values, first_errors, resemblance
from mvaflow.fitting.curves.poisson import Poisson
from mvaflow.fitting.curves.result import CurveFitResult
from mvaflow.fitting.curves.setup import CurveSetup
from mvaflow.fitting.curves.shape_starts import Spectrum
from mvaflow.fitting.curves.sources import all_sources, with_breakdown
from mvaflow.fitting.sources import ErrorSources, Source
from mvaflow.formulas import parse
from mvaflow.formulas.shapes import parse_model, shapes_in

SigmaAt = Callable[[FloatArray], FloatArray]
"""From the true values of y (points × problems) to their errors."""


@np.errstate(all="ignore")
def fit_curve(
    model: str,
    x: Mapping[str, ArrayLike] | ArrayLike,
    y: ArrayLike,
    sigma: ArrayLike | str | SigmaAt | None = None,
    *,
    covariance: ArrayLike | CovarianceAt | None = None,
    sources: Mapping[str, Source] | None = None,
    sigma_x: Mapping[str, ArrayLike] | ArrayLike | None = None,
    start: Mapping[str, float] | None = None,
    fixed: Mapping[str, float] | None = None,
    bounds: Mapping[str, Sequence[float | None]] | None = None,
    constraints: Mapping[str, tuple[float, float]] | None = None,
    derived: Mapping[str, str] | None = None,
) -> CurveFitResult:
    """Minimises χ² = rᵀV⁻¹r, with r = y − model(x; θ). The covariance of the estimates is (JᵀV⁻¹J)⁻¹.

    `x` and `sigma_x` map predictors to their values and errors; a bare array is the predictor 'x'. The
    model's other names are its parameters. `sigma` or `covariance` is absolute; with neither, the errors are
    estimated as √(RSS/ndf) and there is no p-value. `start` is needed where the model is not linear. `bounds`
    are (lower, upper), with None for an open side, `constraints` are Gaussian (value, error), and `derived`
    are formulas of the parameters.

    `sigma` may be a formula, in which y is the true value, and either may be a function of the true values.
    They are then evaluated at the fitted curve. 'sqrt(y)' on counts gives the Poisson likelihood fit.
    Named `sources` add to either, or replace them.
    """
    y = as_floats(y)
    predictors, x_errors = _by_name(x), _by_name(sigma_x)
    follows = isinstance(sigma, str) or callable(sigma) or callable(covariance)
    has_sigma = sigma is not None or (bool(sources) and covariance is None)
    check_curve_errors(has_sigma, covariance is not None, bool(x_errors), bool(constraints))
    # Errors that follow the curve are checked where they are evaluated.
    numbers = 1.0 if follows or (has_sigma and sigma is None) else None if sigma is None else as_floats(sigma)
    labels = check_curve_data(y, predictors, numbers, None if follows else covariance, x_errors, False)
    columns = {name: values[:, None] for name, values in predictors.items()}
    in_shapes = {call.args[0].value for call in shapes_in(parse_model(model))}
    shaped = {name: values for name, values in predictors.items() if name in in_shapes}
    ranges = {name: (values.min(), values.max()) for name, values in shaped.items()}
    for name, ends in ranges.items():
        check_edges(f"the least and the greatest {name}, between which shapes have unit area,", ends)
    spectra = {name: Spectrum.of(values, y, np.ones(len(y))) for name, values in shaped.items()}
    setup = CurveSetup.of_points(
        model, predictors, start, fixed, bounds, constraints, derived, spectra, ranges
    )
    if isinstance(sigma, str):
        sigma = _from_formula(sigma, columns)
    named = ErrorSources.build(all_sources(sources, sigma, covariance), y, labels) if sources else None
    if named and named.varies:
        sigma, covariance, follows = None, named.at, True
    if callable(sigma) and not x_errors and are_counts(y, sigma):
        counts = Poisson(**setup.fields(columns, y), scale=np.ones((len(y), 1)), offset=np.zeros((len(y), 1)))
        return setup.fit(counts, labels)
    covariance_at = covariance_at_values(sigma) if callable(sigma) else None
    covariance_at = covariance if callable(covariance) else covariance_at
    if covariance_at is not None:
        y_errors = first_errors(covariance_at, y, labels)
    elif named:
        y_errors = named.covariance(y[:, None])
    elif covariance is not None:
        y_errors = Covariance.from_matrix(as_floats(covariance), "covariance", labels)
    else:
        y_errors = Covariance(np.broadcast_to(1.0 if numbers is None else numbers, y.shape))
    problem = ChiSquare(
        **setup.fields(columns, y, *(predictors[name] for name in x_errors)),
        y_errors=y_errors,
        x_errors={name: np.broadcast_to(errors, y.shape)[:, None] for name, errors in x_errors.items()},
        covariance_at=covariance_at,
        draw_noise=named.draw if named and named.is_asymmetric else None,
    )
    errors_known = has_sigma or covariance is not None
    suspect = resemblance(y, y_errors) if errors_known and not follows else None
    result = setup.fit(problem, labels, errors_known, suspect)
    return with_breakdown(result, named) if named else result


def _by_name(columns: Mapping[str, ArrayLike] | ArrayLike | None) -> dict[str, FloatArray]:
    if columns is None:
        return {}
    named = columns if isinstance(columns, Mapping) else {"x": columns}
    return {name: as_floats(column) for name, column in named.items()}


def _from_formula(text: str, columns: Mapping[str, FloatArray]) -> SigmaAt:
    formula = parse(text)
    formula.require(["y", *columns])
    return lambda true: formula.evaluate({**columns, "y": true})

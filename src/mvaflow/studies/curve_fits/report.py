"""The report of a curve fit."""

import math
from collections.abc import Iterator, Mapping

from mvaflow.fitting.records import Parameter
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Cell, Figures, Part, Section, Table, decimal
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_number, pdg_round
from mvaflow.studies.curve_fits.options import CurveFit
from mvaflow.studies.curve_fits.summary import FittedCurve, Summary, fitted_points
from mvaflow.studies.shared.fits.report import (
    MOST_ROWS,
    answer,
    correlation_table,
    goodness_remarks,
    in_scale_of,
    name_and_unit,
    pull_remarks,
    stated,
    toy_parts,
    toy_remarks,
)
from mvaflow.studies.shared.fits.source_report import source_notes
from mvaflow.wording import listed

Results = StudyResults[CurveFit, Summary]

_BIASED = {
    "counts": "the roots of the measured counts, which biases the fit. Write 'sigma: sqrt(y)' instead",
    "relative": "a fixed share of each measured value, which biases the fit. Write that as 'sigma: 0.1*y'",
    "normalisation": "a common share of the measured values, which biases the fit. Use a relative source",
}


def section(results: Results) -> Section:
    summary = results.summary
    free = {name: parameter for name, parameter in summary.parameters.items() if not parameter.fixed}
    statements = [
        stated(results, name, _one_sided(parameter) if parameter.at_bound else None)
        for name, parameter in free.items()
    ]
    parts = [
        Part(
            "The fit",
            [
                _description(results),
                Figures(["fit", "contours"]),
                *correlation_table(results),
                *_other_minima(results),
            ],
        )
    ]
    if summary.source_kinds or summary.breakdown:
        parts.append(
            Part("Sources of uncertainty", [*source_notes(summary.source_kinds), *_breakdown(results)])
        )
    if summary.n_points <= MOST_ROWS:
        parts.append(Part("Points", [_points(results)], folded=True))
    return Section(
        answer=answer(statements, summary),
        headline=_parameters(results),
        attention=[*_remarks(results, free), *toy_remarks(results)],
        parts=parts + toy_parts(results),
    )


def _description(results: Results) -> str:
    summary = results.summary
    text = f"The model y = {results.options.model} was fitted to {summary.n_points:,} points"
    text += f", as a function of {listed(summary.predictors)}." if summary.predictors else "."
    if histogram := summary.histogram:
        text = (
            f"The density {results.options.model} was integrated over each of {summary.n_points:,} bins of "
            f"{summary.predictors[0]}, and fitted to their {histogram.total:,.6g} events."
        )
        text += " The events have weights, so each bin is taken as a scaled count." * histogram.weighted
        if results.options.model_names():
            text += " The model 'sweights' gives events their sWeight for each yield."
    if summary.objective == "poisson":
        text += " The fit maximises the Poisson likelihood, and χ² is −2 ln of the likelihood ratio."
    if summary.errors_follow_curve:
        text += " The errors depend on the true values, and were evaluated at the fitted curve."
    if summary.toys:
        text += " Each pseudo-experiment starts at the true values, and does not search for a lower minimum."
    if summary.residual_sd is not None:
        text += (
            " No errors were given, so each point has the error √(RSS/ndf) = "
            f"{format_number(summary.residual_sd)}, from the residual sum of squares RSS = "
            f"{format_number(summary.chi2)}."
        )
    return text


def _ends(parameter: Parameter) -> list[str]:
    """The ends of the profile interval, to the second digit of their distance."""
    ends = [parameter.low, parameter.high]
    distances = [abs(end - parameter.value) for end in ends if not math.isnan(end) and end != parameter.value]
    size = min(distances, default=abs(parameter.value) or 1.0)

    def text(end: float) -> str:
        if math.isnan(end):
            return "open"
        value, _, exponent = pdg_round(end, 10.0 ** math.floor(math.log10(size)))
        return f"{value}e{exponent}" if exponent and end else value if end else "0"

    return [text(end) for end in ends]


def _one_sided(parameter: Parameter) -> str:
    low, high = _ends(parameter)
    reach = f"up to {high}" if parameter.at_bound == "lower" else f"down to {low}"
    return f"{parameter.value:g} (at its bound; {reach})"


def _parameters(results: Results) -> Table:
    def note(name: str, parameter: Parameter) -> str:
        if parameter.at_bound:
            return f"at its {parameter.at_bound} bound"
        if parameter.derived:
            return "derived"
        return "fixed" if parameter.fixed else "constrained" if name in results.options.constraints else ""

    rows: list[list[Cell]] = [
        [
            results.label(name),
            parameter.value if parameter.at_bound else parameter,
            " to ".join(_ends(parameter)) if parameter.error > 0 else None,
            note(name, parameter),
        ]
        for name, parameter in results.summary.parameters.items()
    ]
    width = 4 if any(row[3] for row in rows) else 3
    caption = (
        "The estimates, with their parabolic errors. The profile interval ends where χ², minimised over the "
        "other parameters, has risen by 1, or at a bound."
    )
    columns = ["Parameter", "Estimate", "Profile interval", "Note"]
    return Table("parameters", caption, columns[:width], [row[:width] for row in rows])


def _breakdown(results: Results) -> list[Table]:
    breakdown, parameters = results.summary.breakdown, results.summary.parameters
    if not breakdown:
        return []
    rows: list[list[Cell]] = [
        [
            name_and_unit(results, source)[0],
            *(in_scale_of(e[source], parameters[n].error) for n, e in breakdown.items()),
        ]
        for source in next(iter(breakdown.values()))
    ]
    rows.append(
        ["Total", *(in_scale_of(parameters[name].error, parameters[name].error) for name in breakdown)]
    )
    rest = ", with the constraints," * bool(results.options.constraints)
    caption = f"Each estimate's error from each source. The sources{rest} add in quadrature to the total."
    return [Table("breakdown", caption, ["Source", *map(results.label, breakdown)], rows)]


def _other_minima(results: Results) -> list[Table]:
    if not (minima := results.summary.other_minima):
        return []
    free = {name: p for name, p in results.summary.parameters.items() if not p.fixed}
    rows: list[list[Cell]] = [
        [decimal(other.delta_chi2, 2), *(in_scale_of(other.parameters[n], p.error) for n, p in free.items())]
        for other in minima
    ]
    caption = "Other minima that the search found, less than 9 above the lowest in χ². Bounds can select one."
    return [Table("minima", caption, ["Δχ²", *map(results.label, free)], rows)]


def _points(results: Results) -> Table:
    curve = fitted_points(results.arrays("curve.npz"))
    if isinstance(curve, FittedCurve):
        heading, places = results.label(results.summary.predictors[0]), curve.x.astype(float).tolist()
    else:
        heading, places = "Point", list(range(1, len(curve.y) + 1))
    rows: list[list[Cell]] = [
        [place, Measurement(float(y), float(sigma)), in_scale_of(float(fitted), sigma), decimal(pull, 2)]
        for place, y, sigma, fitted, pull in zip(
            places, curve.y, curve.sigma, curve.fitted, curve.pull, strict=True
        )
    ]
    columns = [heading, results.label("y"), "Fit", "Pull"]
    return Table("points", "The points, with the fitted curve's value at each.", columns, rows)


def _remarks(results: Results, free: Mapping[str, Parameter]) -> Iterator[str]:
    summary = results.summary
    if summary.p_value is None and summary.ndf:
        yield (
            "No sigma was given: the errors come from the scatter about the curve, and assume that the "
            "model is right."
        )
    if any(math.isnan(parameter.error) for parameter in free.values()):
        yield "The curve passes through every point and no sigma was given, so the errors are unknown."
    yield from goodness_remarks(summary, "the model does not describe the points")
    if summary.pulls is not None:
        yield from pull_remarks(
            [f"{'bin' if summary.histogram else 'point'} {i + 1}" for i in range(summary.n_points)],
            summary.pulls,
        )
    if summary.errors_resemble:
        yield f"The errors were given as numbers, and look like {_BIASED[summary.errors_resemble]}."
    yield from summary.table_remarks or ()
    if summary.histogram and summary.histogram.n_missing:
        yield f"{summary.histogram.n_missing:,} selected events have no value to fill, and are left out."
    if summary.histogram and summary.histogram.inflation > 1.005:
        yield (
            "Collisions have elements in several bins, so all variances were multiplied by "
            f"{summary.histogram.inflation:.3g}. The total then has its true error. The errors of the shape "
            "may be too large, and the goodness of fit too good. With 'best', each collision counts once."
        )
    if summary.empty_bins_kept:
        yield (
            f"The selection would drop {summary.empty_bins_kept:,} counts of 0. They were fitted too, since "
            "leaving them out biases the result. To leave out dead channels, select them by their position."
        )
    if summary.restarted:
        yield (
            "The start values led to no minimum, or to a higher one than the search found. Check that this "
            "is the solution that you mean, or set bounds."
        )
    if summary.other_minima and (rise := summary.other_minima[0].delta_chi2) < 4:
        yield f"Another minimum is only {rise:.1f} higher in χ², and the errors do not allow for it."
    lopsided = []
    for name, parameter in free.items():
        label, value, error = name_and_unit(results, name)[0], parameter.value, parameter.error
        if parameter.at_bound and name not in results.options.bounds:
            yield (
                f"{label} ended at 0, which acts as a bound since a negative value gives no new curve: its "
                "interval is one-sided."
            )
        elif parameter.at_bound:
            yield f"{label} ended on its {parameter.at_bound} bound, so its interval is one-sided."
        elif error > 0 and any(
            not 0.75 < abs(end - value) / error < 1.33 for end in (parameter.low, parameter.high)
        ):
            lopsided.append(label)
    if lopsided:
        yield f"The parabolic error is a poor guide for {listed(lopsided)}: quote the profile interval."

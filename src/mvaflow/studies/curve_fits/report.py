"""The report of a curve fit."""

import math
from collections.abc import Iterator, Mapping

from mvaflow.fitting.records import Parameter
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Cell, Figures, Part, Section, Table, code, decimal
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_number, pdg_round
from mvaflow.studies.curve_fits.options import CurveFit
from mvaflow.studies.curve_fits.summary import FittedCurve, Summary, fitted_points
from mvaflow.studies.shared.fits.report import (
    MOST_ROWS,
    answer,
    bound_remark,
    correlation_table,
    goodness_remarks,
    in_scale_of,
    profile_remarks,
    pull_remarks,
    stated,
)
from mvaflow.studies.shared.fits.source_report import source_notes
from mvaflow.studies.shared.fits.toy_report import FROM_THE_TRUTH, toy_parts, toy_remarks
from mvaflow.studies.shared.phrases import heading, mention, names, stored_note

Results = StudyResults[CurveFit, Summary]

_BIASED = {
    "counts": ("the square roots of the measured counts", f"Write {code('sigma: sqrt(y)')} instead"),
    "relative": ("a fixed share of each measured value", f"Write a formula such as {code('sigma: 0.1*y')}"),
    "normalisation": ("a common share of the measured values", f"Use a source with {code('relative')}"),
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
    text = f"The model y = {code(results.options.model)} was fitted to {summary.n_points:,} points"
    text += f", as a function of {names(summary.predictors)}." if summary.predictors else "."
    if histogram := summary.histogram:
        text = (
            f"The density {code(results.options.model)} was integrated over each of {summary.n_points:,} "
            f"bins of {code(summary.predictors[0])}. It was fitted to their {histogram.total:,.6g} events."
        )
        text += (
            " The events have weights, so each bin is treated as a Poisson count times a scale factor."
            * histogram.weighted
        )
        if results.options.model_names():
            text += (
                f" The study also stores the model {code('sweights')}, which gives any event its sWeight for "
                "each yield."
            )
    if summary.objective == "poisson":
        text += (
            " The fit maximises the Poisson likelihood. Its χ² is −2 ln of the ratio of that likelihood to "
            "the likelihood of a model that matches every count."
        )
    if summary.errors_follow_curve:
        text += " The uncertainties depend on the true values, and were evaluated at the fitted curve."
    if summary.toys:
        text += f" {FROM_THE_TRUTH}"
    if summary.residual_sd is not None:
        text += (
            " No uncertainties were given, so they are estimated from the sum of the squared residuals, "
            f"which is {format_number(summary.chi2)}. Dividing it by the degrees of freedom and taking the "
            f"root gives each point an uncertainty of {format_number(summary.residual_sd)}."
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
            heading(results, name),
            parameter.value if parameter.at_bound else parameter,
            " to ".join(_ends(parameter)) if parameter.error > 0 else None,
            note(name, parameter),
        ]
        for name, parameter in results.summary.parameters.items()
    ]
    width = 4 if any(row[3] for row in rows) else 3
    caption = (
        "The fitted parameters. The ± uncertainty treats χ² as a parabola around its minimum. The profile "
        "interval does not: it ends where χ², minimised over the other parameters, has risen by 1, or else "
        "at a bound."
    )
    if any("open" in str(row[2]) for row in rows):
        caption += " An end is open if χ² never rises so far on that side."
    columns = ["Parameter", "Estimate", "Profile interval", "Note"]
    return Table("parameters", caption, columns[:width], [row[:width] for row in rows])


def _breakdown(results: Results) -> list[Table]:
    breakdown, parameters = results.summary.breakdown, results.summary.parameters
    if not breakdown:
        return []
    rows: list[list[Cell]] = [
        [
            mention(results, source),
            *(in_scale_of(e[source], parameters[n].error) for n, e in breakdown.items()),
        ]
        for source in next(iter(breakdown.values()))
    ]
    rows.append(
        ["Total", *(in_scale_of(parameters[name].error, parameters[name].error) for name in breakdown)]
    )
    rest = ", with the constraints," * bool(results.options.constraints)
    caption = (
        f"The uncertainty that each source gives each estimate. The sources{rest} add in quadrature to the "
        "total."
    )
    return [Table("breakdown", caption, ["Source", *(heading(results, name) for name in breakdown)], rows)]


def _other_minima(results: Results) -> list[Table]:
    if not (minima := results.summary.other_minima):
        return []
    free = {name: p for name, p in results.summary.parameters.items() if not p.fixed}
    rows: list[list[Cell]] = [
        [decimal(other.delta_chi2, 2), *(in_scale_of(other.parameters[n], p.error) for n, p in free.items())]
        for other in minima
    ]
    caption = (
        "The other minima that the search found. Δχ² is how far each lies above the lowest, and only those "
        f"below 9 are listed. To select one, set {code('bounds')}."
    )
    return [Table("minima", caption, ["Δχ²", *(heading(results, name) for name in free)], rows)]


def _points(results: Results) -> Table:
    curve = fitted_points(results.arrays("curve.npz"))
    if isinstance(curve, FittedCurve):
        column, places = heading(results, results.summary.predictors[0]), curve.x.astype(float).tolist()
    else:
        column, places = "Point", list(range(1, len(curve.y) + 1))
    rows: list[list[Cell]] = [
        [place, Measurement(float(y), float(sigma)), in_scale_of(float(fitted), sigma), decimal(pull, 2)]
        for place, y, sigma, fitted, pull in zip(
            places, curve.y, curve.sigma, curve.fitted, curve.pull, strict=True
        )
    ]
    columns = [column, heading(results, "y"), "Fit", "Pull"]
    return Table(
        "points",
        "The points, with the fitted curve's value at each. A pull is point − curve, divided by the standard "
        "deviation of that difference.",
        columns,
        rows,
    )


def _remarks(results: Results, free: Mapping[str, Parameter]) -> Iterator[str]:
    summary = results.summary
    if summary.p_value is None and summary.ndf:
        yield (
            f"No {code('sigma')} was given, so the uncertainties come from the scatter about the curve. They "
            "assume that the model is right."
        )
    if any(math.isnan(parameter.error) for parameter in free.values()):
        yield (
            f"The curve passes through every point, and no {code('sigma')} was given. So the uncertainties "
            "are unknown."
        )
    yield from goodness_remarks(summary, "the model does not describe the points")
    if summary.pulls is not None:
        yield from pull_remarks(
            [f"{'bin' if summary.histogram else 'point'} {i + 1}" for i in range(summary.n_points)],
            summary.pulls,
        )
    if summary.errors_resemble:
        pattern, remedy = _BIASED[summary.errors_resemble]
        yield (
            f"The uncertainties were given as numbers, and look like {pattern}. Such numbers bias the fit. "
            f"{remedy}."
        )
    yield from map(stored_note, summary.table_remarks or ())
    if summary.histogram and summary.histogram.n_missing:
        yield (
            f"{summary.histogram.n_missing:,} selected events have no value of the histogram's variable, and "
            "are left out."
        )
    if summary.histogram and summary.histogram.inflation > 1.005:
        yield (
            "Some collisions have elements in several bins, so the bins are not independent. All variances "
            f"were multiplied by {summary.histogram.inflation:.3g}, which gives the total its true "
            "uncertainty. The uncertainties on the shape may then be too large, and the p-value too high. To "
            f"count each collision once, use {code('best')}."
        )
    if summary.empty_bins_kept:
        yield (
            f"The selection would drop {summary.empty_bins_kept:,} points whose count is 0. They were fitted "
            "too, since leaving them out biases the result. To leave out dead channels, select them by their "
            "position."
        )
    if summary.restarted:
        yield (
            "The start values did not lead to the lowest minimum, which a search found. Check that this is "
            f"the solution that you mean, or set {code('bounds')}."
        )
    if summary.other_minima and (rise := summary.other_minima[0].delta_chi2) < 4:
        yield f"Another minimum is only {rise:.1f} higher in χ², and the uncertainties do not allow for it."
    lopsided = []
    for name, parameter in free.items():
        label, value, error = mention(results, name), parameter.value, parameter.error
        if parameter.at_bound and name not in results.options.bounds:
            yield (
                f"{label} ended at 0, so its interval is one-sided. Zero acts as a bound, since a negative "
                "value gives no new curve."
            )
        elif parameter.at_bound:
            yield bound_remark(label, parameter.at_bound)
        elif error > 0 and any(
            not 0.75 < abs(end - value) / error < 1.33 for end in (parameter.low, parameter.high)
        ):
            lopsided.append(label)
    yield from profile_remarks(lopsided)

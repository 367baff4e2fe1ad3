"""The report of an average."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mvaflow.fitting.error_patterns import error_pattern
from mvaflow.metrics.measurement import Bounded, Measurement
from mvaflow.report.blocks import Cell, Figures, Part, Section, Table, code, decimal
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_measurement, pdg_round
from mvaflow.studies.averages.options import Average
from mvaflow.studies.averages.summary import Summary, with_inputs
from mvaflow.studies.shared.fits.report import (
    answer,
    correlation_table,
    goodness_remarks,
    in_scale_of,
    matrix_table,
    pull_remarks,
    stated,
)
from mvaflow.studies.shared.fits.source_report import source_notes, with_interval
from mvaflow.studies.shared.fits.toy_report import toy_parts, toy_remarks
from mvaflow.studies.shared.phrases import heading, mention, names, stored_note, unit_of
from mvaflow.wording import listed

Results = StudyResults[Average, Summary]

# The breakdown shows each measurement's own errors while the table still fits on a page.
_MOST_COLUMNS = 10


def as_typed_in(results: Results) -> Results:
    """With the measurements of a HEPData table among the options."""
    inputs = results.summary.inputs
    return replace(results, options=with_inputs(results.options, inputs)) if inputs else results


def section(results: Results) -> Section:
    results = as_typed_in(results)
    summary = results.summary
    figures = Figures(["measurements", "chi2"])
    parts = [
        Part(
            "The average",
            [
                figures,
                *source_notes(summary.source_kinds),
                *_scale_factor(results),
                *correlation_table(results),
            ],
        )
    ]
    details: list[str | Table] = [
        _measurements(results),
        *_weight_explanation(results),
        *_input_correlations(results),
    ]
    parts.append(Part("Weights and pulls", details, folded=len(summary.pulls) > 40))
    if summary.breakdown:
        parts.append(Part("Sources of uncertainty", [Figures(["breakdown"]), _breakdown(results)]))
    return Section(
        answer=answer([_statement(results, name) for name in summary.parameters], summary),
        headline=_headline(results),
        attention=[*_remarks(results), *toy_remarks(results)],
        parts=parts + toy_parts(results),
    )


def _statement(results: Results, name: str) -> str:
    summary = results.summary
    text = stated(results, name, with_interval(summary.parameters[name]))
    split = summary.stat_syst.get(name)
    if not split or len(summary.parameters) > 1 or min(split.values()) <= 0:
        return text
    stat, syst = (pdg_round(0, error) for error in (split["stat"], split["syst"]))
    shown = [error + (f"e{exponent}" if exponent else "") for _, error, exponent in (stat, syst)]
    return f"{text} ({shown[0]} statistical, {shown[1]} systematic)"


def _headline(results: Results) -> Table:
    summary = results.summary
    asymmetric = any(isinstance(measured, Bounded) for measured in summary.parameters.values())
    rows: list[list[Cell]] = [
        [
            heading(results, name),
            measured,
            *[with_interval(measured)] * asymmetric,
            *(in_scale_of(part, measured.error) for part in summary.stat_syst.get(name, {}).values()),
            decimal(summary.scale_factor, 2),
        ]
        for name, measured in summary.parameters.items()
    ]
    columns = [
        "Observable",
        "Average",
        *["With its interval"] * asymmetric,
        *["Statistical", "Systematic"] * bool(summary.stat_syst),
        "Scale factor",
    ]
    return Table(
        "average",
        "The average. The Particle Data Group's scale factor is above 1 if the measurements scatter more "
        "than their uncertainties suggest. It is not applied to the uncertainty here.",
        columns,
        rows,
    )


def _measurements(results: Results) -> Table:
    summary, options = results.summary, results.options
    several = len(summary.parameters) > 1
    rows: list[list[Cell]] = [
        [
            code(name),
            *[heading(results, observable)] * several,
            Measurement(options.values[i], float(summary.total_errors[i])),
            decimal(100 * summary.weights[observable][i], 1),
            decimal(summary.pulls[i], 2),
        ]
        for i, (name, observable) in enumerate(zip(options.measurement_names, options.measured, strict=True))
    ]
    value = "Value" if several else f"Value{_bracketed_unit(results)}"
    caption = (
        "The measurements, with their total uncertainties. A pull is the difference between a measurement "
        "and the average, divided by the standard deviation of that difference."
    )
    if several:
        caption += (
            f" Each weight is for the observable that the row measures. {code('summary.json')} also has its "
            "weights for the other observables."
        )
    return Table(
        "measurements", caption, ["Measurement", *["Observable"] * several, value, "Weight [%]", "Pull"], rows
    )


def _bracketed_unit(results: Results) -> str:
    units = {unit_of(results, name).strip() for name in results.summary.parameters}
    return f" [{units.pop()}]" if len(units) == 1 and "" not in units else ""


def _breakdown(results: Results) -> Table:
    summary, options = results.summary, results.options
    parameters, shown = summary.parameters, [code(name) for name in options.measurement_names]
    shown = shown if len(shown) + len(parameters) <= _MOST_COLUMNS else []
    averages = [parameter.error for parameter in parameters.values()]
    scales = [parameters[name].error for name in options.measured[: len(shown)]] + averages

    def row(label: str, correlation: str, inputs: Sequence[float | None], outputs: list[float]) -> list[Cell]:
        errors = [*inputs[: len(shown)], *outputs]
        return [label, correlation, *(in_scale_of(e, s) for e, s in zip(errors, scales, strict=True))]

    rows = [
        row(
            mention(results, name),
            _correlation_text(source.correlation),
            [error or None for error in summary.source_errors[name].tolist()],
            [summary.breakdown[parameter][name] for parameter in parameters],
        )
        for name, source in (options.sources or {}).items()
    ]
    if summary.systematic_errors is not None:
        systematic = [split["syst"] for split in summary.stat_syst.values()]
        rows.append(row("All systematic", "", summary.systematic_errors.tolist(), systematic))
    rows.append(row("Total", "", summary.total_errors.tolist(), averages))
    headings = ["Average"] if len(parameters) == 1 else [heading(results, name) for name in parameters]
    caption = (
        f"The uncertainty{_bracketed_unit(results)} from each source, on "
        f"{'each measurement and on ' * bool(shown)}the average. The sources add in quadrature to the total."
    )
    return Table("breakdown", caption, ["Source", "Correlation", *shown, *headings], rows)


def _correlation_text(correlation: float | list[list[float]]) -> str:
    if not isinstance(correlation, list):
        return f"{correlation:g}"
    coefficients = [rho for i, row in enumerate(correlation) for rho in row[:i]] or [0]
    low, high = min(coefficients), max(coefficients)
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"


def _negative_weights(results: Results) -> list[str]:
    pairs = zip(results.options.measurement_names, results.options.measured, strict=True)
    return [
        name for i, (name, observable) in enumerate(pairs) if results.summary.weights[observable][i] < -1e-9
    ]


def _outside(results: Results) -> list[str]:
    """The observables whose average lies outside the range of their measurements."""
    pairs = list(zip(results.options.measured, results.options.values, strict=True))
    outside = []
    for name, parameter in results.summary.parameters.items():
        values = [value for observable, value in pairs if observable == name]
        if max(min(values) - parameter.value, parameter.value - max(values)) > 1e-6 * parameter.error:
            outside.append(mention(results, name))
    return outside


def _weight_explanation(results: Results) -> Iterator[str]:
    if negative := _negative_weights(results):
        yield (
            f"{names(negative)} {'have negative weights' if len(negative) > 1 else 'has a negative weight'}. "
            "That is not a mistake. It happens when two measurements have a correlation that is larger than "
            "the smaller uncertainty divided by the larger. The less precise one then tends to be off in the "
            "same direction, and further. So their difference shows the shift that they share, and the "
            "average corrects for it. Such weights are sensitive to the correlations, so check how the "
            "result moves with them."
        )


def _input_correlations(results: Results) -> list[Table]:
    matrix, labels = results.summary.input_correlation, list(map(code, results.options.measurement_names))
    caption = "The correlations between the measurements, from all sources together."
    return [] if matrix is None else matrix_table("measurement-correlations", caption, labels, matrix)


def _scale_factor(results: Results) -> Iterator[str]:
    summary = results.summary
    if (scale := summary.scale_factor or 1) > 1:
        text = (
            "The measurements scatter more than their uncertainties suggest, so the Particle Data Group "
            f"would scale the average's uncertainty by {scale:.2f}."
        )
        if left_out := sum(not used for used in summary.used_for_scale_factor):
            text += (
                " For N measurements, this factor leaves out any whose uncertainty is above 3√N times the "
                f"average's. Here that leaves out {left_out}."
            )
        text += " No uncertainty in this report is scaled."
        if len(summary.parameters) == 1:
            (mean,) = summary.parameters.values()
            scaled = Measurement(mean.value, scale * mean.error)
            text += f" With the factor, the result would be {format_measurement(scaled)}."
        yield text


def _remarks(results: Results) -> Iterator[str]:
    summary = results.summary
    yield from goodness_remarks(summary, "the measurements disagree")
    yield from pull_remarks(list(map(code, results.options.measurement_names)), summary.pulls)
    if outside := _outside(results):
        yield (
            f"The average lies outside the range of its measurements for {listed(outside)}. Strong "
            "correlations can do that: the measurements are then off in the same direction, and the average "
            "extrapolates beyond the more precise one. But if a correlated uncertainty is a percentage of "
            "each measured value, the result is biased. In that case, give the uncertainty as "
            f"{code('relative')}."
        )
    yield from _error_remarks(results)
    yield from map(stored_note, summary.table_remarks or ())
    if negative := sorted({s for errors in summary.breakdown.values() for s in errors if errors[s] < 0}):
        yield (
            f"The correlations given for {names(negative)} are impossible for a single source. They give the "
            "source a negative variance, which the table shows as a negative uncertainty."
        )


def _error_remarks(results: Results) -> Iterator[str]:
    """Errors that were computed from the measured values favour the measurements that came out low."""
    options = results.options
    numbers = {
        f"The uncertainties from {mention(results, name)}": source.errors
        for name, source in (options.sources or {}).items()
        if source.errors is not None and source.relative is False
    }
    if options.errors or options.covariance:
        numbers["The uncertainties"] = results.summary.total_errors.tolist()
    measured = np.array(options.measured)
    # An observable with a single measurement has no weights to bias.
    shared = [options.measured.count(name) > 1 for name in options.measured]
    for subject, errors in numbers.items():
        values, sizes = (np.broadcast_to(each, measured.shape)[shared] for each in (options.values, errors))
        if (pattern := error_pattern(values, sizes)) == "relative":
            share = np.abs(sizes).sum() / np.abs(values[sizes != 0]).sum()
            yield (
                f"{subject} look like {100 * share:.3g}% of each measured value. They were used as given, "
                "which biases the average towards zero. If they are a fraction of the true value, give them "
                f"as a source with {code('relative')}."
            )
        elif pattern == "counts":
            yield (
                f"{subject} look like the square root of each count. They were used as given, which biases "
                "the average downwards. Counts of the same true number have the same uncertainty, and their "
                "average is the plain mean."
            )

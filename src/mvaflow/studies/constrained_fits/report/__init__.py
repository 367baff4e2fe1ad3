"""The report of a constrained fit, of one event or of a table."""

import math
from collections.abc import Iterator, Sequence

from mvaflow.fitting.error_patterns import Pattern, error_pattern
from mvaflow.fitting.records import Parameter
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Cell, Figures, Part, Section, Table, decimal
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_measurement, format_number
from mvaflow.studies.constrained_fits.results import Results, SingleResults, TableResults, widths
from mvaflow.studies.constrained_fits.summary import TableOfFits
from mvaflow.studies.shared.fits.report import (
    answer,
    correlation_table,
    departs,
    goodness_remarks,
    in_scale_of,
    name_and_unit,
    p_text,
    pull_remarks,
    stated,
    toy_parts,
    toy_remarks,
)
from mvaflow.studies.shared.fits.source_report import with_interval
from mvaflow.wording import listed

_MOST_MINIMA = 3


def section(results: Results) -> Section:
    if isinstance(summary := results.summary, TableOfFits):
        return _table_section(StudyResults(results.name, results.options, summary, results.files))
    return _single_section(StudyResults(results.name, results.options, summary, results.files))


def _method(results: Results) -> str:
    text = "The errors are from the linearised constraints, as in APLCON."
    if results.options.curvature:
        text = (
            "The errors are from U = CVCᵀ with C = −A⁻¹B, where A includes any curvature of the constraints."
        )
    if results.options.toys:
        text += " Each pseudo-experiment starts at the true values, and does not search for a lower minimum."
    return text


def _single_section(results: SingleResults) -> Section:
    summary, options = results.summary, results.options
    uneven = any(_is_uneven(fitted) for fitted in summary.parameters.values())
    rows: list[list[Cell]] = [
        [
            results.label(name),
            summary.measured.get(name),
            fitted.value if isinstance(fitted, Parameter) and fitted.at_bound else fitted,
            *[_interval(fitted)] * uneven,
            decimal(summary.pulls.get(name), 2),
        ]
        for name, fitted in summary.parameters.items()
    ]
    caption = (
        "Before and after the fit. A pull is (fitted − measured) over the standard deviation of that "
        "difference; a quantity that the constraints cannot move has none."
    )
    if uneven:
        caption += " A profile interval ends where χ², minimised under the constraints, has risen by 1."
    columns = ["Quantity", "Measured", "Fitted", *["With its profile interval"] * uneven, "Pull"]
    multipliers = Table(
        "constraints",
        "Each constraint's Lagrange multiplier λ, in χ² + Σ λ·(left − right).",
        ["Constraint", "λ"],
        list(zip(options.constraints, summary.multipliers, strict=True)),
    )
    sought = [*options.unmeasured, *options.derived] or list(summary.parameters)
    labels = [name_and_unit(results, name)[0] for name in summary.pulls]
    # With one degree of freedom all pulls have the same size, and point at nothing.
    suspects = pull_remarks(labels, list(summary.pulls.values())) if summary.ndf > 1 else ()
    blocks: list[str | Table | Figures] = [
        _method(results),
        Figures(["shifts"]),
        multipliers,
        *correlation_table(results),
    ]
    return Section(
        answer=answer([_statement(results, name) for name in sought], summary),
        headline=Table("parameters", caption, columns, rows),
        attention=[
            *goodness_remarks(summary, "the measurements do not meet the constraints"),
            *suspects,
            *_single_remarks(results),
            *toy_remarks(results),
        ],
        parts=[Part("The fit", blocks), *toy_parts(results)],
    )


def _is_uneven(fitted: Measurement) -> bool:
    """Whether an end of the profile interval is more than a tenth of the error away from value ± error."""
    if not isinstance(fitted, Parameter):
        return False
    sides = fitted.value - fitted.low, fitted.high - fitted.value
    return not all(
        abs(side - fitted.error) <= 0.1 * fitted.error + 1e-12 * abs(fitted.value) for side in sides
    )


def _interval(fitted: Measurement) -> str | None:
    if not isinstance(fitted, Parameter):
        return None
    low, high = (format_number(end) if math.isfinite(end) else "open" for end in (fitted.low, fitted.high))
    return with_interval(fitted) or f"{format_number(fitted.value)} ({low} to {high})"


def _statement(results: SingleResults, name: str) -> str:
    fitted = results.summary.parameters[name]
    return stated(results, name, _interval(fitted) if _is_uneven(fitted) else None)


def _typed_errors(results: Results, names: Sequence[str], pattern: Pattern) -> str:
    rule, formula = (
        ("√n of each count", "sqrt({})") if pattern == "counts" else ("a fixed share of each value", "0.1*{}")
    )
    return (
        f"The errors of {listed(name_and_unit(results, name)[0] for name in names)} look like {rule}. They "
        f"were used as given, which biases the fit. A formula such as {formula.format(names[0])} is "
        "evaluated at the true value instead."
    )


def _single_remarks(results: SingleResults) -> Iterator[str]:
    summary, given = results.summary, results.options.measured
    typed = {name: each for name, each in summary.measured.items() if not isinstance(given[name].error, str)}
    pattern = error_pattern([each.value for each in typed.values()], [each.error for each in typed.values()])
    # Two quantities of different kinds can match by chance.
    if pattern and len(typed) > 2:
        yield _typed_errors(results, list(typed), pattern)
    labels = {name: name_and_unit(results, name)[0] for name in summary.parameters}
    for name, fitted in summary.parameters.items():
        if isinstance(fitted, Parameter) and fitted.at_bound:
            yield f"{labels[name]} ended on its {fitted.at_bound} bound, so its interval is one-sided."
    if uneven := [labels[name] for name, fitted in summary.parameters.items() if _is_uneven(fitted)]:
        yield f"χ² is no parabola in {listed(uneven)}: quote the profile interval, and not value ± error."
    if summary.restarted:
        yield "The start values did not lead to the lowest minimum. This one was found from another start."
    for other in summary.other_minima[:_MOST_MINIMA]:
        distances = {
            name: abs(value - summary.parameters[name].value) / (summary.parameters[name].error or math.inf)
            for name, value in other.parameters.items()
        }
        farthest = sorted(distances, key=lambda name: -distances[name])[:2]
        where = listed(f"{labels[name]} = {format_number(other.parameters[name])}" for name in farthest)
        yield (
            f"Another solution, with {where}, is only {max(other.delta_chi2, 0):.2f} higher in χ². The "
            "errors do not cover it, and `bounds` can select it."
        )


def _table_section(results: TableResults) -> Section:
    summary = results.summary
    text = f"{_method(results)} The constraints are: {'; '.join(results.options.constraints)}."
    if summary.exact_columns:
        text += f" These columns are taken as exact: {listed(summary.exact_columns, 20)}."
    if summary.n_restarted:
        text += f" For {summary.n_restarted:,} events, the lowest minimum came from another start."
    where = "events.parquet has each event's status, fitted values, errors, pulls, χ² and p-value."
    parts = [Part("The fits", [f"{text} {where}", Figures(["resolution", "pulls", "p-values"])])]
    if summary.failures:
        rows: list[list[Cell]] = [
            [
                status,
                failure.n_events,
                f"{failure.file or 'generated'}, entry {failure.entry}",
                failure.cause,
            ]
            for status, failure in summary.failures.items()
        ]
        caption = "Events whose fit failed, by their status in events.parquet. Entries count from 0."
        parts.append(
            Part("Failures", [Table("failures", caption, ["Status", "Events", "First", "Its cause"], rows)])
        )
    return Section(
        answer=_table_answer(results),
        headline=_quantities(results),
        attention=[*_table_remarks(results), *toy_remarks(results)],
        parts=parts + toy_parts(results),
    )


def _table_answer(results: TableResults) -> str:
    summary = results.summary
    text = f"The fit converged for {summary.n_events - summary.n_failed:,} of {summary.n_events:,} events"
    if goodness := summary.goodness_of_fit:
        text += f", with a mean χ² of {format_measurement(goodness.mean)} where {summary.ndf} is expected"
    for name in [*results.options.derived, *summary.quantities]:
        if (resolution := summary.quantities[name].resolution) and resolution.before:
            label, unit = name_and_unit(results, name)
            before, after = widths(resolution)
            return f"{text}. The resolution of {label} goes from {before} to {after}{unit}."
    return f"{text}."


def _quantities(results: TableResults) -> Table:
    quantities = results.summary.quantities
    has_truth = any(quantity.resolution for quantity in quantities.values())
    rows: list[list[Cell]] = []
    for name, quantity in quantities.items():
        pull, resolution = quantity.pull, quantity.resolution
        scale = quantity.error_before or quantity.error_after or 0
        errors = [in_scale_of(error, scale) for error in (quantity.error_before, quantity.error_after)]
        stages = (resolution.before, resolution.after) if resolution else (None, None)
        resolutions = [stage.width if stage else None for stage in stages] * has_truth
        pulls = (pull.mean, pull.width) if pull else (None, None)
        rows.append([results.label(name), *errors, *resolutions, *pulls])
    columns = [
        "Quantity",
        "Error before",
        "Error after",
        *["Resolution before", "Resolution after"] * has_truth,
    ]
    caption = "Over the events that converged: the root mean square of the errors, before and after the fit"
    caption += "; the standard deviation of value − truth" * has_truth
    caption += "; and the pulls, which should have mean 0 and width 1."
    return Table("quantities", caption, [*columns, "Pull mean", "Pull width"], rows)


def _table_remarks(results: TableResults) -> Iterator[str]:
    summary = results.summary
    yield from (_typed_errors(results, [name], rule) for name, rule in summary.errors_resemble.items())
    if summary.n_failed:
        commonest = max(summary.failures.values(), key=lambda failure: failure.n_events)
        yield (
            f"The fit failed for {summary.n_failed:,} of {summary.n_events:,} events, which are "
            f"flagged and left out of the figures. For one of them, {commonest.cause}."
        )
    if (goodness := summary.goodness_of_fit) and goodness.ks_p_value < 1e-3:
        yield (
            f"The p-values are not flat (Kolmogorov test: {p_text(goodness.ks_p_value)}). Some "
            "events may not obey the constraints, or the errors may be wrong or not Gaussian."
        )
    pulls = {name: quantity.pull for name, quantity in summary.quantities.items() if quantity.pull}
    odd = [name for name, p in pulls.items() if departs(p.mean, 0, 0.1) or departs(p.width, 1, 0.1)]
    if odd:
        yield (
            f"The pulls of {listed(name_and_unit(results, name)[0] for name in odd)} are not standard "
            "Gaussian."
        )

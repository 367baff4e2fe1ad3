"""The report of one constrained fit."""

import math
from collections.abc import Iterator

from mvaflow.fitting.error_patterns import error_pattern
from mvaflow.fitting.records import Parameter
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Cell, Figures, Part, Section, Table, code, decimal
from mvaflow.report.rounding import format_number
from mvaflow.studies.constrained_fits.report.common import method_sentences, typed_errors_remark
from mvaflow.studies.constrained_fits.results import SingleResults
from mvaflow.studies.shared.fits.report import (
    answer,
    bound_remark,
    correlation_table,
    goodness_remarks,
    profile_remarks,
    pull_remarks,
    stated,
)
from mvaflow.studies.shared.fits.source_report import with_ends
from mvaflow.studies.shared.fits.toy_report import toy_parts, toy_remarks
from mvaflow.studies.shared.phrases import heading, mention
from mvaflow.wording import listed

_MOST_MINIMA = 3


def single_section(results: SingleResults) -> Section:
    summary, options = results.summary, results.options
    uneven = any(_is_uneven(fitted) for fitted in summary.parameters.values())
    rows: list[list[Cell]] = [
        [
            heading(results, name),
            summary.measured.get(name),
            fitted.value if isinstance(fitted, Parameter) and fitted.at_bound else fitted,
            *[_interval(fitted)] * uneven,
            decimal(summary.pulls.get(name), 2),
        ]
        for name, fitted in summary.parameters.items()
    ]
    caption = (
        "The quantities before and after the fit. A pull is fitted − measured, divided by the standard "
        "deviation of that difference. A quantity that the constraints cannot move has no pull."
    )
    if uneven:
        caption += " A profile interval ends where χ², minimised under the constraints, has risen by 1."
    columns = ["Quantity", "Measured", "Fitted", *["With its profile interval"] * uneven, "Pull"]
    multipliers = Table(
        "constraints",
        "Each constraint has a Lagrange multiplier λ. The fit adds λ × (left side − right side) to χ² for "
        "each constraint, and finds where that sum is stationary.",
        ["Constraint", "λ"],
        list(zip(map(code, options.constraints), summary.multipliers, strict=True)),
    )
    sought = [*options.unmeasured, *options.derived] or list(summary.parameters)
    labels = [mention(results, name) for name in summary.pulls]
    # With one degree of freedom all pulls have the same size, and point at nothing.
    suspects = pull_remarks(labels, list(summary.pulls.values())) if summary.ndf > 1 else ()
    blocks: list[str | Table | Figures] = [
        method_sentences(results),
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
    return with_ends(fitted) if isinstance(fitted, Parameter) else None


def _statement(results: SingleResults, name: str) -> str:
    fitted = results.summary.parameters[name]
    return stated(results, name, _interval(fitted) if _is_uneven(fitted) else None)


def _single_remarks(results: SingleResults) -> Iterator[str]:
    summary, given = results.summary, results.options.measured
    typed = {name: each for name, each in summary.measured.items() if not isinstance(given[name].error, str)}
    pattern = error_pattern([each.value for each in typed.values()], [each.error for each in typed.values()])
    # Two quantities of different kinds can match by chance.
    if pattern and len(typed) > 2:
        yield typed_errors_remark(results, list(typed), pattern)
    labels = {name: mention(results, name) for name in summary.parameters}
    for name, fitted in summary.parameters.items():
        if isinstance(fitted, Parameter) and fitted.at_bound:
            yield bound_remark(labels[name], fitted.at_bound)
    yield from profile_remarks(
        [labels[name] for name, fitted in summary.parameters.items() if _is_uneven(fitted)]
    )
    if summary.restarted:
        yield "The start values did not lead to the lowest minimum. The result comes from another start."
    for other in summary.other_minima[:_MOST_MINIMA]:
        distances = {
            name: abs(value - summary.parameters[name].value) / (summary.parameters[name].error or math.inf)
            for name, value in other.parameters.items()
        }
        farthest = sorted(distances, key=lambda name: -distances[name])[:2]
        where = listed(f"{labels[name]} = {format_number(other.parameters[name])}" for name in farthest)
        yield (
            f"Another solution, with {where}, is only {max(other.delta_chi2, 0):.2f} higher in χ². The "
            f"uncertainties do not allow for it. To select it, set {code('bounds')}."
        )

"""The report of a table with one constrained fit in each row."""

from collections.abc import Iterator

from mvaflow.report.blocks import Cell, Figures, Part, Section, Table, code
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.constrained_fits.report.common import method_sentences, typed_errors_remark
from mvaflow.studies.constrained_fits.results import TableResults, widths
from mvaflow.studies.shared.fits.report import in_scale_of, p_text
from mvaflow.studies.shared.fits.toy_report import departs, toy_parts, toy_remarks
from mvaflow.studies.shared.phrases import generated_sentence, heading, mention, names, unit_of
from mvaflow.wording import listed


def table_section(results: TableResults) -> Section:
    summary, events = results.summary, results.options.events
    text = (
        f"{method_sentences(results)} The constraints are: "
        f"{'; '.join(map(code, results.options.constraints))}."
    )
    if summary.exact_columns:
        text += f" These columns are taken as exact: {names(summary.exact_columns, 20)}."
    if summary.n_restarted:
        text += f" For {summary.n_restarted:,} events, the lowest minimum came from another start."
    where = (
        f"{code('events.parquet')} has each event's status, fitted values, uncertainties, pulls, χ² and "
        "p-value."
    )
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
        caption = (
            f"The events whose fit failed, by their status in {code('events.parquet')}. The last two columns "
            "describe the first such event. Entries count from 0."
        )
        parts.append(
            Part("Failures", [Table("failures", caption, ["Status", "Events", "First", "Its cause"], rows)])
        )
    return Section(
        answer=_table_answer(results) + generated_sentence([events.generate] if events else []),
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
            label, unit = mention(results, name), unit_of(results, name)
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
        rows.append([heading(results, name), *errors, *resolutions, *pulls])
    columns = [
        "Quantity",
        "Uncertainty before",
        "Uncertainty after",
        *["Resolution before", "Resolution after"] * has_truth,
    ]
    caption = (
        "The quantities before and after the fit, over the events whose fit converged. Each uncertainty is "
        "the root mean square of those of the events."
    )
    caption += " The resolution is the standard deviation of value − truth." * has_truth
    caption += (
        " A pull is fitted − measured, divided by the standard deviation of that difference. The pulls "
        "should have a mean of 0 and a width of 1."
    )
    return Table("quantities", caption, [*columns, "Pull mean", "Pull width"], rows)


def _table_remarks(results: TableResults) -> Iterator[str]:
    summary = results.summary
    yield from (typed_errors_remark(results, [name], rule) for name, rule in summary.errors_resemble.items())
    if summary.n_failed:
        commonest = max(summary.failures.values(), key=lambda failure: failure.n_events)
        yield (
            f"The fit failed for {summary.n_failed:,} of {summary.n_events:,} events, which are "
            f"flagged and left out of the figures. For one of them, {commonest.cause}."
        )
    if (goodness := summary.goodness_of_fit) and goodness.ks_p_value < 1e-3:
        yield (
            "The events' p-values should be spread evenly from 0 to 1, but are not: the Kolmogorov-Smirnov "
            f"check gives {p_text(goodness.ks_p_value)}. Some events may not obey the constraints, or the "
            "uncertainties may be wrong or not Gaussian."
        )
    pulls = {name: quantity.pull for name, quantity in summary.quantities.items() if quantity.pull}
    odd = [name for name, p in pulls.items() if departs(p.mean, 0, 0.1) or departs(p.width, 1, 0.1)]
    if odd:
        yield (
            f"The pulls of {listed(mention(results, name) for name in odd)} do not have a mean of 0 and a "
            "width of 1."
        )

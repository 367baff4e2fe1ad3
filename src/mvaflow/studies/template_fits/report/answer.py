"""A template fit's answer and its headline table."""

import math

import numpy as np

from mvaflow.fitting.histfactory.records import MEDIAN, Expected, FittedParameter, Observed
from mvaflow.report.blocks import Cell, Rounded, Table, code, decimal
from mvaflow.report.rounding import format_measurement, pdg_round
from mvaflow.report.tables import cell_text
from mvaflow.studies.shared.fits.source_report import with_ends
from mvaflow.studies.template_fits.results import labelled_channels
from mvaflow.studies.template_fits.summary import FitSummary, ScanSummary, Summary, fits_in
from mvaflow.studies.template_fits.templates import Templates
from mvaflow.wording import listed


def strength_text(parameter: FittedParameter) -> str:
    has_an_end = math.isfinite(parameter.low) or math.isfinite(parameter.high)
    return with_ends(parameter) if has_an_end else format_measurement(parameter)


def _significance(found: Expected | Observed) -> Cell:
    return decimal(found.significance, 2) if math.isfinite(found.significance) else "infinite"


def is_beyond_toys(fit: FitSummary) -> bool:
    found = [fit.toys.expected, fit.toys.observed] if fit.toys else []
    return not all(math.isfinite(each.significance) for each in found if each)


def from_toys(fit: FitSummary) -> str:
    """Which of the quoted results the pseudo-experiments give, if there are any."""
    return "upper limits" if is_beyond_toys(fit) else "significances and upper limits"


def limit_cell(value: float) -> Cell:
    return Rounded(value, "#.3g" if value < 100 else ".0f") if math.isfinite(value) else None


def why_unfitted(templates: Templates | None) -> str:
    """What opens the answer of a fit without observed results."""
    is_blind = templates and any(each.observed is not None for _, each in labelled_channels(templates))
    return "No data were fitted" + ", because the fit is blind" * bool(is_blind) + "."


def fit_answer(fit: FitSummary, unfitted: str) -> str:
    expected, observed = fit.quoted
    z, limit = cell_text(_significance(expected)), cell_text(limit_cell(expected.upper_limit[MEDIAN]))
    source = f" The {from_toys(fit)} come from pseudo-experiments." * bool(fit.toys)
    if not observed:
        return (
            f"{unfitted} If the signal is as predicted, the expected significance is {z}, and the signal "
            f"strength would be measured as μ = {strength_text(fit.mu)}. Without a signal, the expected "
            f"upper limit on μ is {limit} at 95% confidence level.{source}"
        )
    return (
        f"The signal strength is μ = {strength_text(fit.mu)}, with a significance of "
        f"{cell_text(_significance(observed))} ({z} expected). The upper limit on μ is "
        f"{cell_text(limit_cell(observed.upper_limit))} at 95% confidence level ({limit} expected).{source}"
    )


def scan_answer(summary: ScanSummary, unfitted: str) -> str:
    name, quoted = (
        code(summary.parameter_name),
        {label: fit.quoted for label, fit in summary.parameter.items()},
    )

    def excluded(limits: dict[str, float]) -> str:
        labels = [label for label, limit in limits.items() if limit < 1]
        return f"{name} = {listed(labels)}" if labels else f"no value of {name}"

    expected = excluded({label: each.upper_limit[MEDIAN] for label, (each, _) in quoted.items()})
    if not (seen := {label: each for label, (_, each) in quoted.items() if each}):
        return (
            f"{unfitted} Without a signal, the data are expected to exclude {expected} at 95% "
            "confidence level."
        )
    best = max(seen, key=lambda label: np.nan_to_num(seen[label].significance, nan=np.inf))
    z = cell_text(_significance(seen[best]))
    excess = f"The highest local significance is {z}, at {name} = {best}."
    return (
        "At 95% confidence level, the data exclude "
        f"{excluded({label: each.upper_limit for label, each in seen.items()})}. Without a signal, they were "
        f"expected to exclude {expected}. "
        f"{excess if seen[best].significance else 'No value shows an excess.'}"
    )


def _strength_cells(mu: FittedParameter) -> list[Cell]:
    """μ and the two sides of its profile interval, to the same decimal place. An open side is a dash."""
    sides = [end - mu.value if math.isfinite(end) else math.nan for end in (mu.high, mu.low)]
    sizes = [abs(side) for side in sides if abs(side) > 0] or [1.0]
    value, _, exponent = pdg_round(mu.value, max(min(sizes), max(sizes) / 3))
    form = ".3g" if exponent else f".{len(value.partition('.')[2])}f"
    return [Rounded(mu.value, f"z{form}"), *(Rounded(side, f"+z{form}") for side in sides)]


def headline(summary: Summary) -> Table:
    fits, first = fits_in(summary), [code(summary.parameter_name)] if isinstance(summary, ScanSummary) else []
    rows: list[list[Cell]] = []
    for label, fit in fits.items():
        expected, observed = fit.quoted
        rows.append(
            [
                *[label] * len(first),
                *_strength_cells(fit.mu),
                _significance(expected),
                limit_cell(expected.upper_limit[MEDIAN]),
            ]
        )
        if observed:
            rows[-1] += [_significance(observed), limit_cell(observed.upper_limit)]
    seen = any(fit.observed for fit in fits.values())
    columns = [
        *first,
        "μ" if seen else "Expected μ",
        "Uncertainty up",
        "Uncertainty down",
        "Expected Z",
        "Expected upper limit",
        *["Observed Z", "Observed upper limit"] * seen,
    ]
    caption = (
        "The signal strength μ is the signal's yield divided by the predicted one. Its uncertainties reach "
        "to the ends of the 68% profile likelihood interval. Z is the significance in standard deviations, "
        "and includes every uncertainty in the fit. The upper limits on μ are at 95% confidence level. The "
        "expected Z assumes μ = 1, and the expected upper limit assumes no signal."
    )
    if with_toys := [label for label, fit in fits.items() if fit.toys]:
        where = f" for {first[0]} = {listed(with_toys)}" if len(with_toys) < len(fits) else ""
        caption += f" Z and the upper limits come from pseudo-experiments{where}."
        if any(map(is_beyond_toys, fits.values())):
            caption += " A Z that is too high for them to measure comes from the asymptotic formulas."
    return Table("result", caption, columns, rows)

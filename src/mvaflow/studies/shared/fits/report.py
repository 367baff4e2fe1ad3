"""What the reports of the three kinds of fit share."""

import math
from collections.abc import Iterable, Iterator, Sequence

from mvaflow.arrays import FloatArray
from mvaflow.config.base import Study
from mvaflow.fitting.records import FitRecord
from mvaflow.report.blocks import Cell, Table, code, decimal
from mvaflow.report.results import StudyResults
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.shared.fits.summary import WithToys
from mvaflow.studies.shared.phrases import mention, unit_of
from mvaflow.wording import counted, listed

FitResults = StudyResults[Study, FitRecord]
ToyResults = StudyResults[Study, WithToys]

MOST_ROWS = 200
_MOST_IN_MATRIX = 24
_MOST_IN_ANSWER = 4


def in_scale_of(value: float | None, error: float) -> Cell:
    """A number to the decimal place of the third digit of `error`, or in powers of ten if that is far out."""
    return decimal(value, max(0, 2 - math.floor(math.log10(error)))) if 1e-5 < error < 1e7 else value


def stated(results: FitResults, name: str, text: str | None = None) -> str:
    """'mass = 173.3 ± 1.4 GeV'."""
    value = text or format_measurement(results.summary.parameters[name])
    return f"{mention(results, name)} = {value}{unit_of(results, name)}"


def answer(statements: Sequence[str], summary: FitRecord) -> str:
    found = f"The result is {listed(statements)}."
    if len(statements) > _MOST_IN_ANSWER:
        first, rest = statements[: _MOST_IN_ANSWER - 1], statements[_MOST_IN_ANSWER - 1 :]
        found = f"The fit gives {listed(first)}. The table has {len(rest)} more quantities."
    return f"{found} {_goodness(summary)}"


def _goodness(summary: FitRecord) -> str:
    if not summary.ndf:
        return "No degree of freedom is left, so there is no p-value."
    degrees = f"{counted(summary.ndf, 'degree')} of freedom"
    if summary.p_value is None:
        return f"The uncertainties are estimated from the residuals, with {degrees}, so there is no p-value."
    return f"The fit has χ² = {summary.chi2:.2f} for {degrees} ({p_text(summary.p_value)})."


def bound_remark(label: str, side: str) -> str:
    return f"{label} ended on its {side} bound, so its interval is one-sided."


def profile_remarks(uneven: Sequence[str]) -> Iterator[str]:
    if uneven:
        yield (
            f"χ² is not a parabola in {listed(uneven)}, so a symmetric ± uncertainty is a poor guide. Quote "
            "the profile interval."
        )


def p_text(p_value: float) -> str:
    return f"p = {p_value:.2g}" if 0 < p_value < 0.995 else "p > 0.99" if p_value else "p < 1e-300"


def goodness_remarks(summary: FitRecord, suspects: str) -> Iterator[str]:
    p_value = summary.p_value
    if p_value is not None and p_value < 0.05:
        yield f"The fit is poor ({p_text(p_value)}). Either {suspects}, or the uncertainties are too small."
    elif p_value is not None and p_value > 0.999:
        yield "χ² is improbably small. The uncertainties may be too large, or a correlation may be missing."


def pull_remarks(labels: Sequence[str], pulls: Iterable[float | None]) -> Iterator[str]:
    """The largest pull, if chance would give one as large among so many in less than 1% of fits."""
    defined = [
        (label, pull)
        for label, pull in zip(labels, pulls, strict=True)
        if pull is not None and not math.isnan(pull)
    ]
    label, pull = max(defined, key=lambda pair: abs(pair[1]), default=("", 0.0))
    if len(defined) > 2 and abs(pull) > 3 and len(defined) * math.erfc(abs(pull) / math.sqrt(2)) < 0.01:
        yield (
            f"The largest pull is {pull:+.1f}, for {label}. Chance alone rarely puts a measurement so many "
            "standard deviations from the fit."
        )


def matrix_table(name: str, caption: str, labels: Sequence[str], matrix: FloatArray) -> list[Table]:
    """A correlation matrix, if it fits on a page."""
    if not 1 < len(labels) <= _MOST_IN_MATRIX:
        return []
    rows: list[list[Cell]] = [
        [label, *(decimal(rho, 3) for rho in row)] for label, row in zip(labels, matrix.tolist(), strict=True)
    ]
    return [Table(name, caption, ["", *labels], rows)]


def correlation_table(results: FitResults) -> list[Table]:
    correlation = results.summary.correlation
    varying = {i: name for i, name in enumerate(results.summary.parameters) if correlation[i, i] > 0}
    labels = [mention(results, name) for name in varying.values()]
    caption = f"The correlations between the estimates. {code('summary.json')} has the covariance matrix."
    return matrix_table("correlations", caption, labels, correlation[list(varying)][:, list(varying)])

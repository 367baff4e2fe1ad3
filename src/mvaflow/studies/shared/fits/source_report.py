"""What the reports say about relative and asymmetric errors."""

import math
from collections.abc import Mapping, Sequence

from mvaflow.fitting.records import SourceKind
from mvaflow.metrics.measurement import Bounded, Measurement
from mvaflow.report.rounding import format_number, pdg_round
from mvaflow.studies.shared.phrases import names

_TREATMENTS = {
    "relative": "are fractions of the true values, for which the fitted values stand in",
    "formula": "are a formula of the true values, for which the fitted values stand in",
    "asymmetric": "are asymmetric, and follow Barlow's generalised Poisson model (arXiv:physics/0406120)",
    "evened": "are asymmetric and correlated, so each counts with the mean of its two sides",
}


def with_interval(measured: Measurement) -> str | None:
    """'2.75 +0.29 −0.26', to the place that the shorter side calls for; None without a closed interval."""
    if not isinstance(measured, Bounded):
        return None
    sides = measured.high - measured.value, measured.value - measured.low
    if not all(map(math.isfinite, sides)) or not max(sides) > 0:
        return None
    value, _, exponent = pdg_round(measured.value, max(min(sides), max(sides) / 3))
    up, down = (f"{side / 10.0**exponent:.{len(value.partition('.')[2])}f}" for side in sides)
    return f"({value} +{up} −{down})e{exponent}" if exponent else f"{value} +{up} −{down}"


def with_ends(measured: Bounded) -> str:
    """`with_interval`, or '0.1 (open to 0.5)' for an interval that lacks an end."""
    low, high = (
        format_number(end) if math.isfinite(end) else "open" for end in (measured.low, measured.high)
    )
    return with_interval(measured) or f"{format_number(measured.value)} ({low} to {high})"


def source_notes(kinds: Mapping[SourceKind, Sequence[str]]) -> list[str]:
    """How the sources that are not plain numbers were treated."""
    return [
        f"The uncertainties from {names(sources)} {_TREATMENTS[kind]}." for kind, sources in kinds.items()
    ]

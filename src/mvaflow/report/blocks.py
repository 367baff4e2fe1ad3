"""What a study says in the report, free of any markup but `code`. All text is escaped on output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.marks import code as code
from mvaflow.report.marks import plain_text as plain_text
from mvaflow.report.marks import spans as spans


@dataclass(frozen=True)
class Rounded:
    """A number, and the format in which the page and LaTeX show it. CSV keeps all its digits."""

    value: float
    format: str


Cell = str | int | float | Measurement | Rounded | None
"""Text, a count, a number, or a measurement, which is rounded by the PDG rule. None and NaN are a dash."""


def decimal(value: float | None, places: int) -> Cell:
    """A number shown to so many places, so that a column lines up."""
    return None if value is None else Rounded(value, f"z.{places}f")


def probability(value: float | None) -> Cell:
    """A p-value, of which two digits mean something."""
    return None if value is None else Rounded(value, ".2g")


@dataclass(frozen=True)
class Table:
    """Shown in the report, and written to tables/<name>.csv and .tex."""

    name: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Figures:
    """The plots of these names, or name patterns such as 'output-*'. Those not drawn are left out."""

    names: Sequence[str]


@dataclass(frozen=True)
class Part:
    """A heading over paragraphs, tables and plots."""

    heading: str
    blocks: Sequence[str | Table | Figures]
    folded: bool = False
    """Closed until the reader opens it: for details that few need."""


@dataclass(frozen=True)
class ExplorerCurve:
    """A classifier's efficiencies at each cut that the reader can slide to."""

    cuts: FloatArray
    signal_efficiency: FloatArray
    background_efficiency: FloatArray
    signal_error: FloatArray
    background_error: FloatArray
    purity_error: FloatArray
    """For the study's prior."""
    index: int
    """Where the slider starts."""
    formula: str
    significance: FloatArray | None = None
    """The quoted one, by `formula` and for the study's prior. None without yields."""
    significance_error: FloatArray | None = None
    background_uncertainty: FloatArray | None = None
    """Relative to b, as in a quoted significance. None without yields."""
    includes: str = ""
    """A sentence on what `background_uncertainty` is made of."""
    is_logit: bool = False
    """Whether the chart's axis stretches the scores near 0 and 1."""


@dataclass(frozen=True)
class Explorer:
    """The stored numbers behind the cut explorer. The page's script reads them by these names."""

    signal_prior: float
    signal_yield: float | None
    background_yield: float | None
    background_uncertainty: float
    classifiers: Mapping[str, ExplorerCurve]
    """The best first, since the explorer opens on it."""


@dataclass(frozen=True)
class Section:
    answer: str
    """The study's result in a few sentences, which also stand in the report's summary."""
    headline: Table | None
    """A small table for the top of the report and for the terminal."""
    attention: Sequence[str]
    """What the reader should not miss: overtraining, a poor p-value, too few effective events."""
    parts: Sequence[Part]
    explorer: Explorer | None = None
    details: str = ""
    """The figures behind the answer, which follow it in the study's own section and in the terminal."""

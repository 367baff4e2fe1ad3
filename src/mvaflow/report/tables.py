"""A table as text for the page, as CSV and as LaTeX."""

import csv
import io
import math
import re
from collections.abc import Iterable

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import Cell, Rounded, Table, plain_text
from mvaflow.report.latex import latex_number, latex_text, with_definitions
from mvaflow.report.rounding import format_measurement, format_number
from mvaflow.spreadsheets import csv_text

_LOOKS_NUMERIC = re.compile(r"[-+−(<>≥≤\[ ]*[\d.]|–$|$")


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Rounded):
        return format_number(None) if math.isnan(cell.value) else format(cell.value, cell.format)
    return format_measurement(cell) if isinstance(cell, Measurement) else format_number(cell)


def numeric_columns(table: Table) -> list[bool]:
    """Which columns hold numbers, and are aligned as such."""
    return [
        all(not isinstance(row[i], str) or _LOOKS_NUMERIC.match(str(row[i])) for row in table.rows)
        for i in range(len(table.columns))
    ]


def to_csv(table: Table) -> str:
    """Unrounded, with each measurement's error in a column of its own."""
    measured = [any(isinstance(row[i], Measurement) for row in table.rows) for i in range(len(table.columns))]
    header = [(column, f"{column} error") for column in table.columns]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in [header, *(map(_value_and_error, row) for row in table.rows)]:
        writer.writerow(
            _csv_field(field)
            for pair, has_error in zip(row, measured, strict=True)
            for field in pair[: 1 + has_error]
        )
    return text.getvalue()


def _value_and_error(cell: Cell) -> tuple[str | float | None, str | float | None]:
    if isinstance(cell, Measurement):
        return cell.value, cell.error
    return cell.value if isinstance(cell, Rounded) else cell, None


def _csv_field(field: str | float | None) -> str | float | None:
    if isinstance(field, str):
        return csv_text(plain_text(field))
    return None if field is None or math.isnan(field) else field


def to_latex(table: Table) -> str:
    """A tabular for \\input, which needs no package."""
    numeric = numeric_columns(table)

    def line(cells: Iterable[Cell]) -> str:
        return " & ".join(_latex_cell(cell) for cell in cells) + r" \\"

    tabular = "\n".join(
        [
            r"\begin{tabular}{" + "".join("r" if is_numeric else "l" for is_numeric in numeric) + "}",
            r"\hline",
            line(table.columns),
            r"\hline",
            *map(line, table.rows),
            r"\hline",
            "\\end{tabular}\n",
        ]
    )
    return with_definitions(tabular)


def _latex_cell(cell: Cell) -> str:
    text = cell_text(cell)
    return latex_text(text) if isinstance(cell, str) or text == format_number(None) else latex_number(text)

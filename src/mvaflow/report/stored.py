"""section.json: a study's part of the report, from which the page can be rebuilt without any other code."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from mvaflow.jsonfiles import plain
from mvaflow.report.blocks import Figures, Section, Table
from mvaflow.report.marks import with_marks_apart
from mvaflow.report.tables import cell_text, numeric_columns


def tables_in(section: Section) -> Iterator[Table]:
    if section.headline:
        yield section.headline
    yield from (block for part in section.parts for block in part.blocks if isinstance(block, Table))


def section_record(section: Section, plots: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Each plot goes where a `Figures` block first names it."""
    unplaced = {plot["name"]: plot for plot in plots}

    def record(block: str | Table | Figures) -> dict[str, Any] | None:
        if isinstance(block, str):
            return {"type": "text", "text": block}
        if isinstance(block, Table):
            return {
                "type": "table",
                "name": block.name,
                "caption": block.caption,
                "columns": block.columns,
                "numeric": numeric_columns(block),
                "rows": [[cell_text(cell) for cell in row] for row in block.rows],
            }
        names = dict.fromkeys(n for pattern in block.names for n in unplaced if fnmatchcase(n, pattern))
        return {"type": "plots", "plots": [unplaced.pop(name) for name in names]} if names else None

    parts = [
        {"heading": part.heading, "folded": part.folded, "blocks": blocks}
        for part in section.parts
        if (blocks := list(filter(None, map(record, part.blocks))))
    ]
    if rest := record(Figures(["*"])):
        parts.append({"heading": "More plots", "folded": False, "blocks": [rest]})
    whole = {
        "answer": section.answer,
        "details": section.details,
        "headline": section.headline and record(section.headline),
        "attention": section.attention,
        "parts": parts,
        "explorer": section.explorer,
    }
    return with_marks_apart(plain(whole))

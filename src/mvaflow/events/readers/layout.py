"""Works out from its first lines how a text file is laid out. What is ambiguous is refused."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from mvaflow.errors import InputError
from mvaflow.events.readers.cells import COMMENT, TRAILING_COMMENT, WHITESPACE, split, to_number
from mvaflow.events.readers.table import positional_names

Line = tuple[int, str]
_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)
_GLUED_NUMBERS = re.compile(r"[-+.\deE]*\d[-+.\deE]*[\s,;|][-+.\deE\s,;|]*")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_UNITS_OR_RULE = re.compile(r"|\[.*\]|\(.*\)|[-=_+:]+")
_ROOT_DESCRIPTOR = re.compile(r"\w+/[A-Za-z](?::\w+(?:/[A-Za-z])?)+")


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    names: list[str]
    """One for each cell of a line; empty for a column without a name, such as a data frame's index."""
    n_trailing: int
    """Empty cells that follow them on every line, from a separator at the end."""
    first_line: int
    """Where the data start, counted from 0."""
    rows: list[list[str]]
    """The first rows, as a sample."""
    aliases: dict[str, str] = field(default_factory=dict)


def _is_number(cell: str) -> bool:
    return bool(cell) and (to_number(cell) is not None or to_number(cell, ",") is not None)


def _width(rows: list[list[str]]) -> int:
    """The usual number of cells in the lines that hold a number."""
    return Counter(
        len(row) for row in [row for row in rows if any(map(_is_number, row))] or rows
    ).most_common(1)[0][0]


def _score(lines: Sequence[str], separator: str, n_named: int | None) -> tuple[bool, float]:
    """The right separator gives lines of one width, with many numbers and none glued to another."""
    rows = [split(line, separator) for line in lines]
    width = _width(rows)
    rows = [row for row in rows if len(row) == width]
    cells = Counter(cell for row in rows for cell in row)
    numbers = sum(n for cell, n in cells.items() if _is_number(cell))
    glued = sum(n for cell, n in cells.items() if not _is_number(cell) and _GLUED_NUMBERS.fullmatch(cell))
    empty_columns = sum(not any(column) for column in zip(*rows, strict=True))
    score = len(rows) * (width > 1) + numbers - 2 * glued - empty_columns / (width + 1)
    return width == n_named and numbers > 0 and not glued, score


def _decimal_mark(source: str, rows: list[tuple[int, list[str]]]) -> str:
    cells = [(number, cell) for number, row in rows for cell in row if _is_number(cell)]
    commas = [(number, cell) for number, cell in cells if "," in cell]
    if len(commas) <= sum("." in cell for _, cell in cells):
        return "."
    if all(_THOUSANDS.fullmatch(cell) for _, cell in commas):
        raise InputError(
            f"{source}, line {commas[0][0] + 1}: the comma in {commas[0][1]!r} may mark decimals or thousands. "
            "Save the file with decimal points and no thousands separators."
        )
    return ","


def _body_start(rows: list[list[str]], width: int) -> int:
    """The first row that is data: half its numeric columns hold numbers, or it holds nothing but numbers."""
    full = [row for row in rows if len(row) == width and any(map(_is_number, row))]
    numeric = [
        j for j in range(width) if 2 * sum(_is_number(row[j]) or not row[j] for row in full) > len(full)
    ]
    for i, row in enumerate(rows):
        filled = [row[j] for j in numeric if j < len(row) and row[j]]
        n_numbers = sum(map(_is_number, filled))
        is_like_the_rest = len(row) >= width and n_numbers > 0 and 2 * n_numbers >= len(filled)
        if is_like_the_rest or (any(row) and all(_is_number(cell) or not cell for cell in row)):
            return i
    return 1 if rows else 0


def _without_trailing(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells = cells[:-1]
    return cells


def _header(line: str, separator: str, width: int) -> list[str] | None:
    """The line as names for `width` columns, if it can be that."""
    if _ROOT_DESCRIPTOR.fullmatch(line.strip()):
        line, separator = re.sub(r"/\w", "", line), ":"
    readings = [split(text, separator) for text in (TRAILING_COMMENT.sub("", line), line)]
    if separator in (WHITESPACE, "\t"):  # Aligned names may hold spaces, or have a unit after one.
        readings += [re.split(r"\s{2,}|\t", line.strip()), re.split(r"\s+(?![\s\[(])", line.strip())]
    for cells in readings:
        if len(_without_trailing(cells)) <= width <= len(cells) and 2 * sum(map(bool, cells)) >= width + (
            width > 1
        ):
            return cells[:width]
    return None


def _refuse_wrong_header(source: str, line: Line, separator: str, width: int) -> None:
    """A line that does not fit the columns is a title, unless it is plainly meant to name them."""
    cells = _without_trailing(split(line[1], separator))
    all_names = len(cells) > 1 and separator != WHITESPACE and not any(" " in cell for cell in cells)
    if all_names or sum(bool(re.fullmatch(r"x\d+", cell)) for cell in cells) > len(cells) / 2:
        raise InputError(
            f"{source}, line {line[0] + 1}: the header has {len(cells)} names, but the lines below have "
            f"{width} values. Mend the header, or name all columns with 'columns'."
        )


def find_layout(source: str, lines: Sequence[Line], given: Sequence[str] | None) -> Layout:
    content = [(number, line) for number, line in lines if not COMMENT.match(line)]
    if not content:
        raise InputError(f"{source} is empty but for comments and blank lines.")
    texts = [TRAILING_COMMENT.sub("", line) for _, line in content]
    present = [s for s in _SEPARATORS if s == WHITESPACE or any(s in text for text in texts)]
    separator = max(present, key=lambda candidate: _score(texts, candidate, (given and len(given)) or None))
    kept = [
        (line, row) for line, text in zip(content, texts, strict=True) if any(row := split(text, separator))
    ]
    if not kept:
        raise InputError(f"{source} is empty but for separators.")
    content, rows = [line for line, _ in kept], [row for _, row in kept]
    full_width = _width(rows)
    start = _body_start(rows, full_width)
    # A data frame without names is written with the header 0, 1, 2, ...
    first = [cell for cell in rows[start] if cell] if start == 0 else []
    numbered = len(first) > 1 and first == [str(j) for j in range(len(first))]
    numbered = numbered and not any(all(cell.lstrip("-").isdigit() for cell in row) for row in rows[1:])
    start += numbered

    body = [(line[0], row) for line, row in kept[start:] if len(row) == full_width]
    width = max((len(_without_trailing(row)) for _, row in body), default=full_width)
    above = [line for line, row in kept[:start] if not all(map(_UNITS_OR_RULE.fullmatch, row))]
    first_line = content[start - 1][0] + 1 + content[start - 1][1].count("\n") if start else 0
    header, aliases = None, {}
    if numbered:
        header = [cell and f"x{int(cell) + 1}" for cell in rows[0]]
    elif above:
        header = _header(above[-1][1], separator, width)
        if header is None and width < len(_without_trailing(split(above[-1][1], separator))) <= full_width:
            header = _without_trailing(split(above[-1][1], separator))  # Its last columns start out empty.
        if header is None and given is None:
            _refuse_wrong_header(source, above[-1], separator, width)
    width = len(header) if header else width
    names = positional_names(source, width, given)
    if given is None and header is None and body:
        # numpy.savetxt writes the header as a comment. Since it may be just a comment, x1, x2, ... stay valid.
        comments = [
            COMMENT.sub("", line, 1).strip() for n, line in lines if n < body[0][0] and COMMENT.match(line)
        ]
        readings = [
            _header(text, mark, width) for text in comments[-1:] for mark in (separator, ",", WHITESPACE)
        ]
        header = next((cells for cells in readings if cells and not any(map(_is_number, cells))), None)
        if header and not set(header) & set(names):
            aliases = dict(zip(names, header, strict=True))
    elif given and header and list(given) != header and set(given) == set(header):
        raise InputError(f"{source}: 'columns' gives the header's names in another order. Remove 'columns'.")
    return Layout(
        separator=separator,
        decimal=_decimal_mark(source, body),
        names=names if given or not header else header,
        n_trailing=full_width - width,
        first_line=first_line,
        rows=[row[:width] for _, row in body],
        aliases=aliases,
    )

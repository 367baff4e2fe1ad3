"""Works out from its first lines how a text file is laid out. What is ambiguous is refused."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mvaflow.errors import InputError
from mvaflow.events.readers.cells import COMMENT, TRAILING_COMMENT, WHITESPACE, is_number, split, to_number
from mvaflow.events.readers.table import positional_names

Line = tuple[int, str]
_SEPARATORS = ("\t", ";", "|", "*", ",", WHITESPACE)
_GLUED_NUMBERS = re.compile(r"[-+.\deE]*\d[-+.\deE]*[\s,;|][-+.\deE\s,;|]*", re.ASCII)
_MEASUREMENT = re.compile(r"([-+]?\d*[.,]\d|[-+]\d|\d+[eE][-+]?\d)\S*$")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_UNITS_OR_RULE = re.compile(r"|\[.*\]|\(.*\)|[-=_+:]+")
_NO_HEADER = " If that line is no header, pass over it with 'skip_lines'."
_ROOT_DESCRIPTOR = re.compile(r"\w+/[A-Za-z](?::\w+(?:/[A-Za-z])?)+")


@dataclass(frozen=True)
class TextLayout:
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
    header: list[str]
    aliases: dict[str, str]
    remark: str
    """For a user who does not find a column: what was made of the lines above the data."""


def _width(rows: list[list[str]]) -> int:
    """The usual number of cells in the lines that hold a number."""
    return Counter(len(row) for row in [row for row in rows if any(map(is_number, row))] or rows).most_common(
        1
    )[0][0]


def _score(lines: Sequence[str], separator: str, n_named: int | None) -> tuple[bool, float]:
    """The right separator gives lines of one width, with many numbers and none glued to another."""
    rows = [split(line, separator) for line in lines]
    width = _width(rows)
    rows = [row for row in rows if len(row) == width]
    cells = Counter(cell for row in rows for cell in row)
    numbers = sum(n for cell, n in cells.items() if is_number(cell))
    glued = sum(n for cell, n in cells.items() if not is_number(cell) and _GLUED_NUMBERS.fullmatch(cell))
    empty_columns = sum(set(column) <= {"", "|", "*"} for column in zip(*rows, strict=True))
    score = len(rows) * (width > 1) + numbers - 2 * glued - empty_columns / (width + 1)
    return width == n_named and numbers > 0 and not glued, score


def _separator(lines: Sequence[str], n_named: int | None) -> str:
    if re.fullmatch(r"[^\s,;|]+", lines[0]) and all(
        to_number(line.strip(), ",") is not None for line in lines[1:]
    ):
        return ";"  # One name over one column: a comma in it is a decimal mark.
    present = [mark for mark in _SEPARATORS if mark == WHITESPACE or any(mark in line for line in lines)]
    return max(present, key=lambda candidate: _score(lines, candidate, n_named))


def _decimal_mark(source: str, rows: list[tuple[int, list[str]]]) -> str:
    cells = [(number, cell) for number, row in rows for cell in row if is_number(cell)]
    commas = [(number, cell) for number, cell in cells if "," in cell]
    if len(commas) <= sum("." in cell for _, cell in cells):
        return "."
    if all(_THOUSANDS.fullmatch(cell) for _, cell in commas):
        raise InputError(
            f"{source}, line {commas[0][0] + 1}: the comma in {commas[0][1]!r} may mark decimals or "
            "thousands. Save the file with decimal points and no thousands separators."
        )
    return ","


def _body_start(source: str, numbers: Sequence[int], rows: list[list[str]], width: int) -> int:
    """The first row with numbers where the others have them. No line above it may look like data."""
    full = [row for row in rows if len(row) == width and any(map(is_number, row))]
    numeric = [
        j for j in range(width) if 2 * sum(is_number(row[j]) or not row[j] for row in full) > len(full)
    ]
    # A word that recurs among a column's numbers, as '3+' among 0, 1 and 2, is one of its values.
    counts = Counter((j, row[j]) for row in full for j in numeric if not is_number(row[j]))
    doubt = ""
    for i, (number, row) in enumerate(zip(numbers, rows, strict=True)):
        filled = [j for j in numeric if j < len(row) and row[j]]
        words = [j for j in filled if not is_number(row[j])]
        fits = len(row) >= width and any(map(is_number, row))
        has_few_words = i > 0 and not doubt and 2 * len(words) < len(filled)
        if fits and (has_few_words or all(counts[j, row[j]] > 1 for j in words)):
            break
        has_measurements = 2 * sum(bool(_MEASUREMENT.match(cell)) for cell in row) >= len(row)
        if (
            (fits and 2 * len(words) <= len(filled))
            or has_measurements
            or (any(row) and all(map(is_number, filter(None, row))))
        ):
            cause = f" has {len(row)} values, where the file has {width} columns"
            if words and len(row) >= width:
                name = rows[i - 1][words[0]] if i and len(rows[i - 1]) == width else f"x{words[0] + 1}"
                cause = f": {row[words[0]]!r} in the column {name} is not a number"
            doubt = (
                f"line {number + 1}{cause}. Mend it, or, if it is no row, write 'skip_lines: {number + 1}'."
            )
    else:
        i = 1  # No row is all numbers where it should be, as in a table of words.
    if doubt and full:
        raise InputError(f"{source}, {doubt}")
    return i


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


def _is_meant_as_header(cells: list[str], separator: str) -> bool:
    """Any other line above the data is a title."""
    all_names = len(cells) > 1 and separator != WHITESPACE and all(cell and " " not in cell for cell in cells)
    return all_names or sum(bool(re.fullmatch(r"x\d+", cell)) for cell in cells) > len(cells) / 2


def _has_row_labels(header: str, row: str) -> bool:
    """They have no name. R quotes them, and pandas aligns the names with the other columns."""
    is_indented = header[: len(row) - len(row.lstrip()) + len(row.split()[0])].isspace()
    return bool(re.match(r'"[^"]*"\W[^"]', row) and header.startswith('"')) or (
        is_indented and len(header) == len(row)
    )


def _header_above(
    source: str, above: Sequence[Line], first_row: str, separator: str, width: int, full_width: int
) -> list[str] | None:
    """The names in the last line above the data. The columns after `width` are empty so far."""
    *before, last = [_without_trailing(split(line, separator)) for _, line in above[-2:]]
    if len(last) == width - 1 and _has_row_labels(above[-1][1], first_row):
        return ["", *last]
    header = last if width < len(last) <= full_width else _header(above[-1][1], separator, width)
    number = above[-1][0] + 1
    way_out = f"pass over it with 'skip_lines: {number}' and name the 'columns'."
    if header is None and _is_meant_as_header(last, separator):
        raise InputError(
            f"{source}, line {number}: the header has {len(last)} names, but the lines below have "
            f"{width} values. Mend the header, or {way_out}"
        )
    is_second = header and before and len(before[0]) == width
    if is_second and (_is_meant_as_header(before[0], separator) or set(before[0]) & set(last)):
        raise InputError(
            f"{source}: lines {above[-2][0] + 1} and {number} both look like a header. If the second has the "
            f"names, write 'skip_lines: {number - 1}'. If it has units, {way_out}"
        )
    return header


def _is_units_or_rule(line: str, separator: str) -> bool:
    return all(map(_UNITS_OR_RULE.fullmatch, split(line, separator)))


def _header_in_comment(comments: Sequence[str], separator: str, width: int) -> list[str] | None:
    """numpy.savetxt writes the header as the last comment above the data."""
    texts = [COMMENT.sub("", line, 1).strip() for line in comments]
    for text in [text for text in texts if not _is_units_or_rule(text, separator)][-1:]:
        for mark in (separator, ",", WHITESPACE):
            cells = _header(text, mark, width)
            if cells and not any(map(is_number, cells)):
                return [cell.rstrip(",;") for cell in cells]
    return None


def _is_numbered_header(source: str, number: int, rows: list[list[str]]) -> bool:
    """pandas writes 0, 1, 2, ... above an array without names. Only an index makes that sure."""
    has_index = not rows[0][0]
    cells = rows[0][has_index:]
    if len(cells) < 2 or len(rows) < 2 or cells != [str(j) for j in range(len(cells))]:
        return False
    if not has_index and (len(cells) > 2 or not any(cell.isdigit() for cell in rows[1])):
        raise InputError(
            f"{source}, line {number + 1} may number the columns or be data. If it numbers them, write "
            f"'skip_lines: {number + 1}'. If it is data, put a line of names above it."
        )
    return has_index


def find_layout(
    source: str, lines: Sequence[Line], given: Sequence[str] | None, separator: str | None = None
) -> TextLayout:
    content = [(number, line) for number, line in lines if not COMMENT.match(line) and line.strip(" \t,;|")]
    if not content:
        raise InputError(f"{source} is empty but for comments, and blank or skipped lines.")
    numbers, texts = (
        [number for number, _ in content],
        [TRAILING_COMMENT.sub("", line) for _, line in content],
    )
    separator = separator or _separator(texts, None if given is None else len(given))
    rows = [split(text, separator) for text in texts]
    full_width = _width(rows)
    rows = [
        row if len(row) >= full_width else split(line, separator)
        for row, (_, line) in zip(rows, content, strict=True)
    ]
    numbered = _is_numbered_header(source, numbers[0], rows)
    start = 1 if numbered else _body_start(source, numbers, rows, full_width)
    body = [(n, row) for n, row in zip(numbers[start:], rows[start:], strict=True) if len(row) == full_width]
    width = max((len(_without_trailing(row)) for _, row in body), default=full_width)
    above = [line for line in content[:start] if not _is_units_or_rule(line[1], separator)]

    header, aliases = None, {}
    if numbered:
        header = [cell and f"x{int(cell) + 1}" for cell in rows[0]]
    elif above:
        header = _header_above(source, above, texts[start if body else -1], separator, width, full_width)
    if not header and body:
        comments = [line for number, line in lines if number < body[0][0] and COMMENT.match(line)]
        if (header := _header_in_comment(comments, separator, width)) and given is None:
            # It may be just a comment, so x1, x2, ... stay valid.
            by_place = positional_names(source, width, None)
            aliases = {} if set(header) & set(by_place) else dict(zip(by_place, header, strict=True))
    names = positional_names(source, len(header) if header else width, given, header, _NO_HEADER)
    n_above = body[0][0] if body else 0
    remark = (
        f" Its data start on line {n_above + 1}. If the lines above hide the names, write "
        f"'skip_lines: {n_above}' and name the 'columns'."
    )
    return TextLayout(
        separator=separator,
        decimal=_decimal_mark(source, body),
        names=names,
        n_trailing=full_width - len(names),
        first_line=content[start - 1][0] + 1 + content[start - 1][1].count("\n") if start else lines[0][0],
        rows=[row[: len(names)] for _, row in body],
        header=header or [],
        aliases=aliases,
        remark=remark if n_above - lines[0][0] > bool(header) else "",
    )

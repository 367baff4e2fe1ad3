"""Lines of a text file as cells, and cells as numbers."""

import csv
import re
from collections.abc import Iterator
from functools import lru_cache

WHITESPACE = " "
"""As a separator: any run of spaces and tabs."""
MISSING = ("", "NA", "nan", "NaN", "NAN", "-nan")

# A spreadsheet's error value is a cell, and must not pass for a comment.
_HASH = r"#(?!N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|##+[,;\t])"
COMMENT = re.compile(
    rf"\s*(?:{_HASH}|%|//)"
    r'|"#(?=.*"[\s,;]*$)(?!.*"[,;\t]+[^,;\t])'  # A spreadsheet quotes a comment that holds a separator.
)
# "run #4" before a separator is a cell.
TRAILING_COMMENT = re.compile(rf'(?!(?<=[a-zA-Z]) #\d+[,;\t])\s{_HASH}[^"]*$')
TOTAL = re.compile(r"(grand |sub-?)?totals?:?|(sum|mean|average):?", re.IGNORECASE)
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_WORD = re.compile(r'"((?:[^"]|"")*)"|([^ \t]+)')
_INTEGER = re.compile(r"[+-]?[0-9]{1,20}")
_REAL = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity|nan)")
_TRUTH = {"true": 1, "false": 0}
# The minus sign of word processors, and the exponent of Fortran.
_SPELLING = {".": str.maketrans("−d", "-e"), ",": str.maketrans("−d,.", "-e.?")}


def to_number(cell: str, decimal: str = ".") -> int | float | None:
    """The cell's value, NaN if it is missing, or None if it is text."""
    if cell in MISSING:
        return float("nan")
    text = cell.lower().translate(_SPELLING[decimal])
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _REAL.fullmatch(text) else _TRUTH.get(text)


def advice(cell: str) -> str:
    """What to do about a cell that is not a number."""
    if re.fullmatch(r"[+-]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?", cell):
        return " Use one decimal mark throughout, and no thousands separators."
    return " For a missing value, leave the cell empty or write nan."


@lru_cache(2**16)  # Finding a file's layout asks about each cell of its first lines several times.
def is_number(cell: str) -> bool:
    return bool(cell) and (to_number(cell) is not None or to_number(cell, ",") is not None)


def another_table(cells: list[str]) -> str:
    """What to do about a line among the data, if it looks like a header."""
    if len(cells) < 2 or not all(cells) or any(map(is_number, cells)):
        return ""
    return " If another table starts here, split the file, or pass over the first with 'skip_lines'."


def split(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        if line.isascii() and '"' not in line:
            return line.split()
        # A no-break space groups digits, and separates nothing.
        return [quoted.replace('""', '"').strip() or word.strip() for quoted, word in _WORD.findall(line)]
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _leaves_a_quote_open(line: str) -> bool:
    """Only a quote at the start of a cell opens one: 5" is a length."""
    return '"' in line and bool(re.search(r'(?:^|[,;|\t]) *"', _QUOTED.sub("x", line)))


def numbered_lines(block: bytes) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered from 0. A line break inside quotes does not end a line."""
    lines = enumerate(block.splitlines())
    for number, raw in lines:
        line = raw.decode("utf-8-sig")
        if not COMMENT.match(line) and _leaves_a_quote_open(line):
            parts, n_quotes = [line], 1
            for _, more in lines:
                parts.append(more.decode("utf-8"))
                if (n_quotes := n_quotes + more.count(b'"')) % 2 == 0:
                    break
            else:
                raise OpenQuoteError(number)
            line = "\n".join(parts)
        if line.strip(" \t\x1a\xa0\f"):
            yield number, line


def comment_lines(block: bytes) -> Iterator[tuple[int, str]]:
    """The lines that are comments, numbered from 0."""
    if b"#" in block or b"%" in block or (b"/" in block and b"//" in block):
        for number, raw in enumerate(block.splitlines()):
            is_marked = raw.lstrip().startswith((b"#", b"%", b"//"))
            if is_marked and COMMENT.match(line := raw.decode(errors="replace")):
                yield number, line


class OpenQuoteError(Exception):
    """A quote that never closes. The argument is the number of its line."""

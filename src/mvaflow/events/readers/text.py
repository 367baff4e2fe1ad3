"""Text and CSV files. Python's reading of a line is the definition; Arrow reads the blocks that are clean."""

import bz2
import gzip
import lzma
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from mvaflow.arrays import from_python_integers
from mvaflow.errors import InputError
from mvaflow.events.columns import Column, text_column
from mvaflow.events.readers.cells import (
    COMMENT,
    TOTAL,
    TRAILING_COMMENT,
    OpenQuoteError,
    advice,
    another_table,
    comment_lines,
    numbered_lines,
    split,
    to_number,
)
from mvaflow.events.readers.layout import find_layout
from mvaflow.events.readers.table import InputTable, TextError
from mvaflow.parallel import thread_stream

BLOCK_BYTES = 2**24
LONGEST_LINE = 2**24
# Below this size, Python is done before Arrow is imported.
ARROW_FROM_BYTES = 2**17
_SAMPLE_LINES = 100
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def open_text(path: Path, columns: Sequence[str] | None, threads: int, skip_lines: int) -> InputTable:
    with path.open("rb") as file:
        start = file.read(8)
    opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), open)
    return TextTable(str(path), lambda: opener(path, "rb"), columns, threads, skip_lines)


class TextTable(InputTable):
    kind = "text"

    def __init__(
        self,
        source: str,
        opener: Callable[[], BinaryIO],
        columns: Sequence[str] | None,
        threads: int,
        skip_lines: int,
        separator: str | None = None,
    ) -> None:
        super().__init__(source, [], None)
        self._open, self._threads = opener, threads
        lines, n_content = [], 0
        with self._quotes_closing(lambda line: f"{source}, line {skip_lines + line + 1}"):
            for number, line in numbered_lines(next(self._blocks_from(skip_lines, 2**20))):
                lines.append((skip_lines + number, line))
                if (n_content := n_content + (not COMMENT.match(line))) == _SAMPLE_LINES:
                    break
        self._layout = layout = find_layout(source, lines, columns, separator)
        self.remark = layout.remark
        self.renamed = {own: name for own, name in zip(layout.header, layout.names, strict=False) if own}
        self.columns = [name for name in layout.names if name]
        self.aliases = dict(layout.aliases)
        self._types = [self._type_of([row[j] for row in layout.rows]) for j in range(len(layout.names))]
        self._first_rows = [0]
        self._spelt: set[str] = set()

    def _type_of(self, cells: list[str]) -> str:
        values = [to_number(cell, self._layout.decimal) for cell in cells]
        if None in values:
            return "string"
        if cells and all(cell.lower() in ("true", "false") for cell in cells):
            return "bool"
        if cells and all(isinstance(value, int) for value in values):
            return "uint64" if any(value and value >= 2**63 for value in values) else "int64"
        return "float64"

    def keep_spelling(self, names: Collection[str]) -> None:
        """Its first lines cannot show that '3+' follows on 0, 1 and 2. Only decimals prove it numeric."""
        layout, real = self._layout, {self.aliases.get(name, name) for name in names}
        self._spelt = {
            name
            for j, name in enumerate(layout.names)
            if name in real and not any(layout.decimal in row[j] for row in layout.rows)
        }

    def is_plain(self, name: str) -> bool:
        """A stray word among numbers leaves the column numeric, so that it is reported and not skipped."""
        j = self._layout.names.index(name)
        values = [to_number(row[j], self._layout.decimal) for row in self._layout.rows if row[j]]
        return 2 * values.count(None) <= len(values)

    def _blocks_from(self, first_line: int, size: int) -> Iterator[bytes]:
        """The file in pieces that end with a line, outside any quotes. There is at least one."""
        with self._open() as file:
            blocks = self._raw_blocks(file, size)
            block = next(blocks, b"")
            while first_line and block:
                skipped = block[: 2**20].splitlines(True)[:-1][:first_line] or block.splitlines(True)[:1]
                first_line -= len(skipped)
                block = block[sum(map(len, skipped)) :] or next(blocks, b"")
            yield block.removeprefix(b"\xef\xbb\xbf")
            yield from blocks

    def _raw_blocks(self, file: BinaryIO, size: int) -> Iterator[bytes]:
        while block := self._whole_lines(file, size):
            pieces, n_quotes = [block], b'"' in block and block.count(b'"')
            while n_quotes % 2 and pieces[-1] and len(pieces) < 1000:
                pieces.append(file.readline(LONGEST_LINE))
                n_quotes += pieces[-1].count(b'"')
            yield b"".join(pieces)

    def _whole_lines(self, file: BinaryIO, size: int) -> bytes:
        """The next `size` bytes, and the rest of their last line."""
        if isinstance(file, BufferedReader) and file.seekable():  # Looking ahead spares a copy of the block.
            start = file.tell()
            file.seek(start + size)
            rest = file.readline(LONGEST_LINE)
            file.seek(start)
            block = file.read(size + len(rest))
        else:
            block = file.read(size)
            block += (rest := file.readline(LONGEST_LINE))
        if len(rest) == LONGEST_LINE:
            raise InputError(f"{self.source} has a line of over {LONGEST_LINE:,} bytes: is it a table?")
        return block

    def _blocks(self) -> Iterator[bytes]:
        return self._blocks_from(self._layout.first_line, BLOCK_BYTES)

    def _at(self, block_index: int, line: int) -> str:
        """Lines are counted only when a message needs them."""
        before = sum(len(block.splitlines()) for block in islice(self._blocks(), block_index))
        return f"{self.source}, line {self._layout.first_line + before + line + 1}"

    @contextmanager
    def _quotes_closing(self, place: Callable[[int], str]) -> Iterator[None]:
        try:
            yield
        except OpenQuoteError as error:
            raise InputError(f"{place(error.args[0])}: a quote opens here and is never closed.") from None

    @cached_property
    def _empty_rows_are_events(self) -> bool:
        """Spreadsheets write a blank line as bare separators, and so does pandas an event without values.

        It is an event only if each column has empty cells in other rows too.
        """
        rows = [split(line, self._layout.separator) for _, line in numbered_lines(next(self._blocks()))]
        filled = [row for row in rows if any(row) and len(row) >= len(self._layout.names)]
        return bool(filled) and all(any(not row[j] for row in filled) for j in range(len(self._layout.names)))

    def _count_commented_rows(self, block: bytes, block_index: int) -> int:
        """Comments that have the form of a row. One that may be a row, or a new header, is refused."""
        layout, n_rows = self._layout, 0
        for number, line in comment_lines(block):
            cells = split(COMMENT.sub("", line, 1), layout.separator)
            if cells != layout.header and sorted(cells) == sorted(layout.header):
                raise InputError(
                    f"{self._at(block_index, number)} names the columns in another order. Split the file."
                )
            if len(cells) < len(self._types) or any(cells[len(self._types) :]):
                continue
            types = self._types if layout.rows else ["string", *self._types[1:]]
            numbers = [cell for cell, kind in zip(cells, types, strict=False) if kind != "string"]
            if not any(cells) or any(to_number(cell, layout.decimal) is None for cell in numbers):
                continue
            if types[0] == "string" and re.match(r"\s*(#|%|//)[^\s#%]", line):
                raise InputError(
                    f"{self._at(block_index, number)} may be a comment or a row: {line[:80]!r}. "
                    "Put a space after the mark of a comment, or quotes around a cell."
                )
            n_rows += 1
        return n_rows

    def _rows(self, block: bytes, block_index: int) -> Iterator[tuple[int, list[str]]]:
        separator, width = self._layout.separator, len(self._layout.names)
        with self._quotes_closing(partial(self._at, block_index)):
            for number, line in numbered_lines(block):
                if COMMENT.match(line):
                    continue
                cells = split(line, separator)
                if "#" in line and (len(cells) != width or self._types[-1] != "string"):
                    bare = split(TRAILING_COMMENT.sub("", line), separator)
                    cells = bare if len(bare) >= width else cells
                if not any(cells) and (len(cells) < width or (width > 1 and not self._empty_rows_are_events)):
                    continue
                if len(cells) < width or any(cells[width:]):
                    raise InputError(
                        f"{self._at(block_index, number)} has {len(cells)} values, where the file has "
                        f"{width} columns: {line[:80]!r}.{another_table(cells)}"
                    )
                yield number, cells

    def locate(self, row: int) -> str:
        first = bisect_right(self._first_rows, row) - 1
        blocks = islice(enumerate(self._blocks()), first, None)
        places = ((index, number) for index, block in blocks for number, _ in self._rows(block, index))
        return self._at(*next(islice(places, row - self._first_rows[first], None)))

    def _read(self, names: list[str], numeric: set[str]) -> Iterator[tuple[int, dict[str, Column]]]:
        places = {name: self._layout.names.index(name) for name in names}
        spelt = self._spelt - numeric
        types = {j: "string" if name in spelt else self._types[j] for name, j in places.items()}
        types |= {places[name]: "float64" for name in numeric if types[places[name]] == "string"}
        self._first_rows, self.n_commented_rows = [0], 0

        def with_arrow(block: bytes) -> tuple[bytes, tuple[int, dict[int, Column]] | None]:
            if len(block) < ARROW_FROM_BYTES:
                return block, None
            from mvaflow.events.readers.clean_text import parse_clean

            return block, parse_clean(block, self._layout, types)

        for index, (block, parsed) in enumerate(thread_stream(with_arrow, self._blocks(), self._threads)):
            self.n_commented_rows += self._count_commented_rows(block, index)
            n_rows, columns = parsed or self._parse(block, index, types)
            self._first_rows.append(self._first_rows[-1] + n_rows)
            yield n_rows, {name: columns[j] for name, j in places.items()}
        self._refuse_total(block, [columns[j] for j in types if types[j] != "string" and not index])

    def _refuse_total(self, last_block: bytes, whole_columns: list[Column]) -> None:
        """Spreadsheets often end in a row of sums, with or without a label, which would pass for an event."""
        last_line = last_block[-(2**16) :].rstrip(b" \t\r\n,;").splitlines()[-1:]
        cells = [
            cell
            for line in last_line
            for cell in split(line.decode(errors="replace"), self._layout.separator)
        ]
        label = next(filter(None, cells), "")
        if TOTAL.fullmatch(label) and sum(label in row for row in self._layout.rows) < 2:
            raise InputError(
                f"{self.source} ends in the row {label!r}, which seems to sum up the others. Remove it."
            )
        if _ends_in_sums(whole_columns):
            raise InputError(f"{self.source} ends in a row that holds the sums of the others. Remove it.")

    def _parse(self, block: bytes, block_index: int, types: dict[int, str]) -> tuple[int, dict[int, Column]]:
        rows = list(self._rows(block, block_index))
        columns = {}
        for j, kind in types.items():
            cells = [row[j] for _, row in rows]
            if kind == "string":
                columns[j] = text_column(cells)
                continue
            values: list[Any] = [to_number(cell, self._layout.decimal) for cell in cells]
            if None in values:
                number, row = rows[values.index(None)]
                name = self._layout.names[j]
                raise TextError(
                    f"{self._at(block_index, number)}: {row[j]!r} in the column {name} "
                    f"is not a number.{another_table(row) or advice(row[j])}",
                    "" if self.is_plain(name) else name,
                )
            columns[j] = _as_array(values)
        return len(rows), columns


def _ends_in_sums(columns: list[Column]) -> bool:
    """Among few rows, or where the last value does not stand out, a sum may be a coincidence."""
    filled = [column.astype(float) for column in columns if len(column) > 1 and np.isfinite(column[-1])]
    parts = [(column[:-1][np.isfinite(column[:-1])], column[-1]) for column in filled]
    with np.errstate(over="ignore", invalid="ignore"):
        return all(abs(rest.sum() - last) <= 1e-5 * abs(last) for rest, last in parts) and any(
            np.count_nonzero(rest) >= 5 and abs(last) > 2 * abs(rest).max() for rest, last in parts
        )


def _as_array(values: list[int | float]) -> Column:
    if values and all(isinstance(value, int) for value in values):
        return from_python_integers(np.array(values, object))
    return np.array(values, float)

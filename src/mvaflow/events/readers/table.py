"""What the readers of all formats share."""

import errno
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from mvaflow.errors import InputError, suggest
from mvaflow.events.columns import Column, is_jagged, is_text
from mvaflow.remote.files import File


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table."""

    start: int
    n_rows: int
    columns: dict[str, Column]


class TextError(InputError):
    """A column of text where numbers are needed."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


@contextmanager
def reading(source: File | str, kind: str) -> Iterator[None]:
    """Libraries report a damaged file by any kind of exception; users get one message."""
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            problem = f"cannot be read: {os.strerror(error.errno or 0)}."
        elif isinstance(error, UnicodeDecodeError):
            near = error.object[: error.end + 20][-60:]
            problem = f"holds text that is not UTF-8: see {near!r}. Save it as UTF-8."
        elif "unsupported compression algorithm" in cause:
            problem = (
                "uses a compression algorithm too old for uproot to read. "
                "Rewrite it with ROOT: hadd -f101 new.root old.root"
            )
        elif isinstance(error, NotImplementedError):
            problem = f"uses a feature of {kind} that cannot be read: {cause}."
        else:
            problem = f"cannot be read as {kind}, and may be damaged: {cause}."
        raise InputError(f"{source} {problem}") from error


def choose_tree(path: File, wanted: str | None, found: Sequence[str], what: str) -> str:
    """The tree or table that `tree` names, or the file's only one, or its only one called Events."""
    if not found:
        raise InputError(f"{path} holds no {what}.")
    if wanted is None:
        events = [name for name in found if name.rpartition("/")[2].lower() == "events"]
        if len(events) == 1:
            return events[0]
        if len(found) > 1:
            raise InputError(f"{path} holds several {what}s. Choose one with 'tree': {', '.join(found)}.")
        return found[0]
    name = wanted.strip("/")
    matches = [name] if name in found else [other for other in found if other.endswith(f"/{name}")]
    if len(matches) != 1:
        raise InputError(f"{path} has no {what} {wanted!r}. {suggest(name, matches or found)}")
    return matches[0]


def positional_names(
    source: Path | str,
    n_columns: int,
    given: Sequence[str] | None,
    own: Sequence[str] | None = None,
    advice: str = "",
) -> list[str]:
    """The names that `columns` gives, or the file's own, or x1, x2, ..."""
    if given is None:
        return list(own or (f"x{i + 1}" for i in range(n_columns)))
    if len(given) != n_columns:
        raise InputError(f"{source} has {n_columns} columns, but 'columns' names {len(given)}.")
    if any(name != other and name in given for name, other in zip(own or (), given, strict=False)):
        raise InputError(
            f"{source} names its columns {', '.join(own or ())}, but 'columns' gives such names in another "
            f"order. Remove 'columns'.{advice}"
        )
    return list(given)


def rows_per_chunk(n_columns: int) -> int:
    """About eight million values: large enough to hide the cost of a call, and small beside any memory."""
    return min(2**20, max(2**10, 2**23 // max(n_columns, 1)))


class InputTable:
    """An open file, tree or generated sample. Subclasses set the attributes and implement `_read`."""

    kind = "a table"
    column_word = "column"

    def __init__(self, source: str, columns: Sequence[str], n_rows: int | None) -> None:
        self.source = source
        """The file, for messages."""
        self.tree: str | None = None
        self.columns = list(columns)
        self.aliases: dict[str, str] = {}
        """Other names by which columns can be read."""
        self.absent: Collection[str] = ()
        """Columns that it lacks, and that are read as missing in every row."""
        self.n_rows = n_rows
        """None for text, where only reading tells."""
        self.renamed: dict[str, str] = {}
        """By the file's own name for a column, the one that `columns` gave it."""
        self.remark = ""
        """Ends the message about a column that is not found."""
        self.n_commented_rows = 0
        """Comments in the form of a row, which the last reading passed over."""
        self.resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.resources.close()

    def __contains__(self, name: str) -> bool:
        return name in self.aliases or name in self.columns

    @property
    def has_names(self) -> bool:
        """False where the columns go by their position, as x1, x2, ..."""
        return self.columns != positional_names(self.source, len(self.columns), None)

    def locate(self, row: int) -> str:
        """Where a row that has been read is, for messages."""
        return f"{self.source}, entry {row}"

    def require(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self and name not in self.absent:
                longer = [column for column in self.columns if column.endswith(f".{name}")]
                hint = suggest(name, longer or self.columns)
                raise InputError(f"{self.source} has no {self.column_word} {name!r}. {hint}{self.remark}")
            if self.columns.count(name) > 1:
                raise InputError(f"{self.source} has several columns named {name!r}.")

    def require_same_order(self, other: "InputTable") -> None:
        """`columns` goes by position, so it would mix up files whose own names differ in order."""
        for own, given in self.renamed.items():
            if (theirs := other.renamed.get(own, given)) != given and theirs in self.columns:
                raise InputError(
                    f"'columns' makes {own} into {given} in {self.source}, but into {theirs} in "
                    f"{other.source}, whose columns are in another order. Remove 'columns'."
                )

    def chunks(self, names: Collection[str], may_be_text: Collection[str] = ()) -> Iterator[Chunk]:
        """The named columns, a bounded number of rows at a time; at least one chunk, which may be empty.

        Missing numbers are NaN. Text in a column outside `may_be_text` is an error.
        """
        self.require(names)
        real = {name: self.aliases.get(name, name) for name in names if name not in self.absent}
        numeric = {real[name] for name in real if name not in may_be_text}
        start = 0
        with reading(self.source, self.kind):
            for n_rows, columns in self._read(list(dict.fromkeys(real.values())), numeric):
                for name, column in columns.items():
                    if len(column) != n_rows:
                        raise InputError(
                            f"{self.source}: {name} has {len(column):,} values for {n_rows:,} rows."
                        )
                    if name in numeric and is_text(column):
                        example = f", such as {str(column[0])!r}" if n_rows else ""
                        raise TextError(
                            f"{self.source}: {name} is used as a number but holds text{example}.", name
                        )
                    if not is_jagged(column) and column.dtype.kind not in "biufUT":
                        raise self.unusable(name, str(column.dtype))
                lacking = {name: np.full(n_rows, np.nan) for name in names if name not in real}
                yield Chunk(start, n_rows, {name: columns[real[name]] for name in real} | lacking)
                start += n_rows

    def unusable(self, name: str, its_type: str) -> InputError:
        return InputError(
            f"{self.source}: {name} is of type {its_type}, which cannot be read as numbers, lists of numbers "
            "or text."
        )

    def keep_spelling(self, names: Collection[str]) -> None:
        """These columns hold names. A format that has to guess its types must not take them for numbers."""

    def is_plain(self, name: str) -> bool:
        """Whether a column holds one number for each event, judged without reading the whole of it."""
        raise NotImplementedError

    def _read(self, names: list[str], numeric: set[str]) -> Iterator[tuple[int, dict[str, Column]]]:
        raise NotImplementedError


def row_ranges(n_rows: int, n_columns: int) -> list[tuple[int, int]]:
    size = rows_per_chunk(n_columns)
    return [(start, min(start + size, n_rows)) for start in range(0, max(n_rows, 1), size)]


def short_aliases(names: Sequence[str]) -> dict[str, str]:
    """`x` for `evt.x`, where nothing else could be meant."""
    by_ending: dict[str, list[str]] = {}
    for name in names:
        by_ending.setdefault(name.rpartition(".")[2], []).append(name)
    return {short: full[0] for short, full in by_ending.items() if len(full) == 1 and full[0] != short}

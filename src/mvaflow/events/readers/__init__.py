"""Event files of every format, behind one `Table`. A format's library is imported when a file needs it."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from mvaflow import hdf5_links
from mvaflow.config.file_lists import PARQUET_SUFFIXES
from mvaflow.config.friends import Friend
from mvaflow.errors import InputError
from mvaflow.events.columns import Column, concatenate
from mvaflow.events.readers.friends import TableWithFriends
from mvaflow.events.readers.table import InputTable, reading
from mvaflow.remote.files import File, file_in, on_disk

__all__ = ["InputTable", "file_format", "open_file", "open_table", "read_columns"]

_FORMATS = {
    "ROOT": (b"root\0", {".root"}),
    "Parquet": (b"PAR1", set(PARQUET_SUFFIXES)),
    "HDF5": (hdf5_links.MAGIC, hdf5_links.SUFFIXES),
    "npy": (b"\x93NUMPY", {".npy"}),
    "npz": (b"PK\3\4", {".npz"}),
}


def file_format(path: File) -> str:
    with reading(path, "a file"), path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise InputError(f"{path} is empty.")
    if path.suffix.lower() in (".xlsx", ".xlsm") and start.startswith(b"PK"):
        return "xlsx"
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        raise InputError(f"{path} is no plain .xlsx workbook. Save it as one, with no password, or as CSV.")
    by_content = [name for name, (magic, _) in _FORMATS.items() if start.startswith(magic)]
    by_suffix = [name for name, (_, suffixes) in _FORMATS.items() if path.suffix.lower() in suffixes]
    if not by_content and by_suffix not in ([], ["HDF5"]):  # HDF5 allows a user's own block in front.
        raise InputError(f"{path} is not a {by_suffix[0]} file, whatever its name says.")
    return [*by_content, *by_suffix, "text"][0]


class ReadingOptions(Protocol):
    """Of a sample, a histogram or any other options that name files."""

    @property
    def tree(self) -> str | None: ...
    @property
    def columns(self) -> Sequence[str] | None: ...
    @property
    def skip_lines(self) -> int: ...


@dataclass(frozen=True)
class FileOptions:
    """Such options by themselves."""

    tree: str | None = None
    columns: Sequence[str] | None = None
    skip_lines: int = 0


def open_file(
    folder: Path, file: str, options: ReadingOptions, threads: int = 1, friends: Sequence[Friend] = ()
) -> InputTable:
    """Open a file that a config in `folder` names, with the columns of its paired friends."""

    def opened(name: str, its: ReadingOptions) -> InputTable:
        return open_table(file_in(folder, name), its.tree, its.columns, threads, its.skip_lines)

    if not friends:
        return opened(file, options)
    with ExitStack() as resources:
        main = resources.enter_context(opened(file, options))
        others = [(f.name, resources.enter_context(opened(f.file_beside(file), f))) for f in friends]
        if any(other.source == main.source for _, other in others):
            raise InputError(f"{main.source} is its own friend. Give the friend other files or another tree.")
        table = TableWithFriends(main, others)
        table.resources = resources.pop_all()
    return table


def open_table(
    path: File | str,
    tree: str | None = None,
    columns: Sequence[str] | None = None,
    threads: int = 1,
    skip_lines: int = 0,
) -> InputTable:
    """Open a file, best in a `with` statement. `columns` names those of a text file or a plain array."""
    path = Path(path) if isinstance(path, str) else path
    kind = file_format(path)
    if tree is not None and kind in ("text", "Parquet", "npy"):
        raise InputError(f"{path} is a {kind} file, which has no trees. Remove 'tree: {tree}'.")
    if columns is not None and kind in ("ROOT", "Parquet"):
        raise InputError(f"{path} is a {kind} file, which names its own columns. Remove 'columns'.")
    if skip_lines and kind not in ("text", "xlsx"):
        raise InputError(f"{path} is a {kind} file, which has no lines. Remove 'skip_lines'.")
    with reading(path, kind):
        if kind == "Parquet":
            from mvaflow.events.readers.parquet import ParquetTable

            return ParquetTable(path, threads)
        if kind == "ROOT":
            from mvaflow.events.readers.root import open_tree

            return open_tree(path, tree, threads)
        local = on_disk(path)
        if kind == "text":
            from mvaflow.events.readers.text import open_text

            return open_text(local, columns, threads, skip_lines)
        if kind == "xlsx":
            from mvaflow.events.readers.sheets import open_sheet

            return open_sheet(local, tree, columns, skip_lines)
        if kind == "HDF5":
            from mvaflow.events.readers.hdf5 import open_hdf5

            return open_hdf5(local, tree, columns)
        from mvaflow.events.readers.arrays import open_numpy

        return open_numpy(local, tree, columns)


def read_columns(
    path: File,
    names: Sequence[str] | None = None,
    *,
    tree: str | None = None,
    columns: Sequence[str] | None = None,
    may_be_text: Collection[str] = (),
    threads: int = 1,
    skip_lines: int = 0,
) -> dict[str, Column]:
    """Whole columns of one file: those in `names`, or all."""
    with open_table(path, tree, columns, threads, skip_lines) as table:
        names = table.columns if names is None else names
        chunks = [chunk.columns for chunk in table.chunks(names, may_be_text)]
    return {name: concatenate([chunk.pop(name) for chunk in chunks]) for name in dict.fromkeys(names)}

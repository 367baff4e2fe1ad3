"""Parquet files. Lists are jagged columns, and a struct's fields are `struct.field`, inside a list too."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mvaflow.errors import InputError
from mvaflow.events.columns import Column, is_text
from mvaflow.events.readers.arrow import from_arrow, use_threads
from mvaflow.events.readers.partitions import partition_column, partitions_of
from mvaflow.events.readers.table import InputTable, rows_per_chunk, short_aliases
from mvaflow.remote.files import File


@dataclass(frozen=True)
class _Leaf:
    """One of the columns that Parquet stores."""

    path: tuple[str, ...]
    type: Any
    list_at: int | None
    """How many names of the path lead to the outermost list."""


def _leaves(path: tuple[str, ...], kind: Any, list_at: int | None = None) -> Iterator[_Leaf]:
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves((*path, field.name), field.type, list_at)
    elif pa.types.is_nested(kind):
        yield from _leaves(path, kind.field(0).type, list_at or len(path))
    else:
        yield _Leaf(path, kind, list_at)


class ParquetTable(InputTable):
    kind = "Parquet"

    def __init__(self, path: File, threads: int) -> None:
        stream = path if isinstance(path, Path) else path.open()
        self._file = file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=2**20)
        if (
            file.num_row_groups
            and file.schema.names
            and (other := file.metadata.row_group(0).column(0).file_path)
        ):
            file.close(force=True)
            raise InputError(f"{path} only describes other files, such as {other}. Name those.")
        leaves = [leaf for field in file.schema_arrow for leaf in _leaves((field.name,), field.type)]
        names = [".".join(leaf.path) for leaf in leaves]
        self._leaves = dict(zip(names, leaves, strict=True))
        self._stored_as = dict(zip(names, (column.path for column in file.schema), strict=True))
        # pandas stores a data frame's row labels under such names.
        columns = [name for name in names if not name.startswith("__index_level_")]
        super().__init__(str(path), columns, file.metadata.num_rows)
        self.resources.callback(file.close, force=True)
        self._partitions = {name: value for name, value in partitions_of(path).items() if name not in names}
        # As aliases they are read by name only. A folder such as label=1 must not slip into a pattern.
        self.aliases = short_aliases(self.columns) | {name: name for name in self._partitions}
        # Arrow's threads must not call into Python, which may have exited by then.
        self._threads = threads if isinstance(path, Path) else 1

    def is_plain(self, name: str) -> bool:
        if name in self._partitions:
            return not is_text(partition_column(self._partitions[name], 0, as_number=True))
        tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
        leaf = self._leaves[name]
        return not leaf.list_at and any(test(leaf.type) for test in tests)

    def _read(self, names: list[str], numeric: set[str]) -> Iterator[tuple[int, dict[str, Column]]]:
        fixed = {name: self._partitions[name] for name in names if name in self._partitions}
        names = [name for name in names if name not in fixed]
        stored = [self._stored_as[name] for name in names]
        batches = self._file.iter_batches(
            rows_per_chunk(len(names)), columns=stored, use_threads=use_threads(self._threads)
        )
        for batch in batches if self.n_rows else [self._file.read(stored)]:
            table = pa.Table.from_batches([batch]) if self.n_rows else batch
            while any(pa.types.is_struct(field.type) for field in table.schema):
                table = table.flatten()
            columns = {name: self._column(table, name) for name in names}
            for name, value in fixed.items():
                columns[name] = partition_column(value, batch.num_rows, name in numeric)
            yield batch.num_rows, columns

    def _column(self, table: Any, name: str) -> Column:
        leaf = self._leaves[name]
        n_outer = leaf.list_at or len(leaf.path)
        values = table[".".join(leaf.path[:n_outer])]
        try:
            return from_arrow(values, leaf.path[n_outer:])
        except TypeError:
            raise self.unusable(name, str(values.type)) from None

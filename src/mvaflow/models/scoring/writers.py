"""Writes tables chunk by chunk. There is at least one chunk, and all have the same columns and types."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mvaflow.errors import InputError
from mvaflow.events.columns import Column, is_jagged, is_text, text_column
from mvaflow.root_files import reproducible_root_file
from mvaflow.spreadsheets import csv_text

TREE = "scores"

Chunks = Iterator[Mapping[str, Column]]


def _elements(lists: Column) -> np.ndarray:
    return lists.layout.content.data


def _arrow_table(chunk: Mapping[str, Column]) -> Any:
    import pyarrow as pa

    from mvaflow.events.readers.arrow import to_arrow

    def convert(values: Column) -> Any:
        if is_jagged(values):
            offsets = to_arrow(np.asarray(values.layout.offsets.data, np.int64))
            return pa.LargeListArray.from_arrays(offsets, convert(_elements(values)))
        return to_arrow(values)

    return pa.Table.from_arrays([convert(values) for values in chunk.values()], names=list(chunk))


def write_parquet(path: Path, chunks: Chunks) -> None:
    import pyarrow.parquet as pq

    first = next(chunks)
    text = [name for name, values in first.items() if is_text(values)]
    with pq.ParquetWriter(path, _arrow_table(first).schema, use_dictionary=text) as writer:
        for chunk in chain([first], chunks):
            writer.write_table(_arrow_table(chunk))


def write_csv(path: Path, chunks: Chunks) -> None:
    """Numbers have all their digits. A missing one is 'nan', since readers skip an empty line."""
    import pyarrow.csv

    def for_spreadsheets(values: np.ndarray) -> np.ndarray:
        if is_text(values):
            distinct, index = np.unique(values, return_inverse=True)
            return text_column([csv_text(text) for text in distinct.tolist()])[index]
        return values.view(np.uint8) if values.dtype == bool else values

    first, header = next(chunks), io.StringIO()
    for name in filter(lambda name: is_jagged(first[name]), first):
        raise InputError(f"{name} has a list for each event, which CSV cannot hold. Write Parquet or ROOT.")
    csv.writer(header, lineterminator="\n").writerow(map(csv_text, first))
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        for chunk in chain([first], chunks):
            table = _arrow_table({name: for_spreadsheets(values) for name, values in chunk.items()})
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def write_root(path: Path, chunks: Chunks) -> None:
    """A TTree, since only that can be a friend. In a branch's name, signs would be read as a formula."""
    first = next(chunks)
    branches = {re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII): name for name in first}
    for name in first.keys() - branches.values():
        raise InputError(f"{name!r} and another column would get the same name as ROOT branches.")
    types = {branch: _root_type(first[name]) for branch, name in branches.items()}
    flat = (_elements(values) if is_jagged(values) else values for values in first.values())
    identity = b"".join(repr(v.tolist()).encode() if is_text(v) else v.tobytes() for v in flat)
    with reproducible_root_file(path, identity) as file:
        tree = file.mktree(TREE, types)
        for chunk in chain([first], chunks):
            if len(next(iter(chunk.values()))):
                tree.extend({branch: _for_root(chunk[name]) for branch, name in branches.items()})


def _root_type(values: Column) -> Any:
    return values.type.content if is_jagged(values) else "string" if is_text(values) else values.dtype


def _for_root(values: Column) -> Any:
    if not is_text(values):
        return values
    import awkward as ak

    return ak.from_iter(values.tolist())


WRITERS: dict[str, Callable[[Path, Chunks], None]] = {
    "parquet": write_parquet,
    "csv": write_csv,
    "root": write_root,
}

"""A further pass over a study's tables, for more columns of the entries that were selected."""

from collections.abc import Iterable, Iterator

import numpy as np

from mvaflow.arrays import IntArray
from mvaflow.events.readers import InputTable
from mvaflow.events.rows import Rows, columns_needed
from mvaflow.formulas import Formula
from mvaflow.formulas.sentinels import Sentinels


def selected_rows(
    table: InputTable,
    entries: IntArray,
    missing: Sentinels,
    numbers: Iterable[Formula] = (),
    anything: Iterable[Formula] = (),
) -> Iterator[Rows]:
    """The ascending `entries`, chunk by chunk, with the columns that the formulas need."""
    numbers, anything = list(numbers), list(anything)
    names, _ = columns_needed(numbers, anything)
    table.require(names)
    if not len(entries):
        return
    if not names:
        yield Rows({}, entries, table.locate, missing)
        return
    start = 0
    for rows in all_rows(table, missing, numbers, anything):
        first, last = np.searchsorted(entries, [start, start + len(rows)])
        if first < last:
            keep = np.zeros(len(rows), bool)
            keep[entries[first:last] - start] = True
            yield rows.take(keep)
        start += len(rows)


def all_rows(
    table: InputTable, missing: Sentinels, numbers: Iterable[Formula], anything: Iterable[Formula] = ()
) -> Iterator[Rows]:
    """Every entry, chunk by chunk, with the columns that the formulas need."""
    for chunk in table.chunks(*columns_needed(numbers, anything)):
        yield Rows(chunk.columns, np.arange(chunk.start, chunk.start + chunk.n_rows), table.locate, missing)

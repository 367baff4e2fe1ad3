"""A further pass over a study's tables, for more columns of the entries that were selected."""

from collections.abc import Iterable, Iterator

import numpy as np

from mvaflow.arrays import BoolArray, IntArray
from mvaflow.events.candidates import ENTRIES, Candidates
from mvaflow.events.elements import entries_of
from mvaflow.events.readers import InputTable
from mvaflow.events.rows import Rows, columns_needed
from mvaflow.formulas import Formula
from mvaflow.formulas.sentinels import Sentinels


def selected_rows(
    table: InputTable,
    ids: IntArray,
    missing: Sentinels,
    numbers: Iterable[Formula] = (),
    anything: Iterable[Formula] = (),
    candidates: Candidates = ENTRIES,
) -> Iterator[Rows]:
    """The rows with these ascending `ids`, chunk by chunk, with the columns that the formulas need."""
    numbers, anything = list(numbers), list(anything)
    names, _ = columns_needed(numbers, anything)
    table.require(names)
    if not len(ids):
        return
    if not names and not candidates.for_each:
        yield Rows({}, ids, table.locate, missing)
        return
    entries = entries_of(ids, candidates.for_each)
    for read in all_entries(table, missing, numbers, anything, candidates):
        first, last = np.searchsorted(entries, read.entries[[0, -1]] + [0, 1]) if len(read) else (0, 0)
        if first < last:
            keep = np.zeros(len(read), bool)
            keep[entries[first:last] - read.entries[0]] = True
            rows = candidates.rows(read.take(keep))
            yield rows.take(are_among(rows, ids)) if candidates.for_each else rows


def are_among(rows: Rows, ids: IntArray) -> BoolArray:
    return np.searchsorted(ids, rows.ids, "right") > np.searchsorted(ids, rows.ids)


def all_entries(
    table: InputTable,
    missing: Sentinels,
    numbers: Iterable[Formula],
    anything: Iterable[Formula] = (),
    candidates: Candidates = ENTRIES,
) -> Iterator[Rows]:
    """Chunk by chunk, with the columns that the formulas need."""
    for chunk in candidates.chunks(table, numbers, anything):
        yield candidates.entries(chunk, table, missing)

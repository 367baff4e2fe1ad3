"""The rows that a fit reads."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.friends import Friend
from mvaflow.digests import content_keys
from mvaflow.errors import InputError
from mvaflow.events.candidates import ENTRIES, Candidates
from mvaflow.events.columns import is_jagged
from mvaflow.events.elements import ElementRows
from mvaflow.events.readers import InputTable, ReadingOptions, open_file
from mvaflow.events.rereading import all_entries
from mvaflow.events.rows import Rows
from mvaflow.events.selection import CutFlow
from mvaflow.events.ties.repeated_files import refuse_repeated_file
from mvaflow.formulas import Formula, parse
from mvaflow.formulas.event_values import forgiving
from mvaflow.formulas.per_event import per_event
from mvaflow.pipeline.job import Job
from mvaflow.remote.files import file_in
from mvaflow.wording import listed


@dataclass(frozen=True)
class Selected:
    """The rows that meet the selection."""

    values: Mapping[str | Formula, FloatArray]
    """By the formula, or its text."""
    tables: Sequence[InputTable]
    table: IntArray
    entry: IntArray
    """Which table each row comes from, and where in it."""

    def locate(self, row: int) -> str:
        return self.tables[self.table[row]].locate(int(self.entry[row]))

    def refuse_repeated_file(self) -> None:
        refuse_repeated_file(list(self.values.values()), self.table, self.locate)


@contextmanager
def opened(
    job: Job, files: Sequence[str], options: ReadingOptions, friends: Sequence[Friend] = ()
) -> Iterator[list[InputTable]]:
    with ExitStack() as stack:
        tables = [
            stack.enter_context(open_file(job.folder, name, options, job.threads, friends)) for name in files
        ]
        refuse_repeats(job, files, lambda i: any(map(len, all_entries(tables[i], (), [], (), ENTRIES))))
        yield tables


def refuse_repeats(job: Job, files: Sequence[str], has_rows: Callable[[int], bool]) -> None:
    """Rows that count twice would shrink the errors. Empty files are all alike."""
    keys = content_keys(file_in(job.folder, name) for name in files)
    seen: dict[Hashable, str] = {}
    for i, name in enumerate(files):
        if (key := keys[file_in(job.folder, name)]) in seen and has_rows(i):
            repeat = "is listed twice" if seen[key] == name else f"is a copy of {seen[key]}"
            raise InputError(f"{name} {repeat}, so its rows would count twice. List it once.")
        seen[key] = name


def read_rows(
    tables: Sequence[InputTable],
    selection: Iterable[str],
    texts: Collection[str | Formula],
    candidates: Candidates = ENTRIES,
) -> Selected:
    """The formulas in `texts`, for each row that meets the selection; NaN where one has no value."""
    cut_flow, formulas = (
        CutFlow([parse(text) for text in selection], candidates),
        {text: parse(text) if isinstance(text, str) else text for text in texts},
    )
    parts = []
    for index, table in enumerate(tables):
        table.require_same_order(tables[0])
        for read in all_entries(table, (), [*cut_flow.formulas, *formulas.values()], (), candidates):
            rows = cut_flow.apply(read)
            numbers = [_numbers(formula, rows) for formula in formulas.values()]
            parts.append([np.full(len(rows), index), rows.entries, *numbers])
    cut_flow.require_events("the data", listed(table.source for table in tables))
    table_index, entry, *values = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Selected(dict(zip(formulas, values, strict=True)), tables, table_index, entry)


def _numbers(formula: Formula, rows: Rows) -> FloatArray:
    is_plain = not (isinstance(rows, ElementRows) or formula.text_names or formula.needs_events)
    if not is_plain or any(is_jagged(rows.columns[name]) for name in formula.names):
        return rows.floats(formula).astype(float)
    # The root of a negative energy is then NaN, and no error: only that row's fit fails.
    return per_event(formula, forgiving(rows.values(formula)), len(rows), rows.where).floats().astype(float)

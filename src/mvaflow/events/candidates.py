"""A collision's several rows: the elements of a list, or the entries that share an `event_id`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.config.candidates import CandidateOptions
from mvaflow.events.columns import concatenate
from mvaflow.events.elements import ElementRows
from mvaflow.events.readers import InputTable
from mvaflow.events.readers.table import Chunk
from mvaflow.events.row_hashes import hash_columns
from mvaflow.events.rows import Rows, columns_needed
from mvaflow.events.ties.equal_rows import earliest_equal
from mvaflow.formulas import Formula
from mvaflow.formulas.levels import level_columns
from mvaflow.formulas.sentinels import Sentinels


@dataclass(frozen=True)
class Candidates:
    """The options `for_each` and `best`. With neither, each entry of a table is a row."""

    for_each: Formula | None = None
    best: Formula | None = None
    is_lowest: bool = False
    eligible: tuple[Formula, ...] = ()
    """The cuts that a candidate must pass to compete."""
    event_id: tuple[Formula, ...] = ()
    """Where the entries compete: what those of one collision share."""

    @classmethod
    def of(
        cls, options: CandidateOptions, parse: Callable[[str], Formula], selection: Sequence[str] = ()
    ) -> "Candidates":
        for_each, best = parse(options.for_each) if options.for_each else None, options.best
        if best is None:
            return cls(for_each)
        event_id = () if for_each else tuple(map(parse, options.event_id))
        return cls(for_each, parse(best.formula), bool(best.lowest), tuple(map(parse, selection)), event_id)

    @property
    def formulas(self) -> list[Formula]:
        """Those that a variation can shift."""
        return [*filter(None, [self.for_each, self.best]), *self.eligible]

    def with_formulas(self, formulas: Iterator[Formula]) -> "Candidates":
        for_each, best = (each and next(formulas) for each in (self.for_each, self.best))
        eligible = tuple(next(formulas) for _ in self.eligible)
        return replace(self, for_each=for_each, best=best, eligible=eligible)

    def chunks(
        self, table: InputTable, numbers: Iterable[Formula], anything: Iterable[Formula] = ()
    ) -> Iterator[Chunk]:
        """Entries that compete may be anywhere in their table, which therefore comes as one chunk."""
        numbers, anything = [*numbers, *filter(None, [self.for_each])], [*anything, *self.event_id]
        needed = columns_needed(numbers, anything)
        # A column that is also handed on as it is keeps its type.
        table.keep_spelling(level_columns(numbers) - {formula.column for formula in anything})
        if not self.event_id:
            yield from table.chunks(*needed)
            return
        chunks = list(table.chunks(*needed))
        columns = {name: concatenate([each.columns.pop(name) for each in chunks]) for name in needed[0]}
        yield Chunk(0, sum(each.n_rows for each in chunks), columns)

    def entries(self, chunk: Chunk, table: InputTable, missing: Sentinels = ()) -> Rows:
        """A row for each entry, before any list is taken apart."""
        rows = Rows.of_chunk(chunk, table, missing)
        if not self.event_id:
            return rows
        numbers = hash_columns([rows.exact(formula, "event_id") for formula in self.event_id])
        return replace(rows, collision=rows.entries[earliest_equal(numbers)])

    def rows(self, entries: Rows) -> Rows:
        return ElementRows.of(entries, self.for_each) if self.for_each else entries

    def winners(self, rows: Rows) -> tuple[BoolArray, BoolArray]:
        """Which of the rows have a value to compete with, and which are their collision's best.

        All eligible candidates compete, not only `rows`. Otherwise a sample that selects the true candidates
        would never lose one to a false one, as the data do.
        """
        rivals = rows.with_siblings()
        for cut in self.eligible:
            rivals = rivals.passing(cut, rivals.judge(cut).passed())
        ids, best = self._contest(rivals)
        return np.isin(rows.ids, ids), np.isin(rows.ids, best)

    def best_of(self, rows: Rows) -> Rows:
        """Where just these rows compete."""
        return rows.take(np.isin(rows.ids, self._contest(rows)[1]))

    def _contest(self, rows: Rows) -> tuple[IntArray, IntArray]:
        """The ids of those with a value, and of the best. A hash breaks ties, since the order in a file is
        not innocent: it may follow the momentum, or have the true candidate first."""
        assert self.best and rows.collision is not None
        key = rows.floats(self.best).astype(float)
        has_key = ~np.isnan(key)
        ids, key, collision = rows.ids[has_key], key[has_key], rows.collision[has_key]
        order = np.lexsort((hash_columns([ids]), key if self.is_lowest else -key, collision))
        return ids, ids[order[np.flatnonzero(np.diff(collision[order], prepend=-1))]]


ENTRIES = Candidates()


def shares(collision: IntArray) -> FloatArray:
    """1 over the number of rows of each row's collision. With these factors, a sum counts each once."""
    _, number, counts = np.unique(collision, return_inverse=True, return_counts=True)
    return 1 / counts[number]

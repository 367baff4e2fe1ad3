"""A table and its friends, read side by side as one."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from mvaflow.errors import InputError
from mvaflow.events.columns import Column, concatenate, is_jagged, is_text
from mvaflow.events.names import is_event_number, is_run_number
from mvaflow.events.readers.table import Chunk, InputTable

Place = tuple[int, str]
"""Which table has a column, and under what name. The main table is 0."""


class TableWithFriends(InputTable):
    """A name that several of the tables have can be used only if they agree on its values."""

    def __init__(self, main: InputTable, friends: Sequence[tuple[str | None, InputTable]]) -> None:
        self._tables = [main, *(table for _, table in friends)]
        self._places: dict[str, list[Place]] = {}
        columns = list(main.columns)
        for index, (label, table) in enumerate([(None, main), *friends]):
            prefix = f"{label}." if label else ""
            columns += [prefix + n for n in table.columns if index and prefix + n not in self._places]
            for name in dict.fromkeys([*table.columns, *table.aliases]):
                self._places.setdefault(prefix + name, []).append((index, name))
            if index and table.columns and not table.has_names:
                raise InputError(
                    f"The friend {table.source} has no names for its columns. Give it 'columns'."
                )
            if None not in (main.n_rows, table.n_rows) and main.n_rows != table.n_rows:
                raise self._unequal_lengths(index, main.n_rows or 0, table.n_rows or 0)
        super().__init__(main.source, columns, main.n_rows)
        self.aliases = {name: name for name in self._places.keys() - set(columns)}
        self.kind, self.column_word, self.tree = main.kind, main.column_word, main.tree
        self.renamed = main.renamed
        self.remark = (
            f"{main.remark} It is not in the friend {' or '.join(t.source for _, t in friends)} either."
        )

    @property
    def has_names(self) -> bool:
        return self._tables[0].has_names

    def locate(self, row: int) -> str:
        return self._tables[0].locate(row)

    def keep_spelling(self, names: Collection[str]) -> None:
        alone = [self._places[name][0] for name in names if len(self._places.get(name, ())) == 1]
        for index, table in enumerate(self._tables):
            table.keep_spelling([name for i, name in alone if i == index])

    def is_plain(self, name: str) -> bool:
        return all(self._is_plain(place) for place in self._places[name])

    def _is_plain(self, place: Place) -> bool:
        table = self._tables[place[0]]
        name = table.aliases.get(place[1], place[1])
        return table.columns.count(name) < 2 and table.is_plain(name)

    def _identifiers(self) -> list[list[Place]]:
        """The event and run numbers that several tables have, whatever their case or a friend's `name`."""
        main = self._tables[0]
        spelt = {name.lower(): name for name in [*main.aliases, *main.columns]}
        by_name: dict[str, list[Place]] = {}
        for place in (place for places in self._places.values() for place in places):
            if (is_event_number(place[1]) or is_run_number(place[1])) and self._is_plain(place):
                name = place[1] if place[1] in main else spelt.get(place[1].lower(), place[1])
                by_name.setdefault(name, []).append(place)
        return [places for places in by_name.values() if len(places) > 1]

    def _read(self, names: list[str], numeric: set[str]) -> Iterator[tuple[int, dict[str, Column]]]:
        identifiers = self._identifiers()
        groups = [*identifiers, *(self._places[name] for name in names)]
        numbers = {place for name in numeric for place in self._places[name]}
        streams = []
        for index, table in enumerate(self._tables):
            wanted = list(dict.fromkeys(name for group in groups for i, name in group if i == index))
            streams.append(table.chunks(wanted, [name for name in wanted if (index, name) not in numbers]))
        friends = [_Rows(stream) for stream in streams[1:]]
        for chunk in streams[0]:
            parts = [chunk.columns]
            for index, friend in enumerate(friends, 1):
                if (columns := friend.take(chunk.n_rows)) is None:
                    n_rows = chunk.start + chunk.n_rows + sum(later.n_rows for later in streams[0])
                    raise self._unequal_lengths(index, n_rows, friend.count())
                parts.append(columns)
            for first, *others in groups:
                for other in others:
                    values = parts[first[0]][first[1]], parts[other[0]][other[1]]
                    if (row := _first_difference(*values)) is not None:
                        is_id = [first, *others] in identifiers
                        raise self._disagreement(
                            first, other, chunk.start + row, [v[row] for v in values], is_id
                        )
            yield chunk.n_rows, {name: parts[i][own] for name in names for i, own in self._places[name][:1]}
        for index, friend in enumerate(friends, 1):
            if friend.count() != chunk.start + chunk.n_rows:
                raise self._unequal_lengths(index, chunk.start + chunk.n_rows, friend.count())
        self.n_commented_rows = sum(table.n_commented_rows for table in self._tables)

    def _unequal_lengths(self, index: int, n_main: int, n_friend: int) -> InputError:
        return InputError(
            f"{self._tables[0].source} has {n_main:,} rows, but its friend {self._tables[index].source} has "
            f"{n_friend:,}. A friend needs one row for each of the file's, before any selection."
        )

    def _disagreement(self, first: Place, other: Place, row: int, values: list, is_id: bool) -> InputError:
        here, there = (self._tables[index].locate(row) for index, _ in (first, other))
        facts = f"{first[1]} is {values[0]} in {here}, but {values[1]} in its friend {there}"
        if is_id:
            return InputError(f"{facts}. So the friend has other events, or has them in another order.")
        return InputError(
            f"{facts}, so a formula could mean either. Give the friend a name, as in "
            f"friends: {{files: ..., name: new}}. Its column is then new.{other[1]}."
        )


class _Rows:
    """A table's rows in portions of any size. Each format cuts its chunks in its own way."""

    def __init__(self, chunks: Iterator[Chunk]) -> None:
        self._chunks, self._chunk, self._used = chunks, next(chunks), 0

    def take(self, n_rows: int) -> dict[str, Column] | None:
        """None if there are too few."""
        parts = []
        while True:
            n_taken = min(n_rows, self._chunk.n_rows - self._used)
            if n_taken or not n_rows:
                rows = slice(self._used, self._used + n_taken)
                parts.append({name: column[rows] for name, column in self._chunk.columns.items()})
            self._used, n_rows = self._used + n_taken, n_rows - n_taken
            if not n_rows:
                return {name: concatenate([part[name] for part in parts]) for name in parts[0]}
            if (following := next(self._chunks, None)) is None:
                return None
            self._chunk, self._used = following, 0

    def count(self) -> int:
        """Reads to the end."""
        for chunk in self._chunks:
            self._chunk = chunk
        return self._chunk.start + self._chunk.n_rows


def _first_difference(a: Column, b: Column) -> int | None:
    if not len(a):
        return None
    if (a.ndim, is_text(a)) != (b.ndim, is_text(b)):
        return 0
    if is_jagged(a):
        import awkward as ak

        if ak.array_equal(a, b, equal_nan=True, dtype_exact=False, check_regular=False):
            return None
        same = (ak.array_equal(x, y, equal_nan=True, dtype_exact=False) for x, y in zip(a, b, strict=True))
        return next((row for row, is_same in enumerate(same) if not is_same), 0)
    if a.dtype.kind == b.dtype.kind == "f":
        # Text holds just the digits that give a number of single precision back.
        narrower = min(a.dtype, b.dtype, key=lambda dtype: dtype.itemsize)
        with np.errstate(over="ignore"):
            a, b = a.astype(narrower, copy=False), b.astype(narrower, copy=False)
        differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
    else:
        differs = a != b
    return int(differs.argmax()) if differs.any() else None

"""Whether `missing` says what the user can have meant."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError, suggest
from mvaflow.events.columns import Column, is_jagged, is_text
from mvaflow.events.pieces import storable
from mvaflow.events.readers import InputTable
from mvaflow.events.readers.table import Chunk
from mvaflow.formulas.sentinels import Sentinels, names_column, sentinels_of

_GLANCE = 2**15
"""The entries at the start of each file by which a sentinel for all columns is judged."""


@storable
@dataclass(frozen=True)
class SentinelFindings:
    """Of one table."""

    matched: list[str] = field(default_factory=list)
    """The keys of `missing` that name one of its columns."""
    holders: dict[float, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By sentinel: the columns in which it occurs."""
    doubts: dict[float, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By sentinel: the columns in which it is next to the other values, as -1 is to 0, 1 and 2."""


class SentinelCheck:
    """Watches one table while it is read."""

    def __init__(self, missing: Sentinels) -> None:
        self._missing, self._found = missing, SentinelFindings()
        self._glance: dict[str, list[FloatArray]] = defaultdict(list)

    def see(self, chunk: Chunk, names: Collection[str]) -> None:
        for name in names if chunk.start < _GLANCE else ():
            if sentinels := sentinels_of(name, self._missing):
                values = _numbers(chunk.columns[name][: _GLANCE - chunk.start])
                _refuse_rounded(name, values, sentinels)
                if not isinstance(self._missing, Mapping):
                    self._glance[name].append(values)

    def findings(self, table: InputTable, names: Collection[str]) -> SentinelFindings:
        if isinstance(self._missing, Mapping):
            self._require_same_spelling(table, names)
            columns = [*table.columns, *table.aliases]
            return SentinelFindings([k for k in self._missing if any(names_column(k, c) for c in columns)])
        for name, parts in self._glance.items():
            values = np.concatenate(parts)
            for sentinel in self._missing:
                self._judge(name, values, sentinel)
        return self._found

    def _judge(self, name: str, values: FloatArray, sentinel: float) -> None:
        """A real value is about as frequent as those that are 1 away from it, or as its opposite."""
        if not (n := np.count_nonzero(values == sentinel)):
            return
        self._found.holders[sentinel].append(name)
        others = values[(values != sentinel) & ~np.isnan(values)]
        n_alike = sum(np.count_nonzero(others == v) for v in (sentinel - 1, sentinel + 1, -sentinel))
        if 10 * n_alike < n:
            return
        is_whole = np.array_equal(others, np.rint(others))
        if others.min() < sentinel < others.max() or (is_whole and abs(others).max() == abs(sentinel) != 0):
            raise _ambiguous(name, sentinel)
        if is_whole:
            self._found.doubts[sentinel].append(name)

    def _require_same_spelling(self, table: InputTable, names: Collection[str]) -> None:
        """A key goes by the name that a formula uses, which is all that a stored model knows."""
        for pair in table.aliases.items():
            for used, other in (pair, pair[::-1]):
                if used in names and {*sentinels_of(other, self._missing)} - {
                    *sentinels_of(used, self._missing)
                }:
                    raise InputError(f"missing: the study reads {other} as {used}. Use that name here too.")


def refuse_unmatched_keys(
    missing: Sentinels, found: Sequence[SentinelFindings], first: AbstractContextManager[InputTable]
) -> None:
    """The `first` table is opened only for a hint."""
    for key in missing if isinstance(missing, Mapping) else ():
        if not any(key in each.matched for each in found):
            with first as table:
                hint = suggest(key.strip("*?"), [*table.columns, *table.aliases])
            raise InputError(f"missing: {key!r} matches no column of the files. {hint}")


def refuse_doubts(found: Sequence[SentinelFindings]) -> None:
    holders = defaultdict(set)
    for sentinel, names in (item for each in found for item in each.holders.items()):
        holders[sentinel].update(names)
    for sentinel, names in (item for each in found for item in each.doubts.items()):
        if len(holders[sentinel]) > 1:  # In a single column, it can be meant for no other.
            raise _ambiguous(names[0], sentinel)


def _numbers(column: Column) -> FloatArray:
    if is_jagged(column):
        import awkward as ak

        column = np.ma.compressed(ak.to_numpy(ak.flatten(column, axis=None)))
    return np.empty(0) if is_text(column) or column.dtype == bool else column.copy()


def _refuse_rounded(name: str, values: FloatArray, sentinels: list[float]) -> None:
    """-999.9 becomes -999.9000244140625 in single precision, and stays that when it is saved as a double."""
    for sentinel in sentinels if values.dtype == np.float64 else ():
        with np.errstate(over="ignore"):
            rounded = float(np.float32(sentinel))
        if rounded not in sentinels and 0 < abs(rounded) < np.inf and (values == rounded).any():
            raise InputError(
                f"missing: {name} holds {rounded!r}, which is {sentinel!r} rounded to single precision. "
                "List that value too."
            )


def _ambiguous(name: str, sentinel: float) -> InputError:
    return InputError(
        f"missing: {sentinel:g} applies to all columns, but in {name} it looks like a real value. Name the "
        f"columns in which it stands for a missing one, as in 'missing: {{column: {sentinel:g}}}'. A key can "
        'be a pattern, and "*" is all columns.'
    )

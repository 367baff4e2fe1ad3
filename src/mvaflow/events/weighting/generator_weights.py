"""Sums of the generator's weights over a file, in which a collision counts once however many rows it has."""

from collections.abc import Sequence

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.events.elements import gives_lists
from mvaflow.events.names import is_event_number, is_run_number
from mvaflow.events.readers import InputTable
from mvaflow.events.row_hashes import hash_columns
from mvaflow.events.rows import Rows, columns_needed
from mvaflow.events.selection import RunningSum
from mvaflow.events.ties.equal_rows import earliest_equal, repeats
from mvaflow.formulas import Formula

_GLANCE = 2**15
"""So many of a file's first entries tell whether its event numbers repeat."""
_FEWEST_REPEATED = 10
"""Fewer numbers that repeat may be defaults."""
_NONE = np.empty(0, np.intp)


def event_numbers(table: InputTable) -> list[str]:
    """The columns that are named like an event number and, if there is one, those named like a run's."""
    names = [name for name in table.columns if is_event_number(name) or is_run_number(name)]
    names = [name for name in names if table.columns.count(name) == 1 and table.is_plain(name)]
    return names if any(map(is_event_number, names)) else []


def _hashed(entries: Rows, event_id: Sequence[Formula]) -> IntArray | None:
    """None unless `event_id` has one value for each entry."""
    if not event_id or any(gives_lists(formula, entries.columns) for formula in event_id):
        return None
    return hash_columns([entries.exact(formula, "event_id") for formula in event_id])


class UnskimmedSum:
    """For `sum_of_weights: unskimmed`. It is shown all entries of a table in turn.

    They need the columns of `event_id`, or without one the `event_numbers`.
    """

    def __init__(self, weight: Formula, event_id: Sequence[Formula], table: InputTable) -> None:
        self._weight, self._event_id, self._table = weight, event_id, table
        self._suspects = [] if event_id else event_numbers(table)
        self._counted: list[FloatArray] = [np.empty(0)]
        self._rest = RunningSum()
        self._waiting: list[tuple[FloatArray, IntArray, IntArray]] = []

    def add(self, entries: Rows, selected: IntArray = _NONE) -> None:
        """`selected` has the entry of each selected row."""
        if not len(entries):
            return
        weights = entries.finite(self._weight, "generator weight")
        if self._suspects and not entries.entries[0]:
            self._refuse_repeated_numbers(entries, weights[:_GLANCE])
        if (numbers := _hashed(entries, self._event_id)) is None:
            self._share_out(weights, np.arange(len(weights)), selected - entries.entries[0])
        else:  # A collision's other entries may be anywhere in the table.
            self._waiting.append((weights, numbers, selected))

    def finish(self) -> tuple[FloatArray, float]:
        """Each selected row's part of its collision's weight, and the sum over the other collisions."""
        if self._waiting:
            weights, numbers, selected = map(np.concatenate, zip(*self._waiting, strict=True))
            self._waiting.clear()
            first = earliest_equal(numbers)
            for entry in np.flatnonzero(weights != weights[first])[:1].tolist():
                raise InputError(
                    f"sum_of_weights: unskimmed counts each event_id once, but {self._weight.text} differs "
                    f"between {self._table.locate(int(first[entry]))} and {self._table.locate(entry)}, which "
                    "share one. If they are different collisions, add a column that tells them apart to "
                    "event_id. If not, give the sum as a number."
                )
            self._share_out(weights, first, selected)
        return np.concatenate(self._counted), float(self._rest)

    def _share_out(self, weights: FloatArray, first: IntArray, selected: IntArray) -> None:
        n_rows = np.bincount(first[selected], minlength=len(first))
        self._counted.append(weights[selected] / n_rows[first[selected]])
        self._rest.add(weights[(first == np.arange(len(first))) & (n_rows == 0)])

    def _refuse_repeated_numbers(self, entries: Rows, weights: FloatArray) -> None:
        """Where their weights differ too, the entries are other collisions, as in a merged file."""
        for number in filter(is_event_number, self._suspects):
            names = [*filter(is_run_number, self._suspects), number]
            first = earliest_equal(hash_columns([entries.column(name)[:_GLANCE] for name in names]))
            later = repeats(first)
            if len(np.unique(first[later])) >= _FEWEST_REPEATED and (weights == weights[first]).all():
                raise InputError(
                    "sum_of_weights: unskimmed counts each collision once, but many entries repeat an "
                    f"earlier one's {number}, such as {entries.where(later[0])}. If they are rows of one "
                    f"collision, write 'event_id: [{', '.join(names)}]'. If not, give the sum as a number."
                )


def sum_over_collisions(table: InputTable, weight: Formula, event_id: Sequence[Formula]) -> float:
    """For a check, so nothing is refused: entries count once if they share both `event_id` and weight."""
    numbers, weights = [np.empty(0, np.uint64)], [np.empty(0)]
    for chunk in table.chunks(*columns_needed([weight], event_id)):
        entries = Rows.of_chunk(chunk, table)
        weights.append(entries.floats(weight))
        hashed = _hashed(entries, event_id)
        numbers.append(hash_columns([entries.entries if hashed is None else hashed, weights[-1]]))
    first = earliest_equal(np.concatenate(numbers))
    return float(np.nansum(np.concatenate(weights)[first == np.arange(len(first))]))

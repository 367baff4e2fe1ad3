"""One row for each element of a list. Its formulas still see the whole event."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mvaflow.arrays import BoolArray, IntArray
from mvaflow.errors import InputError
from mvaflow.events.columns import Column, is_text
from mvaflow.events.rows import Rows
from mvaflow.formulas import Formula
from mvaflow.formulas.event_elements import Provenance, at_places, members, operands, provenances
from mvaflow.formulas.event_lists import in_events, positions_in
from mvaflow.formulas.event_values import NOT_A_NUMBER, Values, flag, offsets_of
from mvaflow.formulas.event_vectors import with_azimuths
from mvaflow.formulas.graph import Node, node, reached
from mvaflow.formulas.per_event import PerEvent, event_values

PLACE_BITS = 24
"""The id of an element's row is its entry × 2²⁴ + its place."""
_NO_CHANCE = 20
"""Two lists that are equally long in this many events are so by design."""


def entries_of(ids: IntArray, for_each: object) -> IntArray:
    """The entries of the rows with these `Rows.ids`, in a study with or without `for_each`."""
    return ids >> PLACE_BITS if for_each else ids


def gives_lists(formula: Formula, columns: Mapping[str, Column]) -> bool:
    formula.require(columns)
    return provenances(formula.root, columns)[formula.root] is not None


@dataclass(frozen=True, kw_only=True)
class ElementRows(Rows):
    """An element is known by its place in the file's own list, which no mask, order or variation changes.

    The rows are in that order too. `entries` and `collision` are the entries of their events.
    """

    collection: Formula
    events: Rows
    """Those that are still selected. Some may have no row."""
    sizes: IntArray
    """For each event, the length of the file's list."""
    event: IntArray
    """For each row, the index of its event."""
    place: IntArray

    @classmethod
    def of(cls, events: Rows, collection: Formula) -> "ElementRows":
        if not gives_lists(collection, events.columns):
            raise InputError(
                f"for_each: {collection.text} is no list in {events.locate(0).rpartition(', ')[0]}. It needs "
                "one, such as Jet_pt or Jet_pt[Jet_pt > 30]."
            )
        events.evaluate(replace(collection, root=node("len", collection.root)))  # This names any fault.
        source, places = _traced(events, collection)
        sizes, (event, index) = np.diff(source), members(places)
        if sizes.max(initial=0) > 2**PLACE_BITS:
            raise InputError(
                f"{events.where(int(sizes.argmax()))}: for_each allows {2**PLACE_BITS:,} elements in a list."
            )
        place = places.data[index][np.argsort(source[event] + places.data[index], kind="stable")]
        entries = events.entries[event]
        return cls(
            {},
            entries,
            events.locate,
            events.missing,
            events.on_training_events,
            collision=entries,
            collection=collection,
            events=events,
            sizes=sizes,
            event=event,
            place=place,
        )

    @cached_property
    def ids(self) -> IntArray:
        return (self.entries.astype(np.int64) << PLACE_BITS) + self.place

    def column(self, name: str) -> Column:
        values = self.events.columns[name]
        return values[self.event] if values.ndim == 1 else self.exact(Formula.of_name(name), "column")

    def where(self, row: int) -> str:
        return f"{super().where(row)}, element {self.place[row]}"

    def take(self, keep: BoolArray) -> "ElementRows":
        """All events stay."""
        return self if keep.all() else self._at(self.event[keep], self.place[keep])

    def with_siblings(self) -> "ElementRows":
        return ElementRows.of(self._events_in_use, self.collection)

    def whole_lists(self) -> "ElementRows":
        """With a row for each element of the file's lists, be it in the collection or not."""
        event = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return self._at(event, positions_in(offsets_of(self.sizes)))

    def judge(self, cut: Formula) -> PerEvent:
        return (self if self._cuts_elements(cut) else self._events_in_use).evaluate(cut)

    def passing(self, cut: Formula, passed: BoolArray) -> "ElementRows":
        return self.take(passed).occupied() if self._cuts_elements(cut) else self._of_events(passed)

    def occupied(self) -> "ElementRows":
        """Without the events that have no row."""
        return self._of_events(np.bincount(self.event, minlength=len(self.events)) > 0)

    def values(self, formula: Formula) -> Values:
        columns, root = self.events.columns, with_azimuths(formula.root)
        formula.require(columns)
        formula = replace(formula, root=root, shared=frozenset(map(with_azimuths, formula.shared)))
        lists = provenances(root, columns)
        of_events = operands(root, lists)
        outer = reached(root, of_events.__contains__)
        for part in of_events:
            if part not in self._known:
                self._known[part] = self._operand(replace(formula, root=part), lists[part])
        self._run_models(part for part in formula.models if part in outer)
        return event_values(formula, columns, len(self), locate=self.where, known=self._known)

    def as_lists(self, values: Column) -> Any:
        """The rows' values as an awkward array that lines up with the file's lists, with NaN in the gaps."""
        import awkward as ak

        if is_text(values):
            raise InputError("A list of text cannot be written.")
        source = offsets_of(self.sizes)
        if len(values) < source[-1]:
            values, known = np.full((source[-1], *values.shape[1:]), np.nan), values
            values[source[self.event] + self.place] = known
        return ak.unflatten(values, self.sizes)

    def as_collection(self, values: Column) -> Values:
        """The rows' values as a list in a formula, in the collection's order. An element with no row has a
        fault, which counts if a formula reaches it."""
        source, places = _traced(self.events, self.collection)
        by_place, (event, index) = np.full(source[-1], np.nan), members(places)
        by_place[source[self.event] + self.place] = values
        data = np.zeros(len(places.data))
        data[index] = by_place[source[event] + places.data[index]]
        return replace(places, data=data, flags=flag(np.isnan(data), NOT_A_NUMBER))

    @cached_property
    def _events_in_use(self) -> Rows:
        is_same = self.missing == self.events.missing
        return self.events if is_same else replace(self.events, missing=self.missing)

    def _cuts_elements(self, cut: Formula) -> bool:
        return gives_lists(cut, self.events.columns)

    def _at(self, event: IntArray, place: IntArray) -> "ElementRows":
        entries = self.events.entries[event]
        return replace(self, entries=entries, collision=entries, event=event, place=place)

    def _of_events(self, keep: BoolArray) -> "ElementRows":
        if keep.all():
            return self
        rows, events = keep[self.event], self.events.take(keep)
        fewer = replace(self, events=events, sizes=self.sizes[keep])
        return fewer._at((np.cumsum(keep) - 1)[self.event[rows]], self.place[rows])

    def _operand(self, formula: Formula, provenance: Provenance | None) -> Values:
        events = self._events_in_use
        values = events.values(formula)
        if provenance is None or values.offsets is None:  # A column that the file lacks is no list.
            return in_events(values, self.event, len(events)) if values.offsets is None else values
        source, places = _traced(events, formula)
        if (differ := np.diff(source) != self.sizes).any():
            row = int(differ.argmax())
            raise formula.error(
                f"has a list that does not belong to {self.collection.text}, for each of which there is a "
                f"row: see {events.where(row)}. Pick an element of it, as in [0], or use sum, min or max"
            )
        if provenance.taken_from is None and self._may_be_reordered():
            raise formula.error(
                f"has a list that could go with the indices in {self.collection.text}, or with the objects "
                "that they point to. Write take(list, indices) here too, or order the objects with sort"
            )
        return at_places(values, places, source, self.event, self.place)

    def _may_be_reordered(self) -> bool:
        """Whether the collection is taken from a list as long as its indices, so lengths tell nothing."""
        events, root = self._events_in_use, self.collection.root
        provenance = provenances(root, events.columns)[root]
        if not provenance or provenance.taken_from is None or np.count_nonzero(self.sizes > 1) < _NO_CHANCE:
            return False
        source, _ = _traced(events, replace(self.collection, root=provenance.taken_from))
        return np.array_equal(np.diff(source), self.sizes)


def _traced(events: Rows, formula: Formula) -> tuple[IntArray, Values]:
    """The offsets of a list's source, and the places of its elements there."""
    provenance = provenances(formula.root, events.columns)[formula.root]
    assert provenance

    def values(root: Node) -> Values:
        found = events.values(Formula(formula.text, root, formula.shared | {root}))
        if found.offsets is None:  # The file lacks a column that a mask needs, so no list is known.
            return Values(np.zeros(0, np.int64), offsets=np.zeros(len(events) + 1, np.int64))
        return found

    offsets = values(provenance.source).offsets
    assert offsets is not None
    return offsets, values(provenance.places)

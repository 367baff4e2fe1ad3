"""Where the elements of a formula's lists come from, so that lists with other masks or orders can be matched.

A list such as `sort(jets[good], key)` is picked from a source, a list as the file has it. The same masks and
orders, applied to the numbers 0, 1, 2, ..., give each element's place in that source.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mvaflow.arrays import IntArray
from mvaflow.formulas.event_values import KNOWN, MISSING, Values, either, flag
from mvaflow.formulas.event_vectors import REARRANGEMENTS, vector_parts
from mvaflow.formulas.graph import Node, fold, in_order, node, reached
from mvaflow.formulas.vocabulary import LIST_OPERATIONS, REDUCTIONS, VECTOR_FUNCTIONS


@dataclass(frozen=True)
class Provenance:
    """Of a list. Both are formulas: of the places 0, 1, 2, ... in its source, and of its own elements'."""

    source: Node
    places: Node
    depth: int = 1
    """2 for lists of lists."""
    taken_from: Node | None = None
    """Where the source is a list of indices: the source of the list that they point into."""


def provenances(root: Node, columns: Mapping[str, Any]) -> dict[Node, Provenance | None]:
    """For each part of a formula. None for one that has a single value in each event."""
    vectors, parts = vector_parts(root), in_order([root])

    def of_source(part: Node, depth: int) -> Provenance | None:
        return Provenance(node("rank", part), node("rank", part), depth) if depth else None

    def visit(part: Node, args: list[Provenance | None]) -> Provenance | None:
        op = part.op
        if op == "name":
            return of_source(part, columns[part.value].ndim - 1)
        if op == "model" and part.value.gives_lists:
            return args[-2]
        if op == "take":
            return args[1] and replace(args[1], taken_from=args[0].source if args[0] else None)
        if op == "index" and part.args[1] in vectors:
            return args[1]
        if op == "index" and args[1] is None:
            return args[0] and of_source(part, args[0].depth - 1)
        if op in REDUCTIONS or not any(args):
            return None
        if op == "min_delta_r":
            return args[0]
        if op == "clean":
            mask = node("is_apart", *part.args)
            return args[0] and replace(args[0], places=node("index", args[0].places, mask))
        if n := REARRANGEMENTS.get(op):
            places = [each.places for each in args[:n] if each]
            return args[0] and replace(args[0], places=node(op, *places, *part.args[n:], value=part.value))
        return next(filter(None, args))

    return dict(zip(parts, fold(parts, visit), strict=True))


def operands(root: Node, lists: Mapping[Node, Provenance | None]) -> list[Node]:
    """The parts from which the formula follows element by element. Each of them needs the whole event."""
    vectors = vector_parts(root)

    def is_operand(part: Node) -> bool:
        if part.op == "model":
            return part.value.gives_lists or lists[part] is None
        is_of_event = part.op in LIST_OPERATIONS or part.op in VECTOR_FUNCTIONS or part.op == "name"
        return is_of_event or not vectors.isdisjoint(part.args)

    outer = reached(root, is_operand)
    return [part for part in in_order([root]) if part in outer and is_operand(part)]


def members(places: Values) -> tuple[IntArray, IntArray]:
    """The event of each element, and its index in the flat data. A list that is unknown has none."""
    assert places.offsets is not None
    counts = np.diff(places.offsets)
    event, index = np.repeat(np.arange(len(counts)), counts), np.arange(places.offsets[-1])
    if places.list_flags is not None:
        index = index[np.broadcast_to(places.list_flags, counts.shape)[event] == KNOWN]
    return event[index], index


def at_places(values: Values, places: Values, source: IntArray, event: IntArray, place: IntArray) -> Values:
    """The elements that come from these places in their source, which has the offsets `source`.

    One that the list has left out is missing.
    """
    own_event, own = members(places)
    by_place = np.full(source[-1], -1)
    by_place[source[own_event] + places.data[own]] = own
    index, n_events = by_place[source[event] + place], len(source) - 1
    unknown = None if values.list_flags is None else np.broadcast_to(values.list_flags, n_events)[event]
    flags = flag(index < 0, MISSING, unknown)
    if not len(values.data) or not len(own):
        return Values(np.zeros(len(index), values.data.dtype), flags)
    n_elements = len(places.data)
    if values.flags is not None:
        flags = either(flags, np.broadcast_to(values.flags, n_elements)[index] * (index >= 0))
    return Values(np.broadcast_to(values.data, n_elements)[index], flags)

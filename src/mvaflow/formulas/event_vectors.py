"""Four-vectors in formulas of events.

A four-vector is the number of a row in a table. Masks, indices and sorting therefore act on four-vectors as
they do on numbers, move one array and not four, and keep track of the object that each one came from.
"""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.formulas.event_arithmetic import elementwise, numbers_of
from mvaflow.formulas.event_lists import event_flags, list_offsets, of_events, picked, subscript, take
from mvaflow.formulas.event_values import (
    MISSING,
    NOT_A_NUMBER,
    MisuseError,
    Values,
    aligned,
    either,
    flag,
    is_absent,
    offsets_of,
)
from mvaflow.formulas.four_vectors import Cartesian, Polar
from mvaflow.formulas.graph import Node, fold, in_order, node
from mvaflow.formulas.parser import read
from mvaflow.formulas.vocabulary import QUANTITIES
from mvaflow.parallel import blocks

NOT_A_PLAIN_NUMBER = (
    "has a four-vector where a number is needed. Take its mass(...), pt(...), eta(...) or the like"
)

_CONSTRUCTORS: dict[str, Callable[..., Polar | Cartesian]] = {"p4": Polar, "p4_pxpypze": Cartesian.of}
REARRANGEMENTS = {
    **dict.fromkeys(["index", "slice", "take", "sort", "pair_member"], 1),
    "best_pair": 2,
}
"""Operations that only pick from their first arguments, with the number of those."""
_ARITHMETIC = ("+", "-", "negative", "*", "/", "where", "fill")


@dataclass(frozen=True)
class Vectors:
    """One four-vector per event, or a list of them."""

    rows: Values
    table: Polar | Cartesian
    origin: tuple[IntArray, IntArray] | None = None
    """If the table was made from lists, the rows at which each event's list starts and stops."""

    def momenta(self) -> FloatArray:
        return self.table.momenta(self.rows.data)

    def of_events(self, kept: BoolArray) -> "Vectors":
        from mvaflow.formulas.event_loops import list_members

        rows, index = self.rows, np.flatnonzero(kept)
        origin = self.origin and (self.origin[0].take(index), self.origin[1].take(index))
        if rows.offsets is None or rows.list_flags is not None:
            return Vectors(of_events(rows, kept), self.table, origin)
        starts = rows.offsets.take(index)
        offsets = offsets_of(rows.offsets[1:].take(index) - starts)
        list_members(starts, offsets, members := np.empty(offsets[-1], np.int64))
        return Vectors(picked(rows, members, offsets), self.table, origin)


Operand = Values | Vectors


def vector_operation(op: str, args: list[Operand], on_numbers: Callable[[list[Values]], Values]) -> Operand:
    """An operation that makes or takes four-vectors. `on_numbers` is the same operation on plain values."""
    a, b = args[0], args[-1]
    if op in _CONSTRUCTORS:
        components, layout = _side_by_side([_numbers(arg) for arg in args])
        table = _CONSTRUCTORS[op](*(numbers_of(component) for component in components))
        offsets = layout.offsets
        return Vectors(layout, table, None if offsets is None else (offsets[:-1], offsets[1:]))
    if op in QUANTITIES:
        return _quantity(op, _vectors(a))
    if op in ("len", "count", "ismissing", "rank"):
        return on_numbers([_vectors(a).rows])
    if op in ("index", "take") and isinstance(b, Vectors):
        return _picked(a, _at_origin(_rows(a), b))
    if n_lists := REARRANGEMENTS.get(op):
        return _picked(a, on_numbers([*map(_rows, args[:n_lists]), *map(_numbers, args[n_lists:])]))
    if op == "sum":
        return _total(_vectors(a))
    if op == "min_delta_r":
        distances = _nearest(_vectors(a), _vectors(b))
        return replace(distances, flags=flag(distances.data == np.inf, MISSING, distances.flags))
    if op == "clean":
        return _cleaned(_vectors(a), _vectors(args[1]), _numbers(b))
    if op == "is_apart":
        return _is_apart(_vectors(a), _vectors(args[1]), _numbers(b))
    return _arithmetic(op, args)


def _arithmetic(op: str, args: list[Operand]) -> Vectors:
    a, b = args[0], args[-1]
    if op == "*" and isinstance(b, Vectors):
        a, b = b, a
    if isinstance(a, Vectors) and op in ("*", "/", "negative"):
        factor = Values(np.array([-1.0])) if op == "negative" else _numbers(b)
        return _scaled(a, elementwise("/", [Values(np.ones(1)), factor]) if op == "/" else factor)
    a = args[-2:][0]
    if isinstance(a, Vectors) and isinstance(b, Vectors):
        if op in ("+", "-"):
            return _sum(a, b if op == "+" else _arithmetic("negative", [b]))
        if op in ("where", "fill"):
            if a.table is not b.table:
                a, b = _in_one_table(a, b)
            return replace(a, rows=elementwise(op, [*map(_numbers, args[:-2]), a.rows, b.rows]))
    raise MisuseError(NOT_A_PLAIN_NUMBER)


def _numbers(operand: Operand) -> Values:
    if isinstance(operand, Vectors):
        raise MisuseError(NOT_A_PLAIN_NUMBER)
    return operand


def _vectors(operand: Operand) -> Vectors:
    if not isinstance(operand, Vectors):
        raise MisuseError("has a number where a four-vector is needed. Make one with p4(pt, eta, phi, mass)")
    return operand


def _rows(operand: Operand) -> Values:
    return operand.rows if isinstance(operand, Vectors) else operand


def _picked(source: Operand, found: Values) -> Operand:
    """What was found among `_rows(source)`, as what the source is."""
    if not isinstance(source, Vectors):
        return found
    if found.data.dtype != np.int64:  # An absent column has stood in for the result.
        found = replace(found, data=np.zeros(len(found.data), np.int64))
    return replace(source, rows=found)


def _side_by_side(args: Sequence[Values]) -> tuple[list[Values], Values]:
    """The arguments with equal lengths, and the rows of a table that has a row for each of their elements."""
    args = aligned(args)
    arrays = np.broadcast_arrays(*(arg.data for arg in args))
    layout = replace(args[0], data=np.arange(len(arrays[0])), flags=either(*(arg.flags for arg in args)))
    return [Values(array) for array in arrays], layout


def _quantity(name: str, vectors: Vectors) -> Values:
    rows, table = vectors.rows, vectors.table
    data, flags = table.quantity(name, rows.data), rows.flags
    if name in ("eta", "phi", "rapidity") and isinstance(table, Cartesian):
        # What is at rest has no direction. The sum of an empty list, with no energy, has no rapidity either.
        lacking = table.quantity("energy" if name == "rapidity" else "momentum", rows.data) == 0
        flags = flag(lacking, MISSING, flags)
    return replace(rows, data=data, flags=flag(np.isnan(data), NOT_A_NUMBER, flags))


def _sum(a: Vectors, b: Vectors) -> Vectors:
    from mvaflow.formulas.event_loops import add

    (left, right), layout = _side_by_side([a.rows, b.rows])
    sums = np.empty((5, len(layout.data)))
    for block in blocks(sums.shape[1], 2**13):  # Blocks that stay in the cache.
        add(a.table.momenta(left.data[block]), b.table.momenta(right.data[block]), sums[:, block])
    return Vectors(layout, Cartesian(sums))


def _total(vectors: Vectors) -> Vectors:
    from mvaflow.formulas.event_loops import add_lists

    if is_absent(vectors.rows):
        return vectors
    offsets = list_offsets(vectors.rows, "sum")
    sums = np.empty((5, len(offsets) - 1))
    for block in blocks(sums.shape[1], 2**12):  # Blocks that stay in the cache.
        ends = offsets[block.start : block.stop + 1]
        add_lists(
            vectors.table.momenta(vectors.rows.data[ends[0] : ends[-1]]), ends - ends[0], sums[:, block]
        )
    return Vectors(Values(np.arange(sums.shape[1]), event_flags(vectors.rows, offsets)), Cartesian(sums))


def _scaled(vectors: Vectors, factor: Values) -> Vectors:
    (rows, factor), layout = _side_by_side([vectors.rows, factor])
    factors = numbers_of(factor).astype(np.float64)
    momenta = vectors.table.momenta(rows.data) * factors
    momenta[4] *= factors
    return Vectors(layout, Cartesian(momenta))


def _in_one_table(a: Vectors, b: Vectors) -> tuple[Vectors, Vectors]:
    table = Cartesian(np.hstack([a.momenta(), b.momenta()]))
    left, right = np.split(np.arange(table.table.shape[1]), [len(a.rows.data)])
    return Vectors(replace(a.rows, data=left), table), Vectors(replace(b.rows, data=right), table)


def _at_origin(items: Values, vectors: Vectors) -> Values:
    """The elements of another branch that belong to the objects, as in Jet_btag[jets[0]]."""
    if absent := next(filter(is_absent, (items, vectors.rows)), None):
        return absent
    if vectors.origin is None:
        raise MisuseError(
            "has a four-vector in [...] that is not simply an element of a list, such as a sum or a multiple"
        )
    starts, stops = vectors.origin
    aligned([items, Values(np.zeros(1), offsets=offsets_of(stops - starts))])  # The lengths must agree.
    places = elementwise("-", [vectors.rows, Values(starts)])
    return subscript(items, places, from_end=False) if places.offsets is None else take(items, places)


def _nearest(a: Vectors, b: Vectors) -> Values:
    """The smallest ΔR from each of a to any of b, where either may be a single four-vector."""
    from mvaflow.formulas.event_loops import nearest

    sides = [[_quantity(name, vectors) for name in ("eta", "phi")] for vectors in (a, b)]
    (n_events,) = np.broadcast_shapes(
        *(len(rows.data) if rows.offsets is None else len(rows.offsets) - 1 for rows in (a.rows, b.rows))
    )
    arrays = []
    for eta, phi in sides:
        offsets = np.arange(n_events + 1) if eta.offsets is None else eta.offsets
        arrays += [*(np.array(np.broadcast_to(angle.data, offsets[-1])) for angle in (eta, phi)), offsets]
    distances = np.empty(len(arrays[0]))
    nearest(*arrays, distances)
    own, others = sides[0][0], sides[1][0]
    unknown = others.flags if others.offsets is None else event_flags(others, others.offsets)
    if own.offsets is None:
        result = Values(distances, either(own.flags, unknown))
    else:
        result = replace(own, data=distances, list_flags=either(own.list_flags, unknown))
    # An infinite η makes a NaN here; one that comes from a missing object has its flag already.
    is_nan = np.isnan(distances)
    if unknown is not None and own.offsets is not None:
        is_nan &= np.repeat(np.broadcast_to(unknown == 0, n_events), np.diff(own.offsets))
    return replace(result, flags=flag(is_nan, NOT_A_NUMBER, result.flags))


def _cleaned(items: Vectors, others: Vectors, radius: Values) -> Vectors:
    if is_absent(items.rows):
        return items
    list_offsets(items.rows, "clean")
    return replace(items, rows=subscript(items.rows, _is_apart(items, others, radius), from_end=False))


def _is_apart(items: Vectors, others: Vectors, radius: Values) -> Values:
    return elementwise(">=", [_nearest(items, others), radius])


def _is_vector(part: Node, vectors: Set[Node]) -> bool:
    """`vectors` has those of its arguments that are."""
    n_sources = len(part.args) if part.op in _ARITHMETIC else part.op in (*REARRANGEMENTS, "sum", "clean")
    return part.op in _CONSTRUCTORS or not vectors.isdisjoint(part.args[:n_sources])


@lru_cache(maxsize=1024)
def vector_parts(root: Node) -> frozenset[Node]:
    """The parts that are four-vectors, or lists of them."""
    vectors: set[Node] = set()
    for part in in_order([root]):
        if _is_vector(part, vectors):
            vectors.add(part)
    return frozenset(vectors)


@lru_cache(maxsize=1024)
def with_azimuths(root: Node) -> Node:
    """With phi(v) for each four-vector v that is an argument of delta_phi.

    The parser cannot do this: it writes delta_phi out, before it is known what a name stands for.
    """

    vectors: set[Node] = set()

    def wrapped(ends: Sequence[Node]) -> Node:
        return read("delta_phi(a, b)", dict(zip("ab", ends, strict=True))).args[0]

    def visit(old: Node, args: list[Node]) -> Node:
        new = old.with_args(args)
        if old.op == "mod" and args[0] in vectors:
            ends = args[0].args[0].args
            if len(ends) == 2 and wrapped(ends) is new:
                return wrapped([node("phi", end) if end in vectors else end for end in ends])
        if _is_vector(new, vectors):
            vectors.add(new)
        return new

    return fold([root], visit)[0]

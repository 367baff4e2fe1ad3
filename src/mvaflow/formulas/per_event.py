"""Formulas of events, whose columns may hold lists and lack values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, from_python_integers
from mvaflow.errors import InputError
from mvaflow.formulas.event_arithmetic import elementwise
from mvaflow.formulas.event_collections import TooManyPairsError, best_pair, pair_member, sort
from mvaflow.formulas.event_lists import of_events, part, rank, subscript, summarise, take
from mvaflow.formulas.event_values import (
    DISPUTED_REMAINDER,
    DISPUTED_SIGN,
    MISSING,
    NOT_A_CONDITION,
    NOT_A_NUMBER,
    NOT_WHOLE,
    MisuseError,
    Values,
    flag,
    from_column,
    is_absent,
    joined,
    with_sentinels,
)
from mvaflow.formulas.event_vectors import NOT_A_PLAIN_NUMBER, Vectors, vector_operation, with_azimuths
from mvaflow.formulas.formula import Formula
from mvaflow.formulas.graph import Node, fold, in_order, reached
from mvaflow.formulas.sentinels import Sentinels, sentinels_of
from mvaflow.formulas.vocabulary import LIST_OPERATIONS, REDUCTIONS, VECTOR_FUNCTIONS

_OF_LISTS: dict[str, Callable[..., Values]] = {
    "take": take,
    "sort": sort,
    "rank": rank,
    "best_pair": best_pair,
}
_A_LIST = (
    "gives a list per event. Pick an element, as in [0], or use sum, count, min, max, any or all. A study "
    "with for_each has a row for each element"
)
_FAULTS = {
    NOT_A_NUMBER: "gives NaN from values that are present (as do log(-1) and 0/0)",
    NOT_WHOLE: "needs a whole number for an index or for bits (0 to 64 for a shift), and has another",
    NOT_A_CONDITION: "applies ~, which negates a condition, to a number other than 0 and 1",
    DISPUTED_REMAINDER: (
        "needs mod(a, b) or fmod(a, b): Python and ROOT disagree on a % b for a negative or fractional a, as"
    ),
    DISPUTED_SIGN: "needs np.sign(x), which is 0 at 0, or TMath::Sign(1, x), which is 1: sign meets a 0",
}


@dataclass(frozen=True)
class PerEvent:
    """A formula's value in each event."""

    formula: Formula
    values: np.ndarray
    """Booleans, integers, text or reals. Where missing, reals are NaN and the others arbitrary."""
    missing: BoolArray | None
    """None if no value is missing."""

    def floats(self) -> FloatArray:
        """As reals, with NaN where missing. A column of float32 keeps its type."""
        self._require_numbers()
        if self.values.dtype.kind == "f":
            return self.values
        reals = self.values.astype(np.float64)
        if self.missing is not None:
            reals[self.missing] = np.nan
        return reals

    def passed(self) -> BoolArray:
        """As a selection: true where the value is known and is not 0."""
        self._require_numbers()
        passed = self.values.astype(bool, copy=False)
        return passed if self.missing is None else passed & ~self.missing

    def _require_numbers(self) -> None:
        if self.values.dtype.kind in "UT" and len(self.values):
            raise self.formula.error(f"gives text, such as {str(self.values[0])!r}, where a number is needed")


def evaluate_events(
    formula: Formula,
    columns: Mapping[str, Any],
    n_events: int,
    *,
    sentinels: Sentinels = (),
    locate: Callable[[int], str] = "row {}".format,
    known: dict[Node, Any] | None = None,
) -> PerEvent:
    """The formula over NumPy or awkward columns. A bare column's values are returned without a copy.

    NaN, None, the `sentinels` and absent elements are missing values, and so is whatever depends on one. A
    NaN that is made from present values is an error, which names the place `locate(row)`. `known` keeps the
    shared parts' values for the next formula of the same columns.
    """
    values = event_values(formula, columns, n_events, sentinels=sentinels, locate=locate, known=known)
    return per_event(formula, values, n_events, locate)


def per_event(formula: Formula, values: Values, n_events: int, locate: Callable[[int], str]) -> PerEvent:
    """From its `event_values`, which must be no lists and have no faults."""
    try:
        return _finish(formula, values, n_events)
    except MisuseError as misuse:
        raise _error(formula, misuse, locate) from None


def _error(formula: Formula, misuse: MisuseError, locate: Callable[[int], str]) -> InputError:
    cause = str(misuse) if misuse.row is None else f"{misuse} in {locate(misuse.row)}"
    return formula.error(f"{cause}. {misuse.hint}" if misuse.hint else cause)


def event_values(
    formula: Formula,
    columns: Mapping[str, Any],
    n_events: int,
    *,
    sentinels: Sentinels = (),
    locate: Callable[[int], str],
    known: dict[Node, Any] | None = None,
) -> Values:
    """As `evaluate_events`, but the values may be lists, and faults are still flags."""
    formula.require(columns)
    try:
        with np.errstate(all="ignore"):
            result = _compute(formula, columns, sentinels, {} if known is None else known)
        if not isinstance(result, Values):
            raise MisuseError(NOT_A_PLAIN_NUMBER if isinstance(result, Vectors) else _A_LIST)
        return result
    except MisuseError as misuse:
        if n_events == 1 or not isinstance(misuse, TooManyPairsError):
            raise _error(formula, misuse, locate) from None

    def evaluate_part(start: int, stop: int) -> tuple[Values, int]:
        some = {name: columns[name][start:stop] for name in formula.names}
        kept = np.repeat([False, True, False], [start, stop - start, n_events - stop])
        given = {key: of_events(v, kept) for key, v in (known or {}).items() if isinstance(v, Values)}
        values = event_values(
            formula,
            some,
            stop - start,
            sentinels=sentinels,
            locate=lambda row: locate(start + row),
            known=given,
        )
        return values, stop - start

    return joined([evaluate_part(0, n_events // 2), evaluate_part(n_events // 2, n_events)])


def vectors_of_events(known: Mapping[Node, Any], kept: BoolArray) -> dict[Node, Any]:
    """The `known` four-vectors in the events that pass a cut. That costs less than making them again."""
    return {key: value.of_events(kept) for key, value in known.items() if isinstance(value, Vectors)}


def _compute(
    formula: Formula, columns: Mapping[str, Any], sentinels: Sentinels, known: dict[Node, Any]
) -> Any:
    root, shared = with_azimuths(formula.root), formula.shared
    if root is not formula.root:
        parts = in_order([formula.root])
        shared = frozenset(map(with_azimuths, shared.intersection(parts)))
        known.update({with_azimuths(old): known[old] for old in parts if old in known})
    wanted = reached(root, known.__contains__)

    def visit(node: Node, args: list[Any]) -> Any:
        if node in known or node not in wanted:
            return known.get(node)
        result = _visit(node, args, columns, sentinels)
        if node in shared:
            known[node] = result
        return result

    return fold([root], visit)[0]


def _visit(node: Node, args: list[Any], columns: Mapping[str, Any], sentinels: Sentinels) -> Any:
    """Values or Vectors. Lists of lists stay a column until indices have brought them down to lists."""
    if node.op == "name":
        column = columns[node.value]
        return column if column.ndim > 2 else from_column(column, sentinels_of(node.value, sentinels))
    if node.op == "integer":
        return Values(np.array([node.value], dtype=np.int64 if abs(node.value) < 2**63 else object))
    if not args:
        return Values(np.array([float(node.value) if node.op == "real" else node.value]))
    if node.op == "as_column":
        own = sentinels_of(node.value, sentinels)
        return with_sentinels(args[0], own) if isinstance(args[0], Values) else args[0]
    if not all(isinstance(arg, Values | Vectors) for arg in args):
        literal = _literal_index(node)
        if node.op != "index" or literal is None:
            raise MisuseError("uses a list of lists; pick one of them first, as in [0]")
        import awkward as ak

        inner = ak.firsts(ak.Array(args[0])[:, literal : literal + 1 or None], axis=1)
        name = in_order([node])[0].value
        return inner if inner.ndim > 2 else from_column(inner, sentinels_of(name, sentinels))
    if node.op in VECTOR_FUNCTIONS or any(isinstance(arg, Vectors) for arg in args):
        return vector_operation(node.op, args, partial(_on_numbers, node))
    return _on_numbers(node, args)


def _literal_index(node: Node) -> int | None:
    return node.args[-1].value if node.args[-1].op == "integer" else None


def _on_numbers(node: Node, args: list[Values]) -> Values:
    if node.op in LIST_OPERATIONS and (absent := next(filter(is_absent, args), None)):
        return absent
    if node.op == "index":
        return subscript(args[0], args[1], from_end=(_literal_index(node) or 0) < 0)
    if node.op == "slice":
        return part(args[0], node.args[1].value, node.args[2].value)
    if node.op == "pair_member":
        return pair_member(args[0], is_second=bool(node.value))
    if node.op in _OF_LISTS:
        return _OF_LISTS[node.op](*args)
    if node.op in REDUCTIONS:
        return summarise(node.op, *args)
    result = elementwise(node.op, args)
    if node.op == "sign" and node.value:
        return replace(result, flags=flag(result.data == 0, DISPUTED_SIGN, result.flags))
    return result


def _finish(formula: Formula, result: Values, n_events: int) -> PerEvent:
    if result.offsets is not None:
        raise MisuseError(_A_LIST)
    data = from_python_integers(result.data) if result.data.dtype == object else result.data
    if len(data) != n_events:
        data = np.repeat(data, n_events)
    if result.flags is None or not (flags := np.broadcast_to(result.flags, n_events)).any():
        return PerEvent(formula, data, None)
    if (faulty := flags > MISSING).any():
        row = int(faulty.argmax())
        raise MisuseError(next(cause for fault, cause in _FAULTS.items() if flags[row] & fault), row)
    missing = flags == MISSING
    if data.dtype.kind == "f" and (missing & (data == data)).any():
        data = np.where(missing, np.nan, data)
    return PerEvent(formula, data, missing)

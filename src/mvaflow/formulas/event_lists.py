"""Elements, subsets and summaries of each event's list, on flat arrays with offsets."""

from dataclasses import replace

import numpy as np

from mvaflow.arrays import BoolArray, IntArray
from mvaflow.formulas.event_arithmetic import bits, known_as, real_result, whole, widened
from mvaflow.formulas.event_values import (
    KNOWN,
    MISSING,
    MisuseError,
    Values,
    aligned,
    either,
    flag,
    offsets_of,
)


def list_offsets(items: Values, use: str) -> IntArray:
    if items.offsets is None:
        raise MisuseError(f"applies {use} to a single value per event, where it needs a list")
    return items.offsets


def _per_list(function: np.ufunc, data: np.ndarray, offsets: IntArray) -> np.ndarray:
    """`function` reduced over each list; 0 for an empty one."""
    result = np.zeros(len(offsets) - 1, data.dtype)
    filled = offsets[1:] > offsets[:-1]
    result[filled] = function.reduceat(data, offsets[:-1][filled])
    return result


def event_flags(items: Values, offsets: IntArray) -> IntArray | None:
    """Per event, the flags of the list and of all its elements."""
    if items.flags is None:
        return items.list_flags
    return either(items.list_flags, _per_list(np.bitwise_or, items.all_flags(), offsets))


def positions_in(offsets: IntArray) -> IntArray:
    """Each element's index in its own list."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def rank(items: Values) -> Values:
    offsets = list_offsets(items, "rank")
    return Values(positions_in(offsets), None, offsets, items.list_flags)


def subscript(items: Values, index: Values, from_end: bool) -> Values:
    """items[index]. Only a literal counts `from_end`: in a column, -1 is the usual mark for 'no match'."""
    offsets = list_offsets(items, "[...]")
    if index.offsets is not None:
        if index.data.dtype != bool:
            raise MisuseError(
                "has a list of numbers in [...], which could be a mask or indices. "
                "Write a[mask != 0] or take(a, indices)"
            )
        items, mask = aligned([items, index])
        return _keep(replace(items, list_flags=event_flags(mask, offsets)), mask.data)
    if index.data.dtype == bool:
        raise MisuseError("has a condition on the whole event in [...], where it needs one on each element")
    counts = np.diff(offsets)
    if from_end:
        index = Values(counts + max(int(index.data[0]), -(2**62)))
    return _gather(items, offsets[:-1], counts, replace(index, flags=either(index.flags, items.list_flags)))


def take(items: Values, indices: Values) -> Values:
    """The elements at a list of indices, as in take(Jet_pt, Muon_jetIdx)."""
    offsets = list_offsets(items, "take")
    list_offsets(indices, "take")
    _, starts, counts = aligned([indices, Values(offsets[:-1], items.list_flags), Values(np.diff(offsets))])
    found = _gather(
        items, starts.data, counts.data, replace(indices, flags=either(indices.flags, starts.flags))
    )
    return replace(found, offsets=indices.offsets, list_flags=indices.list_flags)


def _gather(items: Values, starts: IntArray, counts: IntArray, index: Values) -> Values:
    index = whole(index)
    (position,) = widened([index])
    present = (position >= 0) & (position < counts)
    flags = flag(~present, MISSING, index.flags)
    if not len(items.data):
        return Values(np.zeros(len(present), items.data.dtype), flags)
    where = np.where(present, starts + position, 0).astype(np.int64, copy=False)
    if items.flags is not None:
        own = items.all_flags()[where]
        flags = own if flags is None else np.where(flags == KNOWN, own, flags)
    return Values(items.data[where], flags)


def _keep(items: Values, kept: BoolArray) -> Values:
    return picked(items, np.flatnonzero(kept), _true_before(kept, items.offsets))


def picked(items: Values, index: IntArray, offsets: IntArray) -> Values:
    """New lists, of the elements at these places in the flat data."""
    flags = None if items.flags is None else items.all_flags().take(index)
    return Values(items.data.take(index), flags, offsets, items.list_flags)


def in_events(values: Values, event: IntArray | BoolArray, n_events: int) -> Values:
    """The single values of these events."""
    flags = None if values.flags is None else np.broadcast_to(values.flags, n_events)[event]
    return Values(np.broadcast_to(values.data, n_events)[event], flags)


def of_events(values: Values, kept: BoolArray) -> Values:
    """The values in some of the events."""
    if values.offsets is None:
        return in_events(values, kept, len(kept))
    counts = np.diff(values.offsets)
    list_flags = None if values.list_flags is None else np.broadcast_to(values.list_flags, kept.shape)[kept]
    index = np.flatnonzero(np.repeat(kept, counts))
    return picked(replace(values, list_flags=list_flags), index, offsets_of(counts[kept]))


def _true_before(conditions: BoolArray, offsets: IntArray | None) -> IntArray:
    return offsets_of(conditions)[offsets].astype(np.int64)


def part(items: Values, start: int, stop: int) -> Values:
    """items[start:stop], as in Python."""
    offsets = list_offsets(items, "[...]")
    counts = np.diff(offsets)
    positions, lengths = positions_in(offsets), np.repeat(counts, counts)
    start_at, stop_at = (int(np.clip(end, -(2**62), 2**62)) + lengths * (end < 0) for end in (start, stop))
    return _keep(items, (positions >= start_at) & (positions < stop_at))


def summarise(op: str, items: Values) -> Values:
    """One value of each list. It is missing if an element that could change it is."""
    offsets = list_offsets(items, op)
    counts = np.diff(offsets)
    if op == "len" or (op == "count" and items.data.dtype != bool):
        return Values(counts, items.list_flags)
    flags = event_flags(items, offsets)
    if op in ("any", "all"):
        decisive = op == "any"
        settled = np.diff(_true_before(known_as(items, decisive), offsets)) > 0
        return Values(
            settled == decisive, either(items.list_flags, None if flags is None else flags * ~settled)
        )
    if op in ("sum", "count") and items.data.dtype == bool:
        return Values(np.diff(_true_before(items.data, offsets)), flags)
    (numbers,) = widened([items])
    if op != "sum":
        flags = flag(counts == 0, MISSING, flags)
    if op in ("sum", "mean"):
        if numbers.dtype == np.int64 and bits(numbers) + bits(counts) > 63:
            numbers = numbers.astype(object)
        data = _per_list(np.add, numbers, offsets)
        if op == "mean":
            data = data.astype(np.float64) / counts
        return real_result(data, flags) if data.dtype.kind == "f" else Values(data, flags)
    data = _per_list(np.minimum if op.endswith("min") else np.maximum, numbers, offsets)
    if op.startswith("arg"):
        candidates = np.where(numbers == np.repeat(data, counts), positions_in(offsets), len(numbers))
        data = _per_list(np.minimum, candidates, offsets)
    return Values(data, flags)

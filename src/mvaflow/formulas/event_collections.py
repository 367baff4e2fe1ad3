"""Lists in a new order, and the pairs within a list."""

from dataclasses import replace

import numpy as np

from mvaflow.formulas.event_arithmetic import bits, elementwise, widened
from mvaflow.formulas.event_lists import event_flags, list_offsets, picked, subscript, summarise
from mvaflow.formulas.event_values import MisuseError, Values, aligned, offsets_of

MAX_PAIRS = 2**21
"""The pairs that are held at once, and so the most that one event may have."""


class TooManyPairsError(MisuseError):
    """The formula has to be given fewer events at a time."""


def sort(items: Values, keys: Values) -> Values:
    """By rising key; elements with equal keys keep their order. One missing key leaves the order unknown."""
    from mvaflow.formulas.event_loops import sort_lists

    offsets = list_offsets(items, "sort")
    list_offsets(keys, "sort")
    items, keys = aligned([items, keys])
    (numbers,) = widened([keys])
    if numbers.dtype.kind != "f" and bits(numbers) > 53:  # As reals, they would no longer all differ.
        numbers = np.unique(numbers, return_inverse=True)[1]
    order = np.arange(offsets[-1])
    sort_lists(numbers.astype(np.float64), offsets, order)
    return replace(picked(items, order, offsets), list_flags=event_flags(keys, offsets))


def pair_member(items: Values, is_second: bool) -> Values:
    """For each pair of a list's elements, the earlier or the later one."""
    from mvaflow.formulas.event_loops import pair_members

    offsets = list_offsets(items, "best_pair")
    counts = np.diff(offsets)
    pair_offsets = offsets_of(counts * (counts - 1) // 2)
    if pair_offsets[-1] > MAX_PAIRS:
        raise TooManyPairsError(f"has more than the limit of {MAX_PAIRS:,} pairs", int(counts.argmax()))
    members = np.empty(pair_offsets[-1], np.int64)
    pair_members(offsets, is_second, members)
    return picked(items, members, pair_offsets)


def best_pair(first: Values, second: Values, keys: Values, condition: Values) -> Values:
    """The two members of the pair with the lowest key among those that meet the condition."""
    if keys.offsets is None:
        raise MisuseError("needs a key of `first` and `second` in best_pair, such as mass(first + second)")
    if keys.data.dtype == bool:  # The lowest would be a pair that fails it.
        raise MisuseError(
            "has a condition where best_pair needs a key. The order is best_pair(list, key, condition)"
        )
    _, allowed = aligned([first, elementwise("!=", [condition, Values(np.zeros(1, np.int64))])])
    allowed = replace(allowed, data=np.broadcast_to(allowed.data, first.data.shape))
    best = summarise("argmin", subscript(keys, allowed, from_end=False))
    members = [subscript(subscript(member, allowed, False), best, False) for member in (first, second)]
    flags = np.stack([member.all_flags() for member in members], axis=1).ravel()
    data = np.stack([member.data for member in members], axis=1).ravel()
    return Values(data, flags, np.arange(0, len(data) + 1, 2), best.flags)

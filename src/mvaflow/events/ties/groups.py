"""The rows that must stay on one side of every split: those of one collision, and copies."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.events.columns import Column, concatenate
from mvaflow.events.description import Bond, TiedRows
from mvaflow.events.loading import Origin
from mvaflow.events.matrix import in_order_of
from mvaflow.events.names import is_event_number, is_run_number
from mvaflow.events.sample import Events
from mvaflow.events.ties.copies import find_copies
from mvaflow.events.ties.equal_rows import earliest_equal, repeats
from mvaflow.events.ties.shared_values import glance, shared_anywhere, shared_by_neighbours

_FEWEST_EVENT_NUMBERS = 10
"""A column with fewer distinct values was never filled, or holds a category."""


@dataclass(frozen=True)
class Ties:
    """Pairs of rows that belong together for one reason."""

    bond: Bond
    columns: list[str]
    earlier: IntArray
    later: IntArray
    by_chance: float = 0.0
    """The share of the pairs that may be coincidences."""


@dataclass
class Groups:
    leader: IntArray
    """For each row, the first row of its group."""
    ties: list[Ties] = field(default_factory=list)

    def join(self, bond: Bond, columns: Sequence[str], earlier: IntArray, by_chance: float = 0.0) -> None:
        """`earlier` has, for each row, an earlier row of its group, or the row itself."""
        later = repeats(earlier)
        if not len(later):
            return
        self.ties.append(Ties(bond, list(columns), earlier[later], later, by_chance))
        self.merge(earlier[later], later)

    def merge(self, one: IntArray, other: IntArray) -> None:
        # Each round hangs the later of two leaders under the earlier, and then shortens the chains.
        leader = self.leader
        while (differ := leader[one] != leader[other]).any():
            one, other = leader[one[differ]], leader[other[differ]]
            np.minimum.at(leader, np.maximum(one, other), np.minimum(one, other))
            while not np.array_equal(shorter := leader[leader], leader):
                leader = shorter
        self.leader = leader

    def numbers(self) -> IntArray:
        """The groups in order of appearance, so that with one row each the split is as without them."""
        return (np.cumsum(self.leader == np.arange(len(self.leader))) - 1)[self.leader]

    def describe(self) -> list[TiedRows]:
        described = []
        elements = [ties.later for ties in self.ties if ties.bond == "collision"]
        # The elements of a list have the same event number too, which is no news.
        told = [t for t in self.ties if t.bond == "collision" or not np.isin(t.later, elements).all()]
        for bond in dict.fromkeys(ties.bond for ties in told):
            alike = [ties for ties in told if ties.bond == bond]
            columns = list(dict.fromkeys(name for ties in alike for name in ties.columns))
            described.append(
                TiedRows(bond, columns, len(np.unique(np.concatenate([t.later for t in alike]))))
            )
        return described


def find_groups(events: Events, origins: Sequence[Origin], first_row: IntArray, has_target: bool) -> Groups:
    """`first_row` is that of each row's entry, which sWeights put in several classes."""
    groups = Groups(np.arange(len(events.y)))
    groups.join("entry", [], first_row)
    ends = np.cumsum([len(origin.entries) for origin in origins])
    if origins[0].sample.cut_flow.candidates.for_each:
        collision = _first_of_event(origins)
        groups.join("collision", [], collision)
    else:
        collision = first_row
    if identifiers := list(events.spectators.values()):
        # Simulated samples number their events independently. So an identifier that recurs in another
        # sample is kept together where the split is free, and is no fault where it is not.
        groups.join("event_id", list(events.spectators), earliest_equal(*identifiers, events.sample))
        groups.merge(earliest_equal(*identifiers), np.arange(len(events.y)))
    _join_event_numbers(groups, origins, ends)
    _join_copies(groups, events, first_row, collision, has_target)
    _join_shared_values(
        groups, events, ends, earliest_equal(*identifiers) if identifiers else _numbers(origins)
    )
    is_inferred = any(ties.bond not in ("event_id", "collision") for ties in groups.ties)
    if is_inferred and 2 * np.bincount(groups.leader).max() > max(len(events.y), 20):
        bonds = " and ".join(ties.why for ties in groups.describe())
        raise InputError(
            f"Most of the {len(events.y):,} rows are tied into one group by {bonds}, so they cannot be "
            "split. Name the columns that identify a collision in 'event_id'."
        )
    return groups


def _first_of_event(origins: Sequence[Origin]) -> IntArray:
    """For each element, the first row from the same entry of its file, in any sample."""
    files: dict[object, int] = {}
    file = [files.setdefault((origin.content, origin.tree), len(files)) for origin in origins]
    entries = [origin.events for origin in origins]
    return earliest_equal(np.repeat(file, list(map(len, entries))), np.concatenate(entries))


def _join_copies(
    groups: Groups, events: Events, first_row: IntArray, collision: IntArray, has_target: bool
) -> None:
    """Elements of one collision are no copies, even if all their features are the event's."""
    earlier = np.arange(len(first_row))
    is_first = first_row == earlier
    rows = slice(None) if is_first.all() else np.flatnonzero(is_first)
    if (found := find_copies(events.x[rows], events.y[rows] if has_target else None)) is not None:
        earlier[rows] = earlier[rows][found]
        groups.join("copies", [], np.where(collision[earlier] == collision, np.arange(len(earlier)), earlier))


def _join_event_numbers(groups: Groups, origins: Sequence[Origin], ends: IntArray) -> None:
    """A number counts within its run and its file, from which several samples may select."""
    by_file = defaultdict(list)
    for origin, end in zip(origins, ends, strict=True):
        if origin.path is not None and len(origin.entries):
            by_file[origin.path.resolve(), origin.tree, *origin.numbers].append((origin.numbers, end))
    for name in dict.fromkeys(name for origin in origins for name in origin.numbers if is_event_number(name)):
        earlier, n_distinct = np.arange(ends[-1]), 0
        used: dict[str, None] = {}
        for parts in by_file.values():
            if name not in (names := parts[0][0]):
                continue
            runs = list(filter(is_run_number, names))
            rows = np.concatenate([np.arange(end - len(numbers[name]), end) for numbers, end in parts])
            values = [concatenate([numbers[column] for numbers, _ in parts]) for column in [name, *runs]]
            is_known = _is_filled(values[0])
            rows, values = rows[is_known], [column[is_known] for column in values]
            if (n_values := len(np.unique(values[0]))) > 1:
                earlier[rows] = rows[earliest_equal(*values)]
                n_distinct += n_values
                used |= dict.fromkeys(runs)
        if n_distinct >= _FEWEST_EVENT_NUMBERS:
            groups.join("event_number", [*used, name], earlier)


def _is_filled(numbers: Column) -> BoolArray:
    """Not where the number is missing, or is a default.

    Many rows alone make no default, since one collision can have hundreds where most have one. The value
    must also look like a default, and have far more rows than any value that does not.
    """
    values, level, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    is_default = counts > 100 * np.median(counts)
    is_default[is_default] = [_looks_like_default(value) for value in values[is_default].tolist()]
    is_default &= counts > 3 * counts.max(where=~is_default & (values == values), initial=0)
    return (numbers == numbers) & ~is_default[level]


def _looks_like_default(value: float | str) -> bool:
    """At most 1, a row of nines, the largest integer of a type, or a text that holds no other number."""
    if isinstance(value, str):
        return re.fullmatch(r"\D*(0*1?|9+)", value) is not None
    is_largest = any(0 <= 2**bits - value <= 1 for bits in (15, 16, 31, 32, 63, 64))
    return value <= 1 or is_largest or set(f"{value:.0f}") == {"9"}


def _numbers(origins: Sequence[Origin]) -> Column | None:
    """Each row's event number, if all files have one."""
    filled = [origin.numbers for origin in origins if len(origin.entries)]
    if not all(filled):
        return None
    return np.concatenate([numbers[next(filter(is_event_number, numbers))] for numbers in filled])


def _are_settings(values: FloatArray, earlier: IntArray, numbers: Column | None, ends: IntArray) -> bool:
    """Whether shared values are those of the detector or the beam, as a cell's position or the pile-up is.

    The rows then have different event numbers, and the values come back in other files or further down. So
    they do not mark a collision, and no model can recognise one by them.
    """
    rows, later = np.arange(len(earlier)), repeats(earlier)
    if numbers is None or not len(later):
        return False
    tied = Groups(rows.copy())
    tied.merge(earlier[later], later)
    place = earliest_equal(tied.leader, np.searchsorted(ends, rows, side="right"))
    kind = earliest_equal(*values.T)
    are_apart = np.bincount(kind[place == rows], minlength=len(rows))[kind[later]] > 1
    are_others = numbers[later] != numbers[earlier[later]]
    return bool(2 * np.count_nonzero(are_apart & are_others) > np.count_nonzero(are_others) > len(later) / 10)


def _join_shared_values(groups: Groups, events: Events, ends: IntArray, numbers: Column | None) -> None:
    # Many collisions share a categorical feature's value, and a file may be sorted by it.
    names = [name for name in events.features if name not in events.categorical]
    if not names:
        return
    x, n = in_order_of(names, events.features, events.x), len(events.y)
    edges = np.searchsorted(events.sample, np.arange(len(events.sample_names) + 1))
    spans = [slice(start, stop) for start, stop in pairwise(edges) if start < stop]
    is_leader = groups.leader == np.arange(n)
    most = max(glance(x.shape[1]) // len(spans), 1000)
    heads = [span.start + np.flatnonzero(is_leader[span])[:most] for span in spans]
    for columns, earlier in shared_anywhere(x, heads):
        if not _are_settings(x[:, columns], earlier, numbers, ends):
            groups.join("shared_values", [names[j] for j in columns], earlier)
    for span in spans:
        if found := shared_by_neighbours(x[span], groups.leader[span]):
            earlier = np.arange(n)
            earlier[span] = span.start + found[1]
            starts = ends[ends < n]
            earlier[starts] = starts  # A file's first row is no neighbour of another file's last.
            if not _are_settings(x[:, found[0]], earlier, numbers, ends):
                groups.join("shared_values", [names[j] for j in found[0]], earlier, by_chance=0.2)

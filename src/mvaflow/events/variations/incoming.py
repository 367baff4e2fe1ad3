"""Where the events that a variation brings in are tested: never by a model that saw their collision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.events.columns import Column, join_files
from mvaflow.events.row_hashes import hash_columns, hash_rows
from mvaflow.events.sample import NO_FOLD, Events, Fold, Incoming
from mvaflow.events.variations.sequences import recognised
from mvaflow.events.weighting.weights import part_shares

UNDECIDED = -2
_NO_COLLISION = -2
KEYS = np.dtype([(name, np.uint64) for name in ("place", "number_in_file", "number", "values")])
"""Hashes of what can tie a row to others. One that the study has no columns for is 0."""


@dataclass(frozen=True)
class Arrivals:
    """Rows that a variation adds to one sample, before they have a place in the split."""

    x: FloatArray
    y: FloatArray
    """The sample's label, or else the targets."""
    weight: FloatArray
    counts_for: FloatArray
    """As in `Incoming`."""
    keys: IntArray
    fold: IntArray
    """The fold that `fold_by` or `test_files` dictates, or UNDECIDED."""
    spectators: Mapping[str, Column]

    @classmethod
    def joined(cls, parts: Sequence["Arrivals"]) -> "Arrivals":
        """With the spectators that all parts have."""
        arrays = ((p.x, p.y, p.weight, p.counts_for, p.keys, p.fold) for p in parts)
        x, y, weight, counts_for, keys, fold = map(np.concatenate, zip(*arrays, strict=True))
        names = [name for name in parts[0].spectators if all(name in part.spectators for part in parts)]
        spectators = {name: join_files(name, [part.spectators[name] for part in parts]) for name in names}
        return cls(x, y, weight, counts_for, keys, fold, spectators)


def collision_keys(file: int, entries: IntArray, number: IntArray | None, values: list[Column]) -> IntArray:
    """From the rows' place, the hash of their event numbers, and their nominal event-level features."""
    keys, in_file = np.zeros(len(entries), KEYS), np.full(len(entries), file)
    keys["place"] = hash_columns([in_file, entries])
    if number is not None:
        keys["number"], keys["number_in_file"] = number, hash_columns([in_file, number])
    if values:
        keys["values"] = hash_columns(values)
    return keys


class Placement:
    """Gives arriving rows the side of their collision's nominal rows, or else a random one."""

    def __init__(self, events: Events, folds: list[Fold], keys: IntArray, seed: int) -> None:
        """`keys` are the `collision_keys` of the nominal rows."""
        self._events, self._folds, self._keys, self._seed = events, folds, keys, seed
        self._group = events.collisions
        self._tested_in = np.full(len(events.y), NO_FOLD, np.int8)
        for number, fold in enumerate(folds):
            self._tested_in[fold.test] = number
        self._collisions: dict[tuple[str, int | None], tuple[IntArray, IntArray]] = {}

    def place(self, by_sample: Mapping[int, Arrivals], other_files: bool) -> Incoming:
        placed = [self._place(arriving, sample, other_files) for sample, arriving in by_sample.items()]
        keys, partner, fold = map(np.concatenate, zip(*placed, strict=True))
        new = self._group.max() + 1 + np.unique(keys, return_inverse=True)[1]
        group = np.where(partner < 0, new, self._group[partner])
        sample = np.repeat(list(by_sample), [len(part.x) for part in by_sample.values()])
        rows = Arrivals.joined(list(by_sample.values()))
        return Incoming(
            rows.x, rows.y, rows.weight, sample, fold, group, partner, rows.counts_for, rows.spectators
        )

    def _place(
        self, arriving: Arrivals, sample: int, other_files: bool
    ) -> tuple[IntArray, IntArray, IntArray]:
        """Each row's collision as a key, a nominal row of that collision or −1, and its fold."""
        keys, own = arriving.keys, np.flatnonzero(self._events.sample == sample)

        def names_collisions(kind: str) -> bool:
            n_unknown = np.count_nonzero(self._find(self._keys[kind][own], kind) < 0)
            return bool(keys[kind].any() and 2 * n_unknown <= len(own))

        kind = next(filter(names_collisions, ("number_in_file", "values")), "place")
        partner = np.full(len(keys), -1)
        # Several samples can select from one file, so most keys are looked for in all samples.
        searches: list[tuple[str, int | None]] = [
            ("number_in_file", None),
            ("values", None),
            ("number", sample),
        ]
        if self._events.has_test_files and not names_collisions("number"):
            searches.pop()  # The test files number their events anew.
        if not other_files:
            searches.insert(0, ("place", None))
        elif kind != "number_in_file":
            if (same := self._same_events(arriving, own)) is None:
                searches.append(("place", sample))
            else:
                partner = same
        for name, among in searches:
            partner = np.where(partner < 0, self._find(keys[name], name, among), partner)
        is_free = arriving.fold == UNDECIDED
        partner = np.where((partner < 0) & is_free, self._find(keys["number"], "number"), partner)
        _, entry = np.unique(keys["place"], return_inverse=True)  # The elements of a list share theirs.
        of_entry = np.full(len(keys), -1)
        np.maximum.at(of_entry, entry, partner)
        partner = np.where(partner < 0, of_entry[entry], partner)
        collision = np.where(self._find(keys[kind], kind) == _NO_COLLISION, keys["place"], keys[kind])
        fold = np.where(is_free, self._drawn(collision, sample), arriving.fold)
        partner = partner.clip(min=-1)
        fold = np.where(partner < 0, fold, self._tested_in[partner]).astype(np.int8)
        if other_files:
            self._require_same_folds(arriving, partner, fold, sample)
        return collision, partner, fold

    def _require_same_folds(self, arriving: Arrivals, partner: IntArray, fold: IntArray, sample: int) -> None:
        """Matching by order slips at the first row that another skim has added or removed."""
        own = np.flatnonzero(self._events.sample == sample)
        rows, nominal = recognised(arriving.x, self._events.x, own)
        is_tied = (partner[rows] >= 0) & (self._group[partner[rows]] == self._group[nominal])
        if (fold[rows] != self._tested_in[nominal])[~is_tied.any(axis=1)].any():
            raise InputError(
                f"its files hold the nominal events ({self._events.sample_names[sample]}) with rows added or "
                "removed, or divided into other files, and nothing tells which row is which. Models would "
                "score events that trained them. "
                "In 'event_id', name columns that identify a collision and are the same in both: event "
                "numbers, or a true value that the variation leaves alone."
            )

    def _same_events(self, arriving: Arrivals, own: IntArray) -> IntArray | None:
        """A regression's truth stays as it is when the same collisions are simulated again."""
        events = self._events
        if events.labels:
            return _same_values(arriving.x, events.x, own)
        x, nominal = (np.column_stack([rows.x, rows.y]) for rows in (arriving, events))
        return _same_values(x, nominal, own)

    def _find(self, wanted: IntArray, kind: str, sample: int | None = None) -> IntArray:
        """For each key, a nominal row that has it, or −1.

        A key that lies on both sides of the split, as a default value does, gets _NO_COLLISION.
        """
        if not wanted.any():
            return np.full(len(wanted), -1)
        if (kind, sample) not in self._collisions:
            rows = np.flatnonzero((self._keys[kind] != 0) & (sample is None or self._events.sample == sample))
            distinct, first, index = np.unique(self._keys[kind][rows], return_index=True, return_inverse=True)
            side = self._tested_in[rows]
            whole = np.bincount(index, side != side[first][index], len(distinct)) == 0
            self._collisions[kind, sample] = distinct, np.where(whole, rows[first], _NO_COLLISION)
        return _look_up(wanted, *self._collisions[kind, sample])

    def _drawn(self, keys: IntArray, sample: int) -> IntArray:
        """The same for a collision under every variation, and in the proportions of the nominal split."""
        uniform = (hash_columns([keys, np.full(len(keys), self._seed)]) >> np.uint64(11)) / 2.0**53
        if len(self._folds) > 1:
            return (uniform * len(self._folds)).astype(np.int8)
        return np.where(uniform < part_shares(self._events, self._folds[0].test)[sample], 0, NO_FOLD)


def _look_up(wanted: IntArray, ascending: IntArray, rows: IntArray) -> IntArray:
    """For each wanted key, the row that goes with it, or −1."""
    if not len(rows):
        return np.full(len(wanted), -1)
    at = np.searchsorted(ascending, wanted).clip(max=len(rows) - 1)
    return np.where(ascending[at] == wanted, rows[at], -1)


def _same_values(x: FloatArray, nominal: FloatArray, rows: IntArray) -> IntArray | None:
    """Where other files hold the nominal events without numbers, the columns that stayed as they were
    identify them. None if there are no such columns."""
    if not len(rows):
        return None
    found = np.zeros(x.shape[1])
    for j in range(x.shape[1]):
        distinct = np.unique(nominal[rows, j].astype(np.float32))
        if 2 * len(distinct) > len(rows):
            found[j] = np.isin(x[:, j].astype(np.float32), distinct).mean()
    if found.max() < 0.5:
        return None
    unchanged = np.flatnonzero(found > 0.99 * found.max())
    keys, first = np.unique(hash_rows(nominal, unchanged, np.float32)[rows], return_index=True)
    return _look_up(hash_rows(x, unchanged, np.float32), keys, rows[first])

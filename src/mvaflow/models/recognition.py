"""How a stored model knows the events of its study again, so that none is scored by a fold that saw it.

An event is known by a hash of its features. They are rounded a little further than to float32 first, so that
the precision of a file or an array does not matter. Among 10⁷ stored hashes, a new event finds its own once
in 10¹² times, unless the features take so few values that they coincide.

Equal features in several folds name no fold. To give them all one would not do either: the study measured
the folds' average, and one fold can put all such events on the other side of a cut. So their hash also takes
in the event's entry, its row in its file. That finds the study's events again, and shares out new ones.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.events.row_hashes import hash_rows
from mvaflow.events.sample import Fold
from mvaflow.models.base import require, require_array
from mvaflow.parallel import blocks, thread_map

NOISY_BITS = 4
"""An event is known without these last bits of each feature. A formula's value changes in them when the
columns go from single precision to text, or from double precision to single."""

IGNORED_BITS = 12
"""A new event's fold ignores these last bits of each feature, which text or another formula may round."""

ENTRY_FACTOR = 0x9E3779B97F4A7C15
"""A hash takes in an entry by adding this × (entry + 1). It is 2⁶⁴ over the golden ratio."""

_BLOCK = 2**16


def _no_hashes() -> IntArray:
    return np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class KnownEvents:
    """One fold's share of the study's events, as sorted hashes."""

    held_out: IntArray = field(default_factory=_no_hashes)
    """With folds: the features whose first event this fold never saw."""
    shared: IntArray = field(default_factory=_no_hashes)
    """With folds: the features that both this fold and another held out. Their events go by entry."""
    trained_once: IntArray = field(default_factory=_no_hashes)
    """With a single split: the features that exactly one training event has."""
    n_trained_twice: int = 0
    """How many sets of features two training events share, as discrete features do by chance."""
    n_features: int | None = None
    """How many of the first features identify an event, if not all: the parameter's value must not."""

    def may_have_trained(self, hashes: IntArray) -> BoolArray:
        """False for most hashes that `trained_once` lacks, at a fraction of the cost of a search."""
        shift, is_taken = self._first_bits
        return is_taken.take((hashes >> shift).view(np.int64))

    @cached_property
    def _first_bits(self) -> tuple[int, BoolArray]:
        """The shift that leaves a hash's first bits, and which values of those occur in `trained_once`."""
        n_bits = min(len(self.trained_once).bit_length() + 4, 26)
        is_taken = np.zeros(2**n_bits, bool)
        is_taken[self.trained_once >> (64 - n_bits)] = True
        return 64 - n_bits, is_taken

    def check(self) -> None:
        require(self.n_trained_twice >= 0, "n_trained_twice is negative")
        require(self.n_features is None or self.n_features > 0, "n_features is not positive")
        for name in ("held_out", "shared", "trained_once"):
            hashes = getattr(self, name)
            require_array(name, hashes, None, kinds="u")
            require(hashes.itemsize == 8 and (hashes[1:] > hashes[:-1]).all(), f"{name} is out of order")


def remember_held_out(
    x: FloatArray, folds: Sequence[Fold], number: int, entries: IntArray, sample: IntArray
) -> KnownEvents:
    """What one of several folds stores of the study's events `x`.

    Events that even their entries do not tell apart get the first one's fold. So those of a reweighting's
    original prevail over those of its target, which need no factor.
    """
    hashes = _hashed(x)
    tested = [_counted(hashes[fold.test])[0] for fold in folds]
    distinct, n_folds = _counted(np.concatenate(tested))
    shared = distinct[n_folds > 1]
    rows = np.flatnonzero(_find(shared, hashes)[1])
    if _are_many(hashes[rows], sample[rows], np.bincount(sample)):
        hashes[rows] += _entry_terms(entries[rows])
    else:
        shared = _no_hashes()
    own, first = np.unique(hashes, return_index=True)
    return KnownEvents(
        held_out=own[np.isin(first, folds[number].test, kind="table")],
        shared=shared[_find(tested[number], shared)[1]],
    )


def _are_many(hashes: IntArray, sample: IntArray, sizes: IntArray) -> bool:
    """Whether these events with shared features matter enough that an export must ask for the entry.

    Sets of n equal events that each get one fold add at most Σn²/4 to the variance of the number that
    passes a cut. They are few while that is a tenth of the N/4 that any sample of N events can have.
    """
    return any(
        (_counted(hashes[sample == i])[1] ** 2).sum() > max(size / 10, 10) for i, size in enumerate(sizes)
    )


def remember_trained(x: FloatArray, fold: Fold, group: IntArray | None = None) -> KnownEvents:
    """What a single split stores of the study's events `x`. Its test events are as good as new."""
    trained = _hashed(x)[fold.train]
    if group is not None:  # Copies within one group are one event, and no coincidence.
        trained = trained[np.unique(trained + group[fold.train].astype(np.uint64), return_index=True)[1]]
    trained, counts = _counted(trained)
    return KnownEvents(trained_once=trained[counts == 1], n_trained_twice=int((counts == 2).sum()))


def choose_folds(
    x: FloatArray, entries: IntArray, known: Sequence[KnownEvents], threads: int = 1
) -> IntArray:
    """For each row, the fold that never saw it. For a new event, its hash draws one."""
    return _find_folds(x, entries, known, threads)[0]


def choose_folds_by_collision(
    x: FloatArray, collision: IntArray, entries: IntArray, known: Sequence[KnownEvents], threads: int = 1
) -> IntArray:
    """The same for all candidates of some collisions. One that the study left out may have a sibling that
    trained, and so gets the sibling's fold. A new collision gets a single fold, so its scores compare."""
    folds, is_known = _find_folds(x, entries, known, threads)
    _, number = np.unique(collision, return_inverse=True)
    order = np.lexsort((~is_known, number))
    leader = order[np.flatnonzero(np.diff(number[order], prepend=-1))]
    return np.where(is_known, folds, folds[leader[number]])


def _find_folds(
    x: FloatArray, entries: IntArray, known: Sequence[KnownEvents], threads: int
) -> tuple[IntArray, BoolArray]:
    """And whether each row is one of the study's."""
    folds, shared = np.empty(len(x), np.int8), [events.shared for events in known if len(events.shared)]
    is_known = np.zeros(len(x), bool)

    x = x[:, : known[0].n_features]

    def look_up(block: slice) -> None:
        hashes, coarse = _hashed(x[block]), _hashed(x[block], IGNORED_BITS)
        if shared:
            is_shared = np.any([_find(stored, hashes)[1] for stored in shared], axis=0)
            terms = _entry_terms(entries[block]) * is_shared
            hashes, coarse = hashes + terms, coarse + terms
        folds[block] = (coarse >> 32) % len(known)
        order = np.argsort(hashes)  # Searching in order stays in the cache.
        hashes = hashes[order]
        for number, events in enumerate(known):
            own = order[_find(events.held_out, hashes)[1]]
            folds[block][own], is_known[block][own] = number, True

    thread_map(look_up, blocks(len(x), _BLOCK), threads)
    return folds, is_known


def shared_table(known: Sequence[KnownEvents]) -> IntArray:
    """For exports: the hashes of all features that go by entry, in order."""
    return _counted(np.concatenate([events.shared for events in known]))[0]


def fold_table(known: Sequence[KnownEvents]) -> tuple[IntArray, IntArray]:
    """For exports: all known hashes in order, and their folds. It is never empty."""
    hashes = np.concatenate([events.held_out for events in known])
    if not len(hashes):  # A row of zeros has this hash, and draws this fold anyway.
        return np.zeros(1, np.uint64), np.zeros(1, np.uint8)
    folds = np.repeat(np.arange(len(known), dtype=np.uint8), [len(events.held_out) for events in known])
    order = np.argsort(hashes)
    return hashes[order], folds[order]


class TrainingMatches:
    """Counts the training events of a single split among some events, in whatever order and chunks."""

    def __init__(self, known: KnownEvents) -> None:
        self._known = known
        self._n_events = self._n_found = self._n_pairs = 0

    @classmethod
    def among_folds(cls, known: Sequence[KnownEvents]) -> "TrainingMatches":
        """Each event that one fold held out trained the others. How many coincide is not stored."""
        hashes = fold_table(known)[0]
        return cls(replace(known[0], trained_once=hashes, n_trained_twice=len(hashes)))

    @cached_property
    def _hits(self) -> IntArray:
        """How often each training event was found. Most calls find none, and never make this array."""
        return np.zeros(len(self._known.trained_once), np.int64)

    def add(self, x: FloatArray, threads: int = 1) -> None:
        def matches(block: slice) -> IntArray:
            hashes = _hashed(x[block, : self._known.n_features])
            candidates = np.sort(hashes[self._known.may_have_trained(hashes)])
            places, found = _find(self._known.trained_once, candidates)
            return places[found]

        self._n_events += len(x)
        for found in filter(len, thread_map(matches, blocks(len(x), _BLOCK), threads)):
            places, counts = _counted(found)
            before = self._hits[places]
            self._hits[places] += counts
            self._n_found += int((before == 0).sum())
            self._n_pairs += int((before * counts + counts * (counts - 1) // 2).sum())

    def are_most(self) -> bool:
        """Whether most events are training events. Discrete features make up to half match by chance."""
        return self._n_found > 0.75 * self._n_events + 10

    def count(self) -> int:
        """The training events that were found, or 0 if coincidences can explain that many.

        Features that coincide between two samples also coincide within each. By Cauchy and Schwarz, chance
        gives at most √(2 × the pairs in one sample × the size of the other) matches, however differently
        the two are distributed. Both bounds allow for pairs that happened not to turn up.
        """
        if not self._n_found:
            return 0
        n_new, n_trained, pairs = self._n_events, len(self._hits), self._n_pairs
        chance = min(
            math.sqrt(2 * self._known.n_trained_twice * n_new) + 20 * n_new / n_trained,
            math.sqrt(2 * (pairs + 3 * math.sqrt(pairs) + 7) * n_trained),
        )
        return self._n_found if self._n_found > chance + 5 * math.sqrt(chance) + 2 else 0


def _hashed(x: FloatArray, ignored_bits: int = NOISY_BITS) -> IntArray:
    return hash_rows(x, dtype=np.float32, ignored_bits=ignored_bits)


def _entry_terms(entries: IntArray) -> IntArray:
    return (entries.astype(np.uint64) + np.uint64(1)) * np.uint64(ENTRY_FACTOR)


def _counted(values: IntArray) -> tuple[IntArray, IntArray]:
    return np.unique(values, return_counts=True)


def _find(stored: IntArray, hashes: IntArray) -> tuple[IntArray, BoolArray]:
    """Each hash's place among the stored ones, and whether it is there."""
    places = np.searchsorted(stored, hashes)
    return places, stored.take(places, mode="clip") == hashes if len(stored) else places < 0

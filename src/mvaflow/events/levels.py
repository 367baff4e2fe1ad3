"""The values of a categorical feature, its levels, and the codes that stand for them in a feature matrix.

A code follows from the value alone. So no file, shard or test event can change another's codes, and a value
that no model knows has one too. Stored models hold codes, so `code_of` must never change.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xxhash

from mvaflow.arrays import BoolArray, FloatArray, IntArray

UNSEEN = 0.5
"""The code of no value."""
EXACT = 2**53
"""Smaller integers are their own codes. Any other value gets a hash between this and twice this."""
_EXACT_IN_FLOAT32 = 2**24
_MOST_SHOWN, _N_GROUPS = 24, 12


def code_of(name: str) -> float:
    """Of a name as `name_of` gives it. Letter case makes no difference."""
    if not name:
        return math.nan
    if re.fullmatch(r"-?[0-9]{1,16}", name) and abs(int(name)) < EXACT:
        return float(name)
    return float(EXACT + 2 * (xxhash.xxh3_64_intdigest(name.casefold().encode()) >> 12))


@dataclass(frozen=True)
class Levels:
    names: tuple[str, ...]

    @cached_property
    def codes(self) -> FloatArray:
        return np.array(list(map(code_of, self.names)), np.float64)

    @cached_property
    def are_numbers(self) -> bool:
        """Whether all are small integers, which a plain array and an export then take as they are."""
        return bool((abs(self.codes) <= _EXACT_IN_FLOAT32).all())

    def positions(self, codes: FloatArray) -> IntArray:
        """Each one's place in `names`, or −1."""
        order = np.argsort(self.codes)
        at = np.searchsorted(self.codes[order], codes)
        return np.where(np.append(self.codes[order], np.nan)[at] == codes, np.append(order, -1)[at], -1)

    def are_unseen(self, codes: FloatArray) -> BoolArray:
        return (self.positions(codes) < 0) & ~np.isnan(codes)

    def from_positions(self, positions: FloatArray) -> FloatArray:
        """The codes. A number that is no position stands for an unseen value."""
        n = len(self.names)
        at = np.where(np.isin(positions, np.arange(n)), positions, n).astype(np.intp)
        return np.where(np.isnan(positions), np.nan, np.append(self.codes, UNSEEN)[at])

    @cached_property
    def _groups(self) -> list[IntArray]:
        """Too many for a bin each are grouped by their codes, or else there are no groups.

        To show the commonest would pick upward fluctuations, which no other sample could then match.
        """
        return np.array_split(np.argsort(self.codes), _N_GROUPS) if len(self.names) > _MOST_SHOWN else []

    @property
    def shown(self) -> list[str]:
        """The names of a histogram's bins."""
        names = self.names
        if self.are_numbers and self._groups:
            return [f"{names[group[0]]} to {names[group[-1]]}" for group in self._groups]
        return [f"{names[group.min()]} +{len(group) - 1}" for group in self._groups] or [*names, "(others)"]

    @property
    def edges(self) -> FloatArray:
        return np.arange(len(self.shown) + 1) - 0.5

    def bins(self, codes: FloatArray) -> FloatArray:
        """Each one's place in `shown`, or NaN."""
        if self._groups:
            at = np.searchsorted([self.codes[group[0]] for group in self._groups[1:]], codes, "right")
        else:
            at = self.positions(codes) % (len(self.names) + 1)
        return np.where(np.isnan(codes), np.nan, at)

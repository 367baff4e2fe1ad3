"""From the codes of categorical features to numbers that a method can use."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.events.levels import UNSEEN
from mvaflow.models.base import Model, Transform, once, require, require_array, require_indices

MISSING = -0.5
"""The code under which a table lists a missing value."""
_MOST_INDICATORS = 1000


@dataclass(frozen=True, eq=False)
class LevelTable:
    """What training has learnt of one feature. Its row for `UNSEEN` serves every code that it lacks."""

    column: int
    codes: FloatArray
    """Rising."""
    indicator: IntArray
    """By code, the one of the `n_indicators` columns that is 1, or −1."""
    n_indicators: int
    effects: FloatArray
    """Codes × further columns."""

    @property
    def unseen_row(self) -> int:
        return int(np.searchsorted(self.codes, UNSEEN))

    def rows(self, x: FloatArray) -> IntArray:
        codes = np.nan_to_num(x[:, self.column], nan=MISSING)
        at = np.searchsorted(self.codes, codes).clip(max=len(self.codes) - 1)
        return np.where(self.codes[at] == codes, at, self.unseen_row)

    def indicators(self, rows: IntArray) -> FloatArray:
        return self.indicator[rows, None] == np.arange(self.n_indicators)

    def check(self, n_features: int) -> int:
        require(0 <= self.column < n_features, "a categorical feature is none of its features")
        require_array("codes", self.codes, None)
        require(len(self.codes) > 1 and (np.diff(self.codes) > 0).all(), "rising codes are needed")
        require(UNSEEN in self.codes, "there is no row for an unseen value")
        require(0 <= self.n_indicators <= _MOST_INDICATORS, "there cannot be that many indicators")
        require_indices("indicator", self.indicator, self.n_indicators, len(self.codes), start=-1)
        require_array("effects", self.effects, len(self.codes), None)
        return self.n_indicators + self.effects.shape[1]


@dataclass(frozen=True, eq=False)
class Encode(Transform):
    """The columns `kept`, and then each table's indicators and effects."""

    kept: IntArray
    tables: tuple[LevelTable, ...]

    def apply(self, x: FloatArray) -> FloatArray:
        parts = [x[:, self.kept]]
        for table in self.tables:
            rows = table.rows(x)
            parts += [table.indicators(rows), table.effects[rows]]
        return np.concatenate(parts, axis=1, dtype=np.float64)

    def check(self, n_features: int) -> int:
        require_indices("kept", self.kept, n_features, None)
        return len(self.kept) + sum(table.check(n_features) for table in self.tables)


@dataclass(frozen=True, eq=False)
class UnlessUnseen(Model):
    """model(x), or fallback(x) for an event whose value one of the tables lacks."""

    takes_rows: ClassVar[bool] = True

    tables: tuple[LevelTable, ...]
    model: Model
    fallback: Model

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.model.output_shape

    def predict(self, x: FloatArray) -> FloatArray:
        values = once(self.model.predict, x)
        if (unseen := np.any([table.rows(x) == table.unseen_row for table in self.tables], axis=0)).any():
            values = values.copy()
            values[unseen] = self.fallback.predict(x[unseen])
        return values

    def check(self, n_features: int) -> None:
        require(self.tables, "there are no tables")
        for table in self.tables:
            table.check(n_features)
        self.model.check(n_features)
        self.fallback.check(n_features)
        require(self.fallback.output_shape == self.output_shape, "its fallback has other outputs")

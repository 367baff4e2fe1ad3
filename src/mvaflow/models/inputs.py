"""What a stored model reads from new events."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.config.categories import CATEGORY
from mvaflow.events.levels import UNSEEN, Levels
from mvaflow.events.rows import Rows, fold_numbers
from mvaflow.formulas import Formula, parse
from mvaflow.formulas.definitions import Definitions, needed
from mvaflow.formulas.levels import value_of
from mvaflow.formulas.sentinels import Sentinels, sentinels_of


@dataclass(frozen=True)
class Inputs:
    """How a model's features, and an event's fold, come from columns."""

    formulas: tuple[Formula, ...]
    missing: Sentinels
    """Values that stand for a missing one."""
    fold_by: Formula | None
    n_folds: int
    may_be_absent: frozenset[str] = frozenset()
    """The columns for which `fill` stands in where a file lacks them."""
    by_position: tuple[str, ...] = ()
    """The training's columns named x1, x2, ..., as a file without a header names its own."""
    define: Mapping[str, Any] = field(default_factory=dict)
    """The study's definitions as they are stored. The formulas above have them expanded."""
    definitions: Definitions = field(default_factory=lambda: Definitions({}), compare=False)
    by_sample: tuple[str, ...] = ()
    """The names that the samples defined in different ways, and that new events must therefore bring."""
    points: tuple[float, ...] = ()
    """If the last feature is a parameter, its values in the signal samples."""
    categories: Mapping[str, str] = field(default_factory=dict)
    """Their conditions, in the order that the feature `CATEGORY` counts them."""
    for_each: Formula | None = None
    """The list whose elements the model scores."""
    categorical: Mapping[int, Levels] = field(default_factory=dict)
    """By the feature's position, the values that the model was trained on."""

    @property
    def counted(self) -> dict[int, Levels]:
        """Those for which a plain array and an export take a value's position among the names."""
        return {j: levels for j, levels in self.categorical.items() if not levels.are_numbers}

    def from_positions(self, x: FloatArray) -> FloatArray:
        """A plain array, with the codes that a model takes."""
        x = x.astype(np.float64) if self.counted else x
        for j, levels in self.counted.items():
            x[:, j] = levels.from_positions(x[:, j])
        return x

    def as_exported(self, x: FloatArray) -> FloatArray:
        """With one code for all unseen values, where an export cannot tell them apart."""
        x = x.copy() if self.counted else x
        for j, levels in self.counted.items():
            x[levels.are_unseen(x[:, j]), j] = UNSEEN
        return x

    @property
    def needed(self) -> list[Formula]:
        return [*self.formulas, *filter(None, [self.for_each, self.fold_by])]

    @property
    def described(self) -> dict[str, str]:
        """The definitions behind the features and `fold_by`, for whoever feeds an export."""
        names = [name for formula in self.needed for name in parse(formula.text, strict=False).names]
        define = dict(self.define)
        if self.categories:  # The formula that counts them would help no reader.
            define[CATEGORY] = " : ".join(
                [*(f"({c}) ? {i}" for i, c in enumerate(self.categories.values())), "-1"]
            )
        given = {name: define[name] for name in needed(define, names)}
        return {name: each if isinstance(each, str) else json.dumps(each) for name, each in given.items()}

    @property
    def sentinels(self) -> list[FloatArray]:
        """`missing` in a ready feature matrix: rows with a sentinel, or else NaN, for each feature.

        Only a value as a file has it can be a sentinel, and it may have been rounded to float32 on its way.
        """
        by_feature = []
        for formula in map(value_of, self.formulas):
            is_raw = formula.root.op in ("name", "index")
            values = sentinels_of(formula.names[0], self.missing) if is_raw else []
            with np.errstate(over="ignore"):
                by_feature.append(dict.fromkeys([*values, *np.array(values, np.float32).tolist()]))
        return [np.array(row) for row in zip_longest(*by_feature, fillvalue=np.nan)]

    def masked(self, x: FloatArray) -> FloatArray:
        """A ready feature matrix, with NaN in place of the sentinels."""
        for row in self.sentinels:
            x = np.where(x == row, np.nan, x)
        return x

    def with_needed(self, formulas: Iterable[Formula]) -> "Inputs":
        """With others in place of the `needed` ones."""
        rest = iter(formulas)
        features = tuple(next(rest) for _ in self.formulas)
        for_each, fold_by = (each and next(rest) for each in (self.for_each, self.fold_by))
        return replace(self, formulas=features, for_each=for_each, fold_by=fold_by)

    def evaluate(self, rows: Rows) -> tuple[FloatArray, IntArray | None]:
        """The feature matrix, and each row's fold."""
        rows = replace(rows, missing=self.missing)
        folds = fold_numbers(rows, self.fold_by, self.n_folds) if self.fold_by else None
        return rows.matrix(self.formulas), folds

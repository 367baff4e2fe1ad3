"""The few operations on rows of doubles from which every exported model is built."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.formulas import Formula, parse
from mvaflow.formulas.graph import Node, fold
from mvaflow.models.base import Model
from mvaflow.models.forest import Forest


class UnsupportedError(Exception):
    """A part of a model that a format cannot express. The message names it."""


class Row(NamedTuple):
    """A variable that holds `width` doubles for each event. Conditions are 0 or 1."""

    name: str
    width: int


class Program(ABC):
    """A format's way to write each operation."""

    FALLBACKS: ClassVar[Mapping[str, str]] = {
        "minimum": "a < b || isnan(a) ? a : b",
        "maximum": "a > b || isnan(a) ? a : b",
        "sign": "a > 0 ? 1 : a < 0 ? -1 : a",
        "mod": "fmod(a, b) + (fmod(a, b) != 0 && (a < 0) != (b < 0) ? b : 0)",
        "%": "mod(a, b)",
        "//": "rint((a - mod(a, b))/b)",
        "fill": "isnan(a) ? b : a",
        "&": "a && b",
        "|": "a || b",
        "~": "!a",
    }
    """Operations of the formula language that the format lacks, or that treat NaN differently there."""

    @cached_property
    def translated(self) -> dict[tuple[Model, Row], Row]:
        """The result of each model for each input so far, so that a shared part is translated once."""
        return {}

    def formula(self, text: str, **values: Row | FloatArray | float) -> Row:
        """A formula, element by element. An array has one constant for each column."""
        rows = {name: v if isinstance(v, Row) else self.constant(np.ravel(v)) for name, v in values.items()}
        return self.evaluate(parse(text, strict=False), rows)

    def evaluate(self, formula: Formula, rows: Mapping[str, Row]) -> Row:
        def visit(node: Node, args: list[Row]) -> Row:
            if not args:
                return rows[node.value] if node.op == "name" else self.constant(np.array([float(node.value)]))
            if fallback := self.FALLBACKS.get(node.op):
                return self.formula(fallback, **dict(zip("ab", args, strict=False)))
            return self.elementwise(node.op, args, max(arg.width for arg in args))

        return fold([formula.root], visit)[0]

    @abstractmethod
    def constant(self, values: FloatArray) -> Row:
        """The same for all events."""

    @abstractmethod
    def elementwise(self, op: str, args: Sequence[Row], width: int) -> Row:
        """An operation of the formula language. An argument of width 1 serves all columns."""

    @abstractmethod
    def columns(self, x: Row, indices: Sequence[int]) -> Row:
        """x[:, indices]."""

    @abstractmethod
    def join(self, rows: Sequence[Row]) -> Row:
        """The columns of all, side by side."""

    @abstractmethod
    def multiply(self, x: Row, matrix: FloatArray) -> Row:
        """x @ matrix."""

    @abstractmethod
    def look_up(self, table: FloatArray, positions: Row) -> Row:
        """table[positions]."""

    @abstractmethod
    def leaf_sum(self, x: Row, forest: Forest) -> Row:
        """The sum of the leaves that x reaches, without the forest's offset."""

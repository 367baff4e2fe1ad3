"""Formulas over the rows of a chunk. Training and `apply` both get their features from here."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mvaflow.arrays import LARGEST, BoolArray, FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.events.columns import Column, is_jagged, is_text, narrowest_float
from mvaflow.events.level_names import coded
from mvaflow.events.readers.table import Chunk, InputTable
from mvaflow.formulas import Formula
from mvaflow.formulas.event_values import MISSING, Values, from_column
from mvaflow.formulas.graph import Node, common_parts
from mvaflow.formulas.levels import is_level, value_of
from mvaflow.formulas.per_event import PerEvent, event_values, per_event, vectors_of_events
from mvaflow.formulas.sentinels import Sentinels, sentinels_of
from mvaflow.parallel import blocks


def columns_needed(
    numbers: Iterable[Formula], anything: Iterable[Formula] = ()
) -> tuple[list[str], set[str]]:
    """The columns that formulas use, and those among them that may hold text.

    Text can be compared with quoted text, and a formula in `anything` may be a bare column of text.
    """
    numbers, anything = list(numbers), list(anything)
    numeric = {
        name
        for formula in numbers + [formula for formula in anything if not formula.column]
        for name in formula.names
        if name not in formula.text_names
    }
    names = list(dict.fromkeys(name for formula in numbers + anything for name in formula.names))
    return names, set(names) - numeric


def _refuse_training_events(model: str, count: int) -> None:
    raise InputError(
        f"define: at least {count:,} of the events trained {model}, so its outputs for them are too good. "
        "Train it with 'split: {folds: 5}', and each event gets a model that never saw it."
    )


@dataclass(frozen=True)
class Rows:
    """Some rows of a table's columns."""

    columns: Mapping[str, Column]
    entries: IntArray
    """Each row's number in its table."""
    locate: Callable[[int], str]
    """Where an entry is, for messages."""
    missing: Sentinels = ()
    on_training_events: Callable[[str, int], None] = _refuse_training_events
    """Is told of a model in a formula, and of how many rows trained it, if it has no fold for them."""
    collision: IntArray | None = None
    """Where the rows are candidates: the first entry of each one's collision."""
    unselected: "Rows | None" = field(default=None, repr=False)
    """The candidates from which these were taken."""
    _known: dict[Node, Any] = field(default_factory=dict, init=False, repr=False)
    """The values of the formulas' shared parts that have been computed for these rows."""

    @staticmethod
    def of_chunk(chunk: Chunk, table: InputTable, missing: Sentinels = ()) -> "Rows":
        return Rows(chunk.columns, chunk.start + np.arange(chunk.n_rows), table.locate, missing)

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def ids(self) -> IntArray:
        """Ascending numbers by which another pass finds the same rows."""
        return self.entries

    def column(self, name: str) -> Column:
        return self.columns[name]

    def take(self, keep: BoolArray) -> "Rows":
        if keep.all():
            return self
        index = np.flatnonzero(keep)
        columns = {name: column[index] for name, column in self.columns.items()}
        taken = replace(self, columns=columns, entries=self.entries[index])
        if self.collision is not None:
            unselected = self if self.unselected is None else self.unselected
            taken = replace(taken, collision=self.collision[index], unselected=unselected)
        taken._known.update(vectors_of_events(self._known, keep))
        return taken

    def where(self, row: int) -> str:
        return self.locate(int(self.entries[row]))

    def with_siblings(self) -> "Rows":
        """All candidates of these rows' collisions, whether they were selected or not."""
        if (everyone := self.unselected) is None:
            return self
        assert self.collision is not None and everyone.collision is not None
        return replace(everyone, missing=self.missing).take(np.isin(everyone.collision, self.collision))

    def sound_siblings(self, features: Iterable[Formula]) -> "Rows":
        """Those of `with_siblings` that a model of these features could score."""
        everyone = self.with_siblings()
        return everyone.take(everyone.faultless(features))

    def judge(self, cut: Formula) -> PerEvent:
        """The cut's value for whatever it cuts on, which `passing` then takes."""
        return self.evaluate(cut)

    def passing(self, cut: Formula, passed: BoolArray) -> "Rows":
        return self.take(passed)

    def values(self, formula: Formula) -> Values:
        formula.require(self.columns)
        self._run_models(formula.models)
        return event_values(
            formula, self.columns, len(self), sentinels=self.missing, locate=self.where, known=self._known
        )

    def _run_models(self, parts: Iterable[Node]) -> None:
        for part in parts:
            if part not in self._known:
                output = part.value(part, self)
                self._known[part] = output if isinstance(output, Values) else from_column(output, ())

    def evaluate(self, formula: Formula) -> PerEvent:
        return per_event(formula, self.values(formula), len(self), self.where)

    def faultless(self, features: Iterable[Formula]) -> BoolArray:
        """The rows of which `matrix` would not complain."""
        is_sound = np.ones(len(self), bool)
        for values in map(self.values, map(value_of, features)):
            if values.offsets is None:
                is_infinite = values.data.dtype.kind == "f" and np.isinf(values.data)
                flags = values.all_flags()
                is_sound &= (flags == MISSING) | ((flags == 0) & np.logical_not(is_infinite))
        return is_sound

    def floats(self, formula: Formula) -> FloatArray:
        """One number for each row, NaN where it is missing."""
        if is_level(formula):
            return self.levels(formula)[0]
        column = self.columns.get(formula.column or "")
        if (
            isinstance(column, np.ndarray)
            and not sentinels_of(str(formula.column), self.missing)
            and column.dtype.kind == "f"
            and column.ndim == 1
        ):
            return column
        return self.evaluate(formula).floats()

    def levels(self, formula: Formula) -> tuple[FloatArray, Column]:
        """Of a categorical feature: each row's code, and the names that occur."""
        if formula.root not in self._known:
            value = value_of(formula)
            sentinels = sentinels_of(value.column, self.missing) if value.column else []
            self._known[formula.root] = coded(self.evaluate(value), sentinels, self.where)
        return self._known[formula.root]

    def finite(self, formula: Formula, role: str) -> FloatArray:
        """One number for each row, none of them missing or infinite."""
        values = self.floats(formula).astype(float, copy=False)
        if not (finite := abs(values) <= LARGEST).all():
            row = int(finite.argmin())
            problem = "missing" if np.isnan(values[row]) else "infinite"
            problem = (
                f"{values[row]:g}, beyond the limit of {LARGEST:g}" if np.isfinite(values[row]) else problem
            )
            raise InputError(f"{self.where(row)}: the {role} {formula.text} is {problem}.")
        return values

    def exact(self, formula: Formula, role: str) -> Column:
        """Values that identify something: integers stay exact, no sentinel applies, none is missing."""
        result = replace(self, missing=()).evaluate(formula)
        if result.missing is not None and result.missing.any():
            raise InputError(
                f"{self.where(int(result.missing.argmax()))}: the {role} {formula.text} is missing."
            )
        return _widest(result.values)

    def carried(self, formula: Formula) -> Column:
        """A spectator's values: text and integers as they are, unless some are missing."""
        column = self.columns.get(formula.column or "")
        if column is not None and not is_jagged(column) and is_text(column):
            return column
        result = self.evaluate(formula)
        return _widest(result.values if result.missing is None else result.floats())

    def matrix(self, features: Sequence[Formula]) -> FloatArray:
        """Rows × features; float32 if that holds every value exactly, else float64."""
        return self.tentative_matrix({str(j): formula for j, formula in enumerate(features)}, ())[0]

    def tentative_matrix(
        self, features: Mapping[str, Formula], matched: Collection[str]
    ) -> tuple[FloatArray, dict[str, str]]:
        """The study may yet leave out what a pattern `matched`, so complaints about those are returned."""
        x, infinite = self._matrix(list(features.values()))
        names = list(features)
        complaints = {names[j]: complaint for j, complaint in infinite.items()}
        refuse_infinite(complaints, features.keys() - set(matched))
        return x, complaints

    def _matrix(self, features: Sequence[Formula]) -> tuple[FloatArray, dict[int, str]]:
        """With a complaint about each column that has an infinite value."""
        if common := common_parts(tuple(formula.root for formula in features)):
            shared = common.union(*{formula.shared for formula in features})
            features = [replace(formula, shared=shared) for formula in features]
        columns = [self.floats(formula) for formula in features]
        x = np.empty((len(self), len(columns)), narrowest_float(columns))
        complaints: dict[int, str] = {}
        for rows in blocks(len(self), max(256, 2**17 // len(columns))):  # Blocks that stay in the cache.
            block = x[rows]
            for j, column in enumerate(columns):
                block[:, j] = column[rows]
            if (infinite := np.isinf(block)).any():
                for j in sorted(set(np.flatnonzero(infinite.any(axis=0)).tolist()) - complaints.keys()):
                    place = self.where(rows.start + int(infinite[:, j].argmax()))
                    complaints[j] = f"{place}: the feature {features[j].text} is infinite."
        return x, complaints


def refuse_infinite(complaints: Mapping[str, str], features: Collection[str]) -> None:
    """Those of `tentative_matrix`, once the features are settled."""
    for name in filter(features.__contains__, complaints):
        raise InputError(complaints[name])


def _widest(values: Column) -> Column:
    if values.dtype.kind in "UTO" or values.dtype == np.uint64:
        return values.astype(str) if values.dtype == object else values
    return values.astype(float if values.dtype.kind == "f" else np.int64, copy=False)


def fold_numbers(rows: Rows, fold_by: Formula, n_folds: int) -> IntArray:
    """The fold that tests each row: `fold_by` mod `n_folds`."""
    values = rows.exact(fold_by, "fold_by")
    if values.dtype.kind == "f":
        if not (whole := (values == np.rint(values)) & (abs(values) <= 2**53)).all():
            row = int(whole.argmin())
            raise InputError(
                f"{rows.where(row)}: fold_by {fold_by.text} is {values[row]}, not an exact integer."
            )
        values = values.astype(np.int64)
    return (values % n_folds).astype(np.int8)

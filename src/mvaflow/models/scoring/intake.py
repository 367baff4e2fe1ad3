"""From the data that a program passes to a `Predictor`, to what its models take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.errors import InputError, suggest
from mvaflow.events.elements import ElementRows
from mvaflow.events.rows import Rows, fold_numbers
from mvaflow.formulas import parse, quote
from mvaflow.formulas.levels import as_level, is_level
from mvaflow.models.inputs import Inputs
from mvaflow.models.scoring.cautions import warn_too_good
from mvaflow.models.scoring.frames import as_column, column_names


@dataclass(frozen=True, eq=False)
class Intake:
    """The fields are the predictor's, and `data`, `entry` and `fold_by` are as in its `predict`."""

    name: str
    features: tuple[str, ...]
    parameter: str | None
    inputs: Inputs
    n_folds: int
    needs_entry: bool

    def matrix(self, data: Any, entry: Any) -> FloatArray:
        """Events × features, from named columns or from a plain array."""
        names = column_names(data)
        return self._from_array(data) if names is None else self._from_columns(data, names, entry)

    def elements(self, data: Any, entry: Any) -> ElementRows | None:
        """None unless the model scores elements and the data have lists. Flat data are elements already."""
        inputs, names = self.inputs, column_names(data)
        if inputs.for_each is None or names is None:
            return None
        needed = [name for formula in [*inputs.formulas, inputs.for_each] for name in formula.names]
        events = _rows(data, [name for name in needed if name in names])
        if all(column.ndim == 1 for column in events.columns.values()):
            return None
        for name in needed:
            if name not in names:
                self._refuse_absent(name, names)
        if entry is not None:
            events = replace(events, entries=np.asarray(self.entries(entry, len(events))))
        return ElementRows.of(replace(events, missing=inputs.missing), inputs.for_each)

    def entries(self, entry: Any, n_events: int) -> IntArray | None:
        if entry is None:
            # In a loop over single events, all would be row 0, and so equal ones would get one fold.
            if self.needs_entry and 0 < n_events < self.n_folds:
                raise InputError(
                    f"{self.name} shares out events with equal features among its {self.n_folds} folds. "
                    "Score all events in one call, or pass each one's row in its file as entry."
                )
            return None
        entries = np.atleast_1d(entry)
        if entries.shape != (n_events,) or (n_events and entries.dtype.kind not in "iu"):
            raise InputError(f"entry must have one integer for each of the {n_events:,} events.")
        return entries

    def folds(self, data: Any, fold_by: Any, n_events: int) -> IntArray | None:
        if self.inputs.fold_by is None:
            return None
        names = column_names(data)
        formula = self.inputs.fold_by if fold_by is None else parse("fold_by")
        if fold_by is not None:
            data, names = {"fold_by": fold_by}, ["fold_by"]
        if not set(formula.names) <= set(names or ()):
            raise InputError(
                f"{self.name} has a model for each of {self.n_folds} folds, chosen by {formula.text}. "
                "Pass that as columns of the data, or its values as fold_by."
            )
        rows = _rows(data, formula.names)
        if len(rows) != n_events:
            raise InputError(f"fold_by has {len(rows):,} values for {n_events:,} events.")
        return fold_numbers(rows, formula, self.n_folds)

    def _from_columns(self, data: Any, names: list[str], entry: Any) -> FloatArray:
        formulas = []
        for feature, formula in zip(self.features, self.inputs.formulas, strict=True):
            absent = [name for name in formula.names if name not in names]
            if absent and (feature == self.parameter or feature not in names):
                self._refuse_absent(feature if feature == self.parameter else absent[0], names)
            # A table of scores, say, has a formula's values under the formula's own name.
            formulas.append(as_level(parse(quote(feature)), is_level(formula)) if absent else formula)
        rows = _rows(data, [name for formula in formulas for name in formula.names])
        for used in (part.value.predictor for formula in formulas for part in formula.models):
            if (entries := used.intake.entries(entry, len(rows))) is not None:
                rows = replace(rows, entries=entries)
        x = replace(rows, missing=self.inputs.missing).matrix(formulas)
        return x if tuple(formulas) == self.inputs.formulas else self.inputs.masked(x)

    def _from_array(self, data: Any) -> FloatArray:
        expected = f"{self.name} takes named columns, or numbers of the shape (events, {len(self.features)})"
        try:
            x = np.asanyarray(data)
            x = np.ma.filled(x if x.dtype == np.float32 else x.astype(np.float64, copy=False), np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"{expected}: {error}.") from None
        if x.ndim != 2 or x.shape[1] != len(self.features):
            raise InputError(f"{expected}, for {', '.join(self.features)}; not {x.shape}.")
        x = self.inputs.masked(self.inputs.from_positions(x))
        if (infinite := np.isinf(x)).any():
            row, column = np.argwhere(infinite)[0]
            raise InputError(f"row {row}: the feature {self.features[column]} is infinite.")
        return np.asarray(x)

    def _refuse_absent(self, name: str, names: list[str]) -> NoReturn:
        if name == self.parameter:
            raise InputError(f"{self.name} needs a value of {name}: use .at(value), or add the column.")
        raise InputError(f"{self.name} needs the column {name!r}. {suggest(name, names)}")


def _rows(data: Any, names: Sequence[str]) -> Rows:
    columns = {name: as_column(name, data[name]) for name in dict.fromkeys(names)}
    lengths = {len(column): name for name, column in columns.items()}
    if len(lengths) > 1:
        described = ", ".join(f"{name} has {length:,}" for length, name in lengths.items())
        raise InputError(f"The columns differ in length: {described}.")
    return Rows(
        columns, np.arange(max(lengths, default=0)), "row {}".format, on_training_events=warn_too_good
    )

"""Scores files chunk by chunk, one output row for each input row."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mvaflow.errors import InputError
from mvaflow.events.readers import open_table
from mvaflow.events.rows import Rows, columns_needed
from mvaflow.events.selection import CutFlow
from mvaflow.formulas import Formula, parse, quote
from mvaflow.predictor import Predictor


@dataclass
class Scorer:
    """Makes the output's columns, and counts what it has seen."""

    predictors: Sequence[Predictor]
    selection: Sequence[str] = ()
    """Events that fail keep their rows, with NaN as their scores."""
    keep: Sequence[str] = ()
    """Columns to copy, or formulas."""
    threads: int = 1
    n_events: int = 0
    n_scored: dict[str, int] = field(default_factory=Counter)
    """By model."""
    n_missing: dict[str, int] = field(default_factory=Counter)
    """By feature: the scored events that lack it."""
    _types: dict[str, np.dtype] = field(default_factory=dict)

    @property
    def outputs(self) -> list[tuple[str, Predictor, str]]:
        """Each column of scores: its name, its model, and which of that model's outputs it is."""
        return [
            (f"{predictor.name}_{output}" if index else predictor.name, predictor, output)
            for predictor in self.predictors
            for index, output in enumerate(predictor.models)
        ]

    def __post_init__(self) -> None:
        for name, count in Counter([*self.keep, *(name for name, *_ in self.outputs)]).items():
            if count > 1:
                raise InputError(f"Two columns of the output would be named {name!r}.")

    def chunks(
        self, path: Path, tree: str | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[dict[str, np.ndarray]]:
        cuts = [parse(text) for text in self.selection]
        with open_table(path, tree, columns, self.threads) as table:
            kept = {text: parse(quote(text) if text in table else text) for text in self.keep}
            needed = [formula for predictor in self.predictors for formula in predictor.inputs.needed]
            for chunk in table.chunks(*columns_needed(needed + cuts, kept.values())):
                rows = Rows(chunk.columns, chunk.start + np.arange(chunk.n_rows), table.locate)
                copied = {
                    name: self._copy(rows, name, formula, table.source) for name, formula in kept.items()
                }
                yield copied | self._score(rows, cuts, chunk.start)

    def _score(self, rows: Rows, cuts: list[Formula], start: int) -> dict[str, np.ndarray]:
        self.n_events += len(rows)
        scores = {name: np.full(len(rows), np.nan) for name, *_ in self.outputs}
        missing: dict[str, int] = {}
        # The models of one study share their features.
        for inputs in dict.fromkeys(predictor.inputs for predictor in self.predictors):
            passed = CutFlow(cuts).apply(Rows(rows.columns, rows.entries, rows.locate, inputs.missing))
            try:
                x, folds = inputs.evaluate(passed)
            except InputError as error:
                hint = "If such events are to have no score, exclude them with a selection."
                raise InputError(f"{str(error).rstrip('.')}. {hint}") from None
            places = slice(None) if len(passed) == len(rows) else passed.entries - start
            for name, predictor, output in self.outputs:
                if predictor.inputs == inputs:
                    scores[name][places] = predictor.score(output, x, folds, self.threads)
                    self.n_scored[name] += len(passed)
                    features = predictor.features
            absent = np.isnan(x)
            missing |= zip(features, absent.sum(axis=0).tolist(), strict=True) if absent.any() else ()
        for feature, count in missing.items():
            self.n_missing[feature] += count
        return scores

    def _copy(self, rows: Rows, name: str, formula: Formula, source: str) -> np.ndarray:
        """A column as it is, in the type that it first had; a formula's values as reals."""
        if not formula.column:
            missing = self.predictors[0].inputs.missing
            return Rows(rows.columns, rows.entries, rows.locate, missing).floats(formula).astype(np.float64)
        values = rows.evaluate(formula).values
        first = self._types.setdefault(name, values.dtype.newbyteorder("="))
        if values.dtype == first or values.dtype.kind == first.kind == "U":
            return values
        if "U" not in (values.dtype.kind, first.kind):
            with np.errstate(all="ignore"):
                converted = values.astype(first)
                exact = np.array_equal(converted.astype(values.dtype), values, equal_nan=True)
            if exact and np.array_equal(converted < 0, values < 0):
                return converted
        raise InputError(
            f"{source}: {name} holds {values.dtype.name} values that do not fit the {first.name} "
            f"of earlier rows. If they are numbers, keep float({formula.text})."
        )

"""Selections, and the count of what each one leaves."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
from mvaflow.events.description import CutFlowLine
from mvaflow.events.pieces import storable
from mvaflow.events.rows import Rows
from mvaflow.formulas import Formula


@dataclass
class RunningSum:
    """Adds values one by one, so that the sum does not depend on where a file's chunks end."""

    _total: FloatArray = field(default_factory=lambda: np.zeros(1))

    def add(self, values: FloatArray) -> None:
        np.add.at(self._total, np.zeros(len(values), np.intp), values)

    def __float__(self) -> float:
        return float(self._total[0])


@dataclass
class _Line:
    """The events that are left at one point of the selection."""

    n_events: int = 0
    weight: RunningSum = field(default_factory=RunningSum)

    def add(self, n_events: int, weights: FloatArray | None) -> None:
        self.n_events += n_events
        if weights is not None:
            self.weight.add(weights)


def _weights(rows: Rows, weight: Formula | None) -> FloatArray | None:
    """Only selected events must have a weight. Where others lack one, their line of the cut flow has none."""
    try:
        return None if weight is None else rows.floats(weight).astype(float, copy=False)
    except InputError:
        return np.full(len(rows), np.nan)


@storable
@dataclass(frozen=True)
class Tally:
    """What a cut flow has counted."""

    n_events: list[int]
    weights: list[float]
    n_selected: int
    is_weighted: bool


class CutFlow:
    """Applies cuts in turn. One that is unknown for want of a value fails, and is counted apart."""

    def __init__(self, cuts: Sequence[Formula]) -> None:
        self.cuts = cuts
        self._before = [_Line() for _ in cuts]
        self._known = [_Line() for _ in cuts]
        self._n_selected = 0
        self._is_weighted = False

    def apply(self, rows: Rows, weight: Formula | None = None) -> Rows:
        self._is_weighted = weight is not None
        for cut, before, known in zip(self.cuts, self._before, self._known, strict=True):
            result, weights = rows.evaluate(cut), _weights(rows, weight)
            before.add(len(rows), weights)
            is_known = np.ones(len(rows), bool) if result.missing is None else ~result.missing
            known.add(int(np.count_nonzero(is_known)), None if weights is None else weights[is_known])
            rows = rows.take(result.passed())
        self._n_selected += len(rows)
        return rows

    def tally(self) -> Tally:
        lines = self._before + self._known
        counts, weights = [line.n_events for line in lines], [float(line.weight) for line in lines]
        return Tally(counts, weights, self._n_selected, self._is_weighted)

    def add(self, other: Tally) -> None:
        """Takes in what the same cuts have left of further events."""
        for line, n_events, weight in zip(
            self._before + self._known, other.n_events, other.weights, strict=True
        ):
            line.add(n_events, np.array([weight]))
        self._n_selected += other.n_selected
        self._is_weighted |= other.is_weighted

    def _counts(self) -> list[int]:
        """Before each cut, and after the last."""
        return [*(line.n_events for line in self._before), self._n_selected]

    def weight_before(self, index: int) -> float | None:
        """The sum of the weights that reach a cut. None if no event is lost from there on."""
        if self._counts()[index] == self._n_selected:
            return None
        line = self._before[index]
        return float(line.weight) if self._is_weighted else float(line.n_events)

    def require_events(self, sample: str, source: str) -> None:
        if not self._n_selected:
            raise InputError(f"{sample}: {self.why_empty(source)}")

    def why_empty(self, source: str) -> str:
        """A sentence on where the last event was lost."""
        counts = self._counts()
        for cut, known, before, after in zip(self.cuts, self._known, counts, counts[1:], strict=False):
            if before and not after:
                unknown = before - known.n_events
                return (
                    f"the selection {cut.text} leaves none of the {before:,} events in {source}."
                    + f" For {unknown:,} of them, a value that it needs is missing." * (unknown > 0)
                )
        return f"there are no events in {source}."

    def lines(self, scale: float, selected_yield: float) -> list[CutFlowLine]:
        """The events that are left after each step, and their yield: the sum of weights times `scale`."""

        def figures(line: _Line) -> tuple[int, float]:
            return line.n_events, scale * (float(line.weight) if self._is_weighted else line.n_events)

        stages = [*map(figures, self._before), (self._n_selected, selected_yield)]
        lines = [("all events", *stages[0])]
        for i, cut in enumerate(self.cuts):
            if self._known[i].n_events < self._before[i].n_events:
                lines.append((f"no value missing for {cut.text}", *figures(self._known[i])))
            lines.append((cut.text, *stages[i + 1]))
        return [CutFlowLine(*line) for line in lines]

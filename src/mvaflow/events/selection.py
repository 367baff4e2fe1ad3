"""Selections, and the count of what each one leaves."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.errors import InputError
from mvaflow.events.candidates import ENTRIES, Candidates
from mvaflow.events.description import CutFlowLine
from mvaflow.events.elements import ElementRows, gives_lists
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


class _Count(NamedTuple):
    n_events: int
    n_rows: int
    weights: FloatArray | None
    """One for each event."""


@dataclass
class _Line:
    """What is left at one point of the selection."""

    n_events: int = 0
    n_rows: int = 0
    weight: RunningSum = field(default_factory=RunningSum)

    def add(self, count: _Count) -> None:
        self.n_events += count.n_events
        self.n_rows += count.n_rows
        if count.weights is not None:
            self.weight.add(count.weights)


def _count(rows: Rows, weight: Formula | None) -> _Count:
    """A collision counts once, with the mean weight of its rows."""
    if isinstance(rows, ElementRows):
        n_events, event = len(rows.events), rows.event
        if weight is None or not gives_lists(weight, rows.events.columns):
            return _Count(n_events, len(rows), _weights(rows.events, weight))
    elif rows.collision is not None:
        distinct, event = np.unique(rows.collision, return_inverse=True)
        n_events = len(distinct)
    else:
        return _Count(len(rows), len(rows), _weights(rows, weight))
    if (weights := _weights(rows, weight)) is not None:
        with np.errstate(invalid="ignore"):
            weights = np.bincount(event, weights, n_events) / np.bincount(event, minlength=n_events)
    return _Count(n_events, len(rows), weights)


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
    n_rows: list[int]
    weights: list[float]
    is_weighted: bool


class CutFlow:
    """Applies cuts in turn. One that is unknown for want of a value fails, and is counted apart.

    Then it drops the events whose list is empty, and last the candidates that are not the best.
    """

    def __init__(self, cuts: Sequence[Formula], candidates: Candidates = ENTRIES) -> None:
        self.cuts, self.candidates = cuts, candidates
        self._steps = [cut.text for cut in cuts]
        if candidates.for_each:
            self._steps.append(f"at least one of {candidates.for_each.text}")
        if candidates.best:
            self._steps.append(
                f"the {'lowest' if candidates.is_lowest else 'highest'} {candidates.best.text}"
            )
        self._before = [_Line() for _ in range(len(self._steps) + 1)]
        """The last is after all steps."""
        self._known = [_Line() for _ in self._steps]
        self._is_weighted = False

    @property
    def formulas(self) -> list[Formula]:
        return [*self.cuts, *self.candidates.formulas]

    def apply(self, entries: Rows, weight: Formula | None = None) -> Rows:
        self._is_weighted = weight is not None
        rows, lines = self.candidates.rows(entries), zip(self._before, self._known, strict=False)

        def note(is_known: BoolArray | None = None, cut: Formula | None = None) -> None:
            (before, known), count = next(lines), _count(rows, weight)
            before.add(count)
            if is_known is not None and rows.collision is None:
                n = int(np.count_nonzero(is_known))
                count = _Count(n, n, None if count.weights is None else count.weights[is_known])
            elif is_known is not None:
                count = _count(rows.passing(cut, is_known) if cut else _only(rows, is_known), weight)
            known.add(count)

        for cut in self.cuts:
            result = rows.judge(cut)
            note(None if result.missing is None else ~result.missing, cut)
            rows = rows.passing(cut, result.passed())
        if isinstance(rows, ElementRows):
            note()
            rows = rows.occupied()
        if self.candidates.best:
            has_key, is_best = self.candidates.winners(rows)
            note(has_key)
            rows = _only(rows, is_best)
        self._before[-1].add(_count(rows, None if rows.collision is None else weight))
        return rows

    def tally(self) -> Tally:
        lines = self._before + self._known
        n_events, n_rows = [line.n_events for line in lines], [line.n_rows for line in lines]
        return Tally(n_events, n_rows, [float(line.weight) for line in lines], self._is_weighted)

    def add(self, other: Tally) -> None:
        """Takes in what the same cuts have left of further events."""
        for line, n_events, n_rows, weight in zip(
            self._before + self._known, other.n_events, other.n_rows, other.weights, strict=True
        ):
            line.add(_Count(n_events, n_rows, np.array([weight])))
        self._is_weighted |= other.is_weighted

    def _weight(self, line: _Line) -> float:
        return float(line.weight) if self._is_weighted else float(line.n_events)

    def weight_before(self, index: int) -> float | None:
        """The sum of the weights that reach a cut. None if no event is lost from there on."""
        line = self._before[index]
        return None if line.n_events == self._before[-1].n_events else self._weight(line)

    def require_events(self, sample: str, source: str) -> None:
        if not self._before[-1].n_events:
            raise InputError(f"{sample}: {self.why_empty(source)}")

    def why_empty(self, source: str) -> str:
        """A sentence on where the last event was lost."""
        counts, for_each = [line.n_events for line in self._before], self.candidates.for_each
        if for_each and counts[0] and not self._before[0].n_rows:
            return f"{for_each.text} has no element in any of the {counts[0]:,} events in {source}."
        for step, known, before, after in zip(self._steps, self._known, counts, counts[1:], strict=False):
            if before and not after:
                if self.candidates.best and step is self._steps[-1]:
                    step = f"of {step}"
                unknown = before - known.n_events
                return (
                    f"the selection {step} leaves none of the {before:,} events in {source}."
                    + f" For {unknown:,} of them, a value that it needs is missing." * (unknown > 0)
                )
        return f"there are no events in {source}."

    def lines(self, scale: float, selected_yield: float) -> list[CutFlowLine]:
        """The events that are left after each step, and their yield: the sum of weights times `scale`."""
        has_rows = self.candidates != ENTRIES

        def described(step: str, line: _Line) -> CutFlowLine:
            is_given = line is self._before[-1] and not has_rows
            total = selected_yield if is_given else scale * self._weight(line)
            return CutFlowLine(step, line.n_events, total, line.n_rows if has_rows else None)

        lines = [described("all events", self._before[0])]
        for step, known, before, after in zip(
            self._steps, self._known, self._before, self._before[1:], strict=False
        ):
            if (known.n_events, known.n_rows) != (before.n_events, before.n_rows):
                lines.append(described(f"no value missing for {step}", known))
            lines.append(described(step, after))
        return lines


def _only(rows: Rows, keep: BoolArray) -> Rows:
    kept = rows.take(keep)
    return kept.occupied() if isinstance(kept, ElementRows) else kept

"""Selections, and the count of what each one leaves."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.errors import InputError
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


class CutFlow:
    """Applies cuts in turn. One that is unknown for want of a value fails, and is counted apart."""

    def __init__(self, cuts: Sequence[Formula]) -> None:
        self.cuts = cuts
        self.n_read = 0
        self.n_unknown = [0] * len(cuts)
        self.n_passed = [0] * len(cuts)

    def apply(self, rows: Rows) -> Rows:
        self.n_read += len(rows)
        for i, cut in enumerate(self.cuts):
            result = rows.evaluate(cut)
            self.n_unknown[i] += 0 if result.missing is None else int(np.count_nonzero(result.missing))
            rows = rows.take(result.passed())
            self.n_passed[i] += len(rows)
        return rows

    def require_events(self, sample: str, source: str) -> None:
        if not self.n_read:
            raise InputError(f"{sample}: there are no events in {source}.")
        for cut, before, unknown, after in self._steps():
            if not after:
                why = f" (for {unknown:,} of them, a value that it needs is missing)" if unknown else ""
                raise InputError(
                    f"{sample}: the selection {cut.text} leaves none of the {before:,} events in {source}{why}."
                )

    def _steps(self) -> list[tuple[Formula, int, int, int]]:
        return list(
            zip(self.cuts, [self.n_read, *self.n_passed], self.n_unknown, self.n_passed, strict=False)
        )

    def lines(self) -> list[dict[str, Any]]:
        """The events that are left after each step."""
        lines = [{"cut": "all events", "n_events": self.n_read}]
        for cut, before, unknown, after in self._steps():
            if unknown:
                lines.append({"cut": f"no value missing for {cut.text}", "n_events": before - unknown})
            lines.append({"cut": cut.text, "n_events": after})
        return lines

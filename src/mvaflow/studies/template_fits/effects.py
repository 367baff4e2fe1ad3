"""From a source's varied events to its effect on the templates of a channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.studies.template_fits.smoothing import Comparison
from mvaflow.studies.template_fits.templates import Effect, Side

_LEAST = 0.01
"""The share of a yield that a variation leaves at least: a rate is interpolated in its logarithm."""


@dataclass(frozen=True)
class Varied:
    """One process under one source. A side that is not given mirrors the other."""

    counts: FloatArray
    """The nominal template as the fit has it."""
    up: Comparison | None
    down: Comparison | None

    @property
    def given(self) -> list[Comparison]:
        return [side for side in (self.up, self.down) if side]


def effects(processes: Sequence[Varied]) -> list[Effect | None]:
    """For the processes of one class.

    A change that is lost in the noise of each small sample can be clear in their sum. So those processes
    that show none of their own are judged together, and share what is found.
    """
    alone = [effect(each) for each in processes]
    by_rate, by_shape = (
        [i for i, found in enumerate(alone) if found and part in found.noise] for part in ("rate", "shape")
    )
    rates = dict.fromkeys(by_rate, _common_rates([processes[i] for i in by_rate]))
    shifts = dict.fromkeys(by_shape, _common_shifts([processes[i] for i in by_shape]))
    return [
        effect(each, rates.get(i, ()), shifts.get(i, ())) if rates.get(i) or shifts.get(i) else alone[i]
        for i, each in enumerate(processes)
    ]


def effect(process: Varied, rates: Sequence[float] = (), shifts: Sequence[FloatArray] = ()) -> Effect | None:
    """`rates` and relative `shifts`, one for each given side, take the place of the process's own."""
    counts, given = process.counts, process.given
    if all(side.is_unchanged for side in given):
        return None
    has_rate = any(side.rate_is_real for side in given)
    if not (given[0].nominal.sum() > 0 and counts.any()):
        return _added(process) if has_rate else None
    has_shape = any(side.shape_is_real for side in given)

    def measured(index: int, side: Comparison) -> Side:
        rate = max(rates[index] if rates else side.rate if has_rate else 1.0, _LEAST)
        if shifts:  # A shift that leaves the sum's rate as it is may change that of a part.
            shift = counts * shifts[index]
            return Side(rate * max(1 + shift.sum() / counts.sum(), _LEAST), _shifted(counts, shift))
        if has_shape and side.changes_shape:
            return Side(rate, _shifted(counts, side.shape_shift() / max(side.rate, _LEAST)))
        return Side(rate)

    noise: list[Literal["rate", "shape"]] = []
    if not (has_rate or rates) and not all(np.isclose(side.rate, 1, 0, 1e-9) for side in given):
        noise.append("rate")
    if not (has_shape or shifts) and any(side.changes_shape for side in given):
        noise.append("shape")
    first, *second = (measured(*each) for each in enumerate(given))
    other = second[0] if second else _mirrored(counts, first)
    return Effect(first, other, noise) if process.up else Effect(other, first, noise)


def rate_effect(relative: float) -> Effect:
    return Effect(Side(1 + relative), Side(_mirrored_rate(1 + relative)))


def _common_rates(processes: Sequence[Varied]) -> list[float]:
    """Empty if the sum's change is noise too."""
    sides = _sums(processes, at_nominal_rates=False)
    return [side.rate for side in sides] if any(side.rate_is_real for side in sides) else []


def _common_shifts(processes: Sequence[Varied]) -> list[FloatArray]:
    sides = _sums(processes, at_nominal_rates=True)
    if not any(side.shape_is_real for side in sides):
        return []
    total = np.sum([each.counts for each in processes], axis=0)
    return [side.shape_shift() / np.where(total > 0, total, np.inf) for side in sides]


def _sums(processes: Sequence[Varied], at_nominal_rates: bool) -> list[Comparison]:
    """One for each given side, unless there is nothing to add up."""
    by_side = zip(*(each.given for each in processes), strict=True) if len(processes) > 1 else ()
    return [Comparison.of_sum(parts, at_nominal_rates) for parts in by_side]


def _mirrored(counts: FloatArray, side: Side) -> Side:
    shape = None if side.shape is None else _shifted(counts, counts - side.shape)
    return Side(_mirrored_rate(side.rate), shape)


def _mirrored_rate(rate: float) -> float:
    """2 − rate, which beyond 1.62 gives way to a curve that stays positive."""
    return 2 - rate if rate < 1 else max(2 - rate, rate**-2)


def _shifted(counts: FloatArray, shift: FloatArray) -> FloatArray:
    shape = np.maximum(counts + shift, _LEAST * counts)
    return shape * counts.sum() / shape.sum()


def _added(process: Varied) -> Effect:
    """A process without a yield of its own has no rate to scale, so its shifts are added as they are."""
    first, *second = (side.varied - side.nominal for side in process.given)
    one, other = (Side(1.0, process.counts + shift) for shift in (first, second[0] if second else -first))
    return Effect(one, other) if process.up else Effect(other, one)

"""From a source's varied events to its effect on one template."""

from typing import Literal

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.studies.template_fits.smoothing import Comparison
from mvaflow.studies.template_fits.templates import Effect, Side

_LEAST = 0.01
"""The share of a yield that a variation leaves at least: a rate is interpolated in its logarithm."""


def effect(counts: FloatArray, up: Comparison | None, down: Comparison | None) -> Effect | None:
    """`counts` is the nominal template as the fit has it. A side that is not given mirrors the other."""
    given = [side for side in (up, down) if side]
    if all(side.is_unchanged for side in given):
        return None
    has_rate = any(side.rate_is_real for side in given)
    if not (given[0].nominal.sum() > 0 and counts.any()):
        return _added(counts, up, down) if has_rate else None
    has_shape = any(side.shape_is_real for side in given)

    def measured(side: Comparison) -> Side:
        rate = max(side.rate, _LEAST)
        shape = _shifted(counts, side.shape_shift() / rate) if has_shape and side.changes_shape else None
        return Side(rate if has_rate else 1.0, shape)

    noise: list[Literal["rate", "shape"]] = []
    if not has_rate and not all(np.isclose(side.rate, 1, 0, 1e-9) for side in given):
        noise.append("rate")
    if not has_shape and any(side.changes_shape for side in given):
        noise.append("shape")
    first, *second = map(measured, given)
    other = second[0] if second else _mirrored(counts, first)
    return Effect(first, other, noise) if up else Effect(other, first, noise)


def rate_effect(relative: float) -> Effect:
    return Effect(Side(1 + relative), Side(_mirrored_rate(1 + relative)))


def _mirrored(counts: FloatArray, side: Side) -> Side:
    shape = None if side.shape is None else _shifted(counts, counts - side.shape)
    return Side(_mirrored_rate(side.rate), shape)


def _mirrored_rate(rate: float) -> float:
    """2 − rate, which beyond 1.62 gives way to a curve that stays positive."""
    return 2 - rate if rate < 1 else max(2 - rate, rate**-2)


def _shifted(counts: FloatArray, shift: FloatArray) -> FloatArray:
    shape = np.maximum(counts + shift, _LEAST * counts)
    return shape * counts.sum() / shape.sum()


def _added(counts: FloatArray, up: Comparison | None, down: Comparison | None) -> Effect:
    """A process without a yield of its own has no rate to scale, so its shifts are added as they are."""
    first, *second = (side.varied - side.nominal for side in (up, down) if side)
    sides = Side(1.0, counts + first), Side(1.0, counts + (second[0] if second else -first))
    return Effect(*(sides if up else sides[::-1]))

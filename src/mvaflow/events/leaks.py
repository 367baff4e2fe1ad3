"""Features that give the answer away. Each test looks at a few thousand rows first, and then at all."""

import math
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.errors import InputError
from mvaflow.events.sample import Events

_GLANCE = 2000
_FEW_VALUES = 100


def _glance(start: int, stop: int) -> slice:
    return slice(start, stop, max(1, (stop - start) // _GLANCE))


def _separation(signal: FloatArray, background: FloatArray) -> str | None:
    """'label' for a few values that the classes never share; 'range' if one class has a range to itself."""
    a, b = (np.unique(np.nan_to_num(values, nan=np.inf)) for values in (signal, background))
    if len(np.intersect1d(a, b, assume_unique=True)):
        return None
    if len(a) + len(b) <= max(2, min(_FEW_VALUES, (len(signal) + len(background)) // 10)):
        return "label"
    for inner, outer in ((a, b), (b, a)):
        present = inner[np.isfinite(inner)]
        if not len(present) or not ((outer > present[0]) & (outer < present[-1])).any():
            return "range"
    return None


def _separation_of_pair(one: FloatArray, other: FloatArray, by_design: bool) -> str | None:
    """In a tiny sample, a range is an accident."""
    if not _separation(one[_glance(0, len(one))], other[_glance(0, len(other))]):
        return None
    kind, n = _separation(one, other), len(one) + len(other)
    log_orders = math.lgamma(n + 1) - math.lgamma(len(one) + 1) - math.lgamma(len(other) + 1)
    return kind if kind == "label" or by_design or log_orders > math.log(1000 * n) else None


def _separation_of_levels(one: FloatArray, other: FloatArray) -> str | None:
    """Levels have no ranges. They are a label if they recur, and yet the classes never share one."""
    a, b = (np.unique(np.nan_to_num(values, nan=np.inf)) for values in (one, other))
    recur = len(a) + len(b) <= max(2, (len(one) + len(other)) // 4)
    return "label" if recur and not len(np.intersect1d(a, b, assume_unique=True)) else None


class Separation(NamedTuple):
    kind: str
    """As `_separation` gives it."""
    sides: str
    """Which classes are told from which, in words."""


def separation(events: Events, j: int, by_design: bool = False) -> Separation | None:
    """How feature j alone divides the classes into two groups, if it does.

    Two classes may well be far apart, as long as others overlap with both.
    """
    ends = np.flatnonzero(np.diff(events.y)) + 1
    values = dict(zip(events.labels, np.split(events.x[:, j], ends), strict=True))
    is_categorical = events.features[j] in events.categorical
    divides = _separation_of_levels if is_categorical else partial(_separation_of_pair, by_design=by_design)
    linked, kinds = list(values)[:1], dict[str, set[str | None]]()
    for name in linked:  # The list grows by the classes that overlap with one in it.
        for other in [other for other in values if other not in linked]:
            kinds.setdefault(other, set()).add(divides(values[name], values[other]))
            linked += [other] * (None in kinds[other])
    if not (apart := [name for name in values if name not in linked]):
        return None
    kind = "label" if any(kinds[name] == {"label"} for name in apart) else "range"
    return Separation(kind, f"{', '.join(linked)} from {', '.join(apart)}")


def is_identifier(column: FloatArray, sample: IntArray) -> bool:
    """Integers that are nearly all distinct within their sample."""
    for rows in (_glance(0, len(column)), slice(None)):
        values = column[rows].astype(float)
        if len(values) < 20 or not np.array_equal(values, np.rint(values)):
            return False
        # Beyond 2²⁴ every float32 is an integer, and beyond 2⁵³ every float64.
        largest = abs(values).max()
        if largest > 2**53 or (largest > 2**25 and np.array_equal(values, values.astype(np.float32))):
            return False
        parts = np.split(values, np.flatnonzero(np.diff(sample[rows])) + 1)
        if sum(len(np.unique(part)) for part in parts) < 0.95 * len(values):
            return False
    return True


def follows(column: FloatArray, other: FloatArray) -> bool:
    """Whether two quantities with many values rise or fall strictly together, as in other units."""
    for rows in (_glance(0, len(column)), slice(None)):
        order = np.argsort(other[rows])
        with np.errstate(invalid="ignore"):  # Equal values of `other` may both give infinity.
            steps = np.diff(column[rows][order])[np.diff(other[rows][order]) > 0]
        if np.count_nonzero(steps) < max(20, len(steps) / 2) or not (
            (steps >= 0).all() or (steps <= 0).all()
        ):
            return False
    return True


def reason_by_values(events: Events, j: int, has_target: bool, in_selection: bool) -> str | None:
    """Why a pattern must not make column j a feature, judged by its values."""
    column = events.x[:, j]
    found = separation(events, j, in_selection) if events.labels else None
    if found and (found.kind == "label" or in_selection):
        return "the class label"
    if is_identifier(column, events.sample):
        return "nearly all distinct integers, like an identifier"
    if follows(column, events.raw_weight):
        return "a function of the weight"
    if has_target and (any(follows(column, y) for y in events.targets) or _is_target(events, j)):
        return "a function of the target"
    return None


def _is_target(events: Events, j: int) -> bool:
    parts = slice(_GLANCE), slice(None)
    return any(all(np.array_equal(events.x[rows, j], y[rows]) for rows in parts) for y in events.targets)


def refuse_leaking_features(
    events: Events, allowed: Collection[str], has_target: bool, is_reweighted: bool = False
) -> None:
    for j, name in enumerate(events.features):
        if has_target and _is_target(events, j):
            raise InputError(
                f"The feature {name} equals the target in every event. Remove it from 'features'."
            )
    if not events.labels:
        return
    checked = {name: separation(events, j) for j, name in enumerate(events.features) if name not in allowed}
    if found := [(name, how.sides) for name, how in checked.items() if how]:
        (first, sides), *others = found[:6]
        if is_reweighted:
            raise InputError(
                f"The original and the target do not overlap in {first}, so no factor can make one look like "
                "the other. Remove it from 'features', or compare the samples' units and selections."
            )
        raise InputError(
            f"The feature {first} alone separates {sides} perfectly"
            + "".join(f", as does {name}" + f" ({own})" * (own != sides) for name, own in others)
            + ". That is the mark of a label or a weight: remove it from 'features', or, if it is meant, "
            "list it under 'allow_separating'."
        )

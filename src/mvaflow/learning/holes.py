"""Where the target (y = 1) has events and the original (y = 0) has none, or too few to stand for them."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.boosting.forest import LEAF, Forest
from mvaflow.boosting.gradient import fit_gradient_boosting
from mvaflow.events.levels import Levels
from mvaflow.events.sample import TrainingSet
from mvaflow.metrics.sampling import Sampling

_MISSED_EVENTS = 30
"""A region is empty for a reason if the original, were it like the target, would have this many there."""
_FEWEST_BEYOND, _FEWEST_IN_A_BOX = 10, 25
"""Effective events of the target."""
_DEPTH = 6
_MOST_NAMED = 5
_SUPPLIED = 0.2
"""A box is a hole if the reweighted original has less than this part of the target's weight in it."""

_Box = dict[int, tuple[float, float]]
"""For some features, low < value ≤ high."""


class Hole(NamedTuple):
    where: str
    inside: BoolArray


def hard_ends(data: TrainingSet) -> Iterator[Hole]:
    """Where the original's range in a feature ends and the target's goes on, or where it lacks a value."""
    sampling, is_target = Sampling(data.weight, data.group), data.y == 1
    n_original, total = sampling.effective_events(~is_target), data.weight[is_target].sum()
    original = np.flatnonzero(~is_target & (data.weight != 0))
    for name, values in zip(data.features, data.x.T, strict=True):
        own, missing = values[original], np.isnan(values)
        low, high = np.fmin.reduce(own), np.fmax.reduce(own)
        ends = {f"{name} < {low:.4g}": values < low, f"{name} > {high:.4g}": values > high}
        if levels := data.categorical.get(name):
            ends = _lacking(name, levels, values, own, data.weight * (n_original / total))
        if np.isnan(low):
            ends = {f"{name} is present": ~missing}
        elif not missing[original].any():
            ends[f"{name} is missing"] = missing
        for where, beyond in ends.items():
            missed = n_original * data.weight[beyond].sum() / total
            if missed > _MISSED_EVENTS and sampling.effective_events(beyond) >= _FEWEST_BEYOND:
                yield Hole(where, beyond)


def _lacking(
    name: str, levels: Levels, values: FloatArray, own: FloatArray, missed: FloatArray
) -> dict[str, BoolArray]:
    """The values that are not among the original's `own`: each frequent one, and the others together.

    `missed` has each row's weight in events of the original. By chance, a sample misses about as many events
    as it has values that occur just once (Good and Turing).
    """
    known, counts = np.unique(own, return_counts=True)
    rest = ~np.isin(values, known) & ~np.isnan(values)
    codes, which = np.unique(values[rest], return_inverse=True)
    sizes, names = np.bincount(which, missed[rest]), [levels.names[at] for at in levels.positions(codes)]
    order = np.argsort(-sizes, kind="stable")
    n_frequent = min(int(np.sum(sizes > _MISSED_EVENTS)), _MOST_NAMED)
    ends = {f"{name} is {names[i]}": values == codes[i] for i in order[:n_frequent]}
    others = order[n_frequent:]
    if _SUPPLIED * sizes[others].sum() > np.sum(counts == 1):
        more = f" or one of {len(others) - 1:,} other values" * (len(others) > 1)
        ends[f"{name} is {names[others[0]]}{more}"] = np.isin(values, codes[others])
    return ends


def empty_boxes(
    data: TrainingSet, seed: int, threads: int, indicators: Collection[str] = ()
) -> Iterator[Hole]:
    """Once the original is reweighted, the samples differ only in the holes, so one tree goes for those.

    The features among `indicators` are 1 where their name is true, and otherwise 0.
    """
    if not (totals := np.bincount(data.y, data.weight, 2)).min() > 0:
        return
    data = replace(data, weight=data.weight / totals[data.y])
    tree = fit_gradient_boosting(
        *(data.x, data.y, data.weight),
        n_estimators=1,
        max_depth=_DEPTH,
        learning_rate=1.0,
        l2_regularization=1.0,
        sample_splits=False,
        seed=seed,
        threads=threads,
    ).forest
    sampling, is_target = Sampling(data.weight, data.group), data.y == 1
    n_original = sampling.effective_events(~is_target)
    for box, rows in _leaves(tree, data.x, int(tree.roots[0]), {}, np.arange(len(data.y))):
        supplied, wanted = np.bincount(is_target[rows], data.weight[rows], 2)
        if (
            supplied < _SUPPLIED * wanted
            and wanted * n_original > _MISSED_EVENTS
            and sampling.take(rows).effective_events(is_target[rows]) >= _FEWEST_IN_A_BOX
        ):
            inside = np.zeros(len(data.y), bool)
            inside[rows] = True
            conditions = (
                (name if data.x[rows[0], j] else f"not ({name})")
                if (name := data.features[j]) in indicators
                else _condition(name, *box[j], data.x[rows, j])
                for j in sorted(box)
            )
            yield Hole(" and ".join(conditions), inside)


def _leaves(
    tree: Forest, x: FloatArray, node: int, box: _Box, rows: IntArray
) -> Iterator[tuple[_Box, IntArray]]:
    if (j := int(tree.feature[node])) == LEAF:
        yield box, rows
        return
    cut, (low, high), values = float(tree.threshold[node]), box.get(j, (-np.inf, np.inf)), x[rows, j]
    below = np.where(np.isnan(values), tree.missing_left[node], values <= tree.threshold[node])
    yield from _leaves(tree, x, tree.left[node], box | {j: (low, min(high, cut))}, rows[below])
    yield from _leaves(tree, x, tree.left[node] + 1, box | {j: (max(low, cut), high)}, rows[~below])


def _condition(name: str, low: float, high: float, values: FloatArray) -> str:
    if (missing := np.isnan(values)).all():
        return f"{name} is missing"
    if np.isinf(high):
        text = f"{name} is present" if np.isinf(low) else f"{name} > {low:.4g}"
    else:
        text = f"{low:.4g} < " * bool(np.isfinite(low)) + f"{name} ≤ {high:.4g}"
    return f"({text} or missing)" if missing.any() else text

"""Where the target has events and the original has none, or too few for any factor to make up for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.boosting.forest import LEAF, Forest
from mvaflow.boosting.gradient import fit_gradient_boosting
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.density_ratio import MISSED_EVENTS, hard_ends
from mvaflow.metrics.resolution import mean
from mvaflow.metrics.sampling import Sampling
from mvaflow.studies.reweighting.agreement import shares
from mvaflow.studies.reweighting.summary import Uncovered

_DEPTH = 6
_SUPPLIED = 0.2
"""A box is uncovered if the reweighted original has less than this part of the target's weight in it."""
_FEWEST_TARGET_EVENTS = 25
_LEAST_SHARE = 0.001

_Box = dict[int, tuple[float, float]]
"""For some features, low < value ≤ high."""


def uncovered_regions(data: TrainingSet, factor: FloatArray, seed: int, threads: int) -> list[Uncovered]:
    """Beyond the ends of the original's range, and then in boxes within it."""
    is_target = data.y == 1
    original, target = data.take(np.flatnonzero(~is_target)), data.take(np.flatnonzero(is_target))
    sampling = Sampling(target.weight, target.group)
    regions, left = [], np.ones(len(is_target), bool)

    def add(where: str, inside: BoolArray) -> None:
        share = mean((inside & left)[is_target], target.weight).measure(sampling)
        if share.value >= _LEAST_SHARE:
            regions.append(Uncovered(where, share, int(np.count_nonzero(inside & ~is_target))))
            left[inside] = False

    for where, beyond in hard_ends(original, target):
        inside = np.zeros(len(is_target), bool)
        inside[is_target] = beyond
        add(where, inside)
    weight = data.weight * factor * left
    if np.bincount(is_target, weight, 2).min() > 0:
        for where, inside in _empty_boxes(replace(data, weight=shares(is_target, weight)), seed, threads):
            add(where, inside)
    return sorted(regions, key=lambda region: -region.target_share.value)


def _empty_boxes(data: TrainingSet, seed: int, threads: int) -> Iterator[tuple[str, BoolArray]]:
    """Once the original is reweighted, the samples differ only in the holes, so one tree goes for those."""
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
            and wanted * n_original > MISSED_EVENTS
            and sampling.take(rows).effective_events(is_target[rows]) >= _FEWEST_TARGET_EVENTS
        ):
            inside = np.zeros(len(data.y), bool)
            inside[rows] = True
            conditions = (_condition(data.features[j], *box[j], data.x[rows, j]) for j in sorted(box))
            yield " and ".join(conditions), inside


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

"""The regions in which the original cannot stand for the target, and how much of the target they hold."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.categorical import Encoder
from mvaflow.learning.holes import Hole, empty_boxes, hard_ends
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.weighted import mean
from mvaflow.studies.reweighting.summary import Uncovered

_LEAST_SHARE = 0.001


def uncovered_regions(data: TrainingSet, factor: FloatArray, seed: int, threads: int) -> list[Uncovered]:
    """Beyond the ends of the original's range, and then in boxes within it."""
    is_target = data.y == 1
    target = Sampling(data.weight, data.group).take(is_target)
    regions, left = [], np.ones(len(is_target), bool)

    def add(holes: Iterable[Hole]) -> None:
        for where, inside in holes:
            share = mean((inside & left)[is_target], target.weight).measure(target)
            if share.value >= _LEAST_SHARE:
                regions.append(Uncovered(where, share, int(np.count_nonzero(inside & ~is_target))))
                left[inside] = False

    add(hard_ends(data))
    encoded = Encoder.of(data, "wide", True, seed, threads).without_effects() if data.categorical else data
    indicators = set(encoded.features) - set(data.features)
    add(empty_boxes(replace(encoded, weight=data.weight * factor * left), seed, threads, indicators))
    return sorted(regions, key=lambda region: -region.target_share.value)

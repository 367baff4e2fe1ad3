"""Stray targets: those that have nothing to do with their event, as after a match to the wrong particle."""

import math

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.events.sample import TrainingSet
from mvaflow.learning.tuning import thin
from mvaflow.learning.wild_values import central_range, is_wild
from mvaflow.metrics.weighted import robust_centre_and_spread

_LEAST_FACTOR = 4.0
_HALF_WIDTHS = 6.0
_PILOT_EVENTS = 20_000
_FEWEST_EVENTS = 100
"""With fewer, the pilot is too coarse to judge a target."""


def strays(estimate: FloatArray, truth: FloatArray, weight: FloatArray, relative: bool) -> BoolArray:
    """The events whose target is wild although their estimate is ordinary.

    A relative residual has no bound where the target is too low. So with `relative`, also those whose
    ln(estimate/truth) lies above its median by six half-widths, and by a factor of four at least.
    """
    low, high = central_range(truth, weight)
    found = is_wild(truth, low, high) & (low <= estimate) & (estimate <= high)
    if relative and (usable := (estimate > 0) & (weight != 0)).any():
        ratio = np.log(estimate[usable] / truth[usable])
        centre, spread = robust_centre_and_spread(ratio, weight[usable])
        found[usable] |= ratio > centre + max(_HALF_WIDTHS * spread, math.log(_LEAST_FACTOR))
    return found


def training_strays(data: TrainingSet, relative: bool, seed: int, threads: int) -> BoolArray:
    """`strays` for a pilot estimate: boosted medians, which no single event can pull towards itself."""
    from mvaflow.boosting.gradient import fit_gradient_boosting

    none = np.zeros(len(data.y), bool)
    if np.count_nonzero(data.weight) < _FEWEST_EVENTS:
        return none
    if not relative and not is_wild(data.y, *central_range(data.y, data.weight)).any():
        return none
    # Without weights, since a light event's target is as good as a heavy one's.
    used = (data.weight != 0).astype(np.float64)
    rows, _ = thin(used, _PILOT_EVENTS, seed)
    pilot = fit_gradient_boosting(
        data.x[rows],
        np.log(data.y[rows]) if relative else data.y[rows],
        used[rows],
        loss="absolute_error",
        n_estimators=30,
        max_depth=4,
        learning_rate=0.3,
        seed=seed,
        threads=threads,
    ).forest.predict(data.x)
    return strays(np.exp(pilot) if relative else pilot, data.y, used, relative) & (used > 0)

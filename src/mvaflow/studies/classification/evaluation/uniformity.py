"""How flat a classifier with `uniform_in` is on the test events."""

from collections.abc import Sequence

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.metrics.efficiency import efficiency
from mvaflow.metrics.measurement import Measurement
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.uniformity import (
    EFFICIENCIES,
    bins_along,
    efficiencies_of,
    equal_bins,
    non_uniformity,
    passing,
    spread,
)
from mvaflow.studies.classification.curves import EfficiencyProfile
from mvaflow.studies.classification.summary import Uniformity
from mvaflow.studies.shared.events.rows import WeightedRows

_DRAWN_BINS = 12
_FEWEST_PASSING = 100
"""Effective events, for a tight cut to be measured."""


def measure_uniformity(
    test: WeightedRows, scores: FloatArray, names: Sequence[str], side: str
) -> tuple[Uniformity, list[EfficiencyProfile]]:
    events, among = test.events, test.classes[side]
    columns = {**events.spectators, **dict(zip(events.features, events.x.T, strict=True))}
    spectators = [columns[name][test.rows[among]].astype(np.float64) for name in names]
    sampling, scores = test.sampling.take(among), scores[among]
    n_effective = sampling.effective_events()
    bins = equal_bins(spectators, sampling.weight, bins_along(n_effective, len(names)))
    shares = [e for e in efficiencies_of(side) if e in EFFICIENCIES or e * n_effective >= _FEWEST_PASSING]
    passed = passing(scores, sampling.weight, shares)
    by_cut = {f"{e:g}": spread(own[:, None], bins, sampling) for e, own in zip(shares, passed.T, strict=True)}
    profiles = [
        _profile(name, own, passed > 0, sampling) for name, own in zip(names, spectators, strict=True)
    ]
    return Uniformity(list(names), side, non_uniformity(scores, bins, sampling), by_cut), profiles


def _profile(name: str, values: FloatArray, passed: FloatArray, sampling: Sampling) -> EfficiencyProfile:
    n_bins = min(bins_along(sampling.effective_events(), 1), _DRAWN_BINS)
    bins = equal_bins([values], sampling.weight, n_bins)
    members = [rows for j in range(n_bins) if sampling.weight[rows := np.flatnonzero(bins == j)].sum() > 0]
    measured = [[efficiency(cut[rows], sampling.take(rows)) for rows in members] for cut in passed.T]
    return EfficiencyProfile(
        name,
        [float(np.median(values[rows])) for rows in members],
        [[Measurement(each.value, each.error) for each in cut] for cut in measured],
    )

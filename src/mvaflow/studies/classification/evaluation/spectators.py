"""What a cut does to the background's shape in each spectator."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray
from mvaflow.metrics.records import ShapeChange
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.sculpting import shape_change
from mvaflow.metrics.weighted import shares_below
from mvaflow.studies.shared.events.rows import WeightedRows


@dataclass(frozen=True)
class BackgroundSpectators:
    """The background's test events, put in order of each spectator once for all cuts."""

    rows: BoolArray
    sampling: Sampling
    quantiles: dict[str, FloatArray]

    def sculpting(self, passed: BoolArray) -> dict[str, ShapeChange]:
        passed = passed[self.rows]
        return {name: shape_change(places, passed, self.sampling) for name, places in self.quantiles.items()}


def background_spectators(test: WeightedRows, names: Sequence[str]) -> BackgroundSpectators:
    rows = ~test.is_signal
    sampling = test.sampling.take(rows)
    places = {
        name: shares_below(test.events.spectators[name][test.rows[rows]], sampling.weight).astype(np.float32)
        for name in names
    }
    return BackgroundSpectators(rows, sampling, places)

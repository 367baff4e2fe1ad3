"""Rows of a study's events, weighted for evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray, thinned
from mvaflow.events.sample import Events
from mvaflow.events.weighting.weights import balanced_weights, part_factors, physical_weights
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.selection import OtherEvents

CLASSES = ("signal", "background")


@dataclass(frozen=True)
class WeightedRows:
    """Some rows, whose weights are scaled up to stand for all events without a look at the others."""

    events: Events
    rows: IntArray
    fixed_yields: Sequence[bool] = ()
    """By sample: whether its yield was given, and so is free of the sample's fluctuations."""
    variance_factor: float = 1.0
    """As in `Sampling`."""

    @cached_property
    def is_signal(self) -> BoolArray:
        return self.y == 1

    @cached_property
    def y(self) -> FloatArray:
        return self.events.y[self.rows]

    @property
    def classes(self) -> dict[str, BoolArray]:
        if self.events.classes:
            return {name: self.y == label for name, label in self.events.labels.items()}
        return dict(zip(CLASSES, (self.is_signal, ~self.is_signal), strict=True))

    @property
    def share(self) -> float:
        return len(self.rows) / len(self.events.y)

    @cached_property
    def others(self) -> OtherEvents:
        """The events that are not among these rows. They count in the yields, however heavy they are."""
        events = self.events
        weight = np.array(events.weight)
        weight[self.rows] = 0
        if (stratum := self.strata(events.sample)) is not None:
            # A sample that these rows lack is described by none of them, so its yield is no help.
            present = np.bincount(events.sample[self.rows], minlength=len(self.fixed_yields)) > 0
            stratum *= present.take(events.sample)
        sampling = Sampling(weight, events.group, stratum, counts_for=self._counts_for(slice(None)))
        signal, background = (sampling.variance(weight * (events.y == label)) for label in (1, 0))
        return OtherEvents(1 - self.share, (signal, background))

    @cached_property
    def sampling(self) -> Sampling:
        """With the physical weights."""
        group = None if self.events.group is None else self.events.group[self.rows]
        stratum = self.strata(self.events.sample[self.rows])
        weight = physical_weights(self.events, self.rows)
        return Sampling(weight, group, stratum, self.variance_factor, self._counts_for(self.rows))

    def _counts_for(self, rows: IntArray | slice) -> FloatArray | None:
        """`Sampling.counts_for`. With `for_each`, a given yield is one of collisions."""
        normalisation = self.events.normalisation
        if normalisation is None or self.events.group is None or not any(self.fixed_yields):
            return None
        raw, counted = normalisation.raw[rows], normalisation.counted[rows]
        is_shared = np.take(self.fixed_yields, self.events.sample[rows]) & (counted != raw)
        return np.divide(counted, raw, out=np.ones(len(raw)), where=is_shared) if is_shared.any() else None

    @cached_property
    def factors(self) -> FloatArray:
        """By sample, what scales these rows up to all events."""
        return part_factors(self.events, self.rows)

    def strata(self, sample: IntArray) -> IntArray | None:
        """`Sampling.stratum` for rows of these samples."""
        if not any(self.fixed_yields):
            return None
        numbers = np.arange(1, len(self.fixed_yields) + 1, dtype=np.int32) * np.array(self.fixed_yields)
        return numbers.take(sample)

    @cached_property
    def balanced(self) -> Sampling:
        return self.sampling.reweighted(balanced_weights(self.events, self.rows, self.sampling.weight))

    @cached_property
    def totals(self) -> tuple[float, float]:
        """The weight of the signal and of the background."""
        weight = self.sampling.weight
        return float(weight.compress(self.is_signal).sum()), float(weight.compress(~self.is_signal).sum())

    def thinned(self, most: int) -> "WeightedRows":
        """At most `most` rows of each class, or all of a class whose weight so few rows cannot represent."""
        kept = []
        for among in self.classes.values():
            few = self.rows[thinned(np.flatnonzero(among), most)]
            kept.append(few if self.events.weight[few].sum() > 0 else self.rows[among])
        return replace(self, rows=np.concatenate(kept))

    def features(self) -> FloatArray:
        return self.events.x.take(self.rows, axis=0)

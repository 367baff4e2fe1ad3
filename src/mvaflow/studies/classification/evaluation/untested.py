"""What heavy training events add to the errors of a single split, whose test events have none like them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.metrics.measurement import proportion
from mvaflow.metrics.ranks import rank
from mvaflow.metrics.roc import Area
from mvaflow.metrics.sampling import Sampling
from mvaflow.metrics.selection import OtherEvents
from mvaflow.metrics.untested import UntestedRows
from mvaflow.studies.shared.events.rows import WeightedRows


@dataclass(frozen=True)
class Untested:
    """Folds test every event, so with them nothing is added."""

    test: WeightedRows
    parts: Mapping[str, tuple[WeightedRows, FloatArray]]
    """The "train" and the "test" rows, with one classifier's scores."""

    def at_cut(self, cut: float) -> OtherEvents:
        return self.at_cuts(np.array([cut]))[0]

    def at_cuts(self, cuts: FloatArray) -> list[OtherEvents]:
        """The `cuts` ascend."""
        variances = np.zeros((2, len(cuts)))
        for label, (rows, untested) in self._classes.items():
            variances[1 - label] = untested.efficiency_variance(self._scores.take(rows), cuts)
        return [replace(self.test.others, untested=pair) for pair in zip(*variances, strict=True)]

    def added_to(self, area: Area) -> Area:
        """The AUC is the mean, over either class, of the share of the other class that an event beats."""
        test = self.test
        if not any(len(untested.outweighing) for _, untested in self._classes.values()):
            return area
        ranking, weight = rank(self._scores), np.zeros((2, len(test.events.y)))
        weight[test.events.y[test.rows], test.rows] = test.sampling.weight
        background, signal = (ranking.unsort(ranking.share_below(of[ranking.order])) for of in weight)
        below = np.where(test.events.y == 1, background, signal)
        if not (added := sum(untested.variance(below[rows]) for rows, untested in self._classes.values())):
            return area
        auc = proportion(area.auc.value, area.auc.error**2 + added, test.sampling.effective_events())
        return replace(area, measured=auc, unseen_variance=area.unseen_variance + added)

    @cached_property
    def _scores(self) -> FloatArray:
        scores = np.empty(len(self.test.events.y))
        for part, score in self.parts.values():
            scores[part.rows] = score
        return scores

    @cached_property
    def _classes(self) -> dict[int, tuple[IntArray, UntestedRows]]:
        """By label, the rows of those classes whose weights differ enough for anything to be added."""
        events = self.test.events
        if self.test.share == 1 or (events.group is None and events.weight.min() == events.weight.max()):
            return {}
        sampling, is_tested = Sampling(events.weight, events.group), np.zeros(len(events.y), bool)
        is_tested[self.test.rows] = True
        classes = {}
        for label in (1, 0):
            rows = np.flatnonzero(events.y == label)
            untested = UntestedRows(is_tested[rows], sampling.take(rows))
            if untested.may_outweigh or len(untested.outweighing):
                classes[label] = rows, untested
        return classes

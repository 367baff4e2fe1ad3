"""Allows for heavy events that could have been among the test events, and happened not to."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.metrics.heavy_events import HEAVY
from mvaflow.metrics.sampling import Sampling


class UntestedRows:
    """One class's rows, of which some are tested. The others tell what the tested ones may lack.

    Those count that are far heavier than every tested event, since nothing in the test stands for them.
    """

    def __init__(self, is_tested: BoolArray, sampling: Sampling) -> None:
        self._is_tested = is_tested
        self._sampling = sampling.as_shares()

    @cached_property
    def may_outweigh(self) -> bool:
        """Whether an untested event is far heavier than the lightest row, and so may count at some cut."""
        size = np.abs(self._sampling.weight)
        lightest = size.min() or size.min(where=size > 0, initial=1)
        return bool(self._sampling.by_collision(size * ~self._is_tested).max() > HEAVY * lightest)

    @cached_property
    def outweighing(self) -> IntArray:
        """The collisions that are far heavier than every tested one."""
        tested, others = self._by_part(self._sampling.weight)
        return np.flatnonzero(self._outweigh(others, np.abs(tested).max()))

    def variance(self, outcome: FloatArray) -> float:
        """What the tested rows' mean `outcome` may lack.

        The others would move it by Σw (outcome − mean)/Σw, together or one by one.
        """
        if not len(self.outweighing):
            return 0.0
        weight = self._sampling.weight
        distance = outcome - np.average(outcome[self._is_tested], weights=weight[self._is_tested])
        moves = self._sampling.by_collision(weight * distance)[self.outweighing]
        return float(max(moves.sum() ** 2, np.square(moves).sum()))

    def efficiency_variance(self, score: FloatArray, cuts: FloatArray) -> FloatArray:
        """The same for the efficiency at each of the ascending `cuts`. Events are compared on each side."""
        if not self.may_outweigh:
            return np.zeros(len(cuts))
        bins = np.searchsorted(cuts, score)
        failing = self._heavy_sums(bins, len(cuts))
        passing = self._heavy_sums(len(cuts) - bins, len(cuts))[:, ::-1]
        tested = np.bincount(bins, self._sampling.weight * self._is_tested, minlength=len(cuts) + 1)
        mean = 1 - np.cumsum(tested)[:-1] / tested.sum()
        together = (1 - mean) * passing[0] - mean * failing[0]
        return np.maximum(together**2, (1 - mean) ** 2 * passing[1] + mean**2 * failing[1])

    def _heavy_sums(self, step: IntArray, n_steps: int) -> FloatArray:
        """Σw and Σw² of the events that count on one side of a cut, which each row joins at its `step`.

        A tested collision that has joined with all its rows sets a floor under the heaviest one. Only the
        few collisions that could rise above that floor need to be followed.
        """
        sampling, (tested, reach) = self._sampling, self._sizes
        last = step
        if sampling.collision is not None:
            np.maximum.at(last := np.zeros(len(tested), np.intp), sampling.collision, step)
        np.maximum.at(floor := np.zeros(n_steps + 1), last, tested)
        floor = np.maximum.accumulate(floor)
        rows = np.flatnonzero(reach > floor.take(step))
        rows = rows[step[rows].argsort(kind="stable")]
        numbers = rows if sampling.collision is None else sampling.collision[rows]
        followed, collision = np.unique(numbers, return_inverse=True)
        on_side, sums = np.zeros((2, len(followed))), np.zeros((2, n_steps))
        part, weight = 1 * self._is_tested[rows], sampling.weight[rows]
        for at, (start, stop) in enumerate(pairwise(np.searchsorted(step[rows], np.arange(n_steps + 1)))):
            np.add.at(on_side, (part[start:stop], collision[start:stop]), weight[start:stop])
            heavy = on_side[0][self._outweigh(on_side[0], np.abs(on_side[1]).max(initial=floor[at]))]
            sums[:, at] = heavy.sum(), np.square(heavy).sum()
        return sums

    @cached_property
    def _sizes(self) -> tuple[FloatArray, FloatArray]:
        """Each collision's tested weight; and for each row, the floor above which its collision is idle."""
        sampling = self._sampling
        tested, others = self._by_part(np.abs(sampling.weight))
        reach = sampling.by_row(np.maximum(tested, others / HEAVY))
        return np.abs(sampling.by_collision(sampling.weight * self._is_tested)), reach

    def _by_part(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The collisions' sums over their tested rows, and over their other rows."""
        by_collision = self._sampling.by_collision
        return by_collision(values * self._is_tested), by_collision(values * ~self._is_tested)

    def _outweigh(self, others: FloatArray, heaviest_tested: float) -> BoolArray:
        return np.abs(others) > HEAVY * (heaviest_tested or self._typical)

    @cached_property
    def _typical(self) -> float:
        weight = self._sampling.weight
        return float(np.median(np.abs(weight[weight != 0])))

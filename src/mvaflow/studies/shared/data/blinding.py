"""Which events are blind: those that a classifier or a fit puts in a signal-rich bin.

Simulated events and data go by the same rule, and the rule is made from the simulation alone.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mvaflow.arrays import BoolArray, FloatArray, IntArray
from mvaflow.studies.shared.binning import NO_BIN
from mvaflow.studies.shared.templates.bins import Binning, Rows, Selection
from mvaflow.studies.shared.templates.simulation import SimulatedRows

_SCORE_BINS = 40
_NEGLIGIBLE = 1e-3
"""A bin of a score with a smaller share of the signal is not rich merely for lack of simulated background."""


@dataclass(frozen=True)
class Fit:
    binnings: list[Binning]
    """One for each value of the study's parameter."""
    unblind: bool


@dataclass(frozen=True)
class _RichScores:
    """The signal-rich bins of one classifier's score, at one value of the parameter."""

    edges: FloatArray
    keys: IntArray
    """Of the rich bins, as `_keys` gives them."""


class Blinding:
    """Events are given as one `Rows` for each value of the study's parameter, or else as a single one."""

    def __init__(
        self,
        above: float,
        fits: Sequence[Fit],
        scores: Sequence[Sequence[Selection]],
        simulated: Sequence[SimulatedRows],
        own_signal: Sequence[BoolArray],
    ) -> None:
        """For each value: the classifiers' `scores`, the `simulated` rows, and which are its signal."""
        self._above, self._fits, self._scores = above, fits, scores
        self._rich = [
            [self._rich_scores(point, score, rows, signal) for score in scores[point]]
            for point, (rows, signal) in enumerate(zip(simulated, own_signal, strict=True))
        ]

    def hides(self, events: Sequence[Rows]) -> BoolArray:
        blind, opened = np.zeros((2, len(events[0].fold)), bool)
        for point, rows in enumerate(events):
            regions = []
            for fit in self._fits:
                binning = fit.binnings[point]
                channel, bins = binning.assign(rows)
                regions.append(channel)
                if fit.unblind:
                    opened |= bins != NO_BIN
                else:
                    blind |= np.append(self.rich_bins(binning), False)[bins]
            for score, rich in zip(self._scores[point], self._rich[point], strict=True):
                category, values = score.locate(rows)
                blind |= np.isin(_keys([category, *regions], values, rich.edges), rich.keys)
        return blind & ~opened

    def rich_bins(self, binning: Binning) -> BoolArray:
        return binning.signal > self._above * binning.background.clip(0)

    def _rich_scores(
        self, point: int, score: Selection, simulated: SimulatedRows, is_signal: BoolArray
    ) -> _RichScores:
        """Judged apart in each of the fits' regions, so that a control region stays visible at any score."""
        category, values = score.locate(simulated.rows)
        regions = [fit.binnings[point].selection.locate(simulated.rows)[0] for fit in self._fits]
        weights = [simulated.sampling.weight * among for among in (is_signal, ~simulated.is_signal)]
        edges = _balanced_quantiles(values, weights)
        cell, bins = np.divmod(_keys([category, *regions], values, edges), _SCORE_BINS)
        cells, cell = np.unique(cell, return_inverse=True)
        signal, background = (
            np.bincount(cell * _SCORE_BINS + bins, weight, len(cells) * _SCORE_BINS).reshape(len(cells), -1)
            for weight in weights
        )

        def exceeds(s: FloatArray, b: FloatArray) -> BoolArray:
            return s > np.maximum(self._above * b, _NEGLIGIBLE * signal.sum())

        rich = exceeds(signal, background)
        # Above a rich bin of a rich tail, a poor bin is a fluctuation of the simulation.
        tails = (np.cumsum(each[:, ::-1], axis=1)[:, ::-1] for each in (signal, background))
        rich |= np.logical_or.accumulate(rich & exceeds(*tails), axis=1)
        which, rich_bins = np.nonzero(rich)
        return _RichScores(edges, cells[which] * _SCORE_BINS + rich_bins)


def _balanced_quantiles(values: FloatArray, weights: Iterable[FloatArray]) -> FloatArray:
    """No bin holds more than a twentieth of either class, unless the score has ties."""
    order = np.argsort(values)
    reached = np.cumsum(sum(abs(weight[order]) / abs(weight).sum() for weight in weights))
    at = np.searchsorted(reached, np.arange(1, _SCORE_BINS) / _SCORE_BINS * reached[-1])
    return np.unique(values[order[at]])


def _keys(channels: Iterable[IntArray], values: FloatArray, edges: FloatArray) -> IntArray:
    """One number for each combination of the channels with a bin. A value on an edge is above it."""
    cell = np.zeros(len(values), np.int64)
    for channel in channels:
        cell = (cell * 1_000_003 + channel + 1) % (2**40 - 87)  # A prime, so that no number overflows.
    return cell * _SCORE_BINS + np.searchsorted(edges, values, "right")

"""Puts the scores of several folds on one scale, on which each working point is one cut.

Each fold chooses its cuts on its own training events, since a cut that all folds chose together would have
seen every test event. A rising map then takes the fold's cuts to the folds' mean cuts. It keeps the order
of the fold's events and the ends of the score's range, so a probability stays between 0 and 1.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.models.base import Model, once, require, require_array, require_indices

_GAP = 1e-9
"""Between cuts that coincide in one fold but not in all, relative to their size."""


@dataclass(frozen=True, eq=False)
class ScoreMap:
    """Takes knots[i] to knots[i] + moves[i], with straight lines in between. The ends do not move."""

    knots: FloatArray
    moves: FloatArray

    def __call__(self, score: FloatArray) -> FloatArray:
        return score + np.interp(score, self.knots, self.moves) if self.moves.any() else score

    def check(self) -> None:
        require_array("knots", self.knots, None)
        require_array("moves", self.moves, len(self.knots))
        require(
            len(self.knots) > 1 and (np.diff(self.knots) > 0).all(), "two or more rising knots are needed"
        )


UNCHANGED = ScoreMap(np.array([0.0, 1.0]), np.zeros(2))


@dataclass(frozen=True, eq=False)
class Rescaled(Model):
    """One fold's model, with its score on the folds' common scale."""

    model: Model
    scale: ScoreMap

    def predict(self, x: FloatArray) -> FloatArray:
        return self.scale(once(self.model.predict, x))

    def check(self, n_features: int) -> None:
        self.scale.check()
        self.model.check(n_features)


@dataclass(frozen=True, eq=False)
class RescaledBy(Model):
    """As `Rescaled`, with a map for each point of a parameter, or each category, or each pair of these.

    Between two points, the score goes in a straight line from what one's map gives to what the other's gives.
    """

    model: Model
    columns: tuple[int, ...]
    values: tuple[FloatArray, ...]
    """For each of those features, the rising values that have maps."""
    scales: tuple[ScoreMap, ...]
    """For each combination of values. That of the last feature changes fastest."""

    def parts(self) -> Iterator[tuple[ScoreMap, list[tuple[int, FloatArray, FloatArray]]]]:
        """Each map that moves, and by feature: its column, its values, and the map's share at each value."""
        by_feature = [
            [(column, values, share) for share in np.eye(len(values))]
            for column, values in zip(self.columns, self.values, strict=True)
        ]
        for scale, profiles in zip(self.scales, product(*by_feature), strict=True):
            if scale.moves.any():
                yield scale, list(profiles)

    def predict(self, x: FloatArray) -> FloatArray:
        score = once(self.model.predict, x)
        total = score.copy()
        for scale, profiles in self.parts():
            share = np.prod([np.interp(x[:, j], values, own) for j, values, own in profiles], axis=0)
            rows = np.flatnonzero(share)
            total[rows] += share[rows] * np.interp(score[rows], scale.knots, scale.moves)
        return total

    def check(self, n_features: int) -> None:
        require_indices("columns", np.array(self.columns), n_features, len(self.values))
        for values in self.values:
            require_array("values", values, None)
            require(len(values) > 1 and (np.diff(values) > 0).all(), "two or more rising values are needed")
        require(len(self.scales) == math.prod(map(len, self.values)), "each combination needs a map")
        for scale in self.scales:
            scale.check()
        self.model.check(n_features)


def common_scale(
    cuts: Sequence[Sequence[float]], low: float, high: float
) -> tuple[list[float], list[ScoreMap]]:
    """One cut for each row of `cuts`, which has the cut of each fold, and each fold's map.

    The scores lie between `low` and `high`. All folds must have the cuts in one order, so where a fold has
    a row's cut on the other side of an earlier row's than the folds have on average, it takes that one.
    """
    n_folds = len(cuts[0])
    placed, common = [np.full(n_folds, low), np.full(n_folds, high)], []
    for row in np.clip(cuts, low, high):
        place = int(np.searchsorted([_mean(other) for other in placed[1:-1]], _mean(row))) + 1
        placed.insert(place, np.clip(row, placed[place - 1], placed[place]))
        common.append(_mean(placed[place]))
    rows = np.unique(placed, axis=0)
    targets = np.array([_mean(row) for row in rows])
    maps = [_through(own, targets) if len(rows) > 1 else UNCHANGED for own in rows.T]
    # A cut at the lowest score is one that keeps all events.
    return [low - max(1.0, abs(low)) if cut == low else cut for cut in common], maps


def _mean(row: FloatArray) -> float:
    """Exact where all are equal."""
    return float(row[0] + np.mean(row - row[0]))


def _through(own: FloatArray, targets: FloatArray) -> ScoreMap:
    knots = own.copy()
    if own[1] == own[0]:  # The fold keeps all events, so even its lowest score must end up above the cut.
        knots[own == own[0]] -= _GAP * max(1.0, abs(own[0]))
    for i in reversed(range(len(knots) - 1)):
        if knots[i] >= knots[i + 1]:
            knots[i] = knots[i + 1] - _GAP * max(abs(knots[i + 1]), _GAP)
    moves = targets - knots
    moves[[0, -1]] = 0
    return ScoreMap(knots, moves)

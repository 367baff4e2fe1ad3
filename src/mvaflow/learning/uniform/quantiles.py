"""The quantiles of a class's scores, as smooth functions of the spectators."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from mvaflow.arrays import FloatArray
from mvaflow.learning.uniform.goal import Goal
from mvaflow.learning.uniform.smoothing import Smoother, weighted_quantiles
from mvaflow.models.base import Model
from mvaflow.models.uniform import Flattened, Grid

_TAIL_EVENTS = 30
"""The effective events beyond the outermost quantile."""
_STEP = 0.75
"""Between levels, in log-odds."""
_ROUNDS = 2


def flattened(
    model: Model, goals: Sequence[Goal], scores: Sequence[FloatArray], points: Sequence[float]
) -> Flattened:
    """`model`, made flat by the out-of-fold `scores` of the `goals`: one for each point of a parameter."""
    knots, even = even_scale(np.concatenate(scores))
    reach = np.log(max(min(min(goal.n_effective, len(goal.fitted_rows)) for goal in goals) / _TAIL_EVENTS, 3))
    log_odds = _STEP * np.arange(-(reach // _STEP), reach // _STEP + 1)
    grid, tables, overall = goals[0].grid, [], []
    for goal, score in zip(goals, scores, strict=True):
        z, smoother = np.interp(score[goal.fitted_rows], knots, even), goal.smoother
        tables.append(_quantiles(smoother, z, log_odds))
        overall.append(_rising(weighted_quantiles(z, smoother.weight, expit(log_odds))))
    if points:
        grid = Grid((*grid.columns, len(goals[0].data.features) - 1), (*grid.nodes, np.array(points)))
        tables.append(tables[-1])  # For the node of missing values.
    table = np.stack(tables, axis=1).reshape(-1, len(log_odds))
    return Flattened(model, knots, even, grid, table, np.mean(overall, axis=0))


def even_scale(scores: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Scores, and the log-odds of their ranks in both classes. Any method's then have tails of one kind."""
    finite = scores[np.isfinite(scores)]
    even = np.linspace(-1, 1, 81) * np.log(10 * len(finite))
    knots, place = np.unique(np.quantile(finite, expit(even)), return_inverse=True)
    if len(knots) == 1:
        return knots + np.array([0, max(abs(knots[0]), 1)]), np.array([0.0, 1.0])
    return knots, np.bincount(place, even) / np.bincount(place)


def _quantiles(smoother: Smoother, z: FloatArray, log_odds: FloatArray) -> FloatArray:
    """Nodes × levels. A centre and a width take most of the trend.

    Each round then fits the share of the events that does lie below each quantile, and moves it accordingly.
    """
    centre, width = smoother.centre_and_width(z)
    pull = (z[:, None] - smoother.at_events(centre)) / smoother.at_events(width)
    levels = expit(log_odds)
    table = _rising(centre + width * weighted_quantiles(pull[:, 0], smoother.weight, levels))
    for _ in range(_ROUNDS):
        excess = smoother.refined(np.zeros(table.shape), (z[:, None] < smoother.at_events(table)) - levels)
        reached = _rising(logit(np.clip(levels + excess, levels / 4, 1 - (1 - levels) / 4)))
        lines = zip(_extended(reached), _extended(table), strict=True)
        table = _rising(np.array([np.interp(log_odds, *line) for line in lines]))
    return table


def _extended(table: FloatArray) -> FloatArray:
    """With one more step like the last at each end of a row."""
    return np.pad(table, ((0, 0), (1, 1)), mode="reflect", reflect_type="odd")


def _rising(quantiles: FloatArray) -> FloatArray:
    """Levels that were fitted one by one can cross, or coincide."""
    return np.sort(quantiles, axis=-1) + 1e-6 * np.arange(quantiles.shape[-1])

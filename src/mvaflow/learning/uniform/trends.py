"""Takes out of each feature its trend with the spectators, as the class that is to be flat shows it.

A score can rise and fall within a gap between sidebands, where no event shows it. A feature that follows the
spectator does so smoothly, so its trend can be carried through the gap, and on beyond the outermost events.
"""

from collections.abc import Collection

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.learning.uniform.goal import Goal
from mvaflow.learning.uniform.smoothing import Smoother
from mvaflow.models.uniform import Detrended, Grid

_COMMON = 0.05
"""A value that this share of the events has is a code or a count. Moving it would write the spectator into
its digits."""
_LEAST_TREND = 0.02
"""In widths of the feature."""
_DETERMINED = 0.01
"""A feature whose width is less than this part of its trend is the spectator in another form."""
_BEYOND, _END = 2.0, 0.25
"""In ranges of a spectator: how far a trend is carried on, and the end of the range that gives its slope."""


def fit_trends(goal: Goal, kept: Collection[str]) -> Detrended | None:
    """Gives each feature, but for those `kept`, the same centre and width at all values of the spectators.

    A feature that the spectators determine becomes a constant. None if no feature has a trend.
    """
    data, rows, grid = goal.data, goal.fitted_rows, goal.grid
    x, weight = data.x[rows], data.weight[rows]
    of_all = goal.smoother
    found: list[tuple[int, float, FloatArray, FloatArray, float]] = []
    for column, name in enumerate(data.features):
        values = x[:, column].astype(np.float64)
        if name in kept:
            continue
        if name in goal.names:
            found.append((column, np.nanmedian(values), np.zeros(of_all.size), np.zeros(of_all.size), np.nan))
            continue
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        common = distinct[counts > _COMMON * len(values)]
        free = ~np.isnan(values) & ~np.isin(values, common)
        if len(common) > 1 or len(distinct) < 1 / _COMMON or not weight[free].sum() > _COMMON * weight.sum():
            continue
        smoother = of_all if free.all() else Smoother(grid, x[free], weight[free])
        if line := _line(smoother, values[free]):
            found.append((column, *line, common[0] if len(common) else np.nan))
    if not found:
        return None
    columns, means, centres, factors, fixed = map(np.array, zip(*found, strict=True))
    grid, centres, factors = _carried_on(grid, centres.T, factors.T)
    return Detrended(grid, columns, means - factors * centres, factors, fixed)


def _carried_on(grid: Grid, centre: FloatArray, factor: FloatArray) -> tuple[Grid, FloatArray, FloatArray]:
    """With a far node at each end of each axis. Out to it the centres go straight on, and the widths stay."""
    n_moved, axes = centre.shape[1], []
    centre, factor = centre.reshape(*grid.shape, n_moved), factor.reshape(*grid.shape, n_moved)
    for axis, nodes in enumerate(grid.nodes):
        n, ends, outwards = len(nodes), nodes[[0, -1]], np.ptp(nodes) * np.array([-1, 1])
        axes.append(np.insert(nodes, [0, n], ends + _BEYOND * outwards))
        # Both are matrices from the values at the old nodes to those at the new ones.
        level = np.eye(n + 1)[[0, *range(n), n - 1, n]]
        inner = np.column_stack([np.interp(ends - _END * outwards, nodes, row) for row in np.eye(n + 1, n)])
        straight = level.copy()
        straight[[0, -2]] += (level[[0, -2]] - inner) * _BEYOND / _END
        centre, factor = (
            np.moveaxis(np.tensordot(matrix, table, (1, axis)), 0, axis)
            for matrix, table in ((straight, centre), (level, factor))
        )
    centre, factor = (np.ascontiguousarray(table).reshape(-1, n_moved) for table in (centre, factor))
    return Grid(grid.columns, tuple(axes)), centre, factor


def _line(smoother: Smoother, values: FloatArray) -> tuple[float, FloatArray, FloatArray] | None:
    """The mean centre, and the centre and the factor at each node, unless the trend is slight or chance."""
    centre, width = (table[:, 0] for table in smoother.centre_and_width(values))
    weight = abs(smoother.weight) / abs(smoother.weight).sum()
    centres, log_widths = smoother.at_events(centre), np.log(smoother.at_events(width))
    mean_centre, mean_log_width = weight @ centres, weight @ log_widths
    drift = np.sqrt(weight @ np.square(centres - mean_centre)) / np.exp(mean_log_width)
    trend = np.hypot(drift, np.sqrt(weight @ np.square(log_widths - mean_log_width)))
    if not trend > max(_LEAST_TREND, 5 * np.linalg.norm(smoother.weight) / smoother.weight.sum()):
        return None
    factor = np.exp(mean_log_width) / width * (drift < 1 / _DETERMINED)
    return float(mean_centre), centre, factor

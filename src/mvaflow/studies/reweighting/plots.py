"""The plots of a reweighting."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes

from mvaflow.arrays import FloatArray
from mvaflow.metrics.records import Histogram
from mvaflow.report.plots.drawing import (
    BEFORE,
    REFERENCE,
    label_below,
    label_left,
    name_bins,
    points,
    ratio_pages,
)
from mvaflow.report.plots.style import BACKGROUND, SIGNAL, Plot, legend, new_axes
from mvaflow.studies.reweighting.report import Results
from mvaflow.studies.reweighting.summary import Curves, Shapes

_FARTHEST_RATIO = 2.0


def figures(results: Results) -> Iterator[Plot]:
    curves = results.read("curves.json", Curves)
    yield from _closure(results, "features", curves.features)
    yield from _closure(results, "spectators", curves.spectators)
    yield _factor(curves)


def _closure(results: Results, kind: str, shapes: Mapping[str, Shapes]) -> Iterator[Plot]:
    caption = (
        "The original sample before and after the reweighting, beside the target. The lower panels divide by "
        "the target, so the reweighted points should lie at 1. The grey band is the target's statistical "
        "uncertainty, and the end bins hold the tails."
    )
    for page, figure, grid in ratio_pages(f"closure-{kind}", list(shapes)):
        for top, bottom, name in grid:
            _distributions(top, shapes[name])
            _ratios(bottom, shapes[name])
            name_bins(bottom, shapes[name].levels)
            label_below(bottom, results.label(name))
            label_left(top, "Fraction of events")
            label_left(bottom, "Ratio to target")
        legend(figure, grid[0][0])
        yield Plot(page, caption, figure)


def _centres(shapes: Shapes) -> FloatArray:
    return (shapes.edges[:-1] + shapes.edges[1:]) / 2


def _distributions(axes: Axes, shapes: Shapes) -> None:
    axes.stairs(shapes.target.share, shapes.edges, label="Target", **BEFORE)
    axes.stairs(shapes.before.share, shapes.edges, color=BACKGROUND, linewidth=1.2, label="Original")
    points(axes, shapes.after, _centres(shapes), SIGNAL, "Reweighted")


def _ratios(axes: Axes, shapes: Shapes) -> None:
    """Left out where the target is compatible with nothing."""
    target = np.where(shapes.target.share > shapes.target.error, shapes.target.share, np.nan)
    band = np.nan_to_num(shapes.target.error / target)
    axes.stairs(1 + band, shapes.edges, baseline=1 - band, **BEFORE)
    axes.stairs(shapes.before.share / target, shapes.edges, baseline=None, color=BACKGROUND, linewidth=1.2)
    after = Histogram(shapes.after.share / target, shapes.after.error / target)
    points(axes, after, _centres(shapes), SIGNAL, "")
    axes.axhline(1, **REFERENCE)
    if (drawn := ~np.isnan(target)).any():
        # Most of the points set the scale, so that a far tail does not hide how well the bulk closes.
        reach = np.quantile((np.abs(after.share - 1) + after.error + band)[drawn], 0.85)
        reach = np.clip(1.5 * reach, 0.02, _FARTHEST_RATIO - 1)
        axes.set_ylim(1 - reach, 1 + reach)


def _factor(curves: Curves) -> Plot:
    figure, axes = new_axes("Weight factor", "Fraction of the original events")
    axes.stairs(curves.factor.share, curves.factor_edges, fill=True, color=(SIGNAL, 0.6))
    axes.axvline(1, **REFERENCE)
    axes.set_xscale("log")
    axes.set_xlim(min(curves.factor_edges[0], 0.5) / 1.1, max(curves.factor_edges[-1], 2) * 1.1)
    caption = (
        "The factors by which the reweighting multiplies the events' weights. The wider they spread, the "
        "fewer effective events remain. The first bin also holds all smaller factors."
    )
    return Plot("factor", caption, figure)

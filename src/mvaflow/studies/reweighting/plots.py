"""The plots of a reweighting."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from mvaflow.metrics.records import Histogram
from mvaflow.report.plots.drawing import REFERENCE, label_below, name_bins, points
from mvaflow.report.plots.style import BACKGROUND, NEUTRAL, SIGNAL, Plot, legend, new_axes, new_figure
from mvaflow.studies.reweighting.report import Results
from mvaflow.studies.reweighting.summary import Curves, Shapes

_PER_FIGURE = 3
_FARTHEST_RATIO = 2.0


def figures(results: Results) -> Iterator[Plot]:
    curves = results.read("curves.json", Curves)
    yield from _closure(results, "features", curves.features)
    yield from _closure(results, "spectators", curves.spectators)
    yield _factor(curves)


def _closure(results: Results, kind: str, shapes: Mapping[str, Shapes]) -> Iterator[Plot]:
    names = list(shapes)
    for page, start in enumerate(range(0, len(names), _PER_FIGURE)):
        shown = names[start : start + _PER_FIGURE]
        figure = new_figure(max(3.3 * len(shown), 5.5), 4.0)
        grid = figure.subplots(2, len(shown), sharex="col", squeeze=False, height_ratios=(2, 1))
        for name, (top, bottom) in zip(shown, grid.T, strict=True):
            _distributions(top, shapes[name])
            _ratios(bottom, shapes[name])
            bottom.locator_params(nbins=4)
            name_bins(bottom, shapes[name].levels)
            label_below(bottom, results.label(name))
        grid[0, 0].set_ylabel("Share of the weight")
        grid[1, 0].set_ylabel("Over the target")
        legend(figure, grid[0, 0])
        caption = (
            "The original without and with the factor, and its ratio to the target. The grey band is the "
            "target's own error, and the end bins hold the tails."
        )
        yield Plot(f"closure-{kind}" + f"-{page + 1}" * bool(page), caption, figure)


def _distributions(axes: Axes, shapes: Shapes) -> None:
    axes.stairs(shapes.target.share, shapes.edges, fill=True, color=(NEUTRAL, 0.25), label="Target")
    axes.stairs(shapes.before.share, shapes.edges, color=BACKGROUND, linewidth=1.2, label="Original")
    points(axes, shapes.after, shapes.edges, SIGNAL, "Reweighted")


def _ratios(axes: Axes, shapes: Shapes) -> None:
    """Left out where the target is compatible with nothing."""
    target = np.where(shapes.target.share > shapes.target.error, shapes.target.share, np.nan)
    band = np.nan_to_num(shapes.target.error / target)
    axes.stairs(1 + band, shapes.edges, baseline=1 - band, fill=True, color=(NEUTRAL, 0.25))
    axes.stairs(shapes.before.share / target, shapes.edges, baseline=None, color=BACKGROUND, linewidth=1.2)
    after = Histogram(shapes.after.share / target, shapes.after.error / target)
    points(axes, after, shapes.edges, SIGNAL, "")
    axes.axhline(1, **REFERENCE)
    if (drawn := ~np.isnan(target)).any():
        # Most of the points set the scale, so that a far tail does not hide how well the bulk closes.
        reach = np.quantile((np.abs(after.share - 1) + after.error + band)[drawn], 0.85)
        reach = np.clip(1.5 * reach, 0.02, _FARTHEST_RATIO - 1)
        axes.set_ylim(1 - reach, 1 + reach)


def _factor(curves: Curves) -> Plot:
    figure, axes = new_axes("Factor", "Share of the original")
    axes.stairs(curves.factor.share, curves.factor_edges, fill=True, color=(SIGNAL, 0.6))
    axes.axvline(1, **REFERENCE)
    axes.set_xscale("log")
    axes.set_xlim(min(curves.factor_edges[0], 0.5) / 1.1, max(curves.factor_edges[-1], 2) * 1.1)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    caption = (
        "The wider the factors spread, the fewer effective events remain. The first bin holds all below."
    )
    return Plot("factor", caption, figure)

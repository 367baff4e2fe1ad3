"""What each classifier's cut does to the background's shape in the spectators."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from mvaflow.report.plots.drawing import BEFORE, REFERENCE, label_below, label_left, offsets, ratio_pages
from mvaflow.report.plots.style import Plot, legend, point_style
from mvaflow.studies.classification.curves import Curves, Sculpting
from mvaflow.studies.classification.results import Results

_CAPTION = (
    "The background's shape in each spectator, before any cut (shaded) and after each classifier's cut "
    "(points). The lower panel divides the shape after the cut by the shape before it. A ratio that departs "
    "from 1 shows sculpting: the cut changes the shape, and could fake a peak. A triangle on the upper edge "
    "stands for a ratio beyond the axis."
)
_HIGHEST_RATIO = 5.0


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    for plot, figure, grid in ratio_pages("sculpting", curves.sculpting):
        for top, bottom, spectator in grid:
            _draw(results, top, bottom, spectator)
            label_below(bottom, results.label(spectator.name))
            label_left(top, "Fraction of background")
            label_left(bottom, "After / before")
        legend(figure, grid[0][0])
        yield Plot(plot, _CAPTION, figure)


def _draw(results: Results, top: Axes, bottom: Axes, spectator: Sculpting) -> None:
    edges = spectator.edges
    top.stairs(spectator.before.share, edges, label="Before the cut", **BEFORE)
    ratios = np.array([ratio.share for ratio in spectator.ratio.values()])
    reach = np.clip(1.4 * np.fmax.reduce(abs(ratios - 1), axis=None, initial=0), 0.1, _HIGHEST_RATIO - 1)
    # Side by side within a bin, so that the error bars do not hide each other.
    for index, (name, offset) in enumerate(zip(spectator.after, offsets(len(ratios)), strict=True)):
        x, style = edges[:-1] + (0.5 + offset) * np.diff(edges), point_style(index)
        style.update(ls="none", ms=3)
        after, ratio = spectator.after[name], spectator.ratio[name]
        top.errorbar(x, after.share, after.error, label=results.bare_label(name), **style)
        bottom.errorbar(x, ratio.share, ratio.error, **style)
        if (beyond := ratio.share > 1 + reach).any():
            edge = np.full(beyond.sum(), 1 + reach)
            bottom.plot(x[beyond], edge, "^", color=style["color"], ms=5, clip_on=False)
    bottom.axhline(1, **REFERENCE)
    top.set(xlim=edges[[0, -1]], ylim=(0, None))
    bottom.set_ylim(max(1 - reach, -0.05 * reach), 1 + reach)

"""Plots of the classes that events are assigned to."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import LogNorm

from mvaflow.report.marks import code, plain_text
from mvaflow.report.plots.drawing import label_below, label_left, markers, pages, styles, title
from mvaflow.report.plots.style import Plot, legend, new_axes, wrap
from mvaflow.studies.classification.classes.curves import Curves
from mvaflow.studies.classification.classes.results import Results
from mvaflow.studies.classification.plots.classifiers import frame_boundary
from mvaflow.studies.classification.plots.performance import draw_fractions

_FAINTEST = 0.01
"""In per cent."""


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    for name in results.summary.ranked:
        yield _matrix(results, name)
    yield from _along_spectators(results, curves)
    yield from _boundaries(results, curves)


def _matrix(results: Results, name: str) -> Plot:
    confusion, names = results.summary.classifiers[name].confusion, results.summary.classes
    percent = np.array([[100 * cell.value for cell in line.values()] for line in confusion.values()])
    side = max(3.6, 0.45 * len(names) + 1.5)
    figure, axes = new_axes("Assigned class", "True class", side + 1.2, side)
    image = axes.imshow(
        percent.clip(_FAINTEST, 100), cmap="Blues", norm=LogNorm(_FAINTEST, 100), aspect="auto"
    )
    for (row, column), value in np.ndenumerate(percent):
        text, colour = f"{value:z.{2 if abs(value) < 10 else 1}f}", "white" if value > 5 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
    labels = [wrap(results.bare_label(label), 20, 1) for label in names]
    axes.set_xticks(
        range(len(names)),
        labels,
        rotation=90 * (max(len(plain_text(label)) for label in labels) * len(names) > 10 * side),
    )
    axes.set_yticks(range(len(names)), labels)
    axes.tick_params(which="both", length=0)
    title(axes, results.bare_label(name))
    figure.colorbar(image, ax=axes, label="Share of the true class [%]")
    caption = (
        f"The efficiency matrix of {code(name)} shows where the events of each true class are assigned, in "
        "per cent. Each row sums to 100. A dark cell off the diagonal shows two classes that the classifier "
        "confuses."
    )
    return Plot(f"matrix-{name}", caption, figure)


def _along_spectators(results: Results, curves: Curves) -> Iterator[Plot]:
    best = results.summary.ranking[0].name
    classes = curves.classifiers[best].classes
    caption = (
        f"The efficiency of {code(best)} for each class, in bins of each spectator. If a line is not flat, "
        "the efficiency matrix holds only for data with the same distribution of that spectator as the "
        "simulation."
    )
    for plot, figure, grid in pages(
        "efficiencies", list(next(iter(classes.values())).efficiency), height=3.0
    ):
        for axes, spectator in grid:
            for name, style in markers(classes).items():
                if bins := classes[name].efficiency[spectator]:
                    draw_fractions(axes, bins, results.bare_label(name), style)
            label_below(axes, results.label(spectator))
            label_left(axes, "Efficiency")
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)


def _boundaries(results: Results, curves: Curves) -> Iterator[Plot]:
    caption = (
        "Each region has the colour of the class that the classifier assigns there. Any other features are "
        "held at their medians. The dots are some of the training events."
    )
    bounded = [(name, entry.boundary) for name, entry in curves.classifiers.items() if entry.boundary]
    for plot, figure, grid in pages("boundaries", bounded, height=3.0):
        for axes, (name, boundary) in grid:
            for label, style in enumerate(styles(results.summary.classes).values()):
                if (region := boundary.scores == label).any():
                    axes.contourf(*boundary.axes, 1.0 * region, [0.5, 2], colors=[style["color"]], alpha=0.18)
            frame_boundary(axes, boundary, results.label)
            title(axes, results.bare_label(name))
        legend(figure, grid[0][0], marker_scale=2.5)
        yield Plot(plot, caption, figure)

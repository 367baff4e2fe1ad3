"""Plots with a panel for each classifier."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mvaflow.events.description import EventsDescription
from mvaflow.report.marks import code
from mvaflow.report.plots.drawing import (
    CLASS_COLOURS,
    REFERENCE,
    class_title,
    label_below,
    label_left,
    pages,
    styles,
    title,
)
from mvaflow.report.plots.scales import power_of_ten
from mvaflow.report.plots.style import PALETTE, SIGNAL, Plot, legend, line_style, wrap
from mvaflow.studies.classification.curves import Boundary, ClassifierCurves, Curves
from mvaflow.studies.classification.plots.scores import draw_outputs, on_axis, score_axis
from mvaflow.studies.classification.results import Results
from mvaflow.studies.classification.summary import each_model
from mvaflow.studies.shared.training.learnt import learnt
from mvaflow.studies.shared.training.tree_plot import describe_tree, tree_figure


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    drawn = list(each_model(curves.classifiers).items())
    yield from _outputs(results, drawn)
    yield from _against_cut(results, drawn)
    yield from _boundaries(results, drawn)
    for name, entry in results.summary.models.items():
        if tree := learnt(entry.info).tree:
            caption = (
                f"The tree {code(name)}. An event's answers lead from the root, on the left, to the leaf "
                "that gives its score. Each box shows its purity and its share of the training weight. A "
                "dashed box hides deeper levels."
            )
            figure = tree_figure(tree, results.label)
            yield Plot(f"tree-{name}", caption, figure, description=describe_tree(tree, results.label))


def _outputs(results: Results, drawn: list[tuple[str, ClassifierCurves]]) -> Iterator[Plot]:
    which = "the first fold's " if results.summary.n_folds > 1 else ""
    caption = (
        f"Each classifier's score for {which}test events (shaded) and training events (points). The dashed "
        "cut selects the events to its right. An overtrained classifier separates the training events better "
        "than the test events, and its overtraining check then has a small p-value. The end bins hold the "
        "tails."
    )
    for plot, figure, grid in pages("outputs", drawn, height=2.8):
        for axes, (name, entry) in grid:
            draw_outputs(axes, entry.outputs, "Signal", "Background", "Score")
            axes.axvline(entry.outputs.cut, label="Cut", **REFERENCE)
            p_value = results.summary.models[name].overtraining.p_value
            title(axes, results.bare_label(name), f"overtraining {_p_text(p_value)}")
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)


def _p_text(p_value: float) -> str:
    if np.isnan(p_value):
        return "p unknown"
    if p_value < 1e-6:
        return f"p < {power_of_ten(1e-6)}"
    return f"p = {p_value:.2g}" if p_value >= 1e-3 else f"p = {power_of_ten(float(f'{p_value:.0e}'))}"


def _against_cut(results: Results, drawn: list[tuple[str, ClassifierCurves]]) -> Iterator[Plot]:
    caption = (
        "The efficiencies and the purity of the test events, for each possible cut. The bands are the "
        "statistical uncertainties, and the dashed line is the cut in use."
    )
    if drawn[0][1].against_cut.significance is not None:
        caption += (
            f" The significance, by the formula {code(drawn[0][1].formula)}, is drawn as a fraction of its "
            "highest value, which stands above the panel. That value is too high on average, because it is "
            "picked on the test events. Quote a working point instead."
        )
    for plot, figure, grid in pages("cuts", drawn, height=2.8):
        for axes, (name, entry) in grid:
            table, note = entry.against_cut, ""
            cuts = on_axis(table.cuts, entry.outputs)
            bands = {
                "signal": (table.signal_efficiency, table.signal_error),
                "background": (table.background_efficiency, table.background_error),
            }
            for kind, (value, error) in bands.items():
                colour = CLASS_COLOURS[kind]
                axes.fill_between(cuts, value - error, value + error, color=colour, alpha=0.25, linewidth=0)
                axes.plot(cuts, value, color=colour, label=f"{kind.capitalize()} efficiency")
            axes.plot(cuts, table.purity, label="Purity", **line_style(2))
            if table.significance is not None:
                shown = np.where(table.has_enough_background, table.significance, np.nan)
                peak = np.fmax.reduce(shown, initial=0.0)
                axes.plot(cuts, shown / (peak or 1), ":", color=PALETTE[6], label="Significance / highest")
                note = f"significance up to {peak:.3g}"
            axes.axvline(table.cuts[table.index], label="Cut", **REFERENCE)
            score_axis(axes, entry.outputs, "Cut on the score")
            axes.set_ylim(0, 1.04)
            label_left(axes, "Fraction")
            title(axes, results.bare_label(name), note)
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)


def _boundaries(results: Results, drawn: list[tuple[str, ClassifierCurves]]) -> Iterator[Plot]:
    caption = (
        "Each classifier selects the events in the shaded region. The dots are some of the training events."
    )
    if len(results.read("events.json", EventsDescription).features) > 2:
        caption += (
            " To draw the region, the other features are fixed at their medians. A dot's event has other "
            "values of those features, so it may lie in the region and still fail the cut."
        )
    bounded = [(name, entry.boundary, entry.outputs.cut) for name, entry in drawn if entry.boundary]
    for plot, figure, grid in pages("boundaries", bounded, height=3.0):
        for axes, (name, boundary, cut) in grid:
            (x, y), scores = boundary.axes, boundary.scores
            if scores.max() > cut:
                axes.contourf(x, y, scores, [cut, np.inf], colors=[SIGNAL], alpha=0.15)
            if scores.min() < cut < scores.max():
                axes.contour(x, y, scores, [cut], colors="black", linewidths=1.2, linestyles="-")
            frame_boundary(axes, boundary, results.label)
            if results.summary.categories:  # Each has its own two features.
                axes.set_ylabel(wrap(results.label(boundary.features[1]), 24, 3))
            title(axes, results.bare_label(name))
        legend(figure, grid[0][0], marker_scale=2.5)
        yield Plot(plot, caption, figure)


def frame_boundary(axes: Axes, boundary: Boundary, label: Callable[[str], str]) -> None:
    """Draws its events, and sets its axes."""
    (x, y), dots = boundary.axes, {"markersize": 2.2, "markeredgewidth": 0, "alpha": 0.7}
    for kind, line in styles(boundary.events).items():
        style: dict[str, Any] = {"color": line["color"], "label": class_title(label(kind)), **dots}
        axes.plot(*boundary.events[kind], "o", **style)
    across, up = map(label, boundary.features)
    axes.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    label_below(axes, across)
    label_left(axes, wrap(up, 24, 3))

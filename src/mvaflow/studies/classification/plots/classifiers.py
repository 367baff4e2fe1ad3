"""Plots with a panel for each classifier."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mvaflow.events.description import EventsDescription
from mvaflow.report.plots.drawing import (
    CLASS_COLOURS,
    REFERENCE,
    class_title,
    label_below,
    label_left,
    pages,
    points,
    shape,
    styles,
    title,
)
from mvaflow.report.plots.style import PALETTE, SIGNAL, Plot, legend, wrap
from mvaflow.studies.classification.curves import Boundary, ClassifierCurves, Curves, Outputs
from mvaflow.studies.classification.results import Results
from mvaflow.studies.classification.summary import each_model
from mvaflow.studies.shared.training.learnt import learnt
from mvaflow.studies.shared.training.tree_plot import tree_figure


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    drawn = list(each_model(curves.classifiers).items())
    yield from _outputs(results, drawn)
    yield from _against_cut(drawn)
    yield from _boundaries(results, drawn)
    for name, entry in results.summary.models.items():
        if tree := learnt(entry.info).tree:
            caption = (
                f"The tree {name}. An event's answers lead from the root to the leaf that scores it. Each "
                "box gives its purity and its share of the training weight; a dashed one hides deeper levels."
            )
            yield Plot(f"tree-{name}", caption, tree_figure(tree, results.label))


def _outputs(results: Results, drawn: list[tuple[str, ClassifierCurves]]) -> Iterator[Plot]:
    which = "the first fold's " if results.summary.n_folds > 1 else ""
    caption = (
        f"Each classifier's score for {which}test events (shaded) and training events (points); the end "
        "bins hold the tails. Events to the right of the dashed cut are selected. If the points lie "
        "further apart than the shapes, the classifier is overtrained, and p is small."
    )
    for plot, figure, grid in pages("outputs", drawn, height=2.7):
        for axes, (name, entry) in grid:
            outputs = entry.outputs
            draw_outputs(axes, outputs, "Signal", "Background")
            axes.axvline(outputs.cut, label="Cut", **REFERENCE)
            p_value = results.summary.models[name].overtraining.p_value
            title(axes, name, "overtraining p " + (f"= {p_value:.2g}" if p_value > 1e-6 else "< 1e-06"))
            axes.set_xlabel("Score")
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)


def draw_outputs(axes: Axes, outputs: Outputs, signal: str, background: str) -> None:
    """Each side's scores in the test and in training, under these names."""
    for kind, name in {"signal": signal, "background": background}.items():
        shape(axes, outputs.test[kind].share, outputs.edges, CLASS_COLOURS[kind], f"{name}, test")
        points(axes, outputs.train[kind], outputs.edges, CLASS_COLOURS[kind], f"{name}, training")
    label_left(axes, "Fraction of events")


def _against_cut(drawn: list[tuple[str, ClassifierCurves]]) -> Iterator[Plot]:
    caption = (
        "Efficiencies, with their ±1σ bands, and purity as the cut moves. The dashed line is the cut in use."
    )
    if drawn[0][1].against_cut.significance is not None:
        caption += (
            " The quoted significance is drawn as a fraction of its highest value, which the title gives. "
            "That peak of the test events is biased upwards: quote a working point."
        )
    for plot, figure, grid in pages("cuts", drawn, height=2.7):
        for axes, (name, entry) in grid:
            table, note = entry.against_cut, ""
            cuts, edges = table.cuts, entry.outputs.edges
            bands = {
                "signal": (table.signal_efficiency, table.signal_error),
                "background": (table.background_efficiency, table.background_error),
            }
            for kind, (value, error) in bands.items():
                colour = CLASS_COLOURS[kind]
                axes.fill_between(cuts, value - error, value + error, color=colour, alpha=0.25, linewidth=0)
                axes.plot(cuts, value, color=colour, label=f"{kind.capitalize()} efficiency")
            axes.plot(cuts, table.purity, color=PALETTE[2], label="Purity")
            if table.significance is not None:
                shown = np.where(table.has_enough_background, table.significance, np.nan)
                peak = np.fmax.reduce(shown, initial=0.0)
                axes.plot(cuts, shown / (peak or 1), color=PALETTE[6], label="Significance")
                note = f"{entry.formula} up to {peak:.3g}"
            cut = cuts[table.index]
            axes.axvline(cut, label="Cut", **REFERENCE)
            low, high = min(edges[0], cut), max(edges[-1], cut)
            margin = (high - low) / 40
            axes.set(xlabel="Cut on the score", xlim=(low - margin, high + margin), ylim=(0, 1.04))
            title(axes, name, note)
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)


def _boundaries(results: Results, drawn: list[tuple[str, ClassifierCurves]]) -> Iterator[Plot]:
    caption = (
        "Decision boundaries: the shaded region is selected, and the dots are some of the training events."
    )
    if len(results.read("events.json", EventsDescription).features) > 2:
        caption += " The other features are held at their medians for the boundary, but not for the dots."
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
            title(axes, name)
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)


def frame_boundary(axes: Axes, boundary: Boundary, label: Callable[[str], str]) -> None:
    """Draws its events, and sets its axes."""
    (x, y), dots = boundary.axes, {"markersize": 2.2, "markeredgewidth": 0, "alpha": 0.7}
    for kind, line in styles(boundary.events).items():
        style: dict[str, Any] = {"color": line["color"], "label": class_title(kind), **dots}
        axes.plot(*boundary.events[kind], "o", **style)
    across, up = map(label, boundary.features)
    axes.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    if not 1e-3 < y[-1] - y[0] < 1e5:  # A shared power of ten would run into the title.
        axes.yaxis.set_major_formatter("{x:.6g}")
    label_below(axes, across)
    label_left(axes, wrap(up, 24, 3))

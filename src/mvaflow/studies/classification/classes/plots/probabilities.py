"""Plots with a panel for each class's probability."""

from collections.abc import Iterator

import numpy as np

from mvaflow.report.marks import code
from mvaflow.report.plots.drawing import label_left, pages, styles, title
from mvaflow.report.plots.style import Plot, legend
from mvaflow.studies.classification.classes.curves import ClassifierCurves, Curves
from mvaflow.studies.classification.classes.results import Results
from mvaflow.studies.classification.plots.performance import draw_calibration
from mvaflow.studies.classification.plots.scores import draw_outputs


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    yield from _roc(results, curves)
    yield from _calibration(results, curves)
    for name, drawn in curves.classifiers.items():
        yield from _outputs(results, name, drawn)


def _roc(results: Results, curves: Curves) -> Iterator[Plot]:
    caption = (
        "Each ROC curve shows what a cut on one class's probability keeps of that class and of the other "
        "classes, which count equally. A curve nearer the top left corner is better. A dot marks what is "
        "kept when each event is assigned to its most probable class."
    )
    for plot, figure, grid in pages("roc", results.summary.classes, height=2.9):
        for axes, label in grid:
            for name, style in styles(curves.classifiers).items():
                roc, confusion = (
                    curves.classifiers[name].classes[label].roc,
                    results.summary.classifiers[name].confusion,
                )
                shown = roc.background_efficiency > 0
                axes.plot(
                    roc.background_efficiency[shown],
                    roc.signal_efficiency[shown],
                    label=results.bare_label(name),
                    **style,
                )
                others = np.mean([line[label].value for true, line in confusion.items() if true != label])
                if others > 0:
                    axes.plot(others, confusion[label][label].value, "o", color=style["color"], ms=5)
            axes.set(xscale="log", xlabel="Efficiency for the others", ylim=(0, 1.02))
            axes.set_xlim(min(axes.get_xlim()[0], 0.01), 1)
            axes.grid(alpha=0.25)
            label_left(axes, "Efficiency for the class")
            title(axes, results.bare_label(label))
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)


def _calibration(results: Results, curves: Curves) -> Iterator[Plot]:
    caption = (
        "This plot checks each class's probability, with the same total weight for every class. A true "
        "probability follows the dashed diagonal, and a flatter curve means that the classifier is "
        "overconfident."
    )
    for plot, figure, grid in pages("calibration", results.summary.classes, height=2.7):
        for axes, label in grid:
            draw_calibration(
                axes,
                {name: own.classes[label].calibration for name, own in curves.classifiers.items()},
                results.bare_label,
            )
            axes.set_xlabel("Probability")
            label_left(axes, "Fraction in the class")
            title(axes, results.bare_label(label))
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)


def _outputs(results: Results, name: str, drawn: ClassifierCurves) -> Iterator[Plot]:
    caption = (
        f"The probability that {code(name)} gives each class, for the first fold's test events (shaded) and "
        "training events (points). An overtrained classifier separates the training events better than the "
        "test events."
    )
    for plot, figure, grid in pages(f"outputs-{name}-classes", list(drawn.classes.items()), height=2.7):
        for axes, (label, own) in grid:
            draw_outputs(axes, own.outputs, "The class", "The others", "Probability")
            title(axes, f"{results.bare_label(name)}: {results.bare_label(label)}")
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)

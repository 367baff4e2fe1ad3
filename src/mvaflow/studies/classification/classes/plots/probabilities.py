"""Plots with a panel for each class's probability."""

from collections.abc import Iterator

import numpy as np

from mvaflow.report.plots.drawing import label_left, pages, styles, title
from mvaflow.report.plots.style import Plot, legend
from mvaflow.studies.classification.classes.curves import ClassifierCurves, Curves
from mvaflow.studies.classification.classes.results import Results
from mvaflow.studies.classification.plots.classifiers import draw_outputs
from mvaflow.studies.classification.plots.performance import draw_calibration


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    yield from _roc(results, curves)
    yield from _calibration(results, curves)
    for name, drawn in curves.classifiers.items():
        yield from _outputs(name, drawn)


def _roc(results: Results, curves: Curves) -> Iterator[Plot]:
    caption = (
        "A ROC curve for each class: a cut on its probability, against the other classes in equal parts. "
        "Nearer the top left corner is better. A dot marks the assignment to the most probable class."
    )
    for plot, figure, grid in pages("roc", results.summary.classes, height=2.9):
        for axes, label in grid:
            for name, style in styles(curves.classifiers).items():
                roc, confusion = (
                    curves.classifiers[name].classes[label].roc,
                    results.summary.classifiers[name].confusion,
                )
                shown = roc.background_efficiency > 0
                axes.plot(roc.background_efficiency[shown], roc.signal_efficiency[shown], label=name, **style)
                others = np.mean([line[label].value for true, line in confusion.items() if true != label])
                if others > 0:
                    axes.plot(others, confusion[label][label].value, "o", color=style["color"], ms=5)
            axes.set(xscale="log", xlabel="Efficiency for the others", ylim=(0, 1.02))
            axes.set_xlim(min(axes.get_xlim()[0], 0.01), 1)
            axes.grid(alpha=0.25)
            label_left(axes, "Efficiency for the class")
            title(axes, label)
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)


def _calibration(results: Results, curves: Curves) -> Iterator[Plot]:
    caption = (
        "Calibration of each class's probability, with the classes balanced. On the dashed diagonal, it is "
        "the probability for equal priors. A curve flatter than the diagonal is overconfident."
    )
    for plot, figure, grid in pages("calibration", results.summary.classes, height=2.7):
        for axes, label in grid:
            draw_calibration(
                axes, {name: own.classes[label].calibration for name, own in curves.classifiers.items()}
            )
            axes.set_xlabel("Probability")
            label_left(axes, "Fraction in the class")
            title(axes, label)
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)


def _outputs(name: str, drawn: ClassifierCurves) -> Iterator[Plot]:
    caption = (
        f"The probability that {name} gives each class, for its first model's test events (shaded) and "
        "training events (points). If the points lie further apart than the shapes, it is overtrained."
    )
    for plot, figure, grid in pages(f"outputs-{name}-classes", list(drawn.classes.items()), height=2.7):
        for axes, (label, own) in grid:
            draw_outputs(axes, own.outputs, "The class", "The others")
            axes.set(xlabel="Probability", yscale="log")
            axes.set_ylim(max(axes.get_ylim()[0], 1e-6), 1.5)
            title(axes, f"{name}: {label}")
        legend(figure, grid[0][0])
        yield Plot(plot, caption, figure)

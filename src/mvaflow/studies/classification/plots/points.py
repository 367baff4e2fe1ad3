"""The figures of merit at each point of a study's `parameter`, and in each of its categories."""

from collections.abc import Callable, Iterator

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.plots.drawing import label_left, pages, styles, title
from mvaflow.report.plots.style import Plot, legend, panels
from mvaflow.studies.classification.curves import Curves, RocPoints
from mvaflow.studies.classification.results import Results
from mvaflow.studies.classification.summary import ClassifierSummary


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    if parameter := results.summary.parameter:
        yield _against_parameter(results, parameter.name, list(parameter.points))
        by_point = {
            f"{parameter.name} = {point}": {
                name: drawn.parameter[point] for name, drawn in curves.classifiers.items() if drawn.parameter
            }
            for point in parameter.points
        }
        yield from roc_panels("parameter-roc", "point", by_point)
    by_category = {
        category: {
            n: drawn.categories[category].roc for n, drawn in curves.classifiers.items() if drawn.categories
        }
        for category in results.summary.categories or ()
    }
    yield from roc_panels("categories-roc", "category", by_category)


def _against_parameter(results: Results, parameter: str, points: list[str]) -> Plot:
    shown: dict[str, Callable[[ClassifierSummary], Measurement | None]] = {
        "AUC": lambda figures: figures.auc,
        "Signal efficiency": lambda figures: figures.signal_efficiency,
        "Background efficiency": lambda figures: figures.background_efficiency,
    }
    if results.summary.yields:
        shown["Significance"] = lambda figures: figures.combined_significance or figures.quoted_significance
    figure, grid = panels(len(shown), 2 if len(shown) == 4 else 3, width=4.2 if len(shown) == 4 else 3.1)
    for axes, (label, pick) in zip(grid, shown.items(), strict=True):
        for name, style in styles(results.summary.classifiers).items():
            by_point = results.summary.classifiers[name].parameter or {}
            found = [(float(p), m.value, m.error) for p in points if (m := pick(by_point[p]))]
            x, y, error = zip(*found, strict=True)
            axes.errorbar(x, y, error, marker="o", ms=3, lw=1, label=name, **style)
        axes.set(xlabel=results.label(parameter), ylabel=label)
        axes.grid(alpha=0.25)
    legend(figure, grid[0])
    caption = (
        "The figures at each signal point, with each classifier's cut for that point. The lines only guide "
        "the eye. All points share the background events, so their errors are correlated."
    )
    return Plot("parameter", caption, figure)


def roc_panels(name: str, what: str, by_part: dict[str, dict[str, RocPoints]]) -> Iterator[Plot]:
    """A panel for each part of the study, with a curve for each classifier."""
    for page, figure, shown in pages(name, list(by_part), height=2.8):
        for axes, part in shown:
            for classifier, style in styles(by_part[part]).items():
                curve = by_part[part][classifier]
                axes.plot(curve.signal_efficiency, curve.rejection, label=classifier, **style)
            axes.set(xlabel="Signal efficiency", xlim=(0, 1), yscale="log")
            axes.set_ylim(1, max(axes.get_ylim()[1], 10))
            axes.grid(alpha=0.25)
            title(axes, part)
            label_left(axes, "Rejection")
        legend(figure, shown[0][0])
        caption = f"For each {what}, the rejection, 1 / background efficiency. Higher is better."
        yield Plot(page, caption, figure)

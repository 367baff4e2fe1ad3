"""The plots of a study with a `parameter`. One that shows a single point has its value as the title."""

from collections.abc import Callable, Iterator

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.plots.drawing import markers, title_point
from mvaflow.report.plots.style import Plot, legend, panels
from mvaflow.studies.classification.curves import Curves
from mvaflow.studies.classification.plots import simulation_figures
from mvaflow.studies.classification.plots.parts import roc_panels
from mvaflow.studies.classification.points.results import Results, at_central_point
from mvaflow.studies.classification.summary import ClassifierSummary
from mvaflow.studies.shared.data.plots import data_figures


def figures(results: Results) -> Iterator[Plot]:
    summary, curves = results.summary, results.read("curves.json", Curves)
    yield _against_parameter(results)
    by_point = {
        results.where(summary.parameter, point): rocs for point, rocs in (curves.roc_by_point or {}).items()
    }
    yield from roc_panels("parameter-roc", "signal point", by_point, results.bare_label)
    for plot in simulation_figures(at_central_point(results), curves):
        title_point(plot.figure, results.where(summary.parameter, summary.central))
        yield plot
    yield from data_figures(results)


def _against_parameter(results: Results) -> Plot:
    points, central = results.summary.by_point, at_central_point(results).summary
    shown: dict[str, Callable[[ClassifierSummary], Measurement | None]] = {
        "Test AUC": lambda figures: figures.auc,
        "Signal efficiency": lambda figures: figures.signal_efficiency,
        "Background efficiency": lambda figures: figures.background_efficiency,
    }
    if central.yields:
        shown["Significance"] = lambda figures: figures.combined_significance or figures.quoted_significance
    figure, grid = panels(len(shown), 2 if len(shown) == 4 else 3, width=4.2 if len(shown) == 4 else 3.1)
    for axes, (label, pick) in zip(grid, shown.items(), strict=True):
        for name, style in markers(central.classifiers).items():
            found = [(float(p), m.value, m.error) for p in points if (m := pick(points[p].classifiers[name]))]
            x, y, error = zip(*found, strict=True)
            axes.errorbar(x, y, error, label=results.bare_label(name), **style)
        axes.set(xlabel=results.label(results.summary.parameter), ylabel=label)
        axes.grid(alpha=0.25)
    legend(figure, grid[0])
    caption = (
        "How well each classifier does at each signal point, with its cut for that point. The lines only "
        "guide the eye. All points use the same background events, so their uncertainties are correlated."
    )
    return Plot("parameter", caption, figure)

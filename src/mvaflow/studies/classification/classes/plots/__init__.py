"""The plots of a study with `classes`."""

from collections.abc import Iterator

from mvaflow.report.plots.style import Plot
from mvaflow.studies.classification.classes.curves import Curves
from mvaflow.studies.classification.classes.plots import assignments, probabilities, yields
from mvaflow.studies.classification.classes.results import Results
from mvaflow.studies.classification.plots.features import feature_figures


def figures(results: Results) -> Iterator[Plot]:
    curves = results.read("curves.json", Curves)
    for module in (assignments, probabilities, yields):
        yield from module.figures(results, curves)
    rises = {name: entry.importance for name, entry in results.summary.classifiers.items()}
    yield from feature_figures(results, curves.features, rises, "Rise in log loss")

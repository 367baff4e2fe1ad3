"""The plots of a classification study."""

from collections.abc import Iterator

from mvaflow.report.plots.style import Plot
from mvaflow.studies.classification.curves import Curves
from mvaflow.studies.classification.plots import classifiers, features, performance, points, systematics
from mvaflow.studies.classification.results import Results
from mvaflow.studies.shared.data.plots import data_figures


def figures(results: Results) -> Iterator[Plot]:
    curves = results.read("curves.json", Curves)
    for module in (points, performance, systematics, classifiers, features):
        yield from module.figures(results, curves)
    yield from data_figures(results)

"""The plots of a classification study."""

from collections.abc import Iterator

from mvaflow.plots.classification import classifiers, features, performance
from mvaflow.plots.style import Plot
from mvaflow.results import StudyResults


def figures(results: StudyResults) -> Iterator[Plot]:
    curves = results.json("curves.json")
    for module in (performance, classifiers, features):
        yield from module.figures(results, curves)

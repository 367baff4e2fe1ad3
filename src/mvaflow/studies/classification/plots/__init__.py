"""The plots of a classification study."""

from collections.abc import Iterator

from mvaflow.report.plots.style import Plot
from mvaflow.studies.classification.curves import Curves
from mvaflow.studies.classification.plots import (
    classifiers,
    features,
    parts,
    performance,
    sculpting,
    systematics,
    uniformity,
)
from mvaflow.studies.classification.results import Results
from mvaflow.studies.shared.data.plots import data_figures


def figures(results: Results) -> Iterator[Plot]:
    yield from simulation_figures(results, results.read("curves.json", Curves))
    yield from data_figures(results)


def simulation_figures(results: Results, curves: Curves) -> Iterator[Plot]:
    for module in (parts, performance, systematics, classifiers, uniformity, features, sculpting):
        yield from module.figures(results, curves)

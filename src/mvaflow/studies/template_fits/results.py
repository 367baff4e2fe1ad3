"""A template fit's stored numbers, as its plots and its section of the report get them."""

from collections.abc import Iterator

import numpy as np

from mvaflow.report.results import StudyResults
from mvaflow.studies.template_fits.options import TemplateFit
from mvaflow.studies.template_fits.summary import FitSummary, Summary, fits_in
from mvaflow.studies.template_fits.templates import Channel, Templates

Results = StudyResults[TemplateFit, Summary]

_MOST_PLOTTED_POINTS = 5


def plotted_points(summary: Summary) -> list[str]:
    """Of many values of the parameter, a few that are evenly spread get plots of their own."""
    labels = list(fits_in(summary))
    return [
        labels[i]
        for i in np.unique(np.linspace(0, len(labels) - 1, _MOST_PLOTTED_POINTS).round().astype(int))
    ]


def plot_name(name: str, label: str) -> str:
    """Also that of a table."""
    return f"{label}-{name}" if label else name


def strength_label(results: Results, fit: FitSummary) -> str:
    return results.label(fit.poi) if fit.poi in results.options.labels else "Signal strength μ"


def stored_templates(results: StudyResults) -> Templates | None:
    """None for the fit of a given workspace."""
    return results.read("templates.json", Templates) if "templates.json" in results.files else None


def labelled_channels(templates: Templates) -> Iterator[tuple[str, Channel]]:
    for point in templates.points:
        for name, channel in point.channels.items():
            yield (
                (name if point.value is None else f"{name}, {templates.parameter} = {point.value:g}"),
                channel,
            )

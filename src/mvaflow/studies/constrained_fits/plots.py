"""The plots of a constrained fit, of one event or of a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mvaflow.report.plots.style import NEUTRAL, Plot, legend, new_axes, wrap
from mvaflow.report.rounding import format_measurement
from mvaflow.studies.constrained_fits.results import Results, widths
from mvaflow.studies.constrained_fits.summary import SingleFit, TableOfFits
from mvaflow.studies.shared.fits.plots import (
    FIT,
    MOST_PANELS,
    degrees_of_freedom,
    draw_histogram,
    draw_pulls,
    grid,
    name_rows,
    rows_height,
    shown_of,
    toy_plots,
    write_beside,
)


def figures(results: Results) -> Iterator[Plot]:
    if isinstance(summary := results.summary, TableOfFits):
        yield from _resolutions(results, summary)
        yield from _pulls(results, summary)
        yield from _p_values(summary)
    else:
        yield _shifts(results, summary)
    yield from toy_plots(results)


def _shifts(results: Results, summary: SingleFit) -> Plot:
    measured = summary.measured
    fitted = [summary.parameters[name] for name in measured]
    (before, sigma), (after, error) = (
        np.array([[each.value, each.error] for each in group]).T for group in (measured.values(), fitted)
    )
    rows = np.arange(len(measured))
    figure, axes = new_axes(
        "(Value − measurement) / uncertainty of the measurement", "", height=rows_height(len(rows))
    )
    axes.barh(rows, 2, 0.6, left=-1, color=NEUTRAL, alpha=0.2, label="Measured ± 1σ")
    axes.axvline(0, color=NEUTRAL, linewidth=0.8)
    axes.errorbar((after - before) / sigma, rows, xerr=error / sigma, fmt="o", color=FIT, label="Fitted ± 1σ")
    if name_rows(axes, [results.label(name) for name in measured]):
        write_beside(axes, [format_measurement(each) for each in fitted])
    reach = 1.15 * max(1.0, ((np.abs(after - before) + error) / sigma).max())
    axes.set_xlim(-reach, reach)
    legend(figure, axes)
    caption = (
        "How far the constraints move each measurement, in units of its uncertainty. An error bar that is "
        "shorter than the grey band shows that the fit has gained precision."
    )
    return Plot("shifts", caption, figure)


def _resolutions(results: Results, summary: TableOfFits) -> Iterator[Plot]:
    resolutions = {name: q.resolution for name, q in summary.quantities.items() if q.resolution}
    if not (shown := list(resolutions)[:MOST_PANELS]):
        return
    figure, all_axes = grid(len(shown))
    for axes, name in zip(all_axes, shown, strict=True):
        resolution = resolutions[name]
        before = resolution.before.counts if resolution.before else 0 * np.diff(resolution.edges)
        style: dict[str, Any] = {
            "fill": True,
            "color": NEUTRAL,
            "alpha": 0.25,
            "linewidth": 0,
            "label": "Before the fit",
        }
        axes.stairs(before, resolution.edges, **style)
        axes.stairs(resolution.after.counts, resolution.edges, color=FIT, lw=1.4, label="After the fit")
        axes.set_title("σ = " + " → ".join(widths(resolution)), color=NEUTRAL, fontsize=9)
        axes.set(xlabel=wrap(f"Value − true value of {results.label(name)}", 34, 2), ylabel="Events")
        axes.locator_params(axis="x", nbins=4)
    legend(figure, all_axes[0])
    caption = (
        "How far each quantity lies from its true value, before and after the fit. The constraints make the "
        "distribution narrower, and σ is its standard deviation."
    )
    yield Plot("resolution", caption + shown_of(len(shown), len(resolutions)), figure)


def _pulls(results: Results, summary: TableOfFits) -> Iterator[Plot]:
    pulls = {name: q.pull for name, q in summary.quantities.items() if q.pull and q.pull.mean}
    if not (shown := list(pulls)[:MOST_PANELS]):
        return
    figure, all_axes = grid(len(shown))
    for axes, name in zip(all_axes, shown, strict=True):
        draw_pulls(axes, pulls[name], results.bare_label(name), "Events")
    legend(figure, all_axes[0])
    caption = (
        "Here a pull is the fitted minus the measured value, divided by the standard deviation of that "
        "difference. If the uncertainties are right, the pulls follow a Gaussian with mean 0 and width 1. "
        "This check needs no true values, so it works on real data too."
    )
    yield Plot("pulls", caption + shown_of(len(shown), len(pulls)), figure)


def _p_values(summary: TableOfFits) -> Iterator[Plot]:
    if not (goodness := summary.goodness_of_fit):
        return
    figure, (left, right) = grid(2)
    draw_histogram(left, goodness.p_values, "p-value", "Events")
    draw_histogram(right, goodness.histogram, f"χ² for {degrees_of_freedom(summary.ndf)}", "Events")
    legend(figure, left)
    caption = (
        "Each event's fit has a χ² and a p-value. If the uncertainties are right and the constraints hold, "
        "all p-values are equally common. A peak at 0 means background, or uncertainties that are too small. "
        "A rise towards 1 means uncertainties that are too large."
    )
    yield Plot("p-values", caption, figure)

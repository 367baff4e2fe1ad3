"""The plots of a curve fit."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mvaflow.report.plots.style import NEUTRAL, PALETTE, Plot, legend, new_figure, wrap
from mvaflow.studies.curve_fits.report import Results
from mvaflow.studies.curve_fits.summary import FittedCurve, FittedHistogram, PairContours, fitted_points
from mvaflow.studies.shared.fits.plots import FIT, THEORY, grid, toy_plots

_MOST_ERROR_BARS = 500
_MOST_DOTS = 50_000
_CONTOURS: tuple[dict[str, Any], ...] = (
    {"label": "Δχ² = 1", "fill": False, "edgecolor": THEORY, "linewidth": 1.2, "zorder": 3},
    {"label": "68% for the pair", "facecolor": FIT, "alpha": 0.4, "linewidth": 0},
    {"label": "95% for the pair", "facecolor": FIT, "alpha": 0.2, "linewidth": 0},
)


def figures(results: Results) -> Iterator[Plot]:
    yield _fit(results)
    stored = results.read("contours.json", list[PairContours])
    pairs = [pair for pair in stored if any(c.corners is not None for c in pair.contours)]
    if pairs:
        yield _contours(results, pairs)
    yield from toy_plots(results)


def _fit(results: Results) -> Plot:
    curve = fitted_points(results.arrays("curve.npz"))
    figure = new_figure(6.0, 4.6)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    x_errors, ylabel = None, results.label("y")
    if isinstance(curve, FittedHistogram):
        curve, ylabel = _per_bin(results, curve)
        x, x_errors, xlabel = curve.x, curve.sigma_x, results.label(results.summary.predictors[0])
        caption = (
            "The histogram, and the fitted curve with its uncertainty. An error bar is the square root of "
            "the sum of the bin's squared weights."
        )
        _draw_curve(top, curve)
        _draw_components(top, results, curve)
    elif isinstance(curve, FittedCurve):
        x_errors = curve.sigma_x
        x, xlabel = curve.x, results.label(results.summary.predictors[0])
        caption = "The points, and the fitted curve with its uncertainty."
        _draw_curve(top, curve)
    elif not results.summary.predictors:
        x, xlabel = np.arange(1, len(curve.y) + 1), "Point"
        caption = "The points, and the fitted constant."
        top.axhline(curve.fitted[0], color=FIT, label="Fit")
    else:
        x, xlabel = curve.fitted, f"Fitted {results.label('y')}"
        caption = (
            "Each point's measured value against its fitted value. A perfect fit puts all points on the line."
        )
        top.plot([x.min(), x.max()], [x.min(), x.max()], color=FIT, label="Fit")
    every = slice(None, None, -(-len(x) // _MOST_DOTS))
    if len(x) <= _MOST_ERROR_BARS:
        dots: dict[str, Any] = {"markersize": 4 if len(x) < 60 else 2.2, "color": "black"}
        errors = {"yerr": np.nan_to_num(curve.sigma), "xerr": x_errors}
        top.errorbar(x, curve.y, **errors, fmt="o", linewidth=1 if len(x) < 60 else 0.5, label="Data", **dots)
    else:
        dots = {"markersize": 1.5, "markeredgewidth": 0, "color": NEUTRAL, "alpha": 0.5, "rasterized": True}
        top.plot(x[every], curve.y[every], "o", zorder=1, label="Data", **dots)
    bottom.axhspan(-1, 1, color=NEUTRAL, alpha=0.12, linewidth=0)
    bottom.axhline(0, color=FIT, linewidth=0.8)
    bottom.plot(x[every], curve.pull[every], "o", **dots)
    reach = max(3.0, 1.15 * np.abs(np.nan_to_num(curve.pull)).max())
    bottom.set(xlabel=wrap(xlabel, 64), ylabel="Pull", ylim=(-reach, reach))
    top.set_ylabel(wrap(ylabel, 36))
    if isinstance(curve, FittedHistogram):
        top.set(xlim=curve.edges[[0, -1]], ylim=(None if curve.y.min() < 0 else 0, None))
    legend(figure, top)
    caption += (
        " The lower panel shows each pull, which is the point minus the fit, divided by the standard "
        "deviation of that difference. About two thirds of the pulls should lie in the grey band, with no "
        "pattern."
    )
    return Plot("fit", caption + (f" One point in {every.step} is drawn." if every.step > 1 else ""), figure)


def _per_bin(results: Results, curve: FittedHistogram) -> tuple[FittedHistogram, str]:
    """Everything as events in a bin of the narrowest width, and the label that says so."""
    widths = np.diff(curve.edges)
    width, unit = widths.min(), results.unit(results.summary.predictors[0])
    scaled = replace(
        curve,
        y=curve.y * width / widths,
        sigma=np.sqrt(curve.variances) * width / widths,
        sigma_x=None if np.allclose(widths, width) else widths / 2,
        curve=curve.curve * width,
        band=curve.band * width,
        components=curve.components * width,
    )
    return scaled, f"Events / {width:.3g} {unit}".strip()


def _draw_components(axes: Axes, results: Results, curve: FittedHistogram) -> None:
    names = results.summary.histogram.components if results.summary.histogram else []
    styles = zip(cycle(PALETTE[1:]), cycle(["--", ":", "-."]))
    for name, values, (colour, dashes) in zip(names, curve.components, styles, strict=False):
        if len(names) > 1:
            label = wrap(results.bare_label(name), 24, 1)
            axes.plot(curve.grid, values, color=colour, linestyle=dashes, linewidth=1.3, label=label)


def _draw_curve(axes: Axes, curve: FittedCurve) -> None:
    low, high = curve.curve - curve.band, curve.curve + curve.band
    axes.plot(curve.grid, curve.curve, color=FIT, zorder=2 if len(curve.x) < 60 else 4, label="Fit")
    axes.fill_between(curve.grid, low, high, color=FIT, alpha=0.25, linewidth=0, label="Fit ± 1σ")
    if curve.logarithmic:
        axes.set_xscale("log")
    # A pole between two points must not flatten the rest of the plot.
    sigma = np.nan_to_num(curve.sigma)
    least, most = (curve.y - sigma).min(), (curve.y + sigma).max()
    bottom, top = axes.get_ylim()
    if most > least and (bottom < least - 2 * (most - least) or top > most + 2 * (most - least)):
        axes.set_ylim(least - 0.3 * (most - least), most + 0.3 * (most - least))


def _contours(results: Results, pairs: list[PairContours]) -> Plot:
    figure, all_axes = grid(len(pairs), 3.2, 2.9)
    for axes, pair in zip(all_axes, pairs, strict=True):
        first, second = (results.summary.parameters[name] for name in pair.parameters)
        for contour, style in zip(pair.contours, _CONTOURS, strict=True):
            axes.fill(*(([], []) if contour.corners is None else contour.corners), **style)
        axes.plot(first.value, second.value, "+", color="black", markersize=8, zorder=4, label="Estimate")
        for draw, parameter in (axes.axvline, first), (axes.axhline, second):
            for end in parameter.low, parameter.high:
                if not np.isnan(end):
                    draw(end, color=NEUTRAL, linestyle=":", linewidth=0.8)
        xlabel, ylabel = (wrap(results.label(name), 30, 2) for name in pair.parameters)
        axes.set(xlabel=xlabel, ylabel=ylabel)
        axes.locator_params(nbins=4 if len(pairs) > 1 else 6)
    legend(figure, all_axes[0])
    caption = (
        "Which pairs of values agree with the data. Δχ² is the rise of χ² above its minimum, with any other "
        "parameters fitted again. The dotted lines touch the contour Δχ² = 1, and mark each parameter's own "
        "interval. The shaded regions end at Δχ² = 2.30 and 5.99. They contain both true values in 68% and "
        "95% of experiments."
    )
    n_free = sum(
        not (parameter.fixed or parameter.derived) for parameter in results.summary.parameters.values()
    )
    if len(pairs) < n_free * (n_free - 1) // 2:
        caption += " Only the most strongly correlated pairs are shown."
    if not all(contour.corners is not None for pair in pairs for contour in pair.contours):
        caption += " A contour that does not close is left out."
    return Plot("contours", caption, figure)

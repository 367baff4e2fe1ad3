"""The plots of a regression study."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import NullLocator

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.marks import code
from mvaflow.report.plots.drawing import (
    REFERENCE,
    label_left,
    markers,
    numbers,
    pages,
    percent,
    styles,
    title,
)
from mvaflow.report.plots.style import Plot, legend, new_axes, new_figure, wrap
from mvaflow.studies.regression.report.comparison import Results, WholeResults, by_target, file_name
from mvaflow.studies.regression.shift_plots import shift_plots
from mvaflow.studies.regression.summary import (
    AbsoluteBin,
    Curves,
    EnergyFit,
    EstimatePlanes,
    Profile,
    RelativeBin,
    ResidualHistograms,
)
from mvaflow.studies.shared.training.learnt import learnt
from mvaflow.studies.shared.training.tree_plot import describe_tree, tree_figure

BinFigure = Callable[[RelativeBin | AbsoluteBin], Measurement]
_QUANTITIES_PER_FIGURE = 4


def figures(results: WholeResults) -> Iterator[Plot]:
    if isinstance(target := results.options.target, str):
        curves = {target: results.read("curves.json", Curves)}
    else:
        curves = results.read("curves.json", dict[str, Curves])
    for one, own in by_target(results):
        for plot in _of_one_target(own, curves[one.text]):
            yield replace(plot, name=file_name(one, plot.name))


def _of_one_target(results: Results, curves: Curves) -> Iterator[Plot]:
    regressors = results.summary.regressors
    yield from _planes(results, curves.plane)
    yield _residuals(results, curves.residuals)
    if any(found.bins for found in regressors.values()):
        yield _against_target(results, curves.plane.logarithmic)
    yield from _profiles(results, curves.profiles)
    if any(found.interval and found.interval.bins for found in regressors.values()):
        yield _coverage(results, curves.plane.logarithmic)
    if results.options.variations:
        yield from shift_plots(results, curves.plane.logarithmic)
    if any(len(found.learning_curve or []) > 1 for found in regressors.values()):
        yield _learning_curves(results)
    for name, found in regressors.items():
        if tree := learnt(found.info).tree:
            caption = (
                f"The first levels of the tree {code(name)}. Each box shows the mean target of its training "
                "events, and their share of the weight."
            )
            figure, words = (
                tree_figure(tree, results.label, "mean"),
                describe_tree(tree, results.label, "mean"),
            )
            yield Plot(f"tree-{name}", caption, figure, description=words)


def _target(results: Results) -> str:
    return results.label(results.options.targets[0])


def _in_unit(results: Results, quantity: str) -> str:
    """A label for something that has the target's unit."""
    unit = results.unit(results.options.targets[0])
    return quantity + f" [{unit}]" * bool(unit)


def _measures(results: Results) -> list[tuple[BinFigure, str]]:
    """The bias and the resolution: how to get each from a bin, and its axis label."""
    relative = results.summary.is_relative
    return [
        (lambda cell: cell.mean, "Bias" if relative else _in_unit(results, "Mean residual")),
        (
            lambda cell: cell.comparable_spread,
            "Resolution / (1 + bias)" if relative else _in_unit(results, "Standard deviation"),
        ),
    ]


def _corrected(cell: RelativeBin | AbsoluteBin) -> Measurement:
    """Nothing where the slope is too uncertain for a point to tell anything."""
    found = cell.corrected_resolution
    return found if found and found.error < found.value / 2 else Measurement(np.nan, np.nan)


def _draw(
    axes: Axes, x: Sequence[float], measured: Sequence[Measurement], style: Mapping[str, Any], name: str
) -> None:
    value, error = numbers([found.value for found in measured]), numbers([found.error for found in measured])
    axes.errorbar(x, value, error, label=name, **style)


def _draw_bins(axes: Axes, bins: Profile, measure: BinFigure, style: Mapping[str, Any], name: str) -> None:
    if bins:
        _draw(
            axes,
            [cell.centre for cell in bins],
            [measure(cell) for cell in bins],
            style,
            name,
        )


def _planes(results: Results, plane: EstimatePlanes) -> Iterator[Plot]:
    edges = plane.edges
    norm = PowerNorm(0.5, 0, max(100 * share.max() for share in plane.share.values()) or 1)
    for page, figure, grid in pages("estimates", list(plane.share.items()), height=2.9):
        for axes, (name, share) in grid:
            cells = np.ma.masked_less_equal(100 * share, 0)
            mesh = axes.pcolormesh(edges, edges, cells, cmap="viridis_r", norm=norm, rasterized=True)
            axes.plot(edges[[0, -1]], edges[[0, -1]], **REFERENCE)
            if plane.logarithmic:
                axes.set(xscale="log", yscale="log")
            axes.set_xlabel(wrap(f"True {_target(results)}", 30, 2))
            label_left(axes, _in_unit(results, "Estimate"))
            title(axes, results.bare_label(name))
        figure.colorbar(mesh, ax=figure.axes, label="Events in the cell [%]", aspect=30)
        caption = (
            "Each regressor's estimate against the true value, for the test events. A darker cell holds more "
            "events. A perfect regressor would put all events on the dashed diagonal."
        )
        yield Plot(page, caption, figure)


def _residuals(results: Results, stored: ResidualHistograms) -> Plot:
    name = (
        "(Estimate − true value) / true value"
        if results.summary.is_relative
        else f"Estimate − true value of {_target(results)}"
    )
    figure, axes = new_axes(name, "Fraction of events")
    for regressor, style in styles(results.summary.regressors).items():
        share = stored.histograms[regressor].share
        axes.stairs(share, stored.edges, label=results.bare_label(regressor), linewidth=1.5, **style)
    axes.axvline(0, **REFERENCE)
    if results.summary.is_relative:
        axes.xaxis.set_major_formatter(percent)
    legend(figure, axes)
    caption = (
        "How far the estimates for the test events lie from the true values. A narrow peak at 0 is best. The "
        "end bins hold the tails."
    )
    return Plot("residuals", caption, figure)


def _finish(results: Results, row: Sequence[Axes], is_bias: bool) -> None:
    """`row` shares its y axis."""
    low, high = row[0].get_ylim()
    if not is_bias:
        row[0].set_ylim(0, 1.04 * high)
    elif results.summary.is_relative and 0.2 < max(-low, high) < 2:
        # Or else one badly biased regressor would hide the differences between the good ones.
        row[0].set_yscale("asinh", linear_width=0.03)
        row[0].set_yticks([-1, -0.5, -0.2, -0.05, 0, 0.05, 0.2, 0.5, 1])
        row[0].set_ylim(min(1.2 * low, -0.05), max(1.2 * high, 0.05))
        row[0].yaxis.set_minor_locator(NullLocator())
    for axes in row if is_bias else ():
        axes.axhline(0, **REFERENCE)
    if results.summary.is_relative:
        row[0].yaxis.set_major_formatter(percent)


def _against_target(results: Results, logarithmic: bool) -> Plot:
    figure, regressors = new_figure(9.0, 3.8), results.summary.regressors
    fits = {
        name: found.energy_fit.curve
        for name, found in regressors.items()
        if isinstance(found.energy_fit, EnergyFit) and results.summary.is_relative
    }
    measures = _measures(results)
    if any(found.corrected_resolution for found in regressors.values()):
        measures[1] = _corrected, "Corrected resolution"
    for row, (measure, label) in enumerate(measures):
        axes = figure.add_subplot(1, 2, row + 1, xlabel=wrap(f"True {_target(results)}", 44), ylabel=label)
        for name, style in markers(regressors).items():
            if row and name in fits:
                axes.plot(fits[name].energy, fits[name].resolution, color=style["color"], linewidth=1.2)
                style = style | {"linestyle": "none"}
            _draw_bins(axes, regressors[name].bins, measure, style, results.bare_label(name))
        if logarithmic:
            axes.set_xscale("log")
        _finish(results, [axes], is_bias=not row)
    legend(figure, figure.axes[0])
    caption = (
        "How far off the estimates are on average (left) and how widely they spread (right), "
        "in bins of the true value."
    )
    if measures[1][0] is _corrected:
        caption += " The corrected resolution undoes the edge bias, which squeezes the estimates together."
    if fits:
        caption += (
            " Each curve is a fit of a/√E ⊕ b/E ⊕ c, where E is the true value and ⊕ adds in quadrature."
        )
    return Plot("against-target", caption, figure)


def _profiles(results: Results, profiles: Mapping[str, Mapping[str, Profile]]) -> Iterator[Plot]:
    shown = [quantity for quantity, by_name in profiles.items() if any(by_name.values())]
    for page, start in enumerate(range(0, len(shown), _QUANTITIES_PER_FIGURE)):
        quantities = shown[start : start + _QUANTITIES_PER_FIGURE]
        figure = new_figure(max(2.6 * len(quantities), 6.0), 4.8)
        grid = figure.subplots(2, len(quantities), sharex="col", sharey="row", squeeze=False)
        for row, (measure, label) in enumerate(_measures(results)):
            for axes, quantity in zip(grid[row], quantities, strict=True):
                for name, style in markers(results.summary.regressors).items():
                    _draw_bins(axes, profiles[quantity][name], measure, style, results.bare_label(name))
                axes.locator_params(nbins=4)
                axes.set_xlabel(wrap(results.label(quantity), 26) if row else "")
            _finish(results, list(grid[row]), is_bias=not row)
            grid[row, 0].set_ylabel(label)
        legend(figure, grid[0, 0])
        caption = (
            "How far off the estimates are on average (top) and how widely they spread (bottom), in bins of "
            "other quantities. A slope in the top row shows a dependence that the regressor has not learnt."
        )
        yield Plot("against-features" + f"-{page + 1}" * bool(page), caption, figure)


def _coverage(results: Results, logarithmic: bool) -> Plot:
    figure, axes = new_axes(f"Estimate of {_target(results)}", "Coverage")
    centres = []
    for name, style in markers(results.summary.regressors).items():
        if interval := results.summary.regressors[name].interval:
            if bins := interval.bins:
                _draw(
                    axes,
                    [cell.centre for cell in bins],
                    [cell.coverage for cell in bins],
                    style,
                    results.bare_label(name),
                )
            axes.axhline(interval.level, **REFERENCE)
            centres += [cell.centre for cell in interval.bins]
    if logarithmic and min(centres) > 0:
        axes.set_xscale("log")
    low, high = axes.get_ylim()
    axes.set_ylim(max(low - 0.08, 0), min(high + 0.08, 1.01))
    axes.yaxis.set_major_formatter(percent)
    legend(figure, axes)
    caption = (
        "The coverage is the share of test events whose interval contains the true value. It should lie on "
        "the dashed line."
    )
    return Plot("coverage", caption, figure)


def _learning_curves(results: Results) -> Plot:
    figure, axes = new_axes(
        "Training events",
        "Resolution / (1 + bias)"
        if results.summary.is_relative
        else _in_unit(results, "Root mean square residual"),
    )
    for name, style in markers(results.summary.regressors).items():
        if points := results.summary.regressors[name].learning_curve:
            _draw(
                axes, [p.n_events for p in points], [p.merit for p in points], style, results.bare_label(name)
            )
    axes.set_xscale("log")
    if results.summary.is_relative:
        axes.yaxis.set_major_formatter(percent)
    legend(figure, axes)
    caption = (
        "Each regressor is trained again on fewer events, and is judged on the same test events. If its "
        "curve still falls at the right end, more training events would improve it."
    )
    return Plot("learning-curve", caption, figure)

"""Plots of a regression's systematic variations."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Measurement
from mvaflow.report.marks import code
from mvaflow.report.plots.drawing import REFERENCE, markers, name_rows, offsets, percent, title
from mvaflow.report.plots.style import NEUTRAL, Plot, legend, new_axes, panels, wrap
from mvaflow.studies.regression.report.comparison import Comparison, Results
from mvaflow.studies.regression.report.systematics import FigureKeys, figure_keys
from mvaflow.studies.regression.summary import Shifts, TestedRegressor

_MOST_SOURCES = 12
_MOST_SOURCES_IN_BINS = 3


def shift_plots(results: Results, logarithmic: bool) -> Iterator[Plot]:
    study = Comparison(results)
    name, best = next(iter(study.ranked.items()))
    yield _shifts(results, best, figure_keys(study))
    if len(best.bins) > 1:
        yield _in_bins(results, name, figure_keys(study), logarithmic)


def _largest(best: TestedRegressor, keys: Sequence[str], most: int) -> tuple[Mapping[str, Shifts], str]:
    """The entries of the sources that shift any of these figures most, and a caption's words for that."""
    assert best.variations and best.systematic_uncertainty  # Variations apply to every regressor.
    sizes = {
        source: np.fmax.reduce(np.array([getattr(own, key) for key in keys], float), None, initial=0.0)
        for source, own in best.systematic_uncertainty.sources.items()
    }
    sources = sorted(sizes, key=lambda source: -sizes[source])[:most]
    entries = {e: shifts for s in sources for e, shifts in best.variations.items() if shifts.source == s}
    return entries, f" Only the {most} largest sources are shown." * (len(sizes) > most)


def _arrays(shifts: Sequence[Measurement | None]) -> FloatArray:
    """The values and the errors."""
    return np.array([(shift.value, shift.error) if shift else (math.nan,) * 2 for shift in shifts]).T


def _label(results: Results, figure: str) -> str:
    unit = "" if results.summary.is_relative else results.unit(results.options.targets[0])
    return f"Shift of the {figure}" + f" [{unit}]" * bool(unit)


def _mean_name(results: Results) -> str:
    return "bias" if results.summary.is_relative else "mean residual"


def _shifts(results: Results, best: TestedRegressor, keys: FigureKeys) -> Plot:
    regressors, relative = results.summary.regressors, results.summary.is_relative
    shown = {keys.mean: _mean_name(results), keys.merit: "resolution / (1 + bias)" if relative else "RMSE"}
    entries, only = _largest(best, list(shown), _MOST_SOURCES)
    figure, grid = panels(2, width=4.6, height=1.2 + len(entries) * min(0.25 + 0.05 * len(regressors), 0.5))
    for axes, (key, words) in zip(grid, shown.items(), strict=True):
        for offset, (name, style) in zip(offsets(len(regressors)), markers(regressors).items(), strict=True):
            own = regressors[name].variations or {}
            value, error = _arrays([getattr(own[entry], key) for entry in entries])
            places = np.arange(len(entries)) + offset
            axes.errorbar(value, places, xerr=error, ls="none", label=results.bare_label(name), **style)
        name_rows(axes, list(entries), is_labelled=axes is grid[0])
        axes.set_xlabel(wrap(_label(results, words), 44))
        axes.locator_params(axis="x", nbins=5)
        if relative:
            axes.xaxis.set_major_formatter(percent)
    legend(figure, grid[0])
    caption = (
        "How much each variation moves the estimates on average (left), and how much it changes the figure "
        f"that ranks the regressors (right). An error bar is the statistical uncertainty of the shift.{only}"
    )
    return Plot("variations", caption, figure)


def _in_bins(results: Results, name: str, keys: FigureKeys, logarithmic: bool) -> Plot:
    best, target = results.summary.regressors[name], results.label(results.options.targets[0])
    entries, only = _largest(best, [keys.mean_in_bins], _MOST_SOURCES_IN_BINS)
    figure, axes = new_axes(f"True {target}", _label(results, _mean_name(results)))
    centres = [cell.centre for cell in best.bins]
    _band(axes, best, np.array(getattr(best.systematic_uncertainty, keys.mean_in_bins), float))
    for entry, style in markers(entries).items():
        value, error = _arrays(getattr(entries[entry], keys.mean_in_bins))
        axes.errorbar(centres, value, error, label=wrap(entry, 24, 1), **style)
    axes.axhline(0, **REFERENCE)
    if logarithmic and best.bins[0].low > 0:
        axes.set_xscale("log")
    if results.summary.is_relative:
        axes.yaxis.set_major_formatter(percent)
    title(axes, results.bare_label(name))
    legend(figure, axes)
    caption = (
        f"How each variation shifts the {_mean_name(results)} of {code(name)}, in bins of the true value. "
        f"The band is the total systematic uncertainty.{only}"
    )
    return Plot("variations-in-bins", caption, figure)


def _band(axes: Axes, best: TestedRegressor, total: FloatArray) -> None:
    ends, size = np.ravel([(cell.low, cell.high) for cell in best.bins]), np.repeat(total, 2)
    axes.fill_between(ends, -size, size, color=NEUTRAL, alpha=0.2, linewidth=0, label="Total")

"""Plots of the systematic variations."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mvaflow.report.marks import code
from mvaflow.report.plots.drawing import (
    CLASS_COLOURS,
    REFERENCE,
    markers,
    name_rows,
    offsets,
    percent,
    styles,
    title,
    without_rounding,
)
from mvaflow.report.plots.style import Plot, legend, new_figure, panels
from mvaflow.studies.classification.curves import Curves
from mvaflow.studies.classification.plots.scores import on_axis, score_axis
from mvaflow.studies.classification.results import Results

_MOST_SOURCES = 12
_MOST_NOISE = 0.32
"""The relative uncertainty of ten events."""
_STATISTICAL: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1}


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    if any(drawn.trade_off for drawn in curves.classifiers.values()):
        yield _shifts(results)
        yield _bands(results, curves)
        yield _trade_off(results, curves)


def _shifts(results: Results) -> Plot:
    classifiers = results.summary.classifiers
    best = next(iter(results.summary.ranked.values()))
    assert best.variations and best.systematic_uncertainty  # Variations apply to every classifier.
    sizes = best.systematic_uncertainty.sources
    s, b = best.signal_efficiency.value, best.background_efficiency.value
    # Ordered by the larger relative shift, without dividing by an efficiency that may be zero.
    sources = sorted(
        sizes, key=lambda k: -max(b * sizes[k].signal_efficiency, s * sizes[k].background_efficiency)
    )
    entries = [
        e
        for source in sources[:_MOST_SOURCES]
        for e, shift in best.variations.items()
        if shift.source == source
    ]
    height = 1.2 + len(entries) * min(0.25 + 0.05 * len(classifiers), 0.5)
    figure, grid = panels(2, width=4.6, height=height)
    for axes, side in zip(grid, ("signal", "background"), strict=True):
        for offset, (name, style) in zip(
            offsets(len(classifiers)), markers(classifiers).items(), strict=True
        ):
            nominal, variations = (
                getattr(classifiers[name], f"{side}_efficiency").value,
                classifiers[name].variations,
            )
            shifts = [getattr((variations or {})[entry], f"{side}_efficiency") for entry in entries]
            value, error = np.array([(shift.value, shift.error) for shift in shifts]).T / (
                nominal if nominal > 0 else np.nan
            )
            places = np.arange(len(entries)) + offset
            value, error = without_rounding(value), without_rounding(error)
            axes.errorbar(value, places, xerr=error, ls="none", label=results.bare_label(name), **style)
        name_rows(axes, entries, is_labelled=side == "signal")
        axes.set_xlabel(f"Change of the selected {side}")
        axes.xaxis.set_major_formatter(percent)
        axes.locator_params(axis="x", nbins=5)
    legend(figure, grid[0])
    caption = (
        "How much each variation changes the signal and the background that pass each classifier's cut. An "
        "error bar is the statistical uncertainty of the change."
    )
    caption += f" Only the {_MOST_SOURCES} largest sources are shown." * (len(sources) > _MOST_SOURCES)
    return Plot("variations", caption, figure)


def _bands(results: Results, curves: Curves) -> Plot:
    name = next(iter(results.summary.ranked))
    drawn = curves.classifiers[name]
    table, trade_off = drawn.against_cut, drawn.trade_off
    assert trade_off  # Variations apply to every classifier.
    sides = {
        "signal": (table.signal_efficiency, table.signal_error, trade_off.signal_band),
        "background": (table.background_efficiency, table.background_error, trade_off.background_band),
    }
    figure = new_figure(6.0, 5.2)
    top, *lower = figure.subplots(3, sharex=True, height_ratios=(2.6, 1, 1))
    cuts, lowest = on_axis(table.cuts, drawn.outputs), 1.0
    for axes, (side, (value, error, band)) in zip(lower, sides.items(), strict=True):
        value = np.where((value > 0) & (error < _MOST_NOISE * value), value, np.nan)
        fill: dict[str, Any] = {"color": CLASS_COLOURS[side], "alpha": 0.35, "linewidth": 0}
        top.plot(cuts, value, color=fill["color"], linewidth=1.2, label=side.capitalize())
        top.fill_between(cuts, value - band, value + band, label=f"Systematic uncertainty, {side}", **fill)
        relative, noise = without_rounding(band / value), without_rounding(error / value)
        axes.fill_between(cuts, -relative, relative, **fill)
        axes.plot(cuts, noise, cuts, -noise, **_STATISTICAL)
        reach = 1.15 * np.fmax.reduce(np.fmax(relative, noise), initial=0.001)
        reach = min(reach, max(3 * np.nan_to_num(np.fmax(relative, noise)[table.index]), 0.1))
        axes.set(ylim=(-reach, reach), ylabel=f"Relative,\n{side}")
        axes.locator_params(axis="y", nbins=4)
        axes.yaxis.set_major_formatter(percent)
        lowest = np.fmin.reduce(value, initial=lowest)
    top.plot([], [], label="Statistical uncertainty", **_STATISTICAL)
    if not np.isnan(results.summary.classifiers[name].cut):
        for axes in figure.axes:
            axes.axvline(table.cuts[table.index], label="Cut", **REFERENCE)
    top.set(yscale="log", ylabel="Efficiency", ylim=(lowest / 1.5, 1.4))
    score_axis(lower[-1], drawn.outputs, "Cut on the score")
    title(top, results.bare_label(name))
    legend(figure, top)
    caption = (
        f"The efficiencies of {code(name)} for each possible cut, with a band for their systematic "
        "uncertainty. The lower panels show each band as a share of its efficiency, beside the statistical "
        "uncertainty of the test sample. A curve ends where too few events are left."
    )
    return Plot("variations-band", caption, figure)


def _trade_off(results: Results, curves: Curves) -> Plot:
    figure, grid = panels(2, width=4.6, height=3.6)
    for axes, kind in zip(grid, ("statistical", "systematic"), strict=True):
        highest, leftmost = 0.0, 0.9
        for name, style in styles(results.summary.classifiers).items():
            drawn = curves.classifiers[name]
            assert drawn.trade_off  # Variations apply to every classifier.
            efficiency = drawn.against_cut.signal_efficiency
            size = drawn.trade_off.statistical if kind == "statistical" else drawn.trade_off.systematic
            axes.plot(efficiency, without_rounding(size), label=results.bare_label(name), **style)
            if not np.isnan(results.summary.classifiers[name].cut):
                at_cut = drawn.against_cut.index
                axes.plot(efficiency[at_cut], size[at_cut], "o", color=style["color"])
                highest = np.fmax(highest, size[at_cut])
            leftmost = np.min(efficiency[np.isfinite(size)], initial=leftmost)
            highest = np.fmax.reduce(size[(efficiency > 0.15) & (efficiency < 0.95)], initial=highest)
        axes.set(xlabel="Signal efficiency", ylabel=f"{kind.capitalize()} uncertainty on the signal")
        axes.set(xlim=(max(leftmost - 0.03, 0), 1), ylim=(0, 1.1 * highest if highest > 1e-12 else 0.01))
        axes.yaxis.set_major_formatter(percent)
        axes.grid(alpha=0.25)
    legend(figure, grid[0])
    data = "the expected yields" if results.summary.yields else "1,000 events at the signal prior"
    caption = (
        f"How precisely a count above the cut would measure the signal, for {data}. Let s and b be the "
        "signal and the background that pass the cut. The left panel shows √(s + b)/s. The right panel shows "
        f"how far the variations and any {code('background_uncertainty')} move s + b, divided by s. The best "
        "cut has the smallest sum of the two in quadrature. A dot marks each classifier's cut."
    )
    if results.summary.categories:
        caption += " A curve uses the same cut in all categories, so it has no dot if their cuts differ."
    return Plot("systematics", caption, figure)

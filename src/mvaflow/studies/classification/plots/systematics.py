"""Plots of the systematic variations."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import PercentFormatter

from mvaflow.report.plots.drawing import REFERENCE, styles
from mvaflow.report.plots.style import NEUTRAL, Plot, legend, panels, wrap
from mvaflow.studies.classification.curves import Curves
from mvaflow.studies.classification.results import Results

_MOST_SOURCES = 12


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    if any(drawn.trade_off for drawn in curves.classifiers.values()):
        yield _shifts(results)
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
    offsets = 0.7 * ((np.arange(len(classifiers)) + 0.5) / len(classifiers) - 0.5)
    for axes, side in zip(grid, ("signal", "background"), strict=True):
        for offset, (name, style) in zip(offsets, styles(classifiers).items(), strict=True):
            nominal, variations = (
                getattr(classifiers[name], f"{side}_efficiency").value,
                classifiers[name].variations,
            )
            shifts = [getattr((variations or {})[entry], f"{side}_efficiency") for entry in entries]
            value, error = np.array([(shift.value, shift.error) for shift in shifts]).T / (
                nominal if nominal > 0 else np.nan
            )
            places = np.arange(len(entries)) + offset
            axes.errorbar(value, places, xerr=error, fmt="o", ms=3.5, lw=1, color=style["color"], label=name)
        for place in range(1, len(entries), 2):
            axes.axhspan(place - 0.5, place + 0.5, color=NEUTRAL, alpha=0.08, linewidth=0)
        axes.axvline(0, **REFERENCE)
        axes.set_yticks(
            range(len(entries)), [wrap(entry, 24, 2) if side == "signal" else "" for entry in entries]
        )
        axes.set(xlabel=f"Shift of the selected {side}", ylim=(len(entries) - 0.5, -0.5))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.locator_params(axis="x", nbins=5)
    legend(figure, grid[0])
    caption = "The shift above each classifier's cut, and its statistical error, over the nominal events."
    caption += f" These are the {_MOST_SOURCES} largest sources." * (len(sources) > _MOST_SOURCES)
    return Plot("variations", caption, figure)


def _trade_off(results: Results, curves: Curves) -> Plot:
    figure, grid = panels(2, width=4.6, height=3.6)
    for axes, kind in zip(grid, ("statistical", "systematic"), strict=True):
        highest = 0.0
        for name, style in styles(results.summary.classifiers).items():
            drawn = curves.classifiers[name]
            assert drawn.trade_off  # Variations apply to every classifier.
            efficiency = drawn.against_cut.signal_efficiency
            size = drawn.trade_off.statistical if kind == "statistical" else drawn.trade_off.systematic
            axes.plot(efficiency, size, label=name, **style)
            if not np.isnan(results.summary.classifiers[name].cut):
                at_cut = drawn.against_cut.index
                axes.plot(efficiency[at_cut], size[at_cut], "o", color=style["color"])
            highest = np.fmax.reduce(size[(efficiency > 0.15) & (efficiency < 0.95)], initial=highest)
        axes.set(xlabel="Signal efficiency", ylabel=f"{kind.capitalize()} uncertainty on s")
        axes.set(xlim=(0, 1), ylim=(0, 1.1 * highest or 0.01))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.25)
    legend(figure, grid[0])
    data = "the expected yields" if results.summary.yields else "1,000 events at the signal prior"
    caption = (
        f"The relative uncertainty on a signal counted above the cut, for {data}. Left: √(s + b)/s. Right: "
        "the variations' shift of s + b, over s, with any background_uncertainty. The best classifier and "
        "cut are those for which the two, added in quadrature, are smallest. A dot marks each classifier's "
        "cut."
    )
    if results.summary.categories:
        caption += " The curves are for one cut in all categories, so there is no dot where each has its own."
    return Plot("systematics", caption, figure)

"""The plots of a template fit."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mvaflow.arrays import FloatArray
from mvaflow.fitting.histfactory.records import EXCLUDED, MEDIAN, Yields
from mvaflow.metrics.stacks import Stack
from mvaflow.report.marks import code
from mvaflow.report.plots.drawing import numbers, title_point, without_rounding
from mvaflow.report.plots.stacked import stacked_figure
from mvaflow.report.plots.style import NEUTRAL, PALETTE, Plot, legend, new_axes, new_figure, panels, wrap
from mvaflow.studies.shared.fits.plots import FIT, THEORY, name_rows, rows_height
from mvaflow.studies.template_fits.results import (
    Results,
    plot_name,
    plotted_points,
    stored_templates,
    strength_label,
)
from mvaflow.studies.template_fits.summary import DETAILS, Details, FitSummary, ScanSummary, fits_in
from mvaflow.studies.template_fits.template_plots import template_figures
from mvaflow.studies.template_fits.templates import Channel

_CHANNELS_PER_FIGURE = 9
_MOST_CHANNELS = 45
_MOST_BACKGROUNDS = 8
_MOST_RANKED = 20
_MOST_CORRELATED = 15
# The usual green and yellow, in shades that stay apart under colour blindness.
_ONE_SIGMA, _TWO_SIGMA = "#44BB99", "#EEDD88"


def figures(results: Results) -> Iterator[Plot]:
    summary, details = results.summary, results.read(DETAILS, dict[str, Details])
    if isinstance(summary, ScanSummary):
        yield _limits(results, summary)
    templates, fits = stored_templates(results), fits_in(summary)
    channels = (
        dict(zip(fits, [point.channels for point in templates.points], strict=True)) if templates else {}
    )
    for label in plotted_points(summary):
        at = (
            f" This plot is for {code(summary.parameter_name)} = {label}."
            if isinstance(summary, ScanSummary)
            else ""
        )
        for plot in _one_fit(results, fits[label], details[label], channels.get(label, {})):
            if isinstance(summary, ScanSummary):
                title_point(plot.figure, results.where(summary.parameter_name, label))
            shows_data = plot.shows_data or fits[label].observed is not None
            yield replace(
                plot, name=plot_name(plot.name, label), caption=plot.caption + at, shows_data=shows_data
            )
    yield from template_figures(results)


def _one_fit(
    results: Results, fit: FitSummary, details: Details, channels: dict[str, Channel]
) -> Iterator[Plot]:
    strength = strength_label(results, fit)
    before = (
        "The expected events before the fit, for a signal strength μ of 1. The hatched band is their "
        "uncertainty from all constrained parameters."
    )
    yield from _stacks(results, "prefit", before, details.prefit, details, channels)
    if details.data is not None:
        after = (
            "The expected events after the fit, with the fitted signal. The hatched band is the fit's "
            "uncertainty, which includes the correlations between the parameters."
        )
        if fit.mu.value < 0:
            after += " The fitted signal is negative, so its area is taken off the top of the backgrounds."
        yield from _stacks(results, "postfit", after, details.postfit, details, channels)
    yield _profile(fit, details, strength)
    yield _cls(fit, details, strength)
    if fit.impacts:
        yield _impacts(results, fit)
        yield _correlations(results, fit, details)


def _stacks(
    results: Results,
    name: str,
    caption: str,
    yields: dict[str, Yields],
    details: Details,
    channels: dict[str, Channel],
) -> Iterator[Plot]:
    names, variable = list(yields)[:_MOST_CHANNELS], results.label(results.options.variable or "")
    layers = _layers(details)
    data = details.data or {title: c.observed for title, c in channels.items() if c.observed is not None}
    if any(np.isnan(counts).any() for counts in data.values()):
        caption += " A grey bin is blind, and shows no data."
    if len(yields) > len(names):
        caption += f" Only the first {len(names)} of {len(yields)} channels are shown."
    for page, first in enumerate(range(0, len(names), _CHANNELS_PER_FIGURE), 1):
        titles, stacks, labels = names[first : first + _CHANNELS_PER_FIGURE], [], []
        for title in titles:
            own, edges = yields[title], _drawable_edges(channels.get(title))
            labels.append(variable if edges is not None else f"Bin of {variable}" if variable else "Bin")
            stacks.append(
                Stack(
                    np.arange(len(own.error) + 1) + 0.5 if edges is None else edges,
                    {
                        layer: sum((own.samples[s] for s in samples if s in own.samples), 0 * own.error)
                        for layer, samples in layers.items()
                    },
                    own.error,
                    data=data.get(title),
                )
            )
        figure = stacked_figure(
            stacks, labels, titles if len(yields) > 1 else (), results.bare_label, " + ".join(details.signals)
        )
        for ratio, label in zip(figure.axes[1::2], labels, strict=True):
            ratio.locator_params(axis="x", integer=label != variable, min_n_ticks=1)
        yield Plot(name + f"-{page}" * (page > 1), caption, figure, shows_data=bool(data))


def _layers(details: Details) -> dict[str, list[str]]:
    """The samples of each layer from the bottom up: alike in both plots, with the signal on top."""
    sizes: Counter[str] = Counter()
    for channel in details.postfit.values():
        sizes.update({sample: yields.sum() for sample, yields in channel.samples.items()})
    backgrounds = [sample for sample, _ in reversed(sizes.most_common()) if sample not in details.signals]
    signals = {" + ".join(details.signals): details.signals}
    if len(backgrounds) <= _MOST_BACKGROUNDS:
        return {sample: [sample] for sample in backgrounds} | signals
    n_small = len(backgrounds) - _MOST_BACKGROUNDS + 1
    large = {sample: [sample] for sample in backgrounds[n_small:]}
    return {f"{n_small} other backgrounds": backgrounds[:n_small]} | large | signals


def _drawable_edges(channel: Channel | None) -> FloatArray | None:
    """None where the bins have no end, or differ between folds."""
    return channel.edges[0] if channel and (channel.edges == channel.edges[0]).all() else None


def _profile(fit: FitSummary, details: Details, strength: str) -> Plot:
    figure, axes = new_axes(strength, "−2 Δ ln L")
    scan = details.profile
    mu = np.linspace(scan.mu[0], scan.mu[-1], 20 * len(scan.mu) - 19)

    def curve(rises: FloatArray) -> FloatArray:
        """A narrow parabola spans few points of the scan, but its signed root is a straight line."""
        return np.interp(mu, scan.mu, np.sign(scan.mu - fit.mu.value) * np.sqrt(np.maximum(rises, 0))) ** 2

    axes.plot(mu, curve(scan.delta_chi2), color=FIT, label="All uncertainties")
    axes.plot(mu, curve(scan.statistical), color=THEORY, linestyle="--", label="Statistical only")
    for rise in 1, 4:
        axes.axhline(rise, color=NEUTRAL, linestyle=":", linewidth=0.8)
    axes.set(xlim=scan.mu[[0, -1]], ylim=(0, 8))
    legend(figure, axes)
    data = "the data" if fit.observed else "the data that are expected for μ = 1"
    caption = (
        f"How well each signal strength μ agrees with {data}. The curve is −2 ln L above its minimum, where "
        "L is the likelihood with all other parameters fitted again. The interval of μ ends where the curve "
        "reaches 1."
    )
    return Plot("profile", caption, figure)


def _bands(axes: Axes, x: FloatArray, five: FloatArray, label: str) -> None:
    """The median and its two bands. A single point gets bars."""
    for name, colour, low, high in ("Expected ± 2σ", _TWO_SIGMA, 0, 4), ("Expected ± 1σ", _ONE_SIGMA, 1, 3):
        if len(x) > 1:
            axes.fill_between(x, five[low], five[high], color=colour, linewidth=0, label=name)
        else:
            axes.vlines(x, five[low], five[high], color=colour, linewidth=30, label=name)
    axes.plot(
        x, five[MEDIAN], "_--" if len(x) == 1 else "--", color="black", markersize=30, lw=1.2, label=label
    )


def _cls(fit: FitSummary, details: Details, strength: str) -> Plot:
    figure, axes = new_axes(strength, "CLs")
    scan = details.cls
    _bands(axes, scan.mu, scan.expected, "Expected without signal")
    if scan.observed is not None:
        axes.plot(scan.mu, scan.observed, color="black", label="Observed")
    caption = (
        "A signal strength is excluded at 95% confidence if its CLs is below 0.05. The upper limit is "
        "therefore where the curve crosses the horizontal line."
    )
    if fit.toys:
        toys = fit.toys.scan
        dots: dict[str, Any] = {"color": "black", "markersize": 4, "linestyle": "none", "marker": "o"}
        axes.plot(
            toys.mu,
            toys.expected[MEDIAN],
            **dots,
            markerfacecolor="white",
            label="Expected, pseudo-experiments",
        )
        if toys.observed is not None:
            axes.plot(toys.mu, toys.observed, **dots, label="Observed, pseudo-experiments")
        caption += " The curves and the bands come from the asymptotic formulas."
    axes.axhline(EXCLUDED, color=THEORY, linewidth=1)
    axes.set(xlim=scan.mu[[0, -1]], yscale="log", ylim=(1e-3, 1.1))
    legend(figure, axes)
    return Plot("cls", caption, figure)


def _parameter_label(results: Results, fit: FitSummary, name: str) -> str:
    """A workspace counts the bins from 0, and the plots from 1."""
    if name not in results.options.labels:
        if found := re.fullmatch(r"staterror_(.+)\[(\d+)\]", name):
            return f"Sample size: {found[1]}, bin {int(found[2]) + 1}"
        if name == fit.poi:
            return "μ"
    return results.bare_label(name)


def _impacts(results: Results, fit: FitSummary) -> Plot:
    names = list(fit.impacts)[:_MOST_RANKED]
    figure = new_figure(8.0, 0.85 * rows_height(len(names)))
    left, right = figure.subplots(1, 2)
    rows = np.arange(len(names))
    left.axvspan(-2, 2, color=_TWO_SIGMA, alpha=0.5, linewidth=0)
    left.axvspan(-1, 1, color=_ONE_SIGMA, alpha=0.5, linewidth=0)
    reach = 2.4
    for row, name in enumerate(names):
        each = fit.parameters[name]
        if each.pull:
            left.errorbar(
                each.pull.value, row, xerr=each.pull.error, fmt="o", color="black", markersize=4, lw=1.2
            )
            reach = max(reach, abs(each.pull.value) + 0.5)
        else:
            left.text(
                0, row, f"free: {each.value:.3g} ± {each.error:.2g}", ha="center", va="center", fontsize=8
            )
    name_rows(left, [_parameter_label(results, fit, name) for name in names])
    left.set(xlim=(-reach, reach), xlabel="Pull")
    for side, sign, colour, offset in ("up", "+", FIT, -0.19), ("down", "−", PALETTE[4], 0.19):
        after, before = (
            without_rounding(numbers([getattr(fit.impacts[n], key) for n in names]))
            for key in (side, f"prefit_{side}")
        )
        right.barh(rows + offset, after, 0.36, color=colour, label=f"{sign}1σ after the fit")
        right.barh(
            rows + offset,
            before,
            0.36,
            fill=False,
            edgecolor=colour,
            lw=0.8,
            label=f"{sign}1σ before the fit",
        )
    right.axvline(0, color=NEUTRAL, linewidth=0.6)
    right.set(ylim=left.get_ylim(), yticks=[], xlabel="Impact on μ")
    right.locator_params(axis="x", nbins=5)
    legend(figure, right)
    caption = (
        "The parameters that matter most for the signal strength μ. Here a pull is the fitted minus the "
        "nominal value, divided by the uncertainty before the fit. An error bar shorter than ±1 means that "
        "the data constrain the parameter. The right panel shows how far μ moves when the parameter is held "
        "one standard deviation from its fitted value."
    )
    return Plot("impacts", caption + _sample_size_note(names), figure)


def _sample_size_note(names: Sequence[str]) -> str:
    note = f" A row named Sample size is a {code('staterror')}: the uncertainty of one bin's simulation."
    return note * any(name.startswith("staterror_") for name in names)


def _correlations(results: Results, fit: FitSummary, details: Details) -> Plot:
    """Of μ, and of the parameters that are most strongly correlated with another."""
    strongest = np.abs(np.nan_to_num(details.correlation - np.eye(len(details.correlated)))).max(axis=1)
    strongest[details.correlated.index(fit.poi)] = np.inf
    shown = np.sort(np.argsort(-strongest, kind="stable")[:_MOST_CORRELATED])
    matrix, names = (
        details.correlation[np.ix_(shown, shown)],
        [wrap(_parameter_label(results, fit, details.correlated[j]), 32, 1) for j in shown],
    )
    size = 3.4 + 0.28 * len(shown)
    figure = new_figure(size + 0.4, size - 0.6)
    axes = figure.add_subplot()
    figure.colorbar(
        axes.imshow(100 * matrix, cmap="RdBu_r", vmin=-100, vmax=100, aspect="auto"), label="Correlation [%]"
    )
    for (row, column), rho in np.ndenumerate(matrix):
        if row != column and abs(rho) >= 0.1:
            colour = "white" if abs(rho) > 0.6 else "black"
            axes.text(
                column,
                row,
                f"{100 * rho:.0f}".replace("-", "−"),
                ha="center",
                va="center",
                fontsize=7,
                color=colour,
            )
    axes.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    caption = (
        "The strongest correlations between the fitted parameters. Those of 10% or more are written out."
    )
    return Plot("correlations", caption + _sample_size_note([details.correlated[j] for j in shown]), figure)


def _limits(results: Results, summary: ScanSummary) -> Plot:
    labels = sorted(summary.parameter, key=float)
    x, tests = numbers(labels), [summary.parameter[label].quoted for label in labels]
    figure, (limit, significance) = panels(2, 2, 4.6, 3.8)
    _bands(limit, x, numbers([expected.upper_limit for expected, _ in tests]).T, "Expected")
    significance.plot(x, [expected.significance for expected, _ in tests], ".--", color="black", lw=1.2)
    if seen := [observed for _, observed in tests if observed]:
        _observed(limit, x, [each.upper_limit for each in seen], "Observed")
        _observed(significance, x, [each.significance for each in seen], None)
    limit.axhline(1, color=THEORY, linewidth=1)
    limit.set(yscale="log", ylabel="Upper limit on μ at 95% CL")
    significance.set(ylabel="Significance [σ]", ylim=(0, 1.1 * significance.get_ylim()[1]))
    for axes in limit, significance:
        axes.set_xlabel(wrap(results.label(summary.parameter_name), 44))
    legend(figure, limit)
    caption = (
        "The upper limit on the signal strength μ, and the significance, against "
        f"{code(summary.parameter_name)}. The signal is excluded where the upper limit is below 1. The "
        "expected upper limit assumes that there is no signal, and the expected significance assumes μ = 1."
    )
    return Plot("limits", caption, figure, shows_data=bool(seen))


def _observed(axes: Axes, x: FloatArray, values: Sequence[float], label: str | None) -> None:
    axes.plot(x, values, "o-", color="black", markersize=4, label=label, clip_on=False)

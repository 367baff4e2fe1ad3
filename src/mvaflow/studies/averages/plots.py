"""The plots of an average."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from mvaflow.metrics.measurement import Bounded, Measurement
from mvaflow.report.plots.style import NEUTRAL, Plot, legend, new_figure, panels, wrap
from mvaflow.report.rounding import format_measurement
from mvaflow.report.tables import cell_text
from mvaflow.studies.averages.report import Results, as_typed_in
from mvaflow.studies.shared.fits.plots import (
    FIT,
    MOST_PANELS,
    THEORY,
    grid,
    name_rows,
    rows_height,
    shown_of,
    toy_plots,
    write_beside,
)
from mvaflow.studies.shared.fits.report import in_scale_of
from mvaflow.studies.shared.fits.source_report import with_interval

_MOST_SOURCES = 40


def figures(results: Results) -> Iterator[Plot]:
    results = as_typed_in(results)
    shown = list(results.summary.parameters)[:MOST_PANELS]
    more = shown_of(len(shown), len(results.summary.parameters))
    yield _measurements(results, shown, more)
    yield _parabolas(results, shown, more)
    if results.summary.breakdown:
        yield _breakdown(results, shown, more)
    yield from toy_plots(results)


def _quantity(results: Results, name: str, unnamed: str = "Value") -> str:
    """Measurements that name no observable are of one called `mean`, which would be an odd label."""
    return results.label(name) if results.options.observables or results.options.labels.get(name) else unnamed


def _is_asymmetric(results: Results) -> bool:
    return any(isinstance(each, Bounded) for each in results.summary.parameters.values())


def _measurements(results: Results, shown: list[str], more: str) -> Plot:
    measured = np.array(results.options.measured)
    height = rows_height(1 + max(int(np.sum(measured == name)) for name in shown))
    figure, all_axes = panels(len(shown), 2, 6.5 if len(shown) == 1 else 5.0, height)
    for axes, name in zip(all_axes, shown, strict=True):
        _draw_measurements(axes, results, name, np.flatnonzero(measured == name))
    caption = "Each measurement with its total uncertainty. The band is their average with its uncertainty."
    if results.summary.statistical_errors is not None:
        caption += " The inner marks on an error bar show the statistical uncertainty."
    if _is_asymmetric(results):
        caption += " An asymmetric uncertainty is drawn with the size that it has at the average."
    return Plot("measurements", caption + more, figure)


def _draw_measurements(axes: Axes, results: Results, name: str, members: np.ndarray) -> None:
    summary = results.summary
    mean = summary.parameters[name]
    value, error = mean.value, mean.error
    low, high = (mean.low, mean.high) if isinstance(mean, Bounded) else (value - error, value + error)
    values = np.append(np.take(results.options.values, members), value)
    errors = np.append(np.take(summary.total_errors, members), error)
    axes.axvspan(low, high, color=FIT, alpha=0.18, linewidth=0)
    axes.axvline(value, color=FIT, linewidth=0.8)
    rows = np.arange(len(values))
    for part, color, marker in (slice(-1), "black", "o"), (slice(-1, None), FIT, "D"):
        axes.errorbar(
            values[part], rows[part], xerr=errors[part], fmt=marker, color=color, markersize=4.5, lw=1.2
        )
        if summary.statistical_errors is not None:
            inner = np.append(np.take(summary.statistical_errors, members), summary.stat_syst[name]["stat"])
            axes.errorbar(
                values[part], rows[part], xerr=abs(inner[part]), fmt="none", color=color, capsize=3, lw=0
            )
    axes.axhline(len(members) - 0.5, color=NEUTRAL, linewidth=0.5, linestyle=":")
    names = results.options.measurement_names
    if name_rows(axes, [*(names[i] for i in members), "Average"]):
        texts = [format_measurement(Measurement(v, e)) for v, e in zip(values, errors, strict=True)]
        write_beside(axes, [*texts[:-1], with_interval(mean) or texts[-1]])
    axes.set_xlabel(wrap(_quantity(results, name), 40))
    axes.locator_params(axis="x", nbins=5)


def _parabolas(results: Results, shown: list[str], more: str) -> Plot:
    figure, all_axes = grid(len(shown))
    chi2, steps = results.summary.chi2, np.linspace(-2.2, 2.2, 89)
    for axes, name in zip(all_axes, shown, strict=True):
        value, error = (
            results.summary.parameters[name].value,
            results.summary.parameters[name].error,
        )
        floor = chi2 - 0.5
        axes.plot(value + error * steps, chi2 + steps**2, color=FIT)
        axes.plot([value, value], [floor, chi2], color=NEUTRAL, linewidth=0.8)
        axes.axhline(chi2, color=NEUTRAL, linestyle=":", linewidth=1, label=f"Minimum χ² = {chi2:.2f}")
        axes.axhline(chi2 + 1, color=THEORY, linestyle="--", linewidth=1, label="Minimum + 1")
        axes.vlines(
            [value - error, value + error],
            floor,
            chi2 + 1,
            color=THEORY,
            linewidth=1,
            label="Average ± 1σ",
        )
        axes.set(xlabel=wrap(_quantity(results, name), 34), ylabel="χ²", ylim=(floor, chi2 + 4.5))
        axes.locator_params(axis="x", nbins=4 if len(shown) > 1 else 6)
    legend(figure, all_axes[0])
    caption = (
        "χ² measures how badly an assumed true value agrees with the measurements. It is lowest at the "
        "average, and it is higher by 1 at one standard deviation from the average."
    )
    if len(results.summary.parameters) > 1:
        caption += " At each point, the other observables take the values that fit best."
    if _is_asymmetric(results):
        caption += " The curve holds the uncertainties at their sizes for the average, so it is symmetric."
    return Plot("chi2", caption + more, figure)


def _breakdown(results: Results, shown: list[str], more: str) -> Plot:
    breakdown, parameters = results.summary.breakdown, results.summary.parameters
    sources = sorted(
        breakdown[shown[0]],
        key=lambda source: -max(abs(breakdown[name][source]) / parameters[name].error for name in shown),
    )[:_MOST_SOURCES]
    columns = min(len(shown), 4)
    rows = -(-len(shown) // columns)
    figure = new_figure(max(6.0, 2 + 2 * columns), rows * (1.0 + 0.25 * max(len(sources) + 1, 5)))
    for index, name in enumerate(shown):
        axes = figure.add_subplot(rows, columns, index + 1)
        errors = [parameters[name].error, *(breakdown[name][source] for source in sources)]
        bars = axes.barh(range(len(errors)), errors, 0.7, color=[NEUTRAL] + [FIT] * len(sources))
        axes.bar_label(
            bars, [cell_text(in_scale_of(error, errors[0])) for error in errors], padding=3, fontsize=8
        )
        name_rows(axes, ["Total", *(results.bare_label(source) for source in sources)])
        axes.tick_params(labelleft=index % columns == 0)
        axes.set_xlabel(
            wrap(f"Uncertainty on {_quantity(results, name, 'the average')}", 50 if columns == 1 else 22)
        )
        axes.margins(x=0.15 if columns == 1 else 0.4)
        axes.locator_params(axis="x", nbins=6 if columns == 1 else 3)
    caption = (
        "What each source contributes to the average's uncertainty, with the largest first. The "
        "contributions add in quadrature, so the small ones hardly count."
    )
    return Plot("breakdown", caption + shown_of(len(sources), len(breakdown[shown[0]])) + more, figure)

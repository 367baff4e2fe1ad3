"""Plots in which the classifiers are overlaid, and the scan."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mvaflow.arrays import FloatArray
from mvaflow.metrics.measurement import Bounded, Measurement
from mvaflow.report.plots.drawing import REFERENCE, markers, styles
from mvaflow.report.plots.style import NEUTRAL, PALETTE, Plot, legend, new_axes, panels
from mvaflow.studies.classification.curves import (
    Curves,
    RocPoints,
)
from mvaflow.studies.classification.results import Results
from mvaflow.studies.classification.summary import AtCut, ScanSummary

_IN_THE_CORNER = 0.98
"""Above this AUC, a ROC curve on linear axes runs along the frame."""


def figures(results: Results, curves: Curves) -> Iterator[Plot]:
    yield _roc(results, curves)
    yield _purity(results, curves)
    if any(drawn.calibration for drawn in curves.classifiers.values()):
        yield _calibration(results, curves)
    if scan := results.summary.scan:
        yield _scan(results, scan)


def _overlay(
    axes: Axes,
    results: Results,
    curves: Curves,
    line: Callable[[RocPoints], tuple[FloatArray, FloatArray]],
    dot: Callable[[AtCut], tuple[Measurement, Measurement]] | None = None,
) -> None:
    """Each classifier's curve, and a dot at its cut. `line` and `dot` pick the x and y to draw."""
    for name, style in styles(results.summary.classifiers).items():
        axes.plot(*line(curves.classifiers[name].roc), label=results.bare_label(name), **style)
        if dot:
            x, y = dot(results.summary.classifiers[name])
            axes.plot(x.value, y.value, "o", color=style["color"], ms=5)
    if curves.limit:
        style = {"color": "black", "linewidth": 0.9}
        axes.plot(*line(curves.limit), label="Neyman-Pearson limit", **style)
    axes.grid(alpha=0.25)


def _of_categories(results: Results) -> str:
    text = (
        " A curve uses the same cut in all categories. If each category has its own cut, the dot lies off "
        "the curve."
    )
    return text * bool(results.summary.categories)


def _roc(results: Results, curves: Curves) -> Plot:
    figure, (roc, rejection) = panels(2, width=4.6, height=3.9)
    _overlay(
        roc,
        results,
        curves,
        line=lambda points: (points.background_efficiency, points.signal_efficiency),
        dot=lambda at_cut: (at_cut.background_efficiency, at_cut.signal_efficiency),
    )
    roc.set(xlabel="Background efficiency", ylabel="Signal efficiency", ylim=(0, 1.01))
    if max(each.auc.value for each in results.summary.classifiers.values()) > _IN_THE_CORNER:
        roc.set_xscale("log", nonpositive="mask")
        roc.set_xlim(min(roc.get_xlim()[0], 0.01), 1)
    else:
        roc.set_xlim(-0.01, 1)
    _overlay(rejection, results, curves, line=lambda points: (points.signal_efficiency, points.rejection))
    rejection.set(xlabel="Signal efficiency", ylabel="Background rejection", xlim=(0, 1))
    rejection.set_yscale("log")
    rejection.set_ylim(1, max(rejection.get_ylim()[1], 10))
    legend(figure, roc)
    caption = (
        "The ROC curves of the test events show what every possible cut keeps. On the left, a curve nearer "
        "the top left corner is better, and a dot marks each classifier's cut. The right panel magnifies the "
        "tight cuts: it shows the background rejection, which is 1 divided by the background efficiency. "
        "Steps appear where few background events are left."
    )
    return Plot("roc", caption + _of_categories(results), figure)


def _purity(results: Results, curves: Curves) -> Plot:
    figure, axes = new_axes("Signal efficiency", "Purity")
    _overlay(
        axes,
        results,
        curves,
        line=lambda points: (points.signal_efficiency, points.purity),
        dot=lambda at_cut: (at_cut.signal_efficiency, at_cut.purity),
    )
    prior = results.summary.signal_prior
    axes.set_xlim(0, 1.01)
    if prior < 0.02:
        axes.set(yscale="log", ylim=(prior / 1.5, 1.1))
    else:
        axes.set_ylim(max(prior - 0.05, 0), 1.01)
    legend(figure, axes)
    caption = (
        "The purity is the share of signal among the selected events. Here the share before any cut is "
        f"{prior:.3g}. A tighter cut lies further left: it gains purity and loses efficiency. A dot marks "
        "each classifier's cut."
    )
    return Plot("purity", caption + _of_categories(results), figure)


def draw_fractions(axes: Axes, bins: list[tuple[float, Bounded]], label: str, style: dict[str, Any]) -> None:
    value, low, high = np.array([(found.value, found.low, found.high) for _, found in bins]).T
    errors = np.maximum([value - low, high - value], 0)
    axes.errorbar([mean for mean, _ in bins], value, errors, label=label, **style)


def draw_calibration(
    axes: Axes, by_classifier: Mapping[str, list[tuple[float, Bounded]] | None], label: Callable[[str], str]
) -> None:
    axes.plot([0, 1], [0, 1], **REFERENCE)
    for name, style in markers(by_classifier).items():
        if bins := by_classifier[name]:
            draw_fractions(axes, bins, label(name), style)


def _calibration(results: Results, curves: Curves) -> Plot:
    figure, axes = new_axes("Score", "Fraction of signal")
    draw_calibration(
        axes,
        {name: curves.classifiers[name].calibration for name in results.summary.classifiers},
        results.bare_label,
    )
    legend(figure, axes)
    caption = (
        "This plot checks whether a score can be read as the probability of signal. The two classes are "
        "given the same total weight. A true probability then follows the dashed diagonal, and a flatter "
        "curve means that the classifier is overconfident."
    )
    return Plot("calibration", caption, figure)


def _scan(results: Results, scan: ScanSummary) -> Plot:
    table = np.loadtxt(results.files["scan.csv"], delimiter=",", skiprows=1, ndmin=2)
    best, lowest = scan.best_iterations, scan.lowest_test_error
    shown = np.unique([*np.geomspace(1, len(table), 1000).round().astype(int), best, lowest.iterations])
    iterations, train, test, error, cross_validated = table[shown - 1].T
    figure, axes = new_axes("Boosting iterations", "Error rate", 7.0, 4.2)
    axes.fill_between(iterations, test - error, test + error, color=PALETTE[1], alpha=0.2, linewidth=0)
    axes.plot(iterations, train, color=PALETTE[0], linewidth=1.1, linestyle="--", label="Training events")
    axes.plot(
        iterations, cross_validated, color=PALETTE[2], linewidth=1.1, linestyle=":", label="Cross-validation"
    )
    axes.plot(iterations, test, color=PALETTE[1], linewidth=1.1, label="Test events, ±1σ")
    axes.axvline(best, label=f"Chosen by cross-validation: {best:,}", **REFERENCE)
    at_lowest = (lowest.iterations, lowest.test_error.value)
    axes.plot(*at_lowest, "v", color=NEUTRAL, label=f"Lowest for the test events: {lowest.iterations:,}")
    axes.set(xscale="log", xlim=(1, max(len(table), 10)), ylim=(0, None))
    axes.grid(alpha=0.25)
    legend(figure, axes)
    caption = (
        "AdaBoost's error rate after each iteration. For the training events it keeps falling. Where the "
        "other two curves turn upwards, further trees learn only noise. The lowest error rate of the test "
        "events is marked but never used, because choosing it would favour a lucky fluctuation."
    )
    return Plot("scan", caption, figure)

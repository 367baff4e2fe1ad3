"""What the plots of studies of events share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mvaflow.arrays import FloatArray
from mvaflow.metrics.records import Histogram
from mvaflow.report.marks import plain_text
from mvaflow.report.plots.style import (
    BACKGROUND,
    CHARACTER_WIDTH,
    NEUTRAL,
    SIGNAL,
    line_style,
    new_figure,
    panels,
    point_style,
    wrap,
)

T = TypeVar("T")

CLASS_COLOURS = {"signal": SIGNAL, "background": BACKGROUND}
REFERENCE: dict[str, Any] = {"color": NEUTRAL, "linestyle": "--", "linewidth": 1}
BEFORE: dict[str, Any] = {"fill": True, "color": "0.85", "linewidth": 0}
"""For the histogram that others are compared with."""
_PANELS_PER_FIGURE = 12


def numbers(stored: Any) -> FloatArray:
    """A list of numbers as an array, with NaN for None."""
    return np.array(stored, dtype=float)


def styles(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The colour and dashes of each of a study's methods."""
    return {name: line_style(index) for index, name in enumerate(methods)}


def markers(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The colour and marker of each, for points with error bars."""
    return {name: point_style(index) for index, name in enumerate(methods)}


def class_title(name: str) -> str:
    """The names that the user chose stay as they are."""
    return name.capitalize() if name in CLASS_COLOURS else name


def pages(
    name: str, items: Sequence[T], height: float = 2.4
) -> Iterator[tuple[str, Figure, list[tuple[Axes, T]]]]:
    """A panel for each item, in as many figures as they need: name, name-2, ..."""
    n_pages = -(-len(items) // _PANELS_PER_FIGURE)
    size = -(-len(items) // max(n_pages, 1))
    size = _PANELS_PER_FIGURE if size > 9 else size  # Ten or eleven would leave a gap on every page.
    for page in range(n_pages):
        shown = items[page * size : (page + 1) * size]
        columns = 4 if len(shown) in (7, 8) else 2 if len(shown) == 4 else 3
        width = {2: 4.2, 3: 3.1, 4: 2.7}[max(min(columns, len(shown)), 2)]
        figure, grid = panels(len(shown), columns, width, height)
        for axes in grid:
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
            axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        yield name + f"-{page + 1}" * bool(page), figure, list(zip(grid, shown, strict=True))


def ratio_pages(name: str, items: Sequence[T]) -> Iterator[tuple[str, Figure, list[tuple[Axes, Axes, T]]]]:
    """As `pages`, with three items to a figure, and for each a lower panel for a ratio."""
    for page, start in enumerate(range(0, len(items), 3)):
        shown = items[start : start + 3]
        figure = new_figure(max(3.4 * len(shown), 6.0), 4.4)
        grid = figure.subplots(2, len(shown), sharex="col", squeeze=False, height_ratios=(2, 1))
        for axes in grid[1]:
            axes.locator_params(axis="y", nbins=4)
        yield name + f"-{page + 1}" * bool(page), figure, list(zip(grid[0], grid[1], shown, strict=True))


def offsets(n: int) -> FloatArray:
    """Places for so many series side by side, within a row or a bin of width 1."""
    return 0.75 * ((np.arange(n) + 0.5) / n - 0.5)


def without_rounding(shifts: FloatArray) -> FloatArray:
    """For relative shifts. Otherwise an axis would magnify what rounding leaves of equal sums."""
    return np.where(abs(shifts) < 1e-12, 0.0, shifts)


def percent(value: float, _: float | None = None) -> str:
    """For the ticks of a fraction."""
    return f"{round(100 * value, 10):zg}%".replace("-", "−")


def label_below(axes: Axes, name: str) -> None:
    """An x label, on as many lines as its panel's width asks for."""
    axes.set_xlabel(wrap(name, max(26, int(0.95 * axes.bbox.width / axes.figure.dpi / CHARACTER_WIDTH)), 3))


def name_bins(axes: Axes, names: Sequence[str]) -> None:
    """Names in place of the numbers 0, 1, ... below a categorical feature's bins."""
    if names:
        labels = [wrap(name, 14, 1) for name in names]
        is_crowded = len(labels) * max(len(plain_text(label)) for label in labels) > 32
        axes.set_xticks(range(len(labels)), labels, rotation=90 * is_crowded, fontsize=8)
        axes.set_xticks([], minor=True)


def name_rows(axes: Axes, names: Sequence[str], is_labelled: bool) -> None:
    """For shifts around zero, with a shaded or a clear row for each name, from the top down."""
    for place in range(1, len(names), 2):
        axes.axhspan(place - 0.5, place + 0.5, color=NEUTRAL, alpha=0.08, linewidth=0)
    axes.axvline(0, **REFERENCE)
    axes.set_yticks(range(len(names)), [wrap(name, 24, 2) if is_labelled else "" for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def title(axes: Axes, name: str, note: str = "") -> None:
    axes.set_title(wrap(name, 24, 2) + f"\n{note}" * bool(note))


def title_point(figure: Figure, where: str) -> None:
    """Names the signal point that the whole figure is for."""
    figure.set_figheight(figure.get_figheight() + 0.25)
    figure.suptitle(where, fontsize="medium")


def label_left(axes: Axes, text: str) -> None:
    """A y label for the first panel of each row."""
    if (place := axes.get_subplotspec()) and place.is_first_col():
        axes.set_ylabel(text)


def shape(axes: Axes, share: FloatArray, edges: FloatArray, colour: str, label: str) -> None:
    """A class's histogram, shaded and outlined."""
    style: dict[str, Any] = {"facecolor": (colour, 0.25), "edgecolor": colour, "linewidth": 1.2}
    axes.stairs(share, edges, fill=True, label=label, **style)


def points(axes: Axes, histogram: Histogram, centres: FloatArray, colour: str, label: str) -> None:
    share, error = histogram.share, histogram.error
    filled = error > 0
    style: dict[str, Any] = {"fmt": "o", "markersize": 2.2, "elinewidth": 0.7, "color": colour}
    axes.errorbar(centres[filled], share[filled], error[filled], label=label, **style)

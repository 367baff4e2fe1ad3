"""Processes stacked under the data, with a band for their uncertainty and the ratio below."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mvaflow.arrays import FloatArray
from mvaflow.metrics.stacks import Stack, poisson_interval
from mvaflow.report.plots.drawing import name_bins
from mvaflow.report.plots.style import NEUTRAL, legend, line_style, new_figure, wrap

# Paul Tol's light colours, on which black points and dark lines stand out.
_FILLS = ("#77AADD", "#EEDD88", "#44BB99", "#FFAABB", "#99DDFF", "#BBCC33", "#EE8866", "#AAAA00", "#DDDDDD")
_LINES = ("#CC3311", "#332288", "#000000", "#117733", "#882255")
_SIGNAL = "#DD4433"
_BAND: dict[str, Any] = {"fill": True, "facecolor": "none", "edgecolor": NEUTRAL, "hatch": "/////", "lw": 0}
_POINTS: dict[str, Any] = {"fmt": "o", "color": "black", "markersize": 3, "elinewidth": 0.9, "zorder": 5}
_MOST_PROCESSES = len(_FILLS)


def stacked_figure(
    stacks: Sequence[Stack],
    xlabels: Sequence[str],
    titles: Sequence[str] = (),
    label: Callable[[str], str] = str,
    signal: str | None = None,
) -> Figure:
    """A panel for each stack, three to a row. A panel whose bins span many decades gets a log axis.

    `label` gives a process's name in the legend, and `signal` names the layer that is to stand out.
    """
    columns = 2 if len(stacks) == 4 else min(len(stacks), 3)
    rows = -(-len(stacks) // columns)
    figure = new_figure(*((6.0, 4.6) if len(stacks) == 1 else (3.5 * columns + 0.5, 3.3 * rows)))
    grid = figure.add_gridspec(2 * rows, columns, height_ratios=[3, 1] * rows)
    colours = dict(zip(_largest_processes(stacks), _FILLS, strict=False))
    colours |= {name: _SIGNAL for name in colours if name == signal}
    has_data = any(stack.data is not None and not np.isnan(stack.data).all() for stack in stacks)
    for index, stack in enumerate(stacks):
        row, column = divmod(index, columns)
        top = figure.add_subplot(grid[2 * row, column])
        bottom = figure.add_subplot(grid[2 * row + 1, column], sharex=top)
        _draw_yields(top, stack, colours, label)
        _draw_ratio(bottom, stack)
        name_bins(bottom, stack.levels)
        bottom.set_xlabel(wrap(xlabels[index], 64 if len(stacks) == 1 else 34))
        if titles and titles[index]:
            top.set_title(wrap(titles[index], 36, 2))
        if not column:
            top.set_ylabel("Events per bin")
            bottom.set_ylabel("Data /\nexpected" if has_data else "Ratio to\nexpected")
    legend(figure, max(figure.axes, key=lambda axes: len(axes.get_legend_handles_labels()[1])))
    return figure


def _largest_processes(stacks: Sequence[Stack]) -> list[str]:
    """Those that get a colour of their own, which is the same in all panels."""
    names = list(dict.fromkeys(name for stack in stacks for name in stack.stacked))
    if len(names) <= _MOST_PROCESSES:
        return names
    size = {name: sum(np.sum(stack.stacked.get(name, 0)) for stack in stacks) for name in names}
    largest = sorted(names, key=lambda name: -size[name])[: _MOST_PROCESSES - 1]
    return [name for name in names if name in largest]


def _draw_yields(axes: Axes, stack: Stack, colours: dict[str, str], label: Callable[[str], str]) -> None:
    edges, total = stack.edges, stack.total
    layers = [(label(name), stack.stacked.get(name, 0.0), colour) for name, colour in colours.items()]
    if rest := [yields for name, yields in stack.stacked.items() if name not in colours]:
        layers.insert(0, ("Other processes", np.sum(rest, axis=0), _FILLS[-1]))
    below = np.zeros(len(total))
    for name, yields, colour in layers:
        axes.stairs(below + yields, edges, baseline=below, fill=True, color=colour, linewidth=0, label=name)
        below = below + yields
    axes.stairs(total + stack.error, edges, baseline=total - stack.error, label="Uncertainty", **_BAND)
    for index, (name, yields) in enumerate(stack.overlaid.items()):
        style: dict[str, Any] = line_style(index) | {"color": _LINES[index % len(_LINES)]}
        axes.stairs(yields, edges, lw=1.5, label=label(name), **style)
    highest = max(np.max(yields) for yields in (total + stack.error, *stack.overlaid.values()))
    if stack.data is not None:
        _draw_counts(axes, stack, np.ones(len(total)), None if np.isnan(stack.data).all() else "Data")
        highest = np.nanmax(poisson_interval(stack.data)[1], initial=highest)
        for i, blind in enumerate(np.flatnonzero(np.isnan(stack.data))):
            axes.axvspan(
                *edges[blind : blind + 2], color="0.92", linewidth=0, zorder=0, label=None if i else "Blind"
            )
    filled = total[total > 0]
    if len(filled) and np.quantile(filled, 0.25) < highest / 30:
        axes.set_yscale("log")
        axes.set_ylim(max(min(filled.min() / 3, highest / 1e3), highest / 1e7), 2 * highest)
    else:
        axes.set_ylim(0, 1.08 * highest or 1)
    axes.set_xlim(edges[0], edges[-1])
    axes.tick_params(labelbottom=False)


def _draw_ratio(axes: Axes, stack: Stack) -> None:
    total = np.where(stack.total > 0, stack.total, np.nan)
    band = np.nan_to_num(stack.error / total)
    axes.stairs(1 + band, stack.edges, baseline=1 - band, **_BAND)
    axes.axhline(1, color=NEUTRAL, linewidth=0.8)
    ratio = np.ones(len(total)) if stack.data is None else stack.data / total
    reach = float(np.clip(1.3 * np.nanmax(np.fmax(abs(ratio - 1), band), initial=0), 0.05, 1))
    if stack.data is not None:
        _draw_counts(axes, stack, total, None)
        # A point beyond the axis would otherwise look like no point at all.
        beyond = _centres(stack)[ratio > 1 + reach]
        axes.plot(beyond, np.full(len(beyond), 1 + 0.88 * reach), "^", color="black", markersize=4)
    axes.set_ylim(1 - reach, 1 + reach)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))


def _draw_counts(axes: Axes, stack: Stack, unit: FloatArray, label: str | None) -> None:
    counts = np.asarray(stack.data)
    low, high = poisson_interval(counts)
    errors = np.array([counts - low, high - counts]) / unit
    axes.errorbar(_centres(stack), counts / unit, errors, label=label, **_POINTS)


def _centres(stack: Stack) -> FloatArray:
    return (stack.edges[:-1] + stack.edges[1:]) / 2

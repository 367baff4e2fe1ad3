"""Lays a finished figure out, measuring each text once. Matplotlib alone would measure it six times."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, ScaledTranslation

_GAP = 4
"""Between the numbers of neighbouring ticks, at least, in points."""


class _Margins(Artist):
    """Stands for the ticks and labels around a panel, whose size does not change with the panel's."""

    def __init__(self, panel: Axes, boxes: list[Bbox]) -> None:
        super().__init__()
        self.set_clip_on(False)
        self._panel = panel.bbox
        self._margins = Bbox.union([panel.bbox, *boxes]).get_points() - panel.bbox.get_points()

    def get_tightbbox(self, renderer: Any = None) -> Bbox:
        return Bbox(self._panel.get_points() + self._margins)


def lay_out(figure: Figure, renderer: RendererBase) -> None:
    """The ticks must be fixed by now."""
    if not (engine := figure.get_layout_engine()):
        return
    # A colour bar is no part of the grid, and is left to Matplotlib.
    panels = {axes: place for axes in figure.axes if (place := axes.get_subplotspec())}
    numbers = {axis: _tick_boxes(axis, renderer) for axes in panels for axis in (axes.xaxis, axes.yaxis)}
    widths = {axes: axes.bbox.x0 - Bbox.union([axes.bbox, *numbers[axes.yaxis]]).x0 for axes in panels}
    for axes, place in panels.items():
        column = [other for other in panels if panels[other].colspan == place.colspan and other.get_ylabel()]
        depth = axes.bbox.y0 - Bbox.union([axes.bbox, *numbers[axes.xaxis]]).y0
        labels = [
            *_pin_label(axes.xaxis, depth, renderer),
            *_pin_label(axes.yaxis, max(widths[other] for other in [axes, *column]), renderer),
        ]
        for artist in axes.xaxis, axes.yaxis, *axes.spines.values():
            artist.set_in_layout(False)
        axes.add_artist(_Margins(axes, [*numbers[axes.xaxis], *numbers[axes.yaxis], *labels]))
    engine.execute(figure)
    figure.set_layout_engine(None)
    for axes in panels:
        _thin_numbers(axes.xaxis, [box.width for box in numbers[axes.xaxis]])
        if (
            axes.get_title()
            and (excess := axes.title.get_window_extent(renderer).width / axes.bbox.width) > 1
        ):
            axes.title.set_fontsize(float(axes.title.get_fontsize()) / excess)


def _tick_boxes(axis: Axis, renderer: RendererBase) -> list[Bbox]:
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (high - low)
    return [
        label.get_window_extent(renderer)
        for label, place in zip(axis.get_majorticklabels(), axis.get_majorticklocs(), strict=False)
        if low - slack <= place <= high + slack
    ]


def _pin_label(axis: Axis, clearance: float, renderer: RendererBase) -> list[Bbox]:
    """Puts it so many pixels from its panel. Returns the room that it takes across the axis."""
    axes, is_x = axis.axes, axis is axis.axes.xaxis
    away = -clearance / axes.figure.dpi - axis.labelpad / 72
    shift = ScaledTranslation(away * (not is_x), away * is_x, axes.figure.dpi_scale_trans)
    x, y = axis.label.get_position()
    axis.set_label_coords(x * is_x, y * (not is_x), axes.transAxes + shift)
    if not axis.get_label_text():
        return []
    box = axis.label.get_window_extent(renderer)
    return [Bbox([axes.bbox.p0, (axes.bbox.x0, box.y0) if is_x else (box.x0, axes.bbox.y0)])]


def _thin_numbers(axis: Axis, widths: list[float]) -> None:
    """Blanks every second number, or more, if they run into each other. Names all stay."""
    formatter = axis.get_major_formatter()
    if not isinstance(formatter, ticker.FixedFormatter) or len(widths) != len(formatter.seq):
        return
    places = axis.axes.get_xaxis_transform().transform(
        [(x, 0) for x in axis.get_majorticklocs()] or np.empty((0, 2))
    )
    ticks, gap = list(zip(places[:, 0], widths, strict=True)), _GAP * axis.axes.figure.dpi / 72
    step = 1
    while any(abs(b - a) < (u + v) / 2 + gap for (a, u), (b, v) in pairwise(ticks[::step])):
        step += 1
    first = next((i for i, text in enumerate(formatter.seq) if not text.strip("0.%")), 0)
    formatter.seq = [text * ((i - first) % step == 0) for i, text in enumerate(formatter.seq)]

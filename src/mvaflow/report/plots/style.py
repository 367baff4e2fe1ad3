"""One look for all plots."""

import re
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mvaflow.report.marks import has_tex, plain_text, words

# Okabe and Ito's colours, then Paul Tol's: both sets stay distinct under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255")
SIGNAL, BACKGROUND = PALETTE[:2]
NEUTRAL = "#444444"
_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1.2, 1.2)))
_MARKERS = "osD^v"
CHARACTER_WIDTH = 0.073
"""Of an average character in a label, in inches."""
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")

RC: dict[str, Any] = {
    "text.parse_math": False,  # Users' text stays text: write symbols in Unicode.
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.labelsize": 10,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,  # Or else Matplotlib measures every tick to place a title.
    "text.hinting": "no_hinting",  # Text then has the same width in both files.
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Plot:
    """Written to plots/<name>.png and .pdf. The caption says how to read it."""

    name: str
    caption: str
    figure: Figure
    shows_data: bool = False
    """An experiment's label then does not say Simulation."""
    description: str = ""
    """For a reader who cannot see it. Needed only where its axes and its legend do not tell."""


def new_figure(width: float = 6.0, height: float = 4.0) -> Figure:
    """A figure, in inches, that lays itself out. One wider than 8 inches spans the report's page."""
    return Figure(figsize=(width, height), layout="constrained")


def new_axes(xlabel: str, ylabel: str, width: float = 6.0, height: float = 4.0) -> tuple[Figure, Axes]:
    figure = new_figure(width, height)
    axes = figure.add_subplot()
    axes.set_xlabel(wrap(xlabel, 64))
    axes.set_ylabel(wrap(ylabel, 44))
    return figure, axes


def panels(n: int, columns: int = 3, width: float = 3.0, height: float = 2.4) -> tuple[Figure, list[Axes]]:
    """`n` axes in a grid; the sizes are those of one panel."""
    columns = min(n, columns)
    rows = -(-n // columns)
    figure = new_figure(max(width * columns, 5.0), max(height * rows, 3.0))
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(n)]


def line_style(index: int) -> dict[str, Any]:
    """The colour and dashes of a study's method, from its position in the config."""
    lap, position = divmod(index, len(PALETTE))
    return {"color": PALETTE[position], "linestyle": _DASHES[(position + lap) % len(_DASHES)]}


def point_style(index: int) -> dict[str, Any]:
    """The same colour, with a marker of its own."""
    return {
        "color": line_style(index)["color"],
        "marker": _MARKERS[index % len(_MARKERS)],
        "ms": 3.5,
        "lw": 1,
    }


def wrap(text: str, width: int = 30, lines: int = 3) -> str:
    """A name on so many lines. It is cut in the middle, since related names often differ at the end."""
    if has_tex(text):
        return _wrap_whole(text, width)
    text = plain_text(text)
    wrapper = textwrap.TextWrapper(width)
    wrapper.wordsep_re = re.compile(r"(\s+|(?<=[_-]))")
    if len(broken := wrapper.wrap(text)) <= lines:
        return "\n".join(broken)
    room = width * lines
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[1 - room // 2 :]}"
    return "\n".join(text[start : start + width] for start in range(0, len(text), width))


def _wrap_whole(text: str, width: int) -> str:
    """Breaks lines between words only, since half a formula is no TeX."""
    lines: list[str] = []
    for word in words(text):
        if lines and len(plain_text(f"{lines[-1]} {word}")) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)


def legend(figure: Figure, axes: Axes, marker_scale: float = 1.0) -> None:
    """The legend of `axes`, below the figure where it covers nothing. The figure grows to hold it."""
    artists: list[Any] = [*axes.containers, *axes.get_children()]
    # Matplotlib would hide a label that starts with '_'; only its own placeholders should be.
    shown = [
        a for a in artists if (label := a.get_label()) and isinstance(label, str) and not _unnamed(label)
    ]
    labels = [wrap(str(artist.get_label()), 56) for artist in shown]
    if not labels:
        return
    columns = _legend_columns(labels, figure.get_figwidth())
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-lines // columns))
    spacing: dict[str, Any] = {"handlelength": 2.4, "handletextpad": 0.6, "columnspacing": 1.5}
    figure.legend(
        shown, labels, loc="outside lower center", ncols=columns, markerscale=marker_scale, **spacing
    )


def _legend_columns(labels: list[str], room: float) -> int:
    """As many as give the fewest rows in so many inches."""
    widths = [0.57 + CHARACTER_WIDTH * max(map(len, plain_text(label).split("\n"))) for label in labels]
    for rows in range(1, len(labels)):
        columns = -(-len(labels) // rows)
        if sum(column.max() for column in np.array_split(widths, columns)) < room:
            return columns
    return 1


def _unnamed(label: str) -> bool:
    return label.rstrip("0123456789") in ("_child", "_nolegend_", "_container", "_line", "_collection")

"""Finishes a plot, and writes it as PNG and PDF, with the same bytes every time."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from mvaflow.config.style import Style
from mvaflow.errors import InputError
from mvaflow.report.marks import has_tex, pieces
from mvaflow.report.plots.description import describe
from mvaflow.report.plots.fonts import FALLBACK, small_copy
from mvaflow.report.plots.layout import lay_out
from mvaflow.report.plots.palette import with_palette
from mvaflow.report.plots.scales import every_axis, explain_scales, settle_ticks
from mvaflow.report.plots.stamp import draw_stamp, make_room, stamp_of
from mvaflow.report.plots.style import RC, Plot
from mvaflow.tex import formula

DPI = 150
PLAIN = Style()
# What makes an experiment's look. Its sizes are meant for one large plot to a page, and are left out.
_LOOK = ("xtick.", "ytick.", "xaxis.", "yaxis.")


@contextmanager
def plot_style(style: Style = PLAIN) -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says, or an experiment's over it."""
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    logging.getLogger("matplotlib.mathtext").setLevel(logging.ERROR)
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    with matplotlib.style.context(["default", RC]), warnings.catch_warnings(), ExitStack() as fonts:
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
        is_ours = style.look == "mvaflow"
        families = [fonts.enter_context(small_copy(FALLBACK, is_ours and bool(style.name))), FALLBACK]
        matplotlib.style.use(
            {"font.family": families} if is_ours else _experiment_look(style.look, families, fonts)
        )
        yield


def _experiment_look(name: str, fallbacks: list[str], fonts: ExitStack) -> dict[str, Any]:
    try:
        import mplhep
    except ImportError:
        raise InputError(f"style: {name} needs mplhep. Install mvaflow with its `styles` extra.") from None
    style = getattr(mplhep.style, {"LHCb": "LHCb2"}.get(name, name))
    look = {key: value for key, value in style.items() if key.startswith(_LOOK)}
    look = {key: value for key, value in look.items() if not key.endswith(("size", "width", "pad"))}
    font = fonts.enter_context(small_copy(style[f"font.{style['font.family']}"][0], every_face=True))
    faces = {"rm": "", "sf": "", "tt": "", "it": ":italic", "cal": ":italic", "bf": ":bold", "bfit": ":bold"}
    return {
        **look,
        **{
            f"{axis}tick.{which}.size": size
            for axis in "xy"
            for which, size in (("major", 7), ("minor", 3.5))
        },
        **{f"mathtext.{key}": font + face for key, face in faces.items()},
        "mathtext.fontset": "custom",
        "mathtext.fallback": "stix" if style["font.family"] == "serif" else "stixsans",
        "font.family": [font, *fallbacks],
    }


def finish(plot: Plot, style: Style = PLAIN) -> dict[str, str]:
    """Makes the figure ready to draw. Returns its whole caption, and its description."""
    figure, stamp = plot.figure, stamp_of(style, plot.shows_data)
    figure.set_dpi(DPI)
    if stamp:
        make_room(figure)
    renderer = FigureCanvasAgg(figure).get_renderer()
    description = plot.description or describe(figure)
    settle_ticks(figure)
    _set_tex(figure)
    lay_out(figure, renderer)
    if stamp:
        draw_stamp(figure, stamp, renderer)
    return {
        "caption": plot.caption + explain_scales(figure),
        "description": f"{stamp}. " * bool(stamp) + description,
    }


def save_plot(plot: Plot, folder: Path, style: Style = PLAIN) -> dict[str, Any]:
    """Returns what the report needs to know of the plot."""
    words, canvas = finish(plot, style), plot.figure.canvas
    assert isinstance(canvas, FigureCanvasAgg)
    canvas.draw()
    image = with_palette(np.asarray(canvas.buffer_rgba()))
    image.save(folder / f"{plot.name}.png", dpi=(DPI, DPI))
    plot.figure.savefig(folder / f"{plot.name}.pdf", dpi=DPI, metadata={"CreationDate": None})
    return {"name": plot.name, **words, "width": image.width, "height": image.height}


def _set_tex(figure: Figure) -> None:
    """Turns Matplotlib's TeX on for the texts that hold a user's formula, and for no other."""
    for axis in every_axis(figure):
        names = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
        if any(map(has_tex, names)):
            axis.set_ticklabels(list(map(_mathtext, names)), parse_math=True)
    texts: list[Text] = [*figure.texts, *(text for legend in figure.legends for text in legend.get_texts())]
    for axes in figure.axes:
        texts += [axes.title, axes.xaxis.label, axes.yaxis.label, *axes.texts]
    for text in texts:
        if has_tex(text.get_text()):
            text.set(text=_mathtext(text.get_text()), parse_math=True)


def _mathtext(text: str) -> str:
    return "".join(
        f"${formula(p).tex}$" if kind == "tex" else p.replace("$", r"\$") for p, kind in pieces(text)
    )

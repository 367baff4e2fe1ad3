"""Writes a plot as PNG and PDF, with the same bytes every time."""

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import ticker
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from mvaflow.errors import InputError
from mvaflow.report.plots.style import RC, Plot

DPI = 150
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# What makes an experiment's look. Its sizes are meant for one large plot to a page, and are left out.
_LOOK = ("xtick.", "ytick.", "xaxis.", "yaxis.", "font.family", "font.sans-serif", "font.serif")


@contextmanager
def plot_style(name: str) -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says, or an experiment's over it."""
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    with matplotlib.style.context(["default", RC, _experiment_look(name)]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
        yield


def _experiment_look(name: str) -> dict[str, Any]:
    if name == "mvaflow":
        return {}
    try:
        import mplhep
    except ImportError:
        raise InputError(f"style: {name} needs mplhep. Install mvaflow with its `styles` extra.") from None
    style = getattr(mplhep.style, {"LHCb": "LHCb2"}.get(name, name))
    look = {key: value for key, value in style.items() if key.startswith(_LOOK)}
    look = {key: value for key, value in look.items() if not key.endswith(("size", "width", "pad"))}
    families = look.get("font.family", "sans-serif")
    # The second font has the Greek letters and signs that an experiment's may lack.
    look["font.family"] = [*([families] if isinstance(families, str) else families), "DejaVu Sans"]
    return look | {
        f"{axis}tick.{which}.size": size for axis in "xy" for which, size in (("major", 7), ("minor", 3.5))
    }


def save_plot(plot: Plot, folder: Path) -> dict[str, Any]:
    """Returns what the report needs to know of the plot."""
    figure = plot.figure
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            _plain_log_labels(axis)
    figure.set_dpi(DPI)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")
    # 256 colours look the same in 40% of the bytes, which the report embeds. This method keeps white.
    image = image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    image.save(folder / f"{plot.name}.png", dpi=(DPI, DPI))
    figure.set_layout_engine(None)  # Laying out takes as long as drawing, and once is enough.
    figure.savefig(folder / f"{plot.name}.pdf", dpi=DPI, metadata={"CreationDate": None})
    return {"name": plot.name, "caption": plot.caption, "width": image.width, "height": image.height}


def _plain_log_labels(axis: Axis) -> None:
    """Matplotlib writes these labels as TeX, which is switched off so that users' text stays text."""
    if not isinstance(axis.get_major_formatter(), ticker.LogFormatter):
        return
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high / low) if low > 0 else math.inf
    as_powers = not (low > 1e-4 and high < 2e5)

    def label(value: float, _: int | None = None) -> str:
        if value == 0 or not as_powers:
            return f"{value:g}".replace("-", "−")
        mantissa, exponent = f"{value:.2e}".split("e")
        factor = {1.0: "", -1.0: "−"}.get(float(mantissa), f"{float(mantissa):g}×")
        return f"{factor}10{str(int(exponent)).translate(_SUPERSCRIPTS)}"

    def minor_label(value: float, _: int | None = None) -> str:
        return label(value) if decades < 0.6 or (decades < 1.6 and f"{value:.0e}"[0] in "25") else ""

    axis.set_major_formatter(ticker.FuncFormatter(label))
    axis.set_minor_formatter(ticker.FuncFormatter(minor_label))

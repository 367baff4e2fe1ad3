"""Chooses the ticks of each finished axis, and says in its label if it is not linear."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from mvaflow.report.marks import plain_text
from mvaflow.report.plots.style import CHARACTER_WIDTH, SUPERSCRIPTS

_NAMES = {"linear": "", "log": "log scale", "logit": "logit scale"}
_EXPLANATIONS = {
    "logit": " A logit scale stretches both ends, so that 0.9, 0.99 and 0.999 lie about equally far apart.",
    "asinh": " The non-linear scale magnifies the values near 0.",
}
_ROUND_STEPS = ((1.05, (1, 2, 3, 5)), (1.7, (1, 2, 5)), (2.5, (1, 3)), (math.inf, (1,)))
"""On a log axis of up to so many decades, the multiples of a power of ten that get a number."""


def every_axis(figure: Figure) -> list[Axis]:
    return [axis for axes in figure.axes if axes.axison for axis in (axes.xaxis, axes.yaxis)]


def length(axis: Axis) -> float:
    """In inches."""
    box = axis.axes.bbox
    return (box.width if axis is axis.axes.xaxis else box.height) / axis.axes.figure.dpi


def shows_numbers(axis: Axis) -> bool:
    ticks = axis.get_major_ticks(1)
    return bool(len(axis.get_majorticklocs())) and (
        ticks[0].label1.get_visible() or ticks[0].label2.get_visible()
    )


def in_line_with(axis: Axis) -> list[Axis]:
    """The axis, and then those whose label may serve it too: a y axis's to its left, an x axis's below it."""
    if not (place := axis.axes.get_subplotspec()):
        return [axis]
    places = [(axes, other) for axes in axis.axes.figure.axes if (other := axes.get_subplotspec())]
    if axis is axis.axes.xaxis:
        line: list[Axis] = [axes.xaxis for axes, other in places if other.colspan == place.colspan]
    else:
        line = [axes.yaxis for axes, other in reversed(places) if other.rowspan == place.rowspan]
    return line[line.index(axis) :]


def explain_scales(figure: Figure) -> str:
    """Sentences for the caption, on the scales that a student may not know."""
    scales = {axis.get_scale() for axis in every_axis(figure)}
    return "".join(sentence for scale, sentence in _EXPLANATIONS.items() if scale in scales)


def settle_ticks(figure: Figure) -> None:
    """Fixed ticks also spare Matplotlib working them out again each time that it measures or draws them."""
    labels = {axis: axis.get_label_text() for axis in every_axis(figure)}
    notes: dict[int, str] = {}  # By the ticks' identity, since shared axes have theirs in common.
    for axis in labels:
        if id(axis.major) not in notes:
            scale = _NAMES.get(axis.get_scale(), "non-linear scale")
            notes[id(axis.major)] = ", ".join(filter(None, [_fix_ticks(axis), scale]))
    for axis, label in labels.items():
        note, line = notes[id(axis.major)], in_line_with(axis)
        if not label and len(line) > 1:  # Its neighbour's label serves it, unless the notes differ.
            is_alike = note == notes[id(line[1].major)]
            label, note = (
                next(filter(None, map(labels.get, line)), ""),
                "" if is_alike else note or "linear scale",
            )
        if note and shows_numbers(axis):
            fits = CHARACTER_WIDTH * len(plain_text(label).split("\n")[-1] + note) < length(axis)
            axis.label.set_text((" " if fits else "\n").join(filter(None, [label, f"({note})"])))


def _fix_ticks(axis: Axis) -> str:
    """Returns a note on the power of ten that the numbers share, if they do."""
    axis.axes.get_xlim()  # Settles the limits.
    low, high = sorted(axis.get_view_interval())
    if isinstance(axis.get_major_locator(), ticker.FixedLocator | ticker.NullLocator):
        axis.set_minor_locator(ticker.NullLocator())  # Nothing lies between two names.
        return ""
    if axis.get_scale() == "log":
        _log_ticks(axis, low, high)
    elif axis.get_scale() == "logit":
        _logit_ticks(axis, low, high)
    margin = 1e-10 * (high - low) * (axis.get_scale() == "linear")

    def inside(places: Sequence[float]) -> list[float]:
        return [
            x for x in places if low - margin - 1e-14 * abs(low) <= x <= high + margin + 1e-14 * abs(high)
        ]

    major, minor = inside(list(axis.get_majorticklocs())), inside(list(axis.get_minorticklocs()))
    formatter = axis.get_major_formatter()
    numbers, power = formatter.format_ticks(major), formatter.get_offset()
    axis.set_major_locator(ticker.FixedLocator(major))
    axis.set_major_formatter(ticker.FixedFormatter(numbers))
    axis.set_minor_locator(ticker.FixedLocator(minor) if minor else ticker.NullLocator())
    axis.set_minor_formatter(ticker.NullFormatter())
    return power and f"in units of {power_of_ten(float(power.replace('−', '-')))}"


def power_of_ten(value: float) -> str:
    mantissa, exponent = f"{value:.2e}".split("e")
    if not int(exponent):
        return f"{float(mantissa):g}"
    factor = f"{float(mantissa):g}×" * (float(mantissa) != 1)
    return f"{factor}10{str(int(exponent)).translate(SUPERSCRIPTS)}"


def _number_with(axis: Axis, text: Callable[[float], str]) -> None:
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: text(value)))


def _log_ticks(axis: Axis, low: float, high: float) -> None:
    """Matplotlib's own are often too few, and are written in TeX, which is off but for users' formulas."""
    decades = math.log10(high) - math.log10(low)
    if decades < 0.5:
        axis.set_major_locator(ticker.MaxNLocator(5))
    else:
        steps = next(steps for most, steps in _ROUND_STEPS if decades < most)
        axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=8))
    has_minor = 0.5 <= decades < 5
    axis.set_minor_locator(
        ticker.LogLocator(subs=range(2, 10), numticks=9) if has_minor else ticker.NullLocator()
    )
    if isinstance(axis.get_major_formatter(), ticker.LogFormatter):
        _number_with(axis, "{:g}".format if decades < 0.5 or (low > 1e-4 and high < 1e5) else power_of_ten)


def _logit_ticks(axis: Axis, low: float, high: float) -> None:
    """0.5, and powers of ten towards both ends."""
    decades = math.log10(high / (1 - high)) - math.log10(low / (1 - low))
    step = math.ceil(decades / (1.9 * length(axis)))
    numbers = {0.5: "0.5"}
    for k in range(step, 17, step):
        small = 10.0**-k
        numbers[small] = f"{small:g}" if k < 4 else power_of_ten(small)
        numbers[1 - small] = f"{1 - small:g}" if k < 4 else f"1−{power_of_ten(small)}"
    if sum(low <= place <= high for place in numbers) < 2:
        digits = 2 - math.floor(math.log10(high - low))
        numbers = {place: f"{place:.{digits}f}" for place in np.linspace(low, high, 2)}
    axis.set_major_locator(ticker.FixedLocator(sorted(numbers)))
    axis.set_minor_locator(ticker.NullLocator())
    _number_with(axis, numbers.__getitem__)

"""Says in words what a finished figure shows, for a reader who cannot see it."""

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from mvaflow.report.marks import plain_text
from mvaflow.report.plots.scales import in_line_with, shows_numbers
from mvaflow.wording import listed

_MOST_NAMED = 12


def describe(figure: Figure) -> str:
    """What each panel draws against what, and the series. Panels with the same y share a sentence."""
    panels = [axes for axes in figure.axes if axes.get_subplotspec()]
    by_y: dict[str, list[Axes]] = {}
    for axes in panels:
        by_y.setdefault(_quantity(axes.yaxis), []).append(axes)
    sentences = [_words(figure.get_suptitle()), f"{len(panels)} panels" * (len(panels) > 1)]
    for y, alike in by_y.items():
        xs = _distinct([_quantity(axes.xaxis) for axes in alike])
        titles = _distinct([_words(axes.get_title()) for axes in alike])
        sentence = f"{y} against {listed(xs, _MOST_NAMED)}" if y and xs else y or listed(xs, _MOST_NAMED)
        sentences.append(
            sentence + f", with the title{'s' * (len(titles) > 1)} {'; '.join(titles)}" * bool(titles)
        )
    if colours := _distinct([_words(axes.get_ylabel()) for axes in figure.axes if axes not in panels]):
        sentences.append(f"The colours show: {listed(colours)}")
    if series := [_words(text.get_text()) for legend in figure.legends for text in legend.get_texts()]:
        sentences.append(f"The series are: {'; '.join(series)}")
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def _words(text: str) -> str:
    return " ".join(plain_text(text).replace("_\n", "_").split())


def _distinct(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


def _quantity(axis: Axis) -> str:
    return next(filter(None, map(_named, in_line_with(axis))), "")


def _named(axis: Axis) -> str:
    """Its label, or the names along it."""
    label = _words(axis.get_label_text())
    has_names = isinstance(axis.get_major_locator(), ticker.FixedLocator) and axis.get_scale() == "linear"
    names = (
        _distinct([_words(t.get_text()) for t in axis.get_majorticklabels()])
        if has_names and shows_numbers(axis)
        else []
    )
    if not names:
        return label
    names_text = listed(names, _MOST_NAMED)
    return (
        f"{label} ({names_text})"
        if label
        else f"{'Rows' if axis is axis.axes.yaxis else 'columns'} for {names_text}"
    )

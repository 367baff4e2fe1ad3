"""What the plots of the three kinds of fit share."""

from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mvaflow.fitting.ensemble_records import CountHistogram, PullDistribution
from mvaflow.report.plots.style import NEUTRAL, PALETTE, Plot, legend, panels, wrap
from mvaflow.studies.shared.fits.report import ToyResults

FIT, THEORY = PALETTE[:2]
MOST_PANELS = 12
_MOST_NAMED_ROWS = 60


def grid(n: int, width: float = 3.0, height: float = 2.5) -> tuple[Figure, list[Axes]]:
    """Panels in the fewest rows of up to four, evenly filled; a single one has the usual size of a plot."""
    if n == 1:
        return panels(1, 1, 6.0, 4.0)
    rows = -(-n // 4)
    return panels(n, -(-n // rows), width, height)


def shown_of(shown: int, n: int) -> str:
    return f" Only the first {shown} of {n} are shown." if shown < n else ""


def rows_height(n_rows: int) -> float:
    """Inches for a plot with one row for each item."""
    return 1.2 + 0.3 * min(max(n_rows, 4), _MOST_NAMED_ROWS)


def name_rows(axes: Axes, names: Sequence[str]) -> bool:
    """Puts names on the rows 0, 1, ... from the top, and says whether there was room."""
    axes.set_ylim(len(names) - 0.4, -0.6)
    has_room = len(names) <= _MOST_NAMED_ROWS
    axes.set_yticks(range(len(names) * has_room), [wrap(name, 36, 1) for name in names] * has_room)
    axes.tick_params(axis="y", which="both", length=0)
    return has_room


def write_beside(axes: Axes, texts: Sequence[str]) -> None:
    """A column of text to the right of the rows."""
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(texts)), texts)
    right.tick_params(which="both", length=0, pad=6)


def draw_histogram(axes: Axes, histogram: CountHistogram, xlabel: str, ylabel: str) -> None:
    """Stored counts, with those that theory expects."""
    axes.stairs(
        histogram.counts, histogram.edges, fill=True, color=FIT, alpha=0.45, linewidth=0, label=ylabel
    )
    axes.stairs(
        histogram.expected, histogram.edges, color=THEORY, baseline=None, linewidth=1.3, label="Expected"
    )
    axes.set(xlabel=wrap(xlabel, 34, 2), ylabel=ylabel, xlim=(histogram.edges[0], histogram.edges[-1]))
    axes.set_ylim(0, 1.12 * max(*histogram.counts, *histogram.expected, 1))


def draw_pulls(axes: Axes, pull: PullDistribution, label: str, ylabel: str) -> None:
    """For a distribution of two pulls or more."""
    draw_histogram(axes, pull.histogram, f"Pull of {label}", ylabel)
    mean, width = (round(each.value, 2) + 0.0 for each in (pull.mean, pull.width) if each)
    axes.set_title(f"mean {mean:.2f}, width {width:.2f}".replace("-", "−"), color=NEUTRAL, fontsize=9)


def degrees_of_freedom(ndf: int) -> str:
    return f"{ndf:,} degree{'s' * (ndf != 1)} of freedom"


def toy_plots(results: ToyResults) -> Iterator[Plot]:
    if not (toys := results.summary.toys):
        return
    pulls = {name: toy.pull for name, toy in toys.parameters.items() if toy.pull.mean}
    shown = list(pulls)[: MOST_PANELS - 1]
    if not (n := len(shown) + bool(toys.chi2)):
        return
    figure, all_axes = grid(n)
    for axes, name in zip(all_axes, shown, strict=False):
        draw_pulls(axes, pulls[name], results.bare_label(name), "Pseudo-experiments")
    if toys.chi2:
        draw_histogram(all_axes[-1], toys.chi2.histogram, "χ²", "Pseudo-experiments")
        all_axes[-1].set_title(degrees_of_freedom(results.summary.ndf), color=NEUTRAL, fontsize=9)
    legend(figure, all_axes[0])
    caption = (
        "The pseudo-experiments check the fit. Here a pull is the estimate minus the true value, divided by "
        "the estimate's uncertainty. A mean other than 0 shows a bias, and a width other than 1 shows that "
        "the uncertainty is wrong. The end bins hold the tails."
    )
    yield Plot("toys", caption + shown_of(len(shown), len(pulls)), figure)

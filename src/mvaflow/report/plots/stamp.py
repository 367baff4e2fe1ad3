"""The line above a plot: the experiment and the plot's status, then the energy and the luminosity."""

from dataclasses import dataclass

from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mvaflow.config.style import Style

_LINE = 0.27
"""Its height, in inches."""
_MARGIN = 0.06
_LUMINOSITIES = (("ab", 1e6), ("fb", 1e3), ("pb", 1.0), ("nb", 1e-3), ("μb", 1e-6))


@dataclass(frozen=True)
class Stamp:
    experiment: str
    status: str
    conditions: str

    def __bool__(self) -> bool:
        return bool(self.experiment or self.conditions)

    def __str__(self) -> str:
        return ", ".join(filter(None, [f"{self.experiment} {self.status}".strip(), self.conditions]))


def stamp_of(style: Style, shows_data: bool) -> Stamp:
    conditions = []
    if energy := style.sqrt_s:
        conditions.append(f"√s = {energy / 1000:g} TeV" if energy >= 1000 else f"√s = {energy:g} GeV")
    if luminosity := style.luminosity:
        unit, size = next((pair for pair in _LUMINOSITIES if luminosity >= pair[1]), _LUMINOSITIES[-1])
        conditions.append(f"{luminosity / size:.4g} {unit}⁻¹")
    status = (style.without_simulation() if shows_data else style).status
    return Stamp(style.name, status * bool(style.name), ", ".join(conditions))


def make_room(figure: Figure) -> None:
    """Before the layout: adds a strip to the top of the figure, between any title and the panels."""
    old, title = figure.get_figheight(), figure.get_suptitle()
    figure.set_figheight(new := old + _LINE)
    if isinstance(engine := figure.get_layout_engine(), ConstrainedLayoutEngine):
        engine.set(rect=(0, 0, 1, (old - _LINE * bool(title)) / new))
    else:
        figure.axes[0].set_position((0, 0, 1, old / new))
    if title:
        figure.suptitle(title, y=1 - _MARGIN / new, fontsize="medium")


def draw_stamp(figure: Figure, stamp: Stamp, renderer: RendererBase) -> None:
    """After the layout. It spans the panels, or else the whole figure, in smaller type if need be."""
    baseline = 1 - (_LINE * (1 + bool(figure.get_suptitle())) - _MARGIN) / figure.get_figheight()
    name = figure.text(0, baseline, stamp.experiment, size=13, weight="bold")
    status = figure.text(0, baseline, stamp.status, size=11, style="italic")
    conditions = figure.text(1, baseline, stamp.conditions, size=10, ha="right")
    texts, gap = (name, status, conditions), _MARGIN / figure.get_figwidth()
    widths = [text.get_window_extent(renderer).width / figure.bbox.width + gap for text in texts]
    panels = [axes.get_position() for axes in figure.axes if axes.get_subplotspec()]
    left, right = min((p.x0 for p in panels), default=gap), max((p.x1 for p in panels), default=1 - gap)
    if right - left < sum(widths) + gap:
        left, right = gap, 1 - gap
    scale = min(1, (right - left) / (sum(widths) + gap))
    for text, x in zip(texts, (left, left + scale * widths[0], right), strict=True):
        text.set(x=x, size=scale * float(text.get_fontsize()))

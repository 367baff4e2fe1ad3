"""The plots of what each source of uncertainty does to the templates."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from mvaflow.arrays import FloatArray
from mvaflow.report.marks import code
from mvaflow.report.plots.drawing import without_rounding
from mvaflow.report.plots.style import BACKGROUND, NEUTRAL, SIGNAL, Plot, legend, panels, wrap
from mvaflow.report.results import StudyResults
from mvaflow.studies.template_fits.results import labelled_channels, stored_templates
from mvaflow.studies.template_fits.templates import Channel

_MOST_PANELS = 12
_MOST_SOURCES = 20


def template_figures(results: StudyResults) -> Iterator[Plot]:
    """One for each source that changes a shape."""
    templates = stored_templates(results)
    channels = dict(islice(labelled_channels(templates), _MOST_PANELS)) if templates else {}
    sources = dict.fromkeys(
        source
        for channel in channels.values()
        for template in channel.templates.values()
        for source, effect in template.effects.items()
        if effect.has_shape
    )
    for number, source in enumerate(islice(sources, _MOST_SOURCES), 1):
        yield _shifts(channels, source, f"shifts-{number}")


def _shifts(channels: dict[str, Channel], source: str, name: str) -> Plot:
    figure, all_axes = panels(len(channels), 3, *((3.4, 2.8) if len(channels) > 1 else (6.0, 3.6)))
    for axes, (title, channel) in zip(all_axes, channels.items(), strict=True):
        background, variance = channel.total(False)
        edges, noise = np.arange(len(background) + 1) + 0.5, 100 * np.sqrt(variance) / background
        axes.stairs(
            noise,
            edges,
            baseline=-noise,
            fill=True,
            color="0.9",
            label="Statistical uncertainty of the background",
        )
        for label, colour, is_signal in (("Signal", SIGNAL, True), ("Background", BACKGROUND, False)):
            for side, dashes in (("up", "-"), ("down", "--")):
                shift = 100 * without_rounding(_relative_shift(channel, source, is_signal, side))
                axes.stairs(
                    shift, edges, baseline=None, color=colour, ls=dashes, lw=1.4, label=f"{label}, {side}"
                )
        axes.axhline(0, color=NEUTRAL, linewidth=0.6)
        axes.set(xlabel="Bin", ylabel="Change [%]", xlim=edges[[0, -1]])
        axes.set_title(wrap(f"{source} in {title}" if len(channels) > 1 else source, 36, 2))
        axes.locator_params(axis="x", integer=True)
    legend(figure, all_axes[0])
    caption = f"How {code(source)} changes the signal and the background in each bin, after smoothing."
    return Plot(name, caption, figure)


def _relative_shift(channel: Channel, source: str, is_signal: bool, direction: str) -> FloatArray:
    nominal = channel.total(is_signal)[0]
    shift = np.zeros(len(nominal))
    for template in channel.templates.values():
        if template.is_signal == is_signal and source in template.effects:
            side = getattr(template.effects[source], direction)
            shift += side.rate * template.shape(side) - template.counts
    return shift / np.where(nominal > 0, nominal, np.nan)

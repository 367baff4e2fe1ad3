"""The templates as a HistFactory workspace, in the JSON format of pyhf."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mvaflow.studies.template_fits.names import Namespace
from mvaflow.studies.template_fits.templates import SIGNAL_STRENGTH, Channel, Point, Template


def workspace(point: Point, simulation_statistics: bool) -> dict[str, Any]:
    templates = [template for channel in point.channels.values() for template in channel.templates.values()]
    names = Namespace(name for template in templates for name in (*template.effects, template.factor or ""))
    channels = [
        {"name": name, "samples": list(_samples(name, channel, names if simulation_statistics else None))}
        for name, channel in point.channels.items()
    ]
    return {
        "channels": channels,
        "observations": [{"name": name, "data": channel.data} for name, channel in point.channels.items()],
        "measurements": [{"name": "fit", "config": {"poi": SIGNAL_STRENGTH, "parameters": []}}],
        "version": "1.0.0",
    }


def _samples(name: str, channel: Channel, names: Namespace | None) -> Iterator[dict[str, Any]]:
    """The backgrounds share one factor per bin for their statistical error, and the signals another.

    One factor for both would pass off the signal's many simulated events as knowledge of the background.
    """
    errors = names and {False: names.add(f"staterror_{name}"), True: names.add(f"staterror_{name}_signal")}
    for process, template in channel.templates.items():
        modifiers = list(_modifiers(template))
        if errors:
            modifiers.append(_modifier(errors[template.is_signal], "staterror", np.sqrt(template.variance)))
        yield {"name": process, "data": template.counts, "modifiers": modifiers}


def _modifiers(template: Template) -> Iterator[dict[str, Any]]:
    if template.factor:
        yield _modifier(template.factor, "normfactor", None)
    for source, effect in template.effects.items():
        yield _modifier(source, "normsys", {"hi": effect.up.rate, "lo": effect.down.rate})
        if effect.has_shape:
            shapes = {"hi_data": template.shape(effect.up), "lo_data": template.shape(effect.down)}
            yield _modifier(source, "histosys", shapes)


def _modifier(name: str, kind: str, data: Any) -> dict[str, Any]:
    return {"name": name, "type": kind, "data": data}
